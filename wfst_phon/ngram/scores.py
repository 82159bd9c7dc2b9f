"""What a language model says of a text, word by word and in sum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wfst_phon.ngram.table import NgramTable


class Perplexity(NamedTuple):
    """Totals over a text, without its empty sentences."""

    sentences: int = 0
    words: int = 0
    unknown: int = 0  # of those words
    cost: float = 0.0
    known_cost: float = 0.0  # without the unknown words' own costs

    @classmethod
    def of(cls, parts: Sequence["Perplexity"]) -> "Perplexity":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def perplexity(self) -> float:
        """Per word and sentence end."""
        return _per(self.cost, self.words + self.sentences)

    @property
    def known_perplexity(self) -> float:
        """Leaving out unknown words."""
        return _per(self.known_cost, self.words - self.unknown + self.sentences)

    def __str__(self) -> str:
        return (
            f"perplexity {self.perplexity:.6g}, or {self.known_perplexity:.6g} without unknown "
            f"words (sentences {self.sentences:,}, words {self.words:,}, unknown {self.unknown:,})"
        )


class WordScores:
    """Arrays with a place for each word and tag. Sentence n is `offsets[n]:offsets[n + 1]`."""

    def __init__(
        self, table: NgramTable, ids: np.ndarray, offsets: np.ndarray, indexed: bool
    ) -> None:
        self._table, self._vocabulary = table, table.trie.vocabulary
        self._ids, self.offsets = ids, offsets
        self.costs = table.index.costs(ids, offsets) if indexed else table.walk(ids, offsets)[0]

    @property
    def lengths(self) -> np.ndarray:
        """Of the n-gram that gave each cost."""
        return self._table.trie.lengths(self._table.walk(self._ids, self.offsets)[1])

    @property
    def is_unknown(self) -> np.ndarray:
        return self._ids == self._vocabulary.unknown

    def totals(self) -> np.ndarray:
        """Each sentence's cost."""
        return np.add.reduceat(self.costs, self.offsets[:-1])

    def perplexity(self) -> Perplexity:
        """Totals over the text."""
        empty = self.offsets[1:][np.diff(self.offsets) == 2] - 1
        costs, unknown = self.costs.copy(), self.is_unknown
        costs[empty] = 0
        cost = float(costs.sum())
        costs[unknown] = 0
        tags = self._vocabulary.start, self._vocabulary.end
        starts, ends = (int(np.count_nonzero(self._ids == tag)) for tag in tags)
        counts = ends - len(empty), len(costs) - starts - ends, int(np.count_nonzero(unknown))
        return Perplexity(*counts, cost, float(costs.sum()))


def _per(cost: float, tokens: int) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(cost / tokens)) if tokens else np.nan
