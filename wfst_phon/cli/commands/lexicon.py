"""The commands that search a lexicon."""

from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options
from wfst_phon.cli.commands.channel import features_option
from wfst_phon.cli.commands.edit import checked_settings, given_costs

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs
    from wfst_phon.lexicon.model import Lexicon


def open_lexicon(path: str, form: str, split: str) -> "Lexicon":
    """A compiled lexicon, or one in text."""
    from wfst_phon.loading import load

    return load(path, "lexicon", lexicon_format=form, split=split)


@click.command()
@options.source
@options.lexicon("A word list or a dictionary, as text or compiled.", required=True)
@options.model("Edit costs. Default: Levenshtein's.")
@options.cost
@options.top("How many matches. Default: one, or all within --max-cost.")
@click.option(
    "--max-cost", type=options.Number(), metavar="C", help="Only matches that cost C or less."
)
@click.option("--invert", is_flag=True, help="The entries are the model's input, not its output.")
@options.normalize
@options.total
@click.option("--alignments", is_flag=True, help="Pad each query and entry to show their links.")
@options.gap
@options.split(each="the queries and one for the lexicon")
@options.output_format()
@options.engine
@options.jobs
@options.output
def find(
    source: str,
    lexicon: str,
    lexicon_format: str,
    model: str | None,
    cost: float | None,
    alignments: bool,
    gap: str,
    split: str,
    form: str,
    jobs: "Jobs",
    output: str,
    **how: Any,
) -> None:
    """Find the entries nearest to each line, exactly.

    Prints `query<TAB>entry<TAB>cost` for each match, then the word if the lexicon has words.

    \b
    Example:
      echo 'k æ t s' | wfst-phon find --lexicon data/lexicon.tsv --top 3
    """
    from wfst_phon.cli.match_text import match_text
    from wfst_phon.cli.streaming import Text, stream
    from wfst_phon.core.files import check_output
    from wfst_phon.core.splitting import column_modes
    from wfst_phon.edit.finding import MAX_QUERY
    from wfst_phon.formats.text import Block, parse_sequences, read_blocks

    check_output(output, [source, lexicon, model])
    modes = column_modes(split, 2)
    edits, entries = given_costs(model, cost), open_lexicon(lexicon, lexicon_format, modes[1])

    def answer(block: Block) -> tuple[int, Text]:
        queries = parse_sequences(block, modes[0], MAX_QUERY)
        (rows,) = queries.lengths.nonzero()
        found = edits.find_many(queries.take(rows), entries, jobs=1, **how)
        aligned = None
        if alignments:
            aligned = edits.align_many(found.pairs(), engine=how["engine"], jobs=1)
        return len(queries), match_text(found, aligned, block, rows, form, gap)

    # Blocks are short, because a query takes far longer than its text, and may have many matches.
    size = 1 << 11 if how["top"] is None and how["max_cost"] is not None else 1 << 14
    stream(answer, read_blocks(source, size), output, jobs)


