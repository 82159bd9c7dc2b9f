"""The pair search, v ∘ Edit ∘ w: best paths, total weights and expected counts.

Of tied paths, the better is the one that substitutes (else deletes) at the first step where they
differ. This module chooses between the two sets of kernels, which give the same answers.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, sum_by_key, take_rows
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.search import pair_dense, pair_lattice
from wfst_phon.search.edit_weights import ANY, UNIT, EditWeights, depths, pack_keys, plain_weights

MAX_BYTES = 6e9  # for searching one pair
_CHUNK_CELLS = 1 << 20
_SMALL_TABLE, _LARGEST_TABLE = 1 << 16, 1 << 23
_LARGEST_COMPUTED = 400_000_000
_NOTHING = np.empty(0)
_Sides = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
Job = tuple[EditWeights, np.ndarray, *_Sides, pair_lattice.Lattice]


class Reading(NamedTuple):
    """The input side of a batch, as numbers of the symbols or contexts at hand."""

    inputs: np.ndarray  # the model's input for each number
    positions: np.ndarray  # the number at each position
    gaps: np.ndarray = np.empty(0, np.uint32)  # and at each gap; empty if all are 0


class Paths(NamedTuple):
    """Path `n` aligns pair `rows[n]` by the operations `ops[offsets[n]:offsets[n + 1]]`."""

    rows: np.ndarray
    costs: np.ndarray
    ops: np.ndarray
    offsets: np.ndarray

    def take(self, which: np.ndarray) -> "Paths":
        return Paths(self.rows[which], self.costs[which], *take_rows(self.ops, self.offsets, which))


class Counts(NamedTuple):
    """Expected counts by key (state, a, b), with ending in a state as (state, ANY, epsilon)."""

    keys: np.ndarray
    values: np.ndarray


class IndexedWeights:
    """Edit weights, ready for look-up."""

    computed = False  # whether the costs come from `tables` alone, and are not listed in `weights`

    def __init__(self, weights: EditWeights) -> None:
        for array in weights:  # numba compiles again for each mix of read-only and writable
            array.flags.writeable = False
        self.weights = weights
        self.index = pair_lattice.hash_index(weights.keys)
        self.components = len(weights.start)
        self.has_memory = len(weights.parent) > self.components
        self.ends = weights.start_cost + weights.final[weights.start]  # if there is no history
        # In one cell, the kinds of the last m edits determine the edits, and so the state.
        self.width = self.components * 3 ** int(depths(weights.parent).max())

    def tables(
        self, states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Costs and next states, each of shape (states, inputs, outputs)."""
        shape = len(states), len(inputs), len(outputs)
        cost, next_state = np.empty(shape), np.empty(shape, np.int32)
        pair_lattice.fill_tables(
            self.weights, self.index, states.copy(), inputs, outputs, cost, next_state
        )
        return cost, next_state


