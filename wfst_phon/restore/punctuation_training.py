"""Training a punctuator from ordinary text."""

from dataclasses import replace
from typing import Any

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.parallel import progress_bar
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore import tuning
from wfst_phon.restore.characters import ENDINGS, PAUSES, folded, is_word
from wfst_phon.restore.evaluation import mark_hits
from wfst_phon.restore.evidence import Evidence, Learner
from wfst_phon.restore.gap_traits import (
    RUNNING_TEMPLATES,
    SENTENCE_TEMPLATES,
    SENTENCE_TRAITS,
    TRAITS,
    as_sentences,
    traits_of,
)
from wfst_phon.restore.gaps import MARKS, Gaps
from wfst_phon.restore.model import Settings
from wfst_phon.restore.promises import promise
from wfst_phon.restore.punctuation import Punctuator
from wfst_phon.restore.storage import trained_lm
from wfst_phon.restore.tokens import Lines, Orthography, Tokens, chunked, respelt

_KNOWN_COUNTS = [2, 150]  # the least for a known word, and for a frequent one
_FOREIGN = [mark for mark in ENDINGS + PAUSES if not mark.isascii()]
_CUTS = 0.15  # the share of sentences that are taught as the first of a line

# The evidence's share, and the rewards for a pause and for an ending; then the steps to try.
_WEIGHTS = {
    "evidence running": ((0.5, 0.7, 1.0), (0.06, 0.2, 0.2)),
    "evidence sentences": ((0.72, 0.4, 0.0), (0.04, 0.2, 0)),
    "ngram running": ((0.0, 0.8, 0.8), (0, 0.3, 0.3)),
    "ngram sentences": ((0.0, 0.6, 0.0), (0, 0.3, 0)),
    "recipe running": ((0.0, 0.0, 0.0), (0, 0, 0)),
    "recipe sentences": ((0.0, 0.0, 0.0), (0, 0, 0)),
}


def train(
    lines: Lines, marks: str, method: str, order: int, min_count: int, rows: int, show: bool
) -> Punctuator:
    tuning.check_method(method)
    tuning.check_sizes(order=order, min_count=min_count, rows=rows)
    chunks = chunked(lines)
    orthography, tokenized = Orthography.learn(chunks)
    tokens = orthography.tokenize(chunks, tokenized)
    marks, endings = _inventory(tokens, marks)
    gaps = Gaps.of(tokens, marks)
    labels, words = gaps.marks, respelt(gaps.words, folded)
    del chunks, tokens, gaps
    ends = np.isin(labels, [marks.index(mark) + 1 for mark in endings])
    words = words.with_ids(
        words.ids, np.unique(np.append(np.flatnonzero(ends) + 1, [0, len(ends)]))
    )
    counts = np.bincount(words.ids, minlength=len(words.forms))
    levels = dict(zip(words.forms, np.digitize(counts, _KNOWN_COUNTS).tolist(), strict=True))
    facts: dict[str, Any] = {"words": len(labels), "sentences": len(words)}
    weights: dict[str, tuple[float, ...]] = {use: row[0] for use, row in _WEIGHTS.items()}

    def model(lm: NgramModel, *evidence: Evidence) -> Punctuator:
        familiarity = np.array([levels.get(word, 0) for word in lm.vocabulary.words], np.uint8)
        return Punctuator(
            method, orthography, lm, evidence, weights, facts, marks, endings, familiarity
        )

    sentences = _with_promises(words, labels, marks, endings, repeat=method == "recipe")
    if method == "recipe":
        unled = np.ones(len(sentences.ids), np.bool_)
        firsts = sentences.offsets[:-1]
        unled[firsts] = sentences.ids[firsts] < len(words.forms)
        flowing = _joined(sentences.keeping(unled))
        lm, running = (trained_lm(t, method, order, min_count) for t in (sentences, flowing))
        return replace(model(lm), running_lm=running)

    held = tuning.held_out(words.offsets[:-1], len(labels))
    teacher = None
    if method == "evidence":
        traits = np.array([traits_of(word, levels[word]) for word in words.forms], np.uint32)
        teacher = _Teacher(traits[words.ids], words, labels, len(marks) + 1, rows)

    def trained(text: Batch) -> Punctuator:
        return model(
            trained_lm(text, method, order, min_count),
            *(teacher.evidence() if teacher else ()),
        )

    paces = tuning.paces(len(labels))
    with progress_bar("training", "steps", total=len(paces) + 2, show=show) as advance:
        for pace in paces:
            if teacher:
                teacher.teach(np.flatnonzero(~held), pace)
            advance(1)
        if held.any():
            draft = trained(sentences.take(np.flatnonzero(~held[words.offsets[:-1]])))
            text = tuning.kept(words, held)
            if teacher:
                _tune(draft.without_evidence(), text, labels[held], weights)
            facts |= {"held_out_words": len(text.ids), **_tune(draft, text, labels[held], weights)}
            del draft
            if teacher:
                teacher.teach(np.flatnonzero(held), tuning.LAST_PACE)
        advance(1)
        return trained(sentences)


