"""Learned weighted finite-state transducers for speech and language."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, because importing numba would make `--help` slow.
_HOMES = {
    "Acquisition": "acquisition.learning",
    "Alignment": "edit.alignment",
    "Alignments": "edit.alignment",
    "Channel": "phonetics.channel",
    "Choices": "core.choices",
    "Cluster": "core.cluster",
    "Decoded": "fst.decoder",
    "EditModel": "edit.model",
    "Error": "core.errors",
    "FeatureTable": "phonetics.features",
    "FstArrays": "fst.arrays",
    "Guess": "recognition.model",
    "Hypothesis": "fst.decoder",
    "Lexicon": "lexicon.model",
    "Machine": "fst.machine",
    "Match": "edit.matches",
    "Matches": "edit.matches",
    "NgramModel": "ngram.model",
    "Pairs": "core.pairs",
    "Perplexity": "ngram.scores",
    "Pipeline": "fst.pipeline",
    "Pronouncer": "g2p.model",
    "Pronunciation": "g2p.model",
    "Punctuator": "restore.punctuation",
    "RankedAlignments": "edit.alignment",
    "Recognizer": "recognition.model",
    "Restorer": "restore.restorer",
    "Segment": "formats.tiers",
    "Stage": "fst.stage",
    "Syllabification": "syllables.results",
    "Syllabifier": "syllables.model",
    "Syllable": "syllables.results",
    "TextFiles": "ngram.corpus",
    "Tier": "formats.tiers",
    "TimedAlignment": "timed.alignment",
    "Truecaser": "restore.truecase",
    "Utterances": "acquisition.utterances",
    "WordScores": "ngram.scores",
    "acquire": "acquisition.learning",
    "align_timed": "timed.alignment",
    "draw_timed": "timed.picture",
    "export": "exporting",
    "learn_timed_costs": "timed.alignment",
    "load": "loading",
    "paired_tiers": "timed.sources",
    "read_features": "phonetics.features",
    "read_lines": "formats.text",
    "read_pairs": "formats.pairs",
    "read_tier": "formats.labels",
    "read_transcriptions": "formats.syllables",
    "run_grammar": "loading",
    "score_acquisition": "acquisition.evaluation",
    "score_alignments": "edit.evaluation",
    "score_case": "restore.evaluation",
    "score_pronunciations": "g2p.evaluation",
    "score_punctuation": "restore.evaluation",
    "score_recognition": "recognition.evaluation",
    "score_syllables": "syllables.evaluation",
    "summarize_timed": "timed.summary",
    "write_lexiconp": "formats.lexiconp",
}
__all__ = [name for name in _HOMES if name != "Cluster"]  # which needs Dask

if TYPE_CHECKING:
    from wfst_phon.acquisition.evaluation import score_acquisition as score_acquisition
    from wfst_phon.acquisition.learning import Acquisition as Acquisition
    from wfst_phon.acquisition.learning import acquire as acquire
    from wfst_phon.acquisition.utterances import Utterances as Utterances
    from wfst_phon.core.choices import Choices as Choices
    from wfst_phon.core.cluster import Cluster as Cluster
    from wfst_phon.core.errors import Error as Error
    from wfst_phon.core.pairs import Pairs as Pairs
    from wfst_phon.edit.alignment import Alignment as Alignment
    from wfst_phon.edit.alignment import Alignments as Alignments
    from wfst_phon.edit.alignment import RankedAlignments as RankedAlignments
    from wfst_phon.edit.evaluation import score_alignments as score_alignments
    from wfst_phon.edit.matches import Match as Match
    from wfst_phon.edit.matches import Matches as Matches
    from wfst_phon.edit.model import EditModel as EditModel
    from wfst_phon.exporting import export as export
    from wfst_phon.formats.labels import read_tier as read_tier
    from wfst_phon.formats.lexiconp import write_lexiconp as write_lexiconp
    from wfst_phon.formats.pairs import read_pairs as read_pairs
    from wfst_phon.formats.syllables import read_transcriptions as read_transcriptions
    from wfst_phon.formats.text import read_lines as read_lines
    from wfst_phon.formats.tiers import Segment as Segment
    from wfst_phon.formats.tiers import Tier as Tier
    from wfst_phon.fst.arrays import FstArrays as FstArrays
    from wfst_phon.fst.decoder import Decoded as Decoded
    from wfst_phon.fst.decoder import Hypothesis as Hypothesis
    from wfst_phon.fst.machine import Machine as Machine
    from wfst_phon.fst.pipeline import Pipeline as Pipeline
    from wfst_phon.fst.stage import Stage as Stage
    from wfst_phon.g2p.evaluation import score_pronunciations as score_pronunciations
    from wfst_phon.g2p.model import Pronouncer as Pronouncer
    from wfst_phon.g2p.model import Pronunciation as Pronunciation
    from wfst_phon.lexicon.model import Lexicon as Lexicon
    from wfst_phon.loading import load as load
    from wfst_phon.loading import run_grammar as run_grammar
    from wfst_phon.ngram.corpus import TextFiles as TextFiles
    from wfst_phon.ngram.model import NgramModel as NgramModel
    from wfst_phon.ngram.scores import Perplexity as Perplexity
    from wfst_phon.ngram.scores import WordScores as WordScores
    from wfst_phon.phonetics.channel import Channel as Channel
    from wfst_phon.phonetics.features import FeatureTable as FeatureTable
    from wfst_phon.phonetics.features import read_features as read_features
    from wfst_phon.recognition.evaluation import score_recognition as score_recognition
    from wfst_phon.recognition.model import Guess as Guess
    from wfst_phon.recognition.model import Recognizer as Recognizer
    from wfst_phon.restore.evaluation import score_case as score_case
    from wfst_phon.restore.evaluation import score_punctuation as score_punctuation
    from wfst_phon.restore.punctuation import Punctuator as Punctuator
    from wfst_phon.restore.restorer import Restorer as Restorer
    from wfst_phon.restore.truecase import Truecaser as Truecaser
    from wfst_phon.syllables.evaluation import score_syllables as score_syllables
    from wfst_phon.syllables.model import Syllabifier as Syllabifier
    from wfst_phon.syllables.results import Syllabification as Syllabification
    from wfst_phon.syllables.results import Syllable as Syllable
    from wfst_phon.timed.alignment import TimedAlignment as TimedAlignment
    from wfst_phon.timed.alignment import align_timed as align_timed
    from wfst_phon.timed.alignment import learn_timed_costs as learn_timed_costs
    from wfst_phon.timed.picture import draw_timed as draw_timed
    from wfst_phon.timed.sources import paired_tiers as paired_tiers
    from wfst_phon.timed.summary import summarize_timed as summarize_timed
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
