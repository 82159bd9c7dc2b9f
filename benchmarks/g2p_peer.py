"""The dictionaries that G2P is measured on, and Phonetisaurus's results on them."""

import json
import os
import subprocess
from pathlib import Path
from unicodedata import normalize

import phonetisaurus
from common import cmudict_pairs, corpus_lines, run, write_lines

HOME = Path(phonetisaurus.__file__).parent
LIBRARIES = {"LD_LIBRARY_PATH": str(HOME / "lib/x86_64")}


def entries(name: str) -> list[list[tuple[str, str]]]:
    """Training and test entries of `cmudict`, or of a WikiPron language."""
    if name == "cmudict":
        pairs = cmudict_pairs()
        held = {*sorted({word for word, _ in pairs})[::10]}
        return [[pair for pair in pairs if (pair[0] in held) == test] for test in (False, True)]
    stem = f"align/wikipron_{name}"
    files = (corpus_lines(f"{stem}.{part}") for part in ("train.tsv.gz", "test.tsv"))
    return [[(v.replace(" ", ""), w) for v, w in (x.split("\t") for x in f)] for f in files]


def decoder(folder: Path) -> list:
    return [HOME / "bin/x86_64/phonetisaurus-g2pfst", f"--model={folder}/model.fst"]


def results(name: str, folder: Path) -> dict:
    """Training time and memory, and each test word's phones. A folder's results are reused.

    Hangul is given as jamo, since Phonetisaurus drops most entries that are written in blocks.
    """
    saved = folder / "results.json"
    if saved.exists():
        return json.loads(saved.read_text())
    folder.mkdir(parents=True, exist_ok=True)
    train, test = entries(name)
    form, words = "NFD" if name == "ko" else "NFC", list(dict(test))
    write_lines(folder / "train", [f"{normalize(form, v)}\t{w}" for v, w in train])
    write_lines(folder / "words", [normalize(form, word) for word in words])
    steps = (
        "phonetisaurus-align --input={0}/train --ofile={0}/corpus --seq1_del=false --iter=4",
        "estimate-ngram -o 8 -t {0}/corpus -wl {0}/arpa",
        "phonetisaurus-arpa2wfst --lm={0}/arpa --ofile={0}/model.fst",
    )
    lines = ([part.format(folder) for part in step.split()] for step in steps)
    runs = [run([HOME / "bin/x86_64" / first, *rest], **LIBRARIES) for first, *rest in lines]
    command = [*decoder(folder), f"--wordlist={folder}/words"]
    done = subprocess.run(command, env=os.environ | LIBRARIES, capture_output=True, check=True)
    said = dict(line.split("\t")[::2] for line in done.stdout.decode().splitlines())
    found = {
        "seconds": sum(step.seconds for step in runs),
        "megabytes": max(step.megabytes for step in runs),
        "phones": {word: said.get(normalize(form, word), "") for word in words},
    }
    saved.write_text(json.dumps(found))
    return found
