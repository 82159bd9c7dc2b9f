import math
import pickle
import random

import numpy as np
import pytest
from ngram_oracles import (
    count_ngrams,
    entries_of,
    interpolated,
    log_probability,
    random_sentences,
    sentence_cost,
)

from wfst_phon.core.batch import Batch
from wfst_phon.core.errors import Error
from wfst_phon.loading import load
from wfst_phon.ngram.counting import count
from wfst_phon.ngram.model import NgramModel
from wfst_phon.ngram.smoothing import METHODS
from wfst_phon.ngram.vocabulary import Vocabulary, with_tags


def assert_normalized(model):
    table, words = model.table, np.arange(1, len(model.vocabulary))
    histories = np.arange(table.trie.histories)
    costs, _ = table.step(np.repeat(histories, len(words)), np.tile(words, len(histories)))
    assert np.exp(-costs).reshape(-1, len(words)).sum(1) == pytest.approx(1, abs=2e-5)


@pytest.mark.parametrize("order", [1, 2, 3, 5, 12])
def test_counts_match_a_dictionary(order):
    sentences = random_sentences(random.Random(order), 80)
    vocabulary = Vocabulary("abcde")
    trie, times = count(with_tags(Batch.of(sentences)), vocabulary, order)
    rows = [row for n in range(1, order + 1) for row in trie.rows(n).tolist()]
    ngrams = [(), *(tuple(vocabulary.words[word] for word in row) for row in rows)]
    found = {ngram: n for ngram, n in zip(ngrams, times.tolist(), strict=True) if n}
    assert found == count_ngrams(sentences, order)
    assert [ngrams[node] for node in trie.suffix] == [ngram[1:] for ngram in ngrams]
    assert trie.is_sound()


