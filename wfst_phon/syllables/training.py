"""Choosing a method, and running it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from wfst_phon.core.errors import Error, excerpt
from wfst_phon.syllables import rules
from wfst_phon.syllables.alphabet import Alphabet
from wfst_phon.syllables.anchored import train_anchored
from wfst_phon.syllables.channel import train_channel
from wfst_phon.syllables.corpus import Corpus
from wfst_phon.syllables.linear import Linear
from wfst_phon.syllables.linear_training import train_linear
from wfst_phon.syllables.phones import Phones
from wfst_phon.syllables.tables import Tables
from wfst_phon.syllables.words import Words

LEARNED = ("linear", "channel", "anchored")
RULES = ("maximal-onset", "legality", "kahn", "sonority")
MAX_CHANNEL_NUCLEI = 300
MAX_ITERATIONS = 1000

Parts = tuple[Alphabet, Linear | Tables, dict[str, Any]]


@dataclass
class Settings:
    method: str | None = None
    unsupervised: bool = False
    onsets: bool = False  # whether the user lists them
    interpolation: Sequence[float] | None = None
    iterations: int | None = None

    def __post_init__(self) -> None:
        usual = "anchored" if self.unsupervised else "linear"
        self.method = self.method or ("legality" if self.onsets else usual)
        if self.method not in (*LEARNED, *RULES):
            raise Error(f"method is one of {', '.join(LEARNED + RULES)}; not {self.method!r}")
        if self.method == "linear" and self.unsupervised:
            raise Error("the linear method needs boundaries, so it cannot be unsupervised")
        if self.onsets and self.method != "legality":
            raise Error("a list of onsets is for the legality method")
        self.labelled = self.method in ("linear", "channel") and not self.unsupervised
        if self.interpolation is not None:
            if self.method != "channel":
                raise Error("interpolation is for the channel method")
            weights = self.interpolation = [*self.interpolation]
            are_shares = min(weights, default=0) >= 0 and abs(sum(weights) - 1) < 1e-6
            if not (are_shares and len(weights) == 3 and weights[2] > 0):
                raise Error("interpolation takes three weights that sum to 1, the last above 0")
        if self.iterations is not None and not 1 <= self.iterations <= MAX_ITERATIONS:
            raise Error(f"iterations must be from 1 to {MAX_ITERATIONS}, not {self.iterations}")


def train(corpus: Corpus, settings: Settings, onsets: list[list[str]] | None) -> Parts:
    method, symbols = str(settings.method), corpus.words.forms[1:]
    facts = {"method": method, "words": len(corpus.words), "irregular": corpus.irregular}
    if method in RULES and (method != "legality" or onsets is not None):
        return *by_rule(method, corpus.phones, symbols, onsets)[:2], facts
    alphabet = Alphabet.of(corpus.phones, symbols, vowels=method in ("linear", "channel"))
    words = Words.of(alphabet, corpus.words, corpus.begins)
    if method == "legality":
        return alphabet, rules.longest_onset(alphabet, rules.initial_clusters(words)), facts
    facts["supervised"] = settings.labelled
    if method == "linear":
        return alphabet, train_linear(words, settings.iterations or 8), facts
    if method == "anchored":
        return alphabet, train_anchored(words, settings.iterations or 10), facts
    if alphabet.is_nucleus.sum() > MAX_CHANNEL_NUCLEI:
        raise Error(f"the channel allows {MAX_CHANNEL_NUCLEI} nuclei; use the default method")
    iterations = 1 if settings.labelled else settings.iterations or 20
    tables, more = train_channel(words, settings.interpolation, iterations)
    return alphabet, tables, facts | more


def by_rule(
    method: str, phones: Phones, symbols: Iterable[str], onsets: list[list[str]] | None
) -> Parts:
    """A model that needs no data. `symbols` join the notation's usual ones in its machine."""
    if method not in RULES:
        raise Error(f"a rule is one of {', '.join(RULES)}; not {method!r}")
    if (method == "legality") != (onsets is not None):
        raise Error("legality needs a list of onsets or words to learn from, and other rules none")
    if method == "sonority":
        alphabet = Alphabet.of_roles(phones, symbols)
        return alphabet, rules.longest_onset(alphabet, rules.sonorous_onsets()), {"method": method}
    if method == "kahn":
        onsets = rules.kahn_onsets(phones, symbols)
    listed = [symbol for onset in onsets or () for symbol in onset]
    for symbol in filter(phones.is_nucleus, listed):
        raise Error(f"{excerpt(symbol)} is a nucleus, so it cannot be in an onset; check --nuclei")
    alphabet = Alphabet.of(phones, listed, vowels=False).naming([*symbols, *phones.inventory()])
    permitted = None if onsets is None else [tuple(map(alphabet.class_of, o)) for o in onsets]
    return alphabet, rules.longest_onset(alphabet, permitted), {"method": method}
