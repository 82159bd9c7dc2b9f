"""PermA's costs (Reichel 2013): co-occurrence counts over every way to pad a pair's shorter side.

The paddings are counted and never listed. What a pair adds depends only on its two lengths, so it
is worked out once for each such shape.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wfst_phon.core.arrays import distinct_rows, sum_by_key
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.symbols import nfc
from wfst_phon.edit.contexts import MAX_RADIUS, Windows, windows_in
from wfst_phon.formats.costs import CostTable, Edit, middle

MAX_SPREAD = 100
_MAX_SHARES = 20_000_000  # for one pair
_CHUNK_SHARES = 1 << 16
_MAX_TABLE = 1 << 23  # with more possible edits, only those seen are kept


@dataclass(frozen=True)
class Counting:
    """How PermA counts, with its flags. A limit of None is no limit."""

    context: int = 0  # -vl: neighbours on each side that a cost depends on
    spread: int = 2  # -ij: positions on each side that share a count
    max_length: int | None = None  # -ml
    max_difference: int | None = 4  # -md
    max_gaps: int | None = None  # -max_s: the longest run of gaps in a padding
    permute: bool = True  # -perm: every padding, or only that on the right
    match: float | None = None  # -zs: replaces the learned cost of every match

    def __post_init__(self) -> None:
        for name, high in (("context", MAX_RADIUS), ("spread", MAX_SPREAD)):
            if not 0 <= getattr(self, name) <= high:
                raise Error(f"{name} must be from 0 to {high}, not {getattr(self, name)}")


class Learned(NamedTuple):
    table: CostTable
    pairs: int  # that were counted
    skipped: int  # by the limits


def without_symbol(pairs: Pairs, symbol: str | None) -> Pairs:
    """The pairs with a boundary taken out, for training."""

    def without(side: Batch) -> Batch:
        keep = np.array([form != nfc(symbol or "") for form in side.forms])[side.ids]
        return side.keeping(keep)

    return replace(pairs, v=without(pairs.v), w=without(pairs.w)) if symbol else pairs


def learn_costs(pairs: Pairs, how: Counting, *, probabilities: bool = False) -> Learned:
    """Each edit that was counted costs 1 - P(b | a), or with `probabilities` P(b | a)."""
    rows, skipped = _usable(pairs, how)
    v, w = _one_id_each(pairs.v), _one_id_each(pairs.w)
    if how.context:
        reading = windows_in(v.ids, v.offsets, how.context)
    else:
        gaps = np.zeros(len(v.ids) + len(v), np.uint32)
        reading = Windows(np.arange(len(v.forms))[:, None], v.ids, gaps)
    keys, counts = _count(replace(pairs, w=w), rows, reading, how)
    given, written = np.divmod(keys, len(w.forms))
    chances = counts / np.bincount(given, counts)[given]

    conditions = [
        tuple(v.forms[n] or None for n in window) if how.context else v.forms[window[0]] or None
        for window in reading.table.tolist()
    ]
    # Rounded as a cost file is, so that applying the file repeats the alignments of training.
    values = [float(f"{p:.6g}") for p in chances] if probabilities else (1 - chances).round(6)
    costs: dict[Edit, float] = {
        (conditions[n], w.forms[b] or None): float(value)
        for n, b, value in zip(given.tolist(), written.tolist(), values, strict=True)
    }
    if how.match is not None:
        costs = {(a, b): cost for (a, b), cost in costs.items() if middle(a) != b}
        costs |= {(s, s): how.match for s in {*v.compact().forms[1:]} & {*w.forms}}
    return Learned(CostTable(costs, float(not probabilities), how.match), len(rows), skipped)


def _count(
    pairs: Pairs, rows: np.ndarray, reading: Windows, how: Counting
) -> tuple[np.ndarray, np.ndarray]:
    """The counts, by `window * number of w's symbols + symbol`."""
    v, w = pairs.v, pairs.w
    size = len(reading.table) * len(w.forms)
    reads, writes = np.append(reading.positions, reading.gaps), np.append(w.ids, np.uint32(0))
    examples, shapes = distinct_rows([v.lengths[rows], w.lengths[rows]])
    order = np.argsort(shapes.astype(np.min_scalar_type(len(examples))), kind="stable")
    groups = np.split(rows[order], np.cumsum(np.bincount(shapes))[:-1])
    table, tallies = np.zeros(size if size <= _MAX_TABLE else 0), []
    for first, group in zip(rows[examples].tolist(), groups, strict=True):
        height, width = len(v[first]), len(w[first])
        a, b, shares = _shares(height, width, how)
        step = _CHUNK_SHARES // len(shares) + 1
        for start in range(0, len(group), step):
            some = group[start : start + step]  # the arrays below have a column for each of these
            v_at, w_at = v.offsets[some], w.offsets[some]
            symbols = np.arange(height)[:, None] + v_at
            gaps = np.arange(a.max() + 1 - height)[:, None] + (len(v.ids) + v_at + some)
            inputs = reads[np.vstack([symbols, gaps])].astype(np.int64) * len(w.forms)
            outputs = writes[np.vstack([np.arange(width)[:, None] + w_at, np.full_like(some, -1)])]
            found = (inputs[a] + outputs[b]).ravel(), np.outer(shares, pairs.counts[some]).ravel()
            if len(table):
                np.add.at(table, *found)
            else:
                tallies.append(sum_by_key(*found))
    if len(table):
        return np.flatnonzero(table), table[table > 0]
    return sum_by_key(*map(np.concatenate, zip(*tallies, strict=True)))


def _one_id_each(side: Batch) -> Batch:
    """Gives all spellings of a symbol the same id."""
    first: dict[str, int] = {}
    ids = np.array([first.setdefault(form, n) for n, form in enumerate(side.forms)], np.uint32)
    return side.with_ids(ids[side.ids], side.offsets)


def _usable(pairs: Pairs, how: Counting) -> tuple[np.ndarray, int]:
    """The rows within the limits, and how many are not."""
    short, long = (pick(pairs.v.lengths, pairs.w.lengths) for pick in (np.minimum, np.maximum))
    keep = (pairs.counts > 0) & (long > 0)
    given = int(keep.sum())
    limits = [
        (long, how.max_length, "are longer than {}"),
        (long - short, how.max_difference, "differ in length by more than {}"),
        ((long - short) / (short + 1), how.max_gaps, "need more than {} gaps in a row"),
    ]
    reasons = []
    for sizes, limit, reason in limits[: 2 + how.permute]:
        over = np.flatnonzero(keep & (sizes > (np.inf if limit is None else limit)))
        keep[over] = False
        if len(over):
            first = f"line {pairs.first_line + over[0]}" if pairs.source else f"pair {over[0] + 1}"
            reasons.append(f"{len(over):,} {reason.format(limit)} (first: {first})")
    rows, source = np.flatnonzero(keep), pairs.source or "the input"
    if len(rows) == 0:
        raise Error("; ".join([f"{source} holds no pairs to learn from", *reasons]))
    sizes = keep * (2 * short + 1) * (long - short + 1) * (2 * how.spread + 1)
    for row in np.flatnonzero(sizes > _MAX_SHARES)[:1]:
        raise pairs.error(row, "too long to count its paddings; lower the limits on length")
    if reasons:
        skipped = f"{given - len(rows):,} of {given:,} pairs skipped in learning"
        log.warning(f"{source}: {skipped}: {'; '.join(reasons)}")
    return rows, given - len(rows)


def _shares(height: int, width: int, how: Counting) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a pair with these lengths adds, as slots of v, slots of w and counts.

    A side's slots are its symbols and then its gaps. Gaps that have no context share one slot.
    """
    short, long = sorted((height, width))
    slots, places, chances = _paddings(short, long - short, how)
    if height >= width or not how.context:
        slots = np.minimum(slots, short)
    steps = np.arange(-how.spread, how.spread + 1)
    triangle = (how.spread + 1 - np.abs(steps)) / (how.spread + 1) ** 2
    others = places[:, None] + steps
    inside = (others >= 0) & (others < long)
    keys, shares = sum_by_key(
        (slots[:, None] * long + others)[inside], np.outer(chances, triangle)[inside]
    )
    padded, whole = np.divmod(keys, long)
    return (padded, whole, shares) if height < width else (whole, padded, shares)


