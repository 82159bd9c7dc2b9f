"""Lines that are ready for a search, and the way back from its records to names and messages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.letters import unspell
from wfst_phon.fst.network import Network
from wfst_phon.search.cascade import DIVERGES, MAX_BYTES, TOO_LARGE, new_lines
from wfst_phon.search.cascade_records import FOUND, NEGATIVE_CYCLE, NO_PATH, Inputs

_CHUNK_OPTIONS = 1 << 15
_FAILURES = {
    NEGATIVE_CYCLE: "a cycle that reads nothing has a negative cost, so no path is best",
    TOO_LARGE: f"the search needs over {MAX_BYTES / 1e9:g} GB; cut the line, or narrow any --beam",
    DIVERGES: "the sum over paths is infinite, because a cycle that reads nothing is too cheap",
}


class Job(NamedTuple):
    given: Choices
    read: Choices  # the same, or spelt out for a grammar
    owners: np.ndarray | None  # then, the given position of each letter
    network: Network
    inputs: Inputs
    search: Any
    beam: float
    jobs: Jobs
    whole: np.ndarray  # the lines given as one unspaced word, whose answer is one too

    def parts(self, search: Callable[[np.ndarray], tuple]) -> Sequence[np.ndarray]:
        """Searches runs of lines on several threads, and joins the arrays that each run gives."""
        if len(self.given) == 1:
            return search(np.arange(1))
        work, size = np.diff(self.inputs.positions[self.inputs.lines]) + 1, _CHUNK_OPTIONS
        if len(self.network.machines) > 1 and self.jobs != 1:  # then a few lines may be long work
            size = min(size, int(work.sum()) // 16 + 500)
        runs = [np.arange(part.start, part.stop) for part in chunks(work, size)]
        return [*map(np.concatenate, zip(*ordered_map(search, runs, self.jobs), strict=True))]

    def span(self, rows: np.ndarray) -> slice:
        """The positions of a run of lines."""
        lines = self.inputs.lines
        return slice(lines[rows[0]], lines[rows[-1] + 1]) if len(rows) else slice(0, 0)

    def errors(self, lines: np.ndarray, keep_going: bool = False) -> list[Error]:
        """Why lines have no path. Raises the first, unless it is one to `keep_going` past."""
        errors = []
        for at in (lines["status"] != FOUND).nonzero()[0].tolist():
            row, status, reached = (int(lines[at][key]) for key in ("row", "status", "reached"))
            position, end = self.read.lines[row] + reached, self.read.lines[row + 1]
            message = _FAILURES.get(status, "no path ends where the line does")
            if status == NO_PATH and position < end:
                position = position if self.owners is None else self.owners[position]
                symbol = excerpt(" ".join(self.given.options[position]))
                message = f"no path reads {symbol}, symbol {position - self.given.lines[row] + 1}"
            errors.append(self.given.error(row, message))
            if not keep_going:
                raise errors[0]
        return errors

    def batch(self, symbols: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> Batch:
        """Numbered symbols with their names, as the answers to these lines."""
        names, options = self.network.names, self.read.options
        if len(symbols) < 100:
            used = sorted({0, *symbols.tolist()})
            ids = np.array(used, np.uint32).searchsorted(symbols)
        else:
            kinds, ids = distinct(np.append(np.uint32(0), symbols))
            used, ids = kinds.tolist(), ids[1:]
        size = len(names)
        spellings, forms = (
            [names[n] if n < size else own[n - size] for n in used]
            for own in (options.spellings, options.forms)
        )
        batch = Batch(spellings, forms, ids.astype(np.uint32), offsets_of(sizes))
        tokens = self.network.machines[-1].tokens
        return batch if tokens == "symbols" else unspell(batch, tokens, self.whole[rows].tolist())

    def lattice(self, within: float) -> FstArrays:
        """The first line's paths, of which any dearer than the best by `within` may be missing."""
        bests, _ = self.search.best(
            self.inputs, np.arange(1), self.beam, self.inputs.positions.copy()
        )
        self.errors(bests)
        record = new_lines(np.zeros(1), bests["beam"][0], bests["cost"][0] + within + 1e-4)
        arrays = self.search.lattice(self.inputs, record)
        self.errors(record)
        arcs, own = arrays.arcs, self.read.options
        arcs["input"] = np.append(0, own.ids)[arcs["input"]]
        names = [*self.network.names, *own.forms]
        outputs = {n: names[n] for n in distinct(arcs["output"])[0].tolist()}
        inputs = dict(enumerate(own.forms))
        return replace(arrays, input_symbols=inputs, output_symbols=outputs, unknown=-1)

    def copies(self, rows: np.ndarray) -> Batch:
        """These lines as they came, with the first of any alternatives."""
        given = self.given.take(rows)
        ids = given.options.ids[given.options.offsets[:-1]]
        return given.options.with_ids(ids[ids > 0], offsets_of(ids > 0)[given.lines])
