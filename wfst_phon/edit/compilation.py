"""Edit weights as an OpenFst machine."""

from collections.abc import Sequence

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import SymbolTable
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.pair import IndexedWeights

MAX_ARCS = 30_000_000


def compile_edits(
    model: IndexedWeights,
    alphabets: Alphabets,
    inputs: Sequence[str],
    outputs: Sequence[str],
    arc_type: str,
) -> FstArrays:
    """One arc for each reachable state and each edit over the given symbols and `<unk>`.

    Back-off is expanded, so every path has exactly the weight that the searches give it.
    """
    tables = SymbolTable(inputs), SymbolTable(outputs)
    # `<unk>` is one more unknown symbol, the same on both sides.
    ids = [np.insert(side, 1, 1 << 40) for side in alphabets.number(*(t.symbols for t in tables))]
    fan = len(ids[0]) * len(ids[1]) - 1  # every edit but epsilon to epsilon
    weights = model.weights
    entry = int(model.components > 1)  # a mixture needs one more state, to choose a component

    number = np.full(len(weights.parent), -1)
    states, costs, targets = [], [], []
    frontier, known = weights.start, 0
    while len(frontier):
        number[frontier] = entry + known + np.arange(len(frontier))
        known += len(frontier)
        if known * fan > MAX_ARCS:
            raise Error(
                f"the machine would have at least {known * fan:,} arcs, over the limit of "
                f"{MAX_ARCS:,}; restrict it to the symbols you need, with --inputs and --outputs "
                "or to_fst(inputs=..., outputs=...)"
            )
        cost, target = (t.reshape(len(frontier), -1)[:, 1:] for t in model.tables(frontier, *ids))
        states.append(frontier)
        costs.append(cost)
        targets.append(target)
        frontier = np.flatnonzero(
            (np.bincount(target.ravel(), None, len(number)) > 0) & (number < 0)
        )

    choices = entry * model.components
    arcs = np.zeros(choices + known * fan, arc_dtype(arc_type))
    arcs["weight"][:choices] = weights.start_cost[:choices] / UNIT
    arcs["target"][:choices] = number[weights.start[:choices]]
    edits = arcs[choices:].reshape(known, fan)
    edits["input"], edits["output"] = np.divmod(np.arange(1, fan + 1, dtype=np.int32), len(ids[1]))
    edits["weight"] = np.concatenate(costs) / UNIT
    edits["target"] = number[np.concatenate(targets)]
    return FstArrays(
        start=0,
        final=np.append([np.inf] * entry, weights.final[np.concatenate(states)] / UNIT),
        offsets=np.append(np.zeros(entry, np.int64), choices + fan * np.arange(known + 1)),
        arcs=arcs,
        input_symbols=dict(enumerate(tables[0].names())),
        output_symbols=dict(enumerate(tables[1].names())),
        arc_type=arc_type,
    )
