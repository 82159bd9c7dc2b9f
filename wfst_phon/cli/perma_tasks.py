"""PermA's four tasks, as calls on the library."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from wfst_phon.cli.alignment_text import Style
from wfst_phon.cli.streaming import Text, stream
from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import check_output, open_output
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import ordered_map
from wfst_phon.edit.alignment import Alignments
from wfst_phon.edit.arithmetic import Arithmetic
from wfst_phon.edit.finding import MAX_QUERY
from wfst_phon.edit.given import with_boundary
from wfst_phon.edit.model import EditModel
from wfst_phon.edit.perma import Counting, learn_costs, without_symbol
from wfst_phon.formats.costs import CostTable, read_cost_table, write_cost_table
from wfst_phon.formats.numbers import is_number
from wfst_phon.formats.pairs import PairLines, pair_blocks, parse_pairs
from wfst_phon.formats.text import Block, parse_sequences, read_blocks
from wfst_phon.lexicon.model import Lexicon

_MATCHES_HELD = 1_000_000


@dataclass(frozen=True)
class Tasks:
    """What the flags ask for. Each task prints to standard output."""

    source: str
    cost: str | None
    counting: Counting
    probabilities: bool
    arithmetic: Arithmetic
    default: float | None
    normalize: bool
    sides: str
    show_costs: bool
    boundary: str | None
    joker: str | None
    entries: str
    bound: float | None

    def train(self) -> None:
        if self.cost is not None and (is_number(self.cost) or Path(self.cost).exists()):
            log.warning(f"-cost {self.cost} gives the costs, so none are learned")
            self.apply()
        else:
            self._learn(self.cost, needed=True)

    def apply(self) -> None:
        if self.cost is None:
            self._learn(None, needed=False)
            return
        model, blocks = self._model(self._given()), pair_blocks(self.source)
        stream(lambda block: self._align(model, self._parse(block)), blocks, "-", None)

    def tapply(self) -> None:
        from wfst_phon.cli.timed_text import timed_text
        from wfst_phon.timed.alignment import align_timed
        from wfst_phon.timed.sources import paired_tiers

        text = self.source
        cuts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "+"]
        files = max(cuts, key=lambda names: sum(Path(name).exists() for name in names))
        model, pairs = self._model(self._given()), paired_tiers(*files)
        with open_output("-") as out:
            for name, (a, b) in pairs.items():
                found = align_timed(a, b, model)
                if self.normalize:
                    found = replace(found, costs=found.costs / max(len(a), 1))
                out.write(timed_text(found, name=name if len(pairs) > 1 else None))

    def find(self) -> None:
        model, lexicon = self._model(self._given()), Lexicon.read(self.entries, format="entries")
        style, limits = self._style, self.counting
        if lexicon.entries.first_row_with(style.gap) is not None:
            raise Error(f"{self.entries} holds the gap symbol {style.gap!r}; {style.remedy}")

        def answer(block: Block) -> tuple[int, Text]:
            lines = parse_sequences(block, "space", MAX_QUERY)
            style.check(Pairs(lines, lines, np.empty(0), block.source, block.first_line))
            queries = lines.take(np.flatnonzero(lines.lengths))
            bounds = np.full(len(queries), np.inf)
            if self.bound is not None:
                bounds = self.arithmetic.to_costs(self.bound * self._divisors(queries.lengths))
                bounds += 1e-6 * queries.lengths * self.arithmetic.product  # logarithms are rounded
            pairs = model.find_many(queries, lexicon, max_cost=bounds, jobs=1).pairs()
            near = np.abs(pairs.v.lengths - pairs.w.lengths) <= limits.max_difference
            found = model.align_many(pairs.take(np.flatnonzero(near)), jobs=1)
            if limits.max_gaps is not None:
                found = found.take(np.flatnonzero(found.longest_gaps() <= limits.max_gaps))
            return len(lines), self._text(found, np.zeros(len(found), np.bool_), whole=True)

        # A query may match the whole lexicon, and takes about ten characters.
        size = 10 * _MATCHES_HELD // len(lexicon) + 1 if self.bound is None else 1 << 11
        stream(answer, read_blocks(self.source, min(size, 1 << 14)), "-", None)

    def _learn(self, path: str | None, needed: bool) -> None:
        """Learns costs, writes them, and aligns the input by them."""
        parsed = list(ordered_map(self._parse, pair_blocks(self.source), None))
        pairs = without_symbol(Pairs.concatenate([p.pairs for p in parsed]), self.boundary)
        table = learn_costs(pairs, self.counting, probabilities=self.probabilities).table
        table = table._replace(default=self._default(table), match=None)
        symbols = {*pairs.v.forms[1:], *pairs.w.forms[1:]}
        try:
            if path is None and not Path(self.source).is_file():
                raise Error("the input is not a file, so its costs have no name; see -cost")
            path = path or f"{self.source}.cst"
            check_output(path, [self.source])
            before = Path(path).read_bytes() if Path(path).is_file() else None
            write_cost_table(with_boundary(table, self.boundary, symbols), path)
            if before and before != Path(path).read_bytes():  # they may have been edited by hand
                Path(f"{path}~").write_bytes(before)
                log.warning(f"{path} had other costs, which are kept in {path}~")
        except Error as error:
            if needed:
                raise
            log.warning(f"not saving the costs: {error}")
        model = self._model(table)
        stream(lambda lines: self._align(model, lines), parsed, "-", None)

    def _given(self) -> CostTable:
        if self.cost is None:
            return CostTable({})
        return (
            CostTable({}, float(self.cost)) if is_number(self.cost) else read_cost_table(self.cost)
        )

    def _default(self, table: CostTable) -> float:
        constant = self.cost is not None and is_number(self.cost)
        choices = None if constant else self.default, table.default, float(not self.probabilities)
        return next(value for value in choices if value is not None)

    def _model(self, table: CostTable) -> EditModel:
        default = self._default(table)
        match = next(
            cost for cost in (self.counting.match, table.match, default) if cost is not None
        )
        model = self.arithmetic.model(table.costs, default, match)
        return model.with_roles(joker=self.joker, boundary=self.boundary)

    @cached_property
    def _style(self) -> Style:
        remedy = "rename it, or use `wfst-phon align --gap`"
        return Style("tsv", "_", self.show_costs, False, self.sides, remedy=remedy)

    def _parse(self, block: Block) -> PairLines:
        lines = parse_pairs(block, "space")
        self._style.check(lines.pairs)
        return lines

    def _align(self, model: EditModel, lines: PairLines) -> tuple[int, Text]:
        return len(lines.pairs), self._text(model.align_many(lines.pairs, jobs=1), lines.blank)

    def _divisors(self, lengths: np.ndarray) -> np.ndarray:
        return np.maximum(lengths * self.normalize, 1)

    def _text(self, found: Alignments, blank: np.ndarray, whole: bool = False) -> Text:
        if not (whole or self.show_costs):
            return self._style.rows(found, None, blank)
        values = self.arithmetic.to_values(found.costs)
        values = values / self._divisors(found.pairs.v.lengths[found.rows])
        if not self.arithmetic.product:
            return self._style.rows(found, values, blank, whole)
        # Products are too small for a fixed number of decimals.
        lines = bytes(self._style.rows(found, None, blank, whole)).split(b"\n")
        rows = zip(lines, values.tolist(), strict=False)
        return b"".join(b"%b\t%.6g\n" % (line, value) if line else b"\n" for line, value in rows)
