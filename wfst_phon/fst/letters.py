"""Where symbols meet a grammar over bytes or characters, whose labels are named by number."""

from collections.abc import Sequence

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of, take_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.splitting import code_points, symbols_of

SPACE = str(ord(" "))


def spelling(symbol: str, tokens: str) -> list[str]:
    return [*map(str, symbol.encode() if tokens.startswith("bytes") else map(ord, symbol))]


def is_spaced(tokens: str) -> bool:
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
    return spelling((" " if is_spaced(tokens) else "").join(symbols), tokens)


def unspell_one(letters: list[str], tokens: str, whole: bool) -> list[str]:
    text = _text(np.array(_points(letters), np.uint32), tokens)
    return symbols_of(text, "space" if whole or is_spaced(tokens) else "chars")


def _points(letters: list[str]) -> list[int]:
    return [int(name) if name.isdecimal() else 0xFFFD for name in letters]


def _text(points: np.ndarray, tokens: str) -> str:
    if tokens.startswith("bytes"):
        return np.minimum(points, 0xFF).astype(np.uint8).tobytes().decode(errors="replace")
    return points.tobytes().decode("utf-32-le", "replace")


def spell(batch: Batch, tokens: str) -> tuple[Batch, np.ndarray]:
    """Each sequence as letters, and for each letter the place of its symbol in `batch.ids`."""
    spaced, in_bytes = is_spaced(tokens), tokens.startswith("bytes")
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
    if is_spaced(tokens) or (whole and all(whole)):
        return Batch.of(lines)
    found = Batch.of(lines, "chars")
    if not any(whole):
        return found
    rows = np.arange(len(lines)) + len(lines) * np.array(whole)
    return Batch.concatenate([found, Batch.of(lines)]).take(rows)
