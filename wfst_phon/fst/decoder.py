"""Decoding through a chain of machines, by either engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import ranks
from wfst_phon.core.batch import Batch, forms_of
from wfst_phon.core.checks import check_engine, check_top
from wfst_phon.core.choices import Choices, ChoicesLike, Line
from wfst_phon.core.compounds import KnownPhones
from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.splitting import symbols_of
from wfst_phon.fst.job import Job
from wfst_phon.fst.joining import joined, spellable
from wfst_phon.fst.letters import shown, spell, spell_one, unspell_one
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.network import Network
from wfst_phon.fst.sampling import sample_paths
from wfst_phon.fst.written import written_words
from wfst_phon.search.cascade_records import FOUND, Inputs
from wfst_phon.search.cascade_short import MAX_LENGTH, ShortLines


class Hypothesis(NamedTuple):
    output: tuple[str, ...]
    cost: float

    def __str__(self) -> str:
        return " ".join(self.output)


@dataclass(frozen=True, eq=False)
class Decoded(Sequence[Hypothesis]):
    """Paths' outputs and costs, kept packed until one is asked for."""

    outputs: Batch
    costs: np.ndarray
    rows: np.ndarray  # the line that each answers
    chosen: np.ndarray  # for each position of the input, the place of its option in `options.ids`
    errors: list[Error]  # why lines were copied under `keep_going`

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return Hypothesis(tuple(self.outputs[index]), float(self.costs[index]))

    def __iter__(self) -> Iterator[Hypothesis]:
        return map(Hypothesis, map(tuple, self.outputs), self.costs.tolist())

    def by_line(self) -> list[list[Hypothesis]]:
        paths, starts = list(self), np.flatnonzero(ranks(self.rows) == 0).tolist()
        return [paths[start:end] for start, end in pairwise([*starts, len(paths)])]


