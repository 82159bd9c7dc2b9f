"""Stages of every kind, joined in Python and on the command line."""

import json
import math
import pickle
import random
import re
import shutil
from collections import Counter

import pynini
import pytest
from conftest import DATA, ROOT
from machines import backoff_bigram, machine, random_machine, run_chain
from oracles import random_costs, random_sequence, trained

import wfst_phon as wp
from wfst_phon.fst import sampling
from wfst_phon.fst.algebra import composed
from wfst_phon.fst.expansion import TooLarge
from wfst_phon.loading import run_grammar

ANY_BYTES = pynini.union(*(f"[{n}]" for n in range(1, 256))).closure()


def text_rule():
    return pynini.cdrewrite(pynini.cross("sh i", "ʃɪ"), "", "", ANY_BYTES).optimize()


@pytest.mark.parametrize("variant", ["conditional", "mixture with history", "contexts"])
@pytest.mark.parametrize("invert", [False, True])
def test_an_edit_model_and_a_lexicon_equal_find(variant, invert):
    model = (
        wp.EditModel.from_costs(random_costs(1, 1)) if variant == "contexts" else trained(variant)
    )
    rng = random.Random(0)
    lexicon = wp.Lexicon.of([random_sequence(rng, "abcdq", 7) for _ in range(900)])
    queries = [random_sequence(rng, "abcdqz", 6) for _ in range(12)]
    chain = (wp.Pipeline(model).invert() if invert else model) @ lexicon
    expected = model.find_many(queries, lexicon, top=3, invert=invert).costs
    assert chain.decode_many(queries).costs == pytest.approx(expected[::3], abs=1e-4)
    ranked = chain.decode_top_many(queries, 3)
    assert [cost for some in ranked for _, cost in some] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(15))
def test_composing_saving_and_scaling_keep_the_paths(seed, tmp_path):
    rng = random.Random(seed)
    stages = [
        machine([(0, s, s, 0, 0) for s in ("a", "b", "<unk>")], {0: 0}),
        random_machine(rng),
        random_machine(rng),
    ]
    lines = [random_sequence(rng, "abcz", 4) for _ in range(20)]
    expected = [min(run_chain(stages, line)[0].values(), default=math.inf) for line in lines]
    if min(expected) == math.inf:
        stages, expected = stages[:1], [0] * 20
    chain = wp.Pipeline(*stages)
    chain.save(tmp_path / "m")
    wp.export(chain, tmp_path / "m.fst")
    wp.export(chain, tmp_path / "m.att")
    copies = [wp.load(tmp_path / name) for name in ("m", "m.fst", "m.att")]
    for copy in (*copies, chain.to_machine(), pickle.loads(pickle.dumps(chain))):
        assert copy.decode_many(lines, keep_going=True).costs == pytest.approx(expected, abs=1e-4)
    doubled = chain.weighted(2).decode_many(lines, keep_going=True).costs
    assert doubled / 2 == pytest.approx(expected, abs=1e-4)


def test_stages_meet_by_name():
    first = machine([(0, "a", "x", 0, 0), (0, "b", "e\u0301", 0, 0)], {0: 0})
    second = machine([(0, "x", "1", 0, 0), (0, "é", "2", 0, 0), (0, "a", "3", 0, 0)], {0: 0})
    assert str((first @ second).decode("a b")) == "1 2"
    assert str((first @ second).invert().decode("2 1")) == "b a"
    with pytest.raises(wp.Error, match="stages 1 and 2 share no symbols"):
        (second @ first).decode("a")


def test_unknown_symbols_come_through_as_spelt():
    chain = wp.Pipeline(trained("conditional"), backoff_bigram().closure().weighted(0))
    assert wp.Pipeline(trained("conditional")).decode("a [noise] e\u0301 b").output == (
        "a",
        "[noise]",
        "e\u0301",
        "b",
    )
    assert set(chain.decode("a b").output) <= {"a", "b"}


def test_grammars_without_tables():
    assert str(wp.Machine.from_fst(text_rule()).decode("sh i p é [x]")) == "ʃɪ p é [x]"
    for token_type in ("byte", "utf8"):
        with pynini.default_token_type(token_type):
            rule = pynini.cdrewrite(
                pynini.cross("ʃ", "s"), "", "é", pynini.union(*"ʃséa").closure()
            )
        stage = wp.Machine.from_fst(rule)
        assert str(stage.decode("ʃ a ʃ é")) == str(stage.decode("ʃaʃé", split="chars")) == "ʃ a s é"
        with pytest.raises(wp.Error, match="'x', symbol 2"):
            stage.decode("ʃ x")


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_grammars_between_stages_with_tables(engine):
    names = machine(
        [(0, "S", "sh", 0, 0), (0, "I", "i", 0, 0), (0, "<unk>", "<unk>", 0, 0)], {0: 0}
    )
    words = wp.Lexicon.of({"ship": "ʃɪ p", "shin": "ʃɪ n"})
    assert str((names @ text_rule()).decode("S I zé", engine=engine)) == "ʃɪ zé"
    assert str((names @ text_rule() @ words).decode("S I p", engine=engine)) == "ship"
    upper = pynini.cdrewrite(pynini.cross("p", "P"), "", "", ANY_BYTES)
    assert str(wp.Pipeline(text_rule(), upper).decode("sh i p", engine=engine)) == "ʃɪ P"


