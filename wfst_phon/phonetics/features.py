"""Articulatory features of phones, from the IPA chart and rules for its diacritics."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from types import MappingProxyType

from wfst_phon.core.errors import Error, excerpt, line_error
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.spreadsheet import as_plain_columns
from wfst_phon.formats.text import read_blocks
from wfst_phon.phonetics.notations import NOTATIONS, mapping, resource, split_stress, to_ipa

Features = Mapping[str, str]
"""Values by feature name. A feature that does not apply to a phone is left out."""

MAX_FEATURES = 64

_LIGATURES = str.maketrans(
    {"ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ", "ɚ": "ə˞", "ɝ": "ɜ˞"}
    | {"ɫ": "lˠ", "ǝ": "ə", "ε": "ɛ", "'": "ʼ"}
)
_TONE = re.compile("[˥˦˧˨˩⁰¹²³⁴⁵]+")
_TIE = "\u0361"


class FeatureTable:
    """Gives phones their features. Phones that differ in the IPA differ in some feature.

    Every phone has a voice, a place and a manner; a vowel's place is front, central or back.
    Entries in `own` replace or add to the built-in ones.
    """

    def __init__(self, notation: str = "ipa", own: Mapping[str, Features] | None = None) -> None:
        if notation not in NOTATIONS:
            raise Error(f"notation is one of {', '.join(NOTATIONS)}; not {notation!r}")
        if not isinstance(own or {}, Mapping):
            raise Error("features map each phone to its values; `read_features` reads a table")
        self.notation = notation
        self.own = {nfc(phone): dict(values) for phone, values in (own or {}).items()}

    @classmethod
    def for_symbols(
        cls, symbols: Iterable[str], own: Mapping[str, Features] | None = None
    ) -> "FeatureTable":
        """The table for whichever notation knows most of `symbols`."""
        return cls(_best_notation(set(symbols) - set(own or ()))[0], own)

    def get(self, symbol: str) -> Features | None:
        """None for a symbol that is not a known phone."""
        symbol = nfc(symbol)
        bare, digit = split_stress(symbol)
        if symbol in self.own:
            return MappingProxyType(self.own[symbol])
        if bare in self.own:
            return {**self.own[bare], "stress": digit}
        return _built_in(symbol, self.notation)

    def manner(self, symbol: str) -> str | None:
        """Such as stop, nasal or vowel. None for a symbol that is not a known phone."""
        return (self.get(symbol) or {}).get("manner")

    def is_syllabic(self, symbol: str) -> bool:
        """Whether the phone can be a nucleus."""
        return _is_syllabic(self.get(symbol) or {})


def guess_notation(symbols: Iterable[str]) -> str | None:
    """One of `NOTATIONS`, or None if none knows nine in ten of the different symbols."""
    notation, share = _best_notation(set(symbols))
    return notation if share >= 0.9 else None


def read_features(path: FilePath) -> dict[str, Features]:
    """Reads a user's table: a header row that names the features, then a row for each phone."""
    source = display_name(path)
    blocks = as_plain_columns(read_blocks(path), range(2, MAX_FEATURES + 2))
    rows = [
        (number, [cell.strip() for cell in line.rstrip().split("\t")])
        for block in blocks
        for number, line in enumerate(block.lines(), block.first_line)
        if line.strip()
    ]
    if len(rows) < 2:
        raise Error(f"{source}: expected a header row of feature names, then a row for each phone")
    (number, (first, *names)), *rows = rows
    names = [name.lower() for name in names]
    headed = len(first) not in (1, 2) and first.lower() not in ("voice", "place", "manner")
    if not (headed and 0 < len(set(names)) == len(names) <= MAX_FEATURES and all(names)):
        raise line_error(
            source,
            number,
            f"expected a header such as phone, voice, place, manner, with the phones' column first "
            f"and 1 to {MAX_FEATURES} different names after it; delete the line if it is a title",
        )
    table: dict[str, Features] = {}
    for number, (phone, *values) in rows:
        if len(phone.split()) != 1 or not 0 < len(values) <= len(names):
            message = f"expected one phone, then 1 to {len(names)} values between tabs"
            raise line_error(source, number, message)
        features = {
            name: nfc(value.lower()) for name, value in zip(names, values, strict=False) if value
        }
        if table.setdefault(nfc(phone), features) != features:
            raise line_error(source, number, f"{excerpt(phone)} already has other features")
    return table


