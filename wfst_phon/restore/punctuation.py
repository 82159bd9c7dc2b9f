"""The punctuator: input ∘ Promises ∘ LM, with a classifier's evidence on the input."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import Contents, nest, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.pipeline import Stage
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore import promises
from wfst_phon.restore.characters import folded, known_as, remembered
from wfst_phon.restore.gap_traits import RARE, SENTENCE_TRAITS, TRAITS, as_sentences, traits_of
from wfst_phon.restore.gaps import MARKS, Gaps, check_marks, with_marks
from wfst_phon.restore.restorer import (
    UNLIKELY,
    Found,
    Restorer,
    Search,
    one_line,
)
from wfst_phon.restore.storage import packed_lm, unpacked_lm
from wfst_phon.restore.tokens import Lines

MAX_BIAS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Punctuator(Restorer):
    """Puts marks after words, and changes nothing else.

    As a stage it reads lower-case words and writes them with marks, without its evidence.
    """

    kind = "punctuation"

    marks: str
    endings: str  # the marks that end a sentence
    familiarity: np.ndarray  # by word of the n-gram model: RARE, KNOWN or FREQUENT
    running_lm: NgramModel | None = None  # the recipe's for running text, with no mark repeated

    @classmethod
    def train(
        cls,
        lines: Lines,
        *,
        marks: str = MARKS,
        method: str = "evidence",
        order: int | None = None,
        min_count: int = 1,
        rows: int = 1 << 20,
        progress: bool = False,
    ) -> "Punctuator":
        """Learns from raw or tokenised text, with a sentence or a paragraph to a line.

        Args:
            marks: the characters to restore. Those that the text lacks are left out.
            method: evidence; ngram, which is its finite-state part alone; or recipe.
            order: of the n-gram model; by default 4, or 3 for the recipe.
            min_count: drop n-grams that occur less often, for a smaller model.
            rows: at most this many rows in a table of evidence, at 16 bytes each.
        """
        from wfst_phon.restore.punctuation_training import train

        return train(lines, check_marks(marks), method, order, min_count, rows, progress)

    def punctuate(self, text: str, **options: Any) -> str:
        """Each line of `text` with marks. The options are those of `run`."""
        return "\n".join(self.punctuate_many(one_line(text), **options))

    def punctuate_many(self, lines: Lines, *, jobs: Jobs = None, **options: Any) -> list[str]:
        return self._run_many(lines, jobs, options)

    def run(
        self,
        lines: Lines,
        *,
        sentences: bool = False,
        tokenized: bool = False,
        bias: float = 0,
        posterior: bool | None = False,
        confidences: bool = False,
        engine: str = "native",
    ) -> Found:
        """Punctuates a batch on one thread.

        Args:
            sentences: each line is exactly one sentence, and not running text.
            tokenized: tokens stay whole, and marks stand apart.
            bias: a reward for each mark; above 0 gives more of them, and below 0 fewer.
            posterior: take each gap's likeliest mark, and not the best path.
        """
        if not abs(bias) <= MAX_BIAS:
            raise Error(f"bias must be from -{MAX_BIAS} to {MAX_BIAS}, not {bias}")
        if self.running_lm and not sentences:
            how: Any = {"posterior": posterior, "confidences": confidences, "engine": engine}
            return self._running.run(lines, tokenized=tokenized, bias=bias, **how)
        tokens = self.orthography.tokenize(lines, tokenized)
        gaps = Gaps.of(tokens, self.marks)
        words, odds = self.read(gaps.words, sentences)
        weights = self.weights[self.use(sentences)]
        costs = self.costs(odds, weights, bias, gaps.words, sentences)
        if tokenized and self.orthography.unspaced:  # no mark may cut a token in two
            chunk = np.cumsum(~tokens.glued)[gaps.places]
            costs[np.flatnonzero(chunk[:-1] == chunk[1:])] = self._only(0)
        given = gaps.marks > 0
        if self.method != "recipe":  # a line that the user ends with a comma still has to close
            last = _last_words(words)
            given[last] &= self._ends[gaps.marks[last]]
        costs[given] = self._only(gaps.marks[given])
        search = Search(bool(posterior), confidences, engine)
        marks, shares = self.choose(words, costs, weights[0], search, sentences)
        if tokenized:  # a token may have kept its mark
            closed = np.array([*map(self.orthography.ends_in_mark, gaps.words.spellings)])
            gaps.taken[closed[words.ids]] = True
        added = np.where(gaps.taken, 0, marks)
        if confidences:
            shares[gaps.taken] = 1
        text = with_marks(tokens, gaps, added, self.marks, self.orthography, tokenized)
        names = ["", *self.marks]
        return Found(
            text, gaps.words, Batch(names, names, added + gaps.marks, words.offsets), shares
        )

    def use(self, sentences: bool) -> str:
        """The name of the weights for this way of decoding."""
        return f"{self.method} {'sentences' if sentences else 'running'}"

    def read(self, words: Batch, sentences: bool) -> tuple[Batch, np.ndarray]:
        """The words as the n-gram model spells them, and the odds against each mark after each."""
        names, packed = zip(*map(self._lookup, words.spellings), strict=True)
        known = Batch([*names], [*names], words.ids, words.offsets)
        if not self.evidence:
            return known, np.zeros((len(words.ids), len(self.marks) + 1), np.float32)
        traits = np.frombuffer(b"".join(packed), np.uint32).reshape(-1, TRAITS).take(words.ids, 0)
        if sentences:
            return known, self.evidence[1].costs(*as_sentences(traits, words))
        lines = np.repeat(np.arange(len(words), dtype=np.int32), words.lengths)
        return known, self.evidence[0].costs(traits, lines, np.arange(len(lines)))

    def costs(
        self,
        odds: np.ndarray,
        weights: tuple[float, ...],
        bias: float,
        words: Batch,
        sentences: bool,
    ) -> np.ndarray:
        """For each gap, the cost of no mark and of each mark; infinite where it is ruled out."""
        if self.method == "recipe":
            return odds - self._rewards((0, 0, 0), bias)
        ends, last = self._ends, _last_words(words)
        costs = odds * np.float32(weights[0]) - self._rewards(weights, bias)
        closing = np.where(ends, costs[last], np.inf)
        against = odds.T - np.float32(2 * bias) * (np.arange(len(ends)) > 0)[:, None]
        if sentences:
            against[ends] = np.inf
        against[ends] = against[ends].min(axis=0)  # which ending it is, the promise will tell
        if self.evidence or sentences:
            limit = against.min(axis=0) + (UNLIKELY if self.evidence else 3 * MAX_BIAS)
            np.copyto(costs, np.inf, where=(against > limit).T)
        costs[last] = closing
        return costs

    def choose(
        self, words: Batch, costs: np.ndarray, share: float, search: Search, sentences: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's mark and, if asked for, its probability."""
        if self.method != "recipe":
            return self._decode(words, costs, share, search)
        firsts = words.offsets[:-1]
        led = words.with_ids(np.insert(words.ids, firsts, 0), offsets_of(words.lengths + 1))
        marks, shares = self._decode(led, np.insert(costs, firsts, 0, axis=0), share, search)
        leads, lasts = led.offsets[:-1], led.offsets[1:] - 1
        wins = self._ends[marks[leads]] & sentences
        marks[lasts[wins]] = marks[leads[wins]]
        if search.confidences:
            shares[lasts[wins]] = shares[leads[wins]]
            shares = np.delete(shares, leads)
        return np.delete(marks, leads), shares

    def _decode(
        self, words: Batch, costs: np.ndarray, share: float, search: Search
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each word is a position of the lattice, and so is each gap that may hold a mark."""
        size, width = costs.shape
        possible = np.flatnonzero(costs < np.inf)
        gap, mark = np.divmod(possible.astype(np.int32), np.int32(width))
        is_open = np.zeros(size, np.bool_)
        is_open[gap[mark > 0]] = True
        (listed,) = np.nonzero(is_open[gap])
        gap, mark = gap[listed], mark[listed]
        slots = np.arange(len(gap)) + gap + 1  # each gap's options follow its word
        is_word = np.ones(size + len(gap), np.bool_)
        is_word[slots] = False
        ids, prices = np.empty(len(is_word), np.uint32), np.zeros(len(is_word))
        ids[is_word] = words.ids
        ids[slots] = np.where(mark > 0, mark + len(words.forms) - 1, 0)
        prices[slots] = costs.ravel()[possible[listed]]
        offsets = np.flatnonzero(np.append(is_word, True) | np.append(True, is_word))
        names, positions = [*words.forms, *self.marks], offsets_of(is_open + 1)
        lattice = Choices(Batch(names, names, ids, offsets), prices, positions[words.offsets])
        chosen, found = self._search(lattice, share, search)
        at = positions[:-1][is_open] + 1
        marks, shares = np.zeros(size, np.uint8), np.ones(size * search.confidences)
        taken = ids[chosen[at]].astype(np.int64)
        marks[is_open] = np.where(taken > 0, taken - len(words.forms) + 1, 0)
        if search.confidences:
            shares[is_open] = found[at]
        return marks, shares

    def _only(self, marks: Any) -> np.ndarray:
        return np.where(np.eye(len(self.marks) + 1), 0, np.inf)[marks]

    def _rewards(self, weights: tuple[float, ...], bias: float) -> np.ndarray:
        _, pause, ending = weights
        each = [bias + (ending if mark in self.endings else pause) for mark in self.marks]
        return np.array([0, *each], np.float32)

    @cached_property
    def _running(self) -> Self:
        return replace(self, lm=self.running_lm or self.lm, running_lm=None)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.array([False, *(mark in self.endings for mark in self.marks)])

    @cached_property
    def _lookup(self) -> Callable[[str], tuple[str, bytes]]:
        ids, familiarity = self.lm.vocabulary.ids, self.familiarity

        @remembered
        def lookup(token: str) -> tuple[str, bytes]:
            word = known_as(folded(token), ids)
            level = familiarity[ids[word]] if word in ids else RARE
            return word, struct.pack("3I", *traits_of(word, level))

        return lookup

    def _searched(self) -> Stage:
        """The machines after the insertions, which the lattice stands in for."""
        if self.method == "recipe":
            return self.lm
        loop = Machine(promises.sentence_loop(self.lm, self.endings))
        return promises.promising(self.marks, self.endings, {}) @ loop

    def machines(self) -> list[Machine]:
        if self.method == "recipe":
            last = promises.leading_wins(self.marks, self.endings)
            return [promises.inserting(self.marks), *self.lm.machines(), last]
        rewards = self._rewards(self.weights["ngram running"], 0)[1:]
        insertions = dict(zip(self.marks, (-rewards).tolist(), strict=True))
        loop = Machine(promises.sentence_loop(self.lm, self.endings))
        return [promises.promising(self.marks, self.endings, insertions), loop]

    def info(self) -> dict[str, Any]:
        return super().info() | {"marks": [*self.marks], "endings": [*self.endings]}

    def to_saved(self) -> Contents:
        facts, arrays = super().to_saved()
        facts |= {"marks": self.marks, "endings": self.endings}
        parts = {"running": packed_lm(self.running_lm)} if self.running_lm else {}
        return nest(facts, arrays | {"familiarity": self.familiarity}, **parts)

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        marks, endings = check_marks(manifest["marks"]), check_marks(manifest["endings"])
        familiarity = arrays["familiarity"].astype(np.uint8, casting="safe").ravel()
        shape = [TRAITS, SENTENCE_TRAITS], len(marks) + 1
        running = (
            unpacked_lm(*unnest(manifest, arrays, "running")) if "running" in manifest else None
        )
        model = cls._assembled(manifest, arrays, *shape, marks, endings, familiarity, running)
        views = model, model.without_evidence()
        if not (
            len(familiarity) == len(model.lm.vocabulary) == len(model._running.lm.vocabulary)
            and {*endings} <= {*marks}
            and all(len(model.weights[v.use(each)]) == 3 for v in views for each in (False, True))
        ):
            raise ValueError("inconsistent parts")
        return model


def _last_words(words: Batch) -> np.ndarray:
    return words.offsets[1:][words.lengths > 0] - 1
