"""The word recogniser, against a sum over every entry."""

import json
import math
import pickle
from collections import Counter
from functools import cache

import pytest
from conftest import DATA
from oracles import random_pairs

import wfst_phon as wp
from wfst_phon.phonetics.channel import Channel

SETTINGS = {
    "plain": {"edits": "plain"},
    "viterbi": {"edits": "plain", "viterbi": True},
    "history": {"history": 1},
    "default": {},
    "given": {"edits": Channel.untrained("abdz")},
    "paper": {"method": "paper"},
    "paper mixture": {"method": "paper", "mixture": 2},
}
ENTRIES = [v for v, _ in random_pairs(0, 60, 4, "abd", "abd") if v]
WORDS = [f"w{n % 17}" for n in range(len(ENTRIES))]  # several prototypes each, and homophones
HEARD = [(f"w{n % 7}", w, n % 3 + 1) for n, (_, w) in enumerate(random_pairs(1, 40, 4, "a", "abz"))]
QUERIES = [w for _, w in random_pairs(2, 12, 4, "a", "abdzx")] + [w for _, w, _ in HEARD[:6]]


@cache
def trained(name):
    return wp.Recognizer.train(HEARD, wp.Lexicon.of(ENTRIES, words=WORDS), **SETTINGS[name])


def slow_posteriors(model, observed, uniform):
    chances, total = Counter(), not model.edits.info()["viterbi"]
    for entry, prior in zip(*model._prototypes, strict=True):
        cost = entry.cost + model.edits.distance(entry.symbols, observed, sum=total)
        chances[entry.word] += math.exp(prior * uniform - cost)
    for entry, prior in zip(*model._variants or (), strict=True):
        if list(entry.symbols) == list(observed):
            chances[entry.word] += math.exp(prior * uniform - entry.cost)
    return {word: chance / chances.total() for word, chance in chances.items()}


@pytest.mark.parametrize("uniform", [False, True])
@pytest.mark.parametrize("name", SETTINGS)
def test_words_and_posteriors_equal_the_full_sum(name, uniform):
    model = trained(name)
    words = model.recognize_many(QUERIES, uniform_prior=uniform)
    ranked = model.recognize_top_many(QUERIES, 3, uniform_prior=uniform)
    for query, word, guesses in zip(QUERIES, words, ranked, strict=True):
        expected = slow_posteriors(model, query, uniform)
        best = sorted(expected.values(), reverse=True)[:3]
        assert expected[word] == pytest.approx(best[0], rel=1e-4)
        assert [guess.posterior for guess in guesses] == pytest.approx(best, rel=1e-4)
        assert [expected[guess.word] for guess in guesses] == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("name", ["default", "plain", "paper"])
def test_pynini_and_saved_copies_agree(name, tmp_path):
    model = trained(name)
    assert model.recognize_many(QUERIES, engine="openfst") == model.recognize_many(QUERIES)
    model.save(tmp_path / "m")
    for copy in (wp.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert copy.recognize_top_many(QUERIES, 2) == model.recognize_top_many(QUERIES, 2)
        assert copy.info() == model.info()


def test_each_words_weights_add_up_to_its_prior():
    model, shares = trained("default"), Counter()
    for weighted in (model._prototypes, model._variants):
        for entry, prior in zip(*weighted, strict=True):
            shares[entry.word] += math.exp(prior - entry.cost)
    assert list(shares.values()) == pytest.approx([1] * 17)


@pytest.mark.parametrize("method", ["channel", "paper"])
def test_the_prior_parts_homophones_unless_it_is_uniform(method):
    lexicon = wp.Lexicon.of({"too": "t u", "two": "t u", "do": "d u"})
    model = wp.Recognizer.train([("two", "t u", 9), ("do", "d u")], lexicon, method=method)
    assert model.recognize("t u u") == "two"
    even = dict(model.recognize_top("t u u", 3, uniform_prior=True))
    assert even["too"] >= even["two"]


def test_the_edit_model_is_a_channel_unless_that_is_ruled_out():
    kinds = {name: trained(name).edits.kind for name in ("default", "history", "paper")}
    assert kinds == {"default": "channel", "history": "edit", "paper": "edit"}
    han = [(f"w{n}", chr(0x4E00 + n)) for n in range(2100)]
    assert wp.Recognizer.train(han).recognize(han[7][1]) == "w7"
    with pytest.raises(wp.Error, match="history does not go with"):
        wp.Recognizer.train(HEARD, edits="features", history=1)


def test_nothing_to_recognize():
    model = trained("default")
    assert model.recognize_many(iter([])) == model.recognize_top_many(iter([]), 2) == []


def test_a_word_outside_the_lexicon_gets_its_observed_forms(caplog):
    heard = [("cat", "k a t"), ("yes", "j e")]
    assert wp.Recognizer.train(heard, wp.Lexicon.of({"cat": "k a t"})).recognize("j e") == "yes"
    assert "'yes'" in caplog.text
    assert wp.Recognizer.train(heard).recognize("k a") == "cat"


@pytest.mark.parametrize("more", [[], ["--edits", "plain"], ["--history", 1], ["-m", "channel"]])
def test_the_commands(cli, write, more):
    cli("train", "channel", DATA / "casual.tsv", "-o", "channel")
    files = DATA / "heard.tsv", "--lexicon", DATA / "lexicon.tsv", "-o", "m"
    assert cli("train", "recognizer", *files, *more) == (0, "", "")
    assert cli("recognize", "-m", "m", text="h æ n\n\nk æ ʔ\n").out == "hand\n\ncat\n"
    first, second = cli("recognize", "-m", "m", "--top", 2, text="h æ n\n").rows
    assert first[:2] == ["h æ n", "hand"]
    assert float(first[2]) > 0.5 > float(second[2])
    record = json.loads(cli("recognize", "-m", "m", "--format", "jsonl", text="\nh æ n\n").out)
    assert (record["line"], record["word"]) == (2, "hand")
    cli("recognize", "-m", "channel", text="a\n").refused("recognizer")


def test_evaluation_and_refusals(cli, write):
    gold = write("gold", "a\tx\t3\nb\tx\t1\nc\ty\t4\n")
    scores = dict(cli("evaluate", "recognition", gold, text="a\na\nb\n").rows)
    assert scores == {"tokens": "8", "error": "62.5", "type_error": "66.67", "floor": "12.5"}
    cli("evaluate", "recognition", gold, text="a\n").refused("3 observations")
    train = "train", "recognizer", gold, "-o", "m"
    cli(*train, "--edits", "features", "--history", 1).refused("--history", status=2)
    cli(*train, "--edits", "features", "--method", "paper").refused("paper")
    cli(*train, "--lexicon", DATA / "lexicon.tsv").refused("no training word")


def test_features_are_the_default_only_for_phones():
    for heard, kind in (("k æ t", "channel"), ("고 양 이", "edit")):
        assert wp.Recognizer.train([("cat", heard), ("cat", heard[2:])]).edits.kind == kind
