"""A tier: labelled stretches of one recording, as every reader of annotations returns them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error, excerpt, log
from wfst_phon.core.symbols import nfc

NOISE = 1e-3  # seconds: a smaller overlap comes from rounding
MAX_TIME = 1e15
_PHONES = re.compile(r"phones?|phonetic|mau", re.IGNORECASE)


class Segment(NamedTuple):
    label: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Tier:
    """Segments in order of time, in seconds. Make one with `of` or `read_tier`."""

    labels: list[str]
    starts: np.ndarray
    ends: np.ndarray
    source: str = ""

    @classmethod
    def of(cls, segments: "TierLike") -> "Tier":
        """From tuples `(label, start, end)`."""
        if isinstance(segments, Tier):
            return segments
        try:
            rows = [
                (str.__str__(label), float(start), float(end)) for label, start, end in segments
            ]
        except (TypeError, ValueError):
            raise Error("a segment is a label, a start and an end") from None
        times = np.array([row[1:] for row in rows]).reshape(-1, 2)
        return checked_tier([row[0] for row in rows], times, "", lambda n: f"segment {n + 1}")

    def without(self, labels: Iterable[str]) -> "Tier":
        unwanted = {*map(nfc, labels)}
        rows = [n for n, label in enumerate(self.labels) if nfc(label) not in unwanted]
        return Tier([self.labels[n] for n in rows], self.starts[rows], self.ends[rows], self.source)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Segment]:
        return map(Segment, self.labels, self.starts.tolist(), self.ends.tolist())

    def __repr__(self) -> str:
        return f"<Tier: {len(self):,} segments>"


TierLike = Tier | Iterable[Sequence]


def checked_tier(
    labels: list[str],
    times: np.ndarray,
    source: str,
    place: Callable[[int], str],
    noise: float = NOISE,
) -> Tier:
    """Sorts segments, given a row `(start, end)` for each. `place` says where one came from."""

    def named(n: int) -> str:
        return f"{excerpt(labels[n])} ({times[n, 0]:.10g} to {times[n, 1]:.10g} s)"

    def error(n: int, message: str) -> Error:
        return Error(f"{source}, {place(n)}: {named(n)} {message}".removeprefix(", "))

    for n in np.flatnonzero(~(np.abs(times) <= MAX_TIME).all(axis=1))[:1]:
        raise error(n, "has an impossible time")
    for n in np.flatnonzero(times[:, 1] < times[:, 0] - min(noise, NOISE))[:1]:
        raise error(n, "ends before it starts; the times must be an onset and an offset")
    starts = times[:, 0].round(9) + 0.0
    ends = np.maximum(times[:, 1].round(9), starts)
    # By the middle, since noise may put the start of an instant after that of the next segment.
    order = np.argsort(starts + ends if noise < np.inf else starts, kind="stable")
    starts, ends = starts[order], ends[order]
    for n in np.flatnonzero(starts[1:] < ends[:-1] - noise)[:1]:
        other = f"{named(order[n])}, {place(order[n])}"
        raise error(order[n + 1], f"overlaps {other}; correct one of the times")
    starts = np.maximum.accumulate(starts)
    return Tier([labels[n] for n in order.tolist()], starts, np.maximum(starts, ends), source)


def choose_tier(names: Sequence[str], wanted: str | int | None, source: str) -> int:
    """A tier by its name or its number from 1. By default the only one, or that of phones."""
    if wanted is None:
        fits = [n for n, name in enumerate(names) if len(names) == 1 or _PHONES.fullmatch(name)]
        if len(fits) == 1 < len(names):
            log.warning(f"reading the tier {names[fits[0]]!r}; --tier chooses another")
    else:
        fits = [n for n, name in enumerate(names) if nfc(name) == nfc(str(wanted))]
        fits = fits or [n for n in range(len(names)) if str(n + 1) == str(wanted)]
    if len(fits) == 1:
        return fits[0]
    if not names:
        raise Error(f"{source} has no tier with times")
    problem = "several tiers" if wanted is None else f"{len(fits) or 'no'} tiers named {wanted!r}"
    listed = ", ".join(f"{n} {excerpt(name)}" for n, name in enumerate(names, 1))
    raise Error(
        f"{source} has {problem.replace('no tiers', 'no tier')}; "
        f"give --tier-a or --tier-b a name or number from: {listed}"
    )
