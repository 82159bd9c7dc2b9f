"""Counting in chunks gives the model that counting in memory does."""

import resource
import signal
import subprocess

import numpy as np
import pytest
from conftest import COMMAND, spawn

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.ngram.corpus import TextFiles, byte_size
from wfst_phon.ngram.model import NgramModel


def sentences(count, seed=0):
    random = np.random.default_rng(seed)
    words = random.zipf(1.3, (count, 12)) % 5000
    lengths = random.integers(0, 13, count)
    return [" ".join(f"w{n}" for n in row[:k]) for row, k in zip(words, lengths, strict=True)]


TEXT = sentences(8000)


def assert_same(one, other):
    (facts, arrays), (other_facts, other_arrays) = one.to_saved(), other.to_saved()
    assert facts == other_facts
    for name, array in arrays.items():
        assert array.dtype == other_arrays[name].dtype
        assert np.array_equal(array, other_arrays[name]), name


@pytest.mark.parametrize(
    "how",
    [
        {"order": 1},
        {"order": 2, "smoothing": "good-turing"},
        {"order": 3, "min_count": [1, 1, 2]},
        {"order": 5, "smoothing": "witten-bell"},
        {"order": 16},  # longer than any sentence
        {"vocabulary": ["w1", "w2", "w30", "never"], "unknown": False},
        {"vocabulary": ["w1", "w2", "<UNK>"]},
        {"split": "chars"},
    ],
    ids=str,
)
def test_same_model(how):
    whole = NgramModel.train(TEXT, **how)
    assert_same(NgramModel.train(iter(TEXT), memory="1M", jobs=1, **how), whole)


@pytest.mark.parametrize(
    "extra", [["a <UNK> b"], ["<UNK> a", "<unk> a"], ["<s> a </s> b <s>"], ["é e\u0301 \0"]]
)
def test_special_words_in_one_chunk_alone(extra):
    text = [extra[0], *TEXT, *extra[1:]]
    assert_same(NgramModel.train(text, memory="1M"), NgramModel.train(text))


def test_every_kind_of_corpus(write):
    whole = NgramModel.train(TEXT)
    files = [write(f"{n}.txt", "\n".join(TEXT[n : n + 500])) for n in range(0, len(TEXT), 500)]
    for corpus in (Batch.of(TEXT), map(str.split, TEXT), TextFiles(*files)):
        assert_same(NgramModel.train(corpus, memory=1 << 20, jobs=2), whole)


def test_command(cli, write, tmp_path):
    files = write("a.txt", "\n".join(TEXT)), write("b.txt", "\ufeffx y\r\n\r\n"), write("c.txt", "")
    (tmp_path / "spill").mkdir()
    assert cli("train", "ngram", *files, "-o", "whole.wfst").status == 0
    done = cli("train", "ngram", *files, "--memory", "1M", "--temp-dir", "spill", "-o", "m.wfst")
    assert done.status == 0
    assert (tmp_path / "m.wfst").read_bytes() == (tmp_path / "whole.wfst").read_bytes()
    assert not list((tmp_path / "spill").iterdir())


def test_refusals(cli):
    train = "train", "ngram", "-o", "m.wfst", "--memory"
    cli(*train, "1000").refused("500M", status=2)
    cli(*train, "1M", "--temp-dir", "absent").refused("absent", status=2)
    cli(*train, "1M").refused("no words")
    cli(*train, "1M", text="\n \n").refused("no words")
    cli(*train, "1M", text="a b\n" * 50_000 + "a\tb\n").refused("line 50001")
    with pytest.raises(Error, match="one string"):
        NgramModel.train("a b", memory="1M")


def test_sizes():
    assert [byte_size(s) for s in ("1024k", "1M", "1,5 GB", "2GiB")] == [
        2**20,
        2**20,
        3 << 29,
        2**31,
    ]


def test_no_room(write, tmp_path):
    """A limit on the size of files fails a write part-way, as a full disk does."""
    text, model = write("a.txt", "\n".join(TEXT)), write("m.wfst", "old")
    NgramModel.train(TextFiles(text))  # so that no kernel is left to save
    spawn(
        *("train", "ngram", text, "--memory", "1M", "--temp-dir", tmp_path, "-o", model),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    ).refused(str(tmp_path), "--temp-dir")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "m.wfst"]
    assert model.read_text() == "old"


def test_interrupt_leaves_nothing(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "train", "ngram", "--memory", "1M", "--temp-dir", ".", "-o", "m.wfst"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write("\n".join(TEXT * 3).encode())  # returns once most has been counted
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing"])
def test_estimating_in_slices_changes_nothing(monkeypatch, smoothing):
    how = {"order": 4, "smoothing": smoothing, "min_count": [1, 1, 2]}
    whole = NgramModel.train(TEXT, **how)
    monkeypatch.setattr("wfst_phon.ngram.estimation._SLICE", 100)
    monkeypatch.setattr("wfst_phon.ngram.smoothing._SLICE", 100)
    assert_same(NgramModel.train(TEXT, **how), whole)
