"""Small operations on arrays that many modules need."""

from collections.abc import Iterable

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def is_packed(offsets: np.ndarray, size: int) -> bool:
    """Whether offsets from outside are safe to cut `size` items with."""
    ends = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == size
    return bool(ends and (offsets[:-1] <= offsets[1:]).all())


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """All the `range(start, start + length)`, end to end."""
    packed = offsets_of(lengths)
    places = np.repeat(starts - packed[:-1], lengths)
    places += np.arange(packed[-1])
    return places


def take_rows(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Selects rows of a packed array, and packs them again."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    return values[ranges(starts, lengths)], offsets_of(lengths)


def ranks(groups: np.ndarray) -> np.ndarray:
    """Each item's place within its group, given ascending group numbers."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse for keys from 0 up, without sorting where they are dense."""
    size = int(keys.max(initial=0)) + 1
    if size > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, np.bool_)
    seen[keys] = True
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]


def distinct_rows(columns: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Numbers a table's rows in sorted order. Returns one row of each kind, and each row's kind."""
    keys = np.zeros(1, np.int64)
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if int(keys.max(initial=0)) * size >= 1 << 61:
            keys = distinct(keys)[1]
        keys = keys * size + column
    kinds, which = distinct(keys)
    examples = np.empty(len(kinds), np.int64)
    examples[which] = np.arange(len(which))
    return examples, which


def sum_by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kinds, which = distinct(keys)
    return kinds, np.bincount(which, values, len(kinds)).astype(np.float64, copy=False)


def soft_minima(groups: np.ndarray, costs: np.ndarray, size: int) -> np.ndarray:
    """For each group, -log of the sum of exp(-cost); infinite if it is empty."""
    least = np.full(size, np.inf)
    np.minimum.at(least, groups, costs)
    return least - np.log(np.maximum(np.bincount(groups, np.exp(least[groups] - costs), size), 1))
