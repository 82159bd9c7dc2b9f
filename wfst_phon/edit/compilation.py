"""Edit weights as an OpenFst machine."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from wfst_phon.core.arrays import distinct_rows, offsets_of
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.symbols import UNKNOWN, SymbolTable, nfc
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.contexts import all_windows, count_windows, windows_in
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.expansion import MAX_ARCS, TooLarge
from wfst_phon.search.edit_weights import STRANGER, UNIT
from wfst_phon.search.pair import IndexedWeights

_Parts = tuple[np.ndarray, np.ndarray, np.ndarray]  # final weights, offsets and arcs


def machine_of(
    model: IndexedWeights,
    alphabets: Alphabets,
    inputs: Iterable[str] | None,
    outputs: Iterable[str] | None,
    lexicon: Iterable[Symbols] | None,
    arc_type: str,
) -> FstArrays:
    """`compile_edits` in the user's terms; see `EditModel.to_arrays`."""
    rows = None if lexicon is None else list(Batch.of(lexicon).normalized())
    if inputs is None and rows is not None:
        inputs = {symbol for row in rows for symbol in row}
        if outputs is None and (unseen := inputs.difference(alphabets.inputs)):
            outputs = unseen.union(alphabets.outputs)  # so that they can still be copied
    reads = list(alphabets.inputs) if inputs is None else sorted(map(nfc, inputs))
    writes = list(alphabets.outputs) if outputs is None else sorted(map(nfc, outputs))
    arrays = compile_edits(model, alphabets, reads, writes, arc_type, rows)
    return replace(arrays, unknown=UNKNOWN)  # which has another name if `<unk>` is a symbol


def compile_edits(
    model: IndexedWeights,
    alphabets: Alphabets,
    inputs: Sequence[str],
    outputs: Sequence[str],
    arc_type: str,
    lexicon: Sequence[Sequence[str]] | None = None,
) -> FstArrays:
    """One arc for each reachable state and each edit over the given symbols and `<unk>`.

    Back-off is expanded, so every path has exactly the weight that the searches give it. A model
    with contexts keeps only those of the `lexicon`, if one is given.
    """
    tables = SymbolTable(inputs), SymbolTable(outputs)
    # `<unk>` is one more unknown symbol, the same on both sides.
    reads, writes = (
        np.insert(side, UNKNOWN, STRANGER)
        for side in alphabets.number(*(t.symbols for t in tables))
    )
    radius = alphabets.radius
    if radius == 0:
        parts = _by_state(model, reads, writes, arc_type)
    else:
        if lexicon is None:
            _check_size(count_windows(len(reads) - 1, radius) * len(writes))
            windows = all_windows(len(reads) - 1, radius)
        else:
            labels = [tables[0].ids.get(symbol, UNKNOWN) for row in lexicon for symbol in row]
            offsets = offsets_of(np.array([len(row) for row in lexicon], np.int64))
            windows = windows_in(np.array(labels), offsets, radius).table
            windows = windows[windows[:, radius] > 0]
            _check_size(len(windows) * len(writes))
        parts = _by_context(model, alphabets, windows, reads, writes, arc_type)
    names = [dict(enumerate(table.names())) for table in tables]
    return FstArrays(0, *parts, names[0], names[1], arc_type)


def _check_size(arcs: int) -> None:
    if arcs > MAX_ARCS:
        raise TooLarge(
            f"the machine would have at least {arcs:,} arcs, over the limit of {MAX_ARCS:,}; "
            "restrict it to what you need with `export --inputs`, `--outputs` or `--lexicon` (or "
            "the same arguments of to_fst)"
        )


def _by_state(
    model: IndexedWeights, reads: np.ndarray, writes: np.ndarray, arc_type: str
) -> _Parts:
    fan = len(reads) * len(writes) - 1  # every edit but epsilon to epsilon
    weights = model.weights
    entry = int(model.components > 1)  # a mixture needs one more state, to choose a component

    number = np.full(len(weights.parent), -1)
    states, costs, targets = [], [], []
    frontier, known = weights.start, 0
    while len(frontier):
        number[frontier] = entry + known + np.arange(len(frontier))
        known += len(frontier)
        _check_size(known * fan)
        tables = model.tables(frontier, reads, writes)
        cost, target = (table.reshape(len(frontier), -1)[:, 1:] for table in tables)
        states.append(frontier)
        costs.append(cost)
        targets.append(target)
        reached = np.bincount(target.ravel(), None, len(number)) > 0
        frontier = np.flatnonzero(reached & (number < 0))

    choices = entry * model.components
    arcs = np.zeros(choices + known * fan, arc_dtype(arc_type))
    arcs["weight"][:choices] = weights.start_cost[:choices] / UNIT
    arcs["target"][:choices] = number[weights.start[:choices]]
    edits = arcs[choices:].reshape(known, fan)
    edits["input"], edits["output"] = np.divmod(np.arange(1, fan + 1, dtype=np.int32), len(writes))
    edits["weight"] = np.concatenate(costs) / UNIT
    edits["target"] = number[np.concatenate(targets)]
    final = np.append([np.inf] * entry, weights.final[np.concatenate(states)] / UNIT)
    return final, np.append(np.zeros(entry, np.int64), choices + fan * np.arange(known + 1)), arcs


def _by_context(
    model: IndexedWeights,
    alphabets: Alphabets,
    windows: np.ndarray,
    reads: np.ndarray,
    writes: np.ndarray,
    arc_type: str,
) -> _Parts:
    """A state is a gap: the symbols last read, and a guess at the next ones.

    Wrong guesses lead nowhere, so each alignment has one path, whose arcs are its links.
    """
    radius = alphabets.radius
    around = np.concatenate([windows[:, :-1], windows[:, 1:], np.zeros((1, 2 * radius), np.int64)])
    examples, state = distinct_rows(around.T)
    gaps, loops = np.insert(around[examples], radius, 0, axis=1), np.arange(len(examples))
    source, target = (np.append(loops, side) + 1 for side in np.split(state[:-1], 2))
    order = np.argsort(source, kind="stable")
    rows = np.concatenate([gaps, windows])[order]

    edits = np.zeros((len(rows), len(writes)), arc_dtype(arc_type))
    edits["input"], edits["output"] = rows[:, radius, None], np.arange(len(writes))
    inputs = alphabets.in_context(reads[rows])
    edits["weight"] = model.tables(model.weights.start, inputs, writes)[0][0] / UNIT
    edits["target"] = target[order, None]
    starts = np.flatnonzero(gaps[:, radius - 1] == 0)
    guesses = np.zeros(len(starts), arc_dtype(arc_type))
    guesses["target"] = starts + 1
    sizes = np.bincount(source) * len(writes) - 1
    sizes[0] = len(starts)
    final = np.where(gaps[:, radius + 1] == 0, model.weights.final[0] / UNIT, np.inf)
    real = (edits["input"] > 0) | (edits["output"] > 0)
    return np.append(np.inf, final), offsets_of(sizes), np.concatenate([guesses, edits[real]])
