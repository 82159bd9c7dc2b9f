"""The reader for lines of tab-separated columns, in blocks that threads can parse apart."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import IO, TypeVar

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, line_error, log
from wfst_phon.core.files import FilePath, arrivals, display_name, is_live, open_text
from wfst_phon.core.splitting import code_points

BLOCK_CHARACTERS = 1 << 20
MAX_LINE_CHARACTERS = 20_000_000
TITLE_LINES = 5

T = TypeVar("T")

_PROMPT = ContextVar("prompt", default=False)


@dataclass(frozen=True)
class Block:
    """Whole lines, each ending in a line feed."""

    text: str
    source: str
    first_line: int

    def error(self, row: int, message: str) -> Error:
        return line_error(self.source, self.first_line + row, message)

    @property
    def top(self) -> int:
        """How many of its first rows lie where a title or a header may stand."""
        return max(TITLE_LINES + 1 - self.first_line, 0)

    def check(self) -> None:
        """NUL betrays UTF-16 and binary files; surrogates are bytes that did not decode."""
        if not self.text.isascii() or "\0" in self.text:
            points = code_points(self.text)
            for place in np.flatnonzero((points == 0) | (points >> 11 == 0xD800 >> 11))[:1]:
                row = self.text.count("\n", 0, place)
                raise self.error(row, "not UTF-8 text; save the file as UTF-8")

    def lines(self) -> list[str]:
        self.check()
        return self.text.split("\n")[:-1]


def read_blocks(path: FilePath, size: int = BLOCK_CHARACTERS) -> Iterator[Block]:
    """Blocks of about `size` characters. Only under `promptly` does timing affect the cuts."""
    source, line = display_name(path), 1
    with open_text(path) as stream:
        live = _PROMPT.get() and is_live(path)
        for text in _arrived_lines(stream, size) if live else _whole_lines(stream, size):
            text += "" if text.endswith("\n") else "\n"
            if len(text) > MAX_LINE_CHARACTERS:
                _check_lengths(Block(text, source, line))
            # Joined files carry byte-order marks within, and web pages zero-width spaces.
            yield Block(text.replace("\ufeff", "").replace("\u200b", ""), source, line)
            line += text.count("\n")


def _check_lengths(block: Block) -> None:
    for row, line in enumerate(block.text.split("\n")):
        if len(line) > MAX_LINE_CHARACTERS:
            raise block.error(row, f"a line may hold at most {MAX_LINE_CHARACTERS:,} characters")


def promptly(items: Iterable[T]) -> Iterator[T]:
    """The same items, but any `read_blocks` behind them hands on a pipe's lines as they arrive.

    This is for answering line by line. Whatever learns from a whole file keeps its fixed blocks.
    """
    context, rest = copy_context(), iter(items)
    context.run(_PROMPT.set, True)
    with suppress(StopIteration):
        while True:
            yield context.run(next, rest)


def _whole_lines(stream: IO[str], size: int) -> Iterator[str]:
    while text := stream.read(size):
        yield text if text.endswith("\n") else text + stream.readline(MAX_LINE_CHARACTERS)


def _arrived_lines(stream: IO[str], size: int) -> Iterator[str]:
    held = ""
    for text in arrivals(stream, size):
        lines, end, rest = text.rpartition("\n")
        if end:
            yield held + lines + end
            held = ""
        held += rest
        if len(held) > MAX_LINE_CHARACTERS:
            break
    if held:
        yield held


def read_lines(path: FilePath) -> list[str]:
    """A text file's lines, without their ends."""
    return [line for block in read_blocks(path) for line in block.lines()]


class Table:
    """Finds a block's cells."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self._points = points = code_points(block.text)
        block.check()
        self._ends = np.flatnonzero(points - np.uint32(ord("\t")) < 2)  # tabs and line feeds
        self._starts = np.append(0, self._ends[:-1] + 1)
        self._last = np.flatnonzero(points[self._ends] == ord("\n"))
        self._first = np.append(0, self._last[:-1] + 1)
        self.widths = self._last - self._first + 1  # how many cells each line has

    def column(self, number: int, split: str = "space", *, onwards: bool = False) -> Batch:
        """Column `number`, from 0, with `onwards` also all after it. A missing cell is empty."""
        cell = np.minimum(self._first + number, self._last)
        ends = self._ends[self._last if onwards else cell]
        starts = np.where(number < self.widths, self._starts[cell], ends)
        return Batch.from_spans(self._points, starts, ends, split)

    def cells(self, row: int) -> list[str]:
        start, end = self._starts[self._first[row]], self._ends[self._last[row]]
        return [cell.strip() for cell in self.block.text[start:end].split("\t")]


def read_symbols(path: FilePath, split: str = "space") -> set[str]:
    """Every symbol that a file holds."""
    batches = (Table(block).column(0, split, onwards=True) for block in read_blocks(path))
    return {form for batch in batches for form in batch.forms[1:]}


def notice_unspaced(source: str, sides: list[Batch], modes: list[str]) -> None:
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
            f"{source}: cells without spaces are read as single symbols; "
            f"to cut them into characters, add --split {','.join(better)}"
        )


def parse_sequences(
    block: Block,
    split: str,
    longest: int = MAX_LINE_CHARACTERS,
    known: Callable[[str], bool] | None = None,
) -> Batch:
    """One sequence a line. A symbol that is `known` shows that the text is split rightly."""
    table = Table(block)
    for row in (
        np.flatnonzero(table.column(1, onwards=True).lengths)[:1] if "\t" in block.text else ()
    ):
        raise block.error(row, "expected one column; choose it with `cut -f`")
    batch = table.column(0, split)
    for row in np.flatnonzero(batch.lengths > longest)[:1]:
        raise block.error(row, f"a line may have at most {longest:,} symbols here")
    if block.first_line == 1 and not (known and any(map(known, batch.forms[1:]))):
        notice_unspaced(block.source, [batch], [split])
    return batch
