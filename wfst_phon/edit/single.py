"""A short path for one pair, where packing a batch would take longer than the search."""

from collections.abc import Sequence

import numpy as np

from wfst_phon.core.symbols import nfc
from wfst_phon.edit.alignment import Alignment, links_of
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.pair import IndexedWeights
from wfst_phon.search.pair_dense import best_paths

_MAX_SYMBOLS, _MAX_LENGTH = 256, 1000
_NO_GAPS = np.empty(0, np.uint32)


class SinglePairs:
    """Keeps the costs between the symbols met so far, for one state and no contexts."""

    def __init__(self, model: IndexedWeights, alphabets: Alphabets) -> None:
        self.model, self.alphabets = model, alphabets
        self.fits = len(model.weights.parent) == 1 and alphabets.radius == 0
        self.ends = float(model.weights.start_cost[0] + model.weights.final[0])
        # Replaced whole, so that threads may share it.
        self.met: tuple[dict[str, int], np.ndarray] = {}, np.zeros((1, 1))

    def align(self, *sides: object) -> Alignment | None:
        """None where the general search is needed, if only to explain what is wrong."""
        v, w = (side.split() if isinstance(side, str) else side for side in sides)
        if not (self.fits and isinstance(v, list | tuple) and isinstance(w, list | tuple)):
            return None
        height, width = len(v), len(w)
        if height + width > _MAX_LENGTH:
            return None
        numbers, table = self.met
        try:
            ids = np.array([numbers[symbol] for symbol in (*v, *w)], np.uint32)
        except (KeyError, TypeError):
            return self.align(v, w) if self._meet([*numbers, *v, *w]) else None
        at = np.array([0, height, height + width, 0])  # both sides' offsets, and the path's length
        rest, ops = np.empty((height + 1) * (width + 1)), np.empty(height + width, np.uint8)
        steps = best_paths(table, ids, _NO_GAPS, at, ids, at[1:], rest, rest[:1], ops, at[3:])
        return Alignment(links_of(v, w, ops.tobytes()[:steps]), (rest.item(0) + self.ends) / UNIT)

    def _meet(self, symbols: Sequence[str]) -> bool:
        if {*map(type, symbols)} != {str} or "" in symbols or len({*symbols}) > _MAX_SYMBOLS:
            return False
        numbers = {symbol: n for n, symbol in enumerate(dict.fromkeys(symbols), 1)}
        ids = self.alphabets.number(map(nfc, numbers), map(nfc, numbers))
        self.met = numbers, self.model.tables(self.model.weights.start, *ids)[0][0]
        return True
