"""The articulatory-feature channel of Elsner, Goldwater and Eisenstein (2012)."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from wfst_phon.core.arrays import distinct_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.checks import check_top
from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.model_file import Contents
from wfst_phon.core.pairs import Pairs, PairsLike
from wfst_phon.core.parallel import Jobs
from wfst_phon.core.symbols import EPSILON, UNKNOWN, nfc
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.model import EditModel
from wfst_phon.edit.training import Reweigh
from wfst_phon.phonetics import training
from wfst_phon.phonetics.features import Features
from wfst_phon.phonetics.inventory import MANNER, MAX_PHONES, Inventory
from wfst_phon.phonetics.log_linear import States, Weights, edit_costs, gaps_left
from wfst_phon.phonetics.rules import EDGE, NOTHING, Rule, strongest_rules
from wfst_phon.phonetics.templates import initial_features
from wfst_phon.search.edit_weights import CONTEXT_SHIFT, UNIT
from wfst_phon.search.pair import ComputedWeights

_REMEMBERED_COSTS = 5_000_000
_CHUNK_WINDOWS = 4096


def _phones(symbols: Iterable[str]) -> set[str]:
    return {*map(nfc, symbols.split() if isinstance(symbols, str) else symbols)}


class _Neighbours(Alphabets):
    """Every window is a context: an input's high bits spell out its two neighbours."""

    def __init__(self, symbols: list[str]) -> None:
        super().__init__(symbols, symbols, np.empty((0, 3), np.int64))

    def in_context(self, windows: np.ndarray) -> np.ndarray:
        size = len(self.table)
        before, _, after = np.where(windows < size, windows, UNKNOWN).T
        return (before * size + after + 1) << CONTEXT_SHIFT | windows[:, 1]


