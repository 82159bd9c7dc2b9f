"""ARPA language models, in the dialects of SRILM, KenLM, IRSTLM and OpenGrm.

Fields are cut at ASCII white space only, since other programs' words may hold any other kind.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name, open_bytes, open_output
from wfst_phon.formats.arpa_lines import MAX_LOG, format_entries, parse_entries
from wfst_phon.formats.word_table import WordTable

MAX_ORDER = 32
_BLOCK = 1 << 22
_MOST_TRUSTED = 1 << 24  # entries that a header's word alone reserves room for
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
    table = WordTable(encoded)
    with open_output(path) as out:
        out.write(b"\n\\data\\\n")
        out.write(b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(sizes, 1)))
        for order, pieces in enumerate(sections, 1):
            out.write(b"\n\\%d-grams:\n" % order)
            for piece in pieces:
                out.write(format_entries(table, piece))
        out.write(b"\n\\end\\\n")


def _blocks(path: FilePath) -> Iterator[bytes]:
    """Whole lines, unless one is far too long."""
    with open_bytes(path) as stream:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            yield block if block.endswith(b"\n") else block + b"\n"


class _Entries:
    """One order's entries, in arrays that grow if the header counted too few."""

    def __init__(self, order: int, declared: int) -> None:
        self.size, room = 0, min(declared, _MOST_TRUSTED) + 1
        self._arrays = np.empty((room, max(order, 2)), "i4"), *np.empty((2, room), "f4")

    def room(self) -> Section:
        """The unused rows, of which there is at least one."""
        if self.size == len(self._arrays[0]):
            self._arrays = tuple(np.concatenate([a, np.empty_like(a)]) for a in self._arrays)
        return Section(*(array[self.size :] for array in self._arrays))

    def section(self, order: int) -> Section:
        rows, logs, backoffs = (array[: self.size] for array in self._arrays)
        return Section(rows[:, :order], logs, backoffs)


class _Reader:
    """A kernel takes the plain entries, and stops at each other line."""

    def __init__(self, source: str) -> None:
        self.source, self.line = source, 0
        self.begun = self.finished = False
        self.declared: dict[int, int] = {}
        self.numbers: dict[bytes, int] = {}
        self.words = WordTable([])
        self.orders: list[_Entries] = []

    def error(self, message: str) -> Error:
        return line_error(self.source, self.line, message)

    def feed(self, block: bytes) -> None:
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        at = 0
        while at < len(block) and not self.finished:
            if order := len(self.orders):
                room = self.orders[-1].room()
                at, size = parse_entries(block, at, order, self.words, room)
                if order == 1:
                    words = [block[a:b] for a, b in room.rows[:size].tolist()]
                    room.rows[:size, 0] = self._add(words, self.line + 1)
                self.orders[-1].size += size
                self.line += size
                if size:
                    continue
            end = block.index(b"\n", at) + 1
            self.line += 1
            self._take(block[at:end].removeprefix(_BOM).strip())
            at = end

    def _add(self, words: list[bytes], line: int) -> list[int]:
        """Numbers the words of consecutive unigrams."""
        try:
            b"\n".join(words).decode()
        except UnicodeDecodeError as error:
            self.line = line + error.object.count(b"\n", 0, error.start)
            raise self.error("not UTF-8 text; save the file as UTF-8") from None
        return [self.numbers.setdefault(word, len(self.numbers)) for word in words]

    def _take(self, line: bytes) -> None:
        if not self.begun:
            self.begun = line == b"\\data\\"
        elif not line or line.startswith(b"#"):
            pass
        elif line == b"\\end\\":
            self.finished = True
        elif line.startswith(b"\\") and (heading := _HEADING.fullmatch(line)):
            self._open(int(heading[1]))
        elif self.orders:
            self._entry(line.split())
        elif declared := _DECLARED.fullmatch(line):
            self.declared[int(declared[1])] = int(declared[2])
        else:
            raise self.error(f"expected `ngram N=count` or `\\1-grams:`, not {_quoted(line)}")

    def _open(self, order: int) -> None:
        if order != len(self.orders) + 1:
            raise self.error(
                f"expected the {len(self.orders) + 1}-grams; put the sections in order"
            )
        if order > MAX_ORDER:
            raise self.error(f"the order may be at most {MAX_ORDER}")
        if order == 2:
            self.words = WordTable(list(self.numbers))
        self.orders.append(_Entries(order, self.declared.get(order, 0)))

    def _entry(self, fields: list[bytes]) -> None:
        order = len(self.orders)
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
        rows, logs, backoffs = self.orders[-1].room()
        rows[0], logs[0], backoffs[0] = row, self._number(fields[0]), backoff
        self.orders[-1].size += 1

    def _number(self, field: bytes) -> float:
        with suppress(ValueError):
            value = float(field.replace(b",", b"."))
            if value <= MAX_LOG:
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
        sections = [entries.section(order) for order, entries in enumerate(self.orders, 1)]
        for order, section in enumerate(sections, 1):
            found, declared = len(section.rows), self.declared.get(order, 0)
            if found != declared:
                log.warning(
                    f"{self.source}: the header counts {declared:,} {order}-grams, "
                    f"and the file holds {found:,}"
                )
        if high := sum(np.count_nonzero(section.logs > 1e-4) for section in sections):
            log.warning(f"{self.source}: {high:,} n-grams have a log probability above 0")
        return [word.decode() for word in self.numbers], sections


def _quoted(text: bytes) -> str:
    return excerpt(text.decode(errors="replace"))
