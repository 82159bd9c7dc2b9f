"""The ways in which commands print alignments."""

import shutil
from dataclasses import dataclass

import numpy as np

from wfst_phon.cli.streaming import Text, json_lines
from wfst_phon.core.pairs import Pairs
from wfst_phon.edit.alignment import Alignments
from wfst_phon.formats.writer import format_cost, format_rows


@dataclass(frozen=True)
class Style:
    form: str
    gap: str
    costs: bool
    ranked: bool  # several answers to a line, so blank lines need none
    sides: str = "vw"  # which of them show the alignment
    normalize: bool = False
    remedy: str = "choose another with --gap"

    def check(self, pairs: Pairs) -> None:
        """Refuses data that could not be told from padding."""
        rows = [side.first_row_with(self.gap) for side in (pairs.v, pairs.w)]
        if self.form != "jsonl" and rows != [None, None]:
            raise pairs.error(
                min(row for row in rows if row is not None),
                f"the data hold the gap symbol {self.gap!r}; {self.remedy}",
            )
        if self.form == "tsv" and self.sides != "vw":
            side = pairs.v if self.sides == "v" else pairs.w
            for symbol in side.spellings:
                row = side.first_row_with(symbol) if "+" in symbol and symbol != "+" else None
                if row is not None:
                    raise pairs.error(row, f"{symbol!r} looks like joined symbols; use style vw")

    def rows(
        self, found: Alignments, costs: np.ndarray | None, blank: np.ndarray, whole: bool = False
    ) -> Text:
        """Both sides in this style. With `whole`, both as given, and then what the style adds."""
        pairs, padded = found.pairs, found.padded()
        if self.sides == "vw" and not whole:
            return format_rows(padded, costs, blank, self.gap)
        columns = [side.take(found.rows) for side in (pairs.v, pairs.w)]
        if self.sides == "vw":
            return format_rows([*columns, *padded], costs, blank, self.gap)
        side = "vw".index(self.sides)
        place = 2 if whole else side
        columns[place : place + 1] = [padded[side]]
        return format_rows(columns, costs, blank, self.gap, joins=(place, found.joins(self.sides)))

    def text(self, found: Alignments, blank: np.ndarray) -> Text:
        """`blank` marks the pairs that stand for blank lines."""
        if self.ranked:
            found = found.take(np.flatnonzero(~blank[found.rows]))
        blank = blank[found.rows]
        if self.normalize:
            costs = found.costs / found.pairs.v.lengths[found.rows].clip(1)
            found = Alignments(found.pairs, found.paths._replace(costs=costs))
        if self.form == "tsv":
            return self.rows(found, found.costs if self.costs else None, blank)
        if self.form == "jsonl":
            lines = (found.rows + found.pairs.first_line).tolist()
            return json_lines(
                {"line": line, "links": links, "cost": None if empty else round(cost, 6)}
                for line, (links, cost), empty in zip(lines, found, blank.tolist(), strict=True)
            )
        width = shutil.get_terminal_size((100, 24)).columns
        return "".join(
            alignment.view(self.gap, width)
            + (f"\ncost {format_cost(alignment.cost)}\n\n" if self.costs else "\n\n")
            for alignment, empty in zip(found, blank.tolist(), strict=True)
            if not empty
        ).encode()
