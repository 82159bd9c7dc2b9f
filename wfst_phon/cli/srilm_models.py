"""What `srilm ngram-count` and `srilm ngram` do with their flags."""

import math
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace

import numpy as np

from wfst_phon.cli.streaming import text_lines
from wfst_phon.core.arrays import ranges
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import display_name, open_output
from wfst_phon.formats import srilm
from wfst_phon.formats.text import read_blocks
from wfst_phon.loading import load
from wfst_phon.ngram.arpa import write_table
from wfst_phon.ngram.counting import Counts, count, from_tables
from wfst_phon.ngram.editing import mixed, pruned, renormalized
from wfst_phon.ngram.estimation import estimate
from wfst_phon.ngram.model import NgramModel
from wfst_phon.ngram.smoothing import Smoothing
from wfst_phon.ngram.table import IMPOSSIBLE, LN10, NgramTable
from wfst_phon.ngram.vocabulary import Vocabulary, known_spellings, with_tags

_METHODS = {
    "ukndiscount": "original-kneser-ney",
    "kndiscount": "kneser-ney",
    "wbdiscount": "witten-bell",
    "cdiscount": "absolute",
    "addsmooth": "additive",
}


def open_table(path: str, order: int) -> NgramTable:
    """An ARPA file or a saved model, without the n-grams longer than `order`."""
    table = load(path, "ngram").table
    if table.trie.order <= order:
        return table
    log.warning(f"{path}: using n-grams up to -order {order}, of the model's {table.trie.order}")
    return table.select(np.ones(len(table.trie), np.bool_), order)


def ngram_count(flags: SimpleNamespace) -> None:
    counts = _counts(flags)
    trie, words = counts.trie, counts.trie.vocabulary.words
    if flags.lm:
        orders = [_smoothing(flags, order) for order in range(1, flags.order + 1)]
        table, _ = estimate(counts, orders, unknown=flags.unk, srilm=True)
        write_table(pruned(table, flags.prune) if flags.prune else table, flags.lm)
    if flags.write or not (flags.lm or flags.write_vocab):
        srilm.write_counts(flags.write or "-", words, trie.tables(), counts.times[1:])
    if flags.write_vocab:
        with open_output(flags.write_vocab) as out:
            out.write(text_lines(words[1:]))


def _counts(flags: SimpleNamespace) -> Counts:
    text, listed, times = Batch.of([]), Batch.of([]), np.empty(0, np.int64)
    if flags.text:
        text = srilm.read_text(flags.text, flags.tolower)
    if flags.read:
        listed, times = srilm.read_counts(flags.read, flags.tolower)
        if 0 < (longest := listed.lengths.max(initial=0)) < flags.order:
            log.warning(f"{flags.read} has no n-grams longer than {longest}; add -order {longest}")
    words = srilm.read_vocabulary(flags.vocab, flags.tolower) if flags.vocab else None
    if words == []:
        log.warning(f"{display_name(flags.vocab)} is empty, so every word counts as <unk>")
    if flags.lm and not len(text) + len(listed):
        raise Error(f"{display_name(flags.text or flags.read)}: there are no words to learn from")
    vocabulary = Vocabulary(text.forms + listed.forms if words is None else words)
    counts = count(with_tags(text, not flags.no_sos, not flags.no_eos), vocabulary, flags.order)
    if not flags.read:
        return counts
    ids, ngrams, values = vocabulary.encode(listed), [], []
    for length in range(1, flags.order + 1):
        rows = np.flatnonzero(listed.lengths == length)
        table = ids[ranges(listed.offsets[rows], listed.lengths[rows])].reshape(-1, length)
        ngrams.append(np.concatenate([table, counts.trie.rows(length)]))
        values.append(np.append(times[rows], counts.times[counts.trie.level(length)]))
    return from_tables(vocabulary, ngrams, values)


