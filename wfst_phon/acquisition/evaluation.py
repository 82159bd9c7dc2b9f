"""Scoring induced words against a reference, as Elsner, Goldwater and Eisenstein (2012) do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.acquisition.utterances import SEPARATOR, Utterances, UtterancesLike
from wfst_phon.core.arrays import distinct, sum_by_key
from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.figures import new_figure
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import read_blocks


class AcquisitionScores(NamedTuple):
    """F scores are from 0 to 1. Induced words map one to one onto the reference's."""

    token_f: float  # tokens with the right span and the right word
    lexicon_f: float  # words that map onto one with which they share a token
    span_f: float  # tokens with the right span
    boundary_f: float  # within utterances
    baseline_token_f: float  # if each surface form were a word of its own
    baseline_lexicon_f: float
    upper_token_f: float  # if each surface form were given its commonest word in the reference
    upper_lexicon_f: float
    words: int
    gold_words: int


def score_acquisition(
    gold_surface: UtterancesLike,
    gold_words: UtterancesLike,
    surface: UtterancesLike,
    intended: UtterancesLike,
) -> AcquisitionScores:
    """Each side is its segmented speech, and a word for each token. Blank lines are passed over."""
    gold, truth, system, labels = map(Utterances.of, (gold_surface, gold_words, surface, intended))
    _check_parallel(gold, truth, by_words=True)
    _check_parallel(system, labels, by_words=True)
    _check_parallel(gold, system, by_words=False)
    ends = gold.words.offsets, system.words.offsets
    shared, in_gold, in_system = np.intersect1d(*ends, assume_unique=True, return_indices=True)
    same = (np.diff(in_gold) == 1) & (np.diff(in_system) == 1)
    right, tokens = truth.types()[1], in_system[:-1][same]
    gold_size, total = int(right.max()) + 1, len(gold.words) + len(system.words)
    right = right[in_gold[:-1][same]]

    def scores(words: np.ndarray) -> tuple[float, float]:
        size = int(words.max()) + 1
        agreed, mapped = _match(*_overlaps(right, words[tokens], size), gold_size, size)
        return 2 * agreed / total, 2 * mapped / (gold_size + size)

    forms, found = system.types()[1], labels.types()[1]
    best = gold_size + np.arange(forms.max() + 1)
    words, owners, counts = _overlaps(right, forms[tokens], len(best))
    order = np.argsort(counts, kind="stable")
    best[owners[order]] = words[order]
    edges = len(np.unique(gold.offsets))
    inner = total + 2 - 2 * edges
    return AcquisitionScores(
        *scores(found),
        2 * len(tokens) / total,
        2 * (len(shared) - edges) / inner if inner else 1.0,
        *scores(forms),
        *scores(distinct(best[forms])[1]),
        int(found.max()) + 1,
        gold_size,
    )


def read_labelled(
    path: FilePath, split: str = "space", surface: Utterances | None = None
) -> tuple[Utterances, Utterances]:
    """Reads lines `surface words⇥intended words`. Without `||`, spaces part the intended words.

    A lone column is both, unless it is plain words: those label the tokens of `surface`.
    """
    source, blocks = display_name(path), as_plain_columns(read_blocks(path), range(2, 3))
    rows = [line.strip().split("\t") for block in blocks for line in block.lines()]
    for number, row in enumerate(rows, 1):
        if len(row) > 2:
            raise line_error(source, number, "expected surface words, a tab, and intended words")
    said, meant = [row[0] for row in rows], [row[-1] for row in rows]
    barred = [any(SEPARATOR in line for line in side) for side in (said, meant)]
    if said == meant and surface and not barred[0] and split == "space":
        sides = surface, Utterances.of(line.split() for line in meant)
    elif barred[0] and not barred[1]:
        sides = Utterances.of(said, split), Utterances.of(line.split() for line in meant)
    else:
        sides = Utterances.of(said, split), Utterances.of(meant, split)
    return replace(sides[0], source=sides[0].source or source), replace(sides[1], source=source)


def draw_scores(scores: Sequence[AcquisitionScores]) -> Any:
    """A matplotlib figure of token and lexicon F by round, from round 0."""
    figure = new_figure(6, 3.6)
    axes = figure.subplots()
    for name in ("token", "lexicon"):
        values = [100 * getattr(row, f"{name}_f") for row in scores]
        (line,) = axes.plot(values, marker="o", label=f"{name} F")
        bound = 100 * getattr(scores[-1], f"upper_{name}_f")
        axes.axhline(bound, color=line.get_color(), ls=":", label=f"best {name} F by form")
    axes.set(xlabel="round", ylabel="F (%)")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="lower right")
    return figure


def _check_parallel(one: Utterances, other: Utterances, by_words: bool) -> None:
    """Both must have the same number of words in each utterance, or else the same phones."""
    rows = [np.flatnonzero(np.diff(side.offsets)) for side in (one, other)]
    name = one.source or "the reference"
    if len(rows[0]) == 0:
        raise Error(f"{name} has no utterances")
    if len(rows[0]) != len(rows[1]):
        raise Error(
            f"{name} has {len(rows[0]):,} utterances, and {other.source or 'its counterpart'} "
            f"{len(rows[1]):,}; both need the same ones"
        )
    sides = [
        np.diff(side.offsets)[kept].tolist()
        if by_words
        else side.words.normalized().with_ids(
            side.words.ids, np.unique(side.words.offsets[side.offsets])
        )
        for side, kept in zip((one, other), rows, strict=True)
    ]
    for row, a, b in zip(rows[1].tolist(), *sides, strict=True):
        if a != b:
            fault = f"{b} words for {a} tokens" if by_words else f"the phones differ from {name}'s"
            raise other.error(row, fault)


def _overlaps(
    right: np.ndarray, words: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gold word and induced word that share tokens, and how many."""
    keys, counts = sum_by_key(right * size + words, np.ones(len(right)))
    return keys // size, keys % size, counts


def _match(
    rows: np.ndarray, columns: np.ndarray, counts: np.ndarray, height: int, width: int
) -> tuple[int, int]:
    """The most tokens that a one-to-one mapping can get right, and its most pairs in doing so."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    each = np.arange(height)  # a spare column for each row, so that it may stay unmapped
    weights = np.append(counts * (height + 1) + 2, np.ones(height))
    cells = np.array([np.append(rows, each), np.append(columns, width + each)], np.int32)
    graph = csr_array((weights, cells))  # scipy 1.13 matches only under 32-bit indices
    total = graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()
    return divmod(int(total) - height, height + 1)
