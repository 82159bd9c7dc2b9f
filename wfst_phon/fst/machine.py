"""A transducer whose labels have names: what every stage of a pipeline becomes."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct
from wfst_phon.core.batch import forms_of
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import Contents, Saved, flat, pack_text, unpack_text
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.stage import Stage

UNKNOWN_NAME = "<unk>"
SIDES = "input", "output"
# How a machine without symbol tables meets symbols: as their bytes or characters, with or without
# a space between symbols.
TOKENS = ("symbols", "bytes", "chars", "bytes-unspaced", "chars-unspaced")


class Machine(Stage, Saved):
    """Immutable and picklable. `arrays` is sorted by input, with labels numbered from 0 up."""

    kind = "machine"

    def __init__(self, arrays: FstArrays, tokens: str | None = None) -> None:
        """`tokens` is for arrays without symbol tables; by default their labels settle it."""
        arrays.check()
        if arrays.start < 0:
            raise Error("the machine is empty")
        arcs = np.ascontiguousarray(arrays.arcs.astype(arc_dtype(), copy=False))
        tables = [arrays.input_symbols, arrays.output_symbols]
        if tables == [None, None]:
            tokens = tokens or _guess_tokens(arcs)
            tables = [_letters(arcs[side], tokens) for side in SIDES]
        self.tokens = tokens or "symbols"
        if self.tokens not in TOKENS:
            raise Error(f"tokens is one of {', '.join(TOKENS)}; not {tokens!r}")
        reads, writes = tables[0] or tables[1] or {}, tables[1] or tables[0] or {}
        unknown = UNKNOWN_NAME if arrays.unknown is None else reads.get(arrays.unknown)
        arcs, self.inputs = _renumber(arcs, "input", reads)
        arcs, self.outputs = _renumber(arcs, "output", writes)
        found = [names.index(unknown, 1) if unknown in names[1:] else -1 for names in self.names]
        self.unknown = found[0], found[1]
        self.arrays = replace(
            replace(arrays, arcs=arcs).sorted(),
            final=arrays.final.astype(np.float32),
            input_symbols=dict(enumerate(self.inputs)),
            output_symbols=dict(enumerate(self.outputs)),
            arc_type="standard",
            unknown=found[0],
        )

    @classmethod
    def from_fst(
        cls, fst: Any, *, tokens: str | None = None, failure: str | None = None
    ) -> "Machine":
        """From a `pynini.Fst`. Arcs that read the symbol `failure` become failure arcs."""
        return cls(FstArrays.from_fst(fst), tokens).failing_on(failure)

    @property
    def names(self) -> tuple[list[str], list[str]]:
        """Each side's names by label, in NFC."""
        return self.inputs, self.outputs

    @cached_property
    def is_acceptor(self) -> bool:
        arcs, labels = self.arrays.arcs, {name: n for n, name in enumerate(self.inputs) if n}
        same = np.array([0, *(labels.get(name, -1) for name in self.outputs[1:])])
        return bool((same[arcs["output"]] == arcs["input"]).all())

    @cached_property
    def copies(self) -> bool:
        """Whether a symbol that it does not know can come through."""
        arcs = self.arrays.arcs
        return bool(
            ((arcs["input"] == self.unknown[0]) & (arcs["output"] == self.unknown[1])).any()
        )

    def used(self, side: str) -> list[str]:
        """The names on that side's arcs."""
        names = self.names[SIDES.index(side)]
        return [names[label] for label in distinct(self.arrays.arcs[side])[0].tolist() if label]

    def changed(
        self, arcs: np.ndarray, sources: np.ndarray | None = None, **changes: Any
    ) -> "Machine":
        sources = self.arrays.sources if sources is None else sources
        return Machine(self.arrays.with_arcs(sources, arcs, **changes), self.tokens)

    def failing_on(self, symbol: str | None) -> "Machine":
        """Reads back-off arcs, which Kaldi labels `#0` and OpenGrm `<eps>`, as failure arcs."""
        if symbol is None:
            return self
        if symbol not in (*self.inputs, "<eps>"):
            remedy = "; name its table with isymbols=FILE" * (self.tokens != "symbols")
            raise Error(f"the machine has no input symbol {symbol!r}{remedy}")
        arcs, sources = self.arrays.arcs, self.arrays.sources
        fails = arcs["input"] == (self.inputs.index(symbol) if symbol in self.inputs else 0)
        if (np.diff(sources[fails]) == 0).any():
            raise Error(f"a state has two arcs that read {symbol!r}, so they are not back-off arcs")
        failure, cost = np.full(len(self.arrays.final), -1), np.zeros(len(self.arrays.final))
        failure[sources[fails]], cost[sources[fails]] = arcs["target"][fails], arcs["weight"][fails]
        replace(self.arrays, failure=failure, failure_cost=cost).check()
        final = self.arrays.final.copy()
        while (
            inherits := (final == np.inf) & (failure >= 0) & (final[failure] + cost < np.inf)
        ).any():
            final[inherits] = (cost + final[failure])[inherits]
        return self.changed(
            arcs[~fails], sources[~fails], final=final, failure=failure, failure_cost=cost
        )

    def machines(self) -> list["Machine"]:
        return [self]

    def to_arrays(self) -> FstArrays:
        return self.arrays

    def info(self) -> dict[str, Any]:
        arrays = self.arrays
        return {
            "kind": self.kind,
            "states": len(arrays.final),
            "arcs": len(arrays.arcs),
            "failure_arcs": 0 if arrays.failure is None else int((arrays.failure >= 0).sum()),
            "input_symbols": len(self.inputs) - 1,
            "output_symbols": len(self.outputs) - 1,
            "tokens": self.tokens,
            "copies_unknown_symbols": self.copies,
        }

    def to_saved(self) -> Contents:
        own = self.arrays
        arrays = {"final": own.final, "offsets": own.offsets, "arcs": own.arcs}
        if own.failure is not None:
            arrays |= {"failure": own.failure, "failure_cost": np.asarray(own.failure_cost)}
        arrays |= {"inputs": pack_text(self.inputs), "outputs": pack_text(self.outputs)}
        return {"start": int(own.start), "unknown": self.unknown[0], "tokens": self.tokens}, arrays

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Machine":
        fails = "failure" in arrays
        parts = FstArrays(
            int(manifest["start"]),
            flat(arrays["final"], np.float32),
            flat(arrays["offsets"], np.int64),
            flat(arrays["arcs"], arc_dtype()),
            dict(enumerate(unpack_text(arrays["inputs"]))),
            dict(enumerate(unpack_text(arrays["outputs"]))),
            failure=flat(arrays["failure"], np.int64) if fails else None,
            failure_cost=flat(arrays["failure_cost"], np.float64) if fails else None,
            unknown=int(manifest["unknown"]),
        )
        return cls(parts, manifest["tokens"])

    def __repr__(self) -> str:
        return f"<Machine: {len(self.arrays.final):,} states, {len(self.arrays.arcs):,} arcs>"


