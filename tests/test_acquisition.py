"""Lexical acquisition: its kernels against slow arithmetic, and the whole on samples."""

import itertools
import json
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from conftest import DATA

import wfst_phon as wp
from wfst_phon.acquisition import merging, sampler, segmentation
from wfst_phon.acquisition.corpus import Corpus
from wfst_phon.acquisition.evaluation import read_labelled, score_acquisition
from wfst_phon.acquisition.learning import acquire
from wfst_phon.acquisition.utterances import Utterances
from wfst_phon.core.batch import Batch

TALK, GOLD = DATA / "talk.txt", DATA / "talk.gold.tsv"


@cache
def learned(**options):
    return acquire(Utterances.read(TALK), **options)


def scores(found, gold=GOLD):
    return score_acquisition(*read_labelled(gold), found.surface, found.intended)


def cuts_of(text):
    for marks in itertools.product(["", " "], repeat=len(text) - 1):
        yield "".join(a + b for a, b in zip(text, [*marks, ""], strict=True)).split()


@pytest.mark.parametrize(("name", "power"), [("bigram", 1.0), ("bigram", 0.6), ("unigram", 1.0)])
def test_boundaries_are_drawn_by_their_probability(name, power):
    texts = ["ab", "ab", "a", "b", "aba", "ba", "abab", "aab", "abab"]
    model = segmentation.SEGMENTERS[name]._replace(bigrams=sampler.Prior(0.3, 2))
    model = model._replace(unigrams=sampler.Prior(0.2, 3)) if model.in_context else model
    stretches = segmentation.Stretches.of(Batch.of(texts, "chars"))
    state, spans, stop = stretches.chain(model), stretches.spans, 0.4
    spelling, nuclei = np.array([[0, 7, 3], [3, 2, 5], [4, 5, 1]]) / 10, np.array([0, 1, 0.5])
    scratch = np.empty((5, 20)), np.empty((5, 20)), np.empty((5, 2))
    sampler.resegment(state, spans[:-1], spelling, nuclei, stop, 1.0, 0, *scratch)

    r, edge, start = state.bigrams, stretches.kinds, spans[-1, 0]
    tables = [(r.key[t] >> 32, r.key[t] & 0xFFFFFFFF, r.size[t]) for t in np.flatnonzero(r.size)]
    served = Counter(dish for _, dish, _ in tables)

    def chance(context, word, base):
        discount, strength = model.unigrams
        fresh = (strength + discount * len(served)) * base
        unigram = (max(served[word] - discount, 0) + fresh) / (len(tables) + strength)
        here = [(dish, size) for c, dish, size in tables if c == context]
        own = sum(size - 0.3 for dish, size in here if dish == word)
        return (own + (2 + 0.3 * len(here)) * unigram) / (sum(size for _, size in here) + 2)

    expected = {}
    for words in cuts_of(texts[-1]):
        place, context, weight = start, edge, 1
        for word in words:
            place, ids = place + len(word), [0, *(" ab".index(phone) for phone in word), 0]
            base = (1 - stop) * spelling[ids[:-1], ids[1:]].prod() * nuclei[ids].max()
            number = stretches.words[place - 1, len(word) - 1]
            weight *= chance(context, number, base)
            context = number if model.in_context else edge
        expected[tuple(map(len, words))] = (weight * chance(context, edge, stop)) ** power

    drawn = Counter()
    for seed in range(6000):
        sampler.resegment(state, spans[-1:], spelling, nuclei, stop, power, seed, *scratch)
        drawn[tuple(filter(None, state.lengths[start:].tolist()))] += 1 / 6000
    total = sum(expected.values())
    assert drawn == pytest.approx({k: v / total for k, v in expected.items()}, abs=0.02)


