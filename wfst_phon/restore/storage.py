"""N-gram models in few bytes: four for an n-gram of the top order, and eight for the others."""

from typing import Any

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.model_file import Contents, flat
from wfst_phon.ngram.model import NgramModel, checked_table
from wfst_phon.ngram.table import NgramTable
from wfst_phon.ngram.trie import Trie


def trained_lm(sentences: Batch, method: str, order: int, min_count: int) -> NgramModel:
    """Kneser-Ney, without n-grams of two or more words that occur less than `min_count` times."""
    if method == "recipe":  # backing off, with SRILM's cut-offs
        least = [1, min_count, max(min_count, 2)]
        return NgramModel.train(sentences, order=order, interpolate=False, min_count=least)
    lm = NgramModel.train(sentences, order=order, min_count=[1, min_count])
    for costs in lm.table.cost, lm.table.backoff:
        costs[:] = costs.astype(np.float16)  # so that 16 bits will save them exactly
    return lm


def packed_lm(lm: NgramModel) -> Contents:
    """Without the links to suffixes, which follow from the rest."""
    facts, arrays = lm.to_saved()
    del arrays["suffix"]
    arrays["children"] = np.diff(arrays.pop("first"))
    for name, array in arrays.items():
        small = array.astype(np.float16 if array.dtype.kind == "f" else np.uint16)
        if small.nbytes < array.nbytes and np.array_equal(small, array):
            arrays[name] = small
    return facts, arrays


def unpacked_lm(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> NgramModel:
    first = (1 + offsets_of(flat(arrays["children"], np.int32))).astype(np.int32)
    links = {"first": first, "suffix": np.zeros(arrays["word"].size, np.int32)}
    table = checked_table(facts, arrays | links)  # before a kernel finds the true suffixes
    own = table.trie
    trie = Trie.linked(own.vocabulary, own.levels, own.word, own.first)
    return NgramModel(NgramTable(trie, table.cost, table.backoff), dict(facts["settings"]))
