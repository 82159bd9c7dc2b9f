"""Tokenising, spacing and scoring, which need no model."""

import numpy as np
import pytest

from wfst_phon.core.errors import Error
from wfst_phon.restore.characters import with_capitals
from wfst_phon.restore.evaluation import score_case, score_punctuation
from wfst_phon.restore.layout import written
from wfst_phon.restore.tokens import Orthography, chunked

PLAIN = Orthography()


@pytest.mark.parametrize(
    ("raw", "tokens"),
    [
        ('"Well," he said (twice).', '" Well , " he said ( twice ) .'),
        ("Mr. Lee's U.S. trip: $3.50, 10:30...", "Mr. Lee's U.S. trip : $ 3.50 , 10:30 ..."),
        ("see https://a.org/b?c=d--e, ok?!", "see https://a.org/b?c=d--e , ok ? !"),
        ("[noise], <unk> -3 .5 @ann", "[noise] , <unk> -3 .5 @ann"),
        ("well--yes—no", "well -- yes — no"),
        ("👨‍👩‍👧! यह है। cafe\u0301.", "👨‍👩‍👧 ! यह है । cafe\u0301 ."),
    ],
)
def test_raw_text_is_cut_and_joined_without_loss(raw, tokens):
    found = PLAIN.tokenize([raw, "", raw])
    assert list(found.batch) == [tokens.split(), [], tokens.split()]
    assert written(found, False) == f"{raw}\n\n{raw}\n"


@pytest.mark.parametrize(
    ("given", "spaced"),
    [
        ('" well , " he said ( twice ) .', '"well," he said (twice).'),
        ("¿ qué ? 5 % ...", "¿qué? 5%..."),
        ('a 5 " nail :) , ok', 'a 5 " nail :), ok'),
        ("你好 。 再见", "你好。再见"),
    ],
)
def test_tokenised_text_is_spaced_as_people_write(given, spaced):
    assert written(PLAIN.tokenize([given]), False) == f"{spaced}\n"


def test_habits_are_learned():
    text = ["Vous partez ? Oui, Mme. Roy part. Voir chap. deux. Il part."] * 9
    french, tokenized = Orthography.learn(chunked(text))
    assert (french.apart, tokenized, french.unspaced) == ("?", False, False)
    assert french.abbreviations - PLAIN.abbreviations == {"chap", "mme"}
    assert Orthography.learn(chunked(["Oui , merci ."]))[1]
    chinese, _ = Orthography.learn(chunked(["今天天气很好，我们去公园。"]))
    assert chinese.tokenize(["很好，ok"]).batch[0] == ["很", "好", "，", "ok"]


@pytest.mark.parametrize(
    ("given", "added", "marked"),
    [
        ('a (b) "c" $5 😀 u.s.\nd', "111122", 'a, (b), "c", $5, 😀 u.s.\nd.'),
        ('"a b" (c d) e "f" g (h)', "02020202", '"a b." (c d.) e "f". g (h).'),
        ('" a " (b) c :)', "222", '"a". (b). c. :)'),
    ],
)
def test_a_mark_follows_what_clings_to_its_word_within_a_sentence(given, added, marked):
    tokens = PLAIN.with_marks(PLAIN.tokenize(given.split("\n")), ",.")
    assert written(tokens, False, np.array([*map(int, added)], np.uint8), 2) == f"{marked}\n"


@pytest.mark.parametrize(
    ("token", "spelling", "cased"),
    [
        ("o’brien", "O'Brien", "O’Brien"),
        ("e\u0301cole", "École", "E\u0301cole"),
        ("straße", "STRAẞE", "STRAßE"),
        ("i\u0307zmir", "İzmir", "İzmir"),
        ("izmir", "İzmir", "İzmir"),
        ("οδός", "ΟΔΌΣ", "ΟΔΌΣ"),
        ("mr", "Mr.", "Mr"),
    ],
)
def test_capitals_go_onto_the_users_characters(token, spelling, cased):
    assert with_capitals(token, spelling) == cased


def test_punctuation_scores_by_hand():
    gold = [", Yes , sir ; go ? !", "Mr. Lee came ."]
    for system in (["yes , sir , go ! mr. lee came ?"], ["Yes, sir, go!", "Mr. Lee came?"]):
        scores = score_punctuation(gold, system)
        assert scores.words == 6
        assert scores.overall == pytest.approx((3, 2 / 4, 2 / 3, 4 / 7))
        assert scores.marks[","] == pytest.approx((1, 1 / 2, 1, 2 / 3))
        assert scores.marks["."].recall == 0


def test_case_scores_by_hand():
    for system in ("Tom met Nasa Staff .", "Tom met Nasa Staff."):
        scores = score_case(["Tom met NASA staff ."], [system])
        assert scores == pytest.approx((5, 3 / 5, 1 / 3, 1 / 2, 2 / 5))


@pytest.mark.parametrize("score", [score_case, score_punctuation])
def test_other_words_are_refused(score):
    with pytest.raises(Error, match="'c' in line 2 where the output has 'x' in line 1"):
        score(["a b", "c"], ["a b x"])
    with pytest.raises(Error, match="output has ended"):
        score(["a b"], ["a"])
