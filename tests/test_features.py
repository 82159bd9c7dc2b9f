import pytest

from wfst_phon.core.errors import Error
from wfst_phon.phonetics.features import FeatureTable, guess_notation, read_features
from wfst_phon.phonetics.notations import mapping, resource, to_ipa

IPA = FeatureTable()


def signature(table, symbol):
    return frozenset(table.get(symbol).items())


def test_distinct_phones_have_distinct_features():
    letters = [row[0] for row in resource("phones")[1:]]
    marks = ["", "ː", "ʰ", "ʲ", "\u0303", "\u0325", "\u032a", "\u0329", "\u031e", "ʷː", "\u0323"]
    phones = [letter + mark for letter in letters for mark in marks]
    phones += ["t͡s", "t͡ʃ", "d͡ʒ", "k͡p", "aɪ", "aʊ", "ɪ̯a", "ⁿd", "ˈa", "ˌa", "⁵⁵", "³⁵", "ɚ", "ɝ"]
    assert len({signature(IPA, phone) for phone in phones}) == len(phones)


def test_every_arpabet_and_timit_symbol_is_a_distinct_phone():
    table, symbols = FeatureTable("arpabet"), mapping("arpabet")
    assert len({signature(table, symbol.lower()) for symbol in symbols}) == len(symbols)


@pytest.mark.parametrize(
    ("one", "other"), [("g", "ɡ"), ("a:", "aː"), ("ʧ", "t͜ʃ"), ("ç", "c\u0327"), ("ẽ", "e\u0303")]
)
def test_spellings_of_one_phone_agree(one, other):
    assert signature(IPA, one) == signature(IPA, other)


def test_features_follow_the_chart():
    assert IPA.get("ð") == {"voice": "voiced", "place": "dental", "manner": "fricative"}
    assert IPA.get("t̪ʰ")["place"] == "dental"
    assert IPA.get("d̥")["voice"] == "voiceless"
    assert [IPA.manner(p) for p in ("t͡s", "j", "aɪ", "+")] == ["affricate", "glide", "vowel", None]
    assert [IPA.is_syllabic(p) for p in ("a", "n̩", "ɪ̯a", "ɪ̯", "n")] == [True] * 3 + [False] * 2
    assert IPA.manner("ɪ̯") == "vowel"


def test_other_notations_are_read_as_ipa():
    assert [to_ipa(s, "arpabet") for s in ("AH0", "ah1", "tcl", "zz")] == ["ə", "ˈʌ", "t̚", None]
    assert [to_ipa(s, "sampa") for s in ("t_h", "2:", "r\\`", "E1")] == ["tʰ", "øː", "ɻ", "ˈɛ"]
    assert FeatureTable("sampa").is_syllabic("n=")
    assert not FeatureTable("sampa").is_syllabic("6^")


@pytest.mark.parametrize(
    ("symbols", "notation"),
    [
        ("p t k a i", "ipa"),
        ("ʃ ə tʰ", "ipa"),
        ("t iy", "arpabet"),
        ("K AE1 T", "arpabet"),
        ("tcl t ix", "arpabet"),
        ("S t a: @ 6^", "sampa"),
        ("क ख ग", None),
    ],
)
def test_the_notation_is_recognised(symbols, notation):
    assert guess_notation(symbols.split()) == notation


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_a_users_table_adds_and_replaces(tmp_path, separator):
    text = "\ufeffPhone\tManner\tplace\r\n\r\n§\tvowel\t\r\nr\ttap \tuvular\r\n"
    (tmp_path / "t").write_bytes(text.replace("\t", separator).encode())
    table = FeatureTable("ipa", read_features(tmp_path / "t"))
    assert table.is_syllabic("§1")
    assert table.get("r") == {"manner": "tap", "place": "uvular"}
    assert table.manner("s") == "fricative"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a header row"),
        ("My phones\nphone\tvoice\na\t+\n", "line 1: .*title"),
        ("a\tvoiced\nb\tvoiced\n", "line 1: expected a header"),
        ("phone\tvoice\na\t+\t-\n", "line 2: expected one phone"),
        ("phone\tvoice\na\t+\na\t-\n", "line 3: 'a' already"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(Error, match=message):
        read_features(tmp_path / "t")
