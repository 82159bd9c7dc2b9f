"""What holds across all commands, and across all models."""

import inspect
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest
from conftest import DATA

import wfst_phon as wp
from wfst_phon.cli.main import main

VERBS = {
    "EditModel": ["align", "distance", "find"],
    "NgramModel": ["score"],
    "Pronouncer": ["pronounce"],
    "Punctuator": ["punctuate"],
    "Recognizer": ["recognize"],
    "Restorer": ["restore"],
    "Stage": ["decode"],
    "Syllabifier": ["syllabify"],
    "Truecaser": ["truecase"],
}


def commands(command=main, path="wfst-phon"):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def test_every_help_has_an_example_that_runs(tmp_path):
    examples = {}
    for path, command in commands():
        examples[path] = command.help.split("Example:")[1]
        assert path in examples[path]
    if not shutil.which("dot"):
        del examples["wfst-phon draw"]
    shutil.copytree(DATA, tmp_path / "data")
    # The others use the models that these make.
    order = sorted(examples, key=lambda path: path.split()[1:2] not in (["train"], ["compile"]))
    script = "".join(dict.fromkeys(f"{examples[path]}\n" for path in order))
    folders = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": folders},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()[-500:]


def test_an_option_takes_the_same_kind_of_value_everywhere():
    kinds = defaultdict(set)
    for path, command in commands():
        for option in command.params if "perma" not in path and "srilm" not in path else ():
            if isinstance(option, click.Option):
                assert option.help or option.hidden, (path, option.name)
                kinds[option.opts[-1]].add((*option.opts, option.type.name, option.nargs))
    # For n-grams, --min-count may also be a list.
    assert [name for name in kinds if len(kinds[name]) > 1] == ["--min-count"]


def keywords(method):
    parameters = inspect.signature(method).parameters.values()
    assert inspect.getdoc(method) and all(own.kind != own.VAR_KEYWORD for own in parameters)
    return {own.name: own.default for own in parameters if own.kind == own.KEYWORD_ONLY}


@pytest.mark.parametrize("model", VERBS)
def test_the_forms_of_a_verb_take_the_same_options(model):
    model, verbs = getattr(wp, model), VERBS[model]
    for verb in verbs:
        shared = keywords(getattr(model, verb))
        assert shared["engine"] == "native" and "jobs" not in shared
        for form in ["_many", *["_top", "_top_many"] * hasattr(model, f"{verb}_top")]:
            own = keywords(getattr(model, verb + form))
            own.pop("keep_going", None)
            assert own == shared | ({"jobs": None} if "many" in form else {})


def test_the_manual_names_every_public_name():
    page = (DATA.parent / "docs/python.md").read_text("utf-8")
    for name in wp.__all__:
        assert getattr(wp, name).__name__ == name and f"`{name}" in page.replace("wp.", ""), name
