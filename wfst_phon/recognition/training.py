"""EM over a lexicon's weights and the edit costs together, the prototype being hidden."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges, soft_minima
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import nfc
from wfst_phon.edit.contexts import windows_in
from wfst_phon.edit.model import EditModel
from wfst_phon.lexicon.model import Lexicon, paired
from wfst_phon.phonetics.channel import Channel
from wfst_phon.phonetics.features import guess_notation

METHODS = ("channel", "paper")

_ENTRY_COUNT = 0.1  # the paper's, so that unseen entries survive
_WORD_COUNT = 0.5
_DISCOUNT, _STRENGTH = 0.6, 0.2  # of each word's Pitman-Yor process over its variants
_DAMPING = 0.5  # the channel speaks for rare variants, so it sees counts to this power
_ROUNDS_WITH_GIVEN_EDITS = 10
_MOST_PHONES, _MOST_EDITS = 250, 10_000_000  # for features to be the default
_CHANNEL_OPTIONS = {"features", "viterbi", "iterations"}


class Weighted(NamedTuple):
    """Entries whose costs include a share, `prior`, that a uniform prior leaves out."""

    lexicon: Lexicon
    prior: np.ndarray


class _Samples(NamedTuple):
    """The distinct pairs of a word and an observed form."""

    words: list[str]
    observed: Batch
    counts: np.ndarray


def train(
    pairs: Pairs,
    lexicon: Lexicon | None,
    method: str,
    edits: str | EditModel | None,
    options: dict[str, Any],
    jobs: Jobs,
    progress: bool,
) -> tuple[EditModel, Weighted, Weighted | None]:
    """Returns the edit model, the prototypes, and any variants that are remembered whole."""
    if method not in METHODS:
        raise Error(f"method is channel or paper, not {method!r}")
    if not isinstance(lexicon, Lexicon | None):
        raise Error("the lexicon must be a Lexicon; make one with Lexicon.read or Lexicon.of")
    samples = _samples(pairs)
    lexicon = _covering(lexicon, samples)
    symbols = {*lexicon.symbols, *samples.observed.forms[1:]}
    edits = _chosen(edits, method, {*options}, lambda: _suit_features(symbols, lexicon))
    word, numbers = lexicon.word_ids
    said = np.array([numbers[name] for name in samples.words])
    order, offsets = np.argsort(word, kind="stable"), offsets_of(np.bincount(word))
    choices = np.diff(offsets)[said]
    sample, entry = np.repeat(np.arange(len(said)), choices), order[ranges(offsets[said], choices)]

    paper = method == "paper"
    given = lexicon.homophones if paper else word  # the paper has p(w | x), and we have p(x | w)
    counts = samples.counts if paper else samples.counts**_DAMPING

    def entry_costs(tally: np.ndarray) -> np.ndarray:
        costs = -np.log(tally + _ENTRY_COUNT * np.exp(soft[given] - lexicon.costs))
        return costs - soft_minima(given, costs, len(lexicon))[given]

    def share(path_costs: np.ndarray) -> np.ndarray:
        """Divides each sample among its word's prototypes, and updates their costs."""
        joint = path_costs + costs[entry]
        shares = counts[sample] * np.exp(soft_minima(sample, joint, len(said))[sample] - joint)
        costs[:] = entry_costs(np.bincount(entry, shares, len(lexicon)))
        return shares

    sizes = np.bincount(given, None, len(lexicon)).clip(1)
    soft = soft_minima(given, lexicon.costs, len(lexicon)) + np.log(sizes)
    costs = entry_costs(np.zeros(len(lexicon)))
    candidates = paired(lexicon, samples.observed, sample, entry, invert=True)
    candidates = Pairs(candidates.v, candidates.w, counts[sample] / choices[sample])
    if isinstance(edits, EditModel):
        path_costs = edits.distance_many(candidates, sum=True, jobs=jobs)
        for _ in range(_ROUNDS_WITH_GIVEN_EDITS):
            share(path_costs)
    elif edits == "features":
        edits = Channel.train(
            candidates,
            symbols=lexicon.symbols,
            reweigh=share,
            jobs=jobs,
            progress=progress,
            **options,
        )
    else:
        kind = "joint" if paper else "conditional"
        edits = EditModel.train(
            candidates, method=kind, reweigh=share, jobs=jobs, progress=progress, **options
        )
    if paper:
        even = np.log(np.bincount(given)[given])
        return edits, Weighted(lexicon.with_costs(costs), costs - even), None

    tokens, types = (np.bincount(said, n, len(numbers)) for n in (samples.counts, None))
    prior = np.log((tokens + _WORD_COUNT).sum()) - np.log(tokens + _WORD_COUNT)
    kept = samples.counts - _DISCOUNT * np.minimum(samples.counts, 1)
    total = tokens + _STRENGTH
    backoff = -np.log(1 - np.bincount(said, kept, len(types)) / total)
    variants = Lexicon(samples.observed, samples.words, prior[said] - np.log(kept / total[said]))
    prototypes = lexicon.with_costs(costs + (prior + backoff)[word])
    return edits, Weighted(prototypes, prior[word]), Weighted(variants, prior[said])


