"""`find` against brute force and against pynini."""

import copy
import random

import numpy as np
import pynini
import pytest
from oracles import VARIANTS, random_costs, random_sequence, trained

import wfst_phon as wp
from wfst_phon.edit import finding

MODELS = {
    **{name: lambda name=name: trained(name) for name in VARIANTS},
    "channel": lambda: wp.Channel.untrained("abdz"),
    "unit": wp.EditModel.from_costs,
    "free": lambda: wp.EditModel.from_costs(default=0),
    "dear identity": lambda: wp.EditModel.from_costs(match=1.5),
    "negative": lambda: wp.EditModel.from_costs(random_costs(0, 0, (-0.5, 0.25, 1))),
    "roles": lambda: wp.EditModel.from_costs().with_roles(joker="z", boundary="c"),
    **{f"table {n}": lambda n=n: wp.EditModel.from_costs(random_costs(n, n % 3)) for n in range(6)},
}


def random_lexicon(rng, size, weighted, alphabet="abcdz", longest=7):
    return wp.Lexicon.of(
        [random_sequence(rng, alphabet, longest) for _ in range(size)],
        words=[f"w{rng.randrange(size)}" for _ in range(size)],
        costs=[rng.choice([0, 0.5, 3, -1]) * weighted for _ in range(size)],
    )


def brute_force(
    model, lexicon, query, top=None, max_cost=None, invert=False, normalize=False, sum=False
):
    pairs = [(entry, query) if invert else (query, entry) for entry in lexicon.entries]
    costs = np.rint(model.distance_many(pairs, sum=sum) * 1e6) + np.rint(lexicon.costs * 1e6)
    costs = costs / [max(len(v), 1) if normalize else 1 for v, _ in pairs] / 1e6
    order = [
        n for n in np.argsort(costs, kind="stable") if max_cost is None or costs[n] <= max_cost
    ]
    return [(lexicon[n].symbols, costs[n], lexicon[n].word) for n in order[:top]]


@pytest.mark.parametrize("name", MODELS)
def test_find_equals_brute_force(name):
    model, rng = MODELS[name](), random.Random(name)
    for trial in range(16):
        lexicon = random_lexicon(rng, rng.choice([1, 30, 400]), weighted=trial & 8 > 0)
        queries = [random_sequence(rng, "abcdzy", 9) for _ in range(5)]
        how = {"invert": trial & 1 > 0, "normalize": trial & 2 > 0, "sum": trial & 4 > 0}
        bound = round(brute_force(model, lexicon, queries[0], top=9, **how)[-1][1], 2)
        for limits in ({"top": 1}, {"top": 6}, {"max_cost": bound}, {"top": 3, "max_cost": bound}):
            expected = [brute_force(model, lexicon, query, **how, **limits) for query in queries]
            assert list(model.find_many(queries, lexicon, **how, **limits)) == expected


@pytest.mark.parametrize("name", ["unit", "joint", "mixture with history", "table 1"])
def test_the_openfst_engine_agrees(name):
    model, rng = MODELS[name](), random.Random(1)
    for trial in range(8):
        lexicon = random_lexicon(rng, 25, weighted=True, longest=4)
        queries = [random_sequence(rng, "abcdzy", 4) for _ in range(3)]
        how = {"invert": trial & 1 > 0, "normalize": trial & 2 > 0, "sum": trial & 4 > 0, "top": 3}
        ours, theirs = (
            model.find_many(queries, lexicon, engine=e, **how) for e in ("native", "openfst")
        )
        assert theirs.costs == pytest.approx(ours.costs, abs=1e-4)
        assert how["sum"] or theirs.entries.tolist() == ours.entries.tolist()


def test_plain_pynini_finds_the_same_word():
    model, lexicon = trained("joint"), random_lexicon(random.Random(2), 60, weighted=True)
    edits, words = model.to_fst(outputs=lexicon.symbols), lexicon.to_fst()
    query = pynini.accep("a b c c", token_type=edits.input_symbols())
    best = pynini.shortestpath(query @ edits @ words).paths(
        output_token_type=words.output_symbols()
    )
    (match,) = model.find("a b c c", lexicon)
    assert (best.ostring(), float(best.weight())) == (match.word, pytest.approx(match.cost))


