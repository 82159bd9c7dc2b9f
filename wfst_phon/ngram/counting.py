"""Counting n-grams, one order from the one below, without sorting or hashing.

Take the occurrences of the (n-1)-grams in alphabetical order, and deal each into a bucket for the
word before it. The buckets then hold the occurrences of the n-grams in alphabetical order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.jit import kernel, u
from wfst_phon.formats.arpa import MAX_ORDER
from wfst_phon.ngram.trie import Trie, with_parts
from wfst_phon.ngram.vocabulary import Vocabulary

MAX_NODES = 2**31 - 1


class Counts(NamedTuple):
    trie: Trie  # has every n-gram's prefix and suffix
    times: np.ndarray  # by node


def check_order(order: int) -> None:
    if not isinstance(order, int | np.integer) or not 1 <= order <= MAX_ORDER:
        raise Error(f"order must be from 1 to {MAX_ORDER}, not {order!r}")


def count(sentences: Batch, vocabulary: Vocabulary, order: int) -> Counts:
    """Counts within sentences that have their tags. No n-gram runs across a tag."""
    text, size = vocabulary.encode(sentences), len(vocabulary)
    most = size + (order - 1) * len(text)
    if max(most, len(text)) > MAX_NODES:
        raise Error(f"too much text: tokens times order pass {MAX_NODES:,}; add --memory 2G")
    before = np.zeros(len(text) + 1, np.int32)  # the word before each place, or 0
    before[1:] = text
    before[sentences.offsets] = 0
    before[before == vocabulary.end] = 0
    before[:-1][text == vocabulary.start] = 0

    # Only the pages that get written to are ever given memory.
    word, suffix, counts, first = (np.zeros(most + 1, np.int32) for _ in range(4))
    word[:size], counts[:size] = np.arange(size), np.bincount(text, minlength=size)
    buckets = offsets_of(counts[:size])
    found, dealt = np.empty((2, len(text), 2), np.int32)
    _first_deal(text, buckets[:-1].copy(), found)
    levels, occurrences = [0, 1, size], len(text)
    for _ in range(1, order):
        ends = buckets[:-1].copy()
        _deal(found[:occurrences], before, ends, dealt)
        nodes, occurrences = _number(
            dealt, buckets, ends, levels[-1], text, found, word, suffix, counts, first
        )
        levels.append(nodes)
        if len(levels) < order + 2:
            _note(found[:occurrences], text)
    first[0], first[1] = 1, size - 1
    first = np.cumsum(first[: levels[-2] + 1], dtype=np.int32)
    trie = Trie(vocabulary, levels, word[: levels[-1]], first, suffix[: levels[-1]])
    return Counts(trie, counts[: levels[-1]])


def from_tables(
    vocabulary: Vocabulary, ngrams: Sequence[np.ndarray], counts: Sequence[np.ndarray]
) -> Counts:
    """Sums the counts of listed n-grams, given as a table of word ids for each order."""
    trie, nodes = Trie.of(vocabulary, with_parts(ngrams))
    total = np.zeros(len(trie), np.int64)
    for places, values in zip(nodes, counts, strict=True):
        np.add.at(total, places[: len(values)], values)
    return Counts(trie, total)


# An occurrence is a row of two numbers: the place where it begins, and a node.


@kernel
def _first_deal(text: np.ndarray, ends: np.ndarray, found: np.ndarray) -> None:
    for place in range(len(text)):
        word = u(text[place])
        found[u(ends[word]), 0], found[u(ends[word]), 1] = place, word
        ends[word] += 1


@kernel
def _deal(found: np.ndarray, before: np.ndarray, ends: np.ndarray, dealt: np.ndarray) -> None:
    """Extends each occurrence by the word before it, keeping the node that is now its suffix."""
    for row in range(len(found)):
        word = u(before[u(found[row, 0])])
        if word:
            at = u(ends[word])
            dealt[at, 0], dealt[at, 1] = found[row, 0] - 1, found[row, 1]
            ends[word] += 1


@kernel
def _number(
    dealt: np.ndarray,
    buckets: np.ndarray,
    ends: np.ndarray,
    nodes: int,
    node_at: np.ndarray,
    found: np.ndarray,
    word: np.ndarray,
    suffix: np.ndarray,
    counts: np.ndarray,
    children: np.ndarray,
) -> tuple[int, int]:
    """Makes a node of each run of equal occurrences. Returns how many there now are of both."""
    row = 0
    for bucket in range(1, len(ends)):
        last = -1
        for at in range(buckets[bucket], ends[bucket]):
            place, shorter = dealt[u(at), 0], dealt[u(at), 1]
            if shorter != last:
                word[u(nodes)], suffix[u(nodes)], last = word[u(shorter)], shorter, shorter
                children[u(node_at[u(place)] + 1)] += 1
                nodes += 1
            counts[u(nodes - 1)] += 1
            found[u(row), 0], found[u(row), 1] = place, nodes - 1
            row += 1
    return nodes, row


@kernel
def _note(found: np.ndarray, node_at: np.ndarray) -> None:
    for row in range(len(found)):
        node_at[u(found[row, 0])] = found[row, 1]
