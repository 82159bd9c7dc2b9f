"""A back-off model as an acceptor with a state for each history, and failure arcs."""

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.ngram.table import NgramTable


def compile_table(table: NgramTable, arc_type: str = "standard", tags: bool = False) -> FstArrays:
    """Labels are word ids.

    The machine starts after `<s>`, and `</s>` is its final weight. With `tags` both are ordinary
    labels instead: it starts with no history, and may stop anywhere at no cost.
    """
    trie, vocabulary = table.trie, table.trie.vocabulary
    is_state = np.zeros(len(trie), np.bool_)
    is_state[: trie.histories] = (np.diff(trie.first) > 0) | (table.backoff != 0)
    is_arc = np.isfinite(table.cost) | tags
    is_arc[0] = False
    if not tags:
        is_end = trie.word == vocabulary.end
        dead = is_end | (trie.word == vocabulary.start)  # n-grams that no sentence can get past
        dead[vocabulary.start] = False
        for length in range(2, trie.order + 1):
            level = trie.level(length)
            dead[level] |= dead[trie.parent[level]]
        is_state &= ~dead
        # An impossible n-gram keeps its arc, or the search would back off around it.
        is_arc[len(vocabulary) :] = True
        is_arc &= ~dead
        is_arc[vocabulary.start] = False
    state = np.cumsum(is_state, dtype=np.int32) - 1  # by node, the state of its longest suffix
    for length in range(1, trie.order + 1):
        level = trie.level(length)
        state[level] = np.where(is_state[level], state[level], state[trie.suffix[level]])

    histories, nodes = np.flatnonzero(is_state), np.flatnonzero(is_arc)
    arcs = np.zeros(len(nodes), arc_dtype(arc_type))
    arcs["input"] = arcs["output"] = trie.word[nodes]
    arcs["weight"], arcs["target"] = table.cost[nodes], state[nodes]
    offsets = offsets_of(is_arc)[np.append(trie.first[histories], len(trie))]
    failure = state[trie.suffix[histories]]
    failure[0] = -1
    final = np.zeros(len(histories)) if tags else _end_costs(table)[histories]
    epsilon = "<eps>"
    while epsilon in vocabulary.ids:
        epsilon = f"<{epsilon}>"
    names = dict(enumerate([epsilon, *vocabulary.words[1:]]))
    return FstArrays(
        0 if tags else int(state[vocabulary.start]),
        final.astype(arcs["weight"].dtype),
        offsets,
        arcs,
        names,
        names,
        arc_type,
        failure=failure,
        failure_cost=table.backoff[histories],
        unknown=vocabulary.unknown,
    )


def _end_costs(table: NgramTable) -> np.ndarray:
    """Of `</s>` after each history."""
    trie = table.trie
    (nodes,) = np.nonzero(trie.word == trie.vocabulary.end)
    costs = np.full(trie.histories, np.nan)
    costs[np.searchsorted(trie.first, nodes, "right") - 1] = table.cost[nodes]
    for level in map(trie.level, range(1, trie.order)):
        backed_off = table.backoff[level] + costs[trie.suffix[level]]
        np.copyto(costs[level], backed_off, where=np.isnan(costs[level]))
    return costs
