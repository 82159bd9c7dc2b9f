"""Chunked, ordered work on threads or on a cluster.

Chunks depend on the data alone and results come back in order, so the number of threads never
changes an answer. Chunks are short, so Ctrl-C is seen promptly.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import pairwise
from queue import Queue
from threading import Thread
from typing import Any, Protocol, TypeVar

import numpy as np

from wfst_phon.core.errors import Error, log

T = TypeVar("T")
R = TypeVar("R")

# A worker has its own copy of whatever a function writes into, so `ordered_map` sends it only the
# functions of these modules, which return all that they find.
_PORTABLE = ("search.pair", "fst.decoder", "edit.finding", "recognition.model", "ngram.corpus")


class Task(Protocol):
    def result(self) -> Any: ...


class Pool(Protocol):
    """Applies one function to items."""

    def width(self) -> int:
        """How many items it can work on at once."""

    def submit(self, item: Any) -> Task: ...

    def close(self) -> None: ...


class Executor(ABC):
    """Other machines. One may be given wherever `jobs` takes a number of threads."""

    @abstractmethod
    def pool(self, function: Callable) -> Pool: ...

    @abstractmethod
    def holding(self, *values: object) -> AbstractContextManager:
        """Meanwhile the workers keep these, and functions that use them are sent without them."""

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yields `function(item)` in order. The function, with its model, is sent once."""
        return _in_order(self.pool(function), items)


Jobs = int | Executor | None


class _Threads:
    def __init__(self, function: Callable, count: int) -> None:
        self._function, self._count, self._pool = function, count, ThreadPoolExecutor(count)

    def width(self) -> int:
        return self._count

    def submit(self, item: Any) -> Task:
        return self._pool.submit(self._function, item)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def chunks(work: np.ndarray, size: int) -> list[slice]:
    """Cuts items into runs of about `size` work each, given each item's work."""
    done = np.cumsum(work)
    if len(work) == 0 or done[-1] <= size:
        return [slice(0, len(work))]
    cuts = np.searchsorted(done, np.arange(size, done[-1], size)) + 1
    return [slice(a, b) for a, b in pairwise(sorted({0, *cuts.tolist(), len(work)}))]


def threads(jobs: Jobs) -> int:
    """How many to use on this machine."""
    if jobs is None or isinstance(jobs, Executor):
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if jobs < 1:
        raise Error(f"jobs must be at least 1, not {jobs}")
    return jobs


def ordered_map(function: Callable[[T], R], items: Iterable[T], jobs: Jobs) -> Iterator[R]:
    """Yields `function(item)` in order, reading only a little ahead. `jobs=None` is all cores."""
    count = threads(jobs)
    if isinstance(items, list) and len(items) <= 1:
        count = 1
    elif isinstance(jobs, Executor):
        if function.__module__.removeprefix("wfst_phon.") in _PORTABLE:
            yield from _remotely(function, items, jobs)
            return
        log.warning("part of this work cannot be sent to the cluster, and runs on this machine")
    yield from map(function, items) if count == 1 else _in_order(_Threads(function, count), items)


def _remotely(function: Callable[[T], R], items: Iterable[T], jobs: Executor) -> Iterator[R]:
    """A list's items are sized for threads, so they travel several to a task."""
    pool = jobs.pool(lambda group: [function(item) for item in group])
    groups: Iterable[list[T]] = ([item] for item in items)
    if isinstance(items, list):
        size = len(items) // (4 * pool.width()) + 1
        groups = (items[at : at + size] for at in range(0, len(items), size))
    for results in _in_order(pool, groups):
        yield from results


def _in_order(pool: Pool, items: Iterable) -> Iterator:
    pending: deque[Task] = deque()
    with closing(pool):
        for item in items:
            pending.append(pool.submit(item))
            if len(pending) > 2 * pool.width():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prompt_map(function: Callable[[T], R], items: Iterable[T], jobs: Jobs) -> Iterator[R]:
    """Like `ordered_map`, but no result waits for a later item, since a thread fetches those.

    The function must return all that it finds, as it may run on another machine.
    """
    if isinstance(jobs, Executor):
        pool = jobs.pool(function)
    elif (count := threads(jobs)) > 1:
        pool = _Threads(function, count)
    else:
        yield from map(function, items)
        return
    pending: Queue[Task | BaseException | None] = Queue(2 * pool.width())

    def fetch() -> None:
        try:
            for item in items:
                pending.put(pool.submit(item))
            pending.put(None)
        except BaseException as error:  # raised in its turn, after the results before it
            pending.put(error)

    Thread(target=fetch, daemon=True).start()
    try:
        while (task := pending.get()) is not None:
            if isinstance(task, BaseException):
                raise task
            yield task.result()
            pending.maxsize = 2 * pool.width()  # workers come and go
    finally:
        pool.close()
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
