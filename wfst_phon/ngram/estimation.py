"""From counts to a back-off model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wfst_phon.core.errors import Error, log
from wfst_phon.core.jit import kernel, u
from wfst_phon.core.parallel import chunks
from wfst_phon.ngram.counting import Counts
from wfst_phon.ngram.smoothing import Smoothing, discounts
from wfst_phon.ngram.table import UNLISTED, NgramTable

_LITTLE = 3e-6  # a history with less than this left over has, in effect, nothing for unseen words
_NOTHING = 1e-12
_SLICE = 1 << 18  # n-grams that are estimated at a time, to keep scratch arrays small


def estimate(
    counts: Counts, orders: Sequence[Smoothing], *, unknown: bool = True, srilm: bool = False
) -> tuple[NgramTable, list[list[float]]]:
    """Returns the model, and each order's discounts.

    Args:
        orders: a method for each order, from unigrams up.
        unknown: whether `<unk>` is a word.
        srilm: round as SRILM does, and stop interpolating where little is left for unseen words.
    """
    trie, vocabulary = counts.trie, counts.trie.vocabulary
    is_word = np.ones(len(vocabulary), np.bool_)
    is_word[[0, vocabulary.start, vocabulary.unknown]] = False, False, unknown
    words = int(is_word.sum())
    cost, backoff = np.zeros(len(trie), np.float32), np.zeros(trie.histories, np.float32)
    kept = np.ones(len(trie), np.bool_)
    lower, used, fallbacks = _rounded(np.array([1 / words]), srilm), [], defaultdict(list)
    for length, smoothing in enumerate(orders, 1):
        level, below = trie.level(length), trie.level(length - 1)
        seen = _adjusted(counts, length, smoothing.method, unknown)
        if length == 1 and not seen.any():
            raise Error("there are no words to learn from")
        found = discounts(smoothing, seen, words)
        used.append(found.taken)
        if found.fallback and seen.any():
            fallbacks[smoothing.method, found.fallback].append(str(length))
        first = trie.first[below.start : below.stop + 1]
        probabilities = np.empty(len(seen) if length < len(orders) else 0)
        for histories in chunks(np.diff(first), _SLICE):
            nodes = slice(first[histories.start], first[histories.stop])
            own = slice(nodes.start - level.start, nodes.stop - level.start)
            probability = np.empty(nodes.stop - nodes.start)
            weight = np.empty(histories.stop - histories.start)
            _estimate(
                first[histories.start : histories.stop + 1] - nodes.start,
                trie.suffix[nodes] - np.int32(below.start),
                seen[own].astype(np.int64),
                lower,
                np.array([0.0, *found.taken]),
                float(found.per_follower),
                float(found.added),
                max(int(smoothing.min_count), 1),
                bool(smoothing.interpolate),
                srilm,
                words,
                probability,
                weight,
                kept[nodes],
            )
            if length == 1:
                probability = _spread(probability * kept[level], is_word[1:], srilm)
                weight[0], kept[level] = 1, True
            for values, out in ((probability, cost[nodes]), (weight, backoff[below][histories])):
                with np.errstate(divide="ignore"):
                    np.subtract(0, np.log(values.astype(np.float32)), out=out)
            if len(probabilities):
                probabilities[own] = probability
        lower = probabilities
    for (method, fallback), lengths in fallbacks.items():
        log.warning(
            f"the counts leave {method} discounts undefined at order {', '.join(lengths)} "
            f"(little text, or few symbols); using {fallback}"
        )
    if not unknown:
        cost[vocabulary.unknown] = UNLISTED
    table = NgramTable(trie, cost, backoff)
    return (table if kept.all() else table.select(kept)), used


def _adjusted(counts: Counts, length: int, method: str, unknown: bool) -> np.ndarray:
    """The counts of one order that smoothing works on."""
    trie, vocabulary = counts.trie, counts.trie.vocabulary
    level = trie.level(length)
    fits = counts.times[level].max(initial=0) < 2**31
    seen = counts.times[level].astype(np.int32 if fits else np.int64)
    if method.endswith("kneser-ney") and length < trie.order:
        # The number of different words before an n-gram, except where nothing can come before it.
        opening = np.array([vocabulary.start, vocabulary.start + 1])
        for _ in range(1, length):
            opening = trie.first[opening]
        raw, above = slice(*(opening - level.start)), trie.level(length + 1)
        seen[: raw.start] = seen[raw.stop :] = 0
        _count_extensions(trie.suffix[above], counts.times[above] > 0, level.start, seen)
        seen[raw] = counts.times[level][raw]
    seen[trie.word[level] == vocabulary.start] = 0
    if not unknown and counts.times[vocabulary.unknown]:
        seen[(trie.rows(length) == vocabulary.unknown).any(1)] = 0
    return seen


def _rounded(probability: np.ndarray, srilm: bool) -> np.ndarray:
    """SRILM keeps single-precision logarithms, which shows in the little that `<unk>` is left."""
    if not srilm:
        return probability
    return 10.0 ** np.log10(probability).astype(np.float32).astype(np.float64)


def _spread(probability: np.ndarray, is_word: np.ndarray, srilm: bool) -> np.ndarray:
    """Gives what unigrams leave over to the words that have none, or else to all words."""
    listed = _rounded(probability[probability > 0], srilm)
    needy = is_word & (probability == 0)
    if not needy.any():
        needy = is_word
    return probability + needy * max(1 - listed.sum(), 0) / needy.sum()


@kernel
def _count_extensions(suffix: np.ndarray, real: np.ndarray, base: int, seen: np.ndarray) -> None:
    for node in range(len(suffix)):
        seen[u(suffix[node] - base)] += real[node]


@kernel
def _estimate(
    first: np.ndarray,
    suffix: np.ndarray,
    seen: np.ndarray,
    lower: np.ndarray,
    taken: np.ndarray,
    per_follower: float,
    added: float,
    min_count: int,
    interpolate: bool,
    srilm: bool,
    words: int,
    probability: np.ndarray,
    weight: np.ndarray,
    kept: np.ndarray,
) -> None:
    """One order. An n-gram that is not kept still gets its backed-off probability."""
    last = len(taken) - 1
    for history in range(len(first) - 1):
        begin, end = u(first[history]), u(first[history + 1])
        total = followers = listed = 0
        own = cut = 0.0  # discounted counts of the n-grams kept, and of those cut off
        unlisted = 1.0  # the lower order's mass for the words that this history does not list
        for node in range(begin, end):
            count = seen[node]
            share = count - taken[u(min(count, last))]
            total, followers = total + count, followers + (count > 0)
            probability[node], kept[node] = lower[u(suffix[node])], count >= min_count and share > 0
            if kept[node]:
                own, unlisted, listed = own + share, unlisted - probability[node], listed + 1
            else:
                cut += share
        if listed == 0:
            weight[history] = 1.0
            continue
        whole = total + per_follower * followers + added
        blend = (whole - own - cut) / whole if interpolate else 0.0
        if srilm and followers < words and blend * unlisted + cut / whole < _LITTLE:
            blend = 0.0
        if followers < words and whole - own < _LITTLE * whole and (srilm or whole - own < 1e-9):
            whole += 1
            blend = (whole - own - cut) / whole if interpolate and not srilm else 0.0
        spare = max(1 - own / whole - blend, 0.0)  # goes to unlisted words alone
        scale = 1.0
        if unlisted > _NOTHING:
            weight[history] = blend + spare / unlisted
        else:
            weight[history], scale = blend if blend else 1.0, 1 / (1 - spare)
        for node in range(begin, end):
            if kept[node]:
                share = seen[node] - taken[u(min(seen[node], last))]
                probability[node] = scale * (share / whole + blend * probability[node])
            else:
                probability[node] *= weight[history]
