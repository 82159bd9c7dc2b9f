import itertools
import json
import math
import pickle
import random
import unicodedata

import numpy as np
import pytest
from conftest import DATA

import wfst_phon as wp
from wfst_phon.core.batch import Batch
from wfst_phon.core.model_file import read_model, write_model
from wfst_phon.formats.lexiconp import write_lexiconp
from wfst_phon.formats.text import read_lines
from wfst_phon.g2p.evaluation import score_pronunciations
from wfst_phon.g2p.graphones import cut, parts_of, vowels_in
from wfst_phon.g2p.model import Pronouncer

LEXICON = DATA / "lexicon.tsv"
ENTRIES = [tuple(line.split("\t")) for line in read_lines(LEXICON)]


def by_rule(word):
    """A made-up language: c is soft before e and i, x is two phones, and a last e is silent."""
    for spelt, said in (("ce", "se"), ("ci", "si"), ("c", "k"), ("x", "ks"), ("ph", "f")):
        word = word.replace(spelt, said)
    return list(word.removesuffix("e"))


def made_up(count, seed):
    rng = random.Random(seed)
    syllables = [c + v for c in ("c", "x", "ph", "p", "t", "s", "m") for v in "aeio"]
    return ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(count)]


@pytest.fixture(scope="module")
def ruled():
    return Pronouncer.train({word: by_rule(word) for word in made_up(1500, 0)}, order=4)


@pytest.fixture(scope="module")
def small():
    return Pronouncer.train(ENTRIES, order=3)


@pytest.fixture
def model(small, tmp_path):
    small.save(tmp_path / "g2p.wfst")
    return tmp_path / "g2p.wfst"


def test_learns_rules_and_finds_the_vowels(ruled):
    words = made_up(200, 1)
    assert ruled.pronounce_many(words) == [by_rule(word) for word in words]
    assert vowels_in(Batch.of(["banana", "tomato", "potato", "minimum"], "chars")) == {*"aoiu"}


@pytest.mark.parametrize("seed", range(5))
def test_cutting_loses_nothing(seed):
    rng = random.Random(seed)
    words = [rng.choices("ab:| ".strip(), k=rng.randint(1, 6)) for _ in range(60)]
    phones = [rng.choices(["x", "t_h", "_", "|\\", "<s>"], k=rng.randint(1, 12)) for _ in words]
    for word, said, row in zip(
        words, phones, cut(Batch.of(words), Batch.of(phones), 1), strict=True
    ):
        assert [parts_of(name)[0] for name in row] == word
        assert [phone for name in row for phone in parts_of(name)[1]] == said


def test_lopsided_entries_are_learned():
    odd = {"w": "d ʌ b ə l j u", "한국": "h a n ɡ u k", "나무": "n a m u", "ough": "oʊ"}
    pronouncer = Pronouncer.train([*ENTRIES, *odd.items()])
    for word, phones in odd.items():
        assert phones in map(str, pronouncer.pronounce_top(word, 5, beam=None))
    assert str(pronouncer.decode("난")) == "n a n"
    assert pronouncer.pronounce("난") == ["n", "a", "n"]  # a new block, from known jamo


def every_reading(pronouncer, word):
    """The best cost for each string of phones, and the total probability, by enumeration."""
    arrays, names = pronouncer._proposals.arrays, pronouncer._proposals.outputs
    labels = [0, *map(pronouncer._proposals.inputs.index, word)]

    def allowed(state, label):
        arcs = arrays.arcs[arrays.offsets[state] : arrays.offsets[state + 1]]
        own = [names[arc["output"]] for arc in arcs if arc["input"] == label]
        return own or allowed(arrays.failure[state], label)

    paths = list(itertools.product(*itertools.starmap(allowed, itertools.pairwise(labels))))
    costs = np.dot([0.75, 0.26], [model.score_many(paths) for model in pronouncer._models])
    best = {}
    for cost, path in sorted(zip(costs.tolist(), paths, strict=True)):
        best.setdefault(tuple(phone for name in path for phone in parts_of(name)[1]), cost)
    return best, np.exp(-costs).sum()


@pytest.mark.parametrize("word", ["bands", "tike", "shoot", "e", "ghost"])
def test_agrees_with_enumeration_and_with_pynini(small, word):
    best, total = every_reading(small, word)
    spoken = [phones for phones in best if phones][:4]
    for engine in ("native", "openfst"):
        found = small.pronounce_top(word, 4, beam=None, engine=engine)
        expected = [math.exp(-best[phones]) / total for phones in spoken]
        assert [p.probability for p in found] == pytest.approx(expected, rel=1e-3)
        assert found[0].phones == spoken[0] == tuple(small.pronounce(word, engine=engine))


