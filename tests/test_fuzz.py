"""Damaged files are refused in one line, or are harmless.

For a long run, set WFST_PHON_FUZZ to a number of trials, with NUMBA_BOUNDSCHECK=1 and a
NUMBA_CACHE_DIR of its own, so that an index out of range shows.
"""

import copy
import os
import random
from functools import cache
from pathlib import Path

import numpy as np
import pynini
import pytest
import pywrapfst
from conftest import DATA, ROOT
from oracles import trained
from test_timed_files import FORMATS

import wfst_phon as wp
from wfst_phon.core.model_file import read_model, write_model

TRIALS = int(os.environ.get("WFST_PHON_FUZZ", "24"))
RELEASED = ROOT / "tests/released"

# Each kind's own command, and a line that it reads.
COMMANDS = {
    "channel": ("align", "k æ t\tk æ z"),
    "edit": ("align", "c a t z\tk æ t"),
    "g2p": ("pronounce", "cat"),
    "lexicon": ("decode", "k æ t"),
    "machine": ("decode", "k æ t k æ t"),
    "ngram": ("score", "Where is it ?"),
    "pipeline": ("decode", "k æ t"),
    "punctuation": ("punctuate", "where is anna"),
    "recognizer": ("recognize", "k æ ʔ"),
    "syllables": ("syllabify", "k a s t r a"),
    "truecase": ("truecase", "where is anna"),
}
ANY_MODEL = ["info bad", "decode -m bad --costs", "decode -m bad --top 2", "export bad -o x.fst"]
OTHER_SHAPES = {
    "edit with a mixture": lambda: trained("mixture with history"),
    "edit with windows": lambda: wp.EditModel.train([("c a t", "k a")], method="perma", context=1),
    "syllables in tables": lambda: wp.Syllabifier.train(["k a s . t r a"], method="channel"),
    "machine with failure arcs": lambda: wp.Machine(wp.load(RELEASED / "ngram.1.wfst").to_arrays()),
}
NUMBERS = [0, 1, -1, 2, 7, 255, -5, 2**15, 2**31 - 1, 2**31, 2**62, 0.5, 1e30, np.inf, np.nan]
VALUES = [*NUMBERS, None, True, "", "x", " ", [], [0], [""], [[]], {}, {"x": 1}]
PIECES = [
    *b'\0\1\x7f\x80\xff\t\n\r ",;|#%_-.:<0',
    *"-1 1e999 nan Infinity 99999999999999999999 2147483647 1,000 <eps> ٣ ²".encode().split(),
]


def damaged_bytes(rng, whole):
    data = bytearray(whole)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, piece = rng.randrange(len(data) + 1), rng.choice(PIECES)
        piece = bytes([piece]) if isinstance(piece, int) else piece
        size, other = rng.randrange(1, 30), rng.randrange(len(whole))
        over = (len(piece), piece)
        cut, new = rng.choice(
            [over, over, over, (0, piece), (size, b""), (len(data), b""), (0, whole[other:][:size])]
        )
        data[at : at + cut] = new
    return bytes(data)


def damaged_array(rng, array):
    if array.size == 0 or rng.random() < 0.3:
        row, plain = array.reshape(-1), array.dtype.names is None
        other = rng.choice(["i1", "u8", ">i4", "f8", "?", "U2"] if plain else ["V16"])
        cast = array.astype(other) if plain else array.view(other)
        shapes = row[:-1], row[:0], row[::-1], np.tile(row, 2), array[None], array.T
        return rng.choice([*shapes, np.zeros((), array.dtype), cast])
    array = array.copy()
    part = array[rng.choice(array.dtype.names)] if array.dtype.names else array
    at = rng.choice([0, -1, *(rng.randrange(part.size) for _ in range(4))])
    part.flat[at] = np.array(rng.choice([*NUMBERS, part.max().item() + 1])).astype(part.dtype)
    return array


def damaged_facts(rng, facts):
    if not (facts and isinstance(facts, dict | list)) or rng.random() < 0.1:
        return rng.choice(VALUES)
    facts = copy.copy(facts)
    key = rng.choice([*facts] if isinstance(facts, dict) else range(len(facts)))
    if rng.random() < 0.15:
        del facts[key]
    else:
        facts[key] = damaged_facts(rng, facts[key])
    return facts


@cache
def contents(name):
    if name in OTHER_SHAPES:
        return OTHER_SHAPES[name]().to_saved()
    manifest, arrays = read_model(RELEASED / f"{name}.1.wfst")
    return {k: v for k, v in manifest.items() if k not in ("kind", "format_version")}, arrays


