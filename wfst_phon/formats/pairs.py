"""Files of pairs: `v⇥w`, or `v⇥w⇥count`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import excerpt, log
from wfst_phon.core.files import FilePath
from wfst_phon.core.pairs import MAX_COUNT, Pairs
from wfst_phon.core.splitting import column_modes
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import BLOCK_CHARACTERS, Block, Table, read_blocks

_HEADING = re.compile(
    r"(source|src|target|tgt|input|output|left|right|word|spelling|orthography|letter|grapheme"
    r"|phone|phoneme|pron|pronunciation|transcription|ipa|canonical|intended|surface|observed"
    r"|reference|ref|hypothesis|hyp|form|sequence|seq|string|text|column|col)s?[ _]?[12ab]?",
    re.IGNORECASE,
)
_COUNT_HEADING = re.compile(
    r"n|counts?|freq(uency)?|weight|tokens|cost|col(umn)? ?3", re.IGNORECASE
)
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2},\d{3}")


class PairLines(NamedTuple):
    pairs: Pairs  # one for each line
    blank: np.ndarray  # the lines that hold no pair, not even an empty one


def read_pairs(path: FilePath, *, split: str = "space") -> Pairs:
    """Reads a whole file, a `.gz`, or `-`. Blank lines and a header row get count 0."""
    return Pairs.concatenate([parse_pairs(block, split).pairs for block in pair_blocks(path)])


def pair_blocks(path: FilePath, size: int = BLOCK_CHARACTERS) -> Iterator[Block]:
    return as_plain_columns(read_blocks(path, size), range(2, 4))


def parse_pairs(block: Block, split: str) -> PairLines:
    table = Table(block)
    modes = column_modes(split, 2)
    v, w = table.column(0, modes[0]), table.column(1, modes[1])
    filled = v.lengths + w.lengths > 0
    blank = table.widths == 1
    for row in np.flatnonzero(blank & filled)[:1]:
        raise block.error(
            row,
            f"no tab in {excerpt(table.cells(row)[0])}; put one between the two sides, "
            "or delete the line if it is a title",
        )
    counts = filled.astype(np.float64)
    if block.first_line == 1 and filled.any():
        first = int(filled.argmax())
        if filled.sum() > 1 and _is_header(table.cells(first)):
            log.warning(f"{block.source}, line {first + 1}: a header row, so not for learning")
            counts[first] = 0
            filled[first] = False
        _notice_unspaced(block, [v, w], modes)
    if table.widths.max() > 2:
        _read_counts(table, counts, headed=~filled & (v.lengths > 0))
    return PairLines(Pairs(v, w, counts, block.source, block.first_line), blank)


def _is_header(cells: list[str]) -> bool:
    if len(cells) > 2 and _COUNT_HEADING.fullmatch(cells[2]):
        return cells[1] != ""
    return all(_HEADING.fullmatch(cell) for cell in cells[:2])


def _notice_unspaced(block: Block, sides: list[Batch], modes: list[str]) -> None:
    """Whole words taken for symbols would give useless answers and no error."""
    better = [
        "chars"
        if mode == "space"
        and len(side.ids) > 0
        and (side.lengths > 1).mean() < 0.1
        and np.mean([len(symbol) for symbol in side.spellings[1:]]) > 2.5
        else mode
        for side, mode in zip(sides, modes, strict=True)
    ]
    if better != modes:
        log.warning(
            f"{block.source}: cells without spaces are read as single symbols; "
            f"to cut them into characters, add --split {','.join(better)}"
        )


def _read_counts(table: Table, counts: np.ndarray, headed: np.ndarray) -> None:
    column = table.column(2, onwards=True)
    rows = np.flatnonzero((column.lengths > 0) & ~headed)
    values = np.array([_count(text) for text in column.spellings])[column.ids[column.offsets[rows]]]
    for row in rows[np.isnan(values) | (column.lengths[rows] > 1)][:1]:
        _, second, *rest = table.cells(row)
        found = "\t".join(rest).strip()
        if _AMBIGUOUS_NUMBER.fullmatch(found):
            cause = f"write it as {found.replace(',', '')} or {found.replace(',', '.')}"
            raise table.block.error(row, f"the count {found!r} is ambiguous; {cause}")
        raise table.block.error(
            row,
            f"after the two sides only a count from 0 to {MAX_COUNT:.0e} may follow, not "
            f"{excerpt(found)}" + ("" if second else "; is a tab doubled?"),
        )
    counts[rows] *= values


def _count(text: str) -> float:
    if not _NUMBER.fullmatch(text) or _AMBIGUOUS_NUMBER.fullmatch(text):
        return np.nan
    value = float(text.replace(",", "."))
    return value if value <= MAX_COUNT else np.nan
