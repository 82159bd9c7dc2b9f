import gzip
import math
import random

import pytest
from ngram_oracles import arpa_entries, entries_of, random_sentences, sentence_cost

from wfst_phon.core.errors import Error
from wfst_phon.ngram.model import NgramModel

TIDY = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t0.25
-0.75\t</s>
-2\t<unk>
-0.5\t12\t-0.125
-0.625\té

\\2-grams:
-1\t<s> 12\t-0.5
-0.25\t12 12
-0.375\t12 é

\\3-grams:
-0.0625\t<s> 12 é

\\end\\
"""
SENTENCES = [["12"], ["12", "é"], ["12", "12", "z", "é"], ["é", "12"]]
DIALECTS = {
    "tidy": TIDY,
    "windows": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "old Mac": TIDY.replace("\n", "\r"),
    "spaces": TIDY.replace("\t", "  ").replace("\n", " \n ").replace("=", "=   "),
    "no blanks": TIDY.replace("\n\n", "\n").rstrip(),
    "preamble": "Made by hand\n-1 a\n" + TIDY.replace("\n-2", "\n## note\n\n-2"),
    "exponents": TIDY.replace("-0.25", "-2.5e-01").replace("-1\t", "-0.1E+1\t"),
    "long digits": TIDY.replace("-0.375", "-0.37500000000000000000000001"),
    "decimal commas": TIDY.replace(".", ","),
    "kenlm": TIDY.replace("-99", "0").replace("</s>", "</s>\t0"),
    "infinity": TIDY.replace("-99", "-inf"),
    "opengrm": TIDY.replace("<unk>", "<UNK>"),
    "wrong counts": TIDY.replace("2=3", "2=30"),
    "top back-off": TIDY.replace("<s> 12 é", "<s> 12 é\t-3"),
    "decomposed": TIDY.replace("é", "e\u0301"),
}


def assert_scores(model, entries, sentences=SENTENCES):
    expected = pytest.approx([sentence_cost(entries, words) for words in sentences], rel=1e-5)
    assert model.score_many(sentences) == expected
    assert model.decode_many(sentences).costs == expected


@pytest.mark.parametrize("name", DIALECTS)
def test_dialects(name, write, caplog):
    assert_scores(NgramModel.read_arpa(write("m.arpa", DIALECTS[name])), arpa_entries(TIDY))
    assert ("header counts 30" in caplog.text) == (name == "wrong counts")


def test_round_trip_through_gzip(write, tmp_path):
    model = NgramModel.read_arpa(write("in.arpa.gz", gzip.compress(TIDY.encode())))
    model.write_arpa(tmp_path / "out.arpa.gz")
    text = gzip.decompress((tmp_path / "out.arpa.gz").read_bytes()).decode()
    assert arpa_entries(text) == arpa_entries(TIDY)


def test_without_unk(write, tmp_path):
    text = TIDY.replace("-2\t<unk>\n", "")
    model = NgramModel.read_arpa(write("m.arpa", text))
    assert_scores(model, arpa_entries(text))
    assert entries_of(model, tmp_path) == arpa_entries(text)


def test_words_may_hold_other_spaces(write, tmp_path):
    text = TIDY.replace("é", "a\u00a0b").replace("\t12", "\t\u200b").replace(" 12", " \u200b")
    model = NgramModel.read_arpa(write("m.arpa", text))
    assert entries_of(model, tmp_path) == arpa_entries(text)


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_files_that_lack_prefixes_and_suffixes(seed, write, tmp_path, caplog):
    rng = random.Random(seed)
    full = entries_of(NgramModel.train(random_sentences(rng, 300), order=5), tmp_path)
    entries = {k: v for k, v in full.items() if len(k) == 1 or rng.random() < 0.6}
    text = "\\data\\\n"
    for n in range(1, 6):
        rows = [f"{p} {' '.join(k)} {b}\n" for k, (p, b) in entries.items() if len(k) == n]
        text += f"\\{n}-grams:\n" + "".join(rng.sample(rows, len(rows)))
    model = NgramModel.read_arpa(write("m.arpa", text + "\\end\\\n"))
    assert_scores(model, entries, random_sentences(rng, 100))
    assert "histories are not listed" in caplog.text


def test_back_off_is_a_failure_arc(write):
    one, four, two, back = (math.log10(x) for x in (0.1, 0.4, 0.2, 1.5))
    unigrams = f"-99 <s> {back}\n{four} a\n{four} b\n{two} </s>"
    path = write("m.arpa", f"\\data\\\n\\1-grams:\n{unigrams}\n\\2-grams:\n{one} <s> a\n\\end\\\n")
    model = NgramModel.read_arpa(path)
    for cost in (
        model.score("a"),
        model.decode("a").cost,
        model.decode("a", engine="openfst").cost,
    ):
        assert math.exp(-cost) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not an ARPA file"),
        (TIDY.encode("utf-16"), "not an ARPA file in UTF-8"),
        (TIDY.encode("latin-1"), "line 11: not UTF-8"),
        (TIDY[:-7], "ends before"),
        (TIDY.replace("12 12", "12"), "line 15: expected a log probability, 2 words"),
        (TIDY.replace("12 12", "12 z"), "line 15: 'z' is not among the 1-grams"),
        (TIDY.replace("-0.25", "nan"), "line 15: 'nan' is not a logarithm"),
        (TIDY.replace("\\2-grams", "\\3-grams"), "line 13: expected the 2-grams"),
        (TIDY.replace("ngram 2", "n-gram 2"), "line 3: expected `ngram N=count`"),
    ],
)
def test_faults_are_named(text, message, write):
    with pytest.raises(Error, match=message):
        NgramModel.read_arpa(write("m.arpa", text))