@click.command("recognizer")
@options.sources
@options.model_output
@options.lexicon("Lines `word<TAB>phones`. Default: the observed forms.")
@click.option(
    "--method",
    type=click.Choice(["channel", "paper"]),
    default="channel",
    show_default=True,
    help="A noisy channel with a word prior, or Ristad and Yianilos's joint model.",
)
@click.option(
    "--edits",
    type=click.Choice(["features", "plain"]),
    help="Edit costs from phones' features and neighbours (default for phones), or from symbols.",
)
@features_option
@options.model("Use this trained edit model or channel as it is.")
@options.edit_training
@options.split(1)
@options.jobs
def train_recognizer(
    sources: list[str],
    output: str,
    lexicon: str | None,
    lexicon_format: str,
    method: str,
    edits: str | None,
    features: str | None,
    model: str | None,
    split: str,
    jobs: "Jobs",
    **settings: Any,
) -> None:
    """Learn to name words from lines `word<TAB>observed phones[<TAB>count]`.

    \b
    Example:
      wfst-phon train recognizer data/heard.tsv --lexicon data/lexicon.tsv -o words.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.core.pairs import Pairs
    from wfst_phon.formats.pairs import read_pairs
    from wfst_phon.phonetics.features import read_features
    from wfst_phon.recognition.model import Recognizer

    check_output(output, [*sources, lexicon, features, model])
    source_of = click.get_current_context().get_parameter_source
    given = [name for name in settings if source_of(name) is not click.core.ParameterSource.DEFAULT]
    if model and (edits or features or given):
        name = "edits" if edits else "features" if features else given[0]
        raise click.UsageError(f"--{name.replace('_', '-')} does not go with --model")
    shaping = [name for name in given if name not in ("viterbi", "iterations")]
    if (features or edits == "features") and (shaping or edits == "plain"):
        name = [*shaping, "edits plain"][0].replace("_", "-")
        raise click.UsageError(f"--{name} does not go with a channel's features")
    settings = checked_settings(settings)
    settings |= {name: None for name in ("viterbi", "iterations") if name not in given}
    settings["edits"] = given_costs(model, None) if model else "plain" if shaping else edits
    settings["features"] = read_features(features) if features else None
    entries = None if lexicon is None else open_lexicon(lexicon, lexicon_format, split)
    pairs = Pairs.concatenate([read_pairs(source, split=split, words=True) for source in sources])
    learned = Recognizer.train(pairs, entries, method=method, jobs=jobs, progress=True, **settings)
    learned.save(output)


@click.command()
@options.source
@options.model("A recognizer.", required=True)
@options.top("Print `observed<TAB>word<TAB>posterior` for the K likeliest words.")
@click.option("--uniform-prior", is_flag=True, help="Ignore how often each word occurred.")
@options.split(1)
@options.output_format()
@options.engine
@options.jobs
@options.output
def recognize(
    source: str,
    model: str,
    top: int | None,
    split: str,
    form: str,
    jobs: "Jobs",
    output: str,
    **how: Any,
) -> None:
    """Name the word behind each line of observed phones.

    \b
    Example:
      echo 'h æ n' | wfst-phon recognize -m words.wfst --top 3
    """
    from wfst_phon.cli.streaming import Text, json_lines, stream, text_lines
    from wfst_phon.core.files import check_output
    from wfst_phon.edit.finding import MAX_QUERY
    from wfst_phon.formats.text import Block, parse_sequences, read_blocks
    from wfst_phon.loading import load

    check_output(output, [source, model])
    recognizer = load(model, "recognizer")

    def answer(block: Block) -> tuple[int, Text]:
        lines = parse_sequences(block, split, MAX_QUERY)
        (rows,) = lines.lengths.nonzero()
        observed = lines.take(rows)
        if top is None:
            words = iter(recognizer.recognize_many(observed, jobs=1, **how))
            if form == "tsv":
                return len(lines), text_lines(next(words) if n else "" for n in lines.lengths)
            ranked = [[{"word": word}] for word in words]
        else:
            found = recognizer.recognize_top_many(observed, top, jobs=1, **how)
            ranked = [[guess._asdict() for guess in guesses] for guesses in found]
        records = [
            {"line": block.first_line + row, "observed": phones, **guess}
            for row, phones, guesses in zip(rows.tolist(), observed, ranked, strict=True)
            for guess in guesses
        ]
        if form == "jsonl":
            return len(lines), json_lines(records)
        return len(lines), text_lines(
            f"{' '.join(r['observed'])}\t{r['word']}\t{r['posterior']:.4g}" for r in records
        )

    size = 1 << 17 if top is None else 1 << 12
    stream(answer, read_blocks(source, size), output, jobs)


@click.command("recognition")
@click.argument("gold")
@click.argument("system", default="-")
@options.output_format()
def evaluate_recognition(gold: str, system: str, form: str) -> None:
    """Score one word a line against lines `word<TAB>observed[<TAB>count]`. Errors are percentages.

    \b
    Example:
      cut -f2 data/heard.tsv | wfst-phon recognize -m words.wfst -o guesses.txt
      wfst-phon evaluate recognition data/heard.tsv guesses.txt
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.formats.pairs import read_pairs
    from wfst_phon.formats.text import read_lines
    from wfst_phon.recognition.evaluation import score_recognition

    scores = score_recognition(read_pairs(gold, words=True), read_lines(system))
    report(percentages(scores, "error", "type_error", "floor"), form)
