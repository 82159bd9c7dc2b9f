"""The greedy merging of Elsner, Goldwater and Eisenstein (2012).

Merging u into v relabels all of u's tokens. Its score Δ adds a channel term, a unigram term, and a
term for the words on each side.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from wfst_phon.acquisition.corpus import Corpus
from wfst_phon.acquisition.sampler import Candidates
from wfst_phon.core.jit import kernel
from wfst_phon.phonetics.channel import Channel

_CHANNEL_WEIGHT, _UNIGRAM_CHANNEL_WEIGHT = 0.55, 0.65
_PSEUDOCOUNT = 2.0
_DISCOUNT = 2


def merge_words(
    corpus: Corpus, in_context: bool, rounds: int
) -> Iterator[tuple[np.ndarray, Channel]]:
    """Yields each token's word, and the channel, after each round. Every round starts afresh."""
    labels = corpus.said
    channel = corpus.channel(labels, 1, templates="paper", iterations=0)
    for _ in range(rounds):
        labels = Merger(corpus, corpus.candidates(channel, labels), in_context).run()
        channel = corpus.channel(labels, 1, templates="paper", regularization=1, iterations=3)
        yield labels, channel


class Merger:
    """One round, in which each surface form starts as a word of its own."""

    def __init__(self, corpus: Corpus, candidates: Candidates, in_context: bool) -> None:
        self.corpus, self.candidates = corpus, candidates
        self.labels, self.places = corpus.text.copy(), corpus.by_word(corpus.said)
        self.members = [[form] for form in range(corpus.edge)]
        self.said = np.bincount(corpus.said)
        self.weight = _CHANNEL_WEIGHT if in_context else _UNIGRAM_CHANNEL_WEIGHT
        self.sides = (-1, 1) if in_context else ()
        # Kneser-Ney's back-off: the share of the different bigrams in which a word is on that side.
        bigrams = np.unique(self.labels[:-1] * (corpus.edge + 1) + self.labels[1:])
        left, right = np.divmod(bigrams, corpus.edge + 1)
        self.backoff = {-1: np.bincount(left) / len(left), 1: np.bincount(right) / len(right)}
        self.tally = np.zeros(corpus.edge + 1, np.int64)

    def run(self) -> np.ndarray:
        """Scores go stale as words merge, so each word is scored again when its turn comes.

        One that is refused waits until its best target changes.
        """
        waiting = set(range(len(self.members)))
        suitors: defaultdict[int, set[int]] = defaultdict(set)  # the words that each one refused
        while waiting:
            queue = sorted((-self.best(word)[0], word) for word in waiting)
            waiting = set()
            for _, u in queue:
                delta, v = self.best(u)
                if delta > 0:
                    self.merge(u, v)
                    waiting |= {v, *suitors.pop(u, ()), *suitors.pop(v, ())}
                else:
                    suitors[v].add(u)
        return self.labels[self.corpus.places]

    def best(self, u: int) -> tuple[float, int]:
        """The best Δ and its target. A word must stay the commonest of its own forms."""
        size = len(self.places[u])
        targets = [
            v
            for v in self.candidates.words[u].tolist()
            if v != u and 0 < size <= len(self.places[v]) and self.said[u] <= self.said[v]
        ]
        if not targets:
            return -np.inf, u
        deltas = self.deltas(u, targets)
        return float(deltas.max()), targets[deltas.argmax()]

    def deltas(self, u: int, targets: list[int]) -> np.ndarray:
        forms = self.members[u]
        words, chances, unlisted = (table[forms] for table in self.candidates)
        listed = words == np.array([u, *targets])[:, None, None]
        chance = np.where(listed.any(axis=2), (listed * chances).sum(axis=2), unlisted)
        channel = np.log(chance) @ self.said[forms]
        n_u, n_v = len(self.places[u]), np.array([len(self.places[v]) for v in targets])
        share = (n_u + _PSEUDOCOUNT) / (n_u + n_v + 2 * _PSEUDOCOUNT)
        deltas = self.weight * (channel[1:] - channel[0])
        deltas -= n_u * np.log(share) + n_v * np.log1p(-share)
        for side in self.sides:
            how = self.labels, side, self.backoff[side], self.tally
            own, none = self.places[u], self.places[u][:0]
            deltas -= _fit(own, none, *how)
            others = (self.places[v] for v in targets)
            deltas += [_fit(own, other, *how) - _fit(other, none, *how) for other in others]
        return deltas

    def merge(self, u: int, v: int) -> None:
        self.labels[self.places[u]] = v
        self.places[u], self.places[v] = (
            self.places[u][:0],
            np.append(self.places[v], self.places[u]),
        )
        self.members[v] += self.members[u]
        for shares in self.backoff.values():
            shares[v] += shares[u]


@kernel
def _fit(
    one: np.ndarray,
    other: np.ndarray,
    labels: np.ndarray,
    side: int,
    backoff: np.ndarray,
    tally: np.ndarray,
) -> float:
    """The log probability of two sets of tokens' neighbours, under their pooled counts."""
    reserve, total = 0, 0.0
    for places in (one, other):
        for place in places:
            tally[labels[place + side]] += 1
            reserve += tally[labels[place + side]] <= _DISCOUNT
    for places in (one, other):
        for place in places:
            word = labels[place + side]
            if tally[word]:
                weight = max(tally[word] - _DISCOUNT, 0) + backoff[word] * reserve
                total += tally[word] * np.log(weight / (len(one) + len(other)))
                tally[word] = 0
    return total
