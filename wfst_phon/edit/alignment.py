"""Alignments: one as a readable record, and many as packed arrays."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import NamedTuple, overload

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.pairs import Pairs
from wfst_phon.search.edit_weights import DELETE, INSERT
from wfst_phon.search.pair import Paths

Link = tuple[str | None, str | None]


class Alignment(NamedTuple):
    """Links (v symbol, w symbol), with None for a gap, and the cost of that path."""

    links: tuple[Link, ...]
    cost: float

    def padded(self, gap: str = "_") -> tuple[list[str], list[str]]:
        """Both sides at equal length."""
        return [a or gap for a, _ in self.links], [b or gap for _, b in self.links]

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
        v, w = map(iter, self.pairs[self.rows[index]])
        ops = self.paths.ops[self.paths.offsets[index] : self.paths.offsets[index + 1]].tolist()
        links = [
            (None if op == INSERT else next(v), None if op == DELETE else next(w)) for op in ops
        ]
        return Alignment(tuple(links), float(self.costs[index]))

    def __iter__(self) -> Iterator[Alignment]:
        v, w = (
            np.array([None, *side.spellings[1:]], object)[side.ids].tolist()
            for side in self.padded()
        )
        spans = pairwise(self.paths.offsets.tolist())
        for (start, end), cost in zip(spans, self.costs.tolist(), strict=True):
            yield Alignment(tuple(zip(v[start:end], w[start:end], strict=True)), cost)
