"""Grapheme-to-phoneme conversion beside Phonetisaurus.

python benchmarks/g2p.py [cmudict|de|fr|hi|ko ...] [--keep FOLDER]

Phonetisaurus takes about a minute to train on a large dictionary; `--keep` reuses its results.
The WikiPron sets need WFST_PHON_CORPORA.
"""

import argparse
import tempfile
from pathlib import Path

import g2p_peer
from common import best_time, heading, ours, row, run, write_lines

import wfst_phon as wp
from wfst_phon.g2p.evaluation import score_pronunciations


def accuracy(name: str, model: wp.Pronouncer, test: list, peer: dict) -> None:
    words = list(dict(test))
    mine = score_pronunciations(test, zip(words, model.pronounce_many(words), strict=True))
    theirs = score_pronunciations(test, peer["phones"].items())
    for kind, target in (("word", "25%" if "cmudict" in name else "no worse"), ("phone", "")):
        errors = (f"{getattr(side, f'{kind}_error'):.2%}" for side in (mine, theirs))
        row(f"{name}, {kind} error", *errors, "", target)


def speed(folder: Path, peer: Path, model: wp.Pronouncer, words: list[str]) -> None:
    def theirs(path: Path, *flags: str):
        return run([*g2p_peer.decoder(peer), f"--wordlist={path}", *flags], **g2p_peer.LIBRARIES)

    def rates(job: str, count: int, mine: float, other: float, target: str = "") -> None:
        row(
            job,
            *(f"{count / s:,.0f} words/s" for s in (mine, other)),
            f"{other / mine:.1f}×",
            target,
        )

    one, few = write_lines(folder / "one", words[:1]), write_lines(folder / "few", words[::5])
    loading = theirs(one)
    batch = theirs(peer / "words").seconds - loading.seconds
    rates(
        "A batch",
        len(words),
        best_time(lambda: model.pronounce_many(words, jobs=1), 3),
        batch,
        "3×",
    )
    some = words[::5]
    top = best_time(lambda: model.pronounce_top_many(some, 5, jobs=1), 2)
    rates("The 5 best", len(some), top, theirs(few, "--nbest=5").seconds - loading.seconds)
    exact = []
    seconds = best_time(lambda: exact.extend(model.pronounce_many(words, beam=None, jobs=1)), 1)
    rates("Without the beam", len(words), seconds, batch)
    changed = sum(a != b for a, b in zip(exact, model.pronounce_many(words), strict=True))
    row("Answers that the beam changes", f"{changed / len(words):.2%}", "", "", "")
    for job, path in (
        ("one word", one),
        (f"{8 * len(words):,} words", write_lines(folder / "many", words * 8)),
    ):
        mine, other = ours("pronounce", "-m", folder / "model", path, repeats=1), theirs(path)
        compare(f"`pronounce`, {job}", mine, other, "" if path == one else "3×")


def compare(job: str, mine, other, target: str) -> None:
    sides = (f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in (mine, other))
    row(job, *sides, f"{other[0] / mine[0]:.1f}×", target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=["cmudict"])
    parser.add_argument("--keep")
    arguments = parser.parse_args()
    heading("Job", "wfst-phon", "Phonetisaurus", "Ratio", "Target")
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder, (train, test) = Path(scratch), g2p_peer.entries(name)
            home = Path(arguments.keep or scratch) / name
            peer = g2p_peer.results(name, home)
            path = write_lines(folder / "train", ["\t".join(entry) for entry in train])
            mine = ours("train", "g2p", path, "-o", folder / "model", repeats=2)
            model = wp.load(folder / "model")
            accuracy(name, model, test, peer)
            if name == "cmudict":
                accuracy(
                    "cmudict with `--plain`", wp.Pronouncer.train(train, plain=True), test, peer
                )
                compare(
                    "`train g2p`", mine, (peer["seconds"], peer["megabytes"]), "10×, less memory"
                )
                speed(folder, home, model, list(dict(test)))