class Decoder:
    def __init__(
        self, machines: list[Machine], narrowed: Callable[[Batch], list[Machine]] | None = None
    ) -> None:
        """`narrowed` makes the machines for some lines, where those for all would be too large."""
        self.machines, self.narrowed = machines, narrowed
        self._network = Network(joined(machines, written={}))
        # The last network that some lines needed. It is replaced whole, as threads share it.
        self._last: tuple[object, Network] = None, self._network
        self._reads, self._writes = machines[0].tokens, machines[-1].tokens
        self._open = {  # the stages that read any word from a grammar, with the chain before each
            n: (Decoder(machines[:n]), {*right.used("input")})
            for n, (left, right) in enumerate(pairwise(machines), 1)
            if left.tokens != "symbols" == right.tokens and right.unknown[0] > 0
        }
        self.rebuilds = len(self._network.machines) > len(machines)  # perhaps, for some lines
        self._spellable = spellable(machines) if self.rebuilds else None
        self._idle: list[ShortLines] = []  # a thread takes one, and puts it back

    def __reduce__(self) -> tuple:
        return Decoder, (self.machines, self.narrowed)

    def reads(self, symbol: str) -> bool:
        """Whether some stage knows the symbol, or the first takes any text."""
        return self._reads != "symbols" or symbol in self._network.numbers

    def split_for(self, split: str) -> str:
        """A grammar that knows spaces needs them kept, so its input is cut only there."""
        return "space" if self._reads in ("bytes", "chars") else split

    def one(self, line: Line, split: str, beam: float | None, engine: str) -> Hypothesis:
        """What `best` gives for one line, by a shorter way if the line is a plain one."""
        found = engine == "native" and self._short(line, split, _width(beam), None)
        return (found or self.best([line], split=split, beam=beam, engine=engine))[0]

    def one_top(
        self, line: Line, top: int, split: str, beam: float | None, engine: str
    ) -> list[Hypothesis]:
        found = engine == "native" and self._short(line, split, _width(beam), check_top(top))
        return found or list(self.top([line], top, split=split, beam=beam, engine=engine))

    def best(self, lines: ChoicesLike, *, keep_going: bool = False, **options: Any) -> Decoded:
        job = self._job(lines, **options)
        chosen = job.inputs.positions[:-1].copy()

        def search(rows: np.ndarray) -> tuple:
            best = job.search.best(job.inputs, rows, job.beam, chosen)
            return *best, chosen[job.span(rows)]  # a worker has a copy of its own

        records, symbols, options_taken = job.parts(search)
        if job.owners is not None:
            options_taken = job.given.options.offsets[:-1]
        return _decoded(job, records, records, symbols, options_taken, keep_going)

    def top(
        self, lines: ChoicesLike, top: int, *, keep_going: bool = False, **options: Any
    ) -> Decoded:
        """Up to `top` answers for each line, in order."""
        check_top(top)
        job = self._job(lines, **options)
        records, paths, symbols = job.parts(
            lambda rows: job.search.top(job.inputs, rows, job.beam, top)
        )
        return _decoded(job, records, paths, symbols, np.empty(0, np.int64), keep_going)

    def sums(
        self, lines: ChoicesLike, posteriors: bool, **options: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        job = self._job(lines, **options)
        shares = np.zeros(len(job.inputs.ids) * posteriors)

        def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            span, at = job.span(rows), job.inputs.positions
            lines = job.search.sums(job.inputs, rows, job.beam, shares)
            return lines, shares[at[span.start] : at[span.stop]]

        records, found = job.parts(search)
        job.errors(records)
        found = found if job.owners is None else np.ones_like(job.given.costs)
        return records["cost"].copy(), found

    def lattice(self, line: ChoicesLike, within: float, **options: Any) -> Machine:
        """For one line. If the two ends have different tokens, letters are shown as symbols."""
        arrays = self._job(line, **options).lattice(within)
        if self._reads == self._writes:
            return Machine(arrays, self._reads)
        reads, writes = (
            {n: shown(name, tokens) for n, name in (table or {}).items() if n}
            for table, tokens in (
                (arrays.input_symbols, self._reads),
                (arrays.output_symbols, self._writes),
            )
        )
        return Machine(replace(arrays, input_symbols=reads, output_symbols=writes))

    def sample(self, line: ChoicesLike, count: int, seed: int, **options: Any) -> list[Any]:
        """Random paths for one line, each as its input and its output."""
        job = self._job(line, **options)
        paths = sample_paths(Machine(job.lattice(np.inf)), count, seed)
        whole, given = bool(job.whole[0]), tuple(job.copies(np.arange(1))[0])
        if self._writes != "symbols":
            paths = [(v, tuple(unspell_one([*w], self._writes, whole))) for v, w in paths]
        has_choices = len(job.given.costs) > len(given)
        return paths if has_choices else [(given, w) for _, w in paths]

    def _short(self, line: Any, split: str, beam: float, top: int | None) -> list[Hypothesis]:
        """Nothing where the general search is needed, if only to explain what is wrong."""
        mode, network = self.split_for(split), self._network
        given = read = symbols_of(line, mode) if isinstance(line, str) else line
        if self.narrowed or not isinstance(given, list | tuple) or "" in given:
            return []
        if mode == "ipa" and self._phones.matter:
            return []
        try:
            forms = forms_of(given, mode)
        except TypeError:
            return []
        if self.rebuilds and (self._open or self._is_loose(split) or self._strangers(forms)):
            return []
        if self._reads != "symbols":
            read = forms = spell_one(forms, self._reads)
        if len(forms) > MAX_LENGTH:
            return []
        try:
            short = self._idle.pop()
        except IndexError:
            short = ShortLines(network.native, beam, top)
        if short.settings != (beam, top):
            short = ShortLines(network.native, beam, top)
        names, size = network.names, len(network.names)
        paths = short.paths([*map(network.numbers.get, forms, count(size + 1))])
        self._idle.append(short)
        found = []
        for symbols, cost in paths:
            output = [names[n] if n < size else read[n - size - 1] for n in symbols]
            if self._writes != "symbols":
                whole = self._reads != "symbols" and len(given) == 1 and split == "space"
                output = unspell_one(output, self._writes, whole)
            found.append(Hypothesis(tuple(output), cost))
        return found

    def _strangers(self, forms: list[str]) -> set[str]:
        """Those that may reach a speller which has no arcs for them."""
        if self._spellable is None:
            return set()
        return {*forms} - self._spellable

    def _is_loose(self, split: str) -> bool:
        """Whether the text is to be cut only after the grammar that begins the chain."""
        return split != self.split_for(split) and self.rebuilds

    def _network_for(self, given: Choices, split: str, beam: float | None) -> Network:
        if self.narrowed:
            if given.has_alternatives():
                raise Error("a first stage with this many contexts cannot take alternatives")
            narrow = Decoder(self.narrowed(given.symbols()))
            return narrow._network_for(given, split, beam)
        strangers, loose = self._strangers(given.options.forms[1:]), self._is_loose(split)
        written = {}
        for n, (before, known) in self._open.items():
            written[n] = written_words(before._job(given, split=split, beam=beam), loose) - known
        if not (strangers or loose or any(written.values())):
            return self._network
        wanted, last = (strangers, written, loose), self._last
        if last[0] != wanted:
            last = self._last = wanted, Network(joined(self.machines, *wanted))
        return last[1]

    def _choices(self, lines: ChoicesLike, split: str) -> Choices:
        """With unspaced IPA cut into the phones that the first stage reads."""
        given = Choices.of(lines, split)
        if not given.options.from_ipa:
            return given
        words = self._phones.read(given.symbols())
        return Choices.of(words).placed(given.source, given.line_numbers)

    @cached_property
    def _phones(self) -> KnownPhones:
        return KnownPhones(self.machines[0].inputs[1:] if self._reads == "symbols" else ())

    def _job(
        self,
        lines: ChoicesLike,
        *,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> Job:
        given = read = self._choices(lines, self.split_for(split))
        whole, owners = np.zeros(len(given), np.bool_), None
        if self._reads != "symbols":
            whole = (np.diff(given.lines) == 1) & (split == "space")
            if given.has_alternatives() or given.costs.any():
                raise Error("alternatives need a first stage with symbol tables")
            letters, owners = spell(given.symbols(), self._reads)
            read = Choices.of(letters)
        network, own = self._network_for(given, split, beam), read.options
        symbols = np.array(network.number(own.forms))
        inputs = Inputs(read.lines, own.offsets, own.ids, read.costs, symbols)
        search = getattr(network, check_engine(engine))
        if engine == "openfst":
            search = search.knowing(own.forms)
        return Job(given, read, owners, network, inputs, search, _width(beam), jobs, whole)


def _width(beam: float | None) -> float:
    if beam is not None and not beam >= 0:
        raise Error(f"the beam must be a number from 0 up, not {beam}")
    return np.inf if beam is None else beam


def _decoded(
    job: Job,
    lines: np.ndarray,
    paths: np.ndarray,
    symbols: np.ndarray,
    chosen: np.ndarray,
    keep_going: bool,
) -> Decoded:
    """From records of how the lines ended, and of the paths, with their outputs end to end."""
    errors = job.errors(lines, keep_going)
    rows, costs = paths["row"].copy(), paths["cost"].copy()
    outputs = job.batch(symbols, paths["size"], rows)
    if errors:
        (failed,) = np.nonzero(lines["status"] != FOUND)
        kept = np.append(lines["status"][rows] == FOUND, np.ones(len(failed), np.bool_))
        rows, costs = np.append(rows, failed), np.append(costs, np.full(len(failed), np.inf))
        order = np.flatnonzero(kept)[np.argsort(rows[kept], kind="stable")]
        outputs = Batch.concatenate([outputs, job.copies(failed)]).take(order)
        rows, costs = rows[order], costs[order]
    return Decoded(outputs, costs, rows, chosen, errors)
