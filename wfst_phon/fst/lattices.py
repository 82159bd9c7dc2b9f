"""The cascade's lattices as machines, which pynini prunes and draws the best outputs from."""

from typing import Any

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.backend import require_pynini
from wfst_phon.search.cascade import Cascade, new_lines
from wfst_phon.search.cascade_records import EDGE, FOUND, Inputs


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
    pynini = require_pynini()
    if within < np.inf:
        fst = pynini.prune(fst, weight=within + 1e-4)
    return fst if arc_type == "standard" else pynini.arcmap(fst, map_type=f"to_{arc_type}")


def best_outputs(search: Any, inputs: Inputs, best: Any, top: int) -> list[tuple[list[int], float]]:
    """A line's `top` best outputs, given its best path's record.

    Where that search needed a limit, so does the lattice, and it rises until enough lie within it.
    """
    pynini = require_pynini()
    margin = 1.0 if best["limit"] < np.inf else np.inf
    while True:
        line = new_lines(np.array([best["row"]]), best["beam"], best["cost"] + margin)
        arrays = search.lattice(inputs, line)
        if line["status"][0] != FOUND:
            raise Error("the lattice for a line is too large; set --beam, or ask for fewer outputs")
        outputs = arrays.to_fst().project("output").rmepsilon()
        paths = pynini.shortestpath(outputs, nshortest=top, unique=True, delta=1e-9).paths()
        found = []
        while not paths.done():
            found.append(([label for label in paths.olabels() if label], float(paths.weight())))
            paths.next()
        found.sort(key=lambda path: (round(path[1], 5), path[0]))
        enough = len(found) == top and found[-1][1] <= line["limit"][0] - 1e-4
        if enough or margin == np.inf or not line["pruned"][0]:
            return found
        margin = min(
            1.3 * margin + 1, found[-1][1] - best["cost"] + 1e-3 if len(found) == top else np.inf
        )
