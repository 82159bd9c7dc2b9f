"""Expectation-maximisation for stochastic edit distance (Ristad and Yianilos 1998)."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace

import numpy as np

from wfst_phon.core.arrays import offsets_of
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs
from wfst_phon.core.parallel import Executor, Jobs, chunks, progress_bar
from wfst_phon.core.symbols import UNKNOWN
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.edit.estimation import SMOOTHED, UNSMOOTHED, Estimator
from wfst_phon.edit.prior import Prior
from wfst_phon.search.edit_weights import UNIT, EditWeights, pack_keys, plain_weights, unpack_keys
from wfst_phon.search.pair import Counts, IndexedWeights, check_size, training_bytes

METHODS = ("conditional", "joint", "perma")
MAX_MIXTURE = 32
MAX_HISTORY = 4
_SLICE = 1 << 18  # symbols
# Costs times this differ by 64 or not at all, so the sum over paths sees only the best, and shares
# a count evenly among tied ones.
_SHARPNESS = 64 * UNIT

Reweigh = Callable[[np.ndarray], np.ndarray]


@dataclass
class Settings:
    """The arguments of `EditModel.train` that shape the model."""

    method: str = "conditional"
    tied: int = 0
    mixture: int = 1
    history: int = 0
    viterbi: bool = False
    smoothing: bool = True
    iterations: int = 50
    tolerance: float = 1e-3
    seed: int = 0

    def __post_init__(self) -> None:
        self.tied = self.mixture if self.tied is True else int(self.tied)
        if self.method not in METHODS:
            raise Error(f"method is conditional, joint or perma, not {self.method!r}")
        for name, low, high in (
            ("mixture", 1, MAX_MIXTURE),
            ("tied", 0, self.mixture),
            ("history", 0, MAX_HISTORY),
            ("iterations", 1, 100_000),
        ):
            if not low <= getattr(self, name) <= high:
                raise Error(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
        if self.method == "perma" and vars(self) != {
            **{f.name: f.default for f in fields(self)},
            "method": "perma",
        }:
            raise Error("perma counts in one pass, so it takes none of the options of EM")
        if self.tied and self.history:
            raise Error("a tied model has no history; choose one of the two")


def train(
    pairs: Pairs, settings: Settings, jobs: Jobs, progress: bool, reweigh: Reweigh | None
) -> tuple[Alphabets, EditWeights, int, list[float]]:
    """Returns the model, the number of pairs used, and their mean cost at each iteration.

    A memoryless model comes first. It is then split into components, and then remembers one more
    edit at a time, with EM run to convergence at each stage.
    """
    given = len(pairs)
    rows, pairs = _prepare(pairs, settings)
    v_counts, w_counts = _frequencies(pairs.v, pairs.counts), _frequencies(pairs.w, pairs.counts)
    alphabets = _alphabets(v_counts, w_counts, merge=settings.tied > 0)
    output_counts = np.zeros(len(alphabets.table))
    output_counts[[alphabets.outputs[symbol] for symbol in w_counts]] = list(w_counts.values())
    prior = Prior(alphabets, output_counts)
    smoothing = SMOOTHED if settings.smoothing else UNSMOOTHED
    sharpness = _SHARPNESS if settings.viterbi else 1
    trace: list[float] = []

    def estimator_for(tied: list[bool]) -> Estimator:
        inputs = np.array([UNKNOWN, *alphabets.inputs.values()])
        return Estimator(prior, inputs, tied, settings.method == "conditional", smoothing)

    def converge(estimator: Estimator, weights: EditWeights) -> tuple[EditWeights, Counts]:
        previous = np.inf
        for _ in range(settings.iterations):
            search = alphabets.search(IndexedWeights(_scaled(weights, sharpness)), pairs)
            if reweigh:
                costs = np.zeros(given)
                costs[rows] = search.total_costs(jobs) / sharpness
                search.pairs = replace(pairs, counts=reweigh(costs)[rows])
            cost, counts = search.expected_counts(smoothing.floor / 100, jobs, advance)
            cost /= sharpness
            weights = estimator.estimate(counts)
            trace.append(cost / float(pairs.counts.sum()))
            if abs(previous - cost) < settings.tolerance * cost:
                break
            previous = cost
        return weights, counts

    tied = [k < settings.tied for k in range(settings.mixture)]
    estimator = estimator_for([all(tied)])
    nothing = Counts(np.empty(0, np.int64), np.empty(0))
    if settings.smoothing:
        weights = estimator.estimate(nothing)
    else:
        uniform = np.log((len(alphabets.inputs) + 1) * (len(alphabets.outputs) + 1))
        weights = plain_weights(
            len(output_counts), *nothing, default=uniform, match=uniform, end=uniform
        )
    # Each iteration then sends a cluster the weights, and not the pairs again.
    held = (
        jobs.holding(pairs.v.ids, pairs.v, pairs.w, pairs)
        if isinstance(jobs, Executor)
        else nullcontext()
    )
    with held, progress_bar("learning", "pairs", show=progress) as advance:
        weights, counts = converge(estimator, weights)
        if settings.mixture > 1:
            estimator = estimator_for(tied)
            weights, counts = converge(estimator, estimator.estimate(_split(counts, settings)))
        for _ in range(settings.history):
            estimator.remember_more(counts, weights)
            weights, counts = converge(estimator, estimator.estimate(counts))
    return alphabets, weights, len(pairs), trace


def _scaled(weights: EditWeights, factor: float) -> EditWeights:
    names = "cost", "backoff", "final", "start_cost", "column"
    return weights._replace(**{name: getattr(weights, name) * factor for name in names})


def _prepare(pairs: Pairs, settings: Settings) -> tuple[np.ndarray, Pairs]:
    """The rows and pairs that carry evidence, in the order that is quickest to search."""
    cells = pairs.cells * (pairs.counts > 0)
    rows = np.flatnonzero(cells > 1)
    if len(rows) == 0:
        raise Error(f"{pairs.source or 'the input'} holds no pairs to learn from")
    check_size(pairs, cells, training_bytes(settings.mixture, settings.history))
    # With equal lengths side by side, the processor predicts where each loop ends.
    shape = np.minimum(pairs.v.lengths[rows], 255) << 8 | np.minimum(pairs.w.lengths[rows], 255)
    rows = rows[np.argsort(shape.astype(np.uint16), kind="stable")]
    v, w, counts = _take(pairs.v, rows), _take(pairs.w, rows), pairs.counts[rows]
    # Smoothing takes counts as numbers of sightings, which relative frequencies are not.
    return rows, Pairs(v, w, counts / min(1.0, counts.mean()))


def _take(batch: Batch, rows: np.ndarray) -> Batch:
    """`batch.take`, whose scratch arrays would be several times the size of a large batch."""
    offsets = offsets_of(batch.lengths[rows])
    ids = np.empty(offsets[-1], np.uint32)
    for part in chunks(np.diff(offsets), _SLICE):
        ids[offsets[part.start] : offsets[part.stop]] = batch.take(rows[part]).ids
    return batch.with_ids(ids, offsets)


def _frequencies(batch: Batch, counts: np.ndarray) -> dict[str, float]:
    totals, lengths = np.zeros(len(batch.forms)), batch.lengths
    for part in chunks(lengths, _SLICE):
        ids = batch.ids[batch.offsets[part.start] : batch.offsets[part.stop]]
        totals += np.bincount(ids, np.repeat(counts[part], lengths[part]), len(totals))
    found: dict[str, float] = {}
    for number in np.flatnonzero(totals).tolist():
        found[batch.forms[number]] = found.get(batch.forms[number], 0) + totals[number]
    return found


def _alphabets(v: dict[str, float], w: dict[str, float], merge: bool) -> Alphabets:
    """Where the sides mostly share their symbols, one seen on either is known on both."""
    shared = sum(count + w[symbol] for symbol, count in v.items() if symbol in w)
    if merge or shared > 0.8 * (sum(v.values()) + sum(w.values())):
        v = w = v | w
    return Alphabets(v, w)


def _split(counts: Counts, settings: Settings) -> Counts:
    """Shares each count unevenly among the components, since equal ones would never part."""
    _, a, b = unpack_keys(counts.keys)
    shares = np.random.default_rng(settings.seed).dirichlet(np.ones(settings.mixture), len(a)).T
    keys = pack_keys(np.arange(settings.mixture)[:, None], a, b)
    return Counts(keys.ravel(), (counts.values * shares).ravel())
