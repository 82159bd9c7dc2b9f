"""A real scheduler and two worker processes, on loopback, give what one machine gives."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, DATA, spawn
from test_ngram_memory import TEXT, assert_same

from wfst_phon.cli.streaming import stream
from wfst_phon.core.errors import Error
from wfst_phon.core.pairs import Pairs
from wfst_phon.edit.model import EditModel
from wfst_phon.formats.pairs import read_pairs
from wfst_phon.ngram.model import NgramModel

distributed = pytest.importorskip("distributed")

from wfst_phon.core.cluster import Cluster  # noqa: E402

SPELLING = read_pairs(DATA / "spelling.tsv")
PAIRS = Pairs.concatenate([SPELLING] * int(4e6 / SPELLING.cells.sum()))  # several chunks


def start(workers, **more):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **loopback, **more)


@pytest.fixture(scope="module")
def client():
    with start(2) as local, distributed.Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def cluster(client):
    client.wait_for_workers(2, 60)
    with Cluster(client) as cluster:
        yield cluster
    held = client.run(lambda dask_worker: [*dask_worker.plugins], on_error="ignore")
    assert "wfst-phon" not in str(held)


def killer(client):
    """A function that kills one of our workers. Its nanny then starts another."""
    pid = min(client.run(os.getpid).values())
    return lambda: os.kill(pid, signal.SIGKILL)


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def column(name, number):
    return "".join(
        line.split("\t")[number] + "\n" for line in (DATA / name).read_text().splitlines()
    )


LEXICON, SENTENCES = DATA / "lexicon.tsv", (DATA / "sentences.txt").read_text()
EDIT, NGRAM = ["edit", DATA / "spelling.tsv"], ["ngram", DATA / "sentences.txt"]
COMMANDS = [
    (EDIT, ["align", "-m", "m", "--costs", DATA / "spelling.tsv"], ""),
    (None, ["align", DATA / "spelling.tsv"], ""),
    (None, ["distance", "--format", "jsonl", DATA / "spelling.tsv"], ""),
    (EDIT, ["find", "-m", "m", "--lexicon", LEXICON], column("spelling.tsv", 0)),
    (EDIT, ["decode", "-m", "m", "--top", "2"], "c a t\n\nk n i t\n"),
    (NGRAM, ["score", "-m", "m"], SENTENCES),
    (NGRAM, ["score", "-m", "m"], "unspaced\nwords\n"),  # a notice
    (NGRAM, ["score", "-m", "m"], "a\nb\tc\n"),  # an error
    (None, ["syllabify"], "S IH1 L AH0 B AH0 L\n"),
    (None, ["syllabify"], "S IH1 L\nS qq T\nS T\n"),  # closing notices
    (["g2p", LEXICON], ["pronounce", "-m", "m"], "band\nbaß\n"),
    (None, ["restore", "--format", "jsonl"], "may i sit here my feet hurt\n"),
    (
        ["recognizer", DATA / "heard.tsv", "--lexicon", LEXICON],
        ["recognize", "-m", "m"],
        column("heard.tsv", 1),
    ),
]


@pytest.mark.parametrize(("training", "command", "text"), COMMANDS, ids=[c[1][0] for c in COMMANDS])
def test_commands_answer_alike(cli, cluster, training, command, text):
    assert not training or cli("train", *training, "-o", "m").status == 0
    before, here = tasks_run(cluster.client), cli(*command, text=text)
    assert here.out or "line 2" in here.err
    assert cli(*command, "--scheduler", cluster.address, text=text) == here
    assert tasks_run(cluster.client) > before


def test_lines_without_a_path_are_counted(cli, cluster):
    assert cli("compile", LEXICON, "-o", "m").status == 0
    command, text = ["decode", "-m", "m", "--keep-going"], "b æ d\nx\n"
    there = cli(*command, "--scheduler", cluster.address, text=text)
    assert there == cli(*command, text=text)
    assert there.status == 1


@pytest.mark.parametrize("training", [["ngram", "--memory", "1M"], ["ngram"], ["edit"]], ids=str)
def test_training_commands(cli, cluster, training):
    pairs = (DATA / "spelling.tsv").read_text() * (len(PAIRS) // len(SPELLING))
    text = pairs if training == ["edit"] else "\n".join(TEXT)
    before = tasks_run(cluster.client)
    there = cli("train", *training, "-o", "a", "--scheduler", cluster.address, text=text)
    assert there == cli("train", training[0], "-o", "b", text=text)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert tasks_run(cluster.client) > before


def test_batches_in_python(cluster):
    model = EditModel.train(SPELLING, history=1)
    assert np.array_equal(model.distance_many(PAIRS, jobs=cluster), model.distance_many(PAIRS))
    lines = TEXT * 3
    language = NgramModel.train(lines[:100])
    there, here = (language.decode_many(lines, jobs=jobs) for jobs in (cluster, 1))
    assert list(there) == list(here)
    assert np.array_equal(there.chosen, here.chosen)
    sums = [language.decoder.sums(lines, True, jobs=jobs) for jobs in (cluster, 1)]
    assert all(map(np.array_equal, *sums))


def test_a_model_reaches_each_worker_once(cluster, tmp_path):
    def arrive():
        with (tmp_path / "arrivals").open("a") as file:
            print(os.getpid(), file=file)

    class Model:
        def __reduce__(self):
            return arrive, ()

    def slow(item, model=Model()):  # noqa: B008
        time.sleep(0.02)
        return os.getpid()

    with cluster.holding(slow.__defaults__[0]):
        pids = {pid for _ in range(2) for pid in cluster.map(slow, range(20))}
    assert len(pids) == 2
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == sorted(pids)


def halfway(items, action):
    for number, item in enumerate(items):
        if number == len(items) // 2:
            action()
        yield item


def test_counting_outlives_a_worker(cluster):
    text = halfway(TEXT * 2, killer(cluster.client))
    assert_same(NgramModel.train(text, memory="1M", jobs=cluster), NgramModel.train(TEXT * 2))


def test_em_outlives_a_worker(cluster):
    steps = halfway(range(4), killer(cluster.client))

    def reweigh(costs):
        next(steps, None)
        return PAIRS.counts

    there = EditModel.train(PAIRS, iterations=4, reweigh=reweigh, jobs=cluster)
    assert next(steps, None) is None
    assert_same(there, EditModel.train(PAIRS, iterations=4))


def test_decoding_outlives_a_worker(cluster, tmp_path):
    model, lines = EditModel.train(SPELLING), [*SPELLING.v][:20]

    def answer(row):
        if row == 10 and os.getpid() != home and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)  # in the middle of its task
        return 1, f"{model.decode(lines[row])}\n".encode()

    home = os.getpid()
    for name, jobs in (("there", cluster), ("here", 1)):
        stream(answer, range(len(lines)), str(tmp_path / name), jobs)
    assert (tmp_path / "died").exists()
    assert (tmp_path / "there").read_text() == (tmp_path / "here").read_text()


def test_unreachable_scheduler():
    with socket.socket() as closed:  # bound, so that it stays ours, but never listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        spawn("distance", "--scheduler", address, timeout=30).refused(address, "no Dask scheduler")


def test_no_workers_and_then_no_scheduler(caplog):
    with start(0, processes=True) as local, Cluster(local.scheduler_address) as cluster:
        assert "no workers yet" in caplog.text
        with pytest.raises(Error, match="lost the scheduler"):
            list(cluster.map(abs, halfway([1, 2], local.close)))


def test_a_lost_scheduler_gets_one_line():
    how = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with start(0) as local:
        process = subprocess.Popen(
            [*COMMAND, "distance", "--scheduler", local.scheduler_address], **how
        )
        assert "no workers yet" in process.stderr.readline()
    (line,) = process.communicate("a\tb\n", timeout=60)[1].splitlines()
    assert "lost the scheduler" in line
    assert process.returncode == 1


def test_wrong_calls(cli, monkeypatch):
    cli("distance", "--scheduler", "tcp://127.0.0.1:port").refused("tcp://host:8786")
    cli("distance", "--scheduler", "tcp://127.0.0.1:port", "-j", 2).refused("--jobs", status=2)
    monkeypatch.delitem(sys.modules, "wfst_phon.core.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    cli("distance", "--scheduler", "tcp://127.0.0.1:port").refused("dask[distributed]")
