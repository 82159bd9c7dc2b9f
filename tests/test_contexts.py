"""Costs in context, jokers and boundaries."""

import math
import pickle

import pynini
import pytest
from oracles import all_alignments, random_costs, random_pairs, table_cost, trained

import wfst_phon as wp


@pytest.mark.parametrize("radius", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_search_equals_enumeration(seed, radius):
    costs, pairs = random_costs(seed, radius), random_pairs(seed, 25)
    model = pickle.loads(pickle.dumps(wp.EditModel.from_costs(costs)))
    ranked = [
        sorted(((a, table_cost(costs, radius, a)) for a in all_alignments(*p)), key=lambda a: a[1])
        for p in pairs
    ]
    sums = [-math.log(sum(math.exp(-cost) for _, cost in found)) for found in ranked]
    for engine in ("native", "openfst"):
        assert list(model.align_many(pairs, engine=engine)) == [found[0] for found in ranked]
        best = model.align_top_many(pairs, 3, engine=engine).flat
        assert list(best) == [a for found in ranked for a in found[:3]]
        assert model.distance_many(pairs, sum=True, engine=engine) == pytest.approx(sums, abs=1e-6)


@pytest.mark.parametrize("radius", [1, 2])
def test_the_whole_machine_and_a_restricted_one(radius):
    model, pairs = (
        wp.EditModel.from_costs(random_costs(0, radius)),
        random_pairs(0, 15, 5, "abc", "abd"),
    )
    whole, part = model.to_fst(), model.to_fst(lexicon=[v for v, _ in pairs])
    assert part.num_states() < whole.num_states()
    for fst in (whole, part):
        for v, w in pairs:
            left = pynini.accep(" ".join(v), token_type=fst.input_symbols())
            right = pynini.accep(" ".join(w), token_type=fst.output_symbols())
            best = pynini.shortestpath(left @ fst @ right).paths().weight()
            assert float(best) == model.distance(v, w)


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_joker_and_boundary(engine):
    model = wp.EditModel.from_costs().with_roles(joker="?", boundary="#")
    pairs = [
        ("a ? c", "a b c"),
        ("a b", "? ?"),
        ("?", ""),
        ("a # b", "a b"),
        ("#", "x"),
        ("#", "?"),
    ]
    assert model.distance_many(pairs, engine=engine).tolist() == [0, 0, 1, 0.5, 1.5, 1.5]
    learned = pickle.loads(pickle.dumps(trained("history").with_roles(boundary="#")))
    assert ("#", "#") in learned.align("a # b c", "a # b d", engine=engine).links


@pytest.mark.parametrize(
    "costs", [{(("a", "b"), "c"): 1}, {(None, None): 1}, {("a", "b"): math.inf}, {"ab": 1}]
)
def test_bad_tables(costs):
    with pytest.raises(wp.Error):
        wp.EditModel.from_costs(costs)
