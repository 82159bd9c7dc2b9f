"""Training a truecaser from ordinary text."""

from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import progress_bar
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore import tuning
from wfst_phon.restore.characters import folded, plain
from wfst_phon.restore.evidence import Evidence, Learner
from wfst_phon.restore.model import Settings
from wfst_phon.restore.spellings import (
    CASES,
    CLASS,
    ENDING,
    FIRST,
    FORM,
    HABIT,
    LOWER,
    PREFIX,
    SUFFIX,
    TRAITS,
    WITHIN,
    WORD,
    Spellings,
    case_counts,
    case_of,
    standings,
    traits_of,
)
from wfst_phon.restore.storage import trained_lm
from wfst_phon.restore.tokens import Lines, Orthography, chunked, respelt
from wfst_phon.restore.truecase import Truecaser

_TEMPLATES = [
    *([(WORD, far)] for far in range(-2, 3)),
    *([(CLASS, far)] for far in (-4, -3, -2, -1, 1, 2, 3)),
    *([(HABIT, far)] for far in (-1, 0, 1)),
    *([(trait, 0)] for trait in (FORM, PREFIX, SUFFIX, ENDING)),
    *([(SUFFIX, far)] for far in (-1, 1)),
    *([(WORD, 0), (WORD, far)] for far in (-1, 1)),
    *([(HABIT, 0), (CLASS, far)] for far in (-1, 1)),
    [(CLASS, -2), (CLASS, -1)],
    [(CLASS, -1), (CLASS, 1)],
]

# The evidence's share, and the cost of a spelling that the n-gram model lacks.
_WEIGHTS = {"evidence": (0.7, 1.0), "ngram": (0.0, 0.0), "recipe": (0.0, 0.0)}
_STEPS = (0.04, 0.25)


def train(
    lines: Lines, method: str, order: int, min_count: int, rows: int, show: bool
) -> Truecaser:
    tuning.check_method(method)
    tuning.check_sizes(order=order, min_count=min_count, rows=rows)
    chunks = chunked(lines)
    orthography, tokenized = Orthography.learn(chunks)
    tokens = orthography.tokenize(chunks, tokenized)
    text, (standing, segments) = respelt(tokens.batch, plain), standings(tokens)
    first = standing == FIRST
    del chunks, tokens
    labels = np.array([*map(case_of, text.forms)], np.uint8)[text.ids]
    if not labels.any():
        raise Error("the text has no capitals to learn from; train on text as people write it")
    counts = np.bincount(text.ids[standing == WITHIN], minlength=len(text.forms))
    spellings = Spellings(text.forms[1:], counts[1:].astype(np.uint32))
    is_cased = np.array([form.lower() != form.upper() for form in text.forms])[text.ids]
    openers = labels[first & is_cased]
    capitalizes = method != "recipe" and bool((openers != LOWER).sum() > len(openers) / 2)
    weights: dict[str, tuple[float, ...]] = dict(_WEIGHTS)
    facts: dict[str, Any] = {"tokens": len(labels)}

    def model(lm: NgramModel, *evidence: Evidence) -> Truecaser:
        return Truecaser(method, orthography, lm, evidence, weights, facts, spellings, capitalizes)

    if method == "recipe":
        return model(trained_lm(text, method, order, min_count))
    first &= capitalizes
    usual = _uncapitalized(text, first, spellings)
    if method == "ngram":
        return model(trained_lm(usual, method, order, min_count))

    held = tuning.held_out(np.flatnonzero(np.diff(segments, prepend=-1)), len(labels))
    traits = _traits(text, standing == WITHIN, spellings)
    learner = Learner(_TEMPLATES, TRAITS, CASES, tuning.table_rows(len(labels), rows))

    def teach(wanted: np.ndarray, pace: tuple[float, float]) -> None:
        (places,) = np.nonzero(wanted & is_cased)
        learner.learn(traits, segments, places, labels[places], pace)

    paces = tuning.paces(len(labels))
    with progress_bar("training", "steps", total=len(paces) + 2, show=show) as advance:
        for pace in paces:
            teach(~held, pace)
            advance(1)
        if held.any():
            draft = model(
                trained_lm(tuning.kept(usual, ~held), method, order, min_count), learner.evidence()
            )
            gold = tuning.kept(text, held)
            weights[method], best = _tune(draft, gold, standing[held], segments[held], traits[held])
            facts |= {"held_out_tokens": len(gold.ids), "held_out_accuracy": round(100 * best, 2)}
            del draft
            teach(held, tuning.LAST_PACE)
        advance(1)
        return model(trained_lm(usual, method, order, min_count), learner.evidence())


def _uncapitalized(text: Batch, first: np.ndarray, spellings: Spellings) -> Batch:
    """The text without the capitals that its sentences' first words owe to their place."""
    openers, which = distinct(text.ids[first])
    names = [*text.forms, *(spellings.uncapitalized(text.forms[n]) for n in openers.tolist())]
    ids = text.ids.copy()
    ids[first] = len(text.forms) + which
    return respelt(Batch(names, names, ids, text.offsets), str)


def _traits(text: Batch, counted: np.ndarray, spellings: Spellings) -> np.ndarray:
    """Each token is left out of its word's counts, so a word seen once looks like a new one."""
    kinds, which = distinct(2 * text.ids + counted)
    table = []
    for number, is_counted in zip(*np.divmod(kinds, 2), strict=True):
        spelling = text.forms[number]
        word, left_out = folded(spelling), case_of(spelling) if is_counted else None
        table.append(traits_of(word, case_counts(spellings[word]), left_out))
    return np.array(table, np.uint32)[which]


def _tune(
    model: Truecaser, gold: Batch, standing: np.ndarray, segments: np.ndarray, traits: np.ndarray
) -> tuple[tuple[float, ...], float]:
    gold = gold.compact()
    given = respelt(gold, folded)
    wanted = np.array(gold.forms, object)[gold.ids]

    def accuracy(weights: tuple[float, ...]) -> float:
        found = model._choose(given, standing, segments, weights, Settings(), traits)[0]
        return float((np.array(found.forms, object)[found.ids] == wanted).mean())

    return tuning.tuned(accuracy, model.weights["evidence"], _STEPS)
