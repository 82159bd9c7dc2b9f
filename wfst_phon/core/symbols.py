"""Symbol tables, and the rule by which two spellings are one symbol."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from unicodedata import category, normalize

EPSILON = 0
UNKNOWN = 1

nfc = partial(normalize, "NFC")

_IPA_LOOKALIKES = str.maketrans({"g": "ɡ", ":": "ː", "\u035c": "\u0361"})


@lru_cache(1 << 12)
def ipa_form(symbol: str) -> str:
    """NFC, with ASCII `g` and `:` and the lower tie bar read as the IPA signs they stand for."""
    return nfc(normalize("NFD", symbol).translate(_IPA_LOOKALIKES))


def plainer(symbol: str) -> Iterator[str]:
    """The symbol, and then the same with one diacritic after another taken off its end."""
    letters = normalize("NFD", symbol)[:20]
    yield symbol
    while len(letters) > 1 and category(letters[-1]) in ("Lm", "Mn", "Sk"):
        yield nfc(letters := letters[:-1])


class SymbolTable:
    """Numbers symbols from 2 up, in the order given.

    Ids 0 and 1 are epsilon and the unknown symbol. They are reserved by position and not by name,
    so `<eps>` in a user's data is a symbol like any other.
    """

    def __init__(self, symbols: Iterable[str]) -> None:
        self.symbols = tuple(dict.fromkeys(symbols))
        self.ids = {symbol: number for number, symbol in enumerate(self.symbols, 2)}

    def __len__(self) -> int:
        return len(self.symbols) + 2

    def names(self) -> list[str]:
        """A distinct name for every id. The reserved ones gain brackets until they are free."""
        reserved = []
        for name in ("<eps>", "<unk>"):
            while name in self.ids:
                name = f"<{name}>"
            reserved.append(name)
        return [*reserved, *self.symbols]
