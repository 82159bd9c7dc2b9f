"""The cascade specialised for one machine whose arcs all read something, with nothing pruned.

That is a language model or a tagger choosing among alternatives. A large one mostly waits for
memory, so several lines then advance side by side, and all their arcs are looked up together.
Arguments and results are those of `cascade_walk.walk`.
"""

from typing import Any

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, prefetch, scramble, u
from wfst_phon.search.cascade_records import (
    EDGES_FULL,
    ENDING,
    FOUND,
    LAYER_FULL,
    NO_PATH,
    NODES_FULL,
    SILENT,
    Inputs,
    Scratch,
    set_edge,
    trace,
)
from wfst_phon.search.chain import COPY, WIDE, Chain, arc_for, home, label_of, matching


@helper
def _ask(chain: Chain, inputs: Inputs, s: Scratch, lanes: int, old: int) -> int:
    """Lists a query for each option and state. Returns how many, or -1 if they do not fit."""
    count = 0
    for lane in s.lanes[:lanes]:
        if lane.position < lane.last:
            low, high = inputs.positions[u(lane.position)], inputs.positions[u(lane.position + 1)]
            if count + (high - low) * lane.count > len(s.queries):
                return -1
            for option in range(low, high):
                label = label_of(chain, i64(0), inputs.symbols[inputs.ids[u(option)]])
                for place in range(lane.at, lane.at + lane.count):
                    query = s.queries[u(count)]
                    query.state, query.label = s.keys[u(old + place), 0], label
                    query.at = query.end = query.cost = 0
                    count += 1
    return count


@helper
def _answer(chain: Chain, s: Scratch, count: int) -> None:
    """`matching` for all queries at once. Each pass asks for the memory that a later one needs."""
    asking, narrow, wide, failing = s.lists[0], s.lists[1], s.lists[2], s.lists[3]
    queries, asked = s.queries, 0
    for number in range(count):
        asking[u(asked)] = number
        asked += queries[u(number)].label > 0
    while asked:
        narrows = wides = fails = 0
        for number in asking[:asked]:
            query = queries[number]
            here = chain.states[u(query.state)]
            has = i64(here.labels >> u(query.label & 63) & u(1))
            is_wide = i64(i64(here.end) - i64(here.real) > WIDE)
            narrow[u(narrows)] = wide[u(wides)] = failing[u(fails)] = number
            narrows, wides, fails = (
                narrows + (has & ~is_wide),
                wides + (has & is_wide),
                fails + 1 - has,
            )
            prefetch(chain.states, i64(here.failure))
        for number in narrow[:narrows]:
            here = chain.states[u(queries[number].state)]
            prefetch(chain.arcs, i64(here.real))
            prefetch(chain.arcs, i64(here.end) - 1)
        for number in wide[:wides]:
            query = queries[number]
            query.at = home(chain.wide, i64(chain.states[u(query.state)].real), i64(query.label))
            prefetch(chain.wide, i64(query.at))
        for number in wide[:wides]:
            prefetch(chain.arcs, i64(chain.wide[u(queries[number].at)]) - 1)
        for some in (narrow[:narrows], wide[:wides]):
            for number in some:
                query = queries[number]
                here = chain.states[u(query.state)]
                at = arc_for(chain, i64(here.real), i64(here.end), i64(query.label))
                query.at, query.end, failing[u(fails)] = at, here.end if at >= 0 else -1, number
                fails += at < 0
        asked = 0
        for number in failing[:fails]:
            query = queries[number]
            here = chain.states[u(query.state)]
            query.state, query.cost = here.failure, query.cost + here.failure_cost
            asking[u(asked)] = number
            asked += here.failure >= 0


