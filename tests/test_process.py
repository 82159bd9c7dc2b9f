"""What only a real process shows."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import numba
import pytest
from conftest import COMMAND, DATA, spawn

from wfst_phon.core import jit

C_LOCALE = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
PIPES = {
    "stdout": subprocess.PIPE,
    "stderr": subprocess.PIPE,
    # A test run in the background would hand on its deafness to Ctrl-C.
    "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
}
# Later lines read what earlier ones wrote. Standard input is `b æ t`.
SESSION = """
train edit ð/casual.tsv -o ɛdit.wfst
train channel ð/casual.tsv -o tʃannel.wfst --iterations 1
train recognizer ð/heard.tsv --lexicon ð/lexicon.tsv -o wɜrds.wfst
train syllables ð/syllables.tsv -o sɪl.wfst
train g2p ð/lexicon.tsv -o ɡ2p.wfst
train ngram ð/talk.txt -o tɔk.arpa
train punctuation ð/dialogue.txt -o mɑrks.wfst --method recipe --marks .,?。
train truecase ð/dialogue.txt -o keɪs.wfst --method recipe
align ð/spelling.tsv --gap ∅
distance ð/casual.tsv -m ɛdit.wfst
align-timed ð/timed/careful.TextGrid ð/timed/aligner.ctm --ignore ɛ
find --lexicon ð/lexicon.tsv
recognize -m wɜrds.wfst
syllabify --format jsonl
acquire ð/talk.txt --rounds 0
restore -m mɑrks.wfst -m keɪs.wfst
pronounce -m ɡ2p.wfst
score -m tɔk.arpa
compile ð/lexicon.tsv -o lɛx.wfst
decode -m ɛdit.wfst -m lɛx.wfst
sample -m lɛx.wfst --seed 1
export lɛx.wfst -o lɛx.att
info tʃannel.wfst --triple 'æ t #'
draw lɛx.wfst --line 'b æ t'
evaluate alignment ð/spelling.gold.tsv ð/spelling.gold.tsv
perma -task apply -i ð/spelling.tsv -joker ʃ
srilm ngram -lm tɔk.arpa -ppl ð/talk.txt -debug 2
"""


def without(*modules):
    block = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return [sys.executable, "-c", f"{block}; import wfst_phon.__main__"]


def test_help_needs_no_heavy_library():
    assert "align" in spawn("--help", command=without("numpy", "numba", "pynini")).out


def test_missing_pynini_is_one_line():
    how = {"command": without("pynini"), "text": "a\tb\n"}
    assert spawn("align", **how).out == "a\tb\n"
    spawn("align", "--engine", "openfst", **how).refused("conda-forge")


def test_the_c_locale_changes_nothing(cli):
    for folder in ("utf-8", "c"):
        shutil.copytree(DATA, Path(folder, "ð"))
    for line in SESSION.strip().splitlines():
        with chdir("utf-8"):
            expected = cli(*shlex.split(line), text="b æ t\n")
        assert expected.status == 0, line
        assert spawn(*shlex.split(line), text="b æ t\n", cwd="c", env=C_LOCALE) == expected
    for path in Path("c").glob("*.*"):
        assert path.read_bytes() == Path("utf-8", path.name).read_bytes()
    spawn("align", "ʃ", env=C_LOCALE).refused("ʃ")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("syll", "plain,syllabify"),
        ("align --split i", "plain,ipa"),
        ("align da", "file,da"),
        ("align -m da", "file,da"),
        ("train edit one -o da", "file,da"),
        ("srilm ngram -lm da", "file,da"),
        ("align --gap da", ""),
    ],
)
def test_completion(line, offered):
    asked = {"COMP_WORDS": f"wfst-phon {line}", "COMP_CWORD": str(len(line.split()))}
    asked |= {"_WFST_PHON_COMPLETE": "bash_complete"}
    assert spawn(command=without("numpy"), env=os.environ | asked) == (0, f"{offered}\n", "")


@pytest.mark.parametrize(("stop", "status"), [("interrupt", 130), ("close", 141)])
def test_stopping_early_is_quiet(write, stop, status):
    path = write("many", "a b c\ta c\n" * 500_000)
    with subprocess.Popen([*COMMAND, "align", "--cost", "1", path], **PIPES) as process:
        process.stdout.readline()
        if stop == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.wait(60) == status
        assert all(b"compiling" in line for line in process.stderr)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_first_compile_leaves_the_old_output(write, tmp_path, number):
    output = write("out/aligned", "old")
    command = [*COMMAND, "align", "--cost", "1", "-o", output]
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, env=cold, stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(b"a\tb\n")
        process.stdin.flush()
        assert b"compiling" in process.stderr.readline()
        time.sleep(0.2)
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "body",
    [
        "interrupt()",
        "try: interrupt()\nexcept: pass\ntime.sleep(60)",
        "type('Swallows', (), {'__del__': interrupt})(); time.sleep(60)",
        "type('Wraps', (), {'x': type('X', (), {'__set_name__': interrupt})()})",
    ],
)
def test_an_interrupt_inside_a_library_is_neither_lost_nor_noisy(write, body):
    interrupt = "lambda *_: signal.raise_signal(signal.SIGINT)"
    library = write("click.py", f"import signal, time\ninterrupt = {interrupt}\n{body}")
    how = {"cwd": library.parent, "preexec_fn": PIPES["preexec_fn"], "timeout": 30}
    assert spawn("--help", **how) == (130, "", "")


def test_kernels_run_where_no_cache_is_writable(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    def double(x):
        return 2 * x

    assert jit.kernel(double)(4) == 8
