"""Hash tables of a model's words and n-grams, for scoring much text.

A lookup reads one cache line where the trie reads about five, for 32 bytes an n-gram.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from wfst_phon.core.jit import bound, helper, i64, kernel, prefetch, scramble, u
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.word_table import WordTable, find_word, is_space, word_end
from wfst_phon.ngram.trie import Trie

_ENTRY = np.dtype([("key", "i8"), ("cost", "f4"), ("next", "i4")])  # key 0 is an empty slot
_LANE = np.dtype([(name, "i8") for name in ("at", "end", "key", "slot")])
_LANES = 16
_NEWLINE, _SPACE = b"\n "


class Index:
    def __init__(self, trie: Trie, cost: np.ndarray, backoff: np.ndarray) -> None:
        self._vocabulary = words = trie.vocabulary
        entries = np.zeros(2 * len(trie), _ENTRY)
        _fill(trie.word, trie.parent, trie.suffix, cost, trie.histories, entries)
        opening = words.start if trie.order > 1 else 0
        self._model = entries, trie.suffix, backoff, words.start, opening

    @cached_property
    def _words(self) -> tuple[bytes, np.ndarray, np.ndarray, int, int]:
        own = self._vocabulary
        spelt = [word.encode() if word.split() == [word] else b"" for word in own.words]
        return *WordTable(spelt).lookup, own.end, own.unknown

    @cached_property
    def _line_cost(self) -> Callable[[bytes, bool], float]:
        call: Any = bound(_line_cost, *self._model, *self._words, b"", False)
        return partial(call.func, *call.args[:-2])

    def cost(self, line: str) -> float:
        """Of one sentence of spaced text."""
        cost = self._line_cost(line.encode("utf-8", "surrogatepass"), False)
        return cost if cost == cost else self._line_cost(_encoded([_plain(line)]), True)

    def encode(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """Whole lines of spaced text as packed word ids, with the tags that they lack."""
        ids, offsets, unusual = self._split(text.encode(errors="surrogatepass"))
        if unusual.any():
            lines = text.split("\n")[:-1]
            rows = np.flatnonzero(unusual).tolist()
            if changes := [(n, own) for n in rows if (own := _plain(lines[n])) != lines[n]]:
                for row, line in changes:
                    lines[row] = line
                ids, offsets, _ = self._split(_encoded(lines))
        return ids, offsets

    def _split(self, text: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lines = np.count_nonzero(np.frombuffer(text, np.uint8) == _NEWLINE)
        ids, offsets = np.empty(len(text) // 2 + 2 * lines, np.int32), np.zeros(lines + 1, np.int64)
        unusual = np.zeros(lines, np.bool_)
        _split(self._vocabulary.start, *self._words, text, ids, offsets, unusual)
        return ids[: offsets[-1]], offsets, unusual

    def costs(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Of each word of packed sentences that begin with `<s>`."""
        lanes, costs = np.zeros(_LANES, _LANE), np.zeros(len(ids))
        cuts = offsets[np.arange(_LANES + 1) * (len(offsets) - 1) // _LANES]
        lanes["at"], lanes["end"], lanes["key"] = cuts[:-1], cuts[1:], self._vocabulary.start
        _costs(*self._model, ids, lanes[cuts[:-1] < cuts[1:]], costs)
        return costs


def _plain(line: str) -> str:
    return nfc(" ".join(line.split()))


def _encoded(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="surrogatepass")


@helper
def _slot(entries: np.ndarray, key: int) -> int:
    """Where a key's search begins; that place is also fetched ahead."""
    slot = i64((scramble(key) >> u(32)) * u(len(entries)) >> u(32))
    prefetch(entries, slot)
    return slot


@helper
def _probe(entries: np.ndarray, slot: int, key: int) -> Any:
    """The key's entry, or the empty one where it belongs."""
    while entries[u(slot)].key != key and entries[u(slot)].key:
        slot = slot + 1 if slot + 1 < len(entries) else 0
    return entries[u(slot)]


@helper
def _is_unusual(text: bytes, start: int, end: int) -> bool:
    """Whether normalising an unknown word, or cutting it at other spaces, might make it known."""
    found = False
    for at in range(start, end):
        found |= not _SPACE < text[u(at)] < 128
    return found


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
def _split(
    start: int,
    letters: bytes,
    spans: np.ndarray,
    slots: np.ndarray,
    end: int,
    unknown: int,
    text: bytes,
    ids: np.ndarray,
    offsets: np.ndarray,
    unusual: np.ndarray,
) -> None:
    at = count = 0
    for row in range(len(unusual)):
        ids[u(count)], count, first, letter = start, count + 1, True, 0
        while letter != _NEWLINE:
            if not is_space(i64(text[u(at)])):
                begin, at = at, word_end(text, at)
                word = find_word(text, begin, at, letters, spans, slots)
                if word < 0:
                    word = unknown
                    unusual[row] |= _is_unusual(text, begin, at)
                ids[u(count)] = word
                count, first = count + (word != start or not first), False
            letter, at = text[u(at)], at + 1
        if ids[u(count - 1)] != end:
            ids[u(count)], count = end, count + 1
        offsets[row + 1] = count


@kernel
def _costs(
    entries: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    start: int,
    opening: int,
    ids: np.ndarray,
    lanes: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Stretches of text take turns, a lookup each, so that an entry arrives before it is read."""
    count, turn = len(lanes), 0
    while count:
        turn = turn + 1 if turn + 1 < count else 0
        lane = lanes[u(turn)]
        node, word, at = lane.key >> 32, lane.key & 0xFFFFFFFF, lane.at
        if word != start:
            entry = _probe(entries, lane.slot, lane.key)
            if not entry.key:
                costs[u(at)] += backoff[u(node)]
                lane.key = i64(suffix[u(node)]) << 32 | word
                lane.slot = _slot(entries, lane.key)
                continue
            costs[u(at)] += entry.cost
            node, at = i64(entry.next), at + 1
        while at < lane.end and ids[u(at)] == start:
            node, at = opening, at + 1
        if at == lane.end:
            count -= 1
            lanes[u(turn)] = lanes[u(count)]
            continue
        lane.at, lane.key = at, node << 32 | ids[u(at)]
        lane.slot = _slot(entries, lane.key)
        prefetch(suffix, node)
        prefetch(backoff, node)


@kernel
def _line_cost(
    entries: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    start: int,
    opening: int,
    letters: bytes,
    spans: np.ndarray,
    slots: np.ndarray,
    end: int,
    unknown: int,
    text: bytes,
    is_plain: bool,
) -> float:
    """NaN if the line must be made plain first. It needs no scratch, so threads may share it."""
    node, word, at, total = opening, start, 0, 0.0
    while True:
        while at < len(text) and is_space(i64(text[u(at)])):
            at += 1
        if at < len(text):
            begin, at = at, word_end(text, at)
            word = find_word(text, begin, at, letters, spans, slots)
            if word < 0 and not is_plain and _is_unusual(text, begin, at):
                return np.nan
            word = unknown if word < 0 else word
        elif word == end:
            return total
        else:
            word = end
        if word == start:
            node = opening
            continue
        _slot(entries, word)
        _slot(entries, i64(suffix[u(node)]) << 32 | word)
        while True:
            key = node << 32 | word
            entry = _probe(entries, _slot(entries, key), key)
            if entry.key:
                break
            total, node = total + backoff[u(node)], i64(suffix[u(node)])
        total, node = total + entry.cost, i64(entry.next)
