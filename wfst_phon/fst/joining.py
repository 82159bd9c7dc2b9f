"""The machines that go between stages with different kinds of token."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.expansion import inverted
from wfst_phon.fst.letters import SPACE, is_spaced, spelling
from wfst_phon.fst.machine import UNKNOWN_NAME, Machine


def joined(
    machines: Sequence[Machine],
    strangers: Iterable[str] = (),
    written: Mapping[int, set[str]] | None = None,
    loose: bool = False,
) -> list[Machine]:
    """The chain with a speller or a reader wherever the kind of token changes.

    Args:
        strangers: input symbols that no stage knows, but that may be copied through to a grammar.
        written: for a search, the further words that stage n must read from the grammar before it.
            None is for composing, which needs a reader that names a word before it reads it.
        loose: read a grammar's text as unspaced, even if it has spaces.
    """
    chain, passing = [machines[0]], set(strangers)
    for n, (left, right) in enumerate(pairwise(machines), 1):
        differ = left.tokens.partition("-")[0] != right.tokens.partition("-")[0]
        if left.tokens == "symbols":
            passing = {*left.used("output"), *(passing if left.copies else ())}
        elif right.tokens == "symbols" and written is not None:
            words, unspaced = written.get(n, set()), loose or not is_spaced(left.tokens)
            whole = {word for word in words if unspaced and len(word) > 1}
            passing = {*right.used("input"), *words}
            chain.append(_reader(passing, left.tokens, unspaced, whole))
        elif right.tokens == "symbols":
            passing |= {*right.used("input")}
            chain.append(inverted(_speller(passing, left.tokens, True)))
        elif differ:  # bytes and characters meet character by character
            passing = _characters(left, "output") | _characters(right, "input")
            chain.append(inverted(_speller(passing, left.tokens, False)))
        if differ and right.tokens != "symbols":
            chain.append(_speller(passing, right.tokens, left.tokens == "symbols"))
        chain.append(right)
    return chain


def spellable(machines: Sequence[Machine]) -> set[str] | None:
    """The symbols that `joined` provides for unasked; None if strangers would change nothing."""
    probe = "\uffff"  # which is no character
    chain = joined(machines, [probe], {})
    spellers = (own for own in chain if all(own is not machine for machine in machines))
    known = [{*names} for own in spellers for names in own.names if probe in names]
    return set.intersection(*known) if known else None


def uniform(machines: Sequence[Machine]) -> tuple[list[Machine], str]:
    """The joined chain, with one kind of token at both ends, as one machine must have."""
    chain, first, last = joined(machines), machines[0], machines[-1]
    if first.tokens == last.tokens:
        return chain, first.tokens
    if not (is_spaced(first.tokens) and is_spaced(last.tokens)):
        raise Error(
            "a grammar without symbol tables or spaces is at one end only, so the chain cannot be "
            "one machine; give that grammar tables, or keep the chain as a .wfst file"
        )
    # The end that has symbols or, failing that, characters, takes on the other's letters.
    at_start = (first.tokens, last.tokens) in {
        ("symbols", "bytes"),
        ("symbols", "chars"),
        ("chars", "bytes"),
    }
    end, side, tokens = (
        (first, "input", last.tokens) if at_start else (last, "output", first.tokens)
    )
    if end.tokens == "symbols":
        extra = [_speller({*end.used(side)} - {UNKNOWN_NAME}, tokens, True)]
    else:
        characters = _characters(end, side)
        extra = [
            inverted(_speller(characters, end.tokens, False)),
            _speller(characters, tokens, False),
        ]
    return ([*map(inverted, reversed(extra)), *chain] if at_start else [*chain, *extra]), tokens


def _characters(machine: Machine, side: str) -> set[str]:
    top = 0x80 if machine.tokens.startswith("bytes") else 0xD800
    return {chr(int(name)) for name in machine.used(side) if int(name) < top}


def _speller(symbols: set[str], tokens: str, separate: bool) -> Machine:
    """From strings of symbols to their letters."""
    names, letters = sorted(symbols), {SPACE: 1}
    # States: 0 at the start, 1 after a symbol, and 2 after the space that follows one.
    arcs, states = [(1, 0, int(separate and is_spaced(tokens)), 2)], 3
    for label, symbol in enumerate(names, 1):
        outputs = [
            letters.setdefault(letter, len(letters) + 1) for letter in spelling(symbol, tokens)
        ]
        path = [*range(states, states + len(outputs) - 1), 1]
        states += len(outputs) - 1
        arcs += [(source, label, outputs[0], path[0]) for source in (0, 2)]
        arcs += [(path[n - 1], 0, outputs[n], path[n]) for n in range(1, len(outputs))]
    return _machine(arcs, [0, 1], names, [*letters])


def _reader(symbols: set[str], tokens: str, loose: bool, whole: set[str]) -> Machine:
    """From letters to strings of symbols, by a trie. Those in `whole` must be all of the string.

    If it is `loose`, no space need stand between symbols.
    """
    names, letters, nodes = sorted(symbols), {SPACE: 1}, dict[tuple[int, int], int]()
    # States: 0 at the start, 1 between symbols, 2 after one that needs a space, and 3 at the end.
    arcs = [(0, 0, 0, 1), (1, 1, 0, 1), (2, 1, 0, 1)]
    for label, symbol in enumerate(names, 1):
        node, end = (0, 3) if symbol in whole else (1, 1 if loose else 2)
        for letter in spelling(symbol, tokens):
            step = node, letters.setdefault(letter, len(letters) + 1)
            node = nodes.setdefault(step, len(nodes) + 4)
        arcs.append((node, 0, label, end))
    arcs += [(source, letter, 0, target) for (source, letter), target in nodes.items()]
    return _machine(arcs, [1, 2, 3], [*letters], names)


def _machine(
    arcs: list[tuple[int, int, int, int]], finals: list[int], *names: list[str]
) -> Machine:
    """From rows of a source, an input, an output and a target."""
    table, records = np.array(arcs), np.zeros(len(arcs), arc_dtype())
    records["input"], records["output"], records["target"] = table[:, 1:].T
    final = np.full(max(table[:, 3].max(), *finals) + 1, np.inf)
    final[finals] = 0
    reads, writes = (dict(enumerate(side, 1)) for side in names)
    empty = FstArrays(0, final, np.empty(0), records, reads, writes, unknown=-1)
    return Machine(empty.with_arcs(table[:, 0], records))
