"""The word recogniser (Ristad and Yianilos 1998), and a noisy channel that improves on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of, ranges, soft_minima
from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import check_top
from wfst_phon.core.compounds import KnownPhones
from wfst_phon.core.errors import excerpt, log
from wfst_phon.core.model_file import Contents, Saved, flat, nest, unnest
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.core.symbols import nfc, plainer
from wfst_phon.edit.finding import Finder
from wfst_phon.edit.model import EditModel
from wfst_phon.edit.training import Settings
from wfst_phon.fst.algebra import either
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.phonetics.channel import Channel
from wfst_phon.phonetics.features import Features
from wfst_phon.recognition import training
from wfst_phon.recognition.training import Weighted
from wfst_phon.search.edit_weights import MAX_COST, UNIT
from wfst_phon.search.lexicon import Hits


class Guess(NamedTuple):
    word: str
    posterior: float


class Recognizer(Stage, Saved):
    """Names the word behind one observed pronunciation. Immutable and picklable.

    A word's score sums over its prototypes. Of tied words, the first in the lexicon wins.
    """

    kind = "recognizer"

    def __init__(self, edits: EditModel, prototypes: Weighted, variants: Weighted | None) -> None:
        self.edits, self._prototypes, self._variants = edits, prototypes, variants
        self._sums_paths = not edits.info().get("viterbi")

    @classmethod
    def train(
        cls,
        pairs: PairsLike,
        lexicon: Lexicon | None = None,
        *,
        method: str = "channel",
        edits: str | EditModel | None = None,
        tied: bool | int = False,
        mixture: int = 1,
        history: int = 0,
        smoothing: bool = True,
        tolerance: float = 1e-3,
        seed: int = 0,
        features: Mapping[str, Features] | None = None,
        viterbi: bool | None = None,
        iterations: int | None = None,
        split: str = "space",
        jobs: Jobs = None,
        progress: bool = False,
    ) -> "Recognizer":
        """Learns from `(word, observed)` or `(word, observed, count)`.

        Args:
            lexicon: each word's prototypes. A word without any gets its observed forms.
            method: "paper" is Ristad and Yianilos's joint model. "channel" has a word prior and a
                conditional edit model, behind each word's own observed variants.
            edits: "features" learns a `Channel`, and "plain" an `EditModel`. A trained model of
                either kind is used as it is. Default: "features", if the other arguments allow it.
            tied, mixture, history, smoothing, tolerance, seed: as in `EditModel.train`.
            features: as in `Channel.train`.
            viterbi, iterations: as in either, and by default its own. With `viterbi`, the best
                path stands for all paths in recognition too.
        """
        shape = Settings(
            tied=tied,
            mixture=mixture,
            history=history,
            smoothing=smoothing,
            tolerance=tolerance,
            seed=seed,
        )
        options = {name: v for name, v in vars(shape).items() if v != getattr(Settings, name)}
        others = {"features": features, "viterbi": viterbi, "iterations": iterations}
        options |= {name: value for name, value in others.items() if value is not None}
        packed = Pairs.of(pairs, f"space,{split}")
        if packed.w.from_ipa and isinstance(lexicon, Lexicon):
            packed = replace(packed, w=KnownPhones(lexicon.symbols).read(packed.w))
        return cls(*training.train(packed, lexicon, method, edits, options, jobs, progress))

    @property
    def lexicon(self) -> Lexicon:
        """The prototypes, with their learned costs."""
        return self._prototypes.lexicon

    def info(self) -> dict[str, Any]:
        method = "paper" if self._variants is None else "channel"
        variants = len(self._variants.lexicon) if self._variants else 0
        facts = {"kind": self.kind, "method": method, "variants": variants}
        return facts | self.lexicon.info() | self.edits.info() | facts  # first, and final

    def recognize(
        self,
        observed: Symbols,
        *,
        uniform_prior: bool = False,
        split: str = "space",
        engine: str = "native",
    ) -> str:
        """The likeliest word. `uniform_prior` makes all words equally likely at first."""
        return self.recognize_many(
            [observed], uniform_prior=uniform_prior, split=split, engine=engine, jobs=1
        )[0]

    def recognize_many(
        self,
        observed: Iterable[Symbols] | Batch,
        *,
        uniform_prior: bool = False,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[str]:
        """`recognize` for each."""
        finder = self._finder(uniform_prior, engine)
        forms, which = self._heard(finder.read(Batch.of(observed, split))).distinct()
        known, limits = self._remembered(forms, uniform_prior), np.full(len(forms), np.inf)
        np.minimum.at(limits, known.rows, known.scores + self._margin + 1)
        near = finder.find(forms, 1, limits, jobs, self._margin)
        names = len(self._names)
        keys = {*(near.rows * names + self.lexicon.word_ids[0][near.entries]).tolist()}
        keys.update((known.rows * names + known.entries).tolist())
        rows, words = np.divmod(np.array(sorted(keys), np.int64), names)
        if len(rows) > len(forms):  # some forms have rival words, whose sums decide
            rivals = np.bincount(rows)[rows] > 1
            order, offsets = self._by_word
            counts = np.diff(offsets)[words[rivals]]
            entries = order[ranges(offsets[words[rivals]], counts)]
            priced = finder.price(forms, np.repeat(rows[rivals], counts), entries)
            best = self._by_words(priced, known).best(1)
            words = words[np.diff(rows, prepend=-1) > 0]
            words[best.rows] = best.entries
        return [self._names[word] for word in words[which].tolist()]

    def recognize_top(
        self,
        observed: Symbols,
        top: int,
        *,
        uniform_prior: bool = False,
        split: str = "space",
        engine: str = "native",
    ) -> list[Guess]:
        """The `top` likeliest words. Their posteriors price every entry of the lexicon."""
        return self.recognize_top_many(
            [observed], top, uniform_prior=uniform_prior, split=split, engine=engine, jobs=1
        )[0]

    def recognize_top_many(
        self,
        observed: Iterable[Symbols] | Batch,
        top: int,
        *,
        uniform_prior: bool = False,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[list[Guess]]:
        """`recognize_top` for each."""
        check_top(top)
        finder, size = self._finder(uniform_prior, engine), len(self.lexicon)
        forms, which = self._heard(finder.read(Batch.of(observed, split))).distinct()

        def search(part: slice) -> Hits:
            some = forms.take(np.arange(part.start, part.stop))
            priced = finder.price(some, *np.divmod(np.arange(len(some) * size), size))
            words = self._by_words(priced, self._remembered(some, uniform_prior))
            costs = words.scores.reshape(len(some), -1) / UNIT
            worst = np.partition(costs, min(top, costs.shape[1]) - 1)[:, :top].max(axis=1)
            best = words.take((costs <= worst[:, None]).ravel()).best(top)
            totals = soft_minima(words.rows, costs.ravel(), len(some))[best.rows]
            return Hits(best.rows + part.start, best.entries, np.exp(totals - best.scores / UNIT))

        guesses: list[list[Guess]] = [[] for _ in range(len(forms))]
        parts = chunks(np.full(len(forms), size), 1 << 17) if guesses else []
        for hits in ordered_map(search, parts, jobs):
            for row, word, posterior in zip(*(array.tolist() for array in hits), strict=True):
                guesses[row].append(Guess(self._names[word], posterior))
        return [list(guesses[row]) for row in which.tolist()]

    def machines(self) -> list[Machine]:
        """From phones to words. A best path takes one prototype, where `recognize` sums them."""
        spoken: Stage = self.edits
        if isinstance(spoken, Channel):  # of all contexts, the lexicon holds few
            spoken = Machine(spoken.to_arrays(lexicon=self.lexicon))
        edits, words = (spoken.invert() @ self.lexicon).machines()
        if self._variants is None:
            return [edits, words]
        # A remembered variant goes past the edits, as one symbol that names its word.
        variants = self._variants.lexicon
        marks = [f"word {word}" for word in variants.words or ()]
        remembered = Lexicon(variants.entries, marks, variants.costs)
        named = Lexicon.of([[mark] for mark in marks], words=variants.words)
        return [either(edits, remembered.to_machine()), either(words, named.to_machine())]

    def _finder(self, uniform_prior: bool, engine: str) -> Finder:
        lexicon = self._even_lexicon if uniform_prior else self.lexicon
        return self.edits._finder(lexicon, True, False, self._sums_paths, engine)

    def _heard(self, observed: Batch) -> Batch:
        """A phone that training did not show loses diacritics until it is one that it did."""
        known = self._phones
        if known.issuperset(observed.forms):
            return observed
        forms = [next(filter(known.__contains__, plainer(form)), form) for form in observed.forms]
        if strange := [form for form in forms if form not in known]:
            log.warning(f"unknown phones, such as {excerpt(strange[0])}, tell nothing of the word")
        return replace(observed, spellings=forms, forms=forms)

    @cached_property
    def _phones(self) -> set[str]:
        return {"", *self.edits.outputs, *self.lexicon.symbols}

    def _by_words(self, priced: Hits, known: Hits) -> Hits:
        """Sums each word's prototypes and its remembered variant."""
        words = np.append(self.lexicon.word_ids[0][priced.entries], known.entries)
        keys, group = distinct(np.append(priced.rows, known.rows) * len(self._names) + words)
        costs = soft_minima(group, np.append(priced.scores, known.scores) / UNIT, len(keys))
        return Hits(*np.divmod(keys, len(self._names)), np.rint(costs * UNIT))

    def _remembered(self, forms: Batch, uniform_prior: bool) -> Hits:
        """The words that were seen in exactly these forms."""
        found = [
            (row, word, cost - prior * uniform_prior)
            for row, form in enumerate(forms.normalized())
            for word, cost, prior in self._memory.get(tuple(form), ())
        ]
        rows, words, costs = np.array(found).reshape(-1, 3).T
        return Hits(rows.astype(np.int64), words.astype(np.int64), costs * UNIT)

    @cached_property
    def _memory(self) -> dict[tuple[str, ...], list[tuple[int, float, float]]]:
        memory = defaultdict(list)
        if self._variants:
            variants, priors = self._variants
            columns = variants.entries.normalized(), variants.words or (), variants.costs, priors
            for form, word, cost, prior in zip(*columns, strict=True):
                memory[tuple(form)].append((self.lexicon.word_ids[1][nfc(word)], cost, prior))
        return memory

    @cached_property
    def _even_lexicon(self) -> Lexicon:
        return self.lexicon.with_costs(self.lexicon.costs - self._prototypes.prior)

    @cached_property
    def _by_word(self) -> tuple[np.ndarray, np.ndarray]:
        """The entries in the order of their words, and where each word's begin."""
        word = self.lexicon.word_ids[0]
        return np.argsort(word, kind="stable"), offsets_of(np.bincount(word))

    @cached_property
    def _margin(self) -> float:
        """A word with n prototypes is at most n times as likely as the best of them."""
        return float(np.ceil(UNIT * np.log(np.diff(self._by_word[1]).max())))

    @cached_property
    def _names(self) -> list[str]:
        order, offsets = self._by_word
        return [(self.lexicon.words or [])[entry] for entry in order[offsets[:-1]].tolist()]

    def to_saved(self) -> Contents:
        parts = {"edits": self.edits.to_saved()}
        for name, weighted in (("prototypes", self._prototypes), ("variants", self._variants)):
            if weighted:
                facts, arrays = weighted.lexicon.to_saved()
                parts[name] = facts, arrays | {"prior": weighted.prior}
        return nest({"edits_kind": self.edits.kind}, {}, **parts)

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Recognizer":
        def weighted(name: str) -> Weighted:
            facts, inner = unnest(manifest, arrays, name)
            lexicon = Lexicon.from_saved(facts, inner)
            prior = flat(inner["prior"], np.float64)
            if not (lexicon.words and len(prior) == len(lexicon) and abs(prior).max() <= MAX_COST):
                raise ValueError("inconsistent words")
            return Weighted(lexicon, prior)

        kind = Channel if manifest.get("edits_kind") == Channel.kind else EditModel
        edits = kind.from_saved(*unnest(manifest, arrays, "edits"))
        model = cls(
            edits, weighted("prototypes"), weighted("variants") if "variants" in manifest else None
        )
        model._memory  # noqa: B018 (a damaged file must fail here, and not at its first use)
        return model

    def __repr__(self) -> str:
        return f"<Recognizer: {len(self._names):,} words>"
