"""Merging the counts of many chunks on disk, one order after another.

Every chunk lists its n-grams alphabetically, and so does the whole. Once the order below has its
final numbers, an n-gram's prefix and suffix make a key, and each chunk's keys are already sorted.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import pack_text, unpack_text
from wfst_phon.ngram.counting import MAX_NODES, Counts
from wfst_phon.ngram.spill import Span, Spill
from wfst_phon.ngram.trie import Trie
from wfst_phon.ngram.vocabulary import Vocabulary

_MERGE_BYTES = 100  # for each n-gram in the buffer
_CACHED = 1 << 19  # n-grams; a larger buffer is slower
_LEAST_READ = 1 << 10


class Run(NamedTuple):
    """One chunk's counts, as plain arrays that are quick to send."""

    words: np.ndarray  # packed text; an unknown word that never occurred is empty
    times: list[np.ndarray]  # for each order from 1
    children: list[np.ndarray]  # for each order from 2, how many extend each n-gram below
    suffix: list[np.ndarray]  # and the places of their suffixes in the order below

    @classmethod
    def of(cls, counts: Counts) -> "Run":
        trie, words = counts.trie, counts.trie.vocabulary.words.copy()
        if not counts.times[trie.vocabulary.unknown]:
            words[trie.vocabulary.unknown] = ""
        levels = [trie.level(length) for length in range(1, trie.order + 1)]
        return cls(
            pack_text(words[1:]),
            [counts.times[level] for level in levels],
            [np.diff(trie.first[level.start : level.stop + 1]) for level in levels[:-1]],
            [trie.suffix[b] - np.int32(a.start) for a, b in pairwise(levels)],
        )


class _Spilled(NamedTuple):
    words: Span  # numbered as first met
    times: list[Span]
    children: list[Span]
    suffix: list[Span]


def merged(
    runs: Iterable[Run],
    vocabulary: Vocabulary | None,
    order: int,
    memory: int,
    folder: FilePath | None,
) -> Counts:
    """The sum of the runs, mapped from disk. Without a vocabulary, it has the words they use."""
    with ExitStack() as files:
        store, word, suffix, first, times = (
            files.enter_context(Spill(dtype, folder)) for dtype in [np.int32] * 4 + [np.int64]
        )
        spilled, met = _spill(runs, store)
        vocabulary = vocabulary or Vocabulary(met)
        renumber, size = vocabulary.number(met), len(vocabulary)
        unigrams, nodes = np.zeros(size, np.int64), []
        for run in spilled:
            ids = renumber[run.words.read()]
            unigrams[ids] += run.times[0].read()
            nodes.append(store.add(ids))
        word.add(np.arange(size))
        suffix.add(np.zeros(size))
        times.add(unigrams)
        first.add(np.array([1]))
        levels, room = [0, 1, size], min(memory // _MERGE_BYTES, _CACHED)
        for n in range(order - 1):
            with Spill(np.int64, folder) as key_store:
                keys = [
                    key_store.add(_keys(below.read(), run.children[n], run.suffix[n]))
                    for run, below in zip(spilled, nodes, strict=True)
                ]
                nodes, last_words = [store.reserve(span.size) for span in keys], word.mapped()
                counts = [run.times[n + 1] for run in spilled]
                wanted = nodes if n < order - 2 else []
                for kinds, sums in _merge(keys, counts, wanted, word.size, room):
                    parents, shorter = kinds >> 32, kinds & 0xFFFFFFFF
                    # A history's children begin after those of all the histories before it.
                    ends = np.bincount(parents - (first.size - 1)).cumsum()
                    first.add(word.size + ends[:-1])
                    word.add(last_words[shorter])
                    suffix.add(shorter)
                    times.add(sums)
            first.add(np.full(levels[-1] - first.size, word.size))
            levels.append(word.size)
        first.add(np.array([word.size]))
        trie = Trie(vocabulary, levels, word.mapped(), first.mapped(), suffix.mapped())
        return Counts(trie, times.mapped())


def _spill(runs: Iterable[Run], store: Spill) -> tuple[list[_Spilled], list[str]]:
    spilled, met = [], dict[str, int]()
    for run in runs:
        ids = np.array([met.setdefault(word, len(met)) for word in unpack_text(run.words)])
        spilled.append(_Spilled(store.add(ids), *([*map(store.add, part)] for part in run[1:])))
        del run  # or it would stay while the next is counted
    return spilled, list(met)


def _keys(below: np.ndarray, children: Span, suffix: Span) -> np.ndarray:
    keys = np.repeat(below.astype(np.int64) << 32, children.read())
    keys |= below[suffix.read()]
    return keys


def _merge(
    keys: list[Span], counts: list[Span], nodes: list[Span], node: int, room: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the different keys and their counts, a stretch at a time.

    Nodes are numbered from `node`. Each run's are written to `nodes`, unless that is empty.
    """
    step, done = max(room // max(len(keys), 1), _LEAST_READ), [0] * len(keys)
    while live := [n for n, span in enumerate(keys) if done[n] < span.size]:
        heads = [keys[n].read(done[n], step) for n in live]
        # No key up to the least of the last ones can still be unread.
        bound = min((head[-1] for head in heads if len(head) == step), default=2**63 - 1)
        heads = [head[: np.searchsorted(head, bound, "right")] for head in heads]
        taken = [(n, len(head)) for n, head in zip(live, heads, strict=True) if len(head)]
        found = np.concatenate(heads)
        ranking = np.argsort(found, kind="stable")  # which merges sorted stretches
        found = found[ranking]
        is_new = np.append(True, found[1:] != found[:-1])
        starts = np.flatnonzero(is_new)
        if node + len(starts) > MAX_NODES:
            raise Error(f"over {MAX_NODES:,} different n-grams; lower --order or give --vocabulary")
        times = np.concatenate([counts[n].read(done[n], size) for n, size in taken])
        numbers = np.empty(len(found), np.int32)
        if nodes:
            numbers[ranking] = np.cumsum(is_new, dtype=np.int32) + np.int32(node - 1)
        for n, size in taken:
            if nodes:
                nodes[n].write(done[n], numbers[:size])
            numbers, done[n] = numbers[size:], done[n] + size
        yield found[starts], np.add.reduceat(times[ranking], starts, dtype=np.int64)
        node += len(starts)
