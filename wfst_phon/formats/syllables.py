"""Lines of `phones` or `word⇥phones`, with `.` between syllables, and lists of nuclei or onsets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.headings import is_header
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import (
    BLOCK_CHARACTERS,
    Block,
    Table,
    notice_unspaced,
    read_blocks,
)

BOUNDARY = "."
_END_TABS = re.compile(r"(?<![\t ])[\t ]+$", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Transcriptions:
    """One row for each line, blank lines included."""

    words: Batch
    phones: Batch  # with the boundaries, if there are any
    headings: np.ndarray  # whether the row names the columns
    source: str = "the input"
    first_line: int = 1

    def __len__(self) -> int:
        return len(self.phones)

    def error(self, row: int, message: str) -> Error:
        return line_error(self.source, self.first_line + row, message)


def read_transcriptions(*paths: FilePath, split: str = "space") -> Transcriptions:
    """Reads whole files, which may be `.gz` or `-`. Lines are counted on from file to file."""
    parts = [parse_block(block, split) for path in paths for block in transcription_blocks(path)]
    return Transcriptions(
        Batch.concatenate([part.words for part in parts]),
        Batch.concatenate([part.phones for part in parts]),
        np.concatenate([np.empty(0, np.bool_), *(part.headings for part in parts)]),
        " + ".join(map(display_name, paths)),
    )


def transcription_blocks(path: FilePath, size: int = BLOCK_CHARACTERS) -> Iterator[Block]:
    """If the first line has no second column, a tab at any line's end is only spacing."""
    single = None
    blocks = read_blocks(path, size)
    for block in as_plain_columns(blocks, range(2, 3), separators=";,"):  # `|` is IPA
        if single is None and (line := re.search(r"\S.*", block.text)):
            single = "\t" not in line[0].strip()
        spaced = single and "\t" in block.text
        yield replace(block, text=_END_TABS.sub("", block.text)) if spaced else block


def parse_block(block: Block, split: str = "space") -> Transcriptions:
    table = Table(block)
    if table.widths.max() > 2:
        for row in np.flatnonzero(table.column(2, onwards=True).lengths)[:1]:
            raise block.error(row, "expected phones, or a word, one tab and phones; use `cut -f`")
    phones = table.column(1, split)
    if table.widths.max() > 1:
        words, bare = table.column(0), table.widths == 1
        if words.lengths[bare].any():
            nothing = words.with_ids(words.ids[:0], np.zeros(len(bare) + 1, np.int64))
            words = _mixed(words, nothing, bare)
            phones = _mixed(phones, table.column(0, split), bare)
    else:
        words, phones = phones, table.column(0, split)
    headings = np.zeros(len(phones), np.bool_)
    for row in np.flatnonzero(phones.lengths[: block.top]).tolist():
        headings[row] = is_header(table.cells(row))
        if headings[row]:
            log.warning(str(block.error(row, "taking this as a header row")))
            phones = _mixed(phones, table.column(1), headings)
    if block.first_line == 1:
        notice_unspaced(block.source, [phones], [split])
    return Transcriptions(words, phones, headings, block.source, block.first_line)


def _mixed(usual: Batch, other: Batch, where: np.ndarray) -> Batch:
    rows = np.arange(len(where)) + len(where) * where
    return Batch.concatenate([usual, other]).take(rows).compact()


def without_boundaries(batch: Batch) -> tuple[Batch, np.ndarray]:
    """The phones alone, and whether a boundary stood before each, other than a word's first."""
    dots = np.array([form == BOUNDARY for form in batch.forms])[batch.ids]
    phones = batch.keeping(~dots)
    begins = np.append(False, dots[:-1])[: len(dots)][~dots]
    begins[phones.offsets[:-1][phones.lengths > 0]] = False
    return phones, begins


def with_boundaries(phones: Batch, begins: np.ndarray) -> Batch:
    ids = np.insert(phones.ids, np.flatnonzero(begins), len(phones.forms))
    offsets = phones.offsets + offsets_of(begins)[phones.offsets]
    return Batch([*phones.spellings, BOUNDARY], [*phones.forms, BOUNDARY], ids, offsets)


def read_nuclei(path: FilePath) -> list[str]:
    """Symbols, one a line or with spaces or commas between them."""
    return [symbol for cluster in _read_list(path, "nuclei") for symbol in cluster]


def read_onsets(path: FilePath, split: str = "space") -> list[list[str]]:
    """Clusters, one a line or with tabs or commas between them."""
    return list(Batch.of([" ".join(row) for row in _read_list(path, "onsets")], split))


def _read_list(path: FilePath, what: str) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    blocks = as_plain_columns(read_blocks(path), range(2, 3))
    for number, line in enumerate((line for block in blocks for line in block.lines()), 1):
        cells = [nfc(cell).split() for cell in re.split("[\t,;]", line) if cell.strip()]
        if any(BOUNDARY in cell for cell in cells):
            message = f"expected {what}, which hold no boundary; not {excerpt(line)}"
            raise line_error(display_name(path), number, message)
        rows += cells
    if not rows:
        raise Error(f"{display_name(path)} lists no {what}")
    return rows
