"""The alternatives that enter the search for punctuation."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.jit import helper, kernel, u

BARRED = 255  # as a gap's fixed mark: it may have none


class Rules(NamedTuple):
    rewards: np.ndarray  # for no mark, and for each mark
    ends: np.ndarray  # likewise, whether it ends a sentence. If any does, a line must end with one
    share: float  # what the odds are multiplied by
    bias: float
    margin: float  # odds this far above a gap's best rule a mark out
    sentences: bool  # only the last gap may have an ending


def mark_lattice(
    words: Batch, marks: str, odds: np.ndarray, fixed: np.ndarray, rules: Rules
) -> tuple[Choices, np.ndarray, np.ndarray]:
    """Each word is a position, and so is each gap that may hold a mark.

    Also returns each option's mark, counting from 1; and by word the position that settles its gap.
    A line is cut wherever a sentence has to end. The machines begin afresh there, so the answer is
    the same, and the search holds only a piece of a long line at a time.
    """
    size, most = len(fixed), odds.size + len(fixed)
    ids, costs, numbers = np.empty(most, np.uint32), np.zeros(most), np.zeros(most, np.uint8)
    offsets, lines = np.zeros(2 * size + 1, np.int64), np.zeros(size + 1, np.int64)
    gaps, names = np.empty(size, np.int64), [*words.forms, *marks]
    text = words.ids, words.offsets, len(words.forms) - 1, odds, fixed, *rules
    options, positions, pieces = _offer(*text, ids, costs, numbers, offsets, lines, gaps)
    symbols = Batch(names, names, ids[:options], offsets[: positions + 1])
    return Choices(symbols, costs[:options], lines[: pieces + 1]), numbers, gaps


@helper
def _against(odds: np.ndarray, mark: int, bias: float) -> float:
    return odds[mark] - np.float32(2 * bias * (mark > 0))


@kernel
def _offer(
    words: np.ndarray, bounds: np.ndarray, before_marks: int, odds: np.ndarray, fixed: np.ndarray,
    rewards: np.ndarray, ends: np.ndarray, share: float, bias: float, margin: float,
    sentences: bool, ids: np.ndarray, costs: np.ndarray, numbers: np.ndarray, offsets: np.ndarray,
    lines: np.ndarray, gaps: np.ndarray,
) -> tuple[int, int, int]:  # fmt: skip
    option, position, piece, closes = 0, 0, 0, False
    for mark in range(len(ends)):
        closes |= ends[mark]
    for line in range(len(bounds) - 1):
        for at in range(bounds[line], bounds[line + 1]):
            ids[u(option)], option, position = words[u(at)], option + 1, position + 1
            offsets[u(position)] = option
            row, given, is_last = odds[u(at)], fixed[u(at)], at + 1 == bounds[line + 1]
            must_end = closes and is_last
            if must_end and not ends[given]:  # a line that ends with a comma still has to close
                given = 0
            ending, least = np.inf, np.inf  # which ending it is, the promise will tell
            for mark in range(len(ends)):
                if not (ends[mark] and sentences):
                    least = min(least, _against(row, mark, bias))
                    ending = min(ending, _against(row, mark, bias) if ends[mark] else np.inf)
            may_go_on, may_mark = False, False
            for mark in range(len(ends)):
                against = ending if ends[mark] else _against(row, mark, bias)
                is_likely = against < np.inf and against <= least + margin
                if mark == given if given else ends[mark] if must_end else is_likely:
                    ids[u(option)], numbers[u(option)] = before_marks + mark if mark else 0, mark
                    costs[u(option)] = 0 if given else row[mark] * np.float32(share) - rewards[mark]
                    option += 1
                    may_go_on, may_mark = may_go_on or not ends[mark], may_mark or mark > 0
            if may_mark:
                position += 1
                offsets[u(position)] = option
            else:
                option = offsets[u(position)]
                costs[u(option)] = 0
            gaps[u(at)] = position - 1
            if is_last or (may_mark and not may_go_on):
                piece += 1
                lines[u(piece)] = position
    return option, position, piece
