"""The pair search specialised for one state and a full table of weights.

`table[a, b]` is an edit's weight, with 0 for epsilon on either side. Where `gaps` is not empty, it
gives the row for insertions at each gap of v. Each kernel fills a pair's grid from the far corner,
so that cell (i, j) describes the rest of the pair after i and j symbols, and then walks forwards.
Time and memory are O(|v| |w|) for a pair.
"""

import numpy as np

from wfst_phon.core.jit import helper, kernel, u
from wfst_phon.search.edit_weights import DELETE, INSERT, SUBSTITUTE

MAX_SUM_COST = 100.0  # the scaling below is exact for costs from 0 up to this
_STEP = 2.0**256


@helper
def _gap(gaps: np.ndarray, place: int) -> np.uint32:
    return gaps[u(place)] if len(gaps) else np.uint32(0)


@kernel
def best_paths(
    table: np.ndarray,
    v: np.ndarray,
    gaps: np.ndarray,
    v_at: np.ndarray,
    w: np.ndarray,
    w_at: np.ndarray,
    rest: np.ndarray,
    costs: np.ndarray,
    ops: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Fills each pair's least cost and, unless `lengths` is empty, its path. Returns ops written.

    `rest` is scratch space for the largest grid.
    """
    written = 0
    for pair in range(len(costs)):
        v0, w0 = v_at[pair], w_at[pair]
        height, width = v_at[pair + 1] - v0, w_at[pair + 1] - w0
        stride = width + 1
        row = height * stride
        gap = _gap(gaps, v0 + pair + height)
        best = rest[u(row + width)] = 0.0
        for j in range(width - 1, -1, -1):
            best = rest[u(row + j)] = best + table[gap, w[u(w0 + j)]]
        for i in range(height - 1, -1, -1):
            a, gap = v[u(v0 + i)], _gap(gaps, v0 + pair + i)
            deletion = table[a, 0]
            below, row = row, row - stride
            diagonal = rest[u(below + width)]
            best = rest[u(row + width)] = diagonal + deletion
            for j in range(width - 1, -1, -1):
                b = w[u(w0 + j)]
                down = rest[u(below + j)]
                by_substitution, by_deletion = diagonal + table[a, b], down + deletion
                other = by_substitution if by_substitution < by_deletion else by_deletion
                best += table[gap, b]
                best = rest[u(row + j)] = best if best < other else other
                diagonal = down
        costs[pair] = best
        if len(lengths) == 0:
            continue
        began = written
        i = j = cell = 0
        while i < height and j < width:
            a, here = v[u(v0 + i)], rest[u(cell)]
            if here == rest[u(cell + stride + 1)] + table[a, w[u(w0 + j)]]:
                ops[u(written)], i, j, cell = SUBSTITUTE, i + 1, j + 1, cell + stride + 1
            elif here == rest[u(cell + stride)] + table[a, 0]:
                ops[u(written)], i, cell = DELETE, i + 1, cell + stride
            else:
                ops[u(written)], j, cell = INSERT, j + 1, cell + 1
            written += 1
        while i < height or j < width:
            ops[u(written)] = DELETE if i < height else INSERT
            i, j, written = i + (i < height), j + (j < width), written + 1
        lengths[pair] = written - began
    return written


@helper
def _rescale(level: np.ndarray | None, cell: int, target: int) -> float:
    """The factor that brings a value from the target's scale to the cell's."""
    if level is None:
        return 1.0
    gap = level[u(target)] - level[u(cell)]
    if gap == 0:
        return 1.0
    return _STEP if gap == 1 else 1 / _STEP if gap == -1 else 1 / _STEP**2 if gap == -2 else 0.0


@helper
def _adopt_scale(level: np.ndarray | None, cell: int, one: int, two: int, three: int) -> None:
    if level is not None:
        level[u(cell)] = max(level[u(one)], level[u(two)], level[u(three)])


@helper
def _in_range(level: np.ndarray | None, cell: int, value: float) -> float:
    """Keeps a value within 2**±128 by moving the cell's scale."""
    if level is not None:
        if value < 2.0**-128:
            level[u(cell)] -= 1
            return value * _STEP
        if value > 2.0**128:
            level[u(cell)] += 1
            return value / _STEP
    return value


@kernel
def sum_paths(
    table: np.ndarray,
    v: np.ndarray,
    gaps: np.ndarray,
    v_at: np.ndarray,
    w: np.ndarray,
    w_at: np.ndarray,
    rest: np.ndarray,
    level: np.ndarray | None,
    reach: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Forward-backward over probabilities, for each pair whose entry in `costs` is NaN.

    Sets that entry to -log of the sum over paths. Unless `weights` is empty, adds to `counts` the
    expected number of each edit divided by its probability.

    With `level=None` this runs on plain floats, and leaves the NaN wherever they might underflow.
    Otherwise a cell stands for `rest[cell] * 2**(256 * level[cell])`. One scale for a whole row
    would not do: along a row of a long pair, values span more than a float's range.
    `rest` and `level` are scratch space for the largest grid, and `reach` for its longest row.
    """
    for pair in range(len(costs)):
        v0, w0 = v_at[pair], w_at[pair]
        height, width = v_at[pair + 1] - v0, w_at[pair + 1] - w0
        if not np.isnan(costs[pair]) or (level is None and height + width > 150):
            continue
        stride = width + 1
        row = height * stride
        gap = _gap(gaps, v0 + pair + height)
        total = rest[u(row + width)] = 1.0
        if level is not None:
            level[u(row + width)] = 0
        for j in range(width - 1, -1, -1):
            cell = row + j
            _adopt_scale(level, cell, cell + 1, cell + 1, cell + 1)
            total = rest[u(cell)] = _in_range(level, cell, total * table[gap, w[u(w0 + j)]])
        for i in range(height - 1, -1, -1):
            a, gap = v[u(v0 + i)], _gap(gaps, v0 + pair + i)
            deletion = table[a, 0]
            row -= stride
            cell, below = row + width, row + width + stride
            _adopt_scale(level, cell, below, below, below)
            diagonal = rest[u(below)]
            total = rest[u(cell)] = _in_range(level, cell, diagonal * deletion)
            for j in range(width - 1, -1, -1):
                b = w[u(w0 + j)]
                cell, below = row + j, row + j + stride
                down = rest[u(below)]
                _adopt_scale(level, cell, cell + 1, below, below + 1)
                total = total * (table[gap, b] * _rescale(level, cell, cell + 1)) + (
                    diagonal * table[a, b] * _rescale(level, cell, below + 1)
                    + down * deletion * _rescale(level, cell, below)
                )
                total = rest[u(cell)] = _in_range(level, cell, total)
                diagonal = down
        if level is None:
            # At most 3**150 paths were lost below 1e-308, which is nothing beside 1e-200.
            if total < 1e-200:
                continue
            costs[pair] = -np.log(total)
        else:
            costs[pair] = -np.log(total) - level[0] * np.log(_STEP)
        if len(weights) == 0:
            continue

        # reach[j] * rest[cell] is the weighted probability of passing through the cell.
        here = reach[0] = weights[pair] / total
        for j in range(width):
            b = w[u(w0 + j)]
            here *= _rescale(level, j, j + 1)
            counts[gap, b] += here * rest[u(j + 1)]
            here = reach[u(j + 1)] = here * table[gap, b]
        for i in range(height):
            a, gap = v[u(v0 + i)], _gap(gaps, v0 + pair + i + 1)
            deletion = table[a, 0]
            row += stride
            corner = reach[0]
            above = corner * _rescale(level, row - stride, row)
            deleted = above * rest[u(row)]
            here = reach[0] = above * deletion
            for j in range(1, stride):
                b = w[u(w0 + j - 1)]
                cell = row + j
                onward = rest[u(cell)]
                diagonal = corner * _rescale(level, cell - stride - 1, cell)
                corner = reach[u(j)]
                above = corner * _rescale(level, cell - stride, cell)
                here *= _rescale(level, cell - 1, cell)
                counts[a, b] += diagonal * onward
                counts[gap, b] += here * onward
                deleted += above * onward
                here = here * table[gap, b] + (diagonal * table[a, b] + above * deletion)
                if level is not None and here < 1e-200:  # spares the slow subnormal floats
                    here = 0.0
                reach[u(j)] = here
            counts[a, 0] += deleted
