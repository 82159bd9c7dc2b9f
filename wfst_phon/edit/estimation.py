"""The M-step for every Ristad-Yianilos variant: from expected counts to edit weights.

An edit's probability in state h factors as r(a | h) q(b | a, h), where a may be epsilon (an
insertion) or ANY (the end). That is the joint model. The conditional model (Oncina and Sebban 2006)
keeps q and r(epsilon | h), and gives every other a, and the end, 1 - r(epsilon | h). Both factors
are interpolated with the state's parent and, at a root, with the prior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import sum_by_key
from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import EPSILON, UNKNOWN
from wfst_phon.edit.prior import Prior
from wfst_phon.search.edit_weights import (
    ANY,
    EditWeights,
    depths,
    pack_keys,
    stored_cost,
    unpack_keys,
)
from wfst_phon.search.pair import Counts

_STATE_COUNT = 3.0  # a history expected less often than this gets no state of its own


@dataclass(frozen=True)
class Smoothing:
    """Absolute discounting and a Dirichlet prior.

    A discount near 1 stops a pair from being the evidence for its own alignment, much as leaving
    it out would.
    """

    discount: float
    strength: float
    floor: float  # smaller counts go wholly to the back-off, which keeps models sparse

    def interpolate(
        self, counts: np.ndarray, owner: np.ndarray, lower: np.ndarray, pooled: np.ndarray | bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Events' probabilities, owners' back-off weights, and which events have their own mass.

        `pooled` events leave all their mass to the back-off.
        """
        own = (counts > self.floor) & np.logical_not(pooled)
        kept = own * (counts - self.discount * np.minimum(counts, 1))
        total = np.bincount(owner, counts) + self.strength
        backoff = (np.bincount(owner, counts - kept) + self.strength) / total
        return kept / total[owner] + backoff[owner] * lower, backoff, own


SMOOTHED = Smoothing(discount=0.97, strength=5.0, floor=0.02)
UNSMOOTHED = Smoothing(discount=0.0, strength=1e-7, floor=1e-9)  # just enough to keep costs finite


class _Level(NamedTuple):
    """The estimates for all states of one depth, which those one deeper back off to."""

    keys: np.ndarray
    q: np.ndarray  # by key
    next_state: np.ndarray  # by key
    rows: np.ndarray  # the keys (state, a, ANY)
    r: np.ndarray  # by row, as in the joint model
    weight: np.ndarray  # by row, as in the model being trained


