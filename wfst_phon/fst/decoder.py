"""Decoding through a chain of machines, by either engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from wfst_phon.core.arrays import distinct, offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.checks import check_engine, check_top
from wfst_phon.core.choices import Choices, ChoicesLike, Line
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.fst import lattices
from wfst_phon.fst.letters import joined, shown, spell, unspell
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.referee import Referee
from wfst_phon.search.cascade import DIVERGES, MAX_BYTES, TOO_LARGE, new_lines
from wfst_phon.search.cascade_records import FOUND, NEGATIVE_CYCLE, NO_PATH, Inputs
from wfst_phon.search.chain import Link, build_chain

_CHUNK_OPTIONS = 1 << 15
_FAILURES = {
    NEGATIVE_CYCLE: "a cycle that reads nothing has a negative cost, so no path is best",
    TOO_LARGE: f"the search would take over {MAX_BYTES / 1e9:g} GB; set --beam, or cut the line",
    DIVERGES: "the sum over paths is infinite, because a cycle that reads nothing is too cheap",
}


class Hypothesis(NamedTuple):
    output: tuple[str, ...]
    cost: float

    def __str__(self) -> str:
        return " ".join(self.output)


@dataclass(frozen=True, eq=False)
class Decoded(Sequence[Hypothesis]):
    """Each line's best path, kept packed until one is asked for."""

    outputs: Batch
    costs: np.ndarray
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


class _Network:
    """Machines whose symbols are numbered in common, with the two engines that search them."""

    def __init__(self, machines: list[Machine]) -> None:
        self.machines = machines
        sides = (names[1:] for machine in machines for names in machine.names)
        self.names = ["", *dict.fromkeys(name for names in sides for name in names)]
        self.numbers = dict(zip(self.names, range(len(self.names)), strict=True))

    def number(self, names: Sequence[str]) -> np.ndarray:
        """Symbols by label or id. One that no machine knows is numbered past the vocabulary."""
        size, get = len(self.names), self.numbers.get
        return np.array([0, *(get(name, size + n) for n, name in enumerate(names[1:], 1))])

    @cached_property
    def native(self) -> lattices.Native:
        links = []
        for machine in self.machines:
            own, labels = machine.arrays, np.full(len(self.names), machine.unknown[0])
            labels[self.number(machine.inputs)] = np.arange(len(machine.inputs))
            failure, cost = (
                np.empty(0) if a is None else a for a in (own.failure, own.failure_cost)
            )
            symbols = self.number(machine.outputs)
            links.append(
                Link(
                    own.start,
                    own.final,
                    own.offsets,
                    own.arcs,
                    failure,
                    cost,
                    labels,
                    symbols,
                    machine.unknown,
                )
            )
        return lattices.Native(build_chain(links))

    @cached_property
    def openfst(self) -> Referee:
        return Referee(self.machines, self.names, self.numbers)


class _Job(NamedTuple):
    given: Choices
    read: Choices  # the same, or spelt out for a grammar
    owners: np.ndarray | None  # then, the given position of each letter
    network: _Network
    inputs: Inputs
    search: Any
    beam: float
    jobs: Jobs
    whole: np.ndarray  # the lines given as one unspaced word, whose answer is one too

    def parts(self) -> list[np.ndarray]:
        work = np.diff(self.inputs.positions[self.inputs.lines]) + 1
        return [np.arange(part.start, part.stop) for part in chunks(work, _CHUNK_OPTIONS)]

    def span(self, rows: np.ndarray) -> slice:
        """The positions of a run of lines."""
        return slice(*self.inputs.lines[[rows[0], rows[-1] + 1]]) if len(rows) else slice(0, 0)

    def errors(self, lines: np.ndarray, keep_going: bool = False) -> list[Error]:
        """Why lines have no path. Raises the first, unless it is one to `keep_going` past."""
        errors = []
        for row, status, reached in lines[lines["status"] != FOUND][
            ["row", "status", "reached"]
        ].tolist():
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

    def batch(self, symbols: np.ndarray, offsets: np.ndarray, rows: Any) -> Batch:
        """Numbered symbols with their names, as the answers to these lines."""
        names, options = self.network.names, self.read.options
        used, ids = distinct(np.append(np.uint32(0), symbols))
        known = [names[n] for n in used[used < len(names)].tolist()]
        copied = (used[len(known) :] - len(names)).tolist()
        spellings, forms = (
            known + [own[n] for n in copied] for own in (options.spellings, options.forms)
        )
        batch = Batch(spellings, forms, ids[1:].astype(np.uint32), offsets)
        tokens = self.network.machines[-1].tokens
        return batch if tokens == "symbols" else unspell(batch, tokens, self.whole[rows].tolist())


