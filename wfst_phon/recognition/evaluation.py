"""Scoring recognised words against a reference."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.symbols import nfc


class RecognitionScores(NamedTuple):
    """Shares are from 0 to 1."""

    tokens: float
    error: float  # with each line weighted by its count
    type_error: float  # with each line counting once
    floor: float  # the error if each observed form were given its commonest word in the reference


def score_recognition(gold: PairsLike, system: Iterable[str]) -> RecognitionScores:
    """Compares words with `(word, observed[, count])`, in order. Blank lines are passed over."""
    pairs = Pairs.of(gold)
    system = list(system)
    for line, guess in enumerate(system, 1):
        if "\t" in guess.strip():
            raise Error(f"the system's line {line} has several columns; give one word a line")
    guesses = [nfc(" ".join(guess.split())) for guess in system if guess.strip()]
    rows = zip(pairs.v.normalized(), pairs.w.normalized(), pairs.counts.tolist(), strict=True)
    truth = [(" ".join(word), tuple(form), count) for word, form, count in rows if form]
    if len(truth) != len(guesses):  # the system may not have been given a header row
        truth = [row for row in truth if row[2]]
    name = pairs.source or "the reference"
    if len(truth) != len(guesses) or not pairs.counts.any():
        raise Error(
            f"{name} has {len(truth):,} observations, and the system {len(guesses):,} words"
        )
    counts: Counter = Counter()
    for word, form, count in truth:
        counts[form, word] += count
    commonest = {form: count for (form, _), count in reversed(counts.most_common())}
    wrong = [n for (word, _, n), guess in zip(truth, guesses, strict=True) if n and word != guess]
    tokens, lines = counts.total(), sum(count > 0 for _, _, count in truth)
    return RecognitionScores(
        tokens, sum(wrong) / tokens, len(wrong) / lines, 1 - sum(commonest.values()) / tokens
    )