def test_delta_equals_its_definition():
    corpus = Corpus(Utterances.read(TALK), None, 1)
    channel = corpus.channel(corpus.said, 1, iterations=0)
    merger = merging.Merger(corpus, corpus.candidates(channel, corpus.said), True)
    text = corpus.text.tolist()
    bigrams = set(itertools.pairwise(text))

    def fit(words, side):
        near = Counter(text[n + side] for n, word in enumerate(text) if word in words)
        backoff = Counter(pair[side > 0] for pair in bigrams)
        reserve = sum(min(count, 2) for count in near.values())
        return sum(
            n * math.log((max(n - 2, 0) + backoff[w] / len(bigrams) * reserve) / near.total())
            for w, n in near.items()
        )

    for u in range(0, corpus.edge, 5):
        targets = [v for v in merger.candidates.words[u].tolist() if v != u][:3]
        for v, delta in zip(targets, merger.deltas(u, targets), strict=True):
            n_u, n_v = text.count(u), text.count(v)
            own, other = (
                channel.distance(corpus.forms[x], corpus.forms[u], sum=True) for x in (u, v)
            )
            share = (n_u + 2) / (n_u + n_v + 4)
            expected = merger.weight * n_u * (own - other)
            expected -= n_u * math.log(share) + n_v * math.log(1 - share)
            expected += sum(fit({u, v}, s) - fit({u}, s) - fit({v}, s) for s in (-1, 1))
            assert delta == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_the_best_of_every_mapping(seed):
    rng = np.random.default_rng(seed)
    cuts = list(cuts_of("abab"))
    gold, system = ([cuts[n] for n in rng.integers(4, 8, 6)] for _ in range(2))
    truth, labels = ([[*rng.choice([*"wxyz"], len(u))] for u in side] for side in (gold, system))

    def tokens(side, names):
        ends = [list(itertools.accumulate(map(len, words), initial=0)) for words in side]
        spans = ((n, *span) for n, row in enumerate(ends) for span in itertools.pairwise(row))
        return dict(zip(spans, map(str, itertools.chain(*names)), strict=True))

    right, found = tokens(gold, truth), tokens(system, labels)
    shared = Counter((right[span], found[span]) for span in right if span in found)
    maps = [[*zip("wxyz", order, strict=True)] for order in itertools.permutations("wxyz")]
    agreed, mapped = max((sum(shared[p] for p in m), sum(p in shared for p in m)) for m in maps)
    inner = [{(n, start) for n, start, _ in side if start} for side in (right, found)]
    total, words = len(right) + len(found), len({*right.values()}) + len({*found.values()})
    sides = [Utterances.of(side, "chars") for side in (gold, truth, system, labels)]
    assert score_acquisition(*sides)[:4] == pytest.approx(
        [
            2 * agreed / total,
            2 * mapped / words,
            2 * shared.total() / total,
            2 * len(inner[0] & inner[1]) / sum(map(len, inner)),
        ]
    )


@pytest.mark.parametrize("method", ["sampling", "paper"])
def test_variants_are_merged(method):
    found = scores(learned(method=method))
    assert found.token_f > found.baseline_token_f + 0.03
    assert found.lexicon_f > found.baseline_lexicon_f + 0.03


def test_only_contexts_keep_a_rare_similar_word_apart():
    speech = ["b u m || p a t a"] * 300 + ["s i || b a t a || l u"] * 4
    assert list(acquire(speech, method="paper", rounds=1).intended)[-1][1] == "b a t a"
    assert list(acquire(speech, method="unigram", rounds=1).intended)[-1][1] == "p a t a"


@pytest.mark.parametrize("segment", [True, "bigram", "unigram"])
def test_segmenting_keeps_the_phones_and_finds_words(segment):
    assert scores(learned(segment=segment, rounds=1)).boundary_f > 0.6


def test_a_seed_fixes_the_result_whatever_the_jobs_and_given_boundaries():
    unbroken = TALK.read_text("utf-8").replace("||", "").splitlines()
    other = acquire(unbroken, segment=True, rounds=1, jobs=1)
    assert list(other.intended) == list(learned(segment=True, rounds=1).intended)


def test_the_decoder_prices_words_by_the_channel_and_the_bigram():
    found = learned()
    assert sum(sum(word.variants.values()) for word in found.lexicon) == len(found.surface.words)
    said = ["f aɪ n t", "ð ə", "s p u m"]
    best = found.decoder().decode(" || ".join(said))
    assert list(best.output) == ["f_aɪ_n_d", "ð_ə", "s_p_u_n"]
    cost = found.bigram.score(best.output)
    for name, form in zip(best.output, said, strict=True):
        (word,) = (word for word in found.lexicon if word.name == name)
        total = sum(word.variants.values())
        through = math.exp(-found.channel.distance(word.form, form)) * 0.75 * len(word.variants)
        cost -= math.log(max(word.variants.get(form, 0) - 0.75, through) / total)
    assert best.cost == pytest.approx(cost, abs=1e-3)
    by_pynini = found.decoder().decode(" ".join(said), engine="openfst")
    assert (by_pynini.output, by_pynini.cost) == (best.output, pytest.approx(cost, abs=1e-3))


