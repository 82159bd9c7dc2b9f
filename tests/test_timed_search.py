"""The banded search against the whole grid, and against pynini."""

import random
from functools import cache

import pynini
import pytest
from oracles import random_costs, trained

import wfst_phon as wp
from wfst_phon.search import pair_band


def random_tier(rng, size, labels, time=0.0):
    segments = []
    for _ in range(size):
        time += rng.choice([0] * 12 + [0.125, 2])
        segments.append((rng.choice(labels), time, time := time + rng.choice([0, 0.0625, 0.25, 1])))
    return segments


def steps(a, b, i, j, costs, radius, weight, max_shift):
    """The steps from a cell, as rows, columns and cost."""
    v = [None] * radius + [s[0] for s in a] + [None] * radius

    def edit(x, y):
        window = (*v[i : i + radius], x, *v[i + radius + bool(x) :][:radius])
        return (1 - weight) * costs.get((window, y), costs.get((x, y), x != y))

    if i < len(a) and j < len(b):
        (x, *xs), (y, *ys) = a[i], b[j]
        shared, span = min(xs[1], ys[1]) - max(xs[0], ys[0]), max(xs + ys) - min(xs + ys)
        if max_shift is None or -shared <= max_shift:
            yield 1, 1, edit(x, y) + weight * (1 - shared / span if span else 0)
    if i < len(a):
        yield 1, 0, edit(a[i][0], None) + weight
    if j < len(b):
        yield 0, 1, edit(None, b[j][0]) + weight


def whole_grid(a, b, *how):
    @cache
    def rest(i, j):
        offers = (cost + rest(i + di, j + dj) for di, dj, cost in steps(a, b, i, j, *how))
        return min(offers, default=0)

    return rest(0, 0)


@pytest.fixture(autouse=True)
def even_small_grids_get_a_band(monkeypatch):
    monkeypatch.setattr(pair_band, "_WHOLE_CELLS", 0)


@pytest.mark.parametrize("seed", range(300))
def test_a_narrow_band_widens_until_it_is_exact(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(pair_band, "_FIRST_REACH", rng.choice([0.01, 0.3, 2]))
    radius, weight = seed % 2, rng.choice([0, 0.1, 0.5, 0.5, 0.9, 1])
    costs = random_costs(seed, radius, rng.choice([(0, 0.25, 1, 1.75), (-1, 0, 4, 9)]))
    costs = costs if seed % 5 else {}
    max_shift = rng.choice([None, 0, 1.5]) if radius == 0 else None
    a = random_tier(rng, rng.randrange(30), "abcxyp")
    b = random_tier(rng, rng.randrange(30), "abdxyq", rng.choice([0, 0, 6]))
    if seed % 3 == 0:  # the same labels, late, so that the best path may be far from the band
        b = [(label, start + seed % 7, end + seed % 7) for label, start, end in a]
    model = wp.EditModel.from_costs(costs)
    found = wp.align_timed(a, b, model, time_weight=weight, max_shift=max_shift)
    assert found.exact
    assert found.cost == pytest.approx(whole_grid(a, b, costs, radius, weight, max_shift), abs=1e-4)
    for side, tier in enumerate((a, b)):
        assert [link[side] for link in found if link[side]] == tier


def test_against_pynini():
    rng = random.Random(0)
    a, b, costs = random_tier(rng, 60, "abc"), random_tier(rng, 70, "abd"), random_costs(0)
    grid = pynini.Fst()
    grid.add_states(61 * 71)
    grid.set_start(0)
    grid.set_final(61 * 71 - 1)
    for cell in grid.states():
        for di, dj, cost in steps(a, b, *divmod(cell, 71), costs, 0, 0.5, None):
            grid.add_arc(cell, pynini.Arc(1, 1, cost, cell + 71 * di + dj))
    expected = float(pynini.shortestdistance(grid, reverse=True)[0])
    found = wp.align_timed(a, b, wp.EditModel.from_costs(costs))
    assert found.cost == pytest.approx(expected, abs=1e-3)


def test_long_tiers_need_only_a_band(monkeypatch, caplog):
    rng = random.Random(0)
    a = random_tier(rng, 3000, "abcdef")
    b = [(rng.choice([x] * 5 + ["a"]), s + 0.01, e + 0.01) for x, s, e in a if rng.random() < 0.9]
    monkeypatch.setattr(pair_band, "PROOF_CELLS", 500_000)
    banded = wp.align_timed(a, b)
    assert banded.exact
    assert not wp.align_timed(a, b, time_weight=0).exact
    assert "--max-shift" in caplog.text
    assert wp.align_timed(a, b, time_weight=0, max_shift=20).exact
    monkeypatch.setattr(pair_band, "_FIRST_REACH", 1e9)
    assert list(wp.align_timed(a, b)) == list(banded)


def test_without_times_it_is_the_plain_search():
    rng = random.Random(0)
    a, b = random_tier(rng, 40, "abcstu"), random_tier(rng, 40, "abdstv")
    dear_copies = wp.EditModel.from_costs(match=3)
    for model in (trained("joint"), trained("mixture"), wp.Channel.untrained("a b"), dear_copies):
        plain = model.align([s[0] for s in a], [s[0] for s in b])
        found = wp.align_timed(a, b, model, time_weight=0)
        assert tuple((x and x.label, y and y.label) for x, y, _ in found) == plain.links
    with pytest.raises(wp.Error, match="history"):
        wp.align_timed(a, b, trained("history"))


def test_a_vocabulary_too_large_for_a_table():
    a = [(f"word{n}", n, n + 1) for n in range(10_000)]
    found = wp.align_timed(a, [(label, start + 0.6, end + 0.6) for label, start, end in a])
    assert found.exact
    assert found.same.all()


def test_ignoring_case_extends_to_ignored_labels(cli, write):
    files = write("a", "sil 0 1\na 1 2\n"), write("b", "SIL 0 1\nA 1 2\n")
    rows = cli("align-timed", *files, "--ignore", "Sil", "--ignore-case").rows
    assert rows == [["a", "1", "2", "A", "1", "2", "0"]]


def test_learning_overcomes_a_shift():
    rng = random.Random(0)
    names = dict(zip("abcdef", "UVWXYZ", strict=True))
    a = [(rng.choice("abcdef"), n, n + 1) for n in range(300)]
    b = [(names[x], *(t + 0.6 * (t > 240) for t in times)) for x, *times in a]
    del b[245]

    def right(model):
        return sum(names[x.label] == y.label for x, y, _ in wp.align_timed(a, b, model) if x and y)

    assert right(None) < right(wp.learn_timed_costs([(a, b)])) == len(b)


def test_summary_by_hand():
    a = [("a", 0, 0.3), ("b", 0.3, 0.5), ("c", 0.5, 0.6)]
    found = wp.summarize_timed([wp.align_timed(a, [("a", 0, 0.31), ("x", 0.33, 0.56)])])
    assert found[:5] == (1, 1, 1, 0, 1)
    assert found[6:] == (4, 25, 20, 0.5, 0.5, 0.75)
    assert wp.summarize_timed([wp.align_timed(a, [])]).mean_error_ms is None
