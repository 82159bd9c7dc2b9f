"""Test alignments equal to gold, learning unlabelled from the train and test pairs.

Usage: python benchmarks/alignment_accuracy.py [dev]
"""

import sys
from pathlib import Path

from common import CORPORA, heading, row

import wfst_phon as wp

TARGETS = {"nettalk": 86, "bdpa_bulgarian": 83, "bdpa_mixed": 83}
SYSTEMS = {
    "unit costs": lambda pairs: wp.EditModel.from_costs(),
    "default": wp.EditModel.train,
    "`--method joint`": lambda pairs: wp.EditModel.train(pairs, method="joint"),
    "`--no-smoothing`": lambda pairs: wp.EditModel.train(pairs, smoothing=False),
    "`--tied`": lambda pairs: wp.EditModel.train(pairs, tied=True),
    "`--mixture 2`": lambda pairs: wp.EditModel.train(pairs, mixture=2),
    "`--history 1`": lambda pairs: wp.EditModel.train(pairs, history=1),
}


def accuracy(learn, folder: Path, name: str, part: str) -> float:
    train, test, gold = (
        wp.read_pairs(next(folder.glob(f"{name}.{kind}.tsv*")))
        for kind in ("train", part, f"{part}.gold")
    )
    found = learn(wp.Pairs.concatenate([train, test])).align_many(test)
    return 100 * wp.score_alignments(gold, [alignment.padded() for alignment in found]).exact


if __name__ == "__main__":
    folder, part = CORPORA / "align", [*sys.argv[1:], "test"][0]
    heading("Costs", *TARGETS)
    for label, learn in SYSTEMS.items():
        row(label, *(f"{accuracy(learn, folder, name, part):.1f}" for name in TARGETS))
    row("target for the default", *TARGETS.values())
