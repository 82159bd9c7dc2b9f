"""ARPA entries, between bytes and arrays."""

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, u
from wfst_phon.formats.word_table import (
    EACH_BYTE,
    WordTable,
    eight,
    find_word,
    first_marked,
    is_space,
    store,
    word_end,
)

_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _COMMA, _ZERO, _EXPONENT = b"\t\n -.,0e"
_TENS = 10.0 ** np.arange(41)
_WHOLE_TENS = 10 ** np.arange(19)
MAX_LOG = 100  # SRILM can write a back-off weight of 99.999

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


def parse_entries(
    block: bytes, at: int, order: int, words: WordTable, room: Entries
) -> tuple[int, int]:
    """Fills `room` from `at`, until a line is not a plain entry. Returns where, and how many.

    A unigram's row is not a word's number, but where in the block the word begins and ends.
    """
    return _parse(block, at, order, *words.lookup, *room)


def format_entries(words: WordTable, entries: Entries) -> memoryview:
    rows = entries[0]
    out = np.empty(np.diff(words.spans).take(rows).sum() + rows.size + 48 * len(rows), np.uint8)
    return out[: _format(words.letters, words.spans, *entries, out)].data


@helper
def _skip(text: bytes, at: int) -> int:
    while text[u(at)] == _SPACE or text[u(at)] == _TAB:
        at += 1
    return at


@helper
def _digits(text: bytes, at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[u(at)] <= _ZERO + 9:
        value, at = value * 10 + (text[u(at)] - _ZERO), at + 1
    return value, at


@helper
def _many_digits(text: bytes, at: int, value: int) -> tuple[int, int]:
    """The same, but the first eight are joined in pairs, fours and eights, without a branch."""
    digits = eight(text, at) ^ u(_ZERO * EACH_BYTE)
    size = first_marked(digits + u((128 - 10) * EACH_BYTE) | digits)
    digits = digits << u(32 - 4 * size) << u(32 - 4 * size)
    digits = digits * u(10) + (digits >> u(8)) & u(0x00FF00FF00FF00FF)
    digits = digits * u(100) + (digits >> u(16)) & u(0x0000FFFF0000FFFF)
    digits = digits * u(10_000) + (digits >> u(32)) & u(0xFFFFFFFF)
    return _digits(text, at + size, value * _WHOLE_TENS[u(size)] + i64(digits))


@helper
def _number(text: bytes, start: int) -> tuple[float, int]:
    """A decimal, perhaps with a negative exponent, or else NaN; and where it ends."""
    sign = i64(text[u(start)] == _MINUS)
    value, at = _digits(text, start + sign, 0)
    whole, decimals = at - start - sign, 0
    if text[u(at)] == _POINT or text[u(at)] == _COMMA:
        value, end = _many_digits(text, at + 1, value)
        decimals, at = end - at - 1, end
    plain = 0 < whole + decimals <= 18
    if text[u(at)] == _EXPONENT and text[u(at + 1)] == _MINUS:
        exponent, end = _digits(text, at + 2, 0)
        plain = plain and 0 < end - at - 2 <= 2
        decimals, at = decimals + exponent, end
    if not (plain and decimals < len(_TENS) and is_space(i64(text[u(at)]))):
        return np.nan, at
    return (1 - 2 * sign) * value / _TENS[u(decimals)], at


@kernel
def _parse(
    text: bytes,
    start: int,
    order: int,
    letters: bytes,
    spans: np.ndarray,
    slots: np.ndarray,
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
            at = word_end(text, begin)
            if at == begin:
                return start, row
            if order == 1:
                rows[row, 0], rows[row, 1] = begin, at
                break
            rows[row, column] = word = find_word(text, begin, at, letters, spans, slots)
            if word < 0:
                return start, row
        backoff, at = 0.0, _skip(text, at)
        if text[u(at)] != _NEWLINE:
            backoff, at = _number(text, at)
            at = _skip(text, at)
        if text[u(at)] != _NEWLINE or not (log <= MAX_LOG and backoff <= MAX_LOG):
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
    rest = u(digits)
    for place in range(width):
        if decimals and place == decimals:
            out[u(at + width - 1 - place)] = _POINT
        else:
            out[u(at + width - 1 - place)], rest = u(_ZERO) + rest % u(10), rest // u(10)
    return at + width


@kernel
def _format(
    letters: bytes,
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
            out[u(at)], word = _SPACE if column else _TAB, rows[row, column]
            start, size = spans[u(word)], spans[u(word + 1)] - spans[u(word)]
            for done in range(0, size, 8):
                store(out, at + 1 + done, eight(letters, start + done))
            at += 1 + size
        if not np.isnan(backoffs[row]):
            out[u(at)] = _TAB
            at = _write_number(np.float64(backoffs[row]), out, at + 1)
        out[u(at)], at = _NEWLINE, at + 1
    return at
