"""Running the ordered map on a Dask cluster.

A function goes out as a worker plugin, which the scheduler hands to each worker once, even to one
that joins late. Tasks carry only their items, so Dask can repeat them if a worker dies.
"""

import io
import logging
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, Self
from uuid import uuid4

from wfst_phon.core.errors import Error, log
from wfst_phon.core.parallel import Executor, Pool

try:
    import cloudpickle  # type: ignore[import-untyped]
    import distributed
except ImportError:
    raise Error("a cluster needs Dask: run `pip install 'dask[distributed]'`") from None

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 1
_TRIES = 5

# Chunks travel in their tasks on purpose: scattered data would be lost with its worker.
warnings.filterwarnings("ignore", "Sending large graph")


class Cluster(Executor):
    """An existing Dask cluster, given by its scheduler's address or by a `distributed.Client`."""

    def __init__(self, scheduler: "str | distributed.Client") -> None:
        self._own = isinstance(scheduler, str)
        self.client: Any = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        self.address = self.client.scheduler.address
        self._held: dict[int, str] = {}  # the parcel of each value, by the value's id
        self._sent: set[str] = set()
        self._width, self._counted = 0, -float("inf")
        if not self.width():
            log.warning(f"{self.address} has no workers yet; waiting for one")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple:
        """A function that is already on a worker goes on with `jobs=1`."""
        return int, (1,)

    def close(self) -> None:
        """Frees what the workers hold. The cluster stays up, as does a client that was given."""
        for name in list(self._sent):
            self.recall(name)
        if self._own:
            self.client.close()

    def pool(self, function: Callable) -> Pool:
        return _Pool(self, self._send(function))

    @contextmanager
    def holding(self, *values: object) -> Iterator[None]:
        keys = []
        try:
            for value in values:  # in turn, since one may be part of the next
                if id(value) not in self._held:
                    self._held[id(value)] = self._send(value)
                    keys.append(id(value))
            yield
        finally:
            for key in keys:
                self.recall(self._held.pop(key))

    def width(self) -> int:
        """The workers' threads, as of a moment ago."""
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            with self.talking():
                self._width, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        return self._width

    def _send(self, value: object) -> str:
        name, data = f"wfst-phon-{uuid4().hex}", io.BytesIO()
        pickler = cloudpickle.Pickler(data)
        pickler.persistent_id = lambda part: self._held.get(id(part))
        pickler.dump(value)
        self._sent.add(name)
        with self.talking():
            for left in reversed(range(_TRIES)):
                try:
                    self.client.register_plugin(_Parcel(data.getvalue()), name=name)
                    break
                except OSError:  # a worker died before the scheduler knew of it
                    if not left or self.client.status != "running":
                        raise
                    time.sleep(0.2)
        return name

    def recall(self, name: str) -> None:
        if name in self._sent and self.client.status == "running":
            self._sent.discard(name)
            with suppress(Exception):  # a worker that has gone holds nothing
                self.client.unregister_worker_plugin(name)

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Turns the cluster's own failures into one line."""
        try:
            yield
        except distributed.KilledWorker:
            raise Error(
                f"{self.address}: several workers died on the same chunk; give them more memory"
            ) from None
        except ImportError as error:
            raise Error(
                f"{self.address}: install the same wfst-phon on every worker ({error})"
            ) from None
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                raise Error(f"{self.address}: lost the scheduler; see its log") from None
            raise


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise Error(
            f"{address}: no Dask scheduler answers there; give the address that "
            "`dask scheduler` printed"
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise Error(f"{address}: not a usable address, such as tcp://host:8786 ({error})") from None


class _Pool:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._name, self._open = cluster, name, True

    def width(self) -> int:
        return max(self._cluster.width(), 1)

    def submit(self, item: object) -> "_Task":
        if not self._open:
            raise RuntimeError("the pool is closed")
        # As bytes, so that Dask does not look into the item for tasks of its own.
        data = cloudpickle.dumps(item)
        with self._cluster.talking():
            future = self._cluster.client.submit(_apply, self._name, data, pure=False)
        return _Task(self._cluster, future)

    def close(self) -> None:
        self._open = False
        self._cluster.recall(self._name)


class _Task:
    def __init__(self, cluster: Cluster, future: Any) -> None:
        self._cluster, self._future = cluster, future

    def result(self) -> Any:
        with self._cluster.talking():
            notices, value, error = pickle.loads(self._future.result())
        for notice in notices:
            log.warning(notice)
        if error:
            raise error
        return value


# The rest runs on workers.

_task = threading.local()
_unpacking = threading.RLock()


class _Parcel(distributed.WorkerPlugin):
    """A pickled value, unpacked at its first use."""

    def __init__(self, data: bytes) -> None:
        self.data, self.value = data, None


def _unpacked(name: str) -> Any:
    parcel: Any = distributed.get_worker().plugins[name]
    with _unpacking:
        if parcel.data:
            unpickler: Any = pickle.Unpickler(io.BytesIO(parcel.data))
            unpickler.persistent_load = _unpacked
            parcel.value, parcel.data = unpickler.load(), b""
    return parcel.value


def _keep_notice(record: logging.LogRecord) -> bool:
    notices = getattr(_task, "notices", None)
    if notices is not None:
        notices.append(record.getMessage())
    return notices is None


def _apply(name: str, item: bytes) -> bytes:
    """Returns the notices, with the function's result or else its complaint."""
    log.addFilter(_keep_notice)
    _task.notices = notices = list[str]()
    value = error = None
    try:
        value = _unpacked(name)(pickle.loads(item))
    except (Error, OSError, MemoryError) as raised:
        error = raised
    finally:
        _task.notices = None
    return cloudpickle.dumps((notices, value, error))
