"""A text as words, each followed by one mark or none."""

from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.jit import kernel, u
from wfst_phon.restore.tokens import SEPARATOR, WORD, Tokens

MARKS = ",.?!"
MAX_MARKS = 12


def check_marks(marks: str) -> str:
    """Each character is a mark, and spaces between them are optional."""
    if not isinstance(marks, str | list | tuple):
        raise Error(f"marks must be a string such as {MARKS!r}, not {marks!r}")
    found = "".join(dict.fromkeys("".join(marks).replace(" ", "")))
    if not 0 < len(found) <= MAX_MARKS or any(c.isalnum() or not c.isprintable() for c in found):
        raise Error(f"marks must be 1 to {MAX_MARKS} punctuation characters, not {excerpt(found)}")
    return found


class Gaps(NamedTuple):
    """A word's gap is all that follows it, up to the next word or the end of its line."""

    words: Batch  # a row for each line
    marks: np.ndarray  # by word, the last mark in its gap, counting from 1; or 0
    taken: np.ndarray  # by word: its gap holds a mark, a dash, or the like

    @classmethod
    def of(cls, tokens: Tokens, marks: str) -> Self:
        batch, size = tokens.batch, len(tokens.glued)
        number = {mark: n for n, mark in enumerate(marks, 1)}.get
        numbers = np.fromiter(map(number, batch.spellings, repeat(0)), np.uint8)
        words, lines = np.empty(size, np.uint32), np.zeros(len(batch.offsets), np.int64)
        given, taken = np.zeros(size, np.uint8), np.zeros(size, np.bool_)
        size = _find(batch.ids, batch.offsets, tokens.kinds, numbers, words, lines, given, taken)
        return cls(batch.with_ids(words[:size], lines), given[:size], taken[:size])


@kernel
def _find(
    ids: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    numbers: np.ndarray,
    words: np.ndarray,
    lines: np.ndarray,
    given: np.ndarray,
    taken: np.ndarray,
) -> int:
    count = 0
    for line in range(len(offsets) - 1):
        for at in range(offsets[line], offsets[line + 1]):
            token = ids[u(at)]
            if kinds[token] & WORD:
                words[u(count)] = token
                count += 1
            elif count > lines[line] and (numbers[token] or kinds[token] & SEPARATOR):
                taken[count - 1] = True
                if numbers[token]:
                    given[count - 1] = numbers[token]
        lines[line + 1] = count
    return count
