"""The limits that docs/files.md states. Input just past each is refused in one line."""

import gzip

import pytest
from conftest import DATA, ROOT

from wfst_phon.formats.text import read_lines

RELEASED, CTM = ROOT / "tests/released", DATA / "timed/aligner.ctm"
CHANNEL = "train syllables --method channel -o m"


def distinct(count, pattern="{0}\t{0}\n"):
    return "".join(map(pattern.format, (chr(0x4E00 + n) for n in range(count))))


# A command, what it reads, and words of the refusal.
PAST = {
    "line": ("distance", lambda: "a" * 20_000_001, "20,000,000 characters"),
    "count": ("train edit -o m", lambda: "a\tb\t2e15", "1e+15"),
    "cost": ("distance -m stdin", lambda: "a b 100001", "100,000"),
    "pair": ("align --cost 1", lambda: "a " * 23_000 + "\t" + "b " * 23_000, "6 GB"),
    "query": (f"find --lexicon {DATA / 'lexicon.tsv'}", lambda: "a " * 10_001, "10,000"),
    "observation": (
        f"recognize -m {RELEASED / 'recognizer.1.wfst'}",
        lambda: "a " * 10_001,
        "10,000",
    ),
    "entry": ("compile -o m", lambda: "a\t" + "b " * 10_001, "10,000"),
    "word": (f"pronounce -m {RELEASED / 'g2p.1.wfst'}", lambda: "a" * 1001, "1,000"),
    "channel's phones": ("train channel -o m", lambda: distinct(2001), "2,000"),
    "syllabifier's phones": ("train syllables -o m", lambda: distinct(2001, "{0} a\n"), "2,000"),
    "features": (
        f"train channel {DATA / 'casual.tsv'} -o m --features stdin",
        lambda: "phone" + distinct(65, "\t{0}") + "\na\tb",
        "64",
    ),
    "acquired word": ("acquire", lambda: "a " * 101, "100 phones"),
    "drawing": ("draw stdin", lambda: distinct(5001, "0 0 {0}\n") + "0", "5,000 arcs"),
    "export": ("export stdin -o m.fst", lambda: distinct(5500, "{0} {0} 1\n"), "30,000,000"),
}


@pytest.mark.parametrize("limit", PAST)
def test_input_past_a_limit(cli, limit):
    command, text, words = PAST[limit]
    cli(*command.split(), text=text() + "\n").refused(words)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("align --top 10001", "10000"),
        ("align --jobs 1025", "1024"),
        ("sample -m m -n 10000001", "10000000"),
        ("train edit -o m --mixture 33", "32"),
        ("train edit -o m --history 5", "4"),
        ("train edit -o m --method perma --context 5", "4"),
        ("train edit -o m --method perma --spread 101", "100"),
        ("train ngram -o m --order 33", "32"),
        ("train g2p -o m --order 13", "12"),
        ("train punctuation -o m --order 9", "8"),
        ("train punctuation -o m --marks .,;:!?/()[]{}", "12"),
    ],
)
def test_options_past_a_limit(cli, command, words):
    cli(*command.split()).refused(words, status=2)


def test_a_line_at_the_limit_is_read(write):
    assert [*map(len, read_lines(write("a", "a" * 20_000_000 + "\nb")))] == [20_000_000, 1]


def test_a_packed_endless_line_is_refused_before_it_is_all_unpacked(cli, write):
    packed = gzip.compress(b"a" * 10_000_000) * 3 + b"this part is never reached"
    cli("distance", write("a.gz", packed)).refused("line 1", "20,000,000")


@pytest.mark.parametrize(
    ("limit", "command", "text", "words"),
    [
        ("acquisition.learning.MAX_SPEECH", "acquire", "a b c || d e f", "5 phones"),
        ("edit.alphabets.MAX_SYMBOLS", "align", "a b c\td e f", "5 symbols"),
        ("edit.given._MAX_ROWS", "train edit -o m.cst", "a b c\td e f", "5 rows"),
        ("edit.model.MAX_TABLE", f"align-timed {CTM} {CTM} --learn", "", "5 pairs"),
        ("ngram.counting.MAX_NODES", "train ngram -o m", "a b c", "--memory"),
        ("phonetics.training.MAX_CELLS", "train channel -o m", "k a t\tk a", "limit of 5"),
        ("syllables.training.MAX_CHANNEL_NUCLEI", CHANNEL, "a . e . i . o . u . y", "5 nuclei"),
        ("fst.sampling.MAX_STEPS", "sample -m stdin --seed 0", "0 0 a\n0 30", "5 arcs"),
    ],
)
def test_limits_too_large_to_reach_quickly(cli, monkeypatch, limit, command, text, words):
    monkeypatch.setattr(f"wfst_phon.{limit}", 5)
    cli(*command.split(), text=text).refused(words)
