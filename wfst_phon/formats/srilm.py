"""SRILM's text, vocabulary, count and map files.

In all of them tokens are cut at ASCII white space, and blank lines and `##` lines vanish.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct_rows, offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import excerpt, log
from wfst_phon.core.files import FilePath, open_output
from wfst_phon.core.splitting import code_points
from wfst_phon.core.symbols import nfc
from wfst_phon.formats.numbers import number
from wfst_phon.formats.text import Block, read_blocks
from wfst_phon.formats.writer import format_rows

_TOKEN = re.compile(r"\S+", re.ASCII)
_COUNT = re.compile(r"\d+(\.0{1,2}|\.0{4,}|(\.\d+)?e\+?\d+)?", re.ASCII | re.IGNORECASE)
_OTHER_SPACES = (  # where Python splits, and SRILM does not
    "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)
_PIECE = 1 << 18


class Alternatives(NamedTuple):
    """Sets of candidates, each in code-point order."""

    options: Batch
    costs: np.ndarray  # beside `options.ids`


class Lines(NamedTuple):
    """The lines of a block that count."""

    tokens: Batch
    rows: np.ndarray  # where each is in the block
    escaped: dict[int, str]  # by row, the lines to pass through


def fold(text: str) -> str:
    """Lower-cases A to Z only."""
    return text.encode().lower().decode()


def parse_lines(block: Block, lower: bool = False, escape: str | None = None) -> Lines:
    block.check()
    text = fold(block.text) if lower else block.text
    points = code_points(text)
    ends = np.flatnonzero(points == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)

    def beginning(prefix: str) -> list[int]:
        rows = np.flatnonzero(points[starts] | 32 == ord(prefix[0]) | 32).tolist()
        return [row for row in rows if block.text.startswith(prefix, starts[row])]

    escaped = (
        {row: block.text[starts[row] : ends[row]] for row in beginning(escape)} if escape else {}
    )
    if spaces := [space for space in _OTHER_SPACES if space in text]:
        log.warning(
            f"{block.source}: U+{ord(spaces[0]):04X} is read as part of a word, not as a space"
        )
        tokens = Batch.of(map(_TOKEN.findall, text.split("\n")[:-1]))
    else:
        tokens = Batch.from_spans(points, starts, ends, "space")
    counted = tokens.lengths > 0
    counted[[*beginning("##"), *escaped]] = False
    rows = np.flatnonzero(counted)
    return Lines(tokens if counted.all() else tokens.take(rows).compact(), rows, escaped)


def read_text(path: FilePath, lower: bool = False) -> Batch:
    return _joined([parse_lines(block, lower).tokens for block in read_blocks(path)])


def read_vocabulary(path: FilePath, lower: bool = False) -> list[str]:
    return listed_words(read_text(path, lower))


def listed_words(lines: Iterable[list[str]]) -> list[str]:
    """The first token of each line. Of Kaldi's `words.txt`, not epsilon and the `#n` symbols."""
    rows = [*filter(None, lines)]
    if rows[:1] == [["<eps>", "0"]]:
        rows = [row for row in rows[1:] if not re.fullmatch(r"#\d+", row[0])]
    return [nfc(row[0]) for row in rows]


def read_counts(path: FilePath, lower: bool = False) -> tuple[Batch, np.ndarray]:
    """N-grams, and the count that ends each one's line."""
    batches, counts = [], [np.empty(0, np.int64)]
    for block in read_blocks(path):
        tokens, rows, _ = parse_lines(block, lower)
        last = tokens.offsets[1:] - 1
        counts.append(np.array([*map(_count, tokens.spellings)])[tokens.ids[last]])
        for row in np.flatnonzero((counts[-1] < 0) | (tokens.lengths < 2))[:1].tolist():
            raise block.error(
                rows[row],
                "expected words and then their count, a whole number, with spaces or tabs between; "
                f"not {excerpt(' '.join(tokens[row]))}",
            )
        ngrams = tokens.with_ids(np.delete(tokens.ids, last), offsets_of(tokens.lengths - 1))
        batches.append(ngrams.compact())
    return _joined(batches), np.concatenate(counts)


