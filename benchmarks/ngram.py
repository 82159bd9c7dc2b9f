"""N-gram training, loading, scoring and tagging, beside KenLM.

Needs KenLM's `lmplz`, `build_binary` and `query` on the PATH, its Python module, and the corpora in
WFST_PHON_CORPORA. Times are processor time on one core, which spares KenLM its waits for the disk.
"""

import os
import re
import resource
import shlex
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import kenlm
from common import COMMAND, Run, best_time, heading, row, run, write_lines
from restore_accuracy import corpus

from wfst_phon.loading import load
from wfst_phon.ngram.model import NgramModel

MARKS = [",", ".", "?", "!"]
RECIPE = ["-unk", "-kndiscount1", "-kndiscount2", "-kndiscount3"]
QUIET = kenlm.Config()
QUIET.show_progress, QUIET.arpa_complain = False, kenlm.ARPALoadComplain.NONE


def clock():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


least_time = partial(best_time, clock=clock)


def shell(line, repeats=2):
    done = []
    seconds = least_time(lambda: done.append(run(["sh", "-c", line])), repeats)
    return Run(seconds, done[-1].megabytes)


def ours(*arguments, repeats=2):
    return shell(shlex.join(map(str, [*COMMAND, *arguments])), repeats)


def compare(job, mine, theirs, target, megabytes=""):
    megabytes = megabytes and f"{megabytes:.0f} MB"
    row(job, f"{mine:.3g} s", megabytes, f"{theirs:.3g} s", f"{theirs / mine:.2f}", target)


def training():
    ours("train", "ngram", "test.txt", "-o", "small.wfst", repeats=1)  # compiles
    for order, target in ((3, "1"), (5, "2; under 600 MB")):
        mine = ours(
            "train", "ngram", "train.txt", "--order", order, "-o", f"{order}.wfst", repeats=2
        )
        theirs = shell(
            f"lmplz -o {order} -S 1G -T . < train.txt > {order}.arpa && "
            f"build_binary {order}.arpa {order}.bin"
        )
        compare(
            f"train a {order}-gram, command", mine.seconds, theirs.seconds, target, mine.megabytes
        )


def loading():
    for order in (3, 5):
        mine = least_time(lambda order=order: NgramModel.read_arpa(f"{order}.arpa"), 2)
        theirs = least_time(lambda order=order: kenlm.Model(f"{order}.arpa", QUIET), 2)
        compare(f"read a {order}-gram's ARPA file", mine, theirs, "1")
    mine = least_time(lambda: load("5.wfst"))
    row("load a saved 5-gram", f"{mine:.3g} s", "", "", "", "0.3 s")
    model = load("5.wfst")
    row(
        "write it as ARPA",
        f"{least_time(lambda: model.write_arpa('ours.arpa'), 2):.3g} s",
        "",
        "",
        "",
        "",
    )


def scoring(lines):
    for order in (3, 5):
        mine, theirs = load(f"{order}.wfst"), kenlm.Model(f"{order}.bin")
        times = (
            least_time(lambda model=mine: model.score_many(lines), 15),
            least_time(lambda model=theirs: [*map(model.score, lines)], 15),
        )
        compare(f"`score_many`, {order}-gram, test text", *times, "2")


def marked(line):
    words = [w for w in line.lower().split() if w in MARKS or re.search(r"\w", w)]
    return ["<s>", *(w for w in words[-1:] if w in MARKS[1:]), *words, "</s>"]


def tagging(train, large):
    spellings = defaultdict(list)
    for word in sorted({word for line in train for word in line.split()}):
        spellings[word.lower()].append(f"{word} 1")
    files = {
        "map.txt": [" ".join([word, *own]) for word, own in spellings.items()],
        "marks.txt": MARKS,
        "one.txt": ["hello"],
        "marked.txt": [" ".join(marked(line)) for line in train],
        "plain.txt": [
            " ".join(w for w in marked(line) if w not in MARKS)
            for line in large[: len(large) // 40]
        ]
        * 40,
        "lower.txt": [line.lower() for line in large],
    }
    for name, lines in files.items():
        write_lines(Path(name), lines)
    for name in ("marked", "train"):
        ours(
            "srilm",
            "ngram-count",
            "-text",
            f"{name}.txt",
            "-lm",
            f"{name}.arpa",
            *RECIPE,
            repeats=1,
        )
    size = sum(len(line.split()) for line in large)
    query = size / shell("query -v summary 3.bin < large.txt", 3).seconds
    heading("Command", "Start-up", "Peak", "Words a second", f"Of `query`'s {query:,.0f}", "Target")
    hidden = "hidden-ngram -lm marked.arpa -hidden-vocab marks.txt -text plain.txt"
    disambig = "disambig -lm train.arpa -map map.txt -text lower.txt"
    for line, target in ((hidden, "1/9"), (disambig, "1/5")):
        words = sum(
            w not in ("<s>", "</s>") for own in files[line.split()[-1]] for w in own.split()
        )
        for more in ("", " -fb"):
            flags = f"{line} -order 3 -keep-unk{more}".split()
            idle = ours("srilm", *flags, "-text", "one.txt").seconds
            done = ours("srilm", *flags, repeats=1)
            speed = words / done.seconds
            cells = f"{idle:.2f} s", f"{done.megabytes:.0f} MB", f"{speed:,.0f}"
            row(f"`{flags[0]}{more}`", *cells, f"1/{query / speed:.1f}", "" if more else target)


def main():
    train, test = corpus("mix", "train"), corpus("mix", "test")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, lines in (("train", train), ("test", test), ("large", test * 40)):
            write_lines(Path(f"{name}.txt"), lines)
        heading("Job", "wfst-phon", "Peak", "KenLM", "Times as fast", "Target")
        training()
        loading()
        scoring(test)
        tagging(train, test * 40)


if __name__ == "__main__":
    main()
