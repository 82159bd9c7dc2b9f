"""The decorator that compiles hot loops.

numba's cache does not notice a change to a callee in another file, so kernels that call each other
share a file. None uses fastmath, which would assume that infinity never occurs.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

from wfst_phon.core.errors import log

F = TypeVar("F", bound=Callable[..., Any])

u: Any = np.uint64  # unsigned indices skip numba's test for negative ones
i64: Any = np.int64  # one integer type for each argument, so that a helper compiles once

# Kernels allocate nothing, so `_nrt=False` can turn off reference counting, which would otherwise
# take most of the time wherever a loop hands arrays to a helper.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: F) -> F:
    """Compiles on first use, releases the GIL, and caches on disk where that is possible."""
    try:
        return cast(F, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no directory is writable
        return cast(F, njit(**_OPTIONS)(function))


def helper(function: F) -> F:
    """Compiles a function that only kernels call, into its callers."""
    return cast(F, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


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
