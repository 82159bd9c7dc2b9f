"""The syllabifiers, against slow oracles that price every way to cut a word."""

import math
import pickle
import random
from collections import Counter
from functools import cache
from itertools import pairwise, product

import numpy as np
import pynini
import pytest
from conftest import DATA

from wfst_phon.core.errors import Error
from wfst_phon.core.model_file import read_model, write_model
from wfst_phon.formats.syllables import read_nuclei, read_transcriptions
from wfst_phon.fst.machine import Machine
from wfst_phon.loading import load
from wfst_phon.syllables.evaluation import score_syllables
from wfst_phon.syllables.model import Syllabifier

LINES = [line.split("\t")[1] for line in (DATA / "syllables.tsv").read_text("utf-8").splitlines()]
VOWELS, CONSONANTS = [*"aeiou"], [*"ptkbdsnmlɾjw"]
WEIGHTS = 0.6, 0.3, 0.1
SETTINGS = {
    "linear": {},
    "anchored": {"unsupervised": True},
    "channel": {"method": "channel", "interpolation": WEIGHTS},
    "em": {"method": "channel", "unsupervised": True},
    **{rule: {"method": rule} for rule in ("maximal-onset", "legality", "kahn", "sonority")},
}
each_method = pytest.mark.parametrize("name", SETTINGS)


@cache
def trained(name):
    return Syllabifier.train(LINES, **SETTINGS[name])


def random_words(count, more=()):
    """Mostly pieces of real words, so that long n-grams match."""
    rng, stream = random.Random(1), " ".join(LINES).replace(".", "").split()
    words = []
    for _ in range(count):
        start = rng.randrange(len(stream))
        word = stream[start : start + rng.randint(1, 9)]
        for _ in range(rng.randint(0, 2)):
            word.insert(rng.randint(0, len(word)), rng.choice([*VOWELS, *CONSONANTS, *more]))
        words.append(word)
    return words


def cuts_of(word):
    nuclei = [at for at, phone in enumerate(word) if phone in VOWELS]
    return product(*(range(a + 1, b + 1) for a, b in pairwise(nuclei)))


def dotted(word, cuts):
    return " . ".join(" ".join(word[a:b]) for a, b in pairwise([0, *cuts, len(word)]))


def agrees(model, oracle, words):
    """Every cut has the oracle's cost, and exactly one path."""
    for word, total in zip(words, model.total_costs(words), strict=True):
        wanted = {dotted(word, cuts): oracle(word, cuts) for cuts in cuts_of(word)}
        found = {str(result): result.cost for result in model.syllabify_top(word, 1000)}
        assert found == pytest.approx(wanted, abs=1e-3)
        assert model.syllabify(word).cost == pytest.approx(min(wanted.values()), abs=1e-3)
        assert total == pytest.approx(-np.logaddexp.reduce([-c for c in wanted.values()]), abs=1e-3)


def test_linear_machine_sums_the_features():
    model = trained("linear")
    own, classes = model._costs, model._alphabet.class_of
    rows = zip(own.grams.tolist(), own.lengths, own.lefts, own.costs, strict=True)
    weights = {(tuple(gram[:size]), left): cost for gram, size, left, cost in rows}
    assert {len(gram) for gram, _ in weights} == {1, 2, 3, 4, 5}

    def oracle(word, cuts):
        padded, cost = [0, *map(classes, word), 0], 0
        nuclei = [at for at, phone in enumerate(word) if phone in VOWELS]
        for cut, (a, b) in zip(cuts, pairwise(nuclei), strict=True):
            cost += own.shapes[0, min(cut - a - 1, 2)] + own.shapes[1, min(b - cut, 2)]
            for start, end in product(range(cut + 2), range(cut + 1, len(padded) + 1)):
                cost += weights.get((tuple(padded[start:end]), cut + 1 - start), 0)
        return cost

    agrees(model, oracle, random_words(150, ["ʒ"]))


def halves(line):
    """Each syllable's coda and onset, as (own nucleus, other nucleus, cluster)."""
    syllables = [syllable.split() for syllable in line.split(" . ")]
    places = [next(n for n, phone in enumerate(s) if phone in VOWELS) for s in syllables]
    nuclei = ["#", *(s[at] for s, at in zip(syllables, places, strict=True)), "#"]
    for n, (syllable, at) in enumerate(zip(syllables, places, strict=True), 1):
        yield (
            (nuclei[n], nuclei[n + 1], tuple(syllable[at + 1 :])),
            (nuclei[n], nuclei[n - 1], tuple(syllable[:at])),
        )