class _Teacher:
    """Teaches one classifier running text, and another whole sentences."""

    def __init__(
        self, traits: np.ndarray, words: Batch, labels: np.ndarray, classes: int, rows: int
    ) -> None:
        rows = tuning.table_rows(len(labels), rows)
        self.running = Learner(RUNNING_TEMPLATES, TRAITS, classes, rows)
        self.apart = Learner(SENTENCE_TEMPLATES, SENTENCE_TRAITS, classes, rows)
        self.traits, self.labels, self.starts = traits, labels, words.offsets[:-1]
        self.sentences = as_sentences(traits, words)

    def teach(self, words: np.ndarray, pace: tuple[float, float]) -> None:
        cuts = np.zeros(len(self.labels), np.int32)
        cuts[self.starts] = self.running.random.random(len(self.starts)) < _CUTS
        self.running.learn(
            self.traits, cuts.cumsum(dtype=np.int32), words, self.labels[words], pace
        )
        traits, segments, places = self.sentences
        self.apart.learn(traits, segments, places[words], self.labels[words], pace)

    def evidence(self) -> tuple[Evidence, Evidence]:
        return self.running.evidence(), self.apart.evidence()


def _tune(
    model: Punctuator, text: Batch, labels: np.ndarray, weights: dict[str, tuple[float, ...]]
) -> dict[str, float]:
    """Sets `weights` for the best overall F1, for running text and for sentences."""
    scores = {}
    running = _joined(text)
    for name, lines in (("running", running), ("sentences", text)):
        apart = name == "sentences"
        given = *model._read(lines, apart), np.zeros_like(labels)

        def f1(trial: tuple[float, ...], given: Any = given, apart: bool = apart) -> float:
            words, odds, fixed = given
            return mark_hits(
                labels, model._choose(words, odds, fixed, trial, Settings(apart))[0]
            ).f1

        use = model._use(apart)
        weights[use], best = tuning.tuned(f1, *_WEIGHTS[use])
        scores[f"held_out_f1_{name}"] = round(100 * best, 1)
    return scores


def _joined(sentences: Batch) -> Batch:
    """As running text, in lines of many sentences."""
    offsets = np.unique(np.append(sentences.offsets[::50], len(sentences.ids)))
    return sentences.with_ids(sentences.ids, offsets)


def _inventory(tokens: Tokens, wanted: str) -> tuple[str, str]:
    """The marks that the text has after words, and those of them that end sentences."""
    gaps = Gaps.of(tokens, wanted)
    if not len(gaps.marks):
        raise Error("the text has no words to learn from")
    batch, size = tokens.batch, len(wanted) + 1
    counts = np.bincount(gaps.marks, minlength=size)[1:]
    last = gaps.marks[gaps.words.offsets[1:][gaps.words.lengths > 0] - 1]
    closing = np.bincount(last, minlength=size)[1:]
    marks = "".join(mark for mark, count in zip(wanted, counts, strict=True) if count)
    endings = "".join(
        mark
        for mark, count, closes in zip(wanted, counts, closing, strict=True)
        if count and (mark in ENDINGS or closes > count * (0.8 if mark in PAUSES else 0.2))
    )
    others = _overlooked(batch, wanted, counts.sum())
    hint = f"the text also uses {' '.join(others)}, so give --marks '{marks}{others}'"
    if not endings:
        remedy = hint if others else "train on punctuated text, or name its marks with --marks"
        raise Error(f"no sentence ends with any of {' '.join(wanted)} ; {remedy}")
    if others:
        log.warning(hint)
    if wanted not in (marks, MARKS):
        log.warning(
            f"the text has no {' '.join(m for m in wanted if m not in marks)} to learn from"
        )
    return marks, endings


def _overlooked(batch: Batch, wanted: str, found: int) -> str:
    """Other scripts' marks that are common here, and any symbol that ends many lines."""
    counts = np.bincount(batch.ids, minlength=len(batch.spellings))
    last = batch.ids[batch.offsets[1:][batch.lengths > 0] - 1]
    closes = np.bincount(last, minlength=len(counts)) > len(last) / 3
    is_usual = wanted == MARKS  # whoever names the marks may leave some out on purpose
    return "".join(
        token
        for token, count, closing in zip(batch.spellings, counts, closes, strict=True)
        if len(token) == 1 and token not in wanted and not is_word(token)
        if closing or (is_usual and token in _FOREIGN and count > found / 20)
    )


def _with_promises(
    words: Batch, labels: np.ndarray, marks: str, endings: str, repeat: bool
) -> Batch:
    """Sentences with their marks, each led by a promise of its ending; or with `repeat`, a copy."""
    leaders = [mark if repeat else promise(mark) for mark in marks]
    names = [*words.forms, *marks, *leaders]
    closers = labels[words.offsets[1:] - 1].astype(np.uint32)
    closed = np.isin(closers, [marks.index(mark) + 1 for mark in endings])
    table = np.zeros((len(labels), 3), np.uint32)
    table[words.offsets[:-1][closed], 0] = closers[closed] + len(words.forms) + len(marks) - 1
    table[:, 1] = words.ids
    table[labels > 0, 2] = labels[labels > 0] + np.uint32(len(words.forms) - 1)
    return Batch(names, names, table[table > 0], offsets_of((table > 0).sum(1))[words.offsets])
