"""The edit model: a weighted transducer from one symbol sequence to another."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from wfst_phon.core.batch import Batch, Symbols
from wfst_phon.core.checks import check_engine, check_top
from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import Contents, Saved
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import nfc
from wfst_phon.edit import training
from wfst_phon.edit.alignment import Alignment, Alignments, RankedAlignments, links_of
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.compilation import machine_of
from wfst_phon.edit.contexts import MAX_RADIUS
from wfst_phon.edit.finding import Finder
from wfst_phon.edit.given import given_weights, table_of
from wfst_phon.edit.heatmap import best_attested, draw_costs
from wfst_phon.edit.matches import Match, Matches
from wfst_phon.edit.openfst_search import OpenFstSearch
from wfst_phon.edit.perma import Counting, learn_costs, without_symbol
from wfst_phon.edit.single import SinglePairs
from wfst_phon.formats.costs import Edit, middle, read_cost_table, write_cost_table
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.stage import Stage
from wfst_phon.lexicon.model import Lexicon
from wfst_phon.search.edit_weights import UNIT, EditWeights, is_sound
from wfst_phon.search.pair import IndexedWeights, PairSearch

MAX_TABLE = 50_000_000


class EditModel(Stage, Saved):
    """Costs for substituting, deleting and inserting symbols. Immutable and picklable.

    Make one with `train`, `from_costs`, `read_costs` or `wfst_phon.load`. In every method, a side
    is a list of symbols or a string that `split` cuts up; `engine="openfst"` gets the same answer
    from pynini; and `jobs=None` uses all cores.
    """

    kind = "edit"
    flexible = True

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
        viterbi: bool = False,
        smoothing: bool = True,
        iterations: int = 50,
        tolerance: float = 1e-3,
        seed: int = 0,
        split: str = "space",
        jobs: Jobs = None,
        progress: bool = False,
        reweigh: training.Reweigh | None = None,
        boundary: str | None = None,
        context: int = Counting.context,
        spread: int = Counting.spread,
        max_length: int | None = None,
        max_difference: int | None = Counting.max_difference,
        max_gaps: int | None = None,
        permute: bool = True,
        match: float | None = None,
    ) -> "EditModel":
        """Learns costs from unaligned pairs `(v, w)` or `(v, w, count)`.

        Args:
            method: "conditional" models p(w | v), "joint" p(v, w); "perma" counts as PermA does.
            tied: one cost each for identities, substitutions, deletions and insertions. A number
                ties only that many of a mixture's components.
            mixture: how many components there are; each pair is drawn from one.
            history: how many previous edits an edit depends on.
            viterbi: count only the best paths, and not all by their probability.
            smoothing: False gives the paper's maximum likelihood, from a uniform start.
            iterations: the most that each stage of training may take.
            tolerance: a stage ends when the total cost changes by less than this share.
            seed: for the random split that starts a mixture.
            reweigh: given each pair's cost, returns its count for this iteration.
            boundary: a symbol to leave out of training, and then to treat as in `with_roles`.
            context, spread: for "perma", the neighbours a side that a cost depends on, and the
                positions a side that share a count.
            max_length, max_difference: "perma" skips pairs that are longer, or more unequal.
            max_gaps, permute: the most gaps in a row in its paddings; False pads on the right only.
            match: replaces the cost that "perma" learns for every match.
        """
        settings = training.Settings(
            method, tied, mixture, history, viterbi, smoothing, iterations, tolerance, seed
        )
        how = Counting(context, spread, max_length, max_difference, max_gaps, permute, match)
        packed = without_symbol(Pairs.of(pairs, split), boundary)
        if method == "perma":
            table, used, skipped = learn_costs(packed, how)
            parts = given_weights(table.costs, 1, 1 if how.match is None else how.match)
            facts = {"method": method, **asdict(how), "pairs": used, "skipped": skipped}
        elif counting := [name for name, v in vars(how).items() if v != getattr(Counting, name)]:
            raise Error(f"only the method perma takes {', '.join(counting)}")
        else:
            alphabets, weights, used, trace = training.train(
                packed, settings, jobs, progress, reweigh
            )
            parts = alphabets, weights
            facts = {**asdict(settings), "pairs": used, "mean_costs": trace}
        model = cls(*parts, facts)
        return model.with_roles(boundary=boundary) if boundary else model

    @classmethod
    def from_costs(
        cls, costs: Mapping[Edit, float] | None = None, *, default: float = 1, match: float = 0
    ) -> "EditModel":
        """Costs set by hand; with no arguments, Levenshtein's.

        `costs` maps `(a, b)` to a cost, with None for a gap. Other edits cost `default`, or `match`
        if a is b. A symbol is edited once at most, even where two edits would be cheaper.

        For a cost that holds in one context, give a window in place of a: `(("e", "a", "i"), "u")`.
        None in its middle is the gap of an insertion, and None at its side is the end of v.
        """
        alphabets, weights = given_weights(costs or {}, default, match)
        return cls(alphabets, weights, {"method": "given costs"})

    @staticmethod
    def read_costs(path: FilePath) -> "EditModel":
        """Opens a cost file. Matches are free if it gives a cost for none of them."""
        costs, default, match = read_cost_table(path)
        default = 1 if default is None else default
        if match is None:
            match = default if any(middle(a) == b for a, b in costs) else 0
        return EditModel.from_costs(costs, default=default, match=match)

    def write_costs(self, path: FilePath) -> None:
        """Writes a cost file, which cannot hold a mixture, a history or a joker."""
        if self.kind != EditModel.kind:
            raise Error(f"a cost file cannot hold a {self.kind}; save the model instead")
        write_cost_table(table_of(self._alphabets, self._indexed), path)

    def with_roles(self, *, joker: str | None = None, boundary: str | None = None) -> "EditModel":
        """The same model, with a joker or a boundary symbol.

        A joker pairs with any symbol for free. A boundary pairs only with itself, for free, and
        costs 0.5 to insert or delete.
        """
        given = {"joker": joker, "boundary": boundary}
        roles = self._alphabets.roles | {role: nfc(s) for role, s in given.items() if s}
        if len(set(roles.values())) < len(roles):
            raise Error("the joker and the boundary must be different symbols")
        inputs, outputs = self._alphabets.plain
        alphabets = Alphabets(inputs, outputs, self._alphabets.windows, roles)
        return EditModel(alphabets, self._weights, self._facts)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The symbols known in v."""
        return tuple(self._alphabets.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The symbols known in w."""
        return tuple(self._alphabets.outputs)

    def info(self) -> dict[str, Any]:
        sizes = {"input_symbols": len(self.inputs), "output_symbols": len(self.outputs)}
        states = len(self._weights.parent)
        return {"kind": self.kind, **sizes, "states": states, **deepcopy(self._facts)}

    def align(
        self, v: Symbols, w: Symbols, *, split: str = "space", engine: str = "native"
    ) -> Alignment:
        """The best alignment. Of equally good ones, that which substitutes, else deletes, first."""
        if engine == "native" and (best := self._single(split).best(v, w)):
            cost, steps, v, w = best
            return Alignment(links_of(v, w, steps), cost)
        return self.align_many([(v, w)], split=split, engine=engine, jobs=1)[0]

    def align_top(
        self, v: Symbols, w: Symbols, top: int, *, split: str = "space", engine: str = "native"
    ) -> list[Alignment]:
        """The `top` best alignments, best first."""
        return self.align_top_many([(v, w)], top, split=split, engine=engine, jobs=1)[0]

    def align_many(
        self, pairs: PairsLike, *, split: str = "space", engine: str = "native", jobs: Jobs = None
    ) -> Alignments:
        """`align` for each pair."""
        return self.align_top_many(pairs, 1, split=split, engine=engine, jobs=jobs).flat

    def align_top_many(
        self,
        pairs: PairsLike,
        top: int,
        *,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> RankedAlignments:
        """`align_top` for each pair."""
        packed = self._alphabets.packed(pairs, split)
        paths = self._search(packed, engine).best(check_top(top), jobs)
        return RankedAlignments(Alignments(packed, paths))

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
        if engine == "native" and sum and (total := self._single(split).total(v, w)):
            return total
        if engine == "native" and not sum and (best := self._single(split).best(v, w)):
            return best[0]
        return float(self.distance_many([(v, w)], sum=sum, split=split, engine=engine, jobs=1)[0])

    def distance_many(
        self,
        pairs: PairsLike,
        *,
        sum: bool = False,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> np.ndarray:
        """`distance` for each pair."""
        search = self._search(self._alphabets.packed(pairs, split), engine)
        return search.total_costs(jobs) if sum else search.least_costs(jobs)

    def find(
        self,
        query: Symbols,
        lexicon: Lexicon,
        *,
        top: int | None = None,
        max_cost: float | None = None,
        invert: bool = False,
        normalize: bool = False,
        sum: bool = False,
        split: str = "space",
        engine: str = "native",
    ) -> list[Match]:
        """The nearest entries, exactly, best first. Ties keep the order of the lexicon.

        Args:
            top: how many to give. Default: one or, if there is a `max_cost`, all within it.
            max_cost: the most that a match may cost.
            invert: the entries are the model's input v, and the query is its output w.
            normalize: divide each cost, the entry's own included, by the length of v.
            sum: use the cost of all paths, not of the best.
        """
        finder = self._finder(lexicon, invert, normalize, sum, engine)
        return finder.matches(Batch.of([query], split), top, max_cost, 1)[0]

    def find_many(
        self,
        queries: Iterable[Symbols] | Batch,
        lexicon: Lexicon,
        *,
        top: int | None = None,
        max_cost: float | np.ndarray | None = None,
        invert: bool = False,
        normalize: bool = False,
        sum: bool = False,
        split: str = "space",
        engine: str = "native",
        jobs: Jobs = None,
    ) -> Matches:
        """`find` for each query. `max_cost` may be an array, with a bound for each."""
        finder = self._finder(lexicon, invert, normalize, sum, engine)
        return finder.matches(Batch.of(queries, split), top, max_cost, jobs)

    def _finder(
        self, lexicon: Lexicon, invert: bool, normalize: bool, sum: bool, engine: str
    ) -> Finder:
        if not isinstance(lexicon, Lexicon):
            raise Error("the lexicon must be a Lexicon; make one with Lexicon.read or Lexicon.of")
        check_engine(engine)
        return self._finders(lexicon, invert, normalize, sum, engine)

    def _tables_for(self, pairs: Pairs) -> tuple[np.ndarray, PairSearch]:
        """Stored costs as `[component, input, output]`, and the search that numbers them."""
        search = self._alphabets.search(self._indexed, pairs)
        if self._indexed.has_memory:
            raise Error("this needs a model without a history; train one with --history 0")
        if len(search.inputs) * len(search.outputs) * self._indexed.components > MAX_TABLE:
            raise Error(f"over {MAX_TABLE:,} pairs of different labels; cut the input into pieces")
        return self._indexed.tables(self._weights.start, search.inputs, search.outputs)[0], search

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
        best = partial(best_attested, self._alphabets, self._indexed)
        reads = best(0) if inputs is None else list(inputs)
        writes = best(1) if outputs is None else list(outputs)
        return draw_costs(self.cost_table(reads, writes), reads, writes)

    def to_fst(
        self,
        *,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        lexicon: Lexicon | Iterable[Symbols] | None = None,
        arc_type: str = "standard",
        exact: bool = False,
    ) -> Any:
        """The model as a `pynini.Fst` with symbol tables, restricted as in `to_arrays`.

        Every model takes `exact`. It changes nothing here, since there are no failure arcs.
        """
        arrays = self.to_arrays(inputs=inputs, outputs=outputs, lexicon=lexicon, arc_type=arc_type)
        return arrays.to_fst()

    def to_arrays(
        self,
        *,
        inputs: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
        lexicon: Lexicon | Iterable[Symbols] | None = None,
        arc_type: str = "standard",
    ) -> FstArrays:
        """The model as a machine that starts at state 0.

        `inputs` and `outputs` replace the model's alphabets: to make the machine smaller, or to add
        symbols that it has not seen. `<unk>` stands for any other symbol, and `<unk>:<unk>` copies.
        With `lexicon`, a model with contexts keeps only those that its entries hold.
        """
        entries = lexicon.entries if isinstance(lexicon, Lexicon) else lexicon
        return machine_of(self._indexed, self._alphabets, inputs, outputs, entries, arc_type)

    def to_saved(self) -> Contents:
        alphabets = self._alphabets
        inputs, outputs = alphabets.plain
        facts = {"inputs": inputs, "outputs": outputs, "roles": alphabets.roles}
        arrays = {"windows": alphabets.windows, **self._weights._asdict()}
        return facts | {"training": self._facts}, arrays

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "EditModel":
        inputs, outputs = (map(nfc, manifest[side]) for side in ("inputs", "outputs"))
        windows = arrays["windows"]
        _, width = windows.shape
        alphabets = Alphabets(inputs, outputs, windows, manifest["roles"])
        weights = EditWeights(*(arrays[name] for name in EditWeights._fields))
        fits = width == 1 or (width in range(3, 2 * MAX_RADIUS + 2, 2) and weights.parent.size == 1)
        if not (fits and is_sound(weights, len(alphabets.table), training.MAX_HISTORY)):
            raise ValueError("inconsistent weights")
        return cls(alphabets, weights, dict(manifest["training"]))

    def __repr__(self) -> str:
        sizes = f"{len(self.inputs)} inputs, {len(self.outputs)} outputs"
        return f"<EditModel: {self._facts.get('method')}, {sizes}>"

    @cached_property
    def _indexed(self) -> IndexedWeights:
        return IndexedWeights(self._weights)

    @cached_property
    def _finders(self) -> Callable[..., Finder]:
        return lru_cache(4)(partial(Finder, self._indexed, self._alphabets))

    @cached_property
    def _single(self) -> Callable[[str], SinglePairs]:
        return lru_cache(4)(partial(SinglePairs, self._indexed, self._alphabets))

    def _search(self, pairs: Pairs, engine: str) -> PairSearch | OpenFstSearch:
        if check_engine(engine) == "openfst":
            return OpenFstSearch(self._indexed, self._alphabets, pairs)
        return self._alphabets.search(self._indexed, pairs)
