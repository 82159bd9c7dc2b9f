"""Lines of a language model's words, such as ARPA entries, between bytes and arrays."""

from functools import cached_property

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.jit import helper, i64, kernel, u

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO, _EXPONENT = b"\t\n -.0e"
_TENS = 10.0 ** np.arange(41)
_ROWS = 1 << 15  # parsed in one call

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


class Words:
    """A numbered list of words, as kernels read it."""

    def __init__(self, words: list[bytes]) -> None:
        self._letters = np.frombuffer(b"".join(words), np.uint8)
        self._lengths = np.array([len(word) for word in words], np.int64)
        self._spans = offsets_of(self._lengths)

    @cached_property
    def _table(self) -> np.ndarray:
        table = np.full((1 << (2 * len(self._spans)).bit_length(), 2), -1, np.int64)
        _fill(self._letters, self._spans, table)
        return table

    def split(self, block: bytes, unknown: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Numbers the words of whole lines.

        Returns them packed, and which lines have an unknown word that is not plain ASCII.
        """
        text, lines = np.frombuffer(block, np.uint8), block.count(b"\n")
        ids, offsets = np.empty(len(text) // 2, np.uint32), np.zeros(lines + 1, np.int64)
        unusual = np.zeros(lines, np.bool_)
        _split(text, self._letters, self._spans, self._table, unknown, ids, offsets, unusual)
        return ids[: offsets[-1]], offsets, unusual

    def parse(self, block: bytes, at: int, order: int) -> tuple[int, Entries]:
        """Reads whole lines from `at`, until one is not a plain entry. Returns where it stopped.

        A unigram's row is not a word's number, but where in the block the word begins and ends.
        """
        rows, (logs, backoffs) = np.empty((_ROWS, max(order, 2)), "i4"), np.empty((2, _ROWS), "f4")
        text = np.frombuffer(block, np.uint8)
        words = self._letters, self._spans, self._table
        at, size = _parse(text, at, order, *words, rows, logs, backoffs)
        parts = rows[:size], logs[:size], backoffs[:size]
        return at, parts if size == _ROWS else (parts[0].copy(), parts[1].copy(), parts[2].copy())

    def format(self, rows: np.ndarray, logs: np.ndarray, backoffs: np.ndarray) -> memoryview:
        out = np.empty((self._lengths + 1)[rows].sum() + 40 * len(rows), np.uint8)
        return out[: _format(self._letters, self._spans, rows, logs, backoffs, out)].data


@helper
def _is_space(letter: int) -> bool:
    return letter <= _SPACE and (letter == _SPACE or _TAB <= letter <= 13)


@helper
def _skip(text: np.ndarray, at: int) -> int:
    while text[u(at)] == _SPACE or text[u(at)] == _TAB:
        at += 1
    return at


@helper
def _slot(digest: int, table: np.ndarray) -> int:
    return (u(digest) * u(0x9E3779B97F4A7C15)) >> u(32) & u(len(table) - 1)


@kernel
def _fill(letters: np.ndarray, spans: np.ndarray, table: np.ndarray) -> None:
    """A row is a digest and a word's number. Up to 7 bytes, the digest determines the word."""
    for word in range(len(spans) - 1):
        digest = 1
        for at in range(spans[word], spans[word + 1]):
            digest = digest * 257 + letters[at]
        slot = _slot(digest, table)
        while table[slot, 1] >= 0:
            slot = (slot + u(1)) & u(len(table) - 1)
        table[slot, 0], table[slot, 1] = digest, word * 256 + min(spans[word + 1] - spans[word], 8)


@helper
def _word(
    text: np.ndarray, start: int, letters: np.ndarray, spans: np.ndarray, table: np.ndarray
) -> tuple[int, int]:
    """The number of the word at `start`, or -1; and where it ends."""
    at, digest = start, 1
    while not _is_space(text[u(at)]):
        digest, at = digest * 257 + text[u(at)], at + 1
    slot, size = _slot(digest, table), at - start
    while table[slot, 1] >= 0:
        if table[slot, 0] == digest and table[slot, 1] & 255 == min(size, 8):
            word = table[slot, 1] >> 8
            if size < 8:
                return word, at
            same, other = 0, spans[u(word)]
            if spans[u(word + 1)] - other == size:
                while same < size and letters[u(other + same)] == text[u(start + same)]:
                    same += 1
            if same == size:
                return word, at
        slot = (slot + u(1)) & u(len(table) - 1)
    return -1, at


@kernel
def _split(
    text: np.ndarray,
    letters: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    unknown: int,
    ids: np.ndarray,
    offsets: np.ndarray,
    unusual: np.ndarray,
) -> None:
    at = count = row = 0
    while at < len(text):
        if not _is_space(text[u(at)]):
            word, end = _word(text, at, letters, spans, table)
            if word < 0:
                word = unknown
                for place in range(at, end):
                    unusual[u(row)] |= not _SPACE < text[u(place)] < 128
            ids[u(count)], count, at = word, count + 1, end
        offsets[u(row + 1)] = count
        row, at = row + (text[u(at)] == _NEWLINE), at + 1


@helper
def _digits(text: np.ndarray, at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[u(at)] <= _ZERO + 9:
        value, at = value * 10 + (text[u(at)] - _ZERO), at + 1
    return value, at


@helper
def _number(text: np.ndarray, start: int) -> tuple[float, int]:
    """A decimal, perhaps with a negative exponent, or else NaN; and where it ends."""
    sign = i64(text[u(start)] == _MINUS)
    value, at = _digits(text, start + sign, 0)
    whole, decimals = at - start - sign, 0
    if text[u(at)] == _POINT:
        value, end = _digits(text, at + 1, value)
        decimals, at = end - at - 1, end
    plain = 0 < whole + decimals <= 18
    if text[u(at)] == _EXPONENT and text[u(at + 1)] == _MINUS:
        exponent, end = _digits(text, at + 2, 0)
        plain = plain and 0 < end - at - 2 <= 2
        decimals, at = decimals + exponent, end
    if not (plain and decimals < len(_TENS) and _is_space(text[u(at)])):
        return np.nan, at
    return (1 - 2 * sign) * value / _TENS[u(decimals)], at


@kernel
def _parse(
    text: np.ndarray,
    start: int,
    order: int,
    letters: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    logs: np.ndarray,
    backoffs: np.ndarray,
) -> tuple[int, int]:
    """`text` must end in a line feed, which no step here passes."""
    for row in range(len(rows)):
        if start == len(text):
            return start, row
        log, at = _number(text, _skip(text, start))
        for column in range(order):
            begin = _skip(text, at)
            word, at = _word(text, begin, letters, spans, table)
            rows[row, column] = word
            if order == 1 and at > begin:
                rows[row, 0], rows[row, 1] = begin, at
            elif word < 0:
                return start, row
        backoff, at = 0.0, _skip(text, at)
        if text[u(at)] != _NEWLINE:
            backoff, at = _number(text, at)
            at = _skip(text, at)
        if text[u(at)] != _NEWLINE or np.isnan(log + backoff):
            return start, row
        logs[row], backoffs[row], start = log, backoff, at + 1
    return start, len(rows)


@helper
def _write_number(value: float, out: np.ndarray, at: int) -> int:
    """Seven significant digits, and at most twelve decimals. Probability zero is -99."""
    size, decimals = 99.0 if value == -np.inf else min(abs(value), 1e12), 0
    while decimals < 12 and size * _TENS[u(decimals)] < 1e6:
        decimals += 1
    digits = i64(size * _TENS[u(decimals)] + 0.5)
    while decimals and digits % 10 == 0:
        decimals, digits = decimals - 1, digits // 10
    if value < 0 and digits:
        out[u(at)], at = _MINUS, at + 1
    width = decimals + 1
    while digits >= _TENS[u(width)]:
        width += 1
    width += decimals > 0
    for place in range(width):
        if decimals and place == decimals:
            out[u(at + width - 1 - place)] = _POINT
        else:
            out[u(at + width - 1 - place)], digits = _ZERO + digits % 10, digits // 10
    return at + width


@kernel
def _format(
    letters: np.ndarray,
    spans: np.ndarray,
    rows: np.ndarray,
    logs: np.ndarray,
    backoffs: np.ndarray,
    out: np.ndarray,
) -> int:
    at = 0
    for row in range(len(rows)):
        at = _write_number(np.float64(logs[row]), out, at)
        for column in range(rows.shape[1]):
            out[u(at)], at = _SPACE if column else _TAB, at + 1
            word = rows[row, column]
            for letter in range(spans[u(word)], spans[u(word + 1)]):
                out[u(at)], at = letters[u(letter)], at + 1
        if not np.isnan(backoffs[row]):
            out[u(at)] = _TAB
            at = _write_number(np.float64(backoffs[row]), out, at + 1)
        out[u(at)], at = _NEWLINE, at + 1
    return at
