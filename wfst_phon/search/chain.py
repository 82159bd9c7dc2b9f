"""Several machines laid end to end in the arrays that the cascade search reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.jit import helper, i64, kernel, scramble, u

COPY = -1  # as an arc's output: the symbol that it read
WIDE = 12  # a state with more arcs than this finds them through the index
_SWEEPS = 100

ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("weight", "<f4"), ("target", "<i4")])
STATE = np.dtype(
    [
        ("labels", np.uint64),  # bit `label % 64` is set for each label that an arc reads
        ("first", np.uint32),  # arcs from here to `real` read nothing
        ("real", np.uint32),
        ("end", np.uint32),
        ("failure", np.int32),
        ("failure_cost", np.float32),
        ("final", np.float32),
    ]
)
# A search state is one field for each stage, `state << 1 | flag`, packed into 64-bit words.
STAGE = np.dtype(
    [
        ("base", np.int64),  # the place of its state 0
        ("word", np.uint64),
        ("shift", np.uint64),
        ("mask", np.uint64),
        ("unknown", np.int64),  # the label for symbols past the end of `labels`, or -1
        ("has_epsilons", np.int64),
        ("needs_flag", np.int64),  # whether something before it can move without writing
    ]
)


class Link(NamedTuple):
    """One machine, with arcs sorted by input. Symbols are numbered across the whole chain."""

    start: int
    final: np.ndarray
    offsets: np.ndarray
    arcs: np.ndarray
    failure: np.ndarray  # empty if there are no failure arcs
    failure_cost: np.ndarray
    labels: np.ndarray  # its input label for each symbol, or -1
    symbols: np.ndarray  # the symbol for each of its output labels
    unknown: tuple[int, int]  # the labels of the arcs that copy, or -1


class Chain(NamedTuple):
    stages: np.ndarray
    states: np.ndarray
    arcs: np.ndarray  # with targets numbered within their stage, and symbols as outputs
    labels: np.ndarray  # by stage and symbol
    start: np.ndarray  # the first search state
    flags: np.ndarray  # by stage and word: the flags of that stage and all later ones
    wide: np.ndarray  # a hash table of 1 + the first arc for each label of a wide state


class Lookahead(NamedTuple):
    """Lower bounds that let a search prune. All are empty where none can be had."""

    onward: np.ndarray  # by state: the least cost of ending from there
    reading: np.ndarray  # by label: the least that the first stage pays for it, beyond `onward`
    arcs: np.ndarray  # the chain's, with those for one state and label in order of promise


NO_LOOKAHEAD = Lookahead(np.empty(0), np.empty(0), np.empty(0, ARC))


def build_chain(links: Sequence[Link]) -> Chain:
    state_at = offsets_of(np.array([len(link.final) for link in links]))
    arc_at = offsets_of(np.array([len(link.arcs) for link in links]))
    stages = np.zeros(len(links), STAGE)
    states, arcs = np.zeros(state_at[-1], STATE), np.empty(arc_at[-1], ARC)
    start, flags = (
        np.zeros(len(links), np.uint64),
        np.zeros((len(links) + 1, len(links)), np.uint64),
    )
    word = shift = 0
    silent = False
    for k, link in enumerate(links):
        own, own_arcs = states[state_at[k] : state_at[k + 1]], arcs[arc_at[k] : arc_at[k + 1]]
        own["first"], own["end"] = link.offsets[:-1] + arc_at[k], link.offsets[1:] + arc_at[k]
        own["final"] = link.final
        own["failure"] = link.failure if len(link.failure) else -1
        own["failure_cost"] = link.failure_cost if len(link.failure) else 0
        own_arcs[:] = link.arcs
        reads_nothing = _finish(own, arcs, link.symbols, *link.unknown)
        bits = len(own).bit_length() + 1
        if shift + bits > 64:
            word, shift = word + 1, 0
        stages[k] = (
            state_at[k],
            word,
            shift,
            (1 << bits) - 1,
            link.unknown[0],
            reads_nothing,
            silent,
        )
        start[word] |= np.uint64(link.start << 1 << shift)
        flags[: k + 1, word] |= np.uint64(1 << shift)
        shift += bits
        silent = silent or (k + 1 < len(links) and not own_arcs["output"].all())
    labels = np.array([link.labels for link in links], np.int32)
    sizes = states["end"] - states["real"]
    index = np.zeros(2 << int(sizes[sizes > WIDE].sum()).bit_length(), np.uint32)
    _fill_index(states, arcs, index)
    flags = flags[:, : word + 1].copy()
    return Chain(stages, states, arcs, labels, start[: word + 1], flags, index)


@helper
def home(index: np.ndarray, real: int, label: int) -> Any:
    return scramble(u(real) + (u(label) << u(32))) >> u(32) & u(len(index) - 1)


@kernel
def _fill_index(states: np.ndarray, arcs: np.ndarray, index: np.ndarray) -> None:
    for number in range(len(states)):
        real, end = i64(states[number].real), i64(states[number].end)
        for at in range(real, end if end - real > WIDE else 0):
            if at == real or arcs[at - 1].input != arcs[at].input:
                slot = home(index, real, i64(arcs[at].input))
                while index[slot]:
                    slot = (slot + u(1)) & u(len(index) - 1)
                index[slot] = at + 1


@helper
def label_of(chain: Chain, k: int, symbol: int) -> int:
    known = symbol < chain.labels.shape[1]
    return chain.labels[u(k), u(symbol)] if known else chain.stages[u(k)].unknown


@helper
def arc_for(chain: Chain, at: int, end: int, label: int) -> int:
    """The first of a state's arcs that reads `label`, or -1."""
    arcs, size = chain.arcs, end - at
    if size > WIDE:
        slot = home(chain.wide, at, label)
        while chain.wide[slot]:
            found = i64(chain.wide[slot]) - 1
            if at <= found < end and arcs[u(found)].input == label:
                return found
            slot = (slot + u(1)) & u(len(chain.wide) - 1)
        return -1
    while size > 1:
        half = size >> 1
        at += half if arcs[u(at + half - 1)].input < label else 0
        size -= half
    return at if arcs[u(at)].input == label else -1


