"""What every model can do as a machine: compose, decode, sample, draw and export."""

from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import ChoicesLike, Line
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import Jobs

if TYPE_CHECKING:
    from wfst_phon.fst.decoder import Decoded, Decoder, Hypothesis
    from wfst_phon.fst.machine import Machine
    from wfst_phon.fst.pipeline import Pipeline


class Stage:
    """A subclass supplies `to_arrays`, or `machines` if it is a chain of several.

    The decoding methods take lines as text, as lists of symbols, or as lists with `{symbol: cost}`
    for alternatives. They are exact, unless a `beam` drops the paths that fall so far behind.
    """

    # Whether it prices any symbol, and so takes on its neighbours' through `to_arrays`.
    flexible = False

    def machines(self) -> list["Machine"]:
        from wfst_phon.fst.machine import Machine

        return [Machine(self.to_arrays())]  # type: ignore[attr-defined]

    def exportable(self) -> "Stage":
        """What an export holds, unless it is to be exact."""
        return self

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

        return openfst((self if exact else self.exportable()).machines(), arc_type, exact).to_fst()

    def decode(
        self, line: Line, *, split: str = "space", beam: float | None = None, engine: str = "native"
    ) -> "Hypothesis":
        """The best path's output and cost. Raises `Error` if there is no path."""
        return self.decoder.one(line, split, beam, engine)

    def decode_many(
        self,
        lines: ChoicesLike,
        *,
        keep_going: bool = False,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> "Decoded":
        """With `keep_going`, a line without a path is copied, at an infinite cost."""
        return self.decoder.best(
            lines, keep_going=keep_going, split=split, beam=beam, engine=engine, jobs=jobs
        )

    def decode_top(
        self,
        line: Line,
        top: int,
        *,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
    ) -> list["Hypothesis"]:
        """The `top` best distinct outputs, each at the cost of its best path."""
        return self.decoder.one_top(line, top, split, beam, engine)

    def decode_top_many(
        self,
        lines: ChoicesLike,
        top: int,
        *,
        keep_going: bool = False,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> list[list["Hypothesis"]]:
        """`decode_top` for each line, with `keep_going` as in `decode_many`."""
        return self.decoder.top(
            lines, top, keep_going=keep_going, split=split, beam=beam, engine=engine, jobs=jobs
        ).by_line()

    def total_costs(
        self,
        lines: ChoicesLike,
        *,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> np.ndarray:
        """For each line, -log of the sum over all paths."""
        return self.decoder.sums(lines, False, split=split, beam=beam, engine=engine, jobs=jobs)[0]

    def posteriors(
        self,
        lines: ChoicesLike,
        *,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each line's total cost, and each alternative's probability, in the order given."""
        return self.decoder.sums(lines, True, split=split, beam=beam, engine=engine, jobs=jobs)

    def lattice(
        self,
        line: Line,
        *,
        within: float = np.inf,
        arc_type: str = "standard",
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
    ) -> Any:
        """A line's paths as a `pynini.Fst`: all, or those `within` that cost of the best."""
        from wfst_phon.fst.lattices import finished

        machine = self.decoder.lattice([line], within, split=split, beam=beam, engine=engine)
        return finished(machine.to_fst(), within, arc_type)

    def sample(
        self,
        count: int = 1,
        line: Line | None = None,
        *,
        seed: int = 0,
        split: str = "space",
        beam: float | None = None,
    ) -> list[Any]:
        """Random `(input, output)` pairs, each path by its weight; for one `line`, if given."""
        from wfst_phon.fst.sampling import sample_paths

        if not isinstance(count, Integral) or count < 0:
            raise Error(f"count must be a whole number, not {count!r}; the line comes second")
        if line is None:
            return sample_paths(self.to_machine(), count, seed)
        return self.decoder.sample([line], count, seed, split=split, beam=beam)

    def draw(self) -> Any:
        """A picture, as Graphviz text that Jupyter shows inline."""
        from wfst_phon.fst.drawing import Drawing

        return Drawing.of(self.to_machine())

    @cached_property
    def decoder(self) -> "Decoder":
        from wfst_phon.fst.decoder import Decoder
        from wfst_phon.fst.expansion import TooLarge

        try:
            return Decoder(self.machines())
        except TooLarge:  # a channel over many phones still fits for the lines at hand
            narrowed = _pipeline(self).machines_for
            return Decoder(narrowed(Batch.of([])), narrowed)


def _pipeline(*stages: Any) -> "Pipeline":
    from wfst_phon.fst.pipeline import Pipeline

    return Pipeline(*stages)
