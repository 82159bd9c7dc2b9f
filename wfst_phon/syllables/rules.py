"""Rules that give each syllable the longest permitted onset. They differ in what they permit."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from wfst_phon.syllables.alphabet import EDGE, Alphabet, role_class
from wfst_phon.syllables.phones import Phones, Role
from wfst_phon.syllables.tables import Table, Tables
from wfst_phon.syllables.words import Cluster, Words

# For each consonant in a coda. It is small, so as not to sway the other stages of a pipeline.
_CODA_COST = 1 / 64

# The clusters that can begin an English word.
_ENGLISH_ONSETS = """
    P, B, T, D, K, G, CH, JH, F, V, TH, DH, S, Z, SH, ZH, HH, M, N, L, R, W, Y, WH,
    P R, B R, T R, D R, K R, G R, F R, TH R, SH R, P L, B L, K L, G L, F L, S L,
    T W, D W, K W, G W, TH W, S W, HH W, P Y, B Y, K Y, G Y, F Y, V Y, M Y, HH Y,
    S P, S T, S K, S F, S M, S N, S P R, S T R, S K R, S P L, S K L, S K W, S P Y, S K Y, S M Y
"""
_TIED = ["t͡ʃ", "d͡ʒ"]


def longest_onset(alphabet: Alphabet, permitted: Iterable[Cluster] | None) -> Tables:
    """None permits all. An empty onset is always permitted, and so is any that begins a word."""
    listed = dict.fromkeys([(), *(permitted or ())], 0.0)
    onsets = Table.plain(listed, 0 if permitted is None else np.inf, np.zeros(alphabet.size))
    return Tables(Table.plain({}, 0, np.full(alphabet.size, _CODA_COST)), onsets)


def initial_clusters(words: Words) -> list[Cluster]:
    clusters = words.clusters()
    return [clusters.strings[n] for n in np.unique(clusters.string[clusters.left == EDGE])]


def kahn_onsets(phones: Phones, symbols: Iterable[str]) -> list[list[str]]:
    """In every spelling that the notation, or `symbols`, has for their consonants."""
    spellings: dict[str, list[str]] = {}
    for symbol in dict.fromkeys(
        [*phones.inventory(), *symbols, *_TIED * (phones.notation == "ipa")]
    ):
        if not phones.is_nucleus(symbol):
            spellings.setdefault(phones.sound(symbol), []).append(symbol)
    sound = Phones("arpabet").sound
    return [
        list(onset)
        for text in _ENGLISH_ONSETS.split(",")
        for onset in product(*(spellings.get(sound(phone), ()) for phone in text.split()))
    ]


def sonorous_onsets() -> list[Cluster]:
    """Sonority must rise by two steps, as in Bartlett, Kondrak and Cherry (2009).

    A semivowel stays in the coda unless a consonant leads it. A stress mark begins a syllable,
    unless it stands directly before the nucleus.
    """
    scale = [role for role in Role if role <= Role.GLIDE]
    onsets: list[tuple[Role, ...]] = [(role,) for role in (*scale, Role.UNKNOWN)]
    onsets += [(a, b) for a, b in product(scale, scale) if b - a >= 2]
    onsets += [(Role.OBSTRUENT, Role.LIQUID, Role.GLIDE)]
    onsets += [(*onset, Role.SEMIVOWEL) for onset in onsets]
    onsets += [(*onset, Role.STRESS) for onset in onsets]
    anything = [*scale, Role.SEMIVOWEL, Role.UNKNOWN]
    onsets += [
        (mark, *rest)
        for mark in (Role.STRESS, Role.STRESSED)
        for size in range(4)
        for rest in product(anything, repeat=size)
    ]
    return [tuple(map(role_class, onset)) for onset in onsets]
