"""Cutting a dictionary into graphones: one letter each, with the phones that it stands for.

A graphone may have any number of phones, so every entry can be cut. Its name, as `x:k s`, is its
whole definition.
"""

import numpy as np

from wfst_phon.core.arrays import distinct, distinct_rows, offsets_of, take_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs

_RELUCTANCE = 2.0  # log odds at which an unaligned phone leaves the letter before it for the next


def parts_of(graphone: str) -> tuple[str, list[str]]:
    return graphone[0], graphone[2:].split()


def cut(letters: Batch, phones: Batch, jobs: Jobs) -> Batch:
    """Each entry as graphones. Both sides must have symbols in every row."""
    from wfst_phon.edit.model import EditModel  # slow to import, and only training needs it

    pairs = Pairs(letters, phones, np.ones(len(letters)))
    above, below = EditModel.train(pairs, jobs=jobs).align_many(pairs, jobs=jobs).padded()
    passed, places = offsets_of(below.ids > 0), np.flatnonzero(above.ids)
    # Where each letter's phones begin, if unaligned ones all go backwards, or all forwards.
    late, early = passed[places], np.roll(passed[places + 1], 1)
    late[letters.offsets[:-1]] = early[letters.offsets[:-1]] = phones.offsets[:-1]
    odds = _support(letters, phones, early) - _support(letters, phones, late)
    starts = np.where(odds > _RELUCTANCE, early, late)

    examples, kinds = _kinds(letters, phones, starts)
    said = phones.with_ids(*take_rows(phones.ids, np.append(starts, len(phones.ids)), examples))
    spelt = letters.ids[examples].tolist()
    rows = zip(spelt, said.normalized(), strict=True)
    names = Batch.whole(f"{letters.forms[letter]}:{' '.join(own)}" for letter, own in rows)
    return names.with_ids(names.ids[kinds], letters.offsets)


def _kinds(letters: Batch, phones: Batch, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An example of each different graphone, and which of them stands at each letter."""
    lengths, size = np.diff(starts, append=len(phones.ids)), len(phones.forms)
    kinds, longer = letters.ids.astype(np.int64), np.arange(len(starts))
    for step in range(lengths.max()):
        longer = longer[lengths[longer] > step]
        keys = kinds[longer] * size + phones.ids[starts[longer] + step]
        kinds[longer] = kinds.max() + 1 + distinct(keys)[1]
    return distinct_rows([kinds])


def _support(letters: Batch, phones: Batch, starts: np.ndarray) -> np.ndarray:
    """For each cut, the log counts of the graphones on either side."""
    kinds = _kinds(letters, phones, starts)[1]
    logs = np.log(np.bincount(kinds))[kinds]
    return np.roll(logs, 1) + logs


def vocalic(graphones: list[str], letters: Batch, phones: Batch) -> list[str]:
    """The graphones with a vowel on either side."""
    written, spoken = vowels_in(letters), vowels_in(phones)
    parts = zip(graphones, map(parts_of, graphones), strict=True)
    return [name for name, (letter, own) in parts if letter in written or spoken & {*own}]


def vowels_in(words: Batch) -> set[str]:
    """Sukhotin's algorithm: vowels are the symbols that stand beside the others most."""
    size, ids = len(words.forms), words.ids.astype(np.int64)
    joined = ids[:-1] != ids[1:]
    joined[words.offsets[1:-1] - 1] = False
    keys, which = distinct((ids[:-1] * size + ids[1:])[joined])
    left, right = np.divmod(keys, size)
    one, other, counts = (
        np.append(left, right),
        np.append(right, left),
        np.tile(np.bincount(which), 2),
    )
    surplus, vowels = np.bincount(one, counts, size), set()
    while surplus[vowel := int(surplus.argmax())] > 0:
        vowels.add(words.forms[vowel])
        surplus -= 2 * np.bincount(other[one == vowel], counts[one == vowel], size)
        surplus[vowel] = 0
    return vowels
