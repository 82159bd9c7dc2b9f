"""The symbols that an edit model knows on each side."""

from collections.abc import Iterable

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import EPSILON, SymbolTable, nfc

MAX_SYMBOLS = 2_000_000


class Alphabets:
    """Two alphabets numbered by one table, so that a symbol on both sides has one id."""

    def __init__(self, inputs: Iterable[str], outputs: Iterable[str]) -> None:
        sides = sorted(set(inputs)), sorted(set(outputs))
        self.table = SymbolTable(sorted({*sides[0], *sides[1]}))
        if len(self.table.symbols) > MAX_SYMBOLS:
            raise Error(f"more than {MAX_SYMBOLS:,} distinct symbols; is --split set rightly?")
        self.inputs, self.outputs = ({s: self.table.ids[s] for s in side} for side in sides)

    def number(self, inputs: Iterable[str], outputs: Iterable[str]) -> list[np.ndarray]:
        """Each side's ids, after epsilon's. A symbol unknown on its side gets a new id."""
        unknown: dict[str, int] = {}
        size = len(self.table)
        return [
            np.array(
                [EPSILON]
                + [known.get(s) or unknown.setdefault(s, size + len(unknown)) for s in symbols]
            )
            for symbols, known in ((inputs, self.inputs), (outputs, self.outputs))
        ]

    def forms(self, v: Batch, w: Batch) -> list[list[str]]:
        """The names under which to look up two batches' symbols, from id 1 on."""
        # A model trained on spaced text may know the ASCII look-alike and not the IPA sign.
        return [
            [
                form if form in known or nfc(spelling) not in known else nfc(spelling)
                for spelling, form in zip(batch.spellings[1:], batch.forms[1:], strict=True)
            ]
            for batch, known in ((v, self.inputs), (w, self.outputs))
        ]
