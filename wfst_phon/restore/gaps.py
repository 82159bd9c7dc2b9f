"""A text as words, each followed by one mark or none."""

from typing import NamedTuple, Self

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.restore.characters import WIDE, is_separator, is_word, remembered
from wfst_phon.restore.tokens import Orthography, Tokens, written

MARKS = ",.?!"
MAX_MARKS = 12

_WORD, _SEPARATOR = 1, 2


def check_marks(marks: str) -> str:
    """Each character is a mark, and spaces between them are optional."""
    found = "".join(dict.fromkeys("".join(marks).translate({ord(" "): None})))
    if not 0 < len(found) <= MAX_MARKS or any(c.isalnum() or not c.isprintable() for c in found):
        raise Error(f"marks must be 1 to {MAX_MARKS} punctuation characters, not {excerpt(found)}")
    return found


@remembered
def _role(token: str) -> int:
    return _WORD if is_word(token) else _SEPARATOR * is_separator(token)


class Gaps(NamedTuple):
    """A word's gap is all that follows it, up to the next word or the end of its line."""

    words: Batch  # a row for each line
    places: np.ndarray  # by word, its place among the tokens
    marks: np.ndarray  # by word, the last mark in its gap, counting from 1; or 0
    taken: np.ndarray  # by word: its gap holds a mark, a dash, or the like

    @classmethod
    def of(cls, tokens: Tokens, marks: str) -> Self:
        batch = tokens.batch
        roles = np.array([0, *map(_role, batch.spellings[1:])], np.uint8)[batch.ids]
        places, others = np.flatnonzero(roles == _WORD), np.flatnonzero(roles != _WORD)
        before = offsets_of(roles == _WORD)
        words = batch.with_ids(batch.ids[places], before[batch.offsets])
        lines = np.searchsorted(batch.offsets, others, "right") - 1
        others = others[before[others] > words.offsets[lines]]  # those after a word of their line
        numbers = np.zeros(len(batch.spellings), np.uint8)
        for number, mark in enumerate(marks, 1):
            if mark in batch.spellings:
                numbers[batch.spellings.index(mark)] = number
        found, owners = numbers[batch.ids[others]], before[others] - 1
        given, taken = np.zeros(len(places), np.uint8), np.zeros(len(places), np.bool_)
        given[owners[found > 0]] = found[found > 0]
        taken[owners[(found > 0) | (roles[others] == _SEPARATOR)]] = True
        return cls(words, places, given, taken)


def with_marks(
    tokens: Tokens,
    gaps: Gaps,
    added: np.ndarray,
    marks: str,
    orthography: Orthography,
    tokenized: bool,
) -> str:
    """The text with a mark after each word for which `added` has one."""
    batch, glued = tokens if tokenized else orthography.respaced(tokens)
    (owners,) = np.nonzero(added)
    if not tokenized and "." in marks:  # an abbreviation's period also ends its sentence
        dotted = np.array([spelling.endswith(".") for spelling in batch.spellings])
        owners = owners[~(dotted[gaps.words.ids[owners]] & (added[owners] == marks.index(".") + 1))]
    # A mark goes after all that clings to its word, such as a closing bracket.
    begins = np.append(~glued, True)
    begins[gaps.places] = begins[batch.offsets] = True
    (starts,) = np.nonzero(begins)
    at = starts[np.searchsorted(starts, gaps.places[owners], "right")]
    numbers = added[owners].astype(np.int64) - 1
    clings = np.array([not (tokenized or mark in orthography.apart) for mark in marks])
    glued = np.append(glued, False)
    if not tokenized:
        glued[at] = np.array([mark in WIDE for mark in marks])[numbers]
    names = [*batch.spellings, *marks]
    ids = np.insert(batch.ids, at, numbers + len(batch.spellings))
    offsets = batch.offsets + np.searchsorted(at, batch.offsets, "right")
    return written(
        Tokens(Batch(names, names, ids, offsets), np.insert(glued[:-1], at, clings[numbers]))
    )
