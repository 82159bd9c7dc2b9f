"""The lexicon search, query ∘ Edit ∘ Lexicon: exact, with no cap on the number of edits.

It walks a trie with one column of the edit grid for each node, and drops a cell when its cost plus
a lower bound on the rest passes a limit. The limit rises in rounds until enough entries are found.
Three things keep a round short:

- Each query symbol's cheapest edit is paid in advance, so identity costs do not weaken the bound.
- The bound counts the query symbols that occur nowhere below the node, and unequal lengths.
- A path within the limit spends at most half of it on one half of the query (Mihov and Schulz
  2004). So the forward trie takes the paths with a cheap first half and the backward one the rest,
  and neither branches widely near its root.

Costs are in stored units. Those of entry symbols that pair with nothing must not be negative.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import ranks
from wfst_phon.core.jit import helper, i64, kernel, u
from wfst_phon.search.trie import BACKWARDS, WEIGHT_STEP, Tries

_NEVER = 1 << 60
_FAR = 2.0**58  # stands for an infinite limit
_LEVELS = 32
_ONE = np.uint64(1)

# What a walk needs to know of a row of the table.
_ROW = np.dtype(
    [
        ("floor", np.int64),  # the least cost, which is taken off the others
        ("likeliest", np.uint64),  # the bit of the label that has it
        ("miss", np.int64),  # the least cost of anything else
        ("labels", np.uint64, _LEVELS),  # the bits of the labels that cost up to each level
    ]
)


class Queries(NamedTuple):
    """Packed sequences of rows of the table. `gaps` is empty where every gap's row is 0."""

    positions: np.ndarray
    gaps: np.ndarray
    offsets: np.ndarray
    longest: int


class Hits(NamedTuple):
    rows: np.ndarray  # which query
    entries: np.ndarray
    scores: np.ndarray

    def take(self, which: np.ndarray) -> "Hits":
        return Hits(self.rows[which], self.entries[which], self.scores[which])

    def best(self, top: int) -> "Hits":
        """Each query's `top` best, with ties in the order of the lexicon."""
        if len(self.rows) < 2:
            return self
        hits = self.take(np.lexsort((self.entries, self.scores, self.rows)))
        return hits.take(ranks(hits.rows) < top) if 0 < top < len(hits.rows) else hits

    def once_each(self) -> "Hits":
        """Keeps the least score of an entry that a query has several times."""
        hits = self.take(np.lexsort((self.scores, self.entries, self.rows)))
        return hits.take((np.diff(hits.rows, prepend=-1) | np.diff(hits.entries, prepend=-1)) != 0)

    @classmethod
    def join(cls, parts: list["Hits"]) -> "Hits":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


class TableSearch:
    """`table[row, label]` is an edit's cost, with label 0 for none.

    A score is the cheapest path plus `fixed` and the entry's weight, divided by the entry's length
    if `per_symbol` is set.
    """

    def __init__(
        self, tries: Tries, table: np.ndarray, is_gap: np.ndarray, fixed: int, per_symbol: bool
    ) -> None:
        table, rows = table.astype(np.int64, order="C"), np.zeros(len(table), _ROW)
        self.model = *tries, table, rows, _describe(table, is_gap, rows), fixed, per_symbol
        self.size, self.depth = len(tries.weights), int(tries.nodes["longest"][0]) + 2

    def run(self, queries: Queries, limits: np.ndarray, top: int) -> Hits:
        """For each query, the `top` best entries (all, if `top` is 0) within its limit."""
        width = queries.longest + 2
        scratch = (
            np.empty(self.size, np.uint32),
            np.empty(top),
            np.empty((self.depth + 1, width), np.int64),
            np.empty((self.depth, 6), np.int64),
            np.empty((2, width), np.uint32),
        )
        given = *self.model, *queries[:3], limits, *scratch
        return collect(_search, given, len(limits), self.size, top)


def collect(search: Callable, given: tuple, queries: int, entries: int, top: int) -> Hits:
    """Calls a kernel, which returns when it is short of room or time, until it has answered all."""
    room = entries + (1 << 14)
    rows, found, scores = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    parts: list[Hits] = []
    done = 0
    while not parts or done < queries:
        done, used = search(*given, done, rows, found, scores)
        parts.append(Hits(rows[:used].copy(), found[:used].copy(), scores[:used].copy()).best(top))
    return Hits.join(parts)


