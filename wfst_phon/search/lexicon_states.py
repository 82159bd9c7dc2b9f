"""The lexicon search in general: any number of states, and the best path or the sum over paths.

It walks the forward trie under a limit that rises in rounds. A node's column lists only the live
cells, each a place in the query with a state and a probability. Every query symbol's probability
is divided by the most that it could be, so a column bounds all the entries below its node.

A sum cannot forget the cells that it drops, so their mass is carried along as `lost`. An entry's
cost is then known between two bounds. The search returns every entry that may be among the best,
which is seldom more than are asked for, and leaves the last digits to the pair search.
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.jit import helper, i64, kernel, u
from wfst_phon.search.edit_weights import UNIT
from wfst_phon.search.lexicon import Hits, Queries, collect, insert
from wfst_phon.search.trie import WEIGHT_STEP, Tries

_TINY = 1e-200  # counted as lost from the start, which covers whatever underflows
_HORIZON = 500 * UNIT  # past -log(_TINY), a limit prunes nothing
_NEGLIGIBLE = 1 / 16  # of the least mass that matters; a sum may drop a cell with less
_MAX_CELLS = 1 << 27

_CELL = np.dtype(
    [
        ("place", np.int32),
        ("state", np.int32),
        ("mass", np.float64),
        ("onward", np.float64),  # the mass, scaled for reading the next query symbol
        ("reading", np.uint32),  # where the table's row for that symbol begins
        ("waiting", np.uint32),  # and that for the gap before it
    ]
)
_ROW = np.dtype(
    [
        ("scale", np.float64),  # one over the most by which it can multiply a mass
        ("likeliest", np.uint64),  # the bit of the label that allows that
        ("miss", np.float64),  # the share of it that is left without that label
    ]
)
_LEVEL = np.dtype(
    [
        ("at", np.uint32),  # the children yet to visit
        ("end", np.uint32),
        ("low", np.uint32),  # the cells
        ("high", np.uint32),
        ("lost", np.float64),
        ("needed", np.float64),  # the least mass that matters
    ]
)


class Edits(NamedTuple):
    """An edit model between the rows of a query and the labels of a trie.

    Without contexts, row 0 and label 0 are nothing. With them, each gap has its own row or label.
    If `lead` is set, each entry begins with the label of its first gap.
    """

    cost: np.ndarray  # by state, row and label
    next_state: np.ndarray
    start: np.ndarray
    start_cost: np.ndarray
    final: np.ndarray
    width: int  # the most states in one cell of a grid
    row_before: np.ndarray  # by row: that of the gap before it; its own if it is a gap's
    label_before: np.ndarray
    label_after: np.ndarray
    lead: bool


class StateSearch:
    def __init__(self, tries: Tries, edits: Edits, total: bool, per_symbol: bool) -> None:
        """Takes over `edits.cost`. A score is divided by the entry's length if `per_symbol`."""
        self.tries, self.width = tries, edits.width
        chance, sample = edits.cost, edits.cost[0, :256, :256]
        step = max(float(np.median(sample) - sample.min()) / 2.5, 1000)
        with np.errstate(over="ignore"):
            np.exp(np.divide(chance, -UNIT, out=chance), out=chance)
        if edits.lead:  # the label of an entry's first gap is passed for free
            chance[:, 0, edits.label_before == np.arange(len(edits.label_before))] = 1
        rows = np.empty(chance.shape[1], _ROW)
        before = edits.row_before, edits.label_before
        _describe(chance, *before, total, np.empty(64), rows)
        self.bounded = bool(rows["scale"].all())
        least = edits.start_cost.min(), edits.final.min()
        self.model = (
            chance.ravel(),
            edits.next_state.ravel(),
            rows,
            edits.label_after,
            edits.start.astype(np.int32),
            np.exp((least[0] - edits.start_cost) / UNIT),
            np.exp((least[1] - edits.final) / UNIT),
            float(sum(least)),
            step,
            int(edits.lead),
            total,
            per_symbol,
        )
        self.depth = int(tries.nodes["longest"][0]) + 2

    def cells(self, queries: Queries) -> int:
        return self.depth * (queries.longest + 1) * self.width

    def can_take(self, queries: Queries) -> bool:
        return self.bounded and self.cells(queries) <= _MAX_CELLS

    def run(self, queries: Queries, limits: np.ndarray, top: int, margin: float = 0.0) -> Hits:
        """The entries that may be within the limit, and within `margin` of the `top` best.

        Their scores are lower bounds.
        """
        scratch = (
            np.empty(top),
            np.empty(self.cells(queries), _CELL),
            np.empty(self.depth, _LEVEL),
            np.empty(queries.longest + 1),
        )
        given = *self.tries, *self.model, *queries[:3], limits, margin, *scratch
        return collect(_search, given, len(limits), len(self.tries.weights), 0)


