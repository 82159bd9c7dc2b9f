"""The cascade search's kernel: input ∘ M1 ∘ … ∘ Mn, composed lazily, one input position at a time.

A move begins with an input symbol, or with an arc that reads nothing. Its output passes down the
chain until some arc writes nothing, or the last machine writes. A layer holds the search states
reached after each position, so time is linear in the input.

Moves in different stages may commute. A lattice must hold only one order, so there a stage that has
moved by itself raises its flag, and earlier stages must wait until a symbol reaches it.
"""

from typing import Any

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, u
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
)
from wfst_phon.search.chain import COPY, Chain

_SETTLE, _RECORD, _READ = range(3)  # what is done with a layer, in turn


@helper
def _matching(chain: Chain, base: int, state: int, label: int) -> tuple[int, int, float]:
    """The first arc that reads `label`, the end of its state's arcs, and the failures' cost."""
    arcs, cost = chain.arcs, 0.0
    while state >= 0 and label > 0:
        here = chain.states[u(base + state)]
        if here.labels >> u(label & 63) & u(1):
            at, end = i64(here.real), i64(here.end)
            size = end - at
            if size > 32:  # where a state reads nearly every label, its arc can be guessed
                guess = at + label - arcs[u(at)].input
                if at < guess < end and arcs[u(guess - 1)].input < arcs[u(guess)].input == label:
                    return guess, end, cost
            while size > 1:
                half = size >> 1
                at += half if arcs[u(at + half - 1)].input < label else 0
                size -= half
            if arcs[u(at)].input == label:
                return at, end, cost
        cost += here.failure_cost
        state = i64(here.failure)
    return 0, 0, cost


@helper
def _state(chain: Chain, keys: np.ndarray, row: int, k: int) -> int:
    stage = chain.stages[u(k)]
    return i64((keys[u(row), stage.word] >> stage.shift & stage.mask) >> u(1))


@helper
def _label(chain: Chain, k: int, symbol: int) -> int:
    if k == len(chain.stages):
        return 0
    known = symbol < chain.labels.shape[1]
    return chain.labels[u(k), u(symbol)] if known else chain.stages[u(k)].unknown


@helper
def _wanted(chain: Chain, moved: np.ndarray, k: int) -> Any:
    """The bits of the labels that the stage after k may read, epsilon's included."""
    if k + 1 == len(chain.stages):
        return u(1)
    state = chain.states[u(chain.stages[u(k + 1)].base + _state(chain, moved, k, k + 1))]
    return state.labels | u(1) if state.failure < 0 else ~u(0)


