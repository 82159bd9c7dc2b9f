"""The PermA front end beside the native commands, and its costs beside EM's.

Usage: python benchmarks/perma.py [FOLDER of gold alignments]
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from alignment_accuracy import accuracy
from Bio.Align import PairwiseAligner
from common import best_time, cmudict_pairs, heading, ours, row, write_lines

import wfst_phon as wp

GOLD = ("nettalk", "bdpa_bulgarian", "bdpa_mixed")
SYSTEMS = {
    "PermA": {"method": "perma"},
    "PermA, `-zs 0`": {"method": "perma", "match": 0},
    "PermA, `-ij 1 -max_s 2`": {"method": "perma", "spread": 1, "max_gaps": 2},
    "PermA, `-ij 0`": {"method": "perma", "spread": 0},
    "PermA, `-vl 1`": {"method": "perma", "context": 1},
    "EM, the default of `align`": {},
}


def compare(job: str, front_end: list, native: list, target: str = "1×") -> None:
    mine, other = ours("perma", "-task", *front_end), ours(*native)
    figures = (f"{run.seconds:.2f} s, {run.megabytes:.0f} MB" for run in (mine, other))
    row(job, *figures, f"{other.seconds / mine.seconds:.2f}×", target)


def speed(folder: Path) -> None:
    entries, rng = cmudict_pairs(), random.Random(0)
    pairs = write_lines(
        folder / "pairs", [f"{' '.join(word)}\t{phones}" for word, phones in entries]
    )
    sequences = sorted({phones for _, phones in entries})
    lexicon = write_lines(folder / "lexicon", sequences)
    queries = write_lines(folder / "queries", rng.sample(sequences, 10_000))
    costs = f"{pairs}.cst"
    heading("On CMUdict", "`perma`", "Native command", "Speed", "Target")
    compare("`-task train -vl 1`, `align`", ["train", "-i", pairs, "-vl", 1], ["align", pairs], "")
    compare("`-task train`, `align`", ["train", "-i", pairs], ["align", pairs])
    compare(
        "`-task apply`, `align -m`",
        ["apply", "-i", pairs, "-cost", costs],
        ["align", pairs, "-m", costs],
    )
    compare(
        "`-task find`, `find --alignments`; 10,000 queries",
        ["find", "-i", queries, "-infind", lexicon, "-cost", 1, "-zs", 0, "-mc", 1],
        ["find", queries, "--lexicon", lexicon, "--max-cost", 1, "--alignments"],
    )

    model, peer = wp.EditModel.read_costs(costs), PairwiseAligner()
    some = [(list(word), phones.split()) for word, phones in rng.sample(entries, 5000)]
    texts = [("".join(v), "".join(phone[0] for phone in w)) for v, w in some]
    mine = best_time(lambda: [model.align(v, w) for v, w in some]) / len(some)
    other = best_time(lambda: [peer.align(v, w)[0] for v, w in texts]) / len(some)
    heading("One call", "`EditModel.align`", "Biopython")
    row("a word and its phones", f"{mine * 1e6:.1f} µs", f"{other * 1e6:.1f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
    for gold in map(Path, sys.argv[1:]):
        heading("Costs", *GOLD)
        for label, settings in SYSTEMS.items():
            learn = partial(wp.EditModel.train, **settings)
            row(label, *(f"{accuracy(learn, gold, name, 'test'):.1f}" for name in GOLD))
