"""The cascade search's kernel: input ∘ M1 ∘ … ∘ Mn, composed lazily, one input position at a time.

A move begins with an input symbol, or with an arc that reads nothing. Its output passes down the
chain until some arc writes nothing, or the last machine writes. A layer holds the search states
reached after each position, so time is linear in the input.

Moves in different stages may commute. A lattice must hold only one order, so there a stage that has
moved by itself raises its flag, and earlier stages must wait until a symbol reaches it.
"""

from typing import Any

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, scramble, u
from wfst_phon.search.cascade_records import (
    CROWDED,
    EDGES_FULL,
    ENDING,
    FOUND,
    LAYER_FULL,
    NEGATIVE_CYCLE,
    NO_PATH,
    NODES_FULL,
    PRUNED,
    SILENT,
    Inputs,
    Scratch,
    Shape,
    set_edge,
    trace,
)
from wfst_phon.search.chain import COPY, Chain, label_of, matching

_SETTLE, _RECORD, _READ = range(3)  # what is done with a layer, in turn


@helper
def _state(chain: Chain, keys: np.ndarray, row: int, k: int) -> int:
    stage = chain.stages[u(k)]
    return i64((keys[u(row), stage.word] >> stage.shift & stage.mask) >> u(1))


@helper
def _copy(source: np.ndarray, row: int, target: np.ndarray, to: int, shape: Shape) -> None:
    for word in range(len(shape.words)):
        target[u(to), word] = source[u(row), word]


@helper
def _enter(
    chain: Chain, shape: Shape, s: Scratch, onward: np.ndarray, k: int, symbol: int, cost: float
) -> None:
    """Finds the arcs that stage k has for `symbol`, in the search state `moved[k]`."""
    level, base, state = s.levels[u(k)], chain.stages[u(k)].base, _state(chain, s.moved, k, k)
    level.symbol, level.label, level.cost = symbol, label_of(chain, k, symbol), cost
    if symbol:
        level.at, level.end, failing = matching(chain, base, state, level.label)
        level.cost += failing
    else:
        here = chain.states[u(base + state)]
        level.at, level.end = here.first, here.real
    if shape.bounded:
        level.cost -= onward[u(base + state)]
    if k + 1 < shape.stages:
        after = chain.states[u(chain.stages[u(k + 1)].base + _state(chain, s.moved, k, k + 1))]
        level.wanted = after.labels | u(1) if after.failure < 0 else ~u(0)


@helper
def _next_arc(
    chain: Chain, shape: Shape, s: Scratch, onward: np.ndarray, layer: Any, k: int, top: int
) -> tuple[int, int, float]:
    """Takes an untried arc from the latest stage that has one, between `top` and k.

    Returns the stage after it, or -1 if there is none; what the arc writes; and the cost so far.
    """
    while k >= top:
        level, stage = s.levels[u(k)], chain.stages[u(k)]
        if level.at == level.end or chain.arcs[u(level.at)].input != level.label:
            k -= 1
            continue
        arc = chain.arcs[u(level.at)]
        level.at += 1
        cost = level.cost + arc.weight
        if shape.bounded:
            cost += onward[u(stage.base + arc.target)]
            if cost > layer.ceiling:  # and so are the arcs after it
                layer.pruned |= cost < np.inf
                k -= 1
                continue
        symbol = level.symbol if arc.output == COPY else i64(arc.output)
        if k + 1 < shape.stages and not level.wanted >> u(label_of(chain, k + 1, symbol) & 63) & u(
            1
        ):
            continue
        flag = shape.lattice and not level.symbol and (layer.skips | stage.needs_flag) != 0
        _copy(s.moved, k, s.moved, k + 1, shape)
        kept = s.moved[u(k), stage.word] & ~(stage.mask << stage.shift)
        s.moved[u(k + 1), stage.word] = kept | (u(arc.target) << u(1) | u(flag)) << stage.shift
        return k + 1, symbol, cost
    return -1, 0, 0.0


@helper
def _must_wait(chain: Chain, shape: Shape, s: Scratch, k: int) -> bool:
    """Whether a move that stops short of stage k finds a flag raised there or later."""
    raised = u(0)
    for word in range(len(shape.words)):
        raised |= s.moved[u(k), word] & chain.flags[u(k), word]
    return raised != 0


