"""The syllabifier, whatever its method: a machine that copies phones and inserts boundaries."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import as_file, files
from typing import Any

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import check_top
from wfst_phon.core.model_file import Contents, Saved, nest, read_model, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.syllables import BOUNDARY, with_boundaries, without_boundaries
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.decoder import Decoder
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage
from wfst_phon.syllables import training
from wfst_phon.syllables.alphabet import CONSONANT, Alphabet
from wfst_phon.syllables.corpus import TranscriptionsLike, as_transcriptions, check_corpus
from wfst_phon.syllables.linear import Linear
from wfst_phon.syllables.phones import Phones, Role
from wfst_phon.syllables.results import Syllabification, Syllabifications
from wfst_phon.syllables.table_machines import factors, whole
from wfst_phon.syllables.tables import Tables


class Syllabifier(Stage, Saved):
    """Gives each nucleus a syllable, and never adds, drops or respells a phone."""

    kind = "syllables"

    def __init__(self, alphabet: Alphabet, costs: Linear | Tables, facts: dict[str, Any]) -> None:
        self._alphabet, self._costs, self._facts = alphabet, costs, facts
        self._read = lru_cache(1 << 16)(self._reading)

    @classmethod
    def train(
        cls,
        words: TranscriptionsLike,
        *,
        method: str | None = None,
        unsupervised: bool = False,
        nuclei: Symbols | None = None,
        onsets: Iterable[Symbols] | None = None,
        weights: Sequence[float] | None = None,
        iterations: int | None = None,
        split: str = "space",
    ) -> "Syllabifier":
        """Learns from strings of phones, with "." between syllables unless `unsupervised`.

        Args:
            method: linear, channel, anchored, maximal-onset, legality, kahn or sonority. The
                default is linear, or anchored if `unsupervised`, or legality given `onsets`.
            nuclei: overrides those of ARPAbet, IPA and SAMPA.
            onsets: what legality permits, in place of the clusters that begin `words`.
            weights: the channel's three; by default they are fitted on held-out words.
        """
        settings = training.Settings(method, unsupervised, onsets is not None, weights, iterations)
        corpus = check_corpus(as_transcriptions(words, split), _set(nuclei), settings.labelled)
        return cls(*training.train(corpus, settings, _clusters(onsets, split)))

    @classmethod
    def by_rule(
        cls,
        method: str = "sonority",
        notation: str = "ipa",
        *,
        nuclei: Symbols | None = None,
        onsets: Iterable[Symbols] | None = None,
        split: str = "space",
    ) -> "Syllabifier":
        """One that needs no data: sonority, kahn, maximal-onset, or legality with `onsets`."""
        phones = Phones(notation, _set(nuclei))
        return cls(*training.by_rule(method, phones, (), _clusters(onsets, split)))

    @classmethod
    @cache
    def english(cls) -> "Syllabifier":
        """The packaged model for ARPAbet, with or without stress."""
        with as_file(files("wfst_phon") / "resources" / "english-syllables.wfst") as path:
            return cls.from_saved(*read_model(path))

    @classmethod
    def for_symbols(
        cls,
        symbols: Iterable[str],
        *,
        method: str | None = None,
        notation: str | None = None,
        nuclei: Symbols | None = None,
        onsets: Iterable[Symbols] | None = None,
    ) -> "Syllabifier":
        """For their notation: unless told otherwise, `english` for ARPAbet and else sonority."""
        notation = notation or Phones.guess(symbols).notation
        if notation == "arpabet" and method is nuclei is onsets is None:
            return cls.english()
        method = method or ("sonority" if onsets is None else "legality")
        return cls.by_rule(method, notation, nuclei=nuclei, onsets=onsets)

    def syllabify(self, phones: Symbols, **options: Any) -> Syllabification:
        return self.syllabify_many([phones], **options)[0]

    def syllabify_top(self, phones: Symbols, top: int, **options: Any) -> list[Syllabification]:
        return list(self.syllabify_many([phones], top=top, **options))

    def syllabify_many(
        self,
        words: Iterable[Symbols] | Batch,
        *,
        top: int = 1,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> Syllabifications:
        """The `top` best for each word, in order. Boundaries in the input are replaced."""
        given = Batch.of(words, split)
        if BOUNDARY in given.forms:
            given = without_boundaries(given)[0]
        stand_ins, marks = zip(("", None), *map(self._read, given.forms[1:]), strict=True)
        read = replace(given, forms=list(stand_ins))
        if any(marks):
            kept = np.array([mark is None for mark in marks])[given.ids]
            read = read.with_ids(read.ids[kept], offsets_of(kept)[read.offsets])
        if check_top(top) == 1:
            best = self.decode_many(read, engine=engine, jobs=jobs)
            found, costs, rows = best.outputs, best.costs, np.arange(len(given))
        else:
            ranked = self.decode_top_many(read, top, engine=engine, jobs=jobs)
            found = Batch.of([path.output for paths in ranked for path in paths])
            costs = np.array([path.cost for paths in ranked for path in paths])
            rows = np.repeat(np.arange(len(given)), [*map(len, ranked)])
        if top > 1 or any(marks) or list(stand_ins) != given.forms:
            found = _carried_over(without_boundaries(found)[1], given.take(rows), marks)
        return Syllabifications(found, costs, rows, self.is_nucleus)

    def _reading(self, symbol: str) -> tuple[str, Role | None]:
        """What the machine reads for a symbol; and its role, if it is a mark to be passed over."""
        if symbol != BOUNDARY and self._alphabet.class_of(symbol) == CONSONANT:
            role = self._alphabet.phones.role(symbol)
            return symbol, role if role in (Role.STRESS, Role.TONE) else None
        return symbol if symbol == BOUNDARY else self._alphabet.stand_in(symbol), None

    def is_nucleus(self, symbol: str) -> bool:
        return bool(self._alphabet.is_nucleus[self._alphabet.class_of(nfc(symbol))])

    def is_strange(self, symbol: str) -> bool:
        """Whether neither the model nor its notation knows a symbol, which is then a consonant."""
        alphabet = self._alphabet
        if symbol == BOUNDARY or symbol in alphabet.classes:
            return False
        return (
            alphabet.class_of(symbol) == CONSONANT and alphabet.phones.role(symbol) == Role.UNKNOWN
        )

    def to_arrays(self, *, arc_type: str = "standard") -> FstArrays:
        costs, alphabet = self._costs, self._alphabet
        arrays = costs.compile(alphabet) if isinstance(costs, Linear) else whole(costs, alphabet)
        return replace(arrays, arcs=arrays.arcs.astype(arc_dtype(arc_type)), arc_type=arc_type)

    @cached_property
    def decoder(self) -> Decoder:
        """By itself, the channel is searched as two machines, which is ten times as fast."""
        if isinstance(self._costs, Tables) and self._costs.initial:
            return Decoder([*map(Machine, factors(self._costs, self._alphabet))])
        return Decoder(self.machines())

    def to_fst(self, *, arc_type: str = "standard", exact: bool = True) -> Any:
        """Exact by default: as epsilons, these failure arcs would let a path dodge its costs."""
        return super().to_fst(arc_type=arc_type, exact=exact)

    def info(self) -> dict[str, Any]:
        phones, arrays = self._alphabet.phones, self.to_arrays()
        return {
            "kind": self.kind,
            **self._facts,
            "nuclei": phones.notation if phones.nuclei is None else sorted(phones.nuclei),
            "states": len(arrays.final),
            "arcs": len(arrays.arcs),
        }

    def to_saved(self) -> Contents:
        facts = {"facts": self._facts, "alphabet": self._alphabet.to_saved()}
        name = "linear" if isinstance(self._costs, Linear) else "tables"
        return nest(facts, {}, **{name: self._costs.to_saved()})

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Syllabifier":
        alphabet = Alphabet.from_saved(manifest["alphabet"])
        name, shape = ("linear", Linear) if "linear" in manifest else ("tables", Tables)
        costs = shape.from_saved(*unnest(manifest, arrays, name), alphabet.size)
        return cls(alphabet, costs, dict(manifest["facts"]))

    def __repr__(self) -> str:
        return f"<Syllabifier: {self._facts.get('method')}>"


def _set(nuclei: Symbols | None) -> frozenset[str] | None:
    return None if nuclei is None else frozenset(Batch.of([nuclei]).forms[1:])


def _clusters(onsets: Iterable[Symbols] | None, split: str) -> list[list[str]] | None:
    return None if onsets is None else list(Batch.of(onsets, split).normalized())


def _carried_over(found: np.ndarray, words: Batch, marks: Sequence[Role | None]) -> Batch:
    """Puts boundaries into the user's own words. One goes after a tone, and before a stress."""
    kept = np.array([mark is None for mark in marks])[words.ids]
    leads = np.array([mark == Role.STRESS for mark in marks])[words.ids]
    others = np.maximum.accumulate(np.where(leads, 0, np.arange(1, len(leads) + 1)))
    begins = np.zeros(len(kept), np.bool_)
    begins[others[np.flatnonzero(kept)[found] - 1]] = True
    return with_boundaries(words, begins)
