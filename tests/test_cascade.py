"""The cascade search against enumeration and against pynini."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from machines import backoff_bigram, machine, random_machine, run_chain
from oracles import random_sequence

import wfst_phon as wp
from wfst_phon.search import cascade


@pytest.fixture(params=["full", "limited"])
def mode(request, monkeypatch):
    if request.param == "limited":
        monkeypatch.setattr(cascade, "_CROWD", 1)


def random_chain(rng, **shape):
    while True:
        stages = [random_machine(rng, **shape) for _ in range(rng.randint(1, 3))]
        try:
            return stages, wp.Pipeline(*stages).weighted(1).decoder and wp.Pipeline(*stages)
        except wp.Error:  # they share no symbols
            continue


@pytest.mark.parametrize("seed", range(25))
def test_equals_enumeration(seed, mode):
    rng = random.Random(seed)
    stages, chain = random_chain(rng, lowest=-(seed % 2))
    for _ in range(8):
        line = random_sequence(rng, "aabbcz", 3)
        least, mass = run_chain(stages, line)
        if not least:
            with pytest.raises(wp.Error, match="no path"):
                chain.decode(line)
            continue
        output, cost = chain.decode(line)
        assert chain.decode_many([line, line])[1] == (output, cost)
        assert cost == pytest.approx(min(least.values()), abs=1e-5) == least[output]
        assert chain.total_costs([line])[0] == pytest.approx(
            -math.log(sum(mass.values())), abs=1e-5
        )
        ranked = chain.decode_top(line, 4)
        assert chain.decode_top_many([line, line], 4)[1] == ranked
        assert [cost for _, cost in ranked] == pytest.approx(sorted(least.values())[:4], abs=1e-4)
        assert [least[output] for output, _ in ranked] == pytest.approx(
            [c for _, c in ranked], abs=1e-4
        )
        assert len({output for output, _ in ranked}) == len(ranked)
        assert chain.decode(line, beam=0.5).cost >= cost - 1e-9
        assert chain.decode(line, beam=50).cost == pytest.approx(cost)


def random_choices(rng):
    positions = (
        rng.sample(["a", "b", "c", "z", None], rng.randint(1, 3)) for _ in range(rng.randint(1, 3))
    )
    return [{symbol: rng.uniform(-1, 2) for symbol in symbols} for symbols in positions]


@pytest.mark.parametrize("seed", range(25))
def test_alternatives_equal_enumeration(seed, mode):
    rng = random.Random(seed)
    (stages, chain), line = random_chain(rng, lowest=-(seed % 2)), random_choices(rng)
    best, weights = {}, {}
    for picks in product(*line):
        paid = sum(position[pick] for position, pick in zip(line, picks, strict=True))
        least, mass = run_chain(stages, [pick for pick in picks if pick])
        best[picks] = paid + min(least.values(), default=math.inf)
        weights[picks] = math.exp(-paid) * sum(mass.values())
    found = chain.decode_many([line], keep_going=True)
    assert found.costs[0] == pytest.approx(min(best.values()), abs=1e-5)
    if total := sum(weights.values()):
        options = [symbol for position in line for symbol in position]
        assert best[tuple(options[n] for n in found.chosen)] == pytest.approx(
            found.costs[0], abs=1e-5
        )
        expected = [
            sum(weight for picks, weight in weights.items() if picks[n] == symbol) / total
            for n, position in enumerate(line)
            for symbol in position
        ]
        assert chain.posteriors([line])[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_pynini_agrees_even_with_cycles(seed, mode):
    rng = random.Random(seed)
    _, chain = random_chain(rng, cycles=True, lowest=-0.5 * (seed % 2))
    lines = [random_choices(rng) for _ in range(4)] + [
        random_sequence(rng, "abcz", 9) for _ in range(4)
    ]
    ours, theirs = (
        chain.decode_many(lines, keep_going=True, engine=e) for e in ("native", "openfst")
    )
    assert ours.costs == pytest.approx(theirs.costs, abs=1e-4)
    assert [*map(str, ours.errors)] == [*map(str, theirs.errors)]
    lines = [line for line, cost in zip(lines, ours.costs, strict=True) if cost < np.inf]
    ours, theirs = (chain.decode_top_many(lines, 20, engine=e) for e in ("native", "openfst"))
    for own, other in zip(ours, theirs, strict=True):
        assert [cost for _, cost in own] == pytest.approx([cost for _, cost in other], abs=1e-3)
        assert len({output for output, _ in own}) == len(own)
    ours, theirs = (chain.posteriors(lines, engine=e) for e in ("native", "openfst"))
    assert np.concatenate(ours) == pytest.approx(np.concatenate(theirs), abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_lines_side_by_side_equal_lines_alone(seed, monkeypatch):
    """Long lines and wide layers overflow the room that a group has."""
    rng, symbols = random.Random(seed), [*"abcdefghijklmnopq", "<unk>"]
    arcs = [
        (state, symbol, rng.choice(["", "a", symbol]), rng.randint(-1, 3), rng.randrange(90))
        for state in range(90)
        for symbol in rng.choices(symbols, k=rng.choice([2, 8, 40]))
    ]
    failure = {state: (rng.randrange(state), rng.randint(0, 2)) for state in range(1, 85)}
    tagger = machine(arcs, dict.fromkeys(range(0, 90, 2), 0), failure)
    lines = [
        [dict.fromkeys(rng.sample([*"abcpqz", None], rng.randint(1, 3)), 0.5) for _ in range(size)]
        for size in rng.choices([0, 1, 3, 10, 300], k=70)
    ]
    alone = tagger.decode_many(lines, keep_going=True)
    monkeypatch.setattr(cascade, "_CACHED_ARCS", 0)
    together = tagger.decode_many(lines, keep_going=True)
    assert (list(together), [*together.chosen]) == (list(alone), [*alone.chosen])
    assert [*map(str, together.errors)] == [*map(str, alone.errors)]
    assert tagger.decode_many(lines[:9], keep_going=True, engine="openfst").costs == pytest.approx(
        alone.costs[:9]
    )


def test_failure_arcs_are_not_epsilons():
    for engine in ("native", "openfst"):
        assert math.exp(-backoff_bigram().decode("a", engine=engine).cost) == pytest.approx(0.02)
        assert math.exp(-backoff_bigram().decode("b", engine=engine).cost) == pytest.approx(0.12)


def test_more_stages_than_one_word_holds():
    counter = machine(
        [(n, "a", "a", 1, (n + 1) % 99) for n in range(99)], dict.fromkeys(range(99), 0)
    )
    assert wp.Pipeline(*[counter] * 20).decode("a " * 150) == (("a",) * 150, 3000)


def test_a_negative_cycle_is_named():
    looping = machine([(0, "", "a", 1, 1), (1, "", "", -2, 0), (0, "a", "a", 0, 0)], {0: 0})
    with pytest.raises(wp.Error, match="negative"):
        looping.decode("a")


def test_a_diverging_sum_is_named():
    looping = machine([(0, "", "a", 0.1, 0), (0, "", "b", 0.1, 0), (0, "a", "a", 0, 0)], {0: 0})
    assert looping.decode("a") == (("a",), 0)
    with pytest.raises(wp.Error, match="infinite"):
        looping.total_costs(["a"])


def test_a_search_past_the_memory_limit_stops(monkeypatch):
    monkeypatch.setattr(cascade, "MAX_BYTES", 1e6)
    wide = machine([(n, "a", "a", 0, m) for n in range(20) for m in range(20)], {0: 0})
    with pytest.raises(wp.Error, match="--beam"):
        wide.decode("a " * 50_000)


def test_many_tied_outputs():
    coin = machine([(0, "a", "x", 0, 0), (0, "a", "y", 0, 0), (0, "a", "y", 1, 0)], {0: 0})
    assert sorted(coin.decode_top("a " * 11, 5000)) == [(w, 0) for w in product("xy", repeat=11)]
    assert len(set(coin.decode_top("a " * 20_000, 3))) == 3


def test_endless_outputs_are_ranked():
    looping = machine([(0, "", "b", 0.5, 0), (0, "", "", 0, 0), (0, "a", "a", 0, 0)], {0: 0})
    assert [cost for _, cost in looping.decode_top("a", 6)] == [0, 0.5, 0.5, 1, 1, 1]


def test_a_silent_way_back_to_the_start_takes_no_outputs_place():
    looping = machine([(0, "", "b", 5, 0), (0, "", "", 0.1, 0)], {0: 0})
    assert [cost for _, cost in looping.decode_top("", 3)] == [0, 5, 10]


def test_ranking_past_the_memory_limit_stops(monkeypatch):
    monkeypatch.setattr(cascade, "MAX_BYTES", 1e6)
    coin = machine([(0, "a", "x", 0, 0), (0, "a", "y", 0, 0)], {0: 0})
    with pytest.raises(wp.Error, match=r"line 2: .* GB"):
        coin.decode_top_many(["a", "a " * 100, "a"], 10_000)


def test_ranking_keeps_going():
    coin = machine([(0, "a", "x", 1, 0), (0, "a", "y", 2, 0)], {0: 0})
    found = coin.decode_top_many(["b", "a", "a c"], 3, keep_going=True)
    assert found == [[(("b",), math.inf)], [(("x",), 1), (("y",), 2)], [(("a", "c"), math.inf)]]


def test_threads_may_share_a_model():
    rng = random.Random(1)
    chain = wp.EditModel.from_costs() @ wp.Lexicon.of(["a b", "b c a"], words=["x", "y"]).closure()
    lines = [random_sequence(rng, "abc", 30) for _ in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(chain.decode, lines)] == [*chain.decode_many(lines)]


def test_a_long_line():
    coin = machine([(0, "a", "x", 1, 0), (0, "a", "y", 2, 0)], {0: 0})
    assert coin.decode("a " * 200_000) == (("x",) * 200_000, 200_000)
    each = -math.log(math.exp(-1) + math.exp(-2))
    assert coin.total_costs(["a " * 200_000])[0] == pytest.approx(200_000 * each)


def test_jobs_change_nothing():
    rng = random.Random(1)
    chain, lines = random_chain(rng)[1], [random_sequence(rng, "abc", 30) for _ in range(6000)]
    one, two = (chain.decode_many(lines, keep_going=True, jobs=jobs) for jobs in (1, 2))
    assert list(one) == list(two)
