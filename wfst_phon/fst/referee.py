"""The cascade's questions answered by pynini alone: `--engine openfst`."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.backend import require_pynini
from wfst_phon.fst.engine import distances, total_cost
from wfst_phon.fst.expansion import expand
from wfst_phon.fst.machine import Machine
from wfst_phon.search.cascade import Best, Ranked, new_lines
from wfst_phon.search.cascade_records import FOUND, Inputs
from wfst_phon.search.cascade_top import RESULT


class Referee:
    """Stands in for `Cascade`, and ignores any beam. Labels are the chain's symbols."""

    def __init__(self, machines: list[Machine], names: list[str], numbers: dict[str, int]) -> None:
        self.machines, self.names, self.numbers = machines, names, numbers
        self._whole: dict[tuple[int, str], Any] = {}

    def knowing(self, forms: list[str]) -> "Referee":
        """With a batch's own symbols numbered after the vocabulary."""
        other = copy(self)
        other.names = self.names + forms
        other.numbers = {name: n for n, name in enumerate(forms, len(self.names))} | self.numbers
        return other

    def best(self, inputs: Inputs, rows: np.ndarray, beam: float, chosen: np.ndarray) -> Best:
        lines, outputs = new_lines(rows, np.inf), []
        for line in lines:
            lattice = self._search(inputs, line, "standard")
            if line["status"] == FOUND:
                path = require_pynini().shortestpath(lattice).paths()
                line["cost"], position = float(path.weight()), inputs.lines[line["row"]]
                for option, symbol in zip(path.ilabels(), path.olabels(), strict=True):
                    if option:
                        chosen[position], position = option - 1, position + 1
                        if symbol and symbol == inputs.symbols[inputs.ids[option - 1]]:
                            symbol = len(self.names) - len(inputs.symbols) + inputs.ids[option - 1]
                    if symbol:
                        outputs.append(symbol)
                        line["size"] += 1
        return Best(lines, np.array(outputs, np.uint32))

    def top(self, inputs: Inputs, rows: np.ndarray, beam: float, top: int) -> Ranked:
        lines, results, outputs = new_lines(rows, np.inf), [], []
        for line in lines:
            strings = self._search(inputs, line, "standard").project("output").rmepsilon()
            best = require_pynini().shortestpath(strings, nshortest=top, unique=True, delta=1e-9)
            paths, found = best.paths(), []
            while not paths.done():
                found.append((float(paths.weight()), [label for label in paths.olabels() if label]))
                paths.next()
            for cost, symbols in sorted(found):
                results.append((cost, line["row"], len(symbols)))
                outputs += symbols
        return Ranked(lines, np.array(results, RESULT), np.array(outputs, np.uint32))

    def sums(
        self, inputs: Inputs, rows: np.ndarray, beam: float, posteriors: np.ndarray
    ) -> np.ndarray:
        lines = new_lines(rows, np.inf)
        for line in lines:
            lattice = self._search(inputs, line, "log64")
            if line["status"] == FOUND:
                line["cost"] = total_cost(lattice)
                if len(posteriors):
                    arrays = FstArrays.from_fst(lattice)
                    before, after = (distances(lattice, reverse) for reverse in (False, True))
                    arcs, reads = arrays.arcs, arrays.arcs["input"] > 0
                    costs = before[arrays.sources] + arcs["weight"] + after[arcs["target"]]
                    np.add.at(
                        posteriors, arcs["input"][reads] - 1, np.exp(line["cost"] - costs[reads])
                    )
        return lines

    def lattice(self, inputs: Inputs, lines: np.ndarray) -> FstArrays:
        return FstArrays.from_fst(self._search(inputs, lines[0], "standard"))

    def _search(self, inputs: Inputs, line: Any, arc_type: str) -> Any:
        """A line's lattice. Sets its status and, if it has no path, how far paths reach."""
        first, last = inputs.lines[line["row"] : line["row"] + 2]
        bounds = inputs.positions[first : last + 1]
        arcs = np.zeros(bounds[-1] - bounds[0], arc_dtype(arc_type))
        options = np.arange(bounds[0], bounds[-1])
        arcs["input"], arcs["output"] = options + 1, inputs.symbols[inputs.ids[options]]
        arcs["weight"] = inputs.costs[options]
        arcs["target"] = np.repeat(np.arange(1, len(bounds)), np.diff(bounds))
        final = np.append(np.full(last - first, np.inf), 0)
        offsets = np.append(bounds, bounds[-1]) - bounds[0]
        lattice = FstArrays(0, final, offsets, arcs, arc_type=arc_type).to_fst()
        for number in range(len(self.machines)):
            machine = self._machine(number, lattice, arc_type)
            lattice = require_pynini().compose(lattice, machine, connect=False)
        trimmed = lattice.copy().connect()
        line["cost"] = np.inf
        if trimmed.num_states():
            line["status"] = FOUND
        else:
            furthest = FstArrays.from_fst(lattice).arcs["input"].max(initial=bounds[0])
            line["reached"] = np.searchsorted(bounds, furthest)
        return trimmed

    def _machine(self, number: int, lattice: Any, arc_type: str) -> Any:
        """A stage with ordinary arcs for the symbols that a lattice writes."""
        machine = self.machines[number]
        if machine.arrays.failure is not None or machine.unknown[0] > 0:
            at_hand = distinct(FstArrays.from_fst(lattice).arcs["output"])[0].tolist()
            symbols = [self.names[symbol] for symbol in at_hand if symbol]
            if machine.arrays.failure is not None or not {*symbols} <= {*machine.inputs}:
                return self._numbered(expand(machine, list(dict.fromkeys(symbols))), arc_type)
        if (number, arc_type) not in self._whole:
            self._whole[number, arc_type] = self._numbered(machine, arc_type)
        return self._whole[number, arc_type]

    def _numbered(self, machine: Machine, arc_type: str) -> Any:
        arcs = machine.arrays.arcs.astype(arc_dtype(arc_type))
        for side, names in zip(("input", "output"), machine.names, strict=True):
            arcs[side] = np.array([0, *(self.numbers[name] for name in names[1:])])[arcs[side]]
        bare = replace(machine.arrays, arcs=arcs, arc_type=arc_type).bare()
        return bare.to_fst().arcsort("ilabel")
