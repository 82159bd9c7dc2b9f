"""How `decode` prints its outputs."""

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines, text_lines
from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.formats.writer import format_cost, format_rows
from wfst_phon.fst.decoder import Decoded, Hypothesis


def best_text(lines: Batch, found: Decoded, first_line: int, form: str, with_costs: bool) -> Text:
    """One line for each of `lines`, of which the blank ones were not decoded."""
    blank = lines.lengths == 0
    lengths, costs = np.zeros(len(lines), np.int64), np.full(len(lines), np.inf)
    lengths[~blank], costs[~blank] = found.outputs.lengths, found.costs
    outputs = found.outputs.with_ids(found.outputs.ids, offsets_of(lengths))
    if form == "jsonl":
        rows = enumerate(zip(lines, outputs, costs.tolist(), strict=True), first_line)
        return json_lines(_record(line, v, w, cost) for line, (v, w, cost) in rows)
    if with_costs and found.errors:
        texts = (
            f"{' '.join(w)}\t{format_cost(cost)}" for w, cost in zip(outputs, costs, strict=True)
        )
        return text_lines("" if empty else text for text, empty in zip(texts, blank, strict=True))
    return format_rows([outputs], np.where(blank, 0, costs) if with_costs else None, blank)


def ranked_text(
    lines: Batch, ranked: list[list[Hypothesis]], numbers: np.ndarray, form: str
) -> Text:
    rows = [
        (line, v, w, cost)
        for line, v, found in zip(numbers.tolist(), lines, ranked, strict=True)
        for w, cost in found or [Hypothesis(tuple(v), np.inf)]
    ]
    if form == "jsonl":
        return json_lines(_record(*row) for row in rows)
    return text_lines(
        f"{' '.join(v)}\t{' '.join(w)}\t{format_cost(cost)}" for _, v, w, cost in rows
    )


def _record(line: int, v: object, w: object, cost: float) -> dict[str, object]:
    return {
        "line": line,
        "input": v,
        "output": w,
        "cost": round(cost, 6) if cost < np.inf else None,
    }
