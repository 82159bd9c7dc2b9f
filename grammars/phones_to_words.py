"""Surface phones → inverse channel ∘ lexicon ∘ word n-gram → words."""

import wfst_phon as wp

# The lexicon's costs hold each word's frequency. Giving them some of the n-gram's weight charges
# for a rare word before it ends, and so lets a beam be narrow.
LEXICON_WEIGHT, NGRAM_WEIGHT = 0.25, 0.6


def stages(heard: str, dictionary: str, text: str) -> tuple[wp.EditModel, wp.Pipeline]:
    """The channel from intended phones to surface ones, and the rest: intended phones to words."""
    pairs = wp.read_pairs(heard, words=True)
    recognizer = wp.Recognizer.train(pairs, wp.Lexicon.read(dictionary), history=1)
    lexicon = recognizer.lexicon
    ngram = wp.NgramModel.train(wp.read_lines(text), vocabulary=lexicon.words)
    words = lexicon.weighted(LEXICON_WEIGHT).closure() @ ngram.weighted(NGRAM_WEIGHT)
    return recognizer.edits, words


def pipeline(heard: str, dictionary: str, text: str) -> wp.Pipeline:
    """Learns from lines `word<TAB>surface phones[<TAB>count]`, a dictionary, and sentences."""
    channel, words = stages(heard, dictionary, text)
    return channel.invert() @ words


if __name__ == "__main__":
    from script import run

    run(pipeline)
