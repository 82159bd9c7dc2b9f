"""Aligning two tiers by their labels and their times, as PermA's task `tapply` does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import FilePath
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.symbols import nfc
from wfst_phon.edit.model import EditModel
from wfst_phon.formats.costs import Edit
from wfst_phon.formats.tiers import Segment, Tier, TierLike
from wfst_phon.search.edit_weights import DELETE, INSERT, UNIT
from wfst_phon.search.pair_band import Side, best_timed_path

EMPTY = "<empty>"  # what an edit model calls a segment without a label
_COPY = " copy"  # like the other stand-ins it has a space, which no label's symbol has
_ROUNDS = 10  # of learning
_unit_costs = cache(EditModel.from_costs)


class TimedLink(NamedTuple):
    a: Segment | None
    b: Segment | None
    cost: float


@dataclass(frozen=True, eq=False)
class TimedAlignment:
    """Iterates over its links. The arrays have one item for each link."""

    a: Tier
    b: Tier
    rows: np.ndarray  # (links, 2): a segment of each tier, or -1
    costs: np.ndarray
    same: np.ndarray  # whether the labels match
    exact: bool  # False if a cheaper alignment could not be ruled out

    @property
    def cost(self) -> float:
        """Of all the links."""
        return round(float(self.costs.sum()), 6)

    def write_textgrid(self, path: FilePath) -> None:
        """Both tiers, then the links at the times of A, and the insertions at the times of B."""
        from wfst_phon.formats.textgrid import write_textgrid

        links = [a._replace(label=f"{a.label} → {b.label if b else '_'}") for a, b, _ in self if a]
        inserted = [b._replace(label=f"_ → {b.label}") for a, b, _ in self if b and not a]
        write_textgrid({"A": [*self.a], "B": [*self.b], "links": links, "inserted": inserted}, path)

    def __len__(self) -> int:
        return len(self.costs)

    def __iter__(self) -> Iterator[TimedLink]:
        a, b = [*self.a, None], [*self.b, None]
        links = zip(self.rows.tolist(), self.costs.tolist(), strict=True)
        return (TimedLink(a[i], b[j], cost) for (i, j), cost in links)

    def __repr__(self) -> str:
        return f"<TimedAlignment: {len(self):,} links, cost {self.cost:g}>"


def align_timed(
    a: TierLike,
    b: TierLike,
    model: EditModel | None = None,
    *,
    time_weight: float = 0.5,
    max_shift: float | None = None,
    ignore_case: bool = False,
) -> TimedAlignment:
    """The cheapest links, where each costs `(1 - w) * edit cost + w * overlap cost`.

    The overlap cost is 1 for a gap, and otherwise 1 - shared time / spanned time, in which the
    shared time of segments that lie apart is negative. Ties break as in `EditModel.align`.

    Args:
        a, b: tiers, or tuples `(label, start, end)`.
        model: edit costs from the labels of a to those of b. Default: Levenshtein's.
        time_weight: w, the share of a cost that comes from the times.
        max_shift: segments with more than this many seconds between them are never linked.
        ignore_case: put labels in lower case before comparing them or asking the model.
    """
    if not isinstance(model, EditModel | None):
        raise Error(f"the model must be an EditModel or a Channel, not {type(model).__name__}")
    found = _Problem(a, b, ignore_case).solve(model or _unit_costs(), time_weight, max_shift)
    _check_spans(found.a, found.b)
    return found


def learn_timed_costs(
    pairs: Iterable[tuple[TierLike, TierLike]],
    *,
    time_weight: float = 0.5,
    max_shift: float | None = None,
    ignore_case: bool = False,
) -> EditModel:
    """Costs between two label sets: 1 - P(b | a), over the links that these same costs give.

    The first links come from unit costs, so mostly from the times. Each label counts as seen once
    more, with its own spelling in any case, which keeps a rare label from learning its accidents.
    """
    problems = [_Problem(a, b, ignore_case) for a, b in pairs]
    reads, writes = ({p.symbols[n] for p in problems for n in p.used[side]} for side in (0, 1))
    if not (reads and writes):
        raise Error("there are no segments to learn from")
    spellings = {symbol.lower(): symbol for symbol in sorted(writes)}
    prior = Counter((a, a if a in writes else spellings.get(a.lower(), a)) for a in reads)
    costs: dict[Edit, float] = dict.fromkeys(prior, 0)
    for _ in range(_ROUNDS):
        model, counts = EditModel.from_costs(costs), Counter[tuple[str | None, str | None]](prior)
        for problem in problems:
            rows = problem.solve(model, time_weight, max_shift, prove=False).rows
            symbols = np.array([*problem.symbols, None], object)
            counts.update(zip(*(symbols[side] for side in problem.linked(rows)), strict=True))
        totals = Counter[str | None]({None: 1})
        for (a, _), count in counts.items():
            totals[a] += count
        previous, costs = costs, {(a, b): 1 - n / totals[a] for (a, b), n in counts.items()}
        if costs == previous:
            break
    return EditModel.from_costs(costs)


def _symbol(label: str, ignore_case: bool) -> str:
    return nfc("␣".join((label.lower() if ignore_case else label).split())) or EMPTY


class _Problem:
    """Two tiers, with their labels as an edit model's symbols."""

    def __init__(self, a: TierLike, b: TierLike, ignore_case: bool) -> None:
        self.tiers = Tier.of(a), Tier.of(b)
        numbers: dict[str, int] = {}
        number = {
            label: numbers.setdefault(_symbol(label, ignore_case), len(numbers))
            for label in dict.fromkeys(chain(*(tier.labels for tier in self.tiers)))
        }
        self.symbols = [*numbers]
        self.ids = [np.array([*map(number.get, tier.labels)], np.int64) for tier in self.tiers]
        self.used = [set(ids.tolist()) for ids in self.ids]

    def linked(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The symbols' numbers on each side of some links, or -1."""
        return (np.append(ids, -1)[side] for ids, side in zip(self.ids, rows.T, strict=True))

    def side(self, n: int, known: set[str]) -> tuple[Batch, Side]:
        """A model prices alike all symbols that it does not know, so two stand for all of those.

        One is for those that the other tier has too, which may be copied at the cost of `_COPY`.
        """
        ids, marks = np.zeros(len(self.symbols), np.uint32), np.full(len(self.symbols), -1 - n)
        names = ["", f" only {n}", " both" if n else _COPY]
        for number in self.used[n]:
            if self.symbols[number] in known:
                ids[number] = len(names)
                names.append(self.symbols[number])
            elif number in self.used[1 - n]:
                ids[number], marks[number] = 2, number
            else:
                ids[number] = 1
        names += [_COPY] * n
        own, tier = self.ids[n], self.tiers[n]
        batch = Batch(names, names, ids[own], np.array([0, len(own)]))
        return batch, Side(batch.ids, marks[own], tier.starts, tier.ends)

    def solve(
        self, model: EditModel, time_weight: float, max_shift: float | None, prove: bool = True
    ) -> TimedAlignment:
        if not 0 <= time_weight <= 1 or not (max_shift is None or max_shift >= 0):
            raise Error("time_weight must be from 0 to 1, and max_shift at least 0")
        known = {*model.inputs, *model.outputs}
        (a, b), (reads, v), (writes, w) = self.tiers, self.side(0, known), self.side(1, known)
        tables, search = model._tables_for(Pairs(reads, writes, np.ones(1)))
        v = v._replace(ids=search.positions)
        gaps = search.gaps if len(search.gaps) else np.zeros(len(a) + 1, np.uint32)
        paths = [best_timed_path(t, v, gaps, w, time_weight, max_shift, prove) for t in tables]
        best = paths[np.argmin([p.costs.sum() for p in paths] + (1 - time_weight) * search.ends)]
        reach = min(path.reach for path in paths)
        if prove and reach < np.inf:
            log.warning(
                f"{a.source or 'the tiers'}: too long to rule out cheaper links between segments "
                f"over {reach:.3g} s apart; --max-shift {reach:.0f} or less forbids those"
            )
        takes = np.stack([best.ops != INSERT, best.ops != DELETE], axis=1)
        rows = np.where(takes, takes.cumsum(axis=0) - 1, -1)
        x, y = self.linked(rows)
        return TimedAlignment(a, b, rows, best.costs / UNIT, x == y, reach == np.inf)


def _check_spans(a: Tier, b: Tier) -> None:
    """An empty file, or times in the wrong unit, would give useless links and no error."""
    for tier in (a, b):
        if tier.source and not len(tier):
            log.warning(f"{tier.source} has no segments to align")
    if len(a) and len(b) and 0 < 5 * min(a.ends[-1], b.ends[-1]) < max(a.ends[-1], b.ends[-1]):
        ends = " and ".join(f"{t.source or 'a tier'} at {t.ends[-1]:.10g} s" for t in (a, b))
        log.warning(f"the annotations end far apart, {ends}; is --unit-a or --unit-b needed?")
