"""The channel's accuracy beside the memoryless model's, and its speed beside pynini's.

Usage: python benchmarks/channel.py FOLDER [dev], where FOLDER holds align/ and variation/
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pynini
from alignment_accuracy import accuracy
from common import best_time, cmudict_pairs, heading, ours, row, write_lines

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


def by_pynini(fst, pairs):
    for v, w, _ in pairs:
        left = pynini.accep(" ".join(v), token_type=fst.input_symbols())
        right = pynini.accep(" ".join(w), token_type=fst.output_symbols())
        pynini.shortestpath(left @ fst @ right)


if __name__ == "__main__":
    folder, part = Path(sys.argv[1]), [*sys.argv[2:], "test"][0]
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

    channel, many = Channel.train(train), wp.Pairs.of(train * 100)
    fst = channel.to_fst().arcsort("ilabel")
    peer = 200 / best_time(lambda: by_pynini(fst, train[:200]), 2)
    one = 200 / best_time(lambda: [channel.align(v, w) for v, w, _ in train[:200]])
    batch = len(many) / best_time(lambda: channel.align_many(many, jobs=1))
    heading("Job, on one core", "Result")
    row("`align`, one call a pair", f"{one:,.0f} pairs/s, {one / peer:.1f} times pynini")
    row("`align_many`", f"{batch:,.0f} pairs/s, {batch / peer:,.0f} times pynini")
    lexicon = wp.Lexicon.of([phones.lower() for _, phones in cmudict_pairs()])
    for invert in (False, True):
        find = partial(channel.find_many, [w for _, w, _ in test], lexicon, invert=invert, jobs=1)
        speed = len(test) / best_time(find, 2)
        row(f"`find{' --invert' * invert}`, {len(lexicon):,} entries", f"{speed:,.0f} queries/s")
    with tempfile.TemporaryDirectory() as name:
        lines = [f"{' '.join(v)}\t{' '.join(w)}\t{n}" for v, w, n in train]
        model = Path(name) / "model"
        for copies in (1, 100):
            source = write_lines(Path(name) / "pairs", lines * copies)
            for job in (["train", "channel", "-o", model], ["align", "-m", model]):
                took = ours(*job, source, repeats=1)
                label = f"command `{job[0]}`, {len(lines) * copies:,} pairs"
                row(label, f"{took.seconds:.1f} s, {took.megabytes:.0f} MB")
