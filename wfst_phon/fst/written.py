"""The words that a grammar can write for some lines, which the next stage must be able to read."""

from collections import defaultdict, deque
from collections.abc import Container

import numpy as np

from wfst_phon.core.errors import log
from wfst_phon.fst.job import Job
from wfst_phon.fst.letters import SPACE, is_spaced, unspell_one
from wfst_phon.search.cascade import first_crowd, new_lines
from wfst_phon.search.cascade_records import CROWDED, FOUND

_STEPS, _STEPS_AN_EDGE, _LONGEST = 20_000, 10, 1000


def written_words(job: Job, loose: bool) -> set[str]:
    """On any path of a chain that ends in a grammar.

    If that has no spaces, or is read as `loose`, they are characters; but a line that came as one
    word may also stay one.
    """
    network, inputs, found = job.network, job.inputs, set[str]()
    tokens, names = network.machines[-1].tokens, [*network.names, *job.read.options.forms]
    by_letter = loose or not is_spaced(tokens)
    following = {*map(str, range(0x80, 0xC0))} if tokens.startswith("bytes") else set()
    letters = {network.numbers[name] for name in {*network.machines[-1].outputs[1:]} - following}
    spaces = {network.numbers.get(SPACE)}
    lines, spellings = new_lines(np.arange(len(job.given)), job.beam), set[tuple[int, ...]]()
    for some, edges in network.native.lattices(inputs, lines, first_crowd(job.beam)):
        for line, own in zip(some, np.split(edges, np.cumsum(some["size"])), strict=False):
            ways = [letters] * by_letter + [spaces] * int(not by_letter or job.whole[line["row"]])
            if line["status"] == FOUND and not all(_add_words(own, at, spellings) for at in ways):
                line["status"] = CROWDED
    if len(rows := lines["row"][lines["status"] == CROWDED]):
        log.warning(
            "a grammar can write countless words, so the next stage reads only those that it "
            "knows, and the best path's; a lexicon between the two makes the search exact"
        )
        best, symbols = network.native.best(inputs, rows, job.beam, inputs.positions.copy())
        found.update(job.batch(symbols, best["size"], rows).forms[1:])
    for spelling in spellings:
        found.update(unspell_one([names[n] for n in spelling], tokens, True))
    return found


def _add_words(edges: np.ndarray, cuts: Container, words: set[tuple[int, ...]]) -> bool:
    """Adds the pieces of a lattice's outputs, cut before each of `cuts`, if they are few enough."""
    leaving, last = defaultdict(list), int(edges["target"][-1])
    for source, target, output, *_ in edges.tolist():
        leaving[source].append((target, output))
    waiting: deque[tuple[int, tuple[int, ...]]] = deque([(0, ())])
    seen, found = {*waiting}, set()
    while waiting:
        node, word = waiting.popleft()
        for target, output in leaving[node]:
            if output in cuts or target == last:
                found.add(word)
            step = target, (output,) if output in cuts else (*word, output) if output else word
            if step not in seen:
                seen.add(step)
                waiting.append(step)
        if len(seen) > _STEPS + _STEPS_AN_EDGE * len(edges) or len(word) > _LONGEST:
            return False
    words |= found
    return True
