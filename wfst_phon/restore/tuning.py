"""What both kinds of model do in training: hold text out, teach the evidence, and tune weights."""

from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error

METHODS = ("evidence", "ngram", "recipe")
MIN_HELD_OUT = 2000  # tokens; fewer would tune to noise, so the starting weights are kept
LAST_PACE = (0.3, 0.0)  # for the held-out text, which is learned once tuning is done

_STRETCH = 300
_HELD_OUT = 50_000


def check_method(method: str) -> str:
    if method not in METHODS:
        raise Error(f"method is evidence, ngram or recipe, not {method!r}")
    return method


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not (isinstance(size, Integral) and size >= 1):
            raise Error(f"{name} must be a whole number from 1 up, not {size!r}")


def held_out(sentence_starts: np.ndarray, size: int) -> np.ndarray:
    """Marks tokens for tuning: evenly spaced runs of whole sentences, a twentieth at most."""
    period = max(20, size // _HELD_OUT)
    chosen = sentence_starts // _STRETCH % period == period // 2
    held = np.repeat(chosen, np.diff(sentence_starts, append=size))
    return held & (MIN_HELD_OUT <= held.sum() <= size // 2)


def kept(batch: Batch, wanted: np.ndarray) -> Batch:
    """The wanted tokens. A row ends where it did before, and wherever tokens were left out."""
    places = np.flatnonzero(wanted)
    cuts = np.searchsorted(places, batch.offsets), np.flatnonzero(np.diff(places) > 1) + 1
    return batch.with_ids(batch.ids[places], np.unique(np.concatenate(cuts)))


def paces(examples: int) -> list[tuple[float, float]]:
    """Each pass's first and last step size. Small texts get more passes."""
    passes = int(np.clip(round(2000 / examples**0.5), 4 if examples < 2e6 else 3, 40))
    return [(1 - done / passes, 1 - (done + 1) / passes) for done in range(passes)]


def table_rows(examples: int, most: int) -> int:
    return int(np.clip(examples, min(1 << 13, most), most))


def tuned(
    score: Callable[[tuple[float, ...]], float], start: Sequence[float], steps: Sequence[float]
) -> tuple[tuple[float, ...], float]:
    """The best weights within three steps of `start`, and their score.

    One weight is set at a time. Scores are noisy, so each is smoothed with its neighbours.
    """
    score, best = cache(score), tuple(start)
    axes = np.flatnonzero(steps).tolist()
    for axis in axes[::-1] + (axes[1:] if steps[0] else []):
        values = (round(start[axis] + steps[axis] * far, 6) for far in range(-4, 5))
        trials = [(*best[:axis], value, *best[axis + 1 :]) for value in values]
        smoothed = np.convolve([*map(score, trials)], [1, 2, 1], "valid")
        best = trials[1 + int(np.argmax(smoothed - 1e-9 * np.abs(np.arange(-3, 4))))]
    return best, score(best)
