"""Cutting ordinary text into words and marks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self
from unicodedata import category

import numpy as np

from wfst_phon.core.arrays import take_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.restore.characters import (
    ENDINGS,
    PAUSES,
    QUOTES,
    TAG,
    WIDE,
    is_separator,
    is_tag,
    is_word,
    remembered,
)

Lines = Iterable[str] | Batch
"""Lines of text, or the same already cut at white space."""

_TITLES = frozenset(["mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs"])
_INITIALS = re.compile(r"([^\W\d]{1,2}\.)+[^\W\d]|[A-HJ-Z]")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han
_INNER = re.compile(f"(--+|[—{WIDE}])")
_INNER_UNSPACED = re.compile(f"(--+|[—{WIDE}]|[{_UNSPACED}][\u3099\u309a]?)")
_TAG_FIRST = re.compile(rf"({TAG})(\W*)")
_MARKS = (*ENDINGS, *PAUSES)

# A token's kind is a set of these bits. Kernels in other files compile them in.
WORD = 1
SEPARATOR = 2  # a mark beside it would be one too many
STOP = 4  # it ends a sentence
PERIOD = 8
BREAK = 16  # a colon or an ellipsis, after which a sentence may begin
QUOTE = 32  # or a closing parenthesis
BRACKET = 64  # an opening parenthesis
DOTTED = 128  # it ends in a period, as an abbreviation does
LEFT, RIGHT = 256, 512  # the side on which it clings to its neighbour
STRAIGHT = 1024  # a quote that may cling to either


class Tokens(NamedTuple):
    batch: Batch  # a row for each line
    glued: np.ndarray  # by token: no space comes before it
    kinds: np.ndarray  # by id


def chunked(lines: Lines) -> Batch:
    """Cuts at white space."""
    if isinstance(lines, str):
        raise Error("expected a list of lines, not one string")
    return Batch.of(lines)


def respelt(batch: Batch, change: Callable[[str], str]) -> Batch:
    """With each spelling changed, and one id for those that have become alike."""
    changed = Batch.of([[*map(change, batch.spellings[1:])]])
    return changed.with_ids(np.append(np.uint32(0), changed.ids)[batch.ids], batch.offsets)


@dataclass(frozen=True)
class Orthography:
    """The habits of a body of text, learned so that no language needs rules of its own."""

    abbreviations: frozenset[str] = _TITLES  # in lower case, without their period
    apart: str = ""  # marks that are written after a space, as in French
    unspaced: bool = False  # Han and kana come without spaces, so each character is a token

    @classmethod
    def learn(cls, chunks: Batch) -> tuple[Self, bool]:
        """Also tells whether the text is tokenised: whether most of its marks stand alone."""
        counts = np.bincount(chunks.ids, minlength=len(chunks.forms))
        alone, attached = Counter[str](), Counter[str]()
        runs = letters = 0
        for chunk, count in zip(chunks.forms, counts.tolist(), strict=True):
            if chunk.endswith(_MARKS):
                (attached if len(chunk) > 1 else alone)[chunk[-1]] += count
            if not chunk.isascii() and (found := len(re.findall(f"[{_UNSPACED}]", chunk))):
                runs, letters = runs + count, letters + count * found
        tokenized = alone.total() > 3 * attached.total()
        apart = "" if tokenized else "".join(m for m in sorted(alone) if alone[m] > attached[m] + 2)
        abbreviations = _TITLES | _abbreviations(chunks, counts, tokenized)
        return cls(abbreviations, apart, letters > 4 * runs), tokenized

    def to_saved(self) -> dict[str, Any]:
        abbreviations = sorted(self.abbreviations)
        return {"abbreviations": abbreviations, "apart": self.apart, "unspaced": self.unspaced}

    @classmethod
    def from_saved(cls, facts: dict[str, Any]) -> Self:
        abbreviations = frozenset(map(str, facts["abbreviations"]))
        return cls(abbreviations, str(facts["apart"]), bool(facts["unspaced"]))

    def __reduce__(self) -> tuple:
        return self.from_saved, (self.to_saved(),)

    def tokenize(self, lines: Lines, tokenized: bool = False) -> Tokens:
        """Takes marks, quotes and brackets off words, unless the text is `tokenized` already."""
        chunks = chunked(lines)
        if self.unspaced or not tokenized:
            pieces = [*map(self._pieces, chunks.spellings)]
            if max(map(len, pieces)) > 1:
                cut = Batch.of(pieces)
                ids, starts = take_rows(cut.ids, cut.offsets, chunks.ids)
                glued = np.ones(len(ids), np.bool_)
                glued[starts[:-1]] = False
                return self._tokens(cut.with_ids(ids, starts[chunks.offsets]), glued)
        return self._tokens(chunks, np.zeros(len(chunks.ids), np.bool_))

    def _tokens(self, batch: Batch, glued: np.ndarray) -> Tokens:
        return Tokens(batch, glued, np.fromiter(map(self._kind, batch.spellings), np.uint16))

    def with_marks(self, tokens: Tokens, marks: str) -> Tokens:
        """With these as its last spellings. One clings to its word unless it is written apart."""
        batch, names = tokens.batch, [*tokens.batch.spellings, *marks]
        kinds = np.concatenate([tokens.kinds, self._mark_kinds(marks)])
        return Tokens(Batch(names, names, batch.ids, batch.offsets), tokens.glued, kinds)

    @cached_property
    def _mark_kinds(self) -> Callable[[str], np.ndarray]:
        return cache(
            lambda marks: np.array(
                [self._kind(m) | LEFT * (m not in self.apart) for m in marks], np.uint16
            )
        )

    def ends_in_mark(self, token: str) -> bool:
        """True of `so,` but not of `etc.`"""
        return token.endswith(_MARKS) and self._pieces(token)[-1] != token

    @cached_property
    def _pieces(self) -> Callable[[str], list[str]]:
        inner = _INNER_UNSPACED if self.unspaced else _INNER

        @remembered
        def pieces(chunk: str) -> list[str]:
            if chunk.isascii() and chunk.isalnum():
                return [chunk]
            if tagged := _TAG_FIRST.fullmatch(chunk):
                return [tagged[1], *_runs(tagged[2])]
            parts = [chunk] if "://" in chunk else inner.split(chunk)
            return [piece for part in parts for piece in self._peeled(part)]

        return pieces

    def _peeled(self, text: str) -> list[str]:
        inside = [n for n, character in enumerate(text) if character.isalnum()]
        if not inside:
            return _runs(text)
        start, end = inside[0], inside[-1] + 1
        while end < len(text) and category(text[end]) in ("Mn", "Mc", "Cf"):
            end += 1
        if start and text[start - 1] in ".-@#" and text[start - 2 : start] != "..":
            start -= 1  # as in .5, -3 and @name
        word = text[start:end]
        dotted = text.startswith(".", end) and not text.startswith("..", end)
        if dotted and (word.lower() in self.abbreviations or _INITIALS.fullmatch(word)):
            end += 1
        return [*_runs(text[:start]), text[start:end], *_runs(text[end:])]

    @cached_property
    def _kind(self) -> Callable[[str], int]:
        @remembered
        def kind(token: str) -> int:
            if not token or is_tag(token):
                return 0
            if is_word(token):
                return WORD | DOTTED * token.endswith(".")
            return _sign(token) | (0 if token in self.apart else _side(token))

        return kind


def _sign(token: str) -> int:
    if token in ENDINGS:
        return SEPARATOR | STOP | PERIOD * (token == ".")
    first = token[0]
    found = QUOTE * (first in QUOTES + ")") | BREAK * (first in ":.…") | BRACKET * (token == "(")
    return found | SEPARATOR * is_separator(token)


def _side(token: str) -> int:
    if token in WIDE:
        return LEFT | RIGHT
    if token in ENDINGS + PAUSES + ")]”%" or token in ("...", "…", "''"):
        return LEFT
    return RIGHT if token in ("(", "[", "¿", "¡", "„", "``") else STRAIGHT * (token == '"')


def _abbreviations(chunks: Batch, counts: np.ndarray, tokenized: bool) -> set[str]:
    """Words that usually have a period, and in raw text do not behave like a sentence's last.

    Having a period is not enough, since in many languages a few short verbs end most sentences.
    """
    is_last = np.zeros(len(chunks.ids) + 1, np.bool_)
    is_last[chunks.offsets - 1] = True
    goes_on = np.array([form[:1].islower() for form in chunks.forms])[chunks.ids]
    closing, continued = (
        np.bincount(chunks.ids[wanted], minlength=len(counts)).tolist()
        for wanted in (is_last[:-1], np.roll(goes_on, -1) & ~is_last[:-1])
    )
    seen, dotted, inner, titles = (Counter[str]() for _ in range(4))
    for form, count, closes, on in zip(
        chunks.forms, counts.tolist(), closing, continued, strict=True
    ):
        seen[stem := form.lower().rstrip(".,")] += count
        if form.endswith((".", ".,")) and stem.isalpha():
            dotted[stem] += count
            inner[stem] += count if form.endswith(",") else on
            titles[stem] += count * (form.istitle() and len(stem) <= 4 and not closes)
    is_cased = 2 * inner.total() < dotted.total()  # or a small letter would show nothing
    return {
        stem
        for stem, count in dotted.items()
        if count > 0.7 * seen[stem]
        and (tokenized or titles[stem] >= 5 or (is_cased and inner[stem] > max(1, count / 3)))
    }


def _runs(text: str) -> list[str]:
    """Each mark alone, but `...` and `--` whole, and so too any stretch of other symbols."""
    runs: list[str] = []
    for key, group in groupby(text, lambda c: c if category(c)[0] == "P" else ""):
        run = "".join(group)
        runs += [run] if key in ".-'" else run
    return runs
