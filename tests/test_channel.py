"""The articulatory-feature channel, against a slow reading of its weights and against pynini."""

import itertools
import math
import pickle
from functools import cache
from unittest.mock import ANY

import numpy as np
import pynini
import pytest
from conftest import DATA
from oracles import all_alignments

import wfst_phon as wp
from wfst_phon.phonetics.channel import Channel
from wfst_phon.phonetics.log_linear import States
from wfst_phon.phonetics.templates import WeightedFeatures
from wfst_phon.phonetics.training import Corpus
from wfst_phon.search.edit_weights import unpack_keys

PHONES = ["a", "d", "n", "t"]


def random_pairs(seed, count, phones=PHONES, longest=3):
    rng = np.random.default_rng(seed)
    sides = [rng.choice(phones, rng.integers(n, longest + 1)).tolist() for n in (1, 0) * count]
    return list(zip(sides[::2], sides[1::2], strict=True))


@cache
def small(viterbi=False):
    return Channel.train(random_pairs(0, 60), regularization=0.5, viterbi=viterbi)


@cache
def casual():
    return Channel.train(wp.read_pairs(DATA / "casual.tsv"))


@cache
def slow_distribution(model, *window):
    """Adds up the weights of the features that fire, one by one."""
    values, same = model._inventory.values.tolist(), len(model._inventory.names)
    rows = {None: 0, "<unk>": 1} | {phone: n for n, phone in enumerate(model.inputs, 2)}
    state = [values[rows[phone]] for phone in window]
    scores = dict.fromkeys(rows, 0.0)
    for key, outcome, weight in zip(*WeightedFeatures.of(model._features), strict=True):
        if all(value in row for value, row in zip(unpack_keys(key), state, strict=True)):
            wanted = outcome if outcome < same else state[1][outcome - same]
            for output in scores:
                scores[output] += weight * (wanted in values[rows[output]])
    total = sum(map(math.exp, scores.values()))
    return {output: math.exp(score) / total for output, score in scores.items()}


def slow_cost(model, links):
    v = [None, *(a for a, _ in links if a), None]
    probability, at = 1.0, 0
    for a, b in links:
        probability *= slow_distribution(model, v[at], None, v[at + 1])[None if a else b]
        if a:
            probability *= slow_distribution(model, *v[at : at + 3])[b]
            at += 1
    return -math.log(probability * slow_distribution(model, v[at], None, None)[None])


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_searches_equal_enumeration(engine):
    model, pairs = small(), random_pairs(1, 15)
    costs = [sorted(slow_cost(model, a) for a in all_alignments(*pair)) for pair in pairs]
    sums = [-math.log(sum(math.exp(-cost) for cost in found)) for found in costs]
    assert model.distance_many(pairs, sum=True, engine=engine) == pytest.approx(sums, abs=1e-4)
    for top in (1, 3):
        found = model.align_top_many(pairs, top, engine=engine).flat
        assert found.costs == pytest.approx([c for row in costs for c in row[:top]], abs=1e-4)
        assert found.costs == pytest.approx([slow_cost(model, a.links) for a in found], abs=1e-4)


@pytest.mark.parametrize("word", ["", "a", "t a n d"])
@pytest.mark.parametrize("restricted", [False, True])
def test_the_machine_is_normalised(word, restricted):
    fst = small().to_fst(arc_type="log64", lexicon=["a", "t a n d"] if restricted else None)
    paths = pynini.accep(word, token_type=fst.input_symbols(), arc_type="log64") @ fst
    total = pynini.shortestdistance(paths, delta=1e-12, reverse=True)[paths.start()]
    assert float(total) == pytest.approx(0, abs=1e-4)


