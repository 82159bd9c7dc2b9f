"""Chunked, ordered work on threads.

Chunks depend on the data alone and results come back in order, so the number of threads never
changes an answer. Chunks are short, so Ctrl-C is seen promptly.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from queue import Queue
from threading import Thread
from typing import TypeVar

import numpy as np

from wfst_phon.core.errors import Error

T = TypeVar("T")
R = TypeVar("R")


def chunks(work: np.ndarray, size: int) -> list[slice]:
    """Cuts items into runs of about `size` work each, given each item's work."""
    done = np.cumsum(work)
    if len(work) == 0 or done[-1] <= size:
        return [slice(0, len(work))]
    cuts = np.searchsorted(done, np.arange(size, done[-1], size)) + 1
    return [slice(a, b) for a, b in pairwise(sorted({0, *cuts.tolist(), len(work)}))]


def _threads(jobs: int | None) -> int:
    if jobs is None:
        jobs = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if jobs < 1:
        raise Error(f"jobs must be at least 1, not {jobs}")
    return jobs


def ordered_map(function: Callable[[T], R], items: Iterable[T], jobs: int | None) -> Iterator[R]:
    """Yields `function(item)` in order, reading only a little ahead. `jobs=None` is all cores."""
    jobs = _threads(jobs)
    if jobs == 1 or (isinstance(items, list) and len(items) == 1):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def prompt_map(function: Callable[[T], R], items: Iterable[T], jobs: int | None) -> Iterator[R]:
    """Like `ordered_map`, but no result waits for a later item, since a thread fetches those."""
    jobs = _threads(jobs)
    if jobs == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: Queue[Future[R] | BaseException | None] = Queue(2 * jobs)

    def fetch() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
            pending.put(None)
        except BaseException as error:  # raised in its turn, after the results before it
            pending.put(error)

    Thread(target=fetch, daemon=True).start()
    try:
        while (task := pending.get()) is not None:
            if isinstance(task, BaseException):
                raise task
            yield task.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while not pending.empty():  # frees the thread, which then finds the pool closed
            pending.get()


@contextmanager
def progress_bar(
    label: str, unit: str, *, total: int | None = None, show: bool = True
) -> Iterator[Callable[[int], object]]:
    """Gives a function that advances a bar. The bar appears on a terminal, for slow jobs only."""
    if not (show and sys.stderr.isatty()):
        yield lambda steps: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label, unit=f" {unit}", total=total, unit_scale=True, delay=0.5, leave=False
    ) as bar:
        yield bar.update
