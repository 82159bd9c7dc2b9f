"""Cutting text into symbols: at white space, into characters, or into IPA segments."""

import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges
from wfst_phon.core.errors import Error
from wfst_phon.core.jit import kernel, scramble, u
from wfst_phon.core.symbols import nfc

MODES = ("space", "chars", "ipa")

# What `str.split` splits at. The last entry, False, stands for all higher code points.
_IS_SPACE = np.strings.isspace(np.arange(0x3002, dtype=np.uint32).view("U1"))

# How a code point behaves beside its neighbours.
_BASE, _SPACE, _MARK, _SIGN, _TIE, _MODIFIER, _TONE, _ALONE = range(8)
_ANY_SIGN = "\u093e"  # signs alone are cut by what they are, and not just by their kind


def column_modes(split: str, columns: int) -> list[str]:
    """Reads `chars` or `chars,space` as one mode for each column."""
    modes = [mode.strip() for mode in split.split(",")]
    if len(modes) not in (1, columns) or not set(modes) <= set(MODES):
        each = ", or one for each of two columns" * (columns > 1)
        raise Error(f"split is space, chars or ipa{each}; not {split!r}")
    return modes * (columns // len(modes))


def check_mode(split: str) -> str:
    if split not in MODES:
        raise Error(f"split is space, chars or ipa, not {split!r}")
    return split


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def tokenize(
    points: np.ndarray, starts: np.ndarray, ends: np.ndarray, mode: str
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Splits each span `points[start:end]` of a text's code points.

    Returns the distinct symbols after an empty entry 0, their ids in order, and each span's offset.
    """
    cuts = np.empty(0, np.bool_) if check_mode(mode) == "space" else _cuts(points, mode)
    most = int((ends - starts).sum()) + 1
    ids = np.empty(most, np.uint32)
    offsets = np.empty(len(starts) + 1, np.int64)
    spans = np.empty((most, 2), np.int64)
    size = 1 << 12
    while True:  # most alphabets fit a table that stays in the processor's cache
        table = np.zeros(size, np.uint32)
        found = _intern(points, starts, ends, cuts, _IS_SPACE, table, spans, ids, offsets)
        if found >= 0:
            break
        size *= 16
    first, end = spans[1 : found + 1].T
    letters = points.take(ranges(first - 1, end - first + 1))  # each with a place for a space
    letters[offsets_of(end - first + 1)[:-1]] = ord(" ")
    symbols = letters.tobytes().decode("utf-32-le", "surrogatepass").split(" ")
    return symbols, ids[: offsets[-1]].copy(), offsets


def symbols_of(text: str, mode: str) -> list[str]:
    """Splits one short text. Words whose characters behave alike are cut alike, from memory."""
    if mode == "space":
        return text.split()
    symbols: list[str] = []
    for word in text.split():
        like = word.translate(_stand_ins(mode))
        cut = _pieces if len(word) < 100 else _pieces.__wrapped__
        symbols += map(word.__getitem__, cut(word if _ANY_SIGN in like else like, mode))
    return symbols


@lru_cache(1 << 14)
def _pieces(word: str, mode: str) -> list[slice]:
    starts = np.flatnonzero(_cuts(code_points(word), mode)[1:]) + 1
    return [slice(*ends) for ends in pairwise([0, *starts.tolist(), len(word)])]


class _StandIns(dict):
    """For `str.translate`: each code point's example of its behaviour."""

    def __init__(self, mode: str) -> None:
        self.mode, self.examples = check_mode(mode), {_SIGN: ord(_ANY_SIGN)}

    def __missing__(self, point: int) -> int:
        return self.setdefault(point, self.examples.setdefault(_behaviour(point, self.mode), point))


_stand_ins = cache(_StandIns)


@cache
def _behaviour(point: int, mode: str) -> int:
    character = chr(point)
    category = unicodedata.category(character)
    if character.isspace():
        return _SPACE
    if 0x1161 <= point <= 0x1175 or 0x11A8 <= point <= 0x11C2:  # the rest of a Hangul block
        return _MARK
    if mode == "chars":
        if unicodedata.combining(character) not in (0, 9):  # 9 is the Indic virama
            return _MARK
        return _SIGN if category[0] == "M" else _BASE
    if character in "\u035c\u0361":
        return _TIE
    if category[0] == "M":
        return _MARK
    if character in "˥˦˧˨˩⁰¹²³⁴⁵⁶⁷⁸⁹":
        return _TONE
    if character in "ˈˌꜛꜜ":
        return _ALONE
    if category in ("Lm", "Sk") or character == ":":
        return _MODIFIER
    return _BASE if category[0] == "L" else _ALONE


def _cuts(points: np.ndarray, mode: str) -> np.ndarray:
    """Marks the positions where a new symbol begins although no space precedes it."""
    seen = np.flatnonzero(np.bincount(points))
    behaviours = np.zeros(points.max(initial=0) + 1, np.uint8)
    behaviours[seen] = [_behaviour(point, mode) for point in seen.tolist()]
    kind = behaviours[points]
    before = np.roll(kind, 1)
    before[:1] = _SPACE
    joins = kind == _MARK
    if mode == "chars":
        # Vowel signs stand alone, unless NFC would fuse one with the sign before it.
        signs = np.flatnonzero((kind == _SIGN) & (before != _SPACE))
        duos, which = np.unique(
            points[signs - 1].astype(np.int64) << 21 | points[signs], return_inverse=True
        )
        fused = [len(nfc(chr(duo >> 21) + chr(duo & 0x1FFFFF))) == 1 for duo in duos.tolist()]
        joins[signs] = np.array(fused, np.bool_)[which]
        return ~joins
    # Diacritics go with the segment before them or, where there is none (ⁿd), the one after.
    trailing = joins | (kind == _MODIFIER) | (kind == _TIE)
    anchor = np.maximum.accumulate(np.where(trailing, 0, np.arange(1, len(kind) + 1)))
    stranded = trailing & (np.append(_SPACE, kind)[anchor] != _BASE)
    tied = np.maximum.accumulate(np.where(kind == _TIE, np.arange(1, len(kind) + 1), 0)) > anchor
    leads = (stranded & (kind != _MARK)) | tied
    follows = np.append(False, leads[:-1])[: len(kind)] & (trailing | (kind == _BASE))
    return ~(joins | (trailing & ~stranded) | follows | ((kind == _TONE) & (before == _TONE)))


@kernel
def _intern(
    points: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    cuts: np.ndarray,
    is_space: np.ndarray,
    table: np.ndarray,
    spans: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Numbers tokens from 1. Returns how many differ, or -1 if the hash table is too small."""
    last, mask = u(len(is_space) - 1), u(len(table) - 1)
    found = count = 0
    offsets[0] = 0
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        while at < end:
            digest = u(points[u(at)])
            at += 1
            if is_space[digest if digest < last else last]:
                continue
            start = at - 1
            while at < end:
                point = u(points[u(at)])
                if is_space[point if point < last else last] or (len(cuts) and cuts[u(at)]):
                    break
                digest = digest * u(0x200003) + point
                at += 1
            slot = scramble(digest) >> u(36) & mask
            while True:
                number = table[slot]
                if number == 0:
                    found += 1
                    if 2 * found > len(table):
                        return -1
                    number = table[slot] = np.uint32(found)
                    spans[number, 0], spans[number, 1] = start, at
                    break
                other = spans[number, 0]
                if spans[number, 1] - other == at - start:
                    k = 0
                    while start + k < at and points[u(other + k)] == points[u(start + k)]:
                        k += 1
                    if start + k == at:
                        break
                slot = (slot + u(1)) & mask
            ids[u(count)] = number
            count += 1
        offsets[row + 1] = count
    return found
