"""Runs each page's `console` and `pycon` examples, in order, in a folder of its own."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def check_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", example).groups()
        done = subprocess.run(
            ["bash", "-c", command], capture_output=True, env=os.environ | {"PATH": path}
        )
        assert done.returncode == 0 or expected.startswith("wfst-phon: "), done.stderr.decode()
        found = (done.stderr if done.returncode else done.stdout).decode()
        found = re.sub(r"wfst-phon: compiling.*\n", "", found)
        assert doctest.OutputChecker().check_output(expected, found, FLAGS), (command, found)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    text, names = page.read_text("utf-8"), {}
    for link, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
    for folder in ("data", "grammars"):
        if (ROOT / folder).exists():
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for kind, block in re.findall(
        r"^```(console|pycon)\n(.*?)^```", text, re.DOTALL | re.MULTILINE
    ):
        if kind == "console":
            check_console(block)
            continue
        test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
        assert doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed == 0
        names = test.globs
