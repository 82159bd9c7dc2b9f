"""Every feature through one call, a batch and the command, on small and large inputs.

python benchmarks/everything.py [PART ...]

The parts are the groups of features.py, then `training` and `files`; by default all run, in about
five minutes. Needs the extra `bench`, GNU time, KenLM on the PATH, and WFST_PHON_CORPORA.
"""

import contextlib
import logging
import re
import sys
import tempfile
import tracemalloc
from itertools import cycle, islice
from pathlib import Path
from subprocess import CalledProcessError

import features
import g2p_peer
import timed
from common import CORPORA, Run, best_time, corpus_lines, heading, ours, row, run, write_lines
from features import Feature, write_items

import wfst_phon as wp

CALLS = 2000


def first_run(*command: object) -> str:
    with tempfile.TemporaryDirectory() as empty:
        return f"{ours(*command, repeats=1, NUMBA_CACHE_DIR=empty).seconds:.1f} s"


def beside(text: object, mine: float, theirs: float | None) -> str:
    """A figure, and how many times as fast as the peer that is."""
    return f"{text}" if theirs is None else f"{text}, **{float(f'{theirs / mine:.2g}'):g}×**"


def each(call, items: list) -> float:
    return best_time(lambda: [*map(call, items)], 3) / len(items)


def peak(job) -> float:
    tracemalloc.start()
    job()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return megabytes


def measure(feature: Feature) -> None:
    items, peer = feature.items, feature.peer
    step = len(items) // CALLS + 1
    call = each(feature.call, items[::step])
    batch = best_time(lambda: feature.batch(items, jobs=1), 3) / len(items)
    memory = peak(lambda: feature.batch(items, jobs=1))
    files = [
        write_items(Path(f"{count}.txt"), [*islice(cycle(items), count)])
        for count in (1, feature.large)
    ]
    small, large = (ours(*feature.command, path) for path in files)

    their_call = their_batch = their_small = their_large = None
    if peer.call:
        their_call = each(peer.call, peer.items[::step])
        their_batch = each(peer.call, peer.items)
        if peer.batch:
            their_batch = min(their_batch, best_time(lambda: peer.batch(peer.items)) / len(items))
        their_large = their_batch * feature.large
    if peer.command:
        their_small, their_large = (peer.command(path).seconds for path in files)
        their_batch = their_batch or (their_large - their_small) / feature.large
    row(
        re.sub("^[^,]+", r"`\g<0>`", feature.name),
        peer.name,
        beside(f"{call * 1e6:.{call < 1e-5:d}f} µs", call, their_call),
        beside(f"{float(f'{1 / batch:.2g}'):,.0f}/s, {memory:.0f} MB", batch, their_batch),
        beside(small, small.seconds, their_small),
        beside(f"{feature.large:,}: {large}", large.seconds, their_large),
        first_run(*feature.command, files[0]),
    )


def whole(name: str, command: list, small: list, large: list, peer: tuple[str, Run] | None = None):
    first, little = first_run(*command, *small), ours(*command, *small)
    big = ours(*command, *large, repeats=1)  # last, so that its model is the one that stays
    theirs = beside(f"{peer[0]}: {peer[1]}", big.seconds, peer[1].seconds) if peer else ""
    row(name, little, big, theirs, first)


def both(name: str, lines: list[str]) -> tuple[list[Path], list[Path]]:
    """A hundred of the lines, and all."""
    parts = {"small": lines[:: len(lines) // 100], "large": lines}
    return tuple([write_lines(Path(f"{name}.{size}"), own)] for size, own in parts.items())


def training() -> None:
    heading("Command and its large input", "100 lines", "Large", "Peer, large", "First run")
    german = both("german", corpus_lines("text/tatoeba-de.train.txt.gz"))
    pairs = both("pairs", corpus_lines("align/wikipron_fr.train.tsv.gz"))
    hindi = g2p_peer.results("hi", Path("phonetisaurus"))
    lmplz = "lmplz -o 4 -S 1G -T . < german.large > lm.arpa"
    peers = {
        "g2p": ("Phonetisaurus", Run(hindi["seconds"], hindi["megabytes"])),
        "ngram": ("KenLM", run(["sh", "-c", f"{lmplz} && build_binary lm.arpa lm.bin"])),
    }
    for kind, about, files, *options in (
        ("edit", "French spellings", pairs),
        ("channel", "dialect pairs", both("dialects", corpus_lines("align/bdpa_mixed.train.tsv"))),
        ("recognizer", "forms", both("heard", corpus_lines("variation/brent_utt.train.tsv"))),
        (
            "syllables",
            "French words",
            both("fr", corpus_lines("syllables/fr_lexique.train.tsv.gz")),
        ),
        ("g2p", "Hindi words", both("hi", [*map("\t".join, g2p_peer.entries("hi")[0])])),
        ("ngram", "German sentences", german, "--order", 4),
        ("punctuation", "German sentences", german),
        ("truecase", "German sentences", german),
    ):
        size = len(files[1][0].read_bytes().splitlines())
        command = ["train", kind, "-o", f"{kind}.wfst", *options]
        whole(f"`train {kind}`, {size:,} {about}", command, *files, peers.get(kind))
    arpa = "train", "ngram", "--order", 4, "-o", "ours.arpa"
    whole("`train ngram`, to ARPA", arpa, *german, ("`lmplz`", run(["sh", "-c", lmplz])))
    whole("`perma -task train`, French spellings", ["perma", "-task", "train", "-i"], *pairs)
    said = both("said", corpus_lines("variation/br-surface-8000.txt"))
    whole("`acquire`, 8,000 utterances", ["acquire"], *said)
    timed.annotations(Path())
    short = [CORPORA / f"timed/ae/msajc003.{kind}" for kind in ("lab", "par")]
    whole("`align-timed`, 50,000 segments", ["align-timed"], short, ["a", "b"])
    entries = [*map("\t".join, g2p_peer.entries("de")[0])]
    whole("`compile`, 38,000 entries", ["compile", "-o", "lexicon.wfst"], *both("de", entries))


def files() -> None:
    """The models that the other parts left behind."""
    heading("Model", "File", "`wp.load`", "`export`")
    for path in sorted([*Path().glob("*.wfst"), *Path().glob("ours.arpa")]):
        loading = best_time(lambda path=path: wp.load(path), 3)
        try:
            exporting = str(ours("export", path, "-o", "out.fst", repeats=1))
        except CalledProcessError as error:
            if b" arcs" not in error.stderr:
                raise
            exporting = "refused: too many arcs"
        row(path.name, f"{path.stat().st_size / 1e6:.2f} MB", f"{loading * 1e3:.0f} ms", exporting)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (*features.GROUPS, training, files)}
    if not {*sys.argv[1:]} <= {*parts}:
        sys.exit(__doc__)
    chosen = [parts[name] for name in sys.argv[1:] or parts]
    logging.getLogger("wfst_phon").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        heading(
            "Feature", "Peer", "One call", "A batch", "Command, one line", "Many lines", "First run"
        )
        for part in chosen:  # `training` and `files` print tables of their own
            for feature in part() or ():
                measure(feature)
        print(f"\n`--help` takes {ours('--help').seconds:.2f} s.")
