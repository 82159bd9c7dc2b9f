"""Which features a channel has, and the weights that they start from."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, sum_by_key
from wfst_phon.phonetics.inventory import (
    ANY,
    CLASS,
    MANNER,
    PLACE,
    PRESENT,
    SOUND,
    VOICE,
    Inventory,
)
from wfst_phon.phonetics.log_linear import Weights, context_keys
from wfst_phon.search.edit_weights import pack_keys

_SAME = {SOUND: 5.0, VOICE: 2.0, PLACE: 2.0, MANNER: 2.0}  # Elsner, Goldwater and Eisenstein's
_INSERTION = -3.0
_SAME_CLASS = 2.0
_SAME_OTHER = 0.5
_LEAST_COUNT = 0.2  # of an outcome in a context, for the two to make a feature


class Template(NamedTuple):
    context: tuple[int, int, int]  # a dimension each for the previous, current and next phone
    outputs: tuple[int, ...]  # the dimensions whose values are outcomes
    same: tuple[int, ...] = ()  # those in which being the same is one


class WeightedFeatures(NamedTuple):
    """One item for each feature, in any order."""

    contexts: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray

    def packed(self) -> Weights:
        """Features that are given twice add their weights."""
        contexts, which = np.unique(self.contexts, return_inverse=True)
        size = self.outcomes.max() + 1
        keys, weights = sum_by_key(which * size + self.outcomes, self.weights)
        return Weights(contexts, offsets_of(np.bincount(keys // size)), keys % size, weights)

    @classmethod
    def of(cls, weights: Weights) -> "WeightedFeatures":
        return cls(np.repeat(weights.contexts, np.diff(weights.offsets)), *weights[2:])

    @classmethod
    def join(cls, *parts: "WeightedFeatures") -> "WeightedFeatures":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def zeroed(self) -> "WeightedFeatures":
        return self._replace(weights=np.zeros(len(self.weights)))


def paper_templates(dimensions: list[int]) -> list[Template]:
    """The current phone alone and with each neighbour and both, by class and by identity."""
    return [
        Template((before, current, after), (d,))
        for d in dimensions
        for current in (d, SOUND)
        for before in (ANY, d)
        for after in (ANY, d)
    ]


def full_templates(dimensions: list[int], count: int) -> list[Template]:
    """The paper's, with others for finer features, for whole sounds, and for any change at all."""
    finer = [d for d in range(CLASS, count) if d not in dimensions]
    return [
        *paper_templates(dimensions),
        *(Template((ANY, current, ANY), (d,), (SOUND,)) for d in finer for current in (d, SOUND)),
        *(Template((p, SOUND, n), (SOUND,)) for p in (ANY, SOUND) for n in (ANY, SOUND)),
        *(
            Template((p, CLASS, n), (CLASS,), (SOUND,))
            for p, n in ((CLASS, ANY), (ANY, CLASS), (CLASS, CLASS), (SOUND, ANY), (ANY, SOUND))
        ),
    ]


def initial_features(
    inventory: Inventory, frequencies: np.ndarray, paper: bool
) -> WeightedFeatures:
    """Biases that fit the output `frequencies` of inventory rows, faithfulness, and gaps."""
    values, same = inventory.values, len(inventory.names)
    anything, (gap, phone) = values[0, ANY], values[:2, PRESENT]
    counts = frequencies[1:] + 0.5
    finer = dict.fromkeys(range(MANNER + 1, len(inventory.dimensions)), _SAME_OTHER)
    more = {} if paper else {CLASS: _SAME_CLASS} | finer
    rows = [
        *zip(
            [anything] * len(counts), values[1:, SOUND], np.log(counts / counts.sum()), strict=True
        ),
        *((phone, same + d, weight) for d, weight in (_SAME | more).items()),
        (phone, gap, float(sum(more.values()))),  # so that deletion is as likely as in the paper
        (gap, phone, _INSERTION),
    ]
    current, outcomes, weights = map(np.array, zip(*rows, strict=True))
    return WeightedFeatures(pack_keys(anything, current, anything), outcomes, weights)


def attested_features(
    inventory: Inventory, templates: list[Template], windows: np.ndarray, counts: np.ndarray
) -> WeightedFeatures:
    """The features that fire in `counts[window, output]`, each weighted by how often it does."""
    values, same = inventory.values, len(inventory.names)
    size = same + values.shape[1]
    state, output = np.nonzero(counts > _LEAST_COUNT / 20)
    seen, current = counts[state, output], windows[state, 1]
    keys = context_keys(values, windows, np.array([t.context for t in templates]).reshape(-1, 3))
    parts = [WeightedFeatures(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for template, column in zip(templates, keys.T, strict=True):
        contexts, which = np.unique(column, return_inverse=True)
        fired = [(values[output, d], seen) for d in template.outputs] + [
            (same + d, seen * (values[output, d] == values[current, d])) for d in template.same
        ]
        for outcomes, weights in fired:
            found, totals = sum_by_key(which[state] * size + outcomes, weights)
            kept = totals >= _LEAST_COUNT
            parts.append(
                WeightedFeatures(contexts[found[kept] // size], found[kept] % size, totals[kept])
            )
    return WeightedFeatures.join(*parts)
