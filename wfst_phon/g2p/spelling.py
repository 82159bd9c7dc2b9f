"""Reading a word as the letters that a pronouncer knows."""

from collections.abc import Callable, Iterable
from itertools import chain, groupby
from typing import NamedTuple
from unicodedata import category, combining, normalize

from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.splitting import symbols_of
from wfst_phon.core.symbols import nfc

MAX_WORD = 1000  # characters
_BREAK = " "  # between the parts of a word; it is never a letter
_HANGUL = range(0xAC00, 0xD7A4)
_LOOKALIKES = "'’ʼ‘`´", "-‐‑–"
_UNSPOKEN = ("Cf", "Ps", "Pe", "Pi", "Pf")  # invisible characters, brackets and quotation marks


class Unseen(NamedTuple):
    """A character that training did not show, at the first word that has it."""

    row: int
    word: str
    character: str
    fate: str

    @property
    def cause(self) -> str:
        return f"{self.character!r} in {excerpt(self.word)} was not seen in training"

    def __str__(self) -> str:
        return f"{self.cause}; it is {self.fate}"


Report = Callable[[Unseen], None]
Part = list[str]  # letters that are pronounced as a word of their own


def letters_of(text: str, keep_case: bool) -> list[str]:
    """Accents and the jamo of a Hangul block are letters of their own. Spaces are none."""
    folded = text if keep_case else text.lower().replace("ς", "σ")
    return [*"".join(normalize("NFD", folded).split())]


class Speller(NamedTuple):
    letters: frozenset[str]
    keep_case: bool

    def parts(self, words: dict[int, str], report: Report) -> list[list[Part]]:
        """Each word's parts. `words` are by row, and each unseen character is reported once."""
        found, told = [], set()
        for row, word in words.items():
            if len(word) > MAX_WORD:
                raise Error(f"a word may have at most {MAX_WORD:,} characters")
            letters = letters_of(word, self.keep_case)
            if self.letters.issuperset(letters):
                found.append([letters] if letters else [])
                continue
            letters, is_word = [], any(map(str.isalnum, word))
            for character in symbols_of(word, "chars"):
                own, fate = self.read(character, is_word)
                letters += own
                if fate and character not in told:
                    told.add(character)
                    report(Unseen(row, word, character, fate))
            found.append([[*run] for gap, run in groupby(letters, _BREAK.__eq__) if not gap])
        return found

    def read(self, character: str, in_word: bool = True) -> tuple[list[str], str | None]:
        """The letters to read a character as, and what became of it if they are not its own."""
        letters = letters_of(character, self.keep_case)
        if self.letters.issuperset(letters):
            return letters, None
        alike = chain(*(group for group in _LOOKALIKES if character in group))
        for other in (character, character.swapcase(), *alike, normalize("NFKC", character)):
            own = letters_of(other, self.keep_case)
            plain = [letter for letter in own if letter in self.letters or not combining(letter)]
            if any(letter in self.letters and not combining(letter) for letter in plain):
                whole = self.letters.issuperset(plain)
                return plain, f"read as {nfc(''.join(plain))!r}" if whole else "partly copied"
        kind = category(character[0])
        if in_word and (character in _LOOKALIKES[0] + '.,;:!?¡¿"' or kind in _UNSPOKEN):
            return [], "passed over"
        if in_word and kind in ("Pd", "Pc"):
            return [_BREAK], "read as a break between words"
        return [character] if kind[0] in "LM" else [_BREAK, character, _BREAK], "copied"

    def table(self, seen: Iterable[str]) -> dict[str, list[str]]:
        """The letters of these characters in either case, and of the Hangul blocks it can read."""
        is_korean = any("\u1100" <= letter <= "\u11ff" for letter in self.letters)
        cased = (form for own in seen for form in (own, own.upper(), own.lower()))
        characters = chain(cased, map(chr, _HANGUL if is_korean else ()))
        table = {form: self.read(form)[0] for form in sorted({*map(nfc, characters)})}
        return {form: row for form, row in table.items() if self.letters.issuperset(row)}
