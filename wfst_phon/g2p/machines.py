"""The unweighted machines around a pronouncer's n-gram models."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np

from wfst_phon.core.arrays import distinct, ranges
from wfst_phon.core.batch import Batch
from wfst_phon.core.symbols import UNKNOWN, SymbolTable
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.machine import Machine
from wfst_phon.g2p.graphones import parts_of

_COMMON = 0.02  # of a letter's occurrences


def proposer(entries: Batch) -> Machine:
    """From each letter to its graphones. The state is the letter before.

    Most graphones are rare, and trying them everywhere would take most of the search's time. So
    after a letter that this one has been seen to follow, a rare graphone must have been seen too.
    """
    spelt = [parts_of(name)[0] for name in entries.forms[1:]]
    letters, graphones = SymbolTable(sorted(spelt)), SymbolTable(entries.forms[1:])
    ids, size = entries.ids.astype(np.int64) + 1, len(graphones)
    letter = np.array([0, UNKNOWN, *map(letters.ids.get, spelt)])
    before = np.roll(letter[ids], 1)
    before[entries.offsets[:-1]] = 0
    seen = distinct(before * size + ids)[0]

    counts = np.bincount(ids)
    (common,) = np.nonzero(counts > _COMMON * np.bincount(letter, counts)[letter])
    common = common[np.argsort(letter[common], kind="stable")]
    first, end = (
        np.searchsorted(letter[common], letter[seen % size], side) for side in ("left", "right")
    )
    added = np.repeat(seen - seen % size, end - first) + common[ranges(first, end - first)]
    anywhere = UNKNOWN * size + np.arange(UNKNOWN, size)  # from the state that all others fail to
    sources, outputs = np.divmod(np.unique(np.concatenate([seen, added, anywhere])), size)

    arcs = np.zeros(len(sources), arc_dtype())
    arcs["input"], arcs["output"], arcs["target"] = letter[outputs], outputs, letter[outputs]
    free = np.zeros(len(letters))
    failure = np.where(np.arange(len(letters)) == UNKNOWN, -1, UNKNOWN)
    return _machine(sources, arcs, free, letters, graphones, failure=failure, failure_cost=free)


def rewriter(table: Mapping[str, list[str]]) -> Machine:
    """Replaces each of these symbols by any number of others, and copies the rest."""
    inputs = SymbolTable(table)
    outputs = SymbolTable(sorted({symbol for row in table.values() for symbol in row}))
    arcs = [(UNKNOWN, UNKNOWN, 0, 0)]
    sources, states = [0], 1
    for symbol, row in table.items():
        source, label = 0, inputs.ids[symbol]
        for written in row[:-1]:
            arcs.append((label, outputs.ids[written], 0, states))
            sources.append(source)
            source, label, states = states, 0, states + 1
        arcs.append((label, outputs.ids[row[-1]] if row else 0, 0, 0))
        sources.append(source)
    final = np.append(0, np.full(states - 1, np.inf))
    return _machine(np.array(sources), np.array(arcs, arc_dtype()), final, inputs, outputs)


def unsayable(machine: Machine, graphones: Container[str]) -> Machine:
    """With a space after each graphone's name, so that no export takes one for an input."""
    reads, writes = (
        {label: name + " " * (name in graphones) for label, name in enumerate(names)}
        for names in machine.names
    )
    return Machine(replace(machine.arrays, input_symbols=reads, output_symbols=writes))


def _machine(
    sources: np.ndarray,
    arcs: np.ndarray,
    final: np.ndarray,
    inputs: SymbolTable,
    outputs: SymbolTable,
    **failures: np.ndarray,
) -> Machine:
    names = (dict(enumerate(table.names())) for table in (inputs, outputs))
    empty = FstArrays(0, final, np.empty(0), arcs, next(names), next(names), unknown=UNKNOWN)
    return Machine(empty.with_arcs(sources, arcs, **failures))
