"""The examples of PermA's manual, and each of its flags."""

import math
import random
from pathlib import Path

import pytest
from conftest import DATA
from oracles import all_alignments, random_pairs

from wfst_phon.formats.costs import read_cost_table

UNIT = "-cost 1 -zs 0"


@pytest.fixture
def perma(cli, write):
    def run(flags, text=None):
        if text is not None:
            write("in", text)
        return cli("perma", *flags.split(), *([] if " -i " in flags else ["-i", "in"]))

    return run


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("", "U n t\tU n _"),
        ("-al w", "U n t\tU n _"),
        ("-al v", "U n+t\tU n"),
        ("-al vw", "U n t\tU n _"),
        ("-al w -displc 1", "U n t\tU n _\t1"),
        ("-displc 1 -nrm 1", "U n t\tU n _\t0.333333"),
    ],
)
def test_manual_apply(perma, flags, line):
    assert perma(f"-task apply {UNIT} {flags}", "U n t\tU n\n").out == line + "\n"
    assert not Path("in.cst").exists()


def test_manual_insertion_at_the_start(perma):
    assert perma(f"-task apply {UNIT}", "A m p e l\tQ a m p l\n\n\ta b\n").rows[1:] == [
        [""],
        ["", "a+b"],
    ]
    assert perma(f"-task apply {UNIT}", "a m\tQ a m\n").rows == [["a m", "Q+a m"]]


@pytest.mark.parametrize(
    ("style", "first", "second"),
    [("w", ["U n _"], ["_ n _"]), ("v", ["U n+t"], ["U+n+t"]), ("vw", ["U n t", "U n _"], None)],
)
def test_manual_find(perma, write, style, first, second):
    write("lex", "n\nU n\n")
    assert perma(f"-task find {UNIT} -infind lex -al {style}", "U n t\n").rows == [
        ["U n t", "U n", *first, "1"],
        ["U n t", "n", *(second or ["U n t", "_ n _"]), "2"],
    ]


@pytest.mark.parametrize(
    ("flags", "entries"),
    [
        (f"{UNIT} -nrm 1 -mc 0.37", ["U n t", "U n"]),
        (f"{UNIT} -mc 2", ["U n t", "U n", "n", "U"]),
        (f"{UNIT} -md 1", ["U n t", "U n"]),
        (f"{UNIT} -max_s 1", ["U n t", "U n", "n"]),
        (f"{UNIT} -md 5", ["U n t", "U n", "n", "U", "U n t a a a a a"]),
        ("-cost 1 -mc 2", []),
        ("-ct prod -cost 0.5 -zs 1 -mc 0.25", ["U n t", "U n", "n", "U"]),
        ("-cost -1 -zs 1 -optim max -mc 1", ["U n t", "U n"]),
    ],
)
def test_find_limits(perma, write, flags, entries):
    write("lex", "n\nU\nU n\nU n t a a a a a\nU n t\n")
    assert [row[1] for row in perma(f"-task find -infind lex {flags}", "U n t\n\n").rows] == entries


def test_find_takes_every_line_as_symbols(perma, write):
    write("lex", "a # b\n9 a 6\n")
    found = perma(f"-task find -infind lex {UNIT} -bnd #", "a b\n").rows
    assert [(row[1], row[3]) for row in found] == [("a # b", "0.5"), ("9 a 6", "2")]


def test_manual_cost_files(perma, write):
    write("c", "a u 0.3 % c(a,u)\na _ 0.2 % c(a,_)\n_ u 0.4 % c(_,u)\ndefault 1 % c(unseen)\n")
    text = "a\tu\na\t\n\tu\nx\ty\nx\tx\n"
    for flags, costs in (
        ("", "0.3 0.2 0.4 1 1"),
        ("-zs 0", "0.3 0.2 0.4 1 0"),
        ("-zs * -default 1.5", "0.3 0.2 0.4 1.5 1.5"),
    ):
        found = perma(f"-task apply -cost c -displc 1 {flags}", text)
        assert [row[2] for row in found.rows] == costs.split()
    write("c", "e a i u 0.3\ne a # _ 0.2\na _ i u 0.4\n")
    text = "e a i\te u i\ne a\te\na i\ta u i\no a i\to u i\n"
    assert [row[1:] for row in perma("-task apply -cost c -vl 1 -zs 0 -displc 1", text).rows] == [
        ["e u i", "0.3"],
        ["e _", "0.2"],
        ["a+u i", "0.4"],
        ["o u i", "1"],
    ]


@pytest.mark.parametrize(
    "flags",
    [
        "-al w -zs * -max_s 2 -ml 18 -ij 1",
        "-al w -zs 0",
        "-al v -zs 0",
        "-vl 1",
        "-vl 1 -zs 0.1",
        "-perm 0 -md 1",
        "-ct prod",
        "-ct prod -op sum -optim max",
        "-default 0.7",
    ],
)
def test_applying_the_written_costs_repeats_training(perma, flags):
    text = (DATA / "spelling.tsv").read_text("utf-8")
    trained = perma(f"-task train -displc 1 {flags}", text).rows
    assert len(trained) == 100
    assert perma(f"-task apply -displc 1 -cost in.cst {flags}").rows == trained
    Path("in.cst").unlink()
    assert perma(f"-task apply -displc 1 {flags}").rows == trained
    assert Path("in.cst").exists()


