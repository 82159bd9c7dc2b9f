"""Finding a lexicon's nearest entries under any edit model.

Where a table of costs is the whole model, `TableSearch` gives the answers. For a history, a sum
over paths, or contexts in the entries, `StateSearch` gives a shortlist for the pair search.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.checks import check_top
from wfst_phon.core.compounds import KnownPhones
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.contexts import Windows, windows_in
from wfst_phon.edit.matches import Matches
from wfst_phon.edit.openfst_search import OpenFstSearch, entry_costs
from wfst_phon.lexicon.model import Lexicon, paired
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.lexicon import Hits, Queries, TableSearch
from wfst_phon.search.lexicon_states import Edits, StateSearch
from wfst_phon.search.pair import IndexedWeights, Reading
from wfst_phon.search.trie import Tries, build_tries

MAX_QUERY = 10_000  # symbols
_TABLE_CELLS = 1 << 21  # for each component
_STATE_CELLS = 1 << 24
_CHUNK_QUERIES = 2000
_CHUNK_PAIRS = 1 << 18
_SMALL_ALPHABET = 256
_NO_GAPS = np.empty(0, np.uint32)

Search = list[TableSearch] | StateSearch | None  # one table for each component; None is a scan


class _Labels(NamedTuple):
    """The entries as the model sees them: symbols or, where it reads them, contexts."""

    tries: Tries
    ids: np.ndarray  # the model's, by label
    before: np.ndarray  # the label of the gap before each
    after: np.ndarray
    unknown: dict[str, int]  # the ids given to symbols that the model lacks


@dataclass
class Finder:
    """Scores are in stored units. A `top` of 0 means all."""

    model: IndexedWeights
    alphabets: Alphabets
    lexicon: Lexicon
    invert: bool  # the entries are the model's input
    normalize: bool  # divide by the input's length
    total: bool  # sum over paths
    engine: str

    def __post_init__(self) -> None:
        radius, entries = self.alphabets.radius, self.lexicon.entries
        if entries.from_ipa:
            entries = self.alphabets.phones[not self.invert].read(entries)
            if entries.forms != self.lexicon.entries.forms:
                self.lexicon = Lexicon(entries, self.lexicon.words, self.lexicon.costs)
        self._query_radius = 0 if self.invert else radius
        self._by_states = self.total or self.model.has_memory or radius > self._query_radius
        self._kept: tuple[dict[str, int], Search] = {}, None  # replaced whole, as threads share it

    def matches(
        self, queries: Batch, top: int | None, max_cost: float | np.ndarray | None, jobs: Jobs
    ) -> Matches:
        """`find`, in the user's terms."""
        check_top(1 if top is None else top)
        limits = np.empty(len(queries))
        try:
            limits[:] = np.inf if max_cost is None else np.round(np.multiply(max_cost, UNIT), 3)
            if max_cost is not None and np.isnan(limits).any():
                raise ValueError
        except (TypeError, ValueError):
            raise Error("max_cost must be a number, or one for each query") from None
        queries = self.read(queries)
        hits = self.find(queries, top or int(max_cost is None), limits, jobs)
        return Matches(queries, self.lexicon, *hits[:2], hits.scores / UNIT, self.invert)

    def read(self, queries: Batch) -> Batch:
        """Unspaced IPA in the phones of the model and of the lexicon."""
        if queries.from_ipa:
            return self._phones.read(queries)
        return self._phones.respelt(queries) if self.lexicon.entries.from_ipa else queries

    @cached_property
    def _phones(self) -> KnownPhones:
        own = self.alphabets.outputs if self.invert else self.alphabets.inputs
        return KnownPhones([*own, *self.lexicon.symbols])

    def find(
        self, queries: Batch, top: int, limits: np.ndarray, jobs: Jobs, margin: float | None = None
    ) -> Hits:
        """Each query's `top` best entries within its limit, best first.

        With a `margin`, all that come within it of those, and perhaps a few more, at rough scores.
        """
        if len(queries.ids) > MAX_QUERY and queries.lengths.max() > MAX_QUERY:
            raise Error(f"a query may have at most {MAX_QUERY:,} symbols")
        if len(queries) == 1:
            return self._find(queries, top, limits, margin)
        work = np.full(len(queries), self._most_rows / _CHUNK_QUERIES)
        if len(queries.forms) ** (2 * self._query_radius + 1) > self._most_rows:
            work += queries.lengths * (2 if self._query_radius else 1)

        def search(part: slice) -> Hits:
            some = queries.take(np.arange(part.start, part.stop)) if parts[1:] else queries
            hits = self._find(some, top, limits[part], margin)
            return hits._replace(rows=hits.rows + part.start)

        parts = chunks(work, self._most_rows)
        return Hits.join(list(ordered_map(search, parts, jobs)))

    def price(self, queries: Batch, rows: np.ndarray, entries: np.ndarray) -> Hits:
        """Exact scores, by the pair search."""
        scores = np.empty(len(rows))
        for start in range(0, len(rows), _CHUNK_PAIRS):
            part = slice(start, start + _CHUNK_PAIRS)
            pairs = paired(self.lexicon, queries, rows[part], entries[part], self.invert)
            search = (
                OpenFstSearch(self.model, self.alphabets, pairs)
                if self.engine == "openfst"
                else self.alphabets.search(self.model, pairs)
            )
            costs = search.total_costs() if self.total else search.least_costs()
            scores[part] = np.rint(costs * UNIT) + self.lexicon.tries.weights[entries[part]]
            if self.normalize:
                scores[part] /= np.maximum(pairs.v.lengths, 1)
        return Hits(rows, entries, scores)

    def _find(self, queries: Batch, top: int, limits: np.ndarray, margin: float | None) -> Hits:
        def settle(rows: np.ndarray, entries: np.ndarray) -> Hits:
            hits = self.price(queries, rows, entries)
            return hits.take(hits.scores <= limits[rows]).best(top)

        search, packed = self._prepared(queries) if self.engine == "native" else (None, None)
        lengths = np.maximum(queries.lengths, 1) if self.normalize and not self.invert else None
        bounds = limits if lengths is None else limits * lengths + 0.01
        if isinstance(search, StateSearch) and packed and search.can_take(packed):
            hits = search.run(packed, bounds, top, margin or 0.0)
            return settle(hits.rows, hits.entries) if margin is None else hits
        if margin is not None:
            best = self._find(queries, top, limits, None)
            limits = limits.copy()
            limits[best.rows] = np.minimum(limits[best.rows], best.scores + margin)
            return self._find(queries, 0, limits, None) if margin else best
        if isinstance(search, list) and packed:
            parts = [component.run(packed, bounds, top) for component in search]
            hits = parts[0] if len(parts) == 1 else Hits.join(parts).once_each().best(top)
            return (
                hits if lengths is None else hits._replace(scores=hits.scores / lengths[hits.rows])
            )
        if self.engine == "native":
            return _each_query(settle, [np.arange(len(self.lexicon))] * len(queries))
        found = entry_costs(
            self.model, self.alphabets, self.lexicon, queries, self.invert, self.total
        )
        offers = (
            self._shortlist(queries[n], costs, top, limits[n]) for n, costs in enumerate(found)
        )
        return _each_query(settle, offers)

    def _shortlist(self, query: list[str], costs: np.ndarray, top: int, limit: float) -> np.ndarray:
        """The entries that may be among the best, given costs summed in single precision."""
        scores = costs * UNIT
        if self.normalize:
            scores /= np.maximum(self.lexicon.entries.lengths if self.invert else len(query), 1)
        if 0 < top < len(scores):
            limit = min(limit, np.partition(scores, top - 1)[top - 1])
        return np.flatnonzero(scores <= limit + 1e-3 * UNIT + 1e-4 * abs(limit))

    def _prepared(self, queries: Batch) -> tuple[Search, Queries]:
        """A search, and the queries as its rows. It is kept for as long as it has their symbols."""
        longest = len(queries.ids) if len(queries) == 1 else int(queries.lengths.max(initial=0))
        if len(queries.forms) > self._most_rows:
            queries = queries.compact()
        names = self.alphabets.names(queries, self.invert)
        if self._query_radius:
            reading = self.alphabets.read(queries, self._numbered(names))
            before = _gaps_beside(reading, queries.offsets)[0]
            packed = Queries(reading.positions, reading.gaps, queries.offsets, longest)
            return self._search(reading.inputs, before), packed
        rows, search = self._kept
        if not (rows and all(map(rows.__contains__, names))):
            known = self.alphabets.outputs if self.invert else self.alphabets.inputs
            most = min(_SMALL_ALPHABET, self._most_rows)
            wanted = list(dict.fromkeys([*names, *rows, *islice(known, most + 1)]))
            if len(wanted) > most or len(self.lexicon.entries.forms) > _SMALL_ALPHABET:
                wanted = list(dict.fromkeys(names))
            ids = self._numbered(wanted)
            search = self._search(ids, np.zeros(len(ids), np.uint32))
            rows = {name: row for row, name in enumerate(wanted, 1)}
            self._kept = rows, search
        numbers = np.array([0, *map(rows.__getitem__, names)], np.uint32)
        return search, Queries(numbers.take(queries.ids), _NO_GAPS, queries.offsets, longest)

    def _numbered(self, names: list[str]) -> np.ndarray:
        """The model's ids for these symbols of a query."""
        sides = ([], names) if self.invert else (names, [])
        return self.alphabets.number(*sides, met=self._labels.unknown.copy())[self.invert]

    def _search(self, rows: np.ndarray, row_before: np.ndarray) -> Search:
        weights, (tries, labels, before, after, _) = self.model.weights, self._labels
        if self._by_states and len(weights.parent) * len(rows) * len(labels) > 2 * _STATE_CELLS:
            return None
        states = np.arange(len(weights.parent))
        if self.invert:
            cost, target = (t.transpose(0, 2, 1) for t in self.model.tables(states, labels, rows))
        else:
            cost, target = self.model.tables(states, rows, labels)
        per_symbol, is_gap = self.normalize and self.invert, row_before == np.arange(len(rows))
        if self._by_states:
            edits = Edits(
                np.ascontiguousarray(cost),
                target.copy(),
                weights.start,
                weights.start_cost,
                weights.final,
                self.model.width,
                row_before,
                before,
                after,
                self.alphabets.radius > self._query_radius,
            )
            return StateSearch(tries, edits, self.total, per_symbol)
        if cost[:, is_gap, 1:].min(initial=0) < 0 or not np.isfinite(cost).all():
            return None
        return [
            TableSearch(tries, cost[state], is_gap, int(fixed), per_symbol)
            for state, fixed in zip(weights.start, self.model.ends, strict=True)
        ]

    @cached_property
    def _labels(self) -> _Labels:
        entries, tries = self.lexicon.entries, self.lexicon.tries
        names, unknown = self.alphabets.names(entries, not self.invert), dict[str, int]()
        sides = (names, []) if self.invert else ([], names)
        ids = self.alphabets.number(*sides, met=unknown)[not self.invert]
        if not (self.invert and self.alphabets.radius):
            nothing = np.zeros(len(entries.forms), np.uint32)
            return _Labels(tries, ids, nothing, nothing, unknown)
        windows = windows_in(self.lexicon.labels, entries.offsets, self.alphabets.radius)
        windows = Windows(  # a trie has no label 0
            np.insert(windows.table, 0, 0, axis=0), windows.positions + 1, windows.gaps + 1
        )
        starts = entries.offsets + np.arange(len(entries) + 1)
        labels = np.insert(windows.positions, entries.offsets[:-1], windows.gaps[starts[:-1]])
        tries = build_tries(labels, starts, tries.weights, 1)
        ids = self.alphabets.in_context(ids[windows.table])
        return _Labels(tries, ids, *_gaps_beside(windows, entries.offsets), unknown)

    @cached_property
    def _most_rows(self) -> int:
        """How many rows a search's table may have."""
        labels = len(self._labels.before)
        if self._by_states:
            return _STATE_CELLS // (len(self.model.weights.parent) * labels) + 1
        return _TABLE_CELLS // labels + 1


def _gaps_beside(windows: Windows | Reading, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each window, those of the gaps before and after it. A gap has itself."""
    table, positions, gaps = windows
    before = np.arange(len(table), dtype=np.uint32)
    after = before.copy()
    places = np.arange(len(positions))
    places += offsets[1:].searchsorted(places, "right")
    before[positions], after[positions] = gaps[places], gaps[places + 1]
    return before, after


def _each_query(
    settle: Callable[[np.ndarray, np.ndarray], Hits], offers: Iterable[np.ndarray]
) -> Hits:
    none = np.empty(0, np.int64)
    parts = [settle(np.full(len(entries), row), entries) for row, entries in enumerate(offers)]
    return Hits.join(parts or [Hits(none, none, np.empty(0))])
