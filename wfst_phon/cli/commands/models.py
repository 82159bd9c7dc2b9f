"""The commands that take any saved model."""

from typing import Any

import click

from wfst_phon.cli import options, stages
from wfst_phon.cli.commands.lexicon import open_lexicon


@click.command()
@click.argument("model")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write the machine.")
@click.option(
    "--target",
    type=click.Choice(["openfst", "kaldi", "k2", "opengrm", "hfst", "sherpa"]),
    default="openfst",
    show_default=True,
    help="The tool whose conventions to follow.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["binary", "text"]),
    help="Default: text for k2, or if FILE ends in .txt or .att.",
)
@click.option(
    "--arc-type",
    type=click.Choice(["standard", "log", "log64"]),
    default="standard",
    show_default=True,
    help="The semiring.",
)
@click.option("--exact", is_flag=True, help="Expand back-off arcs even where that is large.")
@click.option("--words", metavar="FILE", help="Kaldi, k2: number the outputs by this words.txt.")
@click.option("--phones", metavar="FILE", help="Kaldi, k2: number the inputs by this phones.txt.")
@click.option(
    "--disambiguate/--no-disambiguate",
    default=None,
    help="Kaldi, k2: whether a lexicon gets #n symbols. Default: yes.",
)
@click.option("--inputs", metavar="FILE", help="Edit models: read only the symbols in this file.")
@click.option("--outputs", metavar="FILE", help="Edit models: write only the symbols in this file.")
@options.lexicon("Edit models: keep only the contexts in this lexicon's entries.")
@options.split()
def export(
    model: str,
    output: str,
    form: str | None,
    inputs: str | None,
    outputs: str | None,
    lexicon: str | None,
    lexicon_format: str,
    split: str,
    disambiguate: bool | None,
    **how: Any,
) -> None:
    """Write a model as an OpenFst machine, for OpenFst or a tool built on it.

    \b
    Example:
      wfst-phon export spelling.wfst -o spelling.fst
    """
    from wfst_phon import exporting
    from wfst_phon.core.errors import log
    from wfst_phon.core.files import check_output
    from wfst_phon.core.splitting import column_modes
    from wfst_phon.formats.text import read_symbols
    from wfst_phon.fst.machine import Machine
    from wfst_phon.loading import load

    for name in ("words", "phones") if how["target"] not in ("kaldi", "k2") else ():
        if how[name]:
            raise click.UsageError(f"--{name} is for the targets kaldi and k2")
    if how["target"] != "openfst" and how["arc_type"] != "standard":
        raise click.UsageError("--arc-type is for the target openfst")
    check_output(
        output, [stages.stage_path(model), inputs, outputs, lexicon, how["words"], how["phones"]]
    )
    reads, writes = column_modes(split, 2)
    if inputs or outputs or lexicon:
        arrays = load(model, "edit", "channel").to_arrays(
            inputs=read_symbols(inputs, reads) if inputs else None,
            outputs=read_symbols(outputs, writes) if outputs else None,
            lexicon=open_lexicon(lexicon, lexicon_format, reads) if lexicon else None,
        )
        stage = Machine(arrays)
    else:
        stage = stages.open_stage(model)
    if disambiguate and stage.kind != "lexicon":
        raise click.UsageError("--disambiguate is for a lexicon by itself, which it also repeats")
    text = None if form is None else form == "text"
    tables = exporting.export(
        stage, output, text=text, disambiguate=disambiguate is not False, **how
    )
    if tables:
        log.warning(f"symbols are in {' and '.join(map(str, tables))}")


@click.command()
@click.argument("model")
@options.picture("the edit costs")
@click.option(
    "--triple", metavar="TEXT", help="Show a channel's outputs for the middle of three phones."
)
@options.output_format()
def info(model: str, picture: str | None, triple: str | None, form: str) -> None:
    """Describe a model.

    \b
    Example:
      wfst-phon info spelling.wfst --picture costs.png
    """
    from wfst_phon.cli.streaming import report
    from wfst_phon.loading import load

    loaded = (
        load(model, "channel")
        if triple
        else load(model, "edit", "channel")
        if picture
        else stages.open_stage(model)
    )
    if picture is not None:
        from wfst_phon.core.figures import save_figure

        save_figure(loaded.heatmap(), picture)
    report(loaded.describe_context(triple) if triple else loaded.info(), form)
