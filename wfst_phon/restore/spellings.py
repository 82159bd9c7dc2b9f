"""The spellings of each word, and the places where a capital says nothing about the word."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.restore.characters import (
    ENDINGS,
    QUOTES,
    capitalized,
    digest,
    folded,
    is_word,
    remembered,
    shape,
    with_capitals,
)
from wfst_phon.restore.tokens import Tokens

LOWER, TITLE, UPPER, MIXED = range(4)
CASES = 4

# Where a token stands: within a sentence; after a quote, a colon or the like; or surely first.
WITHIN, UNSURE, FIRST = range(3)

# A token's traits. They define what saved evidence means, so they must never change.
WORD, CLASS, HABIT, FORM, PREFIX, SUFFIX, ENDING = range(7)
TRAITS = 7

_VOWEL = re.compile(r"[aeiouy]|[^\x00-\x7f]")  # a word without one is often an acronym
_OTHER, _WORD, _PERIOD, _ENDING, _QUOTE, _BREAK = range(6)


@remembered
def case_of(spelling: str) -> int:
    if spelling == spelling.lower():
        return LOWER
    if spelling[1:] == spelling[1:].lower() or spelling == capitalized(folded(spelling)):
        return TITLE
    return UPPER if spelling.isupper() else MIXED


@remembered
def _role(token: str) -> int:
    if is_word(token):
        return _WORD
    if token in ENDINGS:
        return _PERIOD if token == "." else _ENDING
    return _QUOTE if token[0] in QUOTES + ")" else _BREAK if token[0] in ":.…" else _OTHER


def standings(tokens: Tokens) -> np.ndarray:
    """Each token's standing. A question in quotes, as in `"why?" he asked`, may end nothing."""
    batch = tokens.batch
    roles = np.array([_OTHER, *map(_role, batch.spellings[1:])], np.uint8)[batch.ids]
    (words,), (signs,) = np.nonzero(roles == _WORD), np.nonzero(roles > _WORD)
    before = offsets_of(roles == _WORD)
    role, following = roles[signs], before[signs]
    closing = (roles == _QUOTE) & ~np.append(tokens.glued[1:] & (roles[1:] == _WORD), False)
    sure = (role == _PERIOD) | ((role == _ENDING) & ~np.append(closing, False)[signs + 1])
    by_word = np.full(len(words) + 1, WITHIN, np.uint8)
    by_word[following] = UNSURE
    by_word[following[sure]] = by_word[before[batch.offsets]] = FIRST
    found = np.full(len(roles), WITHIN, np.uint8)
    found[words] = by_word[:-1]
    return found


def segments_of(tokens: Tokens, standing: np.ndarray) -> np.ndarray:
    """Numbers the sentences, since evidence looks no further."""
    begins = np.append(standing == FIRST, False)
    begins[tokens.batch.offsets] = True
    return np.cumsum(begins[:-1], dtype=np.int32)


@dataclass(frozen=True, eq=False)
class Spellings:
    spellings: list[str]
    counts: np.ndarray  # how often each stood within a sentence

    @cached_property
    def by_word(self) -> dict[str, dict[str, int]]:
        """For each lower-case word, its spellings with their counts, the commonest first."""
        found: dict[str, dict[str, int]] = {}
        counts = self.counts.tolist()
        for number in np.argsort(-self.counts.astype(np.int64), kind="stable").tolist():
            spelling = self.spellings[number]
            found.setdefault(folded(spelling), {})[spelling] = counts[number]
        return found

    def case_counts(self, word: str) -> list[int]:
        counts = [0] * CASES
        for spelling, count in self.by_word.get(word, {}).items():
            counts[case_of(spelling)] += count
        return counts

    def candidates(self, word: str) -> list[str]:
        """A spelling for each case, the commonest or else one made up; "" where there is none."""
        made = [word, capitalized(word), with_capitals(word, word.upper())]
        if "-" in word:  # Jean-Paul
            made.append(with_capitals(word, "-".join(map(capitalized, word.split("-")))))
        seen, found = self.by_word.get(word, {}), [""] * CASES
        if sum(seen.values()) > 1 and min(map(case_of, seen)) > TITLE:  # NASA, iPhone
            made = []
        for spelling in reversed([*seen, *made]):
            found[case_of(spelling)] = spelling
        return found

    def uncapitalized(self, spelling: str) -> str:
        """The spelling that a sentence's first word would have had further on."""
        word = folded(spelling)
        for other, count in self.by_word[word].items():
            if count and spelling in (other, capitalized(other)):
                return other
        return word if spelling == capitalized(word) else spelling

    def lines(self) -> list[str]:
        """As in the recipe's Map.txt: a lower-case word, then its spellings."""
        return [" ".join([word, *sorted(self.by_word[word])]) for word in sorted(self.by_word)]

    def traits(self, word: str, left_out: int | None = None) -> tuple[int, ...]:
        """In training, the case of the token at hand is `left_out` of its word's counts."""
        counts = self.case_counts(word)
        total = sum(counts)
        if left_out is not None:
            counts[left_out] -= 1
        habit = _habit(counts)
        names = (
            word if total >= 4 else "",
            word if total >= 100 or not is_word(word) else f" {habit[:2]}{shape(word)}",
            habit if word != word.upper() else shape(word),
            f"{shape(word)}{min(len(word), 8)}{_VOWEL.search(word) is not None}",
            word[:3],
            word[-2:],
            word[-4:],
        )
        return tuple(map(digest, names))


def _habit(counts: list[int]) -> str:
    """Digits for the usual case, whether there is one, how often it is broken, and the evidence."""
    most, seen = max(counts), sum(counts)
    exceptions = (most < seen) + (most < 0.9 * seen) + (most < 0.65 * seen)
    return f"{counts.index(most)}{seen > 0:d}{exceptions}{(seen > 1) + (seen > 4)}"
