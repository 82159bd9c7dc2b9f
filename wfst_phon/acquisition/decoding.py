"""The machine from surface phones to an induced lexicon's words."""

import numpy as np

from wfst_phon.acquisition.utterances import SEPARATOR
from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.symbols import UNKNOWN, SymbolTable
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.phonetics.channel import Channel

_DISCOUNT = 0.75  # of each variant's count, which goes to the channel


def words_machine(
    channel: Channel,
    names: list[str],
    forms: Batch,
    variants: Batch,
    owners: np.ndarray,
    counts: np.ndarray,
) -> FstArrays:
    """Reads any number of words, each as one of its variants or through the channel.

    The channel is applied to each word alone, because its contexts end at word edges. `||` in the
    input forces a boundary. Word `n` has the form `forms[n]` and the variants that it owns.
    """
    inputs, outputs = SymbolTable([*channel.outputs, SEPARATOR]), SymbolTable(names)
    totals = np.bincount(owners, counts)
    at_phones, at_gaps = channel.word_costs(forms)
    labels = np.arange(at_phones.shape[1])
    spelt = np.array([0, *map(inputs.ids.get, variants.forms[1:])])[variants.ids]

    # State 0 lies between words. Then come the gaps of each form, and of each variant.
    gaps = np.arange(len(at_gaps)) + 1
    first = forms.offsets + np.arange(len(forms) + 1) + 1
    before = np.delete(gaps, first[1:] - 2)
    starts = variants.offsets + np.arange(len(variants) + 1) + first[-1]
    steps = np.delete(np.arange(first[-1], starts[-1]), starts[1:] - first[-1] - 1)
    backoff = np.log(totals / (_DISCOUNT * np.bincount(owners)))
    groups: list[tuple] = [  # source, input, output, weight, target
        (0, inputs.ids[SEPARATOR], 0, 0, 0),
        (0, 0, np.arange(len(forms)) + 2, backoff, first[:-1]),
        (0, 0, owners + 2, np.log(totals[owners] / (counts - _DISCOUNT)), starts[:-1]),
        (gaps[:, None], labels[1:], 0, at_gaps[:, 1:], gaps[:, None]),
        (before[:, None], labels, 0, at_phones, before[:, None] + 1),
        (steps, spelt, 0, 0, steps + 1),
        (np.append(first[1:], starts[1:]) - 1, 0, 0, 0, 0),
    ]
    fields = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    source, *columns = (np.concatenate([part.ravel() for part in field]) for field in fields)
    arcs = np.empty(len(source), arc_dtype())
    arcs["input"], arcs["output"], arcs["weight"], arcs["target"] = columns
    return FstArrays(
        0,
        np.append(0, np.full(starts[-1] - 1, np.inf)),
        offsets_of(np.bincount(source)),
        arcs[np.argsort(source, kind="stable")],
        dict(enumerate(inputs.names())),
        dict(enumerate(outputs.names())),
        unknown=UNKNOWN,
    )
