"""A set of n-grams as a tree in flat arrays, and the walks over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.jit import helper, i64, kernel, u
from wfst_phon.ngram.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Trie:
    """A node is an n-gram. Nodes are numbered by length, then alphabetically.

    Node 0 is the empty history, and every word is a unigram whose node is the word's id. Nodes
    below the top order are the histories.
    """

    vocabulary: Vocabulary
    levels: list[int]  # n-grams of length n are the nodes from levels[n] to levels[n + 1]
    word: np.ndarray  # by node, its last word
    first: np.ndarray  # history h has the children from first[h] to first[h + 1]
    suffix: np.ndarray  # by node, its longest proper suffix that is a node

    @classmethod
    def linked(
        cls, vocabulary: Vocabulary, levels: list[int], word: np.ndarray, parent: np.ndarray
    ) -> "Trie":
        """From each node's last word and parent."""
        first = 1 + offsets_of(np.bincount(parent[1:], minlength=levels[-2])).astype(np.int32)
        word, suffix = word.astype(np.int32, copy=False), np.zeros(len(word), np.int32)
        _link(word, first, suffix)
        return cls(vocabulary, levels, word, first, suffix)

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, ngrams: Sequence[np.ndarray]
    ) -> tuple["Trie", list[np.ndarray]]:
        """From a table of word ids for each order, adding missing prefixes.

        Also returns the node of every row.
        """
        size = len(vocabulary)
        levels, words, parents = [0, 1, size], [np.arange(size)], [np.zeros(size, np.int64)]
        nodes = [rows[:, 0].astype(np.int64) for rows in ngrams]
        for column in range(1, len(ngrams)):
            longer = range(column, len(ngrams))
            keys = np.concatenate([nodes[n] * size + ngrams[n][:, column] for n in longer])
            kinds, which = np.unique(keys, return_inverse=True)
            cuts = np.cumsum([len(nodes[n]) for n in longer])
            nodes[column:] = np.split(which + levels[-1], cuts[:-1])
            levels.append(levels[-1] + len(kinds))
            words.append(kinds % size)
            parents.append(kinds // size)
        trie = cls.linked(vocabulary, levels, np.concatenate(words), np.concatenate(parents))
        return trie, nodes

    def __len__(self) -> int:
        return self.levels[-1]

    @property
    def order(self) -> int:
        return len(self.levels) - 2

    @property
    def histories(self) -> int:
        return self.levels[-2]

    def level(self, length: int) -> slice:
        return slice(self.levels[length], self.levels[length + 1])

    @cached_property
    def parent(self) -> np.ndarray:
        children = np.diff(self.first)
        children[0] += 1  # the root stands in as its own parent
        return np.repeat(np.arange(self.histories, dtype=np.int32), children)

    def rows(self, length: int) -> np.ndarray:
        """The n-grams of one length, as a table of word ids."""
        nodes = np.arange(self.levels[length], self.levels[length + 1])
        table = np.empty((len(nodes), length), np.int32)
        for column in reversed(range(length)):
            table[:, column], nodes = self.word[nodes], self.parent[nodes]
        return table

    def select(self, wanted: np.ndarray, order: int | None = None) -> tuple["Trie", np.ndarray]:
        """The wanted nodes up to `order`, with prefixes and unigrams; and their old numbers."""
        order = order or self.order
        kept = wanted[: self.levels[order + 1]].copy()
        kept[: self.levels[2]] = True
        for length in range(order, 2, -1):
            kept[self.parent[self.level(length)][kept[self.level(length)]]] = True
        nodes, renumber = np.flatnonzero(kept), np.cumsum(kept, dtype=np.int32) - 1
        levels = np.searchsorted(nodes, self.levels[: order + 2]).tolist()
        parent = renumber[self.parent[nodes]]
        return Trie.linked(self.vocabulary, levels, self.word[nodes], parent), nodes

    def is_sound(self) -> bool:
        """Whether arrays from outside are safe to walk."""
        size, levels, first = len(self.vocabulary), self.levels, self.first
        if not (
            levels[:3] == [0, 1, size]
            and levels == sorted(levels)
            and len(self.word) == len(self.suffix) == len(self)
            and len(first) == self.histories + 1
            and first[levels[:-1]].tolist() == levels[1:]
            and (first[:-1] <= first[1:]).all()
            and (self.word[:size] == np.arange(size)).all()
            and 0 < self.word[1:].min() <= self.word.max() < size
            and self.suffix.min() == self.suffix[0] == 0
        ):
            return False
        rising = np.append(self.word[:-1] < self.word[1:], True)
        rising[first - 1] = True
        lengths = range(1, self.order + 1)
        shorter = (self.suffix[self.level(n)].max(initial=0) < levels[n] for n in lengths)
        return bool(rising.all() and all(shorter))


@helper
def _child(word: np.ndarray, first: np.ndarray, node: int, wanted: int) -> int:
    """The node that extends `node` by a word, or 0."""
    if node == 0:
        return wanted
    at = i64(first[u(node)])
    size = first[u(node + 1)] - at
    if size == 0:
        return 0
    while size > 1:
        half = size >> 1
        at += half if word[u(at + half)] <= wanted else 0
        size -= half
    return at if word[u(at)] == wanted else 0


@kernel
def _link(word: np.ndarray, first: np.ndarray, suffix: np.ndarray) -> None:
    for history in range(1, len(first) - 1):
        for node in range(first[history], first[history + 1]):
            shorter = i64(suffix[history])
            while True:
                found = _child(word, first, shorter, i64(word[u(node)]))
                if found:
                    break
                shorter = i64(suffix[u(shorter)])
            suffix[u(node)] = found


@kernel
def step(
    word: np.ndarray,
    first: np.ndarray,
    suffix: np.ndarray,
    cost: np.ndarray,
    backoff: np.ndarray,
    nodes: np.ndarray,
    words: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Gives each word's cost after its node, and moves the node to the n-gram that was used."""
    for row in range(len(nodes)):
        node, total = i64(nodes[row]), 0.0
        if node >= len(backoff):
            node = i64(suffix[u(node)])
        while True:
            found = _child(word, first, node, i64(words[row]))
            if found:
                break
            total += backoff[u(node)]
            node = i64(suffix[u(node)])
        nodes[row], costs[row] = found, total + cost[u(found)]


@kernel
def walk(
    word: np.ndarray,
    first: np.ndarray,
    suffix: np.ndarray,
    cost: np.ndarray,
    backoff: np.ndarray,
    start: int,
    words: np.ndarray,
    nodes: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Gives each word's cost and n-gram in a text. `start` is free and forgets the past."""
    node = 0
    for at in range(len(words)):
        if words[at] == start:
            nodes[at], costs[at], node = start, 0.0, start
            continue
        total = 0.0
        if node >= len(backoff):
            node = i64(suffix[u(node)])
        while True:
            found = _child(word, first, node, i64(words[at]))
            if found:
                break
            total += backoff[u(node)]
            node = i64(suffix[u(node)])
        nodes[at], costs[at], node = found, total + cost[u(found)], found
