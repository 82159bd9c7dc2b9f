"""How likely a string of phones is as a new word."""

import numpy as np

from wfst_phon.core.batch import Batch

_SMOOTHING = 20.0  # how many sightings the phones' own frequencies count for, in each context


def _steps(words: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of neighbours, with 0 at both ends of a word."""
    return np.insert(words.ids, words.offsets[:-1], 0), np.insert(words.ids, words.offsets[1:], 0)


def phone_bigrams(words: Batch) -> np.ndarray:
    """p(next | phone) in these words, by their batch's ids."""
    counts = np.zeros((len(words.forms), len(words.forms)))
    np.add.at(counts, _steps(words), 1)
    alone = counts.sum(axis=0) + 1
    counts += _SMOOTHING * alone / alone.sum()
    counts[0, 0] = 0
    return counts / counts.sum(axis=1, keepdims=True)


def spelling_chances(words: Batch, bigrams: np.ndarray) -> np.ndarray:
    return np.multiply.reduceat(bigrams[_steps(words)], words.offsets[:-1] + np.arange(len(words)))