def test_a_lattice_is_a_pynini_fst():
    chain = trained("joint") @ wp.Lexicon.of({"ab": "a b", "ad": "a d", "b": "b"})
    whole, near = chain.lattice("a c", arc_type="log64"), chain.lattice("a c", within=0)
    total = pynini.shortestdistance(whole, reverse=True, delta=1e-9)[whole.start()]
    assert float(total) == pytest.approx(chain.total_costs(["a c"])[0], abs=1e-5)
    assert list(near.paths(output_token_type=near.output_symbols()).ostrings()) == ["ad"]


@pytest.mark.parametrize("expands", [True, False])
def test_samples_follow_the_weights(expands, monkeypatch):
    def refuse(*_):
        raise TooLarge

    if not expands:
        monkeypatch.setattr(sampling, "without_failures", refuse)
    counts = Counter(output for _, output in backoff_bigram().sample(20_000))
    for text, probability in {(): 0.3, ("a",): 0.02, ("b",): 0.12, ("b", "a"): 0.048}.items():
        assert counts[text] / 20_000 == pytest.approx(probability, rel=0.15)


def test_samples_for_a_line():
    model = trained("conditional")
    counts = Counter(wp.Pipeline(model).sample(5000, "a c"))
    expected = math.exp(-model.distance("a c", "a d", sum=True))
    assert counts[("a", "c"), ("a", "d")] / 5000 == pytest.approx(expected, abs=0.03)


def test_drawings_keep_text_as_text():
    drawing = machine([(0, '"a\\N', "&lt;<b>", 0.5, 0)], {0: 0}).draw()
    assert r'"\"a\\N:&amp;lt;&lt;b&gt;/0.5"' in drawing.dot
    assert "φ" in backoff_bigram().draw().dot
    if shutil.which("dot"):
        assert "&quot;a\\N:&amp;lt;&lt;b&gt;/0.5" in drawing._repr_svg_()


def test_the_grammars_compose_with_learned_models():
    to_ipa, speech = (
        run_grammar(ROOT / f"grammars/{name}.py") for name in ("arpabet_to_ipa", "connected_speech")
    )
    assert str(to_ipa.decode("AH0 . B AH1 V")) == "ə . b ʌ v"
    assert str((speech @ to_ipa).decode("D IH D Y UW G EH T IH T")) == "d ɪ d͡ʒ u ɡ ɛ ɾ ɪ t"
    pairs = [("t e n", "T EH N"), ("b e t", "B EH T"), ("n i t", "N IH T"), ("b i n", "B IH N")]
    letters = wp.EditModel.train(pairs * 5)
    assert str((letters @ speech @ to_ipa).decode("t e n b i t")) == "t ɛ m b ɪ t"


@pytest.fixture
def ab(cli):
    wp.export(
        machine([(0, "a", "x", 0.5, 0), (0, "b", "y", 0, 0), (0, "b", "", 1, 0)], {0: 0}), "ab.fst"
    )
    return "ab.fst"


@pytest.mark.parametrize("engine", ["native", "openfst"])
def test_decode(cli, ab, engine):
    decode = "decode", "-m", ab, "--engine", engine
    assert cli(*decode, text="a b\n\nb\n").out == "x y\n\ny\n"
    assert cli(*decode, "--top", "5", text="a b\n").rows == [
        ["a b", "x y", "0.5"],
        ["a b", "x", "1.5"],
    ]
    cli(*decode, text="a\na z b\nb\n").refused("standard input, line 2", "'z'")
    carried = cli(*decode, "--keep-going", text="a\na z b\nb\n")
    assert (carried.status, carried.out) == (1, "x\na z b\ny\n")
    assert "line 2" in carried.err
    records = cli(*decode, "--format", "jsonl", text="\na\n").out.splitlines()
    assert json.loads(records[1]) == {"line": 2, "input": ["a"], "output": ["x"], "cost": 0.5}


def test_stage_options(cli, ab):
    assert cli("decode", "-m", f"{ab},invert,weight=3", "--costs", text="x\n").out == "a\t1.5\n"
    cli("decode", "-m", f"{ab},upside").refused("upside", status=2)
    cli("decode", "-m", "missing.fst,invert").refused("missing.fst")


