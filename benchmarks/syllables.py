"""Syllabification speed beside nltk's legality tokenizer, and training time."""

import tempfile
import timeit
from pathlib import Path
from time import process_time

from common import CORPORA, heading, ours, row
from nltk.tokenize import LegalitySyllableTokenizer

from wfst_phon.formats.syllables import read_nuclei, read_transcriptions, without_boundaries
from wfst_phon.syllables.model import Syllabifier

METHODS = {
    "linear": {},
    "anchored": {"unsupervised": True},
    "channel": {"method": "channel"},
    "channel, unsupervised": {"method": "channel", "unsupervised": True},
    "legality": {"method": "legality"},
    "sonority": {"method": "sonority"},
}


def cpu_time(job, repeats=5):
    return min(timeit.repeat(job, timer=process_time, repeat=repeats, number=1))


def nltk_tokenizer(words, nuclei):
    """nltk reads characters, so it gets one for each phone. Returns those strings, and its call."""
    caseless = (sign for sign in map(chr, range(33, 256)) if sign == sign.lower())
    letters = dict(zip(sorted({*nuclei}.union(*words)), caseless, strict=False))
    strings = ["".join(map(letters.get, word)) for word in words]
    return strings, LegalitySyllableTokenizer(strings, "".join(map(letters.get, nuclei))).tokenize


def batches(corpus, words, texts, nuclei):
    models = {"packaged English": Syllabifier.english()}
    models |= {name: Syllabifier.train(corpus, **settings) for name, settings in METHODS.items()}
    strings, tokenize = nltk_tokenizer(list(words), nuclei)
    heading("Batch of strings, CPU time", "words/s", "nltk, words/s", "ratio", "target")
    for name, model in models.items():
        model.syllabify(texts[0])
        time = cpu_time(lambda model=model: model.syllabify_many(texts, jobs=1))
        other = cpu_time(lambda: [*map(tokenize, strings)])
        rates = (f"{len(texts) / seconds:,.0f}" for seconds in (time, other))
        row(name, *rates, f"{other / time:.1f}", 2)


def training(path, folder):
    heading("Command, one core", "seconds", "MB", "target")
    for name, settings in METHODS.items():
        flags = [f"--{key}" + f"={value}" * (value is not True) for key, value in settings.items()]
        seconds, megabytes = ours("train", "syllables", path, *flags, "-o", folder / "m", repeats=1)
        row(f"train {name}", f"{seconds:.1f}", f"{megabytes:.0f}", "15 s")


if __name__ == "__main__":
    path = CORPORA / "syllables/en_cmu.train.tsv.gz"
    corpus = read_transcriptions(path)
    words = without_boundaries(corpus.phones)[0]
    texts = [" ".join(word) for word in words]
    batches(corpus, words, texts, read_nuclei(path.with_name("en_cmu.nuclei.txt")))
    with tempfile.TemporaryDirectory() as folder:
        training(path, Path(folder))