def channel_probability(events, consonants, own, other, cluster):
    def count(test):
        return sum(0.001 if e[1] == "#" else 1 for e in events if test(*e))

    phones = Counter()
    for _, side, seen in events:
        for phone in seen:
            phones[phone] += 0.001 if side == "#" else 1
    filled = count(lambda v, w, c: c)
    stop = (filled + 1) / (phones.total() + 2)
    spelt = math.prod((phones[p] + 1) / (phones.total() + consonants) * (1 - stop) for p in cluster)
    drawn = 0.9 * count(lambda v, w, c: c == cluster) / (filled + 1)
    drawn += (1 - 0.9 * filled / (filled + 1)) * spelt * stop / (1 - stop)
    full = (count(lambda v, w, c: v == own and c) + 1) / (count(lambda v, w, c: v == own) + 2)
    fractions = [
        (count(lambda *e: e == (own, other, cluster)), count(lambda *e: e[:2] == (own, other))),
        (count(lambda v, w, c: (v, c) == (own, cluster)), count(lambda v, w, c: v == own)),
        (full * drawn if cluster else 1 - full, 1),
    ]
    terms = [(weight, a / b) for weight, (a, b) in zip(WEIGHTS, fractions, strict=True) if b]
    return sum(weight * term for weight, term in terms) / sum(weight for weight, _ in terms)


def test_channel_machine_is_the_interpolated_model():
    lines = [line for line in LINES if "u" not in line]  # so that one nucleus is unseen
    sides = list(zip(*(pair for line in lines for pair in halves(line)), strict=True))
    consonants = len({*" ".join(lines).split()} - {*VOWELS, "."}) + 1

    def oracle(word, cuts):
        return -sum(
            math.log(channel_probability(events, consonants, *event))
            for pair in halves(dotted(word, cuts))
            for events, event in zip(sides, pair, strict=True)
        )

    words = [word for word in random_words(50, ["ʒ"]) if {*word} & {*VOWELS}]
    agrees(Syllabifier.train(lines, **SETTINGS["channel"]), oracle, words)


@pytest.mark.parametrize("name", ["channel", "em"])
def test_the_channel_costs_the_same_as_one_machine(name):
    model, words = trained(name), [[], ["p", "s"], *random_words(200, ["ʒ"])]
    whole = model.to_machine()
    assert len(model.decoder.machines) == 2
    assert model.total_costs(words) == pytest.approx(whole.total_costs(words), abs=1e-3)
    assert model.decode_many(words).costs == pytest.approx(whole.decode_many(words).costs, abs=1e-3)


def test_legality_takes_the_longest_onset_that_begins_a_word():
    legal = {(), *(next(halves(line))[1][2] for line in LINES)}
    for word in random_words(200, ["ʒ"]):
        nuclei = [at for at, phone in enumerate(word) if phone in VOWELS]
        cuts = [
            min(cut for cut in range(a + 1, b + 1) if tuple(word[cut:b]) in legal)
            for a, b in pairwise(nuclei)
        ]
        assert str(trained("legality").syllabify(word)) == dotted(word, cuts)


@each_method
def test_pynini_agrees(name):
    model, words = trained(name), random_words(25, ["ʒ", "ø"])
    native, referee = (model.syllabify_many(words, engine=e) for e in ("native", "openfst"))
    assert native.costs == pytest.approx(referee.costs, abs=1e-3)
    assert list(native.symbols) == list(referee.symbols)
    fst = model.to_fst()
    for line in LINES[::10]:
        word = pynini.accep(line.replace(" . ", " "), token_type=fst.input_symbols())
        best = pynini.shortestpath(word @ fst).string(fst.output_symbols())
        assert best == str(model.syllabify(line))


@each_method
def test_no_phone_is_lost(name):
    odd = ["ʒ", "ø", "n̩", "e\u0303", "ˈ", "˥", "<unk>", "<eps>", "<nucleus>", "#", "_", "[x]"]
    model, words = trained(name), [[], ["p", "s", "t"], ["ˈ"], *random_words(300, odd)]
    for word, found in zip(words, model.syllabify_many(words), strict=True):
        assert [symbol for symbol in found.symbols if symbol != "."] == word
        nuclei = [phone for phone in word if phone in (*VOWELS, "ø", "n̩", "e\u0303", "<nucleus>")]
        assert [s.nucleus for s in found.syllables] == (nuclei or [None] * bool(word))
        assert "ˈ . " not in str(found) or "˥" in word
        assert " . ˥" not in str(found)
        alone = model.syllabify(word)
        assert (alone, alone.syllables) == (found, found.syllables)
    ranked = model.syllabify_top_many(iter(words[:40]), 2)
    assert [r[0].cost for r in ranked] == pytest.approx(
        model.syllabify_many(words[:40]).costs, abs=1e-3
    )
    assert model.syllabify_top_many([], 2) == list(model.syllabify_many([])) == []


