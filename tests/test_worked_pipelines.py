import math
import re
import runpy
import sys

import pynini
import pytest
from conftest import DATA, ROOT, spawn

import wfst_phon as wp
from wfst_phon.formats.text import read_lines

GRAMMARS = ROOT / "grammars"


def grammar(name):
    return runpy.run_path(str(GRAMMARS / f"{name}.py"))


@pytest.fixture
def ears(write):
    text = re.sub("[,.?!]", "", (DATA / "sentences.txt").read_text().lower())
    files = DATA / "travel.heard.tsv", DATA / "travel.tsv", write("words", text)
    return grammar("phones_to_words")["pipeline"](*files)


def test_context_tells_homophones_apart_without_boundaries(ears):
    assert str(ears.decode("AH0 R UW1 M F ER0 T UW1", beam=12)) == "a room for two"
    assert str(ears.decode("DH AH0 T R EY1 N T UW1 R OW1 M", beam=12)) == "the train to rome"
    # "card" was never heard, let alone without its last phone.
    assert str(ears.decode("P EY1 B AY1 K AA1 R", beam=12)) == "pay by card"


def test_the_beam_finds_the_exact_answer(ears):
    found, exact = (ears.decode("TH AE1 NG K Y AH0", beam=beam) for beam in (12, None))
    assert str(found) == str(exact) == "thank you"
    assert found.cost == pytest.approx(exact.cost)


def test_variants_keep_the_entry_and_share_its_probability():
    channel = wp.EditModel.from_costs({("t", "ʔ"): math.log(4)}, default=9)
    lexicon = wp.Lexicon.of({"cat": "k æ t", "can": "k æ n"})
    found = grammar("kaldi_lexicon")["variants"](lexicon, wp.Pipeline(channel))
    assert found["can"] == {("k", "æ", "n"): 1}
    assert found["cat"] == pytest.approx({("k", "æ", "t"): 0.8, ("k", "æ", "ʔ"): 0.2}, abs=1e-4)


def test_kaldi_files_compose_determinize_and_decode(tmp_path, write):
    wp.Channel.train(wp.read_pairs(DATA / "casual.tsv")).save(tmp_path / "channel")
    text = write("text", "cat and dog\nbig band\nhot sand\n4 cats\n")
    grammar("kaldi_lexicon")["write"](DATA / "lexicon.tsv", tmp_path / "channel", text, tmp_path)
    rows = [line.split("\t") for line in read_lines(tmp_path / "lexiconp.txt")]
    assert {("band", "b æ n d"), ("cat", "k æ t"), ("cat", "k æ ʔ")} <= {(w, p) for w, _, p in rows}
    assert "4" not in {word for word, _, _ in rows}
    assert {word for word, share, _ in rows if float(share) == 1} == {word for word, _, _ in rows}

    left, right = (pynini.Fst.read(tmp_path / name) for name in ("L.fst", "G.fst"))
    graph = pynini.determinize(left @ right)
    phones, words = (
        pynini.SymbolTable.read_text(tmp_path / f"L.{name}.txt") for name in ("phones", "words")
    )
    graph.relabel_pairs(ipairs=[(label, 0) for label, name in phones if name.startswith("#")])
    lattice = pynini.accep("k æ ʔ ə n d ɒ ɡ", token_type=phones) @ graph
    assert pynini.shortestpath(lattice).string(words) == "cat and dog"


def test_a_script_gives_one_line_for_a_missing_file(tmp_path):
    command = [sys.executable, GRAMMARS / "phones_to_words.py"]
    spawn("absent", "b", "c", "-o", "m", command=command, cwd=tmp_path).refused("absent")


def test_spelling_becomes_syllables_in_ipa():
    chain = grammar("spelling_to_ipa")["pipeline"](DATA / "travel.tsv")
    assert str(chain.decode("Museum", split="chars")) == "m j u . z i . ə m"


def test_phones_become_text(ears):
    text = grammar("words_to_text")["pipeline"](DATA / "sentences.txt")
    assert str(text.decode("where is anna")) == "Where is Anna ?"
    assert str((ears @ text).decode("N OW1 TH AE1 NG K Y AH0", beam=12)) == "No , thank you ."
