"""The punctuator: input ∘ Promises ∘ LM, with a classifier's evidence on the input."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.model_file import Contents, flat, nest, unnest
from wfst_phon.core.parallel import Jobs
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore import promises
from wfst_phon.restore.characters import folded, known_as, remembered
from wfst_phon.restore.gap_traits import RARE, SENTENCE_TRAITS, TRAITS, as_sentences, traits_of
from wfst_phon.restore.gaps import MARKS, Gaps, check_marks
from wfst_phon.restore.layout import written
from wfst_phon.restore.mark_lattice import BARRED, Rules, mark_lattice
from wfst_phon.restore.model import (
    UNLIKELY,
    Found,
    Restored,
    Settings,
    TextModel,
    explained,
    restored,
    restored_many,
)
from wfst_phon.restore.storage import packed_lm, unpacked_lm
from wfst_phon.restore.tokens import WORD, Lines


@dataclass(frozen=True, eq=False, repr=False)
class Punctuator(TextModel):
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
            progress: show a bar, on a terminal.
        """
        from wfst_phon.restore.punctuation_training import train

        if order is None:
            order = 3 if method == "recipe" else 4
        return train(lines, check_marks(marks), method, order, min_count, rows, progress)

    def punctuate(
        self,
        text: str,
        *,
        sentences: bool = False,
        bias: float = 0,
        tokenized: bool = False,
        posterior: bool = False,
        engine: str = "native",
    ) -> str:
        """Each line of `text` with marks.

        Args:
            sentences: each line is exactly one sentence, and not running text.
            bias: a reward for each mark; above 0 gives more of them, and below 0 fewer.
            tokenized: tokens stay whole, and marks stand apart.
            posterior: take each gap's likeliest mark, and not the best path.
            engine: "openfst" gets the same answers from pynini, slowly.
        """
        return restored(
            [self], text, Settings(sentences, bias, False, tokenized, posterior, engine)
        )

    def punctuate_many(
        self,
        lines: Lines,
        *,
        sentences: bool = False,
        bias: float = 0,
        tokenized: bool = False,
        posterior: bool = False,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[str]:
        """`punctuate` for each line, by default on all cores."""
        settings = Settings(sentences, bias, False, tokenized, posterior, engine)
        return restored_many([self], lines, settings, jobs)

    def explain(
        self,
        line: str,
        *,
        sentences: bool = False,
        bias: float = 0,
        tokenized: bool = False,
        posterior: bool = False,
        engine: str = "native",
    ) -> Restored:
        """`punctuate` for one line, with the mark after each word and its probability."""
        return explained(self, line, Settings(sentences, bias, False, tokenized, posterior, engine))

    def _run(self, lines: Lines, settings: Settings) -> Found:
        if self.running_lm and not settings.sentences:
            return self._running._run(lines, settings)
        tokens = self.orthography.tokenize(lines, settings.tokenized)
        words, given, taken = Gaps.of(tokens, self.marks)
        fixed = given
        if settings.tokenized:
            closed = np.fromiter(map(self.orthography.ends_in_mark, words.spellings), np.bool_)
            taken |= closed[words.ids]  # a token may have kept its mark
            if self.orthography.unspaced:  # no mark may cut a token in two
                chunk = np.cumsum(~tokens.glued)[tokens.kinds[tokens.batch.ids] & WORD > 0]
                fixed = np.where((np.diff(chunk, append=-1) == 0) & (given == 0), BARRED, given)
        weights = self.weights[self._use(settings.sentences)]
        known, odds = self._read(words, settings.sentences)
        marks, shares = self._choose(known, odds, fixed, weights, settings)
        marks[taken] = 0
        if settings.confidences:
            shares[taken] = 1
        tokens = self.orthography.with_marks(tokens, self.marks)
        text, names = written(tokens, settings.tokenized, marks, len(self.marks)), ["", *self.marks]
        return Found(text, words, Batch(names, names, marks + given, words.offsets), shares)

    def _use(self, sentences: bool) -> str:
        """The name of the weights for this way of decoding."""
        return f"{self.method} {'sentences' if sentences else 'running'}"

    def _read(self, words: Batch, sentences: bool) -> tuple[Batch, np.ndarray]:
        """The words as the n-gram model spells them, and the odds against each mark after each."""
        names, packed = zip(*map(self._lookup, words.spellings), strict=True)
        known = Batch([*names], [*names], words.ids, words.offsets)
        if not self.evidence:
            return known, np.zeros((len(words.ids), len(self.marks) + 1), np.float32)
        traits = np.frombuffer(b"".join(packed), np.uint32).reshape(-1, TRAITS).take(words.ids, 0)
        if sentences:
            return known, self.evidence[1].costs(*as_sentences(traits, words))
        lines = np.arange(len(words), dtype=np.int32).repeat(words.lengths)
        return known, self.evidence[0].costs(traits, lines, np.arange(len(lines)))

    def _choose(
        self,
        words: Batch,
        odds: np.ndarray,
        fixed: np.ndarray,
        weights: tuple[float, ...],
        settings: Settings,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's mark and, if asked for, its probability."""
        rewards, is_recipe = self._rewards(weights, settings.bias), self.method == "recipe"
        if is_recipe:  # it has a gap before the first word too, whose odds cancel the rewards
            firsts = words.offsets[:-1]
            words = words.with_ids(np.insert(words.ids, firsts, 0), offsets_of(words.lengths + 1))
            odds, fixed = np.insert(odds, firsts, rewards, axis=0), np.insert(fixed, firsts, 0)
            rules = Rules(rewards, np.zeros_like(self._ends), 1.0, 0.0, np.inf, False)
        else:
            margin = UNLIKELY if self.evidence else np.inf
            how = float(settings.bias), margin, bool(settings.sentences)
            rules = Rules(rewards, self._ends, weights[0], *how)
        lattice, numbers, positions = mark_lattice(words, self.marks, odds, fixed, rules)
        chosen, shares = self._search(lattice, weights[0], settings)
        chosen = chosen[positions]
        marks, shares = numbers[chosen], shares[chosen] if settings.confidences else shares[:0]
        if not is_recipe:
            return marks, shares
        leads, lasts = words.offsets[:-1], words.offsets[1:] - 1
        wins = self._ends[marks[leads]] & bool(settings.sentences)
        marks[lasts[wins]] = marks[leads[wins]]
        if settings.confidences:
            shares[lasts[wins]] = shares[leads[wins]]
            shares = np.delete(shares, leads)
        return np.delete(marks, leads), shares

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
        familiarity = flat(arrays["familiarity"], np.uint8)
        shape = [TRAITS, SENTENCE_TRAITS], len(marks) + 1
        running = (
            unpacked_lm(*unnest(manifest, arrays, "running")) if "running" in manifest else None
        )
        model = cls._assembled(manifest, arrays, *shape, marks, endings, familiarity, running)
        views = model, model.without_evidence()
        if not (
            len(familiarity) == len(model.lm.vocabulary) == len(model._running.lm.vocabulary)
            and {*endings} <= {*marks}
            and all(len(model.weights[v._use(each)]) == 3 for v in views for each in (False, True))
        ):
            raise ValueError("inconsistent parts")
        return model
