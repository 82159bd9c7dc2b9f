"""Windows: an input symbol, or a gap, with its neighbours.

A window of radius r is a row of 2r + 1 ids. Epsilon in the middle makes it a gap's, and epsilon at
either side lies beyond the end of the sequence.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct_rows, ranges

MAX_RADIUS = 4


class Windows(NamedTuple):
    """The windows in a batch of sequences."""

    table: np.ndarray  # the distinct ones; row 0 is all epsilon
    positions: np.ndarray  # the row for each symbol
    gaps: np.ndarray  # the row for each gap, of which a sequence has one more


def windows_in(ids: np.ndarray, offsets: np.ndarray, radius: int) -> Windows:
    lengths = np.diff(offsets)
    starts = offsets[:-1] + radius * np.arange(1, len(offsets))
    places, gaps = ranges(starts, lengths), ranges(starts, lengths + 1)
    padded = np.zeros(len(ids) + radius * len(offsets) + 1, np.uint32)
    padded[places] = ids
    columns = [
        np.concatenate(
            [padded[:1] * 0, padded[places + step], padded[gaps + step - (step > 0)] * (step != 0)]
        )
        for step in range(-radius, radius + 1)
    ]
    examples, rows = distinct_rows(columns)
    table = np.stack([column[examples] for column in columns], axis=1).astype(np.int64)
    positions, gap_rows = np.split(rows[1:].astype(np.uint32), [len(ids)])
    return Windows(table, positions, gap_rows)


@cache
def window_places(length: int, radius: int) -> Windows:
    """The windows of any sequence of this length, over its positions counted from 1."""
    return windows_in(np.arange(1, length + 1), np.array([0, length]), radius)


def count_windows(symbols: int, radius: int) -> int:
    return symbols * sum(symbols**length for length in range(radius + 1)) ** 2


def all_windows(symbols: int, radius: int) -> np.ndarray:
    """Every window around one of the ids from 1 to `symbols`."""
    ids = range(1, symbols + 1)
    right = np.array(
        [
            (*near, *[0] * (radius - length))
            for length in range(radius + 1)
            for near in product(ids, repeat=length)
        ]
    )
    before, middle, after = np.indices((len(right), symbols, len(right))).reshape(3, -1)
    return np.column_stack([right[before, ::-1], middle + 1, right[after]])
