"""A pipe gets each line's answer as the line arrives, and timing changes no result."""

import os
import select
import subprocess
import threading
import time

import pytest
from conftest import COMMAND

from wfst_phon.core.errors import Error
from wfst_phon.core.parallel import prompt_map
from wfst_phon.formats import text

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def dribble(tmp_path):
    """A named pipe that is given these pieces, with a pause after each."""

    def start(*pieces):
        path = tmp_path / "pipe"
        os.mkfifo(path)

        def feed():
            with path.open("wb", buffering=0) as pipe:
                for piece in pieces:
                    pipe.write(piece)
                    time.sleep(0.02)

        threading.Thread(target=feed, daemon=True).start()
        return path

    return start


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_each_line_is_answered_before_the_next_is_sent(jobs):
    with subprocess.Popen([*COMMAND, "distance", "-j", jobs], bufsize=0, **PIPES) as process:
        for sent, answer in [(b"a\tb\n", b"1\n"), (b"\na b", b"\n"), (b"\tc d\r\n", b"2\n")]:
            process.stdin.write(sent)
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline() == answer
        process.stdin.write(b"no tab\n")
        assert process.wait(60) == 1  # although the pipe is still open
        assert b"line 4" in process.stderr.read()


def test_pauses_may_fall_anywhere(dribble):
    data = "\ufeffʃ a\r\n\r\nb\rø".encode()
    path = dribble(*(data[n : n + 1] for n in range(len(data))))
    blocks = list(text.promptly(text.read_blocks(path)))
    assert "".join(block.text for block in blocks) == "ʃ a\n\nb\nø\n"
    assert blocks[-1].first_line + blocks[-1].text.count("\n") == 5


def test_whole_file_readers_ignore_pauses(dribble):
    assert [block.text for block in text.read_blocks(dribble(b"a\n", b"b\n"))] == ["a\nb\n"]


def test_an_endless_line_in_a_pipe_is_refused(dribble, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 50)
    with pytest.raises(Error, match="line 2: a line may hold"):
        list(text.promptly(text.read_blocks(dribble(b"a\n" + b"b" * 99))))


def test_a_reading_error_comes_after_the_results_before_it():
    def items():
        yield from range(20)
        raise Error("late")

    found = []
    with pytest.raises(Error, match="late"):
        found.extend(prompt_map(str, items(), 3))
    assert found == [*map(str, range(20))]
