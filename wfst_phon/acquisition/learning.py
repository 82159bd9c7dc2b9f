"""Learning words and their variation together, from speech whose words are not given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from wfst_phon.acquisition import segmentation
from wfst_phon.acquisition.clustering import sample_words
from wfst_phon.acquisition.corpus import Corpus
from wfst_phon.acquisition.decoding import words_machine
from wfst_phon.acquisition.merging import merge_words
from wfst_phon.acquisition.utterances import Utterances, UtterancesLike
from wfst_phon.core.arrays import distinct, distinct_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.parallel import Jobs, progress_bar
from wfst_phon.fst.machine import Machine
from wfst_phon.ngram.model import NgramModel
from wfst_phon.phonetics.channel import Channel
from wfst_phon.phonetics.features import Features, FeatureTable, guess_notation
from wfst_phon.phonetics.inventory import check_phones

METHODS = ("sampling", "paper", "unigram")
MAX_SPEECH = 10_000_000  # phones
MAX_WORD = 100  # phones


class Word(NamedTuple):
    name: str  # one symbol, which the bigram model and the decoder use
    form: str
    variants: dict[str, int]  # counts, the commonest first


@dataclass(frozen=True, eq=False, repr=False)
class Acquisition:
    """What `acquire` learned. `surface` is the input, with any boundaries that were found."""

    surface: Utterances
    channel: Channel
    _labels: list[np.ndarray]  # each token's word, at the start and after each round

    @property
    def intended(self) -> Utterances:
        """`surface`, with each word in its intended form."""
        return self.after(self.rounds)

    @property
    def rounds(self) -> int:
        """How often the words were relabelled."""
        return len(self._labels) - 1

    def after(self, rounds: int) -> Utterances:
        """The intended forms after that many rounds."""
        if rounds not in range(self.rounds + 1):
            raise Error(f"rounds must be from 0 to {self.rounds}, not {rounds!r}")
        return Utterances(self._types[0].take(self._labels[rounds]), self.surface.offsets)

    @cached_property
    def lexicon(self) -> list[Word]:
        """The words, the commonest first."""
        forms, variants, owners, counts = self._entries
        words = [Word(n, " ".join(form), {}) for n, form in zip(self._names, forms, strict=True)]
        for row in np.argsort(-counts, kind="stable").tolist():
            words[owners[row]].variants[" ".join(variants[row])] = int(counts[row])
        return sorted(words, key=lambda word: -sum(word.variants.values()))

    @cached_property
    def bigram(self) -> NgramModel:
        """A language model over the words' names."""
        names, ids = ["", *self._names], distinct(self._labels[-1])[1].astype(np.uint32) + 1
        return NgramModel.train(
            Batch(names, names, ids, self.surface.offsets), order=2, smoothing="witten-bell"
        )

    def decoder(self) -> Machine:
        """From the phones of a new utterance to the names of its words."""
        bigram = self.bigram.to_arrays()
        return Machine(words_machine(self.channel, bigram, self._names, *self._entries))

    def __repr__(self) -> str:
        return f"<Acquisition: {len(self.lexicon):,} words for {len(self._types[0]):,} forms>"

    @cached_property
    def _types(self) -> tuple[Batch, np.ndarray]:
        return self.surface.types()

    @cached_property
    def _entries(self) -> tuple[Batch, Batch, np.ndarray, np.ndarray]:
        """The words' forms, then their variants with each one's word and count."""
        (forms, said), (words, labels) = self._types, distinct(self._labels[-1])
        tokens, which = distinct_rows([labels, said])
        return forms.take(words), forms.take(said[tokens]), labels[tokens], np.bincount(which)

    @cached_property
    def _names(self) -> list[str]:
        """Phones are joined by a sign that none of them holds, so no two words share a name."""
        forms = self._entries[0].normalized()
        used = set("".join(forms.forms))
        signs = chain("_+", map(chr, count(0x2022)))
        return [*map(next(sign for sign in signs if sign not in used).join, forms)]


def acquire(
    utterances: UtterancesLike,
    *,
    method: str = "sampling",
    segment: bool | str = False,
    rounds: int = 6,
    features: Mapping[str, Features] | None = None,
    seed: int = 0,
    split: str = "space",
    jobs: Jobs = None,
    progress: bool = False,
) -> Acquisition:
    """Finds which surface forms are the same word.

    Args:
        utterances: each a list of words, or phones with `||` between words, in the order spoken.
        method: "paper" is Elsner, Goldwater and Eisenstein's greedy merging, and "unigram" is that
            without word contexts.
        segment: find the word boundaries too. "unigram" and "bigram" are Goldwater's models.
        rounds: how often to relabel the words and train the channel again.
        features: as for `Channel.train`.
    """
    segmenter = "voted" if segment is True else segment
    if method not in METHODS:
        raise Error(f"method is sampling, paper or unigram, not {method!r}")
    if segmenter and segmenter not in segmentation.SEGMENTERS:
        raise Error(f"segment is True, False, voted, unigram or bigram, not {segment!r}")
    if not 0 <= rounds <= 100 or seed < 0:
        raise Error("rounds must be from 0 to 100, and the seed must not be negative")
    surface = Utterances.of(utterances, split)
    _check(surface, bool(segmenter))
    phones = set(surface.words.forms[1:])
    # Under a wrong guess at the notation, it is better to know no vowels than the wrong ones.
    table = FeatureTable.for_symbols(phones, features)
    trusted = phones if guess_notation(phones - set(table.own)) else set(table.own)
    is_syllabic = set(filter(table.is_syllabic, trusted)).__contains__
    if segmenter:
        model = segmentation.SEGMENTERS[segmenter]
        surface = segmentation.segment(surface, model, is_syllabic, seed, jobs, progress)

    corpus = Corpus(surface, features, jobs)
    history, channel = [corpus.said], corpus.channel(corpus.said, 0, iterations=0)
    if method == "sampling":
        learner = sample_words(corpus, channel, is_syllabic, rounds, seed)
    else:
        learner = merge_words(corpus, method == "paper", rounds)
    with progress_bar("learning", "rounds", total=rounds, show=progress) as advance:
        for found in learner:
            labels, channel = found
            history.append(labels)
            advance(1)
    return Acquisition(surface, channel, history)


def _check(surface: Utterances, segment: bool) -> None:
    name, words = surface.source or "the input", surface.words
    if not 0 < len(words.ids) <= MAX_SPEECH:
        raise Error(f"{name} must hold from 1 to {MAX_SPEECH:,} phones, not {len(words.ids):,}")
    check_phones(len(set(words.forms[1:])))
    if segment:
        return
    for token in np.flatnonzero(words.lengths > MAX_WORD)[:1]:
        raise surface.error(
            int(np.searchsorted(surface.offsets, token, "right")) - 1,
            f"a word has over {MAX_WORD} phones; put || between words, or add --segment",
        )
    if np.diff(surface.offsets).max() == 1:
        log.warning(f"{name}: no || between words, so each line is one word; --segment finds words")
