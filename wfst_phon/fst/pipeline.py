"""Chains of models, composed lazily. `Stage` has their methods."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import Contents, Saved, nest, unnest
from wfst_phon.fst.algebra import scaled
from wfst_phon.fst.expansion import inverted
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage


class _Part(NamedTuple):
    stage: Any
    inverted: bool = False
    weight: float = 1.0

    def machines(
        self,
        reads: list[str] | None = None,
        writes: list[str] | None = None,
        lines: Batch | None = None,
    ) -> list[Machine]:
        if self.stage.flexible:
            inputs, outputs = (writes, reads) if self.inverted else (reads, writes)
            # Without lines, each symbol by itself shows what the machine can read.
            lexicon = (
                None
                if self.inverted or lines is None
                else lines or Batch.whole(inputs or self.stage.inputs)
            )
            found = [Machine(self.stage.to_arrays(inputs=inputs, outputs=outputs, lexicon=lexicon))]
        else:
            found = self.stage.machines()
        if self.inverted:
            found = [inverted(machine) for machine in reversed(found)]
        return [scaled(machine, self.weight) for machine in found]


class Pipeline(Stage, Saved):
    """`Pipeline(a, b, c)`, or `a @ b @ c`, of models, machines and `pynini.Fst`s.

    Stages meet by the names of their symbols. Immutable and picklable.
    """

    kind = "pipeline"

    def __init__(self, *stages: Any) -> None:
        self._parts: list[_Part] = []
        for stage in stages:
            if isinstance(stage, Pipeline):
                self._parts += stage._parts
            elif isinstance(stage, _Part):
                self._parts.append(stage)
            elif isinstance(stage, Stage):
                self._parts.append(_Part(stage))
            elif hasattr(stage, "arc_type"):
                self._parts.append(_Part(Machine.from_fst(stage)))
            else:
                raise Error(f"a stage is a model or a pynini.Fst, not {type(stage).__name__}")
        if not self._parts:
            raise Error("a pipeline needs a stage")

    def invert(self) -> "Pipeline":
        return Pipeline(*(part._replace(inverted=not part.inverted) for part in self._parts[::-1]))

    def weighted(self, weight: float) -> "Pipeline":
        if not 0 <= weight < np.inf:
            raise Error(f"a stage's weight must be a number from 0 up, not {weight}")
        return Pipeline(*(part._replace(weight=part.weight * weight) for part in self._parts))

    def machines(self) -> list[Machine]:
        return list(self._machines)

    @cached_property
    def _machines(self) -> list[Machine]:
        return self.machines_for(None)

    def machines_for(self, lines: Batch | None) -> list[Machine]:
        """Given `lines`, an edit model that begins the chain keeps only their contexts."""
        found = [[] if part.stage.flexible else part.machines() for part in self._parts]
        for n, part in enumerate(self._parts):
            if part.stage.flexible:
                own = [part.stage.inputs, part.stage.outputs][:: -1 if part.inverted else 1]
                before = found[n - 1][-1] if n else None
                after = found[n + 1][0] if n + 1 < len(found) and found[n + 1] else None
                reads, writes = _fitted(own[0], before, "output"), _fitted(own[1], after, "input")
                if writes is not None and before is None:
                    # A symbol that it knows only as an output is priced, as in `find`, not copied.
                    reads = [*own[0], *({*own[1]} & {*writes})]
                found[n] = part.machines(reads, writes, None if n else lines)
        for n in range(1, len(found)):
            left, right = found[n - 1][-1], found[n][0]
            if left.tokens == right.tokens == "symbols":
                writes, reads = (
                    _known(self._parts[k], machine, side)
                    for k, machine, side in ((n - 1, left, "output"), (n, right, "input"))
                )
                if (
                    writes
                    and reads
                    and not {*writes} & {*reads}
                    and not (left.copies and right.copies)
                ):
                    raise Error(
                        f"stages {n} and {n + 1} share no symbols: one writes "
                        f"{' '.join(writes[:4])} and the next reads {' '.join(reads[:4])}; "
                        "check their order, and whether one should be inverted"
                    )
        return [machine for machines in found for machine in machines]

    def info(self) -> dict[str, Any]:
        facts = [machine.info() for machine in self._machines]
        sizes = {key: [fact[key] for fact in facts] for key in ("states", "arcs", "failure_arcs")}
        return {"kind": self.kind, "machines": len(facts), **sizes}

    def to_saved(self) -> Contents:
        parts = {str(n): machine.to_saved() for n, machine in enumerate(self._machines)}
        return nest({"machines": len(parts)}, {}, **parts)

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Pipeline":
        numbers = range(manifest["machines"])
        return cls(*(Machine.from_saved(*unnest(manifest, arrays, str(n))) for n in numbers))

    def __repr__(self) -> str:
        return f"<Pipeline: {len(self._parts)} stages>"


def _names(machine: Machine, side: str) -> list[str]:
    """The real symbols on one side's arcs."""
    number = int(side == "output")
    unknown = (
        machine.names[number][machine.unknown[number]] if machine.unknown[number] > 0 else None
    )
    return [name for name in machine.used(side) if name != unknown]


def _known(part: _Part, machine: Machine, side: str) -> list[str]:
    if not part.stage.flexible:
        return _names(machine, side)
    if part.stage.info().get("method") == "given costs":  # its default suits any symbol
        return []
    return list(part.stage.inputs if (side == "input") != part.inverted else part.stage.outputs)


def _fitted(own: tuple[str, ...], neighbour: Machine | None, side: str) -> list[str] | None:
    """The symbols that an edit model needs on the side where it meets `neighbour`."""
    if neighbour is None or neighbour.tokens != "symbols":
        return None
    unknown = neighbour.inputs[max(neighbour.unknown[0], 0)]
    is_open = neighbour.copies or unknown in neighbour.used(side)
    return [*_names(neighbour, side), *(own if is_open else ())]
