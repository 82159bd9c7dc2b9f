"""The command that learns an articulatory-feature channel."""

from typing import Any

import click

from wfst_phon.cli import options

features_option = click.option(
    "--features",
    metavar="TABLE",
    help="Your own phones' features: a header row of names, then a row for each phone.",
)


@click.command("channel")
@options.sources
@options.model_output
@features_option
@click.option("--symbols", metavar="FILE", help="Know the phones in this file too.")
@click.option(
    "--templates",
    type=click.Choice(["full", "paper"]),
    default="full",
    show_default=True,
    help="paper has only Elsner, Goldwater and Eisenstein's features.",
)
@click.option(
    "--regularization",
    type=options.Number(1e-3, 1e6),
    default=5,
    show_default=True,
    metavar="R",
    help="How strongly weights are held to their initial values.",
)
@click.option(
    "--viterbi/--expected", default=True, help="Count the best paths (the default), or all paths."
)
@options.iterations("Rounds of EM. 0 keeps the initial weights.", 0, default=6, show_default=True)
@options.split()
@options.jobs
def train_channel(
    sources: list[str],
    output: str,
    features: str | None,
    symbols: str | None,
    split: str,
    **settings: Any,
) -> None:
    """Learn how phones change from lines `intended<TAB>surface[<TAB>count]`.

    The phones may be IPA, ARPAbet, TIMIT or SAMPA.

    \b
    Example:
      wfst-phon train channel data/casual.tsv -o casual.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.core.pairs import Pairs
    from wfst_phon.formats.pairs import read_pairs
    from wfst_phon.formats.text import read_symbols
    from wfst_phon.phonetics.channel import Channel
    from wfst_phon.phonetics.features import read_features

    if output.endswith(".cst"):
        raise click.UsageError("a cost file cannot hold a channel; name it .wfst")
    check_output(output, [*sources, features, symbols])
    own = read_features(features) if features else None
    more = read_symbols(symbols, split.split(",")[0].strip()) if symbols else ()
    pairs = Pairs.concatenate([read_pairs(source, split=split) for source in sources])
    Channel.train(pairs, features=own, symbols=more, progress=True, **settings).save(output)
