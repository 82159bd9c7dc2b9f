"""One loader for every kind of model."""

from importlib import import_module
from typing import Any

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import read_model

_KINDS = {"edit": "EditModel", "lexicon": "Lexicon", "recognizer": "Recognizer"}


def load(path: FilePath, *kinds: str) -> Any:
    """Opens a saved model, which must be one of `kinds` if any are given.

    Nothing in the file is run, and its arrays are checked before use.
    """
    manifest, arrays = read_model(path)
    kind = str(manifest.get("kind"))
    if kind not in _KINDS:
        raise Error(f"{path}: this release knows no model of kind {kind!r}; upgrade wfst-phon")
    if kinds and kind not in kinds:
        raise Error(f"{path}: this model's kind is {kind}, and {' or '.join(kinds)} is needed")
    try:
        return getattr(import_module("wfst_phon"), _KINDS[kind]).from_saved(manifest, arrays)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Error(f"{path}: the model is damaged; copy or train it again") from None
