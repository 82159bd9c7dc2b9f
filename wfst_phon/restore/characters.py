"""What can be told about a token from its characters alone."""

import re
from collections.abc import Callable, Container
from functools import lru_cache
from unicodedata import category
from zlib import crc32

from wfst_phon.core.symbols import nfc

ENDINGS = ".?!।॥؟۔。？！｡։።။។"  # marks that are known to end a sentence
PAUSES = ",;:،؛、，；：፣၊"
WIDE = "。？！｡、，；："  # these carry their own space
QUOTES = "\"'`“”„‟‘’‚«»‹›"

remembered = lru_cache(1 << 18)  # most of a text's words recur in every block

TAG = r"\[[^\[\]]+\]|<[^<>]+>|\{[^{}]+\}|[:;][-']?[()]+"

_TAG = re.compile(TAG)
_ADDRESS = re.compile(r"://|^www\.|\w@\w|^[@#]\w|\w\.(com|org|net|edu|gov|io)\b", re.IGNORECASE)
_LOOKALIKES = str.maketrans({"’": "'", "“": '"', "”": '"', "„": '"', "‘": "'"})


def is_tag(token: str) -> bool:
    """Such as a recogniser's `[noise]` or `<unk>`, or a smiley."""
    return _TAG.fullmatch(token) is not None


def is_word(token: str) -> bool:
    return token.isalnum() or (any(map(str.isalnum, token)) and not is_tag(token))


def is_verbatim(token: str) -> bool:
    """Whether a capital would change its meaning, as in a URL."""
    return not token.isalnum() and (is_tag(token) or _ADDRESS.search(token) is not None)


def is_separator(token: str) -> bool:
    """Whether a mark beside this token would be one too many."""
    first = token[0]
    separates = first in f"{ENDINGS}{PAUSES}…" or category(first) == "Pd"
    return separates and not (is_word(token) or is_tag(token))


def plain(token: str) -> str:
    """The spelling under which a model knows a token: NFC, with straight quotes."""
    return token if token.isascii() else nfc(token).translate(_LOOKALIKES)


def lowered(token: str) -> str:
    """Lower-casing İ leaves a stray dot, which goes."""
    return token.lower().replace("i\u0307", "i")


def folded(token: str) -> str:
    """`plain` in lower case."""
    return token.lower() if token.isascii() else plain(lowered(token))


def known_as(word: str, vocabulary: Container[str]) -> str:
    """A recogniser writes `mr` where a corpus has `mr.`, or the other way about."""
    if word in vocabulary:
        return word
    other = bare if (bare := word.rstrip(ENDINGS + PAUSES)) != word else f"{word}."
    return other if other in vocabulary and is_word(word) else word


def shape(token: str) -> str:
    """`a-a` for a hyphenated word, `00:00` for a time; punctuation is its own shape."""
    if token.isalpha():
        return "a"
    return re.sub(r"\d", "0", re.sub(r"[^\W\d]+", "a", token))[:6]


def digest(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def capitalized(token: str) -> str:
    """With a capital first letter, unless it has a capital already or begins with a digit."""
    if token.isascii() and token.isalpha() and token.islower():
        return token.title()
    first = next((n for n, character in enumerate(token) if character.isalnum()), 0)
    if not token or token != token.lower() or is_verbatim(token):
        return token
    return token[:first] + _capital(token[first], str.title) + token[first + 1 :]


def with_capitals(token: str, spelling: str) -> str:
    """The user's own characters, with capitals on the letters where `spelling` has them."""
    if spelling.isascii() and spelling.lower() == token:
        return spelling
    patterns = (character for character in spelling if character.isalpha())
    characters = []
    for character in token:
        pattern = next(patterns, "") if character.isalpha() else ""
        if pattern == "İ" and character == "i":
            character = pattern
        elif pattern != pattern.lower():
            character = _capital(character, str.upper if pattern.isupper() else str.title)
        characters.append(character)
    return "".join(characters).replace("İ\u0307", "İ")


def _capital(character: str, change: Callable[[str], str]) -> str:
    """ß and ﬁ stay, because their capitals are other letters."""
    return capital if len(capital := change(character)) == 1 else character