def test_the_decoder_backs_off_as_the_bigram_does():
    found, rng = learned(), np.random.default_rng(0)
    words = [found.lexicon[n] for n in rng.integers(len(found.lexicon), size=60)]
    lines = [words[n : n + 3] for n in range(0, 60, 3)]
    decoder = found.decoder()
    spoken = decoder.decode_many(" || ".join(w.form for w in line) for line in lines)
    alone = {w.name: decoder.decode(w.form) for w in words}
    checked = 0
    for line, best in zip(lines, spoken, strict=True):
        names = [word.name for word in line]
        if [*best.output] == names == [name for n in names for name in alone[n].output]:
            sounds = sum(alone[name].cost - found.bigram.score([name]) for name in names)
            assert best.cost == pytest.approx(sounds + found.bigram.score(names), abs=1e-3)
            checked += 1
    assert checked > 10


@pytest.mark.parametrize("more", [[], ["--segment"], ["--method", "paper"]])
def test_tiny_and_odd_input(cli, more):
    assert cli("acquire", *more, text="a\n").rows == [["a", "a"]]
    done = cli("acquire", *more, text="\ufeffẽ § ||\r\n\r\n|| e\u0303 § || || t\r\n")
    said = [row[0].replace(" ||", "") for row in done.rows]
    assert said == ["ẽ §", "", "e\u0303 § t"]
    assert done.err.count("no features for §") == 1


def test_the_commands(cli, write):
    stale = write("kept/round-03.tsv", "from a longer run")
    assert cli("acquire", TALK, "--rounds", 2, "--save", "kept", "-o", "out") == (0, "", "")
    assert not stale.exists()
    rounds = [f"kept/round-0{n}.tsv" for n in range(3)]
    found = dict(cli("evaluate", "acquisition", GOLD, *rounds, "--picture", "scores.svg").rows)
    assert float(found["upper_token_f"]) >= float(found["token_f"]) > 80
    lines = GOLD.read_text("utf-8").replace(" ||", "").splitlines()
    words = write("words", "\n".join(line.split("\t")[1] for line in lines))
    assert dict(cli("evaluate", "acquisition", words, "out").rows) == found
    assert (
        wp.Recognizer.train(wp.read_pairs("kept/lexicon.tsv", words=True)).recognize("ʃ u") == "ʃ_u"
    )
    assert cli("decode", "-m", "kept/decoder.wfst", text="d ə ʃ u\n").out == "ð_ə ʃ_u\n"
    record = cli("acquire", "--split", "chars", "--format", "jsonl", text="ab k\n").out
    assert json.loads(record)["surface"] == ["a b", "k"]


def test_refusals(cli, write):
    cli("acquire", text="\n").refused("standard input", "phones")
    cli("acquire", GOLD).refused("line 1", "one column")
    cli("acquire", text="a\n" + "a " * 101).refused("line 2", "--segment")
    gold = write("gold", "a || b\tx || y\nc\tz\n")
    for text, fault in [
        ("a || b\tx || y\n", "2 utterances"),
        ("a || b\tx || y\nd\tz\n", "line 2: the phones differ"),
        ("a || b\tx\nc\tz\n", "line 1: 1 words for 2 tokens"),
    ]:
        cli("evaluate", "acquisition", gold, text=text).refused(fault)


def test_real_speech(corpora):
    said, meant = (
        (corpora / "variation" / name).read_text().splitlines()[:1500]
        for name in ("br-surface-8000.txt", "br-text.txt")
    )
    found = acquire(said)
    result = score_acquisition(said, map(str.split, meant), found.surface, found.intended)
    assert result.token_f > 0.8
    assert result.lexicon_f > 0.78


def test_a_users_own_lexicon_is_not_replaced(cli, write):
    own = write("project/lexicon.tsv", "cat\tk æ t\n")
    cli("acquire", "--save", own.parent, text="k æ t\n").refused("lexicon.tsv", "another folder")
