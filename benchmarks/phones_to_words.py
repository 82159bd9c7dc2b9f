"""grammars/phones_to_words.py on Elsner's noisy corpus, beside the same with unit edit costs.

Needs WFST_PHON_CORPORA. With `dev` it decodes utterances 6401-7200, and not 7201-8000.
"""

import runpy
import sys
import tempfile
from pathlib import Path

from common import CORPORA, best_time, heading, ours, row, write_lines

import wfst_phon as wp
from wfst_phon.formats.text import read_lines

BEAM, WIDE = 12, 15
GRAMMAR = runpy.run_path(str(Path(__file__).parent.parent / "grammars/phones_to_words.py"))


def word_error(found, truth: list[str]) -> float:
    pairs = zip(truth, found.outputs, strict=True)
    return wp.EditModel.from_costs().distance_many(pairs).sum() / len(" ".join(truth).split())


def measure(corpus: Path, folder: Path, part: slice) -> None:
    text, surface = (read_lines(corpus / name) for name in ("br-text.txt", "br-surface-8000.txt"))
    heard = [
        f"{word}\t{phones.strip()}"
        for words, line in zip(text[:6400], surface, strict=False)
        for word, phones in zip(words.split(), line.split("||"), strict=False)
    ]
    channel, words = GRAMMAR["stages"](
        write_lines(folder / "heard", heard),
        corpus / "brent.lexicon.tsv",
        write_lines(folder / "text", text[:6400]),
    )
    lines, truth = [line.replace("||", "") for line in surface[part]], text[part]
    pipeline = channel.invert() @ words
    found = pipeline.decode_many(lines, beam=BEAM)
    error = word_error(found, truth)
    row("Word error", f"{error:.1%}", "")
    # Beside costs in nats, an edit that costs 1 is far too cheap, so a fairer cost is tried too.
    for cost, beam in ((1, 3), (5, BEAM)):
        flat = wp.EditModel.from_costs(default=cost).invert() @ words
        other = word_error(flat.decode_many(lines, beam=beam), truth)
        row(
            f"The same if every edit costs {cost}",
            f"{other:.1%}, {other / error:.1f}×",
            "2×" * (cost == 1),
        )
    seconds = best_time(lambda: pipeline.decode_many(lines, beam=BEAM, jobs=1), 1)
    row(f"Speed at beam {BEAM}", f"{len(lines) / seconds:.0f} utterances/s", "200")
    wide = pipeline.decode_many(lines, beam=WIDE)
    changed = sum(a.output != b.output for a, b in zip(found, wide, strict=True))
    row(f"Utterances that differ at beam {WIDE}", f"{changed / len(lines):.2%}", "under 0.5%")
    pipeline.save(folder / "model")
    done = ours(
        "decode",
        "-m",
        folder / "model",
        "--beam",
        BEAM,
        write_lines(folder / "in", lines),
        repeats=1,
    )
    row(f"`decode`, {len(lines)} utterances", f"{done.seconds:.1f} s, {done.megabytes:.0f} MB", "")


if __name__ == "__main__":
    heading("Measure", "Result", "Target")
    with tempfile.TemporaryDirectory() as scratch:
        part = slice(6400, 7200) if "dev" in sys.argv else slice(7200, 8000)
        measure(CORPORA / "variation", Path(scratch), part)
