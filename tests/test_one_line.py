"""The short ways for one line give what a batch gives."""

import random

import pynini
import pytest
from machines import machine

import wfst_phon as wp
from wfst_phon.core.batch import Batch
from wfst_phon.core.splitting import symbols_of

# Bases, marks, ties, modifiers, tones, jamo, and Indic signs of which some fuse.
CHARACTERS = "at ʃ\u0303\u0361ʰːˈ˥˩.\u1100\u1161\u11a8\u0995\u09c7\u09be\u09d7\u094d\u093e\u00a0"


@pytest.mark.parametrize("split", ["space", "chars", "ipa"])
def test_splitting(split):
    rng = random.Random(0)
    texts = ["".join(rng.choices(CHARACTERS, k=rng.randrange(9))) for _ in range(1500)]
    texts.append("t\u0361ʃa" * 100)
    assert [symbols_of(text, split) for text in texts] == list(Batch.of(texts, split))


def _grammar(letters, token_type):
    def accept(text):
        return pynini.accep(text, token_type=token_type)

    anything = pynini.union(*map(accept, letters)).closure()
    return pynini.cdrewrite(pynini.cross(accept("ab"), accept("é")), "", "", anything)


@pytest.mark.parametrize("token_type", ["byte", "utf8"])
@pytest.mark.parametrize("letters", ["abé", "abé "])
@pytest.mark.parametrize("split", ["space", "chars"])
def test_grammars_and_spellers(token_type, letters, split):
    rng, grammar = random.Random(0), _grammar(letters, token_type)
    copier = machine([(0, "a", "b", 1, 0), (0, "<unk>", "<unk>", 2, 0)], {0: 0})
    for stages in ([grammar], [copier], [copier, grammar], [grammar, copier]):
        chain = wp.Pipeline(*stages)
        for _ in range(15):
            line = "".join(rng.choices(["a", "b", "e\u0301", " ", "ab", "z"], k=rng.randrange(5)))
            (expected,) = chain.decode_many([line], split=split, keep_going=True)
            if expected.cost < float("inf"):
                assert chain.decode(line, split=split) == expected
            else:
                with pytest.raises(wp.Error, match="no path"):
                    chain.decode(line, split=split)


def test_wrong_lines_are_explained():
    copier = machine([(0, "<unk>", "<unk>", 0, 0)], {0: 0})
    for line, how in ((["a", ""], {}), ([1], {}), ("a", {"split": "words"}), ("a", {"beam": -1})):
        with pytest.raises(wp.Error):
            copier.decode(line, **how)
