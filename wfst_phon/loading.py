"""One loader for every kind of model."""

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import read_model
from wfst_phon.edit.model import EditModel

_KINDS = {EditModel.kind: EditModel}


def load(path: FilePath) -> EditModel:
    """Opens a saved model. Nothing in the file is run, and its arrays are checked before use."""
    manifest, arrays = read_model(path)
    kind = str(manifest.get("kind"))
    if kind not in _KINDS:
        raise Error(f"{path}: this release knows no model of kind {kind!r}; upgrade wfst-phon")
    try:
        return _KINDS[kind].from_saved(manifest, arrays)
    except (KeyError, TypeError, ValueError):
        raise Error(f"{path}: the model is damaged; copy or train it again") from None
