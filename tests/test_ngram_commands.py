import json
import math
import random
from itertools import product
from pathlib import Path

import pytest
from conftest import DATA
from ngram_oracles import arpa_entries, random_sentences, tokens_log

from wfst_phon.loading import load

SENTENCES = DATA / "sentences.txt"


@pytest.fixture
def srilm(cli):
    def run(line, text=""):
        done = cli("srilm", *line.split(), text=text)
        assert done.status == 0, done.err
        return done.out.splitlines()

    return run


def test_train_and_score(cli):
    for name in ("m.wfst", "m.arpa.gz"):
        assert cli("train", "ngram", SENTENCES, "-o", name).status == 0
    text, model = "Where is Anna ?\n\nzzz\n", load("m.wfst")
    for more in (["-m", "m.wfst"], ["-m", "m.arpa.gz"], ["-m", "m.wfst", "--engine", "openfst"]):
        done = cli("score", *more, text=text)
        (first,), (blank,), (last,) = done.rows
        expected = model.score_many(["Where is Anna ?", "zzz"])
        assert blank == "" and [float(first), float(last)] == pytest.approx(expected, rel=1e-5)
        assert f"perplexity {math.exp(expected.sum() / 7):.4g}"[:-1] in done.err
    done = cli("score", "-m", "m.wfst", "--format", "jsonl", text=text)
    record = json.loads(done.out.splitlines()[2])
    assert (record["words"], record["unknown"]) == (["zzz", "</s>"], [True, False])
    assert sum(record["costs"]) == pytest.approx(record["cost"])
    assert len(cli("sample", "-m", "m.arpa.gz", "-n", 4).rows) == 4


def test_training_options(cli, write):
    write("words.txt", "a 1\nb 2\n\nq 3\n##ing\n")
    more = ["--split", "chars", "--order", "10", "--vocabulary", "words.txt"]
    done = cli("train", "ngram", *more, "-o", "a.wfst", text="abz\nba\n")
    assert done.status == 0 and "using 0.5, 1, 1.5" in done.err
    assert load("a.wfst").vocabulary.words[1:] == ["##ing", "</s>", "<s>", "<unk>", "a", "b", "q"]
    cli("train", "ngram", "--mix", "a.wfst", "--mix-weight", "0", "-o", "b.wfst", text="a a\n")
    assert load("b.wfst").score("a b q") == pytest.approx(load("a.wfst").score("a b q"), rel=1e-5)
    cli("train", "ngram", "-o", "c.wfst", text="\n").refused("no words")
    cli("train", "ngram", "-o", "c.wfst", "--discount", "1").refused("absolute", status=2)
    cli("score", "-m", "words.txt").refused("not an ARPA file")


def test_the_recipe_runs_on_a_few_sentences(srilm, write):
    write("train-en.txt", "<s> ? is it far ? </s>\n<s> . two teas , please . </s>\n")
    write("Train-En.txt", "<s> Is it far ? </s>\n<s> Two teas , please . </s>\n")
    write("punct.txt", ",\n.\n?\n")
    write("Map.txt", "is Is\nit it\nfar far\n? ?\n")
    for name in ("train-en", "Train-En"):
        flags = "-order 3 -unk -kndiscount1 -kndiscount2 -kndiscount3"
        srilm(f"ngram-count -text {name}.txt -lm {name}.lm {flags}")
    line = "hidden-ngram -lm train-en.lm -hidden-vocab punct.txt -order 3 -keep-unk"
    assert srilm(line, "<s> two teas please </s>") == ["<s> . two teas , please . </s>"]
    line = "disambig -lm Train-En.lm -order 3 -map Map.txt -keep-unk -fb"
    assert srilm(line, "<s> is it zorblat ? </s>") == ["<s> Is it zorblat ? </s>"]


@pytest.fixture
def letters(srilm):
    text = "\n".join(map(" ".join, random_sentences(random.Random(2), 150, "abAB,.")))
    srilm("ngram-count -text - -lm m.arpa -unk -kndiscount", text)
    Path("marks.txt").write_text(",\n.\n")
    Path("map.txt").write_text("a a 0.75 A 0.25\nb B b\n")
    return arpa_entries(Path("m.arpa").read_text())


HIDDEN = "hidden-ngram -lm m.arpa -hidden-vocab marks.txt -keep-unk"
DISAMBIG = "disambig -lm m.arpa -order 3 -map map.txt -keep-unk"


