"""The pair search in general: any number of states, any alphabet, the k best paths.

A pair's lattice has a node for each grid cell and each state reachable there, and up to three arcs
from a node. `_expand` builds it from the sparse weights; the searches then walk it, summing in the
log domain. Time and memory are O(|v| |w| states per cell) for a pair.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.jit import helper, i64, kernel, scramble, u
from wfst_phon.core.symbols import EPSILON, UNKNOWN
from wfst_phon.search.edit_weights import (
    ANY,
    BITS,
    BOUNDARY,
    BOUNDARY_COST,
    CONTEXT_SHIFT,
    DELETE,
    INSERT,
    JOKER,
    KIN,
    MAX_COST,
    SAME,
    TWIN,
    UNIT,
    EditWeights,
)


class Lattice(NamedTuple):
    """Scratch space. Node `cell * width + slot` is the slot'th state met in that cell."""

    used: np.ndarray  # by cell: slots taken
    order: np.ndarray  # the nodes in topological order
    state: np.ndarray  # by node
    target: np.ndarray  # by node and operation; -1 where there is no arc
    cost: np.ndarray  # by node and operation


NODE_BYTES = 48


def empty_lattice(cells: int, width: int) -> Lattice:
    nodes = cells * width
    return Lattice(
        np.empty(cells, np.int32),
        np.empty(nodes, np.uint32),
        np.empty(nodes, np.int32),
        np.empty((nodes, 3), np.int32),
        np.empty((nodes, 3)),
    )


@helper
def _slot(index: np.ndarray, keys: np.ndarray, key: int) -> np.uint64:
    """Where a hash index holds the position of `key` in `keys`, or -1 if it is absent."""
    mask = u(len(index) - 1)
    slot = scramble(u(key) ^ u(key) >> u(31)) >> u(32) & mask
    while index[slot] >= 0 and keys[u(index[slot])] != key:
        slot = (slot + u(1)) & mask
    return slot


@kernel
def _fill_index(index: np.ndarray, keys: np.ndarray) -> None:
    for position in range(len(keys)):
        index[_slot(index, keys, keys[position])] = position


def hash_index(keys: np.ndarray, room: int = 0) -> np.ndarray:
    """An index of `keys`, sparse enough for `room` of them that most misses take one probe."""
    index = np.full(4 << max(len(keys), room).bit_length(), -1, np.int32)
    _fill_index(index, keys.copy())  # always writable, so compiled once
    return index


@helper
def _key(state: int, a: int, b: int) -> int:
    return (state << BITS | a) << BITS | b


@helper
def _edit(weights: EditWeights, index: np.ndarray, state: int, a: int, b: int) -> tuple[float, int]:
    """The cost and next state of one edit; see edit_weights."""
    context, a = a >> CONTEXT_SHIFT, a & ((1 << CONTEXT_SHIFT) - 1)
    if a == TWIN + b:  # copied, like any unknown symbol
        b = a
    same = a == b
    if max(a, b) == BOUNDARY or (max(a, b) == JOKER and min(a, b) != EPSILON):
        while weights.parent[state] >= 0:
            state = weights.parent[state]
        if same or max(a, b) == JOKER:
            return 0.0, state
        return (BOUNDARY_COST if min(a, b) == EPSILON else MAX_COST) * UNIT, state
    a = a if a < len(weights.group) else UNKNOWN
    b = b if b < len(weights.group) else UNKNOWN
    if context:
        entry = index[_slot(index, weights.keys, _key(state, context, b))]
        if entry >= 0:
            return weights.cost[entry], weights.next_state[entry]
    cost = 0.0
    while True:
        entry = index[_slot(index, weights.keys, _key(state, a, b))]
        if entry >= 0:
            return cost + weights.cost[entry], weights.next_state[entry]
        entry = index[_slot(index, weights.keys, _key(state, a, ANY))]
        cost += weights.cost[entry] if entry >= 0 else weights.backoff[state]
        if weights.parent[state] < 0:
            break
        state = weights.parent[state]
    kin = a != b and weights.family[a] == weights.family[b]
    tier = SAME if same else KIN if kin else weights.group[a]
    return cost + weights.column[state, tier, b], state


