"""What the punctuator and the truecaser share: their parts, their search and their results."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import as_file, files
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import Contents, Saved, nest, unnest
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.pipeline import Stage
from wfst_phon.loading import load
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore.evidence import Evidence
from wfst_phon.restore.storage import packed_lm, unpacked_lm
from wfst_phon.restore.tokens import Lines, Orthography, chunked
from wfst_phon.restore.tuning import check_method

UNLIKELY = 6.5  # evidence rules out an alternative that it finds e^6.5 times less likely

_CHUNK_TOKENS = 1 << 18


class Choice(NamedTuple):
    word: str  # as it was given
    choice: str  # the mark after it, or its spelling
    confidence: float  # the posterior probability of that choice


class Restored(NamedTuple):
    text: str
    choices: list[Choice]


class Found(NamedTuple):
    """The results for a batch of lines."""

    text: str  # a line feed ends each line
    words: Batch
    choices: Batch  # beside `words`
    confidences: np.ndarray  # the same, if they were asked for

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def records(self) -> Iterator[Restored]:
        shares = np.round(self.confidences, 4).tolist()
        spans = pairwise(self.words.offsets.tolist())
        for text, words, choices, (start, end) in zip(
            self.lines(), self.words, self.choices, spans, strict=True
        ):
            yield Restored(text, [*map(Choice, words, choices, shares[start:end])])


class Search(NamedTuple):
    posterior: bool = False
    confidences: bool = False
    engine: str = "native"


@dataclass(frozen=True, eq=False, repr=False)
class Restorer(Stage, Saved):
    method: str
    orthography: Orthography
    lm: NgramModel
    evidence: tuple[Evidence, ...]  # one for each kind of input, or none
    weights: dict[str, tuple[float, ...]]  # by way of decoding: the evidence's share, and others
    facts: dict[str, Any]  # about its training

    @classmethod
    def english(cls) -> Self:
        """The packaged model, for everyday sentences and formal speeches."""
        return packaged(cls.kind)

    def without_evidence(self) -> Self:
        """The finite-state part alone, which is what `decode` and `export` use."""
        return replace(self, method="ngram", evidence=()) if self.evidence else self

    @abstractmethod
    def run(self, lines: Lines, *, confidences: bool = False) -> Found:
        """Restores a batch on one thread."""

    def explain(self, text: str, **options: Any) -> Restored:
        """One line's result, with the choice made at each word and its probability."""
        return next(self.run([text], confidences=True, **options).records())

    def _run_many(self, lines: Lines, jobs: Jobs, options: dict[str, Any]) -> list[str]:
        batch = chunked(lines)
        parts = chunks(batch.lengths + 1, _CHUNK_TOKENS)

        def work(part: slice) -> list[str]:
            some = batch.take(np.arange(part.start, part.stop)).compact() if parts[1:] else batch
            return self.run(some, **options).lines()

        return [line for found in ordered_map(work, parts, jobs) for line in found]

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "method": self.method,
            "order": self.lm.order,
            "ngrams": self.lm.info()["ngrams"],
            "evidence_weights": sum(part.table.size for part in self.evidence),
            **self.facts,
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.method}, order {self.lm.order}>"

    def to_saved(self) -> Contents:
        facts = {"method": self.method, "weights": self.weights, "facts": self.facts}
        facts["orthography"] = self.orthography.to_saved()
        parts = {f"evidence{n}": part.to_saved() for n, part in enumerate(self.evidence)}
        return nest(facts, {}, lm=packed_lm(self.lm), **parts)

    @classmethod
    def _assembled(
        cls,
        manifest: dict[str, Any],
        arrays: dict[str, np.ndarray],
        columns: list[int],
        classes: int,
        *fields: Any,
    ) -> Self:
        """From a file, given the shape of each classifier and the subclass's own fields."""
        method = check_method(manifest["method"])
        evidence = tuple(
            Evidence.from_saved(unnest(manifest, arrays, f"evidence{n}")[1], size, classes)
            for n, size in enumerate(columns if method == "evidence" else [])
        )
        weights = {str(use): tuple(map(float, row)) for use, row in manifest["weights"].items()}
        if not all(0 <= row[0] < 1 and np.abs(row).max() < 1e3 for row in weights.values()):
            raise ValueError("impossible weights")
        orthography = Orthography.from_saved(manifest["orthography"])
        lm = unpacked_lm(*unnest(manifest, arrays, "lm"))
        return cls(method, orthography, lm, evidence, weights, dict(manifest["facts"]), *fields)

    @abstractmethod
    def _searched(self) -> Stage:
        """The machines that follow the lattice."""

    @cached_property
    def _chain(self) -> Callable[[float], Stage]:
        """The same, with their costs multiplied by a weight."""
        return cache(self._searched().weighted)

    def _search(
        self, lattice: Choices, share: float, search: Search, alike: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The option taken at each position and, if asked for, its probability.

        The evidence has `share` of the say and the machines the rest, which keeps probabilities
        honest. The best path is the same at any scale, so for it the machines are not rebuilt.
        Options that give the same text pool their probability: `alike` numbers their groups.
        """
        how: dict = {"engine": search.engine, "jobs": 1}
        options, shares = lattice.options, np.zeros(len(lattice.costs))
        if search.posterior or search.confidences:
            shares = self._chain(1 - share).posteriors(lattice, **how)[1]
            shares = shares if alike is None else np.bincount(alike, shares)[alike]
        if search.posterior and len(shares):
            rough = np.round(shares, 5)  # so that a tie goes to the first on either engine
            most = np.maximum.reduceat(rough, options.offsets[:-1])
            winners = np.flatnonzero(rough == np.repeat(most, options.lengths))
            chosen = winners[np.searchsorted(winners, options.offsets[:-1])]
        else:
            scaled = replace(lattice, costs=lattice.costs / (1 - share))
            chosen = self._chain(1).decode_many(scaled, **how).chosen
        return chosen, np.minimum(shares[chosen], 1)


@cache
def packaged(kind: str) -> Any:
    with as_file(files("wfst_phon") / "resources" / f"english-{kind}.wfst") as path:
        return load(path, kind)


def one_line(text: str) -> list[str]:
    if not isinstance(text, str):
        raise Error(f"expected a string, not {type(text).__name__}; the _many methods take lists")
    return text.split("\n")


def small_machine(
    arcs: list[tuple[int, str, str, float, int]], finals: list[int], unknown: str = "<unk>"
) -> Machine:
    """From arcs (source, input, output, cost, target), where "" is epsilon. State 0 starts."""
    sources, inputs, outputs, costs, targets = zip(*arcs, strict=True)
    packed, tables = np.zeros(len(arcs), arc_dtype()), []
    packed["weight"], packed["target"] = costs, targets
    for side, names in (("input", inputs), ("output", outputs)):
        labels = {name: n for n, name in enumerate(dict.fromkeys(["", unknown, *names]))}
        packed[side] = [labels[name] for name in names]
        tables.append(dict(enumerate(labels)))
    final = np.full(max(sources + targets) + 1, np.inf, np.float32)
    final[finals] = 0
    empty = FstArrays(0, final, np.empty(0), packed, tables[0], tables[1], unknown=1)
    return Machine(empty.with_arcs(np.array(sources), packed))
