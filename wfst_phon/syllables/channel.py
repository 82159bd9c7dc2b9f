"""Ananthakrishnan's noisy channel (2004), which adds an onset and a coda to each given nucleus.

    p(onset | previous nucleus, nucleus) = a1 f(onset | previous nucleus, nucleus)
                                         + a2 f(onset | nucleus) + a3 p(onset | nucleus)

and likewise for codas, with the next nucleus. f is a relative frequency. The last term chooses
whether the cluster is empty, and then draws one of the commonest under any nucleus, or spells it
phone by phone. A term whose context is unseen drops out, and the other weights are scaled up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct, distinct_rows
from wfst_phon.syllables.alphabet import EDGE, Alphabet
from wfst_phon.syllables.tables import ANY, UNLISTED, Table, Tables, parents, with_prefixes
from wfst_phon.syllables.words import FOLDS, Cluster, Splits, Words

_FIRST_WEIGHTS = 0.7, 0.2, 0.1
_WEIGHT_STEPS = 30
# Clusters at a word's edge are unlike those within, so they count for little once there are labels.
_EDGE_COUNT = 0.001
_COMMON, _SPELT = 100, 0.1  # how many clusters the last term draws from, and how often it spells


def train_channel(
    words: Words, weights: Sequence[float] | None, iterations: int
) -> tuple[Tables, dict[str, Any]]:
    """EM from equiprobable splits; labelled clusters have one split, so one step counts them.

    Unless `weights` are given, each step also fits them, scoring every fold of the words by the
    tables of the other folds. On the tables' own data, the first weight would go to 1.
    """
    splits = Splits(words.clusters(FOLDS if weights is None else 1))
    sides = [
        _Side(words.alphabet, splits, splits.left, splits.right, splits.coda, weights),
        _Side(words.alphabet, splits, splits.right, splits.left, splits.onset, weights),
    ]
    discount = _EDGE_COUNT if words.begins.any() else 1
    scale = np.where((splits.left == EDGE) | (splits.right == EDGE), discount, 1)
    counts, history = splits.expected(np.zeros(len(splits.cluster)))[0], []
    for _ in range(iterations):
        costs = np.zeros(len(counts))
        for side in sides:
            costs[side.rows] += side.estimate((counts * scale)[side.rows], fit=weights is None)
        counts, likelihood = splits.expected(costs)
        history.append(round(likelihood, 3))
    codas, onsets = sides
    return Tables(codas.table(), onsets.table(), initial=True), {
        "coda_weights": codas.weights.round(6).tolist(),
        "onset_weights": onsets.weights.round(6).tolist(),
        "log_likelihood": history,
    }


def phone_counts(clusters: list[Cluster], counts: np.ndarray, size: int) -> np.ndarray:
    """How often each class occurs, given how often each cluster does."""
    flat = np.array([phone for cluster in clusters for phone in cluster], np.int64)
    return np.bincount(flat, np.repeat(counts, [*map(len, clusters)]), size)


def spelt(clusters: list[Cluster], phones: np.ndarray) -> np.ndarray:
    """The sum of each cluster's phones' costs."""
    costs = phones.tolist()
    return np.array([sum(costs[phone] for phone in cluster) for cluster in clusters], np.float64)


class _Side:
    """The distribution of codas or of onsets. An event is that half of one split."""

    def __init__(
        self,
        alphabet: Alphabet,
        splits: Splits,
        own: np.ndarray,
        other: np.ndarray,
        part: np.ndarray,
        weights: Sequence[float] | None,
    ) -> None:
        self.alphabet, self.weights = alphabet, np.array(weights or _FIRST_WEIGHTS)
        (self.rows,) = np.nonzero(own != EDGE)
        used, which = distinct(part[self.rows])
        self.clusters = with_prefixes(splits.parts[number] for number in used.tolist())
        numbers = {cluster: number for number, cluster in enumerate(self.clusters)}
        self.cluster = np.array([numbers[splits.parts[number]] for number in used.tolist()])[which]
        self.own, self.other = own[self.rows], other[self.rows]
        self.fold = splits.clusters.fold[splits.cluster[self.rows]]
        self.groups = _groups(self.own, self.other, self.cluster)

    def estimate(self, counts: np.ndarray, fit: bool) -> np.ndarray:
        """Takes the events' expected counts, and returns their new costs."""
        self.counts = counts
        size, totals = self.alphabet.size, np.bincount(self.cluster, counts, len(self.clusters))
        seen = phone_counts(self.clusters, totals, size)
        filled = np.bincount(self.own, counts * (self.cluster > 0), size)
        self.filled = (filled + 1) / (np.bincount(self.own, counts, size) + 2)
        self.stop = (filled.sum() + 1) / (seen.sum() + 2)
        shares = (seen + 1) / (seen + 1)[self.alphabet.consonants].sum()
        self.phones = -np.log(shares * (1 - self.stop))
        self.spelling = np.exp(-spelt(self.clusters, self.phones))
        totals[0] = totals[np.argsort(-totals[1:], kind="stable")[_COMMON:] + 1] = 0
        self.common = totals * (1 - _SPELT) / (totals.sum() + 1)
        simple = self._simple(self.own, self.cluster)
        sums = [np.bincount(group, counts)[group] for group in self.groups]
        if fit:
            folded = (group * FOLDS + self.fold for group in self.groups)
            own = [np.bincount(group, counts)[group] for group in folded]
            self._fit(*_terms([a - b for a, b in zip(sums, own, strict=True)], simple))
        return -np.log(self._mixed(*_terms(sums, simple)))

    def table(self) -> Table:
        entries = [np.stack([self.own, self.other, self.cluster], axis=1)]
        shorter = parents(self.clusters)
        common = with_prefixes(self.clusters[n] for n in np.flatnonzero(self.common))
        everywhere = [UNLISTED, *map(self.clusters.index, common)]
        while (grown := entries[-1][entries[-1][:, 2] > 0]).size:
            grown[:, 2] = shorter[grown[:, 2]]
            entries.append(grown[distinct_rows(grown.T)[0]])
        pairs = np.concatenate(entries)
        alone = np.stack(np.broadcast_arrays(pairs[:, 0], ANY, pairs[:, 2]), axis=1)
        last = [
            (nucleus, ANY, cluster) for nucleus in self.alphabet.nuclei for cluster in everywhere
        ]
        every = np.concatenate([pairs, alone, last])
        kinds = distinct_rows(every.T + 1)[0]
        counts = np.append(self.counts, np.zeros(len(every) - len(self.counts)))
        sums = [np.bincount(group, counts)[group][kinds] for group in _groups(*every.T + 1)]
        own, _, cluster = every[kinds].T
        spelling = np.append(self.spelling, 1)[cluster]
        terms, known = _terms(sums, self._simple(own, cluster))
        known[0] = True  # entries are for seen contexts; `novel` makes up for the others
        costs = -np.log(self._mixed(terms, known) / spelling)
        # An unseen nucleus has only its last term, which `novel` must leave as it is.
        novel = float(np.log(self.weights[1:].sum()))
        costs[~known[1]] += np.log(self.weights[2] / self.weights[::2].sum()) - novel
        return Table(self.clusters, self.phones, every[kinds], costs, novel)

    def _simple(self, own: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """The last term. For `UNLISTED`, it lacks the phones' probabilities."""
        odds = (1 - self.common.sum()) * self.stop / (1 - self.stop)
        drawn = np.append(self.common + odds * self.spelling, odds)[cluster]
        return np.where(cluster == 0, 1 - self.filled[own], self.filled[own] * drawn)

    def _mixed(self, terms: np.ndarray, known: np.ndarray) -> np.ndarray:
        return self.weights @ terms / (self.weights @ known)

    def _fit(self, terms: np.ndarray, known: np.ndarray) -> None:
        """EM for the weights, on the held-out events that all three terms can score."""
        terms, counts = terms[:, known[0]], self.counts[known[0]]
        for _ in range(_WEIGHT_STEPS):
            shares = self.weights * (terms @ (counts / (self.weights @ terms))) + _FIRST_WEIGHTS
            self.weights = shares / shares.sum()


def _groups(own: np.ndarray, other: np.ndarray, cluster: np.ndarray) -> list[np.ndarray]:
    """Numbers events by what the two relative frequencies count, above and below the line."""
    keys = [own, other, cluster], [own, other], [own, cluster], [own]
    return [distinct_rows(columns)[1] for columns in keys]


def _terms(sums: list[np.ndarray], simple: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The three terms for each event, and whether each one's context has been seen."""
    above, below = np.array([*sums[::2], simple]), np.array([*sums[1::2], np.ones(len(simple))])
    known = below > 1e-6
    return np.maximum(above, 0) * known / np.maximum(below, 1e-6), known
