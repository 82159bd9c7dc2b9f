"""Looking words up in a lexicon, before any is guessed."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import nfc
from wfst_phon.lexicon.model import Lexicon

_INDEXES: WeakKeyDictionary[Lexicon, tuple[dict[str, list[int]], dict[str, str]]] = (
    WeakKeyDictionary()
)


def look_up(words: list[str], lexicon: Lexicon | None) -> dict[int, list[int]]:
    """By row, the entries of each word that has any, the likeliest first.

    Another case serves if a word's own is missing.
    """
    if lexicon is None:
        return {}
    if lexicon not in _INDEXES:
        _INDEXES[lexicon] = _index(lexicon)
    entries, cased = _INDEXES[lexicon]
    found = (entries.get(w) or entries.get(cased.get(w.lower(), "")) for w in map(nfc, words))
    return {row: own for row, own in enumerate(found) if own}


def shares(lexicon: Lexicon, entries: list[int]) -> list[float]:
    """The probabilities of one word's entries."""
    costs = [lexicon.costs.item(entry) for entry in entries]
    odds = [math.exp(costs[0] - cost) for cost in costs]
    total = sum(odds)
    return [own / total for own in odds]


def _index(lexicon: Lexicon) -> tuple[dict[str, list[int]], dict[str, str]]:
    if lexicon.words is None:
        raise Error("the lexicon has no words to look up; put a tab between each and its phones")
    entries: dict[str, list[int]] = {}
    for entry in np.argsort(lexicon.costs, kind="stable").tolist():
        entries.setdefault(nfc(lexicon.words[entry]), []).append(entry)
    entries.pop("", None)
    return entries, {word.lower(): word for word in sorted(entries)}  # lower case sorts last
