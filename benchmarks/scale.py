"""Corpora larger than memory, and larger than one machine.

`python benchmarks/scale.py [PART]...` runs these parts, by default all; each takes a few minutes.

  counting   a 3-gram on 100M generated tokens; needs KenLM's `lmplz` on the PATH, and 15 GB of disk
  growth     time per item and memory at ten and a hundred times the usual input; needs `cmudict`
  workers    two Dask workers against one; needs the extra `cluster`, and `cmudict`
"""

import os
import random
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from common import cmudict_pairs, heading, ours, row, run, write_lines

DATA = Path(__file__).resolve().parent.parent / "data"
TOKENS, WORDS = 100_000_000, 4_000_000
COUNT_ONLY = """
from wfst_phon.ngram.corpus import TextFiles, count_corpus
count_corpus(TextFiles("zipf.txt"), None, 3, "space", "1G", ".", 1)
"""


def write_zipf(path, tokens):
    """Independent words in sentences of about 20, so n-grams repeat less than in real text.

    Frequency falls as 1 / rank, and as its square past the 10,000 commonest, as in large corpora.
    """
    rng, ranks = np.random.default_rng(0), np.arange(1, WORDS + 1)
    shares = np.cumsum(1 / (ranks + 2.7) / np.maximum(1, ranks / 10_000))
    letters = np.zeros((len(ranks), 8), np.uint8)
    for place in range(5):
        letters[:, place] = np.where(ranks >= 26**place, 97 + ranks // 26**place % 26, 0)
    letters[:, 5:7] = rng.integers(97, 123, (len(ranks), 2))
    with path.open("wb") as file:
        for _ in range(tokens // 10**6):
            words = letters[np.searchsorted(shares, rng.random(10**6) * shares[-1])]
            words[:, 7] = np.where(rng.random(10**6) < 0.05, ord("\n"), ord(" "))
            words[-1, 7] = ord("\n")
            file.write(words[words > 0].tobytes())


def counting():
    write_zipf(Path("zipf.txt"), TOKENS)
    train = "train", "ngram", "--memory", "1G", "--temp-dir", ".", "-o", "zipf.wfst"
    ours(*train, DATA / "sentences.txt", repeats=1)  # compiles
    counted = run([sys.executable, "-c", COUNT_ONLY])
    mine = ours(*train, "zipf.txt", repeats=1)
    theirs = run(["sh", "-c", "lmplz -o 3 -S 1G -T . --discount_fallback < zipf.txt"])
    heading(f"3-gram, {TOKENS:,} tokens", "Seconds", "Peak MB", "Target")
    row("counting and merging", f"{counted.seconds:.1f}", f"{counted.megabytes:.0f}", "1,074 MB")
    row("`train ngram --memory 1G`", f"{mine.seconds:.1f}", f"{mine.megabytes:.0f}", "")
    row("`lmplz -S 1G`, output discarded", f"{theirs.seconds:.1f}", f"{theirs.megabytes:.0f}", "")
    row("speed against `lmplz`", f"{theirs.seconds / mine.seconds:.2f}x", "", "1x")


def dictionary():
    """Writes CMUdict as a lexicon. Returns its pairs, and queries that are one edit off."""
    pairs, rng = cmudict_pairs(), random.Random(0)
    rng.shuffle(pairs)
    write_lines(Path("lexicon.tsv"), [f"{word}\t{phones}" for word, phones in pairs])
    queries = [phones.split() for _, phones in pairs]
    for query in queries:
        query[rng.randrange(len(query))] = rng.choice(rng.choice(queries))
    return pairs, [" ".join(query) for query in queries]


def repeated(lines, count):
    return write_lines(Path("input.txt"), list(islice(cycle(lines), count)))


def growth():
    pairs, queries = dictionary()
    spelt = [f"{' '.join(word)}\t{phones}" for word, phones in pairs]
    words = [w for w in (DATA / "sentences.txt").read_text().lower().split() if w.isalpha()]
    rng = random.Random(0)
    text = [" ".join(words[(at := rng.randrange(len(words))) : at + 12]) for _ in range(10_000)]
    ours("train", "edit", repeated(spelt, 10_000), "-o", "edit.wfst", repeats=1)
    jobs = [
        ("align", ["-m", "edit.wfst"], spelt, 50_000),
        ("find", ["--lexicon", "lexicon.tsv"], queries, 20_000),
        ("syllabify", [], [phones for _, phones in pairs], 50_000),
        ("punctuate", [], text, 2000),
        ("train edit", ["--iterations", 5, "-o", "out.wfst"], spelt, 50_000),
    ]
    heading(
        "Command", "Usual lines", "µs a line, 10x", "100x", "Growth", "Target", "MB, 10x", "100x"
    )
    for name, options, lines, usual in jobs:
        command = [*name.split(), *options]
        start = ours(*command, repeated(lines, 20), repeats=2).seconds  # left out of the times
        sizes = 10 * usual, 100 * usual
        runs = [ours(*command, repeated(lines, n), repeats=2) for n in sizes]
        small, large = ((r.seconds - start) / n * 1e6 for r, n in zip(runs, sizes, strict=True))
        times = f"{small:.2f}", f"{large:.2f}", f"{large / small - 1:+.0%}", "at most +30%"
        row(f"`{name}`", f"{usual:,}", *times, *(f"{r.megabytes:.0f}" for r in runs))


def workers():
    from distributed import LocalCluster

    _, queries = dictionary()
    find = "find", "--lexicon", "lexicon.tsv", "--top", 5
    trial = ours(*find, repeated(queries, 20), repeats=2).seconds
    trial = ours(*find, repeated(queries, 20_000), repeats=1).seconds - trial
    source = repeated(queries, count := int(round(20_000 * 60 / trial, -4)))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    heading(f"`find --top 5`, {count:,} queries", "Seconds", "Target")
    seconds = []
    for number in (1, 2):
        with LocalCluster(n_workers=number, threads_per_worker=1, **loopback) as cluster:
            address = cluster.scheduler_address
            done = ours(*find, source, "--scheduler", address, repeats=1, cores=None)
        seconds.append(done.seconds)
        row(f"workers: {number}", f"{done.seconds:.1f}", "")
    row("two against one", f"{seconds[0] / seconds[1]:.2f}x", "1.6x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (counting, growth, workers)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name]()
