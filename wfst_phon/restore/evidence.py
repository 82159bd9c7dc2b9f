"""Outside evidence: a small classifier that looks at the tokens on both sides of a place.

Each token has a few traits, such as its spelling and its suffix, as hashes. A template picks up to
three traits from the window. Each template's hash selects a row of one table; the rows are summed,
and a rectifier and one linear layer give a score for each class.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wfst_phon.core.jit import helper, i64, kernel, scramble, u
from wfst_phon.core.model_file import Contents

REACH = 4  # tokens on either side
WIDTH = 16  # numbers in a row of the table
BOUNDARY = 2  # as a first trait: the place before this token also sees the pairs of tokens so far
_PAIRS = 24  # but no more than these

Template = Sequence[tuple[int, int]]  # each part is a trait's column, and a distance

_TABLE_RATE, _WEIGHT_RATE = np.float32(0.04), np.float32(0.0008)
_DROPOUT = 0.1
_STEP = 1 << 18  # examples between two looks at Ctrl-C


@dataclass(frozen=True, eq=False)
class Evidence:
    templates: np.ndarray  # (templates, 3) places in the window; 0 is an unused part
    table: np.ndarray  # (rows, WIDTH) int8
    weights: np.ndarray  # (classes, WIDTH) float32

    def costs(self, traits: np.ndarray, segments: np.ndarray, places: np.ndarray) -> np.ndarray:
        """For each place and class, the log odds against it beside the best class.

        `traits` is (tokens, columns) uint32. A window sees only tokens of its own segment.
        """
        found = np.empty((len(places), len(self.weights)), np.float32)
        parts = self.templates, self.table.view(np.uint64), self.weights
        _score(traits, segments, places, *parts, *_scratch(traits, self.templates), found)
        return found

    def to_saved(self) -> Contents:
        return {}, {"templates": self.templates, "table": self.table, "weights": self.weights}

    @classmethod
    def from_saved(cls, arrays: dict[str, np.ndarray], columns: int, classes: int) -> Self:
        templates, table, weights = (
            np.ascontiguousarray(arrays[name].astype(dtype, casting="safe", copy=False))
            for name, dtype in (("templates", np.uint32), ("table", np.int8), ("weights", "f4"))
        )
        if not (
            templates.shape[1:] == (3,)
            and len(templates) + _PAIRS <= 256  # or sums of bytes would overflow
            and templates.max() < _window_size(columns)
            and table.shape[1:] == (WIDTH,)
            and len(table) > 0
            and weights.shape == (classes, WIDTH)
            and np.abs(weights).max() < 1e6
        ):
            raise ValueError("inconsistent evidence")
        return cls(templates, table, weights)


class Learner:
    """Stochastic gradient descent with dropout."""

    def __init__(
        self, templates: Sequence[Template], columns: int, classes: int, rows: int
    ) -> None:
        self.templates = np.zeros((len(templates), 3), np.uint32)
        for row, template in zip(self.templates, templates, strict=True):
            row[: len(template)] = [1 + (REACH + far) * columns + trait for trait, far in template]
        self.random = np.random.default_rng(0)
        self.table = (self.random.random((rows, WIDTH), np.float32) - 0.5) * np.float32(0.05)
        self.weights = self.random.normal(0, 0.3, (classes, WIDTH)).astype(np.float32)

    def learn(
        self,
        traits: np.ndarray,
        segments: np.ndarray,
        places: np.ndarray,
        labels: np.ndarray,
        pace: tuple[float, float],
    ) -> None:
        """One pass over `places`, with a step size that goes from `pace[0]` to `pace[1]`."""
        order = self.random.permutation(len(places))
        places, labels = places[order], labels[order]
        paces = np.linspace(*pace, len(places), dtype=np.float32)
        dice = self.random.integers(1 << 63, size=len(places), dtype=np.uint64)
        state = self.templates, self.table, self.weights
        more = np.empty(len(self.weights), np.float32), np.empty(WIDTH, np.float32)
        scratch = *_scratch(traits, self.templates), *more
        for start in range(0, len(places), _STEP):
            part = slice(start, start + _STEP)
            _learn(
                traits,
                segments,
                places[part],
                labels[part],
                paces[part],
                dice[part],
                *state,
                *scratch,
            )

    def evidence(self) -> Evidence:
        unit = np.float32(max(self.table.max(), -self.table.min()) / 127)
        table = np.rint(self.table / unit).astype(np.int8)
        return Evidence(self.templates, table, self.weights * unit * np.float32(1 - _DROPOUT))


def _window_size(columns: int) -> int:
    return 1 + (2 * REACH + 1) * columns


def _scratch(
    traits: np.ndarray, templates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    window = np.zeros(_window_size(traits.shape[1]), np.uint64)
    return window, np.empty(len(templates) + _PAIRS, np.uint64), np.empty(WIDTH, np.float32)


@helper
def _row(template: int, a: int, b: int, c: int, size: int) -> int:
    digest = scramble(scramble(scramble(u(template) << u(32) ^ a) ^ b) ^ c)
    return (digest >> u(32)) * u(size) >> u(32)


@helper
def _find_rows(
    traits: np.ndarray,
    segments: np.ndarray,
    place: int,
    templates: np.ndarray,
    size: int,
    window: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Fills `rows`, and returns how many it found."""
    at = 1
    for other in range(place - REACH, place + REACH + 1):
        inside = 0 <= other < len(segments) and segments[u(other)] == segments[u(place)]
        for column in range(traits.shape[1]):
            window[u(at)] = traits[u(other), column] if inside else 1
            at += 1
    count = len(templates)
    for number in range(count):
        a, b, c = templates[number, 0], templates[number, 1], templates[number, 2]
        rows[number] = _row(number + 1, window[a], window[b], window[c], size)
    if window[1 + (REACH + 1) * traits.shape[1]] == BOUNDARY:
        for other in range(max(place - _PAIRS, 0), place):
            if segments[other] == segments[place]:
                rows[count] = _row(i64(0), u(traits[other, 0]), u(traits[other + 1, 0]), u(0), size)
                count += 1
    return count


