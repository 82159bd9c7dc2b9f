import math
import random
from itertools import pairwise, product

import numpy as np
import pynini
import pytest
from oracles import VARIANTS, noisy_pairs, trained

import wfst_phon as wp


def test_one_step_by_hand():
    # The second pair, all but weightless, puts b in both alphabets: nine events at 1/9 each.
    rows = [("a", "a", 1e9), ("b", "b", 1)]
    model = wp.EditModel.train(rows, method="joint", smoothing=False, iterations=1)
    assert model.info()["mean_costs"] == pytest.approx([-math.log(11 / 729)], abs=1e-5)
    table = np.exp(-model.cost_table("a", "a")[0])
    assert [table[1, 1], table[1, 0], table[0, 1]] == pytest.approx([3 / 8, 1 / 12, 1 / 12], 1e-5)
    assert math.exp(-model.distance("", "")) == pytest.approx(11 / 24, 1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_probabilities_sum_to_one(variant):
    fst = trained(variant).to_fst(arc_type="log64")
    if VARIANTS[variant].get("method") == "joint":
        machines = [fst]
    else:
        texts = ["", "a", "c b a", "<unk> b"]
        how = {"token_type": fst.input_symbols(), "arc_type": "log64"}
        machines = [pynini.accep(text, **how) @ fst for text in texts]
    for machine in machines:
        total = pynini.shortestdistance(machine, delta=1e-10, reverse=True)[machine.start()]
        assert float(total) == pytest.approx(0, abs=2e-5)


@pytest.mark.parametrize("method", ["joint", "conditional"])
@pytest.mark.parametrize("shape", [{}, {"tied": True}])
def test_likelihood_never_falls(method, shape):
    settings = {"method": method, "smoothing": False, "iterations": 15, "tolerance": 0, **shape}
    costs = wp.EditModel.train(noisy_pairs(1, 100), **settings).info()["mean_costs"]
    assert all(later <= earlier + 1e-5 for earlier, later in pairwise(costs))
    assert costs[-1] < costs[0]


def test_tying_leaves_four_costs():
    table = trained("tied joint").cost_table("abcd", "abcd")
    assert len(np.unique(table[np.isfinite(table)].round(4))) == 4


def _held_out_cost(pairs, **settings):
    model = wp.EditModel.train(pairs[200:], **settings)
    return model.distance_many(pairs[:200], sum=True).mean()


@pytest.mark.parametrize("seed", range(4))
def test_a_mixture_finds_two_dialects(seed):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcd", k=6)) for _ in range(1000)]
    tables = [str.maketrans("abcd", "ptks"), str.maketrans("abcd", "bdgz")]
    pairs = [(list(word), list(word.translate(rng.choice(tables)))) for word in words]
    assert _held_out_cost(pairs) > 6 * math.log(2) - 0.1
    assert _held_out_cost(pairs, mixture=2, seed=seed) < 1


@pytest.mark.parametrize("history", [1, 2])
def test_history_learns_what_a_symbol_follows(history):
    rng = random.Random(0)
    words = [rng.choices("ab", k=7) for _ in range(1500)]
    pairs = [(v, [a + b for a, b in zip(["#"] * history + v, v, strict=False)]) for v in words]
    assert _held_out_cost(pairs, history=history - 1) > 3
    assert _held_out_cost(pairs, history=history) < 0.5


def test_counts_equal_repeats():
    pairs = [pair for pair in noisy_pairs(2, 30) if pair[0]]
    counted = wp.EditModel.train([(v, w, n % 3 + 1) for n, (v, w) in enumerate(pairs)])
    repeated = wp.EditModel.train([p for n, p in enumerate(pairs) for _ in range(n % 3 + 1)])
    assert counted.distance_many(pairs) == pytest.approx(repeated.distance_many(pairs), abs=1e-4)


def test_three_pairs_align_sensibly():
    pairs = [("A m p e l", "Q a m p l"), ("U n t", "U n"), ("h a b e n", "h a m")]
    found = wp.EditModel.train(pairs).align_many(pairs)
    assert found[0].padded() == (list("_Ampel"), list("Qamp_l"))
    assert found[1].padded() == (list("Unt"), list("Un_"))


def test_unseen_symbols_match_themselves_and_come_through():
    links = trained("conditional").align("a 日 ж b", "a ж b").links
    assert links == (("a", "a"), ("日", None), ("ж", "ж"), ("b", "b"))


def test_a_symbol_seen_only_as_an_output_is_copied_too():
    model = wp.EditModel.train([("s h e", "ʃ iː"), ("s e e", "s iː")])
    assert model.distance("ʃ", "ʃ") == model.distance("ж", "ж") < model.distance("ʃ", "s")


def test_twenty_thousand_symbols():
    rng = random.Random(0)
    han = [chr(0x4E00 + n) for n in range(20_000)]
    words = [han[n : n + 4] for n in range(0, 20_000, 4)] + [rng.sample(han, 4) for _ in range(999)]
    model = wp.EditModel.train([(v, v[:2] + v[3:]) for v in words])
    assert model.align(han[:3], han[:3:2]).padded()[1] == [han[0], "_", han[2]]
    with pytest.raises(wp.Error, match="--inputs"):
        model.to_fst()
    assert model.to_fst(inputs=han[:9], outputs=han[:9]).num_arcs(0) == 11 * 11 - 1


def test_given_costs():
    model = wp.EditModel.from_costs({("θ", "f"): 0.25, (None, "k"): 5})
    for engine in ("native", "openfst"):
        pairs = [("θ ɪ n", "f ɪ n"), ("f ɪ n", "θ ɪ n"), ("", "k")]
        assert model.distance_many(pairs, engine=engine).tolist() == [0.25, 1, 5]


def test_levenshtein_by_default():
    def slow(v, w):
        if not v or not w:
            return len(v + w)
        return min(slow(v[1:], w[1:]) + (v[0] != w[0]), slow(v[1:], w) + 1, slow(v, w[1:]) + 1)

    pairs = list(product(["", "a", "kitten", "sitting", "ʃøn"], repeat=2))
    found = wp.EditModel.from_costs().distance_many(pairs, split="chars")
    assert found.tolist() == [slow(v, w) for v, w in pairs]


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        ([], {}, "no pairs"),
        (["ab"], {}, "pair 1"),
        ([("a", "b", -1)], {}, "count"),
        ([("a", [1])], {}, "list of strings"),
        ([("a", "b")], {"history": 9}, "history must"),
        ([("a", "b")], {"method": "x"}, "method"),
        ([("a", "b")], {"split": "x"}, "split"),
    ],
)
def test_bad_calls(pairs, settings, message):
    with pytest.raises(wp.Error, match=message):
        wp.EditModel.train(pairs, **settings)
