"""The model container: a `.npz` of plain arrays with a JSON manifest, and never a pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath, open_output

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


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
    with open(path, "rb") as stream:  # noqa: PTH123
        try:
            with zipfile.ZipFile(stream) as archive:
                # Compressed members could unpack to any size, and we never write them.
                if any(member.compress_type for member in archive.infolist()):
                    raise ValueError
                manifest = json.loads(archive.read(_MANIFEST))
                newer = manifest["format_version"] > FORMAT_VERSION
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        io.BytesIO(archive.read(name)), allow_pickle=False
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
