"""PermA's counts against listing every padding, its cost files, and its styles."""

import random
from collections import Counter
from itertools import combinations, groupby

import pytest
from conftest import DATA
from oracles import noisy_pairs, random_costs, random_pairs, table_cost, trained

import wfst_phon as wp
from wfst_phon.edit import perma
from wfst_phon.edit.perma import Counting, learn_costs
from wfst_phon.formats.costs import read_cost_table


def longest_gap(side):
    return max([len([*run]) for symbol, run in groupby(side) if symbol is None], default=0)


def paddings(side, length, how):
    if not how.permute:
        return [side + [None] * (length - len(side))]
    found = []
    for places in combinations(range(length), len(side)):
        found.append([side[places.index(n)] if n in places else None for n in range(length)])
    return [p for p in found if how.max_gaps is None or longest_gap(p) <= how.max_gaps]


def condition(padded, place, radius):
    before, after = ([s for s in part if s] for part in (padded[:place], padded[place + 1 :]))
    edge = [None] * radius
    window = (*(edge + before)[len(before) :], padded[place], *(after + edge)[:radius])
    return window if radius else window[0]


def listed_chances(pairs, how):
    counts, totals, used = Counter(), Counter(), 0
    for v, w, weight in pairs:
        length = max(len(v), len(w))
        if not 0 < length <= (how.max_length or 99) or abs(len(v) - len(w)) > how.max_difference:
            continue
        ways = [(x, y) for x in paddings(v, length, how) for y in paddings(w, length, how)]
        used += bool(ways)
        for x, y in ways:
            for i in range(length):
                for j in range(max(0, i - how.spread), min(length, i + how.spread + 1)):
                    share = weight * (how.spread + 1 - abs(i - j)) / (how.spread + 1) ** 2
                    counts[condition(x, i, how.context), y[j]] += share / len(ways)
                    totals[condition(x, i, how.context)] += share / len(ways)
    return {(a, b): count / totals[a] for (a, b), count in counts.items()}, used


@pytest.mark.parametrize("seed", range(40))
def test_counting_equals_listing(seed, monkeypatch):
    monkeypatch.setattr(perma, "_MAX_TABLE", seed % 2 * 10**6)
    monkeypatch.setattr(perma, "_CHUNK_SHARES", 50)
    rng = random.Random(seed)
    how = Counting(
        context=seed % 3,
        spread=rng.randrange(4),
        max_length=rng.choice([None, 5]),
        max_difference=rng.choice([2, 4, 7]),
        max_gaps=rng.choice([None, 0, 1, 2]),
        permute=seed % 7 > 0,
    )
    pairs = [(v, w, rng.choice([1, 2.5])) for v, w in random_pairs(seed, 40, longest=7)]
    chances, used = listed_chances(pairs, how)
    found = learn_costs(wp.Pairs.of(pairs), how)
    assert found.table.costs == pytest.approx({e: 1 - p for e, p in chances.items()}, abs=1e-6)
    assert (found.pairs, found.skipped) == (used, sum(bool(v or w) for v, w, _ in pairs) - used)
    table = learn_costs(wp.Pairs.of(pairs), how, probabilities=True).table
    assert (table.costs, table.default) == (pytest.approx(chances, rel=1e-5), 0)


def test_too_many_paddings_to_list():
    pairs = wp.Pairs.of([(["a"] * 1200, ["b"] * 600)])
    costs = learn_costs(pairs, Counting(spread=0, max_difference=None)).table.costs
    assert costs == {("a", "b"): 0.5, ("a", None): 0.5}


def test_skipped_pairs_are_reported_and_still_aligned(cli):
    text = "a b\ta b\nw\td V b @ l j u\n" + "a " * 9 + "\t" + "b " * 9 + "\na b c d\t\n"
    how = "--method", "perma", "--max-length", "8", "--max-gaps", "2"
    notice = cli("train", "edit", *how, "-o", "m", text=text).err
    for part in ("3 of 4", "longer than 8 (first: line 3)", "4 (first: line 2)", "line 4"):
        assert part in notice
    assert (wp.load("m").info()["pairs"], wp.load("m").info()["skipped"]) == (1, 3)
    assert len(cli("align", "-m", "m", text=text).rows) == 4


def test_options_belong_to_their_method(cli):
    cli("train", "edit", "--context", "1", "-o", "m").refused("--method perma", status=2)
    cli("train", "edit", "--method", "perma", "--tied", "-o", "m").refused("EM", status=2)
    with pytest.raises(wp.Error, match="spread"):
        wp.EditModel.train([("a", "b")], spread=1)


def test_both_spellings_of_a_symbol_are_one():
    found = learn_costs(wp.Pairs.of([("\u00e9", "a"), ("e\u0301", "b")]), Counting())
    assert found.table.costs == {("\u00e9", "a"): 0.5, ("\u00e9", "b"): 0.5}


@pytest.mark.parametrize("radius", [0, 1, 2])
def test_cost_files_round_trip(tmp_path, radius):
    costs = random_costs(radius, radius)
    wp.EditModel.from_costs(costs).write_costs(tmp_path / "c")
    assert read_cost_table(tmp_path / "c") == (costs, 1, 0)
    for found in wp.EditModel.read_costs(tmp_path / "c").align_many(random_pairs(0, 30)):
        assert found.cost == table_cost(costs, radius, found.links)


