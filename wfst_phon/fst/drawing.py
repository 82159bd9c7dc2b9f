"""Pictures of machines, by Graphviz."""

import shutil
import subprocess
from collections import defaultdict
from html import escape
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.fst.letters import shown
from wfst_phon.fst.machine import Machine

MAX_ARCS = 5000
_LABELS_SHOWN = 12  # on the one line that stands for all arcs between two states


class Drawing(NamedTuple):
    dot: str

    @classmethod
    def of(cls, machine: Machine) -> "Drawing":
        own = machine.arrays
        if max(len(own.arcs), len(own.final)) > MAX_ARCS:
            raise Error(
                f"more than {MAX_ARCS:,} arcs would not be legible; draw one line's lattice"
            )
        inputs, outputs = (
            ["ε", *(shown(n, machine.tokens) for n in names[1:])] for names in machine.names
        )
        lines = [
            "digraph {",
            "rankdir=LR",
            "node [shape=circle]",
            "start [shape=point]",
            f"start -> {own.start}",
        ]
        for state in np.flatnonzero(own.final < np.inf).tolist():
            label = _label([f"{state}{_cost(own.final[state])}"])
            lines.append(f"{state} [shape=doublecircle label={label}]")
        between = defaultdict(list)
        for source, (a, b, weight, target) in zip(
            own.sources.tolist(), own.arcs.tolist(), strict=True
        ):
            pair = inputs[a] if inputs[a] == outputs[b] else f"{inputs[a]}:{outputs[b]}"
            between[source, target].append((weight, pair))
        for (source, target), arcs in between.items():
            rows = [pair + _cost(weight) for weight, pair in sorted(arcs)[:_LABELS_SHOWN]]
            rows += [f"and {len(arcs) - len(rows)} more"] * (len(arcs) > len(rows))
            lines.append(f"{source} -> {target} [label={_label(rows)}]")
        if own.failure is not None and own.failure_cost is not None:
            for state in np.flatnonzero(own.failure >= 0).tolist():
                label = _label([f"φ{_cost(own.failure_cost[state])}"])
                lines.append(f"{state} -> {own.failure[state]} [style=dashed label={label}]")
        return cls("\n".join([*lines, "}\n"]))

    def render(self, kind: str) -> bytes:
        """As "svg", "png" or "pdf"."""
        if shutil.which("dot") is None:
            raise Error("pictures need Graphviz's program `dot`; install it, or write a .dot file")
        done = subprocess.run(["dot", f"-T{kind}"], input=self.dot.encode(), capture_output=True)
        if done.returncode:
            raise Error(f"Graphviz failed: {done.stderr.decode(errors='replace')[:200]}")
        return done.stdout

    def __str__(self) -> str:
        return self.dot

    def _repr_svg_(self) -> str | None:
        return self.render("svg").decode() if shutil.which("dot") else None


def _cost(weight: float) -> str:
    return f"/{weight:.3g}" if weight else ""


def _label(rows: list[str]) -> str:
    """Graphviz reads both backslashes and entities within quotes."""
    safe = (escape(row, quote=False).replace("\\", "\\\\").replace('"', '\\"') for row in rows)
    return '"' + "\\n".join(safe) + '"'
