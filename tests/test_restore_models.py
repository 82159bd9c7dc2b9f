"""The punctuator and the truecaser: against enumeration, against pynini, and on awkward text."""

import itertools
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from conftest import DATA

import wfst_phon as wp
from wfst_phon.core.batch import Batch
from wfst_phon.core.model_file import write_model
from wfst_phon.formats.text import read_lines
from wfst_phon.restore.evaluation import score_case, score_punctuation
from wfst_phon.restore.evidence import Learner
from wfst_phon.restore.model import UNLIKELY, Settings
from wfst_phon.restore.punctuation import Punctuator
from wfst_phon.restore.truecase import Truecaser

TEXT = read_lines(DATA / "dialogue.txt")
METHODS = ["evidence", "ngram", "recipe"]
WORDS = [
    "may",
    "i",
    "sit",
    "here",
    "is",
    "it",
    "yes",
    "please",
    "the",
    "bill",
    "polish",
    "new",
    "york",
    "zzé",
    "thank",
    "you",
]
ODD = [*WORDS, "[noise]", "<s>", "</s>", "<unk>", "<?>", "😀", "3.50", "http://a.b/c", "ß", "McX"]
ODD += ["e\u0301", "it’s", "(a)", "&", "漢字", "u.s.", "so,", "no!", "--"]


@pytest.fixture(scope="module")
def punctuators():
    return {method: Punctuator.train(TEXT, method=method) for method in METHODS}


@pytest.fixture(scope="module")
def truecasers():
    return {method: Truecaser.train(TEXT, method=method) for method in METHODS}


def lines_of(words, count, longest):
    rng = random.Random(0)
    return [" ".join(rng.choices(words, k=rng.randint(1, longest))) for _ in range(count)]


def bare(line):
    return " ".join(token for token in line.lower().split() if any(map(str.isalnum, token)))


def run(model, lines, **settings):
    return model._run(lines, Settings(**settings))


def punctuation_costs(model, words, sentences):
    """Every way to mark the words, scored sentence by sentence."""
    weights, found = model.weights[model._use(sentences)], {}
    odds, ends = model._read(Batch.of([words]), sentences)[1], model._ends
    prices = odds * weights[0] - model._rewards(weights, 0)
    for against, row in zip(odds[:-1], prices[:-1], strict=True):
        against[ends] = np.inf if sentences else against[ends].min()
        row[against > against.min() + UNLIKELY] = np.inf
    prices[-1, ~ends] = np.inf
    names = ["", *model.marks]
    for marks in itertools.product(*(np.flatnonzero(row < np.inf) for row in prices)):
        cost, sentence = prices[range(len(words)), marks].sum(), []
        for word, mark in zip(words, marks, strict=True):
            sentence += [word, names[mark]][: 1 + (mark > 0)]
            if sentence[-1] in model.endings:
                ids = model.lm.vocabulary.number(["<s>", f"<{sentence[-1]}>", *sentence])
                cost, sentence = (
                    cost
                    + (1 - weights[0]) * model.lm.table.walk(ids, np.array([0, len(ids)]))[0].sum(),
                    [],
                )
        found[tuple(names[mark] for mark in marks)] = cost
    return found


def check_against(costs, best, likeliest):
    """`costs` has every sequence of choices."""
    chosen = tuple(choice.choice for choice in best.choices)
    assert costs[chosen] == pytest.approx(min(costs.values()), abs=1e-4)
    total = sum(np.exp(-cost) for cost in costs.values())
    for place in range(len(chosen)):
        shares = {}
        for choices, cost in costs.items():
            shares[choices[place]] = shares.get(choices[place], 0) + np.exp(-cost) / total
        assert best.choices[place].confidence == pytest.approx(shares[chosen[place]], abs=1e-3)
        assert shares[likeliest.choices[place].choice] > max(shares.values()) - 1e-4


@pytest.mark.parametrize("sentences", [False, True])
@pytest.mark.parametrize("method", METHODS[:2])
def test_punctuation_equals_enumeration(punctuators, method, sentences):
    model = punctuators[method]
    for line in lines_of(WORDS, 20, 4):
        results = (model.explain(line, sentences=sentences, posterior=p) for p in (False, True))
        check_against(punctuation_costs(model, line.split(), sentences), *results)


