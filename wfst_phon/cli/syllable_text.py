"""Printing syllabified lines, and noticing input that does not suit the model."""

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse, starmap

import numpy as np

from wfst_phon.cli.streaming import Text, text_lines
from wfst_phon.core.errors import excerpt, log
from wfst_phon.formats.syllables import BOUNDARY, Transcriptions
from wfst_phon.formats.writer import format_cost, format_rows
from wfst_phon.syllables.model import Syllabifier
from wfst_phon.syllables.results import Syllabification, Syllabifications, Syllable

_json = json.JSONEncoder(ensure_ascii=False).encode


def best_text(lines: Transcriptions, found: Syllabifications, form: str) -> Text:
    named = lines.words.lengths > 0
    blank = ~named & (found.symbols.lengths == 0)
    if form == "tsv" and not named.any():
        return format_rows([found.symbols], None, blank)
    if form == "tsv" and (named | blank).all():
        return format_rows([lines.words, found.symbols], None, blank)
    return ranked_text(lines, zip(found), form, costs=False)


def ranked_text(
    lines: Transcriptions,
    ranked: Iterable[Iterable[Syllabification]],
    form: str,
    costs: bool = True,
) -> Text:
    rows = enumerate(zip(map(" ".join, lines.words), ranked, strict=True), lines.first_line)
    found = ((line, word, result) for line, (word, results) in rows for result in results)
    if form == "jsonl":
        return text_lines(starmap(_record, found))
    return text_lines(_row(word, result, costs) for _, word, result in found)


def _row(word: str, result: Syllabification, costs: bool) -> str:
    text = f"{word}\t{result}" if word else str(result)
    return f"{text}\t{format_cost(result.cost)}" if costs and text else text


def _record(line: int, word: str, result: Syllabification) -> str:
    """Put together from pieces, because syllables recur and are slow to encode."""
    syllables = ", ".join(map(_syllable, result.syllables))
    cost = round(result.cost, 6) + 0.0 if result.symbols else "null"
    name = _json(word) if word else "null"
    return f'{{"line": {line}, "word": {name}, "syllables": [{syllables}], "cost": {cost}}}'


@lru_cache(1 << 15)
def _syllable(syllable: Syllable) -> str:
    return _json(syllable._asdict())


class Doubts:
    """Gathers what to tell the user once all the blocks are done."""

    def __init__(self, model: Syllabifier) -> None:
        self.model = model

    def note(self, lines: Transcriptions) -> tuple[set[str], int, int]:
        """A block's unknown symbols, its words, and how many of those have a nucleus."""
        phones = lines.phones
        if lines.headings.any():
            phones = phones.take(np.flatnonzero(~lines.headings)).compact()
        if BOUNDARY in phones.forms:
            log.warning(f"{lines.source}: replacing the boundaries that it already has")
        strange = set(filterfalse(self.model.knows, phones.forms[1:]))
        nuclei = np.array([False, *map(self.model.is_nucleus, phones.forms[1:])])[phones.ids]
        starts = phones.offsets[:-1][phones.lengths > 0]
        return strange, len(starts), int(np.logical_or.reduceat(nuclei, starts).sum())

    def tell(self, source: str, notes: list[tuple[set[str], int, int]]) -> None:
        if strange := {symbol for note in notes for symbol in note[0]}:
            log.warning(
                f"{source}: reading unknown symbols as consonants ({len(strange):,}, such as "
                f"{excerpt(' '.join(sorted(strange)[:5]))}); keep to one notation, "
                "and put a tab after a word"
            )
        words, voiced = np.sum([(0, 0), *(note[1:] for note in notes)], axis=0)
        if words > 2 * voiced:
            log.warning(
                f"{source}: {words - voiced:,} of {words:,} lines have no nucleus, and are left "
                "whole; check the model, --nuclei and --split"
            )
