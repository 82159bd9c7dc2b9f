"""Files of pairs: `v⇥w`, or `v⇥w⇥count`."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import excerpt, log
from wfst_phon.core.files import FilePath
from wfst_phon.core.pairs import MAX_COUNT, Pairs
from wfst_phon.core.splitting import column_modes
from wfst_phon.formats.headings import is_header
from wfst_phon.formats.numbers import ambiguity, number
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import (
    BLOCK_CHARACTERS,
    TITLE_LINES,
    Block,
    Table,
    notice_unspaced,
    read_blocks,
)

_TOTALS = (["Total"], ["TOTAL"], ["Sum"])


class PairLines(NamedTuple):
    pairs: Pairs  # one for each line
    blank: np.ndarray  # the lines that hold no pair, not even an empty one


def read_pairs(path: FilePath, *, split: str = "space", words: bool = False) -> Pairs:
    """Reads a whole file, a `.gz`, or `-`. Blank lines and a header row get count 0.

    With `words`, the first column is a word, which is split only at spaces.
    """
    return Pairs.concatenate(
        [parse_pairs(block, split, words).pairs for block in pair_blocks(path)]
    )


def pair_blocks(path: FilePath, size: int = BLOCK_CHARACTERS) -> Iterator[Block]:
    return as_plain_columns(read_blocks(path, size), range(2, 4))


def parse_pairs(block: Block, split: str, words: bool = False) -> PairLines:
    table = Table(block)
    modes = column_modes(split, 2)
    v, w = table.column(0, "space" if words else modes[0]), table.column(1, modes[1])
    filled = v.lengths + w.lengths > 0
    blank = table.widths == 1
    for row in np.flatnonzero(blank & filled)[:1]:
        raise block.error(
            row,
            f"no tab in {excerpt(table.cells(row)[0])}; put one between the two sides, "
            "or delete the line if it is a title",
        )
    counts = filled.astype(np.float64)
    headings = []
    if table.widths.max() > 2:
        lone = np.flatnonzero((v.lengths == 1) & (w.lengths == 0) & (table.widths > 2)).tolist()
        headings = _read_counts(table, counts) + [n for n in lone if v[n] in _TOTALS]
    if block.first_line == 1 and filled.any():
        headings += _headings(table, v, w, np.flatnonzero(filled))
        notice_unspaced(block.source, [v, w][words:], modes[words:])
    for row in sorted({*headings}):
        log.warning(str(block.error(row, "a title, header or total, so not for learning")))
        counts[row] = 0
    return PairLines(Pairs(v, w, counts, block.source, block.first_line), blank)


def _headings(table: Table, v: Batch, w: Batch, rows: np.ndarray) -> list[int]:
    """A header with its titles, or first rows that hold only whole words among short symbols."""
    symbols = [*v.spellings[1:], *w.spellings[1:]]
    short = len(rows) >= 20 and np.median([*map(len, symbols)]) <= 2

    def wordy(row: int) -> bool:
        return bool(short) and min(map(len, [*v[row], *w[row]])) > 3

    top = rows[: min(TITLE_LINES, len(rows) - 1)].tolist()
    for place, row in enumerate(top):
        if is_header(table.cells(row)):
            return top[: place + 1]
        if len(w[row]) and not wordy(row):
            break
    return [*takewhile(wordy, top[:3])]


def _read_counts(table: Table, counts: np.ndarray) -> list[int]:
    """Multiplies by the third column. Returns the rows where that holds a heading instead."""
    column = table.column(2, onwards=True)
    rows = np.flatnonzero(column.lengths)
    values = np.array([number(text) for text in column.spellings])[column.ids[column.offsets[rows]]]
    good = (values >= 0) & (values <= MAX_COUNT) & (column.lengths[rows] == 1)
    for row in rows[~good]:
        _, second, *rest = cells = table.cells(row)
        found = "\t".join(rest).strip()
        wordy = min(map(len, cells[:3])) > 3 and found.isalpha() and found[0].isupper()
        if row >= table.block.top or not (is_header(cells) or wordy):
            raise table.block.error(
                row,
                ambiguity(found)
                or f"after the two sides only a count from 0 to {MAX_COUNT:.0e} may follow, not "
                f"{excerpt(found)}"
                + ("" if second else "; is a tab doubled?"),
            )
    counts[rows[good]] *= values[good]
    return rows[~good].tolist()
