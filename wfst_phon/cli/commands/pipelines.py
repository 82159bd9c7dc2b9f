"""The commands that join machines and decode through them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options, stages

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs


def _models(help: str) -> Callable:
    return click.option(
        "-m", "--model", "models", metavar="FILE", multiple=True, required=True, help=help
    )


@click.command()
@options.source
@_models(f"A stage; give each in order. {stages.HELP}")
@options.top("Print `input<TAB>output<TAB>cost` for the K best distinct outputs.")
@click.option("--costs", is_flag=True, help="Print each output's cost after it.")
@click.option(
    "--beam",
    type=options.Number(0),
    metavar="B",
    help="Drop paths that fall B behind. Default: exact.",
)
@click.option(
    "--keep-going", is_flag=True, help="Copy a line that has no path, and fail at the end."
)
@options.split(1)
@options.output_format()
@options.engine
@options.jobs
@options.output
def decode(
    source: str,
    models: list[str],
    top: int | None,
    costs: bool,
    split: str,
    form: str,
    jobs: "Jobs",
    output: str,
    **how: Any,
) -> None:
    """Print the best output for each line, through a chain of models and grammars.

    \b
    Example:
      echo 'k n i t' | wfst-phon decode -m spelling.wfst -m lexicon.wfst
    """
    from wfst_phon.cli.decoded_text import best_text, ranked_text
    from wfst_phon.cli.streaming import Text, stream
    from wfst_phon.core.choices import Choices
    from wfst_phon.core.errors import Error, log
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.text import BLOCK_CHARACTERS, Block, parse_sequences, read_blocks

    check_output(output, [source, *map(stages.stage_path, models)])
    decoder = stages.open_pipeline(models).decoder

    def answer(block: Block) -> tuple[int, Text, int]:
        lines = parse_sequences(block, decoder.split_for(split), known=decoder.reads)
        (rows,) = lines.lengths.nonzero()
        given = lines if len(rows) == len(lines) else lines.take(rows)
        choices = Choices.of(given).placed(block.source, rows + block.first_line)
        if top is None:
            found = decoder.best(choices, split=split, jobs=1, **how)
            text = best_text(lines, found, block.first_line, form, costs)
        else:
            found = decoder.top(choices, top, split=split, jobs=1, **how)
            text = ranked_text(given, found, rows + block.first_line, form)
        for error in found.errors:
            log.warning(str(error))
        return len(lines), text, len(found.errors)

    size = 1 << 12  # through a chain, even a short block may be long work for one thread
    if decoder.rebuilds:
        size = 1 << 16
    elif len(decoder.machines) == 1 and not decoder.narrowed:
        size = max(size, BLOCK_CHARACTERS // (4 * (top or 1)))
    if failures := sum(stream(answer, read_blocks(source, size), output, jobs)):
        raise Error(f"lines without a path, which were copied: {failures:,}")


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@options.model_output
def compose(models: list[str], output: str) -> None:
    """Save a chain of stages, named as for `decode`, as one model.

    The stages stay apart, and are composed as each line needs. If the output's name ends in .fst,
    they are composed now, into one OpenFst machine.

    \b
    Example:
      wfst-phon compose spelling.wfst lexicon.wfst -o reader.wfst
    """
    from wfst_phon.core.files import check_output

    check_output(output, map(stages.stage_path, models))
    stages.save_stage(stages.open_pipeline(models), output)


@click.command("compile")
@options.source
@options.model_output
@options.lexicon_format
@options.split(1)
def compile_source(source: str, output: str, lexicon_format: str, split: str) -> None:
    """Save a word list, a dictionary or a grammar in a form that loads at once.

    A grammar is an OpenFst file, an ARPA file, or a Python file whose `grammar()` returns a
    machine. That file is run. An output named .fst is written for OpenFst.

    \b
    Example:
      wfst-phon compile data/lexicon.tsv -o lexicon.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.lexicon.model import Lexicon
    from wfst_phon.loading import file_kind, run_grammar

    path = stages.stage_path(source)
    check_output(output, [path])
    if path.endswith(".py"):
        stage = run_grammar(path)
    elif path != "-" and lexicon_format == "auto" and file_kind(path):
        stage = stages.open_stage(source)
    else:
        stage = Lexicon.read(source, format=lexicon_format, split=split)
    stages.save_stage(stage, output)


@click.command()
@click.argument("source", metavar="[FILE]", required=False)
@_models("A stage, as for `decode`.")
@click.option(
    "-n", "--count", type=click.IntRange(1, 10**7), default=1, metavar="N", help="How many to draw."
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Draw the same on every run.")
@options.split(1)
@options.output_format()
@options.output
def sample(
    source: str | None,
    models: list[str],
    count: int,
    seed: int | None,
    split: str,
    form: str,
    output: str,
) -> None:
    """Print random paths as `input<TAB>output`, or as one column for an acceptor.

    With a FILE, or - for standard input, the paths are drawn for each of its lines.

    \b
    Example:
      echo 'c a k e' | wfst-phon sample - -m spelling.wfst -n 5
    """
    import numpy as np

    from wfst_phon.cli.streaming import json_lines, text_lines
    from wfst_phon.core.choices import Choices
    from wfst_phon.core.files import check_output, open_output
    from wfst_phon.formats.text import parse_sequences, read_blocks

    check_output(output, [source, *map(stages.stage_path, models)])
    pipeline, seeds = stages.open_pipeline(models), np.random.default_rng(seed)
    accepts = all(machine.is_acceptor for machine in pipeline.decoder.machines)

    def batches() -> Iterator[list]:
        if source is None:
            yield pipeline.sample(count, seed=seeds.integers(1 << 62))
            return
        decoder = pipeline.decoder
        for block in read_blocks(source):
            lines = parse_sequences(block, decoder.split_for(split), known=decoder.reads)
            for row in np.flatnonzero(lines.lengths)[:, None]:
                line = Choices.of(lines.take(row)).placed(block.source, row + block.first_line)
                yield decoder.sample(line, count, seeds.integers(1 << 62), split=split)

    with open_output(output) as out:
        for paths in batches():
            if form == "jsonl":
                out.write(json_lines({"input": v, "output": w} for v, w in paths))
            else:
                out.write(text_lines("\t".join(map(" ".join, path[accepts:])) for path in paths))


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.option("--line", metavar="TEXT", help="Draw the lattice for this input.")
@click.option(
    "--within",
    type=options.Number(0),
    default=5,
    show_default=True,
    metavar="C",
    help="Keep that lattice's paths within C of the best.",
)
@options.split(1)
@options.output
def draw(models: list[str], line: str | None, within: float, split: str, output: str) -> None:
    """Draw a machine as Graphviz text or, if -o ends in .svg, .png or .pdf, as a picture.

    \b
    Example:
      wfst-phon draw spelling.wfst --line 'c a t' -o cat.svg
    """
    from pathlib import Path

    from wfst_phon.core.files import check_output, open_output
    from wfst_phon.fst.machine import Machine

    kind = Path(output).suffix[1:].lower()
    if kind not in ("", "dot", "gv", "txt", "svg", "png", "pdf"):
        raise click.UsageError("the output's name must end in .dot, .svg, .png or .pdf")
    check_output(output, map(stages.stage_path, models))
    stage = stages.open_pipeline(models)
    if line is not None:
        stage = Machine.from_fst(stage.lattice(line, within=within, split=split))
    drawing = stage.draw()
    with open_output(output) as out:
        out.write(drawing.render(kind) if kind in ("svg", "png", "pdf") else drawing.dot.encode())
