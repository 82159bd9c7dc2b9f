"""Slow, obvious n-gram models over dictionaries."""

import math
from collections import Counter
from functools import cache


def arpa_entries(text):
    """N-gram -> (log probability, log back-off weight), from a tidy ARPA file."""
    rows = (line.split("\t") for line in text.split("\n") if "\t" in line)
    return {tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows}


def entries_of(model, folder):
    model.write_arpa(folder / "entries.arpa")
    return arpa_entries((folder / "entries.arpa").read_text("utf-8"))


def log_probability(entries, history, word):
    """Base 10, by the definition of back-off."""
    history, word = (
        tuple(w if (w,) in entries else "<unk>" for w in history),
        word if (word,) in entries else "<unk>",
    )
    if (*history, word) in entries:
        return entries[*history, word][0]
    if not history:
        return -100
    return entries.get(history, (0, 0))[1] + log_probability(entries, history[1:], word)


def tokens_log(entries, tokens):
    """The first token is free."""
    return sum(log_probability(entries, tokens[:at], tokens[at]) for at in range(1, len(tokens)))


def sentence_cost(entries, words):
    return -math.log(10) * tokens_log(entries, ["<s>", *words, "</s>"])


def count_ngrams(sentences, order):
    tagged = [("<s>", *words, "</s>") for words in sentences if words]
    return Counter(
        row[at : at + n]
        for row in tagged
        for n in range(1, order + 1)
        for at in range(len(row) - n + 1)
    )


def interpolated(sentences, order, method, discounts):
    """p(word, history) by Chen and Goodman's formulas. `discounts` has a list for each order."""
    counts = count_ngrams(sentences, order)
    words = {ngram[-1] for ngram in counts} - {"<s>"} | {"<unk>"}

    def count(ngram):
        if "kneser-ney" in method and len(ngram) < order and ngram[0] != "<s>":
            return sum((before, *ngram) in counts for before in ["<s>", *words])
        return counts[ngram]

    @cache
    def p(word, history):
        lower = p(word, history[1:]) if history else 1 / len(words)
        seen = {w: count((*history, w)) for w in words if count((*history, w))}
        total, own = sum(seen.values()), seen.get(word, 0)
        if not seen:
            return lower
        if method in ("witten-bell", "additive"):
            extra = len(seen) if method == "witten-bell" else len(words)
            return (own + extra * lower) / (total + extra)
        taken = [0, *discounts[len(history)]]
        freed = sum(taken[min(n, len(taken) - 1)] for n in seen.values())
        return (own - taken[min(own, len(taken) - 1)] + freed * lower) / total

    return p


def random_sentences(rng, count, letters="abcde", longest=7):
    weights = [1 / rank for rank in range(1, len(letters) + 1)]
    return [rng.choices(letters, weights, k=rng.randint(1, longest)) for _ in range(count)]
