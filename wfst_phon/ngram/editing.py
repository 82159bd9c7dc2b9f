"""New models from old: completing, renormalising, entropy pruning and mixing."""

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.ngram.table import UNLISTED, NgramTable
from wfst_phon.ngram.trie import Trie, with_parts
from wfst_phon.ngram.vocabulary import Vocabulary

_NOTHING = 1e-6  # single-precision costs cannot tell less from none


def completed(table: NgramTable) -> NgramTable:
    """The same probabilities, with every n-gram's suffix listed, as KenLM and OpenGrm need."""
    old = table.trie
    shortest = (old.suffix[old.level(n + 1)].min(initial=len(old)) for n in range(old.order))
    if all(map(np.greater_equal, shortest, old.levels)):
        return table
    trie, _ = Trie.of(old.vocabulary, with_parts(old.tables()))
    costs, reached = _ask(table, trie, trie.word)
    reached = reached[: trie.histories]
    was_listed = old.lengths(reached) == trie.lengths(np.arange(trie.histories))
    backoff = np.where(was_listed, table.backoff[reached], np.float32(0))
    return NgramTable(trie, costs.astype(np.float32), backoff)


def _ask(table: NgramTable, trie: Trie, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A model's cost for each n-gram of another trie, and the longest suffix of it that it lists.

    `words` gives each node's last word as the model numbers it.
    """
    costs, reached = np.zeros(len(trie)), np.zeros(len(trie), np.int32)
    for level in map(trie.level, range(1, trie.order + 1)):
        costs[level], reached[level] = table.step(reached[trie.parent[level]], words[level])
    return costs, reached


def renormalized(table: NgramTable) -> NgramTable:
    """Sets every back-off weight so that its history's probabilities sum to one."""
    trie = table.trie
    table = NgramTable(trie, table.cost.copy(), np.zeros_like(table.backoff))
    for length in range(2, trie.order + 1):
        level = _Level(table, length)
        left, unlisted = level.left(), level.unlisted()
        # A history that lists every word, or too much, has only its own probabilities to scale.
        full = (unlisted < _NOTHING) | (left < -_NOTHING)
        with np.errstate(divide="ignore", invalid="ignore"):
            backoff = np.log(unlisted) - np.log(np.maximum(left, 1e-3 * _NOTHING))
            scale = np.where(full & (left < 1), np.log1p(-left), 0)
        table.backoff[trie.level(length - 1)] = np.where(unlisted < _NOTHING, 0, backoff)
        table.cost[trie.level(length)] += scale[level.history]
    return table


def pruned(table: NgramTable, threshold: float) -> NgramTable:
    """Drops each n-gram whose loss would raise perplexity by a share less than `threshold`.

    See Stolcke (1998), "Entropy-based pruning of backoff language models". As there, every n-gram
    is judged against the whole model. Histories of n-grams that stay are kept.
    """
    if not threshold >= 0:
        raise Error(f"the pruning threshold must be 0 or more, not {threshold}")
    trie, vocabulary = table.trie, table.trie.vocabulary
    history_cost = table.cost.astype(np.float64)
    history_cost[vocabulary.start] = table.cost[vocabulary.end]  # sentences start as they end
    kept = np.ones(len(trie), np.bool_)
    for length in range(2, trie.order + 1):
        level, nodes = _Level(table, length), trie.level(length)
        parents = trie.parent[nodes]
        history_cost[nodes] += history_cost[parents]
        left, unlisted = (np.maximum(x, 0)[level.history] for x in (level.left(), level.unlisted()))
        with np.errstate(all="ignore"):
            weight = np.log(left + level.own) - np.log(unlisted + level.lower)
            own_change = level.own * (weight + np.log(level.lower) - np.log(level.own))
            others_change = left * (weight + table.backoff[parents])
            change = np.where(level.own, own_change, 0) + np.where(left, others_change, 0)
            kept[nodes] = ~(np.expm1(-np.exp(-history_cost[parents]) * change) < threshold)
    return renormalized(table.select(kept))


def mixed(first: NgramTable, second: NgramTable, weight: float) -> NgramTable:
    """One back-off model with the n-grams of both, each at its interpolated probability.

    `weight` is the share of `first`. A model gives nothing to the words that only the other has.
    """
    if not 0 <= weight <= 1:
        raise Error(f"the mixing weight must be from 0 to 1, not {weight}")
    tables = first, second
    spellings = [_named_alike(table, first) for table in tables]
    vocabulary = Vocabulary(spellings[0] + spellings[1])
    ours = [vocabulary.number(words) for words in spellings]
    ngrams = [
        np.concatenate(
            [ids[t.trie.rows(n)] for ids, t in zip(ours, tables, strict=True) if n <= t.trie.order]
        )
        for n in range(1, max(first.trie.order, second.trie.order) + 1)
    ]
    trie, _ = Trie.of(vocabulary, ngrams)
    probability = np.zeros(len(trie))
    for table, ids, share in zip(tables, ours, (weight, 1 - weight), strict=True):
        theirs = np.full(len(vocabulary), table.trie.vocabulary.unknown)
        theirs[ids] = np.arange(len(ids))
        knows = np.isin(np.arange(len(vocabulary)), ids)
        probability += share * knows[trie.word] * np.exp(-_ask(table, trie, theirs[trie.word])[0])
    with np.errstate(divide="ignore"):
        cost = (0 - np.log(probability)).astype(np.float32)
    cost[0], cost[vocabulary.unknown] = 0, min(cost[vocabulary.unknown], UNLISTED)
    return renormalized(NgramTable(trie, cost, np.zeros(trie.histories, np.float32)))


def _named_alike(table: NgramTable, other: NgramTable) -> list[str]:
    """A model's words, with the unknown word spelt as in the other."""
    words, vocabulary = list(table.trie.vocabulary.words), other.trie.vocabulary
    if vocabulary.words[vocabulary.unknown] not in table.trie.vocabulary.ids:
        words[table.trie.vocabulary.unknown] = vocabulary.words[vocabulary.unknown]
    return words


class _Level:
    """The probabilities of one order's n-grams, and of the same words after backing off."""

    def __init__(self, table: NgramTable, length: int) -> None:
        trie, nodes = table.trie, table.trie.level(length)
        self.history = trie.parent[nodes] - trie.levels[length - 1]
        self.own = np.exp(-table.cost[nodes].astype(np.float64))
        self.lower = np.exp(-table.lower_costs(nodes))
        self._size = trie.levels[length] - trie.levels[length - 1]

    def left(self) -> np.ndarray:
        """By history, the mass that it does not give to its own n-grams."""
        return 1.0 - np.bincount(self.history, self.own, self._size)

    def unlisted(self) -> np.ndarray:
        """By history, the lower order's mass for the words that it does not list."""
        return 1.0 - np.bincount(self.history, self.lower, self._size)