@kernel
def walk(
    chain: Chain,
    words: tuple,
    inputs: Inputs,
    onward: np.ndarray,
    rest: np.ndarray,
    crowd: int,
    lines: np.ndarray,
    chosen: np.ndarray,
    scratch: Scratch,
) -> tuple[int, int]:
    """Searches `lines` in order. Returns how many are done, and what is full, if anything.

    Writes best paths to `scratch.outputs` and `chosen`, or lattices to `scratch.edges`. `words` is
    as long as a search state, which makes that length a constant. If `onward` is given, costs in
    the layers include it, so that no move lowers them; `rest` bounds the cost of the input from
    each position on. A line gives up when a layer passes `crowd` states.
    """
    keys, costs, queue, queued, table, levels, moved, nodes, edges, outputs = scratch
    stages, arcs, known = chain.stages, chain.arcs, chain.labels.shape[1]
    depth, room, lattice, bounded = len(stages), len(queue), len(edges) > 0, len(onward) > 0
    epsilons = False
    for k in range(depth):
        epsilons |= stages[k].has_epsilons != 0
    for slot in range(len(table)):
        table[slot] = -1
    serial = written = work = 0
    for number in range(len(lines)):
        if work > 1 << 22:
            return number, 0
        line, began = lines[number], written
        first, last = inputs.lines[line.row], inputs.lines[line.row + 1]
        skips = False
        if lattice and epsilons:
            for option in range(inputs.positions[first], inputs.positions[last]):
                skips |= inputs.ids[option] == 0

        # The layer being read has `count` states from `old`; they are the nodes from `old_node`.
        old = old_node = 0
        count, status, pruned, origin = 1, FOUND, False, 0.0
        for word in range(len(words)):
            keys[0, word] = chain.start[word]
        for k in range(depth if bounded else 0):
            origin += onward[stages[k].base + _state(chain, keys, i64(0), k)]
        least = costs[0] = origin
        nodes[0].back, serial = -1, serial + room
        table[_slot(table, keys, i64(0), serial, keys, i64(0), words)] = serial
        position = first
        while status == FOUND:
            new, new_node, size = old, old_node, count
            for phase in range(_SETTLE if epsilons else _READ, _READ + (position < last)):
                if phase == _RECORD and not lattice:
                    continue
                low, high, waiting, turn, check = 0, depth, count, 0, 4 * count
                too_dear = least + line.beam
                if phase == _SETTLE:
                    for node in range(count):
                        queue[node], queued[node] = node, True
                elif phase == _READ:
                    low, high = inputs.positions[position], inputs.positions[position + 1]
                    new, new_node, size = room - old, old_node + count, 0
                    serial, least = serial + count, np.inf
                limit = line.limit
                if len(rest) and position + (phase == _READ) < last:
                    limit -= rest[position + (phase == _READ)]
                ceiling = min(limit, least + line.beam)
                while turn < waiting and status == FOUND:
                    node = i64(queue[u(turn & room - 1)]) if phase == _SETTLE else turn
                    turn += 1
                    if phase == _SETTLE:
                        queued[u(node)] = False
                        if turn > check:  # a cycle among the best ways in must be negative
                            check, ancestor = 2 * check, old_node + node
                            for _ in range(size):
                                ancestor = nodes[ancestor].back if ancestor >= old_node else -1
                            status = NEGATIVE_CYCLE if ancestor >= old_node else status
                    before = costs[u(old + node)]
                    if before > too_dear:
                        pruned = True
                        continue
                    for choice in range(low, high):
                        top = k = 0 if phase == _READ else choice
                        option, symbol, cost = SILENT, 0, before
                        if phase == _READ:
                            option, symbol = choice, inputs.symbols[inputs.ids[u(choice)]]
                            cost += inputs.costs[u(choice)]
                        elif not stages[u(k)].has_epsilons:
                            continue
                        for word in range(len(words)):
                            moved[u(k), word] = keys[u(old + node), word]
                        enter = symbol != 0 or phase != _READ
                        while True:
                            # Here `symbol` has reached stage k, in the search state moved[k].
                            if enter and k < depth:
                                level, base = levels[u(k)], stages[u(k)].base
                                state = _state(chain, moved, k, k)
                                label, level.wanted = (
                                    _label(chain, k, symbol),
                                    _wanted(chain, moved, k),
                                )
                                if symbol:
                                    level.at, level.end, extra = _matching(
                                        chain, base, state, label
                                    )
                                else:
                                    here = chain.states[u(base + state)]
                                    level.at, level.end, extra, label = (
                                        here.first,
                                        here.real,
                                        0.0,
                                        0,
                                    )
                                level.label, level.symbol = label, symbol
                                level.cost = (
                                    cost + extra - (onward[u(base + state)] if bounded else 0)
                                )
                                k += 1
                            elif cost > ceiling or not cost < np.inf:
                                pruned |= cost < np.inf
                            elif not (lattice and _must_wait(chain, moved, k, words)):
                                slot = _slot(table, keys, new, serial, moved, k, words)
                                target = table[slot] - serial
                                if target < 0:
                                    if size == room or new_node + size + 1 >= len(nodes):
                                        return number, LAYER_FULL if size == room else NODES_FULL
                                    status = CROWDED if size == crowd else status
                                    target, table[slot], size = size, serial + size, size + 1
                                    for word in range(len(words)):
                                        keys[u(new + target), word] = moved[u(k), word]
                                    costs[u(new + target)], queued[u(target)] = np.inf, False
                                if cost < costs[u(new + target)]:
                                    costs[u(new + target)], least = cost, min(least, cost)
                                    ceiling = min(limit, least + line.beam)
                                    way = nodes[u(new_node + target)]
                                    way.back, way.output, way.option = (
                                        old_node + node,
                                        symbol,
                                        option,
                                    )
                                    if phase == _SETTLE and not queued[u(target)]:
                                        queue[u(waiting & room - 1)], queued[u(target)] = (
                                            target,
                                            True,
                                        )
                                        waiting += 1
                                if lattice and phase != _SETTLE:
                                    if written == len(edges):
                                        return number, EDGES_FULL
                                    edge, written = edges[u(written)], written + 1
                                    edge.source, edge.target = old_node + node, new_node + target
                                    edge.output, edge.option, edge.weight = (
                                        symbol,
                                        option,
                                        cost - before,
                                    )

                            # Take the next untried arc, from the latest stage that has one.
                            k -= 1
                            while k >= top:
                                level = levels[u(k)]
                                if level.at == level.end or arcs[u(level.at)].input != level.label:
                                    k -= 1
                                    continue
                                arc, stage = arcs[u(level.at)], stages[u(k)]
                                level.at += 1
                                cost = level.cost + arc.weight
                                if bounded:
                                    cost += onward[u(stage.base + arc.target)]
                                    if cost > ceiling:  # and so are the arcs after it
                                        pruned, k = pruned | (cost < np.inf), k - 1
                                        continue
                                symbol = level.symbol if arc.output == COPY else arc.output
                                if not level.wanted >> u(_label(chain, k + 1, symbol) & 63) & u(1):
                                    continue
                                flag = (
                                    lattice
                                    and not level.symbol
                                    and (skips or stage.needs_flag != 0)
                                )
                                for word in range(len(words)):
                                    moved[u(k + 1), word] = moved[u(k), word]
                                field = (u(arc.target) << u(1) | u(flag)) << stage.shift
                                kept = moved[u(k), stage.word] & ~(stage.mask << stage.shift)
                                moved[u(k + 1), stage.word] = kept | field
                                break
                            if k < top:
                                break
                            k, enter = k + 1, symbol != 0
                old, old_node, count = new, new_node, size
            if position == last or count == 0:
                break
            position += 1

        best, winner = np.inf, -1
        for node in range(count if status == FOUND else 0):
            cost = 0.0
            for k in range(depth):
                state = stages[k].base + _state(chain, keys, old + node, k)
                cost += chain.states[state].final - (onward[state] if bounded else 0)
            if costs[old + node] + cost > line.limit:
                pruned |= cost < np.inf
            elif cost < np.inf:
                if costs[old + node] + cost < best:
                    best, winner = costs[old + node] + cost, old_node + node
                if lattice:
                    if written == len(edges):
                        return number, EDGES_FULL
                    edge, written = edges[written], written + 1
                    edge.source, edge.target = old_node + node, old_node + count
                    edge.output, edge.option, edge.weight = 0, ENDING, cost + origin
        if winner < 0:
            written = began
            status = status if status != FOUND else PRUNED if pruned else NO_PATH
        elif not lattice:
            if written + old_node + count > len(outputs):
                return number, NODES_FULL
            written = _trace(nodes, winner, inputs, known, last, chosen, outputs, written)
        line.cost, line.status, line.pruned, line.reached = best, status, pruned, position - first
        line.nodes, line.size = old_node + count + 1, written - began
        work += line.nodes
    return len(lines), 0


