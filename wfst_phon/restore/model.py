"""What the punctuator and the truecaser share: their parts, their search and their results."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from wfst_phon.core.batch import Batch
from wfst_phon.core.checks import check_engine
from wfst_phon.core.choices import Choices
from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import Contents, Saved, nest, unnest
from wfst_phon.core.parallel import Jobs, chunks, ordered_map
from wfst_phon.fst.arrays import FstArrays, arc_dtype
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.stage import Stage
from wfst_phon.loading import load
from wfst_phon.ngram.model import NgramModel
from wfst_phon.restore.evidence import Evidence
from wfst_phon.restore.storage import packed_lm, unpacked_lm
from wfst_phon.restore.tokens import Lines, Orthography, chunked
from wfst_phon.restore.tuning import check_method

UNLIKELY = 6.5  # evidence rules out an alternative that it finds e^6.5 times less likely

MAX_BIAS = 20

_CHUNK_TOKENS = 1 << 18
_RESOURCES = Path(__file__).parent.parent / "resources"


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


class Settings(NamedTuple):
    """The arguments of the public methods, which explain them."""

    sentences: bool = False
    bias: float = 0
    ignore_case: bool = False
    tokenized: bool = False
    posterior: bool | None = None
    engine: str = "native"
    confidences: bool = False

    def check(self) -> None:
        check_engine(self.engine)
        if not (isinstance(self.bias, Real) and abs(self.bias) <= MAX_BIAS):
            raise Error(f"bias must be from -{MAX_BIAS} to {MAX_BIAS}, not {self.bias!r}")


@dataclass(frozen=True, eq=False, repr=False)
class TextModel(Stage, Saved):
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
    def _run(self, lines: Lines, settings: Settings) -> Found:
        """Restores a batch on one thread."""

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
        self, lattice: Choices, share: float, settings: Settings, alike: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The option taken at each position and, if they were needed, all options' probabilities.

        The evidence has `share` of the say and the machines the rest, which keeps probabilities
        honest. The best path is the same at any scale, so for it the machines are not rebuilt.
        Options that give the same text pool their probability: `alike` numbers their groups.
        """
        options, engine, shares = lattice.options, settings.engine, np.empty(0)
        if not len(lattice):
            return np.empty(0, np.int64), shares
        if settings.posterior or settings.confidences:
            shares = self._chain(1 - share).posteriors(lattice, engine=engine, jobs=1)[1]
            shares = np.minimum(shares if alike is None else np.bincount(alike, shares)[alike], 1)
        if settings.posterior:
            rough = np.round(shares, 5)  # so that a tie goes to the first on either engine
            most = np.maximum.reduceat(rough, options.offsets[:-1])
            winners = np.flatnonzero(rough == np.repeat(most, options.lengths))
            return winners[np.searchsorted(winners, options.offsets[:-1])], shares
        scaled = Choices(options, lattice.costs / (1 - share), lattice.lines)
        return self._chain(1).decode_many(scaled, engine=engine, jobs=1).chosen, shares


@cache
def packaged(kind: str) -> Any:
    return load(_RESOURCES / f"english-{kind}.wfst", kind)


def in_turn(models: Sequence[TextModel], lines: Lines, settings: Settings) -> list[Found]:
    """Each model's results, where each reads what the one before it wrote."""
    settings.check()
    results: list[Found] = []
    for model in models:
        results.append(model._run(results[-1].lines() if results else lines, settings))
    return results


def restored(models: Sequence[TextModel], text: str, settings: Settings) -> str:
    return in_turn(models, _string(text).split("\n"), settings)[-1].text[:-1]


def restored_many(
    models: Sequence[TextModel], lines: Lines, settings: Settings, jobs: Jobs
) -> list[str]:
    batch = chunked(lines)
    parts = chunks(batch.lengths + 1, _CHUNK_TOKENS)

    def work(part: slice) -> list[str]:
        some = batch.take(np.arange(part.start, part.stop)).compact() if parts[1:] else batch
        return in_turn(models, some, settings)[-1].lines()

    return [line for found in ordered_map(work, parts, jobs) for line in found]


def explained(model: TextModel, line: str, settings: Settings) -> Restored:
    (found,) = in_turn([model], [_string(line)], settings._replace(confidences=True))
    shares = np.round(found.confidences, 4).tolist()
    return Restored(found.text[:-1], [*map(Choice, found.words[0], found.choices[0], shares)])


def _string(text: str) -> str:
    if not isinstance(text, str):
        raise Error(f"expected a string, not {type(text).__name__}; the _many methods take lists")
    return text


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
