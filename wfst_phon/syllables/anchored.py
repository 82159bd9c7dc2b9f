"""The unsupervised default: the channel's EM, anchored to the evidence that is not ambiguous.

Onsets and codas no longer depend on the nuclei, so word edges and the interior share their
parameters. Word-initial clusters are a strong Dirichlet prior on onsets. Word-final clusters are
swollen by suffixes, so the prior on codas is a model of single phones. A few fixed costs, set on
development data in four languages, state what most languages prefer.
"""

from itertools import pairwise

import numpy as np

from wfst_phon.syllables.alphabet import EDGE, Alphabet
from wfst_phon.syllables.channel import phone_counts, spelt
from wfst_phon.syllables.phones import Role
from wfst_phon.syllables.tables import Table, Tables
from wfst_phon.syllables.words import Cluster, Splits, Words

_ANCHOR = 30  # how many medial clusters each word's edge counts for
_UNSEEN_ONSETS = 12  # how many words are imagined to begin with consonants drawn at random
_UNSEEN_LENGTH = 1.5  # the cost of each consonant in such an onset

_HIATUS = 30.0  # a coda before an empty onset
_LONG_CODA = 1.0  # each consonant that follows another, but for a glide
# Two consonants in an onset: any before j, an obstruent before r, two obstruents, and the rest.
_YOD, _RHOTIC, _OBSTRUENTS, _OTHER = -4.0, -3.5, -0.6, 1.0
# A language that begins few words with a cluster avoids them within words all the more.
_USUAL_SHARE, _AVOIDANCE = 0.2, 4.0


def train_anchored(words: Words, iterations: int) -> Tables:
    splits, alphabet = Splits(words.clusters()), words.alphabet
    parts, counts = splits.parts, splits.clusters.counts[splits.cluster]
    medial = (splits.left != EDGE) & (splits.right != EDGE)

    def tally(part: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(part, weights, len(parts))

    initial = tally(splits.onset, counts * (splits.left == EDGE))
    whole = tally(splits.onset, counts * medial * (splits.coda == 0))
    seen = phone_counts(parts, whole, alphabet.size) + 1
    coda_phones = -np.log(seen / seen.sum())
    onset_phones = coda_phones + _UNSEEN_LENGTH
    onset_prior = _ANCHOR * (initial + _UNSEEN_ONSETS * np.exp(-spelt(parts, onset_phones)))
    coda_prior = _ANCHOR * initial.sum() * np.exp(-spelt(parts, coda_phones))

    sizes = np.array([*map(len, parts)])
    share = (initial[sizes > 1].sum() + 1) / (initial[sizes > 0].sum() + 1 / _USUAL_SHARE)
    avoidance = _AVOIDANCE * max(np.log(_USUAL_SHARE / share), 0)
    onset_bias, coda_bias = _biases(alphabet, parts, avoidance)
    hiatus = _HIATUS * ((splits.coda > 0) & (splits.onset == 0))

    expected = np.zeros(len(counts))
    for _ in range(iterations):
        onsets = onset_bias - np.log(onset_prior + tally(splits.onset, expected))
        codas = coda_bias - np.log(coda_prior + tally(splits.coda, expected))
        expected = splits.expected(codas[splits.coda] + onsets[splits.onset] + hiatus)[0] * medial

    def table(costs: np.ndarray, phones: np.ndarray, joining: float, prior: float) -> Table:
        """An unlisted cluster has only its prior, and pays `joining` between its consonants."""
        listed = costs - spelt(parts, phones + joining) - costs.min()
        unlisted = -np.log(_ANCHOR * prior) - joining - costs.min()
        entries = dict(zip(parts, listed.tolist(), strict=True))
        return Table.plain(entries, unlisted, phones + joining)

    return Tables(
        table(codas, coda_phones, _LONG_CODA, initial.sum()),
        table(onsets, onset_phones, _OTHER + avoidance, _UNSEEN_ONSETS),
        _HIATUS,
    )


def _biases(
    alphabet: Alphabet, parts: list[Cluster], avoidance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The fixed cost of each part as an onset, and as a coda."""
    phones, symbols = alphabet.phones, {n: s for s, n in alphabet.classes.items()}
    roles = {n: phones.role(symbol) for n, symbol in symbols.items()}
    rhotics = {n for n, symbol in symbols.items() if phones.is_rhotic(symbol)}
    yods = {n for n, symbol in symbols.items() if phones.sound(symbol) == "j"}
    glides = Role.GLIDE, Role.SEMIVOWEL

    def joining(first: int, second: int) -> float:
        if Role.STRESS in (roles[first], roles[second]):
            return -avoidance
        if second in yods:
            return _YOD
        if roles[first] != Role.OBSTRUENT:
            return 0 if roles[second] in glides else _OTHER
        if second in rhotics:
            return _RHOTIC
        return {Role.OBSTRUENT: _OBSTRUENTS, Role.NASAL: _OTHER}.get(roles[second], 0)

    def onset(part: Cluster) -> float:
        closes = bool(part) and roles[part[0]] in (Role.SEMIVOWEL, Role.TONE)
        return 2 * _HIATUS * closes + sum(joining(*pair) + avoidance for pair in pairwise(part))

    def coda(part: Cluster) -> float:
        opens = any(roles[phone] in (Role.STRESS, Role.STRESSED) for phone in part)
        return 3 * _HIATUS * opens + _LONG_CODA * sum(roles[p] not in glides for p in part[:-1])

    return np.array([*map(onset, parts)]), np.array([*map(coda, parts)])
