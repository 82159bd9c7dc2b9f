"""A channel's phones, as numbered feature values."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error, log
from wfst_phon.phonetics.features import Features, FeatureTable

MAX_PHONES = 2000

# The first dimensions. Everything has the one value of ANY, and PRESENT tells phones from epsilon.
ANY, PRESENT, SOUND, CLASS, VOICE, PLACE, MANNER = range(7)
_FIRST = ("any", "present", "sound", "class", "voice", "place", "manner")
_ALWAYS_KEPT = 2  # a further feature is worth a dimension if this many phones have it


def check_phones(count: int) -> None:
    if count > MAX_PHONES:
        raise Error(
            f"a channel takes at most {MAX_PHONES:,} different phones, not {count:,}; "
            "is --split set rightly?"
        )


class Inventory(NamedTuple):
    """Rows are the ids of `symbols`, then one more: the copy of an input that is not among them.

    No two dimensions share a value's number.
    """

    symbols: list[str]  # sorted, with ids from 2
    dimensions: list[str]
    names: list[str]  # by value; empty for those of epsilon and of unknown symbols
    values: np.ndarray  # (rows, dimensions) int64

    @classmethod
    def of(cls, symbols: set[str], own: Mapping[str, Features] | None) -> "Inventory":
        phones = sorted(symbols)
        check_phones(len(phones))
        table = FeatureTable.for_symbols(phones, own)
        known = {phone: found for phone in phones if (found := table.get(phone))}
        if unknown := [phone for phone in phones if table.get(phone) is None]:
            some = " ".join(phone[:20] for phone in unknown[:10]) + " ..." * (len(unknown) > 10)
            log.warning(
                f"no features for {some}, so each is modelled by its identity; "
                "--features takes a table of your own"
            )
        used = [name for features in known.values() for name in features]
        more = sorted(name for name in {*used} - {*_FIRST} if used.count(name) >= _ALWAYS_KEPT)
        dimensions = [*_FIRST, *more]

        def describe(phone: str) -> list[str | int]:
            if phone not in known:
                return ["", "phone", *[phone] * (len(dimensions) - SOUND)]
            kind = {"vowel": "vowel", "tone": "tone"}.get(table.manner(phone) or "", "consonant")
            features = {"class": kind, **known[phone]}
            return ["", "phone", phone, *(features.get(d, "-") for d in dimensions[CLASS:])]

        # The reserved rows are marked by numbers, which no feature's value can equal.
        reserved: list[list[str | int]] = [["", *[n] * (len(dimensions) - 1)] for n in range(3)]
        epsilon, other, copy = reserved
        other[PRESENT] = copy[PRESENT] = "phone"
        numbers: dict[tuple[int, object], int] = {}
        values = [
            [numbers.setdefault(value, len(numbers)) for value in enumerate(row)]
            for row in [epsilon, other, *map(describe, phones), copy]
        ]
        names = [name if isinstance(name, str) else "" for _, name in numbers]
        return cls(phones, dimensions, names, np.array(values, np.int64))

    @property
    def dimension_of(self) -> np.ndarray:
        """Each value's dimension."""
        dimension = np.zeros(len(self.names), np.int64)
        dimension[self.values] = np.arange(len(self.dimensions))
        return dimension
