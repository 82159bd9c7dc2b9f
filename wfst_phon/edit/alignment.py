"""Alignments: one as a readable record, and many as packed arrays."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs
from wfst_phon.search.edit_weights import DELETE, INSERT, SUBSTITUTE
from wfst_phon.search.pair import Paths

Link = tuple[str | None, str | None]


def links_of(v: Iterable[str], w: Iterable[str], ops: Iterable[int]) -> tuple[Link, ...]:
    a, b = iter(v), iter(w)
    return tuple(
        [(None if op == INSERT else next(a), None if op == DELETE else next(b)) for op in ops]
    )


class Alignment(NamedTuple):
    """Links (v symbol, w symbol), with None for a gap, and the cost of that path."""

    links: tuple[Link, ...]
    cost: float

    def padded(self, gap: str = "_") -> tuple[list[str], list[str]]:
        """Both sides at equal length."""
        return [a or gap for a, _ in self.links], [b or gap for _, b in self.links]

    def styled(self, style: str = "vw", gap: str = "_") -> tuple[list[str], list[str]]:
        """Both sides in one of PermA's styles. "vw" is `padded`.

        "w" leaves v as it is, and gives w one cell for each symbol of v. An inserted symbol is
        joined by `+` to the cell before it or, at the start, to the first. "v" mirrors this.
        """
        if style not in ("v", "w", "vw"):
            raise Error(f"style is v, w or vw, not {style!r}")
        if style == "vw":
            return self.padded(gap)
        kept: list[str] = []
        cells: list[str] = []
        for a, b in self.links if style == "w" else (link[::-1] for link in self.links):
            if cells and not (a and kept):
                cells[-1] += f"+{b or gap}"
            else:
                cells.append(b or gap)
            if a:
                kept.append(a)
        return (kept, cells) if style == "w" else (cells, kept)

    def view(self, gap: str = "_", width: int = 100) -> str:
        """Two rows with their columns lined up, continued below wherever they pass `width`."""
        blocks = [["", ""]]
        used = 0
        for link in zip(*self.padded(gap), strict=True):
            widths = [_display_width(symbol) for symbol in link]
            if used and used + max(widths) > width:
                blocks.append(["", ""])
                used = 0
            used += max(widths) + 1
            for side in (0, 1):
                blocks[-1][side] += link[side] + " " * (max(widths) - widths[side] + 1)
        return "\n\n".join(f"{v.rstrip()}\n{w.rstrip()}" for v, w in blocks)

    def __str__(self) -> str:
        return self.view()

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{escape(symbol)}</td>" for symbol in side) for side in self.padded())
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table><caption>cost {self.cost:g}</caption>{body}</table>"


def _display_width(symbol: str) -> int:
    """Terminal columns: none for a combining mark, two for an East Asian character."""
    if symbol.isascii():
        return len(symbol)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in unicodedata.normalize("NFC", symbol)
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


@dataclass(frozen=True, eq=False)
class Alignments(Sequence[Alignment]):
    """Many alignments, kept packed until one is asked for."""

    pairs: Pairs
    paths: Paths

    @property
    def rows(self) -> np.ndarray:
        """Which pair each alignment belongs to."""
        return self.paths.rows

    @property
    def costs(self) -> np.ndarray:
        return self.paths.costs

    def padded(self) -> tuple[Batch, Batch]:
        """Both sides at equal length, with id 0 for a gap."""
        sides = []
        for side, silent in ((self.pairs.v, INSERT), (self.pairs.w, DELETE)):
            one_each = np.array_equal(self.rows, np.arange(len(side)))
            ids = np.zeros(len(self.paths.ops), np.uint32)
            ids[self.paths.ops != silent] = (side if one_each else side.take(self.rows)).ids
            sides.append(side.with_ids(ids, self.paths.offsets))
        return sides[0], sides[1]

    def joins(self, style: str) -> np.ndarray:
        """In style "v" or "w", the symbols of that padded side that a `+` follows."""
        offsets = self.paths.offsets
        opens = self.paths.ops != (INSERT if style == "w" else DELETE)
        seen = offsets_of(opens)
        opens &= seen[:-1] > np.repeat(seen[offsets[:-1]], np.diff(offsets))  # not the first cell
        return ~np.roll(opens, -1)

    def longest_gaps(self) -> np.ndarray:
        """For each alignment, the most gaps in a row on one side."""
        ops, offsets = self.paths.ops, self.paths.offsets
        begins = np.ones(len(ops) + 1, np.bool_)
        begins[1:-1] = ops[1:] != ops[:-1]
        begins[offsets] = True
        starts = np.flatnonzero(begins)
        lengths = np.diff(starts) * (ops[starts[:-1]] != SUBSTITUTE)
        longest = np.zeros(len(self), np.int64)
        np.maximum.at(longest, np.searchsorted(offsets, starts[:-1], "right") - 1, lengths)
        return longest

    def take(self, which: np.ndarray) -> "Alignments":
        return Alignments(self.pairs, self.paths.take(which))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} alignments>"

    @overload
    def __getitem__(self, index: int) -> Alignment: ...
    @overload
    def __getitem__(self, index: slice) -> "Alignments": ...
    def __getitem__(self, index: int | slice) -> "Alignment | Alignments":
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        index = range(len(self))[index]
        v, w = self.pairs[self.rows[index]]
        ops = self.paths.ops[self.paths.offsets[index] : self.paths.offsets[index + 1]].tolist()
        return Alignment(links_of(v, w, ops), float(self.costs[index]))

    def __iter__(self) -> Iterator[Alignment]:
        v, w = (
            np.array([None, *side.spellings[1:]], object)[side.ids].tolist()
            for side in self.padded()
        )
        spans = pairwise(self.paths.offsets.tolist())
        for (start, end), cost in zip(spans, self.costs.tolist(), strict=True):
            yield Alignment(tuple(zip(v[start:end], w[start:end], strict=True)), cost)


@dataclass(frozen=True, eq=False)
class RankedAlignments(Sequence[list[Alignment]]):
    """Each pair's alignments, best first. `flat` has them all in a row."""

    flat: Alignments

    def __len__(self) -> int:
        return len(self.flat.pairs)

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[number] for number in row]
        return [self.flat[n] for n in range(*np.searchsorted(self.flat.rows, [row, row + 1]))]

    def __repr__(self) -> str:
        return f"<{len(self.flat):,} alignments of {len(self):,} pairs>"
