"""Printing syllabified lines, and noticing input that does not suit the model."""

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines, text_lines
from wfst_phon.core.errors import excerpt, log
from wfst_phon.formats.syllables import BOUNDARY, Transcriptions
from wfst_phon.formats.writer import format_cost, format_rows
from wfst_phon.syllables.model import Syllabifier
from wfst_phon.syllables.results import Syllabifications


def syllable_text(lines: Transcriptions, found: Syllabifications, form: str, costs: bool) -> Text:
    words = lines.words if len(found) == len(lines) else lines.words.take(found.rows)
    if form == "jsonl":
        return json_lines(
            {
                "line": lines.first_line + row,
                "word": " ".join(word) or None,
                "syllables": [syllable._asdict() for syllable in result.syllables],
                "cost": round(result.cost, 6) + 0.0 if result.symbols else None,
            }
            for row, word, result in zip(found.rows.tolist(), words, found, strict=True)
        )
    named = words.lengths > 0
    blank = ~named & (found.symbols.lengths == 0)
    if (named | blank).all() or not named.any():
        columns = [words, found.symbols] if named.any() else [found.symbols]
        return format_rows(columns, found.costs if costs else None, blank)
    return text_lines(
        "\t".join(
            [*[" ".join(word)] * bool(word), str(result), *[format_cost(result.cost)] * costs]
        )
        if word or result.symbols
        else ""
        for word, result in zip(words, found, strict=True)
    )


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
        strange = set(filter(self.model.is_strange, phones.forms[1:]))
        nuclei = np.array([False, *map(self.model.is_nucleus, phones.forms[1:])])[phones.ids]
        starts = phones.offsets[:-1][phones.lengths > 0]
        return strange, len(starts), int(np.logical_or.reduceat(nuclei, starts).sum())

    def tell(self, source: str, notes: list[tuple[set[str], int, int]]) -> None:
        if strange := {symbol for note in notes for symbol in note[0]}:
            log.warning(
                f"{source}: reading unknown symbols as consonants ({len(strange):,}, such as "
                f"{excerpt(' '.join(sorted(strange)[:5]))}); if that is a word, "
                "put a tab after it"
            )
        words, voiced = np.sum([(0, 0), *(note[1:] for note in notes)], axis=0)
        if words > 2 * voiced:
            log.warning(
                f"{source}: {words - voiced:,} of {words:,} lines have no nucleus, and are left "
                "whole; check the model, --nuclei and --split"
            )
