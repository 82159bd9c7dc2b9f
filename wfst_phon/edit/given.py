"""Edit weights from a table of costs."""

from collections.abc import Mapping

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import EPSILON, nfc
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.contexts import MAX_RADIUS
from wfst_phon.search.edit_weights import MAX_COST, EditWeights, pack_keys, plain_weights

Window = tuple[str | None, ...]
Edit = tuple[str | Window | None, str | None]


def given_weights(
    costs: Mapping[Edit, float], default: float, match: float
) -> tuple[Alphabets, EditWeights]:
    values = np.array([default, match, *costs.values()], np.float64)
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