@each_method
def test_saved_and_pickled_models_answer_alike(name, tmp_path):
    model, words = trained(name), random_words(40, ["ʒ", "ø"])
    model.save(tmp_path / "m.wfst")
    for copy in load(tmp_path / "m.wfst"), pickle.loads(pickle.dumps(model)):
        assert list(copy.syllabify_many(words)) == list(model.syllabify_many(words))
        assert copy.info() == model.info()


@pytest.mark.parametrize("name", ["linear", "channel"])
def test_damaged_arrays_are_refused(name, tmp_path):
    trained(name).save(tmp_path / "m.wfst")
    facts, arrays = read_model(tmp_path / "m.wfst")
    for key, array in arrays.items():
        wild = np.full(array.shape, np.nan if array.dtype.kind == "f" else 10**6)
        for damaged in array[1:], wild:
            write_model(tmp_path / "bad.wfst", "syllables", facts, arrays | {key: damaged})
            with pytest.raises(Error, match="damaged"):
                load(tmp_path / "bad.wfst")


@pytest.mark.parametrize(
    ("method", "notation", "wanted"),
    [
        ("maximal-onset", "arpabet", "t r ae . n s f er . ih ng"),
        ("kahn", "arpabet", "EH1 K . S T R AH0"),
        ("kahn", "arpabet", "S IH1 NG . ER0"),
        ("kahn", "arpabet", "AE1 T . L AH0 S"),
        ("kahn", "ipa", "ə . ɡ r iː"),
        ("kahn", "ipa", "n eɪ . tʃ ɚ"),
        ("kahn", "sampa", "@ . p l aI"),
        ("sonority", "ipa", "a l . t r u . i s . m o"),
        ("sonority", "ipa", "b ʌ . t n̩"),
        ("sonority", "ipa", "a . pʰ ʁ ɛ̃"),
        ("sonority", "ipa", "b a ɪ̯ . ɐ n"),
        ("sonority", "ipa", "ɪ k . ˈ s t ɹ iː m"),
        ("sonority", "ipa", "ɪ k . ˈs t ɹ iː m"),
        ("sonority", "ipa", "b ə . n ˈ a . n ə"),
        ("sonority", "ipa", "b ə . n ˈa . n ə"),
        ("sonority", "ipa", "m a ˥˩ . a n ˧ . t a"),
        ("sonority", "sampa", "f E n s . t 6"),
    ],
)
def test_rules(method, notation, wanted):
    assert str(Syllabifier.by_rule(method, notation).syllabify(wanted)) == wanted


@pytest.mark.parametrize(
    ("notation", "split", "wanted"),
    [
        ("ipa", "ipa", "ˈ n eɪ . tʃ ə"),
        ("ipa", "ipa", "ˈ f aɪ . ə"),
        ("ipa", "ipa", "ˈ s iː . ɪ ŋ"),
        ("ipa", "ipa", "p a . i s"),
        ("sampa", "chars", 'k @ m . " p j u: . t @U'),
    ],
)
def test_unspaced_text(notation, split, wanted):
    text = wanted.replace(" ", "").replace(".", "")
    assert str(Syllabifier.by_rule(notation=notation).syllabify(text, split=split)) == wanted


def test_unspaced_text_is_cut_into_the_phones_that_a_model_knows():
    own = Syllabifier.train(["ts au . b ɐ", "k a . ts ə", "aa . l ə"])
    found = own.syllabify_many(["tsaubət", "sa", "aaa"], split="ipa")
    assert [*map(str, found)] == ["ts au . b ə t", "s a", "aa . a"]
    rng = random.Random(0)
    texts = ["".join(rng.choices("aautsɪg:", k=rng.randint(0, 9))) for _ in range(200)]
    alone = [own.syllabify(text, split="ipa") for text in texts]
    assert alone == list(own.syllabify_many(texts, split="ipa"))
    unspaced = Syllabifier.train(["ˈneɪ.tʃə", "ˈtʃaɪ.nə"], split="ipa")
    assert unspaced.info()["irregular"] == 0
    listed = Syllabifier.by_rule("legality", nuclei="a ɪ ei", onsets=["tʃ"], split="ipa")
    assert str(listed.syllabify("aɪtʃei", split="ipa")) == "a . ɪ . tʃ ei"
    assert str(Syllabifier.by_rule(nuclei="a: i").syllabify("ta:ti", split="ipa")) == "t a: . t i"


def test_a_list_of_onsets():
    model = Syllabifier.by_rule("legality", onsets=["t", "r", "t r"])
    assert [*map(str, model.syllabify_many(["a t r a", "ʃ l e p"]))] == ["a . t r a", "ʃ l e p"]
    with pytest.raises(Error, match="'a' is a nucleus"):
        Syllabifier.by_rule("legality", onsets=["t a"])


