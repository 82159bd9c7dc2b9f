"""A channel's weights, read as phonological rules."""

from typing import NamedTuple

import numpy as np

from wfst_phon.phonetics.inventory import ANY, MANNER, SOUND, Inventory
from wfst_phon.phonetics.log_linear import Weights
from wfst_phon.phonetics.templates import WeightedFeatures
from wfst_phon.search.edit_weights import unpack_keys

NOTHING, EDGE = "∅", "#"
_WEIGHED = 5000  # only this many features, those of greatest weight, are read


class Rule(NamedTuple):
    """Phones stand bare and classes in brackets. An empty neighbour may be anything."""

    target: str
    change: str
    before: str
    after: str
    weight: float

    def __str__(self) -> str:
        place = f" / {self.before} _ {self.after}" if self.before or self.after else ""
        return " ".join(f"{self.target} → {self.change}{place}".split())


def strongest_rules(inventory: Inventory, weights: Weights, top: int) -> list[Rule]:
    """The changes with the greatest weights. Features that read alike add up to one rule."""
    values, names, dimension = inventory.values, inventory.names, inventory.dimension_of
    contexts, outcomes, amounts = WeightedFeatures.of(weights)

    def name(value: int, epsilon: str) -> str:
        d = dimension[value]
        if d == ANY:
            return ""
        if value == values[0, d]:
            return epsilon
        if d == SOUND:
            return names[value]
        if d <= MANNER and names[value] != "-":
            return f"[{names[value]}]"
        return f"[{inventory.dimensions[d]}: {names[value]}]"

    totals: dict[tuple[str, str, str, str], float] = {}
    kept = np.flatnonzero((outcomes < len(names)) & (dimension[unpack_keys(contexts)[1]] >= SOUND))
    for feature in kept[np.argsort(-np.abs(amounts[kept]), kind="stable")[:_WEIGHED]].tolist():
        before, current, after = map(int, unpack_keys(contexts[feature]))
        outcome = int(outcomes[feature])
        targets = values[values[:, dimension[current]] == current]
        if (targets[:, dimension[outcome]] != outcome).all():
            sides = name(before, EDGE), name(after, EDGE)
            rule = name(current, NOTHING), name(outcome, NOTHING), *sides
            totals[rule] = totals.get(rule, 0) + float(amounts[feature])
    best = sorted(totals.items(), key=lambda item: -item[1])[:top]
    return [Rule(*rule, weight) for rule, weight in best if weight > 0]
