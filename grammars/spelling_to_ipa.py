"""Spelling → phones → syllables → IPA."""

from pathlib import Path

import wfst_phon as wp


def pipeline(dictionary: str) -> wp.Pipeline:
    """Learns from an English dictionary in ARPAbet. The pipeline reads a word's characters."""
    pronouncer = wp.Pronouncer.train(wp.Lexicon.read(dictionary))
    to_ipa = wp.run_grammar(Path(__file__).with_name("arpabet_to_ipa.py"))
    return pronouncer @ wp.Syllabifier.english() @ to_ipa


if __name__ == "__main__":
    from script import run

    run(pipeline)
