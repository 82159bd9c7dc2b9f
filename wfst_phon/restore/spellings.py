"""The spellings of each word, and the places where a capital says nothing about the word."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.jit import kernel, u
from wfst_phon.restore import tokens
from wfst_phon.restore.characters import (
    capitalized,
    digest,
    folded,
    is_word,
    remembered,
    shape,
    with_capitals,
)

LOWER, TITLE, UPPER, MIXED = range(4)
CASES = 4

# Where a token stands: within a sentence; after a quote, a colon or the like; or surely first.
WITHIN, UNSURE, FIRST = range(3)

# A token's traits. They define what saved evidence means, so they must never change.
WORD, CLASS, HABIT, FORM, PREFIX, SUFFIX, ENDING = range(7)
TRAITS = 7

_VOWEL = re.compile(r"[aeiouy]|[^\x00-\x7f]")  # a word without one is often an acronym


@remembered
def case_of(spelling: str) -> int:
    if spelling == spelling.lower():
        return LOWER
    if spelling[1:] == spelling[1:].lower() or spelling == capitalized(folded(spelling)):
        return TITLE
    return UPPER if spelling.isupper() else MIXED


def standings(text: tokens.Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Each token's standing, and the number of its sentence, since evidence looks no further."""
    batch, glued, kinds = text
    standing, segments = np.zeros(len(glued), np.uint8), np.empty(len(glued), np.int32)
    _stand(batch.ids, batch.offsets, kinds, glued, standing, segments)
    return standing, segments


@kernel
def _stand(
    ids: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    glued: np.ndarray,
    standing: np.ndarray,
    segments: np.ndarray,
) -> None:
    segment = 0
    for line in range(len(offsets) - 1):
        start, end, coming = offsets[line], offsets[line + 1], FIRST
        for at in range(start, end):
            kind = kinds[ids[u(at)]]
            if kind & tokens.WORD:
                standing[u(at)], coming = coming, WITHIN
            elif kind & (tokens.STOP | tokens.QUOTE | tokens.BREAK) and coming != FIRST:
                # A question in quotes, as in `"why?" he asked`, may end nothing.
                quoted = at + 1 < end and kinds[ids[at + 1]] & tokens.QUOTE != 0
                opens = at + 2 < end and glued[at + 2] and kinds[ids[at + 2]] & tokens.WORD != 0
                is_sure = kind & tokens.PERIOD != 0 or (
                    kind & tokens.STOP != 0 and (opens or not quoted)
                )
                coming = FIRST if is_sure else UNSURE
            segment += at == start or standing[u(at)] == FIRST
            segments[u(at)] = segment


class Spellings(Mapping[str, dict[str, int]]):
    """For each lower-case word, its spellings with their counts, the commonest first."""

    def __init__(self, spellings: list[str], counts: np.ndarray) -> None:
        """`counts` tells how often each stood within a sentence."""
        self.spellings, self.counts = spellings, counts
        # One dictionary for each word would take most of the time of loading a model.
        words = [*map(folded, spellings)]
        self._groups = dict(zip(words, range(len(words)), strict=True))
        groups = np.fromiter(map(self._groups.__getitem__, words), np.int64, len(words))
        order = np.argsort(groups << 32 | ~counts, kind="stable")
        sizes = np.bincount(groups)
        self.most = int(sizes.max())  # spellings of one word
        self._order, self._offsets = order.data, offsets_of(sizes).data

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __contains__(self, word: object) -> bool:
        return word in self._groups

    def __getitem__(self, word: str) -> dict[str, int]:
        """Empty for a word that was never seen."""
        if (group := self._groups.get(word)) is None:
            return {}
        numbers = self._order[self._offsets[group] : self._offsets[group + 1]]
        return {self.spellings[number]: self.counts.item(number) for number in numbers}

    def uncapitalized(self, spelling: str) -> str:
        """The spelling that a sentence's first word would have had further on."""
        word = folded(spelling)
        for other, count in self[word].items():
            if count and spelling in (other, capitalized(other)):
                return other
        return word if spelling == capitalized(word) else spelling

    def lines(self) -> list[str]:
        """As in the recipe's Map.txt: a lower-case word, then its spellings."""
        return [" ".join([word, *sorted(self[word])]) for word in sorted(self)]


def case_counts(seen: Mapping[str, int]) -> list[int]:
    counts = [0] * CASES
    for spelling, count in seen.items():
        counts[case_of(spelling)] += count
    return counts


def candidates(word: str, seen: Mapping[str, int]) -> list[str]:
    """A spelling for each case, the commonest seen or else one made up; "" where there is none."""
    found = [""] * CASES
    if sum(seen.values()) > 1 and min(map(case_of, seen)) > TITLE:  # NASA, iPhone
        made = []
    else:
        made = [word, capitalized(word), with_capitals(word, word.upper())]
        if "-" in word:  # Jean-Paul
            made.append(with_capitals(word, "-".join(map(capitalized, word.split("-")))))
    for spelling in reversed([*seen, *made]):
        found[case_of(spelling)] = spelling
    return found


def traits_of(word: str, counts: list[int], left_out: int | None = None) -> list[int]:
    """In training, the case of the token at hand is `left_out` of its word's counts."""
    total, outline = sum(counts), shape(word)
    if left_out is not None:
        counts = [count - (case == left_out) for case, count in enumerate(counts)]
    habit = _habit(counts)
    names = (
        word if total >= 4 else "",
        word if total >= 100 or not is_word(word) else f" {habit[:2]}{outline}",
        habit if word != word.upper() else outline,
        f"{outline}{min(len(word), 8)}{_VOWEL.search(word) is not None}",
        word[:3],
        word[-2:],
        word[-4:],
    )
    return [*map(digest, names)]


def _habit(counts: list[int]) -> str:
    """Digits for the usual case, whether there is one, how often it is broken, and the evidence."""
    most, seen = max(counts), sum(counts)
    exceptions = (most < seen) + (most < 0.9 * seen) + (most < 0.65 * seen)
    return f"{counts.index(most)}{seen > 0:d}{exceptions}{(seen > 1) + (seen > 4)}"
