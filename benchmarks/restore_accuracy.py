"""Punctuation and truecasing accuracy on test sets, with default settings.

Needs the corpora in WFST_PHON_CORPORA. Give `punctuation`, `case` or `english` to run one table.
"""

import sys

from common import corpus_lines, heading, row

from wfst_phon.restore.evaluation import score_case, score_punctuation
from wfst_phon.restore.punctuation import Punctuator
from wfst_phon.restore.truecase import Truecaser

MIX = "tatoeba-en", "sgd", "commonvoice-en"


def corpus(name, part):
    names = MIX if name == "mix" else [name]
    return [line for each in names for line in corpus_lines(f"text/{each}.{part}.txt.gz")]


def bare(lines):
    """Lower-case words alone, as a recogniser writes them."""
    return [" ".join(w for w in line.lower().split() if any(map(str.isalnum, w))) for line in lines]


def running(lines, size=20_000):
    words = " ".join(lines).split()
    return [" ".join(words[at : at + size]) for at in range(0, len(words), size)]


def mark_scores(model, gold, sentences):
    given = bare(gold) if sentences else running(bare(gold))
    found = model.punctuate_many(given, sentences=sentences, tokenized=True)
    return score_punctuation(gold, found)


def case_scores(model, gold):
    scores = score_case(gold, model.truecase_many(map(str.lower, gold), tokenized=True))
    return f"{100 * scores.accuracy:.2f} / {100 * scores.f1:.1f}"


def three(kind, name):
    """The default, its finite-state part, and the recipe."""
    text = corpus(name, "train")
    model = kind.train(text)
    return model, model.without_evidence(), kind.train(text, method="recipe")


def punctuation():
    heading("Overall F1", "Default", "Its , . ? !", "Finite-state part", "Recipe", "Target")
    for name, targets in {"mix": (80, 91.5), "tatoeba-de": (85, ""), "addresses": (46, "")}.items():
        models, gold = three(Punctuator, name), corpus(name, "test")
        for sentences, target in zip((False, True), targets, strict=True):
            scores = [mark_scores(model, gold, sentences) for model in models]
            first, *rest = (f"{100 * each.overall.f1:.1f}" for each in scores)
            marks = " ".join(f"{100 * hits.f1:.0f}" for hits in scores[0].marks.values())
            row(f"{name}, {'sentences' if sentences else 'running'}", first, marks, *rest, target)


def case():
    heading("Accuracy / F1", "Default", "Finite-state part", "Recipe", "Target")
    targets = {"mix": 99.0, "tatoeba-en": 99.85, "tatoeba-de": 99.2, "addresses": 98.9}
    for name, target in (targets | {"wiki": "F1 86"}).items():
        gold = corpus(name, "test")
        row(name, *(case_scores(model, gold) for model in three(Truecaser, name)), target)


def english():
    heading("Packaged models", "Running F1", "Sentences F1", "Case accuracy / F1")
    for name in ("tatoeba-en", "commonvoice-en", "addresses", "sgd", "wiki"):
        gold = corpus(name, "test")
        marks = (mark_scores(Punctuator.english(), gold, each).overall.f1 for each in (False, True))
        row(name, *(f"{100 * f1:.1f}" for f1 in marks), case_scores(Truecaser.english(), gold))


if __name__ == "__main__":
    for table in (punctuation, case, english):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            table()
