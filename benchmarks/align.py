"""Learning and aligning on CMUdict, beside Phonetisaurus, rapidfuzz and Biopython."""

import filecmp
import random
import tempfile
from pathlib import Path

import numpy as np
import phonetisaurus
from Bio.Align import PairwiseAligner, substitution_matrices
from common import best_time, cmudict_pairs, heading, ours, row, run, write_lines
from rapidfuzz.distance import Levenshtein

import wfst_phon as wp


def phonetisaurus_align(path: Path, iterations: int):
    home = Path(phonetisaurus.__file__).parent
    flags = ["--seq1_max=1", "--seq2_max=1", "--seq1_del=true", "--seq2_del=true"]
    program = home / "bin/x86_64/phonetisaurus-align"
    files = f"--input={path}", f"--ofile={path}.out", f"--iter={iterations}"
    return run([program, *files, *flags], LD_LIBRARY_PATH=str(home / "lib/x86_64"))


def learning(folder: Path, entries: list[tuple[str, str]], path: Path) -> None:
    unspaced = write_lines(folder / "peer", ["\t".join(entry) for entry in entries])
    short, whole = (phonetisaurus_align(unspaced, iterations) for iterations in (1, 11))
    peer = (whole.seconds - short.seconds) / 10
    pairs = wp.read_pairs(path)
    few, many = (
        best_time(lambda n=n: wp.EditModel.train(pairs, iterations=n, tolerance=0, jobs=1))
        for n in (1, 11)
    )
    step = (many - few) / 10
    row(
        "One EM iteration",
        f"{step:.4f} s",
        f"Phonetisaurus {peer:.1f} s",
        f"{peer / step:.0f}×",
        "100×",
    )
    mine = ours("align", path)
    row(
        "`align`, learning included",
        f"{mine.seconds:.2f} s, {mine.megabytes:.0f} MB",
        f"Phonetisaurus {whole.seconds:.0f} s, {whole.megabytes:.0f} MB",
        f"{whole.seconds / mine.seconds:.0f}×",
        "25×, 400 MB",
    )


def aligning(folder: Path, path: Path) -> None:
    pairs = wp.read_pairs(path)
    model = wp.EditModel.train(pairs)
    model.save(folder / "model")
    # Both peers are quickest on strings, so each phone becomes one character.
    letters = {symbol: chr(48 + n) for n, symbol in enumerate(model.outputs)}
    texts = [
        ("".join(v), "".join(letters[b] for b in w)) for v, w in zip(pairs.v, pairs.w, strict=True)
    ]

    mine = len(pairs) / best_time(lambda: model.align_many(pairs, jobs=1))
    peer = len(pairs) / best_time(lambda: all(Levenshtein.editops(*t) is not None for t in texts))
    row(
        "A packed batch",
        f"{mine / 1e6:.1f}M pairs/s",
        f"rapidfuzz {peer / 1e6:.1f}M",
        f"{mine / peer:.1f}×",
        "2×",
    )

    size = len(model.inputs)
    scores = np.zeros((size + len(letters),) * 2)
    scores[:size, size:] = -model.cost_table(model.inputs, model.outputs)[0, 1:, 1:]
    matrix = substitution_matrices.Array("".join([*model.inputs, *letters.values()]), 2, scores)
    aligner = PairwiseAligner(mode="global", substitution_matrix=matrix, gap_score=-3)
    peer = len(pairs) / best_time(lambda: all(aligner.align(*t)[0] is not None for t in texts), 2)

    lines = path.read_text("utf-8").splitlines()
    million = write_lines(folder / "million", random.Random(0).choices(lines, k=1_000_000))
    (folder / "long").write_bytes(million.read_bytes() * 20)
    align = "align", "-m", folder / "model"
    small = ours(*align, million, "-o", folder / "out")
    row(
        "`align -m`, 1M pairs, file to file",
        f"{1 / small.seconds:.2f}M pairs/s, {small.megabytes:.0f} MB",
        f"Biopython {peer / 1e6:.2f}M, in memory",
        f"{1e6 / small.seconds / peer:.1f}×",
        "3×",
    )
    one, two = (ours(*align, folder / "long", "-o", folder / f"out{n}", cores=n) for n in (1, 2))
    assert filecmp.cmp(folder / "out1", folder / "out2", shallow=False)
    row(
        "The same, 20M pairs, two cores",
        f"{two.seconds:.1f} s, {two.megabytes:.0f} MB",
        f"one core {one.seconds:.1f} s, {one.megabytes:.0f} MB",
        f"{one.seconds / two.seconds:.2f}×",
        "1.7×",
    )


def starting(folder: Path) -> None:
    job = "align", Path(__file__).parent.parent / "data/spelling.tsv"
    cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    row("`--help`", f"{ours('--help').seconds:.2f} s", "", "", "0.15 s")
    row(
        "A small `align`, first run",
        f"{ours(*job, repeats=1, **cache).seconds:.1f} s",
        "",
        "",
        "10 s",
    )
    row("The same, kernels cached", f"{ours(*job, **cache).seconds:.2f} s", "", "", "1.2 s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, entries = Path(scratch), cmudict_pairs()
        path = write_lines(folder / "cmu", [f"{' '.join(v)}\t{w}" for v, w in entries])
        heading("Job", "wfst-phon", "Beside", "Ratio", "Target")
        starting(folder)
        aligning(folder, path)
        learning(folder, entries, path)