def test_the_gradient_is_that_of_the_loss():
    model, rng = small(), np.random.default_rng(0)
    corpus = Corpus(wp.Pairs.of(random_pairs(2, 20)), model._inventory)
    states = States(model._inventory, model._features, model._templates, corpus.windows)
    weights = model._features.weights + rng.normal(0, 0.1, len(model._features.weights))
    _, counts = corpus.counts(corpus.search(states.costs(weights)), False, 1)
    gradient = states.loss(weights, counts)[1]
    for _ in range(5):
        step = rng.normal(0, 1e-6, len(weights))
        up, down = (corpus.search(states.costs(weights + 500 * s)) for s in (step, -step))
        rise = states.loss(weights + step, counts)[0] - states.loss(weights - step, counts)[0]
        assert rise / 2 == pytest.approx(gradient @ step, rel=1e-4)
        # With expected counts it is also the gradient of the pairs' own cost.
        rise = (up.total_costs() - down.total_costs()).sum()
        assert rise / 1000 == pytest.approx(gradient @ step, rel=0.01, abs=1e-7)


def test_viterbi_counts_are_those_of_the_best_paths():
    model, pairs = small(True), wp.Pairs.of([(*pair, 2) for pair in random_pairs(3, 20)])
    corpus = Corpus(pairs, model._inventory)
    states = States(model._inventory, model._features, model._templates, corpus.windows)
    _, counts = corpus.counts(corpus.search(states.costs(model._features.weights)), True, 1)
    loss = states.loss(model._features.weights, counts)[0]
    assert loss == pytest.approx(2 * model.distance_many(pairs).sum(), abs=1e-3)


@pytest.mark.parametrize(("invert", "total"), list(itertools.product([False, True], repeat=2)))
def test_find_equals_pricing_every_entry(invert, total):
    model, phones = small(), [*PHONES, "x"]
    lexicon = wp.Lexicon.of([v for v, _ in random_pairs(4, 150, phones, 5)])
    queries = [w for _, w in random_pairs(5, 12, [*phones, "y"], 5)]
    found = model.find_many(queries, lexicon, top=4, invert=invert, sum=total)
    for query, matches in zip(queries, found, strict=True):
        pairs = [(entry, query) if invert else (query, entry) for entry in lexicon.entries]
        costs = np.sort(model.distance_many(pairs, sum=total))[:4]
        assert [match.cost for match in matches] == pytest.approx(costs, abs=1e-5)


def test_a_large_inventory_needs_no_table_of_every_context():
    phones = [letter + mark for letter in "ptkbdmnszaeiou" for mark in ["", *"ːʰʲʷˠˤ"]]
    model, pairs = Channel.untrained(phones), random_pairs(6, 5, [*phones, "!"])
    with pytest.raises(wp.Error, match="--lexicon"):
        model.to_fst()
    by_pynini = model.distance_many(pairs, engine="openfst")
    assert model.distance_many(pairs) == pytest.approx(by_pynini, abs=1e-4)


def test_a_large_inventory_is_decoded_for_the_lines_at_hand(cli):
    phones = [letter + mark for letter in "ptkbdmnszaeiou" for mark in ["", *"ːʰʲʷˠˤ"]]
    model, lines = Channel.untrained(phones), ["pʰ aː t", "s ! iː"]
    for line, ranked in zip(lines, model.decode_top_many(lines, 3), strict=True):
        assert ranked[0] == model.decode(line) == (tuple(line.split()), ANY)
        costs = [model.distance(line, output) for output, _ in ranked]
        assert [cost for _, cost in ranked] == pytest.approx(costs, abs=1e-4)
    lexicon = wp.Lexicon.of(["p aː t", "m u"], words=["part", "moo"])
    assert str((model @ lexicon).decode(lines[0])) == "part"
    model.save("m")
    assert cli("decode", "-m", "m", text="pʰ aː t\n").out == "pʰ aː t\n"
    assert len(cli("sample", "-", "-m", "m", "-n", 3, text="pʰ aː t\n").rows) == 3
    cli("decode", "-m", "m,invert", text="p\n").refused("--lexicon")