def test_is_a_stage_and_an_fst(small):
    word, phones = "Bands", small.pronounce("bands")
    assert list(small.decode(word, split="chars").output) == phones
    exported = wp.Machine.from_fst(small.to_fst(exact=True))
    assert exported.decode(word, split="chars").cost == pytest.approx(
        small.decode(word, split="chars").cost, abs=1e-3
    )
    assert "".join(small.invert().decode("b æ n d").output).lower().startswith("b")


def test_a_large_model_exports_its_plain_part(monkeypatch, caplog):
    monkeypatch.setattr("wfst_phon.g2p.model._MOST_EXPORTED", 0)
    both, plain = (wp.Pronouncer.train(wp.Lexicon.read(LEXICON), plain=p) for p in (False, True))
    assert both.to_fst() == plain.to_fst() and "--plain" in caplog.text


def test_a_plain_model_exports(cli):
    assert cli("train", "g2p", LEXICON, "--plain", "-o", "m").status == 0
    assert ["plain", "True"] in cli("info", "m").rows
    assert cli("export", "m", "-o", "m.fst").status == 0
    exported = cli("decode", "-m", "m.fst", "--split", "chars", text="Shine\nbands\n").rows
    assert exported == [row[1:] for row in cli("pronounce", "-m", "m", text="Shine\nbands\n").rows]


def test_unseen_characters_are_reported_and_kept(small):
    told = []
    found = small.pronounce_many(["bad", "bád", "baЖd"], report=told.append)
    assert found[1] == found[0] and "Ж" in found[2]
    assert [(u.row, u.character, u.fate) for u in told] == [
        (1, "á", "read as 'a'"),
        (2, "Ж", "copied"),
    ]
    assert "Ж" in small.pronounce_top("baЖd", 2)[0].phones


def test_punctuation_is_not_pronounced(small):
    def said(word):
        return small.pronounce(word, report=told.append)

    told = []
    assert said("ban’d,") == said("ba\xadnd") == said("ｂand") == said("band")
    assert said("bad-time") == said("bad") + said("time")
    assert said("bad4time") == [*said("bad"), "4", *said("time")]
    assert said("-") == ["-"]
    assert [unseen.character for unseen in told] == [*"’,\xadｂ-4-"]
    taught = Pronouncer.train({"a'a": "a ʔ a", "'a": "ʔ a", "aa": "a a"})
    assert taught.pronounce("a’a") == ["a", "ʔ", "a"]


def test_the_parts_of_a_word_are_ranked_together(small):
    first, second = small.pronounce_top_many(["tike", "shoot"], 50, beam=None)
    every = {}
    for a, b in itertools.product(first, second):
        phones = a.phones + b.phones
        every[phones] = max(every.get(phones, 0), a.probability * b.probability)
    found = dict(small.pronounce_top("tike-shoot", 6, beam=None))
    assert found == pytest.approx(dict(sorted(every.items(), key=lambda item: -item[1])[:6]))


def test_wrong_arguments(small):
    for call in (
        lambda: small.pronounce(["b", "a", "d"]),
        lambda: small.pronounce_many("bad"),
        lambda: small.pronounce("a" * 1001),
        lambda: small.pronounce("", engine="other"),
        lambda: small.pronounce_top("bad", 0),
    ):
        with pytest.raises(wp.Error):
            call()


def test_case_and_normal_forms():
    entries = {"ta": "t a", "Ta": "θ a", "at": "a t", "aT": "a θ", "té": "t e", "ét": "e t"}
    kept = Pronouncer.train(entries, keep_case=True)
    assert kept.pronounce_many(["taT", "TA"]) == [["t", "a", "θ"], ["θ", "a"]]
    folded = Pronouncer.train(entries)
    assert folded.pronounce(unicodedata.normalize("NFD", "TÉ")) == folded.pronounce("té")


def test_a_lexicon_comes_first(small):
    lexicon = wp.Lexicon.of(["x", "y", "z"], words=["us", "us", "US"], costs=np.log([4, 4 / 3, 1]))
    found = small.pronounce_many(["US", "bad", "", "Us"], lexicon=lexicon)
    assert found == [["z"], ["b", "æ", "d"], [], ["y"]]
    ranked = small.pronounce_top("us", 5, lexicon=lexicon)
    assert ranked == [(("y",), pytest.approx(0.75)), (("x",), pytest.approx(0.25))]
    assert len(small.pronounce_many([])) == 0


def test_saving_pickling_and_threads(ruled, tmp_path):
    words = made_up(6000, 2)
    ruled.save(tmp_path / "m")
    expected = ruled.pronounce_many(words, jobs=1)
    for copy in (wp.load(tmp_path / "m"), pickle.loads(pickle.dumps(ruled))):
        assert copy.pronounce_many(words, jobs=2) == expected
        assert copy.info() == ruled.info()
    manifest, arrays = read_model(tmp_path / "m")
    arrays["joint/suffix"] = arrays["joint/suffix"] + 10**6
    write_model(tmp_path / "m", "g2p", manifest, arrays)
    with pytest.raises(wp.Error, match="damaged"):
        wp.load(tmp_path / "m")