def test_a_large_alphabet_and_many_chunks():
    rng, alphabet = random.Random(3), [chr(0x4E00 + n) for n in range(3000)]
    lexicon = random_lexicon(rng, 3000, False, alphabet, 4)
    queries = [[*lexicon[n].symbols[1:], rng.choice(alphabet)] for n in range(400)]
    model = wp.EditModel.from_costs()
    one, two = (model.find_many(queries, lexicon, top=2, jobs=jobs) for jobs in (1, 2))
    assert list(one) == list(two)
    assert one[::80] == [brute_force(model, lexicon, query, top=2) for query in queries[::80]]


def test_rounds_on_a_large_lexicon():
    rng = random.Random(4)
    letters = "abcdefghijklmnop"
    lexicon = random_lexicon(rng, 20_000, False, letters, 9)
    edits = [(a, b) for a in [None, *letters] for b in [None, *letters] if a != b]
    queries = [[*lexicon[n].symbols[: n % 9], *rng.choices(letters, k=n % 3)] for n in range(12)]
    for costs in ({}, {edit: round(rng.uniform(0.2, 2), 3) for edit in edits}):
        model = wp.EditModel.from_costs(costs)
        expected = [brute_force(model, lexicon, query, top=4) for query in queries]
        assert list(model.find_many(queries, lexicon, top=4)) == expected


@pytest.mark.parametrize("name", ["long history", "mixture with history", "channel", "table 1"])
@pytest.mark.parametrize("invert", [False, True])
def test_rounds_and_long_queries_with_states(name, invert):
    model, rng = MODELS[name](), random.Random(5)
    lexicon = random_lexicon(rng, 1500, True, "abcd", 9)
    queries = [random_sequence(rng, "abcdy", 8) for _ in range(4)]
    for total in (False, True):
        how = {"top": 3, "invert": invert, "sum": total}
        assert [model.find(query, lexicon, **how) for query in queries] == [
            brute_force(model, lexicon, query, **how) for query in queries
        ]
        few, long = random_lexicon(rng, 20, True), rng.choices("abcdy", k=900)  # underflows
        assert model.find(long, few, **how) == brute_force(model, few, long, **how)


def test_tables_too_large_to_hold_are_cut_up_or_scanned(monkeypatch):
    rng = random.Random(6)
    lexicon = random_lexicon(rng, 50, True)
    queries = [random_sequence(rng, "abcdzyxw", 5) for _ in range(9)]
    expected = [brute_force(trained("history"), lexicon, query, top=2) for query in queries]
    for cells in (1, 400):
        monkeypatch.setattr(finding, "_STATE_CELLS", cells)
        model = copy.copy(trained("history"))  # without the searches that it has kept
        assert list(model.find_many(queries, lexicon, top=2)) == expected


@pytest.mark.parametrize("bound", ["1", float("nan"), [1, 2, 3]])
def test_a_wrong_bound_is_refused(bound):
    with pytest.raises(wp.Error, match="max_cost"):
        trained("joint").find_many(["a", "b"], wp.Lexicon.of(["a"]), max_cost=bound)


@pytest.mark.parametrize(
    "call",
    [
        lambda: wp.Lexicon.of("words.txt"),
        lambda: wp.Lexicon.of(["a"], costs=["dear"]),
        lambda: wp.Lexicon.of(["a"]).with_costs([1, 2]),
        lambda: wp.EditModel.from_costs({("a", "b"): "dear"}),
        lambda: wp.EditModel.from_costs({("a", 1): 1}),
        lambda: wp.EditModel.from_costs().find("a", ["a"]),
        lambda: wp.Recognizer.train([("a", "a")], "lexicon.tsv"),
    ],
)
def test_wrong_arguments_are_refused(call):
    with pytest.raises(wp.Error):
        call()


def test_no_queries():
    assert list(trained("history").find_many([], wp.Lexicon.of(["a"]))) == []
