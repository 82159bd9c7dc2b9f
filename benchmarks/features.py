"""The features that answer line by line, each with its inputs and its fastest peer.

The languages and corpora are not those on which the searches were tuned.
"""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import g2p_peer
import kenlm
import pynini
from Bio.Align import PairwiseAligner
from common import corpus_lines, run, write_lines
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist
from sacremoses import MosesTruecaser
from syllables import nltk_tokenizer
from symspellpy import SymSpell, Verbosity

import wfst_phon as wp


class Peer(NamedTuple):
    name: str
    items: list | None = None  # the same inputs, in the form that suits it best
    call: Callable | None = None
    batch: Callable | None = None  # where it has something quicker than a loop
    command: Callable | None = None  # runs on a file


class Feature(NamedTuple):
    name: str
    items: list  # lines, or tuples of their columns
    call: Callable
    batch: Callable
    command: list
    large: int  # lines
    peer: Peer = Peer("")


def columns(name: str) -> list[tuple[str, ...]]:
    return [tuple(line.split("\t")) for line in corpus_lines(name)]


def saved(model, name: str):
    model.save(f"{name}.wfst")
    return wp.load(f"{name}.wfst")


def as_characters(pairs: list) -> list[tuple[str, str]]:
    """The peers want one character for a symbol."""
    code: dict[str, str] = {}
    return [
        tuple(
            "".join(code.setdefault(s, chr(48 + len(code))) for s in side.split()) for side in pair
        )
        for pair in pairs
    ]


def aligning() -> Iterator[Feature]:
    aligner = PairwiseAligner(mismatch_score=-1, gap_score=-1)
    for name, kind, source in (
        ("align", wp.EditModel, "align/wikipron_fr.train.tsv.gz"),
        ("align, a channel", wp.Channel, "align/bdpa_mixed.train.tsv"),
    ):
        pairs = columns(source)
        model, texts = saved(kind.train(pairs), kind.kind), as_characters(pairs)
        peer = Peer("Biopython", texts, lambda pair: aligner.align(*pair)[0])
        call = partial(lambda model, pair: model.align(*pair), model)
        command = ["align", "-m", f"{kind.kind}.wfst"]
        yield Feature(name, pairs, call, model.align_many, command, 1_000_000, peer)
    pairs, unit = columns("align/wikipron_fr.train.tsv.gz"), wp.EditModel.from_costs()
    peer = Peer(
        "rapidfuzz",
        [(v.split(), w.split()) for v, w in pairs],
        lambda pair: Levenshtein.distance(*pair),
        lambda pairs: cpdist(*zip(*pairs, strict=True), scorer=Levenshtein.distance),
    )
    call = lambda pair: unit.distance(*pair)  # noqa: E731
    yield Feature("distance", pairs, call, unit.distance_many, ["distance"], 1_000_000, peer)


def finding() -> Iterator[Feature]:
    known, unseen = (
        [*dict.fromkeys(v.replace(" ", "") for v, _ in columns(f"align/wikipron_fr.{part}"))]
        for part in ("train.tsv.gz", "test.tsv")
    )
    index, unit = SymSpell(2), wp.EditModel.from_costs()
    for word in known:
        index.create_dictionary_entry(word, 1)
    lexicon = saved(wp.Lexicon.of(known, split="chars"), "lexicon")
    yield Feature(
        "find",
        unseen,
        lambda word: unit.find(word, lexicon, split="chars"),
        partial(unit.find_many, lexicon=lexicon, split="chars"),
        ["find", "--lexicon", "lexicon.wfst", "--split", "chars"],
        100_000,
        Peer("symspellpy", unseen, lambda word: index.lookup(word, Verbosity.TOP)),
    )
    heard = [
        (word, phones, int(n)) for word, phones, n in columns("variation/timit_word.train.tsv")
    ]
    words, forms = zip(*columns("variation/timit.lexicon.tsv"), strict=True)
    model = saved(wp.Recognizer.train(heard, wp.Lexicon.of(forms, words=words)), "recognizer")
    rng, phones = random.Random(0), " ".join(forms).split()
    noisy = [
        " ".join(rng.choice(phones) if rng.random() < 0.25 else phone for phone in form.split())
        for form in forms * 30
    ]
    command = ["recognize", "-m", "recognizer.wfst"]
    yield Feature("recognize", noisy, model.recognize, model.recognize_many, command, 100_000)


