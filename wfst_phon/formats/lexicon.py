"""Word lists and pronunciation dictionaries: plain, CMUdict, Kaldi and WikiPron."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch, symbols_of
from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.formats.fst_text import looks_like_text
from wfst_phon.formats.headings import is_header
from wfst_phon.formats.numbers import ambiguity, is_number, number
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import TITLE_LINES, notice_unspaced, read_blocks

FORMATS = ("auto", "entries", "dictionary", "lexiconp")

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_COMMENT = re.compile(r"\s#\s")
_BRACKETED = re.compile(r"/([^/]+)/ *"), re.compile(r"\[([^][]+)\] *")
_COUNTED = re.compile(r"\S+ +\d+")  # a line of a frequency list
_GROUPED = re.compile(r"[1-9]\d{0,2}([.\s]\d{3})+")  # thousands, as some countries write them
_SAMPLE = 20_000  # lines that settle the layout


class LexiconRows(NamedTuple):
    words: list[str] | None
    entries: Batch
    costs: np.ndarray
    lines: list[int]
    counted: bool  # the costs come from counts, so those of repeated rows add up


def read_lexicon(path: FilePath, form: str = "auto", split: str = "space") -> LexiconRows:
    if form not in FORMATS:
        raise Error(f"a lexicon's format is one of {', '.join(FORMATS)}; not {form!r}")
    source = display_name(path)
    blocks = read_blocks(path)
    if form != "entries":
        blocks = as_plain_columns(blocks, range(2, 7), titles=3)
    texts = [line.strip(" ") for block in blocks for line in block.lines()]
    lines = [n for n, text in enumerate(texts, 1) if text.strip() and not text.startswith(";;;")]
    texts = [texts[n - 1] for n in lines]
    for row, text in enumerate(texts[:TITLE_LINES]):
        if is_header([cell.strip() for cell in text.split("\t")]):
            above = ", and the title above it" * (row > 0)
            log.warning(f"{source}, line {lines[row]}: skipping a header row{above}")
            del lines[: row + 1], texts[: row + 1]
            break
        if "\t" in text.strip():
            break
    if not texts:
        raise Error(f"{source} holds no entries")
    if form == "auto" and looks_like_text("\n".join(texts[:50])):
        raise Error(f"{source} looks like an OpenFst machine; if not, set --lexicon-format")
    if not any("\t" in text.strip() for text in texts):
        texts = [text.strip() for text in texts]
        if form == "auto" and all(map(_COUNTED.fullmatch, texts)) and max(map(len, texts)) > 6:
            texts = ["\t".join(text.split()) for text in texts]
    table = _Rows(source, lines, [], texts, None)
    table.cut_words(form, split)
    if form in ("auto", "lexiconp") and any(table.words):
        table.cut_leading_numbers(form)
    table.cut_trailing_numbers(form)
    table.cut_comments()
    table.cut_brackets()

    entries = Batch.of(table.texts, split)
    for row in np.flatnonzero(entries.lengths == 0)[:1]:
        raise table.error(row, f"no symbols follow {excerpt(table.words[row])}")
    notice_unspaced(source, [entries], [split])
    words = [_VARIANT.sub("", word) if word.endswith(")") else word for word in table.words]
    costs, counted = table.costs()
    return LexiconRows(words if any(words) else None, entries, costs, lines, counted)


@dataclass
class _Rows:
    """A file's lines, as they are taken apart."""

    source: str
    lines: list[int]
    words: list[str]
    texts: list[str]
    numbers: list[str] | None

    def error(self, row: int, message: str) -> Error:
        return line_error(self.source, self.lines[row], message)

    def cut_words(self, form: str, split: str) -> None:
        if form == "entries":
            self.words = [""] * len(self.texts)
            return
        cells = [text.partition("\t") for text in self.texts]
        self.words = [first.strip() if tab else "" for first, tab, _ in cells]
        self.texts = [rest.strip() if tab else first for first, tab, rest in cells]
        bare = [row for row, (_, tab, _) in enumerate(cells) if not tab]
        if bare and (form != "auto" or self._begin_with_words(bare, split)):
            for row in bare:
                self.words[row], self.texts[row] = [*self.texts[row].split(None, 1), ""][:2]
        if 0 < len(bare) < len(cells) and bare[0] == 0:
            alphabet = set(Batch.of(self.texts[1:], split).spellings)
            if len(cells) > 10 and alphabet.isdisjoint(symbols_of(self.texts[0], split)):
                raise self.error(0, "no tab; put one after the word, or delete a title")

    def _begin_with_words(self, bare: list[int], split: str) -> bool:
        """Whether lines without a tab begin with tokens that lie outside the alphabet."""
        step = len(self.texts) // _SAMPLE + 1
        tabbed = [text for word, text in zip(self.words, self.texts, strict=True) if word][::step]
        rows = [self.texts[row].split() for row in bare[:: len(bare) // _SAMPLE + 1]]
        if all(len(row) > 2 and is_number(row[1]) and not row[1].isdecimal() for row in rows):
            return True
        firsts = [row[0] for row in rows]
        alphabet = set(
            Batch.of([*tabbed, *(" ".join(row[1:]) for row in rows)], split).spellings[1:]
        )
        outside = [not alphabet.issuperset(symbols_of(first, split)) for first in firsts]
        if np.mean([len(row) > 1 for row in rows]) < 0.9 and not tabbed:
            return False
        if np.mean(outside) <= 0.5:
            # A few first tokens that are longer than any symbol can only be words.
            longest = max(map(len, alphabet), default=0)
            words = [len(first) > max(longest, 2) for first in firsts]
            return split == "space" and bool(np.mean(words) >= 0.25)
        # In a handful of lines, ordinary symbols too may occur only in first place.
        longer = np.mean([*map(len, firsts)]) > np.mean([*map(len, alphabet)] or [0])
        if (
            tabbed
            or len(rows) >= 100
            or (longer and max(map(len, firsts)) > 2 and split == "space")
        ):
            return True
        log.warning(
            f"{self.source}: reading each line as symbols alone; "
            "if it begins with a word, add --lexicon-format dictionary"
        )
        return False

    def cut_leading_numbers(self, form: str) -> None:
        """Kaldi's probability comes after the word, sometimes with three more for silence."""
        sample = [text.split() for text in self.texts[:: len(self.texts) // _SAMPLE + 1]]
        numeric = [row[0] for row in sample if len(row) > 1 and 0 <= number(row[0]) <= 1]
        if form == "auto" and (len(numeric) <= len(sample) / 2 or {*numeric} >= {"0", "1"}):
            return
        self.numbers = []
        for row, text in enumerate(self.texts):
            first, *rest = text.split() or [""]
            silence = len([*takewhile(is_number, rest[:3])]) == 3 and len(rest) > 3
            self.numbers.append(first)
            self.texts[row] = " ".join(rest[3 * silence :])

    def cut_trailing_numbers(self, form: str) -> None:
        """A last column may hold counts or probabilities."""
        sample = self.texts[:: len(self.texts) // 500 + 1]
        numeric = np.mean([is_number(text) or bool(_GROUPED.fullmatch(text)) for text in sample])
        if form == "auto" and any(self.words) and numeric > 0.8:
            for row in [row for row, word in enumerate(self.words) if not word][:1]:
                raise self.error(row, "expected an entry, a tab and its frequency")
            self.words, self.texts, self.numbers = [""] * len(self.words), self.words, self.texts
        elif any("\t" in text for text in self.texts):
            cells = [text.partition("\t") for text in self.texts]
            self.texts = [first for first, _, _ in cells]
            self.numbers = [rest.strip() for _, _, rest in cells]
            filled = [row for row, text in enumerate(self.numbers) if text]
            if 0 < len(filled) < len(cells) / 2:
                raise self.error(filled[0], "one column more than most lines have; remove its tab")
        else:
            return
        log.warning(f"{self.source}: taking the last column as each entry's frequency")

    def cut_comments(self) -> None:
        """CMUdict has `# remarks`, but elsewhere `#` is a symbol among others."""
        marked = {
            row: _COMMENT.split(text, maxsplit=1)
            for row, text in enumerate(self.texts)
            if "#" in text and self.words[row] and _COMMENT.search(text)
        }
        if marked:
            plain = (marked[row][0] if row in marked else t for row, t in enumerate(self.texts))
            alphabet = {*Batch.of(list(plain)).spellings}
            after = [symbol in alphabet for _, rest in marked.values() for symbol in rest.split()]
            if np.mean(after) < 0.2:
                for row, (before, _) in marked.items():
                    self.texts[row] = before

    def cut_brackets(self) -> None:
        """Dictionaries write /haʊs/ or [haʊs], but one entry such as [noise] is a symbol."""
        rows = [row for row, word in enumerate(self.words) if word and word[0] not in "<["]
        for wrapped in _BRACKETED if rows else ():
            sample = (self.texts[row] for row in rows[:: len(rows) // 500 + 1])
            if np.mean([bool(wrapped.fullmatch(text)) for text in sample]) > 0.8:
                log.warning(f"{self.source}: removing the slashes or brackets around the entries")
                for row in rows:
                    if found := wrapped.fullmatch(self.texts[row]):
                        self.texts[row] = found[1]

    def costs(self) -> tuple[np.ndarray, bool]:
        """-log of each probability or, if any number is above 1, of each count's share."""
        if self.numbers is None:
            return np.zeros(len(self.texts)), False
        values = np.array([number(text) for text in self.numbers])
        for row in np.flatnonzero(~((values >= 0) & (values < 1e300)))[:1]:
            found = self.numbers[row]
            wrong = f"expected a probability or a count, not {excerpt(found)}"
            raise self.error(row, ambiguity(found) or wrong)
        dotted = [row for row, text in enumerate(self.numbers) if not text.isdecimal()]
        if 0 < len(dotted) < len(values) and all(
            _GROUPED.fullmatch(self.numbers[n]) for n in dotted
        ):
            found = self.numbers[dotted[0]]
            remedy = f"write it as {found.replace('.', '')} or {found}0"
            raise self.error(dotted[0], f"{found!r} is ambiguous among whole numbers; {remedy}")
        if not values.all():
            log.warning(f"{self.source}: taking 0 as half of the least other frequency")
            values[values == 0] = values[values > 0].min(initial=1) / 2
        counted = bool(values.max() > 1)
        return np.log(values.sum() if counted else 1) - np.log(values), counted
