"""The pair search with a cost for each pair of positions: how little two segments overlap in time.

Only a band of the grid is searched: the links whose segments lie within some reach of each other.
A path may also leave the band, and then pays a lower bound for each segment that it passes until it
returns. If the best path still stays inside, no path of the whole grid is cheaper. Otherwise the
band is widened. Time and memory are O(cells in the band), at one byte a cell.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.errors import Error
from wfst_phon.core.jit import helper, kernel, u
from wfst_phon.search.edit_weights import DELETE, INSERT, SUBSTITUTE, UNIT

PROOF_CELLS = 100_000_000  # the band is widened no further than this
MAX_CELLS = 2_000_000_000
_FIRST_REACH = 16  # in segments of mean length
_WHOLE_CELLS = 20_000  # a grid this small is searched sooner than its bounds are made
_LEAVE = 3


class Side(NamedTuple):
    """Segments in order of their starts. `ids` index the table of edit costs.

    A link between equal `marks` is priced by the table's last column. So any number of labels can
    share an id, and still match themselves. Negative marks differ between the sides.
    """

    ids: np.ndarray
    marks: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class TimedPath(NamedTuple):
    ops: np.ndarray
    costs: np.ndarray  # of each step, in stored units
    reach: float  # no path whose links lie within this is cheaper; infinite if none at all is


class _Band(NamedTuple):
    """Row i of the grid keeps the columns from `low[i]` to `high[i]`, starting at cell `at[i]`."""

    low: np.ndarray
    high: np.ndarray
    at: np.ndarray


def best_timed_path(
    table: np.ndarray,
    v: Side,
    gaps: np.ndarray,
    w: Side,
    weight: float,
    max_shift: float | None = None,
    prove: bool = True,
) -> TimedPath:
    """`table` and `gaps` are as in `pair_dense`, and `weight` is the share of the overlap cost.

    Segments further apart than `max_shift` are not linked. Without `prove`, one band is searched.
    """
    table = table * (1 - weight)
    size = len(v.ids) + len(w.ids)
    span = sum(float(s.ends.max() - s.starts[0]) for s in (v, w) if len(s.ids))
    limit = np.inf if max_shift is None else max_shift + 1e-9
    reach = min(limit, _FIRST_REACH * span / max(size, 1) or 1.0)
    if len(v.ids) * len(w.ids) <= _WHOLE_CELLS:
        reach = limit
    band, floors = _band(v, w, reach), None
    if band.at[-1] > MAX_CELLS:
        raise Error("too many segments lie at the same time; are the times right?")
    ops, costs = np.empty(size, np.uint8), np.empty(size)

    def search(v_bound: np.ndarray, w_bound: np.ndarray) -> TimedPath | None:
        rest, choice = np.empty((2, len(w.ids) + 2)), np.empty(band.at[-1], np.uint8)
        given = table, v, gaps, w, weight * UNIT, limit
        steps = _search(*given, band, v_bound, w_bound, rest, choice, ops, costs)
        return TimedPath(ops[:steps], costs[:steps], np.inf) if steps >= 0 else None

    while prove and reach < limit and band.at[-1] < (len(v.ids) + 1) * (len(w.ids) + 1):
        floors = floors or _floors(table, v, gaps, w)
        bounds = [_bounds(*side, weight * UNIT, reach) for side in zip(floors, (v, w), strict=True)]
        if path := search(*bounds):
            return path
        wider = _band(v, w, min(limit, 4 * reach))
        if wider.at[-1] > (PROOF_CELLS if max_shift is None else MAX_CELLS):
            prove = False
        else:
            band, reach = wider, min(limit, 4 * reach)
    path = search(np.empty(0), np.empty(0))
    assert path is not None
    return path if prove or reach == limit else path._replace(reach=reach)


def _band(v: Side, w: Side, reach: float) -> _Band:
    first = np.searchsorted(np.maximum.accumulate(w.ends), v.starts - reach)
    last = np.searchsorted(w.starts, np.maximum.accumulate(v.ends) + reach, "right")
    low, high = np.append(0, first), np.append(last, len(w.ids))
    return _Band(low, high, offsets_of(high - low + 1))


def _floors(table: np.ndarray, v: Side, gaps: np.ndarray, w: Side) -> list[np.ndarray]:
    """A cost for each segment of each side, such that no edit costs less than its segments'.

    Any such costs give a valid bound. Of a few choices, this takes that with the greatest total.
    """
    reads, v_ids = np.unique(v.ids, return_inverse=True)
    writes, w_ids = np.unique(w.ids, return_inverse=True)
    linked = table[np.ix_(reads, writes)]
    marked = np.ix_(np.unique(v_ids[v.marks >= 0]), np.unique(w_ids[w.marks >= 0]))
    linked[marked] = np.minimum(linked[marked], table[reads[marked[0]], -1])
    deleted, inserted = table[reads, 0], table[np.ix_(np.unique(gaps), writes)].min(axis=0)
    choices = []
    for rows in (deleted, linked.min(axis=1), (linked - inserted).min(axis=1)):
        columns = np.minimum(inserted, (linked - np.minimum(deleted, rows)[:, None]).min(axis=0))
        choices.append([np.minimum(deleted, (linked - columns).min(axis=1))[v_ids], columns[w_ids]])
    return max(choices, key=lambda floors: floors[0].sum() + floors[1].sum())


def _bounds(floors: np.ndarray, side: Side, scale: float, reach: float) -> np.ndarray:
    """The least that the segments from each on can cost outside the band.

    Segments of lengths x and y that lie g apart have the overlap cost 1 + g / (g + x + y), which is
    at least g / (g + x) + g / (g + y). Neither term passes 1, the overlap cost of a gap.
    """
    each = np.floor(floors + scale * reach / (reach + side.ends - side.starts)) - 1
    return np.append(np.cumsum(each[::-1])[::-1], 0.0)


@helper
def _link(table: np.ndarray, v: Side, i: int, w: Side, j: int, scale: float, limit: float) -> float:
    column = u(table.shape[1] - 1) if v.marks[u(i)] == w.marks[u(j)] else u(w.ids[u(j)])
    edit, start, end = table[v.ids[u(i)], column], v.starts[u(i)], v.ends[u(i)]
    other_start, other_end = w.starts[u(j)], w.ends[u(j)]
    shared = min(end, other_end) - max(start, other_start)
    span = max(end, other_end) - min(start, other_start)
    cost = np.rint(edit + (scale * (1 - shared / span) if span > 0 else 0.0))
    return cost if shared >= -limit else np.inf


@kernel
def _search(
    table: np.ndarray,
    v: Side,
    gaps: np.ndarray,
    w: Side,
    scale: float,
    limit: float,
    band: _Band,
    v_bound: np.ndarray,
    w_bound: np.ndarray,
    rest: np.ndarray,
    choice: np.ndarray,
    ops: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Fills the best path and returns its length, or -1 if it leaves the band.

    With empty bounds there is no leaving. `above` and `below` are the least cost of the rest, less
    its bound, over the later cells where a path can return from that side.
    """
    low, high, at = band
    height, width = len(v.ids), len(w.ids)
    leaves = len(v_bound) > 0
    above = below = np.inf
    for i in range(height, -1, -1):
        row, onward = rest[i & 1], rest[1 - (i & 1)]
        first, last, gap = low[i], high[i], gaps[i]
        deletion, next_first = np.inf, width + 1
        if i < height:
            deletion, next_first = np.rint(table[v.ids[i], 0] + scale), low[i + 1]
        best = 0.0
        for j in range(last, first - 1, -1):
            by_insertion = 0.0 if i == height else np.inf
            by_substitution = by_deletion = by_leaving = np.inf
            if j < last:
                by_insertion = best + np.rint(table[gap, w.ids[u(j)]] + scale)
                if i < height and j + 1 >= next_first:
                    by_substitution = onward[u(j + 1)] + _link(table, v, i, w, j, scale, limit)
            elif leaves and j < width:
                by_leaving = above + v_bound[i] + w_bound[j]
            if j >= next_first:
                by_deletion = onward[u(j)] + deletion
            elif leaves and i < height:
                by_leaving = min(by_leaving, below + v_bound[i] + w_bound[j])
            best, op = by_substitution, SUBSTITUTE
            if by_deletion < best:
                best, op = by_deletion, DELETE
            if by_insertion < best:
                best, op = by_insertion, INSERT
            if by_leaving < best:
                best, op = by_leaving, _LEAVE
            row[u(j)], choice[u(at[i] + j - first)] = best, op
        if leaves and i > 0:
            below = min(below, row[first] - v_bound[i] - w_bound[first])
            for j in range(high[i - 1] + 1, last + 1):
                above = min(above, row[j] - v_bound[i] - w_bound[j])
    i = j = steps = 0
    while i < height or j < width:
        step = ops[steps] = choice[at[i] + j - low[i]]
        if step == _LEAVE:
            return -1
        if step == SUBSTITUTE:
            costs[steps] = _link(table, v, i, w, j, scale, limit)
        else:
            edit = table[v.ids[i], 0] if step == DELETE else table[gaps[i], w.ids[j]]
            costs[steps] = np.rint(edit + scale)
        i, j, steps = i + (step != INSERT), j + (step != DELETE), steps + 1
    return steps
