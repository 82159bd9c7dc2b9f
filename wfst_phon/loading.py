"""One loader for every kind of model."""

import runpy
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any

import numpy as np

from wfst_phon.core.errors import Error, excerpt, line_error
from wfst_phon.core.files import FilePath, open_bytes
from wfst_phon.core.model_file import MODEL_START, read_model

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


def load(
    path: FilePath,
    *kinds: str,
    key: str | None = None,
    tokens: str | None = None,
    failure: str | None = None,
    isymbols: FilePath | None = None,
    osymbols: FilePath | None = None,
    lexicon_format: str = "auto",
    split: str = "space",
) -> Any:
    """Opens a saved model, an OpenFst file or archive, an ARPA file or a PermA cost file.

    Nothing in the file is run, and its arrays are checked before use.

    Args:
        kinds: if any are given, the model must be one of them. With "lexicon", text is read as a
            word list or a dictionary, by `lexicon_format` and `split`.
        key: the entry to take from an OpenFst archive.
        tokens, failure: for OpenFst files, as in `Machine.from_fst`.
        isymbols, osymbols: symbol tables for its labels, as Kaldi keeps apart. One serves for both.
    """
    found = file_kind(path)
    if found not in ("binary", "text") and any((key, tokens, failure, isymbols, osymbols)):
        raise Error(f"{path}: only OpenFst files take a key, tokens, a failure symbol or tables")
    if found == "saved":
        return _saved(path, kinds)
    if found == "arpa" or (found is None and kinds == ("ngram",)):
        return _class(path, "ngram", kinds).read_arpa(path)
    if "lexicon" in kinds and found in (None, "text"):
        return _class(path, "lexicon", kinds).read(path, format=lexicon_format, split=split)
    if found is None:
        return _costs(path, kinds)
    if found == "text" and "edit" in kinds:
        with suppress(Error):  # costs between numbered symbols look like arcs
            return _costs(path, kinds)
    _class(path, "machine", kinds)
    return _machine(path, found, key, tokens, failure, (isymbols, osymbols))


def file_kind(path: FilePath) -> str | None:
    """Saved, arpa, or OpenFst's binary or text; by the file's content, not its name."""
    if path == "-" or (Path(path).exists() and not Path(path).is_file()):
        return None  # looking would use up a pipe
    with open_bytes(path) as stream:
        start = stream.read(1 << 16)
    if start.startswith(MODEL_START):  # the usual case needs none of the imports below
        return "saved"
    from wfst_phon.formats.fst_text import looks_like_text
    from wfst_phon.formats.openfst import FAR_START, FST_START

    text = start.decode(errors="replace")
    kind = "arpa" if "\\data\\" in text else "text" if looks_like_text(text) else None
    return "binary" if start.startswith((FST_START, FAR_START)) else kind


def _class(path: FilePath, kind: str, kinds: tuple[str, ...]) -> Any:
    if kind not in _KINDS:
        raise Error(
            f"{path}: this release knows no model of kind {excerpt(kind)}; upgrade wfst-phon"
        )
    if kinds and kind not in kinds:
        raise Error(f"{path}: this model's kind is {kind}, and {' or '.join(kinds)} is needed")
    return resolve_name(f"wfst_phon.{_KINDS[kind]}")


def _saved(path: FilePath, kinds: tuple[str, ...]) -> Any:
    manifest, arrays = read_model(path)
    model = _class(path, str(manifest.get("kind")), kinds)
    try:
        return model.from_saved(manifest, arrays)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise Error(f"{path}: the model is damaged; copy or train it again") from None


def _costs(path: FilePath, kinds: tuple[str, ...]) -> Any:
    what = "not a wfst-phon model" if Path(path).is_file() else "a pipe cannot hold a saved model"
    if kinds and "edit" not in kinds:
        raise Error(f"{path}: {what}; `wfst-phon train` or `compile` makes a model file")
    try:
        return _class(path, "edit", kinds).read_costs(path)
    except Error as error:
        raise Error(f"{error} ({what}, so read as costs; a lexicon needs `compile`)") from None


def _machine(
    path: FilePath,
    found: str,
    key: str | None,
    tokens: str | None,
    failure: str | None,
    tables: tuple[FilePath | None, FilePath | None],
) -> Any:
    from wfst_phon.formats.fst_text import read_table, read_text
    from wfst_phon.formats.openfst import read_binary
    from wfst_phon.fst.machine import Machine

    arrays = read_text(path) if found == "text" else read_binary(path, key)
    if any(tables):
        if found == "text" and arrays.input_symbols is not None:
            raise Error(f"{path}: its labels have names already, so it takes no tables")
        reads, writes = (read_table(table) if table else None for table in tables)
        arrays = replace(arrays, input_symbols=reads, output_symbols=writes)
    try:
        with np.errstate(over="raise"):
            return Machine(arrays, tokens).failing_on(failure)
    except FloatingPointError:
        raise Error(f"{path}: a weight is too large for single precision") from None
    except Error as error:
        raise Error(f"{path}: {error}") from None


def run_grammar(path: FilePath) -> Any:
    """Runs a Python file, and returns as a pipeline what its function `grammar` gives."""
    from wfst_phon.fst.backend import require_pynini
    from wfst_phon.fst.pipeline import Pipeline

    require_pynini()
    folder = str(Path(path).resolve().parent)
    sys.path.insert(0, folder)  # as Python would, for its imports
    try:
        build = runpy.run_path(str(path)).get("grammar")
        stage = build() if callable(build) else None
    except Exception as error:  # anything can go wrong in a user's own code
        lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        if not lines and not isinstance(error, SyntaxError):
            raise
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise line_error(str(path), line or 1, f"{type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)
    if stage is None:
        raise Error(f"{path} must define a function grammar() that returns a pynini.Fst")
    return Pipeline(stage)
