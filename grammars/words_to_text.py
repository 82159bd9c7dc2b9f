"""Words → punctuation → case."""

import wfst_phon as wp
from wfst_phon.formats.text import read_lines
from wfst_phon.restore.punctuation import Punctuator
from wfst_phon.restore.truecase import Truecaser


def pipeline(text: str) -> wp.Pipeline:
    """Learns from ordinary text, with a sentence or a paragraph to a line."""
    lines = read_lines(text)
    return Punctuator.train(lines, method="ngram") @ Truecaser.train(lines, method="ngram")


if __name__ == "__main__":
    from script import run

    run(pipeline)
