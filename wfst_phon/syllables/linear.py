"""The supervised default: a boundary's cost is a sum over the phone n-grams that touch it.

N-grams ignore the other boundaries, so one Aho-Corasick automaton over phones finds them all. A
state of the machine is a node of that automaton, the recent boundaries that some n-gram may yet
reach back to, and a place in the syllable.
"""

from dataclasses import dataclass

import numpy as np

from wfst_phon.core.arrays import distinct, ranges
from wfst_phon.core.model_file import Contents, flat
from wfst_phon.fst.arrays import FstArrays
from wfst_phon.syllables.alphabet import DOT, EDGE, Alphabet, Arcs, States

ORDER = 5
LONGEST = 2  # longer codas and onsets cost the same as this

# Places in the syllable: before the first nucleus, then by the length of the coda or onset so far.
_START, _CODA, _ONSET = 0, 1, 2 + LONGEST
_AFTER_CONSONANT = np.array([_START, 2, 3, 3, 5, 6, 6])


@dataclass(frozen=True, eq=False)
class Linear:
    grams: np.ndarray  # a row of classes for each feature; `EDGE` may begin or end one
    lengths: np.ndarray
    lefts: np.ndarray  # how many of its phones lie before the boundary
    costs: np.ndarray
    shapes: np.ndarray  # the cost of a coda, and of an onset, by its length

    def compile(self, alphabet: Alphabet) -> FstArrays:
        trie = _Trie(self, alphabet.size)
        start = trie.state(trie.step(np.zeros(1, np.int64), np.full(1, EDGE)), 0, _START)
        states, arcs, known, keys = [], [], start, start
        while len(keys):
            new, reading, writing = self._expand(trie, keys, alphabet.is_nucleus)
            states.append(new)
            arcs += [reading, writing]
            reached = distinct(np.concatenate([reading.target, writing.target, new.failure]) + 1)[0]
            keys = np.setdiff1d(reached[reached > 0] - 1, known, assume_unique=True)
            known = np.append(known, keys)
        return alphabet.machine(int(start[0]), states, arcs)

    def _expand(
        self, trie: "_Trie", keys: np.ndarray, is_nucleus: np.ndarray
    ) -> tuple[States, Arcs, Arcs]:
        """These states, their arcs that read a phone, and those that write a boundary."""
        node, dots, place = keys >> ORDER + 3, keys >> 3 & (1 << ORDER) - 1, keys & 7
        in_coda = (place >= _CODA) & (place < _ONSET)
        ending = trie.cost(trie.step(node, np.full(len(node), EDGE)), dots << 1)
        failure = np.where(node > 0, trie.state(trie.failure[node], dots, place), -1)
        states = States(keys, np.where(place < _ONSET, ending, np.inf), failure)

        at = node[in_coda]
        cost = trie.costs[at, 0] + self.shapes[0, place[in_coda] - _CODA]
        writing = Arcs(keys[in_coda], DOT, cost, trie.state(at, dots[in_coda] | 1, _ONSET))

        counts = trie.offsets[node + 1] - trie.offsets[node]
        child, row = ranges(trie.offsets[node], counts), np.repeat(np.arange(len(keys)), counts)
        label = trie.keys[child] % trie.size
        allowed = (label != EDGE) & ~(is_nucleus[label] & in_coda[row])
        child, row, label = child[allowed], row[allowed], label[allowed]
        dots, place, nucleus = dots[row] << 1, place[row], is_nucleus[label]
        onset = np.append(np.zeros(_ONSET), self.shapes[1])[place]
        target = trie.state(child, dots, np.where(nucleus, _CODA, _AFTER_CONSONANT[place]))
        return (
            states,
            Arcs(keys[row], label, trie.cost(child, dots) + onset * nucleus, target),
            writing,
        )

    def to_saved(self) -> Contents:
        return {}, {
            "grams": self.grams.astype(np.min_scalar_type(self.grams.max(initial=0))),
            "lengths": self.lengths.astype(np.uint8),
            "lefts": self.lefts.astype(np.uint8),
            "costs": self.costs,
            "shapes": self.shapes,
        }

    @classmethod
    def from_saved(cls, facts: dict, arrays: dict[str, np.ndarray], size: int) -> "Linear":
        grams = flat(arrays["grams"], np.int64).reshape(-1, ORDER)
        lengths, lefts = (flat(arrays[name], np.int64) for name in ("lengths", "lefts"))
        costs = flat(arrays["costs"], np.float32)
        shapes = flat(arrays["shapes"], np.float32).reshape(2, LONGEST + 1)
        if not (
            len(lengths) == len(lefts) == len(costs) == len(grams)
            and ((grams >= 0) & (grams < size)).all()
            and ((lefts >= 0) & (lefts <= lengths) & (lengths > 0) & (lengths <= ORDER)).all()
            and np.isfinite(np.append(costs, shapes)).all()
        ):
            raise ValueError("inconsistent features")
        return cls(grams, lengths, lefts, costs, shapes)


