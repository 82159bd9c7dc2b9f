"""The best distinct outputs of the cascade's lattices.

A* over pairs of a node and an output so far, guided by each node's exact cost to the end. A node
is left at most `top` times, since each different output that reaches it can end in the same way.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, scramble, u
from wfst_phon.search.cascade_records import NODE, SILENT, Inputs, trace

_PLACE = np.dtype([("onward", np.float64), ("edge", np.int32), ("visits", np.int32)])
_OFFER = np.dtype([("cost", np.float64), ("back", np.int32), ("edge", np.int32)])
_ENTRY = np.dtype([("key", np.uint64), ("serial", np.int64)])
RESULT = np.dtype([("cost", np.float64), ("row", np.int64), ("size", np.int64)])
ROOM_BYTES = _OFFER.itemsize + NODE.itemsize + 4 + 4 * _ENTRY.itemsize + RESULT.itemsize + 4


class Ranking(NamedTuple):
    places: np.ndarray  # by node, with the first edge that leaves it
    following: np.ndarray  # by edge: the next that leaves the same node, or -1
    heap: np.ndarray
    ways: np.ndarray  # the steps taken, each of which points to the one before
    prefixes: np.ndarray  # by step: the first step that had the same output so far
    table: np.ndarray  # serial numbers of steps; those of earlier lines count as empty
    results: np.ndarray
    outputs: np.ndarray

    @classmethod
    def sized(cls, nodes: int, edges: int, room: int) -> "Ranking":
        return cls(
            np.empty(nodes, _PLACE),
            np.empty(edges, np.int32),
            np.empty(room, _OFFER),
            np.empty(room, NODE),
            np.empty(room, np.int32),
            np.empty(4 * room, _ENTRY),
            np.empty(room, RESULT),
            np.empty(room, np.uint32),
        )


@helper
def _measure(edges: np.ndarray, r: Ranking, nodes: int) -> None:
    """Finds each node's edges, and its least cost to the last node."""
    for node in range(nodes):
        place = r.places[node]
        place.onward, place.edge, place.visits = np.inf if node < nodes - 1 else 0.0, -1, 0
    for at in range(len(edges) - 1, -1, -1):
        place = r.places[u(edges[at].source)]
        r.following[at], place.edge = place.edge, at
    end = len(edges)
    while end:
        start = end - 1
        while start and edges[start].option == edges[start - 1].option == SILENT:
            start -= 1
        for _ in range(end - start):  # a layer's own edges come in no helpful order
            changed = False
            for at in range(end - 1, start - 1, -1):
                place = r.places[u(edges[at].source)]
                cost = edges[at].weight + r.places[u(edges[at].target)].onward
                changed |= cost < place.onward
                place.onward = min(cost, place.onward)
            if not changed:
                break
        end = start


@helper
def _claim(r: Ranking, prefix: int, item: int, step: int, base: int) -> int:
    """The first step that came with this prefix and item; `step`, if none did."""
    key, mask = u(prefix) << u(32) | u(item), u(len(r.table) - 1)
    slot = scramble(key ^ key >> u(29)) >> u(32) & mask
    while r.table[slot].serial > base:
        if r.table[slot].key == key:
            return r.table[slot].serial - base
        slot = (slot + u(1)) & mask
    r.table[slot].key, r.table[slot].serial = key, base + step
    return step


@helper
def _push(heap: np.ndarray, at: int, cost: float, back: int, edge: int) -> None:
    """Among equals the newest comes first, so that tied paths are finished one by one."""
    while at and cost <= heap[u(at - 1 >> 1)].cost:
        heap[u(at)] = heap[u(at - 1 >> 1)]
        at = at - 1 >> 1
    heap[u(at)].cost, heap[u(at)].back, heap[u(at)].edge = cost, back, edge


@helper
def _drop_first(heap: np.ndarray, size: int) -> None:
    """Leaves `size` offers."""
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[u(child + 1)].cost < heap[u(child)].cost
        if heap[u(child)].cost > heap[u(size)].cost:
            break
        heap[u(at)] = heap[u(child)]
        at, child = child, 2 * child + 1
    heap[u(at)] = heap[u(size)]


@kernel
def rank_lattices(
    lattices: np.ndarray,
    lines: np.ndarray,
    top: int,
    inputs: Inputs,
    known: int,
    chosen: np.ndarray,
    r: Ranking,
) -> tuple[int, int, int]:
    """Returns how many lines are done before room runs out, and their results and symbols."""
    found = written = base = 0
    for slot in range(len(r.table)):
        r.table[slot].serial = 0
    for number in range(len(lines)):
        line, before = lines[number], (number, found, written)
        edges, lattices = lattices[: line.size], lattices[line.size :]
        if not line.size:
            continue
        _measure(edges, r, line.nodes)
        last, cost = r.places[line.nodes - 1], r.places[0].onward
        node = step = steps = size = r.prefixes[0] = 0
        while node >= 0 and last.visits < top:
            place = r.places[u(node)]
            place.visits += 1
            if node == line.nodes - 1:
                if found == len(r.results) or written + steps >= len(r.outputs):
                    return before
                position = inputs.lines[line.row + 1]
                end = trace(r.ways, step, inputs, known, position, chosen, r.outputs, written)
                result = r.results[found]
                result.cost, result.row, result.size = cost, line.row, end - written
                found, written = found + 1, end
            at = i64(place.edge)
            while at >= 0:
                after = r.places[u(edges[u(at)].target)]
                if after.onward < np.inf and after.visits < top:
                    if size == len(r.heap):
                        return before
                    detour = edges[u(at)].weight + after.onward - place.onward
                    _push(r.heap, size, cost + max(detour, 0.0), step, at)
                    size += 1
                at = i64(r.following[u(at)])
            node = -1
            while size and node < 0:
                cost, back, edge = r.heap[0].cost, r.heap[0].back, edges[u(r.heap[0].edge)]
                size, step, prefix = size - 1, steps + 1, i64(r.prefixes[u(back)])
                _drop_first(r.heap, size)
                if r.places[u(edge.target)].visits == top:
                    continue
                if step == len(r.ways):
                    return before
                if edge.output:
                    prefix = _claim(r, prefix, i64(edge.output) | 1 << 31, step, base)
                is_start = prefix == edge.target == 0  # which the table does not hold
                if not is_start and _claim(r, prefix, i64(edge.target), step, base) == step:
                    node, steps, r.prefixes[u(step)], way = edge.target, step, prefix, r.ways[step]
                    way.back, way.output, way.option = back, edge.output, edge.option
        base += steps
    return len(lines), found, written
