"""Arrays kept in temporary files.

The files have no names, so the system reclaims them however the process ends.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath


class Spill:
    """An array of one type that grows at its end."""

    def __init__(self, dtype: type, folder: FilePath | None) -> None:
        self.dtype, self.size = np.dtype(dtype), 0
        self._folder = folder or tempfile.gettempdir()
        with self._writing():
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115

    def __enter__(self) -> "Spill":
        return self

    def __exit__(self, *failure: object) -> None:
        self._file.close()

    def add(self, values: np.ndarray) -> "Span":
        span = self.reserve(len(values))
        span.write(0, values)
        return span

    def reserve(self, size: int) -> "Span":
        self.size += size
        return Span(self, self.size - size, size)

    def write(self, at: int, values: np.ndarray) -> None:
        data = np.ascontiguousarray(values, self.dtype).view(np.uint8).data
        self._file.seek(at * self.dtype.itemsize)
        with self._writing():
            while data:
                data = data[self._file.write(data) :]

    def read(self, at: int, size: int) -> np.ndarray:
        self._file.seek(at * self.dtype.itemsize)
        return np.fromfile(self._file, self.dtype, size)

    def mapped(self) -> np.ndarray:
        """All of it, in pages that the system may drop and read again. It outlives the file."""
        return np.asarray(np.memmap(self._file, self.dtype, "r+", shape=self.size))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(
                f"{os.fspath(self._folder)}: cannot keep counts there ({error.strerror}); "
                "name a folder with more room in --temp-dir"
            ) from None


class Span(NamedTuple):
    spill: Spill
    start: int
    size: int

    def read(self, at: int = 0, most: int | None = None) -> np.ndarray:
        return self.spill.read(self.start + at, min(self.size - at, most or self.size))

    def write(self, at: int, values: np.ndarray) -> None:
        self.spill.write(self.start + at, values)
