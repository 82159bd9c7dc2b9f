"""Our files in KenLM, kaldilm and OpenGrm. Each test skips where its consumer is absent."""

import gzip
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pynini
import pytest
from conftest import DATA

from wfst_phon.loading import load
from wfst_phon.ngram.model import NgramModel

TEXT = (DATA / "sentences.txt").read_text("utf-8").splitlines()
SEEN = [*TEXT[::7], "Where is Anna ?", "I have the bus , please .", ". the the"]
SETTINGS = {
    "default": [],
    "cut": ["--order", "5", "--min-count", "1,1,2", "--back-off"],
    "pruned": ["--order", "4", "--smoothing", "witten-bell", "--prune", "1e-3"],
    "closed": ["--smoothing", "good-turing", "--no-unknown"],
}


@pytest.fixture(params=SETTINGS)
def model(request, cli):
    text = "\n".join([*TEXT, "a\vb\u00a0c\u3000d"])
    for name in ("m.arpa", "m.wfst"):
        assert cli("train", "ngram", "-o", name, *SETTINGS[request.param], text=text).status == 0
    return load("m.wfst")


def walk(fst, labels, back_off):
    """A string's cost, taking a back-off arc only where nothing else will do."""
    state, cost = fst.start(), 0.0
    for label in [*labels, None]:
        while True:
            arcs = {arc.ilabel: arc for arc in fst.arcs(state)}
            if label is None and float(fst.final(state)) < math.inf:
                return cost + float(fst.final(state))
            arc = arcs.get(label) or arcs[back_off]
            state, cost = arc.nextstate, cost + float(arc.weight)
            if arc.ilabel == label:
                break


def table(path):
    return {name: int(n) for name, n in map(str.split, Path(path).read_text("utf-8").splitlines())}


def walks(path, words, back_off, sentences=SEEN):
    fst = pynini.Fst.read(path)
    return [walk(fst, [words[word] for word in line.split()], back_off) for line in sentences]


def test_kenlm(model):
    theirs, lines = pytest.importorskip("kenlm").Model("m.arpa"), [*SEEN, "Where is zzz ?"]
    costs = [-math.log(10) * theirs.score(line) for line in lines]
    assert model.score_many(lines) == pytest.approx(costs, rel=1e-5)


def test_kaldi(model, cli):
    pytest.importorskip("kaldilm")
    flags = ["--disambig-symbol=#0", "--write-symbol-table=words.txt", "m.arpa", "theirs.fst"]
    subprocess.run([sys.executable, "-m", "kaldilm", *flags], check=True, capture_output=True)
    done = cli("export", "m.wfst", "-o", "G.fst", "--target", "kaldi", "--words", "words.txt")
    assert done.status == 0
    words = table("words.txt")
    for path in ("theirs.fst", "G.fst"):
        assert model.score_many(SEEN) == pytest.approx(walks(path, words, words["#0"]), rel=1e-5)


@pytest.mark.skipif(not shutil.which("ngramread"), reason="needs OpenGrm NGram")
def test_opengrm(model, cli):
    def shell(line):
        return subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout

    assert cli("export", "m.wfst", "-o", "ours.fst", "--target", "opengrm").status == 0
    shell("ngramread --ARPA m.arpa theirs.fst")
    for path in ("theirs.fst", "ours.fst"):
        symbols = pynini.Fst.read(path).input_symbols()
        with pynini.Far("text.far", "w") as archive:
            for number, line in enumerate(SEEN):
                string = pynini.accep(line, token_type=symbols)
                archive[f"{number:03}"] = string.set_input_symbols(symbols).set_output_symbols(
                    symbols
                )
        found = re.search(r"perplexity = (\S+)", shell(f"ngramperplexity {path} text.far"))[1]
        assert float(found) == pytest.approx(model.perplexity(SEEN).perplexity, rel=1e-4)
        assert re.search(r"normalized\s+y", shell(f"ngraminfo {path}"))
    shell("ngramprint --ARPA ours.fst back.arpa")
    back = NgramModel.read_arpa("back.arpa")
    assert back.score_many(SEEN) == pytest.approx(model.score_many(SEEN), rel=1e-5)


@pytest.mark.parametrize(("target", "back_off"), [("kaldi", "1"), ("opengrm", "<epsilon>")])
def test_exports_match_the_recorded_machines(target, back_off, cli, corpora):
    folder = corpora / "srilm"
    words = ["--words", folder / "kaldi.words.txt"] * (target == "kaldi")
    done = cli("export", folder / "case.kn.arpa.gz", "-o", "G.fst", "--target", target, *words)
    assert done.status == 0
    fst, text = (
        pynini.Fst.read("G.fst"),
        gzip.decompress((folder / f"{target}.G.txt.gz").read_bytes()),
    )
    rows = [line.split() for line in text.decode().splitlines()]
    name = str if target == "kaldi" else fst.input_symbols().find
    theirs = sorted((row[2], float([*row, 0][4])) for row in rows if len(row) > 3)
    ours = sorted((name(a.ilabel), float(a.weight)) for s in fst.states() for a in fst.arcs(s))
    # They also keep states for histories that have nothing of their own, and leave them for free.
    ours, theirs = (
        [a for a in arcs if a[0] != back_off or abs(a[1]) > 1e-6] for arcs in (ours, theirs)
    )
    assert [label for label, _ in ours] == [label for label, _ in theirs]
    assert [cost for _, cost in ours] == pytest.approx([cost for _, cost in theirs], abs=1e-4)