@pytest.mark.parametrize("context", ["0", "1"])
def test_a_cost_file_is_a_model_in_every_engine(cli, context):
    source = DATA / "spelling.tsv"
    for name in ("m.cst", "m.wfst"):
        cli("train", "edit", source, "--method", "perma", "--context", context, "-o", name)
    found = cli("align", source, "--costs", "-m", "m.wfst").rows
    assert cli("align", source, "--costs", "-m", "m.cst").rows == found
    text = "".join(source.read_text("utf-8").splitlines(keepends=True)[:5])
    how = "align", "--costs", "-m", "m.cst", "--engine", "openfst"
    assert cli(*how, text=text).rows == found[:5]


def test_em_costs_can_be_written_for_editing(tmp_path):
    model, pairs = trained("conditional"), noisy_pairs(1, 50)
    model.write_costs(tmp_path / "c")
    again = wp.EditModel.read_costs(tmp_path / "c")
    assert [a.links for a in again.align_many(pairs)] == [a.links for a in model.align_many(pairs)]
    with pytest.raises(wp.Error, match="mixture"):
        trained("mixture").write_costs(tmp_path / "c")


def test_costs_by_hand(cli, write):
    both_ways = "θ ɪ n\tf ɪ n\nf ɪ n\tθ ɪ n\n"
    assert cli("distance", "-m", write("c", "θ f 0.25\n"), text=both_ways).out == "0.25\n1\n"
    found = cli("find", "-m", "c", "--lexicon", write("l", "s ɪ n\nf ɪ n\n"), text="θ ɪ n")
    assert found.rows == [["θ ɪ n", "f ɪ n", "0.25"]]
    for rows, cost in (("ɪ ɪ 0\ndefault 2", "2.25"), ("match 0.5", "1.25")):
        write("c", f"θ f 0.25\n{rows}")
        assert cli("distance", "-m", "c", text=both_ways).rows[0] == [cost]


@pytest.mark.parametrize(
    "text",
    [
        "% costs\n% a 0.5\n\n#  #  0.25 % free?\ndefault 2 % c(unseen)\n",
        "\ufeff%\ta\t0.5\r\n#\t#\t0.25\r\ndefault\t2\r\n",
        "% a 0,5\n# # 0,25\ndefault 2,0\n",
        "from;to;cost\n%;a;0,5\n#;#;0,25\ndefault;2;\n",
        "%, a, 0.5\n#, #, 0.25\ndefault, 2\n",
    ],
)
def test_cost_files_as_people_save_them(write, text):
    assert read_cost_table(write("c", text)) == ({("%", "a"): 0.5, ("#", "#"): 0.25}, 2, None)


@pytest.mark.parametrize(
    ("row", "word"),
    [
        ("a 0.5", "expected"),
        ("a b c 0.5", "odd"),
        ("a b nan", "expected"),
        ("a b 1e9", "at most"),
        ("a b 1,000", "ambiguous"),
        ("_ _ 1", "read or write"),
        ("_ a b c 1", "middle"),
        ("a b c d e f 1", "window"),
        ("x y z u 2", "earlier row"),
    ],
)
def test_bad_cost_rows(cli, write, row, word):
    cli("distance", "-m", write("c", f"x y z u 1\n{row}\n")).refused("c, line 2", word)


@pytest.mark.parametrize("style", ["v", "w", "vw"])
def test_styles_in_bulk_equal_one_at_a_time(cli, write, style):
    pairs = random_pairs(3, 200, longest=5)
    text = "".join(f"{' '.join(v)}\t{' '.join(w)}\n" for v, w in pairs)
    model = wp.EditModel.from_costs(default=1, match=0, costs={("a", "b"): 5, ("c", "d"): 5})
    model.save("m")
    found = model.align_many(pairs)
    expected = [[" ".join(side) for side in one.styled(style)] for one in found]
    assert cli("align", "-m", "m", "--style", style, text=text).rows == expected
    assert found.longest_gaps().tolist() == [
        max(longest_gap([link[side] for link in one.links]) for side in (0, 1)) for one in found
    ]


def test_joker_boundary_and_normalizing_on_align(cli):
    how = "align", "--cost", "1", "--joker", "?", "--boundary", "|", "--normalize"
    assert cli(*how, text="a ? | b\ta x y b\n").rows == [["a ? | _ b", "a x _ y b", "0.375"]]
    assert cli("distance", "--joker", "?", text="a b\t? b\n").out == "0\n"
    learned = cli("align", "--boundary", "|", text="a | b\tx | y\na b\tx y\nb | a\ty x\n")
    assert learned.rows[2] == ["b | a", "y _ x"]
    cli("align", "--style", "w", text="a\tb+c d\n").refused("line 1", "'b+c'", "vw")


@pytest.mark.parametrize("variant", ["conditional", "joint", "tied"])
def test_one_pair_equals_a_batch(variant):
    model = trained(variant).with_roles(joker="z")
    pairs = random_pairs(
        5, 100, inputs=["a", "b", "z", "\u00e9", "q"], outputs=["d", "e\u0301", "q"]
    )
    pairs += [([str(n) for n in range(k, k + 100)], ["a"]) for k in (0, 100, 200)]
    assert [model.align(v, w) for v, w in pairs] == list(model.align_many(pairs))
    assert [model.distance(v, w) for v, w in pairs] == model.distance_many(pairs).tolist()
    for bad in ([1], [""], [["a"]], None):
        with pytest.raises(wp.Error):
            model.align(bad, "a")
