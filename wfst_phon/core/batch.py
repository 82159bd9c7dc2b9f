"""Packed batches: many symbol sequences in two flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any
from unicodedata import is_normalized

import numpy as np

from wfst_phon.core.arrays import distinct, is_packed, offsets_of, take_rows
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import flat
from wfst_phon.core.splitting import code_points, symbols_of, tokenize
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
    from_ipa: bool = False  # cut from unspaced IPA, so that a model may join some symbols again

    @classmethod
    def from_spans(
        cls, points: np.ndarray, starts: np.ndarray, ends: np.ndarray, split: str
    ) -> "Batch":
        """One sequence for each `points[start:end]` of a text's code points."""
        spellings, ids, offsets = tokenize(points, starts, ends, split)
        return cls(spellings, forms_of(spellings, split), ids, offsets, split == "ipa")

    @classmethod
    def of(cls, given: "Iterable[Symbols] | Batch", split: str = "space") -> "Batch":
        """Packs Python values. Strings are split; other sequences are taken as they are."""
        if isinstance(given, Batch):
            return given
        if isinstance(given, str):
            raise Error("expected a list of sequences, not one string")
        sequences = list(given)
        if len(sequences) > 50 and _all_text(sequences):
            text = "\n".join(sequences)  # type: ignore[arg-type]
            lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
            ends = np.cumsum(lengths + 1) - 1
            return cls.from_spans(code_points(text), ends - lengths, ends, split)
        rows = [symbols_of(row, split) if isinstance(row, str) else row for row in sequences]
        try:
            symbols = list(chain.from_iterable(rows))
            spellings = ["", *dict.fromkeys(symbols)]
            forms = forms_of(spellings, split)
            offsets = np.array([0, *accumulate(map(len, rows))], np.int64)
        except TypeError:
            raise Error("a sequence must be a string or a list of strings") from None
        numbers = dict(zip(spellings, range(len(spellings)), strict=True))
        if numbers[""]:
            raise Error("the empty string cannot be a symbol")
        ids = np.fromiter(map(numbers.__getitem__, symbols), np.uint32, len(symbols))
        return cls(spellings, forms, ids, offsets, split == "ipa" and _all_text(sequences))

    @classmethod
    def whole(cls, texts: Iterable[str]) -> "Batch":
        """Each text as one symbol, or as none if it is empty."""
        return cls.of([[text] if text else [] for text in texts])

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
            bool(batches) and all(batch.from_ipa for batch in batches),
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
        return Batch(self.spellings, self.forms, ids, offsets, self.from_ipa)

    def take(self, rows: np.ndarray) -> "Batch":
        return self.with_ids(*take_rows(self.ids, self.offsets, rows))

    def keeping(self, wanted: np.ndarray) -> "Batch":
        """The same rows, with only the symbols that `wanted` marks."""
        return self.with_ids(self.ids[wanted], offsets_of(wanted)[self.offsets])

    def normalized(self) -> "Batch":
        """Spelt as it is matched."""
        return Batch(self.forms, self.forms, self.ids, self.offsets)

    def distinct(self) -> tuple["Batch", np.ndarray]:
        """The different sequences, and which of them each one is."""
        data, numbers = self.ids.tobytes(), dict[bytes, int]()
        spans = pairwise((self.offsets * self.ids.itemsize).tolist())
        which = np.array([numbers.setdefault(data[a:b], len(numbers)) for a, b in spans], np.int64)
        examples = np.empty(len(numbers), np.int64)
        examples[which] = np.arange(len(which))
        return self.take(examples), which

    def compact(self) -> "Batch":
        """Without the symbols that no sequence uses."""
        used, ids = distinct(np.append(np.uint32(0), self.ids))
        spellings, forms = (
            [names[n] for n in used.tolist()] for names in (self.spellings, self.forms)
        )
        return Batch(spellings, forms, ids[1:].astype(np.uint32), self.offsets, self.from_ipa)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        ids = self.ids.astype(np.min_scalar_type(len(self.forms)))
        facts = {"spellings": self.spellings, "forms": self.forms, "from_ipa": self.from_ipa}
        return facts, {"ids": ids, "offsets": self.offsets}

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Batch":
        spellings, forms = ([*map(str.__str__, manifest[key])] for key in ("spellings", "forms"))
        ids, offsets = flat(arrays["ids"], np.uint32), flat(arrays["offsets"], np.int64)
        if not (
            is_packed(offsets, len(ids))
            and len(spellings) == len(forms) > ids.max(initial=0)
            and ids.all()
            and all(forms[1:])
            and not forms[0]
        ):
            raise ValueError("inconsistent sequences")
        return cls(spellings, forms, ids, offsets, bool(manifest.get("from_ipa")))

    def first_row_with(self, spelling: str) -> int | None:
        if spelling not in self.spellings[1:]:
            return None
        hits = np.flatnonzero(self.ids == self.spellings.index(spelling, 1))
        return int(np.searchsorted(self.offsets, hits[0], "right")) - 1 if len(hits) else None


def _all_text(sequences: list) -> bool:
    return {*map(type, sequences)} == {str}


def forms_of(spellings: Sequence[str], split: str) -> list[str]:
    """Symbols as they are matched."""
    if split != "ipa" and is_normalized("NFC", " ".join(spellings)):
        return list(spellings)
    return list(map(ipa_form if split == "ipa" else nfc, spellings))
