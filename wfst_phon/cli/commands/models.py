"""The commands that take any saved model."""

import click

from wfst_phon.cli import options
from wfst_phon.cli.commands.lexicon import open_lexicon


@click.command()
@click.argument("model")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write the machine.")
@click.option(
    "--target",
    type=click.Choice(["openfst"]),
    default="openfst",
    expose_value=False,
    help="The tool whose conventions to follow.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["binary", "text"]),
    help="Text comes with .isyms and .osyms tables. Default: text if FILE ends in .txt or .att.",
)
@click.option(
    "--arc-type",
    type=click.Choice(["standard", "log", "log64"]),
    default="standard",
    show_default=True,
    help="The semiring.",
)
@click.option("--inputs", metavar="FILE", help="Read only the symbols in this file.")
@click.option("--outputs", metavar="FILE", help="Write only the symbols in this file.")
@click.option("--within", metavar="FILE", help="Keep only the contexts in this lexicon's entries.")
@options.split()
def export(
    model: str,
    output: str,
    form: str | None,
    arc_type: str,
    inputs: str | None,
    outputs: str | None,
    within: str | None,
    split: str,
) -> None:
    """Write a model as an OpenFst machine with symbol tables.

    \b
    Example:
      wfst-phon export spelling.wfst -o spelling.fst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.core.splitting import column_modes
    from wfst_phon.formats.openfst import write_binary, write_text
    from wfst_phon.formats.text import read_symbols
    from wfst_phon.loading import load

    if form is None:
        form = "text" if output.removesuffix(".gz").endswith((".txt", ".att")) else "binary"
    if form == "text" and output == "-":
        raise click.UsageError("text comes with two symbol tables, so -o must name a file")
    check_output(output, [model, inputs, outputs, within])
    reads, writes = column_modes(split, 2)
    limits = {
        "inputs": inputs and read_symbols(inputs, reads),
        "outputs": outputs and read_symbols(outputs, writes),
        "within": within and open_lexicon(within, "auto", reads).entries,
    }
    limits = {name: value for name, value in limits.items() if value is not None}
    fst = (load(model, "edit") if limits else load(model)).to_fst(**limits, arc_type=arc_type)
    (write_text if form == "text" else write_binary)(fst, output)


@click.command()
@click.argument("model")
@click.option("--heatmap", metavar="FILE", help="Draw the edit costs, as .png, .svg or .pdf.")
@options.output_format()
def info(model: str, heatmap: str | None, form: str) -> None:
    """Describe a model.

    \b
    Example:
      wfst-phon info spelling.wfst --heatmap costs.png
    """
    from wfst_phon.cli.streaming import report
    from wfst_phon.loading import load

    loaded = load(model) if heatmap is None else load(model, "edit")
    if heatmap is not None:
        from wfst_phon.core.figures import save_figure

        save_figure(loaded.heatmap(), heatmap)
    report(loaded.info(), form)


@click.command("compile")
@options.source
@options.model_output
@options.lexicon_format
@options.split(1)
def compile_source(source: str, output: str, lexicon_format: str, split: str) -> None:
    """Save a word list or a dictionary in a form that loads at once.

    \b
    Example:
      wfst-phon compile data/lexicon.tsv -o lexicon.wfst
    """
    from wfst_phon.core.files import check_output

    check_output(output, [source])
    open_lexicon(source, lexicon_format, split).save(output)