def _renumber(arcs: np.ndarray, side: str, table: dict[int, str]) -> tuple[np.ndarray, list[str]]:
    """Closes the gaps in a table, and merges the spellings of one symbol. Returns the names too."""
    labels = sorted(table)
    labels = labels[bisect(labels, 0) :]
    forms = forms_of([*map(table.__getitem__, labels)], "space")
    numbers = dict(zip(dict.fromkeys(forms), count(1)))
    is_dense = len(numbers) == len(labels) == max(labels[-1:], default=0)
    if not is_dense or arcs[side].max(initial=0) > len(numbers):
        new = map(numbers.__getitem__, forms)
        used, which = distinct(arcs[side])
        for label in np.setdiff1d(used, [0, *labels])[:1]:
            raise Error(f"the {side} label {label} is not in the machine's symbol table")
        arcs = arcs.copy()
        arcs[side] = np.array([0, *new])[np.searchsorted(labels, used, "right")][which]
    epsilon = "<eps>"
    while epsilon in numbers:
        epsilon = f"<{epsilon}>"
    return arcs, [epsilon, *numbers]


def _guess_tokens(arcs: np.ndarray) -> str:
    """In UTF-8, bytes past ASCII come as both leading and following ones."""
    labels = distinct(np.append(arcs["input"], arcs["output"]))[0]
    high = labels[(labels >= 0x80) & (labels < 0xF0000)]  # pynini's own labels lie beyond
    is_bytes = len(high) and high[-1] < 0x100 and high[0] < 0xC0 <= high[-1]
    spaced = ((arcs["input"] == ord(" ")) | (arcs["output"] == ord(" "))).any()
    return ("bytes" if is_bytes else "chars") + ("" if spaced else "-unspaced")


def _letters(labels: Iterable[int], tokens: str) -> dict[int, str]:
    """A byte or a character is named by its number, which no normalisation can change."""
    if tokens == "symbols":
        raise Error("the machine has no symbol tables, so its tokens are bytes or chars")
    return {label: str(label) for label in distinct(np.asarray(labels))[0].tolist() if label}