def test_a_line_is_searched_in_pieces_that_change_nothing(monkeypatch):
    line, searched = " ".join(map(bare, TEXT)).translate(dict.fromkeys(map(ord, ",.?!"))), []
    model, search = Punctuator.english(), Punctuator._search

    def whole(self, lattice, *more):
        searched.append(len(lattice))
        return search(self, replace(lattice, lines=lattice.lines[[0, -1]]), *more)

    ours = run(model, [line], confidences=True)
    monkeypatch.setattr(Punctuator, "_search", whole)
    theirs = run(model, [line], confidences=True)
    assert searched[0] > 1
    assert ours.text == theirs.text
    assert ours.confidences == pytest.approx(theirs.confidences, abs=1e-4)


def test_truecasing_equals_enumeration(truecasers):
    model = truecasers["recipe"]
    for line in lines_of(WORDS, 40, 12):  # long enough for stretches that are not searched
        spellings = (model.spellings[word] or [word] for word in line.split())
        ways = list(itertools.product(*spellings))
        costs = dict(zip(ways, model.lm.score_many(ways), strict=True))
        check_against(costs, *(model.explain(line, posterior=p) for p in (False, True)))


@pytest.mark.parametrize("method", METHODS)
def test_pynini_agrees(punctuators, truecasers, method):
    lines = [*lines_of(WORDS, 12, 7), ""]
    for model, posterior in itertools.product((punctuators[method], truecasers[method]), (0, 1)):
        ours, theirs = (
            run(model, lines, posterior=posterior, confidences=True, engine=engine)
            for engine in ("native", "openfst")
        )
        assert ours.text == theirs.text
        assert ours.confidences == pytest.approx(theirs.confidences, abs=1e-3)


def test_the_machines_are_the_model_without_evidence(punctuators, truecasers):
    lines = lines_of([word for word in WORDS if word != "zzé"], 30, 8)
    for model in punctuators["evidence"], truecasers["evidence"]:
        expected = run(model.without_evidence(), lines, tokenized=True).lines()
        assert [*map(str, model.decode_many(lines))] == expected
        exported = wp.Machine.from_fst(model.to_fst(exact=True))
        assert [*map(str, exported.decode_many(lines))] == expected
    both = punctuators["evidence"] @ truecasers["evidence"]
    assert str(both.decode("i like zzé")) == "I like zzé ."
    recipe = punctuators["recipe"]
    expected = recipe.punctuate_many(lines, sentences=True, tokenized=True)
    assert [*map(str, recipe.decode_many(lines))] == expected


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_words_come_through_whole(punctuators, truecasers, method, tokenized):
    lines = [*lines_of(ODD, 300, 9), "", "😀"]
    marked = punctuators[method].punctuate_many(lines, tokenized=tokenized, bias=2)
    cased = truecasers[method].truecase_many(lines, tokenized=tokenized)
    for line, with_marks, with_case in zip(lines, marked, cased, strict=True):
        assert with_case.lower() == line.lower()
        assert with_case.count("McX") == line.count("McX")
        assert all(with_case.count(s) == line.count(s) for s in ("http://a.b/c", "[noise]"))
        found = [token for token in with_marks.split() if token not in ",.?!"]
        for token, result in zip(line.split(), found, strict=True):
            may_grow = not (tokenized or token[-1] in ",!")
            assert token == result or (may_grow and token == result[:-1] and result[-1] in ",.?!")
        assert not any(f"{a} {b}" in with_marks for a in ("so,", "no!") for b in ",.?!")


