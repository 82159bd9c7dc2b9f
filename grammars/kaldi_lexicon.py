"""A lexicon with its likely variants, as Kaldi's lexiconp.txt, L.fst and G.fst."""

import logging
import math
from collections import Counter, defaultdict
from pathlib import Path

import wfst_phon as wp

TOP, LEAST = 3, 0.1  # the most variants for an entry, and the least share of its likeliest


def variants(lexicon: wp.Lexicon, channel: wp.Pipeline) -> dict[str, Counter]:
    """Each word's pronunciations with their weights. Those of the lexicon are always kept."""
    found: dict[str, Counter] = defaultdict(Counter)
    for row, ranked in enumerate(channel.decode_top_many(lexicon.entries, TOP + 1)):
        symbols, word, cost = lexicon[row]
        odds = {said: math.exp(ranked[0].cost - price) for said, price in ranked if said}
        likely = [said for said in odds if said != symbols and odds[said] >= LEAST][:TOP]
        kept = {said: max(odds.get(said, 0), LEAST) for said in (symbols, *likely)}
        found[word].update(
            {said: math.exp(-cost) * n / sum(kept.values()) for said, n in kept.items()}
        )
    return found


def completed(lexicon: wp.Lexicon, words: set[str]) -> wp.Lexicon:
    """With a guess for each word that it lacks, unless a character of that word has no phones."""
    new, known = sorted(words - {*lexicon.words}), {*lexicon.entries.spellings}
    guesses = wp.Pronouncer.train(lexicon).pronounce_many(new, lexicon=lexicon)
    added = {w: said for w, said in zip(new, guesses, strict=True) if said and known >= {*said}}
    if len(added) < len(new):
        logging.warning(
            f"words that cannot be pronounced, and are left out: {len(new) - len(added)}"
        )
    return wp.Lexicon.of(
        [*lexicon.entries, *added.values()],
        words=[*lexicon.words, *added],
        costs=[*lexicon.costs, *[0] * len(added)],
    )


def write(dictionary: str, channel: str, text: str, folder: str) -> None:
    """Expands a dictionary through a saved channel, and pronounces the text's other words."""
    sentences = wp.read_lines(text)
    lexicon = wp.Lexicon.read(dictionary)
    if lexicon.words is None:
        raise wp.Error(f"{dictionary}: put a tab between each word and its phones")
    lexicon = completed(lexicon, {word for line in sentences for word in line.split()})
    found = variants(lexicon, wp.Pipeline(wp.load(channel)))

    out = Path(folder)
    out.mkdir(parents=True, exist_ok=True)
    rows = ((word, n, said) for word in sorted(found) for said, n in found[word].most_common())
    wp.write_lexiconp(rows, out / "lexiconp.txt")
    wp.export(
        wp.Lexicon.read(out / "lexiconp.txt", format="lexiconp"), out / "L.fst", target="kaldi"
    )
    ngram = wp.NgramModel.train(sentences, vocabulary=found, unknown=False)
    wp.export(ngram, out / "G.fst", target="kaldi", words=out / "L.words.txt")


if __name__ == "__main__":
    from script import run

    run(write)
