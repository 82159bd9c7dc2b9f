"""One loader for every kind of model."""

import runpy
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any

from wfst_phon.core.errors import Error, line_error
from wfst_phon.core.files import FilePath
from wfst_phon.core.model_file import is_model_file, read_model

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


def load(path: FilePath, *kinds: str, **reading: str) -> Any:
    """Opens a saved model, an OpenFst file or archive, an ARPA file or a PermA cost file.

    Nothing in the file is run, and its arrays are checked before use.

    Args:
        kinds: if any are given, the model must be one of them.
        reading: for OpenFst files, an archive's `key`, and `tokens` and `failure` as in `Machine`.
    """
    found = file_kind(path)
    manifest, arrays = read_model(path) if found == "saved" else ({}, {})
    kind = {"saved": str(manifest.get("kind")), "arpa": "ngram", None: "edit"}.get(found, "machine")
    if found is None and (reading or (kinds and kind not in kinds)):
        raise Error(f"{path}: not a wfst-phon model; `wfst-phon train` or `compile` makes one")
    if kind not in _KINDS:
        raise Error(f"{path}: this release knows no model of kind {kind!r}; upgrade wfst-phon")
    if kinds and kind not in kinds:
        raise Error(f"{path}: this model's kind is {kind}, and {' or '.join(kinds)} is needed")
    model = resolve_name(f"wfst_phon.{_KINDS[kind]}")
    if found in ("binary", "archive", "text"):
        return _machine(path, found, **reading)
    if reading:
        raise Error(f"{path}: only OpenFst files take the option {', '.join(reading)}")
    if found is None:
        try:
            return model.read_costs(path)
        except Error as error:
            raise Error(
                f"{error} (not a wfst-phon model, so read as costs; a lexicon needs `compile`)"
            ) from None
    if found == "arpa":
        return model.read_arpa(path)
    try:
        return model.from_saved(manifest, arrays)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Error(f"{path}: the model is damaged; copy or train it again") from None


def file_kind(path: FilePath) -> str | None:
    """Saved, arpa, or OpenFst's binary, archive or text; by the file's content, not its name."""
    if is_model_file(path):  # the usual case needs none of the imports below
        return "saved"
    if Path(path).exists() and not Path(path).is_file():  # looking would use up a pipe
        return None
    from wfst_phon.formats.fst_text import looks_like_text
    from wfst_phon.formats.openfst import FAR_START, FST_START, first_bytes

    start = first_bytes(path)
    text = start.decode(errors="replace")
    kind = "arpa" if "\\data\\" in text else "text" if looks_like_text(text) else None
    return {FST_START: "binary", FAR_START: "archive", b"PK\3\4": "saved"}.get(start[:4], kind)


def _machine(
    path: FilePath,
    found: str,
    key: str | None = None,
    tokens: str | None = None,
    failure: str | None = None,
) -> Any:
    from wfst_phon.formats.fst_text import read_text
    from wfst_phon.formats.openfst import read_archive, read_binary
    from wfst_phon.fst.machine import Machine

    if found == "archive":
        arrays = read_archive(path, key)
    else:
        arrays = read_binary(path) if found == "binary" else read_text(path)
    try:
        return Machine(arrays, tokens).failing_on(failure)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def run_grammar(path: FilePath) -> Any:
    """Runs a Python file, and returns as a pipeline what its function `grammar` gives."""
    from wfst_phon.fst.pipeline import Pipeline

    try:
        build = runpy.run_path(str(path)).get("grammar")
        stage = build() if callable(build) else None
    except Exception as error:  # anything can go wrong in a user's own code
        lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        if not lines and not isinstance(error, SyntaxError):
            raise
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise line_error(str(path), line or 1, f"{type(error).__name__}: {error}") from error
    if stage is None:
        raise Error(f"{path} must define a function grammar() that returns a pynini.Fst")
    return Pipeline(stage)