@kernel
def _describe(table: np.ndarray, is_gap: np.ndarray, rows: np.ndarray) -> int:
    """Takes each row's floor off the table, and fills `rows`. Returns log2 of a level's height."""
    highest = 0
    for number in range(len(table)):
        row, costs = rows[number], table[number]
        if is_gap[number]:
            costs[0] = 0
        best = 0
        for label in range(len(costs)):
            best = label if costs[label] < costs[best] else best
        row.floor, row.miss = costs[best], _NEVER >> 20
        row.likeliest = _ONE << u(best & 63) if best else u(0)
        for label in range(is_gap[number], len(costs)):
            costs[label] -= row.floor
            if label == 0 or _ONE << u(label & 63) != row.likeliest:
                row.miss = min(row.miss, costs[label])
        highest = max(highest, row.miss if number == 0 else 0)
    shift = 0
    while (_LEVELS // 4) << shift < highest:
        shift += 1
    for number in range(len(table)):
        labels = rows[number].labels
        for label in range(1, table.shape[1]):
            labels[min(table[number, label] >> shift, _LEVELS - 1)] |= _ONE << u(label & 63)
        for level in range(1, _LEVELS):
            labels[level] |= labels[level - 1]
    return shift


@helper
def _affordable(rows: np.ndarray, row: int, slack: int, shift: int) -> np.uint64:
    return rows[row].labels[u(min(slack >> shift, _LEVELS - 1))] if slack >= 0 else u(0)


@helper
def insert(ascending: np.ndarray, place: int, value: float) -> None:
    """Adds a value to those before `place`."""
    while place > 0 and ascending[place - 1] > value:
        ascending[place] = ascending[place - 1]
        place -= 1
    ascending[place] = value


@helper
def _record(
    entries: np.ndarray,
    scores: np.ndarray,
    slots: np.ndarray,
    best: np.ndarray,
    first: int,
    used: int,
    entry: int,
    score: float,
) -> int:
    """Keeps an entry's least score, and in `best` a bound on the top few. Returns the hits used."""
    slot = slots[entry]
    place = len(best) - 1
    if first <= slot < used and entries[slot] == entry:  # so `slots` needs no clearing
        if scores[slot] <= score:
            return used
        while place > 0 and best[place - 1] >= scores[slot]:
            place -= 1
    else:
        slot = slots[entry] = used
        used += 1
    entries[slot], scores[slot] = entry, score
    if len(best) and score < best[place]:
        insert(best, place, score)
    return used


@kernel
def _search(
    nodes: np.ndarray,
    next_entry: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    shift: int,
    fixed: int,
    per_symbol: bool,
    positions: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    limits: np.ndarray,
    slots: np.ndarray,
    best: np.ndarray,
    grid: np.ndarray,
    stack: np.ndarray,
    text: np.ndarray,
    query: int,
    owners: np.ndarray,
    entries: np.ndarray,
    scores: np.ndarray,
) -> tuple[int, int]:
    """Answers queries from number `query` on. Returns the next query, and the hits written."""
    top, dropping = len(best), grid[-1]
    dropping[0] = 0
    symbol, gap = text[0], text[1]
    used = visited = 0
    while query < len(limits) and used + len(slots) <= len(owners) and visited < 1 << 22:
        start, m = offsets[query], offsets[query + 1] - offsets[query]
        base, step, adding = fixed, 0, _NEVER >> 20
        for j in range(m + 1):
            row = gaps[start + query + j] if len(gaps) else 0
            adding = min(adding, rows[row].miss)
            if j < m:
                row = positions[start + j]
                base, step = base + rows[row].floor, step + (rows[row].miss + table[row, 0]) // 2
                insert(dropping, j + 1, table[row, 0])
        for j in range(m):
            dropping[j + 1] += dropping[j]
        step = max(step // max(m, 1), adding // 2, 1000)
        for rank in range(top):
            best[rank] = np.inf
        first, began, before, excess = used, visited, 0, 0
        while True:  # one round
            limit = limits[query]
            if top and visited - began < len(nodes) // 128:  # a far query gains nothing by rounds
                reach = base + nodes[0].least * WEIGHT_STEP + excess
                limit = min(limit, reach / max(m, 1) if per_symbol else reach)
            last, round_began = limit == limits[query], visited
            for root in range(2):
                for j in range(m + 1):
                    if j < m:
                        symbol[j] = positions[start + (m - 1 - j if root else j)]
                    place = start + query + (m - j if root else j)
                    gap[j] = gaps[place] if len(gaps) else 0
                half = m // 2 if root else m - m // 2

                # Level `depth` of the stack has a node's column, and its children yet to visit.
                depth, at, end, low, high = 0, root, root + 1, 0, 0
                allowed = ~u(0)
                grid[0, 0] = 0
                while True:
                    while at < end and not allowed >> u(nodes[u(at)].label & 63) & _ONE:
                        at += 1
                    if at == end:
                        if depth == 0:
                            break
                        depth -= 1
                        at, end, allowed = stack[depth, 0], stack[depth, 1], u(stack[depth, 2])
                        low, high = stack[depth, 3], stack[depth, 4]
                        continue
                    node = nodes[u(at)]
                    at, visited = at + 1, visited + 1
                    label, above, here = node.label, u(depth), u(depth + 1)
                    if top:
                        limit = min(limit, best[top - 1])
                    length = depth + (node.longest if limit >= 0 else node.shortest)
                    scale = max(length, 1) if per_symbol else 1
                    budget = i64(np.floor(max(min(limit * scale + 0.01, _FAR), -_FAR))) - base
                    budget -= node.least * WEIGHT_STEP
                    early = (budget - (root == BACKWARDS)) >> 1

                    # The node's column. An arc that leaves the first half must end within `early`.
                    j, onward, final = low, _NEVER, -1
                    while True:
                        cost = grid[above, u(j)] if j <= high else _NEVER
                        cap = early if j < half else budget
                        value = cost + table[gap[u(j)], label]
                        value = min(onward, value if value <= cap else _NEVER)
                        grid[here, u(j)] = value
                        final = j if value < _NEVER else final
                        if j == m:
                            break
                        cost = cost + table[symbol[u(j)], label] if depth else _NEVER
                        onward = min(cost, value + table[symbol[u(j)], 0])
                        onward = onward if onward <= cap else _NEVER
                        j += 1
                        if j > high and onward == _NEVER:
                            break
                    if final < 0:
                        continue
                    entry = node.entry if final == m else -1
                    while entry >= 0:
                        score = float(grid[here, u(m)] + base + weights[entry])
                        score /= max(depth, 1) if per_symbol else 1
                        if score <= limit:
                            used = _record(
                                entries, scores, slots, best, first, used, i64(entry), score
                            )
                        entry = next_entry[entry]

                    # Drop the cells that cannot finish in time, and see which labels may follow.
                    missing, wanted, new_low, new_high = 0, u(0), 0, -1
                    for j in range(m, low - 1, -1):
                        if j < m:
                            row = symbol[u(j)]
                            missing += 0 if node.below & rows[row].likeliest else rows[row].miss
                        if j > final:
                            continue
                        value = grid[here, u(j)]
                        rest = max(missing, dropping[u(max(m - j - node.longest, 0))])
                        if value + rest + max(node.shortest - (m - j), 0) * adding > budget:
                            grid[here, u(j)] = _NEVER
                            continue
                        new_low, new_high = j, max(new_high, j)
                        slack = (early if j < half else budget) - value
                        wanted |= _affordable(
                            rows, gap[u(j)], min(slack, budget - value - missing), shift
                        )
                        if j < m:
                            wanted |= _affordable(rows, symbol[u(j)], slack, shift)
                    if wanted & node.below:
                        stack[depth, 0], stack[depth, 1], stack[depth, 2] = at, end, i64(allowed)
                        stack[depth, 3], stack[depth, 4] = low, high
                        depth, at, end, allowed = depth + 1, i64(node.first), i64(node.end), wanted
                        low, high = new_low, new_high
            if last or used - first >= top:
                break
            if visited - round_began < 1.5 * before:  # the step was too short to matter
                step *= 2
            before = visited - round_began
            excess += step
        for slot in range(first, used):
            owners[slot] = query
        query += 1
    return query, used
