"""How well two annotations agree, in labels and in boundaries."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wfst_phon.timed.alignment import TimedAlignment


class TimedSummary(NamedTuple):
    """Each match or substitution has two boundary errors: at its starts and at its ends.

    The figures on boundaries are None if there is no such link.
    """

    recordings: int
    matches: int
    substitutions: int
    insertions: int
    deletions: int
    cost: float
    boundaries: int
    mean_error_ms: float | None = None
    median_error_ms: float | None = None
    within_10_ms: float | None = None  # shares, from 0 to 1
    within_20_ms: float | None = None
    within_50_ms: float | None = None


def summarize_timed(alignments: TimedAlignment | Iterable[TimedAlignment]) -> TimedSummary:
    """Counts the links of each kind, and measures the boundary errors, over all recordings."""
    counts, parts, cost = np.zeros(5, np.int64), [np.empty(0)], 0.0
    for found in [alignments] if isinstance(alignments, TimedAlignment) else alignments:
        missing = found.rows < 0
        i, j = found.rows[~missing.any(axis=1)].T
        counts += [1, found.same.sum(), len(i) - found.same.sum(), *missing.sum(axis=0)]
        parts += [found.a.starts[i] - found.b.starts[j], found.a.ends[i] - found.b.ends[j]]
        cost += found.cost
    errors = (1000 * np.abs(np.concatenate(parts))).round(5)  # so that 0.31 - 0.3 is within 10 ms
    summary: list = [*counts.tolist(), round(cost, 6), len(errors)]
    if len(errors):
        summary += [round(float(average(errors)), 3) for average in (np.mean, np.median)]
        summary += [float((errors <= limit).mean()) for limit in (10, 20, 50)]
    return TimedSummary(*summary)
