"""Looking n-grams up in a trie's arrays.

One binary search spends its time waiting for memory. These kernels run many side by side, one step
of each in turn, so that the waits overlap.
"""

import numpy as np

from wfst_phon.core.jit import helper, kernel, u

LANES = 128

# Rows of the scratch table, which has a column for each search.
_NODE, _WORD, _FOUND, _SIZE, _SEARCHING, _WAITING, _PLACE, _END = range(8)


def scratch() -> np.ndarray:
    return np.zeros((8, LANES), np.int64)


@kernel
def _children(word: np.ndarray, first: np.ndarray, lanes: np.ndarray, count: int) -> None:
    """In `count` waiting lanes, finds the node that extends the lane's node by its word, or 0."""
    searching = 0
    for k in range(count):
        lane = u(lanes[_WAITING, k])
        node = u(lanes[_NODE, lane])
        at = lanes[_FOUND, lane] = first[node] if node else lanes[_WORD, lane]
        size = lanes[_SIZE, lane] = first[node + u(1)] - at if node else 1
        lanes[_SEARCHING, u(searching)] = lane
        searching += size > 1
    while searching:
        before, searching = searching, 0
        for k in range(before):
            lane = u(lanes[_SEARCHING, k])
            at, size = lanes[_FOUND, lane], lanes[_SIZE, lane]
            half = size >> 1
            beyond = (lanes[_WORD, lane] - word[u(at + half)]) >> 63  # all ones, or 0: no branch
            lanes[_FOUND, lane], lanes[_SIZE, lane] = at + (half & ~beyond), size - half
            lanes[_SEARCHING, u(searching)] = lane
            searching += size - half > 1
    for k in range(count):
        lane = u(lanes[_WAITING, k])
        at = lanes[_FOUND, lane] * lanes[_SIZE, lane]
        lanes[_FOUND, lane] = at * (word[u(at)] == lanes[_WORD, lane])


@helper
def _wait(lanes: np.ndarray, lane: int, node: int, word: int) -> None:
    lanes[_WAITING, lane], lanes[_NODE, lane], lanes[_WORD, lane] = lane, node, word


@kernel
def _back_off(
    word: np.ndarray,
    first: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    lanes: np.ndarray,
    count: int,
    paid: np.ndarray,
) -> None:
    """As `_children`, but shortens each history until its word is found."""
    for lane in range(count):
        node, paid[lane] = lanes[_NODE, lane], 0.0
        if node >= len(backoff):
            lanes[_NODE, lane] = suffix[u(node)]
    while count:
        _children(word, first, lanes, count)
        before, count = count, 0
        for k in range(before):
            lane = u(lanes[_WAITING, k])
            lanes[_WAITING, u(count)] = lane
            count += lanes[_FOUND, lane] == 0
        for k in range(count):
            lane = u(lanes[_WAITING, k])
            paid[lane] += backoff[u(lanes[_NODE, lane])]
            lanes[_NODE, lane] = suffix[u(lanes[_NODE, lane])]


@kernel
def find_prefixes(
    word: np.ndarray, first: np.ndarray, rows: np.ndarray, nodes: np.ndarray, lanes: np.ndarray
) -> None:
    """The node of each row without its last word, or 0."""
    for row in range(len(rows)):
        nodes[row] = rows[row, 0]
    for column in range(1, rows.shape[1] - 1):
        row = 0
        while row < len(rows):
            count = 0
            while row < len(rows):  # sorted files repeat a question, which one lane can answer
                node, wanted = nodes[u(row)], rows[u(row), column]
                if not count or node != nodes[u(row - 1)] or wanted != rows[u(row - 1), column]:
                    if count == LANES:
                        break
                    _wait(lanes, count, node, wanted)
                    lanes[_PLACE, count], count = row, count + 1
                row += 1
            _children(word, first, lanes, count)
            end = row
            for lane in range(count - 1, -1, -1):
                for at in range(lanes[_PLACE, lane], end):
                    nodes[u(at)] = lanes[_FOUND, lane] if lanes[_NODE, lane] else 0
                end = lanes[_PLACE, lane]


@kernel
def step(
    word: np.ndarray,
    first: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    nodes: np.ndarray,
    words: np.ndarray,
    paid: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """Moves each node to the n-gram that gives its word, and sums the back-off costs on the way."""
    for start in range(0, len(nodes), LANES):
        count = min(LANES, len(nodes) - start)
        for lane in range(count):
            _wait(lanes, lane, nodes[start + lane], words[start + lane])
        _back_off(word, first, suffix, backoff, lanes, count, paid[start:])
        for lane in range(count):
            nodes[start + lane] = lanes[_FOUND, lane]


@kernel
def walk(
    word: np.ndarray,
    first: np.ndarray,
    suffix: np.ndarray,
    backoff: np.ndarray,
    cost: np.ndarray,
    start: int,
    words: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    costs: np.ndarray,
    lanes: np.ndarray,
    paid: np.ndarray,
) -> None:
    """Each word's n-gram and cost, a sentence to a lane. `start` is free, and forgets the past."""
    count = row = 0
    while True:
        while count < LANES and row < len(offsets) - 1:
            at, end, row = offsets[u(row)], offsets[u(row + 1)], row + 1
            node = start if at < end and words[u(at)] == start else 0
            if node:
                nodes[u(at)], costs[u(at)], at = start, 0.0, at + 1
            lanes[_PLACE, count], lanes[_END, count], lanes[_FOUND, count] = at, end, node
            count += at < end
        if not count:
            return
        for lane in range(count):
            wanted = words[u(lanes[_PLACE, lane])]
            _wait(lanes, lane, lanes[_FOUND, lane] * (wanted != start), wanted)
        _back_off(word, first, suffix, backoff, lanes, count, paid)
        before, count = count, 0
        for lane in range(before):
            at, end, node = lanes[_PLACE, lane], lanes[_END, lane], lanes[_FOUND, lane]
            nodes[u(at)], costs[u(at)] = node, 0.0 if node == start else paid[lane] + cost[u(node)]
            lanes[_PLACE, count], lanes[_END, count], lanes[_FOUND, count] = at + 1, end, node
            count += at + 1 < end
