"""The one place that imports matplotlib, which is an extra."""

from pathlib import Path
from typing import Any

from wfst_phon.core.errors import Error, log
from wfst_phon.core.files import FilePath, open_output


def new_figure(width: float, height: float) -> Any:
    """A figure of that many inches, which needs no screen and touches no global state."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise Error("pictures need matplotlib: run `pip install matplotlib`") from None
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, path: FilePath) -> None:
    import warnings

    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise Error(f"{path}: a picture's name must end in .png, .svg or .pdf")
    with open_output(path) as stream, warnings.catch_warnings(record=True) as caught:
        figure.savefig(stream, format=kind, dpi=110)
    if any("Glyph" in str(warning.message) for warning in caught):
        log.warning(f"{path}: the font lacks some symbols; set font.family in your matplotlibrc")