@helper
def matching(chain: Chain, base: int, state: int, label: int) -> tuple[int, int, float]:
    """The first arc that reads `label`, the end of its state's arcs, and the failures' cost."""
    cost = 0.0
    while state >= 0 and label > 0:
        here = chain.states[u(base + state)]
        if here.labels >> u(label & 63) & u(1):
            at = arc_for(chain, i64(here.real), i64(here.end), label)
            if at >= 0:
                return at, i64(here.end), cost
        cost += here.failure_cost
        state = i64(here.failure)
    return 0, 0, cost


@kernel
def _finish(
    states: np.ndarray, arcs: np.ndarray, symbols: np.ndarray, reads: int, writes: int
) -> bool:
    """Fills in what follows from the arcs. Returns whether any reads nothing."""
    epsilons = False
    for number in range(len(states)):
        state = states[number]
        state.real = state.first
        for at in range(state.first, state.end):
            arc = arcs[at]
            copies = arc.input == reads and arc.output == writes
            arc.output = COPY if copies else symbols[arc.output]
            if arc.input:
                state.labels |= u(1) << u(arc.input & 63)
            else:
                state.real, epsilons = at + 1, True
    return epsilons


def look_ahead(chain: Chain) -> Lookahead:
    """Ignores labels, and takes failure arcs freely; so a negative cycle leaves no bound."""
    onward = chain.states["final"].astype(np.float64)
    reading = np.full(
        chain.labels[0].max(initial=0) + 1 + max(chain.stages["unknown"][0], 0), np.inf
    )
    ends = np.append(chain.stages["base"], len(onward))
    for k in range(len(chain.stages)):
        part = slice(ends[k], ends[k + 1])
        if not _settle(
            chain.states[part], chain.arcs, onward[part], reading[: len(reading) * (k == 0)]
        ):
            return NO_LOOKAHEAD
    arcs, states = chain.arcs.copy(), chain.states
    begins = np.diff(arcs["input"], prepend=-1, append=-1) != 0
    begins[states["first"]] = True
    (tied,) = np.nonzero(~(begins[:-1] & begins[1:]))
    base = ends[np.searchsorted(states["first"][ends[:-1]], tied, "right") - 1]
    promise = arcs["weight"][tied] + onward[base + arcs["target"][tied]]
    arcs[tied] = arcs.take(tied[np.lexsort((promise, np.cumsum(begins[tied])))])
    return Lookahead(onward, reading, arcs)


@kernel
def _settle(states: np.ndarray, arcs: np.ndarray, onward: np.ndarray, reading: np.ndarray) -> bool:
    """Bellman-Ford, sweeping each way in turn. Returns whether it came to rest."""
    for sweep in range(_SWEEPS):
        changed = False
        for step in range(len(states)):
            number = step if sweep % 2 else len(states) - 1 - step
            state, least = states[number], onward[number]
            if state.failure >= 0:
                least = min(least, state.failure_cost + onward[state.failure])
            for at in range(state.first, state.end):
                least = min(least, arcs[at].weight + onward[arcs[at].target])
            changed |= least < onward[number]
            onward[number] = least
        if not changed:
            for number in range(len(states)):
                for at in range(states[number].real, states[number].end):
                    arc = arcs[at]
                    if arc.input < len(reading) and onward[number] < np.inf:
                        extra = arc.weight + onward[arc.target] - onward[number]
                        reading[arc.input] = min(reading[arc.input], extra)
            return True
    return False