def _suit_features(symbols: set[str], lexicon: Lexicon) -> bool:
    """Whether these are phones, and few enough for a channel to train in seconds."""
    if len(symbols) > _MOST_PHONES or guess_notation(symbols) is None:
        return False
    contexts = windows_in(lexicon.labels, lexicon.entries.offsets, 1).table
    return len(contexts) * len(symbols) <= _MOST_EDITS


def _chosen(
    edits: str | EditModel | None, method: str, options: set[str], suited: Callable[[], bool]
) -> str | EditModel:
    """Features, which are the more accurate, unless something rules them out."""
    shaped = options - _CHANNEL_OPTIONS
    if edits is None:
        plain = "features" not in options and (shaped or method == "paper" or not suited())
        edits = "plain" if plain else "features"
    if not (isinstance(edits, EditModel) or edits in ("plain", "features")):
        raise Error(f"edits is plain, features or an edit model, not {edits!r}")
    if method == "paper" and edits != "plain":
        raise Error("the method paper learns a joint edit model of its own; use the method channel")
    unfit = {"plain": options & {"features"}, "features": shaped}.get(str(edits), options)
    if unfit:
        raise Error(f"{min(unfit)} does not go with edits={edits!r}")
    return edits


def _samples(pairs: Pairs) -> _Samples:
    first: dict[tuple[str, tuple[str, ...]], int] = {}
    counts = np.zeros(len(pairs))
    rows = zip(pairs.v, pairs.w.normalized(), pairs.counts.tolist(), strict=True)
    for row, (word, observed, count) in enumerate(rows):
        if count and not word:
            raise pairs.error(row, "the word is missing")
        if count:
            counts[first.setdefault((nfc(" ".join(word)), tuple(observed)), row)] += count
    if not first:
        raise Error(f"{pairs.source or 'the input'} holds no pairs to learn from")
    kept = np.array(list(first.values()))
    # Smoothing takes counts as numbers of sightings, which relative frequencies are not.
    counts = counts[kept] / min(1.0, counts[kept].mean())
    return _Samples([word for word, _ in first], pairs.w.take(kept), counts)


def _covering(lexicon: Lexicon | None, samples: _Samples) -> Lexicon:
    """The lexicon, with the observed forms as prototypes for any word that it lacks."""
    if lexicon is None:
        return Lexicon(samples.observed, samples.words, np.zeros(len(samples.words)))
    if lexicon.words is None or not all(lexicon.words):
        raise Error("each line of the lexicon needs a word, then a tab, then its symbols")
    rows = [row for row, word in enumerate(samples.words) if word not in lexicon.word_ids[1]]
    if not rows:
        return lexicon
    words = [samples.words[row] for row in rows]
    if len(rows) == len(samples.words):
        raise Error(f"no training word, such as {words[0]!r}, is in the lexicon; does case differ?")
    log.warning(
        f"{len(set(words)):,} words, such as {words[0]!r}, are not in the lexicon; "
        "their observed forms stand in as entries"
    )
    entries = Batch.concatenate([lexicon.entries, samples.observed.take(np.array(rows))])
    return Lexicon(entries, lexicon.words + words, np.append(lexicon.costs, np.zeros(len(rows))))
