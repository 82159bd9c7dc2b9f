"""The cascade for one short line, where packing a batch would take longer than the search."""

import numpy as np

from wfst_phon.core.jit import bound
from wfst_phon.search.cascade import Cascade, first_crowd, new_lines
from wfst_phon.search.cascade_records import Inputs, Scratch

MAX_LENGTH = 500


class ShortLines:
    """A kernel with arguments that are filled anew for each line. One thread may use it at a time.

    The symbol at position n has the id n + 1.
    """

    def __init__(self, cascade: Cascade, beam: float) -> None:
        self.beam, places = beam, np.arange(MAX_LENGTH + 1)
        bounds, symbols = np.zeros(2, np.int64), np.zeros(MAX_LENGTH + 1, np.int64)
        inputs = Inputs(bounds, places, places[1:].astype(np.uint32), np.zeros(MAX_LENGTH), symbols)
        scratch = Scratch.sized(cascade.chain, 1 << 9, 1 << 14, 0)
        self._line, chosen = new_lines(places[:1], beam), places.copy()
        kernel, arguments = cascade.kernel(inputs, self._line, chosen, False, first_crowd(beam))
        self._search = bound(kernel, *arguments, self._line, scratch)
        self._bounds, self._symbols, self._outputs = bounds, symbols[1:], scratch.outputs

    def best(self, symbols: list[int]) -> tuple[list[int], float] | None:
        """The outputs and the cost; or None, if the line needs more room or has no path."""
        self._symbols[: len(symbols)], self._bounds[1] = symbols, len(symbols)
        done, _ = self._search()
        cost, *_, size = self._line.item(0)
        return (self._outputs[:size].tolist(), cost) if done and cost < np.inf else None
