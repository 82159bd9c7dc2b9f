"""The pronouncer: a joint-sequence model of letters and phones (Bisani and Ney 2008)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from heapq import merge
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, Self

import numpy as np

from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import MAX_TOP, check_engine, check_top
from wfst_phon.core.errors import Error, excerpt, log
from wfst_phon.core.model_file import Contents, Saved, nest, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.decoder import Hypothesis
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.pipeline import Pipeline
from wfst_phon.fst.stage import Stage
from wfst_phon.g2p.graphones import cut, parts_of, vocalic
from wfst_phon.g2p.known import look_up, shares
from wfst_phon.g2p.machines import proposer, rewriter, unsayable
from wfst_phon.g2p.spelling import Part, Report, Speller, letters_of
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.ngram.model import NgramModel

BEAM = 7.0
MAX_ORDER = 12
# Of the two n-gram models, fitted so that held-out pronunciations get the most probability.
_WEIGHTS, _PLAIN_WEIGHT = [0.75, 0.26], 0.85
_MOST_EXPORTED = 5000  # n-grams
_MODELS = "joint", "vowels"

Dictionary = Lexicon | Mapping[str, Symbols] | Iterable[tuple[str, Symbols]]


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
        self._speller = Speller(self.letters, facts["keep_case"])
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
            plain: leave out the model of vowels. It is then less accurate, but smaller and quicker.
            split: how to cut phones that are given as a string.
        """
        if not 1 <= order <= MAX_ORDER:
            raise Error(f"order must be from 1 to {MAX_ORDER}, not {order}")
        words, phones = _entries(dictionary, split)
        spelt = Batch.of([letters_of(form, keep_case) for form in words.forms])
        spelt = spelt.take(words.ids.astype(np.int64))
        letters = spelt.with_ids(spelt.ids, spelt.offsets[words.offsets])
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

    def pronounce(
        self,
        word: str,
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        engine: str = "native",
    ) -> list[str]:
        """The likeliest phones.

        Args:
            lexicon: the word is looked up here first.
            report: is called for each character that training did not show. Default: log it.
            beam: drop paths that fall this far behind. None searches exactly.
            engine: "openfst" gets the exact answer from pynini.
        """
        found = self.pronounce_many(
            [word], lexicon=lexicon, report=report, beam=beam, engine=engine
        )
        return found[0]

    def pronounce_many(
        self,
        words: Iterable[str],
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[list[str]]:
        """`pronounce` for each word, in order."""
        known, guessed, parts = self._prepare(words, lexicon, report)
        said = (phones for phones, _ in self._best(parts, beam, check_engine(engine), jobs))
        found = {row: [*chain(*islice(said, size))] for row, size in guessed.items()}
        if lexicon is not None:
            found |= {row: lexicon.entries[own[0]] for row, own in known.items()}
        return [found[row] for row in range(len(found))]

    def pronounce_top(
        self,
        word: str,
        top: int,
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        engine: str = "native",
    ) -> list[Pronunciation]:
        """The `top` likeliest pronunciations. The other arguments are those of `pronounce`.

        A probability is that of the best path with those phones, among all the word's paths.
        """
        return self.pronounce_top_many(
            [word], top, lexicon=lexicon, report=report, beam=beam, engine=engine
        )[0]

    def pronounce_top_many(
        self,
        words: Iterable[str],
        top: int,
        *,
        lexicon: Lexicon | None = None,
        report: Report | None = None,
        beam: float | None = BEAM,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[list[Pronunciation]]:
        """`pronounce_top` for each word, in order."""
        known, guessed, parts = self._prepare(words, lexicon, report)
        ranked = self._ranked(parts, check_top(top), beam, check_engine(engine), jobs)
        found = {row: _joined([*islice(ranked, size)], top) for row, size in guessed.items()}
        if lexicon is not None:
            for row, own in known.items():
                phones = (tuple(lexicon.entries[entry]) for entry in own[:top])
                found[row] = [*map(Pronunciation, phones, shares(lexicon, own))]
        return [found[row] for row in range(len(found))]

    def machines(self) -> list[Machine]:
        speller = rewriter(self._speller.table(self._facts["characters"]))
        return [speller, *(unsayable(own, self._phones) for own in self._speaker.machines())]

    def exportable(self) -> Self:
        """The product of two n-gram models is far too large, but for a toy dictionary."""
        if len(self._models) == 1 or self.info()["ngrams"] <= _MOST_EXPORTED:
            return self
        log.warning(
            "leaving out the second n-gram model, as `train g2p --plain` does, to fit one FST"
        )
        return type(self)(
            self._proposals, self._models[:1], self._facts | {"weights": [_PLAIN_WEIGHT]}
        )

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

    def _prepare(
        self, given: Iterable[str], lexicon: Lexicon | None, report: Report | None
    ) -> tuple[dict[int, list[int]], dict[int, int], list[Part]]:
        """By row, the known words' entries and how many parts the others have. Then those parts."""
        words = list(given)
        if isinstance(given, str) or not all(isinstance(word, str) for word in words):
            raise Error("a word is one string, and several words are a list of them")
        known = look_up(words, lexicon)
        others = {row: word for row, word in enumerate(words) if row not in known}
        parts = self._speller.parts(others, report or log.warning)
        return known, dict(zip(others, map(len, parts), strict=True)), [*chain(*parts)]

    def _best(
        self, parts: list[Part], beam: float | None, engine: str, jobs: Jobs
    ) -> Iterator[Hypothesis]:
        """The best path needs no machine to write its phones."""
        scorer, phones = self._scorer, self._phones
        paths = (
            scorer.decode_many(Batch.of(parts), beam=beam, engine=engine, jobs=jobs)
            if len(parts) > 1
            else [scorer.decode(part, beam=beam, engine=engine) for part in parts]
        )
        for part, (names, cost) in zip(parts, paths, strict=True):
            said = tuple([phone for name in names for phone in phones.get(name, (name,))])
            yield Hypothesis(said, cost) if said else self._spoken(part, 1, engine)[0]

    def _ranked(
        self, parts: list[Part], top: int, beam: float | None, engine: str, jobs: Jobs
    ) -> Iterator[list[Pronunciation]]:
        letters, how = Batch.of(parts), dict[str, Any](beam=beam, engine=engine, jobs=jobs)
        if top == 1:
            stage, ranked = self._scorer, [[path] for path in self._best(parts, **how)]
        else:
            stage, ranked = self._speaker, self._speaker.decode_top_many(letters, top, **how)
        totals = stage.total_costs(letters, **how).tolist()
        for part, total, found in zip(parts, totals, ranked, strict=True):
            if not all(phones for phones, _ in found):
                found = self._spoken(part, top, engine)
            yield [Pronunciation(said, min(math.exp(total - cost), 1.0)) for said, cost in found]

    def _spoken(self, part: Part, top: int, engine: str) -> list[Hypothesis]:
        """Searches again, exactly, since no word is silent unless it has no other reading."""
        found = self._speaker.decode_top(part, min(top + 1, MAX_TOP), engine=engine)
        return [path for path in found if path.output][:top] or found


def _joined(parts: list[list[Pronunciation]], top: int) -> list[Pronunciation]:
    """The likeliest ways to say a word's parts in a row."""
    found = parts[0] if parts else [Pronunciation((), 1.0)]
    for part in parts[1:]:
        # Sorted lazily, since `top` may be thousands.
        rows = [map(_in_turn, repeat(first), part) for first in found]
        best: dict[tuple[str, ...], Pronunciation] = {}
        for both in merge(*rows, key=lambda both: -both.probability):
            best.setdefault(both.phones, both)
            if len(best) == top:
                break
        found = [*best.values()]
    return found


def _in_turn(first: Pronunciation, second: Pronunciation) -> Pronunciation:
    return Pronunciation(first.phones + second.phones, first.probability * second.probability)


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
