"""Sequences with weighted alternatives at each position."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.splitting import symbols_of

Position = str | Mapping[str | None, float]
Line = str | Sequence[Position]


@dataclass(frozen=True, eq=False)
class Choices:
    """Line n has the positions `lines[n]:lines[n + 1]`, which are rows of `options`.

    An option with id 0 is empty, as for an event that may not happen.
    """

    options: Batch
    costs: np.ndarray  # float64, beside `options.ids`
    lines: np.ndarray  # int64
    source: str | None = None
    line_numbers: np.ndarray | None = None  # in the source, for messages

    @classmethod
    def of(cls, given: "ChoicesLike", split: str = "space") -> "Choices":
        """Packs lines: text, or lists of symbols and of `{symbol: cost}`, where None is empty."""
        if isinstance(given, Choices):
            return given
        rows = given if isinstance(given, Batch | str) else list(given)
        if isinstance(rows, Batch | str) or not _has_alternatives(rows):
            batch = Batch.of(rows, split)  # type: ignore[arg-type]
            size = len(batch.ids)
            return cls(
                batch.with_ids(batch.ids, np.arange(size + 1)), np.zeros(size), batch.offsets
            )
        lines = [symbols_of(row, split) if isinstance(row, str) else row for row in rows]
        positions = [at if isinstance(at, Mapping) else {at: 0.0} for line in lines for at in line]
        symbols = Batch.whole(symbol or "" for at in positions for symbol in at)
        ids = np.zeros(len(symbols), np.uint32)
        ids[symbols.lengths > 0] = symbols.ids
        costs = np.array([cost for at in positions for cost in at.values()], np.float64)
        if not (costs > -np.inf).all():
            raise Error("an alternative's cost must be a number")
        sizes = (np.array([*map(len, part)], np.int64) for part in (positions, lines))
        offsets, bounds = map(offsets_of, sizes)
        return cls(symbols.with_ids(ids, offsets), costs, bounds)

    def __len__(self) -> int:
        return len(self.lines) - 1

    def has_alternatives(self) -> bool:
        """Whether any position holds other than exactly one symbol."""
        return bool((self.options.lengths != 1).any() or not self.options.ids.all())

    def symbols(self) -> Batch:
        """The lines as plain sequences, if they have no alternatives."""
        return self.options.with_ids(self.options.ids, self.lines)

    def take(self, rows: np.ndarray) -> "Choices":
        lengths = self.lines[rows + 1] - self.lines[rows]
        positions = ranges(self.lines[rows], lengths)
        starts, ends = self.options.offsets[positions], self.options.offsets[positions + 1]
        numbers = rows + 1 if self.line_numbers is None else self.line_numbers[rows]
        costs = self.costs[ranges(starts, ends - starts)]
        return Choices(
            self.options.take(positions), costs, offsets_of(lengths), self.source, numbers
        )

    def placed(self, source: str | None, line_numbers: np.ndarray | None) -> "Choices":
        return replace(self, source=source, line_numbers=line_numbers)

    def error(self, row: int, message: str) -> Error:
        """An error that names where a line came from."""
        number = row + 1 if self.line_numbers is None else int(self.line_numbers[row])
        return line_error(self.source or "the input", number, message)


def _has_alternatives(rows: list) -> bool:
    if {*map(type, rows)} == {str}:
        return False
    lists = (row for row in rows if isinstance(row, Iterable) and not isinstance(row, str))
    return any(issubclass(kind, Mapping) for kind in {*map(type, chain.from_iterable(lists))})


ChoicesLike = Choices | Batch | Iterable[Line]