def _paddings(symbols: int, blanks: int, how: Counting) -> tuple[np.ndarray, ...]:
    """Slots, places in the padded side, and the share of paddings that put the one at the other."""
    before = np.zeros((symbols, blanks + 1))  # [k, b]: the share with b blanks before symbol k
    before[:, 0] = 1
    if how.permute and symbols and blanks:
        # ways[k, b]: the log of the number of ways to put b blanks in k gaps.
        run = blanks if how.max_gaps is None else min(blanks, how.max_gaps)
        ways = np.full((symbols + 1, run + blanks + 1), -np.inf)
        ways[0, run] = 0
        runs, ways = sliding_window_view(ways, run + 1, axis=1), ways[:, run:]
        for k in range(symbols):
            ways[k + 1] = (
                np.logaddexp.reduce(runs[k], axis=1)
                if run < blanks
                else np.logaddexp.accumulate(ways[k])
            )
        both = ways[1:] + ways[:0:-1, ::-1]
        before = np.exp(both - np.logaddexp.reduce(both, axis=1, keepdims=True))
    # Blank b lies in gap g if it comes after symbol g - 1, and not after symbol g.
    after = np.vstack([np.ones(blanks + 1), before.cumsum(axis=1), np.zeros(blanks + 1)])
    within = after[:-1] - after[1:]
    within[:, -1] = 0
    chances = np.vstack([before, within * (within > 1e-12)])
    slots, earlier = np.nonzero(chances)
    return slots, slots - symbols * (slots >= symbols) + earlier, chances[slots, earlier]