class Channel(EditModel):
    """p(surface | intended), from each phone's features and its neighbours'.

    It has all the methods of `EditModel`. Make one with `train`, `untrained` or `wfst_phon.load`.
    """

    kind = "channel"

    def __init__(self, inventory: Inventory, weights: Weights, facts: dict[str, Any]) -> None:
        self._indexed = ComputedWeights(self._costs)
        super().__init__(_Neighbours(inventory.symbols), self._indexed.weights, facts)
        self._inventory, self._features = inventory, weights
        self._templates = weights.templates(inventory)
        self._priced: dict[int, bytes] = {}  # rows of costs, which join faster as bytes

    @classmethod
    def train(  # type: ignore[override]
        cls,
        pairs: PairsLike,
        *,
        features: Mapping[str, Features] | None = None,
        symbols: Iterable[str] = (),
        templates: str = "full",
        regularization: float = training.Settings.regularization,
        viterbi: bool = True,
        iterations: int = training.Settings.iterations,
        split: str = "space",
        jobs: Jobs = None,
        progress: bool = False,
        reweigh: Reweigh | None = None,
    ) -> "Channel":
        """Learns from unaligned pairs `(intended, surface)` or `(intended, surface, count)`.

        Args:
            features: for each phone that the built-in table lacks or has otherwise, its values.
                A phone that is given none is modelled by its identity, without a notice.
            symbols: more phones to know by their features, although the pairs lack them.
            templates: "paper" has only the paper's features and initial weights.
            regularization: how strongly the weights are held to their initial values.
            viterbi: count only the best paths; False counts all by their probability.
            iterations: rounds of EM. With 0, only the phones' frequencies are learned.
            reweigh: given each pair's cost, returns its count for this iteration.
        """
        settings = training.Settings(templates, regularization, viterbi, iterations)
        inventory, weights, used, trace = training.train(
            Pairs.of(pairs, split), _phones(symbols), features, settings, jobs, progress, reweigh
        )
        return cls(inventory, weights, {**asdict(settings), "pairs": used, "mean_costs": trace})

    @classmethod
    def untrained(
        cls, symbols: Iterable[str], *, features: Mapping[str, Features] | None = None
    ) -> "Channel":
        """A channel over these phones that prefers to keep each of their features."""
        inventory = Inventory.of(_phones(symbols), features)
        weights = initial_features(inventory, np.zeros(len(inventory.values)), paper=False)
        return cls(inventory, weights.packed(), {"iterations": 0, "viterbi": False})

    def with_roles(self, *, joker: str | None = None, boundary: str | None = None) -> "Channel":
        """Refuses both: a channel prices every phone by its features."""
        if joker or boundary:
            raise Error("a channel takes no joker or boundary; use a model from `train edit`")
        return self

    def rules(self, top: int = 10) -> list[Rule]:
        """The changes that training favoured most. They print as `t → ʔ / [vowel] _ #`."""
        return strongest_rules(self._inventory, self._features, check_top(top))

    def describe_context(self, text: str) -> dict[str, float]:
        """Each output's probability, the likeliest first, for "previous current next".

        `#` is the edge of the word, `_` in the middle is a gap, and the output `∅` is nothing.
        Where `#` or `_` is itself a phone, write `<eps>`.
        """
        table = self._alphabets.table
        names, phones = table.names(), nfc(text).split()
        if len(phones) != 3:
            raise Error(
                "a context is three symbols, with # for an edge and _ for a gap, as in 'n t #'; "
                f"not {excerpt(text)}"
            )
        window = [
            table.ids.get(phone, EPSILON if phone in (empty, names[EPSILON]) else -1)
            for phone, empty in zip(phones, (EDGE, "_", EDGE), strict=True)
        ]
        if -1 in window:
            raise Error(f"the channel does not know the phone {excerpt(phones[window.index(-1)])}")
        windows = np.array([window])
        costs = self._state_costs(windows) if any(window) else self._price(windows) / UNIT
        shares = np.exp(-costs[0, :-1])
        names[EPSILON] = names[EPSILON] if NOTHING in table.ids else NOTHING
        return {names[b]: float(shares[b]) for b in np.argsort(-shares, kind="stable")}

    def _word_costs(self, words: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The costs of each output at each phone of `words`, and at each gap.

        Columns are nothing, `<unk>`, then `outputs`. A path's cost is the sum of its edits'.
        """
        inputs, outputs = self._alphabets.number(words.forms[1:], self.outputs)
        reading = self._alphabets.read(words, inputs)
        table = self._costs(reading.inputs, np.insert(outputs, UNKNOWN, UNKNOWN)) / UNIT
        return table[reading.positions], table[reading.gaps]

    def info(self) -> dict[str, Any]:
        facts = super().info() | {"features": len(self._features.weights)}
        del facts["states"]
        rules = enumerate(self.rules(), 1)
        return facts | {f"rule_{n}": f"{rule} ({rule.weight:.2f})" for n, rule in rules}

    def to_saved(self) -> Contents:
        facts = self._inventory._asdict() | {"training": self._facts}
        return facts, {"values": facts.pop("values"), **self._features._asdict()}

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Channel":
        symbols, dimensions, names = ([*map(nfc, manifest[key])] for key in Inventory._fields[:3])
        inventory = Inventory(symbols, dimensions, names, arrays["values"])
        weights = Weights(*(arrays[name] for name in Weights._fields))
        if symbols != sorted(set(symbols))[:MAX_PHONES] or len(dimensions) <= MANNER:
            raise ValueError("inconsistent phones")
        weights.check(inventory)
        return cls(inventory, weights, dict(manifest["training"]))

    def __repr__(self) -> str:
        return f"<Channel: {len(self.inputs)} phones, {len(self._features.weights):,} features>"

    def _costs(self, inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The searches' table."""
        size = len(self._alphabets.table)  # also the inventory's row for a stranger's copy
        strangers = outputs >= size
        columns = np.where(strangers, UNKNOWN, outputs)
        table = np.empty((len(inputs), len(outputs)))
        for start in range(0, len(inputs), _CHUNK_WINDOWS):
            part = slice(start, start + _CHUNK_WINDOWS)
            rows = self._rows(inputs[part].tolist())
            table[part] = rows.take(columns, axis=1)
            if strangers.any():
                copies = (inputs[part, None] % (1 << CONTEXT_SHIFT) == outputs) & strangers
                table[part] = np.where(copies, rows[:, size:], table[part])
        return table

    def _rows(self, inputs: list[int]) -> np.ndarray:
        """Each input's costs. One without a context stands between unknown phones."""
        priced, size = self._priced, len(self._alphabets.table)
        if new := [*{*inputs}.difference(priced)]:
            context, current = np.divmod(new, 1 << CONTEXT_SHIFT)
            before, after = np.where(context > 0, np.divmod(context - 1, size), UNKNOWN)
            windows = np.column_stack([before, np.minimum(current, size), after])
            priced.update(zip(new, map(np.ndarray.tobytes, self._price(windows)), strict=True))
            if len(priced) * size > _REMEMBERED_COSTS:
                self._priced = {}  # not cleared, since other threads may be reading it
        return np.frombuffer(b"".join([priced[n] for n in inputs])).reshape(len(inputs), -1)

    def _price(self, windows: np.ndarray) -> np.ndarray:
        gaps, payers = gaps_left(windows)
        gaps[gaps == len(self._alphabets.table)] = UNKNOWN
        examples, which = distinct_rows(gaps.T)
        costs = self._state_costs(np.concatenate([windows, gaps[examples]]))
        return edit_costs(windows, costs[: len(windows)], payers, costs[len(windows) + which, 0])

    def _state_costs(self, windows: np.ndarray) -> np.ndarray:
        states = States(self._inventory, self._features, self._templates, windows)
        return states.costs(self._features.weights)
