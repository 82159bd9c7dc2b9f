"""Writing any model for another tool."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath
from wfst_phon.formats.fst_text import beside, read_table, write_tables, write_text
from wfst_phon.formats.openfst import write_binary
from wfst_phon.fst import targets
from wfst_phon.fst.pipeline import Pipeline
from wfst_phon.fst.sherpa import byte_machine
from wfst_phon.fst.stage import Stage
from wfst_phon.lexicon.kaldi import lexicon_machine
from wfst_phon.lexicon.model import Lexicon


def export(
    model: Any,
    path: FilePath,
    *,
    target: str = "openfst",
    text: bool | None = None,
    arc_type: str = "standard",
    exact: bool = False,
    words: FilePath | None = None,
    phones: FilePath | None = None,
    disambiguate: bool = True,
) -> list[Path]:
    """Writes a machine, and any symbol tables that go beside it. Returns those tables' paths.

    An n-gram model is written as ARPA if the name ends in .arpa.

    Args:
        target: openfst, kaldi, k2, opengrm, hfst or sherpa.
        text: write OpenFst's text format. Default: for k2, or if the name ends in .txt or .att.
        arc_type: the semiring, for the target openfst.
        exact: expand failure arcs even where that is large.
        words: for kaldi and k2, a table to number the outputs by.
        phones: likewise for the inputs.
        disambiguate: for kaldi and k2, give a lexicon its `#n` symbols.
    """
    name = str(path).removesuffix(".gz")
    if name.endswith(".arpa"):
        if not hasattr(model, "write_arpa") or target != "openfst":
            raise Error(f"{path}: only an n-gram model, with no other target, is written as ARPA")
        model.write_arpa(path)
        return []
    if text is None:
        text = target == "k2" or name.endswith((".txt", ".att"))
    if target not in ("kaldi", "k2") and (words or phones):
        raise Error("only the targets kaldi and k2 take existing symbol tables")
    if target != "openfst" and arc_type != "standard":
        raise Error("only the target openfst takes another arc type")
    tables = {}
    if not exact and isinstance(model, Stage):
        model = model.exportable()
    if target in ("kaldi", "k2"):
        given = [table and read_table(table) for table in (phones, words)]
        reads, writes = (table or None for table in given)
        if isinstance(model, Lexicon):
            arrays = lexicon_machine(model, disambiguate, reads, writes)
        else:
            arrays = targets.kaldi(Pipeline(model).machines(), exact, reads, writes)
        if phones is None and arrays.input_symbols != arrays.output_symbols:
            tables[beside(path, ".phones.txt")] = arrays.input_symbols or {}
        if words is None:
            tables[beside(path, ".words.txt")] = arrays.output_symbols or {}
        arrays = arrays.bare()
    else:
        machines = Pipeline(model).machines()
        makers = {
            "openfst": lambda: targets.openfst(machines, arc_type, exact),
            "opengrm": lambda: targets.opengrm(machines),
            "hfst": lambda: targets.hfst(machines, exact),
            "sherpa": lambda: byte_machine(targets.plain(machines, exact)),
        }
        if target not in makers:
            raise Error(f"target is kaldi, k2 or one of {', '.join(makers)}; not {target!r}")
        arrays = makers[target]()
        if text and arrays.input_symbols and arrays.output_symbols:
            tables = {
                beside(path, ".isyms"): arrays.input_symbols,
                beside(path, ".osyms"): arrays.output_symbols,
            }
    if text and not tables and path != "-" and (stale := beside(path, ".isyms")).exists():
        raise Error(f"{stale} would be taken for this machine's table; delete it, or rename {path}")
    if tables and path == "-":
        raise Error("symbol tables go beside this machine, so the output must be a named file")
    with ExitStack() as stack:
        write_tables(tables, stack)
        (write_text if text else write_binary)(arrays, path)
    return list(tables)
