"""What the evidence for punctuation sees of the words around a gap."""

import numpy as np

from wfst_phon.core.arrays import offsets_of, ranges
from wfst_phon.core.batch import Batch
from wfst_phon.restore.characters import digest, shape
from wfst_phon.restore.evidence import BOUNDARY, REACH

RARE, KNOWN, FREQUENT = range(3)

# A word's traits. They define what saved evidence means, so they must never change.
WORD, SUFFIX, CLASS, OPENER, PLACE = range(5)
TRAITS, SENTENCE_TRAITS = 3, 5

# Distance 0 is the word before the gap.
RUNNING_TEMPLATES = [
    *([(WORD, far)] for far in range(-4, 5)),
    *([(SUFFIX, far)] for far in range(-1, 3)),
    *([(CLASS, far)] for far in range(-2, 4)),
    *([(WORD, far), (WORD, far + 1)] for far in range(-1, 2)),
    *([(CLASS, far), (CLASS, far + 1)] for far in range(-1, 3)),
]
SENTENCE_TEMPLATES = [
    *RUNNING_TEMPLATES,
    *([(WORD, far), (WORD, far + 1), (WORD, far + 2)] for far in range(-2, 2)),
    [(WORD, -2), (WORD, -1)],
    [(CLASS, 2), (CLASS, 3), (CLASS, 4)],
    [(OPENER, 0)],
    [(PLACE, 0)],
    [(OPENER, 0), (CLASS, 1)],
]


def traits_of(word: str, familiarity: int) -> tuple[int, int, int]:
    """Rare words share one name, and all but frequent ones are classed by shape and ending."""
    kind = word if familiarity == FREQUENT else f" {shape(word)}{word[-2:]}"
    return digest(word if familiarity else ""), digest(word[-3:]), digest(kind)


def as_sentences(traits: np.ndarray, words: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Traits, segments and the words' places, where each row is a whole sentence.

    Past its end comes a boundary and then an echo of its first words, so that the last gap's
    window shows how the sentence began. That gap also sees the pairs of words in between.
    """
    echoes = np.minimum(words.lengths, REACH - 1)
    offsets = offsets_of(words.lengths + 1 + echoes)
    places = ranges(offsets[:-1], words.lengths)
    found = np.full((offsets[-1], SENTENCE_TRAITS), BOUNDARY, np.uint32)
    starts, ends = (np.repeat(a, words.lengths) for a in (words.offsets[:-1], words.offsets[1:]))
    at = np.arange(len(traits))
    found[places, :TRAITS], found[places, OPENER] = traits, traits[starts, CLASS]
    found[places, PLACE] = np.minimum(at - starts, 12) // 2 * 8 + np.minimum(ends - at, 14) // 2 + 2
    echoed = ~traits[ranges(words.offsets[:-1], echoes)]
    found[ranges(offsets[1:] - echoes, echoes), :TRAITS] = echoed
    return found, np.repeat(np.arange(len(words), dtype=np.int32), np.diff(offsets)), places
