"""Machines as flat arrays, to and from `pynini.Fst`.

OpenFst's const layout is a compressed sparse row matrix, so both directions copy bytes, and
neither loops over arcs in Python.
"""

import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wfst_phon.core.arrays import is_packed, offsets_of
from wfst_phon.core.errors import Error, log
from wfst_phon.fst.backend import require_pynini

_WEIGHTS = {"standard": "<f4", "log": "<f4", "log64": "<f8"}
MAGIC = 2125659606
_CONST_VERSION = 2
_EXPANDED = 1  # the only property that we claim, since OpenFst trusts claims unchecked
HEADER_END = struct.Struct("<iiQqqq")  # version, flags, properties, start, states, arcs
_EPSILON_NAMES = {"eps", "epsilon", "ε", "@0@", "@_epsilon_symbol_@"}


def arc_dtype(arc_type: str = "standard") -> np.dtype:
    """The record for one arc, as OpenFst lays it out."""
    if arc_type not in _WEIGHTS:
        raise Error(f"arc type is standard, log or log64, not {arc_type!r}")
    weight = ("weight", _WEIGHTS[arc_type])
    return np.dtype([("input", "<i4"), ("output", "<i4"), weight, ("target", "<i4")], align=True)


def _header_start(arc_type: str) -> bytes:
    names = (struct.pack("<i", len(name)) + name.encode() for name in ("const", arc_type))
    return struct.pack("<i", MAGIC) + b"".join(names)


