"""Finding a lexicon's nearest entries under any edit model.

The lexicon search takes one table of costs. Where that table is the whole model, its answers stand.
Otherwise it holds a lower bound on each edit, so the search misses no entry, and the pair search
then prices those that it lets through.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wfst_phon.core.arrays import ranks
from wfst_phon.core.batch import Batch
from wfst_phon.core.checks import check_top
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.contexts import windows_in
from wfst_phon.edit.matches import Matches
from wfst_phon.edit.openfst_search import OpenFstSearch, entry_costs
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.search import lexicon as lexicon_search
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.lexicon import Hits, Queries
from wfst_phon.search.pair import IndexedWeights

MAX_QUERY = 10_000  # symbols
_TABLE_CELLS = 1 << 21
_CHUNK_QUERIES = 2000
_CHUNK_PAIRS = 1 << 18
_GAP_SHARE = 0.2  # how often the walk of `_bound_on_sums` takes each kind of gap


@dataclass(frozen=True)
class Finder:
    """Scores are in stored units. A `top` of 0 means all."""

    model: IndexedWeights
    alphabets: Alphabets
    lexicon: Lexicon
    invert: bool  # the entries are the model's input
    normalize: bool  # divide by the input's length
    total: bool  # sum over paths
    engine: str

    def matches(
        self, queries: Batch, top: int | None, max_cost: float | np.ndarray | None, jobs: Jobs
    ) -> Matches:
        """`find`, in the user's terms."""
        check_top(1 if top is None else top)
        try:
            limits = np.full(len(queries), np.inf if max_cost is None else max_cost, np.float64)
        except (TypeError, ValueError):
            limits = np.full(1, np.nan)
        if np.isnan(limits).any():
            raise Error("max_cost must be a number, or one for each query")
        hits = self.find(queries, top or int(max_cost is None), (limits * UNIT).round(3), jobs)
        return Matches(queries, self.lexicon, *hits[:2], hits.scores / UNIT, self.invert)

    def find(self, queries: Batch, top: int, limits: np.ndarray, jobs: Jobs) -> Hits:
        """Each query's `top` best entries within its limit, best first."""
        if queries.lengths.max(initial=0) > MAX_QUERY:
            raise Error(f"a query may have at most {MAX_QUERY:,} symbols")
        rows = len(queries.forms) ** (2 * self.alphabets.radius + 1)
        work = np.full(len(queries), _TABLE_CELLS // _CHUNK_QUERIES)
        if rows * len(self.lexicon.entries.forms) > _TABLE_CELLS:
            work += 2 * queries.lengths * len(self.lexicon.entries.forms)

        def search(part: slice) -> Hits:
            some = (
                queries.take(np.arange(part.start, part.stop)).compact() if parts[1:] else queries
            )
            hits = self._find(some, top, limits[part])
            return hits._replace(rows=hits.rows + part.start)

        parts = chunks(work, _TABLE_CELLS)
        return Hits.join(list(ordered_map(search, parts, jobs)))

    def price(self, queries: Batch, rows: np.ndarray, entries: np.ndarray) -> Hits:
        """Exact scores, by the pair search."""
        scores = np.empty(len(rows))
        for start in range(0, len(rows), _CHUNK_PAIRS):
            part = slice(start, start + _CHUNK_PAIRS)
            pairs = self.lexicon.paired(queries, rows[part], entries[part], self.invert)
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

    def _find(self, queries: Batch, top: int, limits: np.ndarray) -> Hits:
        def settle(rows: np.ndarray, entries: np.ndarray) -> Hits:
            hits = self.price(queries, rows, entries)
            return hits.take(hits.scores <= limits[rows]).best(top)

        if self.engine == "openfst":
            found = entry_costs(
                self.model, self.alphabets, self.lexicon, queries, self.invert, self.total
            )
            offers = (
                self._shortlist(queries[row], costs, top, limits[row])
                for row, costs in enumerate(found)
            )
            return _each_query(settle, offers)
        tables, fixed, packed = self._tables(queries)
        gap_rows = np.unique(np.append(packed.gaps, 0))
        if self.total:
            tables, fixed = _bound_on_sums(tables, fixed, gap_rows)
        if tables[:, gap_rows, 1:].min(initial=0) < 0 or not np.isfinite(tables).all():
            return _each_query(settle, [np.arange(len(self.lexicon))] * len(queries))

        by_query = np.maximum(queries.lengths, 1) if self.normalize and not self.invert else None

        def search(top: int, limits: np.ndarray) -> Hits:
            if by_query is not None:
                limits = limits * by_query + 0.01
            how = packed, limits, top, self.normalize and self.invert
            parts = [
                lexicon_search.search(self.lexicon.tries, table, int(cost), *how)
                for table, cost in zip(tables, fixed, strict=True)
            ]
            hits = parts[0] if len(parts) == 1 else Hits.join(parts).once_each().best(top)
            return (
                hits
                if by_query is None
                else hits._replace(scores=hits.scores / by_query[hits.rows])
            )

        if not (self.total or self.model.has_memory or (self.invert and self.alphabets.radius)):
            return search(top, limits)
        if top:  # any `top` entries' exact scores bound those of the best
            some = settle(*search(2 * top + 2, limits)[:2])
            worst = some.take(ranks(some.rows) == top - 1)
            limits = limits.copy()
            limits[worst.rows] = worst.scores
        # A loose bound can let most of the lexicon through, so few queries are held at a time.
        everyone, parts = limits, []
        for start in range(0, len(queries), 64):
            limits = np.full(len(queries), -np.inf)
            limits[start : start + 64] = everyone[start : start + 64]
            parts.append(settle(*search(0, limits)[:2]))
        return Hits.join(parts or [search(0, limits)])

    def _shortlist(self, query: list[str], costs: np.ndarray, top: int, limit: float) -> np.ndarray:
        """The entries that may be among the best, given costs summed in single precision."""
        scores = costs * UNIT
        if self.normalize:
            scores /= np.maximum(self.lexicon.entries.lengths if self.invert else len(query), 1)
        if 0 < top < len(scores):
            limit = min(limit, np.partition(scores, top - 1)[top - 1])
        return np.flatnonzero(scores <= limit + 1e-3 * UNIT + 1e-4 * abs(limit))

    def _tables(self, queries: Batch) -> tuple[np.ndarray, np.ndarray, Queries]:
        """For each component, `table[query row, entry symbol]` and the cost of its ends."""
        sides = [queries, self.lexicon.entries][:: -1 if self.invert else 1]
        inputs, outputs = self.alphabets.number(*self.alphabets.forms(*sides))
        if self.invert:
            tables = self._by_symbol(inputs, outputs).transpose(0, 2, 1)
            packed = Queries(queries.ids, np.empty(0, np.uint32), queries.offsets)
        else:
            reading = self.alphabets.read(queries, inputs)
            tables = self.model.least_tables(reading.inputs, outputs)
            packed = Queries(reading.positions, reading.gaps, queries.offsets)
        return np.ascontiguousarray(tables), self.model.least_ends, packed

    def _by_symbol(self, inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Each edit's least cost over the contexts in which the entries have its input."""
        if not self.alphabets.radius:
            return self.model.least_tables(inputs, outputs)
        windows = self._windows
        tables = np.full((1, len(inputs), len(outputs)), np.inf)
        rows = self.model.least_tables(self.alphabets.in_context(inputs[windows]), outputs)
        np.minimum.at(tables[0], windows[:, self.alphabets.radius], rows[0])
        return np.where(tables < np.inf, tables, 0)  # symbols that no entry has

    @cached_property
    def _windows(self) -> np.ndarray:
        entries = self.lexicon.entries
        table, _, gaps = windows_in(self.lexicon.labels, entries.offsets, self.alphabets.radius)
        return table if (gaps == 0).any() else table[1:]


def _each_query(
    settle: Callable[[np.ndarray, np.ndarray], Hits], offers: Iterable[np.ndarray]
) -> Hits:
    none = np.empty(0, np.int64)
    parts = [settle(np.full(len(entries), row), entries) for row, entries in enumerate(offers)]
    return Hits.join(parts or [Hits(none, none, np.empty(0))])


def _bound_on_sums(
    tables: np.ndarray, fixed: np.ndarray, gap_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Costs under which the best path is no dearer than the sum over all paths.

    Let a random walk on the grid take each path with probability u. As those add to 1 at most,
    the sum of p is at most the greatest p / u.
    """
    least = tables[:, gap_rows].min(axis=1, keepdims=True)
    across = np.maximum(np.exp(-least / UNIT), _GAP_SHARE)  # no gap's cost may fall below 0
    with np.errstate(invalid="ignore", divide="ignore"):
        lowered = tables + UNIT * np.log(1 - across - _GAP_SHARE)
    lowered[:, gap_rows] = tables[:, gap_rows] - np.minimum(least, -UNIT * np.log(_GAP_SHARE))
    lowered[:, :, 0] = tables[:, :, 0] + UNIT * np.log(_GAP_SHARE)
    return np.floor(lowered), np.floor(fixed - UNIT * np.log(len(fixed))) - 1
