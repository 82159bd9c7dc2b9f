"""Packed batches: many symbol sequences in two flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.splitting import code_points, tokenize
from wfst_phon.core.symbols import ipa_form, nfc

Symbols = str | Sequence[str]
"""One sequence: text to be split, or its symbols."""


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Sequence `n` is `ids[offsets[n]:offsets[n + 1]]`.

    Ids are the batch's own, so packing needs no model and keeps the user's spelling. Id 0 is a gap.
    """

    spellings: list[str]  # by id, as the user wrote them
    forms: list[str]  # by id, as they are matched
    ids: np.ndarray  # uint32
    offsets: np.ndarray  # int64

    @classmethod
    def from_spans(
        cls, text: str, points: np.ndarray, starts: np.ndarray, ends: np.ndarray, split: str
    ) -> "Batch":
        """One sequence for each `text[start:end]`."""
        spellings, ids, offsets = tokenize(text, points, starts, ends, split)
        return cls(spellings, _forms(spellings, split), ids, offsets)

    @classmethod
    def of(cls, sequences: Sequence[Symbols], split: str = "space") -> "Batch":
        """Packs Python values. Strings are split; other sequences are taken as they are."""
        if (split != "space" or len(sequences) > 50) and set(map(type, sequences)) == {str}:
            text = "\n".join(sequences)  # type: ignore[arg-type]
            lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
            ends = np.cumsum(lengths + 1) - 1
            return cls.from_spans(text, code_points(text), ends - lengths, ends, split)
        rows = [_split(row, split) if isinstance(row, str) else row for row in sequences]
        try:
            flat = list(chain.from_iterable(rows))
            spellings = ["", *dict.fromkeys(flat)]
            forms = _forms(spellings, split)
            offsets = np.array([0, *accumulate(map(len, rows))], np.int64)
        except TypeError:
            raise Error("a sequence must be a string or a list of strings") from None
        numbers = dict(zip(spellings, range(len(spellings)), strict=True))
        if numbers[""]:
            raise Error("the empty string cannot be a symbol")
        ids = np.fromiter(map(numbers.__getitem__, flat), np.uint32, len(flat))
        return cls(spellings, forms, ids, offsets)

    @classmethod
    def concatenate(cls, batches: Sequence["Batch"]) -> "Batch":
        numbers = {("", ""): 0}
        parts = [np.empty(0, np.uint32)]
        for batch in batches:
            symbols = zip(batch.spellings, batch.forms, strict=True)
            renumber = [numbers.setdefault(symbol, len(numbers)) for symbol in symbols]
            parts.append(np.array(renumber, np.uint32)[batch.ids])
        return cls(
            [spelling for spelling, _ in numbers],
            [form for _, form in numbers],
            np.concatenate(parts),
            offsets_of(np.concatenate([np.empty(0, np.int64), *(b.lengths for b in batches)])),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> list[str]:
        row = range(len(self))[row]
        ids = self.ids[self.offsets[row] : self.offsets[row + 1]]
        return [self.spellings[number] for number in ids.tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        symbols = np.array(self.spellings, object)[self.ids].tolist()
        return (symbols[start:end] for start, end in pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def with_ids(self, ids: np.ndarray, offsets: np.ndarray) -> "Batch":
        """Other sequences over the same symbols."""
        return Batch(self.spellings, self.forms, ids, offsets)

    def take(self, rows: np.ndarray) -> "Batch":
        return self.with_ids(*take_rows(self.ids, self.offsets, rows))

    def first_row_with(self, spelling: str) -> int | None:
        if spelling not in self.spellings[1:]:
            return None
        hits = np.flatnonzero(self.ids == self.spellings.index(spelling, 1))
        return int(np.searchsorted(self.offsets, hits[0], "right")) - 1 if len(hits) else None


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def take_rows(
    values: np.ndarray, offsets: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Selects rows of a packed array, and packs them again."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    packed = offsets_of(lengths)
    places = np.repeat(starts - packed[:-1], lengths)
    places += np.arange(packed[-1])
    return values[places], packed


def _split(text: str, split: str) -> list[str]:
    return text.split() if split == "space" else Batch.of([str(text)], split)[0]


def _forms(spellings: list[str], split: str) -> list[str]:
    return list(map(ipa_form if split == "ipa" else nfc, spellings))