def test_no_character_is_lost_in_noise(punctuators, truecasers):
    rng, letters = (
        random.Random(0),
        "aabiI  1ßİıςǅªﬁ\u0301\u0307é😀\u200d漢。-.,?!:;'’\"()[]<>/@#_…—",
    )
    lines = ["".join(rng.choices(letters, k=rng.randrange(25))) for _ in range(1500)]

    def kept(text):
        text = text.upper().casefold()
        return [c for c in text if c not in " ,.?!\u0307"]

    models = Punctuator.english(), Truecaser.english(), *punctuators.values(), *truecasers.values()
    for model, tokenized in itertools.product(models, (False, True)):
        found = run(model, lines, tokenized=tokenized, confidences=True)
        assert [*map(kept, found.lines())] == [*map(kept, lines)]
        assert len(found.words.ids) == len(found.choices.ids) == len(found.confidences)
    for kind, method in itertools.product((Punctuator, Truecaser), METHODS):
        assert len(run(kind.train(lines, method=method), lines).lines()) == len(lines)


def test_marks_that_are_there_are_respected():
    model = Punctuator.english()
    for text in ("wait, what?! no; yes -- fine.", 'he said: "go!"', "i think so,"):
        assert model.punctuate(text) == text
    assert model.punctuate("may i sit here. my feet hurt") == "may i sit here. my feet hurt."
    once = model.punctuate("hello how are you i am fine", bias=-1)
    assert model.punctuate(once, bias=-1) == once


def test_a_sentence_gets_one_ending_and_bias_moves_the_count():
    model, text = Punctuator.english(), " ".join(bare(line) for line in TEXT)
    text = text.translate(dict.fromkeys(map(ord, ",.?!")))
    one = model.punctuate(text, sentences=True)
    assert [n for n, character in enumerate(one) if character in ".?!"] == [len(one) - 1]
    sizes = [len(model.punctuate(text, bias=bias)) - len(text) for bias in (-20, -2, 0, 2, 20)]
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (1, len(text.split()))


def test_the_english_models():
    marked = Punctuator.english().punctuate("may i sit here my feet hurt")
    assert Truecaser.english().truecase(marked) == "May I sit here? My feet hurt."
    cased = Truecaser.english().truecase('"is it an iphone?" asked tom. nasa has one.')
    assert cased == '"Is it an iPhone?" asked Tom. NASA has one.'
    folder = DATA.parent / "wfst_phon" / "resources"
    assert (
        sum((folder / f"english-{k}.wfst").stat().st_size for k in ("punctuation", "truecase"))
        < 1e7
    )


def test_one_call_restores_both():
    restorer = wp.Restorer.english()
    assert restorer.restore("where is tom\n\nthank you") == "Where is Tom?\n\nThank you."
    assert restorer.restore_many(iter(["where is tom", ""]), tokenized=True) == [
        "Where is Tom ?",
        "",
    ]
    assert restorer.restore_many([]) == []
    shouted = "[NOISE] I SAW TOM AT HTTP://A.ORG/B"
    assert restorer.restore(shouted) == f"{shouted}."
    assert restorer.restore(shouted, ignore_case=True) == "[NOISE] I saw Tom at HTTP://A.ORG/B."
    for wrong in (
        lambda: wp.Restorer(restorer.truecaser, restorer.punctuator),
        lambda: Punctuator.train(TEXT, rows=0),
        lambda: Truecaser.train(TEXT, order=0),
        lambda: restorer.restore(["a"]),
        lambda: restorer.restore_many("a"),
        lambda: restorer.restore("a", bias="1"),
        lambda: restorer.restore("", engine="kaldi"),
    ):
        with pytest.raises(wp.Error):
            wrong()


def test_a_lower_case_start_is_learned():
    model = Truecaser.train(["we went to Paris", "they live in Paris"])
    assert model.truecase("to paris") == str(model.decode("to paris")) == "to Paris"


@pytest.mark.parametrize(
    ("marks", "text", "given"),
    [
        ("।?,", "मैं घर जाता हूँ। क्या तुम आओगे?", "मैं घर जाता हूँ क्या तुम आओगे"),
        ("،؟.", "نعم، أنا هنا. أين أنت؟", "نعم أنا هنا أين أنت"),
        (
            "。，？",
            "今天天气很好，我们去公园。你也一起来吗？",
            "今天天气很好我们去公园你也一起来吗",
        ),
        (",.?", "Tu viens ? Oui, je viens.", "Tu viens Oui je viens"),
    ],
)
def test_other_languages(marks, text, given):
    assert Punctuator.train([text] * 20, marks=marks).punctuate(given) == text


