"""Putting back together the phones that cutting unspaced text takes apart, as `aɪ` and `tʃ`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from wfst_phon.core.arrays import distinct_rows, offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.symbols import ipa_form

Compounds = list[list[str]]  # each phone's pieces, the longest phone first

_MOST_PHONES = 2000  # a larger alphabet holds words or characters


class KnownPhones:
    """Reads unspaced IPA in terms of a model's own symbols."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self._symbols = {*symbols}

    @cached_property
    def compounds(self) -> Compounds:
        phones = self._symbols if len(self._symbols) <= _MOST_PHONES else ()
        return compounds(sorted(phone for phone in phones if phone[:1] != "<"), "ipa")

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The model's own for each form, so that ASCII `g` and `:` meet `ɡ` and `ː`."""
        return {ipa_form(symbol): symbol for symbol in sorted(self._symbols)}

    @cached_property
    def matter(self) -> bool:
        """Whether `read` can change anything."""
        return bool(self.compounds) or not self._symbols.issuperset(self.spellings)

    def read(self, batch: Batch) -> Batch:
        """Batches that were cut in other ways stay as they are."""
        return self.respelt(rejoined(batch, self.compounds)) if batch.from_ipa else batch

    def respelt(self, batch: Batch) -> Batch:
        known, own = self._symbols, self.spellings
        forms = [form if form in known else own.get(ipa_form(form), form) for form in batch.forms]
        return replace(batch, forms=forms)


def compounds(phones: Iterable[str], split: str) -> Compounds:
    if split == "space":
        return []
    cut = Batch.of(phones, split).normalized()
    return sorted((pieces for pieces in cut if len(pieces) > 1), key=len, reverse=True)


def rejoined(words: Batch, known: Compounds) -> Batch:
    """Each run of symbols that spells a compound becomes one symbol."""
    found = reduce(_joined, filter({*words.forms}.issuperset, known), words)
    return words if found is words else found.compact()


def rejoin_word(symbols: list[str], forms: list[str], known: Compounds) -> None:
    """The same for one word, in place."""
    for pieces in filter({*forms}.issuperset, known) if known else ():
        for at in range(len(forms)):
            if forms[span := slice(at, at + len(pieces))] == pieces:
                symbols[span], forms[span] = ["".join(symbols[span])], ["".join(pieces)]


def _joined(words: Batch, pieces: list[str]) -> Batch:
    size, forms = len(pieces), np.array(words.forms, object)
    (starts,) = np.nonzero((forms == pieces[0])[words.ids])
    starts = starts[starts + size <= words.offsets[np.searchsorted(words.offsets, starts, "right")]]
    for step, piece in enumerate(pieces[1:], 1):
        starts = starts[(forms == piece)[words.ids[starts + step]]]
    apart = [-size]  # in `aaa`, only the first two make `aa`
    for start in starts.tolist():
        if start >= apart[-1] + size:
            apart.append(start)
    if len(apart) == 1:
        return words
    places = np.array(apart[1:])[:, None] + np.arange(size)
    examples, which = distinct_rows(words.ids[places].T)
    spellings = ["".join(words.spellings[n] for n in row) for row in words.ids[places[examples]]]
    ids, kept = words.ids.copy(), np.ones(len(words.ids), np.bool_)
    ids[places[:, 0]], kept[places[:, 1:]] = len(forms) + which, False
    return Batch(
        words.spellings + spellings,
        words.forms + ["".join(pieces)] * len(spellings),
        ids[kept],
        offsets_of(kept)[words.offsets],
        words.from_ipa,
    )
