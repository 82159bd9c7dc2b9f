"""Lexicon search on CMUdict, beside hfst-ospell, symspellpy and rapidfuzz.

Needs Debian's `hfst` and `hfst-ospell`.
"""

import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np
from common import best_time, cmudict_pairs, heading, ours, row, run, write_lines
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from symspellpy import SymSpell, Verbosity

import wfst_phon as wp
from wfst_phon.lexicon.model import paired

SYMSPELL = """
import sys, symspellpy
index = symspellpy.SymSpell(2)
for entry in open(sys.argv[1]).read().split():
    index.create_dictionary_entry(entry, 1)
"""
rng = random.Random(1)


def edited(entry: str, letters: str, edits: int) -> str:
    for _ in range(edits):
        at = rng.randrange(len(entry))
        new = rng.choice([rng.choice(letters), rng.choice(letters) + entry[at], ""])
        entry = entry[:at] + new + entry[at + 1 :] or entry
    return entry


def rate(model, queries, lexicon, top, **how) -> float:
    job = lambda: model.find_many(queries, lexicon, top=top, split="chars", jobs=1, **how)  # noqa: E731
    return len(queries) / best_time(job, 3)


def compare(label: str, mine: float, name: str, peer: float, target: str = "") -> None:
    row(label, f"{mine:,.0f}/s", f"{name} {peer:,.0f}/s", f"{mine / peer:.1f}×", target)


def ospell_rate(folder: Path, model, letters: str, queries: list[str], top: int) -> float:
    """The same costs, but with the peer's usual cap of two edits."""
    costs, names = model.cost_table(letters, letters)[0], ["@0@", *letters]
    arcs = [
        f"{state}\t{state + (a != b)}\t{names[a]}\t{names[b]}\t{costs[a, b]}"
        for state in range(3)
        for a, b in np.ndindex(costs.shape)
        if (a or b) and state + (a != b) < 3
    ]
    write_lines(folder / "errors", [*arcs, "0", "1", "2"])
    subprocess.run(
        "hfst-txt2fst errors | hfst-fst2fst -w -o errors.hfstol; "
        "hfst-strings2fst -j entries | hfst-minimize | hfst-fst2fst -w -o entries.hfstol",
        shell=True,
        cwd=folder,
        check=True,
    )
    line = f"hfst-ospell -S -X -n {top} -m errors.hfstol -l entries.hfstol".split()
    idle, busy = (
        best_time(
            lambda t=t: subprocess.run(line, input=t, cwd=folder, capture_output=True, check=True),
            2,
        )
        for t in (b"", "\n".join([*queries, ""]).encode())
    )
    return len(queries) / (busy - idle)


def scan_rate(model, queries, lexicon) -> float:
    found = model.find_many(queries[:5], lexicon, split="chars")
    everything = np.arange(len(lexicon))
    pairs = [
        paired(lexicon, found.queries, everything * 0 + n, everything, False) for n in range(5)
    ]
    return 5 / best_time(lambda: [model.distance_many(some, jobs=1) for some in pairs], 2)


def main(folder: Path) -> None:
    # The peers want one character for a symbol.
    code: dict[str, str] = defaultdict(
        lambda: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmn"[len(code)]
    )
    variants = defaultdict(list)
    for word, phones in cmudict_pairs():
        variants[word].append("".join(code[phone] for phone in phones.split()))
    entries = list(dict.fromkeys(entry for some in variants.values() for entry in some))
    letters, listed = "".join(code.values()), write_lines(folder / "entries", entries)
    lexicon, unit = wp.Lexicon.of(entries, split="chars"), wp.EditModel.from_costs()
    pairs = [pair for some in variants.values() for pair in permutations(some, 2)]
    models = {
        "learned": wp.EditModel.train(pairs, split="chars"),
        "random": wp.EditModel.from_costs(
            {edit: rng.uniform(0.3, 1.5) for edit in permutations([None, *letters], 2)}
        ),
    }
    near = [edited(rng.choice(entries), letters, rng.choice([1, 2])) for _ in range(4000)]
    far = ["".join(rng.choices(letters, k=rng.randint(10, 16))) for _ in range(40)]

    heading("Queries", "wfst-phon", "Beside", "Ratio", "Target")
    for name, model in models.items():
        for top, target in ((1, "10×"), (5, "4×")):
            peer = ospell_rate(folder, model, letters, near[:1000], top)
            compare(
                f"Costs {name}, top {top}",
                rate(model, near, lexicon, top),
                "hfst-ospell",
                peer,
                target,
            )
    index = SymSpell(2)
    for entry in entries:
        index.create_dictionary_entry(entry, 1)
    peer = len(near) / best_time(lambda: [index.lookup(query, Verbosity.TOP) for query in near], 3)
    compare("Unit costs, top 1", rate(unit, near, lexicon, 1), "symspellpy", peer, "2×")
    how = {"scorer": Levenshtein.distance, "dtype": np.uint8}
    peer = 1000 / best_time(lambda: np.argpartition(cdist(near[:1000], entries, **how), 5), 3)
    compare("Unit costs, top 5", rate(unit, near, lexicon, 5), "rapidfuzz `cdist`", peer, "3×")
    for name, model in ({"unit": unit} | models).items():
        peer = scan_rate(model, far, lexicon)
        compare(f"Far, costs {name}, top 5", rate(model, far, lexicon, 5), "our scan", peer, "1×")
    memory = wp.EditModel.train(pairs, history=1, split="chars")
    for label, model, how in (
        ("`--sum`", models["learned"], {"sum": True}),
        ("History 1", memory, {}),
    ):
        mine = rate(model, near[:300], lexicon, 1, **how)
        compare(f"{label}, top 1", mine, "our scan", scan_rate(model, near, lexicon))

    million = set(entries)
    while len(million) < 1_000_000:
        million.add(
            rng.choice(entries)[: rng.randint(2, 6)] + rng.choice(entries)[-rng.randint(2, 6) :]
        )
    large = wp.Lexicon.of(sorted(million), split="chars")
    around = [
        edited(entry, letters, rng.choice([1, 2])) for entry in rng.sample(sorted(million), 2000)
    ]
    for top in (1, 5):
        mine, peer = rate(models["learned"], around, large, top), scan_rate(unit, around, large)
        compare(f"1M entries, costs learned, top {top}", mine, "our scan", peer)

    heading("`find` on 4,000 queries, whole command", "Seconds", "MB")
    large.save(folder / "large.wfst")
    find = "find", write_lines(folder / "queries", near), "--split", "chars", "--lexicon"
    for label, done in {
        "110,000 entries": ours(*find, listed),
        "symspellpy, only building that index": run([sys.executable, "-c", SYMSPELL, listed]),
        "1M entries as text": ours(*find, write_lines(folder / "large", sorted(million))),
        "1M entries, compiled": ours(*find, folder / "large.wfst"),
    }.items():
        row(label, f"{done.seconds:.2f}", f"{done.megabytes:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