def test_tokens_of_an_unspaced_script_stay_whole():
    model = Punctuator.train(["今天天气很好，我们去公园。"] * 20, marks="，。")
    found = model.punctuate_many(["今天天气很好我们 去公园", "很好，"], tokenized=True)
    assert found == ["今天天气很好我们 去公园 。", "很好，"]


def test_raw_and_tokenised_text_teach_the_same(punctuators):
    model = punctuators["evidence"]
    tokenised = [" ".join(line) for line in model.orthography.tokenize(TEXT).batch]
    theirs = Punctuator.train(tokenised).to_saved()[1]
    assert all(np.array_equal(theirs[name], array) for name, array in model.to_saved()[1].items())


def test_evidence_learns_a_rule_and_stays_in_its_segment():
    traits = np.random.default_rng(0).integers(2, 6, (4000, 1), np.uint32)
    segments, places = np.arange(4000, dtype=np.int32) // 5, np.arange(4000)
    labels = ((np.roll(traits[:, 0], -1) == 3) & (places % 5 < 4)).astype(np.uint8)
    learner = Learner([[(0, 0)], [(0, 1)]], 1, 2, 1000)
    learner.learn(traits, segments, places, labels, (1, 0))
    assert (learner.evidence().costs(traits, segments, places).argmin(axis=1) == labels).all()


def test_tuning_uses_held_out_text():
    lines = random.Random(0).choices(TEXT, k=5000)
    assert Punctuator.train(lines, rows=4000).info()["held_out_f1_running"] > 95
    assert Truecaser.train(lines, rows=4000).info()["held_out_accuracy"] > 99


@pytest.mark.parametrize("method", METHODS)
def test_saving_and_batching_change_nothing(punctuators, truecasers, method, tmp_path):
    lines = lines_of(ODD, 30, 9)
    for model in punctuators[method], truecasers[method]:
        model.save(tmp_path / "m")
        expected = run(model, lines).text
        assert run(wp.load(tmp_path / "m"), lines).text == expected
        assert run(pickle.loads(pickle.dumps(model)), lines).text == expected
        assert "".join(run(model, [line]).text for line in lines) == expected
        assert run(model, []).text == ""


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("evidence0/templates", lambda array: array + 1000),
        ("evidence1/table", lambda array: array[:, :3]),
        ("evidence0/weights", lambda array: array * np.nan),
        ("lm/cost", lambda array: array[:-1]),
        ("lm/backoff", lambda array: array * np.nan),
        ("lm/children", lambda array: array + 1),
        ("familiarity", lambda array: array[:-1]),
    ],
)
def test_damage_is_refused(punctuators, tmp_path, name, change):
    facts, arrays = punctuators["evidence"].to_saved()
    write_model(tmp_path / "m", "punctuation", facts, arrays | {name: change(arrays[name])})
    with pytest.raises(wp.Error, match="damaged"):
        wp.load(tmp_path / "m")


def test_the_recipe_repeats_srilm(corpora):
    def read(name):
        lines = read_lines(corpora / "srilm" / name)
        return [line.replace("<s>", "").replace("</s>", "").strip() for line in lines]

    text = read("case.train.txt")
    truecaser = Truecaser.train(text, method="recipe")
    assert truecaser.truecase_many(read("case.test.txt"), tokenized=True) == read("disambig.fb.out")
    assert {*truecaser.spellings.lines()} == {*read("Map.txt")}
    found = Punctuator.train(text, method="recipe").punctuate_many(
        read("punct.test.txt"), sentences=True, tokenized=True
    )
    assert score_punctuation(read("punct.gold.txt"), found).overall.f1 == pytest.approx(
        0.843, 0.003
    )


def test_the_defaults_beat_the_peers_on_speeches(corpora):
    train, test = (read_lines(corpora / f"text/addresses.{p}.txt.gz") for p in ("train", "test"))
    found = Punctuator.train(train).punctuate(" ".join(map(bare, test)), tokenized=True)
    assert score_punctuation(test, [found]).overall.f1 > 0.46
    found = Truecaser.train(train).truecase_many(map(str.lower, test), tokenized=True)
    assert score_case(test, found).accuracy > 0.9874