@pytest.mark.parametrize("engine", ["native", "openfst"])
@pytest.mark.parametrize("command", [HIDDEN, DISAMBIG])
def test_searches_match_enumeration(command, engine, letters, srilm):
    known = {"a": {"a": 0.75, "A": 0.25}, "b": {"B": 1, "b": 1}}
    for words in random_sentences(random.Random(3), 5, "abz", 4):
        if command == HIDDEN:
            places = [at for word in words for at in ({word: 1}, {"": 1, ",": 1, ".": 1})]
        else:
            places = [known.get(word, {word: 1}) for word in ["<s>", *words, "</s>"]]
        paths = {
            path: 2 * tokens_log(letters, [*filter(None, path)])
            + 0.5 * sum(math.log10(at[word]) for at, word in zip(places, path, strict=True))
            for path in product(*places)
        }
        line, text = f"{command} -lmw 2 -mapw 0.5 --engine {engine}", " ".join(words)
        ranked, total = sorted(paths, key=paths.get)[::-1], sum(10**v for v in paths.values())
        assert srilm(line, text) == [" ".join(filter(None, ranked[0]))]
        assert float(*srilm(f"{line} -fb -totals", text)) == pytest.approx(
            math.log10(total), abs=1e-3
        )
        scores = [float(row.split()[1]) for row in srilm(f"{line} -nbest 3", text)]
        assert scores == pytest.approx([paths[path] for path in ranked[:3]], abs=1e-3)
        at = 1 if command == HIDDEN else 2
        _, *cells = srilm(f"{line} -fb -posteriors", text)[at if at > 1 else 0].split()
        for name, share in zip(cells[::2], cells[1::2], strict=True):
            name = {"*noevent*": "", "<unk>": "z"}.get(name, name)
            mass = sum(10**v for path, v in paths.items() if path[at] == name)
            assert float(share) == pytest.approx(mass / total, abs=1e-4)


def test_hidden_ngram_flags(letters, srilm, write):
    forced = srilm(f"{HIDDEN} -force-event -continuous", "a\n\nzz b\n")
    assert [row.split()[0] for row in forced] == ["a", "zz", "b"]
    assert all(row.split()[1] in ",." for row in forced)
    assert "<unk>" in srilm(HIDDEN.removesuffix("-keep-unk"), "a zz")[0]
    rows = srilm(f"{HIDDEN} -escape % -posteriors -tolower", "%One\nA b\n## gone\n\n%Two\nb\n")
    assert [row.split("\t")[0] for row in rows] == ["%One", "a", "b", "%Two", "b"]
    write("evidence.txt", "a , 1\nb *noevent* 1 . 1e-30\n</s> *noevent*\na . 0.5 , 0\n")
    assert srilm(f"{HIDDEN} -text-map evidence.txt") == ["a , b </s>", "a ."]
    assert srilm(HIDDEN, "") == srilm(HIDDEN, "\n\n") == srilm(f"{HIDDEN} -continuous") == []
    write("marks.txt", "never-seen\n")
    assert srilm(HIDDEN, "a e\u0301 b\u00a0b") == ["a e\u0301 b\u00a0b"]


def test_an_impossible_word_costs_a_flat_amount(srilm, write):
    srilm("ngram-count -text - -lm m.arpa -wbdiscount", "a b\nb a , a\n")
    write("marks.txt", "")
    assert srilm(f"{HIDDEN} -totals", "a zz\nzz\n") == ["-100", "0"]
    assert srilm(f"{HIDDEN} -totals -unk-prob -7", "b <s>") == ["-7"]


def test_disambig_maps(letters, srilm, write):
    def candidates(line, more=""):
        write("map.txt", line)
        row = srilm(f"{DISAMBIG} -posteriors -lmw 0 {more}", line.split()[0])[1].split()
        return dict(zip(row[1::2], map(float, row[2::2]), strict=True))

    assert candidates("information Information information").keys() == {
        "Information",
        "information",
    }
    assert candidates("x X 401k 3D nan").keys() == {"X", "401k", "3D", "nan"}
    assert candidates("1e5 1E5 1e5").keys() == {"1E5", "1e5"}
    assert candidates("1 1 1") == {"1": 1}
    assert candidates("x a\nx b 3 B") == {"B": 0.25, "b": 0.75}
    assert candidates("x a -1 b -inf A -1", "-logmap") == {"A": 0.5, "a": 0.5, "b": 0}
    scaled = candidates("x a b", "-scale")
    odds = 10 ** (letters["b",][0] - letters["a",][0])
    assert scaled["a"] / scaled["b"] == pytest.approx(odds, rel=1e-4)
    # The model knows `a`, but the map no longer does.
    assert srilm(f"{DISAMBIG} -totals", "a") == srilm(f"{DISAMBIG} -totals", "zz")
    assert srilm(DISAMBIG.replace("-keep-unk", "-no-eos"), "a") == ["<s> <unk>"]


