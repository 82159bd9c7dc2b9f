"""The cascade specialised for one machine whose arcs all read something, with nothing pruned.

That is a language model or a tagger choosing among alternatives, and here it runs half again as
fast. Arguments and results are those of `cascade_walk.walk`.
"""

import numpy as np

from wfst_phon.core.jit import i64, kernel, prefetch, scramble, u
from wfst_phon.search.cascade_records import (
    EDGES_FULL,
    ENDING,
    FOUND,
    LAYER_FULL,
    NO_PATH,
    NODES_FULL,
    Inputs,
    Scratch,
    set_edge,
    trace,
)
from wfst_phon.search.chain import COPY, Chain, label_of, matching


@kernel
def walk_one(
    chain: Chain, inputs: Inputs, lattice: bool, chosen: np.ndarray, lines: np.ndarray, s: Scratch
) -> tuple[int, int]:
    keys, costs, table, nodes, arcs = s.keys, s.costs, s.table, s.nodes, chain.arcs
    room, serial, written, mask = len(s.queue), 0, 0, u(len(table) - 1)
    for slot in range(len(table)):
        table[slot] = -1
    for number in range(len(lines)):
        line, began = lines[number], written
        first, last = inputs.lines[line.row], inputs.lines[line.row + 1]
        # The layer has `count` states from `keys[old]`; they are the nodes from `node`.
        old, node, count, position = 0, 0, 1, first
        keys[0, 0], costs[0], serial = chain.start[0] >> u(1), 0.0, serial + room
        while position < last and count:
            new, size, serial = room - old, 0, serial + count
            for option in range(inputs.positions[u(position)], inputs.positions[u(position + 1)]):
                symbol, paid = inputs.symbols[inputs.ids[u(option)]], inputs.costs[u(option)]
                label = label_of(chain, i64(0), symbol)
                for place in range(count):
                    target, output, before = i64(keys[u(old + place), 0]), 0, costs[u(old + place)]
                    at, end, failing = matching(chain, i64(0), target, label)
                    while not symbol or (at < end and arcs[u(at)].input == label):
                        cost = before + paid
                        if symbol:
                            arc, at = arcs[u(at)], at + 1
                            target, cost = i64(arc.target), cost + failing + arc.weight
                            output = symbol if arc.output == COPY else i64(arc.output)
                        slot = scramble(u(target)) >> u(34) & mask
                        while table[slot] >= serial and keys[u(new + table[slot] - serial), 0] != u(
                            target
                        ):
                            slot = (slot + u(1)) & mask
                        to = table[slot] - serial
                        if to < 0 and cost < np.inf:
                            if size == room or node + count + size + 1 >= len(nodes):
                                return number, LAYER_FULL if size == room else NODES_FULL
                            to, table[slot], size = size, serial + size, size + 1
                            keys[u(new + to), 0], costs[u(new + to)] = target, np.inf
                            prefetch(chain.states, target)
                        if cost < np.inf and cost < costs[u(new + to)]:
                            costs[u(new + to)], way = cost, nodes[u(node + count + to)]
                            way.back, way.output, way.option = node + place, output, option
                        if lattice and cost < np.inf:
                            set_edge(
                                s.edges,
                                written,
                                node + place,
                                node + count + to,
                                output,
                                option,
                                cost - before,
                            )
                            written += 1
                        if not symbol:
                            break
            old, node, count, position = new, node + count, size, position + (size > 0)

        line.cost, winner = np.inf, -1
        for place in range(count):
            final = float(chain.states[keys[old + place, 0]].final)
            if costs[old + place] + final < line.cost:
                line.cost, winner = costs[old + place] + final, node + place
            if lattice and final < np.inf:
                set_edge(s.edges, written, node + place, node + count, i64(0), i64(ENDING), final)
                written += 1
        line.nodes, line.reached, line.pruned = node + count + 1, position - first, False
        if written > len(s.edges) if lattice else began + line.nodes > len(s.outputs):
            return number, EDGES_FULL if lattice else NODES_FULL
        if winner < 0:
            written = began
        elif not lattice:
            written = trace(
                nodes, winner, inputs, chain.labels.shape[1], last, chosen, s.outputs, began
            )
        line.status, line.size = NO_PATH if winner < 0 else FOUND, written - began
    return len(lines), 0
