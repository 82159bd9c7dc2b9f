import json

import pytest
from conftest import DATA

SAMPLE = DATA / "syllables.tsv"
TEXT = SAMPLE.read_text("utf-8")


def test_the_notation_chooses_the_model(cli):
    text = "extra\tEH1 K S T R AH0\n\nB AH T ER\nnothing\t\n"
    done = cli("syllabify", text=text)
    assert done.out == "extra\tEH1 K . S T R AH0\n\nB AH . T ER\nnothing\t\n"
    assert not done.err
    assert cli("syllabify", "--split", "ipa", text="ˈpaːtɾe\n").out == "ˈ p aː . t ɾ e\n"
    assert cli("syllabify", "--split", "chars", text="r\\i:t@U\n") == (0, "r\\ i: . t @U\n", "")
    assert cli("syllabify", text="").out == ""


def test_json_lines_and_top(cli):
    out = cli("syllabify", "--format", "jsonl", text="x\tp a n t a\n\np s t\n").out
    first, blank, bare = map(json.loads, out.splitlines())
    assert (first["word"], blank["syllables"], blank["line"]) == ("x", [], 2)
    assert first["syllables"] == [
        {"onset": ["p"], "nucleus": "a", "coda": ["n"]},
        {"onset": ["t"], "nucleus": "a", "coda": []},
    ]
    assert bare["syllables"] == [{"onset": ["p", "s", "t"], "nucleus": None, "coda": []}]
    rows = cli("syllabify", "--top", 5, text="x\tAE1 S P AH0\n").rows
    assert {row[1] for row in rows} == {"AE1 . S P AH0", "AE1 S . P AH0", "AE1 S P . AH0"}
    assert [row[2] for row in rows] == sorted((row[2] for row in rows), key=float)


@pytest.mark.parametrize(
    "flags", [[], ["--unsupervised"], ["--method", "channel"], ["--method", "legality"]]
)
def test_train_syllabify_evaluate(cli, flags):
    assert cli("train", "syllables", SAMPLE, *flags, "-o", "m.wfst") == (0, "", "")
    done = cli("syllabify", "-m", "m.wfst", SAMPLE)
    assert "replacing the boundaries" in done.err
    assert done.out == cli("syllabify", "-m", "m.wfst", SAMPLE, "--engine", "openfst").out
    scores = dict(cli("evaluate", "syllables", SAMPLE, text=done.out).rows)
    assert int(scores["words"]) == TEXT.count("\n") and float(scores["word_accuracy"]) > 80
    assert cli("decode", "-m", "m.wfst", text="k a s a\n").out == "k a . s a\n"


def test_own_nuclei_and_onsets(cli, write):
    lists = "--nuclei", write("n", "a\r\nr\r\n"), "--onsets", write("o", "t\n\ns t, k\n")
    assert cli("syllabify", *lists, text="k r s t a\n").out == "k r . s t a\n"
    cli("syllabify", "--nuclei", write("empty", "\n")).refused("lists no nuclei")


def test_irregular_rows_are_counted(cli):
    done = cli("train", "syllables", "-o", "m.wfst", text=f"{TEXT}\npst\tp s t\nx\ta a . t a\n")
    assert "2 of 122 lines" in done.err and "line 122, 123" in done.err
    assert dict(cli("info", "m.wfst").rows)["irregular"] == "2"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", " \r\n\r\n"),
        TEXT.replace("\t", ";"),
        "word\tsyllables\n" + TEXT,
        TEXT.replace("\n", "\t\n"),
    ],
    ids=["windows", "semicolons", "header", "trailing tabs"],
)
def test_files_as_people_save_them(cli, tmp_path, text):
    cli("train", "syllables", SAMPLE, "--method", "legality", "-o", "clean")
    cli("train", "syllables", "--method", "legality", "-o", "other", text=text)
    assert (tmp_path / "clean").read_bytes() == (tmp_path / "other").read_bytes()


def test_doubtful_input_gets_a_notice(cli):
    done = cli("syllabify", text="BUTTER  B AH1 T ER0\n")
    assert done.out.startswith("BUTTER B AH1") and "'BUTTER'" in done.err
    assert "no nucleus" in cli("syllabify", "--notation", "arpabet", text="k a t\n").err
    done = cli("train", "syllables", "--unsupervised", "-o", "m.wfst", text=f"{TEXT}x\tp a § t\n")
    assert done.status == 0 and "'§'" in done.err and "--nuclei" in done.err


def test_a_very_long_line(cli):
    assert cli("syllabify", text="B AH1 " * 50_000).out == "B AH1 . " * 49_999 + "B AH1\n"


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("", [], ["no phones"]),
        ("k a s a\n", [], ["no boundaries", "--unsupervised"]),
        ("k a . s a\nm e.s a\n", [], ["line 2", "'e.s'"]),
        ("x\tk a . s a\t3\n", [], ["line 1", "one tab"]),
        ("к а с а\n", ["--unsupervised"], ["--nuclei"]),
    ],
)
def test_bad_training_data(cli, text, flags, words):
    cli("train", "syllables", *flags, "-o", "m.wfst", text=text).refused(*words)


@pytest.mark.parametrize(
    "call",
    [
        "train syllables -o m --method linear --unsupervised",
        "train syllables -o m --method channel --interpolation 0.5 0.5 0",
        "train syllables -o m --interpolation 0.7 0.2 0.1",
        "train syllables -o m --iterations 0",
        "syllabify -m m --method kahn",
        "syllabify --method legality",
    ],
)
def test_wrong_calls(cli, call):
    cli(*call.split()).refused(status=2)
