"""The commands that restore punctuation and case."""

from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options

if TYPE_CHECKING:
    from wfst_phon.core.batch import Batch
    from wfst_phon.core.parallel import Jobs
    from wfst_phon.formats.text import Block
    from wfst_phon.restore.model import TextModel


def _checked_marks(context: click.Context, option: click.Parameter, value: str) -> str:
    from wfst_phon.restore.gaps import check_marks

    with options.reported_as(click.BadParameter):
        return check_marks(value)


_marks = click.option(
    "--marks",
    default=",.?!",
    show_default=True,
    callback=_checked_marks,
    help="The marks, one character each.",
)
_training = options.together(
    options.sources,
    options.model_output,
    click.option(
        "--method",
        type=click.Choice(["evidence", "ngram", "recipe"]),
        default="evidence",
        show_default=True,
        help="ngram is the default's finite-state part alone; recipe is the SRILM recipe.",
    ),
    click.option(
        "--order",
        type=click.IntRange(2, 8),
        metavar="N",
        help="Of the n-gram model. Default: 3, but 4 for punctuation outside the recipe.",
    ),
    click.option(
        "--min-count",
        type=click.IntRange(1),
        default=1,
        metavar="N",
        help="Drop n-grams that occur less than N times, for a smaller model.",
    ),
)
_punctuating = options.together(
    click.option("--sentences", is_flag=True, help="Each line is exactly one sentence."),
    click.option(
        "--bias",
        type=options.Number(-20, 20),
        default=0,
        metavar="B",
        help="Above 0 for more marks, below 0 for fewer; try 1 or -1.",
    ),
)
_ignore_case = click.option(
    "--ignore-case", is_flag=True, help="Read the input as lower case; for text in capitals."
)
_restoring = options.together(
    options.source,
    click.option("--tokenized", is_flag=True, help="Tokens stay whole, and marks stand apart."),
    click.option(
        "--posterior/--best-path",
        default=None,
        help="Take the likeliest choice at each word, or the best path (the usual default).",
    ),
    click.option("--no-evidence", is_flag=True, help="Use the finite-state part alone."),
    options.output_format(),
    options.engine,
    options.jobs,
    options.output,
)


def _read(*sources: str) -> "Batch":
    from wfst_phon.core.batch import Batch
    from wfst_phon.formats.text import Table, read_blocks

    blocks = (block for source in sources for block in read_blocks(source))
    return Batch.concatenate([Table(block).column(0, onwards=True) for block in blocks])


def _train(model: Any, sources: list[str], output: str, settings: dict[str, Any]) -> Any:
    from wfst_phon.core.errors import Error
    from wfst_phon.core.files import check_output, display_name

    check_output(output, sources)
    text = _read(*sources)
    try:
        trained = model.train(text, **settings, progress=True)
    except Error as error:
        raise Error(f"{', '.join(map(display_name, sources))}: {error}") from None
    trained.save(output)
    return trained


@click.command("punctuation")
@_training
@_marks
def train_punctuation(sources: list[str], output: str, **settings: Any) -> None:
    """Learn punctuation from ordinary text, raw or tokenised, in sentences or paragraphs.

    \b
    Example:
      wfst-phon train punctuation data/dialogue.txt -o marks.wfst
    """
    from wfst_phon.restore.punctuation import Punctuator

    _train(Punctuator, sources, output, settings)


