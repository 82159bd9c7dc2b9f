"""Scoring alignments against a reference."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.symbols import nfc


class AlignmentScores(NamedTuple):
    """Shares are from 0 to 1. A link to a gap is a link like any other."""

    pairs: int
    exact: float  # alignments equal to the reference
    link_precision: float
    link_recall: float
    link_f1: float


def score_alignments(gold: PairsLike, system: PairsLike, *, gap: str = "_") -> AlignmentScores:
    """Compares two paddings of the same pairs, in the same order. Empty pairs are passed over."""
    numbers = {"": 0, nfc(gap): 0}
    truth, guess = (_Links(Pairs.of(pairs), numbers) for pairs in (gold, system))
    name = truth.pairs.source or "the reference"
    if len(truth.rows) == 0:
        raise Error(f"{name} holds no alignments")
    if len(truth.rows) != len(guess.rows):
        raise Error(
            f"{name} has {len(truth.rows):,} alignments and {guess.pairs.source or 'the system'} "
            f"{len(guess.rows):,}; both must hold the same pairs, in the same order"
        )
    for expected, found in zip(truth.sides, guess.sides, strict=True):
        row = _first_difference(expected, found)
        if row is not None:
            raise guess.pairs.error(
                guess.rows[row], f"without its gaps, this is not the pair that {name} has there"
            )
    hits = np.isin(truth.links, guess.links, assume_unique=True)
    missed = np.bincount(truth.owner, ~hits, len(truth.rows))
    same = (missed == 0) & (truth.lengths == guess.lengths)
    # Equal sets of links may still put a deletion and an insertion in another order.
    moved = truth.links[same[truth.owner]] != guess.links[same[guess.owner]]
    same[truth.owner[same[truth.owner]][moved]] = False
    right, wanted, given = int(hits.sum()), len(truth.links), len(guess.links)
    return AlignmentScores(
        len(same), float(same.mean()), right / given, right / wanted, 2 * right / (given + wanted)
    )


class _Links:
    """Padded pairs, with each link as a number made from its two positions in the whole file."""

    def __init__(self, pairs: Pairs, numbers: dict[str, int]) -> None:
        uneven = np.flatnonzero(pairs.v.lengths != pairs.w.lengths)
        if len(uneven):
            raise pairs.error(uneven[0], "the two sides differ in length; pad them with gaps")
        v, w = (
            np.array([numbers.setdefault(form, len(numbers)) for form in side.forms])[side.ids]
            for side in (pairs.v, pairs.w)
        )
        real = (v > 0) | (w > 0)  # rows cut from a multiple alignment may link two gaps
        v, w, row = v[real], w[real], np.repeat(np.arange(len(pairs)), pairs.v.lengths)[real]
        self.pairs = pairs
        self.rows, self.owner, self.lengths = np.unique(
            row, return_inverse=True, return_counts=True
        )
        self.links = (np.cumsum(v > 0) * (v > 0)) << 32 | np.cumsum(w > 0) * (w > 0)
        self.sides = [
            Batch(
                [],
                [],
                ids[ids > 0],
                offsets_of(np.bincount(self.owner[ids > 0], None, len(self.rows))),
            )
            for ids in (v, w)
        ]


def _first_difference(one: Batch, other: Batch) -> int | None:
    shared = min(len(one.ids), len(other.ids))
    places = np.flatnonzero(one.ids[:shared] != other.ids[:shared])[:1]
    rows = [
        *(np.searchsorted(one.offsets, places, "right") - 1),
        *np.flatnonzero(one.lengths != other.lengths)[:1],
    ]
    return int(min(rows)) if rows else None
