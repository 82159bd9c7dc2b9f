"""A lexicon's entries as two tries: one read forwards, and one backwards."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.jit import kernel, u

BACKWARDS = 1  # the backward trie's root; the forward one's is node 0
WEIGHT_STEP = 1024  # `least` is in steps of this many stored units, rounded down

NODE = np.dtype(
    [
        ("below", np.uint64),  # bit `label % 64` is set for each label under this node
        ("label", np.uint32),
        ("first", np.uint32),  # the children are the nodes from `first` up to `end`
        ("end", np.uint32),
        ("entry", np.int32),  # the first entry that ends here, or -1
        ("least", np.int32),  # the least weight of an entry here or below
        ("shortest", np.uint16),  # how many more symbols such an entry may have
        ("longest", np.uint16),
    ]
)


class Tries(NamedTuple):
    nodes: np.ndarray  # a parent comes before its children
    next_entry: np.ndarray  # by entry: the next with the same symbols, or -1
    weights: np.ndarray  # by entry, in stored units


def build_tries(
    labels: np.ndarray, offsets: np.ndarray, weights: np.ndarray, directions: int = 2
) -> Tries:
    """Labels are from 1 up. Takes time linear in their number."""
    entries, size = len(weights), int(labels.max(initial=0)) + 1
    nodes = np.zeros(directions * len(labels) + 2, NODE)  # untouched pages take no memory
    next_entry = np.full(entries, -1, np.int32)
    scratch = np.empty((3, entries), np.uint32), np.zeros((2, size), np.uint32)
    stack = np.empty((entries + 1, 4), np.int64)
    used = 2
    for root in range(directions):
        used = _grow(labels, offsets, root, nodes, used, next_entry, *scratch, stack)
    tries = Tries(nodes[:used], next_entry, weights)
    _summarise(*tries)
    return tries


@kernel
def _grow(
    labels: np.ndarray,
    offsets: np.ndarray,
    root: int,
    nodes: np.ndarray,
    used: int,
    next_entry: np.ndarray,
    by_entry: np.ndarray,
    by_label: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Groups each node's entries by their next label. Depth first, so a branch stays in cache."""
    order, copy, following = by_entry[0], by_entry[1], by_entry[2]
    count, place = by_label[0], by_label[1]
    for entry in range(len(order)):
        order[entry] = entry
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, 0, len(order), 0
    waiting = 1
    while waiting:
        waiting -= 1
        node = nodes[stack[waiting, 0]]
        low, high, depth = stack[waiting, 1], stack[waiting, 2], stack[waiting, 3]
        if high - low == 1:  # most nodes lie on a tail that one entry has to itself
            entry = order[u(low)]
            start, end = offsets[u(entry)], offsets[u(entry + 1)]
            for at in range(depth, end - start):
                node.first, node.end, node.entry = used, used + 1, -1
                node, used = nodes[u(used)], used + 1
                node.label = labels[u(end - 1 - at if root else start + at)]
            node.first, node.end, node.entry = used, used, entry
            continue
        node.first, node.entry, last = used, -1, -1
        for at in range(low, high):
            entry = copy[u(at)] = order[u(at)]
            start, end = offsets[u(entry)], offsets[u(entry + 1)]
            if end - start == depth:
                following[u(at)] = 0
                if last < 0:
                    node.entry = entry
                else:
                    next_entry[last] = entry
                last = entry
                continue
            label = following[u(at)] = labels[u(end - 1 - depth if root else start + depth)]
            if count[label] == 0:
                nodes[used].label = label
                used += 1
            count[label] += 1
        node.end, start = used, low
        for child in range(node.first, used):
            label = nodes[child].label
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 3] = child, start, depth + 1
            place[label] = start
            start = stack[waiting, 2] = start + count[label]
            count[label] = 0
            waiting += 1
        for at in range(low, high):
            label = following[u(at)]
            if label:
                order[place[label]] = copy[u(at)]
                place[label] += 1
    return used


@kernel
def _summarise(nodes: np.ndarray, next_entry: np.ndarray, weights: np.ndarray) -> None:
    for number in range(len(nodes) - 1, -1, -1):
        node = nodes[number]
        node.least, node.shortest = 1 << 30, 0 if node.entry >= 0 else 1 << 15
        entry = node.entry
        while entry >= 0:
            node.least = min(node.least, weights[entry] // WEIGHT_STEP)
            entry = next_entry[entry]
        for at in range(node.first, node.end):
            child = nodes[at]
            node.below |= child.below | u(1) << u(child.label & 63)
            node.least = min(node.least, child.least)
            node.shortest = min(node.shortest, child.shortest + 1)
            node.longest = max(node.longest, child.longest + 1)
