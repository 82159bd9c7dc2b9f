"""The one representation of edit models, which the searches and `to_fst()` both read.

An edit reads input `a` and writes output `b`, either of which may be epsilon. Its cost and next
state are found as in a back-off n-gram model:

1. If (state, a, b) is listed, that entry answers.
2. Otherwise pay the entry (state, a, ANY) or, lacking that, the state's `backoff`, and ask the
   state's parent.
3. A root, which has no parent, adds `column[root, tier, b]` and stays where it is. The tier is SAME
   if a is b, KIN if they share a `family`, and otherwise a's `group`.

An input may carry a context's id in its high bits. If (state, context, b) is listed, that entry
comes before all these. A joker or a boundary has fixed costs, which come first of all.

So memory follows the edits seen in training, and never the square of the alphabet. Ids past the
last symbol are symbols that the model does not know: they cost what UNKNOWN costs.

Costs are whole numbers of millionths, held in floats. Sums of them are exact, so equally good paths
tie exactly, whatever the order of addition.
"""

from typing import NamedTuple

import numpy as np

UNIT = 1e6  # stored units in a cost of 1
MAX_COST = 1e5

SUBSTITUTE, DELETE, INSERT = range(3)  # also the order of preference between tied paths

BITS = 21
ANY = (1 << BITS) - 1  # also the bound on the number of states and of symbols

CONTEXT_SHIFT = 32
STRANGER, JOKER, BOUNDARY = range(1 << 30, (1 << 30) + 3)  # ids that no symbol table reaches
TWIN = 1 << 29  # plus an output's id: that symbol as an input, on which side it is unknown
BOUNDARY_COST = 0.5  # of inserting or deleting one

KIN, SAME = -2, -1  # the last two tiers, after one for each group


class EditWeights(NamedTuple):
    """S states, of which the first K are roots; n symbol ids; E listed entries."""

    keys: np.ndarray  # (E,) int64, from pack_keys, ascending
    cost: np.ndarray  # (E,) float64
    next_state: np.ndarray  # (E,) int64
    parent: np.ndarray  # (S,) int64; -1 for a root, otherwise an earlier state
    backoff: np.ndarray  # (S,) float64
    final: np.ndarray  # (S,) float64
    start: np.ndarray  # (K,) int64
    start_cost: np.ndarray  # (K,) float64
    family: np.ndarray  # (n,) int64
    group: np.ndarray  # (n,) int64
    column: np.ndarray  # (K, groups + 2, n) float64


def pack_keys(state: np.ndarray | int, a: np.ndarray | int, b: np.ndarray | int) -> np.ndarray:
    return np.asarray(state, np.int64) << 2 * BITS | np.asarray(a, np.int64) << BITS | b


def unpack_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return keys >> 2 * BITS, keys >> BITS & ANY, keys & ANY


def stored_cost(probability: np.ndarray) -> np.ndarray:
    return np.rint(-UNIT * np.log(probability)) + 0.0  # adding zero turns -0 into 0


def depths(parent: np.ndarray) -> np.ndarray:
    """How many edits each state remembers."""
    depth = np.zeros(len(parent), np.int64)
    above = parent
    while (above >= 0).any():
        depth += above >= 0
        above = np.where(above >= 0, parent[above], -1)
    return depth


def plain_weights(
    size: int, keys: np.ndarray, costs: np.ndarray, *, default: float, match: float, end: float = 0
) -> EditWeights:
    """One state over `size` symbol ids, where unlisted edits cost `default`, or `match`."""
    order = np.argsort(keys)
    column = np.full((1, 3, size), np.rint(default * UNIT))
    column[0, SAME] = np.rint(match * UNIT)
    return EditWeights(
        keys=keys[order],
        cost=np.rint(costs[order] * UNIT),
        next_state=np.zeros(len(keys), np.int64),
        parent=np.full(1, -1),
        backoff=np.zeros(1),
        final=np.full(1, np.rint(end * UNIT)),
        start=np.zeros(1, np.int64),
        start_cost=np.zeros(1),
        family=np.arange(size),
        group=np.zeros(size, np.int64),
        column=column,
    )


def is_sound(weights: EditWeights, size: int, max_depth: int) -> bool:
    """Whether kernels can index these arrays safely, given `size` symbol ids."""
    w = weights
    entries, states, roots = w.keys.size, w.parent.size, w.start.size
    tiers = w.column.shape[1] if w.column.ndim == 3 else 0
    shapes = [(entries,)] * 3 + [(states,)] * 3 + [(roots,)] * 2 + [(size,)] * 2
    if [array.shape for array in w] != [*shapes, (roots, tiers, size)]:
        return False
    ids = (w.keys, w.next_state, w.parent, w.start, w.family, w.group)
    costs = (w.cost, w.backoff, w.final, w.start_cost, w.column)
    if any(a.dtype != np.int64 for a in ids) or any(a.dtype != np.float64 for a in costs):
        return False

    def within(array: np.ndarray, low: float, bound: np.ndarray | float) -> bool:
        return bool(((low <= array) & (array < bound)).all())

    if not (
        0 < roots <= states < ANY
        and size < ANY
        and within(w.parent[:roots], -1, 0)
        and within(w.parent[roots:], 0, np.arange(roots, states))
        and within(w.next_state, 0, states)
        and within(w.start, 0, states)
        and within(w.group, 0, tiers - 2)
        and within(w.keys[:-1], 0, w.keys[1:])
        and all(within(np.abs(array), 0, MAX_COST * UNIT + 1) for array in costs)
    ):
        return False
    above = w.parent
    for _ in range(max_depth):
        above = np.where(above >= 0, w.parent[above], -1)
    return bool((above < 0).all())
