"""Words → punctuation → case."""

import wfst_phon as wp


def pipeline(text: str) -> wp.Pipeline:
    """Learns from ordinary text, with a sentence or a paragraph to a line."""
    lines = wp.read_lines(text)
    return wp.Punctuator.train(lines, method="ngram") @ wp.Truecaser.train(lines, method="ngram")


if __name__ == "__main__":
    from script import run

    run(pipeline)
