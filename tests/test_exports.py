"""Each target, read by its real consumer where that is installed."""

import math
import os
import random
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pynini
import pytest
from machines import backoff_bigram, machine, random_machine
from oracles import random_sequence, trained
from test_every_model import KINDS, made
from test_pipelines import text_rule

import wfst_phon as wp
from wfst_phon.fst import targets

LEXICON = {"two": "t u", "too": "t u", "tool": "t u l", "a": "ə", "b": "b i"}


def need(found, name):
    if not found:
        (pytest.fail if os.environ.get("WFST_PHON_CONSUMERS") else pytest.skip)(f"needs {name}")


def shell(command, text=""):
    need(shutil.which(command.split()[0]), command.split()[0])
    done = subprocess.run(command, shell=True, input=text.encode(), capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def kaldifst(code, text=""):
    """In a process of its own, since two builds of OpenFst do not share one."""
    need(find_spec("kaldifst"), "kaldifst")
    Path("check.py").write_text(f"import sys, kaldifst as k\n{code}", "utf-8")
    return shell(f"{sys.executable} -X utf8 check.py", text).split("\n")[:-1]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_text_starts_at_zero_with_five_columns():
    wp.export(machine([(1, "a", "a", 0, 0)], {0: 0}, start=1), "m.txt")
    assert Path("m.txt").read_text() == "0\t1\ta\ta\t0\n1\t0\n"
    shell("fstcompile --isymbols=m.isyms --osymbols=m.osyms m.txt m.fst")
    assert pynini.Fst.read("m.fst").num_states() == 2


def test_openfst_programs_decode_it():
    wp.export(trained("history"), "m.fst")
    fst = pynini.Fst.read("m.fst")
    pynini.accep("a b c", token_type=fst.input_symbols()).write("in.fst")
    distances = shell("fstcompose in.fst m.fst | fstshortestdistance --reverse")
    expected = wp.Pipeline(trained("history")).decode("a b c").cost
    assert float(distances.split()[1]) == pytest.approx(expected, abs=1e-4)


def test_back_off_is_expanded_when_small_and_said_when_not(caplog, monkeypatch):
    def probability():
        return math.exp(-wp.Machine.from_fst(backoff_bigram().to_fst()).decode("a").cost)

    assert probability() == pytest.approx(0.02)
    assert not caplog.text
    monkeypatch.setattr(targets, "SMALL_ARCS", 1)
    assert probability() == pytest.approx(0.12)
    assert "--exact" in caplog.text


def test_kaldi_back_off_and_existing_words(write, caplog):
    words = write("words.txt", "<eps> 0\n<UNK> 1\nb 5\na 7\n#0 9\n")
    assert wp.export(backoff_bigram(), "G.fst", target="kaldi", words=words) == []
    fst = pynini.Fst.read("G.fst")
    assert [(arc.ilabel, arc.olabel) for arc in fst.arcs(0)] == [(7, 7), (9, 0)]
    assert (fst.start(), fst.input_symbols()) == (0, None)
    table = pynini.SymbolTable.read_text(str(words))
    back = wp.Machine.from_fst(fst.set_input_symbols(table).set_output_symbols(table), failure="#0")
    assert back.decode_many(["", "a", "b a"]).costs == pytest.approx(
        backoff_bigram().decode_many(["", "a", "b a"]).costs
    )

    wp.export(
        machine([(0, s, s, 0, 0) for s in ("a", "<unk>")], {0: 0}),
        "G.fst",
        target="kaldi",
        words=words,
    )
    assert "lacks 1 symbols (<unk>), so 1 arcs" in caplog.text
    with pytest.raises(wp.Error, match="#0"):
        wp.export(backoff_bigram(), "G.fst", target="kaldi", words=write("w", "<eps> 0\na 1\n"))


def test_kaldi_lexicon_and_grammar_determinize():
    wp.export(wp.Lexicon.of(LEXICON), "L.fst", target="kaldi")
    wp.export(
        wp.NgramModel.train(["two tool", "too a", "b"], order=2),
        "G.fst",
        target="kaldi",
        words="L.words.txt",
    )
    assert Path("L.phones.txt").read_text("utf-8").split()[-6::2] == ["#0", "#1", "#2"]
    code = """
L, G = (k.StdVectorFst.read(name) for name in ("L.fst", "G.fst"))
LG = k.compose(L, G)
k.determinize_star(LG)
print(L.is_olabel_sorted and G.is_ilabel_sorted and LG.num_states > 0)"""
    assert kaldifst(code) == ["True"]
    graph = pynini.Fst.read("L.fst").set_input_symbols(pynini.SymbolTable.read_text("L.phones.txt"))
    graph.set_output_symbols(pynini.SymbolTable.read_text("L.words.txt"))
    assert str(wp.Pipeline(graph).decode("t u #2 t u l t u #1")) == "too tool two"


def test_k2_gets_text_with_numbers():
    wp.export(backoff_bigram(), "G.txt", target="k2")
    rows = [line.split("\t") for line in Path("G.txt").read_text().splitlines()]
    assert rows[0][0] == "0"
    assert {len(row) for row in rows} == {5, 2}
    assert all(cell.isdecimal() for row in rows for cell in row[:-1])


def test_opengrm_scores_it_with_failure_arcs(write):
    wp.export(backoff_bigram(), "lm.fst", target="opengrm")
    pynini.Fst.read("lm.fst").input_symbols().write_text("syms")
    assert shell("ngraminfo lm.fst").split()[-2:] == ["normalized", "y"]
    write("text", "a\n")
    report = shell("farcompilestrings --symbols=syms --keep_symbols text | ngramperplexity lm.fst")
    assert float(report.split()[-1]) == pytest.approx(0.02**-0.5, 1e-3)


def test_hfst_looks_it_up():
    stage = machine(
        [(0, "a", "xy", 0.5, 0), (0, "b", "", 0, 0), (0, "<unk>", "<unk>", 1, 0)], {0: 0}
    )
    wp.export(stage, "m.fst", target="hfst")
    assert shell("hfst-lookup -q m.fst", "abzxy\n").split() == ["abzxy", "xyzxy", "2.500000"]


NORMALIZE = "n = k.TextNormalizer('m.fst')\nfor line in sys.stdin: print(n(line[:-1]))"


def test_sherpa_copies_what_it_does_not_cover():
    case = machine([(0, "paris", "Paris", 0, 0), (0, "to", "to", 0, 0)], {0: 0})
    wp.export(case, "m.fst", target="sherpa")
    lines = "to paris zzé\n\nparisian  paris\n"
    assert kaldifst(NORMALIZE, lines) == ["to Paris zzé", "", "parisian Paris"]
    wp.export(text_rule(), "m.fst", target="sherpa")
    assert kaldifst(NORMALIZE, "sh i p é\n") == ["ʃɪ p é"]
    wp.export(pynini.cross("é", "ʃa").closure(), "m.fst", target="sherpa")
    assert kaldifst(NORMALIZE, "é é\né z\n") == ["ʃ a ʃ a", "ʃ a z"]


@pytest.mark.parametrize("seed", range(10))
def test_sherpa_equals_decode(seed):
    rng = random.Random(seed)
    stage, lines = (
        random_machine(rng),
        [random_sequence(rng, ["a", "b", "c", "aé"], 3) for _ in range(40)],
    )
    wp.export(stage, "m.fst", target="sherpa")
    fst = pynini.Fst.read("m.fst")
    for line, (output, cost) in zip(lines, stage.decode_many(lines, keep_going=True), strict=True):
        found = pynini.shortestpath(" ".join(line) @ fst).string()
        if cost < math.inf and {*line} <= {*stage.inputs}:
            assert found == " ".join(output)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_reaches_its_consumers(kind):
    model, line = made(kind), KINDS[kind][1]
    expected = model.decode(line)
    wp.export(model, "m.fst", target="sherpa")
    assert kaldifst(NORMALIZE, f"{line}\n") == [str(expected)]
    wp.export(model, "m.fst", target="kaldi")
    assert kaldifst("print(k.StdVectorFst.read('m.fst').start)") == ["0"]
    wp.export(model, "m.fst", target="hfst")
    assert "states" in shell("hfst-summarize m.fst")
