"""The channel's accuracy beside the memoryless model's, and its speed in `find`.

Usage: python benchmarks/channel.py [dev]
"""

import sys
from functools import partial

import numpy as np
from alignment_accuracy import accuracy
from common import CORPORA, best_time, cmudict_pairs, heading, row

import wfst_phon as wp
from wfst_phon.phonetics.channel import Channel

SYSTEMS = {
    "`train edit`": wp.EditModel.train,
    "`--iterations 0`": partial(Channel.train, iterations=0),
    "`--templates paper`": partial(Channel.train, templates="paper"),
    "default": Channel.train,
}


def pronunciations(folder, part):
    """Each observed form, with its word's first form in the dictionary."""
    lexicon = wp.Lexicon.read(folder / "brent.lexicon.tsv")
    forms = dict(zip(lexicon.words[::-1], list(lexicon.entries)[::-1], strict=True))
    heard = wp.read_pairs(folder / f"brent_utt.{part}.tsv", words=True)
    return [
        (forms[word], w, n) for (word,), w, n in zip(heard.v, heard.w, heard.counts, strict=True)
    ]


if __name__ == "__main__":
    folder, part = CORPORA, [*sys.argv[1:], "test"][0]
    train, test = (pronunciations(folder / "variation", name) for name in ("train", part))
    heading("Model", "brent_utt, cost a word", "bdpa_bulgarian", "bdpa_mixed")
    losses = []
    for label, learn in SYSTEMS.items():
        costs = learn(train).distance_many(test, sum=True)
        losses.append(np.average(costs, weights=[n for _, _, n in test]))
        sets = "bdpa_bulgarian", "bdpa_mixed"
        exact = (accuracy(learn, folder / "align", name, part) for name in sets)
        row(label, f"{losses[-1]:.3f}", *(f"{share:.1f}" for share in exact))
    row("target for the default", f"{0.9 * losses[0]:.3f}", 88, 86)

    channel = Channel.train(train)
    heading("Job, on one core", "Result")
    lexicon = wp.Lexicon.of([phones.lower() for _, phones in cmudict_pairs()])
    for invert in (False, True):
        find = partial(channel.find_many, [w for _, w, _ in test], lexicon, invert=invert, jobs=1)
        speed = len(test) / best_time(find, 2)
        row(f"`find{' --invert' * invert}`, {len(lexicon):,} entries", f"{speed:,.0f} queries/s")
