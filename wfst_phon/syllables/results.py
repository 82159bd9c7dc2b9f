"""What a syllabifier returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, repeat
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
    symbols: tuple[str, ...]  # the phones as they were given, with "." between syllables
    cost: float
    _nuclei: frozenset[str] = field(compare=False)

    @property
    def syllables(self) -> list[Syllable]:
        runs = (tuple(run) for dot, run in groupby(self.symbols, BOUNDARY.__eq__) if not dot)
        return [self._parts(run) for run in runs]

    def _parts(self, phones: tuple[str, ...]) -> Syllable:
        for at, phone in enumerate(phones):
            if phone in self._nuclei:
                return Syllable(phones[:at], phone, phones[at + 1 :])
        return Syllable(phones, None, ())

    def __str__(self) -> str:
        return " ".join(self.symbols)

    def __repr__(self) -> str:
        return f"<{self}>"


@dataclass(frozen=True, eq=False)
class Syllabifications(Sequence[Syllabification]):
    """Kept packed until one is asked for."""

    symbols: Batch
    costs: np.ndarray
    rows: np.ndarray  # the input that each one answers
    is_nucleus: Callable[[str], bool]

    @cached_property
    def _nuclei(self) -> frozenset[str]:
        named = zip(self.symbols.spellings[1:], self.symbols.forms[1:], strict=True)
        return frozenset(spelling for spelling, form in named if self.is_nucleus(form))

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return Syllabification(tuple(self.symbols[index]), float(self.costs[index]), self._nuclei)

    def __iter__(self) -> Iterator[Syllabification]:
        symbols = map(tuple, self.symbols)
        return map(Syllabification, symbols, self.costs.tolist(), repeat(self._nuclei))
