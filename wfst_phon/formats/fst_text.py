"""OpenFst's text format, and symbol tables."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType

from wfst_phon.core.arrays import distinct
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, excerpt, line_error
from wfst_phon.core.files import FilePath, open_output
from wfst_phon.formats.numbers import numbers
from wfst_phon.formats.text import Table, read_blocks, read_lines
from wfst_phon.fst.arrays import FstArrays, arc_dtype, checked_names

_LINE = re.compile(r"\s*+(\d+(\s+\S+)?|\d+\s+\d+(\s+\S+){1,3})?\s*", re.ASCII)
_EPSILONS = {"<eps>", "<epsilon>", "@0@", "@_EPSILON_SYMBOL_@"}


def looks_like_text(start: str) -> bool:
    lines = start.lstrip("\ufeff").splitlines()[:50]
    return any(len(line.split()) > 2 for line in lines) and all(map(_LINE.fullmatch, lines))


def beside(path: FilePath, suffix: str) -> Path:
    return Path(str(path).removesuffix(".gz")).with_suffix(suffix)


def write_text(arrays: FstArrays, path: FilePath) -> None:
    """What `fstcompile` reads, with five columns on every arc, and names where there are tables."""
    fst = arrays.to_fst()
    text = fst.print(fst.input_symbols(), fst.output_symbols(), show_weight_one=True)
    with open_output(path) as stream:
        stream.write(text.encode())


def write_tables(tables: Mapping[Path, Mapping[int, str]], stack: ExitStack) -> None:
    """The files take their places when `stack` closes without an error."""
    for path, names in tables.items():
        for name in names.values():
            if name.split() != [name]:
                raise Error(
                    f"a symbol table in text cannot hold the symbol {excerpt(name)}; rename it"
                )
        if len({*names.values()}) < len(names):
            raise Error(f"{path}: a symbol has the name that the table keeps for epsilon")
        rows = "".join(f"{name}\t{label}\n" for label, name in names.items())
        stack.enter_context(open_output(path)).write(rows.encode())


def _whole(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 and text.isascii() else -1


def _values(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each text as a whole number, or -1; and as a weight, or NaN."""
    chars = np.array(texts, StringDType())
    weights = np.where(chars == "Infinity", np.inf, np.nan)
    (rows,) = np.nonzero(np.strings.strip(chars, "0123456789.,-+eE") == "")
    rows = rows[np.strings.strip(chars[rows], ".,-+eE") != ""]
    weights[rows] = numbers(chars[rows].tolist())
    is_whole = np.strings.isdecimal(chars) & (weights < 1e9)
    return np.where(is_whole, weights, -1).astype(np.int64), weights


def read_table(path: FilePath) -> dict[int, str]:
    names: dict[int, str] = {}
    for line, cells in enumerate(map(str.split, read_lines(path)), 1):
        if not cells:
            continue
        if len(cells) != 2 or (label := _whole(cells[1])) < 0 or label in names:
            raise line_error(str(path), line, "expected a symbol, then a number of its own")
        names[label] = cells[0]
    return checked_names(names)


def read_text(path: FilePath) -> FstArrays:
    """Labels are names, unless all are numbers; those are named by any tables beside the file."""
    blocks = read_blocks(path, 1 << 24)  # large, since each lists its symbols again
    cells = Batch.concatenate([Table(block).column(0, onwards=True) for block in blocks])
    widths, texts = cells.lengths, cells.spellings

    def column(rows: np.ndarray, place: int | np.ndarray) -> np.ndarray:
        return cells.ids[cells.offsets[rows] + place]

    def refuse(rows: np.ndarray, wrong: np.ndarray, message: str) -> None:
        for row in rows[wrong][:1]:
            raise line_error(str(path), row + 1, message)

    whole, weights = _values(texts)
    (used,), (rows,) = widths.nonzero(), np.nonzero(widths > 2)
    if not len(used):
        raise Error(f"{path} holds no machine")
    if len(used) == len(rows):
        raise Error(f"{path}: the machine has no final state; is the file cut short?")
    # An acceptor has one label to an arc, so four columns may be either kind of machine.
    last = column(rows, widths[rows] - 1)
    weighted = np.isfinite(weights[last]).all() and (whole[last] < 0).any()
    is_acceptor = bool((widths == 3).any() or (widths.max() == 4 and weighted))
    full = np.where(widths > 2, 4 if is_acceptor else 5, 2)
    refuse(used, widths[used] > full[used], "too many columns for an arc")
    sources, targets = whole[column(used, 0)], whole[column(rows, 1)]
    costs = np.where(widths[used] == full[used], weights[column(used, widths[used] - 1)], 0)
    refuse(used, sources < 0, "a state must be a whole number")
    refuse(rows, targets < 0, "a state must be a whole number")
    refuse(used, np.isnan(costs), "the weight is not a number")

    states, places = distinct(np.append(sources, targets))
    is_arc, sources = widths[used] > 2, places[: len(used)]
    final, arcs = np.full(len(states), np.inf), np.zeros(len(rows), arc_dtype())
    final[sources[~is_arc]] = costs[~is_arc]
    arcs["weight"], arcs["target"] = costs[is_arc], places[len(used) :]
    labels = column(rows, 2), column(rows, 3 - is_acceptor)
    arrays = FstArrays(int(sources[0]), final, np.empty(0), arcs)
    tables = [
        read_table(p) if p.exists() else None
        for p in (beside(path, ".isyms"), beside(path, ".osyms"))
    ]
    named = {name for table in tables for name in (table or {}).values()}
    seen = distinct(np.append(*labels))[0].tolist()
    if (whole[seen] >= 0).all() and not named.issuperset(texts[n] for n in seen):
        arcs["input"], arcs["output"] = whole[labels[0]], whole[labels[1]]
    else:
        for n, side in enumerate(("input", "output")):
            table = tables[n] or {}
            empty = {table[0]} if 0 in table else _EPSILONS
            ids = distinct(labels[n])[0].tolist()
            names = {id_: texts[id_] for id_ in ids if texts[id_] not in empty}
            arcs[side] = labels[n] * np.isin(labels[n], [*names])
            # A symbol on no arc is still known, and so is not read as `<unk>`.
            tables[n] = names | dict(enumerate((table[k] for k in table if k), len(texts)))
    arrays = replace(arrays, input_symbols=tables[0], output_symbols=tables[1])
    return arrays.with_arcs(sources[is_arc], arcs)