@kernel
def fill_tables(
    weights: EditWeights,
    index: np.ndarray,
    states: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    cost: np.ndarray,
    next_state: np.ndarray,
) -> None:
    """Writes every edit from the given states over the given symbols into two 3-D tables."""
    for s in range(len(states)):
        for i in range(len(inputs)):
            for j in range(len(outputs)):
                edit = _edit(weights, index, states[s], inputs[i], outputs[j])
                cost[s, i, j], next_state[s, i, j] = edit


@helper
def _expand(
    weights: EditWeights,
    index: np.ndarray,
    v: np.ndarray,
    gaps: np.ndarray,
    w: np.ndarray,
    lattice: Lattice,
) -> int:
    """Builds one pair's lattice, and returns its number of nodes. Node k starts component k."""
    used, order, state, target, cost = lattice
    width = len(state) // len(used)
    stride = len(w) + 1
    for cell in range((len(v) + 1) * stride):
        used[cell] = 0
    used[0] = len(weights.start)
    for node in range(len(weights.start)):
        state[node] = weights.start[node]
    nodes = 0
    for i in range(len(v) + 1):
        for j in range(stride):
            cell = i * stride + j
            for node in range(cell * width, cell * width + used[u(cell)]):
                order[u(nodes)] = node
                nodes += 1
                for op in range(3):
                    reads, writes = op != INSERT, op != DELETE
                    if (reads and i == len(v)) or (writes and j == len(w)):
                        target[u(node), op] = -1
                        continue
                    a = v[u(i)] if reads else gaps[u(i)]
                    b = w[u(j)] if writes else EPSILON
                    cost[u(node), op], reached = _edit(weights, index, i64(state[u(node)]), a, b)
                    onward = cell + reads * stride + writes
                    slot, end = onward * width, onward * width + used[u(onward)]
                    while slot < end and state[u(slot)] != reached:
                        slot += 1
                    if slot == end:
                        if used[u(onward)] == width:
                            raise Error("the model is damaged: its states are not histories")
                        used[u(onward)] += 1
                        state[u(slot)] = reached
                    target[u(node), op] = slot
    return nodes


@helper
def _is_last(target: np.ndarray, node: int) -> bool:
    return target[u(node), DELETE] < 0 and target[u(node), INSERT] < 0


