"""The truecaser: input ∘ Spellings ∘ LM ∘ Capitals, with a classifier's evidence on the input."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from wfst_phon.core.arrays import distinct
from wfst_phon.core.batch import Batch
from wfst_phon.core.files import FilePath, open_output
from wfst_phon.core.model_file import Contents, flat, pack_text, unpack_text
from wfst_phon.core.parallel import Jobs
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage
from wfst_phon.ngram.vocabulary import END, START
from wfst_phon.restore.case_lattice import Rules, case_lattice
from wfst_phon.restore.characters import (
    ENDINGS,
    capitalized,
    folded,
    is_verbatim,
    is_word,
    known_as,
    lowered,
    plain,
    remembered,
    with_capitals,
)
from wfst_phon.restore.layout import written
from wfst_phon.restore.model import (
    UNLIKELY,
    Found,
    Restored,
    Settings,
    TextModel,
    explained,
    restored,
    restored_many,
    small_machine,
)
from wfst_phon.restore.spellings import (
    CASES,
    FIRST,
    LOWER,
    TITLE,
    TRAITS,
    UNSURE,
    Spellings,
    candidates,
    case_counts,
    standings,
    traits_of,
)
from wfst_phon.restore.tokens import Lines, Tokens, respelt

_ANY = "<unk>"
_STEADY = 1000  # within a sentence, a word keeps its case if exceptions are rarer than one in this
_DOUBT, _USUAL, _ENTRIES = range(TRAITS, TRAITS + 3)  # where they are in a token's record
_NEVER, _IF_UNSURE, _ALWAYS = range(3)  # when a token is in doubt


@dataclass(frozen=True, eq=False, repr=False)
class Truecaser(TextModel):
    """Turns letters into capitals, and changes nothing else. A word with a capital is left alone.

    As a stage it reads lower-case tokens and writes them with case, without its evidence.
    """

    kind = "truecase"

    spellings: Spellings
    capitalizes: bool  # whether sentences get a capital afterwards

    @classmethod
    def train(
        cls,
        lines: Lines,
        *,
        method: str = "evidence",
        order: int | None = None,
        min_count: int = 1,
        rows: int = 1 << 19,
        progress: bool = False,
    ) -> "Truecaser":
        """Learns from raw or tokenised text. The options are those of `Punctuator.train`."""
        from wfst_phon.restore.truecase_training import train

        return train(lines, method, 3 if order is None else order, min_count, rows, progress)

    def truecase(
        self,
        text: str,
        *,
        ignore_case: bool = False,
        tokenized: bool = False,
        posterior: bool | None = None,
        engine: str = "native",
    ) -> str:
        """Each line of `text` with capitals.

        Args:
            ignore_case: read the text as if it were in lower case, all but its URLs and tags.
            tokenized: tokens stay whole and apart.
            posterior: take each token's likeliest spelling, and not the best path. Only the recipe
                does so by default.
            engine: "openfst" gets the same answers from pynini, slowly.
        """
        return restored([self], text, Settings(False, 0, ignore_case, tokenized, posterior, engine))

    def truecase_many(
        self,
        lines: Lines,
        *,
        ignore_case: bool = False,
        tokenized: bool = False,
        posterior: bool | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[str]:
        """`truecase` for each line, by default on all cores."""
        settings = Settings(False, 0, ignore_case, tokenized, posterior, engine)
        return restored_many([self], lines, settings, jobs)

    def explain(
        self,
        line: str,
        *,
        ignore_case: bool = False,
        tokenized: bool = False,
        posterior: bool | None = None,
        engine: str = "native",
    ) -> Restored:
        """`truecase` for one line, with each token's spelling and its probability."""
        return explained(self, line, Settings(False, 0, ignore_case, tokenized, posterior, engine))

    def _run(self, lines: Lines, settings: Settings) -> Found:
        if settings.posterior is None and self.method == "recipe":
            settings = settings._replace(posterior=True)
        given, glued, kinds = tokens = self.orthography.tokenize(lines, settings.tokenized)
        batch = given
        if settings.ignore_case:
            names = [name if is_verbatim(name) else lowered(name) for name in given.spellings]
            batch = Batch(names, names, given.ids, given.offsets)
        weights = self.weights[self.method]
        cased, owners, shares = self._choose(batch, *standings(tokens), weights, settings)
        text = written(Tokens(cased, glued, kinds[owners]), settings.tokenized)
        return Found(text, given, cased, shares)

    def _choose(
        self,
        batch: Batch,
        standing: np.ndarray,
        segments: np.ndarray,
        weights: tuple[float, ...],
        settings: Settings,
        traits: np.ndarray | None = None,
    ) -> tuple[Batch, np.ndarray, np.ndarray]:
        """What `_spell` gives for the chosen slots and, if asked for, their probabilities.

        `traits` are for training, where each token is left out of its word's counts.
        """
        records = b"".join(map(self._lookup, batch.spellings))
        table = np.frombuffer(records, np.uint32).reshape(len(batch.spellings), -1)
        slots = table[:, _USUAL].take(batch.ids)
        (doubtful,) = (table[:, _DOUBT].take(batch.ids) + (standing == UNSURE) >= _ALWAYS).nonzero()
        first = (standing == FIRST) & self.capitalizes
        if self.evidence:
            traits = table[:, :TRAITS].take(batch.ids, 0) if traits is None else traits
            odds = self.evidence[0].costs(traits, segments, doubtful)
        else:
            odds = np.zeros((len(doubtful), self._width), np.float32)
        share, novelty = weights
        rules = Rules(share, novelty, UNLIKELY if self.evidence else np.inf, self.lm.order - 1)
        entries, words = table[:, _ENTRIES:].copy(), self.lm.vocabulary.words
        lattice, places, offered = case_lattice(
            batch, entries, words, doubtful, odds, first, slots, rules
        )
        alike = None
        if settings.posterior or settings.confidences:  # `may` and `May` begin a sentence alike
            each = batch.with_ids(batch.ids[places], lattice.options.offsets)
            results = respelt(self._spell(each, offered, first[places])[0], str)
            alike = np.unique(places * len(results.forms) + results.ids, return_inverse=True)[1]
        chosen, found = self._search(lattice, share, settings, alike)
        places, shares = places[chosen], np.ones(len(slots) * settings.confidences)
        slots[places] = offered[chosen]
        if settings.confidences:
            shares[places] = found[chosen]
        return *self._spell(batch, slots, first), shares

    def _spell(
        self, batch: Batch, slots: np.ndarray, first: np.ndarray
    ) -> tuple[Batch, np.ndarray]:
        """The user's tokens with these capitals, and for each new id the old one."""
        keys = np.zeros(len(slots) + 1, np.int64)  # id 0 stays a gap
        keys[1:] = (batch.ids * np.int64(self._width) + slots) * 2 + first
        kinds, ids = distinct(keys)
        owners, codes = np.divmod(kinds, 2 * self._width)
        tokens = map(batch.spellings.__getitem__, owners.tolist())
        names = [*map(self._spelt, tokens, codes.tolist())]
        return Batch(names, names, ids[1:].astype(np.uint32), batch.offsets), owners

    @cached_property
    def _width(self) -> int:
        return CASES if self.evidence else self.spellings.most

    def _candidates(self, token: str) -> tuple[str, dict[str, int], list[str]]:
        """The word that a token is, the spellings seen of it, and the possible ones by slot."""
        word, ids = known_as(folded(token), self.spellings), self.lm.vocabulary.ids
        seen = self.spellings[word]
        if token in (START, END):  # these would have no path
            return word, seen, [_ANY]
        if _is_settled(token):
            return word, seen, [known_as(plain(token), ids)]
        if self.evidence:
            return word, seen, candidates(word, seen)
        return word, seen, [spelling for spelling in seen if spelling in ids] or [word]

    @cached_property
    def _lookup(self) -> Callable[[str], bytes]:
        """A token's traits, when it is in doubt, and its usual slot; then an entry for each slot.

        An entry is twice the spelling's label in the n-gram model, plus 1 if it is novel.
        """
        ids, unknown = self.lm.vocabulary.ids, self.lm.vocabulary.unknown
        layout = struct.Struct(f"{_ENTRIES + self._width}I")

        @remembered
        def lookup(token: str) -> bytes:
            word, seen, possible = self._candidates(token)
            known = [ids[spelling] for spelling in seen if spelling in ids]
            stand_in = 2 * known[0] + 1 if known else 2 * unknown
            entries = [(2 * ids[s] if s in ids else stand_in) if s else 0 for s in possible]
            entries += [0] * (self._width - len(entries))
            counts = case_counts(seen)
            total, most = sum(counts), max(counts)
            is_steady = bool(self.evidence) and _STEADY * (total - most + 0.1) < total
            doubt = _IF_UNSURE if is_steady else _ALWAYS
            doubt = doubt if len(entries) - entries.count(0) > 1 else _NEVER
            usual = counts.index(most) if self.evidence and possible[1:] else 0
            return layout.pack(*traits_of(word, counts), doubt, usual, *entries)

        return lookup

    @cached_property
    def _spelt(self) -> Callable[[str, int], str]:
        """A token in a slot's spelling. The code is twice the slot, plus 1 if it comes first."""

        @remembered
        def spelt(token: str, code: int) -> str:
            if (code == 2 * LOWER and self.evidence) or _is_settled(token):
                return token
            (slot, first), (word, seen, possible) = divmod(code, 2), self._candidates(token)
            spelling = possible[slot]
            if first and spelling == word:  # the corpus knows whether i becomes I or İ
                spelling = candidates(word, seen)[TITLE] or word
            return with_capitals(token, spelling)

        return spelt

    def _searched(self) -> Stage:
        """The n-gram model alone, since the lattice stands in for the spellings."""
        return self.lm

    def machines(self) -> list[Machine]:
        ids = self.lm.vocabulary.ids
        known = [spelling for spelling in self.spellings.spellings if spelling in ids]
        known = [*dict.fromkeys([*known, *(w for w in self.spellings if w in ids), _ANY])]
        arcs = [(0, folded(spelling), spelling, 0.0, 0) for spelling in known]
        chain = [small_machine(arcs, [0]), Machine(self.lm.to_arrays())]
        if not self.capitalizes:
            return chain
        arcs = []  # state 0 awaits the first word of a sentence, and state 1 its end
        for token in known:
            is_first = is_word(token) or token == _ANY
            arcs.append((0, token, capitalized(token), 0.0, int(is_first)))
            arcs.append((1, token, token, 0.0, int(token not in ENDINGS)))
        return [*chain, small_machine(arcs, [0, 1])]

    def write_map(self, path: FilePath) -> None:
        """Writes the recipe's Map.txt: on each line a lower-case word, then its spellings."""
        with open_output(path) as stream:
            stream.write("".join(f"{line}\n" for line in self.spellings.lines()).encode())

    def info(self) -> dict[str, Any]:
        return super().info() | {"spellings": len(self.spellings.spellings)}

    def to_saved(self) -> Contents:
        facts, arrays = super().to_saved()
        own = {"spellings": pack_text(self.spellings.spellings), "counts": self.spellings.counts}
        return facts | {"capitalizes": self.capitalizes}, arrays | own

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        names, counts = unpack_text(arrays["spellings"]), flat(arrays["counts"], np.uint32)
        if not (len(names) == len(counts) > 0 and all(names)):
            raise ValueError("inconsistent spellings")
        spellings = Spellings(names, counts)
        capitalizes = bool(manifest["capitalizes"])
        model = cls._assembled(manifest, arrays, [TRAITS], CASES, spellings, capitalizes)
        if not all(len(model.weights[method]) == 2 for method in (model.method, "ngram")):
            raise ValueError("inconsistent parts")
        return model


def _is_settled(token: str) -> bool:
    """Whether it has a capital already, or can or may have none."""
    return token != token.lower() or token == token.upper() or is_verbatim(token)