@helper
def _both(total: bool, a: float, b: float) -> float:
    return a + b if total else (a if a > b else b)


@kernel
def _describe(
    chance: np.ndarray,
    row_before: np.ndarray,
    label_before: np.ndarray,
    total: bool,
    gains: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Finds the most by which each row can multiply the mass of the rest of a query.

    This gain g must cover pairing the row with a label, passing over the row, and passing over the
    label first: g >= pair + skip + wait * g. Where no g does, the row's scale is 0.
    """
    for row in range(len(rows)):
        for bit in range(64):
            gains[bit] = 0.0
        rest = 1e-30  # the gain without the likeliest label
        for state in range(len(chance)):
            for label in range(len(label_before)):
                skip = chance[state, row, label_before[label]]
                pair, wait = chance[state, row, label], chance[state, row_before[row], label]
                if label == label_before[label]:
                    pair = wait = 0.0
                if row == row_before[row]:
                    pair = skip = 0.0
                gain = (pair + skip) / (1 - wait) if total else max(pair, skip)
                if wait > 1 or (total and wait == 1):
                    gain = np.inf
                gains[label & 63], rest = max(gains[label & 63], gain), max(rest, skip)
        best = 0
        for bit in range(64):
            best = bit if gains[bit] > gains[best] else best
        for bit in range(64):
            rest = max(rest, gains[bit] if bit != best else 0.0)
        gain = max(gains[best], rest)
        rows[row].scale = 1 / gain if gain < 1e30 else 0
        rows[row].likeliest, rows[row].miss = u(1) << u(best), rest / gain


@helper
def _add(cells: np.ndarray, low: int, high: int, state: int, mass: float, total: bool) -> int:
    """Adds mass to the cell from `low` on that has this state. Returns the new `high`."""
    for at in range(low, high):
        if cells[u(at)].state == state:
            cells[u(at)].mass = _both(total, cells[u(at)].mass, mass)
            return high
    if high == len(cells):
        raise Error("the model is damaged: its states are not histories")
    cells[u(high)].state, cells[u(high)].mass = state, mass
    return high + 1


@kernel
def _search(
    nodes: np.ndarray,
    next_entry: np.ndarray,
    weights: np.ndarray,
    chance: np.ndarray,
    next_state: np.ndarray,
    rows: np.ndarray,
    label_after: np.ndarray,
    start: np.ndarray,
    start_chance: np.ndarray,
    final: np.ndarray,
    fixed: float,
    first_step: float,
    lead: int,
    total: bool,
    per_symbol: bool,
    positions: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    limits: np.ndarray,
    margin: float,
    best: np.ndarray,
    cells: np.ndarray,
    stack: np.ndarray,
    rest: np.ndarray,
    query: int,
    owners: np.ndarray,
    entries: np.ndarray,
    scores: np.ndarray,
) -> tuple[int, int]:
    """Answers queries from number `query` on. Returns the next query, and the hits written."""
    top, labels = len(best), len(label_after)
    used = visited = 0
    while query < len(limits) and used + len(weights) <= len(owners) and visited < 1 << 21:
        begin, m = offsets[query], offsets[query + 1] - offsets[query]
        base = fixed
        for j in range(m):
            base += UNIT * np.log(rows[positions[begin + j]].scale)
        first, before, step, excess, ceiling = used, 0, first_step, first_step, limits[query]
        while True:  # one round
            limit = ceiling
            if top and excess < _HORIZON and before < len(nodes) // 16:
                reach = base + nodes[0].least * WEIGHT_STEP + excess
                limit = min(limit, (reach / max(m, 1) if per_symbol else reach) + margin)
            reach, used, began = limit, first, visited
            for rank in range(top):
                best[rank] = np.inf
            depth, at, end, low, high = 0, 0, 1, 0, 0
            lost, needed, last_budget, last_needed = _TINY, 0.0, np.inf, 0.0
            while True:
                # The next child with enough mass, given the cells of its parent.
                mass = np.inf
                while depth and at < end:
                    label, mass = nodes[u(at)].label, lost
                    for n in range(low, high):
                        cell = cells[u(n)]
                        mass = _both(total, mass, cell.onward * chance[cell.reading + label])
                        mass = _both(total, mass, cell.mass * chance[cell.waiting + label])
                    if mass >= needed:
                        break
                    at += 1
                if at == end:
                    if depth == 0:
                        break
                    depth -= 1
                    level = stack[u(depth)]
                    at, end, low, high = (
                        i64(level.at),
                        i64(level.end),
                        i64(level.low),
                        i64(level.high),
                    )
                    lost, needed = level.lost, level.needed
                    continue
                node = nodes[u(at)]
                at, label = at + 1, node.label
                length = depth - lead + (node.longest if limit >= 0 else node.shortest)
                budget = limit * (max(length, 1) if per_symbol else 1) - node.least * WEIGHT_STEP
                if budget != last_budget:
                    last_budget, last_needed = budget, np.exp((base - budget - 2) / UNIT)
                if mass < last_needed:
                    continue

                # The node's column, place by place. The last place's cells begin at `previous`.
                visited += 1
                gone, above, diagonal, previous, here = lost, low, low, high, high
                j = i64(cells[u(low)].place) if depth else 0
                share = rest[m] = 1.0
                for place in range(m - 1, j - 1, -1):
                    symbol = rows[positions[u(begin + place)]]
                    share *= 1.0 if node.below & symbol.likeliest else symbol.miss
                    rest[u(place)] = share
                while j <= m and (diagonal < high or previous < here or j == 0):
                    new = here
                    if depth == 0 and j == 0:
                        for k in range(len(start)):
                            new = _add(cells, here, new, start[k], start_chance[k], total)
                    for n in range(diagonal, above):
                        edit = cells[u(n)].reading + label
                        mass = cells[u(n)].onward * chance[edit]
                        new = _add(cells, here, new, next_state[edit], mass, total)
                    for n in range(previous, here):
                        edit = cells[u(n)].reading + label_after[label]
                        mass = cells[u(n)].onward * chance[edit]
                        new = _add(cells, here, new, next_state[edit], mass, total)
                    diagonal = above
                    while above < high and cells[u(above)].place == j:
                        edit = cells[u(above)].waiting + label
                        mass = cells[u(above)].mass * chance[edit]
                        new = _add(cells, here, new, next_state[edit], mass, total)
                        above += 1
                    previous = here
                    row = positions[u(begin + j)] if j < m else np.uint32(0)
                    gap = gaps[u(begin + query + j)] if len(gaps) else np.uint32(0)
                    for n in range(previous, new):
                        state, mass = cells[u(n)].state, cells[u(n)].mass
                        most = mass * rest[u(j)]
                        if not total and max(most, gone) < last_needed:
                            continue
                        if most < last_needed * _NEGLIGIBLE and gone < last_needed / 2:
                            gone += most
                            continue
                        cell, here = cells[u(here)], here + 1
                        cell.place, cell.state, cell.mass = j, state, mass
                        cell.onward = mass * rows[row].scale if j < m and depth >= lead else 0.0
                        cell.reading = (state * len(rows) + row) * labels
                        cell.waiting = (state * len(rows) + gap) * labels
                    j += 1

                if node.entry >= 0:
                    mass = 0.0
                    for n in range(previous, here if j > m else 0):
                        mass = _both(total, mass, cells[u(n)].mass * final[cells[u(n)].state])
                    entry = node.entry if mass > 0 or gone >= last_needed else -1
                    length = max(depth - lead, 1) if per_symbol else 1
                    while entry >= 0:
                        least = base + weights[entry] - UNIT * np.log(mass + gone) - 2
                        if least / length <= limit:
                            entries[used], scores[used] = entry, least / length
                            used += 1
                        most = (base + weights[entry] - UNIT * np.log(mass) + 2) / length
                        if top and most < best[top - 1]:
                            insert(best, top - 1, most)
                            ceiling = min(ceiling, best[top - 1] + margin)
                            limit = min(limit, ceiling)
                        entry = next_entry[entry]
                if here > high and node.first < node.end:
                    level = stack[u(depth)]
                    level.at, level.end, level.low, level.high = at, end, low, high
                    level.lost, level.needed = lost, needed
                    depth, at, end, low, high = (
                        depth + 1,
                        i64(node.first),
                        i64(node.end),
                        high,
                        here,
                    )
                    lost, needed = gone, last_needed
            if ceiling <= reach:
                break
            if visited - began < 1.5 * before:  # the step was too short to matter
                step *= 1.5
            before = visited - began
            excess += step
        offered, used = used, first
        for slot in range(first, offered):
            if scores[slot] <= ceiling:
                owners[used], entries[used], scores[used] = query, entries[slot], scores[slot]
                used += 1
        query += 1
    return query, used