@kernel
def best_paths(
    weights: EditWeights,
    index: np.ndarray,
    v: np.ndarray,
    gaps: np.ndarray,
    v_at: np.ndarray,
    w: np.ndarray,
    w_at: np.ndarray,
    lattice: Lattice,
    rest: np.ndarray,
    choice: np.ndarray,
    taken: np.ndarray,
    costs: np.ndarray,
    ops: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Fills `costs[pair, component, rank]` and those paths, in that order. Returns ops written.

    `rest[node]` and `choice[node]` become the node's k best continuations and their first steps,
    by merging those of its three successors. A missing path has infinite cost and no ops.
    """
    target, cost = lattice.target, lattice.cost
    top = rest.shape[1]
    written = 0
    for pair in range(len(costs)):
        one, other = v[v_at[pair] : v_at[pair + 1]], w[w_at[pair] : w_at[pair + 1]]
        nodes = _expand(weights, index, one, gaps[v_at[pair] + pair :], other, lattice)
        for position in range(nodes - 1, -1, -1):
            node = lattice.order[position]
            taken[0] = taken[1] = taken[2] = 0
            for rank in range(top):
                best, pick = np.inf, 0
                for op in range(3):
                    if target[node, op] >= 0:
                        offer = cost[node, op] + rest[u(target[node, op]), u(taken[op])]
                        if offer < best:
                            best, pick = offer, op
                rest[node, rank], choice[node, rank] = best, pick
                taken[pick] += 1
            if _is_last(target, node):
                rest[node, 0] = weights.final[lattice.state[node]]
        for component in range(costs.shape[1]):
            for first_rank in range(top):
                began, node, rank = written, component, first_rank
                costs[pair, component, rank] = weights.start_cost[component] + rest[node, rank]
                while rest[node, rank] < np.inf and not _is_last(target, node):
                    step = ops[written] = choice[node, rank]
                    written += 1
                    earlier = 0
                    for better in range(rank):
                        earlier += choice[node, better] == step
                    node, rank = target[node, step], earlier
                lengths[pair, component, first_rank] = written - began
    return written


@helper
def _soft_minimum(a: float, b: float, c: float) -> tuple[float, float, float, float]:
    """-log(exp(-a) + exp(-b) + exp(-c)), and each term's share of the sum."""
    least = min(a, b, c)
    x = 1.0 if a == least else np.exp(least - a) if a - least < 40 else 0.0
    y = 1.0 if b == least else np.exp(least - b) if b - least < 40 else 0.0
    z = 1.0 if c == least else np.exp(least - c) if c - least < 40 else 0.0
    total = x + y + z
    return least - np.log(total), x / total, y / total, z / total


@helper
def _offer(lattice: Lattice, rest: np.ndarray, node: int, op: int) -> float:
    onward = lattice.target[node, op]
    return lattice.cost[node, op] / UNIT + rest[u(onward)] if onward >= 0 else np.inf


@kernel
def sum_paths(
    weights: EditWeights,
    index: np.ndarray,
    v: np.ndarray,
    gaps: np.ndarray,
    v_at: np.ndarray,
    w: np.ndarray,
    w_at: np.ndarray,
    lattice: Lattice,
    rest: np.ndarray,
    costs: np.ndarray,
    pair_counts: np.ndarray,
    floor: float,
    tally_index: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    tallied: int,
) -> int:
    """Forward-backward for each pair whose entry in `costs` is NaN, which it sets to -log(sum).

    Unless `pair_counts` is empty, adds to a hashed tally the edits with a posterior above `floor`,
    and the ends as (state, ANY, epsilon). Returns the tally's new length, early if it is full.
    """
    target, share = lattice.target, lattice.cost  # arcs' costs give way to their probabilities
    width = len(lattice.state) // len(lattice.used)
    for pair in range(len(costs)):
        if not np.isnan(costs[pair]):
            continue
        one, other = v[v_at[pair] : v_at[pair + 1]], w[w_at[pair] : w_at[pair + 1]]
        nodes = _expand(weights, index, one, gaps[v_at[pair] + pair :], other, lattice)
        for position in range(nodes - 1, -1, -1):
            node = i64(lattice.order[position])
            if _is_last(target, node):
                rest[node] = weights.final[lattice.state[node]] / UNIT
                continue
            rest[node], share[node, 0], share[node, 1], share[node, 2] = _soft_minimum(
                _offer(lattice, rest, node, i64(0)),
                _offer(lattice, rest, node, i64(1)),
                _offer(lattice, rest, node, i64(2)),
            )
        total = np.inf
        for node in range(len(weights.start)):
            rest[node] += weights.start_cost[node] / UNIT
            total = _soft_minimum(total, rest[node], np.inf)[0]
        if len(pair_counts):
            mass = rest  # the probability of passing through each node
            for position in range(nodes):
                node = lattice.order[position]
                mass[node] = np.exp(total - rest[node]) if node < len(weights.start) else 0.0
            events = width
            for position in range(nodes):
                node = lattice.order[position]
                for op in range(3):
                    if target[node, op] >= 0:
                        share[node, op] *= mass[node]
                        mass[u(target[node, op])] += share[node, op]
                        events += share[node, op] > floor
            if tallied + events > len(keys):
                return tallied
            for position in range(nodes):
                node = i64(lattice.order[position])
                if mass[node] <= floor:
                    continue
                i, j = divmod(node // width, len(other) + 1)
                for op in range(3):
                    if op == 0 and _is_last(target, node):
                        a, b, posterior = ANY, EPSILON, mass[node]
                    elif target[node, op] >= 0 and share[node, op] > floor:
                        a = one[i] if op != INSERT else EPSILON
                        b = other[j] if op != DELETE else EPSILON
                        posterior = share[node, op]
                    else:
                        continue
                    key = _key(i64(lattice.state[node]), a, b)
                    slot = _slot(tally_index, keys, key)
                    if tally_index[slot] < 0:
                        tally_index[slot], keys[tallied], counts[tallied] = tallied, key, 0.0
                        tallied += 1
                    counts[tally_index[slot]] += pair_counts[pair] * posterior
        costs[pair] = total
    return tallied
