"""Random paths through a machine, each as likely as its weight says."""

from contextlib import suppress

import numpy as np

from wfst_phon.core.arrays import offsets_of, soft_minima
from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error, log
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.fst.expansion import TooLarge, without_failures
from wfst_phon.fst.letters import unspell
from wfst_phon.fst.machine import SIDES, Machine

MAX_STEPS = 100_000
_END = -1


def sample_paths(machine: Machine, count: int, seed: int) -> list[tuple[tuple[str, ...], ...]]:
    """Each path's input and output. A large back-off machine is taken to be normalised."""
    with suppress(TooLarge):
        machine = without_failures(machine, 200_000)
    own, sampler = machine.arrays, _Sampler(machine.arrays, np.random.default_rng(seed))
    paths, states = np.arange(count), np.full(count, own.start)
    owners, taken = [paths[:0]], [paths[:0]]
    while len(paths):
        if len(taken) > MAX_STEPS:
            raise Error(f"a random path had not ended after {MAX_STEPS:,} arcs")
        arcs = sampler.draw(states)
        paths, arcs = paths[arcs != _END], arcs[arcs != _END]
        owners.append(paths)
        taken.append(arcs)
        states = own.arcs["target"][arcs].astype(np.int64)
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    sides = []
    for side, names in zip(SIDES, machine.names, strict=True):
        labels = own.arcs[side][np.concatenate(taken)[order]].astype(np.uint32)
        offsets = offsets_of(np.bincount(owner[order][labels > 0], None, count))
        batch = Batch(names, names, labels[labels > 0], offsets)
        sides.append(
            map(tuple, batch if machine.tokens == "symbols" else unspell(batch, machine.tokens))
        )
    return list(zip(*sides, strict=True))


class _Sampler:
    def __init__(self, own: FstArrays, rng: np.random.Generator) -> None:
        self.own, self.rng = own, rng
        weights, final = own.arcs["weight"].astype(np.float64), own.final.astype(np.float64)
        if own.failure is None:
            weights, final = _normalised(own, weights, final)
        self.sums, self.ending = np.append(0, np.cumsum(np.exp(-weights))), np.exp(-final)
        self.keys = np.append(own.sources << 32 | own.arcs["input"], 1 << 62)

    def draw(self, states: np.ndarray) -> np.ndarray:
        """An arc from each state or, where it backs off, from the state that it fails to."""
        own = self.own
        low, high = self.sums[own.offsets[states]], self.sums[own.offsets[states + 1]]
        mass = high - low + self.ending[states]
        fails = np.zeros(len(states), np.bool_) if own.failure is None else own.failure[states] >= 0
        point = self.rng.random(len(states)) * np.where(fails & (mass < 1 - 1e-5), 1, mass)
        arcs = np.where(
            low + point < high, np.searchsorted(self.sums, low + point, "right") - 1, _END
        )
        (pending,) = np.nonzero(point >= mass)
        while own.failure is not None and len(pending):
            # Drawing again until the state lacks the label gives exactly the back-off's share.
            arcs[pending] = offer = self.draw(own.failure[states[pending]].astype(np.int64))
            keys = states[pending] << 32 | own.arcs["input"][offer]
            pending = pending[
                (offer == _END) | (self.keys[np.searchsorted(self.keys, keys)] == keys)
            ]
        return arcs


def _normalised(
    own: FstArrays, weights: np.ndarray, final: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Moves weight so that each state's choices add to one, and paths keep their proportions."""
    groups, targets = np.append(own.sources, np.arange(len(final))), own.arcs["target"]

    def leaving(onward: np.ndarray) -> np.ndarray:
        costs = np.append(weights + onward[targets], final)
        return soft_minima(groups[costs < np.inf], costs[costs < np.inf], len(final))

    onward = np.zeros(len(final))
    if not np.allclose(leaving(onward), 0, atol=1e-4):
        onward = final
        for _ in range(min(max(10**8 // len(groups), 50), 5000)):
            onward, before = leaving(onward), onward
            if np.allclose(onward, before, 0, 1e-7):
                break
        else:
            log.warning("the paths' weights have no finite sum, so each state chooses by itself")
            onward = np.where(onward < np.inf, 0, np.inf)
    if onward[own.start] == np.inf:
        raise Error("the machine has no path")
    total = np.nan_to_num(leaving(onward), posinf=0)
    return weights + onward[targets] - total[own.sources], final - total