def test_scores():
    gold = [("a", "x y"), ("a", "x z"), ("b", "p q r"), ("c", "k"), ("d", "m n")]
    system = [("b", "p q"), ("b", "p q r"), ("a", "x z"), ("d", "m m"), ("e", "f")]
    assert score_pronunciations(gold, system) == (4, 1, 3 / 4, 3 / 8, 2 / 4)


def test_lexiconp_round_trip(tmp_path):
    write_lexiconp([("a", 0.5, ["x"]), ("a", 0.125, ["y", "z"]), ("b", 1e-9, "z")], tmp_path / "l")
    assert read_lines(tmp_path / "l") == ["a\t1.000000\tx", "a\t0.250000\ty z", "b\t1.000000\tz"]
    assert wp.Lexicon.read(tmp_path / "l")[1] == (("y", "z"), "a", pytest.approx(math.log(4)))
    with pytest.raises(wp.Error, match="New York"):
        write_lexiconp([("New York", 1, ["n"])], tmp_path / "l")


def test_commands(cli, write):
    assert cli("train", "g2p", LEXICON, "-o", "m").status == 0
    rows = cli("pronounce", "-m", "m", text="\ufeffbad\r\n\r\n BAND \n").rows
    assert rows == [["bad", "b æ d"], [""], ["BAND", "b æ n d"]]
    top = cli("pronounce", "-m", "m", "--top", 3, text="bad\n\n").rows
    assert [row[0] for row in top] == ["bad"] * 3 and top[0][1] == "b æ d"
    assert 0.5 < sum(float(row[2]) for row in top) <= 1
    record = json.loads(cli("pronounce", "-m", "m", "--format", "jsonl", text="\nbad\n").out)
    assert (record["line"], record["phones"]) == (2, ["b", "æ", "d"])
    own = write("own", "bad\tb a d\n")
    kaldi = cli("pronounce", "-m", "m", "--lexicon", own, "--format", "lexiconp", text="bad\n")
    assert kaldi.rows == [["bad", "1.000000", "b a d"]]
    cli("pronounce", "-m", "m", "-o", "said", text="bad\nband\n")
    scores = dict(cli("evaluate", "g2p", write("gold", "bad\tb a d\nband\tb æ n d\n"), "said").rows)
    assert (scores["word_error"], scores["phone_error"]) == ("50", "14.29")


def test_dictionaries_as_they_come(cli, write):
    forms = {
        "plain": "".join(f"{word}\t{phones}\n" for word, phones in ENTRIES),
        "cmudict": ";;; a remark\n" + "".join(f"{w.upper()}(2)  {p}\n" for w, p in ENTRIES),
        "kaldi": "".join(f"{word} 0.5 {phones}\n" for word, phones in ENTRIES),
        "spaced": "".join(f"{' '.join(word)}\t{phones}\n" for word, phones in ENTRIES),
    }
    saved = set()
    for name, text in forms.items():
        assert cli("train", "g2p", write(name, text), "-o", "m").status == 0
        saved.add(cli("pronounce", "-m", "m", "--top", 3, text="bands\ntike\n").out)
    assert len(saved) == 1


def test_bad_input(cli, write, model):
    done = cli("pronounce", "-m", model, text="bad\nbaЖ\nЖ\n")
    assert len(done.rows) == 3 and done.err.count("\n") == 1
    assert "line 2" in done.err and "Ж" in done.err
    cli("pronounce", "-m", model, "--strict", write("words", "bad\nbaЖ\n")).refused("line 2", "Ж")
    cli("pronounce", "-m", model, write("words", "bad\tb æ d\n")).refused("line 1", "one column")
    cli("pronounce", "-m", model, write("words", "a" * 1001)).refused("line 1", "1,000")
    cli("train", "g2p", write("bare", "b æ d\nd æ b\n"), "-o", "m").refused("bare", "tab")
    cli("pronounce", "-m", model, "--exact", "--beam", 3).refused("--beam", status=2)
    cli("evaluate", "g2p", LEXICON, text="zzz\tz\n").refused("none of")


def test_korean(corpora):
    train, dev = (
        [line.split("\t") for line in read_lines(corpora / f"align/wikipron_ko.{part}")]
        for part in ("train.tsv.gz", "dev.tsv")
    )
    words = list(dict(dev))
    said = Pronouncer.train(train).pronounce_many(words)
    assert score_pronunciations(dev, zip(words, said, strict=True)).word_error < 0.19
