"""Decoding through chains, beside pynini's compose and shortest path; and large machines."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pynini
from common import best_time, cmudict_pairs, heading, ours, row, write_lines

import wfst_phon as wp
from wfst_phon.fst.arrays import arc_dtype
from wfst_phon.loading import run_grammar

rng = random.Random(0)


def pynini_rate(lines: list[str], *machines: pynini.Fst) -> float:
    symbols = machines[0].input_symbols().copy()
    bare = [m.copy().set_input_symbols(None).set_output_symbols(None).arcsort() for m in machines]

    def decode() -> None:
        for line in lines:
            lattice = pynini.accep(line, token_type=symbols)
            for machine in bare:
                lattice = lattice @ machine
            pynini.shortestpath(lattice).string(machines[-1].output_symbols())

    return len(lines) / best_time(decode, 2)


def compare(label: str, mine: float, peer: float, target: str = "") -> None:
    row(label, f"{mine:,.0f}/s", f"{peer:,.1f}/s", f"{mine / peer:,.1f}×", target)


def edited(phones: list[str], alphabet: tuple[str, ...]) -> str:
    for _ in range(rng.choice([1, 2])):
        at, new = rng.randrange(len(phones)), rng.choice(alphabet)
        phones = (
            phones[:at] + rng.choice([[], [new], [new, phones[at]]]) + phones[at + 1 :] or phones
        )
    return " ".join(phones)


def decoding() -> None:
    words, lines = map(list, zip(*cmudict_pairs(), strict=True))
    rules = run_grammar(Path(__file__).parent.parent / "grammars/connected_speech.py")
    peer = pynini_rate(lines[::20], rules.to_fst())
    heading("Lines", "wfst-phon", "pynini", "Ratio", "Target")
    mine = len(lines) / best_time(lambda: rules.decode_many(lines, jobs=1))
    compare("Three `cdrewrite` rules, a batch", mine, peer, "10×")

    lexicon = wp.Lexicon.of(lines, words=words)
    variants = [(lines[n], lines[n + 1]) for n in range(len(words) - 1) if words[n] == words[n + 1]]
    queries = [edited(line.split(), lexicon.symbols) for line in rng.sample(lines, 1000)]
    for name, model in (
        ("learned", wp.EditModel.train(variants)),
        ("unit", wp.EditModel.from_costs()),
    ):
        chain = model @ lexicon
        mine = len(queries) / best_time(lambda chain=chain: chain.decode_many(queries, jobs=1), 2)
        edits = model.to_fst(inputs=lexicon.symbols, outputs=lexicon.symbols)
        compare(
            f"Edit model ∘ CMUdict, {name} costs",
            mine,
            pynini_rate(queries[:3], edits, lexicon.to_fst()),
            "100×",
        )


def large(folder: Path) -> None:
    numbers = np.random.default_rng(0)
    arcs = np.zeros(10**7, arc_dtype())
    arcs["input"], arcs["output"] = numbers.integers(1, 50_000, (2, len(arcs)))
    arcs["target"], arcs["weight"] = numbers.integers(0, 10**6, len(arcs)), 1
    names = {label: f"w{label}" for label in range(1, 50_000)}
    arrays = wp.FstArrays(0, np.zeros(10**6), np.arange(0, len(arcs) + 1, 10), arcs)
    wp.Machine(replace(arrays, input_symbols=names, output_symbols=names)).save(folder / "large")
    heading("10M arcs, whole command", "Seconds", "MB", "Target")
    for label, arguments in {
        "`export`": ("export", folder / "large", "-o", folder / "large.fst"),
        "`decode`, loading that `.fst`": (
            "decode",
            "-m",
            folder / "large.fst",
            write_lines(folder / "one", [names[arcs["input"][0]]]),
        ),
    }.items():
        done = ours(*arguments, repeats=2)
        row(label, f"{done.seconds:.1f}", f"{done.megabytes:.0f}", "3 s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        decoding()
        large(Path(scratch))
