"""What `find` returns: one match as a readable record, and many as packed arrays."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.pairs import Pairs
from wfst_phon.lexicon.model import Lexicon, paired


class Match(NamedTuple):
    entry: tuple[str, ...]
    cost: float
    word: str | None


@dataclass(frozen=True, eq=False)
class Matches(Sequence[list[Match]]):
    """Each query's matches, best first. The arrays have one item for each match."""

    queries: Batch
    lexicon: Lexicon
    rows: np.ndarray  # which query
    entries: np.ndarray  # which entry of the lexicon
    costs: np.ndarray
    invert: bool

    def pairs(self) -> Pairs:
        """Each match as the model read it, for `align_many`."""
        return paired(self.lexicon, self.queries, self.rows, self.entries, self.invert)

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[number] for number in row]
        part = slice(bisect_left(self.rows, row), bisect_right(self.rows, row))
        found = map(self.lexicon.__getitem__, self.entries[part].tolist())
        costs = self.costs[part].tolist()
        return [Match(e.symbols, cost, e.word) for e, cost in zip(found, costs, strict=True)]

    def __repr__(self) -> str:
        return f"<{len(self.rows):,} matches for {len(self):,} queries>"
