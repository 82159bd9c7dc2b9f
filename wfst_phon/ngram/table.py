"""The numbers of a back-off model: a cost for each n-gram, a back-off cost for each history."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wfst_phon.ngram.index import Index
from wfst_phon.ngram.lookup import LANES, scratch, step, walk
from wfst_phon.ngram.trie import Trie

LN10 = math.log(10)
IMPOSSIBLE = np.float32(99 * LN10)  # ARPA files write probability zero as -99
UNLISTED = np.float32(100 * LN10)  # the cost of a word that the model lacks, as in KenLM


@dataclass(frozen=True, eq=False)
class NgramTable:
    trie: Trie
    cost: np.ndarray  # float32 by node; infinite for probability zero
    backoff: np.ndarray  # float32 by history

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.trie.word, self.trie.first, self.trie.suffix, self.backoff

    @cached_property
    def index(self) -> Index:
        return Index(self.trie, self.cost, self.backoff)

    def select(self, wanted: np.ndarray, order: int | None = None) -> "NgramTable":
        """See `Trie.select`. No weight changes."""
        trie, nodes = self.trie.select(wanted, order)
        return NgramTable(trie, self.cost[nodes], self.backoff[nodes[: trie.histories]])

    def step(self, nodes: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost of each word after its node, and the n-gram that gave it."""
        nodes, costs = nodes.astype(np.int32), np.empty(len(nodes))
        step(*self._arrays, nodes, words.astype(np.int32), costs, scratch())
        return costs + self.cost[nodes], nodes

    def lower_costs(self, nodes: np.ndarray | slice) -> np.ndarray:
        """What the last word of each n-gram costs once its history has backed off."""
        return self.step(self.trie.suffix[self.trie.parent[nodes]], self.trie.word[nodes])[0]

    def walk(self, words: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost of each word of packed sentences, and the n-gram that gave it."""
        nodes, costs = np.empty(len(words), np.int32), np.empty(len(words))
        text = self.trie.vocabulary.start, words, offsets
        walk(*self._arrays, self.cost, *text, nodes, costs, scratch(), np.empty(LANES))
        return costs, nodes
