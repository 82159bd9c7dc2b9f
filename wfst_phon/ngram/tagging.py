"""Hidden events and word maps, as alternatives for the cascade to choose among.

A language model that is asked this way reads sentence tags as ordinary tokens.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import log
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.machine import Machine
from wfst_phon.ngram.compilation import compile_table
from wfst_phon.ngram.table import IMPOSSIBLE, NgramTable
from wfst_phon.ngram.vocabulary import END, START, UNKNOWN, Vocabulary, known_spellings

NO_EVENT = "*noevent*"

Alternatives = Mapping[str, float]


def token_machine(table: NgramTable, impossible: float, weight: float = 1.0) -> Machine:
    """The first token is free, and a word of probability zero costs `impossible`."""
    own, vocabulary = compile_table(table, tags=True), table.trie.vocabulary
    arcs, states = own.arcs, len(own.final)
    arcs["weight"][arcs["weight"] >= IMPOSSIBLE] = impossible
    opening = arcs[: len(vocabulary) - 1].copy()  # state 0 has an arc for each word, in order
    opening["weight"] = 0
    sources, parts = [own.sources, np.full(len(opening), states)], [arcs, opening]
    for word in (vocabulary.start, vocabulary.unknown):
        if table.cost[word] >= IMPOSSIBLE:  # every state reads it, so that no back-off is paid
            lacking = np.ones(states, np.bool_)
            lacking[sources[0][arcs["input"] == word]] = False
            sources.append(np.flatnonzero(lacking))
            parts.append(np.repeat(arcs[word - 1 : word], len(sources[-1])))
    arcs = np.concatenate(parts)
    arcs["weight"] *= weight
    return Machine(
        own.with_arcs(
            np.concatenate(sources),
            arcs,
            start=states,
            final=np.zeros(states + 1, np.float32),
            failure=np.append(np.asarray(own.failure), -1),
            failure_cost=weight * np.append(np.asarray(own.failure_cost), 0),
        )
    )


class _Rows:
    """Packed sets of alternatives, each in code-point order."""

    def __init__(self, rows: Iterable[Alternatives]) -> None:
        ordered = [sorted(row.items()) for row in rows]
        self.options = Batch.of([[name for name, _ in row] for row in ordered])
        self.costs = np.array([cost for row in ordered for _, cost in row], np.float64)

    def choices(self, others: Batch, rows: np.ndarray, lines: np.ndarray) -> Choices:
        """A position for each of `rows`. Those past our own are the symbols of `others`, by id."""
        own, extra = self.options, np.arange(len(others.forms), dtype=np.uint32)
        ids = np.append(own.ids, extra + np.uint32(len(own.forms) - 1))
        offsets = np.append(own.offsets, own.offsets[-1] + 1 + extra)
        lengths = np.diff(offsets)[rows]
        places = ranges(offsets[rows], lengths)
        spellings, forms = own.spellings + others.spellings[1:], own.forms + others.forms[1:]
        options = Batch(spellings, forms, ids[places], offsets_of(lengths)).compact()
        return Choices(options, np.append(self.costs, np.zeros(len(extra)))[places], lines)


class HiddenEvents:
    """After each token comes a position for one event, or for none."""

    def __init__(
        self, vocabulary: Vocabulary, rows: Sequence[Alternatives], keep_unknown: bool
    ) -> None:
        self._vocabulary, self._keep_unknown = vocabulary, keep_unknown
        self._rows = own = _Rows(rows)
        is_none = np.array([form == NO_EVENT for form in own.options.forms])
        is_absent = ~is_none & np.array([f not in vocabulary.ids for f in own.options.forms])
        if is_absent.any():
            names = " ".join(np.array(own.options.spellings)[is_absent][:10])
            log.warning(f"the model lacks these hidden events, so they are never chosen: {names}")
        own.costs[is_absent[own.options.ids]] = np.inf
        own.options.ids[is_none[own.options.ids]] = 0

    def choices(self, tokens: Batch, rows: np.ndarray | int = 0) -> Choices:
        """`rows` says which set of events follows each token."""
        if not self._keep_unknown:
            tokens = replace(tokens, spellings=self.labels(tokens))
        positions = np.empty(2 * len(tokens.ids), np.int64)
        positions[::2], positions[1::2] = tokens.ids + len(self._rows.options), rows
        return self._rows.choices(tokens, positions, 2 * tokens.offsets)

    def labels(self, tokens: Batch) -> list[str]:
        return known_spellings(tokens, self._vocabulary.ids)


class WordMap:
    """Each token becomes one of its candidates. One that has none is scored as unknown."""

    def __init__(self, entries: Iterable[tuple[str, Alternatives]], keep_unknown: bool) -> None:
        listed = [(START, {START: 0.0}), (END, {END: 0.0}), *entries]
        self._numbers = {nfc(word): n for n, (word, row) in enumerate(listed) if row}
        self._rows, self._keep_unknown = _Rows(row for _, row in listed), keep_unknown

    def scale(self, table: NgramTable) -> None:
        """Divides each candidate's probability by its unigram probability."""
        prior = table.cost[table.trie.vocabulary.encode(self._rows.options)]
        self._rows.costs -= np.where(prior < IMPOSSIBLE, prior, 0)

    def choices(self, tokens: Batch) -> Choices:
        size, find = len(self._rows.options), self._numbers.get
        rows = np.array([find(form, size + n) for n, form in enumerate(tokens.forms)])
        unmapped = np.flatnonzero(rows >= size)
        rows[unmapped] = size + 1 + np.arange(len(unmapped))
        words = [tokens.spellings[n] if self._keep_unknown else UNKNOWN for n in unmapped.tolist()]
        # No word of the model has a space, so these stay unknown even if it has seen them.
        others = replace(tokens, spellings=["", *words], forms=["", *(f" {w}" for w in words)])
        return self._rows.choices(others, rows[tokens.ids], tokens.offsets)

    def labels(self, tokens: Batch) -> list[str]:
        return known_spellings(tokens, self._numbers)