class Estimator:
    """Holds a model's shape (components and remembered histories) and fits its weights."""

    def __init__(
        self,
        prior: Prior,
        inputs: np.ndarray,
        tied: list[bool],
        conditional: bool,
        smoothing: Smoothing,
    ) -> None:
        """`inputs` holds the ids that can be read; `tied` has an entry for each component."""
        self.prior, self.inputs, self.tied = prior, inputs, np.array(tied)
        self.conditional, self.smoothing = conditional, smoothing
        self.start = np.arange(len(tied))
        self.parent = np.full(len(tied), -1)
        # The entries that lead to a longer history, sorted by key.
        self.steps = self.step_targets = np.empty(0, np.int64)

    def remember_more(self, counts: Counts, weights: EditWeights) -> None:
        """Extends each longest history by every edit that often follows it."""
        depth = depths(self.parent)
        state, a, _ = unpack_keys(counts.keys)
        often = (counts.values >= _STATE_COUNT) & (depth[state] == depth.max()) & (a != ANY)
        steps = counts.keys[often]
        # The state that the edit leads to now is the new history less its oldest edit.
        shorter = state[often]
        if depth.max() > 0:
            shorter = weights.next_state[np.searchsorted(weights.keys, steps)]
        closed = depth[shorter] == depth.max()
        steps, shorter = steps[closed], shorter[closed]
        self.steps = np.append(self.steps, steps)
        self.step_targets = np.append(self.step_targets, len(depth) + np.arange(len(steps)))
        self.parent = np.append(self.parent, shorter)
        if depth.max() == 0:  # "nothing yet" is a history too
            self.parent = np.append(self.parent, self.start)
            self.start = self.start + len(self.parent) - len(self.start)
        order = np.argsort(self.steps)
        self.steps, self.step_targets = self.steps[order], self.step_targets[order]
        if len(self.parent) >= ANY:
            raise Error(f"the model would have over {ANY:,} states; use a shorter --history")

    def estimate(self, counts: Counts) -> EditWeights:
        roots = len(self.start)
        by_depth = self._counts_by_depth(counts)
        column, totals, base = self._fit_prior(by_depth[0])
        final, backoff = np.ones(len(self.parent)), np.ones(len(self.parent))
        entries = []
        above: _Level | None = None
        for keys, values in by_depth:
            state, a, b = unpack_keys(keys)
            rows, row_of = np.unique(keys | ANY, return_inverse=True)
            row_state, row_a, _ = unpack_keys(rows)
            row_counts = np.bincount(row_of, values)
            inserts, ends = row_a == EPSILON, row_a == ANY
            pooled: np.ndarray | bool = False
            if above is None:
                reads = ~inserts & ~ends
                lower_q, next_state, pooled = base, state, self.tied[state]
                lower_r = np.where(reads, 0.8 / len(self.inputs), 0.1)
                mean = np.bincount(row_state, row_counts * reads) / len(self.inputs)
                row_counts = np.where(reads & self.tied[row_state], mean[row_state], row_counts)
            else:
                at = np.searchsorted(above.keys, pack_keys(self.parent[state], a, b))
                row_at = np.searchsorted(above.rows, pack_keys(self.parent[row_state], row_a, ANY))
                lower_q, next_state, lower_r = above.q[at], above.next_state[at], above.r[row_at]

            q, row_backoff, listed = self.smoothing.interpolate(values, row_of, lower_q, pooled)
            r, state_backoff, _ = self.smoothing.interpolate(row_counts, row_state, lower_r, False)
            states, weight = row_state[ends], r
            if self.conditional:
                onward = 1 - np.bincount(row_state, r * inserts)[row_state]
                weight = np.where(inserts, r, np.maximum(onward, r))  # lest it round to zero
            final[states] = weight[ends]
            if above is None:
                scale = weight / totals[row_state, np.where(ends, EPSILON, row_a)]
            else:
                scale = weight / above.weight[row_at]
                backoff[states] = scale[ends] if self.conditional else state_backoff[states]

            steps = np.isin(keys, self.steps)
            next_state = next_state.copy()
            next_state[steps] = self.step_targets[np.searchsorted(self.steps, keys[steps])]
            listed = (listed | steps) & (a != ANY)
            entries.append((keys[listed], (weight[row_of] * q)[listed], next_state[listed]))
            scale *= row_backoff
            needed = ~ends & (stored_cost(scale) != stored_cost(backoff[row_state]))
            entries.append((rows[needed], scale[needed], row_state[needed]))
            above = _Level(keys, q, next_state, rows, r, weight)

        keys, probability, next_state = map(np.concatenate, zip(*entries, strict=True))
        order = np.argsort(keys)
        ended = np.searchsorted(by_depth[0].keys, pack_keys(np.arange(roots), ANY, EPSILON))
        shares = by_depth[0].values[ended] + self.smoothing.strength / 10
        return EditWeights(
            keys=keys[order],
            cost=stored_cost(probability[order]),
            next_state=next_state[order],
            parent=self.parent,
            backoff=stored_cost(backoff),
            final=stored_cost(final),
            start=self.start,
            start_cost=stored_cost(shares / shares.sum()),
            family=self.prior.family,
            group=self.prior.group,
            column=stored_cost(column),
        )

    def _counts_by_depth(self, counts: Counts) -> list[Counts]:
        """Each state's counts together with its descendants', roots first."""
        depth = depths(self.parent)
        states = np.arange(len(depth))
        needed = [  # events that must have an estimate even if they never happened
            self.steps,
            pack_keys(states, ANY, EPSILON),
            pack_keys(states, EPSILON, UNKNOWN),
            pack_keys(states[depth == 0, None], self.inputs, EPSILON).ravel(),
        ]
        keys = np.concatenate([counts.keys, *needed])
        values = np.append(counts.values, np.zeros(len(keys) - len(counts.keys)))
        key_depth = depth[unpack_keys(keys)[0]]
        levels: list[Counts] = []
        passed_up = Counts(keys[:0], values[:0])
        for level in range(depth.max(), -1, -1):
            here = key_depth == level
            found = Counts(
                *sum_by_key(
                    np.append(keys[here], passed_up.keys), np.append(values[here], passed_up.values)
                )
            )
            levels.insert(0, found)
            state, a, b = unpack_keys(found.keys)
            passed_up = Counts(pack_keys(self.parent[state], a, b), found.values)
        return levels

    def _fit_prior(self, counts: Counts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each root's column and totals, and the prior's q for each counted key."""
        state, a, b = unpack_keys(counts.keys)
        fits = []
        base = np.ones(len(state))
        for root, tied in enumerate(self.tied):
            mine = (state == root) & (a != ANY)
            edits = x, y, _ = a[mine], b[mine], counts.values[mine]
            if tied:
                column, total = self.prior.fit_tied(*edits, self.smoothing.strength / 10)
            else:
                column, total = self.prior.fit(*edits)
            base[mine] = column[self.prior.tier(x, y), y] / total[x]
            fits.append((column, total))
        return np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits]), base
