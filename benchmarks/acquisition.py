"""Lexical acquisition on the Bernstein-Ratner corpus: scores, time and memory of the command.

Usage: python benchmarks/acquisition.py [baselines]
"""

import sys
import tempfile
from pathlib import Path

from common import CORPORA, best_time, heading, ours, row, write_lines

import wfst_phon as wp
from wfst_phon.acquisition.evaluation import read_labelled, score_acquisition
from wfst_phon.acquisition.learning import acquire

TUNED, SLICE = 4000, 1790  # the settings were chosen on the first 4,000 utterances


def percent(*shares):
    return ", ".join(f"{100 * share:.1f}" for share in shares)


def report(label, source, gold, target, *options, split="space"):
    took = ours(
        "acquire", source, "-o", work / "out", "--split", split, *options, repeats=1, cores=2
    )
    found = score_acquisition(*read_labelled(gold, split), *read_labelled(work / "out", split))
    scores = percent(*found[:2]), percent(found.span_f), percent(found.boundary_f)
    row(label, *scores, f"{took.seconds:.0f} s, {took.megabytes:.0f} MB", target)
    return found


def slices(**options):
    starts = TUNED, len(said) - SLICE
    for part in (slice(start, start + SLICE) for start in starts):
        found = acquire(said[part], **options)
        words = map(str.split, meant[part])
        yield score_acquisition(said[part], words, found.surface, found.intended)


if __name__ == "__main__":
    folder = CORPORA / "variation"
    noisy, clean = folder / "br-surface-8000.txt", folder / "br-phono.txt"
    said = noisy.read_text().splitlines()
    meant = (folder / "br-text.txt").read_text().splitlines()[: len(said)]
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        gold = write_lines(work / "gold", [*map("\t".join, zip(said, meant, strict=True))])
        ours("acquire", write_lines(work / "warm", said[:9]), "--segment", repeats=1)
        heading("Run", "Token F, lexicon F", "Span F", "Boundary F", "Two cores", "Target")
        if sys.argv[1:]:
            for method in ("paper", "unigram"):
                report(f"`--method {method}`", noisy, gold, "", "--method", method)
            for model in ("bigram", "unigram"):
                options = "--segmenter", model, "--rounds", 0
                report(f"clean, `--segmenter {model}`", clean, clean, "", *options, split="chars")
            sys.exit()
        found = report("given boundaries", noisy, gold, "83, 82; 60 s", "--save", work)
        row("unmerged", percent(*found[4:6]), "", "", "", "")
        row("best word for each form", percent(*found[6:8]), "", "", "", "")
        report("`--segment`", noisy, gold, "54, 48; 300 s", "--segment")
        options = "--segment", "--rounds", 0
        report("clean, `--segment`", clean, clean, "span F 75", *options, split="chars")

        decoder = wp.load(work / "decoder.wfst")
        lines = [line.replace("||", "") for line in said[-50:]]
        seconds = best_time(lambda: decoder.decode_many(lines, jobs=1), 2)
        print(f"\nThe decoder: {len(lines) / seconds:.0f} utterances a second")

    heading("Untuned slices of 1,790 utterances", "4,001 to 5,790", "6,211 to 8,000", "The paper")
    given = list(slices())
    row("unmerged", *(percent(*found[4:6]) for found in given), "65, 67")
    row("default", *(percent(*found[:2]) for found in given), "")
    row("`--method paper`", *(percent(*found[:2]) for found in slices(method="paper")), "79, 87")
    row("`--segment`", *(percent(*found[:2]) for found in slices(segment=True)), "49, 46")