def test_counting_flags(srilm, write):
    write("words.txt", "a\nb\nÉ\n")
    text, flags = "A É z\n## not text\n", "-tolower -no-sos -no-eos -order 2 -vocab words.txt"
    counts = srilm(f"ngram-count -text - {flags}", text)
    assert counts == ["<unk>\t1", "a\t1", "a É\t1", "É\t1", "É <unk>\t1"]
    write("counts.txt", "\n".join(counts))
    assert srilm(f"ngram-count -text - -read counts.txt {flags}", text)[2] == "a É\t2"
    model = srilm("ngram-count -text - -lm - -addsmooth1 1 -cdiscount 0.5 -gt2min 2", "a a\na\n")
    entries = arpa_entries("\n".join(model))
    assert 10 ** entries["a",][0] == pytest.approx(4 / 7) and ("a", "a") not in entries
    assert 10 ** entries["<s>", "a"][0] == pytest.approx(1.5 / 2)


def test_ngram_flags(letters, srilm):
    srilm("ngram-count -text - -lm other.arpa -unk -wbdiscount", "a q\n")
    line = "ngram -unk -lm m.arpa -mix-lm other.arpa -lambda 0.25 -renorm -write-lm -"
    mixed, other = (
        arpa_entries(t) for t in ("\n".join(srilm(line)), Path("other.arpa").read_text())
    )
    assert 10 ** mixed["q",][0] == pytest.approx(0.75 * 10 ** other["q",][0], rel=1e-5)
    assert len(srilm("ngram -lm m.arpa -gen 5")) == 5
    assert srilm("ngram -lm m.arpa -ppl -")[1].endswith("ppl= undefined ppl1= undefined")
    bigrams = {ngram: values for ngram, values in letters.items() if len(ngram) < 3}
    bigrams = {k: (p, b * (len(k) < 2)) for k, (p, b) in bigrams.items()}
    found = srilm("ngram -lm m.arpa -order 2 -ppl -", "a b a")[1].split()[3]
    assert float(found) == pytest.approx(tokens_log(bigrams, ["<s>", *"aba", "</s>"]), abs=1e-4)


def test_refusals(letters, cli, write):
    def run(line):
        return cli("srilm", *line.split())

    run("ngram-count -text - -float-counts").refused("-float-counts is not supported", status=2)
    run("ngram -lm m.arpa -kndiscount2").refused("-kndiscount2 is not supported", status=2)
    run("ngram-count -text - -gt3min").refused("-gt3min needs a value", status=2)
    run("ngram-count -text map.txt -lm x -kndiscount -wbdiscount").refused("both")
    run("ngram-count -read map.txt").refused("map.txt, line 1", "count")
    run("ngram-count -text map.txt -lm map.txt").refused("also an input")
    write("map.txt", "a a\nb b -2\n")
    run(DISAMBIG).refused("map.txt, line 2", "-logmap")


def test_files_from_spreadsheets(letters, cli, srilm, write):
    write("counts.txt", "a\t3.0\nb\t1.2E+03\n")
    assert srilm("ngram-count -read counts.txt") == ["a\t3", "b\t1200"]
    for row in ("a\t1.000", "a\t1.5", "a;3"):
        write("counts.txt", row)
        cli("srilm", "ngram-count", "-read", "counts.txt").refused("line 1", "whole number")
    for row in ("a;A;a", '"a"\t"A"'):
        write("map.txt", row)
        assert "no line has a candidate" in cli("srilm", *DISAMBIG.split(), text="a").err


def test_later_blocks_are_scored_like_the_first(cli):
    cli("train", "ngram", SENTENCES, "-o", "m.wfst")
    text = "Where is the\u00a0hotel ?\n \n<s>\nzzé Anna </s>\n"
    small, large = (cli("score", "-m", "m.wfst", text=text * n) for n in (1, 30_000))
    assert small.out * 30_000 == large.out
    assert small.err.split("(")[0] == large.err.split("(")[0]


def test_one_min_count_spares_single_words(cli):
    def model(count):
        return cli("train", "ngram", SENTENCES, "--min-count", count, "-o", "-").rows

    assert model("2") == model("1,2") != model("2,2")


def test_counts_of_too_low_an_order_get_a_notice(cli, write):
    counts = write("counts", "a 2\nb 1\na b 1\n")
    assert "-order 2" in cli("srilm", "ngram-count", "-read", counts, "-lm", "m").err


def test_pynini_is_not_asked_about_tags_within_a_line(cli):
    cli("train", "ngram", "-o", "m", text="a b\n")
    cli("score", "-m", "m", "--engine", "openfst", text="a <s> b\n").refused("ends of a line")
