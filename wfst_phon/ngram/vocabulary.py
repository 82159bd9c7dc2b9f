"""A language model's words, and sentences as strings of their ids."""

from collections.abc import Container, Iterable

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch

START, END, UNKNOWN = "<s>", "</s>", "<unk>"


class Vocabulary:
    """Words in code-point order, numbered from 1. It always has both tags and an unknown word."""

    def __init__(self, words: Iterable[str]) -> None:
        given = dict.fromkeys(words)
        unknown = "<UNK>" if "<UNK>" in given and UNKNOWN not in given else UNKNOWN
        self.words = sorted(given | dict.fromkeys(["", START, END, unknown]))
        self.ids = dict(zip(self.words, range(len(self.words)), strict=True))
        self.start, self.end, self.unknown = self.ids[START], self.ids[END], self.ids[unknown]

    def __len__(self) -> int:
        """One more than the number of words, as id 0 is no word."""
        return len(self.words)

    def number(self, words: list[str]) -> np.ndarray:
        find, unknown = self.ids.get, self.unknown
        return np.array([find(word, unknown) for word in words], np.int32)

    def encode(self, batch: Batch) -> np.ndarray:
        return self.number(batch.forms).take(batch.ids)


def known_spellings(batch: Batch, known: Container[str]) -> list[str]:
    """By id, with `<unk>` for each symbol that is not known."""
    names = zip(batch.spellings, batch.forms, strict=True)
    return [spelling if form in known else UNKNOWN for spelling, form in names]


def with_tags(batch: Batch, start: bool = True, end: bool = True) -> Batch:
    """Puts `<s>` before each sentence and `</s>` after it, unless they are there already."""
    tags = [tag for tag in (START, END) if tag not in batch.forms]
    forms = batch.forms + tags
    first, last = forms.index(START), forms.index(END)
    lengths = batch.lengths
    opens, closes = np.full(len(batch), start), np.full(len(batch), end)
    if len(tags) < 2:
        full = np.flatnonzero(lengths)
        opens[full] &= batch.ids[batch.offsets[full]] != first
        closes[full] &= batch.ids[batch.offsets[full + 1] - 1] != last
    offsets = offsets_of(lengths + opens + closes)
    ids, is_word = np.empty(offsets[-1], np.uint32), np.ones(offsets[-1], np.bool_)
    for places, tag in ((offsets[:-1][opens], first), (offsets[1:][closes] - 1, last)):
        ids[places], is_word[places] = tag, False
    ids[is_word] = batch.ids
    return Batch(batch.spellings + tags, forms, ids, offsets)
