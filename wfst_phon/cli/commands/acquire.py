"""The commands that learn a lexicon from variable speech, and score it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options
from wfst_phon.cli.commands.channel import features_option

if TYPE_CHECKING:
    from wfst_phon.acquisition.learning import Acquisition

_SAVED = "lexicon.tsv", "channel.wfst", "bigram.wfst", "decoder.wfst"
_MAX_ROUNDS = 100


@click.command()
@options.source
@click.option("--segment", is_flag=True, help="Find the word boundaries too, ignoring any ||.")
@click.option(
    "--segmenter",
    type=click.Choice(["voted", "bigram", "unigram"]),
    help="Implies --segment. bigram and unigram are Goldwater's models. Default: voted.",
)
@click.option(
    "--method",
    type=click.Choice(["sampling", "paper", "unigram"]),
    default="sampling",
    show_default=True,
    help="paper is Elsner, Goldwater and Eisenstein's merging; unigram is that without contexts.",
)
@click.option(
    "--rounds",
    type=click.IntRange(0, _MAX_ROUNDS),
    default=6,
    show_default=True,
    metavar="N",
    help="How often to relabel the words and train the channel again.",
)
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keep the lexicon, the models, a decoder and each round's output there.",
)
@features_option
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For the samplers.")
@options.split(1)
@options.output_format()
@options.jobs
@options.output
def acquire(
    source: str,
    segment: bool,
    segmenter: str | None,
    save: Path | None,
    features: str | None,
    split: str,
    form: str,
    output: str,
    **how: Any,
) -> None:
    """Learn which forms are the same word, from phones with || between words.

    Prints `surface words<TAB>intended words` for each line.

    \b
    Example:
      wfst-phon acquire data/talk.txt --save learned
    """
    from wfst_phon.acquisition import learning
    from wfst_phon.acquisition.utterances import Utterances
    from wfst_phon.core.errors import Error
    from wfst_phon.core.files import check_output
    from wfst_phon.phonetics.features import read_features

    check_output(output, [source, features])
    own, utterances = features and read_features(features), Utterances.read(source, split=split)
    if save:
        save.mkdir(parents=True, exist_ok=True)
        for name in _SAVED if not (save / _round_name(0)).exists() else ():
            if (save / name).exists():
                raise Error(f"{save / name} is not from an earlier run; --save to another folder")
        for name in ["lexicon.tsv", *map(_round_name, range(_MAX_ROUNDS + 1))]:
            check_output(save / name, [source, features])
    learned = learning.acquire(
        utterances, segment=segmenter or segment, features=own or None, progress=True, **how
    )
    _write_round(learned, learned.rounds, form, output)
    if save:
        _save(learned, save)


def _round_name(number: int) -> str:
    return f"round-{number:02}.tsv"


def _write_round(learned: "Acquisition", number: int, form: str, output: str | Path) -> None:
    from wfst_phon.cli.streaming import json_lines, text_lines
    from wfst_phon.core.files import open_output

    sides = learned.surface, learned.after(number)
    if form == "jsonl":
        rows = enumerate(zip(*sides, strict=True), 1)
        text = json_lines({"line": n, "surface": a, "intended": b} for n, (a, b) in rows)
    else:
        lines = zip(*(side.lines() for side in sides), strict=True)
        text = text_lines(said and f"{said}\t{meant}" for said, meant in lines)
    with open_output(output) as out:
        out.write(text)


def _save(learned: "Acquisition", folder: Path) -> None:
    from wfst_phon.cli.streaming import text_lines
    from wfst_phon.core.files import open_output

    rows = ((word.name, *variant) for word in learned.lexicon for variant in word.variants.items())
    with open_output(folder / "lexicon.tsv") as out:
        out.write(text_lines("\t".join(map(str, row)) for row in rows))
    learned.channel.save(folder / "channel.wfst")
    learned.bigram.save(folder / "bigram.wfst")
    learned.decoder().save(folder / "decoder.wfst")
    for number in range(learned.rounds + 1):
        _write_round(learned, number, "tsv", folder / _round_name(number))
    for number in range(learned.rounds + 1, _MAX_ROUNDS + 1):  # a longer run's would pass for ours
        (folder / _round_name(number)).unlink(missing_ok=True)


@click.command("acquisition")
@click.argument("gold")
@click.argument("systems", metavar="[SYSTEM]...", nargs=-1)
@options.picture("the scores of several rounds' files in order")
@options.split(1)
@options.output_format()
def evaluate_acquisition(
    gold: str, systems: tuple[str, ...], picture: str | None, split: str, form: str
) -> None:
    """Score the output of `acquire`; of several, the last. Scores are percentages.

    GOLD has lines `surface words<TAB>true words` or, if the boundaries were given, just the words.

    \b
    Example:
      wfst-phon acquire data/talk.txt | wfst-phon evaluate acquisition data/talk.gold.tsv
    """
    from wfst_phon.acquisition.evaluation import draw_scores, read_labelled, score_acquisition
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.core.figures import save_figure

    outputs = [read_labelled(path, split) for path in systems or ["-"]]
    truth = read_labelled(gold, split, outputs[-1][0])
    scores = [score_acquisition(*truth, *output) for output in outputs]
    if picture:
        save_figure(draw_scores(scores), picture)
    report(percentages(scores[-1], *scores[-1]._fields[:-2]), form)
