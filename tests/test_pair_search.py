"""The pair search against enumeration and against pynini."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from oracles import VARIANTS, Scorer, all_alignments, random_costs, random_pairs, trained

import wfst_phon as wp
from wfst_phon.search import pair
from wfst_phon.search.edit_weights import ANY, unpack_keys


@pytest.fixture(params=["dense", "sparse"])
def kernels(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(pair, "_SMALL_TABLE", 0)
        monkeypatch.setattr(pair, "_LARGEST_TABLE", 0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_search_equals_enumeration(variant, kernels):
    model, pairs = trained(variant), random_pairs(1, 25)
    scorer = Scorer(model)
    ranked = [scorer.ranked(v, w) for v, w in pairs]
    assert list(model.align_many(pairs)) == [found[0] for found in ranked]
    assert list(model.align_top_many(pairs, 7)) == [found[:7] for found in ranked]
    assert model.distance_many(pairs).tolist() == [found[0][1] for found in ranked]
    assert model.distance_many(pairs, sum=True) == pytest.approx([scorer.total(*p) for p in pairs])


@pytest.mark.parametrize("variant", VARIANTS)
def test_expected_counts_equal_enumeration(variant, kernels):
    model = trained(variant)
    rows = [(v, w, n + 0.5) for n, (v, w) in enumerate(random_pairs(2, 12, 3, "abc", "abd"))]
    scorer, expected = Scorer(model), Counter()
    ids = {None: 0, **model._alphabets.table.ids}
    for v, w, count in rows:
        total = scorer.total(v, w)
        for cost, events in (p for links in all_alignments(v, w) for p in scorer.paths(links)):
            for state, a, b in events:
                expected[state, ids[a] if a or b else ANY, ids[b]] += count * math.exp(total - cost)
    cost, counts = model._search(wp.Pairs.of(rows), "native").expected_counts(0)
    found = dict(zip(zip(*unpack_keys(counts.keys), strict=True), counts.values, strict=True))
    assert cost == pytest.approx(sum(count * scorer.total(v, w) for v, w, count in rows))
    assert {key: found.get(key, 0) for key in expected} == pytest.approx(dict(expected), abs=1e-9)
    assert set(found) <= set(expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_pynini_agrees(variant):
    model, pairs = trained(variant), random_pairs(3, 30, 7)
    ours, theirs = (model.align_top_many(pairs, 3, engine=e).flat for e in ("native", "openfst"))
    assert theirs.costs == pytest.approx(ours.costs, abs=1e-4)
    scorer = Scorer(model)
    assert [min(c for c, _ in scorer.paths(a.links)) for a in theirs] == pytest.approx(ours.costs)
    sums = model.distance_many(pairs, sum=True, engine="openfst")
    assert sums == pytest.approx(model.distance_many(pairs, sum=True), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_ties_and_free_edits(seed, kernels):
    rng = random.Random(seed)
    edits = [(a, b) for a in [None, *"abc"] for b in [None, *"abd"] if a or b]
    model = wp.EditModel.from_costs({edit: rng.choice([0, 0.1, 0.2, 0.3, 1]) for edit in edits})
    pairs = random_pairs(seed, 20)
    expected = [a for v, w in pairs for a in Scorer(model).ranked(v, w)[:4]]
    assert list(model.align_top_many(pairs, 4).flat) == expected
    assert list(model.align_top_many(pairs, 4, engine="openfst").flat) == expected


@pytest.mark.parametrize("name", [*VARIANTS, "contexts", "negative", "channel"])
def test_one_call_equals_a_batch(name):
    others = {
        "contexts": lambda: wp.EditModel.from_costs(random_costs(1, 1)),
        "negative": lambda: wp.EditModel.from_costs(random_costs(0, 0, (-0.5, 1, 500))),
        "channel": lambda: wp.Channel.untrained("abdɡ"),
    }
    model = others[name]() if name in others else trained(name)
    pairs = [("".join(v), "".join(w)) for v, w in random_pairs(6, 30, 6, "abcg", "abdg:")]
    pairs.append(("ab" * 45, "d" * 90))
    for how in ({"split": "chars"}, {"split": "ipa,chars"}):
        assert [model.align(*p, **how) for p in pairs] == list(model.align_many(pairs, **how))
        totals = [model.distance(*p, sum=True, **how) for p in pairs]
        assert totals == pytest.approx(model.distance_many(pairs, sum=True, **how))


def test_the_top_alignments_of_one_pair():
    found = wp.EditModel.from_costs().align_top("ab", "b", 9, split="chars")
    assert [(" ".join(a.padded()[1]), a.cost) for a in found[:2]] == [("_ b", 1), ("b _", 2)]
    assert len({a.links for a in found}) == len(found) == 5  # all that there are
    assert list(trained("history").align_top_many(iter([]), 2)) == []
    with pytest.raises(wp.Error, match="top must be"):
        trained("joint").align_top("a", "b", 0)


def test_long_pair_does_not_underflow():
    rng = random.Random(0)
    v, w = rng.choices("abc", k=5000), rng.choices("abd", k=4000)
    model = trained("joint")
    best, total = model.align(v, w), model.distance(v, w, sum=True)
    assert [a for a, _ in best.links if a] == v
    assert [b for _, b in best.links if b] == w
    assert best.cost - 9000 * math.log(3) < total < best.cost


def test_scaled_sums_equal_the_log_domain(monkeypatch):
    model, pairs = trained("unsmoothed"), wp.Pairs.of(random_pairs(4, 6, 400))
    dense = model._search(pairs, "native").expected_counts(0)
    monkeypatch.setattr(pair, "_SMALL_TABLE", 0)
    monkeypatch.setattr(pair, "_LARGEST_TABLE", 0)
    sparse = model._search(pairs, "native").expected_counts(0)
    assert dense[0] == pytest.approx(sparse[0])
    assert np.sort(dense[1].values)[-10:] == pytest.approx(np.sort(sparse[1].values)[-10:])


def test_jobs_change_nothing(monkeypatch):
    monkeypatch.setattr(pair, "_CHUNK_CELLS", 500)
    pairs = random_pairs(5, 2000, 8)
    one, two = (wp.EditModel.train(pairs, iterations=3, jobs=jobs) for jobs in (1, 2))
    assert one.info() == two.info()
    assert list(one.align_many(pairs, jobs=1)) == list(two.align_many(pairs, jobs=2))


def test_a_pair_past_the_limit_is_refused():
    with pytest.raises(wp.Error, match=r"pair 2: 40,000 against 40,000"):
        trained("joint").align_many([("a", "a"), ("a " * 40_000, "b " * 40_000)])
