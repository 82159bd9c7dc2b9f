"""Small random machines, and a slow and obvious way to run a chain of them."""

import math
from collections import defaultdict

import numpy as np

from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.machine import Machine


def machine(arcs, final, failure=None, start=0):
    """From `(source, input, output, weight, target)` with "" for epsilon, and dictionaries."""
    size = 1 + max([start, *final, *(failure or ()), *(n for arc in arcs for n in arc[::4])])
    tables = [
        ["", *sorted({arc[side] for arc in arcs} - {""}, reverse=side == 1)] for side in (1, 2)
    ]
    records = [(tables[0].index(a), tables[1].index(b), w, target) for _, a, b, w, target in arcs]
    fails = [(failure or {}).get(state, (-1, 0.0)) for state in range(size)]
    arrays = FstArrays(
        start,
        np.array([final.get(state, np.inf) for state in range(size)]),
        None,
        None,
        *({n: name or "<eps>" for n, name in enumerate(table)} for table in tables),
        failure=failure and np.array([target for target, _ in fails]),
        failure_cost=failure and np.array([cost for _, cost in fails]),
    )
    sources = np.array([arc[0] for arc in arcs], np.int64)
    return Machine(arrays.with_arcs(sources, np.array(records, arc_dtype())))


def random_machine(rng, cycles=False, lowest=-1):
    """Arcs that read nothing lead onwards or, with `cycles`, are dear enough to converge."""
    size, arcs = rng.randint(1, 4), []
    names = ["a", "b", "c", *["<unk>"] * rng.randint(0, 1)]
    for source in range(size):
        for _ in range(rng.randint(2, 5)):
            output = rng.choice(["", *names, *names])
            arcs.append(
                (source, rng.choice(names), output, rng.uniform(lowest, 2), rng.randrange(size))
            )
        target = rng.randrange(size)
        if rng.random() < 0.6 and (cycles or target > source):
            weight = rng.uniform(lowest, 2) + 9 * cycles
            arcs.append((source, "", rng.choice(["", "a", "b"]), weight, target))
    final = {
        state: rng.uniform(lowest, 1) for state in range(size) if state == 0 or rng.random() < 0.7
    }
    failure = {
        s: (rng.randrange(s), rng.uniform(lowest, 1)) for s in range(1, size) if rng.random() < 0.5
    }
    return machine(arcs, final, failure or None, start=rng.randrange(size))


def paths(stage, symbols, state=None):
    """Each accepting path's output and cost."""
    own = stage.arrays
    state = own.start if state is None else state

    def arcs(state):
        found = own.arcs[own.offsets[state] : own.offsets[state + 1]].tolist()
        return [
            (stage.inputs[a] if a else "", stage.outputs[b] if b else "", w, t)
            for a, b, w, t in found
        ]

    moves = [(b, weight, target, symbols) for a, b, weight, target in arcs(state) if not a]
    if symbols:
        read, asked, paid = symbols[0] if symbols[0] in stage.inputs else "<unk>", state, 0.0
        while asked >= 0 and not any(a == read for a, *_ in arcs(asked)):
            paid += own.failure_cost[asked] if own.failure is not None else 0
            asked = own.failure[asked] if own.failure is not None else -1
        for a, b, weight, target in arcs(asked) if asked >= 0 else ():
            if a == read:
                moves.append(
                    (symbols[0] if a == b == "<unk>" else b, paid + weight, target, symbols[1:])
                )
    elif own.final[state] < math.inf:
        yield (), float(own.final[state])
    for written, weight, target, rest in moves:
        for output, cost in paths(stage, rest, target):
            yield (written,) * bool(written) + output, weight + cost


def run_chain(stages, symbols):
    """Each output's least cost, and its probability summed over all paths."""
    least, mass = {tuple(symbols): 0.0}, {tuple(symbols): 1.0}
    for stage in stages:
        next_least, next_mass = defaultdict(lambda: math.inf), defaultdict(float)
        for text in least:
            for output, cost in paths(stage, text):
                next_least[output] = min(next_least[output], least[text] + cost)
                next_mass[output] += mass[text] * math.exp(-cost)
        least, mass = next_least, next_mass
    return dict(least), dict(mass)


def backoff_bigram():
    """P(a | start) is 0.1 and the start backs off by 1.5, to a 0.4, b 0.4 and the end 0.2."""
    arcs = [(1, "a", 0.1), (1, "b", 0.6), (0, "a", 0.4), (0, "b", 0.4)]
    arcs = [(state, word, word, -math.log(p), 0) for state, word, p in arcs if p != 0.6]
    final = {0: -math.log(0.2), 1: -math.log(0.3)}
    return machine(arcs, final, {1: (0, -math.log(1.5))}, start=1)
