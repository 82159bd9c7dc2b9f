"""Where symbols meet a grammar over bytes or characters, whose labels are named by number."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of, take_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.splitting import code_points, symbols_of
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.expansion import inverted
from wfst_phon.fst.machine import UNKNOWN_NAME, Machine

_SPACE = str(ord(" "))


def _spelling(symbol: str, tokens: str) -> list[str]:
    return [*map(str, symbol.encode() if tokens.startswith("bytes") else map(ord, symbol))]


def _is_spaced(tokens: str) -> bool:
    return not tokens.endswith("unspaced")


def shown(name: str, tokens: str) -> str:
    """A label as people would read it."""
    if tokens == "symbols":
        return name
    point = int(name)
    legible = (
        point < (0x80 if tokens.startswith("bytes") else 0x110000) and chr(point).isprintable()
    )
    return "␣" if point == ord(" ") else chr(point) if legible else f"0x{point:x}"


def spell_one(symbols: list[str], tokens: str) -> list[str]:
    return _spelling((" " if _is_spaced(tokens) else "").join(symbols), tokens)


def unspell_one(letters: list[str], tokens: str, whole: bool) -> list[str]:
    text = _text(np.array(_points(letters), np.uint32), tokens)
    return symbols_of(text, "space" if whole or _is_spaced(tokens) else "chars")


def _points(letters: list[str]) -> list[int]:
    return [int(name) if name.isdecimal() else 0xFFFD for name in letters]


def _text(points: np.ndarray, tokens: str) -> str:
    if tokens.startswith("bytes"):
        return np.minimum(points, 0xFF).astype(np.uint8).tobytes().decode(errors="replace")
    return points.tobytes().decode("utf-32-le", "replace")


def spell(batch: Batch, tokens: str) -> tuple[Batch, np.ndarray]:
    """Each sequence as letters, and for each letter the place of its symbol in `batch.ids`."""
    spaced, in_bytes = _is_spaced(tokens), tokens.startswith("bytes")
    text = (" " * spaced).join(["", *batch.forms])
    points = np.frombuffer(text.encode(), np.uint8) if in_bytes else code_points(text)
    sizes = map(len, map(str.encode, batch.forms) if in_bytes else batch.forms)
    used, letters = distinct(points)
    names = ["", *map(str, used.tolist())]
    starts = offsets_of(np.fromiter(sizes, np.int64) + spaced)
    ids, offsets = take_rows(letters.astype(np.uint32) + 1, starts, batch.ids.astype(np.int64))
    owners, bounds = np.repeat(np.arange(len(batch.ids)), np.diff(offsets)), offsets[batch.offsets]
    if spaced:  # not before a line's first symbol
        first = bounds[:-1][batch.lengths > 0]
        ids, owners = np.delete(ids, first), np.delete(owners, first)
        bounds = bounds - offsets_of(batch.lengths > 0)
    return Batch(names, names, ids, bounds), owners


def unspell(batch: Batch, tokens: str, whole: Sequence[bool] = ()) -> Batch:
    """Letters as symbols: what spaces divide or, for a grammar without spaces, characters.

    The sequences that `whole` marks become one symbol each.
    """
    points = np.array(_points(batch.forms), np.uint32)[batch.ids]
    lines = _text(np.insert(points, batch.offsets[1:], 0), tokens).split("\0")[:-1]
    if _is_spaced(tokens) or (whole and all(whole)):
        return Batch.of(lines)
    found = Batch.of(lines, "chars")
    if not any(whole):
        return found
    rows = np.arange(len(lines)) + len(lines) * np.array(whole)
    return Batch.concatenate([found, Batch.of(lines)]).take(rows)


def joined(machines: Sequence[Machine], strangers: Iterable[str] = ()) -> list[Machine]:
    """The chain with a speller or a reader wherever the kind of token changes.

    `strangers` are input symbols that no stage knows, but that may be copied through to a grammar.
    """
    chain, passing = [machines[0]], set(strangers)
    for left, right in pairwise(machines):
        if left.tokens == "symbols":
            passing = {*left.used("output"), *(passing if left.copies else ())}
        elif left.tokens != right.tokens:
            if right.tokens == "symbols":
                passing = {*right.used("input"), *passing}
            else:  # two kinds of grammar meet character by character
                passing |= _characters(left, "output") | _characters(right, "input")
            chain.append(inverted(_speller(passing, left.tokens, right.tokens == "symbols")))
        if left.tokens != right.tokens and right.tokens != "symbols":
            chain.append(_speller(passing, right.tokens, left.tokens == "symbols"))
        chain.append(right)
    return chain


def spellable(machines: Sequence[Machine]) -> set[str] | None:
    """The symbols that `joined` provides for unasked; None if strangers would change nothing."""
    probe = "no symbol"  # none has a space
    spellers = (own for own in joined(machines, [probe]) if all(own is not m for m in machines))
    known = [{*names} for own in spellers for names in own.names if probe in names]
    return set.intersection(*known) if known else None


def uniform(machines: Sequence[Machine]) -> tuple[list[Machine], str]:
    """The joined chain, with one kind of token at both ends, as one machine must have."""
    chain, first, last = joined(machines), machines[0], machines[-1]
    if first.tokens == last.tokens:
        return chain, first.tokens
    if not (_is_spaced(first.tokens) and _is_spaced(last.tokens)):
        raise Error(
            "a grammar without symbol tables or spaces is at one end only, so the chain cannot be "
            "one machine; give that grammar tables, or keep the chain as a .wfst file"
        )
    # The end that has symbols or, failing that, characters, takes on the other's letters.
    at_start = (first.tokens, last.tokens) in {
        ("symbols", "bytes"),
        ("symbols", "chars"),
        ("chars", "bytes"),
    }
    end, side, tokens = (
        (first, "input", last.tokens) if at_start else (last, "output", first.tokens)
    )
    if end.tokens == "symbols":
        extra = [_speller({*end.used(side)} - {UNKNOWN_NAME}, tokens, True)]
    else:
        characters = _characters(end, side)
        extra = [
            inverted(_speller(characters, end.tokens, False)),
            _speller(characters, tokens, False),
        ]
    return ([*map(inverted, reversed(extra)), *chain] if at_start else [*chain, *extra]), tokens


def _characters(machine: Machine, side: str) -> set[str]:
    top = 0x80 if machine.tokens.startswith("bytes") else 0xD800
    return {chr(int(name)) for name in machine.used(side) if int(name) < top}


def _speller(symbols: set[str], tokens: str, separate: bool) -> Machine:
    """From strings of symbols to their letters."""
    names, letters = sorted(symbols), {_SPACE: 1}
    # States: 0 at the start, 1 after a symbol, and 2 after the space that follows one.
    arcs, states = [(1, 0, int(separate and _is_spaced(tokens)), 2)], 3
    for label, symbol in enumerate(names, 1):
        outputs = [
            letters.setdefault(letter, len(letters) + 1) for letter in _spelling(symbol, tokens)
        ]
        path = [*range(states, states + len(outputs) - 1), 1]
        states += len(outputs) - 1
        arcs += [(source, label, outputs[0], path[0]) for source in (0, 2)]
        arcs += [(path[n - 1], 0, outputs[n], path[n]) for n in range(1, len(outputs))]
    table, records = np.array(arcs), np.zeros(len(arcs), arc_dtype())
    records["input"], records["output"], records["target"] = table[:, 1:].T
    final = np.where(np.arange(states) < 2, 0, np.inf)
    tables = dict(enumerate(names, 1)), dict(enumerate(letters, 1))
    empty = FstArrays(0, final, np.zeros(states + 1, np.int64), records[:0], *tables, unknown=-1)
    return Machine(empty.with_arcs(table[:, 0], records))
