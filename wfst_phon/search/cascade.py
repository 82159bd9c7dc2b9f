"""The cascade search: best paths, total weights, posteriors and lattices through a chain.

A line is first searched in full. If its layers grow crowded, as through an edit model and a large
lexicon, it is searched again under a limit on the whole path's cost, which rises until a path is
found. That is still exact, since only paths proved dearer than the limit are dropped.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges, ranks, take_rows
from wfst_phon.search.cascade_one import walk_one
from wfst_phon.search.cascade_records import (
    CROWDED,
    EDGE,
    EDGES_FULL,
    FOUND,
    LANES,
    LAYER_FULL,
    LINE,
    NO_PATH,
    NODE,
    NODES_FULL,
    PRUNED,
    Inputs,
    Scratch,
    Shape,
)
from wfst_phon.search.cascade_sums import sum_lattices
from wfst_phon.search.cascade_top import RESULT, ROOM_BYTES, Ranking, rank_lattices
from wfst_phon.search.cascade_walk import walk
from wfst_phon.search.chain import NO_LOOKAHEAD, Chain, Lookahead, look_ahead

MAX_BYTES = 4e9  # for searching one line
TOO_LARGE, DIVERGES = 5, 6  # two more ways in which a line may end
_CROWD, _NO_CROWD = 1000, 1 << 62
_CACHED_ARCS = 100_000  # a smaller machine stays in the processor's cache


class Best(NamedTuple):
    lines: np.ndarray  # records of the type LINE
    outputs: np.ndarray  # symbols, end to end; past the vocabulary, the input's own ids


class Ranked(NamedTuple):
    lines: np.ndarray  # as for the best path
    results: np.ndarray  # records of the type RESULT, line by line
    outputs: np.ndarray


class Cascade:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._is_plain = len(chain.stages) == 1 and not chain.stages["has_epsilons"][0]

    @cached_property
    def lookahead(self) -> Lookahead:
        return look_ahead(self.chain)

    def best(self, inputs: Inputs, rows: np.ndarray, beam: float, chosen: np.ndarray) -> Best:
        """The best path for each of `rows`; `chosen` gets the option taken at each position.

        A beam that leaves a line no path is widened.
        """
        lines = some = new_lines(rows, beam)
        outputs = self._outputs(inputs, lines, chosen, first_crowd(beam))
        if not np.count_nonzero(lines["status"]):
            return Best(lines, outputs)
        parts, starts, used = [outputs], offsets_of(lines["size"])[:-1], len(outputs)
        pending, step, work = np.arange(len(rows)), np.ones(len(rows)), np.zeros(len(rows))
        while len(pending := pending[(some["status"] == CROWDED) | (some["status"] == PRUNED)]):
            some = lines[pending]
            if beam < np.inf:
                some["beam"] = _wider(some["beam"])
            elif len(parts) == 1 and len(self.lookahead.onward):
                some["limit"] = self._floors(inputs, some["row"]) + 1.001
            else:  # a step that did not double the work was too short to matter
                step[pending] *= np.where(some["nodes"] < 2 * work[pending], 2, 1)
                work[pending] = some["nodes"]
                some["limit"] += step[pending]
            parts.append(self._outputs(inputs, some, chosen, _NO_CROWD))
            lines[pending], starts[pending] = some, used + offsets_of(some["size"])[:-1]
            used += len(parts[-1])
        return Best(lines, np.concatenate(parts)[ranges(starts, lines["size"])])

    def top(self, inputs: Inputs, rows: np.ndarray, beam: float, top: int) -> Ranked:
        """The `top` best distinct outputs for each of `rows`, which must ascend.

        Where a best path needs a limit, so does the lattice, and it rises until it holds enough.
        """
        lines, chosen = new_lines(rows, beam), np.empty(len(inputs.positions), np.int64)
        found, symbols = self._ranked(inputs, lines, top, chosen, first_crowd(beam))
        (pending,) = np.nonzero((lines["status"] == CROWDED) | (lines["status"] == PRUNED))
        if not len(pending):
            return Ranked(lines, found, symbols)
        lines[pending] = self.best(inputs, rows[pending], beam, chosen).lines
        pending = pending[lines["status"][pending] == FOUND]
        margin = np.where(lines["limit"][pending] < np.inf, 1, np.inf)
        results, outputs = [found], [symbols]
        while len(pending):
            some, least = lines[pending], lines["cost"][pending]
            some["limit"] = least + margin
            found, symbols = self._ranked(inputs, some, top, chosen, _NO_CROWD)
            lines["status"][pending] = some["status"]
            owners = np.searchsorted(some["row"], found["row"])
            last = np.full(len(some), np.inf)  # the cost of each line's result number `top`
            is_last = ranks(owners) == top - 1
            last[owners[is_last]] = found["cost"][is_last]
            again = (last > some["limit"] - 1e-4) & (some["pruned"] > 0) & (some["status"] == FOUND)
            results.append(found[~again[owners]])
            outputs.append(symbols[np.repeat(~again[owners], found["size"])])
            margin = np.minimum(1.3 * margin + 1, last - least + 1e-3)[again]
            pending = pending[again]
        found, symbols = np.concatenate(results), np.concatenate(outputs)
        order = np.argsort(found["row"], kind="stable")
        return Ranked(lines, found[order], take_rows(symbols, offsets_of(found["size"]), order)[0])

    def sums(
        self, inputs: Inputs, rows: np.ndarray, beam: float, posteriors: np.ndarray
    ) -> np.ndarray:
        """LINE records whose costs sum over all paths. Adds to `posteriors`, unless it is empty."""
        lines = new_lines(rows, beam)
        pending = np.arange(len(rows))
        while len(pending):
            some = lines[pending]
            for done, edges in self.lattices(inputs, some):
                totals, nodes = np.empty(len(done)), np.empty((3, done["nodes"].max(initial=0)))
                sum_lattices(
                    edges, done["size"].copy(), nodes[0], nodes[1], nodes[2], totals, posteriors
                )
                done["cost"], done["status"][np.isnan(totals)] = totals, DIVERGES
            lines[pending] = some
            pending = pending[some["status"] == PRUNED]
            lines["beam"][pending] = _wider(lines["beam"][pending])
        return lines

    def lattices(
        self, inputs: Inputs, lines: np.ndarray, crowd: int = _NO_CROWD
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields some of `lines`, filled in, with their edges end to end; valid until the next."""
        return self._walk(inputs, lines, np.empty(0, np.int64), True, crowd)

    def _rest(self, inputs: Inputs) -> np.ndarray:
        """For each position, a lower bound on the cost of reading the rest of its line."""
        unknown = self.chain.stages["unknown"][0]
        labels = np.append(self.chain.labels[0], unknown)
        labels = labels[np.minimum(inputs.symbols, len(labels) - 1)]
        reading = np.where(labels > 0, self.lookahead.reading[labels], 0)
        # An unreadable symbol is left for the search to meet, so that it can be named.
        costs = inputs.costs + np.where(reading < np.inf, reading, 0)[inputs.ids]
        least = np.minimum.reduceat(np.append(costs, np.inf), inputs.positions[:-1])
        sums = np.append(0, np.cumsum(np.where(least < np.inf, least, 0)))
        return np.repeat(sums[inputs.lines[1:]], np.diff(inputs.lines)) - sums[:-1] - 1e-6

    def _floors(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        stages, start = self.chain.stages, self.chain.start
        states = (start[stages["word"]] >> stages["shift"] & stages["mask"]).astype(np.int64) >> 1
        floors = np.append(self._rest(inputs), 0)[inputs.lines[rows]] * (
            np.diff(inputs.lines)[rows] > 0
        )
        return floors + self.lookahead.onward[stages["base"] + states].sum()

    def _outputs(
        self, inputs: Inputs, lines: np.ndarray, chosen: np.ndarray, crowd: int
    ) -> np.ndarray:
        parts = [data.copy() for _, data in self._walk(inputs, lines, chosen, False, crowd)]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.uint32), *parts])

    def _ranked(
        self, inputs: Inputs, lines: np.ndarray, top: int, chosen: np.ndarray, crowd: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """RESULT records from these lines' lattices, and their outputs end to end."""
        results, outputs = [np.empty(0, RESULT)], [np.empty(0, np.uint32)]
        known, room = self.chain.labels.shape[1], 1 << 10 if len(lines) < 10 else 1 << 13
        for some, edges in self.lattices(inputs, lines, crowd):
            while len(some):
                own = Ranking.sized(some["nodes"].max(), some["size"].max(), room)
                done, count, size = rank_lattices(edges, some, top, inputs, known, chosen, own)
                results.append(own.results[:count].copy())
                outputs.append(own.outputs[:size].copy())
                if not done and 4 * room * ROOM_BYTES > MAX_BYTES:
                    some["status"][0], done = TOO_LARGE, 1
                room *= 1 if done else 4
                some, edges = some[done:], edges[some["size"][:done].sum() :]
        return np.concatenate(results), np.concatenate(outputs)

    def kernel(
        self, inputs: Inputs, lines: np.ndarray, chosen: np.ndarray, lattice: bool, crowd: int
    ) -> tuple[Callable, tuple]:
        """The walk that suits these lines, and its arguments but for the lines and the scratch.

        Either all of the lines have a limit or none has, and so for a beam.
        """
        _, limit, beam, *_ = lines.item(0)
        chain, prunes = self.chain, min(limit, beam) < np.inf
        if self._is_plain and not prunes:
            width = 1 if lattice or len(chain.arcs) < _CACHED_ARCS else LANES
            return walk_one, (chain, inputs, lattice, width, chosen)
        onward, _, arcs = self.lookahead if prunes else NO_LOOKAHEAD
        chain = chain._replace(arcs=arcs) if len(onward) else chain
        rest = self._rest(inputs) if limit < np.inf and len(onward) else np.empty(0)
        shape = Shape((0,) * len(chain.start), len(chain.stages), lattice, len(onward) > 0)
        return walk, (chain, shape, onward, inputs, rest, crowd, chosen)

    def _walk(
        self, inputs: Inputs, lines: np.ndarray, chosen: np.ndarray, lattice: bool, crowd: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Runs the kernel until every line is done, giving it more room whenever it asks."""
        if not len(lines):
            return
        search, arguments = self.kernel(inputs, lines, chosen, lattice, crowd)
        nodes = 1 << 14 if len(lines) == 1 else 1 << 18
        room = {LAYER_FULL: 1 << 10, NODES_FULL: nodes, EDGES_FULL: lattice << 15}
        scratch = Scratch.sized(self.chain, *room.values())
        while len(lines):
            done, full = search(*arguments, lines, scratch)
            if done:
                size = lines["size"][:done].sum()
                yield lines[:done], (scratch.edges if lattice else scratch.outputs)[:size]
            elif full:
                larger = _larger(room, full, inputs, lines["row"][0])
                each = 16 * len(self.chain.start) + 37, NODE.itemsize, EDGE.itemsize
                if np.dot(each, list(larger.values())) > MAX_BYTES:
                    lines[:1][["status", "cost", "size"]], done = (TOO_LARGE, np.inf, 0), 1
                else:
                    room = larger
                    del scratch
                    scratch = Scratch.sized(self.chain, *room.values())
            lines = lines[done:]


def _larger(room: dict[int, int], full: int, inputs: Inputs, row: int) -> dict[int, int]:
    """More of what was full, and at once as much as a line of this length is likely to need."""
    first, end = inputs.positions[inputs.lines[row : row + 2]].tolist()
    likely = min(8 * (end - first), int(MAX_BYTES / 200))
    room = room | {full: room[full] * (4 if room[full] < 1 << 22 else 2)}
    room[NODES_FULL] = max(room[NODES_FULL], likely)
    room[EDGES_FULL] = room[EDGES_FULL] and max(room[EDGES_FULL], 2 * likely)
    return room


def _wider(beams: np.ndarray) -> np.ndarray:
    return 1.2 * beams + 1


def first_crowd(beam: float) -> int:
    """How large a layer may grow before its line is searched under a limit."""
    return _CROWD if beam == np.inf else _NO_CROWD


def new_lines(rows: np.ndarray, beam: float, limit: float = np.inf) -> np.ndarray:
    lines = np.zeros(len(rows), LINE)
    lines["row"], lines["beam"], lines["limit"], lines["status"] = rows, beam, limit, NO_PATH
    return lines
