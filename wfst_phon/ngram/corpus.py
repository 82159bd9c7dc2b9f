"""Counting a corpus: whole, or in chunks that fit a buffer."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.core.parallel import Executor, Jobs, chunks, ordered_map, progress_bar, threads
from wfst_phon.formats.text import Block, parse_sequences, read_blocks
from wfst_phon.ngram.counting import Counts, count
from wfst_phon.ngram.merging import Run, merged
from wfst_phon.ngram.vocabulary import Vocabulary, with_tags

T = TypeVar("T")

_LEAST_MEMORY = 1 << 20
_CLUSTER_MEMORY = 1 << 28  # for each task
_LARGEST_CHUNK = 1 << 25  # characters; larger ones count no faster
_BLOCK = 1 << 22


class TextFiles:
    """Files of sentences, one a line, that are read as they are needed."""

    def __init__(self, *paths: FilePath) -> None:
        self.paths = paths

    def __iter__(self) -> Iterator[str]:
        return (line for block in self.blocks(1 << 20) for line in block.lines())

    def blocks(self, size: int) -> Iterator[Block]:
        return (block for path in self.paths for block in read_blocks(path, size))


Corpus = Iterable[Symbols] | Batch | TextFiles


class Counted(NamedTuple):
    counts: Counts
    sentences: int
    tokens: int


def byte_size(size: int | str) -> int:
    """Reads a size such as 500M or 1.5G."""
    found = re.fullmatch(r"(\d{1,18}(?:[.,]\d+)?) ?(?:([KMGT])I?)?B?", str(size).strip().upper())
    if found:
        number = float(found[1].replace(",", ".")) * 1024 ** " KMGT".index(found[2] or " ")
        if number >= _LEAST_MEMORY:
            return int(number)
    raise Error(f"memory is a size from 1M up, such as 500M or 2G; not {size!r}")


def count_corpus(
    corpus: Corpus,
    vocabulary: Vocabulary | None,
    order: int,
    split: str,
    memory: int | str | None,
    folder: FilePath | None,
    jobs: Jobs,
) -> Counted:
    """Without a vocabulary, the counts have the words that occur."""
    if memory is not None or isinstance(jobs, Executor):
        size = _CLUSTER_MEMORY if memory is None else byte_size(memory)
        found = _count_chunks(corpus, vocabulary, order, split, size, folder, jobs)
    elif isinstance(corpus, TextFiles):
        parsed = ordered_map(partial(parse_sequences, split=split), corpus.blocks(_BLOCK), jobs)
        found = _count(Batch.concatenate(list(parsed)), vocabulary, order)
    else:
        found = _count(Batch.of(corpus, split), vocabulary, order)
    if isinstance(corpus, TextFiles) and not found.tokens:
        names = ", ".join(map(display_name, corpus.paths))
        raise Error(f"{names}: there are no words to learn from")
    return found


def _count(batch: Batch, vocabulary: Vocabulary | None, order: int) -> Counted:
    if not batch.lengths.all():
        batch = batch.with_ids(batch.ids, np.unique(batch.offsets))
    if vocabulary is None:
        used = np.flatnonzero(np.bincount(batch.ids)).tolist()
        vocabulary = Vocabulary(batch.forms[number] for number in used)
    return Counted(count(with_tags(batch), vocabulary, order), len(batch), len(batch.ids))


def _count_chunks(
    corpus: Corpus,
    vocabulary: Vocabulary | None,
    order: int,
    split: str,
    memory: int,
    folder: FilePath | None,
    jobs: Jobs,
) -> Counted:
    # Threads share the buffer, with each other and with the chunks that wait their turn.
    share = memory if isinstance(jobs, Executor) else memory // (2 * threads(jobs) - 1)
    token_bytes = 40 + 20 * order
    # A word takes about five characters and an unspaced symbol one, but more work to cut.
    characters = min(share * (4 if split == "space" else 1) // token_bytes, _LARGEST_CHUNK)
    sentences = tokens = 0

    def count_chunk(read: Callable[[], Batch]) -> list[tuple[Run, int, int]]:
        batch, found = read(), []
        parts = chunks(batch.lengths + 2, share // token_bytes)
        for part in parts:
            some = batch.take(np.arange(part.start, part.stop)) if parts[1:] else batch
            counted = _count(some, vocabulary, order)
            found.append((Run.of(counted.counts), counted.sentences, counted.tokens))
        return found

    def runs() -> Iterator[Run]:
        nonlocal sentences, tokens
        found = ordered_map(count_chunk, _readers(corpus, characters, split), jobs)
        with progress_bar("counting", "words") as advance:
            for run, lines, words in chain.from_iterable(found):
                sentences, tokens = sentences + lines, tokens + words
                advance(words)
                yield run
                del run

    counts = merged(runs(), vocabulary, order, memory, folder)
    return Counted(counts, sentences, tokens)


def _readers(corpus: Corpus, size: int, split: str) -> Iterator[Callable[[], Batch]]:
    """For each chunk of about `size` characters, a function that packs it."""
    if isinstance(corpus, TextFiles):
        for blocks in _grouped(corpus.blocks(size), lambda block: len(block.text), size):
            yield partial(_parse, blocks, split)
    elif isinstance(corpus, Batch):
        for part in chunks(corpus.lengths + 2, size // 4):
            yield partial(Batch.of, corpus.take(np.arange(part.start, part.stop)).compact())
    elif isinstance(corpus, str):
        raise Error("expected a list of sequences, not one string")
    else:
        for rows in _grouped(corpus, _weight, size):
            yield partial(Batch.of, rows, split)


def _weight(sentence: Symbols) -> int:
    """In characters. A list's words are objects of their own, and weigh more."""
    return 8 + len(sentence) * (1 if isinstance(sentence, str) else 8)


def _parse(blocks: list[Block], split: str) -> Batch:
    batches = [parse_sequences(block, split) for block in blocks]
    return Batch.concatenate(batches) if batches[1:] else batches[0]


def _grouped(items: Iterable[T], weigh: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Groups that weigh at most `size`, except for single items that weigh more."""
    group: list[T] = []
    total = 0
    for item in items:
        weight = weigh(item)
        if group and total + weight > size:
            yield group
            group, total = [], 0
        group.append(item)
        total += weight
    if group:
        yield group
