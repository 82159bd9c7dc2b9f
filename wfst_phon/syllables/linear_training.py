"""Trains the linear model: a softmax over each cluster's splits, by FTRL-Proximal.

FTRL (McMahan and others, 2013) gives most n-grams a weight of exactly 0, which keeps the machine
small. A penalty on the softmax's denominator keeps it near 1, so that a path's cost is near -log
p(boundaries | phones) and does not sway the other stages of a pipeline.
"""

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of, ranges
from wfst_phon.core.jit import kernel, u
from wfst_phon.syllables.alphabet import EDGE
from wfst_phon.syllables.linear import LONGEST, ORDER, Linear
from wfst_phon.syllables.words import Words

_RATE, _L1, _L2, _NORMALIZING = 0.25, 3.0, 1.0, 0.002
_FULL_SIZE = 40_000  # with fewer clusters than this, the L1 penalty shrinks in proportion
_CHUNK = 1 << 18  # clusters between chances for Ctrl-C


def train_linear(words: Words, iterations: int) -> Linear:
    classes, (before, after) = words.classes, words.gaps
    medial = (classes[before] != EDGE) & (classes[after] != EDGE)
    before, sizes = before[medial], (after - before)[medial]
    places, offsets = ranges(before + 1, sizes), offsets_of(sizes)
    codas = places - np.repeat(before + 1, sizes)
    onsets = np.repeat(sizes - 1, sizes) - codas

    # Feature 0 stands for none, the next few are the lengths, and the rest are n-grams.
    features = np.zeros((len(places), 2 + ORDER * (ORDER + 3) // 2), np.uint32)
    features[:, 0] = 1 + np.minimum(codas, LONGEST)
    features[:, 1] = 2 + LONGEST + np.minimum(onsets, LONGEST)
    first = count = 3 + 2 * LONGEST
    padded = np.pad(classes, ORDER)
    grams, crosses = np.zeros(len(padded) + 1, np.int64), np.zeros(len(padded) + 1, np.bool_)
    examples, column = [], 2
    for length in range(1, ORDER + 1):
        grams = distinct(grams[:-1] * words.alphabet.size + padded[length - 1 :])[1]
        crosses = crosses[:-1] | (length > 2 and padded[length - 2 : -1] == EDGE)
        for left in range(length + 1):
            starts = places + ORDER - left
            (rows,) = np.nonzero(~crosses[starts])
            kinds, which = distinct(grams[starts[rows]])
            features[rows, column] = count + which
            example = np.full((len(kinds), 3), (0, length, left), np.int32)
            example[which, 0] = starts[rows]
            examples.append(example)
            count, column = count + len(kinds), column + 1

    state, random = np.zeros((count, 4), np.float32), np.random.default_rng(0)
    penalty = _L1 * min(1, len(sizes) / _FULL_SIZE)
    scores, gold = np.empty(sizes.max()), words.begins[places]
    for _ in range(iterations):
        order = random.permutation(len(sizes))
        for at in range(0, len(order), _CHUNK):
            _learn(features, offsets, gold, order[at : at + _CHUNK], penalty, state, scores)

    costs = -state[:, 0]
    (kept,) = np.nonzero(costs[first:])
    start, lengths, lefts = np.concatenate(examples)[kept].T
    spelt = padded[start[:, None] + np.arange(ORDER)] * (np.arange(ORDER) < lengths[:, None])
    return Linear(spelt, lengths, lefts, costs[first:][kept], costs[1:first].reshape(2, -1))


@kernel
def _learn(
    features: np.ndarray,
    offsets: np.ndarray,
    gold: np.ndarray,
    order: np.ndarray,
    penalty: float,
    state: np.ndarray,
    scores: np.ndarray,
) -> None:
    """A feature's `state` is its weight, FTRL's z, and the root of its summed squared gradients."""
    for cluster in order:
        first, ways = offsets[cluster], offsets[cluster + 1] - offsets[cluster]
        best, total = -np.inf, 0.0
        for way in range(ways):
            score = 0.0
            for column in range(features.shape[1]):
                score += state[features[u(first + way), column], 0]
            scores[way], best = score, max(best, score)
        for way in range(ways):
            scores[way] = np.exp(scores[way] - best)
            total += scores[way]
        excess = _NORMALIZING * (best + np.log(total))
        for way in range(ways):
            gradient = scores[way] / total * (1 + excess) - gold[first + way]
            if abs(gradient) < 1e-3:
                continue
            for column in range(features.shape[1]):
                feature = features[u(first + way), column]
                if feature:
                    weight, z, old = state[feature, 0], state[feature, 1], state[feature, 2]
                    new = np.sqrt(old * old + gradient * gradient)
                    z += gradient - (new - old) / _RATE * weight
                    shrunk = z - min(max(z, -penalty), penalty)
                    state[feature, 0] = -shrunk / (new / _RATE + _L2)
                    state[feature, 1], state[feature, 2] = z, new
