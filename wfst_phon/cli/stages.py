"""Stages as the command line names them: a file, then options after commas."""

from pathlib import Path
from typing import Any

import click

HELP = (
    "Add ,invert ,closure or ,weight=W to its name; and for an OpenFst file ,key=NAME "
    ",failure=SYMBOL ,tokens=KIND ,isymbols=FILE or ,osymbols=FILE."
)
_READING = ("key", "failure", "tokens", "isymbols", "osymbols")


def stage_path(name: str) -> str:
    """The longest start of `name`, up to a comma, that is a file."""
    path = name
    while "," in path and not Path(path).exists():
        path = path.rpartition(",")[0]
    return path


def open_stage(name: str) -> Any:
    from wfst_phon.formats.numbers import number
    from wfst_phon.fst.pipeline import Pipeline
    from wfst_phon.loading import load

    path = stage_path(name)
    given = [option.partition("=")[::2] for option in name[len(path) :].split(",")[1:]]
    for option, value in given:
        if option not in ("invert", "closure", "weight", *_READING) or (
            option == "weight" and not number(value) >= 0
        ):
            raise click.UsageError(f"{name}: cannot read the option {option!r}. {HELP}")
    stage = load(path, **{option: value for option, value in given if option in _READING})
    for option, value in given:
        if option == "weight":
            stage = Pipeline(stage).weighted(number(value))
        elif option not in _READING:
            stage = getattr(Pipeline(stage), option)()
    return stage


def open_pipeline(names: list[str]) -> Any:
    from wfst_phon.fst.pipeline import Pipeline

    return Pipeline(*map(open_stage, names))


def save_stage(stage: Any, output: str) -> None:
    """As a model file or, if the name says so, for OpenFst."""
    if output.endswith((".fst", ".att", ".txt", ".arpa", ".arpa.gz")):
        from wfst_phon.exporting import export

        export(stage, output)
    else:
        stage.save(output)
