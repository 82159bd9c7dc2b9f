"""What holds for each kind of model."""

import gzip
import pickle
from functools import cache

import pytest
from conftest import DATA, ROOT

import wfst_phon as wp


def _lines(name):
    return (DATA / name).read_text("utf-8").splitlines()


def _lexicon():
    return wp.Lexicon.read(DATA / "lexicon.tsv")


# How to make each, and a line that it reads.
KINDS = {
    "edit": (lambda: wp.EditModel.train(wp.read_pairs(DATA / "spelling.tsv"), history=1), "c a t"),
    "channel": (lambda: wp.Channel.train([("k æ t", "k æ"), ("æ k t", "æ k t")]), "k æ t"),
    "lexicon": (_lexicon, "k æ t"),
    "recognizer": (
        lambda: wp.Recognizer.train(wp.read_pairs(DATA / "heard.tsv", words=True), _lexicon()),
        "k æ ʔ",
    ),
    "ngram": (lambda: wp.NgramModel.train(_lines("sentences.txt")), "Where is it ?"),
    "syllables": (
        lambda: wp.Syllabifier.train([line.split("\t")[-1] for line in _lines("syllables.tsv")]),
        "k a s a",
    ),
    "g2p": (lambda: wp.Pronouncer.train(_lexicon()), "c a t"),
    "punctuation": (lambda: wp.Punctuator.train(_lines("dialogue.txt")), "where is anna"),
    "truecase": (lambda: wp.Truecaser.train(_lines("dialogue.txt")), "where is anna"),
    "machine": (lambda: _lexicon().closure(), "k æ t k æ t"),
    "pipeline": (lambda: _lexicon() @ _lexicon().invert(), "k æ t"),
}


@cache
def made(kind):
    return KINDS[kind][0]()


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_a_machine_that_survives_saving(kind, tmp_path):
    model, line = made(kind), KINDS[kind][1]
    output, cost = model.decode(line)
    assert model.info()["kind"] == kind
    model.save(tmp_path / "m")
    for copy in (wp.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert copy.decode(line) == (output, cost)
    assert model.decode(line, engine="openfst").cost == pytest.approx(cost, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_from_the_first_release_still_opens(kind):
    """These files are never made again: they stand for what users have saved."""
    folder = ROOT / "tests/released"
    expected = dict(
        line.split("\t", 1) for line in (folder / "answers.tsv").read_text("utf-8").splitlines()
    )
    found = wp.load(folder / f"{kind}.1.wfst").decode(KINDS[kind][1])
    output, cost = expected[kind].split("\t")
    assert (str(found), found.cost) == (output, pytest.approx(float(cost), abs=1e-3))


# Each command that takes a model, and the kinds that it accepts if it does not accept all.
EDITS = {"edit", "channel"}
READERS = {
    "align -m": EDITS,
    "distance -m": EDITS,
    "align-timed labels labels -m": EDITS,
    "find --lexicon words -m": EDITS,
    "find --lexicon": {"lexicon"},
    "train recognizer -o out -m": EDITS,
    "train g2p -o out": {"lexicon"},
    "train ngram -o out --mix": {"ngram"},
    "recognize -m": {"recognizer"},
    "syllabify -m": {"syllables"},
    "punctuate -m": {"punctuation"},
    "truecase -m": {"truecase"},
    "restore -m": {"punctuation", "truecase"},
    "pronounce -m": {"g2p"},
    "score -m": {"ngram"},
    "srilm ngram -ppl words -lm": {"ngram"},
    "srilm hidden-ngram -hidden-vocab words -text words -lm": {"ngram"},
    "srilm disambig -map map -text words -lm": {"ngram"},
    **dict.fromkeys(["decode -m", "sample -m", "info", "draw"], frozenset(KINDS)),
    **dict.fromkeys(["export -o out", "compose -o out", "compile -o out"], frozenset(KINDS)),
}


@pytest.mark.parametrize("command", READERS)
def test_a_damaged_or_wrong_model_gets_one_line(command, cli, write):
    write("labels", "a 0 1\n"), write("words", "a\n"), write("map", "a a\n")
    whole = (ROOT / f"tests/released/{min(READERS[command])}.1.wfst").read_bytes()
    middle = len(whole) // 2
    changed = (
        whole[:middle] + bytes(byte ^ 1 for byte in whole[middle:][:999]) + whole[middle:][999:]
    )
    for damaged in (whole[:9], whole[:middle], whole[:-1], changed):
        cli(*command.split(), write("bad.wfst", damaged)).refused("bad.wfst", "damaged")
    cli(*command.split(), write("empty.wfst", "")).refused("empty.wfst")
    cli(*command.split(), write("m.wfst.gz", gzip.compress(whole))).refused("gunzip")
    cli(*command.split(), "absent.wfst").refused("absent.wfst", "No such file")
    for kind in KINDS.keys() - READERS[command]:
        cli(*command.split(), ROOT / f"tests/released/{kind}.1.wfst").refused(f"kind is {kind}")
