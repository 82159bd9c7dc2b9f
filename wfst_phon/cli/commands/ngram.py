"""The commands that train and apply n-gram models."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs

_METHODS = "kneser-ney original-kneser-ney witten-bell good-turing absolute additive"


def _counts(context: click.Context, option: click.Parameter, value: str) -> list[int]:
    return [click.IntRange(1, 10**9)(part, option, context) for part in value.split(",")]


def _size(context: click.Context, option: click.Parameter, value: str | None) -> int | None:
    from wfst_phon.ngram.corpus import byte_size

    with options.reported_as(click.BadParameter):
        return None if value is None else byte_size(value)


@click.command("ngram")
@options.sources
@options.model_output
@click.option(
    "--order",
    type=click.IntRange(1, 32),
    default=3,
    metavar="N",
    help="The longest n-gram. Default: 3.",
)
@click.option(
    "--smoothing",
    type=click.Choice(_METHODS.split()),
    default="kneser-ney",
    help="Default: kneser-ney, in its modified form.",
)
@click.option(
    "--interpolate/--back-off",
    default=None,
    help="Whether lower orders are blended in. Default: yes, except for good-turing.",
)
@click.option(
    "--discount",
    type=options.Number(0),
    metavar="D",
    help="What absolute smoothing subtracts, or additive smoothing adds.",
)
@click.option(
    "--min-count",
    default="1",
    metavar="N[,N...]",
    callback=_counts,
    help="Drop n-grams that occur less than N times, for a smaller model. Or one for each order: "
    "1,1,2.",
)
@click.option("--vocabulary", metavar="FILE", help="The words. Others count as <unk>.")
@click.option("--no-unknown", is_flag=True, help="Give <unk> no probability.")
@click.option("--mix", metavar="MODEL", help="Interpolate with this model.")
@click.option(
    "--mix-weight",
    type=options.Number(0, 1),
    metavar="W",
    help="The share of the new model in --mix. Default: 0.5.",
)
@click.option(
    "--prune", type=options.Number(0), metavar="T", help="Entropy pruning; 1e-7 is typical."
)
@click.option(
    "--memory",
    metavar="SIZE",
    callback=_size,
    help="Count in a buffer of this size, such as 1G, and merge on disk.",
)
@click.option(
    "--temp-dir",
    type=click.Path(exists=True, file_okay=False),
    metavar="FOLDER",
    help="Where counts are merged. Default: the system's, or TMPDIR.",
)
@options.split(1)
@options.jobs
def train_ngram(
    sources: list[str],
    output: str,
    vocabulary: str | None,
    no_unknown: bool,
    mix: str | None,
    mix_weight: float | None,
    prune: float | None,
    **how: Any,
) -> None:
    """Learn a language model from sentences, one a line.

    A name that ends in .arpa or .lm, with or without .gz, is written as ARPA.

    \b
    Example:
      wfst-phon train ngram data/sentences.txt --order 3 -o en.wfst
    """
    from wfst_phon.core.errors import Error
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.arpa import has_arpa_name
    from wfst_phon.formats.srilm import listed_words
    from wfst_phon.formats.text import read_lines
    from wfst_phon.loading import load
    from wfst_phon.ngram.corpus import TextFiles
    from wfst_phon.ngram.model import NgramModel
    from wfst_phon.ngram.smoothing import Smoothing

    if mix_weight is not None and mix is None:
        raise click.UsageError("--mix-weight goes with --mix")
    with options.reported_as(click.UsageError):
        Smoothing(how["smoothing"], discount=how["discount"]).check()
    check_output(output, [*sources, vocabulary, mix])
    other, words = mix and load(mix, "ngram"), None
    if vocabulary is not None:
        words = listed_words(map(str.split, read_lines(vocabulary)))
    if words == []:
        raise Error(f"{vocabulary}: no words; list them one a line")
    text = TextFiles(*sources)
    model = NgramModel.train(text, vocabulary=words, unknown=not no_unknown, **how)
    if other:
        model = model.mix(other, 0.5 if mix_weight is None else mix_weight)
    if prune:
        model = model.prune(prune)
    (model.write_arpa if has_arpa_name(output) or output == "-" else model.save)(output)


@click.command()
@options.source
@options.model("An n-gram model, saved or as ARPA.", required=True)
@options.split(1)
@options.output_format()
@options.engine
@options.jobs
@options.output
def score(
    source: str, model: str, split: str, form: str, engine: str, jobs: "Jobs", output: str
) -> None:
    """Print each sentence's cost, and the perplexity on standard error.

    A cost is a negative natural logarithm, and includes the sentence's end. `--format jsonl` adds
    each word's cost.

    \b
    Example:
      wfst-phon train ngram data/sentences.txt -o en.wfst
      echo 'Where is the hotel ?' | wfst-phon score -m en.wfst
    """
    from wfst_phon.cli.score_text import answer
    from wfst_phon.cli.streaming import stream
    from wfst_phon.core.errors import log
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.text import read_blocks
    from wfst_phon.loading import load
    from wfst_phon.ngram.scores import Perplexity

    check_output(output, [source, model])
    scoring = partial(answer, load(model, "ngram"), split, form, engine)
    total = Perplexity.of(stream(scoring, read_blocks(source), output, jobs))
    if total.sentences:
        log.warning(str(total))
