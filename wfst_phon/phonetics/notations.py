"""Reading ARPAbet, TIMIT and SAMPA symbols as IPA."""

import re
from functools import cache
from importlib.resources import files

from wfst_phon.core.symbols import ipa_form

NOTATIONS = ("ipa", "arpabet", "sampa")  # TIMIT's symbols extend ARPAbet, and X-SAMPA's SAMPA

_STRESS_MARKS = {"": "", "0": "", "1": "ˈ", "2": "ˌ"}


def resource(name: str) -> list[list[str]]:
    """The rows of one of the package's tables, its header first."""
    text = (files("wfst_phon") / "resources" / f"{name}.tsv").read_text("utf-8")
    return [line.split("\t") for line in text.splitlines()]


@cache
def mapping(notation: str) -> dict[str, str]:
    names = ("arpabet", "timit") if notation == "arpabet" else (notation,)
    return {symbol: ipa for name in names for symbol, ipa in resource(name)[1:]}


@cache
def _sampa_signs() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(mapping("sampa"), key=len, reverse=True))))


def split_stress(symbol: str) -> tuple[str, str]:
    """A symbol without its stress digit, and the digit if it has one."""
    marked = len(symbol) > 1 and symbol[-1] in "012" and symbol[-2] != "_"
    return (symbol[:-1], symbol[-1]) if marked else (symbol, "")


def to_ipa(symbol: str, notation: str) -> str | None:
    """The IPA spelling, with a mark for a stress digit. None if the notation lacks the symbol."""
    bare, digit = split_stress(symbol)
    ipa: str | None = bare
    if notation == "arpabet":
        ipa = mapping(notation).get(symbol.upper()) or mapping(notation).get(bare.upper())
    elif notation == "sampa":
        signs = mapping(notation)
        bare = bare.replace("ː", ":").replace("ɡ", "g")  # as `--split ipa` has turned them
        ipa = _sampa_signs().sub(lambda sign: signs[sign[0]], bare) if bare.isascii() else None
    return ipa and ipa_form(_STRESS_MARKS[digit] + ipa)
