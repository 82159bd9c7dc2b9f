"""Forward-backward over the cascade's lattices.

Edges come in runs: those within one layer, which may form cycles, then those that leave it. Each
run is sorted by source. Node 0 is the first, and the last is the only final one.
"""

import numpy as np

from wfst_phon.core.jit import helper, kernel, u
from wfst_phon.search.cascade_records import SILENT

_NEGLIGIBLE = 28.0  # a cost this much above another adds under 1e-12 to it
_PASSES = 20_000


@helper
def _both(a: float, b: float) -> float:
    return min(a, b) - np.log1p(np.exp(-abs(a - b))) if max(a, b) < np.inf else min(a, b)


@helper
def _close(
    edges: np.ndarray, start: int, end: int, forward: np.ndarray, unspent: np.ndarray
) -> bool:
    """Passes weight round a layer's own edges until none is left. Returns whether that came."""
    for at in range(start, end):
        unspent[edges[at].source] = forward[edges[at].source]
    for _ in range(_PASSES):
        source, amount, active = -1, np.inf, False
        for at in range(start, end):
            edge = edges[at]
            if edge.source != source:
                source = edge.source
                amount, unspent[source] = unspent[source], np.inf
            if amount < forward[source] + _NEGLIGIBLE:
                active = True
                forward[edge.target] = _both(forward[edge.target], amount + edge.weight)
                unspent[edge.target] = _both(unspent[edge.target], amount + edge.weight)
        if not active:
            return True
    return False


@kernel
def sum_lattices(
    edges: np.ndarray,
    sizes: np.ndarray,
    forward: np.ndarray,
    mass: np.ndarray,
    spare: np.ndarray,
    totals: np.ndarray,
    posteriors: np.ndarray,
) -> None:
    """Fills each lattice's total cost, NaN if it diverges, and adds to any options' posteriors."""
    first = 0
    for line in range(len(sizes)):
        last = first + sizes[line]
        if first == last:
            totals[line] = np.inf
            continue
        final = edges[last - 1].target
        for node in range(final + 1):
            forward[node], mass[node], spare[node] = np.inf, 0.0, np.inf
        forward[0], start, converged = 0.0, first, True
        while start < last and converged:
            end, silent = start, edges[start].option == SILENT
            low = high = edges[start].target
            # A run that leaves a layer ends where one of its own targets is a source.
            while end < last and (edges[end].option == SILENT) == silent:
                edge = edges[u(end)]
                if not silent:
                    if edge.source >= low:
                        break
                    low, high = min(low, edge.target), max(high, edge.target)
                    offer = forward[u(edge.source)] + edge.weight
                    forward[u(edge.target)] = min(forward[u(edge.target)], offer)
                end += 1
            if silent:
                converged = _close(edges, start, end, forward, spare)
            else:  # summing beside each node's best offer cannot overflow or underflow
                for at in range(start, end):
                    edge = edges[at]
                    gap = forward[u(edge.target)] - (forward[u(edge.source)] + edge.weight)
                    mass[u(edge.target)] += np.exp(gap) if gap < 0 else 1.0
                for node in range(low, high + 1):
                    forward[node] -= np.log(mass[node]) if mass[node] > 1 else 0.0
                    mass[node] = 0.0
            start = end
        totals[line] = forward[final] if converged else np.nan
        if len(posteriors) and converged:
            mass[final] = 1.0
            _flow_back(edges, first, last, forward, mass, spare, posteriors)
        first = last


@helper
def _flow(edges: np.ndarray, at: int, forward: np.ndarray, mass: np.ndarray) -> float:
    edge = edges[u(at)]
    if mass[u(edge.target)] == 0:
        return 0.0
    share = np.exp(forward[u(edge.target)] - forward[u(edge.source)] - edge.weight)
    return mass[u(edge.target)] * share


@helper
def _flow_back(
    edges: np.ndarray,
    first: int,
    end: int,
    forward: np.ndarray,
    mass: np.ndarray,
    leaving: np.ndarray,
    posteriors: np.ndarray,
) -> None:
    """Makes `mass` the expected number of visits to each node."""
    while end > first:
        start = end - 1
        if edges[start].option != SILENT:
            flow = _flow(edges, start, forward, mass)
            mass[u(edges[start].source)] += flow
            if edges[start].option >= 0:
                posteriors[u(edges[start].option)] += flow
            end = start
            continue
        while start > first and edges[start - 1].option == SILENT:
            start -= 1
        for at in range(start, end):
            leaving[edges[at].source] = mass[edges[at].source]
        for _ in range(_PASSES):
            changed, flow = False, 0.0
            for at in range(end - 1, start - 1, -1):
                source = edges[at].source
                flow += _flow(edges, at, forward, mass)
                if at == start or edges[at - 1].source != source:
                    changed |= leaving[source] + flow > mass[source] * (1 + 1e-12)
                    mass[source], flow = leaving[source] + flow, 0.0
            if not changed:
                break
        end = start