def test_manual_graphemes_to_phonemes(perma, cli):
    text = "s c h a f\tS a f\nf i s c h\tf I S\ns a f t\tz a f t\nf i t\tf I t\ns o\tz o\n"
    found = perma("-task apply -al w -max_s 2 -ml 18 -ij 1", text)
    assert found.rows[0] == ["s c h a f", "S _ _ a f"]
    cli("train", "edit", "in", "--method=perma", "--max-gaps=2", "--spread=1", "-o", "m")
    assert cli("align", "in", "-m", "m", "--style", "w").out == found.out


def test_the_costs_of_one_pair_by_hand(perma):
    """Paddings `x _` and `_ x`; each position keeps 2 parts and gives 1 to its neighbour."""
    perma("-task train -ij 1", "a b\tx\n")
    assert Path("in.cst").read_text() == "a\t_\t0.5\na\tx\t0.5\nb\t_\t0.5\nb\tx\t0.5\ndefault\t1\n"
    perma("-task train -ij 1 -perm 0 -ct prod")
    assert read_cost_table("in.cst").costs["a", "x"] == 0.666667


@pytest.mark.parametrize("op", ["sum", "prod"])
@pytest.mark.parametrize("optim", ["min", "max"])
def test_arithmetic_against_all_paths(perma, write, op, optim):
    rng = random.Random(1)
    edits = [(a, b) for a in [None, *"abcz"] for b in [None, *"abdz"] if a or b]
    costs = {edit: rng.choice([0, 0.001, 0.25, 0.5, 0.9, 1, 2]) for edit in edits}
    write("c", "".join(f"{a or '_'} {b or '_'} {cost}\n" for (a, b), cost in costs.items()))
    pairs = [pair for pair in random_pairs(2, 60) if any(pair)]
    text = "".join(f"{' '.join(v)}\t{' '.join(w)}\n" for v, w in pairs)
    found = perma(f"-task apply -cost c -op {op} -optim {optim} -displc 1 -al vw", text).rows
    combine, best = {"sum": sum, "prod": math.prod}[op], {"min": min, "max": max}[optim]
    for (v, w), row in zip(pairs, found, strict=True):
        expected = best(combine(map(costs.get, links)) for links in all_alignments(v, w))
        assert float(row[2]) == pytest.approx(expected, rel=1e-5, abs=1e-300)


def test_boundary_and_joker(perma):
    found = perma("-task train -bnd # -ij 0 -displc 1", "a # b\tx # y\na # b\tx y\n")
    assert found.rows == [["a # b", "x # y", "0"], ["a # b", "x _ y", "0.5"]]
    costs = read_cost_table("in.cst").costs
    assert [costs["#", b] for b in ("#", None, "x")] == [0, 0.5, 2]
    assert perma("-task apply -cost in.cst -displc 1").rows == found.rows
    assert perma(f"-task apply {UNIT} -joker ? -displc 1", "a ? c\t? b c\n").rows[0][2] == "0"


def test_manual_tapply(perma, write):
    write("a+1", "U 20000 23000\nn 23000 24000\n")
    write("b", "U 21000 24000\n")
    assert perma(f"-task tapply -i a+1+b {UNIT}").rows == [
        ["U", "20000", "23000", "U", "21000", "24000", "0.25"],
        ["n", "23000", "24000", "_", "_", "_", "1"],
    ]
    assert [row[6] for row in perma("-task tapply -i a+1+b -cost 1 -nrm 1").rows] == [
        "0.375",
        "0.5",
    ]


def test_train_never_replaces_given_costs(perma, write):
    write("mine", "a b 0.5\n")
    found = perma("-task train -cost mine -displc 1", "a\tb\n")
    assert (found.rows, Path("mine").read_text()) == ([["a", "b", "0.5"]], "a b 0.5\n")
    perma("-task train -cost new")
    assert read_cost_table("new").costs == {("a", "b"): 0}


def test_marks_in_the_data(perma):
    perma("-task apply", "a\tb\na _\tb\n").refused("line 2", "'_'")
    perma("-task train -vl 1", "a # b\tx # y\n").refused("'#'")
    assert perma("-task train", "# +\t# +\n").rows == [["# +", "# +"]]


@pytest.mark.parametrize(
    ("flags", "word", "status"),
    [
        ("-task find", "-infind", 2),
        ("-task tapply", "FILE1+FILE2", 2),
        ("-task apply -ct prod -bnd #", "-bnd", 2),
        ("-task apply -al x", "-al", 2),
        ("-task apply -zs free", "-zs", 2),
        ("-task apply -cost 1e9", "-cost", 2),
        ("-task apply -cost missing", "missing", 1),
        ("-task apply -cost -1 -op prod", "negative", 1),
        ("-task train -ml 0", "longer than 0", 1),
    ],
)
def test_refusals(perma, flags, word, status):
    perma(flags, "a\tb\n").refused(word, status=status)


def test_edited_costs_are_kept_when_new_ones_are_learned(cli, write):
    pairs, costs = write("p", "a b\ta\n"), write("p.cst", "k _ 0.01\n")
    assert "p.cst~" in cli("perma", "-task", "apply", "-i", pairs).err
    assert costs.with_suffix(".cst~").read_text() == "k _ 0.01\n"
    assert cli("perma", "-task", "apply", "-i", pairs).err == ""
