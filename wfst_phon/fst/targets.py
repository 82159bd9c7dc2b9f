"""A machine in the conventions of each tool that may read it."""

from dataclasses import replace

import numpy as np

from wfst_phon.core.errors import log
from wfst_phon.fst.algebra import without_failures
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.expansion import MAX_ARCS, TooLarge, failures_as_arcs
from wfst_phon.fst.machine import SIDES, Machine

SMALL_ARCS = 2_000_000


def plain(machine: Machine, exact: bool) -> Machine:
    """Without failure arcs: exactly if that is small or demanded, and otherwise with a notice."""
    try:
        return without_failures(machine, MAX_ARCS if exact else SMALL_ARCS)
    except TooLarge:
        if exact:
            raise
    log.warning(
        "back-off arcs became epsilon arcs, so some strings cost less than in the model; "
        f"--exact expands them, up to {MAX_ARCS:,} arcs"
    )
    return Machine(failures_as_arcs(machine), machine.tokens)


def starting_at_zero(arrays: FstArrays) -> FstArrays:
    if arrays.start == 0:
        return arrays
    swap = np.arange(len(arrays.final))
    swap[[0, arrays.start]] = arrays.start, 0
    arcs = arrays.arcs.copy()
    arcs["target"] = swap[arcs["target"]]
    return arrays.with_arcs(swap[arrays.sources], arcs, start=0, final=arrays.final[swap])


def openfst(machine: Machine, arc_type: str = "standard", exact: bool = False) -> FstArrays:
    """With symbol tables, unless it is a grammar over bytes or characters."""
    machine = plain(machine, exact)
    arrays = machine.arrays
    arcs = arrays.arcs.astype(arc_dtype(arc_type))
    if machine.tokens != "symbols":
        for side, names in zip(SIDES, machine.names, strict=True):
            arcs[side] = np.array([0, *map(int, names[1:])])[arcs[side]]
        arrays = replace(arrays, input_symbols=None, output_symbols=None)
    return starting_at_zero(replace(arrays, arcs=arcs, arc_type=arc_type))
