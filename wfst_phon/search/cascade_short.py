"""The cascade for one short line, where packing a batch would take longer than the search."""

from itertools import islice

import numpy as np

from wfst_phon.core.jit import bound
from wfst_phon.search.cascade import Cascade, first_crowd, new_lines
from wfst_phon.search.cascade_records import Inputs, Scratch
from wfst_phon.search.cascade_top import Ranking, rank_lattices

MAX_LENGTH = 500
_LAYER, _NODES, _EDGES, _STEPS = 1 << 9, 1 << 14, 1 << 16, 1 << 11


class ShortLines:
    """Kernels whose arguments are filled anew for each line. One thread may use it at a time.

    The symbol at position n has the id n + 1. Without `top`, it finds the best path.
    """

    def __init__(self, cascade: Cascade, beam: float, top: int | None) -> None:
        self.settings, places, ranks = (beam, top), np.arange(MAX_LENGTH + 1), top is not None
        bounds, symbols = np.zeros(2, np.int64), np.zeros(MAX_LENGTH + 1, np.int64)
        inputs = Inputs(bounds, places, places[1:].astype(np.uint32), np.zeros(MAX_LENGTH), symbols)
        scratch = Scratch.sized(cascade.chain, _LAYER, _NODES, _EDGES * ranks)
        line, chosen = new_lines(places[:1], beam), places.copy()
        kernel, arguments = cascade.kernel(inputs, line, chosen, ranks, first_crowd(beam))
        self._search = bound(kernel, *arguments, line, scratch)
        self._line, self._bounds, self._symbols = line, bounds, symbols[1:]
        self._outputs, self._rank = scratch.outputs, None
        if ranks:
            own, known = Ranking.sized(_NODES, _EDGES, _STEPS), cascade.chain.labels.shape[1]
            self._rank = bound(rank_lattices, scratch.edges, line, top, inputs, known, chosen, own)
            self._outputs, self._results = own.outputs, own.results

    def paths(self, symbols: list[int]) -> list[tuple[list[int], float]]:
        """Outputs with their costs; none if the line needs more room, or has no path."""
        self._symbols[: len(symbols)], self._bounds[1] = symbols, len(symbols)
        done, _ = self._search()
        cost, *_, size = self._line.item(0)
        if not done or cost == np.inf:
            return []
        if self._rank is None:
            return [(self._outputs[:size].tolist(), cost)]
        _, count, size = self._rank()
        outputs = iter(self._outputs[:size].tolist())
        return [([*islice(outputs, n)], cost) for cost, _, n in self._results[:count].tolist()]
