"""Trains the packaged English syllabifier.

Usage: python scripts/train_english_syllables.py en_cmu.train.tsv.gz

The corpus is CMUdict 0.6 as syllabified by a program, in lines `word<TAB>phones`. Each word is
given with and without its stress digits, so that one model reads both.
"""

import re
import sys
from pathlib import Path

import wfst_phon as wp

MODEL = Path(__file__).parent.parent / "wfst_phon" / "resources" / "english-syllables.wfst"
CREDIT = (
    "Trained on the CMU Pronouncing Dictionary 0.6, copyright Carnegie Mellon University, with "
    "the automatic syllabification attributed to Bartlett, Kondrak and Cherry (2009)."
)

if __name__ == "__main__":
    stressed = [" ".join(phones) for phones in wp.read_transcriptions(sys.argv[1]).phones]
    facts, arrays = wp.Syllabifier.train(
        stressed + [re.sub("[012]", "", line) for line in stressed]
    ).to_saved()
    facts["facts"] |= {"credit": CREDIT}
    wp.Syllabifier.from_saved(facts, arrays).save(MODEL)
