"""Reading annotations, and the command that aligns them."""

import json
from pathlib import Path

import pytest
from conftest import DATA
from praatio import textgrid

import wfst_phon as wp
from wfst_phon.formats.labels import read_recordings, read_tier

SAMPLES = DATA / "timed/careful.TextGrid", DATA / "timed/aligner.ctm"
SHORT = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1\n<exists>\n1\n'
    '"IntervalTier"\n"t"\n0\n1\n2\n0\n0.25\n"a"\n0.25\n1\n"ʃ"'
)
FORMATS = {
    "rows.txt": "a 0 0.25\nʃ 0.25 1\n",
    "unsorted.txt": "\ufeffʃ\t0.25\t1\r\n\r\n a  \t0\t0.25\r\n",
    "commas.txt": "a 0,0 0,25\nʃ 0,25 1,000\n",
    "sheet.csv": "label;start;end\na;0;0,25\nʃ;0,25;1\n",
    "audacity.txt": "0.000000\t0.250000\ta\n0.250000\t1.000000\tʃ\n",
    "htk.lab": "0 2500000 a -12.5 word\n2500000 10000000 ʃ -3\n",
    "seconds.lab": "0.0 0.25 a\n0.25 1.0 ʃ\n",
    "context.lab": "0 2500000 x^x-a+ʃ=x/A:1|2|3\n2500000 10000000 x^a-ʃ+x=x/A:1|2|3\n",
    "esps.lab": "signal x\r\nnfields 1\r\n#\r\n\t0.25\t125\ta\r\n\t1.0\t125\tʃ\r\n",
    "timit.PHN": "0 4000 a\n4000 16000 ʃ\n",
    "kaldi.ctm": ";; made up\nx 1 0.00 0.25 a 0.9\nx 1 0.25 0.75 ʃ 1\n",
    "bas.par": "LHD: Partitur\nSAM: 8000\nLBD:\nORT: 0 ash\nMAU: 0 1999 0 a\nMAU: 2000 5999 0 ʃ",
    "short.TextGrid": SHORT,
    "wide.TextGrid": ("\ufeff" + SHORT.replace("\n", "\r\n")).encode("utf-16-be"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_seconds(write, name):
    assert list(read_tier(write(name, FORMATS[name]))) == [("a", 0, 0.25), ("ʃ", 0.25, 1)]


def test_long_textgrids_keep_signs_exponents_and_text(write):
    text = SAMPLES[0].read_text("utf-8").replace("xmin = 0 ", "xmin = -5e-02 ")
    path = write("x.TextGrid", text.replace('"next"', '"say ""item [1]""\n2 x"'))
    assert list(read_tier(path, tier=1))[:2] == [
        ("", -0.05, 0.124),
        ('say "item [1]"\n2 x', 0.124, 0.412),
    ]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x.txt", "a 0 0.5\nb 0.4 1\n", ["line 2", "'b'", "overlaps 'a'", "line 1"]),
        ("x.txt", "a 0 0.5\nb 1 0.5\n", ["line 2", "'b'", "ends before"]),
        ("x.txt", "a 0 0.5\nb 1\n", ["line 2", "two times"]),
        ("x.txt", "a n/a 0.5\nb 0.5 1\n", ["line 1", "two times"]),
        ("x.txt", "a 0 1,500\n", ["line 1", "ambiguous"]),
        ("x.txt", "a 0 1e999\n", ["line 1", "impossible"]),
        ("x.ctm", "x 1 0 0.5 a\nx 1 0.5 b\n", ["line 2", "duration"]),
        ("x.par", "LHD: P\nMAU: 0 9 0 a\n", ["sample rate"]),
        ("x.par", "LHD: P\nSAM: 8000\nORT: 0 a\n", ["no tier"]),
        ("x.TextGrid", SHORT[:-10], ["not a whole TextGrid"]),
        ("x.TextGrid", "", ["not a whole TextGrid"]),
        ("x.TextGrid", SHORT.replace("0.25\n1", "0.1\n1"), ["interval 2 of 't'", "overlaps"]),
    ],
)
def test_bad_files_are_named(cli, write, name, text, words):
    cli("align-timed", write(name, text), name).refused(name, *words)


def test_instants_are_written_as_points(cli, write):
    write("x", "a 0 0.3\nb 0.3 0.5\nc 0.5 0.5\n")
    cli("align-timed", "x", "x", "--textgrid", "x.TextGrid")
    assert list(read_tier("x.TextGrid", tier="links points")) == [("c → c", 0.5, 0.5)]


