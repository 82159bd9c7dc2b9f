"""The one place that imports pynini, which pip cannot install everywhere."""

from types import ModuleType

from wfst_phon.core.errors import Error


def require_pynini() -> ModuleType:
    try:
        import pynini
    except ImportError:
        raise Error(
            "this needs pynini, which is not installed: run `conda install -c conda-forge pynini` "
            "(or, on Linux x86-64, `pip install pynini`)"
        ) from None
    return pynini
