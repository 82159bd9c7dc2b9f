"""Word error per token, in the manner of Ristad and Yianilos's tables.

Usage: python benchmarks/recognition_accuracy.py [dev]
"""

import sys
from collections import Counter

import numpy as np
from common import CORPORA, heading, row

import wfst_phon as wp

# Where test words are unseen in training, a learned prior would only mislead.
SETS = {"brent_utt": False, "brent_word": True, "timit_word": True}
PAPER = {
    "tied": {"tied": True},
    "untied": {},
    "mixed": {"mixture": 2, "tied": 1},
    "memory": {"history": 1},
}


def levenshtein(train, test, lexicon, uniform, by_frequency):
    """Tied words share the credit."""
    frequency = Counter()
    for (word,), count in zip(train.v, train.counts, strict=True):
        frequency[word] += count * by_frequency
    unit = wp.EditModel.from_costs()
    nearest = unit.find_many(test.w, lexicon, max_cost=unit.find_many(test.w, lexicon).costs)
    credit = []
    for (word,), matches in zip(test.v, nearest, strict=True):
        most = max(frequency[match.word] for match in matches)
        tied = {match.word for match in matches if frequency[match.word] == most}
        credit.append((word in tied) / len(tied))
    return 1 - np.average(credit, weights=test.counts)


def learned(train, test, lexicon, uniform, **options):
    words = wp.Recognizer.train(train, lexicon, **options).recognize_many(
        test.w, uniform_prior=uniform
    )
    return wp.score_recognition(test, words).error


if __name__ == "__main__":
    folder, part = CORPORA / "variation", [*sys.argv[1:], "test"][0]
    data = [
        (
            *(
                wp.read_pairs(next(folder.glob(f"{name}.{p}.tsv*")), words=True)
                for p in ("train", part)
            ),
            wp.Lexicon.read(folder / f"{name.split('_')[0]}.lexicon.tsv"),
            uniform,
        )
        for name, uniform in SETS.items()
    ]

    def report(label, system, **options):
        row(label, *(f"{100 * system(*given, **options):.1f}" for given in data))

    heading("Model", *SETS)
    report("Levenshtein", levenshtein, by_frequency=False)
    report("Levenshtein, ties by frequency", levenshtein, by_frequency=True)
    for label, shape in PAPER.items():
        for distance, viterbi in (("stochastic", False), ("Viterbi", True)):
            report(f"paper, {label}, {distance}", learned, method="paper", viterbi=viterbi, **shape)
    report("`--edits plain`", learned, edits="plain")
    report("`--history 2`", learned, history=2)
    report("default", learned)
    row("target for the default", 12, 20, "")
