"""Turns tables as spreadsheets save them (other separators, quoted cells) into plain columns.

Commas and quotes are also SAMPA symbols, so they count as layout only if a sample of lines agrees.
Each choice is made once, from those lines alone, so it cannot depend on how the text was cut into
blocks. The first line that disagrees ends a sample, so ordinary lines in a pipe wait for nothing.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from wfst_phon.core.errors import log
from wfst_phon.formats.text import Block

SAMPLE_LINES = 500

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"\t\n]|"")*+)"(?![^\t\n])')
_NAMED_SEPARATOR = re.compile(r"sep=([;,|\t])$", re.MULTILINE)  # a first line for Excel
_LINE = re.compile(r".+")


def as_plain_columns(
    blocks: Iterable[Block], widths: range, titles: int = 0, separators: str = ";,|"
) -> Iterator[Block]:
    """Rewrites blocks whose lines should each have a number of columns within `widths`.

    The first `titles` lines of a long table need not agree.
    """
    source, separator, quoted = _Lookahead(blocks), None, None
    for block in source:
        text, first = block.text, separator is None
        if block.first_line == 1 and (named := _NAMED_SEPARATOR.match(text)):
            block = replace(block, text=text[named.end() :])
            text, separator = block.text, named[1]
        elif first and not text.isspace():
            separator = _separator(source.sample(text), widths, titles, separators)
            if separator != "\t":
                log.warning(f"{block.source}: no tabs, so reading {separator!r} between columns")
        if separator not in (None, "\t"):
            text = _tabbed(block, separator)
        elif '"' in text:
            if quoted is None:
                at = text.rfind("\n", 0, text.index('"')) + 1
                quoted = _is_quoted(source.sample(text[at:]), first and not text[:at].strip())
                if quoted:
                    log.warning(f"{block.source}: removing the quotes around cells")
            if quoted:
                text = _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), text)
        yield replace(block, text=text)


class _Lookahead:
    """Blocks, of which later ones can be looked at before their turn."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._rest, self._held = iter(blocks), deque[Block]()

    def __iter__(self) -> Iterator[Block]:
        while block := self._held.popleft() if self._held else next(self._rest, None):
            yield block

    def sample(self, text: str) -> Iterator[str]:
        """The lines that are not blank, from `text` onwards. Reads no further than it is asked."""
        texts = chain([text], [block.text for block in self._held], map(self._hold, self._rest))
        lines = (line[0] for text in texts for line in _LINE.finditer(text))
        return islice(filter(str.strip, lines), SAMPLE_LINES)

    def _hold(self, block: Block) -> str:
        self._held.append(block)
        return block.text


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))


def _separator(lines: Iterator[str], widths: range, titles: int, separators: str) -> str:
    def fits(line: str, separator: str) -> bool:
        try:
            row = _cells(line, separator)
        except csv.Error:
            return False
        return len(row) >= widths.start and not "".join(row[widths[-1] :]).strip()

    if titles:
        sample = list(lines)
        long = len(sample) > 3 * titles and not any("\t" in line for line in sample[:titles])
        lines = iter(sample[titles * long :])
    left = [*separators]
    for line in lines:
        left = [separator for separator in left if "\t" not in line and fits(line, separator)]
        if not left:
            return "\t"
    return left[0]


def _tabbed(block: Block, separator: str) -> str:
    if '"' not in block.text and "\t" not in block.text:
        return block.text.replace(separator, "\t")
    lines = block.text.split("\n")
    for row, line in enumerate(lines):
        if "\t" in line.strip():
            raise block.error(row, f"a tab, where earlier lines have {separator!r}; use one kind")
        try:
            lines[row] = "\t".join(_cells(line, separator))
        except csv.Error:
            raise block.error(row, "a quote is left open; put tabs between the columns") from None
    return "\n".join(lines)


def _is_quoted(lines: Iterator[str], from_the_top: bool) -> bool:
    """Whether every quote is a spreadsheet's: around all cells, or around those that need it."""
    cells, bare = [], not from_the_top
    for line in lines:
        rest = _QUOTED_CELL.sub("", line)
        if '"' in rest:
            return False
        cells += _QUOTED_CELL.findall(line)
        bare = bare or re.search(r"[^\s\d.,]", rest) is not None
    if all(cell.startswith(" ") and cell.endswith(" ") for cell in cells):  # " is a symbol here
        return False
    return not bare or all(re.search('[",;]', cell) for cell in cells)
