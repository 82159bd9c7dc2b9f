"""Turns tables as spreadsheets save them (other separators, quoted cells) into plain columns."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wfst_phon.core.errors import log
from wfst_phon.formats.text import QUOTED_CELL, Block


def as_plain_columns(blocks: Iterable[Block], widths: range) -> Iterator[Block]:
    """Rewrites blocks whose lines should each have a number of columns within `widths`.

    Commas and quotes are also SAMPA symbols, so they count as layout only if every line agrees.
    """
    separator = None
    for block in blocks:
        if separator is None and not block.text.isspace():
            separator = _separator(block.text, widths)
            if separator != "\t":
                log.warning(f"{block.source}: no tabs, so reading {separator!r} between columns")
        if separator not in (None, "\t"):
            block = replace(block, text="".join(_tabbed_lines(block, separator)))
        elif '"' in block.text and _is_quoted(block.text):
            log.warning(f"{block.source}: removing the quotes around cells")
            text = QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), block.text)
            block = replace(block, text=text)
        yield block


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))


def _separator(text: str, widths: range) -> str:
    if "\t" in text:
        return "\t"
    lines = [line for line in text.split("\n") if line.strip()]
    for separator in ";,|":
        try:
            rows = (_cells(line, separator) for line in lines)
            if all(
                len(row) >= widths.start and not "".join(row[widths[-1] :]).strip() for row in rows
            ):
                return separator
        except csv.Error:
            continue
    return "\t"


def _tabbed_lines(block: Block, separator: str) -> Iterator[str]:
    for row, line in enumerate(block.text.split("\n")[:-1]):
        try:
            yield "\t".join(_cells(line, separator)) + "\n"
        except csv.Error:
            raise block.error(row, "a quote is left open; put tabs between the columns") from None


def _is_quoted(text: str) -> bool:
    """Whether every quote is a spreadsheet's: around all cells, or around those that need it."""
    rest = QUOTED_CELL.sub("", text)
    if '"' in rest:
        return False
    cells = QUOTED_CELL.findall(text)
    if all(cell.startswith(" ") and cell.endswith(" ") for cell in cells):  # " is a symbol here
        return False
    return not re.search(r"[^\s\d.,]", rest) or all(re.search('[",;]', cell) for cell in cells)
