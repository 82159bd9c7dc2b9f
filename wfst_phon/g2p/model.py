"""The pronouncer: a joint-sequence model of letters and phones (Bisani and Ney 2008)."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self
from unicodedata import combining

import numpy as np

from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import check_top
from wfst_phon.core.errors import Error, excerpt, log
from wfst_phon.core.model_file import Contents, Saved, nest, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.pipeline import Pipeline
from wfst_phon.fst.stage import Stage
from wfst_phon.g2p.graphones import cut, letters_of, parts_of, rewritten, vocalic
from wfst_phon.g2p.known import Variants, look_up
from wfst_phon.g2p.machines import proposer, rewriter
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.ngram.model import NgramModel

BEAM = 7.0
MAX_ORDER = 12
MAX_WORD = 1000  # characters
# Of the two n-gram models, fitted so that held-out pronunciations get the most probability.
_WEIGHTS, _PLAIN_WEIGHT = [0.75, 0.26], 0.85
_MODELS = "joint", "vowels"
_HANGUL = range(0xAC00, 0xD7A4)

Dictionary = Lexicon | Mapping[str, Symbols] | Iterable[tuple[str, Symbols]]


class Unseen(NamedTuple):
    """A character that training did not show, at the first word that has it."""

    row: int
    word: str
    character: str
    fate: str

    @property
    def cause(self) -> str:
        return f"{self.character!r} in {excerpt(self.word)} was not seen in training"

    def __str__(self) -> str:
        return f"{self.cause}; it is {self.fate}"


Report = Callable[[Unseen], None]


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float

    def __str__(self) -> str:
        return " ".join(self.phones)


class Pronouncer(Stage, Saved):
    """Immutable and picklable. Make one with `train` or `wfst_phon.load`.

    A word's letters are turned into graphones, which two n-gram models score. One sees them all.
    The other sees only which are vowels, and so learns patterns of stress and length that hold
    whatever the consonants are. As a stage, it reads a word's characters and writes its phones.
    """

    kind = "g2p"

    def __init__(self, proposals: Machine, models: list[NgramModel], facts: dict[str, Any]) -> None:
        self._proposals, self._models, self._facts = proposals, models, facts
        self.letters = frozenset(proposals.inputs[2:])
        self._phones = {name: parts_of(name)[1] for name in proposals.outputs[2:]}

    @classmethod
    def train(
        cls,
        dictionary: Dictionary,
        *,
        order: int = 7,
        keep_case: bool = False,
        plain: bool = False,
        split: str = "space",
        jobs: Jobs = None,
    ) -> Self:
        """Learns from a `Lexicon` with words, a mapping, or pairs of a word and its phones.

        Args:
            order: how many graphones an n-gram spans.
            keep_case: capitals are letters of their own.
            plain: leave out the model of vowels. It is then less accurate, but fits one FST.
            split: how to cut phones that are given as a string.
        """
        if not 1 <= order <= MAX_ORDER:
            raise Error(f"order must be from 1 to {MAX_ORDER}, not {order}")
        words, phones = _entries(dictionary, split)
        letters = rewritten(words, [letters_of(form, keep_case) for form in words.forms])
        entries = cut(letters, phones, jobs)
        models = [NgramModel.train(entries, order=order)]
        if not plain:
            vowels = vocalic(entries.forms[1:], letters, phones)
            models.append(NgramModel.train(entries, order=order + 1, vocabulary=vowels))
        facts = {
            "entries": len(entries),
            "keep_case": keep_case,
            "weights": [_PLAIN_WEIGHT] if plain else _WEIGHTS,
            "characters": sorted({*words.forms[1:]}),
        }
        return cls(proposer(entries), models, facts)

    def pronounce(self, word: str, **options: Any) -> list[str]:
        """The likeliest phones. Takes the options of `pronounce_many`."""
        return self.pronounce_many([word], **options)[0]

    def pronounce_many(
        self,
        words: Iterable[str],
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> Batch:
        """Each word's likeliest phones.

        Args:
            lexicon: words are looked up here first.
            report: is called for each character that training did not show. Default: log it.
            beam: drop paths that fall this far behind. None searches exactly.
            engine: "openfst" gets the exact answer from pynini.
        """
        known, rows, letters = self._prepare(words, lexicon, report)
        how: dict[str, Any] = {"beam": beam, "engine": engine, "jobs": jobs}
        graphones = self._scorer.decode_many(letters, **how).outputs
        said = rewritten(
            graphones, [self._phones.get(n, [n] if n else []) for n in graphones.spellings]
        )
        (silent,) = np.nonzero((said.lengths == 0) & (letters.lengths > 0))
        others = {row: found[0][0] for row, found in known.items()}
        for row, found in zip(
            rows[silent], self._ranked(letters.take(silent), 1, how), strict=True
        ):
            others[row] = found[0].phones
        places = np.empty(len(rows) + len(known), np.int64)
        places[rows], places[[*others]] = np.arange(len(rows)), len(rows) + np.arange(len(others))
        return Batch.concatenate([said, Batch.of(others.values())]).take(places)

    def pronounce_top(self, word: str, top: int, **options: Any) -> list[Pronunciation]:
        """The `top` likeliest pronunciations. Takes the options of `pronounce_many`."""
        return self.pronounce_top_many([word], top, **options)[0]

    def pronounce_top_many(
        self,
        words: Iterable[str],
        top: int,
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        **how: Any,
    ) -> list[list[Pronunciation]]:
        """A probability is that of the best path with those phones, among all the word's paths."""
        check_top(top)
        known, rows, letters = self._prepare(words, lexicon, report)
        found = dict(
            zip(rows.tolist(), self._ranked(letters, top, how | {"beam": beam}), strict=True)
        )
        found |= {row: [Pronunciation(*entry) for entry in own[:top]] for row, own in known.items()}
        return [found[row] for row in range(len(found))]

    def machines(self) -> list[Machine]:
        return [self._speller, *self._speaker.machines()]

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "order": self._models[0].order,
            "entries": self._facts["entries"],
            "keep_case": self._facts["keep_case"],
            "plain": len(self._models) == 1,
            "letters": len(self.letters),
            "phones": len({*chain(*self._phones.values())}),
            "graphones": len(self._phones),
            "ngrams": sum(len(model.table.trie) - 1 for model in self._models),
        }

    def to_saved(self) -> Contents:
        parts = {name: model.to_saved() for name, model in zip(_MODELS, self._models, strict=False)}
        return nest({"training": self._facts}, {}, proposals=self._proposals.to_saved(), **parts)

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        saved = manifest["training"]
        weights = [*map(float, saved["weights"])]
        if not 1 <= len(weights) <= len(_MODELS):
            raise ValueError("inconsistent weights")
        facts = {
            "entries": int(saved["entries"]),
            "keep_case": bool(saved["keep_case"]),
            "weights": weights,
            "characters": [*map(nfc, saved["characters"])],
        }
        models = [
            NgramModel.from_saved(*unnest(manifest, arrays, n)) for n in _MODELS[: len(weights)]
        ]
        return cls(Machine.from_saved(*unnest(manifest, arrays, "proposals")), models, facts)

    def __repr__(self) -> str:
        return f"<Pronouncer: {len(self.letters)} letters, {len(self._phones):,} graphones>"

    @cached_property
    def _scorer(self) -> Pipeline:
        """From letters to graphones."""
        return Pipeline(
            self._proposals, *map(NgramModel.weighted, self._models, self._facts["weights"])
        )

    @cached_property
    def _speaker(self) -> Pipeline:
        """From letters to phones."""
        return Pipeline(*self._scorer.machines(), rewriter(self._phones))

    @cached_property
    def _speller(self) -> Machine:
        """From characters to letters: those of training in either case, and all Hangul blocks."""
        seen = self._facts["characters"]
        characters = chain(seen, map(str.upper, seen), map(str.lower, seen), map(chr, _HANGUL))
        table = {form: self._spell(form)[0] for form in sorted({*map(nfc, characters)})}
        return rewriter({form: row for form, row in table.items() if self.letters.issuperset(row)})

    def _spell(self, character: str) -> tuple[list[str], str | None]:
        """The letters to read a character as, and what became of it if they are not its own."""
        letters = letters_of(character, self._facts["keep_case"])
        if self.letters.issuperset(letters):
            return letters, None
        for own in (letters, letters_of(character.swapcase(), self._facts["keep_case"])):
            plain = [letter for letter in own if letter in self.letters or not combining(letter)]
            if any(letter in self.letters and not combining(letter) for letter in plain):
                whole = self.letters.issuperset(plain)
                return plain, f"read as {nfc(''.join(plain))!r}" if whole else "partly copied"
        return [character], "copied"

    def _prepare(
        self, given: Iterable[str], lexicon: Lexicon | None, report: Report | None
    ) -> tuple[dict[int, Variants], np.ndarray, Batch]:
        """What the lexicon says of some words, and the indices and letters of the others."""
        if isinstance(given, str):
            raise Error("expected a list of words, not one string")
        words = list(given)
        if max(map(len, words), default=0) > MAX_WORD:
            raise Error(f"a word may have at most {MAX_WORD:,} characters")
        known = {} if lexicon is None else look_up(words, lexicon)
        rows = np.array([row for row in range(len(words)) if row not in known], np.int64)
        characters = Batch.of([words[row] for row in rows.tolist()], "chars")
        spelt = [self._spell(character) for character in characters.spellings]
        for character, (_, fate) in zip(characters.spellings, spelt, strict=True):
            if fate:
                row = int(rows[characters.first_row_with(character)])
                (report or log.warning)(Unseen(row, words[row], character, fate))
        return known, rows, rewritten(characters, [letters for letters, _ in spelt])

    def _ranked(self, letters: Batch, top: int, how: dict[str, Any]) -> list[list[Pronunciation]]:
        """No word is silent, unless it has no other reading."""
        if len(letters) == 0:
            return []
        totals = self._speaker.total_costs(letters, **how).tolist()
        ranked = self._speaker.decode_top_many(letters, top, **how)
        for row, found in enumerate(ranked):
            if not all(phones for phones, _ in found):
                more = self._speaker.decode_top(
                    letters[row], top + 1, engine=how.get("engine", "native")
                )
                ranked[row] = [path for path in more if path.output] or found
        return [
            [Pronunciation(phones, min(math.exp(total - cost), 1.0)) for phones, cost in found]
            for total, found in zip(totals, ranked, strict=True)
        ]


def _entries(dictionary: Dictionary, split: str) -> tuple[Batch, Batch]:
    """Each entry's characters and phones."""
    if not isinstance(dictionary, Lexicon | Mapping):
        pairs = list(dictionary)
        dictionary = Lexicon.of([p for _, p in pairs], words=[w for w, _ in pairs], split=split)
    lexicon = dictionary if isinstance(dictionary, Lexicon) else Lexicon.of(dictionary, split=split)
    words = Batch.of(lexicon.words or [""] * len(lexicon), "chars")
    for row in np.flatnonzero((words.lengths == 0) | (lexicon.entries.lengths == 0))[:1]:
        entry = excerpt(" ".join(lexicon[row].symbols) or "".join(words[row]))
        raise Error(
            f"every entry needs a word, then a tab, then phones; {entry} does not have both"
        )
    return words, lexicon.entries.with_ids(lexicon.labels, lexicon.entries.offsets)
