"""Tables as spreadsheets and people write them. The same bytes always give the same result."""

import gzip
import random

import pytest
from conftest import DATA

import wfst_phon as wp
from wfst_phon.formats import spreadsheet
from wfst_phon.formats.labels import read_tier
from wfst_phon.formats.pairs import pair_blocks, parse_pairs
from wfst_phon.formats.syllables import parse_block, read_onsets, transcription_blocks
from wfst_phon.formats.text import Block

ROWS = [
    ["a,b", "a;b", '"a","b ,"', "a,b,2", "a b", "", "a;b,c", "word,phones,count"],
    ["a\tb", '"a"\t"b"', '"a ,"\tb', '"a\tb', "", "\t", "a\t", "a", "word\tphones\tcount"],
    ["a\tb", "word\tphones", "", "a\t", '"a"', "a , b", "Title\t\t"],
]


def as_pairs(path, size):
    for block in pair_blocks(path, size):
        pairs, blank = parse_pairs(block, "space")
        yield from zip(pairs.v, pairs.w, blank, strict=True)


def as_transcriptions(path, size):
    for lines in map(parse_block, transcription_blocks(path, size)):
        yield from zip(lines.words, lines.phones, lines.headings, strict=True)


@pytest.mark.parametrize("read", [as_pairs, as_transcriptions])
def test_where_blocks_are_cut_changes_nothing(read, write, monkeypatch):
    monkeypatch.setattr(spreadsheet, "SAMPLE_LINES", 3)
    rng, accepted = random.Random(0), 0
    for _ in range(300):
        lines = rng.choices(rng.sample(rng.choice(ROWS), 3), k=rng.randrange(1, 8))
        path, results = write("a", "\n".join(lines)), []
        for size in (1, 9, 1000):
            try:
                results.append([*read(path, size)])
            except wp.Error:
                results.append(None)
        assert results[0] == results[1] == results[2], lines
        accepted += results[0] is not None
    assert accepted > 100


@pytest.mark.parametrize("line", ["a\tb\n", "\n", '" a\tb\n', "k a s a\n"])
def test_an_ordinary_line_waits_for_no_other(line):
    blocks = iter([Block(line, "pipe", 1), Block(line, "pipe", 2)])
    assert next(spreadsheet.as_plain_columns(blocks, range(2, 4))).text == line
    assert next(blocks).first_line == 2


def test_a_late_change_of_separator_is_named(write):
    with pytest.raises(wp.Error, match="line 601: a tab, where earlier lines have ','"):
        wp.read_pairs(write("a", "a,b\n" * 600 + "a , b\tc\n"))


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nc a t;k a t;2\n",
        "My report,,\n,,\nword,phones,count\nc a t,k a t,2\n",
        "Canonical\tRealised\tOccurrences\nc a t\tk a t\t2\n",
        "c a t\tk a t\t2\nTotal\t\t2\n",
    ],
)
def test_titles_and_totals_are_not_learned(write, content):
    pairs = wp.read_pairs(write("a", content))
    assert [(*pairs[n], count) for n, count in enumerate(pairs.counts) if count] == [
        ([*"cat"], [*"kat"], 2)
    ]


def test_a_title_without_commas_above_a_csv(write):
    table = (DATA / "lexicon.tsv").read_text("utf-8").replace("\t", ",")
    found = wp.Lexicon.read(write("a", f"My words\n\nWord,Phones\n{table}"))
    assert list(found) == list(wp.Lexicon.read(DATA / "lexicon.tsv"))
    rows = "".join(f"a,{n},{n + 1}\n" for n in range(12))
    assert len(read_tier(write("b.csv", f"My labels\nlabel,start,end\n{rows}"))) == 12


@pytest.mark.parametrize("bad", ["n/a", "#DIV/0!", "1 200", "1.200", "1,200"])
def test_one_bad_number_does_not_turn_counts_into_symbols(write, bad):
    rows = [f"{word}\t{n + 10}" for n, word in enumerate(["of", "to", "in", "it", "is", "be"])]
    with pytest.raises(wp.Error, match=f"line 7: .*'{bad}'"):
        wp.Lexicon.read(write("a", "\n".join([*rows, f"the\t{bad}"])), split="chars")


def test_a_further_column_does_not_join_the_label(write):
    assert read_tier(write("a.tsv", "0\t1\tgood day\t\n")).labels == ["good day"]
    with pytest.raises(wp.Error, match="line 1: expected only three columns"):
        read_tier(write("b.tsv", "0\t0.5\t0.5\ta\n"))


@pytest.mark.parametrize("content", ["t\tt r\n", '"t"\n"t r"\n', "t, t r\n", "t;\nt r;\n"])
def test_lists_of_onsets(write, content):
    assert read_onsets(write("a", content)) == [["t"], ["t", "r"]]


def test_a_gzipped_textgrid(write):
    path = DATA / "timed/careful.TextGrid"
    packed = write("a.TextGrid.gz", gzip.compress(path.read_bytes()))
    assert list(read_tier(packed)) == list(read_tier(path))
