"""The alternatives that enter the search for case."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.jit import helper, kernel, u
from wfst_phon.restore.spellings import LOWER, TITLE

_TIE = 1e-4  # so that both engines give a tie to the earlier slot


class Rules(NamedTuple):
    share: float  # what the odds are multiplied by
    novelty: float  # the cost of a spelling that the n-gram model knows only in another case
    margin: float  # odds this far above a token's best rule a spelling out
    reach: int  # how many tokens the n-gram model remembers


def case_lattice(
    batch: Batch,
    entries: np.ndarray,
    words: list[str],
    doubtful: np.ndarray,
    odds: np.ndarray,
    first: np.ndarray,
    slots: np.ndarray,
    rules: Rules,
) -> tuple[Choices, np.ndarray, np.ndarray]:
    """The tokens that stay in doubt, and their neighbours; also each option's token and slot.

    An n-gram model forgets, so the tokens further from any doubt can change nothing, and each
    stretch between them is searched alone. Uses up `doubtful` and `odds`.

    Args:
        entries: by id and slot, twice a label of `words`, plus 1 if it is novel; or 0.
        odds: by doubtful token and slot, the evidence against it.
        first: by token, whether it will get a capital afterwards.
        slots: by token, its usual one. That of a doubtful token becomes its likeliest.
    """
    most = odds.size + min(len(slots), 2 * rules.reach * len(doubtful))
    ids, costs = np.empty(most, np.uint32), np.empty(most)
    places, offered = np.empty(most, np.int64), np.empty(most, np.uint32)
    offsets, lines = np.zeros(most + 1, np.int64), np.zeros(len(doubtful) + 1, np.int64)
    numbers, labels = np.zeros(entries.shape, np.uint32), np.zeros(entries.size + 1, np.uint32)
    text = batch.ids, batch.offsets, entries, doubtful, odds, first, slots
    found = ids, costs, places, offered, offsets, lines, numbers, labels
    options, positions, pieces, symbols = _offer(*text, *rules, *found)
    names = [*map(words.__getitem__, labels[:symbols].tolist())]
    spelt = Batch(names, names, ids[:options], offsets[: positions + 1])
    return Choices(spelt, costs[:options], lines[: pieces + 1]), places[:options], offered[:options]


@helper
def _prune(
    tokens: np.ndarray, entries: np.ndarray, doubtful: np.ndarray, odds: np.ndarray,
    first: np.ndarray, slots: np.ndarray, margin: float,
) -> int:  # fmt: skip
    """Rules spellings out, and moves the tokens still in doubt to the front. Returns how many."""
    kept = 0
    for number, at in enumerate(doubtful):
        row, best, likely = odds[number], 0, 0
        if first[at]:
            row[LOWER] = row[TITLE]
        for slot in range(len(row)):
            row[slot] = row[slot] if entries[tokens[at], slot] else np.inf
            best = slot if row[slot] < row[best] else best
        limit = row[best] + np.float32(margin)
        for slot in range(len(row)):
            likely += row[slot] < limit
            odds[kept, slot] = row[slot] if row[slot] < limit else np.inf
        slots[at], doubtful[kept] = best, at
        kept += likely > 1
    return kept


@kernel
def _offer(
    tokens: np.ndarray, bounds: np.ndarray, entries: np.ndarray, doubtful: np.ndarray,
    odds: np.ndarray, first: np.ndarray, slots: np.ndarray,
    share: float, novelty: float, margin: float, reach: int,
    ids: np.ndarray, costs: np.ndarray, places: np.ndarray, offered: np.ndarray,
    offsets: np.ndarray, lines: np.ndarray, numbers: np.ndarray, labels: np.ndarray,
) -> tuple[int, int, int, int]:  # fmt: skip
    count = _prune(tokens, entries, doubtful, odds, first, slots, margin)
    option, position, piece, symbols, line, done = 0, 0, 0, 1, 0, 0
    for number in range(count):
        doubt = doubtful[number]
        while bounds[line + 1] <= doubt:
            line += 1
        start = max(doubt - reach, bounds[line], done)
        piece += start > done or start == bounds[line]
        done = min(doubt + reach + 1, bounds[line + 1])
        if number + 1 < count:
            done = min(done, doubtful[number + 1])
        for at in range(start, done):
            token = tokens[u(at)]
            for slot in range(entries.shape[1]):
                against = odds[number, slot] if at == doubt else 0 if slot == slots[at] else np.inf
                if against < np.inf:
                    entry = entries[token, slot]
                    if not numbers[token, slot]:
                        numbers[token, slot], labels[symbols] = symbols, entry >> 1
                        symbols += 1
                    ids[option], places[option], offered[option] = numbers[token, slot], at, slot
                    costs[option] = share * against + novelty * (entry & 1) + _TIE * slot
                    option += 1
            position += 1
            offsets[position] = option
        lines[piece] = position
    return option, position, piece, symbols
