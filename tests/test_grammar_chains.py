"""Grammars over bytes beside learned models, and machines on their way to and from other tools."""

import random
from itertools import product
from pathlib import Path

import pynini
import pytest
from conftest import DATA
from pynini.lib import byte
from test_every_model import made

import wfst_phon as wp

ANYTHING = pynini.closure(byte.BYTE)


def optional(before, after, cost=1):
    change = pynini.cross(before, pynini.accep(after, weight=cost))
    return pynini.cdrewrite(change, "", "", ANYTHING, mode="opt").optimize()


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_a_model_reads_every_word_that_a_grammar_can_write(engine):
    rng, rule = random.Random(0), optional("c", "ké")
    lm = wp.NgramModel.train(["a cat", "a kéab", "a cab", "b"], interpolate=False)
    chain = wp.Pipeline(rule, lm)
    lines = [" ".join(rng.choices(["a", "cat", "cab", "cc", "kéat"], k=3)) for _ in range(12)]
    for line, found in zip(lines, chain.decode_top_many(lines, 3, engine=engine), strict=True):
        spellings = product(*(["c", "ké"] if letter == "c" else [letter] for letter in line))
        costs = [own.count("ké") + lm.score("".join(own)) for own in spellings]
        assert [cost for _, cost in found] == pytest.approx(sorted(costs)[:3], abs=1e-4)
        assert chain.decode(line).cost == pytest.approx(min(costs), abs=1e-4)


def test_a_line_does_not_depend_on_its_neighbours():
    unspaced = pynini.union(*"abcké").closure().optimize()
    lm = wp.NgramModel.train(["a b", "ab c"], interpolate=False)
    lines = ["abc", "a b c a", "kc", "k c é", "é", "c k c"]
    for grammar in (unspaced, optional("c", "k")):
        chain = wp.Pipeline(grammar, lm)
        assert chain.decode_top_many(lines, 4) == [chain.decode_top(line, 4) for line in lines]


def test_a_grammar_of_countless_words_gets_a_notice(caplog):
    noisy = pynini.union(byte.BYTE, pynini.cross("", pynini.accep("x", weight=9))).closure()
    assert str(wp.Pipeline(noisy, made("ngram")).decode("Where is Oslo")) == "Where is Oslo"
    assert "countless" in caplog.text


def test_a_deleted_word_leaves_no_trace():
    silent = pynini.cdrewrite(pynini.cross("um", ""), "", "", ANYTHING)
    assert str(wp.Pipeline(silent, made("ngram")).decode("um Where um is um")) == "Where is"


def test_text_is_split_after_a_grammar_that_reads_spaces():
    chain = wp.Pipeline(optional("ß", "ss", 0), made("g2p"))
    assert chain.decode("fish", split="chars") == made("g2p").decode("fish", split="chars")


def test_samples_keep_their_lines(cli, write):
    optional("2", "two").write("rule.fst")
    made("ngram").save("lm")
    rows = cli("sample", "-", "-m", "rule.fst", "-m", "lm", "-n", 9, text="I have 2\n").rows
    assert {given for given, _ in rows} == {"I have 2"}
    assert {said for _, said in rows} <= {"I have 2", "I have two"}
    made("lexicon").save("words")
    lines = write("lines", "k æ t\n\nz\n")
    cli("sample", lines, "-m", "words").refused("lines, line 3")


@pytest.mark.parametrize("kind", ["g2p", "recognizer"])
def test_a_models_own_symbols_stay_out_of_its_export(kind, tmp_path):
    wp.export(made(kind), tmp_path / "m.fst", target="kaldi")
    assert ":" not in (tmp_path / "m.phones.txt").read_text("utf-8")


def test_a_syllabifier_needs_no_back_off_symbol_in_kaldi(tmp_path):
    (table, *_) = wp.export(made("syllables"), tmp_path / "m.fst", target="kaldi")
    back = wp.load(tmp_path / "m.fst", isymbols=table)
    assert str(back.decode("k a s a")) == "k a . s a"


def test_kaldis_files_come_back(cli):
    made("ngram").save("lm")
    assert cli("export", "lm", "--target", "kaldi", "-o", "G.fst").status == 0
    cli("decode", "-m", "G.fst,failure=#0", text="Where\n").refused("isymbols=")
    found = cli("decode", "-m", "G.fst,isymbols=G.words.txt,failure=#0", "--costs", text="is it\n")
    assert float(found.rows[0][1]) == pytest.approx(made("ngram").score("is it"), abs=1e-4)
    cli("train", "ngram", DATA / "sentences.txt", "--vocabulary", "G.words.txt", "-o", "again")
    assert wp.load("again").vocabulary.words == made("ngram").vocabulary.words


def test_a_name_gets_the_format_that_it_promises(cli):
    made("ngram").save("lm")
    made("lexicon").save("words")
    for command in ("export", "compile"):
        assert cli(command, "lm", "-o", f"{command}.arpa").status == 0
        assert "\\data\\" in Path(f"{command}.arpa").read_text("utf-8")
    cli("export", "words", "-o", "words.arpa").refused("n-gram")
    cli("train", "ngram", "-o", "lm.arpa.bz2", text="a\n").refused(".gz")
    with pytest.raises(wp.Error, match="export"):
        made("ngram").save("lm.arpa")


def test_wrong_exports(cli):
    made("lexicon").save("words")
    optional("a", "b").write("rule.fst")
    assert cli("export", "words", "-o", "m.txt").status == 0
    cli("export", "rule.fst", "-o", "m.txt").refused("m.isyms")
    for wrong in ("--target k2 --arc-type log", "--words words", "--target kaldi --disambiguate"):
        cli("export", "words,closure", "-o", "m.fst", *wrong.split()).refused(status=2)


def test_a_grammar_file_imports_its_neighbours(cli, write):
    write("rules/letters_of_ours.py", "import pynini\nRULE = pynini.cross('a', 'b')\n")
    path = write("rules/main.py", "from letters_of_ours import RULE\ngrammar = lambda: RULE\n")
    assert str(wp.run_grammar(path).decode("a")) == "b"


def test_byte_grammars_meet_whether_or_not_they_read_spaces():
    accented = pynini.union(pynini.cross("b", "é"), "é").closure()
    assert str(wp.Pipeline(accented, pynini.union("é", " ").closure()).decode("b")) == "é"
