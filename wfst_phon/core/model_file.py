"""The model container: a `.npz` of plain arrays with a JSON manifest, and never a pickle."""

import json
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath, open_output

FORMAT_VERSION = 1
MODEL_START = b"PK\3\4"  # of any zip archive
_MANIFEST = "manifest.json"
_EMPTY_SIDE = 1 << 24


Contents = tuple[dict[str, Any], dict[str, np.ndarray]]  # facts for the manifest, and arrays


class Saved(ABC):
    """What every kind of model can do."""

    kind: ClassVar[str]

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """The model's size, and how it was made."""

    @abstractmethod
    def to_saved(self) -> Contents: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Undoes `to_saved`. Raises a LookupError, TypeError or ValueError if it is damaged."""

    def save(self, path: FilePath) -> None:
        write_model(path, self.kind, *self.to_saved())

    def __reduce__(self) -> tuple:
        return self.from_saved, self.to_saved()


def nest(facts: dict[str, Any], arrays: dict[str, np.ndarray], **parts: Contents) -> Contents:
    """Adds the contents of other models, each under its name."""
    for name, (inner_facts, inner_arrays) in parts.items():
        facts = facts | {name: inner_facts}
        arrays = arrays | {f"{name}/{key}": array for key, array in inner_arrays.items()}
    return facts, arrays


def unnest(manifest: dict[str, Any], arrays: dict[str, np.ndarray], name: str) -> Contents:
    inner = {key.partition("/")[2]: a for key, a in arrays.items() if key.startswith(f"{name}/")}
    return manifest[name], inner


def flat(array: np.ndarray, dtype: type | np.dtype) -> np.ndarray:
    """A saved array as kernels expect it. Raises a TypeError if its values might not fit."""
    return array.astype(dtype, casting="safe", copy=False).ravel()


def pack_text(texts: Iterable[str]) -> np.ndarray:
    """Many strings as UTF-8, each ended by a byte that UTF-8 never uses."""
    return np.frombuffer(b"\xff".join([*map(str.encode, texts), b""]), np.uint8)


def unpack_text(array: np.ndarray) -> list[str]:
    data = array.tobytes()
    if b"\0" in data:
        return [text.decode() for text in data.split(b"\xff")[:-1]]
    return data.replace(b"\xff", b"\0").decode().split("\0")[:-1]  # much quicker


def write_model(
    path: FilePath, kind: str, facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Writes atomically. The same model always gives the same bytes."""
    if str(path).endswith(".gz"):
        raise Error(f"{path}: a model file is not gzipped; name it without .gz")
    if str(path).endswith((".arpa", ".fst")):
        raise Error(f"{path}: name a model file .wfst; `export` writes the other formats")
    manifest = {"kind": kind, "format_version": FORMAT_VERSION, **facts}
    with open_output(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: FilePath) -> Contents:
    """Returns the manifest and the arrays. The model's own class checks what they hold."""
    if str(path).endswith(".gz"):
        raise Error(f"{path}: a model file is not read gzipped; unpack it with gunzip")
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _check_members(archive.infolist(), archive.start_dir)
                manifest = json.loads(archive.read(_MANIFEST))
                if (version := manifest["format_version"]) <= FORMAT_VERSION:
                    names = [name for name in archive.namelist() if name != _MANIFEST]
                    return manifest, {n.removesuffix(".npy"): _array(archive, n) for n in names}
        except MemoryError:
            raise Error(f"{path}: the model is damaged, or too large for this machine") from None
        except Exception:  # damage surfaces as a dozen types from zipfile, json and numpy
            raise Error(
                f"{path}: not a wfst-phon model, or a damaged one; `wfst-phon train` makes one"
            ) from None
    raise Error(
        f"{path}: model format {version} is newer than this release reads ({FORMAT_VERSION}); "
        "upgrade wfst-phon"
    )


def _check_members(members: list[zipfile.ZipInfo], size: int) -> None:
    """Compressed or overlapping members could fill any memory, and a comment can hide others."""
    if sum(m.file_size for m in members) > size or any(
        m.compress_type or m.comment for m in members
    ):
        raise ValueError


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # Only reading to the end tests the checksum. An array of no bytes could claim any length.
        if member.read(1) or max(array.shape, default=0) > array.nbytes + _EMPTY_SIDE:
            raise ValueError
    return array
