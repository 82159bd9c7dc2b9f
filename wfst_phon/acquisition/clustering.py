"""Finding which surface forms are one word, by sampling.

A word is drawn from a bigram model, and its form from the word's own variants, behind which stands
the channel. A move relabels a whole word, one of its variants, or a single token.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wfst_phon.acquisition.corpus import LEAST_CHANCE, Corpus
from wfst_phon.acquisition.sampler import Labelling, Prior, Restaurants, place_tokens, relabel
from wfst_phon.acquisition.spelling import phone_bigrams, spelling_chances
from wfst_phon.core.arrays import distinct_rows, offsets_of
from wfst_phon.phonetics.channel import Channel

_BIGRAMS, _UNIGRAMS = Prior(0.6, 5.0), Prior(0.5, 300.0)
_VARIANTS, _PASSAGES = Prior(0.85, 0.5), Prior(0.0, 100.0)
_EDGE_BASE = 0.1
_NOVELTY = 5.0  # scales a new word's spelling probability
# Costs against what reduction seldom leaves, or seldom does.
_SHORTNESS = 3.0  # of each phone that a new word has fewer than three
_NO_NUCLEUS = 3.0
_LENGTHENING = 3.0  # of each phone that a variant has more than its word
_DAMPING = 0.4  # the channel speaks for rare variants, so it sees counts to this power
_REGULARIZATION = 15.0  # the channel must not learn its own mistakes by heart
_HEATS = [1.0] * 2  # of a round's sweeps
_WHOLE_ROUNDS = 2  # at first a form's tokens move only together
_LAST_HEATS = [1.0] * 8 + [0.0] * 2


def sample_words(
    corpus: Corpus, channel: Channel, is_syllabic: Callable[[str], bool], rounds: int, seed: int
) -> Iterator[tuple[np.ndarray, Channel]]:
    """Yields each token's word, and the channel, after each round."""
    rng, places, said = np.random.default_rng(seed), corpus.places, corpus.said
    syllabic = np.array([*map(is_syllabic, corpus.forms.forms)])[corpus.forms.ids]
    has_nucleus = np.logical_or.reduceat(syllabic, corpus.forms.offsets[:-1])
    costs = _SHORTNESS * (3 - corpus.forms.lengths).clip(0)
    novelty = _NOVELTY * np.exp(-costs - _NO_NUCLEUS * (~has_nucleus & syllabic.any()))

    def sweep(heads: np.ndarray, keys: list[np.ndarray], heat: float) -> None:
        """Moves the blocks of tokens that agree in `keys`. Heat 0 takes each best move."""
        examples, which = distinct_rows(keys)
        offsets, order = offsets_of(np.bincount(which)), rng.permutation(len(examples))
        spans = np.column_stack([offsets[:-1], offsets[1:]])[order]
        noise = heat * rng.gumbel(size=(len(spans), state.candidates.words.shape[1] + 1))
        relabel(state, places[np.lexsort((said, which))], spans, heads[examples][order], noise)

    labels = said
    for done in range(rounds):
        state = _chain(corpus, labels, channel, novelty)
        last = done + 1 == rounds
        for heat in _LAST_HEATS if last else _HEATS:
            sweep(said, [state.labels[places], said], heat)
            sweep(state.labels[places], [state.labels[places]], heat)
            if done >= _WHOLE_ROUNDS or last:
                sweep(said, [places], heat)
        labels = _renamed(state.labels[places], said)
        channel = corpus.channel(labels, _DAMPING, iterations=3, regularization=_REGULARIZATION)
        yield labels, channel


def _renamed(labels: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Names each word by its commonest form that no other word has more claim to."""
    tokens, which = distinct_rows([labels, said])
    tokens = tokens[np.argsort(-np.bincount(which), kind="stable")]
    names, taken = np.full(labels.max() + 1, -1), set()
    for word, form in zip(labels[tokens].tolist(), said[tokens].tolist(), strict=True):
        if names[word] < 0 and form not in taken:
            names[word] = form
            taken.add(form)
    return np.where(names[labels] < 0, said, names[labels])


def _chain(corpus: Corpus, labels: np.ndarray, channel: Channel, novelty: np.ndarray) -> Labelling:
    forms, text, size = corpus.forms, corpus.text, len(corpus.text)
    spelt = spelling_chances(forms, phone_bigrams(forms.take(np.unique(labels))))
    candidates = corpus.candidates(channel, labels)
    longer = (forms.lengths[:, None] - forms.lengths[candidates.words]).clip(0)
    state = Labelling(
        forms=text,
        labels=np.where(text == corpus.edge, text, -1),
        seats=np.zeros((size, 3), np.int64),
        bigrams=Restaurants.empty(_BIGRAMS, size, size),
        unigrams=_UNIGRAMS,
        variants=Restaurants.empty(_VARIANTS, size, size),
        bases=np.append((novelty * spelt).clip(LEAST_CHANCE), _EDGE_BASE),
        candidates=candidates._replace(
            chances=(candidates.chances * np.exp(-_LENGTHENING * longer)).clip(LEAST_CHANCE)
        ),
        passages=Restaurants.empty(_PASSAGES, size, size),
    )
    for word, tokens in enumerate(corpus.by_word(labels)):
        place_tokens(state, tokens, word)
    return state
