"""The decorator that compiles hot loops.

None uses fastmath, which would assume that infinity never occurs.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast
from zlib import crc32

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, typeof, types
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.extending import intrinsic, is_jitted

from wfst_phon.core.errors import log

F = TypeVar("F", bound=Callable[..., Any])

u: Any = np.uint64  # unsigned indices skip numba's test for negative ones
i64: Any = np.int64  # one integer type for each argument, so that a helper compiles once

# Kernels allocate nothing, so `_nrt=False` can turn off reference counting, which would otherwise
# take most of the time wherever a loop hands arrays to a helper.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _CacheFiles(CompileResultCacheImpl):
    """numba would miss a change to a helper in another file, and trip over types that are gone.

    So the cache's files are named for the state of every file whose helpers a kernel can see.
    """

    def __init__(self, function: Any) -> None:
        helpers = [own.py_func for own in function.__globals__.values() if is_jitted(own)]
        self._sources = sorted({own.__code__.co_filename for own in (function, *helpers)})
        super().__init__(function)

    def get_filename_base(self, name: str, flags: str) -> str:
        states = [(own.st_mtime_ns, own.st_size) for own in map(os.stat, self._sources)]
        return super().get_filename_base(f"{name}-{crc32(str(states).encode()):x}", flags)


class _Cache(FunctionCache):
    _impl_class = _CacheFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first ready its compiler, in 0.2 s and 50 MB. Our kernels run without it."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: F) -> F:
    """Compiles on first use, releases the GIL, and caches on disk where that is possible."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable, or the source is in an archive
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def bound(function: Any, *arguments: Any) -> Callable[[], Any]:
    """A kernel with fixed arguments, which saves the microseconds that finding their types takes.

    Between calls, the caller refills the arrays among them.
    """
    return partial(function.compile(tuple(map(typeof, arguments))), *arguments)


def helper(function: F) -> F:
    """Compiles a function that only kernels call, into its callers."""
    return cast(F, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


@helper
def scramble(key: int) -> int:
    """Fibonacci hashing: the high bits depend on all of the key. Saved models rely on this."""
    return u(key) * u(0x9E3779B97F4A7C15)


@intrinsic
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    """In a kernel, asks the processor to begin loading `array[place]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        values = [pointer, *(ir.IntType(32)(flag) for flag in (0, 3, 1))]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), values)
        return context.get_dummy_value()

    return types.void(array, place), emit


class _CompileNotice(event.Listener):
    """Explains the pause before a first run, once."""

    given = False

    def on_start(self, happening: Any) -> None:
        ours = happening.data["dispatcher"].py_func.__module__.startswith("wfst_phon")
        if ours and not self.given:
            self.given = True
            log.warning("compiling for first use, which takes a few seconds")

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