@helper
def _slot(
    table: np.ndarray,
    keys: np.ndarray,
    layer: int,
    serial: int,
    key: np.ndarray,
    row: int,
    words: tuple,
) -> Any:
    """Where the table holds the search state `key[row]`, or has room for it."""
    digest, mask = u(0), u(len(table) - 1)
    for word in range(len(words)):
        digest = (digest ^ key[u(row), word] ^ key[u(row), word] >> u(29)) * u(0x9E3779B97F4A7C15)
    slot = digest >> u(34) & mask
    while table[slot] >= serial:
        same = True
        for word in range(len(words)):
            same &= keys[u(layer + table[slot] - serial), word] == key[u(row), word]
        if same:
            break
        slot = (slot + u(1)) & mask
    return slot


@helper
def _must_wait(chain: Chain, moved: np.ndarray, k: int, words: tuple) -> bool:
    """Whether a move that stops short of stage k finds a flag raised there or later."""
    raised = u(0)
    for word in range(len(words)):
        raised |= moved[u(k), word] & chain.flags[u(k), word]
    return raised != 0


@helper
def _trace(
    nodes: np.ndarray,
    node: int,
    inputs: Inputs,
    known: int,
    position: int,
    chosen: np.ndarray,
    outputs: np.ndarray,
    start: int,
) -> int:
    """Writes a best path. A symbol that comes through unchanged keeps the user's spelling."""
    end = start
    while node > 0:
        way = nodes[u(node)]
        symbol, node = i64(way.output), i64(way.back)
        if way.option >= 0:
            position -= 1
            chosen[position] = way.option
            if symbol and symbol == inputs.symbols[inputs.ids[way.option]]:
                symbol = known + inputs.ids[way.option]
        outputs[u(end)] = symbol
        end += symbol != 0
    for at in range((end - start) // 2):
        outputs[start + at], outputs[end - 1 - at] = outputs[end - 1 - at], outputs[start + at]
    return end
