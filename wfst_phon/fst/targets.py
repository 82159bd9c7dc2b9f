"""A machine in the conventions of each tool that may read it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wfst_phon.core.errors import Error, log
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.algebra import composed
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.expansion import MAX_ARCS, TooLarge, expand, failures_as_arcs, without_failures
from wfst_phon.fst.machine import SIDES, UNKNOWN_NAME, Machine

SMALL_ARCS = 2_000_000
BACKOFF = "#0"

Table = Mapping[int, str]


def _backs_off(machines: Sequence[Machine]) -> bool:
    """Epsilon arcs stand in fairly for back-off, whose cost deters them; not for free failures."""
    return any(np.asarray(machine.arrays.failure_cost).any() for machine in machines)


def plain(machines: Sequence[Machine], exact: bool) -> Machine:
    """One machine without failure arcs: exact if that is small or demanded, else with a notice."""
    limit = SMALL_ARCS if _backs_off(machines) and not exact else MAX_ARCS
    try:
        return without_failures(composed(machines, limit), limit)
    except TooLarge:
        if limit == MAX_ARCS:
            raise
    log.warning(
        "back-off arcs became epsilon arcs, so some strings cost less than in the model; "
        f"--exact expands them, up to {MAX_ARCS:,} arcs"
    )
    return composed([Machine(failures_as_arcs(machine), machine.tokens) for machine in machines])


def starting_at_zero(arrays: FstArrays) -> FstArrays:
    if arrays.start == 0:
        return arrays
    swap = np.arange(len(arrays.final))
    swap[[0, arrays.start]] = arrays.start, 0
    arcs = arrays.arcs.copy()
    arcs["target"] = swap[arcs["target"]]
    return arrays.with_arcs(swap[arrays.sources], arcs, start=0, final=arrays.final[swap])


def openfst(
    machines: Sequence[Machine], arc_type: str = "standard", exact: bool = False
) -> FstArrays:
    """With symbol tables, unless it is a grammar over bytes or characters."""
    machine = plain(machines, exact)
    arrays = machine.arrays
    arcs = arrays.arcs.astype(arc_dtype(arc_type), copy=machine.tokens != "symbols")
    if machine.tokens != "symbols":
        for side, names in zip(SIDES, machine.names, strict=True):
            arcs[side] = np.array([0, *map(int, names[1:])])[arcs[side]]
        arrays = arrays.bare()
    return starting_at_zero(replace(arrays, arcs=arcs, arc_type=arc_type))


def kaldi(
    machines: Sequence[Machine], exact: bool, phones: Table | None, words: Table | None
) -> FstArrays:
    """Back-off arcs read `#0`. The tables number the inputs and outputs; an acceptor has one."""
    keeps_failures = len(machines) == 1 and _backs_off(machines) and not exact
    machine = _over_symbols(machines[0] if keeps_failures else plain(machines, exact))
    inputs, outputs = machine.inputs, machine.outputs
    if machine.arrays.failure is not None:
        if BACKOFF in inputs:
            raise Error(f"the machine has a symbol {BACKOFF}, which Kaldi keeps for back-off arcs")
        log.warning(
            f"back-off arcs read {BACKOFF}, which Kaldi's graphs take as epsilon, so some strings "
            "cost less there than in the model; --exact expands them"
        )
        inputs = [*inputs, BACKOFF]
    arrays = failures_as_arcs(machine, len(machine.inputs))
    tables = dict(enumerate(inputs)), dict(enumerate(outputs))
    arrays = replace(arrays, input_symbols=tables[0], output_symbols=tables[1])
    if not machine.is_acceptor:
        return starting_at_zero(renumbered(arrays, phones, words))
    words = words or with_kaldi_symbols([*inputs, *outputs[1:]])
    return starting_at_zero(renumbered(arrays, words, words))


def with_kaldi_symbols(words: Sequence[str]) -> Table:
    return dict(enumerate(dict.fromkeys([*words, BACKOFF, "<s>", "</s>"])))


def renumbered(arrays: FstArrays, inputs: Table | None, outputs: Table | None) -> FstArrays:
    """With these tables' labels. Arcs whose symbols they lack are dropped, with a notice."""
    arcs, lacking = arrays.arcs.copy(), set()
    own = arrays.input_symbols or {}, arrays.output_symbols or {}
    for side, names, table in zip(SIDES, own, (inputs, outputs), strict=True):
        if table is not None:
            labels = {nfc(name): label for label, name in table.items() if label}
            by_label = np.array([0, *(labels.get(names[n], -1) for n in range(1, len(names)))])
            new = by_label[arcs[side]]
            lacking |= {names[label] for label in np.unique(arcs[side][new < 0]).tolist()}
            arcs[side] = new
    for name in sorted(lacking):
        if name[0] == "#" and name[1:].isdecimal():
            raise Error(f"the symbol table lacks the disambiguation symbol {name}; add it")
    keep = (arcs["input"] >= 0) & (arcs["output"] >= 0)
    if lacking:
        log.warning(
            f"the symbol table lacks {len(lacking):,} symbols ({' '.join(sorted(lacking)[:5])}), "
            f"so {(~keep).sum():,} arcs are left out"
        )
    tables = {"input_symbols": dict(inputs or own[0]), "output_symbols": dict(outputs or own[1])}
    return arrays.with_arcs(arrays.sources[keep], arcs[keep], **tables)


def opengrm(machines: Sequence[Machine]) -> FstArrays:
    """OpenGrm reads a state's one epsilon arc as its failure arc, so this is exact."""
    machine = machines[0]
    arrays = failures_as_arcs(machine)
    keys = arrays.sources << 32 | arrays.arcs["input"]
    if machines[1:] or not machine.is_acceptor or (keys[1:] == keys[:-1]).any():
        raise Error(
            "OpenGrm's n-gram programs take an n-gram model; for others use --target openfst"
        )
    table = dict(enumerate(["<epsilon>", *machine.inputs[1:]]))
    return renumbered(arrays, table, table)


def hfst(machines: Sequence[Machine], exact: bool) -> FstArrays:
    """One table for both sides, with HFST's own symbols for what `<unk>` reads and copies."""
    machine = _over_symbols(plain(machines, exact))
    unknown = machine.inputs[machine.unknown[0]] if machine.unknown[0] > 0 else UNKNOWN_NAME
    symbols = [*dict.fromkeys([unknown, *machine.inputs[1:], *machine.outputs[1:]])]
    special = ["@_EPSILON_SYMBOL_@", "@_UNKNOWN_SYMBOL_@", "@_IDENTITY_SYMBOL_@"]
    table = dict(enumerate([*special, *symbols]))
    # HFST counts an output symbol as known, so it needs arcs of its own as an input.
    arrays = renumbered(expand(machine, symbols).arrays, table, table)
    arcs = arrays.arcs
    if machine.unknown[0] > 0:
        reads = arcs["input"] == len(special)
        copies = reads & (arcs["output"] == len(special))
        arcs["input"][reads] = 1
        arcs["input"][copies] = arcs["output"][copies] = 2
    return starting_at_zero(arrays.with_arcs(arrays.sources, arcs))


def _over_symbols(machine: Machine) -> Machine:
    """A grammar's characters as symbols."""
    if machine.tokens == "symbols":
        return machine
    points = [[int(name) for name in names[1:]] for names in machine.names]
    if machine.tokens.startswith("bytes"):
        raise Error("this target needs symbols; give the grammar symbol tables")
    inputs, outputs = (dict(enumerate(["<eps>", *map(chr, side)])) for side in points)
    return Machine(replace(machine.arrays, input_symbols=inputs, output_symbols=outputs))
