"""Splitting, reading and writing."""

import gzip
import random
import unicodedata

import numpy as np
import pytest

import wfst_phon as wp
from wfst_phon.core.batch import Batch
from wfst_phon.formats.pairs import pair_blocks, parse_pairs
from wfst_phon.formats.writer import format_cost, format_rows

CLEAN = "c a t\tk æ t\t2\nc a f é\tk æ f eɪ\t1.5\n"


def learned(path):
    pairs = wp.read_pairs(path)
    rows = [(*pairs[n], count) for n, count in enumerate(pairs.counts) if count]
    return [([unicodedata.normalize("NFC", s) for s in v], w, count) for v, w, count in rows]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n \n" + CLEAN.replace("\n", "\n\t\t\n"),
        CLEAN.replace(" ", " \u00a0 ").replace("\t", " \t "),
        CLEAN.replace("\n", "\t\t\n"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace("1.5", "1,5"),
        '"c a t","k æ t",2\n"c a f é","k æ f eɪ","1,5"\n',
        '"c a t"\t"k æ t"\t2\n"c a f é"\t"k æ f eɪ"\t1.5\n',
        "Spelling\tPhones\tCount\n" + CLEAN,
    ],
)
def test_files_as_people_save_them(write, content):
    assert learned(write("messy", content)) == learned(write("clean", CLEAN))


def test_gzip(write):
    packed = gzip.compress(CLEAN.encode())
    assert learned(write("a.gz", packed)) == learned(write("clean", CLEAN))
    with pytest.raises(wp.Error, match="not a whole gzip"):
        learned(write("b.gz", packed[:-9]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My pairs\n" + CLEAN, "line 1: no tab"),
        (CLEAN + "a\tb\tc\n", "line 3: .*count"),
        (CLEAN + "a\tb\t-1\n", "line 3: .*count"),
        (CLEAN + "a\tb\t1,000\n", "line 3: .*ambiguous"),
        ("a\t\tb\n", "line 1: .*doubled"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        ("a\tb\né\te\n".encode("latin-1"), "line 2: not UTF-8"),
    ],
)
def test_bad_files_name_their_line(write, content, message):
    with pytest.raises(wp.Error, match=f"bad, {message}"):
        wp.read_pairs(write("bad", content))


def test_sampa_quotes_and_commas_are_symbols(write):
    assert wp.read_pairs(write("a", '" a ,\t"a b\n'))[0] == (['"', "a", ","], ['"a', "b"])


def test_block_size_changes_nothing(write):
    path = write("a", CLEAN * 20)
    for size in (1, 7, 100):
        blocks = list(pair_blocks(path, size))
        joined = wp.Pairs.concatenate([parse_pairs(block, "space").pairs for block in blocks])
        assert list(joined.w) == list(wp.read_pairs(path).w)
        assert blocks[-1].first_line + blocks[-1].text.count("\n") == 41


def test_spaces_split_as_in_python():
    rng = random.Random(0)
    letters = [*"ab \x0b\x1f\u00a0\u3000é𝕒", *map(chr, range(0x4E00, 0x4E40))]
    lines = ["".join(rng.choices(letters, k=rng.randrange(30))) for _ in range(3000)]
    assert list(Batch.of(lines)) == [line.split() for line in lines]


@pytest.mark.parametrize(
    ("mode", "written", "symbols"),
    [
        ("chars", "ʃøn", "ʃ ø n"),
        ("chars", "çẽ x", "ç ẽ x"),
        ("chars", "한글", "한 글"),
        ("chars", "कित", "क ि त"),
        ("ipa", "t͡ʃʰa", "t͡ʃʰ a"),
        ("ipa", "t͜ʃʰa", "t͜ʃʰ a"),
        ("ipa", "ˈⁿdaː.ŋ̊ẽ˥˩", "ˈ ⁿd aː . ŋ̊ ẽ ˥˩"),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_unspaced_text(mode, written, symbols, form):
    found = Batch.of([unicodedata.normalize(form, written)], mode)[0]
    assert found == unicodedata.normalize(form, symbols).split()


def test_look_alikes_match_and_keep_their_spelling():
    found = wp.EditModel.from_costs().align("ga:t͜ʃe\u0303", "ɡaːt͡ʃẽ", split="ipa")
    assert found.cost == 0
    assert found.padded()[0] == ["g", "a:", "t͜ʃ", "e\u0303"]


def test_writer_equals_string_formatting():
    rng = random.Random(0)
    rows = [rng.choices(["a", "ʃʰ", "x" * 40], k=rng.randrange(4)) for _ in range(300)]
    costs = [round(rng.uniform(-1, 1) * 10 ** rng.randint(-7, 7), rng.randrange(7)) for _ in rows]
    blank = np.arange(300) % 7 == 0
    found = bytes(format_rows([Batch.of(rows)] * 2, np.array(costs), blank)).decode()
    assert found.splitlines() == [
        "" if empty else "\t".join([" ".join(row), " ".join(row), format_cost(cost)])
        for row, cost, empty in zip(rows, costs, blank, strict=True)
    ]
