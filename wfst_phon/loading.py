"""One loader for every kind of model."""

from pkgutil import resolve_name
from typing import Any

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import read_model

# Only the kind at hand is imported.
_KINDS = {
    "channel": "phonetics.channel:Channel",
    "edit": "edit.model:EditModel",
    "g2p": "g2p.model:Pronouncer",
    "lexicon": "lexicon.model:Lexicon",
    "machine": "fst.machine:Machine",
    "ngram": "ngram.model:NgramModel",
    "pipeline": "fst.pipeline:Pipeline",
    "punctuation": "restore.punctuation:Punctuator",
    "recognizer": "recognition.model:Recognizer",
    "syllables": "syllables.model:Syllabifier",
    "truecase": "restore.truecase:Truecaser",
}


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
    model = resolve_name(f"wfst_phon.{_KINDS[kind]}")
    try:
        return model.from_saved(manifest, arrays)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Error(f"{path}: the model is damaged; copy or train it again") from None