@dataclass(frozen=True, eq=False)
class FstArrays:
    """State `s` has the arcs `arcs[offsets[s]:offsets[s + 1]]`. Label 0 is epsilon.

    Where no arc reads a symbol, a state may fail to another, which is asked in its place. Final
    weights, and arcs that read nothing, are a state's own.

    An input label named `<unk>` reads any symbol outside the table, and `<unk>:<unk>` copies it.
    """

    start: int  # -1 in an empty machine
    final: np.ndarray  # by state; infinite where it is not final
    offsets: np.ndarray
    arcs: np.ndarray  # records with the fields input, output, weight and target
    input_symbols: dict[int, str] | None = None
    output_symbols: dict[int, str] | None = None
    arc_type: str = "standard"
    failure: np.ndarray | None = None  # by state: where it fails to, or -1
    failure_cost: np.ndarray | None = None
    unknown: int | None = None  # that label, if it has another name; -1 if there is none

    @staticmethod
    def state_dtype(arc_type: str) -> np.dtype:
        counts = [(name, "<u4") for name in ("first", "arcs", "input_epsilons", "output_epsilons")]
        return np.dtype([("final", _WEIGHTS[arc_type]), *counts])

    @property
    def sources(self) -> np.ndarray:
        """Each arc's state."""
        return np.repeat(np.arange(len(self.final)), np.diff(self.offsets))

    def sorted(self) -> "FstArrays":
        """With each state's arcs in the order of their inputs."""
        (falls,) = np.nonzero(self.arcs["input"][1:] < self.arcs["input"][:-1])
        if np.isin(falls + 1, self.offsets).all():
            return self
        return self.with_arcs(self.sources, self.arcs)

    def bare(self) -> "FstArrays":
        """Without symbol tables, so that labels meet by number."""
        return replace(self, input_symbols=None, output_symbols=None)

    def flipped(self) -> "FstArrays":
        """With inputs and outputs exchanged. Failure arcs would not keep their meaning."""
        arcs = self.arcs.copy()
        arcs["input"], arcs["output"] = self.arcs["output"], self.arcs["input"]
        tables = {"input_symbols": self.output_symbols, "output_symbols": self.input_symbols}
        return self.with_arcs(self.sources, arcs, **tables)

    def with_arcs(self, sources: np.ndarray, arcs: np.ndarray, **changes: Any) -> "FstArrays":
        """With other arcs, given in any order; they are sorted by state and input."""
        keys = sources.astype(np.int64) << 32 | arcs["input"]
        if (keys[1:] < keys[:-1]).any():
            arcs = arcs.take(np.argsort(keys, kind="stable"))
        offsets = offsets_of(np.bincount(sources, None, len(changes.get("final", self.final))))
        return replace(self, offsets=offsets, arcs=arcs, **changes)

    @classmethod
    def from_fst(cls, fst: Any) -> "FstArrays":
        require_pynini()
        import pywrapfst

        bare = fst
        if fst.input_symbols() is not None or fst.output_symbols() is not None:
            bare = fst.copy().set_input_symbols(None).set_output_symbols(None)
        data = pywrapfst.convert(bare, "const").write_to_string()
        arc_type = fst.arc_type()
        at = len(_header_start(arc_type))
        *_, start, state_count, arc_count = HEADER_END.unpack_from(data, at)
        at += HEADER_END.size
        states = np.frombuffer(data, cls.state_dtype(arc_type), state_count, at)
        return cls(
            start,
            states["final"].copy(),
            np.append(states["first"].astype(np.int64), arc_count),
            np.frombuffer(data, arc_dtype(arc_type), arc_count, at + states.nbytes).copy(),
            _names(fst.input_symbols()),
            _names(fst.output_symbols()),
            arc_type,
        )

    def to_fst(self) -> Any:
        """These arcs as a `pynini.Fst`. `Machine` deals with failure arcs, which it cannot hold."""
        if self.failure is not None:
            raise Error("OpenFst has no failure arcs; use Machine(arrays).to_fst()")
        pynini = require_pynini()
        arcs = np.ascontiguousarray(self.arcs, arc_dtype(self.arc_type))
        self.check()
        states = np.zeros(len(self.final), self.state_dtype(self.arc_type))
        states["final"], states["first"] = self.final, self.offsets[:-1]
        states["arcs"] = np.diff(self.offsets)
        for side in ("input", "output"):
            before = np.searchsorted(np.flatnonzero(arcs[side] == 0), self.offsets)
            states[f"{side}_epsilons"] = np.diff(before)
        sizes = HEADER_END.pack(_CONST_VERSION, 0, _EXPANDED, self.start, len(states), len(arcs))
        parts: list[Any] = [_header_start(self.arc_type), sizes, states.data, arcs.data]
        fst = pynini.Fst.read_from_string(b"".join(parts))
        fst.set_input_symbols(_table(self.input_symbols, "input"))
        return fst.set_output_symbols(_table(self.output_symbols, "output"))

    def check(self) -> None:
        """OpenFst and our kernels would read out of bounds, rather than refuse."""
        states, arcs = len(self.final), self.arcs
        if not (
            len(self.offsets) == states + 1
            and is_packed(self.offsets, len(arcs))
            and -1 <= self.start < states
            and arcs["target"].max(initial=-1) < states
            and min(arcs[name].min(initial=0) for name in ("input", "output", "target")) == 0
        ):
            raise Error("not a sound machine: an offset, a label or a state is out of range")
        weights = [arcs["weight"], self.final]
        if self.failure is not None:
            weights.append(np.asarray(self.failure_cost))
            if not self.failure.shape == weights[-1].shape == (states,) or _loops(self.failure):
                raise Error("not a sound machine: its failure arcs loop, or leave it")
        if not all(array.min(initial=0) > -np.inf for array in weights):
            raise Error("not a sound machine: a weight is not a number")


def _loops(failure: np.ndarray) -> bool:
    if failure.min(initial=0) < -1 or failure.max(initial=-1) >= len(failure):
        return True
    jump = np.append(failure, -1)
    for _ in range(len(failure).bit_length() + 1):
        if jump.max() < 0:
            return False
        jump = jump[jump]
    return True


def _names(table: Any) -> dict[int, str] | None:
    if table is None:
        return None
    return checked_names(dict(table))


def checked_names(names: dict[int, str]) -> dict[int, str]:
    if names.get(0, "eps").strip("<>").lower() not in _EPSILON_NAMES:
        log.warning(
            f"the symbol table gives {names[0]!r} label 0, which OpenFst reads as epsilon; "
            "if it is a real symbol, number the symbols from 1"
        )
    return names


def _table(names: dict[int, str] | None, title: str) -> Any:
    if names is None:
        return None
    table = require_pynini().SymbolTable(title)
    for label, name in names.items():
        table.add_symbol(name, label)
    return table
