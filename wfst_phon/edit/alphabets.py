"""The symbols and contexts that an edit model knows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch, forms_of
from wfst_phon.core.compounds import KnownPhones
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.symbols import EPSILON, SymbolTable, nfc
from wfst_phon.edit.contexts import window_places, windows_in
from wfst_phon.search.edit_weights import BOUNDARY, CONTEXT_SHIFT, JOKER, TWIN
from wfst_phon.search.pair import IndexedWeights, PairSearch, Reading

MAX_SYMBOLS = 2_000_000
_SHORT = 200
_ROLES = {"joker": JOKER, "boundary": BOUNDARY}


class Numbered(NamedTuple):
    """The model's id for each id of two batches."""

    inputs: np.ndarray
    outputs: np.ndarray


class Alphabets:
    """Two alphabets numbered by one table, so that a symbol on both sides has one id.

    `windows` are the contexts that have costs of their own, numbered after the symbols. `roles`
    names the joker and the boundary, if there are any.
    """

    def __init__(
        self,
        inputs: Iterable[str],
        outputs: Iterable[str],
        windows: np.ndarray | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        sides = sorted(set(inputs)), sorted(set(outputs))
        self.table = SymbolTable(sorted({*sides[0], *sides[1]}))
        self.windows = np.empty((0, 1), np.int64) if windows is None else windows
        if len(self.table.symbols) + len(self.windows) > MAX_SYMBOLS:
            raise Error(f"more than {MAX_SYMBOLS:,} symbols and contexts; is --split set rightly?")
        self.radius = self.windows.shape[1] // 2
        self.roles = dict(roles or {})
        special = {symbol: _ROLES[role] for role, symbol in self.roles.items()}
        self.inputs, self.outputs = (
            {symbol: self.table.ids[symbol] for symbol in side} | special for side in sides
        )
        listed = map(tuple, self.windows.tolist())
        self._contexts = {window: n for n, window in enumerate(listed, len(self.table))}

    @property
    def plain(self) -> list[list[str]]:
        """Each side's symbols as they were given, so without any that only have a role."""
        return [
            [symbol for symbol in side if symbol in self.table.ids]
            for side in (self.inputs, self.outputs)
        ]

    def number(
        self, inputs: Iterable[str], outputs: Iterable[str], *, met: dict[str, int] | None = None
    ) -> Numbered:
        """Each side's ids, after epsilon's. A symbol unknown on its side gets a new id in `met`."""
        unknown = {} if met is None else met
        size = len(self.table)

        def new(symbol: str) -> int:
            return unknown.setdefault(symbol, size + len(unknown))

        def twin(symbol: str) -> int:
            return TWIN + self.outputs[symbol] if symbol in self.outputs else new(symbol)

        return Numbered(
            np.array([EPSILON, *(self.inputs.get(s) or twin(s) for s in inputs)]),
            np.array([EPSILON, *(self.outputs.get(s) or new(s) for s in outputs)]),
        )

    def names(self, batch: Batch, output: bool) -> list[str]:
        """The names under which to look up one side's symbols, from id 1 on."""
        known = self.outputs if output else self.inputs
        # A model trained on spaced text may know the ASCII look-alike and not the IPA sign.
        return [
            form if form in known or nfc(spelling) not in known else nfc(spelling)
            for spelling, form in zip(batch.spellings[1:], batch.forms[1:], strict=True)
        ]

    @cached_property
    def phones(self) -> tuple[KnownPhones, KnownPhones]:
        return KnownPhones(self.inputs), KnownPhones(self.outputs)

    def packed(self, pairs: PairsLike, split: str) -> Pairs:
        """With unspaced IPA cut into the model's own phones."""
        own = Pairs.of(pairs, split)
        if not (own.v.from_ipa or own.w.from_ipa):
            return own
        return replace(own, v=self.phones[0].read(own.v), w=self.phones[1].read(own.w))

    def forms(self, v: Batch, w: Batch) -> list[list[str]]:
        if v.from_ipa != w.from_ipa:  # then look-alikes match on both sides
            v, w = (replace(side, forms=forms_of(side.spellings, "ipa")) for side in (v, w))
        return [self.names(v, False), self.names(w, True)]

    def in_context(self, windows: np.ndarray) -> np.ndarray:
        """The inputs to ask the weights for, given windows of the model's ids."""
        known = [self._contexts.get(window, 0) for window in map(tuple, windows.tolist())]
        return np.array(known, np.int64) << CONTEXT_SHIFT | windows[:, self.radius]

    def read(self, v: Batch, inputs: np.ndarray) -> Reading:
        """A batch as the searches take it, given the model's id for each of its own."""
        if self.radius == 0:
            return Reading(inputs, v.ids)
        if len(v) == 1 and len(v.ids) <= _SHORT:
            return self.read_one(inputs.take(v.ids))
        table, positions, gaps = windows_in(v.ids, v.offsets, self.radius)
        return Reading(self.in_context(inputs[table]), positions, gaps)

    def read_one(self, inputs: np.ndarray) -> Reading:
        """One short sequence of the model's ids in context. Equal windows are not merged."""
        table, positions, gaps = window_places(len(inputs), self.radius)
        return Reading(self.in_context(np.concatenate([[0], inputs]).take(table)), positions, gaps)

    def search(self, model: IndexedWeights, pairs: Pairs) -> PairSearch:
        inputs, outputs = self.number(*self.forms(pairs.v, pairs.w))
        return PairSearch(model, pairs, self.read(pairs.v, inputs), outputs)
