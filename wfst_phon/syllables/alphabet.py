"""Symbols sorted into the classes that a model tells apart, and machines built over classes."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import ranges
from wfst_phon.core.compounds import Compounds, compounds
from wfst_phon.core.symbols import SymbolTable, nfc
from wfst_phon.formats.syllables import BOUNDARY
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.syllables.phones import Phones, Role

EDGE, CONSONANT, NUCLEUS = range(3)  # a word's edge, and the classes of unseen phones
FIRST_CLASS = 3
DOT, SILENT = -1, -2  # in place of a class: an arc that writes a boundary, or nothing
_UNSEEN_NUCLEUS = "<nucleus>"


class Arcs(NamedTuple):
    """Columns, any of which may be one value for all. States are any integers."""

    source: Any
    label: Any
    cost: Any
    target: Any


class States(NamedTuple):
    key: Any
    final: Any = np.inf
    failure: Any = -1


class Reading(NamedTuple):
    stand_in: str  # a symbol that the machine treats as it should treat this one
    mark: Role | None  # its role, if it is a mark that the machine should not be shown
    is_nucleus: bool


class Alphabet:
    def __init__(self, phones: Phones, classes: Mapping[str, int], by_role: bool = False) -> None:
        """With `by_role`, every symbol is classed by `role_class`, whether it is listed or not."""
        self.phones, self.by_role = phones, by_role
        self.classes = {**classes, _UNSEEN_NUCLEUS: NUCLEUS}
        self.size = max(self.classes.values()) + 1
        self.is_nucleus = np.zeros(self.size, np.bool_)
        self.is_nucleus[[NUCLEUS, *(c for s, c in classes.items() if phones.is_nucleus(s))]] = True
        self.nuclei = np.flatnonzero(self.is_nucleus)
        self.consonants = np.flatnonzero(~self.is_nucleus)[CONSONANT:]
        self._compounds: dict[str, Compounds] = {}

    @classmethod
    def of(cls, phones: Phones, symbols: Iterable[str], vowels: bool = True) -> "Alphabet":
        """A class for each symbol; without `vowels`, one for all nuclei.

        The notation's other nuclei are added, so that the machine knows them in a pipeline too.
        """
        own = sorted(set(symbols))
        apart = [symbol for symbol in own if vowels or not phones.is_nucleus(symbol)]
        classes = dict.fromkeys(own, NUCLEUS) | {s: n for n, s in enumerate(apart, FIRST_CLASS)}
        return cls(phones, classes).naming(filter(phones.is_nucleus, phones.inventory()))

    def naming(self, symbols: Iterable[str]) -> "Alphabet":
        """The same classes, with labels for these symbols too."""
        return Alphabet(self.phones, self.classes | {s: self.class_of(s) for s in symbols})

    @classmethod
    def of_roles(cls, phones: Phones, symbols: Iterable[str]) -> "Alphabet":
        classes = {s: role_class(phones.role(s)) for s in [*sorted(symbols), *phones.inventory()]}
        names = {f"<{role.name.lower()}>": role_class(role) for role in Role}
        return cls(phones, classes | names, by_role=True)

    def class_of(self, symbol: str) -> int:
        """An unseen symbol takes the class of another spelling or stress of its phone."""
        if symbol in self.classes:
            return self.classes[symbol]
        phones = self.phones
        if self.by_role:
            return role_class(phones.role(symbol))
        nucleus = phones.is_nucleus(symbol)
        for kin, key in zip(self._kin, (phones.spelling, phones.sound), strict=True):
            if (nucleus, key(symbol)) in kin:
                return kin[nucleus, key(symbol)]
        return NUCLEUS if nucleus else CONSONANT

    def classes_of(self, forms: list[str]) -> np.ndarray:
        """By a batch's ids."""
        return np.array([EDGE, *map(self.class_of, forms[1:])])

    def reading(self, symbol: str) -> Reading:
        form = nfc(symbol)
        if form == BOUNDARY:
            return Reading(form, None, False)
        number = self.class_of(form)
        if number == CONSONANT:
            role = self.phones.role(form)
            return Reading(form, role if role in (Role.STRESS, Role.TONE) else None, False)
        stand_in = form if form in self.classes else self._members.get(number, form)
        return Reading(stand_in, None, bool(self.is_nucleus[number]))

    def compounds(self, split: str) -> Compounds:
        """Its phones that `split` would cut apart."""
        if split not in self._compounds:
            self._compounds[split] = compounds(self.classes, split)
        return self._compounds[split]

    @cached_property
    def _members(self) -> dict[int, str]:
        return {number: symbol for symbol, number in self.classes.items()}

    @cached_property
    def _kin(self) -> list[dict[tuple[bool, str], int]]:
        listed = [*self.classes.items()][::-1]
        return [
            {(bool(self.is_nucleus[number]), key(symbol)): number for symbol, number in listed}
            for key in (self.phones.spelling, self.phones.sound)
        ]

    def machine(
        self, start: int, states: list[States], arcs: list[Arcs], reads_dots: bool = False
    ) -> FstArrays:
        """Numbers the states, and makes an arc for each member of an arc's class."""
        keys, final, failure = _columns(states)
        order = np.argsort(keys)
        keys, final, failure = keys[order], final[order], failure[order]
        source, label, cost, target = _columns(arcs)
        # By label: epsilon, <unk>, the boundary, and then the symbols.
        classes = np.array([SILENT, CONSONANT, DOT, *self.classes.values()]) - SILENT
        sizes = np.bincount(classes, minlength=self.size - SILENT)
        counts = sizes[label - SILENT] * (cost < np.inf)
        places = ranges((np.cumsum(sizes) - sizes)[label - SILENT], counts)
        found = np.empty(len(places), arc_dtype())
        found["output"] = np.argsort(classes, kind="stable")[places]
        found["input"] = found["output"] * np.repeat(reads_dots | (label != DOT), counts)
        found["weight"] = np.repeat(cost, counts)
        found["target"] = np.repeat(np.searchsorted(keys, target), counts)
        names = dict(enumerate(SymbolTable([BOUNDARY, *self.classes]).names()))
        return FstArrays(
            int(np.searchsorted(keys, start)),
            final,
            np.empty(0),
            found,
            names,
            names,
            failure=np.where(failure < 0, -1, np.searchsorted(keys, failure)),
            failure_cost=np.zeros(len(keys)),
            unknown=1,
        ).with_arcs(np.repeat(np.searchsorted(keys, source), counts), found)

    def to_saved(self) -> dict[str, Any]:
        nuclei = self.phones.nuclei
        return {
            "notation": self.phones.notation,
            "nuclei": None if nuclei is None else sorted(nuclei),
            "classes": self.classes,
            "by_role": self.by_role,
        }

    @classmethod
    def from_saved(cls, facts: dict[str, Any]) -> "Alphabet":
        nuclei, classes = facts["nuclei"], facts["classes"]
        phones = Phones(facts["notation"], None if nuclei is None else frozenset(nuclei))
        allowed = range(CONSONANT, FIRST_CLASS + len(classes))
        if not all(
            s and s != BOUNDARY and type(n) is int and n in allowed for s, n in classes.items()
        ):
            raise ValueError("a class is out of range")
        return cls(phones, classes, bool(facts["by_role"]))


def role_class(role: Role) -> int:
    return {Role.NUCLEUS: NUCLEUS, Role.UNKNOWN: CONSONANT}.get(role, FIRST_CLASS + role)


def _columns(tables: list[Any]) -> list[np.ndarray]:
    parts = ([column.ravel() for column in np.broadcast_arrays(*table)] for table in tables)
    return [np.concatenate(columns) for columns in zip(*parts, strict=True)]
