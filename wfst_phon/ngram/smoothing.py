"""Smoothing methods, each reduced to what it takes from a count and adds to a history's total.

See Chen and Goodman (1998), "An empirical study of smoothing techniques for language modeling".
"""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error

METHODS = (
    "kneser-ney",
    "original-kneser-ney",
    "witten-bell",
    "good-turing",
    "absolute",
    "additive",
)
_SLICE = 1 << 20  # counts that are tallied at a time
_FALLBACK = [0.5, 1.0, 1.5]  # what KenLM's --discount_fallback uses


class Smoothing(NamedTuple):
    """How to estimate one order."""

    method: str = "kneser-ney"
    interpolate: bool = True
    min_count: int = 1
    discount: float | None = None  # the constant of absolute and additive smoothing
    max_count: int = 7  # the largest count that Good-Turing discounts

    def check(self) -> None:
        if self.method not in METHODS:
            raise Error(f"smoothing is one of {', '.join(METHODS)}; not {self.method!r}")
        if self.discount is None:
            return
        if self.method not in ("absolute", "additive"):
            raise Error(f"a discount is for absolute or additive smoothing, not {self.method}")
        if not 0 <= self.discount <= (1 if self.method == "absolute" else 1e9):
            raise Error(f"{self.method} smoothing cannot use a discount of {self.discount:g}")


class Discounts(NamedTuple):
    """p = (count - taken[count]) / (total + per_follower * followers + added)."""

    taken: list[float]  # from count 1; the last serves all larger counts
    per_follower: float = 0.0
    added: float = 0.0
    fallback: str = ""  # what was used, if the method's own discounts were undefined


def discounts(smoothing: Smoothing, counts: np.ndarray, words: int) -> Discounts:
    """From the counts of one order's n-grams, and the number of words that can be predicted."""
    method, constant = smoothing.method, smoothing.discount
    if method == "witten-bell":
        return Discounts([0.0], per_follower=1.0)
    if method == "additive":
        constant = 1.0 if constant is None else constant
        return Discounts([0.0 if smoothing.interpolate else -constant], added=constant * words)
    if constant is not None:
        return Discounts([constant])
    most = max(smoothing.max_count, 3) + 2
    parts = np.array_split(counts, len(counts) // _SLICE + 1)
    n = np.sum([np.bincount(np.minimum(p, most), minlength=most + 1) for p in parts], 0).tolist()
    if method == "good-turing":
        return _good_turing(n, smoothing.max_count)
    wanted = 3 if method == "kneser-ney" else 1
    if all(n[1 : wanted + 2]):
        y = n[1] / (n[1] + 2 * n[2])
        taken = [k - (k + 1) * y * n[k + 1] / n[k] for k in range(1, wanted + 1)]  # D1 is Y
        if min(taken) > 0:
            return Discounts(taken)
    taken = _FALLBACK[:wanted]
    return Discounts(taken, fallback=", ".join(f"{value:g}" for value in taken))


def _good_turing(n: list[int], top: int) -> Discounts:
    """Katz's discounts for counts up to `top`. Any that is out of range is left at 0."""
    wanted, taken = top, []
    while top and not (n[1] and n[top + 1]):
        top -= 1
    for k in range(1, top + 1):
        common = (top + 1) * n[top + 1] / n[1]
        ratio = (k + 1) * n[k + 1] / (k * n[k]) if n[k] else 1.0
        share = (ratio - common) / (1 - common) if common != 1 else 0.0
        taken.append(k * (1 - share) if ratio <= 1 and 3e-6 < share <= 1 else 0.0)
    undefined = wanted > 1 and not any(taken)
    return Discounts([*taken, 0.0], fallback="no discounts" if undefined else "")
