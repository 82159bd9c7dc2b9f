"""Lines whose fields may be separated by spaces as well as by tabs."""

import re

from wfst_phon.core.files import FilePath
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import read_blocks

_SPACED_NUMBER = re.compile(r"[^,;|\s] +-?\d+([.,]\d+)?(?!\S)")


def field_lines(path: FilePath, widths: range) -> list[str]:
    """Every line, with tabs in place of a spreadsheet's separators."""
    blocks = list(read_blocks(path))
    start = [line for block in blocks[:1] for line in block.text.split("\n", 50)[:50] if line]
    # Where spaces set the numbers apart, commas and bars belong to the numbers and the symbols.
    if 2 * sum(bool(_SPACED_NUMBER.search(line)) for line in start) <= len(start):
        blocks = list(as_plain_columns(blocks, widths, titles=3))
    return [line for block in blocks for line in block.lines()]
