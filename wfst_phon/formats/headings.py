"""Telling titles and header rows from data."""

import re
from collections.abc import Sequence

_HEADING = re.compile(
    r"(source|src|target|tgt|input|output|left|right|word|spelling|orthography|letter|grapheme"
    r"|phone|phoneme|pron|pronunciation|transcription|ipa|canonical|intended|surface|observed"
    r"|reference|ref|hypothesis|hyp|form|sequence|seq|string|text|column|col|entry|symbol"
    r"|syllable|syllabification|lemma|orthographie|ortograf[ií]a|wort|schreibung|lautung"
    r"|lautschrift|aussprache|silben|transkription|mot|prononciation|syllabe|palabra|parola"
    r"|palavra|pronunciación|pron[uú]ncia|transcripción|trascrizione|woord|uitspraak"
    r")s?[ _]?[12ab]?",
    re.IGNORECASE,
)
_NUMBER_HEADING = re.compile(
    r"n|counts?|freq(uency)?|weight|tokens|cost|prob(ability)?|col(umn)? ?3", re.IGNORECASE
)


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row of two or more cells names its columns."""
    if len(cells) > 2 and _NUMBER_HEADING.fullmatch(cells[2]):
        return cells[1] != ""
    return len(cells) > 1 and bool(
        _HEADING.fullmatch(cells[0])
        and (
            _HEADING.fullmatch(cells[1])
            or (cells[1] != "n" and _NUMBER_HEADING.fullmatch(cells[1]))
        )
    )
