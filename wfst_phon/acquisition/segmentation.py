"""Finding word boundaries in unbroken speech."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wfst_phon.acquisition.sampler import Prior, Restaurants, Segmenting, resegment
from wfst_phon.acquisition.spelling import phone_bigrams
from wfst_phon.acquisition.utterances import Utterances
from wfst_phon.core.arrays import distinct
from wfst_phon.core.batch import Batch
from wfst_phon.core.parallel import Jobs, ordered_map, progress_bar

LONGEST = 20  # phones in a word
_BURN_IN = 0.7  # the share of a chain's sweeps that do not vote
_NO_NUCLEUS = 1e-3  # how much less likely a new word is if it has no syllabic phone


class Segmenter(NamedTuple):
    bigrams: Prior
    unigrams: Prior
    in_context: bool
    word_end: float  # after each phone, while all phones are equally likely
    phonotactic: bool  # new words are spelt like the words so far, and have a nucleus
    chains: int
    sweeps: int
    first_power: float  # annealing raises it to 1


# One chain soon sticks, with errors of its own. Many short ones outvote each other's.
SEGMENTERS = {
    "voted": Segmenter(Prior(0, 1000), Prior(0, 3000), True, 0.2, True, 24, 25, 1),
    "bigram": Segmenter(Prior(0, 100), Prior(0, 3000), True, 0.2, False, 1, 400, 0.1),
    "unigram": Segmenter(Prior(0, 20), Prior(0, 1e15), False, 0.5, False, 1, 400, 0.1),
}


def segment(
    utterances: Utterances,
    model: Segmenter,
    is_syllabic: Callable[[str], bool],
    seed: int,
    jobs: Jobs,
    progress: bool,
) -> Utterances:
    """Puts a boundary wherever most samples have one. The given boundaries are ignored."""
    words = utterances.phones()
    speech = words.with_ids(words.ids, np.unique(words.offsets[utterances.offsets]))
    syllabic = np.array([model.phonotactic and is_syllabic(form) for form in speech.forms])
    nuclei = np.where(syllabic | (not syllabic.any()), 1.0, _NO_NUCLEUS)
    stretches = Stretches.of(speech)

    def run(chain: int) -> np.ndarray:
        return _votes(speech, stretches, nuclei, model, np.random.default_rng([seed, chain]))

    votes = np.zeros(len(words.ids))
    with progress_bar("segmenting", "chains", total=model.chains, show=progress) as advance:
        for some in ordered_map(run, range(model.chains), jobs):
            votes += some
            advance(1)
    return utterances.cut_at(np.append(0, np.flatnonzero(2 * votes >= votes[-1]) + 1))


class Stretches(NamedTuple):
    """Every stretch of speech that could be a word, numbered by its phones."""

    phones: np.ndarray  # with 0 after each utterance
    spans: np.ndarray  # each utterance's places
    words: np.ndarray  # [last place, length - 1]
    kinds: int

    @classmethod
    def of(cls, speech: Batch) -> "Stretches":
        bounds = speech.offsets
        phones = np.insert(speech.ids, bounds[1:], 0).astype(np.int64)
        spans = np.column_stack([bounds[:-1], bounds[1:]]) + np.arange(len(speech))[:, None]
        words = np.zeros((len(phones), LONGEST), np.int32)
        places, ids, count = np.flatnonzero(phones), np.zeros(len(speech.ids), np.int64), 0
        for k in range(LONGEST):
            first = phones[places - k]
            places = places[first > 0]
            kinds, ids = distinct((ids * len(speech.forms) + first)[first > 0])
            words[places, k] = ids + count
            count += len(kinds)
        return cls(phones, spans, words, count)

    def chain(self, model: Segmenter) -> Segmenting:
        """A state in which nothing is segmented yet."""
        size = len(self.phones)
        bigrams = Restaurants.empty(model.bigrams, self.kinds + 1, size)
        unseated = np.zeros(size, np.int64), np.full(size, -1)
        unigrams = Prior(*map(float, model.unigrams))
        return Segmenting(self.phones, self.words, *unseated, bigrams, unigrams, model.in_context)


def _votes(
    speech: Batch,
    stretches: Stretches,
    nuclei: np.ndarray,
    model: Segmenter,
    rng: np.random.Generator,
) -> np.ndarray:
    """How many of one chain's samples end a word at each phone."""
    state, size = stretches.chain(model), len(speech.forms)
    rows = speech.lengths.max() + 1
    scratch = np.empty((rows, LONGEST)), np.empty((rows, LONGEST)), np.empty((rows, 2))
    spelling = np.full((size, size), (1 - model.word_end) / (size - 1))
    spelling[0], spelling[:, 0] = 1 / (size - 1), model.word_end
    votes = np.zeros(len(speech.ids))
    for sweep in range(model.sweeps):
        settled = sweep / (_BURN_IN * model.sweeps)
        power = min(1.0, model.first_power + (1 - model.first_power) * settled)
        order, seed = rng.permutation(stretches.spans), int(rng.integers(1 << 31))
        resegment(state, order, spelling, nuclei, 0.5, power, seed, *scratch)
        cuts = state.lengths[state.phones > 0] > 0
        if model.phonotactic:
            ends = np.flatnonzero(state.lengths)
            once = np.unique(state.words[ends, state.lengths[ends] - 1], return_index=True)[1]
            tokens = speech.with_ids(speech.ids, np.append(0, np.flatnonzero(cuts) + 1))
            spelling = phone_bigrams(tokens.take(once))
        if settled >= 1:
            votes += cuts
    return votes
