"""The syllabifier, whatever its method: a machine that copies phones and inserts boundaries."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import as_file, files
from itertools import compress, islice
from typing import Any

import numpy as np

from wfst_phon.core.batch import Batch, Symbols, forms_of
from wfst_phon.core.compounds import compounds, rejoin_word, rejoined
from wfst_phon.core.model_file import Contents, Saved, nest, read_model, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.splitting import symbols_of
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.syllables import BOUNDARY, with_boundaries, without_boundaries
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.decoder import Decoded, Decoder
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
        self._read = lru_cache(1 << 16)(alphabet.reading)

    @classmethod
    def train(
        cls,
        words: TranscriptionsLike,
        *,
        method: str | None = None,
        unsupervised: bool = False,
        nuclei: Symbols | None = None,
        onsets: Iterable[Symbols] | None = None,
        interpolation: Sequence[float] | None = None,
        iterations: int | None = None,
        split: str = "space",
    ) -> "Syllabifier":
        """Learns from strings of phones, with "." between syllables unless `unsupervised`.

        Args:
            method: linear, channel, anchored, maximal-onset, legality, kahn or sonority. The
                default is linear, or anchored if `unsupervised`, or legality given `onsets`.
            nuclei: overrides those of ARPAbet, IPA and SAMPA.
            onsets: what legality permits, in place of the clusters that begin `words`.
            interpolation: the channel's three weights; by default, fitted on held-out words.
            iterations: steps of EM, or passes over the data.
        """
        settings = training.Settings(
            method, unsupervised, onsets is not None, interpolation, iterations
        )
        corpus = check_corpus(
            as_transcriptions(words, split), _set(nuclei), settings.labelled, split
        )
        return cls(*training.train(corpus, settings, _clusters(onsets, corpus.phones, split)))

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
        return cls(*training.by_rule(method, phones, (), _clusters(onsets, phones, split)))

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
        split: str = "space",
    ) -> "Syllabifier":
        """For their notation: unless told otherwise, `english` for ARPAbet and else sonority."""
        notation = notation or Phones.guess(symbols).notation
        if notation == "arpabet" and method is nuclei is onsets is None:
            return cls.english()
        method = method or ("sonority" if onsets is None else "legality")
        return cls.by_rule(method, notation, nuclei=nuclei, onsets=onsets, split=split)

    def syllabify(
        self, phones: Symbols, *, split: str = "space", engine: str = "native"
    ) -> Syllabification:
        """The best syllables. Boundaries in the input are replaced."""
        given = symbols_of(phones, split) if isinstance(phones, str) else phones
        if isinstance(given, list | tuple) and {*map(type, given)} == {str} and all(given):
            symbols, forms = [*given], forms_of(given, split)
            rejoin_word(symbols, forms, self._alphabet.compounds(split))
            read, marks, nuclei = zip(*map(self._read, forms), strict=True)
            if not any(marks) and BOUNDARY not in read:  # the usual case needs no batch
                found, cost = self.decode(read, engine=engine)
                if [*read] != symbols:
                    own = iter(symbols)
                    found = tuple(symbol if symbol == BOUNDARY else next(own) for symbol in found)
                return Syllabification(found, cost, frozenset(compress(symbols, nuclei)))
        return self.syllabify_many([phones], split=split, engine=engine)[0]

    def syllabify_many(
        self,
        words: Iterable[Symbols] | Batch,
        *,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> Syllabifications:
        """`syllabify` for each word, in order."""
        given, read, marks = self._prepare(words, split)
        return self._results(self.decode_many(read, engine=engine, jobs=jobs), given, read, marks)

    def syllabify_top(
        self, phones: Symbols, top: int, *, split: str = "space", engine: str = "native"
    ) -> list[Syllabification]:
        """The `top` best ways to cut a word, the cheapest first."""
        return self.syllabify_top_many([phones], top, split=split, engine=engine)[0]

    def syllabify_top_many(
        self,
        words: Iterable[Symbols] | Batch,
        top: int,
        *,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[list[Syllabification]]:
        """`syllabify_top` for each word, in order."""
        given, read, marks = self._prepare(words, split)
        paths = self.decoder.top(read, top, engine=engine, jobs=jobs)
        found = iter(self._results(paths, given, read, marks))
        return [[*islice(found, size)] for size in np.bincount(paths.rows).tolist()]

    def phones_in(self, words: Iterable[Symbols] | Batch, *, split: str = "space") -> Batch:
        """Each word's symbols. In unspaced text, letters that spell a known phone stay together."""
        return rejoined(Batch.of(words, split), self._alphabet.compounds(split))

    def is_nucleus(self, symbol: str) -> bool:
        """Whether the symbol gets a syllable of its own."""
        return self._read(symbol).is_nucleus

    def knows(self, symbol: str) -> bool:
        """Whether the model or its notation has the symbol. Any other is read as a consonant."""
        alphabet, form = self._alphabet, nfc(symbol)
        if form == BOUNDARY or form in alphabet.classes or alphabet.class_of(form) != CONSONANT:
            return True
        return alphabet.phones.role(form) != Role.UNKNOWN

    def _prepare(
        self, words: Iterable[Symbols] | Batch, split: str
    ) -> tuple[Batch, Batch, list[Role | None]]:
        """The words' phones, what the machine reads for them, and the marks among their symbols."""
        given = self.phones_in(words, split=split)
        if BOUNDARY in given.forms:
            given = without_boundaries(given)[0]
        readings = [*map(self._read, given.forms[1:])]
        marks = [None, *(reading.mark for reading in readings)]
        forms = ["", *(reading.stand_in for reading in readings)]
        read = replace(given, forms=forms, from_ipa=False)
        if any(marks):
            kept = np.array([mark is None for mark in marks])[given.ids]
            read = read.keeping(kept)
        return given, read, marks

    def _results(
        self, paths: Decoded, given: Batch, read: Batch, marks: list[Role | None]
    ) -> Syllabifications:
        symbols = paths.outputs
        if any(marks) or read.forms != given.spellings:
            symbols = _carried_over(symbols, given.take(paths.rows), marks)
        nuclei = compress(symbols.spellings[1:], map(self.is_nucleus, symbols.forms[1:]))
        return Syllabifications(symbols, paths.costs, frozenset(nuclei))

    def to_arrays(self, *, arc_type: str = "standard") -> FstArrays:
        """As one machine, with failure arcs."""
        costs, alphabet = self._costs, self._alphabet
        arrays = costs.compile(alphabet) if isinstance(costs, Linear) else whole(costs, alphabet)
        return replace(arrays, arcs=arrays.arcs.astype(arc_dtype(arc_type)), arc_type=arc_type)

    @cached_property
    def decoder(self) -> Decoder:
        """By itself, the channel is searched as two machines, which is several times as fast."""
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


def _clusters(
    onsets: Iterable[Symbols] | None, phones: Phones, split: str
) -> list[list[str]] | None:
    if onsets is None:
        return None
    return [*rejoined(Batch.of(onsets, split), compounds(phones.untied(), split)).normalized()]


def _carried_over(found: Batch, words: Batch, marks: Sequence[Role | None]) -> Batch:
    """Puts boundaries into the user's own words. One goes after a tone, and before a stress."""
    kept = np.array([mark is None for mark in marks])[words.ids]
    leads = np.array([mark == Role.STRESS for mark in marks])[words.ids]
    others = np.maximum.accumulate(np.where(leads, 0, np.arange(1, len(leads) + 1)))
    begins = np.zeros(len(kept), np.bool_)
    begins[others[np.flatnonzero(kept)[without_boundaries(found)[1]] - 1]] = True
    return with_boundaries(words, begins)