def _smoothing(flags: SimpleNamespace, order: int) -> Smoothing:
    """A flag with this order's digit comes before the same flag, or another method, without one."""
    own = {name: value for name, digit, value in flags.numbered if digit == order}
    general = {name: getattr(flags, name) for name in (*_METHODS, "gtmin", "gtmax")}
    general = {k: v for k, v in general.items() if v is not None and v is not False}
    named = [name for name in _METHODS if name in own] or [n for n in _METHODS if n in general]
    if len(named) > 1:
        raise Error(f"order {order} is given both -{named[0]} and -{named[1]}; choose one")
    given = {"gtmin": 1 if order < 3 else 2, "gtmax": 1 if order < 2 else 7} | general | own
    method = _METHODS[named[0]] if named else "good-turing"
    blends = flags.interpolate or "interpolate" in own
    return Smoothing(
        method,
        interpolate=blends and method not in ("good-turing", "additive"),
        min_count=int(given["gtmin"]),
        discount=given[named[0]] if method in ("absolute", "additive") else None,
        max_count=min(int(given["gtmax"]), 1000),
    )


def ngram(flags: SimpleNamespace) -> None:
    table = open_table(flags.lm, flags.order)
    if table.cost[table.trie.vocabulary.unknown] < IMPOSSIBLE and not flags.unk:
        log.warning(f"{flags.lm} gives <unk> a probability, so unseen words are scored as <unk>")
    if flags.mix_lm:
        table = mixed(table, open_table(flags.mix_lm, flags.order), flags.weight)
    if flags.renorm:
        table = renormalized(table)
    if flags.prune:
        table = pruned(table, flags.prune)
    if flags.write_lm:
        write_table(table, flags.write_lm)
    with open_output("-") as out:
        if flags.gen:
            paths = NgramModel(table, {}).sample(flags.gen, seed=flags.seed)
            out.write(text_lines(" ".join(words) for words, _ in paths))
        if flags.ppl:
            out.writelines(_perplexity(table, flags))


def _perplexity(table: NgramTable, flags: SimpleNamespace) -> Iterator[bytes]:
    vocabulary, totals = table.trie.vocabulary, np.zeros(5)
    for block in read_blocks(flags.ppl):
        given = srilm.parse_lines(block, flags.tolower).tokens
        tokens = with_tags(given, not flags.no_sos, not flags.no_eos)
        ids = vocabulary.encode(tokens)
        costs, nodes = table.walk(ids, tokens.offsets)
        is_end, is_start = ids == vocabulary.end, ids == vocabulary.start
        is_zero = ~is_start & ((costs >= IMPOSSIBLE) | (table.cost[nodes] >= IMPOSSIBLE))
        is_unseen = is_zero & (ids == vocabulary.unknown)
        logs = 0 - costs / LN10
        columns = is_end, ~is_end & ~is_start, is_unseen, is_zero & ~is_unseen
        facts = np.add.reduceat([*columns, np.where(is_zero, 0, logs)], tokens.offsets[:-1], 1).T
        totals += facts.sum(0)
        if not flags.debug:
            continue
        used = [f"{n}gram" for n in table.trie.lengths(nodes).tolist()]
        logs[is_zero] = -np.inf
        details = zip(np.where(is_unseen, "OOV", used).tolist(), logs.tolist(), strict=True)
        shown = known_spellings(tokens, vocabulary.ids)
        known = Batch(shown, shown, tokens.ids, tokens.offsets)
        for sentence, words, numbers in zip(given, known, facts.tolist(), strict=True):
            lines = _word_lines(words, list(islice(details, len(words)))) if flags.debug > 1 else []
            yield text_lines([" ".join(sentence), *lines, _summary(*numbers), ""])
    yield text_lines([f"file {flags.ppl}: {_summary(*totals.tolist())}"])


def _word_lines(words: list[str], details: list[tuple[str, float]]) -> Iterator[str]:
    for at, (word, (used, value)) in enumerate(zip(words, details, strict=True)):
        if word != "<s>":
            history = f"{words[at - 1] if at else ''} {'...' if at > 1 else ''}"
            yield f"\tp( {word} | {history}) \t= [{used}] {10**value:.7g} [ {value:.7g} ]"


def _summary(sentences: float, words: float, unseen: float, zeros: float, total: float) -> str:
    sizes = words - unseen - zeros + sentences, words - unseen - zeros
    ppl, ppl1 = (
        "undefined" if n <= 0 else f"{10 ** (-total / n) if total / n > -300 else math.inf:.7g}"
        for n in sizes
    )
    return (
        f"{sentences:.0f} sentences, {words:.0f} words, {unseen:.0f} OOVs\n"
        f"{zeros:.0f} zeroprobs, logprob= {total:.7g} ppl= {ppl} ppl1= {ppl1}"
    )
