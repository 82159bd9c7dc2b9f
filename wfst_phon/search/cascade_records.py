"""What goes into the cascade's kernels, and what comes out."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.jit import helper, i64, u
from wfst_phon.search.chain import Chain

# How a line ended.
FOUND, NO_PATH, PRUNED, CROWDED, NEGATIVE_CYCLE = range(5)
# Why the kernel returned before the last line, if not to let Ctrl-C in.
LAYER_FULL, NODES_FULL, EDGES_FULL = 1, 2, 3

SILENT, ENDING = -1, -2  # as an edge's option: it reads no input, or leads to the last node

NODE = np.dtype([("back", np.int32), ("output", np.int32), ("option", np.int32)])
EDGE = np.dtype(
    [
        *((name, np.int32) for name in ("source", "target", "output", "option")),
        ("weight", np.float32),
    ]
)
LINE = np.dtype(
    [
        ("cost", np.float64),
        ("limit", np.float64),  # given: dearer paths may be pruned
        ("beam", np.float64),  # given: so may states this much dearer than their layer's best
        ("row", np.int64),  # given: which input
        ("status", np.int64),
        ("pruned", np.int64),
        ("reached", np.int64),  # the position at which the last paths died
        ("nodes", np.int64),
        ("size", np.int64),  # how many output symbols, or edges, were written
    ]
)
_LEVEL = np.dtype(
    [
        *((name, np.int64) for name in ("at", "end", "label", "symbol")),
        ("cost", np.float64),
        ("wanted", np.uint64),
    ]
)
# One of the lines that are searched side by side, with the place of its states in the layer.
_LANE = np.dtype(
    [(name, np.int64) for name in ("position", "last", "at", "count", "nodes", "winner")]
)
# A state's search for an arc that reads an option.
_QUERY = np.dtype(
    [*((name, np.int32) for name in ("state", "label", "at", "end")), ("cost", np.float64)]
)
LANES, _QUERIES = 32, 2048


# The layer that is being filled, and what else the walk keeps track of.
_LAYER = np.dtype(
    [
        ("at", np.int64),  # its place in `keys` and `costs`
        ("node", np.int64),  # the number of its first node
        ("size", np.int64),
        ("serial", np.int64),  # of its first state
        ("waiting", np.int64),  # how many states have been queued
        ("least", np.float64),
        ("ceiling", np.float64),  # dearer moves are pruned
        ("beam", np.float64),
        ("pruned", np.int64),
        ("skips", np.int64),  # whether the line has empty options
        ("written", np.int64),
        ("full", np.int64),
    ]
)


class Shape(NamedTuple):
    """What kind of search it is."""

    words: tuple  # as long as a search state, which makes that length a constant to the compiler
    stages: int
    lattice: bool
    bounded: bool


class Inputs(NamedTuple):
    """Line n has the positions `lines[n]:lines[n + 1]`, and position p the options likewise."""

    lines: np.ndarray
    positions: np.ndarray
    ids: np.ndarray  # by option; 0 reads nothing
    costs: np.ndarray  # by option
    symbols: np.ndarray  # by id: the chain's symbol, or `size of the vocabulary + id`


class Scratch(NamedTuple):
    layer: np.ndarray
    keys: np.ndarray  # two layers of search states
    costs: np.ndarray
    queue: np.ndarray
    queued: np.ndarray
    table: np.ndarray  # a hash table of serial numbers; those of earlier layers count as empty
    levels: np.ndarray  # by stage: the arcs that the current move has yet to try
    moved: np.ndarray  # by stage: the search state before it moves
    nodes: np.ndarray
    edges: np.ndarray  # empty unless lattices are wanted
    outputs: np.ndarray
    lanes: np.ndarray
    queries: np.ndarray
    lists: np.ndarray  # four lists of queries

    @classmethod
    def sized(cls, chain: Chain, layer: int, nodes: int, edges: int) -> "Scratch":
        words, stages = len(chain.start), len(chain.stages)
        return cls(
            np.empty(1, _LAYER),
            np.empty((2 * layer, words), np.uint64),
            np.empty(2 * layer),
            np.empty(layer, np.uint32),
            np.empty(layer, np.bool_),
            np.empty(2 * layer, np.int64),
            np.empty(stages, _LEVEL),
            np.empty((stages + 1, words), np.uint64),
            np.empty(nodes, NODE),
            np.empty(edges, EDGE),
            np.empty(2 * nodes, np.uint32),
            np.empty(LANES, _LANE),
            np.empty(_QUERIES, _QUERY),
            np.empty((4, _QUERIES + 1), np.uint32),
        )


@helper
def set_edge(
    edges: np.ndarray, at: int, source: int, target: int, output: int, option: int, weight: float
) -> None:
    """Writes an edge, if there is room for it."""
    if at < len(edges):
        edge = edges[u(at)]
        edge.source, edge.target, edge.weight = source, target, weight
        edge.output, edge.option = output, option


@helper
def trace(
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
