"""The speed and memory of restoring punctuation and case, beside KenLM and sacremoses.

Needs KenLM's `lmplz`, `build_binary` and `query` on the PATH, sacremoses, and the corpora in
WFST_PHON_CORPORA. Models are trained on mix, and timed on its unseen lines, repeated.
"""

import contextlib
import tempfile
from pathlib import Path

from common import best_time, heading, ours, row, run, write_lines
from restore_accuracy import bare, corpus, running
from sacremoses import MosesTruecaser

from wfst_phon.loading import load

REPEATS = 16


def size(lines):
    return sum(len(line.split()) for line in lines)


def training():
    write_lines(Path("train.txt"), corpus("mix", "train"))
    write_lines(Path("small.txt"), corpus("commonvoice-en", "dev"))
    heading("Command, one core", "Time", "Memory", "Target")
    for kind in ("punctuation", "truecase"):
        ours("train", kind, "small.txt", "-o", kind, repeats=1)  # compiles
        done = ours("train", kind, "train.txt", "-o", kind, repeats=1)
        row(f"train {kind}, mix", f"{done.seconds:.0f} s", f"{done.megabytes:.0f} MB", "60 s, 2 GB")


def extremes(words):
    write_lines(Path("one.txt"), ["may i sit here my feet hurt"])
    write_lines(Path("long.txt"), running(words * 6, 1_000_000)[:1])
    ours("restore", "one.txt", "--posterior", repeats=1)
    for job, *arguments, target in (
        ("restore a line of a million words", "long.txt", "1 GB"),
        ("the same with --posterior", "long.txt", "--posterior", "1 GB"),
    ):
        done = ours("restore", *arguments, repeats=1)
        row(job, f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB", target)


def speeds(gold):
    write_lines(Path("gold.txt"), gold * REPEATS)
    run(["sh", "-c", "lmplz -o 3 -S 500M -T . < train.txt > arpa && build_binary arpa lm"])
    query = run(["sh", "-c", "query -v summary lm < gold.txt"], repeats=3)
    kenlm = size(gold) * REPEATS / query.seconds
    heading("One core", "Tokens a second", "Of KenLM", "Target")
    row("KenLM query, 3-gram", f"{kenlm:,.0f}", "1", "")

    def show(job, rate, target=""):
        row(job, f"{rate:,.0f}", f"1/{kenlm / rate:.1f}", target)
        return rate

    lower, words = [line.lower() for line in gold], bare(gold)
    jobs = (
        ("punctuate", "punctuation", running(words, 100), [], "1/30"),
        ("punctuate", "punctuation", words, ["--sentences"], "1/30"),
        ("truecase", "truecase", lower, [], "1/9"),
    )
    for command, kind, lines, flags, target in jobs:
        write_lines(Path("input.txt"), lines * REPEATS)
        done = ours(command, "-m", kind, *flags, "input.txt", repeats=1)
        name = " ".join([command, *flags])
        job = f"{name}, whole command ({done.megabytes:.0f} MB)"
        mine = show(job, size(lines) * REPEATS / done.seconds, target)
        many, options = getattr(load(kind), f"{command}_many"), {"sentences": True} if flags else {}
        seconds = best_time(lambda a=(many, lines, options): a[0](a[1], jobs=1, **a[2]), 3)
        show(f"{name}, batch", size(lines) / seconds, target)
    moses = MosesTruecaser()
    moses.train([line.split() for line in corpus("mix", "train")[::4]])
    seconds = best_time(lambda: [moses.truecase(line) for line in lower], 2)
    theirs = size(lower) / seconds
    show("sacremoses, without loading", theirs, f"ours 3 times this: {mine / theirs:.1f}")


if __name__ == "__main__":
    unseen = corpus("mix", "dev") + corpus("mix", "test")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        training()
        extremes(bare(unseen))
        speeds(unseen)
