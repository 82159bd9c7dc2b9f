"""How `find` prints its matches."""

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines
from wfst_phon.core.batch import Batch
from wfst_phon.edit.alignment import Alignments
from wfst_phon.edit.matches import Matches
from wfst_phon.formats.text import Block
from wfst_phon.formats.writer import format_rows


def match_text(
    found: Matches, aligned: Alignments | None, block: Block, rows: np.ndarray, form: str, gap: str
) -> Text:
    """`rows` gives each query's place in the block."""
    pairs, rows = found.pairs(), rows[found.rows]
    query_first = slice(None, None, -1 if found.invert else 1)
    sides = [pairs.v, pairs.w][query_first]
    names = found.lexicon.words
    words = None if names is None else [names[entry] for entry in found.entries.tolist()]
    if form == "jsonl":
        columns = {
            "line": (rows + block.first_line).tolist(),
            "query": sides[0],
            "entry": sides[1],
            "cost": found.costs.round(6).tolist(),
            "word": words,
            "links": aligned and [[link[query_first] for link in a.links] for a in aligned],
        }
        given = {name: column for name, column in columns.items() if column is not None}
        return json_lines(
            dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)
        )
    if aligned is not None:
        for row in {side.first_row_with(gap) for side in sides} - {None}:
            raise block.error(
                rows[row], f"a match holds the gap symbol {gap!r}; choose another with --gap"
            )
        sides = list(aligned.padded())[query_first]
    after = [] if words is None else [Batch.whole(words)]
    return format_rows(sides, found.costs, np.zeros(len(rows), np.bool_), gap, after)
