"""Training a channel: EM, whose M-step is regularised maximum entropy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from wfst_phon.core.arrays import distinct_rows
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Jobs, progress_bar
from wfst_phon.core.symbols import SymbolTable
from wfst_phon.edit.alignment import Alignments
from wfst_phon.edit.contexts import windows_in
from wfst_phon.edit.training import Reweigh
from wfst_phon.phonetics import templates
from wfst_phon.phonetics.features import Features
from wfst_phon.phonetics.inventory import ANY, MANNER, PLACE, VOICE, Inventory
from wfst_phon.phonetics.log_linear import MAX_WEIGHT, States, Weights, edit_costs, gaps_left
from wfst_phon.phonetics.templates import Template, WeightedFeatures
from wfst_phon.search.edit_weights import unpack_keys
from wfst_phon.search.pair import ComputedWeights, PairSearch, Reading, check_size

TEMPLATES = ("full", "paper")
MAX_CELLS = 100_000_000  # states times outputs; training holds several such tables
_STEPS = 12  # of L-BFGS in one round
_LAST_STEPS = 40
_ROUNDS_IN_CONTEXT = 2


@dataclass
class Settings:
    """The arguments of `Channel.train` that shape the model."""

    templates: str = "full"
    regularization: float = 5.0
    viterbi: bool = True
    iterations: int = 6

    def __post_init__(self) -> None:
        if self.templates not in TEMPLATES:
            raise Error(f"templates is full or paper, not {self.templates!r}")
        if not 1e-3 <= self.regularization <= 1e6:
            raise Error(f"regularization must be from 0.001 to 1e6, not {self.regularization}")
        if not 0 <= self.iterations <= 1000:
            raise Error(f"iterations must be from 0 to 1000, not {self.iterations}")


class Corpus:
    """Pairs, as the channel's states and outputs."""

    def __init__(self, pairs: Pairs, inventory: Inventory) -> None:
        ids = SymbolTable(inventory.symbols).ids
        v, w = (
            np.array([0, *(ids[form] for form in side.forms[1:])], np.uint32)[side.ids]
            for side in (pairs.v, pairs.w)
        )
        self.windows, positions, gaps = windows_in(v, pairs.v.offsets, 1)
        self.outputs = np.arange(len(inventory.values) - 1)
        if len(self.windows) * len(self.outputs) > MAX_CELLS:
            raise Error(
                f"{len(self.windows):,} contexts times {len(self.outputs):,} phones is over the "
                f"limit of {MAX_CELLS:,}; use fewer pairs, or `train edit`"
            )
        self.reading = Reading(np.arange(len(self.windows)), positions, gaps)
        self.pairs = replace(pairs, w=pairs.w.with_ids(w, pairs.w.offsets))
        left, self.payers = gaps_left(self.windows)
        # The windows are distinct and sorted, and hold every gap, so this numbers them as they are.
        self.left = distinct_rows(np.concatenate([self.windows, left]).T)[1][len(self.windows) :]

    def search(self, costs: np.ndarray) -> PairSearch:
        table = edit_costs(self.windows, costs[:, :-1], self.payers, costs[self.left, 0])
        return PairSearch(ComputedWeights(lambda *_: table), self.pairs, self.reading, self.outputs)

    def counts(self, search: PairSearch, viterbi: bool, jobs: Jobs) -> tuple[float, np.ndarray]:
        """The pairs' cost, and how often each state gives each output."""
        counts = np.zeros((len(self.windows), len(self.outputs) + 1))
        weights = search.pairs.counts
        if viterbi:
            found = Alignments(search.pairs, search.best(1, jobs))
            v, w = found.padded()
            pair, reads = np.repeat(found.rows, v.lengths), v.ids > 0
            states = self.reading.gaps[np.cumsum(reads) - reads + pair]
            states[reads] = self.reading.positions
            np.add.at(counts, (states, w.ids), weights[pair])
            cost = float(found.costs @ weights)
        else:
            cost, expected = search.expected_counts(0.0, jobs)
            _, states, outputs = unpack_keys(expected.keys)
            edits = states < len(counts)
            counts[states[edits], outputs[edits]] = expected.values[edits]
        np.add.at(counts[:, 0], self.reading.gaps, np.repeat(weights, self.pairs.v.lengths + 1))
        counts[0] = 0  # an empty word's costs are fixed
        return cost, counts


