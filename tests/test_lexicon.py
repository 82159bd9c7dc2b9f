"""Reading lexicons, and the `find` command."""

import json
import pickle
import unicodedata

import pytest
from conftest import DATA

import wfst_phon as wp

PLAIN = "read\tR IY1 D\nread\tR EH1 D\nred\tR EH1 D\ncafé\tK AE0 F EY1\n"


def entries(lexicon):
    return [(unicodedata.normalize("NFC", e.word or ""), " ".join(e.symbols)) for e in lexicon]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n"),
        PLAIN.replace("\t", " "),
        PLAIN.replace("\t", ";"),
        PLAIN.replace("\n", "\t\n"),
        PLAIN.replace("red\t", "red "),
        "Word\tPronunciation\n" + PLAIN,
        PLAIN + "red\tR  EH1 D\n",
        unicodedata.normalize("NFD", PLAIN),
        ";;; note\nread  R IY1 D\nread(2)  R EH1 D # past\nred  R EH1 D\ncafé  K AE0 F EY1",
        PLAIN.replace("\t", " 1.0 "),
        PLAIN.replace("\t", "\t1\t0.2\t1.1\t0.9\t"),
    ],
)
def test_dictionaries_as_people_have_them(write, content):
    lexicon = wp.Lexicon.read(write("lexicon", content))
    assert entries(lexicon) == [tuple(line.split("\t")) for line in PLAIN.splitlines()]
    assert not lexicon.costs.any()


@pytest.mark.parametrize(
    ("content", "split", "expected"),
    [
        ("k ae t\nd ao g\n", "space", ["k ae t", "d ao g"]),
        ("sh i p\nch i p\n", "space", ["sh i p", "ch i p"]),
        ("New York\nParis\n", "chars", ["N e w Y o r k", "P a r i s"]),
        ("ʃøn\n", "ipa", ["ʃ ø n"]),
    ],
)
def test_word_lists(write, content, split, expected):
    lexicon = wp.Lexicon.read(write("list", content), split=split)
    assert entries(lexicon) == [("", entry) for entry in expected]


def test_a_hash_among_the_symbols_is_kept(write):
    assert entries(wp.Lexicon.read(write("a", "exam\tI # @ m\nam\t@ m\n")))[0] == (
        "exam",
        "I # @ m",
    )


def test_the_format_can_be_forced(write):
    path = write("a", "a x\nb y\n")
    assert entries(wp.Lexicon.read(path, format="dictionary")) == [("a", "x"), ("b", "y")]
    assert entries(wp.Lexicon.read(write("b", "cat k a t\n"), format="entries")) == [
        ("", "cat k a t")
    ]


@pytest.mark.parametrize(
    "content", ["to 0.25 t u\ntwo 0,75 t u\n", "to\tt u\t1\ntwo\tt u\t3\n", "t u\t10\nt u u\t30\n"]
)
def test_probabilities_and_counts_become_costs(write, content):
    assert wp.Lexicon.read(write("a", content)).costs == pytest.approx([1.386294, 0.287682])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "no entries"),
        (PLAIN + "lonely\t\n", "line 5: no symbols"),
        (PLAIN + "lonely\n", "line 5: no symbols"),
        ("to\tt u\t2\ntwo\tt u\t-1\n", "line 2: .*a count"),
        ("0 1 a b 0.5\n1\n", "OpenFst"),
        ("to\tt u\tverb\n", "line 1: expected a probability"),
        ("a\t" + "b " * 10_001, "line 1: .*10,000"),
    ],
    ids=range(7),
)
def test_bad_lexicons(write, content, message):
    with pytest.raises(wp.Error, match=message):
        wp.Lexicon.read(write("a", content))


def test_saving_keeps_it_whole(tmp_path):
    lexicon = wp.Lexicon.of(
        ["a b", "", "e\u0301"], words=["x\ny", "\0", "<eps>"], costs=[0, 1, 2.5]
    )
    lexicon.save(tmp_path / "m")
    assert (
        list(wp.load(tmp_path / "m")) == list(pickle.loads(pickle.dumps(lexicon))) == list(lexicon)
    )


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_find(cli, engine):
    find = "find", "--lexicon", DATA / "lexicon.tsv", "--engine", engine
    assert cli(*find, text="k æ t z\n\nn aɪ t\n").rows == [
        ["k æ t z", "k æ t", "1", "cat"],
        ["n aɪ t", "n aɪ t", "0", "knight"],
    ]
    assert [row[3] for row in cli(*find, "--max-cost", "0", text="n aɪ t\n").rows] == [
        "knight",
        "night",
    ]
    assert cli(*find, "--max-cost", "0", text="x\n").out == ""
    aligned = cli(*find, "--alignments", "--normalize", "--invert", text="k æ t z\n")
    assert aligned.rows == [["k æ t z", "k æ t s", "0.25", "cats"]]


def test_find_shows_links_and_keeps_spelling(cli, write):
    find = "find", "--lexicon", write("list", "café\nʃøn\n"), "--split", "chars"
    assert cli(*find, text="ʃøn\ncafe\u0301\n").rows == [
        ["ʃ ø n", "ʃ ø n", "0"],
        ["c a f e\u0301", "c a f é", "0"],
    ]
    assert cli(*find, "--alignments", text="ʃn\n").rows == [["ʃ _ n", "ʃ ø n", "1"]]
    record = json.loads(
        cli(*find, "--alignments", "--invert", "--format", "jsonl", text="ʃn\n").out
    )
    assert record["links"] == [["ʃ", "ʃ"], [None, "ø"], ["n", "n"]]
    cli(*find, "--alignments", text="\nʃ_\n").refused("line 2", "--gap")
    cli(*find, text="a\tb\n").refused("line 1", "one column")


def test_a_compiled_lexicon_answers_alike(cli):
    cli("compile", DATA / "lexicon.tsv", "-o", "words")
    one, other = (
        cli("find", "--lexicon", path, "--top", "4", text="h æ n\n")
        for path in ("words", DATA / "lexicon.tsv")
    )
    assert one == other
    cli("find", "--lexicon", "words", "-m", "words").refused("kind is lexicon")


def test_short_words_and_frequency_lists(write):
    spanish = wp.Lexicon.read(write("a", "a a\ne e\no o\ncasa k a s a\nperro p e r o\n"))
    assert entries(spanish)[3] == ("casa", "k a s a")
    counts = wp.Lexicon.read(write("b", "the 2000\nof 3000\nthe 3000\n"), split="chars")
    assert entries(counts) == [("", "t h e"), ("", "o f")]
    assert counts.costs == pytest.approx([0.470004, 0.980829])


def test_a_word_may_have_several_entries():
    found = wp.Lexicon.of({"read": ["r i d", "r e d"], "a": ["ə"]})
    assert entries(found) == [("read", "r i d"), ("read", "r e d"), ("a", "ə")]


def test_a_stray_tab_is_blamed_on_its_own_line(write):
    with pytest.raises(wp.Error, match="line 3: one column more"):
        wp.Lexicon.read(write("words", "a\tæ\nat\tæ t\ncat\tk\tæ t\n"))
