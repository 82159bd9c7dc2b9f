"""Scoring syllable boundaries against a reference."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.formats.syllables import without_boundaries
from wfst_phon.syllables.corpus import TranscriptionsLike, as_transcriptions, with_stresses
from wfst_phon.syllables.phones import Phones


class SyllableScores(NamedTuple):
    """Shares are from 0 to 1."""

    words: int
    word_accuracy: float  # every boundary is right
    syllable_accuracy: float  # of the reference's syllables, those found with both ends right
    polysyllable_accuracy: float  # word accuracy where the reference has a boundary


def score_syllables(gold: TranscriptionsLike, system: TranscriptionsLike) -> SyllableScores:
    """Compares line by line, passing over blank lines and headers. The phones must agree."""
    sides = as_transcriptions(gold), as_transcriptions(system)
    rows = [np.flatnonzero((side.phones.lengths > 0) & ~side.headings) for side in sides]
    size = len(rows[0])
    if size != len(rows[1]) or not size:
        raise Error(f"{sides[0].source} has {size:,} words, and the system {len(rows[1]):,}")
    both = [side.phones.take(some).normalized() for side, some in zip(sides, rows, strict=True)]
    phones, begins = without_boundaries(Batch.concatenate(both))
    which = phones.distinct()[1]
    for row in np.flatnonzero(which[:size] != which[size:])[:1]:
        raise sides[1].error(
            rows[1][row], f"the phones differ from {sides[0].source}, line {rows[0][row] + 1}"
        )
    right, found = with_stresses(phones, begins, Phones.guess(phones.forms)).reshape(2, -1)
    word = np.repeat(np.arange(size), phones.lengths[:size])
    correct = np.bincount(word, right != found, size) == 0
    long = np.bincount(word, right, size) > 0
    syllable = np.cumsum(right | (np.diff(word, prepend=-1) > 0)) - 1
    spoilt = np.zeros(syllable.max(initial=0) + 1, np.bool_)
    spoilt[syllable[right != found]] = spoilt[syllable[right & ~found] - 1] = True
    shares = correct, ~spoilt, correct[long] if long.any() else correct
    return SyllableScores(size, *(float(share.mean()) for share in shares))
