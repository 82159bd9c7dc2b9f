import gzip
import json
from pathlib import Path

import pynini
import pytest
import pywrapfst
from conftest import DATA

import wfst_phon as wp

SPELLING = DATA / "spelling.tsv"


@pytest.fixture
def model(cli):
    assert cli("train", "edit", SPELLING, "-o", "m.wfst").status == 0
    return "m.wfst"


def test_align_learns_from_its_input(cli, model):
    learned = cli("align", SPELLING)
    assert learned.out == (DATA / "spelling.gold.tsv").read_text("utf-8")
    assert cli("align", "-m", model, SPELLING) == learned
    assert cli("align", "-m", model, SPELLING, "--engine", "openfst") == learned


@pytest.mark.parametrize("how", [[], ["--cost", "1"], ["--cost", "1", "--engine", "openfst"]])
def test_line_parity_and_empty_sides(cli, how):
    assert cli("align", *how, text="a b\tb\n\n\tb\na\t\n").out == "a b\t_ b\n\n_\tb\na\t_\n"
    assert cli("align", *how, text="") == (0, "", "")
    assert cli("align", *how, text="\n\n") == (0, "\n\n", "")


def test_costs_and_n_best(cli):
    assert cli("align", "--cost", "0,5", "--costs", text="a b\tb\n").out == "a b\t_ b\t0.5\n"
    found = cli("align", "--cost", "1", "--top", "9", text="\na\tb\n").rows
    assert found == [["a", "b", "1"], ["a _", "_ b", "2"], ["_ a", "b _", "2"]]


def test_a_literal_gap_names_the_option(cli):
    text = "a\ta\na _\t_\n"
    cli("align", text=text).refused("line 2", "'_'", "--gap")
    assert cli("align", "--gap", "∅", text=text).rows[1] == ["a _", "∅ _"]
    records = cli("align", "--format", "jsonl", text=text).out.splitlines()
    assert json.loads(records[1])["links"] == [["a", None], ["_", "_"]]


def test_view_lines_up_wide_and_combining_characters(cli):
    found = cli("align", "--cost", "1", "--format", "view", text="日 n̩ b\tx n̩ b\n")
    assert found.out == "日 n̩ b\nx  n̩ b\n\n"


def test_html_keeps_text_as_text():
    assert "&lt;b&gt;" in wp.EditModel.from_costs().align("<b>", "a")._repr_html_()


def test_distance(cli, model):
    assert cli("distance", "--split", "chars", text="kitten\tsitting\n\nʃøn\tʃøn").out == "3\n\n0\n"
    how = "distance", "-m", model, "--split", "chars,space"
    best, total = (float(cli(*how, *more, text="ship\tʃ ɪ p").out) for more in ([], ["--sum"]))
    assert 0 < total < best == wp.load(model).distance("s h i p", "ʃ ɪ p")
    record = json.loads(cli("distance", "--format", "jsonl", text="a b\tb").out)
    assert record == {"line": 1, "v": ["a", "b"], "w": ["b"], "cost": 1}


def test_unspaced_words_get_a_notice(cli):
    assert "--split chars,space" in cli("align", text="ship\tʃ ɪ p\nfish\tf ɪ ʃ\n").err


def test_training_options_and_several_files(cli):
    options = ["--method", "joint", "--mixture", "2", "--tied-components", "1"]
    cli("train", "edit", SPELLING, "-", *options, "-o", "m", text="a\tb\n")
    facts = json.loads(cli("info", "m", "--format", "jsonl").out)
    assert [facts[key] for key in ("method", "mixture", "tied", "pairs")] == ["joint", 2, 1, 101]


def test_text_and_binary_exports_are_one_machine(cli, model):
    for name in ("m.fst", "m.txt"):
        assert cli("export", model, "-o", name).status == 0
    tables = {f"{s}symbols": pynini.SymbolTable.read_text(f"m.{s}syms") for s in "io"}
    compiler = pywrapfst.Compiler(**tables)
    compiler.write(Path("m.txt").read_text("utf-8"))
    binary = pynini.Fst.read("m.fst")
    assert pynini.equal(pynini.Fst.from_pywrapfst(compiler.compile()), binary)
    assert (binary.fst_type(), binary.arc_type(), binary.start()) == ("vector", "standard", 0)
    assert binary.output_symbols().member("tʃ")


def test_export_restricts(cli, model, write):
    cli("export", model, "-o", "m.fst", "--inputs", write("in", "a\nq\n"))
    names = [name for _, name in pynini.Fst.read("m.fst").input_symbols()]
    assert names == ["<eps>", "<unk>", "a", "q"]


def test_heat_map_takes_any_symbol(cli):
    cli("train", "edit", "--mixture", "2", "-o", "m", text="$\\frac$ a\t$ <b>\n")
    assert cli("info", "m", "--picture", "m.png").status == 0
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate(cli, write):
    gold = write("gold", "a b\t_ b\nc\td\n")
    found = dict(cli("evaluate", "alignment", gold, text="a b\tb _\t2.5\nc\td\t1\n").rows)
    assert (found["pairs"], found["exact"], found["link_f1"]) == ("2", "50", "33.33")
    cli("evaluate", "alignment", gold, text="a b\tb _\nc\te\n").refused("line 2", "not the pair")
    cli("evaluate", "alignment", gold, text="a b\tb\nc\td\n").refused("line 1", "length")
    cli("evaluate", "alignment", gold, text="c\td\n").refused("2 alignments")


def test_a_failed_run_leaves_the_output_alone(cli, write, tmp_path):
    out = write("out", "precious")
    cli("align", "--cost", "1", "-o", out, text="a\tb\nno tab\n").refused("line 2")
    cli("train", "edit", out, "-o", out).refused("also an input")
    assert out.read_text() == "precious"
    assert {path.name for path in tmp_path.iterdir()} == {"out", "stdin"}


def test_gzip_output(cli):
    cli("distance", "-o", "out.gz", text="a\tb\n")
    assert gzip.decompress(Path("out.gz").read_bytes()) == b"1\n"


@pytest.mark.parametrize(
    ("arguments", "status", "word"),
    [
        ("align --nonsense", 2, "--nonsense"),
        ("align --split words", 2, "--split"),
        ("align --cost nan", 2, "--cost"),
        ("align --cost 1 -m x", 2, "either"),
        ("train edit --history 9 -o m", 2, "history"),
        ("train edit", 2, "--output"),
        ("train edit -o m.fst", 2, "export"),
        ("align missing.tsv", 1, "missing.tsv"),
        ("align -m stdin", 1, "not a wfst-phon model"),
        ("align -o nowhere/x", 1, "cannot write"),
        ("train edit -o m", 1, "no pairs"),
    ],
)
def test_failures_are_one_line(cli, arguments, status, word):
    cli(*arguments.split()).refused(word, status=status)
