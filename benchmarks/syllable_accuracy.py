"""Word accuracy of every method, and the picture of EM's paradox.

Usage: python benchmarks/syllable_accuracy.py [test|dev] [PICTURE.png]
"""

import sys
from functools import cache

from common import CORPORA, heading, row

from wfst_phon.core.figures import new_figure, save_figure
from wfst_phon.formats.syllables import read_nuclei, read_transcriptions
from wfst_phon.syllables.evaluation import score_syllables
from wfst_phon.syllables.model import Syllabifier

FOLDER = CORPORA / "syllables"
SETS = ["en_cmu", "en_nettalk", "de_mary", "fr_lexique", "bn_google"]
PLAIN_EM = {"method": "channel", "unsupervised": True, "interpolation": (0.7, 0.2, 0.1)}
METHODS = [
    ("maximal-onset", {"method": "maximal-onset"}, None),
    ("legality", {"method": "legality"}, (88.5, 52.2, 82.8, 91.0, 87.6)),
    ("kahn", {"method": "kahn"}, None),
    ("sonority", {"method": "sonority"}, None),
    ("channel, unsupervised, fixed weights", PLAIN_EM, None),
    ("channel, unsupervised", {"method": "channel", "unsupervised": True}, None),
    ("anchored", {"unsupervised": True}, (95.0, "", 90.0, 95.0, 92.0)),
    ("channel, fixed weights", {"method": "channel", "interpolation": (0.7, 0.2, 0.1)}, None),
    ("channel", {"method": "channel"}, (96.3, 90.5, 94.7, 99.1, 94.7)),
    ("linear", {}, (98.4, 95.0, 96.5, 99.9, 97.2)),
]


@cache
def read(name, part):
    return read_transcriptions(next(FOLDER.glob(f"{name}.{part}.tsv*")))


def train(name, **settings):
    nuclei = read_nuclei(FOLDER / f"{name}.nuclei.txt")
    return Syllabifier.train(read(name, "train"), nuclei=nuclei, **settings)


def accuracy(model, gold):
    return 100 * score_syllables(gold, model.syllabify_many(gold.phones)).word_accuracy


def draw_paradox(path, name="en_cmu"):
    steps, gold = [1, 2, 3, 4, 6, 8, 12, 16, 20, 30], read(name, "dev")
    figure = new_figure(9, 3.4)
    left, right = figure.subplots(1, 2)
    plain = [train(name, iterations=step, **PLAIN_EM) for step in steps]
    cured = [train(name, iterations=step, unsupervised=True) for step in steps]
    facts = plain[-1].info()
    per_word = [total / facts["words"] for total in facts["log_likelihood"]]
    left.plot(range(1, len(per_word) + 1), per_word, ".-", label="channel")
    left.set(xlabel="EM iteration", ylabel="training log likelihood per word")
    for label, models in (("channel", plain), ("anchored", cured)):
        right.plot(steps, [accuracy(model, gold) for model in models], ".-", label=label)
    right.set(xlabel="EM iteration", ylabel="word accuracy on dev, %", ylim=(0, 100))
    left.legend()
    right.legend()
    save_figure(figure, path)


if __name__ == "__main__":
    part = [*sys.argv[1:], "test"][0]
    heading("Method", *SETS)
    for label, settings, targets in METHODS:
        sets = SETS[:1] if label == "kahn" else SETS
        scores = [f"{accuracy(train(name, **settings), read(name, part)):.2f}" for name in sets]
        row(label, *scores, *[""] * (len(SETS) - len(sets)))
        if targets:
            row("*target*", *targets)
    row(
        "packaged English",
        f"{accuracy(Syllabifier.english(), read('en_cmu', part)):.2f}",
        *[""] * 4,
    )
    for picture in sys.argv[2:]:
        draw_paradox(picture)
