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


def flat(array: np.ndarray, dtype: type) -> np.ndarray:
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
    manifest = {"kind": kind, "format_version": FORMAT_VERSION, **facts}
    with open_output(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: FilePath) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Returns the manifest and the arrays. The model's own class checks what they hold."""
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                # Compressed members could unpack to any size, and we never write them.
                if any(member.compress_type for member in archive.infolist()):
                    raise ValueError
                manifest = json.loads(archive.read(_MANIFEST))
                newer = manifest["format_version"] > FORMAT_VERSION
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(name), allow_pickle=False
                    )
                    for name in archive.namelist()
                    if name != _MANIFEST
                }
        except Exception:  # damage surfaces as a dozen types from zipfile, json and numpy
            raise Error(
                f"{path}: not a wfst-phon model, or a damaged one; `wfst-phon train` makes one"
            ) from None
    if newer:
        raise Error(
            f"{path}: model format {manifest['format_version']} is newer than this release reads "
            f"({FORMAT_VERSION}); upgrade wfst-phon"
        )
    return manifest, arrays
