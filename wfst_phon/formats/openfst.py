"""OpenFst's binary files and archives, as its `vector-fst.h`, `const-fst.h` and `sttable.h` say."""

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.files import FilePath, open_bytes, open_output
from wfst_phon.core.jit import kernel
from wfst_phon.core.parallel import chunks
from wfst_phon.fst.arrays import HEADER_END, MAGIC, FstArrays, arc_dtype, checked_names

FST_START, FAR_START = struct.pack("<i", MAGIC), struct.pack("<i", 2125656924)
_TABLE_START = struct.pack("<i", 2125658996)
_ALIGNED = 4
_EDITABLE = 3  # the only properties that we claim, since OpenFst trusts claims unchecked


def write_binary(arrays: FstArrays, path: FilePath) -> None:
    """A vector FST, with any symbol tables embedded. Written in pieces, so it takes no memory."""
    tables = arrays.input_symbols, arrays.output_symbols
    flags = sum(bit for bit, table in zip((1, 2), tables, strict=True) if table is not None)
    record = _packed(arc_dtype(arrays.arc_type))
    head = np.dtype([("final", record["weight"]), ("arcs", "<i8")])
    sizes = np.diff(arrays.offsets)
    with open_output(path) as stream:
        stream.write(FST_START + _text("vector") + _text(arrays.arc_type))
        stream.write(HEADER_END.pack(2, flags, _EDITABLE, arrays.start, len(sizes), 0))
        for title, table in zip(("input", "output"), tables, strict=True):
            if table is not None:
                counts = struct.pack("<qq", max(table, default=-1) + 1, len(table))
                rows = (_text(name) + struct.pack("<q", label) for label, name in table.items())
                stream.write(b"".join([_TABLE_START, _text(title), counts, *rows]))
        for part in chunks(sizes + 1, 1 << 14):
            heads = np.empty(part.stop - part.start, head)
            heads["final"], heads["arcs"] = arrays.final[part], sizes[part]
            offsets = arrays.offsets[part.start : part.stop + 1]
            words = arrays.arcs[offsets[0] : offsets[-1]].astype(record, copy=False).view("<i4")
            places = (offsets[:-1] - offsets[0]) * (record.itemsize // 4)
            stream.write(np.insert(words, places.repeat(head.itemsize // 4), heads.view("<i4")))


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<i", len(data)) + data


def _packed(record: np.dtype) -> np.dtype:
    """A vector file leaves out the padding that an arc has in memory."""
    return np.dtype([(name, record[name]) for name in record.names or ()])


def read_binary(path: FilePath, key: str | None = None) -> FstArrays:
    """A machine, or one entry of a FAR archive: its only one, if there is no `key`.

    We parse the file, because OpenFst trusts its sizes and can crash on a damaged one.
    """
    data = _whole(path)
    try:
        arrays = _parse(_entry(data, key) if data[:4] == FAR_START else _Cursor(data))
        arrays.check()
    except Error as error:
        raise Error(f"{path}: {error}") from None
    except (ValueError, OverflowError, struct.error):
        raise Error(f"{path}: a damaged or truncated OpenFst file") from None
    return arrays


def _entry(data: memoryview, key: str | None) -> "_Cursor":
    """An archive ends with its number of entries, where each starts, and that number again."""
    (count,) = struct.unpack("<q", data[-8:])
    index = len(data) - 8 * (count + 2)
    listed, *starts = _Cursor(data, max(index, 0)).take(f"<{count + 1}q")
    if listed != count or index < 0 or min(starts, default=0) < 0:
        raise ValueError
    entries = {}
    for start, end in pairwise([*starts, index]):
        cursor = _Cursor(data[:end], start)
        entries[cursor.text()] = cursor
    if key is None and len(entries) == 1:
        (key,) = entries
    if key not in entries:
        keys = ", ".join(excerpt(name)[1:-1] for name in list(entries)[:8])
        raise Error(f"choose one of its entries ({keys}) by adding ,key=NAME to the name")
    return entries[key]


def _whole(path: FilePath) -> memoryview:
    """The file in memory that we may write to."""
    if Path(path).suffix == ".gz":
        with open_bytes(path) as stream:
            return memoryview(bytearray(stream.read()))
    return np.fromfile(path, np.uint8).data


class _Cursor:
    def __init__(self, data: memoryview, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, layout: str) -> tuple:
        values = struct.unpack_from(layout, self.data, self.at)
        self.at += struct.calcsize(layout)
        return values

    def text(self) -> str:
        start = self.at + 4
        self.at = start + int.from_bytes(self.data[self.at : start], "little")
        if self.at > len(self.data):
            raise ValueError
        return str(self.data[start : self.at], "utf-8")

    def table(self) -> dict[int, str]:
        self.take("<i")
        self.text()
        names = [(self.text(), self.take("<q")[0]) for _ in range(self.take("<qq")[1])]
        return checked_names({label: name for name, label in names})

    def array(self, dtype: np.dtype, count: int, aligned: bool) -> np.ndarray:
        self.at += -self.at % 16 * aligned
        array = np.frombuffer(self.data, dtype, count, self.at)
        self.at += array.nbytes
        return array


def _parse(cursor: _Cursor) -> FstArrays:
    if cursor.take("4s") != (FST_START,):
        raise ValueError
    kind, arc_type = cursor.text(), cursor.text()
    version, flags, _, start, state_count, arc_count = cursor.take(HEADER_END.format)
    inputs, outputs = (cursor.table() if flags & bit else None for bit in (1, 2))
    record = arc_dtype(arc_type)
    if kind == "const":
        aligned = version == 1 or flags & _ALIGNED > 0
        states = cursor.array(FstArrays.state_dtype(arc_type), state_count, aligned)
        arcs = cursor.array(record, arc_count, aligned)
        final, offsets = states["final"], np.append(states["first"].astype(np.int64), arc_count)
    elif kind == "vector":
        weight_words = record["weight"].itemsize // 4
        size = len(cursor.data) - cursor.at
        cursor.data[:size] = cursor.data[cursor.at :]  # to the front, where words are aligned
        words = np.frombuffer(cursor.data[:size], "<i4")
        finals = np.empty(len(words), np.int32)  # untouched pages take no memory
        offsets = np.empty(len(words) // 3 + 1, np.int64)
        found = _gather(words, weight_words, finals, offsets)
        if found < 0 or state_count not in (-1, found):
            raise ValueError
        final = finals[: found * weight_words].view(record["weight"]).copy()
        offsets = offsets[: found + 1].copy()
        arcs = (
            words[: offsets[-1] * (3 + weight_words)]
            .view(_packed(record))
            .astype(record, copy=False)
        )
    else:
        remedy = "run fstconvert, or farconvert, with --fst_type=vector"
        raise Error(f"an FST of type {kind[:20]!r}; {remedy}")
    return FstArrays(start, final, offsets, arcs, inputs, outputs, arc_type)


@kernel
def _gather(words: np.ndarray, weight_words: int, finals: np.ndarray, offsets: np.ndarray) -> int:
    """Moves all arcs to the front of `words`. Returns the number of states, or -1 if it is cut."""
    at = kept = states = offsets[0] = 0
    while at < len(words):
        if at + weight_words + 2 > len(words):
            return -1
        for word in range(weight_words):
            finals[states * weight_words + word] = words[at + word]
        arcs, at = words[at + weight_words], at + weight_words + 2
        size = arcs * (3 + weight_words)
        if arcs < 0 or words[at - 1] or at + size > len(words):
            return -1
        for word in range(size):
            words[kept + word] = words[at + word]
        at, kept, states = at + size, kept + size, states + 1
        offsets[states] = offsets[states - 1] + arcs
    return states
