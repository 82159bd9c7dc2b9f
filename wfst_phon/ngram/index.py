"""A hash table of a model's n-grams, for scoring in bulk.

A lookup reads one cache line where the trie reads about five, for 32 bytes an n-gram.
"""

from functools import cached_property
from typing import Any

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.jit import helper, i64, kernel, prefetch, u
from wfst_phon.formats.arpa_lines import Words
from wfst_phon.ngram.trie import Trie

_ENTRY = np.dtype([("key", "i8"), ("cost", "f4"), ("next", "i4")])  # key 0 is an empty slot
_LANE = np.dtype([(name, "i8") for name in ("row", "at", "end", "key", "slot")])
_LANES = 16


class Index:
    def __init__(self, trie: Trie, cost: np.ndarray, backoff: np.ndarray) -> None:
        self._trie, self._backoff = trie, backoff
        self._entries = np.zeros(2 * len(trie), _ENTRY)
        _fill(trie.word, trie.parent, trie.suffix, cost, trie.histories, self._entries)

    @cached_property
    def _words(self) -> Words:
        words = self._trie.vocabulary.words
        return Words([word.encode() if word.split() == [word] else b"" for word in words])

    def totals(self, sentences: Batch) -> np.ndarray:
        """Each sentence's cost, with the tags that it lacks."""
        numbers = self._trie.vocabulary.number(sentences.forms)
        return self._totals(numbers, sentences.ids, sentences.offsets)

    def totals_of_text(self, lines: list[Any]) -> np.ndarray:
        """The same, straight from the bytes of spaced text, which saves a third of the time."""
        vocabulary, text = self._trie.vocabulary, "\n".join([*lines, ""])
        ids, offsets, unusual = self._words.split(
            text.encode(errors="surrogatepass"), vocabulary.unknown
        )
        if len(unusual) > len(lines):  # a sentence has a line feed within it
            return self.totals(Batch.of(lines))
        totals = self._totals(np.arange(len(vocabulary), dtype=np.int32), ids, offsets)
        if unusual.any():  # normalising such a word, or cutting it at other spaces, may matter
            totals[unusual] = self.totals(
                Batch.of(lines[n] for n in np.flatnonzero(unusual).tolist())
            )
        return totals

    def _totals(self, numbers: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        words, totals = self._trie.vocabulary, np.zeros(len(offsets) - 1)
        opening = words.start if self._trie.order > 1 else 0
        model = self._entries, self._trie.suffix, self._backoff, words.start, words.end, opening
        _score(*model, numbers, ids, offsets, np.zeros(_LANES, _LANE), totals)
        return totals


@helper
def _slot(entries: np.ndarray, key: int) -> int:
    """Where a key's search begins; that place is also fetched ahead."""
    slot = i64((u(key) * u(0x9E3779B97F4A7C15) >> u(32)) * u(len(entries)) >> u(32))
    prefetch(entries, slot)
    return slot


@helper
def _probe(entries: np.ndarray, slot: int, key: int) -> Any:
    """The key's entry, or the empty one where it belongs."""
    while entries[u(slot)].key != key and entries[u(slot)].key:
        slot = slot + 1 if slot + 1 < len(entries) else 0
    return entries[u(slot)]


@kernel
def _fill(
    word: np.ndarray,
    parent: np.ndarray,
    suffix: np.ndarray,
    cost: np.ndarray,
    histories: int,
    entries: np.ndarray,
) -> None:
    for node in range(1, len(word)):
        later = min(node + _LANES, len(word) - 1)
        _slot(entries, i64(parent[later]) << 32 | word[later])
        key = i64(parent[node]) << 32 | word[node]
        entry = _probe(entries, _slot(entries, key), key)
        entry.key, entry.cost = key, cost[node]
        entry.next = node if node < histories else suffix[node]


@kernel
def _score(
    entries: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    start: int,
    end: int,
    opening: int,
    numbers: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    lanes: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Sentences take turns, a lookup each, so that an entry has arrived by the time it is read."""
    row, count, turn = 0, len(lanes), 0
    while count:
        turn = turn + 1 if turn + 1 < count else 0
        lane = lanes[u(turn)]
        node, word = lane.key >> 32, lane.key & 0xFFFFFFFF
        if word == start:
            node = opening
        elif word:
            entry = _probe(entries, lane.slot, lane.key)
            if not entry.key:
                totals[u(lane.row)] += backoff[u(node)]
                lane.key = i64(suffix[u(node)]) << 32 | word
                lane.slot = _slot(entries, lane.key)
                continue
            totals[u(lane.row)] += entry.cost
            node = i64(entry.next)
        if lane.at == lane.end and (word == end or not word):
            if row == len(totals):
                count -= 1
                lanes[u(turn)] = lanes[u(count)]
                continue
            lane.row, lane.at, lane.end = row, offsets[u(row)], offsets[u(row + 1)]
            node, row = opening, row + 1
        word = end
        if lane.at < lane.end:
            word, lane.at = i64(numbers[ids[u(lane.at)]]), lane.at + 1
        lane.key = node << 32 | word
        lane.slot = _slot(entries, lane.key)
        prefetch(suffix, node)
        prefetch(backoff, node)