def tampered_model(name, rng):
    """Its checksums are right, as if a faulty program had written it."""
    kind, (facts, arrays) = name.split()[0], contents(name)
    key = rng.choice([*facts, *arrays])
    with np.errstate(all="ignore"):
        if key in facts and (key not in arrays or rng.random() < 0.5):
            facts = facts | {key: damaged_facts(rng, facts[key])}
        else:
            arrays = arrays | {key: damaged_array(rng, arrays[key])}
    write_model("bad", kind, facts, arrays)
    command, line = COMMANDS[kind]
    other = rng.choice(ANY_MODEL).split()
    return [((command, "-m", "bad"), line), (other, line.split("\t")[0])]


@cache
def machines():
    fst = trained("joint").to_fst()
    with pynini.Far("whole.far", "w") as archive:
        archive["A"], archive["B"] = pynini.cross("a", "b"), pynini.accep("a b")
    return {
        "vector.fst": fst.write_to_string(),
        "const.fst": pywrapfst.convert(fst, "const").write_to_string(),
        "log64.fst": pynini.accep("a b", arc_type="log64").write_to_string(),
        "bytes.fst": pynini.cross("a b", "é").closure().write_to_string(),
        "two.far": Path("whole.far").read_bytes(),
    }


TEXT_MACHINE = "0 1 1 2 0.5\n1 1 2 0 1\n1 2 2 1\n2 0.25\n"
# A file, and a command that reads it.
FILES = {
    **dict.fromkeys(["vector.fst", "const.fst", "log64.fst", "bytes.fst"], (None, "decode -m {}")),
    "two.far": (None, "decode -m {},key=B"),
    "names.txt": ("0 1 a x 0.5\n1 1 b <eps>\n1 0.25\n", "decode -m {}"),
    "numbers.txt": ("0 1 97 98 0.5\n1 1 32 0 1\n1 1 98 97\n1 0.25\n", "decode -m {}"),
    "whole.isyms": ("<eps> 0\na 1\nb 2\n", "decode -m whole.txt"),
    "plain.cst": ("% costs\na\tb\t0.3\n_\tb\t1,5\ndefault\t2\n", "find --lexicon words -m {}"),
    "windows.cst": ("# a b\tb\t0.3\na _ b\ta\t1\nmatch\t0\n", "find --lexicon words -m {}"),
    "cmudict.txt": (";;; x\nab  a b\nab(2)  a # rare\nbbb  b b b\n", "find --lexicon {}"),
    "lexiconp.txt": ("ab 0.5 a b\nab 1.0 a\nbbb 1.0 b b b\n", "find --lexicon {}"),
    "counts.csv": ('word,phones,count\nab,"a b",3\nbbb,b b b,20\n', "find --lexicon {}"),
    "pairs.csv": ('left;right;count\na b;"a ;";1,5\n;b;2\n', "distance {}"),
    "syllables.tsv": ("word\tphones\nasta\ta s . t a\nk a\n", "syllabify {}"),
    "long.TextGrid": ((DATA / "timed/careful.TextGrid").read_bytes(), "align-timed {} {}"),
    **{name: (text, "align-timed {} {}") for name, text in FORMATS.items()},
}


def damaged_file(name, rng):
    whole, command = FILES[name]
    whole = whole.encode() if isinstance(whole, str) else whole or machines()[name]
    Path("words").write_text("a b\nb\n")
    Path("whole.txt").write_text(TEXT_MACHINE)
    Path(name).write_bytes(damaged_bytes(rng, whole))
    return [(command.replace("{}", name).split(), "a b")]


def refusals(cli, make, name):
    """A fault of ours would surface here as an exception."""
    refused = 0
    for seed in range(TRIALS):
        for arguments, line in make(name, random.Random(f"{name} {seed}")):
            status, _, err = cli(*arguments, text=line + "\n")
            assert status in (0, 1), (seed, err)
            assert all(said.startswith("wfst-phon: ") for said in err.split("\n")[:-1]), (seed, err)
            refused += status
    return refused


@pytest.mark.parametrize("name", [*COMMANDS, *OTHER_SHAPES])
def test_tampered_models(cli, name):
    assert refusals(cli, tampered_model, name)


@pytest.mark.parametrize("name", FILES)
def test_damaged_files(cli, name):
    assert refusals(cli, damaged_file, name)


@pytest.mark.parametrize("kind", ["edit", "lexicon", "ngram"])
def test_damage_to_a_models_bytes_never_changes_it(write, kind):
    path, rng = RELEASED / f"{kind}.1.wfst", random.Random(0)
    whole, (manifest, arrays) = path.read_bytes(), read_model(path)
    for _ in range(10 * TRIALS):
        try:
            facts, found = read_model(write("bad", damaged_bytes(rng, whole)))
        except wp.Error as error:
            assert "damaged" in str(error)
            continue
        np.testing.assert_equal((facts, found), (manifest, arrays))
