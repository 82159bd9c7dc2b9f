"""The cascade search: best paths, total weights, posteriors and lattices through a chain.

A line is first searched in full. If its layers grow crowded, as through an edit model and a large
lexicon, it is searched again under a limit on the whole path's cost, which rises until a path is
found. That is still exact, since only paths proved dearer than the limit are dropped.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, take_rows
from wfst_phon.search.cascade_one import walk_one
from wfst_phon.search.cascade_records import (
    CROWDED,
    EDGE,
    EDGES_FULL,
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
from wfst_phon.search.cascade_walk import walk
from wfst_phon.search.chain import NO_LOOKAHEAD, Chain, Lookahead, look_ahead

MAX_BYTES = 4e9  # for searching one line
TOO_LARGE, DIVERGES = 5, 6  # two more ways in which a line may end
_CROWD, _NO_CROWD = 1000, 1 << 62


class Best(NamedTuple):
    lines: np.ndarray  # records of the type LINE
    outputs: np.ndarray  # symbols, packed; past the vocabulary, the input's own ids
    offsets: np.ndarray
    chosen: np.ndarray  # the option taken at each position


class Cascade:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain

    @cached_property
    def lookahead(self) -> Lookahead:
        return look_ahead(self.chain)

    def best(self, inputs: Inputs, rows: np.ndarray, beam: float, chosen: np.ndarray) -> Best:
        """The best path for each of `rows`. A beam that leaves a line no path is widened."""
        lines = new_lines(rows, beam)
        parts: list[np.ndarray] = []
        starts, used = np.zeros(len(rows), np.int64), 0
        pending = np.arange(len(rows))
        step, work = np.ones(len(rows)), np.zeros(len(rows))
        crowd = _CROWD if beam == np.inf else _NO_CROWD
        while len(pending):
            some = lines[pending]
            parts += [data.copy() for _, data in self._walk(inputs, some, chosen, False, crowd)]
            lines[pending], starts[pending] = some, used + offsets_of(some["size"])[:-1]
            used += some["size"].sum()
            pending = pending[(some["status"] == CROWDED) | (some["status"] == PRUNED)]
            if not len(pending):
                break
            if beam < np.inf:
                lines["beam"][pending] = 1.2 * lines["beam"][pending] + 1
            elif crowd == _CROWD and len(self.lookahead.onward):
                lines["limit"][pending] = self._floors(inputs, rows[pending]) + 1.001
            else:  # a step that did not double the work was too short to matter
                step[pending] *= np.where(lines["nodes"][pending] < 2 * work[pending], 2, 1)
                work[pending] = lines["nodes"][pending]
                lines["limit"][pending] += step[pending]
            crowd = _NO_CROWD
        outputs = np.concatenate([np.empty(0, np.uint32), *parts])
        if crowd == _CROWD:
            return Best(lines, outputs, offsets_of(lines["size"]), chosen)
        bounds = np.stack([starts, starts + lines["size"]], axis=1).ravel()
        return Best(lines, *take_rows(outputs, bounds, 2 * np.arange(len(rows))), chosen)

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
            lines["beam"][pending] = 1.2 * lines["beam"][pending] + 1
        return lines

    def lattices(
        self, inputs: Inputs, lines: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields some of `lines`, filled in, with their edges end to end; valid until the next."""
        return self._walk(inputs, lines, np.empty(0, np.int64), True, _NO_CROWD)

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

    def _walk(
        self, inputs: Inputs, lines: np.ndarray, chosen: np.ndarray, lattice: bool, crowd: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Runs the kernel until every line is done, giving it more room whenever it asks."""
        limited = bool((lines["limit"] < np.inf).any())
        prunes = limited or (lines["beam"] < np.inf).any()
        onward, _, arcs = self.lookahead if prunes else NO_LOOKAHEAD
        chain = self.chain._replace(arcs=arcs) if len(onward) else self.chain
        rest = self._rest(inputs) if limited and len(onward) else np.empty(0)
        ends = inputs.positions[inputs.lines[[lines["row"], lines["row"] + 1]]]
        options = int((ends[1] - ends[0]).max(initial=0))
        room = {
            LAYER_FULL: 1 << 10,
            NODES_FULL: min(8 * options, int(MAX_BYTES / 100)) + (1 << 13),
            EDGES_FULL: lattice * (min(16 * options, int(MAX_BYTES / 100)) + (1 << 15)),
        }
        shape = Shape((0,) * len(chain.start), len(chain.stages), lattice, len(onward) > 0)
        scratch = Scratch.sized(self.chain, *room.values())
        while len(lines):
            if prunes or len(chain.stages) > 1 or chain.stages["has_epsilons"][0]:
                done, full = walk(chain, shape, scratch, onward, inputs, rest, crowd, lines, chosen)
            else:
                done, full = walk_one(chain, scratch, inputs, lattice, lines, chosen)
            if done:
                size = lines["size"][:done].sum()
                yield lines[:done], (scratch.edges if lattice else scratch.outputs)[:size]
            elif full:
                larger = room | {full: room[full] * (4 if room[full] < 1 << 22 else 2)}
                each = 16 * len(chain.start) + 37, NODE.itemsize, EDGE.itemsize
                if np.dot(each, list(larger.values())) > MAX_BYTES:
                    lines[:1][["status", "cost", "size"]], done = (TOO_LARGE, np.inf, 0), 1
                else:
                    room = larger
                    del scratch
                    scratch = Scratch.sized(self.chain, *room.values())
            lines = lines[done:]


def new_lines(rows: np.ndarray, beam: float, limit: float = np.inf) -> np.ndarray:
    lines = np.zeros(len(rows), LINE)
    lines["row"], lines["beam"], lines["limit"], lines["status"] = rows, beam, limit, NO_PATH
    return lines