def test_wrong_arguments():
    model = trained("linear")
    for call in (
        lambda: Syllabifier.by_rule(notation="kirshenbaum"),
        lambda: model.syllabify(["p", 1]),
        lambda: model.syllabify(["p", ""]),
        lambda: model.syllabify("p a", split="letters"),
        lambda: model.syllabify("p a", engine="other"),
        lambda: model.syllabify_many("p a"),
        lambda: model.syllabify_top("p a", 0),
    ):
        with pytest.raises(Error):
            call()


@pytest.mark.parametrize(
    "wanted", ["AH0 . S T R EY1", "AH . S T R EY", "ah0 . s t r ey1", "B AH1 . T EN", "HH M"]
)
def test_the_packaged_model(wanted):
    model = Syllabifier.for_symbols(["AH0", "S", "XX"])
    assert model is Syllabifier.english()
    assert str(model.syllabify(wanted)) == wanted


@pytest.mark.parametrize("name", ["linear", "channel", "anchored"])
def test_learning_carries_over_to_new_words(name):
    wanted = ["k o . b ɾ e", "p a s . t o", "s o m . b ɾ a", "m a . ɾ e . a", "s a l . t a ɾ"]
    assert [*map(str, trained(name).syllabify_many(wanted))] == wanted


def test_unsupervised_training_ignores_boundaries():
    bare = Syllabifier.train([line.replace(".", "") for line in LINES], unsupervised=True)
    words = random_words(50)
    assert list(bare.syllabify_many(words)) == list(trained("anchored").syllabify_many(words))


def test_em_raises_the_likelihood_and_loses_to_the_default():
    model = Syllabifier.train(LINES, **SETTINGS["channel"], unsupervised=True)
    history = model.info()["log_likelihood"]
    assert history[0] < history[2] < history[-1]
    plain, cured = (
        score_syllables(LINES, m.syllabify_many(LINES)).word_accuracy
        for m in (model, trained("anchored"))
    )
    assert plain < 0.7 < 0.9 < cured


def test_held_out_weights_follow_the_evidence():
    """The richest table is trusted only if the other nucleus tells something."""
    rng = random.Random(0)

    def first_weight(onset):
        pairs = [rng.choices(range(5), k=2) for _ in range(400)]
        lines = [f"{VOWELS[a]} . {CONSONANTS[onset(a)]} {VOWELS[b]}" for a, b in pairs]
        return Syllabifier.train(lines, method="channel").info()["onset_weights"][0]

    assert first_weight(lambda a: a) > 0.95
    assert first_weight(lambda a: rng.randrange(12)) < 0.5


def test_nuclei_are_found_from_the_boundaries():
    code = str.maketrans("aeiou", "§°@5%")
    model = Syllabifier.train([line.translate(code) for line in LINES])
    assert model.info()["nuclei"] == sorted("§°@5%")


def test_it_composes_without_swaying_the_stage_before():
    table = pynini.SymbolTable()
    for symbol in ("<eps>", "c", "k", "a", "b", "l", "e"):
        table.add_symbol(symbol)
    pairs = [("c", "k"), *((symbol, symbol) for symbol in "able")]
    rule = pynini.string_map(pairs, input_token_type=table, output_token_type=table).closure()
    speller = Machine.from_fst(rule.set_input_symbols(table).set_output_symbols(table))
    assert str((speller @ trained("linear")).decode("c a b l e")) == "k a . b l e"
    assert np.abs(trained("linear").total_costs(random_words(50))).mean() < 4


def test_scores():
    gold = ["a . b a . k a", "", "t a", "a b . r a"]
    scores = score_syllables(gold, ["a b . a . k a", "t a", "a b . r a"])
    assert scores == pytest.approx((3, 2 / 3, 4 / 6, 1 / 2))
    assert score_syllables(["a . b a . k a"], ["a b a . k a"]).syllable_accuracy == 1 / 3
    with pytest.raises(Error, match="line 2: the phones differ"):
        score_syllables(["a", "b a"], ["a", "p a"])


@pytest.mark.parametrize(
    ("settings", "least"), [({}, 0.96), ({"method": "channel"}, 0.94), (SETTINGS["anchored"], 0.9)]
)
def test_german(corpora, settings, least):
    folder = corpora / "syllables"
    train, dev = (read_transcriptions(folder / f"de_mary.{p}") for p in ("train.tsv.gz", "dev.tsv"))
    model = Syllabifier.train(train, nuclei=read_nuclei(folder / "de_mary.nuclei.txt"), **settings)
    assert score_syllables(dev, model.syllabify_many(dev.phones)).word_accuracy > least
