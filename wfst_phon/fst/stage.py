"""What every model can do as a machine: compose, decode, sample, draw and export."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wfst_phon.core.choices import ChoicesLike, Line

if TYPE_CHECKING:
    from wfst_phon.fst.decoder import Decoded, Decoder, Hypothesis
    from wfst_phon.fst.machine import Machine
    from wfst_phon.fst.pipeline import Pipeline


class Stage:
    """A subclass supplies `to_arrays`, or `machines` if it is a chain of several.

    The decoding methods take lines as text, as lists of symbols, or as lists with `{symbol: cost}`
    for alternatives. Their options are `split`, `beam` (default: exact), `engine` and `jobs`.
    """

    # Whether it prices any symbol, and so takes on its neighbours' through `to_arrays`.
    flexible = False

    def machines(self) -> list["Machine"]:
        from wfst_phon.fst.machine import Machine

        return [Machine(self.to_arrays())]  # type: ignore[attr-defined]

    def __matmul__(self, other: Any) -> "Pipeline":
        return _pipeline(self, other)

    def __rmatmul__(self, other: Any) -> "Pipeline":
        return _pipeline(other, self)

    def invert(self) -> "Pipeline":
        """From outputs to inputs."""
        return _pipeline(self).invert()

    def weighted(self, weight: float) -> "Pipeline":
        """With every cost multiplied by `weight`."""
        return _pipeline(self).weighted(weight)

    def closure(self) -> "Machine":
        """Any number of its paths in a row; so a lexicon reads a string of words."""
        from wfst_phon.fst.algebra import repeated

        return repeated(self.to_machine())

    def to_machine(self) -> "Machine":
        """As one machine. A chain is composed by pynini, exactly."""
        from wfst_phon.fst.algebra import composed

        return composed(self.machines())

    def to_fst(self, *, arc_type: str = "standard", exact: bool = False) -> Any:
        """A `pynini.Fst`. Failure arcs are expanded if that is small, or with `exact` if possible.

        Otherwise they become epsilon arcs, with a notice.
        """
        from wfst_phon.fst.targets import openfst

        return openfst(self.machines(), arc_type, exact).to_fst()

    def decode(self, line: Line, **options: Any) -> "Hypothesis":
        """The best path's output and cost. Raises `Error` if there is no path."""
        return self.decode_many([line], **options)[0]

    def decode_many(self, lines: ChoicesLike, **options: Any) -> "Decoded":
        """With `keep_going=True`, a line without a path is copied, at an infinite cost."""
        return self.decoder.best(lines, **options)

    def decode_top(self, line: Line, top: int, **options: Any) -> list["Hypothesis"]:
        """The `top` best distinct outputs, each at the cost of its best path."""
        return self.decode_top_many([line], top, **options)[0]

    def decode_top_many(
        self, lines: ChoicesLike, top: int, **options: Any
    ) -> list[list["Hypothesis"]]:
        return self.decoder.top(lines, top, **options)

    def total_costs(self, lines: ChoicesLike, **options: Any) -> np.ndarray:
        """For each line, -log of the sum over all paths."""
        return self.decoder.sums(lines, False, **options)[0]

    def posteriors(self, lines: ChoicesLike, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each line's total cost, and each alternative's probability, in the order given."""
        return self.decoder.sums(lines, True, **options)

    def lattice(self, line: Line, **options: Any) -> Any:
        """All paths for a line as a `pynini.Fst`; with `within=C`, those within C of the best."""
        return self.decoder.lattice(line, **options)

    def sample(
        self, count: int = 1, line: Line | None = None, *, seed: int = 0, **options: Any
    ) -> list[Any]:
        """Random `(input, output)` pairs, each path by its weight; for one `line`, if given."""
        from wfst_phon.fst.sampling import sample_paths

        machine = (
            self.to_machine() if line is None else self.decoder.lattice_machine(line, **options)
        )
        return sample_paths(machine, count, seed)

    def draw(self) -> Any:
        """A picture, as Graphviz text that Jupyter shows inline."""
        from wfst_phon.fst.drawing import Drawing

        return Drawing.of(self.to_machine())

    @cached_property
    def decoder(self) -> "Decoder":
        from wfst_phon.fst.decoder import Decoder

        return Decoder(self.machines())


def _pipeline(*stages: Any) -> "Pipeline":
    from wfst_phon.fst.pipeline import Pipeline

    return Pipeline(*stages)
