"""Numbers as people write them."""

import math
import re
from contextlib import suppress

_NUMBER = re.compile(r"[-+]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_PLAIN, _RUN = "0123456789.-+eE", 100
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def number(text: str) -> float:
    """Takes a decimal point or comma. Gives NaN for anything else, and for `1,000`."""
    if not _NUMBER.fullmatch(text) or ("," in text and _AMBIGUOUS.fullmatch(text)):
        return math.nan
    return float(text.replace(",", "."))


def numbers(texts: list[str]) -> list[float]:
    """`number` for each."""
    if len(texts) > _RUN:  # so that an odd text slows only its neighbours
        return [n for at in range(0, len(texts), _RUN) for n in numbers(texts[at : at + _RUN])]
    with suppress(ValueError):
        if not "".join(texts).strip(_PLAIN):  # then `float` takes the same texts, much faster
            return [*map(float, texts)]
    return [*map(number, texts)]


def ambiguity(text: str) -> str | None:
    """The complaint about a number whose comma could be read in two ways."""
    if not _AMBIGUOUS.fullmatch(text):
        return None
    return f"{text!r} is ambiguous; write it as {text.replace(',', '')} or {text.replace(',', '.')}"
