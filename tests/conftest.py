import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest

from wfst_phon.cli.main import call

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
COMMAND = [sys.executable, "-m", "wfst_phon"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [line.split("\t") for line in self.out.splitlines()]

    def refused(self, *words, status=1):
        """Asserts a failure whose one line of explanation holds all these words."""
        assert self.status == status
        assert len(self.err.splitlines()) == 1, self.err
        assert all(word in self.err for word in words), self.err


def _result(status, out, err):
    notices = [line for line in err.splitlines(keepends=True) if "compiling" not in line]
    return Result(status, out, "".join(notices))


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, text=""):
        Path("stdin").write_bytes(text.encode() if isinstance(text, str) else text)
        with Path("stdin").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            before = set(threading.enumerate())
            status = call([str(argument) for argument in arguments])
            for thread in set(threading.enumerate()) - before if status else ():
                thread.join(1)  # a reader left behind would take the next command's input
        sys.stdout.flush()
        return _result(status, *capfd.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


def spawn(*arguments, text="", command=COMMAND, **settings):
    """Runs a command in a process of its own."""
    done = subprocess.run(
        [*command, *map(str, arguments)], input=text.encode(), capture_output=True, **settings
    )
    return _result(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which are not part of the repository."""
    folder = os.environ.get("WFST_PHON_CORPORA")
    if not folder:
        pytest.skip("set WFST_PHON_CORPORA to check on real corpora")
    return Path(folder).resolve()
