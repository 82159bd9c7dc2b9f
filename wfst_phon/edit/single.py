"""One short pair, handed straight to the kernels, since packing it takes longer than the search.

Each method returns None where the general search is needed, if only to explain what is wrong.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.jit import bound
from wfst_phon.core.splitting import column_modes, symbols_of
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.search import pair_dense, pair_lattice
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.pair import IndexedWeights, Job, probabilities

_MAX_SYMBOLS, _MAX_LENGTH = 256, 200
_LISTS = list, tuple
_LAYOUTS = [Struct(f"{size}I") for size in range(_MAX_LENGTH + 1)]
_NO_GAPS, _NO_KEYS, _NOTHING = np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0)
_NO_COUNTS, _NO_INDEX = np.empty((0, 0)), np.empty(0, np.int32)


class _Desk:
    """The dense kernel, with arguments that are filled anew for each pair."""

    def __init__(self, table: np.ndarray) -> None:
        ids, at = _packed([0] * _MAX_LENGTH, 0)
        rest, ops = np.empty((_MAX_LENGTH // 2 + 1) ** 2), np.empty(_MAX_LENGTH, np.uint8)
        self._ids, self._at, self._rest, self._ops = ids.data, at.data, rest.data, ops.data
        self._search = bound(
            pair_dense.best_paths,
            table,
            ids,
            _NO_GAPS,
            at,
            ids,
            at[1:],
            rest,
            rest[:1],
            ops,
            at[3:],
        )

    def best(self, numbers: list[int], height: int) -> tuple[float, bytes]:
        _LAYOUTS[len(numbers)].pack_into(self._ids, 0, *numbers)
        self._at[1], self._at[2] = height, len(numbers)
        steps = self._ops[: self._search()].tobytes()
        return self._rest[0], steps


class _Met(NamedTuple):
    """The symbols met so far. It is replaced whole, so that threads may share it."""

    numbers: dict[str, int]
    inputs: np.ndarray  # the model's id for each number
    outputs: np.ndarray
    costs: list[np.ndarray]  # each component's table, unless there is a context or a history
    chances: list[np.ndarray]
    idle: list[_Desk]  # a thread takes one, and puts it back


class SinglePairs:
    def __init__(self, model: IndexedWeights, alphabets: Alphabets, split: str) -> None:
        self.model, self.alphabets, self.modes = model, alphabets, column_modes(split, 2)
        self.ends = model.ends.tolist()
        sides = zip(self.modes, alphabets.phones, strict=True)
        self.joins = any(mode == "ipa" and own.matter for mode, own in sides)
        self.met = _Met({}, _NO_KEYS, _NO_KEYS, [], [], [])

    def best(self, v: Any, w: Any) -> tuple[float, bytes, Any, Any] | None:
        """The best path's cost and operations, and both sides' symbols."""
        if not (read := self._read(v, w)):
            return None
        v, w, met, numbers = read
        if len(met.costs) == 1:
            try:
                desk = met.idle.pop()
            except IndexError:
                desk = _Desk(met.costs[0])
            cost, steps = desk.best(numbers, len(v))
            met.idle.append(desk)
            return (cost + self.ends[0]) / UNIT, steps, v, w
        ids, at = _packed(numbers, len(v))
        if self.model.has_memory:
            return *self._lattice_best(met, ids, at), v, w
        tables, positions, gaps = self._tables(met, ids, len(v))
        rest, ops = np.empty((len(v) + 1) * (len(w) + 1)), np.empty(len(ids), np.uint8)
        best = math.inf, b""
        for table, ends in zip(tables, self.ends, strict=True):
            size = pair_dense.best_paths(
                table, positions, gaps, at, ids, at[1:], rest, rest[:1], ops, at[3:]
            )
            best = min(best, ((rest.item(0) + ends) / UNIT, ops.tobytes()[:size]))
        return *best, v, w

    def total(self, v: Any, w: Any) -> float | None:
        if not (read := self._read(v, w)):
            return None
        v, w, met, numbers = read
        ids, at = _packed(numbers, len(v))
        if self.model.has_memory:
            job, cost = self._job(met, ids, at), np.array([np.nan])
            rest = np.empty(len(job[-1].state))
            pair_lattice.sum_paths(
                *job, rest, cost, _NOTHING, 0.0, _NO_INDEX, _NO_KEYS, _NOTHING, 0
            )
            return cost.item()
        tables, positions, gaps = self._tables(met, ids, len(v))
        chances = met.chances or _chances(tables)
        rest, total = np.empty((len(v) + 1) * (len(w) + 1)), math.nan
        for k, table in enumerate(chances):
            cost = np.array([np.nan])  # which stays if plain floats might underflow
            pair_dense.sum_paths(
                table,
                positions,
                gaps,
                at,
                ids,
                at[1:],
                rest,
                None,
                rest,
                cost,
                _NOTHING,
                _NO_COUNTS,
            )
            if math.isnan(own := cost.item() + self.ends[k] / UNIT):
                return None
            total = -float(np.logaddexp(-total, -own)) if k else own
        return total if chances else None

    def _read(self, v: Any, w: Any) -> tuple[Any, Any, _Met, list[int]] | None:
        """The symbols, and the numbers of both sides end to end."""
        v = symbols_of(v, self.modes[0]) if isinstance(v, str) else v
        w = symbols_of(w, self.modes[1]) if isinstance(w, str) else w
        if self.joins or not (isinstance(v, _LISTS) and isinstance(w, _LISTS)):
            return None
        if not 0 < len(v) + len(w) <= _MAX_LENGTH:
            return None
        met = self.met
        try:
            return v, w, met, [*map(met.numbers.__getitem__, (*v, *w))]
        except (KeyError, TypeError):
            return self._read(v, w) if self._meet([*met.numbers, *v, *w]) else None

    def _meet(self, symbols: Sequence[str]) -> bool:
        if {*map(type, symbols)} != {str} or "" in symbols or len({*symbols}) > _MAX_SYMBOLS:
            return False
        numbers = {symbol: n for n, symbol in enumerate(dict.fromkeys(symbols), 1)}
        sides = (
            replace(Batch.of([[*numbers]], mode), from_ipa=mode == "ipa") for mode in self.modes
        )
        ids = self.alphabets.number(*self.alphabets.forms(*sides))
        plain = not (self.model.has_memory or self.alphabets.radius)
        tables = [*self.model.tables(self.model.weights.start, *ids)[0]] if plain else []
        self.met = _Met(numbers, *ids, tables, _chances(tables), [])
        return True

    def _tables(
        self, met: _Met, ids: np.ndarray, height: int
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """Each component's table, and the rows for v's symbols and gaps."""
        if met.costs:
            return met.costs, ids, _NO_GAPS
        inputs, positions, gaps = self.alphabets.read_one(met.inputs.take(ids[:height]))
        return self.model.tables(self.model.weights.start, inputs, met.outputs)[0], positions, gaps

    def _job(self, met: _Met, ids: np.ndarray, at: np.ndarray) -> Job:
        height = at.item(1)
        cells = (height + 1) * (len(ids) - height + 1)
        lattice = pair_lattice.empty_lattice(cells, self.model.width)
        v, gaps, w = met.inputs.take(ids), np.zeros(height + 1, np.int64), met.outputs.take(ids)
        return self.model.weights, self.model.index, v, gaps, at, w, at[1:], lattice

    def _lattice_best(self, met: _Met, ids: np.ndarray, at: np.ndarray) -> tuple[float, bytes]:
        job, shape = self._job(met, ids, at), (1, self.model.components, 1)
        costs, lengths = np.empty(shape), np.empty(shape, np.int64)
        rest, ops = np.empty((len(job[-1].state), 1)), np.empty(shape[1] * len(ids), np.uint8)
        choice, taken = np.empty(rest.shape, np.uint8), np.empty(3, np.int64)
        pair_lattice.best_paths(*job, rest, choice, taken, costs, ops, lengths)
        steps, paths = ops.tobytes(), []
        for cost, length in zip(costs.ravel().tolist(), lengths.ravel().tolist(), strict=True):
            paths.append((cost / UNIT, steps[:length]))
            steps = steps[length:]
        return min(paths)


def _packed(numbers: list[int], height: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids, and both sides' offsets with room for a path's length."""
    return np.array(numbers, np.uint32), np.array([0, height, len(numbers), 0])


def _chances(tables: Any) -> list[np.ndarray]:
    found = probabilities(np.asarray(tables)) if len(tables) else None
    return [] if found is None else list(found)
