"""The `srilm` commands against recorded outputs of SRILM and KenLM."""

import gzip
import math
from pathlib import Path

import pytest
from ngram_oracles import arpa_entries

RECIPE = "-unk -kndiscount1 -kndiscount2 -kndiscount3"
MODELS = {
    "punct.kn": RECIPE,
    "punct.kn-interp": f"{RECIPE} -interpolate",
    "case.kn": RECIPE,
    "case.kn-interp": f"{RECIPE} -interpolate",
    "case.kn-interp-nocut": f"{RECIPE} -interpolate -gt3min 1",
    "case.gt": "",
    "case.gt-unk": "-unk",
    "case.gt-unk-pruned": "-unk -prune 1e-5",
    "case.wb": "-unk -wbdiscount",
    "case.wb-interp": "-unk -wbdiscount -interpolate",
    "case.ukn": "-unk -ukndiscount",
    "case.kn4-interp": "-order 4 -unk -kndiscount -interpolate",
}
HIDDEN = "hidden-ngram -text punct.test.txt -lm punct.kn.arpa.gz -hidden-vocab punct.txt -keep-unk"
DISAMBIG = "disambig -lm case.kn.arpa.gz -order 3 -map Map.txt -text case.test.txt -keep-unk"
MODES = {
    "viterbi": "",
    "fb": "-fb",
    "posteriors": "-fb -posteriors",
    "viterbi-totals": "-totals",
    "fb-totals": "-fb -totals",
}
OUTPUTS = {
    **{f"hidden.{name}": f"{HIDDEN} {flags}" for name, flags in MODES.items()},
    **{f"disambig.{name}": f"{DISAMBIG} {flags}" for name, flags in MODES.items()},
    "hidden.nbest": f"{HIDDEN} -nbest 3",
    "hidden.interp-viterbi": f"{HIDDEN} -lm punct.kn-interp.arpa.gz",
    "disambig.probs-viterbi": f"{DISAMBIG} -map Map.probs.txt",
    **{
        f"ppl.{name}": f"ngram -order 4 -lm case.{name}.arpa.gz -ppl gold.txt "
        f"-debug {2 if name in ('kn', 'gt') else 1}"
        for name in ["lmplz", *(name[5:] for name in MODELS if name.startswith("case"))]
    },
}


@pytest.fixture
def srilm(cli, corpora):
    for path in (corpora / "srilm").iterdir():
        Path(path.name).symlink_to(path)

    def run(line):
        done = cli("srilm", *line.split())
        assert done.status == 0, done.err
        return done.out

    return run


def assert_same_model(text, name):
    ours, theirs = (
        arpa_entries(text),
        arpa_entries(gzip.decompress(Path(name).read_bytes()).decode()),
    )
    assert ours.keys() == theirs.keys()
    del ours["<s>",]  # KenLM writes 0 for it
    assert max(math.dist(values, theirs[ngram]) for ngram, values in ours.items()) < 1e-4


@pytest.mark.parametrize("name", MODELS)
def test_estimates(srilm, name):
    text = srilm(f"ngram-count -text {name.split('.')[0]}.train.txt -lm - {MODELS[name]}")
    assert_same_model(text, f"{name}.arpa.gz")


def test_the_native_default_is_kenlms(srilm, cli):
    text = cli("train", "ngram", "case.train.bare.txt", "-o", "-").out
    assert_same_model(text, "case.lmplz.arpa.gz")


def test_pruning_a_file(srilm):
    text = srilm("ngram -unk -lm case.gt-unk.arpa.gz -prune 1e-5 -write-lm -")
    assert_same_model(text, "case.gt-unk-pruned.arpa.gz")


def test_counts(srilm):
    expected = gzip.decompress(Path("case.counts.gz").read_bytes()).decode()
    assert srilm("ngram-count -text case.train.txt -sort -write -") == expected
    assert_same_model(srilm(f"ngram-count -read case.counts.gz -lm - {RECIPE}"), "case.kn.arpa.gz")


def same_line(ours, theirs):
    def same(a, b):
        try:
            return a == b or math.isclose(float(a), float(b), rel_tol=2e-5, abs_tol=1e-4)
        except ValueError:
            return False

    ours, theirs = ours.split(" "), theirs.split(" ")
    return len(ours) == len(theirs) and all(map(same, ours, theirs))


@pytest.mark.parametrize("name", OUTPUTS)
def test_outputs(srilm, name):
    expected = Path(f"{name}.out").read_text("utf-8").splitlines()
    lines = zip(srilm(OUTPUTS[name]).splitlines(), expected, strict=True)
    assert [(ours, theirs) for ours, theirs in lines if not same_line(ours, theirs)] == []


def test_tagged_input_gives_the_same_words(srilm):
    assert (
        srilm(f"{DISAMBIG} -fb -text case.test.tagged.txt") == Path("disambig.fb.out").read_text()
    )
