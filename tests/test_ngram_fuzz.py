"""Damaged files give an answer or one line, and the array readers agree with plain ones."""

import math
import random
import re
from pathlib import Path

import pytest
from test_arpa import TIDY

from wfst_phon.core.errors import Error
from wfst_phon.formats.numbers import number
from wfst_phon.formats.srilm import read_map
from wfst_phon.ngram.model import NgramModel

FILES = {
    "m.arpa": TIDY,
    "map.txt": "12 12 0.5 é 2\né é\n1e5 1E5 1e5\nz\n</s> 12 1 *noevent* 3\n",
    "words.txt": "12\né 4\n## note\n<unk>\n",
    "counts.txt": "12\t3\n<s> 12\t2\n12 é </s>\t1\né\t1\n",
    "text.txt": "12 é z\n<s> é </s>\n\n1e5 12\n",
}
TAGGING = "-lm m.arpa -order 3 -keep-unk"
COMMANDS = {
    "m.arpa": [
        "score -m m.arpa text.txt",
        "srilm ngram -lm m.arpa -ppl text.txt -debug 2 -write-lm out",
        "srilm ngram -lm m.arpa -mix-lm m.arpa -renorm -prune 0.01 -write-lm out",
        f"srilm disambig {TAGGING} -map map.txt -text text.txt -scale",
        f"srilm hidden-ngram {TAGGING} -hidden-vocab words.txt -text text.txt -fb",
        "export m.arpa -o out.fst",
    ],
    "map.txt": [
        f"srilm disambig {TAGGING} -map map.txt -text text.txt -posteriors",
        f"srilm disambig {TAGGING} -map map.txt -text text.txt -logmap -nbest 2",
        f"srilm hidden-ngram {TAGGING} -text-map map.txt -force-event",
    ],
    "words.txt": [
        "train ngram text.txt --vocabulary words.txt -o out.arpa",
        f"srilm hidden-ngram {TAGGING} -hidden-vocab words.txt -text text.txt -totals",
    ],
    "counts.txt": [
        f"srilm ngram-count -read counts.txt -lm out -write out2 {method}"
        for method in ("", "-kndiscount -interpolate -unk", "-wbdiscount -prune 0.01")
    ],
    "text.txt": [
        "srilm ngram-count -text text.txt -lm out -no-sos -no-eos",
        f"srilm disambig {TAGGING} -map map.txt -text text.txt -escape 1 -tolower",
    ],
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\1\t\n\v\r\x1c #-.,0e9\\\xff\xc3"),
    *b"<s> </s> <unk> <UNK> <eps> -99 99 -inf nan 1e29 -1e29 1e999 1e-99 999999999999 0".split(),
    *(text.encode() for text in ("\ufeff", "\u00a0", "\u0301", "a-word-past-sixteen-bytes")),
    b"\\4-grams:\n",
    b"\\end\\\n",
]


def damaged(text, rng):
    parts = re.findall(rb"\S+|\s" if rng.random() < 0.7 else rb".*\n", text.encode())
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, piece = rng.randrange(len(parts) + 1), rng.choice(rng.choice([PIECES, parts or PIECES]))
        parts[at : at + rng.choice([0, 1, 1, 1, 2])] = rng.choice([[], [piece], [piece]])
    data = b"".join(parts)
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.05 else data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_damaged_files(name, cli, write, seeds=range(40)):
    for own, text in FILES.items():
        write(own, text)
    for seed in seeds:
        rng = random.Random(seed)
        write(name, damaged(FILES[name], rng))
        done = cli(*rng.choice(COMMANDS[name]).split())
        assert done.status in (0, 1)
        assert all(line.startswith("wfst-phon: ") for line in done.err.splitlines()), seed
        if Path("out").exists():
            NgramModel.read_arpa("out")
            Path("out").unlink()


def plain_candidates(word, fields):
    found, unpriced = {}, None
    for field in fields:
        is_spelling = field.lower() == word != word.upper() and field not in found
        if unpriced and not is_spelling and not math.isnan(value := number(field)):
            found[unpriced], unpriced = -math.log(value) if value else math.inf, None
        else:
            found[field], unpriced = 0.0, field
    return sorted(found.items())


def test_maps_match_a_plain_reader(write):
    rng, fields = (
        random.Random(0),
        ["a", "A", "b", "1", "0", "0,5", ".25", "1e5", "1E5", "1,000", ",", "3D"],
    )
    rows = [rng.choices(fields, k=rng.randint(1, 8)) for _ in range(2000)]
    words, (options, costs) = read_map(write("map.txt", "\n".join(map(" ".join, rows))))
    expected = [plain_candidates(word, rest) for word, *rest in rows]
    assert words == [row[0] for row in rows]
    assert list(options) == [[name for name, _ in row] for row in expected]
    assert costs == pytest.approx([cost for row in expected for _, cost in row])


def test_words_of_every_length_and_numbers_of_every_form(write, tmp_path):
    rng = random.Random(0)
    words = {"".join(rng.choices("aaaaaaé\1!", k=rng.randint(1, 26))) for _ in range(3000)}
    forms = [f"{{:.{digits}{kind}}}" for digits in range(20) for kind in "fe"]
    logs = {word: rng.choice(forms).format(-(10 ** rng.uniform(-4, 1.5))) for word in sorted(words)}
    ones, twos = ("".join(f"{v} {s}{w}\n" for w, v in logs.items()) for s in ("", "<s> "))
    text = f"\\data\\\n\\1-grams:\n0 <s>\n0 </s>\n{ones}\\2-grams:\n{twos}\\end\\\n"
    model = NgramModel.read_arpa(write("m.arpa", text))
    model.write_arpa(tmp_path / "copy.arpa")
    lines = [*logs, *(f"{word}a" for word in logs)]
    expected = [-float(logs.get(line, -100)) * math.log(10) for line in lines]
    for own in (model, NgramModel.read_arpa(tmp_path / "copy.arpa")):
        assert own.score_many(lines) == pytest.approx(expected, rel=1e-6)
        assert [*map(own.score, lines)] == pytest.approx(expected, rel=1e-6)


def test_one_sentence_and_a_batch_agree_on_odd_text():
    rng = random.Random(0)
    model = NgramModel.train(["é long-enough-word b", "b é", ["b b"]])
    parts = [*"é bb \t\r\u00a0\x1c\0\ud800", "e\u0301", "long-enough-word", " <s> ", " </s> "]
    lines = ["".join(rng.choices(parts, k=rng.randrange(7))) for _ in range(1200)]
    expected = pytest.approx([model.score_many([line])[0] for line in lines])
    assert [*map(model.score, lines)] == expected
    assert [model.score(line.split()) for line in lines] == expected
    assert model.score_many(lines) == expected
    assert model.score_many(iter(lines * 30), jobs=2)[-1200:] == expected
    assert model.score(["b b"]) == model.score_many([["b b"]])[0] != model.score("b b")
    for wrong in ([1], [""], None):
        with pytest.raises(Error):
            model.score(wrong)
