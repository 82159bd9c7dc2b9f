"""Training words as arrays: where their nuclei lie, and the consonant clusters between."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct_rows, offsets_of, ranges
from wfst_phon.core.batch import Batch
from wfst_phon.syllables.alphabet import EDGE, Alphabet

FOLDS = 10

Cluster = tuple[int, ...]


class Clusters(NamedTuple):
    """Each run of consonants, even an empty one, with the nucleus or `EDGE` on either side."""

    strings: list[Cluster]
    string: np.ndarray
    left: np.ndarray
    right: np.ndarray
    coda: np.ndarray  # how many of its consonants close the left syllable; -1 if not known
    fold: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Words:
    """Words end to end as classes, with `EDGE` around each. Every word has a nucleus."""

    alphabet: Alphabet
    classes: np.ndarray
    begins: np.ndarray  # whether a boundary is marked before this place

    @classmethod
    def of(cls, alphabet: Alphabet, phones: Batch, begins: np.ndarray) -> "Words":
        classes = alphabet.classes_of(phones.forms)[phones.ids]
        padded = np.insert(classes, phones.offsets, EDGE), np.insert(begins, phones.offsets, False)
        return cls(alphabet, *padded)

    @cached_property
    def gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """The places on either side of each cluster."""
        (places,) = np.nonzero(self.alphabet.is_nucleus[self.classes] | (self.classes == EDGE))
        return places[:-1], places[1:]

    def clusters(self, folds: int = 1) -> Clusters:
        """Counted by kind, with the words dealt into `folds`."""
        before, after = self.gaps
        left, right, sizes = self.classes[before], self.classes[after], after - before - 1
        runs = Batch([], [], self.classes[ranges(before + 1, sizes)], offsets_of(sizes))
        kinds, string = runs.distinct()
        marks = np.append(np.flatnonzero(self.begins), len(self.begins))
        mark = marks[np.searchsorted(marks, before + 1)]
        coda = np.select(
            [left == EDGE, right == EDGE, mark <= after], [0, sizes, mark - before - 1], -1
        )
        fold = np.cumsum(left == EDGE) % folds
        rows, which = distinct_rows([string, left, right, coda + 1, fold])
        strings = [tuple(part.tolist()) for part in np.split(kinds.ids, kinds.offsets[1:-1])]
        columns = (column[rows] for column in (string, left, right, coda, fold))
        return Clusters(strings, *columns, np.bincount(which))  # type: ignore[call-arg]


class Splits:
    """Each way to cut each cluster. One that is labelled, or at a word's edge, has only one."""

    def __init__(self, clusters: Clusters) -> None:
        sizes = np.array([len(string) + 1 for string in clusters.strings])
        ways = np.where(clusters.coda < 0, sizes[clusters.string], 1)
        self.clusters, self.offsets = clusters, offsets_of(ways)
        self.cluster = np.repeat(np.arange(len(ways)), ways)
        self.left, self.right = clusters.left[self.cluster], clusters.right[self.cluster]
        numbers: dict[Cluster, int] = {(): 0}
        halves = [
            [numbers.setdefault(half, len(numbers)) for half in (string[:cut], string[cut:])]
            for string in clusters.strings
            for cut in range(len(string) + 1)
        ]
        self.parts = list(numbers)
        first = offsets_of(sizes)[clusters.string] + np.maximum(clusters.coda, 0)
        self.coda, self.onset = np.array(halves)[ranges(first, ways)].T

    def expected(self, costs: np.ndarray) -> tuple[np.ndarray, float]:
        """Shares each cluster's count among its splits. Also returns the total log likelihood."""
        starts, counts = self.offsets[:-1], self.clusters.counts
        least = np.minimum.reduceat(costs, starts)
        odds = np.exp(least[self.cluster] - costs)
        totals = np.add.reduceat(odds, starts)
        return odds * (counts / totals)[self.cluster], float(counts @ (np.log(totals) - least))
