"""How `decode` prints its outputs."""

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines
from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.formats.writer import format_rows
from wfst_phon.fst.decoder import Decoded


def best_text(lines: Batch, found: Decoded, first_line: int, form: str, with_costs: bool) -> Text:
    """One line for each of `lines`, of which the blank ones were not decoded."""
    blank = lines.lengths == 0
    lengths, costs = np.zeros(len(lines), np.int64), np.full(len(lines), np.inf)
    lengths[~blank], costs[~blank] = found.outputs.lengths, found.costs
    outputs = found.outputs.with_ids(found.outputs.ids, offsets_of(lengths))
    if form == "jsonl":
        return _records(first_line + np.arange(len(lines)), lines, outputs, costs)
    return format_rows([outputs], costs if with_costs else None, blank)


def ranked_text(lines: Batch, found: Decoded, numbers: np.ndarray, form: str) -> Text:
    inputs = lines.take(found.rows)
    if form == "jsonl":
        return _records(numbers[found.rows], inputs, found.outputs, found.costs)
    return format_rows([inputs, found.outputs], found.costs, np.zeros(len(found), np.bool_))


def _records(numbers: np.ndarray, inputs: Batch, outputs: Batch, costs: np.ndarray) -> Text:
    return json_lines(
        {"line": line, "input": v, "output": w, "cost": round(cost, 6) if cost < np.inf else None}
        for line, v, w, cost in zip(numbers.tolist(), inputs, outputs, costs.tolist(), strict=True)
    )
