"""ARPA language models, in the dialects of SRILM, KenLM, IRSTLM and OpenGrm.

Fields are cut at ASCII white space only, since other programs' words may hold any other kind.
"""

import gzip
import math
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name, open_output
from wfst_phon.formats.arpa_lines import Words

MAX_ORDER = 32
_BLOCK = 1 << 22
_BOM = "\ufeff".encode()
_DECLARED = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_HEADING = re.compile(rb"\\(\d{1,9})-grams\s*:")


class Section(NamedTuple):
    """N-grams of one order. Logarithms are to base 10."""

    rows: np.ndarray  # int32: one row of word numbers for each n-gram
    logs: np.ndarray  # float32
    backoffs: np.ndarray  # float32; when writing, NaN is left out


def has_arpa_name(path: FilePath) -> bool:
    return str(path).lower().removesuffix(".gz").endswith((".arpa", ".lm"))


def read_arpa(path: FilePath) -> tuple[list[str], list[Section]]:
    """Returns the unigrams' words, and a section for each order."""
    reader = _Reader(display_name(path))
    for block in _blocks(path):
        reader.feed(block)
        if reader.finished:
            break
    return reader.result()


def write_arpa(
    path: FilePath, words: list[str], sizes: list[int], sections: Iterable[Iterable[Section]]
) -> None:
    """Writes each order from its pieces, `sizes` n-grams in all."""
    encoded = [word.encode() for word in words]
    for word in encoded:
        if word and word.split() != [word]:
            raise Error(f"ARPA cannot hold the word {excerpt(word.decode())}; replace its spaces")
    table = Words(encoded)
    with open_output(path) as out:
        out.write(b"\n\\data\\\n")
        out.write(b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(sizes, 1)))
        for order, pieces in enumerate(sections, 1):
            out.write(b"\n\\%d-grams:\n" % order)
            for piece in pieces:
                out.write(table.format(*piece))
        out.write(b"\n\\end\\\n")


def _blocks(path: FilePath) -> Iterator[bytes]:
    """Whole lines, unless one is far too long."""
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    with nullcontext(sys.stdin.buffer) if path == "-" else opener(path, "rb") as stream:
        try:
            while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
                yield block if block.endswith(b"\n") else block + b"\n"
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Error(f"{display_name(path)}: not a whole gzip file ({error})") from None


class _Reader:
    """A kernel takes the plain entries, and stops at each other line."""

    def __init__(self, source: str) -> None:
        self.source, self.line = source, 0
        self.begun = self.finished = False
        self.declared: dict[int, int] = {}
        self.numbers: dict[bytes, int] = {}
        self.words = Words([])
        self.pieces: list[list[Section]] = []  # by order
        self.singles: list[list[tuple[list[int], float, float]]] = []

    def error(self, message: str) -> Error:
        return line_error(self.source, self.line, message)

    def feed(self, block: bytes) -> None:
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        at = 0
        while at < len(block) and not self.finished:
            if self.pieces:
                at, (rows, logs, backoffs) = self.words.parse(block, at, len(self.pieces))
                if len(rows):
                    if len(self.pieces) == 1:
                        rows = self._add([block[a:b] for a, b in rows.tolist()], self.line + 1)
                    self.pieces[-1].append(Section(rows, logs, backoffs))
                    self.line += len(rows)
                    continue
            end = block.index(b"\n", at) + 1
            self.line += 1
            self._take(block[at:end].removeprefix(_BOM).strip())
            at = end

    def _add(self, words: list[bytes], line: int) -> np.ndarray:
        """Numbers the words of consecutive unigrams."""
        try:
            b"\n".join(words).decode()
        except UnicodeDecodeError as error:
            self.line = line + error.object.count(b"\n", 0, error.start)
            raise self.error("not UTF-8 text; save the file as UTF-8") from None
        numbers = self.numbers
        return np.array([numbers.setdefault(word, len(numbers)) for word in words], "i4")[:, None]

    def _take(self, line: bytes) -> None:
        if not self.begun:
            self.begun = line == b"\\data\\"
        elif not line or line.startswith(b"#"):
            pass
        elif line == b"\\end\\":
            self.finished = True
        elif line.startswith(b"\\") and (heading := _HEADING.fullmatch(line)):
            self._open(int(heading[1]))
        elif self.pieces:
            self._entry(line.split())
        elif declared := _DECLARED.fullmatch(line):
            self.declared[int(declared[1])] = int(declared[2])
        else:
            raise self.error(f"expected `ngram N=count` or `\\1-grams:`, not {_quoted(line)}")

    def _open(self, order: int) -> None:
        if order != len(self.pieces) + 1:
            raise self.error(
                f"expected the {len(self.pieces) + 1}-grams; put the sections in order"
            )
        if order > MAX_ORDER:
            raise self.error(f"the order may be at most {MAX_ORDER}")
        if order == 2:
            self.words = Words(list(self.numbers))
        self.pieces.append([])
        self.singles.append([])

    def _entry(self, fields: list[bytes]) -> None:
        order = len(self.pieces)
        if not order < len(fields) <= order + 2:
            raise self.error(
                f"expected a log probability, {order} word{'s' * (order > 1)} and perhaps a "
                f"back-off weight, not {_quoted(b' '.join(fields))}"
            )
        if order == 1:
            self._add(fields[1:2], self.line)
        try:
            row = [self.numbers[word] for word in fields[1 : order + 1]]
        except KeyError as error:
            word = _quoted(error.args[0])
            raise self.error(f"{word} is not among the 1-grams; add it there") from None
        backoff = self._number(fields[-1]) if len(fields) == order + 2 else 0.0
        self.singles[-1].append((row, self._number(fields[0]), backoff))

    def _number(self, field: bytes) -> float:
        with suppress(ValueError):
            value = float(field.replace(b",", b"."))
            if value < 1e30:
                return value if value > -1e30 else -math.inf
        raise self.error(f"{_quoted(field)} is not a logarithm")

    def result(self) -> tuple[list[str], list[Section]]:
        if not self.numbers:
            raise Error(
                f"{self.source}: not an ARPA file in UTF-8 (no `\\data\\` line with 1-grams after "
                "it); `wfst-phon train ngram` makes one"
            )
        if not self.finished:
            raise self.error("the file ends before `\\end\\`; copy it again")
        sections = []
        for order, (pieces, singles) in enumerate(zip(self.pieces, self.singles, strict=True), 1):
            rows, logs, backoffs = zip(*singles, strict=True) if singles else ((), (), ())
            table = np.array(rows, np.int32).reshape(-1, order)
            pieces.append(Section(table, np.array(logs, "f4"), np.array(backoffs, "f4")))
            sections.append(Section(*map(np.concatenate, zip(*pieces, strict=True))))
            pieces.clear()
            found, declared = len(sections[-1].rows), self.declared.get(order, 0)
            if found != declared:
                log.warning(
                    f"{self.source}: the header counts {declared:,} {order}-grams, "
                    f"and the file holds {found:,}"
                )
        return [word.decode() for word in self.numbers], sections


def _quoted(text: bytes) -> str:
    return excerpt(text.decode(errors="replace"))
