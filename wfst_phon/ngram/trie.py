"""A set of n-grams as a tree in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wfst_phon.core.arrays import distinct_rows
from wfst_phon.core.jit import kernel, u
from wfst_phon.ngram.lookup import find_prefixes, scratch, step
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
        cls, vocabulary: Vocabulary, levels: list[int], word: np.ndarray, first: np.ndarray
    ) -> "Trie":
        """Finds each suffix: where its word leads from its parent's suffix."""
        trie = cls(vocabulary, levels, word, first, np.zeros(len(word), np.int32))
        free, paid = np.zeros(trie.histories, np.float32), np.empty(max(np.diff(levels)))
        for level in map(trie.level, range(2, trie.order + 1)):
            trie.suffix[level] = trie.suffix[trie.parent[level]]
            step(word, first, trie.suffix, free, trie.suffix[level], word[level], paid, scratch())
        return trie

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, ngrams: Sequence[np.ndarray]
    ) -> tuple["Trie", list[np.ndarray]]:
        """From a table of word ids for each order, adding missing prefixes.

        Also returns the node of every row.
        """
        size, tables = len(vocabulary), list(ngrams)
        levels, word, first = (
            [0, 1, size],
            np.arange(size, dtype=np.int32),
            np.array([1, size], "i4"),
        )
        nodes, length = {1: tables[0][:, 0]}, 2
        while length <= len(tables):
            rows = tables[length - 1]
            parents = np.empty(len(rows), np.int32)
            find_prefixes(word, first, rows, parents, scratch())
            if not parents.all():  # build the order below again, with these too
                tables[length - 2] = np.concatenate([tables[length - 2], rows[parents == 0, :-1]])
                length -= 1
                continue
            begin, below = levels[length], levels[length - 1]
            words, which, children = _numbered(parents - below, rows[:, -1], begin - below)
            ends = begin + np.cumsum(children)
            first = np.concatenate([first[: below + 1], ends], dtype=np.int32)
            word = np.concatenate([word[:begin], words], dtype=np.int32)
            levels[length + 1 :] = [len(word)]
            nodes[length] = begin + which[: len(ngrams[length - 1])]
            length += 1
        return cls.linked(vocabulary, levels, word, first), list(nodes.values())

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
        """By node. The root stands in as its own."""
        parent = np.zeros(len(self), np.int32)
        _fill_parents(self.first, parent)
        return parent

    def rows(self, length: int, nodes: np.ndarray | None = None) -> np.ndarray:
        """These n-grams of one length, or all of them, as a table of word ids."""
        if nodes is None:
            nodes = np.arange(self.levels[length], self.levels[length + 1])
        table = np.empty((len(nodes), length), np.int32)
        for column in reversed(range(length)):
            table[:, column], nodes = self.word[nodes], self.parent[nodes]
        return table

    def tables(self) -> list[np.ndarray]:
        return [self.rows(length) for length in range(1, self.order + 1)]

    def lengths(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.levels, nodes, "right") - 1

    def select(self, wanted: np.ndarray, order: int | None = None) -> tuple["Trie", np.ndarray]:
        """The wanted nodes up to `order`, with prefixes and unigrams; and their old numbers."""
        order = order or self.order
        kept = wanted[: self.levels[order + 1]].copy()
        kept[: self.levels[2]] = True
        for length in range(order, 2, -1):
            kept[self.parent[self.level(length)][kept[self.level(length)]]] = True
        nodes, renumber = np.flatnonzero(kept), np.cumsum(kept, dtype=np.int32) - 1
        levels = np.searchsorted(nodes, self.levels[: order + 2]).tolist()
        first = renumber[self.first[np.append(nodes[: levels[-2]], self.levels[order])] - 1] + 1
        return Trie.linked(self.vocabulary, levels, self.word[nodes], first), nodes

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


def with_parts(ngrams: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each order's table, followed by the prefixes and suffixes of the order above."""
    tables = list(ngrams)
    for n in reversed(range(1, len(tables))):
        parts = np.concatenate([tables[n][:, 1:], tables[n][:, :-1]])
        tables[n - 1] = np.concatenate([tables[n - 1], parts[distinct_rows(parts.T)[0]]])
    return tables


def _numbered(
    parents: np.ndarray, words: np.ndarray, histories: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words of the different pairs in order, which each pair is, and how many a parent has."""
    keys = parents.astype(np.int64) << 32 | words
    rows = np.arange(len(keys)) if (keys[:-1] <= keys[1:]).all() else np.argsort(keys)
    (kinds, which), children = np.empty((2, len(keys)), np.int32), np.zeros(histories, np.int32)
    return kinds[: _number(keys, rows, kinds, which, children)], which, children


@kernel
def _number(
    keys: np.ndarray, rows: np.ndarray, words: np.ndarray, which: np.ndarray, children: np.ndarray
) -> int:
    count, last = 0, -1
    for row in rows:
        key = keys[u(row)]
        if key != last:
            words[u(count)], count, last = key & 0xFFFFFFFF, count + 1, key
            children[u(key >> 32)] += 1
        which[u(row)] = count - 1
    return count


@kernel
def _fill_parents(first: np.ndarray, parent: np.ndarray) -> None:
    for history in range(len(first) - 1):
        for node in range(first[history], first[history + 1]):
            parent[u(node)] = history
