"""The n-gram language model."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import check_engine
from wfst_phon.core.compounds import KnownPhones
from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import Contents, Saved, flat, pack_text, unpack_text
from wfst_phon.core.parallel import Jobs, prompt_map, threads
from wfst_phon.core.symbols import nfc
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.stage import Stage
from wfst_phon.ngram.arpa import read_table, write_table
from wfst_phon.ngram.compilation import compile_table
from wfst_phon.ngram.corpus import Corpus, count_corpus
from wfst_phon.ngram.counting import check_order
from wfst_phon.ngram.editing import completed, mixed, pruned
from wfst_phon.ngram.estimation import estimate
from wfst_phon.ngram.scores import Perplexity, WordScores
from wfst_phon.ngram.smoothing import Smoothing
from wfst_phon.ngram.table import NgramTable
from wfst_phon.ngram.trie import Trie
from wfst_phon.ngram.vocabulary import END, START, Vocabulary, with_tags

_BULK = 1000  # sentences
_CHUNK = 1 << 14  # sentences
_MOST_INDEXED = 30_000_000  # n-grams, whose hash table takes 1 GB

Sentences = Iterable[Symbols] | Batch


class NgramModel(Stage, Saved):
    """A back-off model of sentences. Costs are negative natural logarithms.

    `<s>` and `</s>` are put around every sentence that lacks them, and unseen words are `<unk>`.
    """

    kind = "ngram"

    def __init__(self, table: NgramTable, settings: dict[str, Any]) -> None:
        self.table, self._settings = completed(table), settings
        self._is_indexable = len(self.table.trie) <= _MOST_INDEXED

    @classmethod
    def train(
        cls,
        sentences: Corpus,
        *,
        order: int = 3,
        smoothing: str = "kneser-ney",
        interpolate: bool | None = None,
        discount: float | None = None,
        min_count: int | Sequence[int] = 1,
        vocabulary: Iterable[str] | None = None,
        unknown: bool = True,
        split: str = "space",
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        jobs: Jobs = None,
    ) -> Self:
        """Counts and smooths. Empty sentences are passed over.

        Args:
            smoothing: kneser-ney (the modified form), original-kneser-ney, witten-bell,
                good-turing, absolute or additive.
            interpolate: blend in lower orders, rather than only back off to them. The default
                for all but good-turing.
            discount: what absolute smoothing subtracts (by default, estimated from the counts),
                or additive smoothing adds (1).
            min_count: drop n-grams of two or more words that occur less often. Or a list, with a
                count for each order from 1; its last serves the rest.
            vocabulary: the model's words. Others count as `<unk>`.
            unknown: whether `<unk>` gets any probability.
            memory: the size of the count buffer, such as "1G". The sentences, which may be an
                iterator or `TextFiles`, are then counted in chunks and merged in `temp_dir`.
            jobs: a number of threads, or a `Cluster`, to read files and count chunks.
        """
        if isinstance(vocabulary, str):
            raise Error("the vocabulary is a list of words, not one string; see `read_lines`")
        words = None if vocabulary is None else Vocabulary(map(nfc, vocabulary))
        if interpolate is None:
            interpolate = smoothing != "good-turing"
        check_order(order)
        least = np.atleast_1d(min_count).tolist()
        if not least or not all(isinstance(n, int) and n >= 1 for n in least):
            raise Error(f"min_count must be a whole number from 1 up, not {min_count!r}")
        least = ([1] * (len(least) == 1) + least + least[-1:] * order)[:order]
        methods = [Smoothing(smoothing, interpolate, n, discount) for n in least]
        methods[0].check()  # before the long work
        found = count_corpus(sentences, words, order, split, memory, temp_dir, jobs)
        table, discounts = estimate(found.counts, methods, unknown=unknown)
        settings = {
            "smoothing": smoothing,
            "interpolated": interpolate,
            "min_count": least,
            "discounts": ["/".join(f"{value:.4g}" for value in row) for row in discounts],
            "sentences": found.sentences,
            "tokens": found.tokens,
        }
        return cls(table, settings)

    @classmethod
    def read_arpa(cls, path: FilePath) -> Self:
        """Reads any dialect, gzipped if its name ends in `.gz`."""
        return cls(read_table(path), {})

    def write_arpa(self, path: FilePath) -> None:
        """Writes base-10 logarithms to seven digits, gzipped if the name ends in `.gz`."""
        write_table(self.table, path)

    def prune(self, threshold: float) -> Self:
        """Without the n-grams whose loss raises perplexity by less than this share."""
        return type(self)(pruned(self.table, threshold), self._settings | {"pruned": threshold})

    def mix(self, other: "NgramModel", weight: float = 0.5) -> Self:
        """Interpolates two models into one. `weight` is this one's share."""
        if not isinstance(other, NgramModel):
            raise Error("only another n-gram model can be mixed in; `load` opens one")
        return type(self)(mixed(self.table, other.table, weight), {"mixed": weight})

    @property
    def order(self) -> int:
        """The length of the longest n-gram."""
        return self.table.trie.order

    @property
    def vocabulary(self) -> Vocabulary:
        """Its `words` are a list, and its `ids` their places."""
        return self.table.trie.vocabulary

    def score(self, sentence: Symbols, *, split: str = "space", engine: str = "native") -> float:
        """The cost of a sentence, its end included. The first call builds a hash table."""
        if engine == "native" and split == "space" and self._is_indexable:
            line = sentence if isinstance(sentence, str) else _spaced(sentence)
            if line is not None:
                return self.table.index.cost(line)
        return float(self.score_many([sentence], split=split, engine=engine)[0])

    def score_many(
        self,
        sentences: Sentences,
        *,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> np.ndarray:
        """Each sentence's cost. The first large batch builds a hash table, which is kept."""
        if check_engine(engine) == "openfst":
            return self._score_by_openfst(self.words_in(sentences, split=split), jobs)
        threads(jobs)
        if isinstance(sentences, Batch | str):
            return self.word_scores(sentences).totals()
        rest = iter(sentences)
        parts = iter(lambda: list(islice(rest, _CHUNK)), [])
        first = next(parts, [])
        found = prompt_map(
            lambda part: self.word_scores(part, split=split).totals(),
            chain([first], parts),
            jobs if len(first) == _CHUNK else 1,
        )
        return np.concatenate(list(found))

    @cached_property
    def _phones(self) -> KnownPhones:
        return KnownPhones(self.vocabulary.words[1:])

    def _score_by_openfst(self, batch: Batch, jobs: Jobs) -> np.ndarray:
        tagged = with_tags(batch)
        if np.isin(tagged.forms, [START, END])[tagged.ids].sum() > 2 * len(batch):
            raise Error("the engine openfst takes <s> and </s> only at the ends of a line")
        is_word = ~np.isin(batch.forms, [START, END])[batch.ids]
        bare = batch.keeping(is_word)
        return self.decode_many(bare, engine="openfst", keep_going=True, jobs=jobs).costs

    def word_scores(self, sentences: Sentences, *, split: str = "space") -> WordScores:
        """The cost of each word of each sentence, from its `<s>` to its `</s>`."""
        rows: Any = sentences if isinstance(sentences, Batch | str) else list(sentences)
        indexed = len(rows) >= _BULK and self._is_indexable
        if indexed and split == "space" and isinstance(rows, list):
            with suppress(TypeError):  # some sentence is a list
                ids, offsets = self.table.index.encode("\n".join([*rows, ""]))
                if len(offsets) == len(rows) + 1:  # or else one holds a line feed
                    return WordScores(self.table, ids, offsets, indexed)
        tokens = with_tags(self.words_in(rows, split=split))
        return WordScores(self.table, self.vocabulary.encode(tokens), tokens.offsets, indexed)

    def words_in(self, sentences: Sentences, *, split: str = "space") -> Batch:
        """Each sentence's symbols. In unspaced IPA, those that spell a known one stay together."""
        batch = Batch.of(sentences, split)
        return self._phones.read(batch) if batch.from_ipa else batch

    def perplexity(self, sentences: Sentences, *, split: str = "space") -> Perplexity:
        """Totals over a text, with and without its unknown words."""
        return self.word_scores(sentences, split=split).perplexity()

    def to_arrays(self, arc_type: str = "standard") -> FstArrays:
        """An acceptor whose failure arcs are the back-off steps."""
        return compile_table(self.table, arc_type)

    def info(self) -> dict[str, Any]:
        sizes = np.diff(self.table.trie.levels[1:]).tolist()
        return {"kind": self.kind, "order": self.order, "ngrams": sizes, **self._settings}

    def __repr__(self) -> str:
        return f"<NgramModel: order {self.order}, {len(self.table.trie) - 1:,} n-grams>"

    def to_saved(self) -> Contents:
        table, trie = self.table, self.table.trie
        return {"levels": trie.levels, "settings": self._settings}, {
            "words": pack_text(self.vocabulary.words),
            "word": trie.word,
            "first": trie.first,
            "suffix": trie.suffix,
            "cost": table.cost,
            "backoff": table.backoff,
        }

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(checked_table(manifest, arrays), dict(manifest["settings"]))


def checked_table(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> NgramTable:
    """Saved n-grams, refused unless kernels can walk them within bounds."""
    words = unpack_text(arrays["words"])
    links = (flat(arrays[name], np.int32) for name in ("word", "first", "suffix"))
    trie = Trie(Vocabulary(words), [int(size) for size in manifest["levels"]], *links)
    cost, backoff = (flat(arrays[name], np.float32) for name in ("cost", "backoff"))
    if not (
        trie.vocabulary.words == words
        and trie.is_sound()
        and (len(cost), len(backoff)) == (len(trie), trie.histories)
        and cost.min() > -np.inf < backoff.min()  # false of NaN too
    ):
        raise ValueError("inconsistent n-grams")
    return NgramTable(trie, cost, backoff)


def _spaced(words: Sequence[str]) -> str | None:
    """The words as a line, if cutting that gives them back."""
    with suppress(TypeError):
        if isinstance(words, list | tuple) and (line := " ".join(words)).split() == [*words]:
            return line
    return None
