"""Edit weights from a table of costs, and back."""

from collections.abc import Iterable, Mapping

import numpy as np

from wfst_phon.core.errors import Error, log
from wfst_phon.core.symbols import EPSILON, UNKNOWN, nfc
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.contexts import MAX_RADIUS
from wfst_phon.formats.costs import CostTable, Edit
from wfst_phon.search.edit_weights import (
    ANY,
    BOUNDARY_COST,
    MAX_COST,
    SAME,
    UNIT,
    EditWeights,
    pack_keys,
    plain_weights,
    unpack_keys,
)
from wfst_phon.search.pair import IndexedWeights

_MAX_ROWS = 5_000_000


def given_weights(
    costs: Mapping[Edit, float], default: float, match: float
) -> tuple[Alphabets, EditWeights]:
    try:
        values = np.array([default, match, *costs.values()], np.float64)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if not (np.abs(values) <= MAX_COST).all():
        raise Error(f"a cost must be a number no larger than {MAX_COST:,.0f}")
    if not all(isinstance(edit, tuple) and len(edit) == 2 for edit in costs):
        raise Error("each key of costs must be a pair of symbols, of which one may be None")
    windows = [a if isinstance(a, tuple) else (a,) for a, _ in costs]
    targets = [b for _, b in costs]
    width = max(map(len, windows), default=1)
    if width not in range(1, 2 * MAX_RADIUS + 2, 2) or {*map(len, windows)} - {1, width}:
        raise Error(f"all windows must have one odd length, {2 * MAX_RADIUS + 1} at most")
    if not all(a[len(a) // 2] or b for a, b in zip(windows, targets, strict=True)):
        raise Error("an edit must read or write a symbol")

    spellings = {*targets, *(symbol for window in set(windows) for symbol in window)}
    if not all(isinstance(symbol, str | None) for symbol in spellings):
        raise Error("a symbol is a string, and a gap is None")
    symbols = {nfc(symbol) for symbol in spellings if symbol}
    table = Alphabets(symbols, symbols).table
    ids = {symbol: table.ids[nfc(symbol)] if symbol else EPSILON for symbol in spellings}
    contexts: dict[tuple[int, ...], int] = {}
    inputs = {
        window: contexts.setdefault(tuple(ids[s] for s in window), len(table) + len(contexts))
        if len(window) > 1
        else ids[window[0]]
        for window in dict.fromkeys(windows)
    }
    rows = np.array(list(contexts), np.int64).reshape(-1, width)
    keys = pack_keys(
        0, np.array([inputs[a] for a in windows]), np.array([ids[b] for b in targets], np.int64)
    )
    if len(np.unique(keys)) < len(keys):
        raise Error("an edit is given twice, in two spellings")
    weights = plain_weights(len(table), keys, values[2:], default=default, match=match)
    return Alphabets(symbols, symbols, rows), weights


def with_boundary(table: CostTable, boundary: str | None, symbols: Iterable[str]) -> CostTable:
    """Adds the rows by which PermA keeps a boundary from pairing with these symbols."""
    if boundary is None:
        return table
    mark, costs = nfc(boundary), dict(table.costs)
    for symbol in (*symbols, None, mark):
        cost = 0 if symbol == mark else 2 * (table.default or 1) if symbol else BOUNDARY_COST
        costs[mark, symbol] = costs[symbol, mark] = cost
    return table._replace(costs=costs)


def table_of(alphabets: Alphabets, model: IndexedWeights) -> CostTable:
    """Undoes `given_weights`. Where unlisted edits differ in cost, lists every known edit."""
    weights = model.weights
    if len(weights.parent) > 1:
        raise Error("a cost file cannot hold a mixture or a history; save the model instead")
    symbols = [None, None, *alphabets.table.symbols]
    windows = [tuple(symbols[n] for n in window) for window in alphabets.windows.tolist()]
    _, a, b = unpack_keys(weights.keys)
    values, column = weights.cost, weights.column[0] + weights.backoff[0]
    default, match = column[0, UNKNOWN], column[SAME, UNKNOWN]
    if (b == ANY).any() or np.ptp(column[:SAME]) or np.ptp(column[SAME]):
        reads, writes = (np.array([0, *map(alphabets.table.ids.get, s)]) for s in alphabets.plain)
        if len(reads) * len(writes) > _MAX_ROWS:
            raise Error(f"a cost file would pass {_MAX_ROWS:,} rows; save the model instead")
        values = model.tables(weights.start, reads, writes)[0].ravel()[1:]
        a, b = np.repeat(reads, len(writes))[1:], np.tile(writes, len(reads))[1:]
        default = values.max()
        log.warning("a cost file has no cost for ending, and only one for all unseen edits")
    conditions = [*symbols, *windows]
    rows = zip(a.tolist(), b.tolist(), (values / UNIT).tolist(), strict=True)
    costs: dict[Edit, float] = {(conditions[x], symbols[y]): cost for x, y, cost in rows}
    table = CostTable(costs, default / UNIT, match / UNIT)
    return with_boundary(table, alphabets.roles.get("boundary"), alphabets.table.symbols)