def _is_syllabic(features: Features) -> bool:
    usual = "yes" if features.get("manner") == "vowel" else "no"
    return features.get("syllabic", usual) in ("yes", "+", "1")


def _best_notation(symbols: set[str]) -> tuple[str, float]:
    def fit(notation: str) -> tuple[int, int]:
        known = [symbol for symbol in symbols if _built_in(symbol, notation)]
        # `iy` could be an IPA diphthong, but it is far likelier to be the ARPAbet vowel.
        listed = mapping(notation) if notation == "arpabet" else ()
        return len(known), sum(len(symbol) > 1 and symbol.upper() in listed for symbol in known)

    notation = max(NOTATIONS, key=fit)
    return notation, fit(notation)[0] / max(len(symbols), 1)


@cache
def _chart() -> dict[str, Features]:
    (_, *names), *rows = resource("phones")
    return {
        phone: {name: value for name, value in zip(names, values, strict=False) if value}
        for phone, *values in rows
    }


@cache
def _diacritics() -> dict[str, tuple[str, str]]:
    return {chr(int(code, 16)): (name, value) for code, name, value in resource("diacritics")[1:]}


@lru_cache(1 << 16)
def _built_in(symbol: str, notation: str) -> Features | None:
    ipa = to_ipa(symbol, notation)
    features = _parse(ipa) if ipa else None
    digit = split_stress(symbol)[1]
    if features is None or (digit and not _is_syllabic(features)):
        return None
    return MappingProxyType(features | ({"stress": "none"} if digit == "0" else {}))


def _parse(ipa: str) -> dict[str, str] | None:
    if _TONE.fullmatch(ipa):
        return {"voice": "voiced", "place": "tone", "manner": "tone", "tone": ipa}
    # ç is the one letter of the chart that NFD takes apart.
    signs = re.sub("c(\u0334?)\u0327", r"ç\1", unicodedata.normalize("NFD", ipa))
    parts: list[dict[str, str]] = []  # the features of each letter
    leading: dict[str, str] = {}
    spellings: list[str] = []
    for sign in signs.translate(_LIGATURES).replace(_TIE, ""):
        if sign in _chart():
            parts.append(dict(_chart()[sign]))
            spellings.append(sign)
            continue
        if unicodedata.category(sign) not in ("Mn", "Lm", "Sk") and not _TONE.match(sign):
            return None
        name, value = _diacritics().get(sign, ("tone" if _TONE.match(sign) else "other", sign))
        if name == "stress" or not parts:
            _mark(leading, name if name == "stress" else "onset", value)
        else:
            _mark(parts[-1], name, value)
            spellings[-1] += sign
    features = _join(parts, spellings, _TIE in signs) if parts else None
    return features and features | leading


def _mark(features: dict[str, str], name: str, value: str) -> None:
    if name == "place":  # keeps the dental p̪ apart from t̪
        before = features["place"]
        value = value if before == "alveolar" else f"{before} {value}"
    elif name == "voice":  # keeps the devoiced d̥ apart from t, and from t̥
        features["underlying"] = features["voice"]
    elif name in features:
        value = f"{features[name]} {value}"
    features[name] = value


def _join(parts: list[dict[str, str]], spellings: list[str], tied: bool) -> dict[str, str] | None:
    """One phone from several letters: a diphthong, an affricate, or anything under a tie bar."""
    first, manners = parts[0], [part["manner"] for part in parts]
    if len(parts) == 1:
        return first
    if manners == ["stop", "fricative"]:
        return first | parts[1] | {"manner": "affricate", "closure": nfc(spellings[0])}
    if manners[0] == "vowel" and set(manners) <= {"vowel", "glide"}:
        if not _is_syllabic(first) and _is_syllabic(parts[-1]):
            return parts[-1] | {"onglide": nfc("".join(spellings[:-1]))}
        return first | {"offglide": nfc("".join(spellings[1:]))}
    if spellings[0] == spellings[1] and len(parts) == 2:
        return first | {"length": "doubled"}
    return first | {"second": nfc("".join(spellings[1:]))} if tied else None