class ComputedWeights(IndexedWeights):
    """One state, whose costs are worked out for the inputs and outputs at hand."""

    computed = True

    def __init__(self, costs: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        super().__init__(plain_weights(2, np.empty(0, np.int64), _NOTHING, default=0, match=0))
        self.costs = costs

    def tables(
        self, states: np.ndarray, inputs: np.ndarray, outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        cost = self.costs(inputs, outputs)[None]
        return cost, np.broadcast_to(np.int32(0), cost.shape)


def probabilities(table: np.ndarray) -> np.ndarray | None:
    """A table as the dense sums take it, if its costs are within their range."""
    fits = table.min() >= 0 and table.max() <= pair_dense.MAX_SUM_COST * UNIT
    return np.exp(table / -UNIT) if fits else None


def training_bytes(components: int, history: int) -> int:
    """The least memory that training such a model takes for one cell of a pair's grid."""
    return components * 3**history * (pair_lattice.NODE_BYTES + 9) if history else 12


def check_size(pairs: Pairs, cells: np.ndarray, cell_bytes: float) -> None:
    """Refuses the first pair whose search would pass MAX_BYTES."""
    if len(cells) and cells.max() * float(cell_bytes) > MAX_BYTES:
        row = int(np.argmax(cells > MAX_BYTES / cell_bytes))
        raise pairs.error(
            row,
            f"{pairs.v.lengths[row]:,} against {pairs.w.lengths[row]:,} symbols needs more than "
            f"{MAX_BYTES / 1e9:g} GB; these settings reach about "
            f"{int((MAX_BYTES / cell_bytes) ** 0.5):,} a side, so cut the pair into pieces",
        )


class PairSearch:
    """Searches a batch of pairs. `outputs` maps the ids of w to the model's."""

    def __init__(
        self, model: IndexedWeights, pairs: Pairs, reading: Reading, outputs: np.ndarray
    ) -> None:
        inputs, self.positions, self.gaps = reading
        self.model, self.pairs, self.inputs, self.outputs = model, pairs, inputs, outputs
        self.cells = pairs.cells
        # A full table pays when it is small, or smaller than the grids that will read it.
        size = model.components * len(inputs) * len(outputs)
        pays = size <= _SMALL_TABLE or size <= min(_LARGEST_TABLE, 2 * self.cells.sum())
        self.table = None
        if model.computed and size > _LARGEST_COMPUTED:
            raise Error(
                f"{len(inputs):,} contexts times {len(outputs):,} symbols is over a channel's "
                f"limit of {_LARGEST_COMPUTED:,}; check --split, or give fewer pairs at a time"
            )
        if model.computed or (pays and not model.has_memory):
            self.table = model.tables(model.weights.start, inputs, outputs)[0]
            self.table[:, 0, 0] = 0
        self.ends = model.ends

    def best(self, top: int = 1, jobs: Jobs = 1) -> Paths:
        """Each pair's `top` best distinct alignments, or all if it has fewer, best first."""
        dense = self.table is not None and top == 1
        parts = self._chunks(dense, top)

        def search(part: slice) -> Paths:
            paths = self._dense_best(part) if dense else self._lattice_best(part, top)
            return _merge_components(paths, top) if self.model.components > 1 else paths

        found = list(ordered_map(search, parts, jobs))
        if len(found) == 1:
            return found[0]
        rows, costs, ops = (np.concatenate([paths[n] for paths in found]) for n in range(3))
        lengths = np.concatenate([np.diff(paths.offsets) for paths in found])
        return Paths(rows, costs, ops, offsets_of(lengths))

    def least_costs(self, jobs: Jobs = 1) -> np.ndarray:
        if self.table is None:
            return self.best(1, jobs).costs

        def search(part: slice) -> np.ndarray:
            found = self._dense_best(part, trace=False).costs
            return found.reshape(self.model.components, -1).min(axis=0)

        return np.concatenate(list(ordered_map(search, self._chunks(True), jobs)))

    def total_costs(self, jobs: Jobs = 1) -> np.ndarray:
        """For each pair, -log of the sum over all paths."""
        dense = self._probabilities is not None

        def search(part: slice) -> np.ndarray:
            if dense:
                return -np.logaddexp.reduce(-self._component_costs(part))
            return self._lattice_sum(part, _NOTHING, 0.0)[0]

        return np.concatenate(list(ordered_map(search, self._chunks(dense), jobs)))

    def expected_counts(
        self, floor: float, jobs: Jobs = 1, advance: Callable[[int], object] = int
    ) -> tuple[float, Counts]:
        """The E-step: the pairs' total cost, and the counts, both weighted by the pairs' counts.

        Where there is no full table, an edit is tallied only if its posterior is above `floor`.
        """
        dense = self._probabilities is not None

        def search(part: slice) -> tuple[np.ndarray, Counts]:
            if dense:
                return self._dense_counts(part)
            return self._lattice_sum(part, self.pairs.counts[part], floor)

        cost = 0.0
        held: list[Counts] = []
        parts = self._chunks(dense)
        for part, (costs, counts) in zip(parts, ordered_map(search, parts, jobs), strict=True):
            cost += float((costs * self.pairs.counts[part]).sum())
            held.append(counts)
            # Merging only once the backlog outgrows the total keeps time and memory linear.
            if sum(len(c.keys) for c in held[1:]) > max(1 << 18, len(held[0].keys)):
                held = [_merge_counts(held)]
            advance(len(costs))
        return cost, _merge_counts(held)

    def _chunks(self, dense: bool, top: int = 1) -> list[slice]:
        if dense:
            check_size(self.pairs, self.cells, 12)
            return chunks(self.cells, max(_CHUNK_CELLS, 32 * len(self.inputs) * len(self.outputs)))
        check_size(self.pairs, self.cells, self.model.width * (pair_lattice.NODE_BYTES + 9 * top))
        return chunks(self.cells, _CHUNK_CELLS // (self.model.width * top) + 1)

    def _sides(self, part: slice) -> _Sides:
        v, w = self.pairs.v, self.pairs.w
        bounds = slice(part.start, part.stop + 1)
        return self.positions, self.gaps[part.start :], v.offsets[bounds], w.ids, w.offsets[bounds]

    def _dense_best(self, part: slice, trace: bool = True) -> Paths:
        """One path for each component and pair, in that order."""
        assert self.table is not None
        sides = _, _, v_at, _, w_at = self._sides(part)
        shape = len(self.table), len(v_at) - 1
        costs, lengths = np.empty(shape), np.empty((shape[0], shape[1] * trace), np.int64)
        ops = np.empty(shape[0] * (v_at[-1] - v_at[0] + w_at[-1] - w_at[0]), np.uint8)
        rest = np.empty(self.cells[part].max(initial=1))
        used = 0
        for k, table in enumerate(self.table):
            used += pair_dense.best_paths(table, *sides, rest, costs[k], ops[used:], lengths[k])
        costs = (costs + self.ends[:, None]).ravel() / UNIT
        rows = np.concatenate([np.arange(part.start, part.stop)] * shape[0])
        return Paths(rows, costs, ops[:used], offsets_of(lengths.ravel()))

    @cached_property
    def _probabilities(self) -> np.ndarray | None:
        return None if self.table is None else probabilities(self.table)

    def _dense_sum(
        self, part: slice, k: int, weights: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """The pairs' costs through component `k`. Adds to `counts` if there are `weights`."""
        assert self._probabilities is not None
        sides = self._sides(part)
        rest = np.empty(self.cells[part].max(initial=1))
        reach = np.empty(len(rest))  # only the part that is used takes memory
        costs = np.full(part.stop - part.start, np.nan)
        for level in (None, np.empty(len(rest), np.int32)):
            if np.isnan(costs).any():
                pair_dense.sum_paths(
                    self._probabilities[k], *sides, rest, level, reach, costs, weights, counts
                )
        return costs + self.ends[k] / UNIT

    def _component_costs(self, part: slice) -> np.ndarray:
        components = range(self.model.components)
        return np.array([self._dense_sum(part, k, _NOTHING, np.empty((0, 0))) for k in components])

    def _dense_counts(self, part: slice) -> tuple[np.ndarray, Counts]:
        assert self._probabilities is not None
        counts = np.zeros_like(self._probabilities)
        weights = self.pairs.counts[None, part]
        if self.model.components == 1:
            costs = self._dense_sum(part, 0, weights[0], counts[0])
        else:
            apart = self._component_costs(part)
            costs = -np.logaddexp.reduce(-apart)
            weights = weights * np.exp(costs - apart)
            for k, share in enumerate(weights):
                self._dense_sum(part, k, share, counts[k])
        counts *= self._probabilities
        counts[:, 0, 0] = weights.sum(axis=1)
        component, a, b = seen = np.nonzero(counts)
        inputs = np.where(a | b, self.inputs[a], ANY)
        keys = pack_keys(self.model.weights.start[component], inputs, self.outputs[b])
        return costs, Counts(keys, counts[seen])

    @cached_property
    def _listed(self) -> tuple[IndexedWeights, np.ndarray, np.ndarray]:
        """Weights that the lattice kernels can look up, with their input and output ids."""
        if self.table is None or not self.model.computed:
            return self.model, self.inputs, self.outputs
        inputs, outputs = np.arange(len(self.inputs)), np.arange(len(self.outputs))
        keys, size = pack_keys(0, inputs[:, None], outputs).ravel(), max(*self.table.shape, 2)
        weights = plain_weights(size, keys, self.table.ravel() / UNIT, default=0, match=0)
        return IndexedWeights(weights), inputs, outputs

    def _lattice_job(self, part: slice) -> Job:
        """The leading arguments of both lattice kernels, which work in the model's own ids."""
        v, gaps, v_at, w, w_at = self._sides(part)
        span = slice(v_at[0], v_at[-1] + len(v_at) - 1)
        model, inputs, outputs = self._listed
        return (
            model.weights,
            model.index,
            inputs[v[v_at[0] : v_at[-1]]],
            inputs[gaps[span]] if len(gaps) else np.zeros(span.stop - span.start, np.int64),
            v_at - v_at[0],
            outputs[w[w_at[0] : w_at[-1]]],
            w_at - w_at[0],
            pair_lattice.empty_lattice(self.cells[part].max(initial=1), self.model.width),
        )

    def _lattice_best(self, part: slice, top: int) -> Paths:
        job = self._lattice_job(part)
        _, _, v, _, _, w, _, lattice = job
        each = self.model.components * top
        shape = part.stop - part.start, self.model.components, top
        costs, lengths = np.empty(shape), np.empty(shape, np.int64)
        ops = np.empty(each * (len(v) + len(w)), np.uint8)
        rest = np.empty((len(lattice.state), top))
        choice = np.empty(rest.shape, np.uint8)
        used = pair_lattice.best_paths(
            *job, rest, choice, np.empty(3, np.int64), costs, ops, lengths
        )
        real = np.flatnonzero(costs < np.inf)
        offsets = offsets_of(lengths.ravel()[real])
        return Paths(part.start + real // each, costs.ravel()[real] / UNIT, ops[:used], offsets)

    def _lattice_sum(
        self, part: slice, weights: np.ndarray, floor: float
    ) -> tuple[np.ndarray, Counts]:
        job = self._lattice_job(part)
        rest = np.empty(len(job[-1].state))
        costs = np.full(part.stop - part.start, np.nan)
        keys, counts = np.empty(0, np.int64), np.empty(0)
        tallied, room = 0, 1 << 15 if len(weights) else 0
        while np.isnan(costs).any():  # the kernel stops when the tally is full
            index = pair_lattice.hash_index(keys[:tallied], room)
            keys, counts = np.resize(keys, room), np.resize(counts, room)
            tallied = pair_lattice.sum_paths(
                *job, rest, costs, weights, floor, index, keys, counts, tallied
            )
            room *= 4
        return costs, Counts(keys[:tallied], counts[:tallied])


def _merge_counts(parts: Iterable[Counts]) -> Counts:
    keys, values = zip(*parts, strict=True)
    return Counts(*sum_by_key(np.concatenate(keys), np.concatenate(values)))


def _merge_components(paths: Paths, top: int) -> Paths:
    """Keeps each pair's best alignments. One that several components offer counts once."""
    paths = paths.take(np.lexsort((paths.costs, paths.rows)))
    keep = np.flatnonzero(np.diff(paths.rows, prepend=-1))
    tied = (np.diff(paths.costs) == 0) & (np.diff(paths.rows) == 0)
    if top == 1 and not tied[keep].any():
        return paths.take(keep)
    ops, at = paths.ops.tobytes(), paths.offsets.tolist()
    offers = zip(paths.rows.tolist(), paths.costs.tolist(), range(len(at) - 1), strict=True)
    chosen: dict[int, dict[bytes, int]] = {}
    for row, _, steps, n in sorted((row, c, ops[at[n] : at[n + 1]], n) for row, c, n in offers):
        if len(chosen.setdefault(row, {})) < top:
            chosen[row].setdefault(steps, n)
    return paths.take(np.array([n for row in chosen.values() for n in row.values()], np.int64))