@helper
def _add_rows(table: np.ndarray, rows: np.ndarray, count: int, hidden: np.ndarray) -> None:
    """Sums rows of signed bytes, given as 64-bit words, with four 16-bit sums to a register."""
    for word in range(WIDTH // 8):
        even = odd = u(0)
        for number in range(count):
            raised = table[rows[u(number)], word] ^ u(0x8080808080808080)  # each byte plus 128
            even += raised & u(0x00FF00FF00FF00FF)
            odd += raised >> u(8) & u(0x00FF00FF00FF00FF)
        for lane in range(8):
            total = (odd if lane % 2 else even) >> u(lane // 2 * 16) & u(0xFFFF)
            hidden[8 * word + lane] = i64(total) - 128 * count


@helper
def _forward(weights: np.ndarray, hidden: np.ndarray, scores: np.ndarray) -> None:
    """Rectifies `hidden`, and leaves each class's distance below the best in `scores`."""
    for unit in range(WIDTH):
        hidden[unit] = max(hidden[unit], np.float32(0))
    best = np.float32(-np.inf)
    for label in range(len(weights)):
        total = np.float32(0)
        for unit in range(WIDTH):
            total += hidden[unit] * weights[label, unit]
        scores[label], best = total, max(best, total)
    for label in range(len(weights)):
        scores[label] = best - scores[label]


@kernel
def _score(
    traits: np.ndarray,
    segments: np.ndarray,
    places: np.ndarray,
    templates: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    window: np.ndarray,
    rows: np.ndarray,
    hidden: np.ndarray,
    found: np.ndarray,
) -> None:
    for number in range(len(places)):
        count = _find_rows(traits, segments, places[number], templates, len(table), window, rows)
        _add_rows(table, rows, count, hidden)
        _forward(weights, hidden, found[number])


@kernel
def _learn(
    traits: np.ndarray,
    segments: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    paces: np.ndarray,
    dice: np.ndarray,
    templates: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    window: np.ndarray,
    rows: np.ndarray,
    hidden: np.ndarray,
    errors: np.ndarray,
    slope: np.ndarray,
) -> None:
    for number, place in enumerate(places):
        count = _find_rows(traits, segments, place, templates, len(table), window, rows)
        kept, die = 0, dice[number]
        for row in rows[:count]:  # dropout: no template may be relied on
            die = die * u(6364136223846793005) + u(1)
            rows[kept] = row
            kept += die >> u(56) >= u(_DROPOUT * 256)
        for unit in range(WIDTH):
            hidden[unit] = 0
        for row in rows[:kept]:
            for unit in range(table.shape[1]):
                hidden[unit] += table[row, unit]
        _forward(weights, hidden, errors)
        total = np.float32(0)
        for label in range(len(weights)):
            errors[label] = math.exp(-errors[label])
            total += errors[label]
        if errors[labels[number]] > 0.998 * total:  # nothing to learn
            continue
        for unit in range(WIDTH):
            slope[unit] = 0
        for label in range(len(weights)):
            error = errors[label] / total - np.float32(label == labels[number])
            step = error * paces[number] * _WEIGHT_RATE
            for unit in range(table.shape[1]):
                slope[unit] += error * weights[label, unit]
                weights[label, unit] -= step * hidden[unit]
        for unit in range(WIDTH):
            slope[unit] *= np.float32(hidden[unit] > 0) * paces[number] * _TABLE_RATE
        for row in rows[:kept]:
            for unit in range(table.shape[1]):
                table[row, unit] -= slope[unit]
