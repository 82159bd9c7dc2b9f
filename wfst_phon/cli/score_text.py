"""What `score` prints for a block of sentences."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines, text_lines
from wfst_phon.core.batch import Batch
from wfst_phon.formats.text import Block, parse_sequences
from wfst_phon.formats.writer import format_cost, format_rows
from wfst_phon.ngram.model import NgramModel
from wfst_phon.ngram.scores import Perplexity, WordScores
from wfst_phon.ngram.vocabulary import with_tags


def answer(
    model: NgramModel, split: str, form: str, engine: str, block: Block
) -> tuple[int, Text, Perplexity]:
    # Past the first block, which gets the notices, plain text needs no symbols of its own.
    plain = (split, form, engine) == ("space", "tsv", "native") and "\t" not in block.text
    if plain and block.first_line > 1:
        lines = block.lines()
        scores = model.word_scores(lines)
        blank = np.diff(scores.offsets) == 2
        blank[blank] = [not lines[row].strip() for row in np.flatnonzero(blank).tolist()]
    else:
        known = model.vocabulary.ids.__contains__
        batch = model.words_in(parse_sequences(block, split, known=known))
        scores, blank = model.word_scores(batch), batch.lengths == 0
    costs = scores.totals() if engine == "native" else model.score_many(batch, engine=engine)
    if form == "jsonl":
        rows = zip(blank.tolist(), costs.tolist(), _records(batch, scores), strict=True)
        text: Text = json_lines({} if no else {"cost": cost, **more} for no, cost, more in rows)
    elif np.abs(costs).max() < 1e12:
        text = format_rows([], costs, blank)
    else:
        text = text_lines("" if no else format_cost(c) for no, c in zip(blank, costs, strict=True))
    return len(blank), text, scores.perplexity()


def _records(batch: Batch, scores: WordScores) -> Iterator[dict[str, Any]]:
    """For each sentence, lists that leave out the opening tag."""
    columns = {"costs": scores.costs, "ngrams": scores.lengths, "unknown": scores.is_unknown}
    lists = {name: column.tolist() for name, column in columns.items()}
    for words, (a, b) in zip(with_tags(batch), pairwise(scores.offsets.tolist()), strict=True):
        yield {"words": words[1:], **{name: own[a + 1 : b] for name, own in lists.items()}}
