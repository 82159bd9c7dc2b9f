"""Operations that make one machine from others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.backend import require_pynini
from wfst_phon.fst.expansion import MAX_ARCS, expand
from wfst_phon.fst.letters import uniform
from wfst_phon.fst.machine import Machine


def scaled(machine: Machine, factor: float) -> Machine:
    if factor == 1:
        return machine

    def times(weights: np.ndarray) -> np.ndarray:
        return np.multiply(weights, factor, out=weights.copy(), where=weights < np.inf)

    own = machine.arrays
    arcs = own.arcs.copy()
    arcs["weight"] = times(arcs["weight"])
    failure_cost = None if own.failure_cost is None else times(own.failure_cost)
    return machine.changed(arcs, final=times(own.final), failure_cost=failure_cost)


def repeated(machine: Machine) -> Machine:
    """Any number of the machine's paths in a row, through a new start that is the only end."""
    own = machine.arrays
    (ends,) = np.nonzero(own.final < np.inf)
    hub = len(own.final)
    extra = np.zeros(len(ends) + 1, own.arcs.dtype)
    extra["weight"][1:], extra["target"] = own.final[ends], np.append(own.start, [hub] * len(ends))
    failures = {}
    if own.failure is not None and own.failure_cost is not None:
        failures = {
            "failure": np.append(own.failure, -1),
            "failure_cost": np.append(own.failure_cost, 0),
        }
    return machine.changed(
        np.concatenate([own.arcs, extra]),
        np.concatenate([own.sources, [hub], ends]),
        start=hub,
        final=np.append(np.full(hub, np.inf), 0),
        **failures,
    )


def composed(machines: Sequence[Machine], limit: int = MAX_ARCS) -> Machine:
    """One machine with exactly the chain's paths, composed by pynini."""
    if len(machines) == 1:
        return machines[0]
    machines, tokens = uniform(machines)
    # What an early stage merely copies, a later one may know; so it becomes an input of the whole.
    inputs = dict.fromkeys(machines[0].inputs[1:])
    for before, machine in pairwise(machines):
        if not before.copies:
            break
        inputs |= dict.fromkeys(machine.used("input"))
    first = whole = expand(machines[0], list(inputs), limit)
    for machine in machines[1:]:
        right = expand(machine, whole.outputs[1:], limit)
        left, bare = (
            replace(m.arrays, input_symbols=None, output_symbols=None).to_fst()
            for m in (whole, right)
        )
        arrays = FstArrays.from_fst(require_pynini().compose(left, bare))
        if arrays.start < 0:
            raise Error("no path leads through all the stages")
        names = {
            "input_symbols": first.arrays.input_symbols,
            "output_symbols": right.arrays.output_symbols,
        }
        whole = Machine(replace(arrays, **names, unknown=first.unknown[0]), tokens)  # type: ignore[arg-type]
    return whole
