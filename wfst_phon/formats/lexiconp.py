"""Kaldi's `lexiconp.txt`: a word, a probability and phones on each line."""

from collections.abc import Iterable, Sequence

from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.files import FilePath, open_output
from wfst_phon.core.symbols import nfc

Entry = tuple[str, float, Sequence[str]]

_RESERVED = {"<eps>", "<s>", "</s>", "#0"}
_LEAST = 1e-6  # Kaldi refuses a probability of 0


def lexiconp_text(entries: Iterable[Entry]) -> bytes:
    """As Kaldi has it, each word's likeliest entry gets 1, and the rest are in proportion."""
    rows = [(nfc(word), share, nfc(" ".join(phones))) for word, share, phones in entries]
    best: dict[str, float] = {}
    for word, share, phones in rows:
        if word.split() != [word] or word in _RESERVED:
            raise Error(
                f"Kaldi cannot have the word {excerpt(word)}; join its parts with _, or rename it"
            )
        if not phones:
            raise Error(f"Kaldi needs phones for every word, and {excerpt(word)} has none")
        best[word] = max(best.get(word, 1e-300), share)
    lines = (f"{w}\t{max(share / best[w], _LEAST):.6f}\t{phones}\n" for w, share, phones in rows)
    return "".join(lines).encode()


def write_lexiconp(entries: Iterable[Entry], path: FilePath) -> None:
    """Writes `(word, probability, phones)`, in the order given."""
    with open_output(path) as out:
        out.write(lexiconp_text(entries))
