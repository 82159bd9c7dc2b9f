"""A packed batch of sequence pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.splitting import column_modes

MAX_COUNT = 1e15


@dataclass(frozen=True, slots=True, eq=False)
class Pairs:
    """Pairs (v, w) with counts. Read from a file, it has one pair a line, blank lines included."""

    v: Batch
    w: Batch
    counts: np.ndarray  # float64; 0 keeps a pair out of training
    source: str | None = None
    first_line: int = 1

    @classmethod
    def of(cls, pairs: "PairsLike", split: str = "space") -> "Pairs":
        """Packs tuples `(v, w)` or `(v, w, count)`. Sides that are strings are cut by `split`."""
        if isinstance(pairs, Pairs):
            return pairs
        rows = list(pairs)
        counts = np.ones(len(rows))
        for number, row in enumerate(rows):
            try:
                if isinstance(row, str) or len(row) not in (2, 3):
                    raise ValueError
                if len(row) == 3:
                    counts[number] = row[2]
                    if not 0 <= counts[number] <= MAX_COUNT:
                        raise ValueError
            except (TypeError, ValueError):
                raise Error(
                    f"pair {number + 1}: expected (v, w), or (v, w, count) with a count from 0 "
                    f"to {MAX_COUNT:.0e}"
                ) from None
        v_mode, w_mode = column_modes(split, 2)
        v = Batch.of([row[0] for row in rows], v_mode)
        return cls(v, Batch.of([row[1] for row in rows], w_mode), counts)

    @classmethod
    def concatenate(cls, parts: Sequence["Pairs"]) -> "Pairs":
        sources = {part.source for part in parts}
        return cls(
            Batch.concatenate([part.v for part in parts]),
            Batch.concatenate([part.w for part in parts]),
            np.concatenate([np.empty(0), *(part.counts for part in parts)]),
            sources.pop() if len(sources) == 1 else None,
        )

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, row: int) -> tuple[list[str], list[str]]:
        return self.v[row], self.w[row]

    def __repr__(self) -> str:
        return f"<{len(self):,} pairs>"

    @property
    def cells(self) -> np.ndarray:
        """The size of each pair's alignment grid."""
        return (self.v.lengths + 1) * (self.w.lengths + 1)

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.v.take(rows), self.w.take(rows), self.counts[rows])

    def error(self, row: int, message: str) -> Error:
        """An error that names where a pair came from."""
        if self.source is None:
            return Error(f"pair {row + 1}: {message}")
        return line_error(self.source, self.first_line + row, message)


PairsLike = Pairs | Iterable[Sequence[Any]]
