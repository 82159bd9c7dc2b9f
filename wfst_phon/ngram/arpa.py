"""Back-off models to and from ARPA files."""

from collections.abc import Iterator

import numpy as np

from wfst_phon.core.errors import log
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.arpa import Section, read_arpa, write_arpa
from wfst_phon.ngram.table import LN10, UNLISTED, NgramTable
from wfst_phon.ngram.trie import Trie
from wfst_phon.ngram.vocabulary import Vocabulary

_PIECE = 1 << 16


def read_table(path: FilePath) -> NgramTable:
    words, sections = read_arpa(path)
    forms = list(map(nfc, words))
    vocabulary = Vocabulary(forms)
    ids = vocabulary.number(forms)
    for section in sections:
        for piece in np.array_split(section.rows, len(section.rows) // 4096 + 1):
            piece[:] = ids.take(piece)
    trie, nodes = Trie.of(vocabulary, [section.rows for section in sections])
    cost, backoff = np.full(len(trie), np.nan, np.float32), np.zeros(trie.histories, np.float32)
    for length, (places, section) in enumerate(zip(nodes, sections, strict=True), 1):
        cost[places] = 0 - section.logs * np.float64(LN10)
        if length < trie.order:
            backoff[places] = 0 - section.backoffs * np.float64(LN10)

    source, missing = display_name(path), np.flatnonzero(np.isnan(cost))
    if repeats := sum(map(len, nodes)) - (len(trie) - len(missing)):
        log.warning(f"{source}: {repeats:,} n-grams are listed again; using one entry for each")
    if vocabulary.end in missing:
        log.warning(f"{source}: `</s>` is not among the 1-grams; giving it log probability -100")
    cost[missing] = UNLISTED
    cost[0], cost[vocabulary.start] = 0, np.inf
    table, missing = NgramTable(trie, cost, backoff), missing[missing >= len(vocabulary)]
    if len(missing):
        log.warning(
            f"{source}: {len(missing):,} histories are not listed; "
            "adding them with their backed-off probabilities"
        )
        for nodes_of_order in np.split(missing, np.searchsorted(missing, trie.levels[3:-1])):
            parents = trie.parent[nodes_of_order]
            cost[nodes_of_order] = backoff[parents] + table.lower_costs(nodes_of_order)
    return table


def write_table(table: NgramTable, path: FilePath) -> None:
    trie = table.trie
    has_backoff = np.zeros(len(trie), np.bool_)
    has_backoff[: trie.histories] = (np.diff(trie.first) > 0) | (table.backoff != 0)
    listed = np.ones(len(trie), np.bool_)
    unknown = trie.vocabulary.unknown
    listed[unknown] = has_backoff[unknown] or table.cost[unknown] != UNLISTED
    listed[unknown] |= (trie.word[len(trie.vocabulary) :] == unknown).any()

    def pieces(length: int) -> Iterator[Section]:
        level = trie.level(length)
        for start in range(level.start, level.stop, _PIECE):
            nodes = start + np.flatnonzero(listed[start : min(start + _PIECE, level.stop)])
            backoffs = np.where(has_backoff[nodes], table.backoff.take(nodes, mode="clip"), np.nan)
            logs, backoffs = (costs / np.float64(-LN10) for costs in (table.cost[nodes], backoffs))
            yield Section(trie.rows(length, nodes), logs, backoffs)

    # Other programs refuse an empty section.
    sizes = [size for n in range(trie.order) if (size := int(listed[trie.level(n + 1)].sum()))]
    write_arpa(path, trie.vocabulary.words, sizes, map(pieces, range(1, len(sizes) + 1)))
