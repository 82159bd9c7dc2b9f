"""The machines of punctuation.

Each sentence begins with a promise of the mark that will end it, as in `<?> may i sit here ?`. The
n-gram model so sees the mark beside the first words, which tell most about it, and a small machine
holds the sentence to its promise however long it runs.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.machine import Machine
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore.model import small_machine

_ANY = "<unk>"  # any word: it is copied


def promise(mark: str) -> str:
    return f"<{mark}>"


def promising(marks: str, endings: str, insertions: Mapping[str, float]) -> Machine:
    """Copies whole sentences, and puts a promise before each. It may add the `insertions`."""
    arcs = []
    for number, ending in enumerate(endings):
        wants_word, after_word = 1 + 2 * number, 2 + 2 * number
        arcs.append((0, "", promise(ending), 0.0, wants_word))
        arcs += [(state, _ANY, _ANY, 0.0, after_word) for state in (wants_word, after_word)]
        for mark in marks:
            if mark == ending or mark not in endings:
                target = 0 if mark == ending else wants_word
                arcs.append((after_word, mark, mark, 0.0, target))
                if mark in insertions:
                    arcs.append((after_word, "", mark, insertions[mark], target))
    return small_machine(arcs, [0])


def inserting(marks: str) -> Machine:
    """The recipe's machine: one mark may come first, and one after each word."""
    arcs = [(state, _ANY, _ANY, 0.0, 0) for state in (0, 1)]
    arcs += [(0, read, mark, 0.0, 1) for mark in marks for read in ("", mark)]
    return small_machine(arcs, [0, 1])


def leading_wins(marks: str, endings: str) -> Machine:
    """The recipe's last step: a leading mark goes, and if it is an ending it replaces the last."""
    arcs = [(0, _ANY, _ANY, 0.0, 1), *((1, token, token, 0.0, 1) for token in (_ANY, *marks))]
    arcs += [(0, mark, "", 0.0, 1) for mark in marks if mark not in endings]
    for number, ending in enumerate(endings):
        wants_word, after_word = 3 + 2 * number, 4 + 2 * number
        arcs.append((0, ending, "", 0.0, wants_word))
        arcs += [(state, _ANY, _ANY, 0.0, after_word) for state in (wants_word, after_word)]
        arcs += [(after_word, mark, mark, 0.0, wants_word) for mark in marks]
        arcs += [(after_word, mark, ending, 0.0, 2) for mark in ("", *marks)]
    arcs += [(0, mark, "", 0.0, 2) for mark in endings]  # a line without words
    return small_machine(arcs, [0, 1, 2])


def sentence_loop(lm: NgramModel, endings: str) -> FstArrays:
    """The n-gram model, beginning afresh after each sentence, and not writing the promises."""
    arrays, ids = lm.to_arrays(), lm.vocabulary.ids
    arcs, labels = arrays.arcs, arrays.arcs["input"].copy()
    for ending in endings:
        arcs["target"][labels == ids.get(ending, -1)] = arrays.start
        arcs["output"][labels == ids.get(promise(ending), -1)] = 0
    final = np.full_like(arrays.final, np.inf)
    final[arrays.start] = 0
    return replace(arrays, final=final)
