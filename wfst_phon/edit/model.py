"""The edit model: a weighted transducer from one symbol sequence to another."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from wfst_phon.core.batch import Symbols
from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import write_model
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.symbols import EPSILON, nfc
from wfst_phon.edit import training
from wfst_phon.edit.alignment import Alignment, Alignments, Link
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.compilation import compile_edits
from wfst_phon.edit.heatmap import MAX_SIDE, draw_costs
from wfst_phon.edit.openfst_search import OpenFstSearch
from wfst_phon.search.edit_weights import (
    ANY,
    MAX_COST,
    UNIT,
    EditWeights,
    is_sound,
    plain_weights,
    unpack_keys,
)
from wfst_phon.search.pair import IndexedWeights, PairSearch

MAX_TOP = 10_000


class EditModel:
    """Costs for substituting, deleting and inserting symbols. Immutable and picklable.

    Make one with `train`, `from_costs` or `wfst_phon.load`. In every method, a side is a list of
    symbols or a string that `split` cuts up; `engine="openfst"` gets the same answer from pynini;
    and `jobs=None` uses all cores.
    """

    kind = "edit"

    def __init__(self, alphabets: Alphabets, weights: EditWeights, facts: dict[str, Any]) -> None:
        self._alphabets, self._weights, self._facts = alphabets, weights, facts

    @classmethod
    def train(
        cls,
        pairs: PairsLike,
        *,
        method: str = "conditional",
        tied: bool | int = False,
        mixture: int = 1,
        history: int = 0,
        smoothing: bool = True,
        iterations: int = 50,
        tolerance: float = 1e-3,
        seed: int = 0,
        split: str = "space",
        jobs: int | None = None,
        progress: bool = False,
    ) -> "EditModel":
        """Learns costs from unaligned pairs `(v, w)` or `(v, w, count)`.

        Args:
            method: "conditional" models p(w | v), and "joint" p(v, w).
            tied: one cost each for identities, substitutions, deletions and insertions. A number
                ties only that many of a mixture's components.
            mixture: how many components there are; each pair is drawn from one.
            history: how many previous edits an edit depends on.
            smoothing: False gives the paper's maximum likelihood, from a uniform start.
            iterations: the most that each stage of training may take.
            tolerance: a stage ends when the total cost changes by less than this share.
            seed: for the random split that starts a mixture.
        """
        settings = training.Settings(
            method, tied, mixture, history, smoothing, iterations, tolerance, seed
        )
        packed = Pairs.of(pairs, split)
        alphabets, weights, used, trace = training.train(packed, settings, jobs, progress)
        return cls(alphabets, weights, {**asdict(settings), "pairs": used, "mean_costs": trace})

    @classmethod
    def from_costs(
        cls, costs: Mapping[Link, float] | None = None, *, default: float = 1, match: float = 0
    ) -> "EditModel":
        """Costs set by hand; with no arguments, Levenshtein's.

        `costs` maps `(a, b)` to a cost, with None for a gap. Other edits cost `default`, or `match`
        if a is b. A symbol is edited once at most, even where two edits would be cheaper.
        """
        costs = costs or {}
        if not all(0 <= cost <= MAX_COST for cost in (default, match, *costs.values())):
            raise Error(f"a cost must be a number from 0 to {MAX_COST:,.0f}")
        if not all(isinstance(edit, tuple) and len(edit) == 2 and any(edit) for edit in costs):
            raise Error("each key of costs must be a pair of symbols, of which one may be None")
        symbols = {nfc(symbol) for edit in costs for symbol in edit if symbol}
        alphabets = Alphabets(symbols, symbols)
        ids = {"": EPSILON, **alphabets.table.ids}
        listed = {(ids[nfc(a or "")], ids[nfc(b or "")]): cost for (a, b), cost in costs.items()}
        weights = plain_weights(len(alphabets.table), listed, default=default, match=match)
        return cls(alphabets, weights, {"method": "given costs"})

    @property
    def inputs(self) -> tuple[str, ...]:
        """The symbols known in v."""
        return tuple(self._alphabets.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The symbols known in w."""
        return tuple(self._alphabets.outputs)

    def info(self) -> dict[str, Any]:
        """The model's size, and how it was made."""
        sizes = {"input_symbols": len(self.inputs), "output_symbols": len(self.outputs)}
        states = len(self._weights.parent)
        return {"kind": self.kind, **sizes, "states": states, **deepcopy(self._facts)}

    def align(
        self, v: Symbols, w: Symbols, *, split: str = "space", engine: str = "native"
    ) -> Alignment:
        """The best alignment. Of equally good ones, that which substitutes, else deletes, first."""
        return self.align_many([(v, w)], split=split, engine=engine, jobs=1)[0]

    def align_top(
        self, v: Symbols, w: Symbols, top: int, *, split: str = "space", engine: str = "native"
    ) -> list[Alignment]:
        """The `top` best alignments, best first."""
        return list(self.align_many([(v, w)], top=top, split=split, engine=engine, jobs=1))

    def align_many(
        self,
        pairs: PairsLike,
        *,
        top: int = 1,
        split: str = "space",
        engine: str = "native",
        jobs: int | None = None,
    ) -> Alignments:
        """Each pair's best alignment, or its `top` best, in the order of the pairs."""
        if not 1 <= top <= MAX_TOP:
            raise Error(f"top must be from 1 to {MAX_TOP:,}, not {top}")
        packed = Pairs.of(pairs, split)
        return Alignments(packed, self._search(packed, engine).best(top, jobs))

    def distance(
        self,
        v: Symbols,
        w: Symbols,
        *,
        sum: bool = False,
        split: str = "space",
        engine: str = "native",
    ) -> float:
        """The best path's cost (Viterbi distance) or, with `sum`, all paths' (stochastic)."""
        return float(self.distance_many([(v, w)], sum=sum, split=split, engine=engine, jobs=1)[0])

    def distance_many(
        self,
        pairs: PairsLike,
        *,
        sum: bool = False,
        split: str = "space",
        engine: str = "native",
        jobs: int | None = None,
    ) -> np.ndarray:
        """`distance` for each pair."""
        search = self._search(Pairs.of(pairs, split), engine)
        return search.total_costs(jobs) if sum else search.least_costs(jobs)

    def cost_table(self, inputs: Iterable[str], outputs: Iterable[str]) -> np.ndarray:
        """Costs apart from any history, as `[component, a, b]`. Index 0 is the gap on each side."""
        ids = self._alphabets.number(map(nfc, inputs), map(nfc, outputs))
        table = self._indexed.tables(np.arange(self._indexed.components), *ids)[0] / UNIT
        table[:, 0, 0] = np.nan
        return table

    def heatmap(
        self, inputs: Iterable[str] | None = None, outputs: Iterable[str] | None = None
    ) -> Any:
        """`cost_table` as a matplotlib figure, by default over 80 symbols a side at most."""
        reads = self._likeliest(self.inputs, 0) if inputs is None else list(inputs)
        writes = self._likeliest(self.outputs, 1) if outputs is None else list(outputs)
        return draw_costs(self.cost_table(reads, writes), reads, writes)

    def _likeliest(self, symbols: tuple[str, ...], side: int) -> list[str]:
        """The symbols of one side that take part in the most listed edits."""
        if len(symbols) > MAX_SIDE:
            log.warning(f"drawing the {MAX_SIDE} best attested of {len(symbols):,} symbols")
        ids = unpack_keys(self._weights.keys)[1 + side]
        uses = np.bincount(ids[ids != ANY], minlength=len(self._alphabets.table))
        ranked = sorted(symbols, key=lambda symbol: -uses[self._alphabets.table.ids[symbol]])
        return sorted(ranked[:MAX_SIDE])

    def to_fst(
        self,
        *,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        arc_type: str = "standard",
    ) -> Any:
        """The model as a `pynini.Fst` with symbol tables, starting at state 0.

        `inputs` and `outputs` replace the model's alphabets: to make the machine smaller, or to add
        symbols that it has not seen. `<unk>` stands for any other symbol, and `<unk>:<unk>` copies.
        """
        return compile_edits(
            self._indexed,
            self._alphabets,
            self.inputs if inputs is None else sorted(map(nfc, inputs)),
            self.outputs if outputs is None else sorted(map(nfc, outputs)),
            arc_type,
        ).to_fst()

    def save(self, path: FilePath) -> None:
        facts = {"inputs": self.inputs, "outputs": self.outputs, "training": self._facts}
        write_model(path, self.kind, facts, self._weights._asdict())

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "EditModel":
        """Rebuilds what `save` wrote. Raises KeyError, TypeError or ValueError if it is damaged."""
        inputs, outputs = manifest["inputs"], manifest["outputs"]
        alphabets, weights = Alphabets(map(nfc, inputs), map(nfc, outputs)), EditWeights(**arrays)
        if not is_sound(weights, len(alphabets.table), training.MAX_HISTORY):
            raise ValueError("inconsistent weights")
        return cls(alphabets, weights, dict(manifest["training"]))

    def __reduce__(self) -> tuple:
        return type(self), (self._alphabets, self._weights, self._facts)

    def __repr__(self) -> str:
        sizes = f"{len(self.inputs)} inputs, {len(self.outputs)} outputs"
        return f"<EditModel: {self._facts.get('method')}, {sizes}>"

    @cached_property
    def _indexed(self) -> IndexedWeights:
        return IndexedWeights(self._weights)

    def _search(self, pairs: Pairs, engine: str) -> PairSearch | OpenFstSearch:
        if engine == "openfst":
            return OpenFstSearch(self._indexed, self._alphabets, pairs)
        if engine != "native":
            raise Error(f"engine is native or openfst, not {engine!r}")
        ids = self._alphabets.number(*self._alphabets.forms(pairs.v, pairs.w))
        return PairSearch(self._indexed, pairs, *ids)