def test_a_batch_of_countless_symbols_is_refused():
    pairs = [(f"a{n} b{n}", f"c{n}") for n in range(15_000)]
    with pytest.raises(wp.Error, match="--split"):
        small().align_many(pairs)


def test_prices_may_be_forgotten(monkeypatch):
    monkeypatch.setattr("wfst_phon.phonetics.channel._REMEMBERED_COSTS", 100)
    model, pairs = pickle.loads(pickle.dumps(small())), random_pairs(7, 30, [*PHONES, "x"])
    assert [model.align(*pair) for pair in pairs] == list(small().align_many(pairs))
    assert len(model._priced) < 20


def test_initial_weights_prefer_similar_sounds():
    model = Channel.untrained(["t", "d", "m", "a"])
    costs = [model.distance("a t a", f"a {phone} a") for phone in "tdma"]
    assert costs == sorted(set(costs))
    assert model.align("t a m", "a d a").links[1:3] == (("t", "d"), ("a", "a"))


def test_context_is_learned_and_generalises():
    model = casual()
    assert model.distance("b æ t", "b æ ʔ") < 1 < 3 < model.distance("t æ b", "ʔ æ b")
    assert model.describe_context("n d #")["∅"] > 0.5 > model.describe_context("# d ɒ")["∅"]
    assert sum(model.describe_context("n _ s").values()) == pytest.approx(1)
    assert "θ → f" in map(str, model.rules(30))
    with pytest.raises(wp.Error, match="three symbols"):
        model.describe_context("n d")


def test_unknown_phones_are_reported_once_and_copied(caplog):
    model = Channel.train([("a § t", "a § t"), ("§ a", "§")])
    assert [("§" in record.message) for record in caplog.records] == [True]
    assert model.align("a ¤ t", "¤ t").links == (("a", None), ("¤", "¤"), ("t", "t"))
    assert model.distance("¤", "¤") < model.distance("¤", "£")


def test_saving_and_damage(tmp_path):
    model, pairs = casual(), [("h æ n d", "æ n"), ("x", "x y")]
    model.save(tmp_path / "m")
    for copy in (wp.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert copy.info() == model.info()
        assert list(copy.align_many(pairs)) == list(model.align_many(pairs))
    facts, arrays = model.to_saved()
    for name, array in arrays.items():
        for damaged in (array[:-1], array + 10**6, array * np.nan):
            with pytest.raises((TypeError, ValueError)):
                Channel.from_saved(facts, arrays | {name: damaged})


def test_the_command(cli, write):
    table = write("features.tsv", "phone\tkind\nA\tx\nB\tx\nC\ty\nD\ty\n")
    train = "train", "channel", "-o", "m", "--features", table, "--symbols", write("more", "B C D")
    assert cli(*train, "--expected", text="A A\tA A\t3\n") == (0, "", "")
    assert ["kind", "channel"] in cli("info", "m").rows
    assert wp.load("m").distance("A", "B") < wp.load("m").distance("A", "C")
    cli("train", "channel", "-o", "m.cst").refused("cost file", status=2)
    cli("train", "channel", "-o", "m", text="\n").refused("no pairs")
    cli("train", "channel", "-o", "m", "--regularization", "0").refused("regular", status=2)


def test_real_speech_costs_less_than_without_context(corpora):
    lexicon = wp.Lexicon.read(corpora / "variation/brent.lexicon.tsv")
    forms = dict(zip(lexicon.words[::-1], list(lexicon.entries)[::-1], strict=True))
    train, dev = (
        wp.Pairs.of([(forms[v], w, n) for (v,), w, n in zip(p.v, p.w, p.counts, strict=True)])
        for part in ("train", "dev")
        for p in [wp.read_pairs(corpora / f"variation/brent_utt.{part}.tsv", words=True)]
    )
    ours, plain = (
        kind.train(train).distance_many(dev, sum=True) @ dev.counts
        for kind in (Channel, wp.EditModel)
    )
    assert ours < 0.9 * plain
