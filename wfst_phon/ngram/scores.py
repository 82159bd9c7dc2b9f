"""What a language model says of a text, word by word and in sum."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.ngram.table import NgramTable
from wfst_phon.ngram.vocabulary import with_tags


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
    """Arrays that run beside `tokens.ids`, the sentences with their tags."""

    def __init__(self, table: NgramTable, sentences: Batch) -> None:
        self._trie, self.tokens = table.trie, with_tags(sentences)
        self._ids = table.trie.vocabulary.encode(self.tokens)
        self.costs, self._nodes = table.walk(self._ids, self.tokens.offsets)

    @property
    def lengths(self) -> np.ndarray:
        """Of the n-gram that gave each cost."""
        return self._trie.lengths(self._nodes)

    @property
    def is_unknown(self) -> np.ndarray:
        return self._ids == self._trie.vocabulary.unknown

    def totals(self) -> np.ndarray:
        return np.add.reduceat(self.costs, self.tokens.offsets[:-1])

    def perplexity(self) -> Perplexity:
        vocabulary, sizes = self._trie.vocabulary, self.tokens.lengths
        counted = np.repeat(sizes > 2, sizes) & (self._ids != vocabulary.start)
        sentences, unknown = int((counted & (self._ids == vocabulary.end)).sum()), self.is_unknown
        costs = (float(self.costs[part].sum()) for part in (counted, counted & ~unknown))
        return Perplexity(sentences, int(counted.sum()) - sentences, int(unknown.sum()), *costs)

    def records(self) -> Iterator[dict[str, Any]]:
        """For each sentence, lists that leave out the opening tag."""
        columns = {"costs": self.costs, "ngrams": self.lengths, "unknown": self.is_unknown}
        lists = {name: column.tolist() for name, column in columns.items()}
        for words, (a, b) in zip(self.tokens, pairwise(self.tokens.offsets.tolist()), strict=True):
            yield {"words": words[1:], **{name: own[a + 1 : b] for name, own in lists.items()}}


def _per(cost: float, tokens: int) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp(cost / tokens)) if tokens else np.nan
