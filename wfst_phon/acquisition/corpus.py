"""Segmented speech as the learners see it, and each form's candidate words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wfst_phon.acquisition.sampler import Candidates
from wfst_phon.acquisition.utterances import Utterances
from wfst_phon.core.arrays import distinct_rows
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs
from wfst_phon.edit.model import EditModel
from wfst_phon.formats.costs import Edit
from wfst_phon.lexicon.model import Lexicon, paired
from wfst_phon.phonetics.channel import Channel
from wfst_phon.phonetics.features import Features, FeatureTable

LEAST_CHANCE = 1e-100
_WIDTH = 20  # candidate words for each form
_UNUSED = 0.05  # the count that a form is given as a candidate while it is nobody's word
_UNLISTED = 0.05  # the chance of any other word, as a share of the candidates' median


class Corpus:
    """A word's id, or label, is that of the surface form that is its intended form."""

    def __init__(
        self, utterances: Utterances, own: Mapping[str, Features] | None, jobs: Jobs
    ) -> None:
        self.forms, self.said = utterances.types()
        self.places, self.edge, self.jobs = utterances.places(), len(self.forms), jobs
        self.text = np.full(self.places[-1] + 2, self.edge)
        self.text[self.places] = self.said
        self._own = own

    def channel(self, labels: np.ndarray, damping: float, **settings: Any) -> Channel:
        """A channel from words to their forms, whose counts are raised to the power `damping`."""
        tokens, which = distinct_rows([labels, self.said])
        v, w = (self.forms.take(side[tokens]) for side in (labels, self.said))
        pairs = Pairs(v, w, np.bincount(which) ** float(damping))
        channel = Channel.train(pairs, features=self._own, jobs=self.jobs, **settings)
        # The notice about phones without features has now been given.
        table = FeatureTable.for_symbols(channel.inputs, self._own)
        self._own = {phone: {} for phone in channel.inputs if not table.get(phone)} | table.own
        return channel

    def candidates(self, channel: Channel, labels: np.ndarray) -> Candidates:
        """Shortlists words by their counts and the channel's costs out of context."""
        forms, phones = self.forms, [None, *channel.inputs]
        table = channel.cost_table(channel.inputs, channel.inputs)[0].tolist()
        rows = zip(phones, table, strict=True)
        costs: dict[Edit, float] = {
            (a, b): c for a, row in rows for b, c in zip(phones, row, strict=True) if a or b
        }
        uses = np.bincount(labels, None, len(forms)) + _UNUSED
        lexicon, width = Lexicon(forms, None, np.log(uses.max() / uses)), min(_WIDTH, len(forms))
        found = EditModel.from_costs(costs).find_many(
            forms, lexicon, top=width, invert=True, jobs=self.jobs
        )
        words, itself = found.entries.reshape(-1, width), np.arange(len(forms))
        missing = (words != itself[:, None]).all(axis=1)
        words[missing, -1] = itself[missing]
        pairs = paired(lexicon, forms, found.rows, words.ravel(), invert=True)
        exact = channel.distance_many(pairs, sum=True, jobs=self.jobs).reshape(words.shape)
        chances = np.exp(-exact).clip(LEAST_CHANCE)
        return Candidates(words, chances, _UNLISTED * np.median(chances, axis=1))

    def by_word(self, labels: np.ndarray) -> list[np.ndarray]:
        """The places of each word's tokens."""
        ends = np.cumsum(np.bincount(labels, None, self.edge))
        return np.split(self.places[np.argsort(labels, kind="stable")], ends[:-1])
