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
    bigram: FstArrays,
    names: list[str],
    forms: Batch,
    variants: Batch,
    owners: np.ndarray,
    counts: np.ndarray,
) -> FstArrays:
    """Reads words under a bigram model, each as one of its variants or through the channel.

    The channel is applied to each word alone, because its contexts end at word edges. `||` in the
    input forces a boundary. Word `n` has the form `forms[n]` and the variants that it owns.

    The bigrams back off by epsilon arcs, which spares the search every unseen pair of words. Best
    paths stay exact: an interpolated bigram is never dearer than its back-off, and both lead to
    the same state.
    """
    inputs, outputs = SymbolTable([*channel.outputs, SEPARATOR]), SymbolTable(names)
    totals = np.bincount(owners, counts)
    at_phones, at_gaps = channel._word_costs(forms)
    labels = np.arange(at_phones.shape[1])
    spelt = np.array([0, *map(inputs.ids.get, variants.forms[1:])])[variants.ids]

    assert bigram.output_symbols and bigram.failure is not None and bigram.failure_cost is not None
    number = {name: n for n, name in enumerate(names)}
    word = np.array([number.get(name, -1) for name in bigram.output_symbols.values()])
    word[[0, bigram.unknown or 0]] = -1
    known = word[bigram.arcs["output"]] >= 0
    grams, fails = bigram.arcs[known], np.flatnonzero(bigram.failure >= 0)
    word, after = word[grams["output"]], np.zeros(len(forms), np.int64)
    after[word] = grams["target"]

    # The bigram's states lie between words. Then come a door to each word, the gaps of each form,
    # and those of each variant.
    between = np.arange(len(bigram.final))
    doors = np.arange(len(forms)) + len(between)
    first = forms.offsets + np.arange(len(forms) + 1) + doors[-1] + 1
    gaps = np.arange(first[0], first[-1])
    before = np.delete(gaps, first[1:] - first[0] - 1)
    starts = variants.offsets + np.arange(len(variants) + 1) + first[-1]
    steps = np.delete(np.arange(first[-1], starts[-1]), starts[1:] - first[-1] - 1)
    groups: list[tuple] = [  # source, input, output, weight, target
        (between, inputs.ids[SEPARATOR], 0, 0, between),
        (fails, 0, 0, bigram.failure_cost[fails], bigram.failure[fails]),
        (bigram.sources[known], 0, word + 2, grams["weight"], doors[word]),
        (doors, 0, 0, np.log(totals / (_DISCOUNT * np.bincount(owners))), first[:-1]),
        (doors[owners], 0, 0, np.log(totals[owners] / (counts - _DISCOUNT)), starts[:-1]),
        (gaps[:, None], labels[1:], 0, at_gaps[:, 1:], gaps[:, None]),
        (before[:, None], labels, 0, at_phones, before[:, None] + 1),
        (steps, spelt, 0, 0, steps + 1),
        (np.append(first[1:], starts[1:]) - 1, 0, 0, 0, np.append(after, after[owners])),
    ]
    fields = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    source, *columns = (np.concatenate([part.ravel() for part in field]) for field in fields)
    arcs = np.empty(len(source), arc_dtype())
    arcs["input"], arcs["output"], arcs["weight"], arcs["target"] = columns
    return FstArrays(
        bigram.start,
        np.append(bigram.final, np.full(starts[-1] - len(between), np.inf)),
        offsets_of(np.bincount(source)),
        arcs[np.argsort(source, kind="stable")],
        dict(enumerate(inputs.names())),
        dict(enumerate(outputs.names())),
        unknown=UNKNOWN,
    )
