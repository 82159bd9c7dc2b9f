"""Opening users' files: `-` for the standard streams, `.gz`, and atomic replacement."""

import gzip
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from wfst_phon.core.errors import Error

FilePath = str | os.PathLike[str]


def display_name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def open_text(path: FilePath) -> IO[str]:
    """Opens UTF-8 text. Undecodable bytes become surrogates, so a reader can name their line."""
    how: dict[str, Any] = {"encoding": "utf-8-sig", "errors": "surrogateescape"}
    if path == "-":
        return open(sys.stdin.fileno(), closefd=False, **how)
    if Path(path).suffix == ".gz":
        return gzip.open(path, "rt", **how)
    return Path(path).open(**how)


def check_output(path: FilePath, inputs: Iterable[FilePath | None]) -> None:
    """Fails before any long work, if `path` cannot be written or would replace an input."""
    target = Path(path)
    if path == "-":
        return
    if target.is_dir() or not target.parent.is_dir():
        raise Error(f"{path}: cannot write there (not a file in an existing folder)")
    for source in inputs:
        if source and target.is_file() and Path(source).exists() and target.samefile(source):
            raise Error(f"{path} is also an input; choose another name for the output")


@contextmanager
def open_output(path: FilePath) -> Iterator[Any]:
    """Gives a binary stream. An existing file is replaced only if the block ends without error."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with ExitStack() as stack:
        stream: Any = stack.enter_context(_replacing(Path(path)))
        if Path(path).suffix == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        yield stream


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        stream = draft.open("xb")
    except OSError as error:
        raise Error(f"{path}: cannot write there ({error.strerror})") from None
    try:
        with stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