def test_tiers_and_units(cli, write):
    cli("align-timed", *SAMPLES, "--tier-a", "x").refused("no tier named 'x'", "2 'phones'")
    assert cli("align-timed", *SAMPLES, "--tier", "words").rows[0][0] == ""
    assert "" not in [r[0] for r in cli("align-timed", *SAMPLES, "--tier=1", "--ignore", "").rows]
    files = write("ms", "a 0 250\n"), write("s", "A 0 0.25\n")
    assert "--unit-a" in cli("align-timed", *files).err
    assert cli("align-timed", *files, "--unit-a", "ms", "--ignore-case").rows[0][6] == "0"
    assert (
        cli("align-timed", *files, "--unit-a", "1000", "--time-weight", "0.25").rows[0][6] == "0.75"
    )
    cli("align-timed", *files, "--unit", "days").refused("days", status=2)


def test_folders_are_matched_by_name(cli, write):
    for name in ("a/one.phn", "a/one.wrd", "a/two.phn", "a/lonely.phn", "a/one.wav"):
        write(name, f"0 8000 {name[-3:]}\n")
    write("b.ctm", "two 1 0 0.5 y\none 1 0 0.5 x\nextra 1 0 1 z\n")
    found = cli("align-timed", "a", "b.ctm", "--textgrid", "grids")
    assert [(r[0], r[3], r[7]) for r in found.rows] == [("phn", "x", "one"), ("phn", "y", "two")]
    assert "lonely.phn has no partner" in found.err and "extra has no partner" in found.err
    assert sorted(path.name for path in Path("grids").iterdir()) == ["one.TextGrid", "two.TextGrid"]
    assert cli("align-timed", "a/two.phn", "b.ctm") == (0, "phn\t0\t0.5\ty\t0\t0.5\t0.5\n", "")
    assert cli("align-timed", "a/*.wrd", "b.ctm").rows[0][0] == "wrd"
    cli("align-timed", "a/lonely.phn", "b.ctm").refused("in common", "lonely")
    cli("align-timed", "grids", "grids", "--tier=A", "--textgrid", "grids").refused("an input")
    write("a/one.lab", "0 5000000 x\n")
    cli("align-timed", "a", "a").refused("one.lab and one.phn", "a/*.lab")


def test_summary_textgrid_picture_and_costs(cli):
    outputs = "--summary", "s", "--textgrid", "g.TextGrid", "--picture", "p.png"
    found = cli("align-timed", *SAMPLES, *outputs, "--learn", "--save-costs", "c.cst")
    assert len(found.rows) == 12
    assert cli("align-timed", *SAMPLES, "-m", "c.cst").out == found.out
    assert "matches\t9\nsubstitutions\t1\ninsertions\t2\n" in Path("s").read_text()
    grid = textgrid.openTextgrid("g.TextGrid", includeEmptyIntervals=False)
    assert [len(tier.entries) for tier in grid.tiers] == [10, 12, 10, 2]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    records = cli("align-timed", *SAMPLES, "--format", "jsonl").out.splitlines()
    assert json.loads(records[0])["b"] == {"label": "sil", "start": 0, "end": 0.11}
    assert (
        json.loads(cli("align-timed", *SAMPLES, "--format=jsonl", "--summary").out)["matches"] == 9
    )


def test_real_files(corpora):
    folder = corpora / "timed"
    for path in folder.rglob("*.*"):
        tier = 1 if path.suffix == ".TextGrid" else None
        assert all(len(found) for found in read_recordings(path, tier, None).values()), path
    for path in folder.glob("ae/*.lab"):
        lab, grid = (list(read_tier(p))[1:] for p in (path, path.with_suffix(".TextGrid")))
        assert lab == grid[:-1]
    forms = [list(read_tier(path, tier="phone")) for path in folder.glob("textgrid/H*")]
    assert len({tuple(segment.label for segment in form) for form in forms}) == 1
    assert read_tier(folder / "jsut/a/BASIC5000_0001.lab").labels[:3] == ["sil", "m", "i"]
    with pytest.raises(wp.Error, match="number"):
        read_tier(folder / "textgrid/all_tiers_have_the_same_name.TextGrid")


@pytest.mark.parametrize(
    "text",
    [
        "0.1\t0.2\t55\n0.2\t0.5\t21\n",
        "55 0.1 0.2\n21 0.2 0.5\n",
        "tmin text tmax\n0.1 55 0.2\n0.2 a b 0.5\n",
        "0.1 55 0.2\n0.2 21 0.5\n",
    ],
)
def test_the_order_of_columns_is_found(write, text):
    label, start, end = next(iter(wp.read_tier(write("tones.txt", text))))
    assert (label[:2], start, end) == ("55", 0.1, 0.2)
