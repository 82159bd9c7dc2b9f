"""The commands that learn and apply edit costs."""

from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options

if TYPE_CHECKING:
    from wfst_phon.core.parallel import Jobs
    from wfst_phon.edit.model import EditModel


def given_costs(model: str | None, cost: float | None) -> "EditModel":
    """The model that `-m` or `--cost` names; with neither, Levenshtein's."""
    if model is not None and cost is not None:
        raise click.UsageError("give either --model or --cost")
    from wfst_phon.edit.model import EditModel
    from wfst_phon.loading import load

    if model is None:
        return EditModel.from_costs(default=1 if cost is None else cost)
    return load(model, "edit", "channel")


def with_roles(edits: "EditModel", joker: str | None, boundary: str | None) -> "EditModel":
    if joker is not None and joker == boundary:
        raise click.UsageError("the joker and the boundary must be different symbols")
    return edits.with_roles(joker=joker, boundary=boundary) if joker or boundary else edits


def save_edits(edits: "EditModel", path: str) -> None:
    (edits.write_costs if path.removesuffix(".gz").endswith(".cst") else edits.save)(path)


_boundary = options.symbol("--boundary", help="A symbol that pairs only with itself.")
_joker = options.symbol("--joker", help="A symbol that pairs with any other for free.")
_PERMA_LIMITS = {
    "context": "costs depend on N neighbours a side. Default: 0.",
    "spread": "share each count with N positions a side. Default: 2.",
    "max_length": "skip pairs longer than N.",
    "max_difference": "skip pairs whose lengths differ by more than N. Default: 4.",
    "max_gaps": "pad with at most N gaps in a row.",
}
_perma_counting = options.together(
    *(
        click.option(
            f"--{name.replace('_', '-')}",
            type=click.IntRange(0, {"context": 4, "spread": 100}.get(name)),
            metavar="N",
            help=f"perma: {text}",
        )
        for name, text in _PERMA_LIMITS.items()
    ),
    click.option("--permute/--no-permute", default=None, help="perma: every padding, or one."),
    click.option("--match", type=options.Number(), metavar="C", help="perma: matches cost C."),
)


