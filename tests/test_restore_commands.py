import json
from pathlib import Path

import pytest
from conftest import DATA

TEXT = DATA / "dialogue.txt"


def test_restore_keeps_lines_and_reads_untidy_files(cli):
    found = cli("restore", text="\ufeffmay i  sit here my feet hurt \r\n\r\nthank you")
    assert found == (0, "May I sit here? My feet hurt.\n\nThank you.\n", "")
    assert cli("punctuate", "--tokenized", text="is it late\n").out == "is it late ?\n"
    assert cli("truecase", "--tokenized", text="are you tom ?\n").out == "Are you Tom ?\n"
    assert cli("truecase", text="are you tom ?\n").out == "Are you Tom?\n"
    assert cli("restore") == (0, "", "")


def test_input_that_would_come_out_badly_gets_advice(cli):
    shouted = "MAY I SIT HERE MY FEET HURT\n"
    assert "--ignore-case" in cli("restore", text=shouted).err
    assert cli("restore", "--ignore-case", text=shouted) == (
        0,
        "May I sit here? My feet hurt.\n",
        "",
    )
    for text in "привет как дела", "今天天气很好", "wir fahren morgen früh nach hause zurück":
        assert "not be English" in cli("punctuate", text=text).err
    assert not cli("restore", text="zbigniew kowalczyk\n").err


def test_records_have_confidences(cli):
    out = cli("restore", "--format", "jsonl", text="\nwhere is tom\n").out
    blank, record = map(json.loads, out.splitlines())
    assert blank == {"line": 1, "text": "", "marks": [], "cases": []}
    assert record["text"] == "Where is Tom?"
    assert [each["choice"] for each in record["marks"]] == ["", "", "?"]
    assert [each["choice"] for each in record["cases"]] == ["Where", "is", "Tom", "?"]
    odd = json.loads(cli("truecase", "--format", "jsonl", text='"\\ é%s ' * 30_000).out)
    assert [each["word"] for each in odd["cases"]] == ['"', "\\", "é%s"] * 30_000
    assert all(0.9 < each["confidence"] <= 1 for each in record["marks"] + record["cases"])


@pytest.mark.parametrize("method", ["evidence", "ngram", "recipe"])
def test_train_restore_and_export(cli, method):
    assert cli("train", "punctuation", TEXT, "-o", "p", "--method", method).status == 0
    assert cli("train", "truecase", TEXT, "-o", "c", "--method", method, "--map", "m").status == 0
    assert "may May may\n" in Path("m").read_text("utf-8")
    for more in [], ["--posterior"], ["--no-evidence"], ["--engine", "openfst"]:
        found = cli("restore", "-m", "c", "-m", "p", "--sentences", *more, text="where is anna\n")
        assert found.out == "Where is Anna?\n"
    assert cli("export", "c", "-o", "c.fst").status == 0
    assert cli("decode", "-m", "c.fst", text="we are in paris\n").out == "We are in Paris\n"
    assert cli("export", "p", "-o", "p.fst").status == 0
    assert cli("decode", "-m", "p.fst", text="where is anna\n").out == "where is anna ?\n"
    assert ["method", method] in cli("info", "p").rows


def test_evaluate(cli, write):
    gold = write("gold", "Yes, Tom.\nGo!\n")
    scores = dict(cli("evaluate", "punctuation", gold, text="yes tom . go !\n").rows)
    assert (scores["f1"], scores[", recall"], scores["! f1"]) == ("80", "0", "100")
    scores = dict(cli("evaluate", "case", gold, text="Yes, tom.\nGo!\n").rows)
    assert (scores["accuracy"], scores["f1"]) == ("83.33", "80")
    cli("evaluate", "case", gold, text="No\n").refused("'Yes' in line 1")


def test_refusals(cli):
    cli("train", "punctuation", "-o", "p", text="यह है।\n").refused("input", "--marks '।'")
    arabic = cli("train", "punctuation", "-o", "p", text="نعم، أنا هنا.\nأين أنت؟\nأنا هنا.\n")
    assert "--marks '.،؟'" in arabic.err
    cli("train", "punctuation", "-o", "p", text="no marks\n").refused("punctuated text")
    cli("train", "punctuation", "-o", "p").refused("no words")
    cli("train", "punctuation", "-o", "p", "--marks", "a").refused("--marks", status=2)
    cli("train", "truecase", "-o", "c", text="all lower .\n").refused("no capitals")
    cli("train", "truecase", "-o", "c").refused("no capitals")
    assert cli("train", "truecase", TEXT, "-o", "c").status == 0
    cli("punctuate", "-m", "c").refused("truecase", "punctuation is needed")
    cli("restore", "-m", "c").refused("once for each", status=2)
    cli("punctuate", "--bias", "99").refused("--bias", status=2)
    cli("punctuate", text=b"ok\n\xe9\n").refused("line 2", "UTF-8")