@helper
def _advance(
    chain: Chain, inputs: Inputs, lattice: bool, s: Scratch, layer: Any, lanes: int
) -> None:
    """Moves each line on by one position, into the next layer."""
    keys, costs, table, nodes, arcs = s.keys, s.costs, s.table, s.nodes, chain.arcs
    room, mask, old, node = len(s.queue), u(len(table) - 1), layer.at, layer.node
    new, fresh, serial, size, asked = room - old, node + layer.size, layer.serial + room, 0, 0
    for lane in s.lanes[:lanes]:
        if lane.position == lane.last or not lane.count:
            continue
        start, position = size, lane.position
        for option in range(inputs.positions[u(position)], inputs.positions[u(position + 1)]):
            symbol, paid = inputs.symbols[inputs.ids[u(option)]], inputs.costs[u(option)]
            label = label_of(chain, i64(0), symbol)
            for place in range(lane.at, lane.at + lane.count):
                target, output, before = i64(keys[u(old + place), 0]), 0, costs[u(old + place)]
                if lanes == 1:
                    at, end, failing = matching(chain, i64(0), target, label)
                else:
                    query, asked = s.queries[u(asked)], asked + 1
                    at, end, failing = i64(query.at), i64(query.end), query.cost
                while not symbol or (at < end and arcs[u(at)].input == label):
                    cost = before + paid
                    if symbol:
                        arc, at = arcs[u(at)], at + 1
                        target, cost = i64(arc.target), cost + failing + arc.weight
                        output = symbol if arc.output == COPY else i64(arc.output)
                    if cost < np.inf:
                        slot = scramble(u(target)) >> u(34) & mask
                        while table[slot] >= serial + start:
                            if keys[u(new + table[slot] - serial), 0] == u(target):
                                break
                            slot = (slot + u(1)) & mask
                        to = table[slot] - serial
                        if to < start:
                            if size == room or fresh + size + 1 >= len(nodes):
                                layer.full = LAYER_FULL if size == room else NODES_FULL
                                return
                            to, table[slot], size = size, serial + size, size + 1
                            keys[u(new + to), 0], costs[u(new + to)] = target, np.inf
                            prefetch(chain.states, target)
                        if cost < costs[u(new + to)]:
                            costs[u(new + to)], way = cost, nodes[u(fresh + to)]
                            way.back, way.output, way.option = node + place, output, option
                        if lattice:
                            edge = node + place, fresh + to, output, option, cost - before
                            set_edge(s.edges, layer.written, *edge)
                            layer.written += 1
                    if not symbol:
                        break
        lane.at, lane.count, lane.position = start, size - start, position + (size > start)
        lane.nodes += lane.count
    layer.at, layer.node, layer.size, layer.serial = new, fresh, size, serial


@helper
def _end(chain: Chain, lattice: bool, s: Scratch, layer: Any, lane: Any, line: Any) -> None:
    for place in range(lane.at, lane.at + lane.count):
        final = float(chain.states[s.keys[layer.at + place, 0]].final)
        if s.costs[layer.at + place] + final < line.cost:
            line.cost, lane.winner = s.costs[layer.at + place] + final, layer.node + place
        if lattice and final < np.inf:
            edge = layer.node + place, layer.node + layer.size, i64(0), i64(ENDING), final
            set_edge(s.edges, layer.written, *edge)
            layer.written += 1
    lane.count = 0


@kernel
def walk_one(
    chain: Chain,
    inputs: Inputs,
    lattice: bool,
    width: int,
    chosen: np.ndarray,
    lines: np.ndarray,
    s: Scratch,
) -> tuple[int, int]:
    """Takes up to `width` lines at a time, which for lattices must be 1."""
    layer, done = s.layer[0], 0
    for slot in range(len(s.table)):
        s.table[slot] = -1
    layer.serial = layer.written = 0
    while done < len(lines):
        group, began = lines[done : done + width], layer.written
        layer.at, layer.node, layer.size, layer.full = 0, 0, len(group), 0
        for n in range(len(group)):
            lane, line, root = s.lanes[n], group[n], s.nodes[n]
            lane.position, lane.last = inputs.lines[line.row], inputs.lines[line.row + 1]
            lane.at, lane.count, lane.nodes, lane.winner, line.cost = n, 1, 2, -1, np.inf
            root.back, root.output, root.option = 0, 0, SILENT
            s.keys[n, 0], s.costs[n] = chain.start[0] >> u(1), 0.0
        while layer.size and not layer.full:
            for n in range(len(group)):
                if s.lanes[n].position == s.lanes[n].last:
                    _end(chain, lattice, s, layer, s.lanes[n], group[n])
            count = _ask(chain, inputs, s, len(group), layer.at) if len(group) > 1 else 0
            if count < 0:
                layer.full = LAYER_FULL
                break
            if count:
                _answer(chain, s, count)
            _advance(chain, inputs, lattice, s, layer, len(group))
        if layer.full:
            layer.serial, layer.written = layer.serial + len(s.queue), began
            if len(group) == 1:
                return done, layer.full
            width = len(group) // 2
            continue
        for n in range(len(group)):
            lane, line = s.lanes[n], group[n]
            line.nodes, line.pruned = lane.nodes, False
            line.reached = lane.position - inputs.lines[line.row]
            if layer.written > len(s.edges) if lattice else began + line.nodes > len(s.outputs):
                return done, EDGES_FULL if lattice else NODES_FULL
            if lane.winner < 0:
                layer.written = began
            elif not lattice:
                known = chain.labels.shape[1]
                layer.written = trace(
                    s.nodes, lane.winner, inputs, known, lane.last, chosen, s.outputs, began
                )
            line.status, line.size = NO_PATH if lane.winner < 0 else FOUND, layer.written - began
            began, done = layer.written, done + 1
    return done, 0
