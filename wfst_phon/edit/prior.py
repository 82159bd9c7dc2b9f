"""What an edit model expects of a symbol before, or apart from, the symbol's own counts.

A symbol may stay itself, become a relative (t, tʰ and T share a base letter), be deleted, or become
any vowel, consonant or other sign. The spelling only sorts symbols into these classes: how often
each outcome happens is learned, so a class that means nothing in the data loses its weight.
"""

import unicodedata

import numpy as np

from wfst_phon.core.symbols import EPSILON, UNKNOWN
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.search.edit_weights import KIN, SAME

# Epsilon and the unknown symbol are groups 0 and 1, as their ids are.
VOWEL, CONSONANT, OTHER = 2, 3, 4
GROUPS = 5
_VOWELS = "aeiouyæøœıǝɐɑɒɔɘəɚɛɜɝɞɤɨɩɪɯɵɶɷʉʊʌʏɿʅʮʯᴀᴇᵻᵿ" + "αεηιουω" + "аеиоуыэюяієә"
_GUESS_STRENGTH = 5.0  # how many observed edits the first guess is worth


def _classify(symbol: str) -> tuple[str, int]:
    """A symbol's family and group."""
    letters = [c for c in symbol if unicodedata.category(c) in ("Ll", "Lu", "Lt", "Lo")]
    if letters:
        base = unicodedata.normalize("NFKD", letters[0]).casefold()[0]
        return base, VOWEL if base in _VOWELS else CONSONANT
    if any(c.isdigit() or c in "˥˦˧˨˩" for c in symbol):  # tones
        return "0", OTHER
    return symbol, VOWEL if "VOWEL" in unicodedata.name(symbol[0], "") else OTHER


class Prior:
    """Fits p(b | a) in the factored form of `EditWeights.column`.

    Both fits take expected counts of edits (a, b). They return the column, and each input's total
    under it, which falls short of 1 where the input has no relatives or no self among the outputs.
    """

    def __init__(self, alphabets: Alphabets, output_counts: np.ndarray) -> None:
        classes = [_classify(symbol) for symbol in alphabets.table.symbols]
        families: dict[str, int] = {}
        numbers = [families.setdefault(name, len(families) + 2) for name, _ in classes]
        self.family = np.array([EPSILON, UNKNOWN, *numbers])
        self.group = np.array([EPSILON, UNKNOWN, *(group for _, group in classes)])
        self.is_output = np.zeros(len(self.group), np.bool_)
        self.is_output[[EPSILON, UNKNOWN, *alphabets.outputs.values()]] = True

        frequency = (output_counts + 0.5) * self.is_output
        by_group = np.bincount(self.group, frequency, GROUPS)
        by_family = np.bincount(self.family, frequency)[self.family]
        self.has_kin = by_family > 0
        self.share_of_group = frequency / np.maximum(by_group[self.group], 0.5)
        self.share_of_family = frequency / np.maximum(by_family, 0.5)

        anything = np.append(0, by_group[1:] / by_group[1:].sum())
        guess = np.zeros((GROUPS, GROUPS + 2))
        guess[:, :GROUPS] = 0.25 * (anything + np.diag(anything > 0))
        guess[1:, [EPSILON, KIN, SAME]] = 0.1, 0.2, 0.2
        guess[UNKNOWN, [UNKNOWN, KIN, SAME]] = 0.25 * anything[UNKNOWN], 0, 0.4
        self.guess = _GUESS_STRENGTH * guess / guess.sum(axis=1, keepdims=True)

    def tier(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        kin = self.family[a] == self.family[b]
        return np.where(a == b, SAME, np.where(kin, KIN, self.group[a]))

    def fit(
        self, a: np.ndarray, b: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        tier = self.tier(a, b)
        outcome = np.where(tier < 0, tier, self.group[b])
        rates = self.guess.copy()
        # The prior speaks for rare edits, so a frequent edit counts only once here.
        np.add.at(rates, (self.group[a], outcome), np.minimum(counts, 1))
        rates /= rates.sum(axis=1, keepdims=True)

        group, ids = self.group, np.arange(len(self.group))
        column = np.empty((GROUPS + 2, len(ids)))
        column[:GROUPS] = rates[:, group] * self.share_of_group
        column[KIN] = column[group, ids] + rates[group, KIN] * self.share_of_family
        column[SAME] = column[KIN] + rates[group, SAME]
        total = 1 - rates[group, KIN] * ~self.has_kin - rates[group, SAME] * ~self.is_output
        return np.where(column > 0, column, 1), total  # zeros stand where no edit can look

    def fit_tied(
        self, a: np.ndarray, b: np.ndarray, counts: np.ndarray, pseudo_count: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """One probability for each kind of edit. Both sides must share one alphabet."""
        size = len(self.group)
        kind = np.where(a == b, 0, np.where(b == EPSILON, 1, 2))
        pooled = np.bincount(kind, counts * (a != EPSILON), 3) + pseudo_count
        identity, deletion, substitution = pooled / pooled.sum()
        column = np.full((GROUPS + 2, size), substitution / max(size - 2, 1))
        column[SAME], column[:, EPSILON], column[EPSILON] = identity, deletion, 1 / (size - 1)
        return column, np.ones(size)
