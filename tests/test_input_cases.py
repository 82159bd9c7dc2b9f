"""Small inputs of the kinds that users of similar tools report trouble with.

Those that need a process of their own are in test_process.py: no pynini, Ctrl-C, the C locale and a
read-only install.
"""

import json
import math
import multiprocessing
import random
import subprocess
import sys
import tracemalloc
import unicodedata
from operator import methodcaller
from pathlib import Path

import pynini
import pytest
from conftest import DATA, ROOT
from test_every_model import KINDS

import wfst_phon as wp
from wfst_phon.formats.text import read_lines

A_AND_B = "0 0 a a\n0 0 b b\n0\n"
BIGRAM = f"""\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-99\t<s>\t{math.log10(1.5)}
{math.log10(0.4)}\ta
{math.log10(0.4)}\tb
{math.log10(0.2)}\t</s>

\\2-grams:
-1\t<s> a

\\end\\
"""


def without_gaps(side):
    return " ".join(symbol for symbol in side.split() if symbol != "_")


def elsewhere(module, code):
    """Runs code that uses another build of OpenFst, which cannot share a process with pynini's."""
    missing = subprocess.run([sys.executable, "-c", f"import {module}"], capture_output=True)
    if missing.returncode:
        pytest.skip(f"needs {module}")
    command = [sys.executable, "-X", "utf8", "-c", f"import {module}; {code}"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode()


def test_characters_are_never_taken_for_bytes(cli, write):
    words = write("words", "ʃøn\n")
    found = cli("find", "--lexicon", words, "--split", "chars", "--alignments", text="ʃøn\n")
    assert found.rows == [["ʃ ø n", "ʃ ø n", "0"]]


def test_a_first_symbol_does_not_become_epsilon(write, caplog):
    table = wp.EditModel.train([("! a", "! a")]).to_fst().input_symbols()
    assert (table.find(0), table.member("!")) == ("<eps>", True)
    write("m.isyms", "! 0\na 1\n")
    wp.load(write("m.txt", "0 0 1 1\n0\n"))
    assert "gives '!' label 0" in caplog.text


def test_a_blank_line_gets_a_blank_line(cli, write):
    assert cli("decode", "-m", write("m.txt", A_AND_B), text="a b\n\nb\n") == (0, "a b\n\nb\n", "")


def test_an_unknown_symbol_is_named_with_its_line(cli, write):
    decode = "decode", "-m", write("m.txt", A_AND_B), write("lines", "a\na z b\nb\n")
    cli(*decode).refused("lines, line 2", "'z'")
    assert cli(*decode, "--keep-going")[:2] == (1, "a\na z b\nb\n")


def test_a_byte_order_mark_and_crlf_are_not_symbols(cli):
    plain = (DATA / "spelling.tsv").read_text("utf-8")
    windows = "\ufeff" + plain.replace("\n", "\r\n")
    assert cli("align", text=windows).rows == cli("align", text=plain).rows


def test_sampa_and_reserved_looking_symbols_stay_ordinary(tmp_path):
    symbols = ["t_h", "_", "#", "}", "|\\", "||", "<eps>", "<unk>", "[noise]", '"', "two words"]
    wp.EditModel.train([(symbols, symbols)]).save(tmp_path / "m")
    model = wp.load(tmp_path / "m")
    assert set(model.inputs) == set(symbols)
    for engine in ("native", "openfst"):
        assert model.align(symbols, symbols, engine=engine).links == tuple((s, s) for s in symbols)
    assert model.align(["_", "#"], []).links == (("_", None), ("#", None))
    assert all(model.to_fst().input_symbols().find(symbol) > 1 for symbol in symbols)


def test_aligning_loses_no_unseen_symbol(cli):
    cli("train", "edit", "-o", "m", text="o x\tQ k s\nt e n\tt E n\n")
    (sides,) = cli("align", "-m", "m", text="o x e n\tQ k s @ n\n").rows
    assert [*map(without_gaps, sides)] == ["o x e n", "Q k s @ n"]


def test_a_lopsided_pair_is_aligned_or_reported(cli):
    text = "c a t\tk a t\n" * 5 + "w\td V b @ l j u\n" + "d o g\td Q g\n" * 5
    assert [*map(without_gaps, cli("align", text=text).rows[5])] == ["w", "d V b @ l j u"]
    notice = cli("train", "edit", "--method", "perma", "-o", "m", text=text).err
    assert "1 of 11 pairs skipped" in notice and "line 6" in notice


def test_training_memory_grows_only_with_the_corpus(write):
    rng = random.Random(0)
    sides = [" ".join(rng.choices("abcdefgh", k=10)) for _ in range(40_000)]
    text = "".join(f"{v}\t{w}\n" for v, w in zip(sides[::2], sides[1::2], strict=True))

    def peak(times):
        pairs = wp.read_pairs(write("pairs", text * times))
        tracemalloc.start()
        wp.EditModel.train(pairs, iterations=1, jobs=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    wp.EditModel.train([("a", "b")])  # so that loading kernels is not counted
    # A pair's 20 symbols take 80 bytes, and its lattice would take 121 cells of 8.
    assert (peak(10) - peak(1)) / 180_000 < 250


def test_costs_may_be_fractions_beyond_ascii_and_learned(cli, write):
    both_ways = "θ ɪ n\tf ɪ n\nf ɪ n\tθ ɪ n\n"
    costs = write("costs", "θ\tf\t0.25\ndefault\t1\n")
    assert cli("distance", "-m", costs, text=both_ways).out == "0.25\n1\n"
    cli("train", "edit", "-o", "m", text="θ ɪ n\tf ɪ n\nf ɪ t\tf ɪ t\n" * 5)
    (seen,), (unseen,) = cli("distance", "-m", "m", text=both_ways).rows
    assert float(seen) < float(unseen)


def test_each_position_is_edited_once_even_if_twice_is_cheaper():
    model = wp.EditModel.from_costs({(None, "k"): 5, (None, "t"): 1})
    fst = model.to_fst()
    paths = pynini.accep("") @ fst @ pynini.accep("k", token_type=fst.output_symbols())
    assert model.distance("", "k") == float(pynini.shortestpath(paths).paths().weight()) == 5


def test_lookup_among_200_000_words_is_exact():
    rng, letters = random.Random(0), "abcdefghijkl"
    words = ["".join(rng.choices(letters, k=rng.randint(6, 9))) for _ in range(200_000)]
    queries = [word[:3] + "z" + word[4:] for word in words[:100]]
    lexicon, known = wp.Lexicon.of(words, split="chars"), set(words)
    found = wp.EditModel.from_costs().find_many(queries, lexicon, max_cost=1, split="chars")
    for query, matches in zip(queries, found, strict=True):
        near = {query.replace("z", letter) for letter in ["", *letters]} & known
        assert {"".join(match.entry) for match in matches} == near


def test_back_off_is_taken_only_where_no_arc_reads_the_word(cli, write):
    for engine in ("native", "openfst"):
        found = cli("score", "-m", write("lm", BIGRAM), "--engine", engine, text="a\n")
        assert math.exp(-float(found.out)) == pytest.approx(0.02, abs=1e-6)


def test_kneser_ney_trains_on_two_sentences(cli):
    assert "discount" in cli("train", "ngram", "-o", "m", text="a b\na c\n").err
    words = ["a", "b", "c", "<unk>"]
    for history in ["", *words, *(f"{first} {second}" for first in words for second in words)]:
        lines = [f"{history} {word}" for word in words] + [history] * bool(history)
        out = cli("score", "-m", "m", "--format", "jsonl", text="\n".join(lines)).out
        costs = [json.loads(line)["costs"][len(history.split())] for line in out.splitlines()]
        costs += [] if history else [wp.load("m").score("")]
        assert sum(math.exp(-cost) for cost in costs) == pytest.approx(1, abs=1e-5)


def test_an_untidy_arpa_file_scores_like_a_tidy_one(cli, write):
    untidy = BIGRAM.replace("grams:", "grams: ").replace("ngram 1=", "ngram  1=   ")
    files = write("tidy", BIGRAM), write("untidy", untidy.replace("\n\n\\end", "\n\\end"))
    one, other = (cli("score", "-m", path, text="a\nb a\n").rows for path in files)
    assert one == other


def test_unusual_spaces_part_words_so_that_kaldi_reads_the_file(cli):
    cli("train", "ngram", "-o", "m.arpa", text="a\vb\u00a0c\u3000d\n")
    unigrams = Path("m.arpa").read_text("utf-8").split("-grams:\n")[1].split("\n\n")[0]
    words = {line.split("\t")[1] for line in unigrams.split("\n")}
    assert words == {*"abcd", "<s>", "</s>", "<unk>"}
    elsewhere("kaldilm", "kaldilm.arpa2fst('m.arpa', write_symbol_table='words.txt')")
    assert words < {*Path("words.txt").read_text().split()}


def test_a_word_that_the_table_lacks_is_reported(cli, write):
    cli("train", "ngram", "-o", "m", text="a b\n")
    words = write("words.txt", "<eps> 0\n<UNK> 1\nb 5\na 7\n#0 9\n")
    notice = cli("export", "m", "-o", "G.fst", "--target", "kaldi", "--words", words).err
    assert "<unk>" in notice and "1 arc" in notice
    fst = pynini.Fst.read("G.fst")
    assert {arc.ilabel for state in fst.states() for arc in fst.arcs(state)} == {5, 7, 9}


def test_text_export_starts_at_state_zero_and_writes_every_weight(cli, write):
    cli("export", write("bigram.txt", "1 0 a a\n0 0 b b 0.5\n0\n"), "-o", "out.txt")
    assert Path("out.txt").read_text() == "0\t1\ta\ta\t0\n1\t1\tb\tb\t0.5\n1\t0\n"


def test_homophones_and_prefixes_determinize_after_export(cli, write):
    cli("compile", write("words", "two\tt u\ntoo\tt u\ntool\tt u l\n"), "-o", "m")
    assert cli("decode", "-m", "m,closure", text="t u l t u l\n").out == "tool tool\n"
    cli("export", "m", "-o", "L.fst", "--target", "kaldi")
    assert {"#1", "#2"} <= {*Path("L.phones.txt").read_text().split()}
    fst = pynini.determinize(pynini.Fst.read("L.fst"))
    assert fst.num_states() and not fst.properties(pynini.ERROR, False)


def test_an_exported_truecaser_copies_what_it_does_not_know(cli):
    cli("train", "truecase", "-o", "m", text="we went to Paris\nto be in Paris\n" * 3)
    cli("export", "m", "-o", "m.fst", "--target", "sherpa")
    code = "print(kaldifst.TextNormalizer('m.fst')('to paris zzé'))"
    assert elsewhere("kaldifst", code) == "to Paris zzé\n"


def test_every_kind_of_model_reaches_a_spawned_worker():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for kind, (_, line) in KINDS.items():
            model = wp.load(ROOT / f"tests/released/{kind}.1.wfst")
            assert pool.apply(methodcaller("decode", line), [model]) == model.decode(line)


def test_two_jobs_decode_like_one(cli, write):
    lines = "".join(f"{'a ' * (n % 7)}{'b ' * (n % 11)}\n" for n in range(60_000))
    one, two = (cli("decode", "-m", write("m.txt", A_AND_B), "-j", n, text=lines) for n in (1, 2))
    assert one.out == two.out == lines.replace(" \n", "\n")


def test_ascii_look_alikes_match_ipa(cli):
    assert cli("distance", "--split", "ipa", text="gat\tɡat\na:\taː\n").out == "0\n0\n"


def test_normal_forms_and_tie_bars_match(cli):
    pair = "\t".join(unicodedata.normalize(form, "ẽç") for form in ("NFC", "NFD"))
    rows = cli("align", "--cost", 1, "--costs", "--split", "ipa", text=f"{pair}\nt͡ʃʰa\tt͜ʃʰa\n").rows
    assert [(len(v.split()), len(w.split()), cost) for v, w, cost in rows] == [(2, 2, "0")] * 2


@pytest.mark.parametrize(("one", "other"), [("r", "ɾ"), ("ə", "ɜ"), ("e", "ɐ"), ("a", "aː")])
def test_distinct_phones_are_apart(one, other):
    channel = wp.Channel.train([("r ɾ ə ɜ e ɐ a aː",) * 2], iterations=0)
    assert channel.distance(one, other) > channel.distance(one, one)


def test_a_users_onsets_need_not_list_a_words_first_cluster(cli, write):
    found = cli("syllabify", "--onsets", write("onsets", "t\nr\nt r\n"), text="a t r a\nʃ l e p\n")
    assert found.out == "a . t r a\nʃ l e p\n"


def test_rounded_times_and_instants_align(cli, write):
    write("x", "a 0 0.30000000000000004\nb 0.3 0.5\nc 0.5 0.5\n")
    assert [row[2:] for row in cli("align-timed", "x", "x").rows] == [
        ["0.3", "a", "0", "0.3", "0"],
        ["0.5", "b", "0.3", "0.5", "0"],
        ["0.5", "c", "0.5", "0.5", "0"],
    ]


def test_a_pair_of_5000_symbols_has_a_finite_cost():
    rng, model = random.Random(0), wp.EditModel.train(wp.read_pairs(DATA / "spelling.tsv"))
    v, w = rng.choices(model.inputs, k=5000), rng.choices(model.outputs, k=5000)
    assert 0 < model.distance(v, w, sum=True) < model.distance(v, w) < math.inf


def test_a_line_of_100_000_words_keeps_them_all(cli):
    words = [word.lower() for word in " ".join(read_lines(DATA / "sentences.txt")).split()]
    words = random.Random(0).choices([word for word in words if word.isalpha()], k=100_000)
    cli("punctuate", text="load the model")
    tracemalloc.start()
    out = cli("punctuate", "--tokenized", text=" ".join(words)).out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [token for token in out.split() if token.isalpha()] == words
    assert peak < 200e6
