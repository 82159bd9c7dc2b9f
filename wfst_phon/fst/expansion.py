"""Turning failure arcs and `<unk>` into the ordinary arcs that OpenFst composes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wfst_phon.core.arrays import distinct, ranges
from wfst_phon.core.errors import Error
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.machine import Machine

MAX_ARCS = 30_000_000
_BLOCK = 1 << 21


class TooLarge(Error):
    """An exact machine would pass its limit."""


def expand(machine: Machine, symbols: Sequence[str], limit: int = MAX_ARCS) -> Machine:
    """The same paths at the same costs, for input made of `symbols`, with no failure arcs.

    Input label n is `symbols[n - 1]`. Only the states that such input reaches are kept.
    """
    arrays, (reads, writes) = machine.arrays, machine.unknown
    known = {name: label for label, name in enumerate(machine.inputs) if label}
    labels = np.array([0, *(known.get(symbol, reads) for symbol in symbols)])
    outputs = {name: label for label, name in enumerate(machine.outputs)}
    copied = np.zeros(len(labels), np.int64)
    for n in np.flatnonzero((labels == reads) & (writes > 0)).tolist():
        copied[n] = outputs.setdefault(symbols[n - 1], len(outputs))

    if arrays.failure is None:  # each arc becomes one for each symbol that it reads
        order = np.argsort(labels, kind="stable")
        starts, ends = (
            np.searchsorted(labels[order], np.arange(len(machine.inputs)), side)
            for side in ("left", "right")
        )
        counts = (ends - starts)[arrays.arcs["input"]]
        check_size(counts.sum(), limit)
        sources, arcs = np.repeat(arrays.sources, counts), np.repeat(arrays.arcs, counts)
        inputs = order[ranges(starts[arrays.arcs["input"]], counts)]
        start, final = arrays.start, arrays.final
    else:
        sources, arcs, inputs, states = _through_failures(arrays, labels, limit)
        start, final = 0, arrays.final[states]
    copies = (arcs["input"] == reads) & (arcs["output"] == writes)
    arcs["output"][copies], arcs["input"] = copied[inputs[copies]], inputs
    name = machine.inputs[reads] if reads > 0 else None
    return machine.changed(
        arcs,
        sources,
        start=start,
        final=final,
        input_symbols=dict(enumerate(symbols, 1)),
        output_symbols=dict(enumerate(outputs)),
        failure=None,
        failure_cost=None,
        unknown=symbols.index(name) + 1 if name in symbols else -1,
    )


def without_failures(machine: Machine, limit: int = MAX_ARCS) -> Machine:
    if machine.arrays.failure is None:
        return machine
    check_size(len(machine.arrays.arcs), limit)
    return expand(machine, machine.inputs[1:], limit)


def inverted(machine: Machine) -> Machine:
    if machine.is_acceptor:
        return machine
    machine = without_failures(machine)
    return Machine(replace(machine.arrays.flipped(), unknown=machine.unknown[1]), machine.tokens)


def failures_as_arcs(machine: Machine, label: int = 0) -> FstArrays:
    """Each failure arc as an ordinary one that reads `label`, as Kaldi and OpenGrm have them."""
    arrays = machine.arrays
    if arrays.failure is None or arrays.failure_cost is None:
        return arrays
    (states,) = np.nonzero(arrays.failure >= 0)
    extra = np.zeros(len(states), arrays.arcs.dtype)
    extra["input"], extra["target"] = label, arrays.failure[states]
    extra["weight"] = arrays.failure_cost[states]
    # A final weight that only repeats what backing off gives would count that path twice.
    final = arrays.final.copy()
    inherited = np.isclose(final[states], extra["weight"] + final[extra["target"]], 0, 2e-6)
    dropped = np.zeros(len(final), np.bool_)
    dropped[states[inherited]] = True
    # OpenGrm refuses a final state that backs off to one that is not.
    while dropped[needed := extra["target"][~dropped[states]]].any():
        dropped[needed] = False
    final[dropped] = np.inf
    at = arrays.offsets[states + (label > 0)]
    return arrays.with_arcs(
        np.insert(arrays.sources, at, states),
        np.insert(arrays.arcs, at, extra),
        final=final,
        failure=None,
        failure_cost=None,
    )


def check_size(arcs: int, limit: int) -> None:
    if arcs > limit:
        raise TooLarge(
            f"as one machine it would have over {limit:,} arcs; `decode` needs no such machine"
        )


def _through_failures(
    arrays: FstArrays, labels: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Arcs with their sources and their places in `labels`, and the old number of each state."""
    assert arrays.failure is not None and arrays.failure_cost is not None
    keys = arrays.sources << 32 | arrays.arcs["input"]
    number = np.full(len(arrays.final), -1)
    number[arrays.start] = 0
    states, done, size = np.array([arrays.start]), 0, 0
    parts = []
    while done < len(states):
        block = states[done : done + min(_BLOCK, limit) // len(labels) + 1]
        source, place = np.divmod(np.arange(len(block) * len(labels)), len(labels))
        asked, paid, source = block[source], np.zeros(len(source)), source + done
        done, reached = done + len(block), []
        while len(asked):
            wanted = asked << 32 | labels[place]
            starts = np.searchsorted(keys, wanted)
            counts = np.searchsorted(keys, wanted, "right") - starts
            check_size(size := size + counts.sum(), limit)
            arcs = arrays.arcs[ranges(starts, counts)]
            arcs["weight"] += np.repeat(paid, counts)
            parts.append((np.repeat(source, counts), arcs, np.repeat(place, counts)))
            reached.append(arcs["target"])
            on = (counts == 0) & (labels[place] > 0) & (arrays.failure[asked] >= 0)
            source, place, asked = source[on], place[on], asked[on]
            paid, asked = (
                paid[on] + arrays.failure_cost[asked],
                arrays.failure[asked].astype(np.int64),
            )
        targets = distinct(np.concatenate(reached))[0]
        targets = targets[number[targets] < 0]
        number[targets] = len(states) + np.arange(len(targets))
        states = np.append(states, targets)
    sources, arcs, places = map(np.concatenate, zip(*parts, strict=True))
    arcs["target"] = number[arcs["target"]]
    return sources, arcs, places, states
