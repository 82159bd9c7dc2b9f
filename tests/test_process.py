"""What only a real process shows."""

import os
import signal
import subprocess
import sys

import click
import numba
import pytest
from conftest import COMMAND, DATA, spawn

from wfst_phon.cli.main import main
from wfst_phon.core import jit


def without(*modules):
    block = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return [sys.executable, "-c", f"{block}; from wfst_phon.cli.main import run; run()"]


def test_help_needs_no_heavy_library():
    assert "align" in spawn("--help", command=without("numpy", "numba", "pynini")).out


def test_every_help_has_an_example():
    commands = [main]
    for command in commands:
        assert "Example" in command.help, command.name
        if isinstance(command, click.Group):
            commands += command.commands.values()


def test_missing_pynini_is_one_line():
    how = {"command": without("pynini"), "text": "a\tb\n"}
    assert spawn("align", **how).out == "a\tb\n"
    spawn("align", "--engine", "openfst", **how).refused("conda-forge")


def test_the_c_locale_changes_nothing():
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = "align", "--gap", "∅", DATA / "spelling.tsv"
    assert spawn(*arguments, env=plain) == spawn(*arguments)
    spawn("align", text="ʃ\n", env=plain).refused("ʃ")


@pytest.mark.parametrize(("stop", "status"), [("interrupt", 130), ("close", 141)])
def test_stopping_early_is_quiet(write, stop, status):
    path = write("many", "a b c\ta c\n" * 500_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A test run in the background would hand on its deafness to Ctrl-C.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, "align", "--cost", "1", path], **pipes) as process:
        process.stdout.readline()
        if stop == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.wait(60) == status
        assert all(b"compiling" in line for line in process.stderr)


def test_kernels_run_where_no_cache_is_writable(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    def double(x):
        return 2 * x

    assert jit.kernel(double)(4) == 8
