"""Checking training lines: finding their nuclei, and setting aside the irregular ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import offsets_of, take_rows
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.compounds import compounds, rejoined
from wfst_phon.core.errors import Error, excerpt, log
from wfst_phon.formats.syllables import BOUNDARY, Transcriptions, without_boundaries
from wfst_phon.syllables.phones import Phones, Role
from wfst_phon.syllables.results import Syllabifications

MAX_SYMBOLS = 2000
MAX_CLUSTER = 20
_TOLERATED = 0.05  # the share of irregular syllables at which the table's nuclei are doubted

TranscriptionsLike = Transcriptions | Syllabifications | Batch | Iterable[Symbols]


class Corpus(NamedTuple):
    phones: Phones
    words: Batch  # the regular ones, without boundaries
    begins: np.ndarray  # by phone: whether a boundary stands before it
    irregular: int


def as_transcriptions(given: TranscriptionsLike, split: str = "space") -> Transcriptions:
    if isinstance(given, Transcriptions):
        return given
    batch = given.symbols if isinstance(given, Syllabifications) else Batch.of(given, split)
    return Transcriptions(Batch.of([()] * len(batch)), batch, np.zeros(len(batch), np.bool_))


def check_corpus(
    lines: Transcriptions, nuclei: frozenset[str] | None, labelled: bool, split: str
) -> Corpus:
    (rows,) = np.nonzero((lines.phones.lengths > 0) & ~lines.headings)
    words = lines.phones.take(rows).compact()
    phones = Phones.guess(words.forms, nuclei)
    words, begins = without_boundaries(rejoined(words, compounds(phones.untied(), split)))
    words = words.compact()
    _check_symbols(lines, words)
    begins = with_stresses(words, begins, phones)
    marked = bool(begins.any())
    if labelled and not marked:
        raise Error(
            f"{lines.source} has no boundaries; put ' . ' between syllables, or add --unsupervised"
        )
    firsts = begins.copy()
    firsts[words.offsets[:-1][words.lengths > 0]] = True
    syllable = np.cumsum(firsts) - 1
    if nuclei is None:
        phones = _checked_nuclei(lines.source, phones, words, syllable if labelled else None)

    word = np.repeat(np.arange(len(words)), words.lengths)
    nucleus = _nucleus_mask(phones, words)[words.ids]
    regular = np.bincount(word, nucleus, len(words)) > 0
    if labelled:
        regular[word[np.bincount(syllable, nucleus)[syllable] != 1]] = False
    cluster = np.cumsum(nucleus) + word
    regular[word[np.bincount(cluster, ~nucleus)[cluster] > MAX_CLUSTER]] = False
    fault = "a syllable without exactly one nucleus" if labelled else "no nucleus"
    if not regular.any():
        raise Error(f"{lines.source}: every line has {fault}; list the nuclei with --nuclei")
    if not regular.all():
        numbers = (rows[~regular] + lines.first_line).tolist()
        log.warning(
            f"{lines.source}: not learning from {len(numbers):,} of {len(rows):,} lines, which "
            f"have {fault}, or over {MAX_CLUSTER} consonants in a row: line "
            f"{', '.join(map(str, numbers[:5]))}{', ...' * (len(numbers) > 5)}"
        )
    (kept,) = np.nonzero(regular)
    begins = take_rows(begins & labelled, words.offsets, kept)[0]
    if labelled and not begins.any():
        raise Error(f"{lines.source}: every line with a boundary has {fault}; check --nuclei")
    return Corpus(phones, words.take(kept).compact(), begins, int((~regular).sum()))


def with_stresses(words: Batch, begins: np.ndarray, phones: Phones) -> np.ndarray:
    """Dictionaries leave out the boundary before a stress mark, as in `ɪkˈspleɪn`.

    Where marks also stand within syllables, one between a consonant and a vowel tells nothing.
    """
    roles = np.array([Role.UNKNOWN, *map(phones.role, words.forms[1:])])
    if Role.STRESS not in roles:
        return begins
    stress, nucleus = (roles[words.ids] == role for role in (Role.STRESS, Role.NUCLEUS))
    firsts = begins.copy()
    firsts[words.offsets[:-1][words.lengths > 0]] = True
    before = np.cumsum(nucleus) - nucleus
    closes = before > np.maximum.accumulate(before * firsts)  # its syllable has a nucleus already
    marks = stress & closes & ~np.roll(firsts, -1)
    if (stress & ~closes & ~firsts).any():
        marks &= np.roll(nucleus, 1) | ~np.roll(nucleus, -1)
    return begins | marks


def _check_symbols(lines: Transcriptions, words: Batch) -> None:
    if not len(words.ids):
        raise Error(f"{lines.source} holds no phones")
    if len(words.forms) > MAX_SYMBOLS:
        raise Error(
            f"{lines.source} has over {MAX_SYMBOLS:,} different phones; put a tab after each word "
            "and spaces between phones, or add --split"
        )
    for symbol in words.spellings:
        if BOUNDARY in symbol:
            raise lines.error(
                lines.phones.first_row_with(symbol) or 0,
                f"a boundary within {excerpt(symbol)}; put spaces around it, or add --split",
            )


def _nucleus_mask(phones: Phones, words: Batch) -> np.ndarray:
    return np.array([False, *map(phones.is_nucleus, words.forms[1:])])


def _checked_nuclei(
    source: str, phones: Phones, words: Batch, syllable: np.ndarray | None
) -> Phones:
    """The notation's nuclei if they fit, or else those that give each syllable one."""
    if syllable is None:
        unknown = np.array([False, *(phones.role(f) == Role.UNKNOWN for f in words.forms[1:])])
        examples = excerpt(" ".join(words.spellings[n] for n in np.flatnonzero(unknown)[:5]))
        message = f"{source}: {examples} is not ARPAbet, IPA or SAMPA"
        if unknown[words.ids].mean() > _TOLERATED:
            raise Error(f"{message}; put the phones in the last column, or give --nuclei")
        if unknown.any():
            log.warning(f"{message}; if the notation is your own, give --nuclei")
        return phones

    def misfit(mask: np.ndarray) -> float:
        return float((np.bincount(syllable, mask[words.ids]) != 1).mean())

    usual = _nucleus_mask(phones, words)
    if misfit(usual) <= _TOLERATED:
        return phones
    from scipy.sparse import csr_array

    # Least squares for one nucleus in each syllable. The table settles what the data leave open.
    holds = csr_array((np.ones(len(syllable)), words.ids, offsets_of(np.bincount(syllable))))
    normal = (holds.T @ holds).toarray() + 0.1 * np.eye(len(usual))
    learned = np.linalg.solve(normal, holds.sum(axis=0) + 0.1 * usual) > 0.5
    if misfit(learned) > misfit(usual) / 2:
        return phones
    nuclei = sorted({words.forms[n] for n in np.flatnonzero(learned)})
    log.warning(f"{source}: going by the boundaries, the nuclei are {' '.join(nuclei)}")
    return Phones(phones.notation, frozenset(nuclei))