@click.command("truecase")
@_training
@click.option("--map", "map_file", metavar="FILE", help="Also write the spellings, as Map.txt.")
def train_truecase(sources: list[str], output: str, map_file: str | None, **settings: Any) -> None:
    """Learn capitals from ordinary text, raw or tokenised, in sentences or paragraphs.

    \b
    Example:
      wfst-phon train truecase data/dialogue.txt -o case.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.restore.truecase import Truecaser

    if map_file == output:
        raise click.UsageError("--map and --output must name different files")
    if map_file:
        check_output(map_file, sources)
    model = _train(Truecaser, sources, output, settings)
    if map_file:
        model.write_map(map_file)


def _advise(block: "Block", model: "TextModel", ignore_case: bool, english: bool) -> None:
    """Names the remedy where the start of the input shows that the result will be poor."""
    from wfst_phon.core.errors import log

    sample, known = block.text[:2000], model.lm.vocabulary.ids
    words = [word for word in sample.split() if word[0].isalpha()]
    if model.kind == "truecase" and len(words) > 3 and sample.isupper() and not ignore_case:
        log.warning(f"{block.source}: words in capitals stay so, unless you add --ignore-case")
    words = [word.rstrip(",.?!").lower() for word in words]
    familiar = sum(word in known or word.title() in known for word in words)
    is_enough = len(words) > 5 or not any(word[0].isascii() for word in words)
    if english and is_enough and 3 * familiar < len(words):
        log.warning(
            f"{block.source}: this may not be English; `wfst-phon train` makes models for -m"
        )


def _restore(
    kinds: list[str],
    paths: tuple[str, ...],
    source: str,
    no_evidence: bool,
    form: str,
    jobs: "Jobs",
    output: str,
    **chosen: Any,
) -> None:
    """Passes each block through a model of each kind in turn; by default, the English one."""
    from wfst_phon.cli.streaming import stream
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.text import read_blocks
    from wfst_phon.loading import load
    from wfst_phon.restore.model import Settings, in_turn, packaged
    from wfst_phon.restore.records import json_records

    check_output(output, [source, *paths])
    given = {model.kind: model for model in (load(path, *kinds) for path in paths)}
    if paths and not len(given) == len(paths) == len(kinds):
        raise click.UsageError(f"give -m once for each of: {', '.join(kinds)}")
    models = [given[kind] if paths else packaged(kind) for kind in kinds]
    models = [model.without_evidence() if no_evidence else model for model in models]
    settings = Settings(**chosen, confidences=form == "jsonl")
    keys = ["marks" if kind == "punctuation" else "cases" for kind in kinds]

    def answer(block: "Block") -> tuple[int, bytes]:
        lines = block.lines()
        if block.first_line == 1:
            _advise(block, models[-1], settings.ignore_case, not paths)
        results = in_turn(models, lines, settings)
        if form == "jsonl":
            return len(lines), json_records(dict(zip(keys, results, strict=True)), block.first_line)
        return len(lines), results[-1].text.encode()

    stream(answer, read_blocks(source), output, jobs)


@click.command()
@options.model("A punctuation model. Default: the English one.", multiple=True)
@_punctuating
@_restoring
def punctuate(model: tuple[str, ...], **settings: Any) -> None:
    """Put punctuation into each line of text.

    \b
    Example:
      echo "may i sit here my feet hurt" | wfst-phon punctuate
    """
    _restore(["punctuation"], model, **settings)


@click.command()
@options.model("A truecase model. Default: the English one.", multiple=True)
@_ignore_case
@_restoring
def truecase(model: tuple[str, ...], **settings: Any) -> None:
    """Put capitals into each line of text.

    \b
    Example:
      echo "tom and i live in new york." | wfst-phon truecase
    """
    _restore(["truecase"], model, **settings)


@click.command()
@options.model("Give a punctuation and a truecase model. Default: English.", multiple=True)
@_punctuating
@_ignore_case
@_restoring
def restore(model: tuple[str, ...], **settings: Any) -> None:
    """Punctuate and truecase the output of a recogniser or a translator.

    \b
    Example:
      echo "may i sit here my feet hurt" | wfst-phon restore
    """
    _restore(["punctuation", "truecase"], model, **settings)


_scoring = options.together(
    click.argument("gold"), click.argument("system", default="-"), options.output_format()
)
_SHARES = "precision", "recall", "f1"


@click.command("punctuation")
@_scoring
@_marks
def evaluate_punctuation(gold: str, system: str, form: str, marks: str) -> None:
    """Compare the marks of two texts with the same words. Scores are percentages.

    \b
    Example:
      sed 's/[,.?!] / /g; s/.$//' data/dialogue.txt | wfst-phon punctuate > marked.txt
      wfst-phon evaluate punctuation data/dialogue.txt marked.txt
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.restore.evaluation import score_punctuation

    scores = score_punctuation(_read(gold), _read(system), marks=marks)
    facts = {"words": scores.words, **percentages(scores.overall, *_SHARES)}
    for mark, hits in scores.marks.items():
        facts |= {f"{mark} {name}": value for name, value in percentages(hits, *_SHARES).items()}
    report(facts, form)


@click.command("case")
@_scoring
def evaluate_case(gold: str, system: str, form: str) -> None:
    """Compare the capitals of two texts with the same tokens. Scores are percentages.

    \b
    Example:
      tr A-Z a-z < data/dialogue.txt | wfst-phon truecase > cased.txt
      wfst-phon evaluate case data/dialogue.txt cased.txt
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.restore.evaluation import score_case

    report(percentages(score_case(_read(gold), _read(system)), "accuracy", *_SHARES), form)
