"""The writer for lines of tab-separated columns: from packed batches straight to bytes."""

from collections.abc import Sequence

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.jit import helper, kernel, u

_TAB, _NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO = b"\t\n +-.0"
_INFINITE, _INF = 1 << 62, tuple(b"inf\t")


def format_cost(cost: float) -> str:
    """Up to six decimals, without trailing zeros: what `format_rows` writes."""
    return f"{round(cost, 6) + 0.0:.6f}".rstrip("0").rstrip(".")


def format_rows(
    columns: Sequence[Batch],
    costs: np.ndarray | None,
    blank: np.ndarray,
    gap: str = "_",
    after: Sequence[Batch] = (),
    joins: tuple[int, np.ndarray] | None = None,
) -> memoryview:
    """One line for each entry of `blank`: empty if it is set, else columns, cost and `after`.

    `joins` names a column, and marks those of its symbols that a `+` follows in place of a space.
    """
    cost_at, columns = len(columns), [*columns, *after]
    pieces: list[bytes] = []
    ids = [np.empty(0, np.uint32)]
    offsets = np.empty((len(columns), len(blank) + 1), np.int64)
    for number, column in enumerate(columns):
        offsets[number] = column.offsets + sum(map(len, ids))
        ids.append(column.ids + np.uint32(len(pieces)))
        pieces += [symbol.encode() for symbol in (gap, *column.spellings[1:])]
    symbols = np.concatenate(ids)
    separators = np.full(len(symbols), _SPACE, np.uint8)
    if joins is not None:
        separators[offsets[joins[0], 0] + np.flatnonzero(joins[1])] = _PLUS
    lengths = np.array([len(piece) for piece in pieces], np.int64)
    short = lengths.max(initial=0) <= 16  # then a loose bound on the size is quicker, and harmless
    size = len(symbols) * 17 if short else (lengths + 1)[symbols].sum()
    out = np.empty(size + len(blank) * (len(columns) + 24), np.uint8)
    scaled = np.empty(0) if costs is None else np.clip(costs * 1e6, -_INFINITE, _INFINITE)
    millionths = np.rint(scaled).astype(np.int64)
    letters = np.frombuffer(b"".join(pieces), np.uint8)
    spans = offsets_of(lengths)
    end = _write(symbols, separators, offsets, letters, spans, millionths, cost_at, blank, out)
    return out[:end].data


@helper
def _write_cost(value: int, out: np.ndarray, at: int) -> int:
    if value < 0:
        out[u(at)], at, value = _MINUS, at + 1, -value
    if value == _INFINITE:
        out[at], out[at + 1], out[at + 2], out[at + 3] = _INF
        return at + 4
    decimals = 6
    while decimals and value % 10 == 0:
        decimals, value = decimals - 1, value // 10
    digits, rest = 1, value
    while rest >= 10:
        digits, rest = digits + 1, rest // 10
    width = max(digits, decimals + 1) + (decimals > 0)
    for place in range(width):
        if decimals and place == decimals:
            out[u(at + width - 1 - place)] = _POINT
        else:
            out[u(at + width - 1 - place)], value = _ZERO + value % 10, value // 10
    out[u(at + width)] = _TAB
    return at + width + 1


@kernel
def _write(
    ids: np.ndarray,
    separators: np.ndarray,
    offsets: np.ndarray,
    letters: np.ndarray,
    spans: np.ndarray,
    millionths: np.ndarray,
    cost_at: int,
    blank: np.ndarray,
    out: np.ndarray,
) -> int:
    at = 0
    for row in range(len(blank)):
        if blank[row]:
            out[u(at)] = _NEWLINE
            at += 1
            continue
        for column in range(len(offsets) + 1):
            if column == cost_at and len(millionths):
                at = _write_cost(millionths[row], out, at)
            if column == len(offsets):
                break
            first, end = offsets[column, row], offsets[column, row + 1]
            for position in range(first, end):
                symbol = ids[u(position)]
                letter, stop = spans[symbol], spans[symbol + np.uint32(1)]
                while letter < stop:
                    out[u(at)] = letters[u(letter)]
                    at, letter = at + 1, letter + 1
                out[u(at)] = separators[u(position)]
                at += 1
            at += first == end
            out[u(at - 1)] = _TAB
        out[u(at - 1)] = _NEWLINE
    return at
