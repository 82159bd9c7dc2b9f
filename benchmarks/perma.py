"""The PermA front end beside the native commands, and its costs beside EM's."""

import random
import tempfile
from functools import partial
from pathlib import Path

from alignment_accuracy import accuracy
from common import CORPORA, cmudict_pairs, heading, ours, row, write_lines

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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
    heading("Costs", *GOLD)
    for label, settings in SYSTEMS.items():
        learn = partial(wp.EditModel.train, **settings)
        row(label, *(f"{accuracy(learn, CORPORA / 'align', name, 'test'):.1f}" for name in GOLD))
