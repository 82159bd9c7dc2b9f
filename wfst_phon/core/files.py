"""Opening users' files: `-` for the standard streams, `.gz`, and atomic replacement."""

import codecs
import gzip
import io
import os
import select
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from wfst_phon.core.errors import Error

FilePath = str | os.PathLike[str]

_ENCODING, _ERRORS = "utf-8-sig", "surrogateescape"
_PAUSE_SECONDS = 0.002  # a writer that is silent for this long may be waiting for its answer
_GATHER_SECONDS = 0.1  # nor does a steady trickle wait longer than this


def display_name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def _check_packing(path: FilePath) -> None:
    if Path(path).suffix in (".bz2", ".xz", ".zst"):
        raise Error(f"{path}: the only compression is .gz; use a pipe for any other")


@contextmanager
def open_bytes(path: FilePath) -> Iterator[Any]:
    """Gives a binary stream; of a `.gz`, unpacked."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise Error(f'{path} is a workbook; save its sheet as "CSV UTF-8"')
    _check_packing(path)
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    try:
        with (
            open(sys.stdin.fileno(), "rb", closefd=False)
            if path == "-"
            else opener(path, "rb") as stream
        ):
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Error(f"{display_name(path)}: not a whole gzip file ({error})") from None


@contextmanager
def open_text(path: FilePath) -> Iterator[IO[str]]:
    """Opens UTF-8 text. Undecodable bytes become surrogates, so a reader can name their line."""
    with open_bytes(path) as stream, io.TextIOWrapper(stream, _ENCODING, _ERRORS) as text:
        yield text


def is_live(path: FilePath) -> bool:
    """Whether this is a pipe or a terminal, whose text may still be on its way."""
    if os.name != "posix" or Path(path).suffix == ".gz":  # elsewhere only sockets can be polled
        return False
    status = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).stat()
    return not stat.S_ISREG(status.st_mode)


def arrivals(stream: IO[str], size: int) -> Iterator[str]:
    """An unread stream's text, cut wherever its writer pauses and after about `size` bytes."""
    decoder: Any = codecs.getincrementaldecoder(_ENCODING)(_ERRORS)
    decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
    ended = False
    while not ended:
        data = bytearray(part := os.read(stream.fileno(), size))
        due = time.monotonic() + _GATHER_SECONDS
        while (
            part
            and len(data) < size
            and time.monotonic() < due
            and select.select([stream], [], [], _PAUSE_SECONDS)[0]
        ):
            data += (part := os.read(stream.fileno(), size - len(data)))
        ended = not part
        yield decode(data, ended)


def check_output(path: FilePath, inputs: Iterable[FilePath | None]) -> None:
    """Fails before any long work, if `path` cannot be written or would replace an input."""
    target = Path(path)
    if path == "-":
        return
    _check_packing(path)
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
    _check_packing(path)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(_replacing(Path(path)))
        if Path(path).suffix == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        yield stream


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    # A device or a pipe cannot be replaced, and /dev/stdout must not be, whatever it leads to.
    if (path.exists() and not path.is_file()) or str(path).startswith(("/dev/std", "/dev/fd/")):
        with path.open("ab") as stream:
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
