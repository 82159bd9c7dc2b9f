"""The cascade's lattices as machines, which pynini prunes."""

from typing import Any

import numpy as np

from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.backend import require_pynini
from wfst_phon.search.cascade import Cascade
from wfst_phon.search.cascade_records import EDGE, Inputs


class Native(Cascade):
    def lattice(self, inputs: Inputs, lines: np.ndarray) -> FstArrays:
        """One line's lattice, from options (counted from 1) to symbols. Fills in its record."""
        edges = np.concatenate([np.empty(0, EDGE), *(e for _, e in self.lattices(inputs, lines))])
        arcs = np.zeros(len(edges), arc_dtype())
        arcs["input"] = np.maximum(edges["option"] + 1, 0)
        for name in ("output", "weight", "target"):
            arcs[name] = edges[name]
        final = np.append(np.full(max(lines["nodes"][0] - 1, 0), np.inf), 0)
        return FstArrays(0, final, np.empty(0), arcs).with_arcs(edges["source"], arcs)


def finished(fst: Any, within: float, arc_type: str) -> Any:
    pynini, fst = require_pynini(), fst.connect()
    if within < np.inf:
        fst = pynini.prune(fst, weight=within + 1e-4)
    return fst if arc_type == "standard" else pynini.arcmap(fst, map_type=f"to_{arc_type}")
