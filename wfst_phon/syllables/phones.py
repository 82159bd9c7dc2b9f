"""What syllabification needs to know of a phone: whether it is a nucleus, and how sonorous."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from string import ascii_lowercase

from wfst_phon.core.symbols import ipa_form
from wfst_phon.formats.syllables import BOUNDARY
from wfst_phon.phonetics.features import FeatureTable
from wfst_phon.phonetics.notations import mapping, resource, split_stress, to_ipa

_STRESS_MARKS = "ˈˌ'\"%"  # the last three are SAMPA's
_SOUND = str.maketrans({"r": "ɹ", "ʧ": "tʃ", "ʤ": "dʒ"} | dict.fromkeys("ˈˌ\u0361"))
# Affricates and diphthongs so seldom meant as two phones that they need no tie bar.
_UNTIED = {
    "ipa": ("tʃ dʒ", "aɪ eɪ ɔɪ ɔʏ aʊ oʊ əʊ ɪə eə ɛə ʊə"),
    "sampa": ("tS dZ", "aI eI OI OY aU oU @U I@ e@ E@ U@"),
    "arpabet": ("", ""),
}


class Role(IntEnum):
    """The first four are the sonority scale of consonants."""

    OBSTRUENT = 0
    NASAL = 1
    LIQUID = 2
    GLIDE = 3
    SEMIVOWEL = 4  # a vowel that is not a nucleus
    STRESS = 5  # a stress mark by itself
    STRESSED = 6  # a consonant that bears one
    TONE = 7  # a mark of tone or length by itself
    UNKNOWN = 8
    NUCLEUS = 9


_ROLES = {
    **dict.fromkeys(("stop", "affricate", "fricative"), Role.OBSTRUENT),
    **dict.fromkeys(("trill", "tap", "approximant"), Role.LIQUID),
    "nasal": Role.NASAL,
    "glide": Role.GLIDE,
    "vowel": Role.SEMIVOWEL,
    "tone": Role.TONE,
}


@dataclass(frozen=True)
class Phones:
    """A notation, and the user's own list of nuclei if that overrides it."""

    notation: str
    nuclei: frozenset[str] | None = None

    def __post_init__(self) -> None:
        FeatureTable(self.notation)  # refuses an unknown one

    @classmethod
    def guess(cls, symbols: Iterable[str], nuclei: frozenset[str] | None = None) -> "Phones":
        """The vowels decide for ARPAbet, since SAMPA can read almost any stray symbol."""
        symbols = set(symbols) - {"", BOUNDARY}
        best = FeatureTable.for_symbols(symbols)
        arpabet = {*filter(FeatureTable("arpabet").is_syllabic, symbols)}
        others = {*filter(best.is_syllabic, symbols)} - arpabet
        stressed = any(symbol[-1].isdigit() for symbol in arpabet)  # which settles a tie
        return cls("arpabet" if len(arpabet) + stressed > len(others) else best.notation, nuclei)

    def is_plain(self, symbols: Iterable[str]) -> bool:
        """Whether a guess is safe from these symbols, however few: ASCII might yet be SAMPA."""
        if self.notation == "arpabet":
            vowels = [symbol for symbol in symbols if self.is_nucleus(symbol) and symbol.isupper()]
            # German SAMPA has OY too, but no stress digits, and its consonants are in lower case.
            return bool(vowels) and ("".join(symbols).isupper() or not "".join(vowels).isalpha())
        return self.notation == "ipa" and not all(map(str.isascii, symbols))

    @cached_property
    def table(self) -> FeatureTable:
        return FeatureTable(self.notation)

    def is_nucleus(self, symbol: str) -> bool:
        """A listed nucleus is one under any stress."""
        if self.nuclei is None:
            return self.table.is_syllabic(symbol.lstrip(_STRESS_MARKS))
        return symbol in self._listed or _bare(symbol) in self._listed

    @cached_property
    def _listed(self) -> set[str]:
        """Also as `--split ipa` spells them, with ː for a colon."""
        return {form for own in self.nuclei or () for form in (own, ipa_form(own))}

    def role(self, symbol: str) -> Role:
        if self.is_nucleus(symbol):
            return Role.NUCLEUS
        if symbol[0] in _STRESS_MARKS:
            return Role.STRESSED if symbol.strip(_STRESS_MARKS) else Role.STRESS
        if symbol in ("ː", "ˑ", ":"):
            return Role.TONE
        if self.is_rhotic(symbol):
            return Role.LIQUID
        return _ROLES.get(self.table.manner(symbol) or "", Role.UNKNOWN)

    def is_rhotic(self, symbol: str) -> bool:
        """The chart calls the French and German r a fricative, but it patterns with the others."""
        return self.sound(symbol)[:1] in {*"ɹɾɽɻʀʁ"}

    def sound(self, symbol: str) -> str:
        """The same for symbols that differ only in stress, or in how they spell one phone."""
        bare = _bare(symbol)
        return (to_ipa(bare, self.notation) or bare).translate(_SOUND)

    def spelling(self, symbol: str) -> str:
        """Like `sound`, but keeps stress."""
        return symbol.upper() if self.notation == "arpabet" else ipa_form(symbol)

    def inventory(self) -> list[str]:
        """The usual symbols. Of IPA and SAMPA, those with no diacritic but length."""
        if self.notation == "ipa":
            letters = [row[0] for row in resource("phones")[1:]] + [*"gɚɝˈˌ"]
        else:
            signs = [*mapping(self.notation), *ascii_lowercase * (self.notation == "sampa")]
            letters = [symbol for symbol in signs if self.table.get(symbol)]
        endings = {"ipa": "ː", "sampa": ":", "arpabet": "012"}[self.notation]
        vowels = [symbol for symbol in letters if self.is_nucleus(symbol) and symbol.isalpha()]
        long = [vowel + end for vowel in vowels for end in endings]
        return [*letters, *long, *self.untied()]

    def untied(self) -> list[str]:
        """The phones that unspaced text may write as several letters, with no tie bar."""
        affricates, diphthongs = (text.split() for text in _UNTIED[self.notation])
        return [*affricates, *(diphthongs if self.nuclei is None else sorted(self.nuclei))]


def _bare(symbol: str) -> str:
    return split_stress(symbol.lstrip(_STRESS_MARKS) or symbol)[0]