@helper
def _place(shape: Shape, s: Scratch, layer: Any, k: int) -> int:
    """Where the layer has the search state `moved[k]`; added if it is new."""
    digest, mask = u(0), u(len(s.table) - 1)
    for word in range(len(shape.words)):
        key = s.moved[u(k), word]
        digest = scramble(digest ^ key ^ key >> u(29))
    slot = digest >> u(34) & mask
    while s.table[slot] >= layer.serial:
        place, same = s.table[slot] - layer.serial, True
        for word in range(len(shape.words)):
            same &= s.keys[u(layer.at + place), word] == s.moved[u(k), word]
        if same:
            return place
        slot = (slot + u(1)) & mask
    place = layer.size
    if place == len(s.queue) or layer.node + place + 1 >= len(s.nodes):
        layer.full = LAYER_FULL if place == len(s.queue) else NODES_FULL
        return -1
    s.table[slot], layer.size = layer.serial + place, place + 1
    _copy(s.moved, k, s.keys, layer.at + place, shape)
    s.costs[u(layer.at + place)], s.queued[u(place)] = np.inf, False
    return place


@helper
def _add_edge(
    s: Scratch, layer: Any, source: int, target: int, output: int, option: int, weight: float
) -> None:
    if layer.written == len(s.edges):
        layer.full = EDGES_FULL
        return
    set_edge(s.edges, layer.written, source, target, output, option, weight)
    layer.written += 1


@helper
def _expand(
    chain: Chain, shape: Shape, s: Scratch, onward: np.ndarray, layer: Any, phase: int, row: int,
    node: int, top: int, option: int, symbol: int, cost: float,
) -> None:  # fmt: skip
    """Makes every move from `keys[row]` that begins at stage `top` with this option or symbol."""
    _copy(s.keys, row, s.moved, top, shape)
    k, goes_on = top, symbol != 0 or option == SILENT
    while k >= 0:
        if goes_on and k < shape.stages:
            _enter(chain, shape, s, onward, k, symbol, cost)
            k += 1
        elif cost > layer.ceiling or not cost < np.inf:
            layer.pruned |= cost < np.inf
        elif not (shape.lattice and _must_wait(chain, shape, s, k)):
            place = _place(shape, s, layer, k)
            if place < 0:
                return
            if cost < s.costs[u(layer.at + place)]:
                s.costs[u(layer.at + place)], way = cost, s.nodes[u(layer.node + place)]
                way.back, way.output, way.option = node, symbol, option
                layer.least = min(layer.least, cost)
                layer.ceiling = min(layer.ceiling, cost + layer.beam)
                if phase == _SETTLE and not s.queued[u(place)]:
                    s.queue[u(layer.waiting & len(s.queue) - 1)], s.queued[u(place)] = place, True
                    layer.waiting += 1
            if shape.lattice and phase != _SETTLE:
                _add_edge(
                    s, layer, node, layer.node + place, symbol, option, cost - s.costs[u(row)]
                )
        k, symbol, cost = _next_arc(chain, shape, s, onward, layer, k - 1, top)
        goes_on = symbol != 0


@helper
def _has_cycle(s: Scratch, layer: Any, node: int) -> bool:
    """Whether the best ways into a node run in a circle, which can only be a negative one."""
    for _ in range(layer.size):
        node = s.nodes[node].back if node >= layer.node else -1
    return node >= layer.node


@helper
def _advance(
    chain: Chain, shape: Shape, s: Scratch, onward: np.ndarray, layer: Any, inputs: Inputs,
    phase: int, position: int, limit: float, crowd: int,
) -> int:  # fmt: skip
    """Expands each state of the layer: within it or, to read a position, into the next one."""
    at, first, count, too_dear = layer.at, layer.node, layer.size, layer.least + layer.beam
    low, high, turn, check = 0, shape.stages, 0, 4 * count
    layer.waiting = count
    if phase == _SETTLE:
        for place in range(count):
            s.queue[place], s.queued[place] = place, True
    elif phase == _READ:
        low, high = inputs.positions[position], inputs.positions[position + 1]
        layer.at, layer.node, layer.size = len(s.queue) - at, first + count, 0
        layer.serial, layer.least = layer.serial + count, np.inf
    layer.ceiling = min(limit, layer.least + layer.beam)
    while turn < layer.waiting and not layer.full:
        place, turn = turn, turn + 1
        if phase == _SETTLE:
            place = i64(s.queue[u(place & len(s.queue) - 1)])
            s.queued[u(place)] = False
            if turn > check:
                check *= 2
                if _has_cycle(s, layer, first + place):
                    return NEGATIVE_CYCLE
        before = s.costs[u(at + place)]
        layer.pruned |= before > too_dear
        for choice in range(low, high if before <= too_dear else low):
            top, option, symbol, cost = choice, SILENT, 0, before
            if phase == _READ:
                top, option, symbol = 0, choice, inputs.symbols[inputs.ids[u(choice)]]
                cost += inputs.costs[u(choice)]
            elif not chain.stages[u(choice)].has_epsilons:
                continue
            _expand(
                chain,
                shape,
                s,
                onward,
                layer,
                phase,
                at + place,
                first + place,
                top,
                option,
                symbol,
                cost,
            )
        if layer.size > crowd:
            return CROWDED
    return FOUND


