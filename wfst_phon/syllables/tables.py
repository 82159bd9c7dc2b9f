"""Models that price a boundary by the whole coda before it and the whole onset after it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wfst_phon.core.arrays import is_packed, offsets_of
from wfst_phon.core.model_file import Contents, flat, nest, unnest
from wfst_phon.syllables.alphabet import EDGE, NUCLEUS
from wfst_phon.syllables.words import Cluster

ANY = -1  # as the other nucleus
UNLISTED = -1  # as a cluster


@dataclass(frozen=True, eq=False)
class Table:
    """Costs of onsets or of codas, given their own nucleus and the one on their other side.

    A cluster costs its consonants' `phones`, plus the first entry found among (own, other,
    cluster), (own, ANY, cluster) and (own, ANY, UNLISTED). If no entry at all has (own, other), it
    also costs `novel`. With a cluster, a context lists all its prefixes.
    """

    clusters: list[Cluster]  # the empty one first
    phones: np.ndarray  # by class
    entries: np.ndarray  # rows of own, other and cluster
    costs: np.ndarray
    novel: float = 0.0

    @classmethod
    def plain(cls, listed: Mapping[Cluster, float], unlisted: float, phones: np.ndarray) -> "Table":
        """One that ignores the nuclei."""
        clusters = with_prefixes(listed)
        entries = np.array([(NUCLEUS, ANY, n) for n in (*range(len(clusters)), UNLISTED)])
        costs = np.array([*(listed.get(cluster, unlisted) for cluster in clusters), unlisted])
        return cls(clusters, phones, entries, costs)

    def key(self, own: Any, other: Any, cluster: Any) -> Any:
        return (own * (len(self.phones) + 1) + other + 1) * (len(self.clusters) + 1) + cluster + 1

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        keys = self.key(*self.entries.T)
        order = np.argsort(keys)
        return np.append(keys[order], np.iinfo(np.int64).max), np.append(self.costs[order], np.inf)

    def has(self, keys: np.ndarray) -> np.ndarray:
        return self._sorted[0][np.searchsorted(self._sorted[0], keys)] == keys

    def found(self, own: np.ndarray, other: Any, cluster: Any) -> np.ndarray:
        """The key of the first entry found."""
        pair, alone = self.key(own, other, cluster), self.key(own, ANY, cluster)
        unlisted = self.key(own, ANY, UNLISTED)
        return np.where(self.has(pair), pair, np.where(self.has(alone), alone, unlisted))

    def entry_cost(self, own: np.ndarray, other: Any, cluster: np.ndarray) -> np.ndarray:
        keys, costs = self._sorted
        return costs[np.searchsorted(keys, self.found(own, other, cluster))]

    def cost(self, own: np.ndarray, other: Any, cluster: np.ndarray) -> np.ndarray:
        """All but the cost of the consonants."""
        return self.entry_cost(own, other, cluster) + self.novelty(own, other)

    def novelty(self, own: np.ndarray, other: Any) -> np.ndarray:
        return np.where(self.has(self.key(own, other, 0)), 0, self.novel)

    def to_saved(self) -> Contents:
        return {"novel": self.novel}, {
            "clusters": np.array([phone for part in self.clusters for phone in part], np.int32),
            "offsets": offsets_of(np.array([*map(len, self.clusters)])),
            "phones": self.phones,
            "entries": self.entries.astype(np.int32),
            "costs": self.costs,
        }

    @classmethod
    def from_saved(cls, facts: dict, arrays: dict[str, np.ndarray], size: int) -> "Table":
        members, offsets = (flat(arrays[name], np.int64) for name in ("clusters", "offsets"))
        entries = flat(arrays["entries"], np.int64).reshape(-1, 3)
        phones, costs = (flat(arrays[name], np.float64) for name in ("phones", "costs"))
        clusters = [tuple(part.tolist()) for part in np.split(members, offsets[1:-1])]
        if not (
            is_packed(offsets, len(members))
            and clusters == with_prefixes(clusters)
            and ((members > EDGE) & (members < size)).all()
            and (len(phones), len(entries)) == (size, len(costs))
            and ((entries >= [1, -1, -1]) & (entries < [size, size, len(clusters)])).all()
            and (np.append(costs, phones) > -np.inf).all()
        ):
            raise ValueError("inconsistent table")
        return cls(clusters, phones, entries, costs, float(facts["novel"]))


@dataclass(frozen=True, eq=False)
class Tables:
    codas: Table
    onsets: Table
    hiatus: float = 0.0  # the further cost of a coda before an empty onset
    initial: bool = False  # whether a word's first onset has a cost too, as in the channel alone

    def to_saved(self) -> Contents:
        facts = {"hiatus": self.hiatus, "initial": self.initial}
        return nest(facts, {}, codas=self.codas.to_saved(), onsets=self.onsets.to_saved())

    @classmethod
    def from_saved(cls, facts: dict, arrays: dict[str, np.ndarray], size: int) -> "Tables":
        codas, onsets = (
            Table.from_saved(*unnest(facts, arrays, name), size) for name in ("codas", "onsets")
        )
        return cls(codas, onsets, float(facts["hiatus"]), bool(facts["initial"]))


def with_prefixes(clusters: Iterable[Cluster]) -> list[Cluster]:
    return sorted({(), *(cluster[:end] for cluster in clusters for end in range(len(cluster) + 1))})


def parents(clusters: list[Cluster]) -> np.ndarray:
    """The number of each cluster without its last consonant."""
    numbers = {cluster: number for number, cluster in enumerate(clusters)}
    return np.array([numbers[cluster[:-1]] for cluster in clusters])
