"""Scoring pronunciations against a dictionary."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Symbols, symbols_of
from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import nfc
from wfst_phon.edit.model import EditModel

Entries = Mapping[str, Symbols] | Iterable[tuple[str, Symbols]]


class PronunciationScores(NamedTuple):
    """Shares are from 0 to 1."""

    words: int
    missing: int  # words that the system did not pronounce, which count as wrong
    word_error: float  # the system's first pronunciation is none of the word's
    phone_error: float  # edits from that to the nearest of them, over the phones in those
    top_error: float  # none of the system's pronunciations is among the word's


def score_pronunciations(gold: Entries, system: Entries) -> PronunciationScores:
    """Both hold `(word, phones)`, in any order. The system's other words are ignored."""
    truth, guesses = _by_word(gold), _by_word(system)
    if truth.keys().isdisjoint(guesses):
        raise Error("the system pronounces none of the reference's words; check their spelling")
    pairs = [(guesses.get(word, [[]])[0], phones) for word, own in truth.items() for phones in own]
    edits, lengths = (
        EditModel.from_costs().distance_many(pairs),
        np.array([len(w) for _, w in pairs]),
    )
    owners = np.repeat(np.arange(len(truth)), [*map(len, truth.values())])
    nearest = np.lexsort((-lengths, edits, owners))[np.searchsorted(owners, np.arange(len(truth)))]
    unfound = [not any(guess in own for guess in guesses.get(w, ())) for w, own in truth.items()]
    return PronunciationScores(
        len(truth),
        len(truth.keys() - guesses),
        float((edits[nearest] > 0).mean()),
        float(edits[nearest].sum() / max(lengths[nearest].sum(), 1)),
        float(np.mean(unfound)),
    )


def _by_word(entries: Entries) -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for word, phones in entries.items() if isinstance(entries, Mapping) else entries:
        symbols = symbols_of(phones, "space") if isinstance(phones, str) else phones
        found.setdefault(nfc("".join(word.split())), []).append([*map(nfc, symbols)])
    return found
