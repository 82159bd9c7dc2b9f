"""Slow and obvious versions of the searches, and random inputs for them."""

import math
import random
from functools import cache

import wfst_phon as wp
from wfst_phon.search.edit_weights import ANY, KIN, SAME, UNIT, unpack_keys

VARIANTS = {
    "conditional": {},
    "joint": {"method": "joint"},
    "unsmoothed": {"method": "joint", "smoothing": False},
    "tied": {"tied": True},
    "tied joint": {"tied": True, "method": "joint"},
    "mixture": {"mixture": 3},
    "mixed": {"mixture": 2, "tied": 1, "method": "joint"},
    "history": {"history": 1},
    "long history": {"history": 2, "method": "joint"},
    "mixture with history": {"mixture": 2, "history": 1},
}


def random_sequence(rng, alphabet, longest):
    return [rng.choice(alphabet) for _ in range(rng.randint(0, longest))]


def random_pairs(seed, count, longest=4, inputs="abcz", outputs="abdz"):
    rng = random.Random(seed)
    return [
        (random_sequence(rng, inputs, longest), random_sequence(rng, outputs, longest))
        for _ in range(count)
    ]


def noisy_pairs(seed, count, alphabet="abc"):
    rng = random.Random(seed)
    changes = {"a": ["a"] * 8 + ["", "b"], "b": ["b"] * 6 + ["bd", "a"], "c": ["d"] * 4 + [""]}
    sources = [random_sequence(rng, alphabet, 5) for _ in range(count)]
    return [(v, list("".join(rng.choice(changes[a]) for a in v))) for v in sources]


@cache
def trained(variant):
    return wp.EditModel.train(noisy_pairs(0, 300), **VARIANTS[variant], iterations=4)


def all_alignments(v, w):
    """Every way to link two sequences, in the order in which ties are broken."""
    if not v and not w:
        yield ()
    if v and w:
        yield from (((v[0], w[0]), *rest) for rest in all_alignments(v[1:], w[1:]))
    if v:
        yield from (((v[0], None), *rest) for rest in all_alignments(v[1:], w))
    if w:
        yield from (((None, w[0]), *rest) for rest in all_alignments(v, w[1:]))


class Scorer:
    """Scores a given alignment by following the text of `edit_weights` with dictionaries."""

    def __init__(self, model):
        self.weights, self.alphabets = model._weights, model._alphabets
        keys = zip(*(part.tolist() for part in unpack_keys(self.weights.keys)), strict=True)
        values = zip(self.weights.cost.tolist(), self.weights.next_state.tolist(), strict=True)
        self.listed = dict(zip(keys, values, strict=True))

    def edit(self, state, x, y):
        w = self.weights
        a = 0 if x is None else self.alphabets.inputs.get(x, 1)
        b = 0 if y is None else self.alphabets.outputs.get(y, 1)
        b = 1 if a == 1 and x == y else b
        cost = 0
        while (state, a, b) not in self.listed:
            cost += self.listed.get((state, a, ANY), [w.backoff[state]])[0]
            if w.parent[state] < 0:
                kin = a != b and w.family[a] == w.family[b]
                tier = SAME if a == b and x == y else KIN if kin else w.group[a]
                return cost + w.column[state, tier, b], state
            state = w.parent[state]
        return cost + self.listed[state, a, b][0], self.listed[state, a, b][1]

    def paths(self, links):
        """The cost through each component, with the (state, a, b) events on the way."""
        for state, total in zip(self.weights.start, self.weights.start_cost, strict=True):
            events = []
            for x, y in links:
                events.append((state, x, y))
                cost, state = self.edit(state, x, y)
                total += cost
            yield (total + self.weights.final[state]) / UNIT, [*events, (state, None, None)]

    def ranked(self, v, w):
        found = [(links, min(c for c, _ in self.paths(links))) for links in all_alignments(v, w)]
        return sorted(found, key=lambda alignment: alignment[1])

    def total(self, v, w):
        paths = (path for links in all_alignments(v, w) for path in self.paths(links))
        return -math.log(sum(math.exp(-cost) for cost, _ in paths))


def random_costs(seed, radius=0, choices=(0, 0.25, 0.5, 1, 1.75)):
    """A table with free edits, dear identities and, given a radius, costs in context."""
    rng = random.Random(seed)
    edits = [(a, b) for a in [None, *"abc"] for b in [None, *"abd"] if a or b]
    costs = {edit: rng.choice(choices) for edit in rng.sample(edits, 10)}
    for _ in range(150 * radius):
        a, b = rng.choice(edits)
        near = [[*random_sequence(rng, "abc", radius), *[None] * radius][:radius] for _ in "lr"]
        costs[(*near[0][::-1], a, *near[1]), b] = rng.choice(choices)
    return costs


def table_cost(costs, radius, links):
    """An alignment's cost under `EditModel.from_costs(costs)`."""
    v = [None] * radius + [a for a, _ in links if a] + [None] * radius
    total, at = 0, radius
    for a, b in links:
        window = (*v[at - radius : at], a, *v[at + bool(a) :][:radius])
        total += costs.get((window, b), costs.get((a, b), a != b))
        at += bool(a)
    return total