@helper
def _end(
    chain: Chain, shape: Shape, s: Scratch, onward: np.ndarray, layer: Any, line: Any, origin: float
) -> int:
    """Sets the line's cost, and returns the node in which its best path ends, or -1."""
    winner = -1
    for place in range(layer.size):
        cost, node = 0.0, layer.node + place
        for k in range(shape.stages):
            state = chain.stages[k].base + _state(chain, s.keys, layer.at + place, k)
            cost += chain.states[state].final - (onward[state] if shape.bounded else 0)
        total = s.costs[layer.at + place] + cost
        if total > line.limit:
            layer.pruned |= cost < np.inf
        elif total < np.inf:
            if total < line.cost:
                line.cost, winner = total, node
            if shape.lattice:
                _add_edge(
                    s, layer, node, layer.node + layer.size, i64(0), i64(ENDING), cost + origin
                )
    return winner


@kernel
def walk(
    chain: Chain,
    shape: Shape,
    onward: np.ndarray,
    inputs: Inputs,
    rest: np.ndarray,
    crowd: int,
    chosen: np.ndarray,
    lines: np.ndarray,
    s: Scratch,
) -> tuple[int, int]:
    """Searches `lines` in order. Returns how many are done, and what is full, if anything.

    Writes best paths to `s.outputs` and `chosen`, or lattices to `s.edges`. In a bounded search,
    costs in the layers include `onward`, so that no move lowers them. `rest`, unless it is empty,
    bounds the cost of the input from each position on. A layer of `crowd` states ends a line.
    """
    layer, epsilons, work = s.layer[0], False, 0
    for k in range(shape.stages):
        epsilons |= chain.stages[k].has_epsilons != 0
    for slot in range(len(s.table)):
        s.table[slot] = -1
    layer.serial = layer.written = layer.full = 0
    for number in range(len(lines)):
        line, began = lines[number], layer.written
        first, last = inputs.lines[line.row], inputs.lines[line.row + 1]
        layer.at = layer.node = layer.size = layer.skips = layer.pruned = 0
        layer.serial, layer.beam = layer.serial + len(s.queue), line.beam
        if shape.lattice and epsilons:
            for option in range(inputs.positions[first], inputs.positions[last]):
                layer.skips |= inputs.ids[option] == 0
        for word in range(len(shape.words)):
            s.moved[0, word] = chain.start[word]
        _place(shape, s, layer, i64(0))
        origin = 0.0
        for k in range(shape.stages * shape.bounded):
            origin += onward[chain.stages[k].base + _state(chain, s.keys, i64(0), k)]
        s.costs[0], s.nodes[0].back, layer.least = origin, -1, origin

        position, phase, status = first, _SETTLE if epsilons else _READ, FOUND
        while (
            status == FOUND
            and layer.size
            and not layer.full
            and (phase != _READ or position < last)
        ):
            ahead = position + (phase == _READ)
            limit = line.limit - (rest[ahead] if len(rest) and ahead < last else 0)
            status = _advance(chain, shape, s, onward, layer, inputs, phase, position, limit, crowd)
            position = ahead if layer.size else position
            if epsilons:
                phase = _SETTLE if phase == _READ else phase + 1 if shape.lattice else _READ

        line.cost = np.inf
        winner = _end(chain, shape, s, onward, layer, line, origin) if status == FOUND else -1
        line.nodes, line.pruned, line.reached = (
            layer.node + layer.size + 1,
            layer.pruned,
            position - first,
        )
        if layer.full or (not shape.lattice and began + line.nodes > len(s.outputs)):
            return number, layer.full or NODES_FULL
        if winner < 0:
            layer.written = began
            status = status if status != FOUND else PRUNED if layer.pruned else NO_PATH
        elif not shape.lattice:
            layer.written = trace(
                s.nodes, winner, inputs, chain.labels.shape[1], last, chosen, s.outputs, began
            )
        line.status, line.size, work = status, layer.written - began, work + line.nodes
        if work > 1 << 22:
            return number + 1, 0
    return len(lines), 0
