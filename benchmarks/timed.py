"""Aligning two simulated annotations of one hour, with 50,000 segments each."""

import tempfile
from pathlib import Path

import numpy as np
from common import best_time, heading, ours, row, write_lines

import wfst_phon as wp
from wfst_phon.formats.labels import read_tier
from wfst_phon.formats.textgrid import write_textgrid
from wfst_phon.formats.tiers import Segment
from wfst_phon.timed.alignment import align_timed, learn_timed_costs

SEGMENTS, SECONDS, PHONES = 50_000, 3600, 45


def annotations(folder: Path) -> None:
    """Each drops 5% of the true boundaries, moves the rest by 10 ms, and changes 8% of labels."""
    rng, size = np.random.default_rng(0), SEGMENTS * 20 // 19
    ends = rng.gamma(3, 1, size).cumsum()
    ends *= SECONDS / ends[-1]
    shares = 1 / np.arange(3, PHONES + 3)
    phones = rng.choice(PHONES, size, p=shares / shares.sum())
    for name, prefix in (("a", "p"), ("b", "p"), ("other", "Q")):
        kept = np.sort(rng.choice(size, SEGMENTS, replace=False))
        times = [
            0.0,
            *np.sort(np.abs(ends[kept] + rng.normal(0, 0.01, SEGMENTS))).round(6).tolist(),
        ]
        labels = np.where(rng.random(SEGMENTS) < 0.08, rng.permutation(phones[kept]), phones[kept])
        tier = [*map(Segment, [f"{prefix}{n}" for n in labels], times, times[1:])]
        write_lines(folder / name, [" ".join(map(str, segment)) for segment in tier])
        write_textgrid({"phones": tier}, folder / f"{name}.TextGrid")


def measure(folder: Path) -> None:
    a, b, other = (read_tier(folder / name) for name in ("a", "b", "other"))
    links = list(align_timed(a, b))
    pieces = [
        [[link[side].label for link in links[n : n + 8] if link[side]] for side in (0, 1)]
        for n in range(0, len(links), 8)
    ]
    em = wp.EditModel.train(pieces)
    em.save(folder / "em")
    heading("Input", "Command", "Search alone", "Proven best", "Target")
    for label, arguments, tier, model in (
        ("rows, unit costs", ["a", "b"], b, None),
        ("TextGrids, unit costs", ["a.TextGrid", "b.TextGrid"], b, None),
        ("rows, no label in common", ["a", "other"], other, None),
        ("the same, `--learn`", ["a", "other", "--learn"], other, learn_timed_costs([(a, other)])),
        ("rows, costs from EM", ["a", "b", "-m", "em"], b, em),
    ):
        run = ours("align-timed", *(x if x[0] == "-" else folder / x for x in arguments), repeats=2)
        search = best_time(lambda tier=tier, model=model: align_timed(a, tier, model), 2)
        proven = "yes" if align_timed(a, tier, model).exact else "no"
        whole = f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"
        row(label, whole, f"{search:.2f} s", proven, "3 s, 500 MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        annotations(Path(scratch))
        measure(Path(scratch))
