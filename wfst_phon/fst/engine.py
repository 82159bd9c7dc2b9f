"""Decoding by pynini alone: compose, then shortest path. The referee for our own searches."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wfst_phon.core.arrays import soft_minima
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.backend import require_pynini

_UNIT = 1e6  # weights are rounded to millionths when ties are judged


def prepare(arrays: FstArrays, invert: bool = False) -> Any:
    """A machine for `compose`, which works on labels and needs no symbol tables."""
    fst = arrays.bare().to_fst()
    return (fst.invert() if invert else fst).arcsort("ilabel")


def compose(inputs: Sequence[int], machine: Any, outputs: Sequence[int]) -> Any:
    """The lattice inputs ∘ machine ∘ outputs."""
    pynini = require_pynini()
    left, right = (_string(labels, machine.arc_type()) for labels in (inputs, outputs))
    return pynini.compose(pynini.compose(left, machine, connect=False), right)


def label_costs(inputs: Sequence[int], machines: Sequence[Any], size: int) -> np.ndarray:
    """The cost of each output label, through machines whose every path writes just one."""
    lattice = _string(inputs, machines[0].arc_type())
    for machine in machines:
        lattice = require_pynini().compose(lattice, machine)
    found = FstArrays.from_fst(lattice.project("output").rmepsilon(delta=1e-12))
    labels, weights = found.arcs["output"], found.arcs["weight"] + found.final[found.arcs["target"]]
    if found.arc_type != "standard":
        return soft_minima(labels, weights, size)
    costs = np.full(size, np.inf)
    np.minimum.at(costs, labels, weights)
    return costs


def distances(lattice: Any, reverse: bool) -> np.ndarray:
    """The sum over all paths to each state, or from it, in the lattice's own semiring."""
    weights = require_pynini().shortestdistance(lattice, delta=1e-12, reverse=reverse)
    return np.array([*map(float, weights)])


def total_cost(lattice: Any) -> float:
    return float(distances(lattice, True)[lattice.start()])


def best_paths(
    lattice: Any, top: int, name: Callable[[int, int], int], repeats: int = 1
) -> list[tuple[float, tuple[int, ...]]]:
    """An acyclic lattice's `top` best paths, as a cost and each arc's `name(input, output)`.

    Paths that read the same count once; at most `repeats` may do so. OpenFst orders tied paths
    arbitrarily, so we keep all that come near its answer and order those by their names.
    """
    pynini = require_pynini()
    shortest = pynini.shortestpath(lattice, nshortest=top * repeats)
    costs = [float(weight) for weight in shortest.paths().weights()]
    rounding = 1e-3 + 1e-4 * abs(max(costs))  # OpenFst adds in single precision
    near = pynini.prune(lattice, weight=max(costs) - min(costs) + rounding).topsort()
    arrays = FstArrays.from_fst(near)
    arcs, offsets = arrays.arcs.tolist(), arrays.offsets.tolist()
    onward: dict[int, list[tuple[int, tuple[int, ...]]]] = {}
    for state, final in reversed(list(enumerate(arrays.final.tolist()))):
        offers: list[tuple[int, tuple[int, ...]]]
        offers = [(round(final * _UNIT), ())] if final < np.inf else []
        for reads, writes, weight, target in arcs[offsets[state] : offsets[state + 1]]:
            step = (name(reads, writes),) if reads or writes else ()
            offers += [(round(weight * _UNIT) + cost, step + rest) for cost, rest in onward[target]]
        distinct: dict[tuple[int, ...], int] = {}
        for cost, steps in sorted(offers):
            distinct.setdefault(steps, cost)
        onward[state] = [(cost, steps) for steps, cost in distinct.items()][:top]
    return [(cost / _UNIT, steps) for cost, steps in onward[arrays.start]]


def _string(labels: Sequence[int], arc_type: str) -> Any:
    """Builds from labels, because pynini would read text as a small language of its own."""
    pynini = require_pynini()
    fst = pynini.Fst(arc_type)
    fst.add_states(len(labels) + 1)
    one = pynini.Weight.one(fst.weight_type())
    for state, label in enumerate(labels):
        fst.add_arc(state, pynini.Arc(label, label, one, state + 1))
    return fst.set_start(0).set_final(len(labels))
