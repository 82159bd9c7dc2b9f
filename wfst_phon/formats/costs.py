"""PermA's cost files: rows `condition⇥target⇥cost`, and a row `default⇥cost`.

A condition is a symbol, or a window of symbols with the edited one in its middle. `_` is a gap, and
`#` at the side of a window lies beyond the end of the sequence. A row `match⇥cost` is our addition.
"""

import math
from typing import NamedTuple

from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name, open_output
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.fields import field_lines
from wfst_phon.formats.headings import is_header
from wfst_phon.formats.numbers import ambiguity, is_number, number
from wfst_phon.search.edit_weights import MAX_COST

GAP, EDGE = "_", "#"
_NAMED = ("default", "match")

Window = tuple[str | None, ...]
Edit = tuple[str | Window | None, str | None]


class CostTable(NamedTuple):
    """What a cost file says. `costs` is as `EditModel.from_costs` takes it."""

    costs: dict[Edit, float]
    default: float | None = None  # of an edit that is not listed
    match: float | None = None  # of a match that is not listed


def middle(condition: str | Window | None) -> str | None:
    """The symbol that an edit reads."""
    return condition[len(condition) // 2] if isinstance(condition, tuple) else condition


def read_cost_table(path: FilePath) -> CostTable:
    source = display_name(path)
    costs: dict[Edit, float] = {}
    named: dict[str, float] = {}
    width, headings = 1, []
    for place, line in enumerate(field_lines(path, range(2, 4)), 1):
        fields = _without_comment(nfc(line))
        if not fields:
            continue
        if place <= 5 and not (costs or named) and _is_heading(fields):
            headings.append(place)
            continue
        try:
            cost = _cost(fields)
            if len(fields) == 2:
                earlier = named.setdefault(fields[0], cost)
            else:
                width = width if width > 1 else len(fields) - 2
                earlier = costs.setdefault(_edit(fields[:-2], fields[-2], width), cost)
            if earlier != cost:
                raise Error(f"an earlier row gives this edit the cost {earlier:g}; delete one")
        except Error as error:
            raise line_error(source, place, str(error)) from None
    if not (costs or named):
        raise Error(f"{source} holds no costs")
    for place in headings:
        log.warning(f"{source}, line {place}: skipping a title or header")
    return CostTable(costs, **named)


def _is_heading(fields: list[str]) -> bool:
    wordy = len(fields[0]) > 3 and fields[0] not in _NAMED
    return (wordy or is_header(fields)) and not any(map(str.isdigit, fields[-1]))


def _is_row(fields: list[str]) -> bool:
    shaped = fields[0] in _NAMED if len(fields) == 2 else len(fields) % 2 == 1
    return shaped and len(fields) > 1 and is_number(fields[-1])


def _without_comment(line: str) -> list[str]:
    """`%` and `#` are also symbols, so they begin a comment only where they cannot be one."""
    fields = line.split()
    if not fields or ("%" not in line and fields[0][0] != "#") or _is_row(fields):
        return fields
    for end, field in enumerate(fields):
        if field[0] == "%" and end and _is_row(fields[:end]):
            return fields[:end]
    return [] if fields[0][0] in "%#" and "\t" not in line.strip() else fields


def _cost(fields: list[str]) -> float:
    if not _is_row(fields):
        raise Error(
            "expected a symbol or an odd number of them, a target and a cost, such as `a u 0.3`; "
            f"not {excerpt(' '.join(fields))}"
        )
    cost = number(fields[-1])
    if math.isnan(cost) or abs(cost) > MAX_COST:
        raise Error(ambiguity(fields[-1]) or f"a cost may be {MAX_COST:,.0f} at most")
    return cost


def _edit(condition: list[str], target: str, width: int) -> Edit:
    radius = len(condition) // 2
    a, b = (None if symbol == GAP else symbol for symbol in (condition[radius], target))
    if a is None and b is None:
        raise Error("an edit must read or write a symbol")
    if radius == 0:
        return a, b
    if len(condition) != width:
        raise Error(f"this window has {len(condition)} symbols, and earlier ones have {width}")
    if GAP in condition[:radius] + condition[radius + 1 :]:
        raise Error(f"{GAP} stands only in a window's middle; beyond the end, write {EDGE}")
    window = [None if symbol == EDGE else symbol for symbol in condition]
    window[radius] = a
    return tuple(window), b


def write_cost_table(table: CostTable, path: FilePath) -> None:
    def spelt(condition: str | Window | None) -> str:
        window = condition if isinstance(condition, tuple) else (condition,)
        for place, symbol in enumerate(window):
            marks = (GAP,) if place == len(window) // 2 else (GAP, EDGE)
            if symbol and (symbol in marks or symbol.split() != [symbol]):
                raise Error(
                    f"{path}: a cost file cannot hold the symbol {symbol!r} here; "
                    "rename it, or save a model with `train edit`"
                )
        names = [symbol or EDGE for symbol in window]
        names[len(window) // 2] = middle(window) or GAP
        return " ".join(names)

    names = {side: spelt(side) for side in dict.fromkeys(s for edit in table.costs for s in edit)}
    rows = sorted(f"{names[a]}\t{names[b]}\t{cost:.12g}\n" for (a, b), cost in table.costs.items())
    last = {"match": table.match, "default": table.default}
    rows += [f"{name}\t{cost:.12g}\n" for name, cost in last.items() if cost is not None]
    with open_output(path) as stream:
        stream.write("".join(rows).encode())