class Decoder:
    def __init__(self, machines: list[Machine]) -> None:
        self.machines = machines
        self._network = _Network(joined(machines))

    @cached_property
    def _before_open_stages(self) -> list["Decoder"]:
        """The parts of the chain that end in a grammar, where the next stage reads any symbol."""
        return [
            Decoder(self.machines[:n])
            for n, (left, right) in enumerate(pairwise(self.machines), 1)
            if left.tokens != "symbols" and right.unknown[0] > 0
        ]

    def reads(self, symbol: str) -> bool:
        """Whether some stage knows the symbol, or the first takes any text."""
        return self.machines[0].tokens != "symbols" or symbol in self._network.numbers

    def split_for(self, split: str) -> str:
        """A grammar that knows spaces needs them kept, so its input is cut only there."""
        return "space" if self.machines[0].tokens in ("bytes", "chars") else split

    def best(self, lines: ChoicesLike, *, keep_going: bool = False, **options: Any) -> Decoded:
        job = self._job(lines, **options)
        chosen = job.inputs.positions[:-1].copy()

        def search(rows: np.ndarray) -> Any:
            best = job.search.best(job.inputs, rows, job.beam, chosen)
            return best._replace(chosen=chosen[job.span(rows)])  # a worker has a copy of its own

        found = list(ordered_map(search, job.parts(), job.jobs))
        chosen = np.concatenate([part.chosen for part in found])
        records = np.concatenate([part.lines for part in found]) if found[1:] else found[0].lines
        errors = job.errors(records, keep_going)
        outputs = job.batch(
            np.concatenate([part.outputs for part in found]),
            offsets_of(records["size"]),
            slice(None),
        )
        if job.owners is not None:
            chosen = job.given.options.offsets[:-1]
        if errors:
            given = job.given.options
            ids = given.ids[given.offsets[:-1]]
            copies = given.with_ids(ids[ids > 0], offsets_of(ids > 0)[job.given.lines])
            rows = np.arange(len(records)) + len(records) * (records["status"] != FOUND)
            outputs = Batch.concatenate([outputs, copies]).take(rows)
        return Decoded(outputs, records["cost"].copy(), chosen, errors)

    def sums(
        self, lines: ChoicesLike, posteriors: bool, **options: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        job = self._job(lines, **options)
        shares = np.zeros(len(job.inputs.ids) * posteriors)

        def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            span, at = job.span(rows), job.inputs.positions
            lines = job.search.sums(job.inputs, rows, job.beam, shares)
            return lines, shares[at[span.start] : at[span.stop]]

        found = list(ordered_map(search, job.parts(), job.jobs))
        records, shares = map(np.concatenate, zip(*found, strict=True))
        job.errors(records)
        return records["cost"].copy(), shares if job.owners is None else np.ones(
            len(job.given.costs)
        )

    def top(
        self, lines: ChoicesLike, top: int, *, keep_going: bool = False, **options: Any
    ) -> list[list[Hypothesis]]:
        """A line without a path has no outputs, under `keep_going`."""
        check_top(top)
        job = self._job(lines, **options)
        best = self._bests(job, keep_going)
        ranked = [
            lattices.best_outputs(job.search, job.inputs, line, top)
            if line["status"] == FOUND
            else []
            for line in best
        ]
        paths = [path for some in ranked for path, _ in some]
        symbols = np.array([symbol for path in paths for symbol in path], np.uint32)
        rows = [row for row, some in enumerate(ranked) for _ in some]
        outputs = iter(job.batch(symbols, offsets_of(np.array([*map(len, paths)], np.int64)), rows))
        return [[Hypothesis(tuple(next(outputs)), cost) for _, cost in some] for some in ranked]

    def lattice_machine(self, line: Line, *, within: float = np.inf, **options: Any) -> Machine:
        job = self._job([line], **options)
        (best,) = self._bests(job, False)
        record = new_lines(np.zeros(1), best["beam"], best["cost"] + within + 1e-4)
        arrays = job.search.lattice(job.inputs, record)
        job.errors(record)
        arcs, own = arrays.arcs, job.read.options
        arcs["input"] = np.append(0, own.ids)[arcs["input"]]
        names = [*job.network.names, *own.forms]
        used = distinct(arcs["output"])[0].tolist()
        tables = [dict(enumerate(own.forms)), {n: names[n] for n in used}]
        tokens = [job.network.machines[end].tokens for end in (0, -1)]
        if tokens[0] != tokens[1]:  # then letters are shown as symbols
            for table, kind in zip(tables, tokens, strict=True):
                table |= {n: shown(name, kind) for n, name in table.items() if n}
        arrays = replace(arrays, input_symbols=tables[0], output_symbols=tables[1], unknown=-1)
        return Machine(arrays, tokens[0] if tokens[0] == tokens[1] else None)

    def lattice(
        self, line: Line, *, arc_type: str = "standard", within: float = np.inf, **options: Any
    ) -> Any:
        fst = self.lattice_machine(line, within=within, **options).to_fst().connect()
        return lattices.finished(fst, within, arc_type)

    def _bests(self, job: _Job, keep_going: bool) -> np.ndarray:
        chosen = job.inputs.positions[:-1].copy()
        records = job.search.best(job.inputs, np.arange(len(job.given)), job.beam, chosen).lines
        job.errors(records, keep_going)
        return records

    def _job(
        self,
        lines: ChoicesLike,
        *,
        split: str = "space",
        beam: float | None = None,
        engine: str = "native",
        jobs: Jobs = None,
    ) -> _Job:
        if beam is not None and not beam >= 0:
            raise Error(f"the beam must be a number from 0 up, not {beam}")
        tokens, network, owners = self.machines[0].tokens, self._network, None
        given = read = Choices.of(lines, self.split_for(split))
        whole = np.zeros(len(given), np.bool_)
        if tokens != "symbols":
            whole = (np.diff(given.lines) == 1) & (split == "space")
            if (
                (given.options.lengths != 1).any()
                or given.costs.any()
                or not given.options.ids.all()
            ):
                raise Error("alternatives need a first stage with symbol tables")
            letters, owners = spell(given.options.with_ids(given.options.ids, given.lines), tokens)
            read = Choices.of(letters)
        if len(network.machines) > len(self.machines):  # spellers must know this input's symbols
            strangers = {*given.options.forms[1:]}
            if tokens != "symbols":
                strangers |= {letter for symbol in strangers for letter in symbol}
            for decoder in self._before_open_stages:
                strangers |= {
                    *decoder.best(given, keep_going=True, beam=beam, jobs=1).outputs.forms[1:]
                }
            network = _Network(joined(self.machines, strangers))
        options = read.options
        inputs = Inputs(
            read.lines, options.offsets, options.ids, read.costs, network.number(options.forms)
        )
        search = getattr(network, check_engine(engine))
        if engine == "openfst":
            search = search.knowing(options.forms)
        return _Job(
            given,
            read,
            owners,
            network,
            inputs,
            search,
            np.inf if beam is None else beam,
            jobs,
            whole,
        )
