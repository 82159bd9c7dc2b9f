"""A numbered list of words that kernels find in UTF-8 text, eight bytes at a time."""

from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.jit import helper, i64, kernel, scramble, u

_TAB, _RETURN, _SPACE = b"\t\r "
_SLOT = np.dtype([("head", "u8"), ("length", "i4"), ("word", "i4")])  # length 0 is an empty slot
EACH_BYTE = 0x0101010101010101


class WordTable:
    def __init__(self, words: list[bytes]) -> None:
        self.letters = b"".join(words)
        self.spans = offsets_of(np.fromiter(map(len, words), np.int64, len(words)))

    @cached_property
    def lookup(self) -> tuple[bytes, np.ndarray, np.ndarray]:
        """What `find_word` takes."""
        slots = np.zeros(1 << (2 * len(self.spans)).bit_length(), _SLOT)
        _fill(self.letters, self.spans, slots)
        return self.letters, self.spans, slots


def _address(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    data = context.make_array(kind)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def _load(typing: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, text, arguments), align=1)

    return types.uint64(text, types.int64), emit


@intrinsic
def store(typing: Any, out: Any, at: Any, value: Any) -> Any:
    """In a kernel, writes eight bytes, for which there must be room."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, out, arguments), align=1)
        return context.get_dummy_value()

    return types.void(out, types.int64, types.uint64), emit


@helper
def eight(text: bytes, at: int) -> int:
    """The bytes from `at`, with the first as the lowest, and spaces past the end."""
    if at + 8 <= len(text):
        return _load(text, at)
    value = u(_SPACE * EACH_BYTE)
    for place in range(len(text) - 1, at - 1, -1):
        value = value << u(8) | u(text[u(place)])
    return value


@helper
def first_marked(marks: int) -> int:
    """The place of the first of eight bytes whose high bit is set, or 8."""
    return i64(trailing_zeros(marks & u(EACH_BYTE) << u(7))) >> 3


@helper
def is_space(letter: int) -> bool:
    return letter == _SPACE or _TAB <= letter <= _RETURN


@helper
def word_end(text: bytes, at: int) -> int:
    while True:
        letters = eight(text, at)
        size = first_marked(letters - u((_SPACE + 1) * EACH_BYTE) & ~letters)
        at += size
        if size < 8:
            if is_space(i64(letters >> u(8 * size) & u(255))):
                return at
            at += 1  # a control character


@helper
def _key(text: bytes, start: int, end: int, slots: np.ndarray) -> tuple[int, int]:
    """A word's first eight bytes, and the slot where its search begins."""
    head = digest = eight(text, start) << u(64 - 8 * min(end - start, 8))
    at = start + 8
    while at < end:
        digest = scramble(digest) ^ _load(text, min(at, end - 8))
        at += 8
    return head, i64(scramble(digest ^ digest >> u(32)) >> u(32)) & len(slots) - 1


@kernel
def _fill(letters: bytes, spans: np.ndarray, slots: np.ndarray) -> None:
    for word in range(len(spans) - 1):
        size = spans[word + 1] - spans[word]
        if size:
            head, at = _key(letters, spans[word], spans[word + 1], slots)
            while slots[at].length:
                at = at + 1 & len(slots) - 1
            slots[at].head, slots[at].length, slots[at].word = head, size, word


@helper
def find_word(
    text: bytes, start: int, end: int, letters: bytes, spans: np.ndarray, slots: np.ndarray
) -> int:
    """The number of `text[start:end]`, which must not be empty; or -1."""
    (head, at), size = _key(text, start, end, slots), end - start
    while slots[u(at)].length:
        slot = slots[u(at)]
        if slot.head == head and slot.length == size:
            left = size - 8
            while left > 0 and _load(text, start + left) == _load(
                letters, spans[u(slot.word)] + left
            ):
                left -= 8
            if left <= 0:
                return i64(slot.word)
        at = at + 1 & len(slots) - 1
    return -1
