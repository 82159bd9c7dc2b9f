"""Looking words up in a lexicon, before any is guessed."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from wfst_phon.core.arrays import soft_minima
from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import nfc
from wfst_phon.lexicon.model import Lexicon

Variants = list[tuple[tuple[str, ...], float]]  # phones and their probability, the likeliest first

_INDEXES: WeakKeyDictionary[Lexicon, tuple[dict[str, list[int]], dict[str, str]]] = (
    WeakKeyDictionary()
)


def look_up(words: Sequence[str], lexicon: Lexicon) -> dict[int, Variants]:
    """The entries of each word that has any, by its index. Another case serves if its own lacks."""
    if lexicon not in _INDEXES:
        _INDEXES[lexicon] = _index(lexicon)
    entries, cased = _INDEXES[lexicon]
    rows, found = [], []
    for row, word in enumerate(map(nfc, words)):
        own = entries.get(word) or entries.get(cased.get(word.lower(), ""), [])
        rows += [row] * len(own)
        found += own
    owners, costs = np.array(rows, np.int64), lexicon.costs[found]
    shares = np.exp(soft_minima(owners, costs, len(words))[owners] - costs)
    known = defaultdict(list)
    for row, phones, share in zip(
        rows, lexicon.entries.take(np.array(found, np.int64)), shares.tolist(), strict=True
    ):
        known[row].append((tuple(phones), share))
    return known


def _index(lexicon: Lexicon) -> tuple[dict[str, list[int]], dict[str, str]]:
    if lexicon.words is None:
        raise Error("the lexicon has no words to look up; put a tab between each and its phones")
    entries = defaultdict(list)
    for entry in np.argsort(lexicon.costs, kind="stable").tolist():
        entries[nfc(lexicon.words[entry])].append(entry)
    entries.pop("", None)
    return entries, {word.lower(): word for word in sorted(entries)}  # lower case sorts last
