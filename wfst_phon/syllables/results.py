"""What a syllabifier returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.formats.syllables import BOUNDARY


class Syllable(NamedTuple):
    """A word with no nucleus is one syllable, all onset."""

    onset: tuple[str, ...]
    nucleus: str | None
    coda: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Syllabification:
    """Prints as the command does."""

    symbols: tuple[str, ...]  # the phones as they were given, with "." between syllables
    cost: float
    _nuclei: frozenset[str] = field(compare=False)

    @property
    def syllables(self) -> list[Syllable]:
        found, start, at, symbols = [], 0, None, self.symbols
        for end, symbol in enumerate((*symbols, BOUNDARY) if symbols else ()):
            if symbol in self._nuclei:
                at = end
            elif symbol == BOUNDARY:
                if at is None:
                    return [Syllable(symbols, None, ())]
                found.append(Syllable(symbols[start:at], symbols[at], symbols[at + 1 : end]))
                start = end + 1
        return found

    def __str__(self) -> str:
        return " ".join(self.symbols)

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(frozen=True, eq=False)
class Syllabifications(Sequence[Syllabification]):
    """Kept packed until one is asked for."""

    symbols: Batch
    costs: np.ndarray
    _nuclei: frozenset[str]

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return Syllabification(tuple(self.symbols[index]), float(self.costs[index]), self._nuclei)

    def __iter__(self) -> Iterator[Syllabification]:
        symbols = map(tuple, self.symbols)
        return map(Syllabification, symbols, self.costs.tolist(), repeat(self._nuclei))