def train(
    pairs: Pairs,
    symbols: Iterable[str],
    own: Mapping[str, Features] | None,
    settings: Settings,
    jobs: Jobs,
    progress: bool,
    reweigh: Reweigh | None,
) -> tuple[Inventory, Weights, int, list[float]]:
    """Returns the model, the number of pairs used, and their mean cost at each iteration.

    Only the last iterations look at neighbours, since with them the model could learn by heart
    whichever alignments it began with.
    """
    given, rows = len(pairs), np.flatnonzero((pairs.counts > 0) & (pairs.cells > 1))
    if len(rows) == 0:
        raise Error(f"{pairs.source or 'the input'} holds no pairs to learn from")
    check_size(pairs, pairs.cells * (pairs.counts > 0), 12)
    pairs = pairs.take(rows)
    # The penalty takes counts as numbers of sightings, which relative frequencies are not.
    pairs = Pairs(pairs.v.compact(), pairs.w.compact(), pairs.counts / min(1, pairs.counts.mean()))
    inventory = Inventory.of({*symbols, *pairs.v.forms[1:], *pairs.w.forms[1:]}, own)
    corpus = Corpus(pairs, inventory)
    frequencies = _frequencies(corpus.pairs.w, pairs.counts, len(inventory.values))
    initial = templates.initial_features(inventory, frequencies, settings.templates == "paper")
    chosen = _templates(inventory, settings, own)
    alone = [t for t in chosen if t.context[0] == t.context[2] == ANY]

    weights, trace = initial.packed(), []
    states = States(inventory, weights, weights.templates(inventory), corpus.windows)
    with progress_bar("learning", "rounds", total=settings.iterations, show=progress) as advance:
        for done in range(settings.iterations):
            search = corpus.search(states.costs(weights.weights))
            if reweigh:
                costs = np.zeros(given)
                costs[rows] = (search.least_costs if settings.viterbi else search.total_costs)(jobs)
                search.pairs = replace(search.pairs, counts=reweigh(costs)[rows])
            cost, counts = corpus.counts(search, settings.viterbi, jobs)
            trace.append(cost / float(pairs.counts.sum()))
            stage = alone if done < settings.iterations - _ROUNDS_IN_CONTEXT else chosen
            attested = templates.attested_features(inventory, stage, corpus.windows, counts)
            parts = initial, WeightedFeatures.of(weights), attested
            prior, weights, seen = (
                WeightedFeatures.join(*(p if p is part else p.zeroed() for p in parts)).packed()
                for part in parts
            )
            states = States(inventory, weights, weights.templates(inventory), corpus.windows)
            steps = _LAST_STEPS if done + 1 == settings.iterations else _STEPS
            fitted = _fit(states, counts, prior.weights, seen.weights, settings, steps)
            weights = weights._replace(weights=fitted)
            advance(1)
    return inventory, weights, len(pairs), trace


def _frequencies(batch: Batch, counts: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(batch.ids, np.repeat(counts, batch.lengths), size)


def _templates(
    inventory: Inventory, settings: Settings, own: Mapping[str, Features] | None
) -> list[Template]:
    """The templates range over voice, place and manner, and any features of the user's."""
    names = {name for features in (own or {}).values() for name in features}
    more = [d for d, name in enumerate(inventory.dimensions) if d > MANNER and name in names]
    dimensions = [VOICE, PLACE, MANNER, *more]
    if settings.templates == "paper":
        return templates.paper_templates(dimensions)
    return templates.full_templates(dimensions, len(inventory.dimensions))


def _fit(
    states: States,
    counts: np.ndarray,
    prior: np.ndarray,
    seen: np.ndarray,
    settings: Settings,
    steps: int,
) -> np.ndarray:
    """Lowers the cost of `counts` plus a squared penalty on leaving the `prior` weights."""
    from scipy.optimize import minimize

    # In these units the curvature is about even, which spares most of the steps.
    scale = (np.where(prior, counts.sum() / 10, seen) + 10 * settings.regularization) ** -0.5

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        change = scaled * scale
        loss, gradient = states.loss(prior + change, counts)
        penalty = settings.regularization * change
        return loss + (penalty * change).sum() / 2, (gradient + penalty) * scale

    start = (states.weights.weights - prior) / scale
    options = {"maxiter": steps, "maxcor": 6, "ftol": 1e-5}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return (prior + found.x * scale).clip(-MAX_WEIGHT, MAX_WEIGHT)
