"""The pair search's questions, answered by pynini: `--engine openfst`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import SymbolTable
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.compilation import compile_edits
from wfst_phon.fst import engine
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.search.edit_weights import DELETE, INSERT, SUBSTITUTE
from wfst_phon.search.pair import IndexedWeights, Paths, check_size

_SHARED_ARCS = 500_000  # up to this size, one machine serves the whole batch


class OpenFstSearch:
    """Stands in for `PairSearch`. It ignores `jobs`, because pynini holds the GIL."""

    def __init__(self, model: IndexedWeights, alphabets: Alphabets, pairs: Pairs) -> None:
        check_size(pairs, pairs.cells, 600 * model.width)
        self.model, self.alphabets, self.pairs = model, alphabets, pairs

    def best(self, top: int = 1, jobs: Jobs = 1) -> Paths:
        found = [
            (row, cost, steps)
            for row, lattice in enumerate(self._lattices("standard"))
            for cost, steps in engine.best_paths(lattice, top, _operation, self.model.components)
        ]
        return Paths(
            np.array([row for row, _, _ in found], np.int64),
            np.array([cost for _, cost, _ in found], np.float64),
            np.array([op for _, _, steps in found for op in steps], np.uint8),
            offsets_of(np.array([len(steps) for _, _, steps in found], np.int64)),
        )

    def least_costs(self, jobs: Jobs = 1) -> np.ndarray:
        return self.best().costs

    def total_costs(self, jobs: Jobs = 1) -> np.ndarray:
        return np.array([engine.total_cost(lattice) for lattice in self._lattices("log64")])

    def _lattices(self, arc_type: str) -> Iterator[Any]:
        def machine_for(v: list[str], w: list[str]) -> tuple[Any, list[dict[str, int]]]:
            arrays = compile_edits(self.model, self.alphabets, v, w, arc_type, [v])
            return engine.prepare(arrays), [SymbolTable(v).ids, SymbolTable(w).ids]

        batches = self.pairs.v, self.pairs.w
        forms = self.alphabets.forms(*batches)
        arcs = len(self.model.weights.parent) * (len(forms[0]) + 2) * (len(forms[1]) + 2)
        shared = machine_for(*forms) if arcs <= _SHARED_ARCS and not self.alphabets.radius else None
        for row in range(len(self.pairs)):
            v, w = (
                [names[n - 1] for n in side.ids[side.offsets[row] : side.offsets[row + 1]].tolist()]
                for side, names in zip(batches, forms, strict=True)
            )
            machine, (inputs, outputs) = shared or machine_for(v, w)
            yield engine.compose([inputs[s] for s in v], machine, [outputs[s] for s in w])


def entry_costs(
    model: IndexedWeights,
    alphabets: Alphabets,
    lexicon: Lexicon,
    queries: Batch,
    invert: bool,
    total: bool,
) -> Iterator[np.ndarray]:
    """For each query, every entry's cost through query ∘ edit ∘ lexicon."""
    arc_type = "log64" if total else "standard"
    numbered = engine.prepare(lexicon.to_arrays(np.arange(1, len(lexicon) + 1), arc_type))
    within = list(lexicon.entries.normalized()) if invert and alphabets.radius else None
    for query in queries.normalized():
        v, w = (lexicon.symbols, query) if invert else (query, lexicon.symbols)
        edits = engine.prepare(
            compile_edits(model, alphabets, v, w, arc_type, within or [v]), invert
        )
        labels = SymbolTable(query).ids
        yield engine.label_costs([labels[s] for s in query], [edits, numbered], len(lexicon) + 1)[
            1:
        ]


def _operation(reads: int, writes: int) -> int:
    return INSERT if not reads else DELETE if not writes else SUBSTITUTE