def test_compile_compose_and_info(cli):
    cli("train", "edit", DATA / "spelling.tsv", "-o", "edit")
    cli("compile", DATA / "lexicon.tsv", "-o", "words")
    for name in ("both", "both.fst"):
        assert cli("compose", "edit", "words,closure", "-o", name).status == 0
        assert cli("decode", "-m", name, "--split", "chars", text="bigfysh\n").out == "big fish\n"
    assert dict(cli("info", "both").rows)["machines"] == "2"
    cli("compile", ROOT / "grammars/arpabet_to_ipa.py", "-o", "ipa.fst")
    assert cli("decode", "-m", "ipa.fst", text="SH IH1 P\n").out == "ʃ ɪ p\n"


def test_sample_and_draw_commands(cli, ab):
    wp.export(backoff_bigram(), "lm.fst")
    drawn = cli("sample", "-m", "lm.fst", "-n", "30", "--seed", "1")
    assert drawn == cli("sample", "-m", "lm.fst", "-n", "30", "--seed", "1")
    assert re.fullmatch(r"([ab ]*\n){30}", drawn.out)
    found = cli("sample", "-", "-m", ab, "-n", "50", text="b\n").rows
    assert {tuple(row) for row in found} == {("b", "y"), ("b", "")}
    assert "a:x/0.5" in cli("draw", ab, "--line", "a").out


@pytest.mark.parametrize("arc_type", ["standard", "log", "log64"])
def test_reading_binary_files_and_archives(cli, arc_type):
    import pywrapfst

    fst = trained("history").to_fst(arc_type=arc_type)
    fst.write("vector.fst")
    pywrapfst.convert(fst, "const").write("const.fst")
    with pynini.Far("two.far", "w", arc_type=arc_type) as archive:
        archive["A"] = archive["B"] = fst
    expected = wp.Pipeline(trained("history")).decode("a b c")
    for stage in (wp.load("vector.fst"), wp.load("const.fst"), wp.load("two.far", key="B")):
        assert stage.decode("a b c") == (expected.output, pytest.approx(expected.cost))
    cli("info", "two.far").refused("A, B", "key=")


@pytest.mark.parametrize(
    ("text", "line", "output", "cost"),
    [
        ("3 7 a x\n7 7 b <eps> 1,5\n\n7 0.25\n", "a b", "x", 1.75),
        ("\ufeff0\t1\ta\r\n1\t1\tb\t2\r\n1\r\n", "a b", "a b", 2),
        ("0 0 a 0.5\n0\n", "a", "a", 0.5),
        ("0 1 97 98\n1\n", "a", "b", 0),
    ],
)
def test_reading_text(write, text, line, output, cost):
    found = wp.load(write("m.txt", text)).decode(line)
    assert (str(found), found.cost) == (output, cost)


def test_chains_of_mixed_tokens_compose_into_one_machine(tmp_path):
    words = wp.Lexicon.of({"ship": "sh i p", "café": "é"})
    with pynini.default_token_type("utf8"):
        chars = pynini.cdrewrite(
            pynini.cross("é", "sh"), "", "", pynini.union(*"é shipʃɪñ").closure()
        )
    for chain, line in (
        (words.invert() @ text_rule(), "ship"),
        (wp.Pipeline(chars, words), "é i p"),
        (wp.Pipeline(chars, text_rule()), "é i ñ"),
        (wp.Pipeline(text_rule(), chars), "sh i é"),
    ):
        wp.export(chain, tmp_path / "m.fst")
        assert wp.load(tmp_path / "m.fst").decode(line) == chain.decode(line)
    with pytest.raises(wp.Error, match="one end only"):
        (words @ pynini.cross("ship", "boat")).to_fst()


def test_one_word_through_a_grammar_without_spaces():
    numbers = wp.Machine.from_fst(pynini.string_map([("1", "one"), ("12", "twelve")]))
    assert [*map(str, numbers.decode_many(["12", "1", "1 2"]))] == ["twelve", "one", "t w e l v e"]


def test_what_a_grammar_makes_up_passes_through_a_learned_model():
    assert str(wp.Pipeline(text_rule(), trained("conditional")).decode("a sh i")) == "a ʃɪ"
    assert str(wp.EditModel.train([("<unk> a", "<unk> a")]).decode("zz")) == "zz"


def test_a_fault_in_a_grammar_file_names_its_line(cli, write):
    cli("compile", write("g.py", "def grammar():\n    return 1 / 0\n"), "-o", "m").refused(
        "g.py, line 2"
    )


def test_a_composition_past_the_limit_is_refused():
    def counter(size):
        return machine([(n, "a", "a", 0, (n + 1) % size) for n in range(size)], {0: 0})

    assert len(composed([counter(30), counter(60)], limit=100).arrays.arcs) == 60
    with pytest.raises(wp.Error, match="over 100 arcs"):
        composed([counter(30), counter(31)], limit=100)
