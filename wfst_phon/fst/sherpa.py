"""A machine over UTF-8 bytes that reads and writes what `decode` does, for sherpa-onnx.

Its normaliser returns nothing for text without a path. So any token may also be copied, at a
penalty that no real path's cost approaches.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct_rows, offsets_of, take_rows
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.letters import is_spaced
from wfst_phon.fst.machine import Machine

PENALTY = 500.0

_SPACE = ord(" ")
_BYTES = np.arange(1, 256)
_LETTERS = _BYTES[_BYTES != _SPACE]
_FOLLOWING = np.arange(0x80, 0xC0)
_LEADING = np.setdiff1d(_LETTERS, _FOLLOWING)


class _Builder:
    """Gathers arcs, many at a time."""

    def __init__(self, states: int) -> None:
        self.states, self.parts = states, list[list[np.ndarray]]()

    def new(self, count: int) -> np.ndarray:
        self.states += count
        return np.arange(self.states - count, self.states)

    def add(
        self, source: Any, reads: Any, writes: Any, target: Any, weight: Any = 0.0
    ) -> "_Builder":
        columns = np.broadcast_arrays(source, reads, writes, weight, target)
        self.parts.append([column.ravel() for column in columns])
        return self

    def any_token(self, targets: np.ndarray, copy: np.ndarray) -> np.ndarray:
        """States that read, and perhaps copy, a token and its space on their way to `targets`."""
        first, later = self.new(len(targets)), self.new(len(targets))
        for source in (first, later):
            self.add(source[:, None], _LETTERS, _LETTERS * copy[:, None], later[:, None])
        self.add(later, _SPACE, _SPACE * copy, targets)
        return first

    def fst(self, start: int, finals: Iterable[int]) -> Any:
        sources, *columns = map(np.concatenate, zip(*self.parts, strict=True))
        arcs, final = np.empty(len(sources), arc_dtype()), np.full(self.states, np.inf)
        for name, column in zip(("input", "output", "weight", "target"), columns, strict=True):
            arcs[name] = column
        final[list(finals)] = 0
        return FstArrays(start, final, np.empty(0), arcs).with_arcs(sources, arcs).to_fst()


def byte_machine(machine: Machine) -> FstArrays:
    """From a machine without failure arcs."""
    own = machine.arrays
    builder = _Builder(len(own.final))
    start, end, hub = builder.new(3)
    _spell_arcs(machine, builder)
    (finals,) = np.nonzero(own.final < np.inf)
    builder.add(finals, 0, 0, end, own.final[finals])
    builder.add([start, hub], 0, 0, own.start).add([start, end], 0, 0, hub, PENALTY)
    if machine.tokens == "symbols":
        builder.add(hub, 0, 0, builder.any_token(np.array([hub]), np.array([True])), PENALTY)
    else:
        builder.add(hub, _BYTES, _BYTES, hub, PENALTY)
    fst = builder.fst(start, [end, hub])

    if machine.tokens == "symbols":  # inside, every token is followed by one space
        before = _Builder(3).add([[0], [1]], _LETTERS, _LETTERS, 1).add(0, _SPACE, 0, 0)
        before.add(1, _SPACE, _SPACE, 0).add(1, 0, _SPACE, 2)
        after = (
            _Builder(3)
            .add([[0], [2]], _LETTERS, _LETTERS, 0)
            .add(0, _SPACE, 0, 1)
            .add(1, 0, _SPACE, 2)
        )
        fst = before.fst(0, [0, 2]) @ fst @ after.fst(0, [0, 1])
    elif not is_spaced(machine.tokens):  # spaces are taken out, and put back after
        before = (
            _Builder(2).add([[0], [1]], _LETTERS, _LETTERS, [[0], [1]]).add([0, 1], _SPACE, 0, 1)
        )
        after = _Builder(3).add([[0], [2]], _LEADING, _LEADING, 1).add(1, _FOLLOWING, _FOLLOWING, 1)
        spaced = before.fst(0, [1]) @ fst @ after.add(1, 0, _SPACE, 2).fst(0, [0, 1])
        one_word = _Builder(1).add(0, _LETTERS, _LETTERS, 0).fst(0, [0])
        fst = spaced | one_word @ fst
    return FstArrays.from_fst(fst.arcsort())


def _spellings(names: list[str], tokens: str) -> tuple[np.ndarray, np.ndarray]:
    """Each label's bytes, packed."""
    if tokens == "symbols":
        texts = [f"{name} ".encode() for name in names[1:]]
    elif tokens.startswith("bytes"):
        texts = [bytes([min(int(name), 0xFF)]) for name in names[1:]]
    else:
        texts = [chr(int(name)).encode(errors="replace") for name in names[1:]]
    return np.frombuffer(b"".join(texts), np.uint8), offsets_of(np.array([0, *map(len, texts)]))


def _spell_arcs(machine: Machine, builder: _Builder) -> None:
    """Each arc reads its bytes, in a trie with its state's other arcs, and then writes its own."""
    arcs, sources = machine.arrays.arcs, machine.arrays.sources
    unknown = arcs["input"] == machine.unknown[0]
    copies = unknown & (arcs["output"] == machine.unknown[1])
    outputs = np.where(copies, 0, arcs["output"])

    # Arcs that write one symbol into one state share the states that spell it.
    examples, which = distinct_rows([outputs, arcs["target"]])
    letters, at = take_rows(*_spellings(machine.outputs, machine.tokens), outputs[examples])
    chain, writes = builder.new(len(letters)), np.diff(at) > 0
    onward, begins = chain + 1, arcs["target"][examples].astype(np.int64)
    onward[at[1:][writes] - 1], begins[writes] = begins[writes], chain[at[:-1][writes]]
    builder.add(chain, 0, letters, onward)
    onward = begins[which]

    examples, which = distinct_rows([onward[unknown], copies[unknown]])
    readers = builder.any_token(onward[unknown][examples], copies[unknown][examples])
    builder.add(sources[unknown], 0, 0, readers[which], arcs["weight"][unknown] + PENALTY)

    arcs, sources, onward = arcs[~unknown], sources[~unknown], onward[~unknown]
    letters, at = take_rows(
        *_spellings(machine.inputs, machine.tokens), arcs["input"].astype(np.int64)
    )
    lengths = np.diff(at)
    for depth in range(lengths.max(initial=0)):
        (going,) = np.nonzero(lengths > depth + 1)
        examples, which = distinct_rows([sources[going], letters[at[going] + depth]])
        nodes = builder.new(len(examples))
        builder.add(sources[going[examples]], letters[at[going[examples]] + depth], 0, nodes)
        sources[going] = nodes[which]
    last = np.append(letters, 0)[np.where(lengths > 0, at[1:] - 1, -1)]
    builder.add(sources, last, 0, onward, arcs["weight"])
