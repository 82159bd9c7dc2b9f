"""Operations that make one machine from others."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wfst_phon.core.arrays import ranges
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import chunks
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.backend import require_pynini
from wfst_phon.fst.expansion import MAX_ARCS, check_size, expand
from wfst_phon.fst.joining import uniform
from wfst_phon.fst.machine import SIDES, Machine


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


def either(one: Machine, other: Machine) -> Machine:
    """The paths of both. Neither has failure arcs, and only the first may read unknown symbols."""
    own, size = one.arrays, len(one.arrays.final)
    arcs, tables = other.arrays.arcs.copy(), {}
    for side, names, more in zip(SIDES, one.names, other.names, strict=True):
        labels = {name: label for label, name in enumerate(names)}
        by_label = np.array([0, *(labels.setdefault(name, len(labels)) for name in more[1:])])
        arcs[side] = by_label[arcs[side]]
        tables[f"{side}_symbols"] = dict(enumerate(labels))
    arcs["target"] += size
    start = size + len(other.arrays.final)
    choice = np.array([(0, 0, 0, own.start), (0, 0, 0, size + other.arrays.start)], arcs.dtype)
    return one.changed(
        np.concatenate([own.arcs, arcs, choice]),
        np.concatenate([own.sources, size + other.arrays.sources, [start, start]]),
        start=start,
        final=np.concatenate([own.final, other.arrays.final, [np.inf]]),
        **tables,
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
        # A name with a space is a model's own, which no text can hold.
        inputs |= dict.fromkeys(name for name in machine.used("input") if " " not in name)
    first = whole = expand(machines[0], list(inputs), limit)
    for machine in machines[1:]:
        right = expand(machine, whole.outputs[1:], limit)
        _check_product(whole.arrays, right.arrays, limit)
        left, bare = (m.arrays.bare().to_fst() for m in (whole, right))
        arrays = FstArrays.from_fst(require_pynini().compose(left, bare))
        if arrays.start < 0:
            raise Error("no path leads through all the stages")
        names = {
            "input_symbols": first.arrays.input_symbols,
            "output_symbols": right.arrays.output_symbols,
        }
        whole = Machine(replace(arrays, **names, unknown=first.unknown[0]), tokens)  # type: ignore[arg-type]
    return whole


def _check_product(left: FstArrays, right: FstArrays, limit: int) -> None:
    """Counts a composition's arcs, because pynini would go on until memory ran out."""
    size = max(left.arcs["output"].max(initial=0), right.arcs["input"].max(initial=0)) + 1
    writes, reads = (
        np.bincount(left.arcs["output"], None, size),
        np.bincount(right.arcs["input"], None, size),
    )
    if writes[1:] @ reads[1:] + writes[0] * len(right.final) + reads[0] * len(left.final) <= limit:
        return
    sides = left.flipped(), right  # so that both are sorted by the labels on which they meet
    keys = [side.sources << 32 | side.arcs["input"] for side in sides]
    fans = [np.diff(side.offsets) for side in sides]
    seen = waiting = np.array([left.start << 32 | right.start])
    arcs = 0

    def matches(k: int, states: np.ndarray, labels: np.ndarray | int) -> tuple[Any, np.ndarray]:
        """The targets of side k's arcs with these labels, and how many each state has."""
        nonlocal arcs
        wanted = states << 32 | labels
        starts, ends = keys[k].searchsorted(wanted), keys[k].searchsorted(wanted, "right")
        counts = ends - starts
        check_size(arcs := arcs + counts.sum(), limit)
        return sides[k].arcs["target"][ranges(starts, counts)].astype(np.int64), counts

    while len(waiting):
        pairs, reached = np.stack([waiting >> 32, waiting & 0xFFFFFFFF]), []
        widths = fans[0][pairs[0]], fans[1][pairs[1]]
        for k, shift in enumerate((32, 0)):  # the narrower state's arcs are tried, as pynini does
            targets, counts = matches(k, pairs[k], 0)
            reached.append(np.repeat(pairs[1 - k], counts) << 32 - shift | targets << shift)
            narrow = pairs[:, (widths[0] > widths[1]) == k]
            for part in chunks(fans[k][narrow[k]], 1 << 21):
                own, other = narrow[k, part], narrow[1 - k, part]
                taken = sides[k].arcs[ranges(sides[k].offsets[own], fans[k][own])]
                other, taken = (
                    a[taken["input"] > 0] for a in (np.repeat(other, fans[k][own]), taken)
                )
                targets, counts = matches(1 - k, other, taken["input"])
                mine = np.repeat(taken["target"].astype(np.int64), counts)
                reached.append(mine << shift | targets << 32 - shift)
        found = np.sort(np.concatenate(reached))
        found = found[np.diff(found, prepend=-1) != 0]
        waiting = found[seen[np.searchsorted(seen, found) % len(seen)] != found]
        seen = np.insert(seen, np.searchsorted(seen, waiting), waiting)