def checked_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The training options as `EditModel.train` takes them."""
    from wfst_phon.edit.training import Settings

    some = given.pop("tied_components")
    given |= {"tied": given["tied"] or some, "smoothing": not given.pop("no_smoothing")}
    with options.reported_as(click.UsageError):
        Settings(**given)
    return given


@click.command("edit")
@options.sources
@options.model_output
@click.option(
    "--method",
    type=click.Choice(["conditional", "joint", "perma"]),
    default="conditional",
    show_default=True,
    help="Model p(w | v), or p(v, w), or count as PermA does.",
)
@options.edit_training
@_perma_counting
@_boundary
@options.split()
@options.jobs
def train_edit(
    sources: list[str],
    output: str,
    boundary: str | None,
    split: str,
    jobs: "Jobs",
    **settings: Any,
) -> None:
    """Learn edit costs from lines `v<TAB>w` or `v<TAB>w<TAB>count`.

    An output whose name ends in .cst is a cost file, which can be edited by hand.

    \b
    Example:
      wfst-phon train edit data/spelling.tsv -o spelling.wfst
    """
    from wfst_phon.core.files import check_output
    from wfst_phon.core.pairs import Pairs
    from wfst_phon.edit.model import EditModel
    from wfst_phon.formats.pairs import read_pairs

    given = {name: settings.pop(name) for name in (*_PERMA_LIMITS, "permute", "match")}
    counting = {name: value for name, value in given.items() if value is not None}
    if counting and settings["method"] != "perma":
        raise click.UsageError(f"--{min(counting).replace('_', '-')} needs --method perma")
    settings = checked_settings(settings) | counting
    check_output(output, sources)
    files = (read_pairs(source, split=split) for source in sources)
    pairs = Pairs.concatenate(list(files)) if sources[1:] else next(files)
    edits = EditModel.train(pairs, **settings, boundary=boundary, jobs=jobs, progress=True)
    save_edits(edits, output)


@click.command()
@options.source
@options.model("An edit model or a cost file. Default: learn them from the input.")
@options.cost
@click.option("--costs", is_flag=True, help="Print each alignment's cost after it.")
@options.top("Print the K best alignments of each pair, with costs.")
@options.normalize
@click.option(
    "--style",
    "sides",
    type=click.Choice(["vw", "w", "v"]),
    default="vw",
    help="Pad both sides, or give w (or v) one cell for each symbol of the other, as in k+s.",
)
@_joker
@_boundary
@options.gap
@options.split()
@options.output_format("view")
@options.engine
@options.jobs
@options.output
def align(
    source: str,
    model: str | None,
    cost: float | None,
    costs: bool,
    top: int | None,
    normalize: bool,
    sides: str,
    joker: str | None,
    boundary: str | None,
    gap: str,
    split: str,
    form: str,
    engine: str,
    jobs: "Jobs",
    output: str,
) -> None:
    """Align the two sides of each line `v<TAB>w`.

    Prints both sides padded with gaps or, with `--format view`, one above the other.

    \b
    Example:
      wfst-phon align data/spelling.tsv --format view
    """
    from wfst_phon.cli import alignment_text
    from wfst_phon.cli.streaming import Text, stream
    from wfst_phon.core.files import check_output
    from wfst_phon.core.pairs import Pairs
    from wfst_phon.core.parallel import ordered_map, threads
    from wfst_phon.edit.model import EditModel
    from wfst_phon.formats.pairs import PairLines, pair_blocks, parse_pairs
    from wfst_phon.formats.text import BLOCK_CHARACTERS, Block

    if sides != "vw" and form != "tsv":
        raise click.UsageError(f"--style {sides} needs --format tsv")
    ranked = top is not None
    style = alignment_text.Style(form, gap, costs or ranked or normalize, ranked, sides, normalize)
    check_output(output, [source, model])
    blocks = pair_blocks(source, BLOCK_CHARACTERS // (top or 1))

    def parse(block: Block) -> PairLines:
        lines = parse_pairs(block, split)
        style.check(lines.pairs)
        return lines

    def answer(lines: PairLines) -> tuple[int, Text]:
        found = edits.align_top_many(lines.pairs, top or 1, engine=engine, jobs=1).flat
        return len(lines.pairs), style.text(found, lines.blank)

    if model is not None or cost is not None:
        edits = with_roles(given_costs(model, cost), joker, boundary)
        stream(lambda block: answer(parse(block)), blocks, output, jobs)
        return
    parsed = list(ordered_map(parse, blocks, threads(jobs)))
    pairs = Pairs.concatenate([lines.pairs for lines in parsed])
    if pairs.counts.any():
        edits = EditModel.train(pairs, boundary=boundary, jobs=jobs, progress=True)
    else:
        edits = EditModel.from_costs()
    edits = with_roles(edits, joker, boundary)
    stream(answer, parsed, output, jobs)


@click.command()
@options.source
@options.model("An edit model or a cost file. Default: Levenshtein's.")
@options.cost
@options.total
@_joker
@_boundary
@options.split()
@options.output_format()
@options.engine
@options.jobs
@options.output
def distance(
    source: str,
    model: str | None,
    cost: float | None,
    sum: bool,
    joker: str | None,
    boundary: str | None,
    split: str,
    form: str,
    engine: str,
    jobs: "Jobs",
    output: str,
) -> None:
    """Print the edit distance for each line `v<TAB>w`.

    \b
    Example:
      printf 'kitten\\tsitting\\n' | wfst-phon distance --split chars
    """
    from wfst_phon.cli.streaming import Text, json_lines, stream
    from wfst_phon.core.files import check_output
    from wfst_phon.formats.pairs import pair_blocks, parse_pairs
    from wfst_phon.formats.text import Block
    from wfst_phon.formats.writer import format_rows

    edits = with_roles(given_costs(model, cost), joker, boundary)
    check_output(output, [source, model])

    def answer(block: Block) -> tuple[int, Text]:
        pairs, blank = parse_pairs(block, split)
        found = edits.distance_many(pairs, sum=sum, engine=engine, jobs=1)
        if form == "tsv":
            return len(pairs), format_rows([], found, blank)
        return len(pairs), json_lines(
            {"line": line, "v": v, "w": w, "cost": None if empty else round(value, 6)}
            for line, (v, w, value, empty) in enumerate(
                zip(pairs.v, pairs.w, found.tolist(), blank.tolist(), strict=True), block.first_line
            )
        )

    stream(answer, pair_blocks(source), output, jobs)


@click.command("alignment")
@click.argument("gold")
@click.argument("system", default="-")
@options.gap
@options.output_format()
def evaluate_alignment(gold: str, system: str, gap: str, form: str) -> None:
    """Compare two files of padded pairs, as `align` prints them. Scores are percentages.

    \b
    Example:
      wfst-phon align data/spelling.tsv | wfst-phon evaluate alignment data/spelling.gold.tsv
    """
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.edit.evaluation import score_alignments
    from wfst_phon.formats.pairs import read_pairs

    scores = score_alignments(read_pairs(gold), read_pairs(system), gap=gap)
    report(percentages(scores, *scores._fields[1:]), form)
