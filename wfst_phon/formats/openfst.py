"""Writing OpenFst's binary and text formats."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from wfst_phon.core.errors import Error, excerpt
from wfst_phon.core.files import FilePath, open_output


def write_binary(fst: Any, path: FilePath) -> None:
    """A vector FST with its symbol tables embedded."""
    with open_output(path) as stream:
        stream.write(fst.write_to_string())


def write_text(fst: Any, path: FilePath) -> tuple[Path, Path]:
    """What `fstcompile` reads, with five columns on every arc. Returns the symbol tables' paths."""
    stem = Path(str(path).removesuffix(".gz"))
    beside = stem.with_suffix(".isyms"), stem.with_suffix(".osyms")
    with ExitStack() as stack:
        for table, place in zip((fst.input_symbols(), fst.output_symbols()), beside, strict=True):
            for _, name in table:
                if name.split() != [name]:
                    raise Error(f"text cannot hold the symbol {excerpt(name)}; export as binary")
            rows = "".join(f"{name}\t{label}\n" for label, name in table)
            stack.enter_context(open_output(place)).write(rows.encode())
        text = fst.print(fst.input_symbols(), fst.output_symbols(), show_weight_one=True)
        stack.enter_context(open_output(path)).write(text.encode())
    return beside
