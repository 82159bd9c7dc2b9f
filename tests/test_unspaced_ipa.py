"""Unspaced IPA is read in a model's own phones, and as dictionaries write it."""

import json

import pytest
from conftest import DATA
from test_every_model import made

import wfst_phon as wp

SPELLING = wp.read_pairs(DATA / "spelling.tsv")


def test_a_diphthong_that_the_model_knows_stays_whole():
    edits, lexicon = wp.EditModel.train(SPELLING), made("lexicon")
    spaced = edits.align("k n i f e", "n aɪ f")
    assert edits.align("knife", "naɪf", split="chars,ipa") == spaced
    assert edits.align_many([("knife", "naɪf")] * 60, split="chars,ipa")[59] == spaced
    assert edits.distance("knife", "naɪf", split="chars,ipa") == spaced.cost
    assert wp.EditModel.from_costs().find("naɪf", lexicon, split="ipa") == [
        (("n", "aɪ", "f"), 0, "knife")
    ]
    assert made("recognizer").recognize("baɪk", split="ipa") == "bike"
    assert str(lexicon.decode("baɪk", split="ipa")) == "bike"
    phones = wp.NgramModel.train(lexicon.entries)
    assert phones.score("baɪk", split="ipa") == pytest.approx(phones.score("b aɪ k"))


def test_a_list_of_symbols_is_never_joined():
    edits = wp.EditModel.train(SPELLING)
    assert edits.align(["i"], ["a", "ɪ"], split="ipa").padded()[1] == ["a", "ɪ"]


def test_an_unspaced_lexicon_is_read_in_the_models_phones():
    edits, lexicon = wp.EditModel.train(SPELLING), wp.Lexicon.of(["naɪf", "nɪt"], split="ipa")
    (found,) = edits.find("k n i f e", lexicon)
    assert found.cost == pytest.approx(edits.distance("k n i f e", "n aɪ f"))


def test_look_alikes_match_when_one_side_is_ipa():
    unit = wp.EditModel.from_costs()
    assert unit.distance("g a", "ga", split="space,ipa") == 0
    assert unit.distance_many([("ga:", "g a:")], split="ipa,space").tolist() == [0]
    assert unit.find("dog", wp.Lexicon.of(["d o t", "d o g"]), split="ipa")[0].cost == 0
    assert unit.find("d o g", wp.Lexicon.of(["dot", "dog"], split="ipa"))[0].cost == 0
    assert str(wp.Lexicon.of({"dog": "d o g"}).decode("doɡ", split="ipa")) == "dog"


def test_a_recogniser_hears_through_new_diacritics(caplog):
    assert made("recognizer").recognize_many(["kʰ æ t", "tʰ ɛ̃ːː n"]) == ["cat", "ten"]
    assert not caplog.records or "compiling" in caplog.text
    made("recognizer").recognize("K AE T")
    assert "unknown phones" in caplog.text


def test_a_stress_mark_implies_a_boundary(cli, write):
    gold = write("gold", "ɪkˈspleɪn\nˈwɔː.tə\nbəˈnɑː.nə\nkɹiˈeɪt\nspˈɪn.ə\n")
    assert cli("train", "syllables", gold, "--split", "ipa", "-o", "m") == (0, "", "")
    found = write("found", "ɪk.ˈspleɪn\nˈwɔː.tə\nbə.ˈnɑː.nə\nkɹi.ˈeɪt\nspˈɪ.nə\n")
    assert ["word_accuracy", "80"] in cli(
        "evaluate", "syllables", gold, found, "--split", "ipa"
    ).rows


@pytest.mark.parametrize(
    ("line", "more", "expected"),
    [
        ("ˈbɪəd", [], "ˈ b ɪə d"),
        ("pata | bata", [], "p a . t a | . b a . t a"),
        ("fa:t6", ["--notation", "sampa"], "f a: . t 6"),
    ],
)
def test_syllabifying_by_rule(cli, line, more, expected):
    assert cli("syllabify", "--split", "ipa", *more, text=f"{line}\n").out == f"{expected}\n"


def test_a_stray_line_does_not_change_the_notation(cli):
    found = cli("syllabify", text="EH1 K S T R AH0\nk a f e\n")
    assert found.rows[0] == ["EH1 K . S T R AH0"] and "unknown symbols" in found.err


def test_a_dictionary_with_slashes_and_a_german_header(write):
    path = write("words.csv", "Wort;Lautung\nHaus;/haʊs/\nMaus;/maʊs/\n<n>;[n]\n")
    lexicon = wp.Lexicon.read(path, split="ipa")
    assert (lexicon.words, lexicon.entries[1]) == (["Haus", "Maus", "<n>"], [*"maʊs"])
    assert lexicon.entries[2] == [*"[n]"]


def test_a_saved_lexicon_is_still_read_in_the_models_phones(tmp_path):
    edits = wp.EditModel.train([("g a: t", "g a: t"), ("t aɪ", "t aɪ")] * 3)
    for word in ("ɡaːt", "taɪ"):
        wp.Lexicon.of([word], split="ipa").save(tmp_path / "m")
        (found,) = edits.find(word, wp.load(tmp_path / "m"), split="ipa")
        assert found.cost == pytest.approx(edits.distance(word, word, split="ipa"))


def test_a_recogniser_learns_in_its_lexicons_phones():
    lexicon = wp.Lexicon.of({"might": "m aɪ t", "tight": "t aɪ t"})
    spaced = wp.Recognizer.train([("might", "t aɪ t")], lexicon)
    unspaced = wp.Recognizer.train([("might", "taɪt")], lexicon, split="ipa")
    assert unspaced.recognize_top("taɪt", 2, split="ipa") == spaced.recognize_top("t aɪ t", 2)


def test_a_large_channel_keeps_its_diphthongs():
    phones = [letter + mark for letter in "ptkbdmnszaeiou" for mark in ["", *"ːʰʲʷˠˤ"]]
    channel = wp.Channel.untrained([*phones, "aɪ"])
    assert str(channel.decode("taɪm", split="ipa")) == "t aɪ m"
    assert channel.sample(1, "taɪm", split="ipa")[0][0] == ("t", "aɪ", "m")


def test_each_scored_word_has_its_cost(cli):
    cli("train", "ngram", "-o", "m", text="t aɪ m\n")
    found = cli("score", "-m", "m", "--split", "ipa", "--format", "jsonl", text="taɪm\n")
    assert json.loads(found.out)["words"] == ["t", "aɪ", "m", "</s>"]
