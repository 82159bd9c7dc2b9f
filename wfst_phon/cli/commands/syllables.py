"""The commands that learn, mark and score syllable boundaries."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs
    from wfst_phon.formats.text import Block

_RULES = ["maximal-onset", "legality", "kahn", "sonority"]
_lists = options.together(
    click.option(
        "--nuclei", metavar="FILE", help="A list. Default: those of ARPAbet, IPA or SAMPA."
    ),
    click.option("--onsets", metavar="FILE", help="What legality permits: a cluster a line."),
)


def _read_lists(nuclei: str | None, onsets: str | None, split: str) -> dict[str, Any]:
    from wfst_phon.formats.syllables import read_nuclei, read_onsets

    return {
        "nuclei": None if nuclei is None else read_nuclei(nuclei),
        "onsets": None if onsets is None else read_onsets(onsets, split),
    }


@click.command("syllables")
@options.sources
@options.model_output
@click.option(
    "--method",
    type=click.Choice(["linear", "channel", "anchored", *_RULES]),
    help="Default: linear, or anchored with --unsupervised.",
)
@click.option("--unsupervised", is_flag=True, help="Learn from the phones alone, by EM.")
@_lists
@click.option(
    "--interpolation",
    type=options.Number(0, 1),
    nargs=3,
    metavar="A1 A2 A3",
    help="The channel's weights. Default: fitted on held-out words.",
)
@options.iterations("Steps of EM, or passes over the data.")
@options.split(1)
def train_syllables(
    sources: list[str],
    output: str,
    nuclei: str | None,
    onsets: str | None,
    split: str,
    **settings: Any,
) -> None:
    """Learn to syllabify from lines `phones` or `word<TAB>phones`, with ` . ` between syllables.

    \b
    Example:
      wfst-phon train syllables data/syllables.tsv -o spanish.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.syllables import read_transcriptions
    from wfst_phon.syllables.model import Syllabifier
    from wfst_phon.syllables.training import Settings

    with options.reported_as(click.UsageError):
        Settings(**settings, onsets=onsets is not None)
    check_output(output, [*sources, nuclei, onsets])
    lists = _read_lists(nuclei, onsets, split)
    words = read_transcriptions(*sources, split=split)
    Syllabifier.train(words, split=split, **settings, **lists).save(output)


@click.command()
@options.source
@options.model("Default: the packaged English model for ARPAbet, and otherwise sonority.")
@click.option("--method", type=click.Choice(_RULES), help="A rule, in place of a model.")
@click.option(
    "--notation", type=click.Choice(["arpabet", "ipa", "sampa"]), help="Default: by the symbols."
)
@_lists
@options.top("Print the K best for each line, each with its cost.")
@options.split(1)
@options.output_format()
@options.engine
@options.jobs
@options.output
def syllabify(
    source: str,
    model: str | None,
    top: int | None,
    split: str,
    form: str,
    engine: str,
    jobs: "Jobs",
    output: str,
    **rule: Any,
) -> None:
    """Put a full stop between the syllables of each line, `phones` or `word<TAB>phones`.

    With `--format jsonl`, prints each syllable's onset, nucleus and coda.

    \b
    Example:
      echo 'S IH1 L AH0 B AH0 L' | wfst-phon syllabify
    """
    given = [f"--{name}" for name, value in rule.items() if value is not None]
    if model is not None and given:
        raise click.UsageError(f"{given[0]} is for rules and `train syllables`, not for --model")
    if rule["method"] and (rule["method"] == "legality") != (rule["onsets"] is not None):
        raise click.UsageError("--method legality and --onsets go together")
    from dataclasses import replace

    from wfst_phon.cli.streaming import Text, stream
    from wfst_phon.cli.syllable_text import Doubts, best_text, ranked_text
    from wfst_phon.core.files import check_output, display_name
    from wfst_phon.formats.syllables import parse_block, transcription_blocks
    from wfst_phon.formats.text import BLOCK_CHARACTERS, promptly
    from wfst_phon.loading import load
    from wfst_phon.syllables.model import Syllabifier

    check_output(output, [source, model, rule["nuclei"], rule["onsets"]])
    blocks = promptly(transcription_blocks(source, BLOCK_CHARACTERS // (8 * top if top else 1)))
    if model is None:
        rule |= _read_lists(rule["nuclei"], rule["onsets"], split)
        symbols, blocks = (set(), blocks) if rule["notation"] else _first_symbols(blocks, split)
        syllabifier = Syllabifier.for_symbols(symbols, split=split, **rule)
    else:
        syllabifier = load(model, "syllables")
    doubts = Doubts(syllabifier)

    def answer(block: "Block") -> tuple[int, Text, object]:
        lines = parse_block(block, split)
        lines = replace(lines, phones=syllabifier.phones_in(lines.phones, split=split))
        how: dict[str, Any] = {"engine": engine, "jobs": 1}
        if top is None:
            text = best_text(lines, syllabifier.syllabify_many(lines.phones, **how), form)
        else:
            text = ranked_text(
                lines, syllabifier.syllabify_top_many(lines.phones, top, **how), form
            )
        return len(lines), text, doubts.note(lines)

    doubts.tell(display_name(source), stream(answer, blocks, output, jobs))


def _first_symbols(blocks: Iterator["Block"], split: str) -> tuple[set[str], Iterator["Block"]]:
    """Reads on until the notation is plain, which may take one line. Gives the blocks back."""
    from itertools import chain

    from wfst_phon.formats.syllables import parse_block
    from wfst_phon.syllables.phones import Phones

    symbols, read, size = set[str](), [], 0
    for block in blocks:
        lines = parse_block(block, split)
        symbols.update(lines.phones.take((~lines.headings).nonzero()[0]).compact().forms)
        read.append(block)
        size += len(lines.phones.ids)
        if size > 10_000 or Phones.guess(symbols).is_plain(symbols):
            break
    return symbols, chain(read, blocks)


@click.command("syllables")
@click.argument("gold")
@click.argument("system", default="-")
@options.split(1)
@options.output_format()
def evaluate_syllables(gold: str, system: str, split: str, form: str) -> None:
    """Compare two files of syllabified lines. Scores are percentages.

    \b
    Example:
      wfst-phon syllabify data/syllables.tsv | wfst-phon evaluate syllables data/syllables.tsv
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.formats.syllables import read_transcriptions
    from wfst_phon.syllables.evaluation import score_syllables

    scores = score_syllables(*(read_transcriptions(path, split=split) for path in (gold, system)))
    report(percentages(scores, *scores._fields[1:]), form)
