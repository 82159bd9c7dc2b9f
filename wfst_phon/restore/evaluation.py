"""Scoring restored punctuation and case against a reference."""

from typing import NamedTuple, Self

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.restore.characters import folded, plain
from wfst_phon.restore.gaps import MARKS, Gaps, check_marks
from wfst_phon.restore.tokens import Lines, Orthography, chunked


class Hits(NamedTuple):
    reference: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: np.ndarray, wanted: np.ndarray, found: np.ndarray) -> Self:
        hits, reference, output = (
            int(np.count_nonzero(a)) for a in (right & wanted, wanted, found)
        )
        shares = (hits / max(output, 1), hits / max(reference, 1))
        return cls(reference, *shares, 2 * hits / max(reference + output, 1))


class PunctuationScores(NamedTuple):
    words: int
    overall: Hits
    marks: dict[str, Hits]


class CaseScores(NamedTuple):
    tokens: int
    accuracy: float
    precision: float
    recall: float
    f1: float


def mark_hits(gold: np.ndarray, system: np.ndarray) -> Hits:
    return Hits.of(gold == system, gold > 0, system > 0)


def score_punctuation(gold: Lines, system: Lines, *, marks: str = MARKS) -> PunctuationScores:
    """A hit is the same mark after the same word; of several marks, the last counts.

    Either text may be raw or tokenised. Case, line breaks and other symbols do not matter.
    """
    marks = check_marks(marks)
    texts = chunked(gold), chunked(system)
    spelling, tokenized = Orthography.learn(texts[0])
    # An output with few marks would look raw, so it is taken as it is if its words then agree.
    wanted = Gaps.of(spelling.tokenize(texts[0], tokenized), marks)
    found = Gaps.of(spelling.tokenize(texts[1], tokenized), marks)
    if _first_difference(wanted.words, found.words, ".") is not None:
        wanted, found = (Gaps.of(spelling.tokenize(text), marks) for text in texts)
    _check_same(wanted.words, found.words, ".")
    right = wanted.marks == found.marks
    each = {m: Hits.of(right, wanted.marks == n, found.marks == n) for n, m in enumerate(marks, 1)}
    return PunctuationScores(len(right), mark_hits(wanted.marks, found.marks), each)


def score_case(gold: Lines, system: Lines) -> CaseScores:
    """Accuracy is over all tokens, marks included. For F1, a token with a capital is a positive."""
    texts = chunked(gold), chunked(system)
    spelling, tokenized = Orthography.learn(texts[0])
    tokenized = tokenized and _first_difference(*texts) is None
    wanted, found = (spelling.tokenize(text, tokenized).batch for text in texts)
    _check_same(wanted, found)
    names = [np.array([*map(plain, side.spellings)], object) for side in (wanted, found)]
    right = names[0][wanted.ids] == names[1][found.ids]
    capitals = (
        np.array([token != token.lower() for token in side.spellings])[side.ids]
        for side in (wanted, found)
    )
    return CaseScores(len(right), float(right.mean()), *Hits.of(right, *capitals)[1:])


def _first_difference(gold: Batch, system: Batch, ignored: str = "") -> int | None:
    shared = min(len(gold.ids), len(system.ids))
    wanted, found = (
        np.array([folded(s).rstrip(ignored) for s in side.spellings], object)[side.ids[:shared]]
        for side in (gold, system)
    )
    for place in np.flatnonzero(wanted != found)[:1]:
        return int(place)
    return None if len(gold.ids) == len(system.ids) else shared


def _check_same(gold: Batch, system: Batch, ignored: str = "") -> None:
    if not len(gold.ids):
        raise Error("the reference has no words")
    if (place := _first_difference(gold, system, ignored)) is None:
        return
    wanted, found = (
        f"has {excerpt(side.spellings[side.ids[place]])} in line "
        f"{np.searchsorted(side.offsets, place, 'right')}"
        if place < len(side.ids)
        else "has ended"
        for side in (gold, system)
    )
    raise Error(f"the reference {wanted} where the output {found}; both must have the same words")
