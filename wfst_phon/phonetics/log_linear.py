"""The channel's arc probabilities: a softmax over the outputs of each state.

A state is a window (previous, current, next) of inventory rows, with epsilon for a word's edge or,
in the middle, for a gap. A feature joins a context, which is one value from each of the three, to
an outcome: a value of the output, or "the same as the current phone" in one dimension.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import is_packed
from wfst_phon.core.jit import kernel, u
from wfst_phon.phonetics.inventory import PRESENT, Inventory
from wfst_phon.search.edit_weights import UNIT, pack_keys, unpack_keys

MAX_WEIGHT = 1000.0
# An empty word has no phone to carry the cost of leaving its gap, so it is made to stay empty.
_EMPTY_WORD_INSERTION = 17.0
_NO_COUNTS = np.empty((0, 0))


class Weights(NamedTuple):
    """Context `n` has the features from `offsets[n]` to `offsets[n + 1]`."""

    contexts: np.ndarray  # ascending keys of three values
    offsets: np.ndarray
    outcomes: np.ndarray  # a value, or the number of values plus a dimension for "the same"
    weights: np.ndarray

    def check(self, inventory: Inventory) -> None:
        """Refuses arrays that the kernel could not index with."""
        values, size = inventory.values, len(inventory.names)
        ids = values, self.outcomes, np.array(unpack_keys(self.contexts))
        bounds = size, size + len(inventory.dimensions), size
        if not (
            values.shape == (len(inventory.symbols) + 3, len(inventory.dimensions))
            and all(array.dtype == np.int64 for array in (values, *self[:3]))
            and all(array.ndim == 1 for array in self)
            and all(0 <= a.min() <= a.max() < bound for a, bound in zip(ids, bounds, strict=True))
            and (np.diff(self.contexts) > 0).all()
            and len(self.offsets) == len(self.contexts) + 1
            and is_packed(self.offsets, len(self.outcomes))
            and self.weights.dtype == np.float64
            and self.weights.shape == self.outcomes.shape
            and (np.abs(self.weights) <= MAX_WEIGHT).all()
        ):
            raise ValueError("inconsistent weights")

    def templates(self, inventory: Inventory) -> np.ndarray:
        """The triples of dimensions that the contexts use."""
        dimensions = (inventory.dimension_of[values] for values in unpack_keys(self.contexts))
        return np.column_stack(unpack_keys(np.unique(pack_keys(*dimensions))))


def context_keys(values: np.ndarray, windows: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Each window's context under each template."""
    return pack_keys(*(values[windows[:, n, None], templates[:, n]] for n in range(3)))


class States:
    """Some windows, with the contexts of `weights` that hold in each."""

    def __init__(
        self, inventory: Inventory, weights: Weights, templates: np.ndarray, windows: np.ndarray
    ) -> None:
        self.inventory, self.weights = inventory, weights
        self.current = np.ascontiguousarray(windows[:, 1])
        keys = context_keys(inventory.values, windows, templates)
        found = np.searchsorted(weights.contexts, keys).clip(max=len(weights.contexts) - 1)
        self.active = np.ascontiguousarray(np.where(weights.contexts[found] == keys, found, -1))

    def costs(self, weights: np.ndarray) -> np.ndarray:
        """-log p(output | state), by state and inventory row."""
        costs = np.empty((len(self.current), len(self.inventory.values)))
        self._run(weights, _NO_COUNTS, costs, np.empty(0))
        return costs

    def loss(self, weights: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost of `counts`, which are shaped like `costs`, and its gradient."""
        gradient = np.zeros(len(weights))
        return self._run(weights, counts, np.empty((1, counts.shape[1])), gradient), gradient

    def _run(
        self, weights: np.ndarray, counts: np.ndarray, costs: np.ndarray, gradient: np.ndarray
    ) -> float:
        values = self.inventory.values
        scratch = np.empty(len(self.inventory.names) + values.shape[1]), np.empty(len(values))
        features = self.active, self.weights.offsets, self.weights.outcomes, weights
        return _softmax(values, self.current, *features, counts, costs, gradient, *scratch)


def gaps_left(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gaps whose leaving the phones' edits pay for, and which window pays for each.

    A phone pays for the gap before it, and the last phone for the gap after it too.
    """
    phones = np.flatnonzero(windows[:, 1])
    last = phones[windows[phones, 2] == 0]
    gaps = np.zeros((len(phones) + len(last), 3), np.int64)
    gaps[:, 0] = np.append(windows[phones, 0], windows[last, 1])
    gaps[: len(phones), 2] = windows[phones, 1]
    return gaps, np.append(phones, last)


def edit_costs(
    windows: np.ndarray, costs: np.ndarray, payers: np.ndarray, leaving: np.ndarray
) -> np.ndarray:
    """The windows' costs as the searches take them, given the cost of leaving each gap."""
    costs = costs + np.bincount(payers, leaving, len(costs))[:, None]
    costs[~windows.any(axis=1)] = _EMPTY_WORD_INSERTION + np.log(costs.shape[1])
    costs[windows[:, 1] == 0, 0] = 0
    return np.rint(costs * UNIT)


@kernel
def _softmax(
    values: np.ndarray,
    current: np.ndarray,
    active: np.ndarray,
    offsets: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    costs: np.ndarray,
    gradient: np.ndarray,
    by_outcome: np.ndarray,
    shares: np.ndarray,
) -> float:
    """Fills `costs` or, given `counts`, returns their cost and adds its gradient."""
    rows, dimensions = values.shape
    same = len(by_outcome) - dimensions
    loss = 0.0
    for state in range(len(current)):
        own = values[current[state]]
        outputs = rows if current[state] == rows - 1 else rows - 1  # only a stranger has a copy
        for outcome in range(len(by_outcome)):
            by_outcome[outcome] = 0
        for context in active[state]:
            if context >= 0:
                for feature in range(offsets[u(context)], offsets[u(context + 1)]):
                    by_outcome[u(outcomes[u(feature)])] += weights[u(feature)]
        for d in range(dimensions):
            by_outcome[u(own[d])] += by_outcome[same + d]
        scores = costs[0 if len(counts) else state]
        best, total = -np.inf, 0.0
        for b in range(outputs):
            score = 0.0
            for d in range(PRESENT, dimensions):
                score += by_outcome[u(values[b, d])]
            scores[b], best = score, max(best, score)
        for b in range(outputs):
            shares[b] = np.exp(scores[b] - best)
            total += shares[b]
        normalizer = best + np.log(total)
        for b in range(rows):
            scores[b] = normalizer - scores[b] if b < outputs else np.inf
        if len(counts) == 0:
            continue

        visits = 0.0
        for b in range(outputs):
            visits += counts[state, b]
            loss += counts[state, b] * scores[b]
        for outcome in range(same):
            by_outcome[outcome] = 0
        for b in range(outputs):
            excess = visits / total * shares[b] - counts[state, b]
            for d in range(PRESENT, dimensions):
                by_outcome[u(values[b, d])] += excess
        for d in range(dimensions):
            by_outcome[same + d] = by_outcome[u(own[d])]
        for context in active[state]:
            if context >= 0:
                for feature in range(offsets[u(context)], offsets[u(context + 1)]):
                    gradient[u(feature)] += by_outcome[u(outcomes[u(feature)])]
    return loss
