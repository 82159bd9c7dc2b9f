"""Tables of codas and onsets as machines. An entry is a state, which fails to the next entry.

A coda's cost depends on a nucleus not yet read. One machine must either guess that nucleus, which
slows the search, or remember both halves of a cluster, which takes millions of states. So `whole`
guesses, for exports and pipelines, and `factors` leaves the remembering to lazy composition.
"""

import numpy as np

from wfst_phon.core.arrays import distinct_rows
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.syllables.alphabet import DOT, EDGE, SILENT, Alphabet, Arcs, States
from wfst_phon.syllables.tables import ANY, UNLISTED, Table, Tables, parents

# A state is a number * 4 + its kind. The number is an entry's key, unless the state is plain.
_CODA, _ONSET, _CLOSED, _PLAIN = range(4)


def whole(tables: Tables, alphabet: Alphabet) -> FstArrays:
    """The boundary's arc guesses the next nucleus, and the onset's states accept no other."""
    codas, onsets, nuclei = tables.codas, tables.onsets, alphabet.nuclei
    entries, closing, arcs = _codas(codas, alphabet)
    own, cluster = entries[:, :1], entries[:, 2:]
    costs = codas.cost(own, nuclei, cluster) + onsets.novelty(nuclei, own)
    kind = np.where((cluster != 0) & (tables.hiatus != 0), _CLOSED, _ONSET)
    arcs.append(Arcs(closing.key[:, None], DOT, costs, onsets.found(nuclei, own, 0) * 4 + kind))

    own, _, cluster = onsets.entries.T
    opening, more = _clusters(onsets, onsets.entries, _ONSET, alphabet)
    states = [closing, opening]
    arcs += [*more, Arcs(opening.key, own, onsets.costs, _after(codas, own))]
    if tables.hiatus:
        own, roots = own[cluster == 0], opening.key[cluster == 0]
        closed, costs = roots - _ONSET + _CLOSED, onsets.costs[cluster == 0] + tables.hiatus
        states.append(States(closed, np.inf, roots))
        arcs.append(Arcs(closed, own, costs, _after(codas, own)))

    first = _PLAIN + np.array([[0], [4]])  # the start, and after consonants that may be the word
    states.append(States(first, 0.0))
    arcs.append(Arcs(first, alphabet.consonants, onsets.phones[alphabet.consonants], first[1]))
    if tables.initial:
        guesses = onsets.found(nuclei, EDGE, 0) * 4 + _ONSET
        arcs.append(Arcs(_PLAIN, SILENT, onsets.novelty(nuclei, EDGE), guesses))
    else:
        arcs.append(Arcs(first, nuclei, 0.0, _after(codas, nuclei)))
    return alphabet.machine(_PLAIN, states, arcs)


def factors(tables: Tables, alphabet: Alphabet) -> list[FstArrays]:
    """The channel as two machines, which each pay for their half on reading the next nucleus."""
    return [_coda_writer(tables, alphabet), _onset_reader(tables.onsets, alphabet)]


def _coda_writer(tables: Tables, alphabet: Alphabet) -> FstArrays:
    """The boundary pays a coda's usual cost, which the next nucleus corrects if it has an entry."""
    codas, onsets, nuclei = tables.codas, tables.onsets, alphabet.nuclei
    entries, closing, arcs = _codas(codas, alphabet)
    paired = codas.entries[:, 1] > EDGE
    own, other, cluster = codas.entries[paired].T
    sources, usual = codas.key(own, ANY, cluster), codas.entry_cost(own, ANY, cluster)
    correction = codas.costs[paired] - usual + onsets.novelty(other, own)
    arcs.append(Arcs(sources * 4 + _CLOSED, other, correction, _after(codas, other)))

    own, _, cluster = entries.T
    special, plain = np.isin(closing.key, sources * 4 + _CODA), own * 4 + _PLAIN
    closed = np.where(special, closing.key - _CODA + _CLOSED, plain)
    arcs.append(Arcs(closing.key, DOT, codas.entry_cost(own, ANY, cluster), closed))

    before = np.append(EDGE, nuclei)[:, None]
    novelty = codas.novelty(before, nuclei) * (before != EDGE) + onsets.novelty(nuclei, before)
    waiting = np.append(closed[special], before * 4 + _PLAIN)[:, None]
    arcs += [
        Arcs(before * 4 + _PLAIN, nuclei, novelty, _after(codas, nuclei)),
        Arcs(waiting, alphabet.consonants, 0.0, waiting),
    ]
    states = [
        closing,
        States(closed[special], np.inf, plain[special]),
        States(before * 4 + _PLAIN, np.where(before == EDGE, 0, np.inf)),
    ]
    return alphabet.machine(_PLAIN, states, arcs)


def _onset_reader(onsets: Table, alphabet: Alphabet) -> FstArrays:
    """Entries that differ only in their own nucleus share a state."""
    own, contexts = onsets.entries[:, 0], onsets.entries * [0, 1, 1]
    examples, which = distinct_rows(contexts.T + 1)
    opening, arcs = _clusters(onsets, contexts[examples], _ONSET, alphabet)
    before = np.append(EDGE, alphabet.nuclei)
    roots = onsets.key(0, before, 0) * 4 + _ONSET
    roots[~np.isin(roots, opening.key)] = onsets.key(0, ANY, 0) * 4 + _ONSET
    resting = alphabet.nuclei[:, None] * 4 + _PLAIN
    arcs += [
        Arcs(opening.key[which], own, onsets.costs, own * 4 + _PLAIN),
        Arcs(resting, alphabet.consonants, 0.0, resting),
        Arcs(resting, DOT, 0.0, roots[1:, None]),
    ]
    states = [opening._replace(final=0.0), States(resting, 0.0)]
    return alphabet.machine(roots[0], states, arcs, reads_dots=True)


def _after(codas: Table, nucleus: np.ndarray) -> np.ndarray:
    return codas.key(nucleus, ANY, 0) * 4 + _CODA


def _codas(codas: Table, alphabet: Alphabet) -> tuple[np.ndarray, States, list[Arcs]]:
    """The entries that need no next nucleus, with the states and arcs that read their clusters."""
    entries = codas.entries[codas.entries[:, 1] == ANY]
    states, arcs = _clusters(codas, entries, _CODA, alphabet)
    return entries, states._replace(final=codas.cost(entries[:, 0], EDGE, entries[:, 2])), arcs


def _clusters(
    table: Table, entries: np.ndarray, kind: int, alphabet: Alphabet
) -> tuple[States, list[Arcs]]:
    """A state for each entry, and the arcs that read consonants."""
    own, other, cluster = entries.T
    keys = table.key(own, other, cluster) * 4 + kind
    onward = table.key(own, ANY, np.where(other == ANY, UNLISTED, cluster)) * 4 + kind
    grown = cluster > 0
    last = np.array([EDGE, *(part[-1] for part in table.clusters[1:])])[cluster[grown]]
    shorter = table.key(own[grown], other[grown], parents(table.clusters)[cluster[grown]])
    loops, consonants = keys[cluster == UNLISTED, None], alphabet.consonants
    return States(keys, np.inf, np.where(cluster == UNLISTED, -1, onward)), [
        Arcs(shorter * 4 + kind, last, table.phones[last], keys[grown]),
        Arcs(loops, consonants, table.phones[consonants], loops),
    ]