class _Trie:
    """Node 0 is the root, and has every class as a child.

    A set of boundaries is a number, whose bit r is for the one that lies r phones back.
    """

    def __init__(self, model: Linear, size: int) -> None:
        self.size, self.keys = size, np.arange(-1, size)  # by node: parent * size + label
        node, levels = np.zeros(len(model.grams), np.int64), [1]
        waiting = []
        for depth in range(ORDER):
            (rows,) = np.nonzero(model.lengths > depth)
            begun = rows[model.lefts[rows] <= depth]
            waiting.append((node[begun], 1 << depth - model.lefts[begun]))
            if depth:
                kinds, which = distinct(node[rows] * size + model.grams[rows, depth])
                node[rows], self.keys = len(self.keys) + which, np.append(self.keys, kinds)
            else:
                node = 1 + model.grams[:, 0]
            levels.append(len(self.keys))
        count = len(self.keys)
        self.offsets = np.searchsorted(self.keys, np.arange(count + 1) * size)
        # By node: the cost of each boundary in the n-grams that end here, and which may yet matter.
        self.costs, self.live = np.zeros((count, ORDER + 1)), np.zeros(count, np.int64)
        self.costs[node, model.lengths - model.lefts] = model.costs
        for nodes, bits in waiting:
            np.bitwise_or.at(self.live, nodes, bits)
        needed = (np.diff(self.offsets) > 0) | (self.costs[:, 0] != 0)
        self.failure, self.useful = np.zeros(count, np.int64), np.zeros(count, np.int64)
        for depth in range(ORDER):
            level = np.arange(levels[depth], levels[depth + 1])
            if depth:
                parent, label = np.divmod(self.keys[level], size)
                self.failure[level] = self.step(self.failure[parent], label)
            shorter = self.failure[level]
            self.costs[level] += self.costs[shorter]
            self.live[level] |= self.live[shorter]
            self.useful[level] = np.where(needed[level], level, self.useful[shorter])

    def step(self, node: np.ndarray, label: np.ndarray) -> np.ndarray:
        """The longest n-gram that ends after reading `label`."""
        wanted = node * self.size + label
        found = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
        if (missed := self.keys[found] != wanted).any():
            found[missed] = self.step(self.failure[node[missed]], label[missed])
        return found

    def cost(self, node: np.ndarray, dots: np.ndarray) -> np.ndarray:
        """Of the n-grams that end here, for the boundaries before their last phone."""
        costs = np.zeros(len(node))
        for back in range(1, ORDER + 1):
            (rows,) = np.nonzero(dots & 1 << back)
            costs[rows] += self.costs[node[rows], back]
        return costs

    def state(
        self, node: np.ndarray, dots: np.ndarray | int, place: np.ndarray | int
    ) -> np.ndarray:
        """Forgets whatever can no longer matter."""
        return (self.useful[node] << ORDER | dots & self.live[node]) << 3 | place
