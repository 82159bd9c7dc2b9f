"""The truecaser: input ∘ Spellings ∘ LM ∘ Capitals, with a classifier's evidence on the input."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.files import FilePath, open_output
from wfst_phon.core.model_file import Contents, pack_text, unpack_text
from wfst_phon.core.parallel import Jobs
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.pipeline import Stage
from wfst_phon.ngram.vocabulary import END, START
from wfst_phon.restore.characters import (
    ENDINGS,
    capitalized,
    folded,
    is_verbatim,
    is_word,
    known_as,
    plain,
    remembered,
    with_capitals,
)
from wfst_phon.restore.restorer import (
    UNLIKELY,
    Found,
    Restorer,
    Search,
    one_line,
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
    segments_of,
    standings,
)
from wfst_phon.restore.tokens import Lines, Tokens, respelt, written

_ANY = "<unk>"
_TIE = 1e-4  # so that both engines give a tie to the earlier slot
_STEADY = 1000  # within a sentence, a word keeps its case if exceptions are rarer than one in this


class Options(NamedTuple):
    """The spellings that are open to the tokens in doubt and their neighbours, end to end."""

    defaults: np.ndarray  # by token, a slot that is open to it
    places: np.ndarray  # the tokens that are searched
    lines: np.ndarray  # offsets into `places`
    symbols: Batch  # as the n-gram model knows them; a row for each place
    slots: np.ndarray  # which of its token's spellings each is
    odds: np.ndarray  # the evidence against it
    novel: np.ndarray  # the n-gram model knows the word, but only in other spellings


@dataclass(frozen=True, eq=False, repr=False)
class Truecaser(Restorer):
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

        return train(lines, method, order or 3, min_count, rows, progress)

    def truecase(self, text: str, **options: Any) -> str:
        """Each line of `text` with capitals. The options are those of `run`."""
        return "\n".join(self.truecase_many(one_line(text), **options))

    def truecase_many(self, lines: Lines, *, jobs: Jobs = None, **options: Any) -> list[str]:
        return self._run_many(lines, jobs, options)

    def run(
        self,
        lines: Lines,
        *,
        tokenized: bool = False,
        posterior: bool | None = None,
        confidences: bool = False,
        engine: str = "native",
    ) -> Found:
        """Truecases a batch on one thread.

        Args:
            tokenized: tokens stay whole and apart.
            posterior: take each token's likeliest spelling, and not the best path. Only the recipe
                does so by default.
        """
        tokens = self.orthography.tokenize(lines, tokenized)
        batch, standing = tokens.batch, standings(tokens)
        first = (standing == FIRST) & self.capitalizes
        options = self.options(batch, standing, segments_of(tokens, standing))
        posterior = self.method == "recipe" if posterior is None else posterior
        search = Search(posterior, confidences, engine)
        alike = self._alike(batch, options, first) if posterior or confidences else None
        slots, shares = self.choose(options, self.weights[self.method], search, alike)
        cased = self.spell(batch, slots, first)
        glued = (tokens if tokenized else self.orthography.respaced(tokens)).glued
        return Found(written(Tokens(cased, glued)), batch, cased, shares)

    def options(
        self, batch: Batch, standing: np.ndarray, segments: np.ndarray, traits: Any = None
    ) -> Options:
        """`traits` are for training, where each token is left out of its word's counts."""
        records = b"".join(map(self._lookup, batch.spellings))
        table = np.frombuffer(records, np.uint32).reshape(len(batch.spellings), -1)
        entries, usual, is_steady = table[:, TRAITS + 2 :], table[:, TRAITS], table[:, TRAITS + 1]
        closed = np.where(entries > 0, np.float32(0), np.float32(np.inf))
        level = ((entries > 0).sum(axis=1) > 1) * (2 - is_steady.astype(np.uint8))
        (doubtful,) = np.nonzero(level[batch.ids] + (standing == UNSURE) >= 2)
        odds = closed.take(batch.ids[doubtful], 0)
        defaults = usual.astype(np.int32)[batch.ids]
        if self.evidence:
            traits = table[:, :TRAITS].take(batch.ids, 0) if traits is None else traits
            found = self.evidence[0].costs(traits, segments, doubtful)
            starts = np.flatnonzero((standing[doubtful] == FIRST) & self.capitalizes)
            found[starts, LOWER] = found[starts, TITLE]  # it will get its capital afterwards
            odds += found
            defaults[doubtful] = best = odds.argmin(axis=1)
            is_likely = odds < np.take_along_axis(odds, best[:, None], 1) + UNLIKELY
            (still,) = np.nonzero(np.bitwise_count(is_likely.view(np.uint32).ravel()) > 1)
            doubtful, odds = doubtful[still], np.where(is_likely[still], odds[still], np.inf)

        # An n-gram model forgets, so tokens further than this from any doubt can change nothing.
        near = np.zeros(len(batch.ids), np.bool_)
        for far in range(1 - self.lm.order, self.lm.order):
            near[np.clip(doubtful + far, 0, len(near) - 1)] = True
        (places,), before = np.nonzero(near), offsets_of(near)
        costs = np.full((len(places), self._width), np.inf, np.float32)
        costs[np.arange(len(places)), defaults[places]] = 0
        costs[before[doubtful]] = odds
        possible = np.flatnonzero(costs < np.inf)
        owners, slots = np.divmod(possible.astype(np.int32), np.int32(self._width))
        entries = entries[batch.ids[places[owners]], slots]
        used, ids = distinct(np.append(np.uint32(0), entries >> 1))
        names = [*map(self.lm.vocabulary.words.__getitem__, used.tolist())]
        offsets = offsets_of(np.bincount(owners, minlength=len(places)))
        symbols = Batch(names, names, ids[1:].astype(np.uint32), offsets)
        lines = np.unique(before[batch.offsets])
        return Options(
            defaults, places, lines, symbols, slots, costs.ravel()[possible], entries & 1
        )

    def choose(
        self, options: Options, weights: tuple[float, ...], search: Search, alike: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each token's slot and, if asked for, its probability."""
        share, novelty = weights
        costs = share * options.odds.astype(np.float64) + novelty * options.novel
        costs += _TIE * options.slots
        lattice = Choices(options.symbols, costs, options.lines)
        chosen, found = self._search(lattice, share, search, alike)
        slots, shares = options.defaults.copy(), np.ones(len(options.defaults) * search.confidences)
        slots[options.places] = options.slots[chosen]
        if search.confidences:
            shares[options.places] = found
        return slots, shares

    def spell(self, batch: Batch, slots: np.ndarray, first: np.ndarray) -> Batch:
        """The user's tokens with the chosen capitals."""
        width = 2 * self._width
        kinds, ids = distinct(np.append(0, batch.ids * np.int64(width) + 2 * slots + first))
        owners, codes = np.divmod(kinds, width)
        tokens = map(batch.spellings.__getitem__, owners.tolist())
        names = [*map(self._spelt, tokens, codes.tolist())]
        return Batch(names, names, ids[1:].astype(np.uint32), batch.offsets)

    def _alike(self, batch: Batch, options: Options, first: np.ndarray) -> np.ndarray:
        """Numbers the options by token and result, since `may` and `May` begin a sentence alike."""
        owners = np.repeat(options.places, options.symbols.lengths)
        tokens = batch.with_ids(batch.ids[owners], options.symbols.offsets)
        results = respelt(self.spell(tokens, options.slots, first[owners]), str)
        return np.unique(owners * len(results.forms) + results.ids, return_inverse=True)[1]

    @cached_property
    def _width(self) -> int:
        return CASES if self.evidence else max(map(len, self.spellings.by_word.values()))

    def _candidates(self, token: str) -> tuple[str, list[str]]:
        """The word that a token is, and its possible spellings by slot."""
        word = known_as(folded(token), self.spellings.by_word)
        if token in (START, END):  # these would have no path
            return word, [_ANY]
        if _is_settled(token):
            return word, [known_as(plain(token), self.lm.vocabulary.ids)]
        if self.evidence:
            return word, self.spellings.candidates(word)
        seen = self.spellings.by_word.get(word, ())
        return word, [spelling for spelling in seen if spelling in self.lm.vocabulary.ids] or [word]

    @cached_property
    def _lookup(self) -> Callable[[str], bytes]:
        """A token's traits, its usual slot, and whether it is steady; then an entry for each slot.

        An entry is twice the spelling's label in the n-gram model, plus 1 if it is novel.
        """
        ids, unknown = self.lm.vocabulary.ids, self.lm.vocabulary.unknown
        layout = struct.Struct(f"{TRAITS + 2 + self._width}I")

        @remembered
        def lookup(token: str) -> bytes:
            word, candidates = self._candidates(token)
            known = [ids[s] for s in self.spellings.by_word.get(word, ()) if s in ids]
            stand_in = 2 * known[0] + 1 if known else 2 * unknown
            entries = [(2 * ids[s] if s in ids else stand_in) if s else 0 for s in candidates]
            counts = self.spellings.case_counts(word)
            padding = [0] * (self._width - len(entries))
            total, most = sum(counts), max(counts)
            is_steady = bool(self.evidence) and _STEADY * (total - most + 0.1) < total
            usual = counts.index(most) if self.evidence and entries[1:] else 0
            return layout.pack(*self.spellings.traits(word), usual, is_steady, *entries, *padding)

        return lookup

    @cached_property
    def _spelt(self) -> Callable[[str, int], str]:
        @remembered
        def spelt(token: str, code: int) -> str:
            if _is_settled(token) or (code == 2 * LOWER and self.evidence):
                return token
            (slot, first), (word, candidates) = divmod(code, 2), self._candidates(token)
            spelling = candidates[slot]
            if first and spelling == word:  # the corpus knows whether i becomes I or İ
                spelling = self.spellings.candidates(word)[TITLE] or word
            return with_capitals(token, spelling)

        return spelt

    def _searched(self) -> Stage:
        """The n-gram model alone, since the lattice stands in for the spellings."""
        return self.lm

    def machines(self) -> list[Machine]:
        ids = self.lm.vocabulary.ids
        known = [spelling for spelling in self.spellings.spellings if spelling in ids]
        known = [*dict.fromkeys([*known, *(w for w in self.spellings.by_word if w in ids), _ANY])]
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
        counts = arrays["counts"].astype(np.uint32, casting="safe").ravel()
        spellings = Spellings(unpack_text(arrays["spellings"]), counts)
        capitalizes = bool(manifest["capitalizes"])
        model = cls._assembled(manifest, arrays, [TRAITS], CASES, spellings, capitalizes)
        if not (
            len(spellings.spellings) == len(counts) > 0
            and all(spellings.spellings)
            and all(len(model.weights[method]) == 2 for method in (model.method, "ngram"))
        ):
            raise ValueError("inconsistent parts")
        return model


def _is_settled(token: str) -> bool:
    """Whether it has a capital already, or can or may have none."""
    return token != token.lower() or token == token.upper() or is_verbatim(token)