def _count(field: str) -> int:
    """Or -1. Three decimals are refused, since `1.000` may be a thousand."""
    value = float(field) if _COUNT.fullmatch(field) else 0.5
    return int(value) if value.is_integer() and value < 1e12 else -1


def write_counts(
    path: FilePath, words: list[str], ngrams: Sequence[np.ndarray], counts: np.ndarray
) -> None:
    """Each n-gram comes before its extensions. `ngrams` has a table of ids for each order."""
    table = np.concatenate([np.pad(t, [(0, 0), (0, len(ngrams) - t.shape[1])]) for t in ngrams])
    order = distinct_rows(table.T)[0]
    order = order[counts[order] > 0]
    with open_output(path) as out:
        for piece in np.array_split(order, len(order) // _PIECE + 1):
            rows = table[piece]
            ids, offsets = rows[rows > 0].astype(np.uint32), offsets_of((rows > 0).sum(1))
            blank = np.zeros(len(rows), np.bool_)
            out.write(format_rows([Batch(words, words, ids, offsets)], counts[piece], blank))


def read_map(path: FilePath, logs: bool = False) -> tuple[list[str], Alternatives]:
    """Each line's word, and its candidates. Each may have a probability, or its logarithm."""
    words, batches, costs = [], [], [np.empty(0)]
    for block in read_blocks(path):
        tokens, rows, _ = parse_lines(block)
        names, ids, starts = tokens.spellings, tokens.ids, tokens.offsets[:-1]
        line = np.repeat(np.arange(len(tokens)), tokens.lengths)
        places, weights = _weights(tokens, logs)
        for at in places[(weights > 1e30) | ((weights < 0) & (not logs))][:1]:
            message = f"{excerpt(names[ids[at]])} is not a probability; for logarithms, add -logmap"
            raise block.error(int(rows[line[at]]), message)
        cost = np.zeros(len(ids))
        with np.errstate(divide="ignore", over="ignore"):
            cost[places - 1] = -weights * math.log(10) if logs else -np.log(weights)
        kept = np.delete(np.arange(len(ids)), np.append(places, starts))
        rank = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        kept = kept[distinct_rows([line[kept], rank[ids[kept]]])[0]]
        offsets = offsets_of(np.bincount(line[kept], minlength=len(tokens)))
        words += [names[n] for n in ids[starts].tolist()]
        batches.append(tokens.with_ids(ids[kept], offsets))
        costs.append(cost[kept])
    return words, Alternatives(_joined(batches), np.concatenate(costs))


def _weights(tokens: Batch, logs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The places and values of the fields that weigh the candidate before them."""
    names, starts = tokens.spellings, tokens.offsets[:-1]
    numbers = np.array([number(name) if name[:1] in "+-.,0123456789" else np.nan for name in names])
    if logs:
        numbers[[name.lower() == "-inf" for name in names]] = -np.inf
    values = numbers[tokens.ids]
    for row in np.flatnonzero(~np.isnan(values[starts])).tolist():
        word, *fields = tokens[row]
        if word != word.upper():  # 1E5 and 1e5 are both spellings of the word 1e5
            for field in {field for field in fields if field.lower() == word}:
                values[starts[row] + 1 + fields.index(field)] = np.nan
    values[starts] = values[starts[tokens.lengths > 1] + 1] = np.nan
    # In a run of numbers, every second one is a candidate.
    places = np.arange(len(values))
    places = places[(places - np.maximum.accumulate(places * np.isnan(values))) % 2 == 1]
    return places, values[places]


def _joined(batches: list[Batch]) -> Batch:
    return batches[0] if len(batches) == 1 else Batch.concatenate(batches)
