"""A lexicon as Kaldi's `L.fst`: any number of words, each written on its first arc."""

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranks
from wfst_phon.core.errors import Error
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.targets import BACKOFF, Table, renumbered, with_kaldi_symbols
from wfst_phon.lexicon.model import Lexicon


def lexicon_machine(
    lexicon: Lexicon, disambiguate: bool, phones: Table | None, words: Table | None
) -> FstArrays:
    """With `disambiguate`, homophones and prefixes end in `#1`, `#2` …, so that it determinizes."""
    if lexicon.words is None or not all(lexicon.words):
        raise Error("Kaldi's lexicon needs a word for every entry")
    groups, nodes = lexicon.homophones, lexicon.tries.nodes
    forwards = np.arange(len(nodes)) < nodes["first"][1]
    forwards[1] = False
    prefixes = groups[nodes["entry"][forwards & (nodes["entry"] >= 0) & (nodes["below"] != 0)]]
    order = np.argsort(groups, kind="stable")
    marks = np.empty(len(groups), np.int64)
    marks[order] = ranks(groups[order]) + 1
    marks *= ((np.bincount(groups)[groups] > 1) | np.isin(groups, prefixes)) & disambiguate

    extra = [f"#{n}" for n in range(marks.max() + 1)] * disambiguate
    for name in sorted({*extra} & {*lexicon.symbols}):
        raise Error(f"the lexicon has a symbol {name}, which Kaldi keeps for disambiguation")
    inputs = ["<eps>", *lexicon.symbols, *extra]
    outputs = with_kaldi_symbols(["<eps>", *sorted(lexicon.word_ids[1])])
    numbers = [{name: n for n, name in enumerate(names)} for names in (inputs, outputs.values())]
    entries = lexicon.entries
    labels = np.array([0, *map(numbers[0].get, entries.forms[1:])])[entries.ids]
    longer = (marks > 0) | (entries.lengths == 0)
    ending = np.where(marks > 0, len(lexicon.symbols) + 1 + marks, 0)
    labels = np.insert(labels, entries.offsets[1:][longer], ending[longer])
    offsets = offsets_of(entries.lengths + longer)

    arcs = np.zeros(len(labels), arc_dtype())
    inner = np.ones(len(labels), np.bool_)
    inner[offsets[1:] - 1] = False
    arcs["input"], arcs["target"] = labels, np.cumsum(inner) * inner
    arcs["output"][offsets[:-1]] = [numbers[1][nfc(word)] for word in lexicon.words]
    arcs["weight"][offsets[:-1]] = lexicon.costs
    sources = np.roll(arcs["target"], 1)
    if disambiguate:  # lets the language model's back-off arcs through
        loop = np.array([(numbers[0][BACKOFF], numbers[1][BACKOFF], 0, 0)], arcs.dtype)
        sources, arcs = np.append(sources, 0), np.append(arcs, loop)
    final = np.append(0, np.full(inner.sum(), np.inf))
    empty = FstArrays(0, final, offsets, arcs, dict(enumerate(inputs)), dict(outputs))
    arrays = renumbered(empty.with_arcs(sources, arcs), phones, words)
    arrays.arcs[:] = arrays.arcs[np.lexsort((arrays.arcs["output"], arrays.sources))]
    return arrays