def syllabifying() -> Iterator[Feature]:
    labelled = [phones for _, phones in columns("syllables/fr_lexique.train.tsv.gz")]
    nuclei = corpus_lines("syllables/fr_lexique.nuclei.txt")
    model = saved(wp.Syllabifier.train(labelled, nuclei=nuclei), "syllables")
    words = [phones.replace(" . ", " ") for phones in labelled]
    peer = Peer("nltk", *nltk_tokenizer([word.split() for word in words], nuclei))
    command = ["syllabify", "-m", "syllables.wfst"]
    yield Feature(
        "syllabify", words, model.syllabify, model.syllabify_many, command, 1_000_000, peer
    )


def pronouncing() -> Iterator[Feature]:
    train, test = g2p_peer.entries("hi")
    model, folder = saved(wp.Pronouncer.train(train), "g2p"), Path("phonetisaurus")
    g2p_peer.results("hi", folder)
    decoder = g2p_peer.decoder(folder)
    peer = Peer(
        "Phonetisaurus",
        command=lambda path: run([*decoder, f"--wordlist={path}"], repeats=2, **g2p_peer.LIBRARIES),
    )
    command = ["pronounce", "-m", "g2p.wfst"]
    words = list(dict(test))
    yield Feature("pronounce", words, model.pronounce, model.pronounce_many, command, 50_000, peer)


def scoring() -> Iterator[Feature]:
    model = saved(
        wp.NgramModel.train(corpus_lines("text/tatoeba-de.train.txt.gz"), order=4), "ngram"
    )
    model.write_arpa("german.arpa")
    run(["build_binary", "german.arpa", "german.bin"])
    lines = [
        line for part in ("dev", "test") for line in corpus_lines(f"text/tatoeba-de.{part}.txt.gz")
    ]
    peer = Peer(
        "KenLM",
        lines,
        kenlm.Model("german.bin").score,
        command=lambda path: run(["sh", "-c", f"query -v sentence german.bin < {path}"], repeats=2),
    )
    command = ["score", "-m", "ngram.wfst"]
    yield Feature("score", lines, model.score, model.score_many, command, 1_000_000, peer)


def restoring() -> Iterator[Feature]:
    cased = corpus_lines("text/wiki.train.txt.gz")
    lines = [" ".join(w for w in line.lower().split() if w.isalnum()) for line in cased]
    moses = MosesTruecaser()
    moses.train([line.split() for line in cased])
    for verb, model, peer in (
        ("punctuate", wp.Punctuator.english(), Peer("")),
        ("truecase", wp.Truecaser.english(), Peer("sacremoses", lines, moses.truecase)),
        ("restore", wp.Restorer.english(), Peer("")),
    ):
        call, batch = getattr(model, verb), getattr(model, f"{verb}_many")
        yield Feature(verb, lines, call, batch, [verb], 50_000, peer)


def decoding() -> Iterator[Feature]:
    """Two rules of German spelling, one of them optional, as pynini users write them."""
    words = [v.replace(" ", "") for v, _ in columns("align/wikipron_de.train.tsv.gz")]
    anything = pynini.union(*map(pynini.escape, {*"".join(words)})).closure().optimize()
    umlauts = pynini.string_map([("ä", "ae"), ("ö", "oe"), ("ü", "ue"), ("ß", "ss")])
    weak = pynini.cross("e", "") + pynini.accep("", weight=1)
    rules = pynini.cdrewrite(umlauts, "", "", anything) @ pynini.cdrewrite(
        weak, "", pynini.union(*"lnr"), anything, mode="opt"
    )
    rules = rules.optimize().arcsort()
    rules.write("rules.fst")
    machine, texts = wp.load("rules.fst"), [*map(pynini.escape, words)]

    def best(text: str) -> str:
        return pynini.shortestpath(text @ rules).string()

    def top(text: str) -> list[str]:
        outputs = (text @ rules).project("output").rmepsilon()
        return [*pynini.shortestpath(outputs, nshortest=5, unique=True).paths().ostrings()]

    command = ["decode", "-m", "rules.fst"]
    peer = Peer("pynini", texts, best)
    yield Feature("decode", words, machine.decode, machine.decode_many, command, 1_000_000, peer)
    call, batch = partial(machine.decode_top, top=5), partial(machine.decode_top_many, top=5)
    peer = Peer("pynini", texts, top)
    yield Feature("decode --top 5", words, call, batch, [*command, "--top", 5], 200_000, peer)


GROUPS = aligning, finding, syllabifying, pronouncing, scoring, restoring, decoding


def write_items(path: Path, items: list) -> Path:
    return write_lines(path, [item if isinstance(item, str) else "\t".join(item) for item in items])
