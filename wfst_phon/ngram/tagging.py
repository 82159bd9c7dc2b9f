"""Hidden events and word maps, as alternatives for the cascade to choose among.

A language model that is asked this way reads sentence tags as ordinary tokens.
"""

import numpy as np

from wfst_phon.core.arrays import offsets_of, take_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import log
from wfst_phon.core.jit import kernel, u
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.srilm import Alternatives
from wfst_phon.fst.machine import Machine
from wfst_phon.ngram.compilation import compile_table
from wfst_phon.ngram.table import IMPOSSIBLE, NgramTable
from wfst_phon.ngram.vocabulary import END, START, UNKNOWN, Vocabulary, known_spellings

NO_EVENT = "*noevent*"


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


class HiddenEvents:
    """After each token comes a position for one event, or for none."""

    def __init__(
        self, vocabulary: Vocabulary, sets: Alternatives, keep_unknown: bool, forced: bool
    ) -> None:
        self._vocabulary, self._keep_unknown = vocabulary, keep_unknown
        own = sets.options.compact()
        is_none = np.array([form == NO_EVENT for form in own.forms])
        is_absent = ~is_none & np.array([form not in vocabulary.ids for form in own.forms])
        if is_absent.any():
            names = " ".join(own.spellings[n] for n in np.flatnonzero(is_absent)[:10])
            log.warning(f"the model lacks these hidden events, so they are never chosen: {names}")
        costs = np.where((is_absent | (is_none & forced))[own.ids], np.inf, sets.costs)
        self._sets = Alternatives(own.with_ids(own.ids * ~is_none[own.ids], own.offsets), costs)

    def choices(self, tokens: Batch, sets: np.ndarray | int = 0) -> Choices:
        """`sets` says which set of events follows each token."""
        spellings = tokens.spellings if self._keep_unknown else self.labels(tokens)
        rows = np.empty(2 * len(tokens.ids), np.int64)
        rows[::2], rows[1::2] = tokens.ids + (len(self._sets.options) - 1), sets
        return _choices(self._sets, spellings[1:], tokens.forms[1:], rows, 2 * tokens.offsets)

    def labels(self, tokens: Batch) -> list[str]:
        return known_spellings(tokens, self._vocabulary.ids)


class WordMap:
    """Each token becomes one of its candidates. One that has none is scored as unknown."""

    def __init__(self, words: list[str], sets: Alternatives, keep_unknown: bool) -> None:
        self._sets, self._keep_unknown = sets, keep_unknown
        filled = np.flatnonzero(sets.options.lengths).tolist()
        self._numbers = {START: -1, END: -1} | {nfc(words[n]): n for n in filled}

    def scale(self, table: NgramTable) -> None:
        """Divides each candidate's probability by its unigram probability."""
        prior = table.cost[table.trie.vocabulary.encode(self._sets.options)]
        self._sets = self._sets._replace(
            costs=self._sets.costs - np.where(prior < IMPOSSIBLE, prior, 0)
        )

    def choices(self, tokens: Batch) -> Choices:
        find, (options, costs) = self._numbers.get, self._sets
        found = np.array([find(form, -1) for form in tokens.forms])
        mapped, others = np.flatnonzero(found >= 0), np.flatnonzero(found < 0)[1:]
        # The search numbers every candidate that it is given, so it gets only this text's.
        costs = take_rows(costs, options.offsets, found[mapped])[0]
        sets = Alternatives(options.take(found[mapped]).compact(), costs)
        words = [tokens.spellings[n] for n in others.tolist()]
        words = [w if self._keep_unknown or w in (START, END) else UNKNOWN for w in words]
        # No word of the model has a space, so these stay unknown even if it has seen them.
        forms = [word if word in (START, END) else f" {word}" for word in words]
        found[mapped], found[others] = np.split(np.arange(len(found) - 1), [len(mapped)])
        return _choices(sets, words, forms, found.take(tokens.ids), tokens.offsets)

    def labels(self, tokens: Batch) -> list[str]:
        return known_spellings(tokens, self._numbers)


def _choices(
    sets: Alternatives, spellings: list[str], forms: list[str], rows: np.ndarray, lines: np.ndarray
) -> Choices:
    """A position for each of `rows`. Those past `sets` are the further symbols, each by itself."""
    own, extra = sets.options, np.arange(len(forms), dtype=np.uint32)
    ids = np.append(own.ids, extra + np.uint32(len(own.forms)))
    costs = np.append(sets.costs, np.zeros(len(extra)))
    starts = np.append(own.offsets, own.offsets[-1] + 1 + extra)
    offsets = offsets_of(np.diff(starts).take(rows))
    out = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1])
    _gather(ids, costs, starts, rows, *out)
    return Choices(
        Batch(own.spellings + spellings, own.forms + forms, out[0], offsets), out[1], lines
    )


@kernel
def _gather(
    ids: np.ndarray,
    costs: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    out_ids: np.ndarray,
    out_costs: np.ndarray,
) -> None:
    size = 0
    for row in rows:
        at, end = starts[u(row)], starts[u(row + 1)]
        while at < end:
            out_ids[u(size)], out_costs[u(size)] = ids[u(at)], costs[u(at)]
            at, size = at + 1, size + 1