@pytest.mark.parametrize("method", sorted({*METHODS} - {"good-turing"}))
def test_interpolation_matches_the_textbook(method):
    rng = random.Random(1)
    sentences = random_sentences(rng, 60, "abcdefghij")
    model = NgramModel.train(sentences, order=4, smoothing=method)
    discounts = [[*map(float, row.split("/"))] for row in model.info()["discounts"]]
    p = interpolated(sentences, 4, method, discounts)
    for words in [*sentences[:10], *random_sentences(rng, 20, ["a", "<unk>", "b", "c"])]:
        row = ("<s>", *words, "</s>")
        logs = [math.log(p(row[at], row[max(at - 3, 0) : at])) for at in range(1, len(row))]
        assert model.score(words) == pytest.approx(-sum(logs), rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("interpolate", [False, True])
def test_every_context_sums_to_one(method, interpolate):
    for seed in range(25):
        rng = random.Random(seed)
        letters = rng.choice(["a", "ab", "abcdef", ["a", "b", "<unk>"]])
        model = NgramModel.train(
            random_sentences(rng, rng.choice([1, 3, 30, 400]), letters),
            order=rng.choice([1, 2, 3, 4, 10]),
            smoothing=method,
            interpolate=interpolate,
            min_count=rng.choice([1, 1, 2, [1, 1, 2], [1, 3, 1]]),
            vocabulary=rng.choice([None, None, [*"ab"], [*"abcxyz"]]),
            unknown=rng.random() < 0.7,
        )
        assert_normalized(model)
        assert_normalized(model.prune(rng.choice([1e-4, 1e-2])))
        assert np.isfinite(model.score_many(random_sentences(rng, 20, "abz"))).all()


def test_tiny_text_trains_and_says_what_was_used(caplog):
    model = NgramModel.train(["a b", "a c"])
    assert "undefined at order 1, 2, 3" in caplog.text and "0.5, 1, 1.5" in caplog.text
    assert_normalized(model)


def test_hand_worked_back_off():
    # After `a`, the words b and c have counts 2 and 1.
    text = ["a b", "a b", "a c"]
    for how, expected in [
        ({"smoothing": "absolute", "discount": 0.5}, 1.5 / 3),
        ({"smoothing": "additive", "discount": 2}, (2 + 2) / (3 + 2 * 5)),
        ({"smoothing": "witten-bell"}, 2 / (3 + 2)),
    ]:
        model = NgramModel.train(text, order=2, interpolate=False, **how)
        assert math.exp(-model.word_scores(["a b"]).costs[2]) == pytest.approx(expected)


def test_tags_and_empty_sentences_change_nothing():
    plain = NgramModel.train(["a b", "b"])
    for text in (["<s> a b </s>", "", "b </s>"], ["a b </s> <s> b"]):
        assert np.array_equal(NgramModel.train(text).table.cost, plain.table.cost)
    assert plain.score("<s> a b </s>") == plain.score("a b") == plain.score(["a", "b"])
    assert plain.perplexity(["a z", ""])[:3] == (1, 2, 1)
    assert plain.perplexity(["a z"]).perplexity == pytest.approx(math.exp(plain.score("a z") / 3))
    assert len(plain.score_many([])) == 0


@pytest.mark.parametrize("seed", range(6))
def test_every_scorer_agrees_with_the_definition(seed, tmp_path):
    rng = random.Random(seed)
    model = NgramModel.train(
        random_sentences(rng, 200), order=seed + 1, min_count=[1, 3, 1], interpolate=seed % 2 == 0
    ).prune(1e-3 * (seed > 2))
    entries, sentences = entries_of(model, tmp_path), [[], *random_sentences(rng, 39, "abcdez")]
    expected = pytest.approx([sentence_cost(entries, words) for words in sentences], rel=1e-5)
    assert model.score_many(sentences) == expected
    assert model.score_many(sentences * 30)[-40:] == expected
    assert model.score_many(map(" ".join, sentences * 30))[-40:] == expected
    assert model.decode_many(sentences).costs == expected
    assert model.score_many(sentences, engine="openfst") == expected


def test_bulk_text_is_cut_and_normalised_like_any_other():
    model = NgramModel.train(["é long-enough-word b", "b é"])
    odd = [
        "e\u0301 b",
        "b\u00a0é",
        "b\x1cb",
        " b\t\tb\r",
        "<s> b </s> <s> é",
        "",
        "long-enough-word",
    ]
    for lines in (odd, [*odd, "b\nb"]):
        assert model.score_many(lines * 200) == pytest.approx([*map(model.score, lines)] * 200)


def test_mixing_interpolates_each_listed_ngram(tmp_path):
    rng = random.Random(3)
    first = NgramModel.train(random_sentences(rng, 50, "abc"), order=3)
    second = NgramModel.train(random_sentences(rng, 50, "bcd"), order=2)
    model = first.mix(second, 0.3)
    a, b, both = (entries_of(own, tmp_path) for own in (first, second, model))
    assert both.keys() == a.keys() | b.keys()
    for (*history, word), (found, _) in both.items():
        shares = (
            share * ((word,) in own) * 10 ** log_probability(own, history, word)
            for own, share in ((a, 0.3), (b, 0.7))
        )
        assert 10**found == pytest.approx(sum(shares), abs=1e-5)
    assert_normalized(model)


def test_pruning_trades_size_for_fit():
    sentences = random_sentences(random.Random(4), 500)
    model = NgramModel.train(sentences, order=4, smoothing="witten-bell")
    models = [model, model.prune(1e-4), model.prune(1e-3), model.prune(10)]
    assert (np.diff([len(own.table.trie) for own in models]) < 0).all()
    assert (np.diff([own.perplexity(sentences).perplexity for own in models]) > 0).all()
    assert models[-1].info()["ngrams"] == [8, 0, 0, 0]


def test_samples_follow_the_model():
    model = NgramModel.train(random_sentences(random.Random(5), 100, "ab", 3))
    drawn = [words for words, _ in model.sample(20_000, seed=1)]
    for words in [(), ("a",), ("b", "a"), ("a", "a", "b")]:
        assert drawn.count(words) / 20_000 == pytest.approx(math.exp(-model.score(words)), abs=0.01)


def test_saving_and_pickling(tmp_path):
    words = ["t_h", "_", "#", "}", "||", "<eps>", "!", "a b"]
    model = NgramModel.train([words, words[::-1]], order=12)
    model.save(tmp_path / "m.wfst")
    for copy in (load(tmp_path / "m.wfst"), pickle.loads(pickle.dumps(model))):
        assert (copy.score(words), copy.info()) == (model.score(words), model.info())
        assert copy.decode(words).output == tuple(words)
    with pytest.raises(Error, match="cannot hold the word 'a b'"):
        model.write_arpa(tmp_path / "m.arpa")


@pytest.mark.parametrize("name", ["word", "first", "suffix", "cost", "backoff", "words"])
def test_damaged_arrays_are_refused(name):
    manifest, arrays = NgramModel.train(["a b", "a c"]).to_saved()
    wrong = arrays[name].copy()
    wrong[-2] = np.nan if wrong.dtype.kind == "f" else 33
    for damaged in (wrong, arrays[name][:-1]):
        with pytest.raises(ValueError):
            NgramModel.from_saved(manifest, arrays | {name: damaged})


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"order": 0}, "order must be"),
        ({"smoothing": "katz"}, "smoothing is one of"),
        ({"discount": 0.5}, "absolute or additive"),
        ({"smoothing": "absolute", "discount": 2}, "discount of 2"),
        ({"min_count": 0}, "min_count"),
    ],
)
def test_wrong_settings(how, message):
    with pytest.raises(Error, match=message):
        NgramModel.train(["a b"], **how)
