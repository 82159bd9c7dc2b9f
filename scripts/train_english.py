"""Trains the packaged English models: `python scripts/train_english.py CORPUS_FOLDER`.

The folder holds NAME.train.txt.gz for each corpus named below, with a tokenised sentence to a line.
Their sources and licences are in wfst_phon/resources/CREDITS.md.
"""

import argparse
from pathlib import Path

import wfst_phon as wp
from wfst_phon.formats.text import read_lines

CORPORA = "tatoeba-en", "commonvoice-en", "addresses"  # none has a share-alike licence
RESOURCES = Path(__file__).parent.parent / "wfst_phon" / "resources"
MAX_BYTES = 10_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of corpora")
    parser.add_argument("--output", type=Path, default=RESOURCES, help="the folder for the models")
    arguments = parser.parse_args()
    paths = (arguments.corpora / f"{name}.train.txt.gz" for name in CORPORA)
    lines = [line for path in paths for line in read_lines(path)]
    size = 0
    for model in (
        wp.Punctuator.train(lines, min_count=2, rows=77_000, progress=True),
        wp.Truecaser.train(lines, min_count=4, rows=48_000, progress=True),
    ):
        path = arguments.output / f"english-{model.kind}.wfst"
        model.save(path)
        size += path.stat().st_size
        print(path.name, f"{path.stat().st_size:,} bytes", model.info())
    if size > MAX_BYTES:
        raise SystemExit(f"the models take {size:,} bytes, over {MAX_BYTES:,}; raise min_count")


if __name__ == "__main__":
    main()
