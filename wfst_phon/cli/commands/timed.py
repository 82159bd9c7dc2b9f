"""The command that aligns annotations with times."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wfst_phon.cli import options
from wfst_phon.cli.commands.edit import given_costs, save_edits

if TYPE_CHECKING:
    from wfst_phon.timed.alignment import TimedAlignment


def _each_side(name: str, help: str, **settings: Any) -> Callable:
    return options.together(
        click.option(f"--{name}", help=help, **settings),
        *(click.option(f"--{name}-{s}", help=f"For {s.upper()} alone.", **settings) for s in "ab"),
    )


def _unit(context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    from wfst_phon.formats.labels import per_second

    with options.reported_as(click.BadParameter):
        return None if value is None else per_second(value)


@click.command("align-timed")
@click.argument("a")
@click.argument("b")
@options.model("An edit model or a cost file. Default: unit costs and free matches.")
@click.option("--learn", is_flag=True, help="Learn the edit costs from the annotations.")
@click.option("--save-costs", metavar="FILE", help="Keep what was learned, as a model or a .cst.")
@click.option(
    "--time-weight",
    type=options.Number(0, 1),
    default=0.5,
    show_default=True,
    help="The share of a link's cost that comes from the times.",
)
@click.option(
    "--max-shift",
    type=options.Number(0),
    metavar="SECONDS",
    help="Never link segments that lie further apart.",
)
@_each_side("tier", "A tier's name or number. Default: that of phones.", metavar="NAME")
@_each_side(
    "unit", "s, ms, 100ns or a sample rate. Default: the format's.", metavar="UNIT", callback=_unit
)
@click.option("--ignore", multiple=True, metavar="LABEL", help="Leave these segments out.")
@click.option("--ignore-case", is_flag=True, help="Compare labels in lower case.")
@click.option(
    "--summary",
    is_flag=False,
    flag_value="-",
    metavar="[FILE]",
    help="Write counts and boundary errors. Without FILE, print them in place of the links.",
)
@click.option("--textgrid", metavar="PATH", help="Write the links here: a file, or a folder.")
@options.picture("the links")
@click.option(
    "--window", type=options.Number(), nargs=2, metavar="START END", help="The seconds to draw."
)
@options.output_format()
@options.output
def align_timed(
    a: str,
    b: str,
    model: str | None,
    learn: bool,
    save_costs: str | None,
    ignore: tuple[str, ...],
    summary: str | None,
    textgrid: str | None,
    picture: str | None,
    window: tuple[float, float] | None,
    form: str,
    output: str,
    **given: Any,
) -> None:
    """Link the segments of two annotations by their labels and times.

    A and B are label files, or folders or quoted patterns whose files are matched by name: rows
    `label start end`, TextGrid, HTK or ESPS .lab, TIMIT .phn, CTM, or BAS Partitur. Each link is a
    line `label start end label start end cost`, in seconds, with `_` for a missing side. For
    folders, the recording's name follows.

    \b
    Example:
      wfst-phon align-timed data/timed/careful.TextGrid data/timed/aligner.ctm --summary
    """
    from wfst_phon.cli.timed_text import timed_text
    from wfst_phon.core.figures import save_figure
    from wfst_phon.core.files import check_output, open_output
    from wfst_phon.core.symbols import nfc
    from wfst_phon.timed import alignment
    from wfst_phon.timed.picture import draw_timed
    from wfst_phon.timed.sources import label_files, paired_tiers

    if (learn and model is not None) or (save_costs and not learn):
        raise click.UsageError("give either --model or --learn; --save-costs needs --learn")
    if window and not picture:
        raise click.UsageError("--window goes with --picture")
    inputs = [*label_files(a), *label_files(b), model]
    for path in filter(None, (output, summary, save_costs, picture)):
        check_output(path, inputs)
    sides: dict[str, Any] = {
        f"{name}s": tuple(given[f"{name}_{side}"] or given[name] for side in "ab")
        for name in ("tier", "unit")
    }
    pairs = paired_tiers(a, b, **sides)
    if ignore and given["ignore_case"]:
        lowered = {nfc(label.lower()) for label in ignore}
        labels = {label for pair in pairs.values() for tier in pair for label in tier.labels}
        ignore = tuple(label for label in labels if nfc(label.lower()) in lowered)
    if ignore:
        pairs = {name: (x.without(ignore), y.without(ignore)) for name, (x, y) in pairs.items()}
    several = len(pairs) > 1 or (Path(a).is_dir() and Path(b).is_dir())
    if picture and len(pairs) > 1:
        raise click.UsageError("--picture draws one recording; give its file as A or B")
    grids = _textgrid_paths(textgrid, [*pairs], several, inputs) if textgrid else {}

    how = {name: given[name] for name in ("time_weight", "max_shift", "ignore_case")}
    edits = (
        alignment.learn_timed_costs(pairs.values(), **how) if learn else given_costs(model, None)
    )
    found = {name: alignment.align_timed(*tiers, edits, **how) for name, tiers in pairs.items()}
    if picture:
        save_figure(draw_timed(next(iter(found.values())), window), picture)
    if save_costs:
        save_edits(edits, save_costs)
    for name, grid in grids.items():
        grid.parent.mkdir(parents=True, exist_ok=True)
        found[name].write_textgrid(grid)
    if summary:
        _report([*found.values()], form, summary)
    if summary != output:
        with open_output(output) as out:
            for name, links in found.items():
                out.write(timed_text(links, form, name if several else None))


def _textgrid_paths(place: str, names: list[str], several: bool, inputs: list) -> dict[str, Path]:
    from wfst_phon.core.errors import Error
    from wfst_phon.core.files import check_output

    if not (several or Path(place).is_dir()):
        check_output(place, inputs)
        return {names[0]: Path(place)}
    paths = {name: Path(place, f"{name.replace('/', '_')}.TextGrid") for name in names}
    read = {Path(path).resolve() for path in inputs if path}
    for path in paths.values():
        if path.resolve() in read:
            raise Error(f"{path} is also an input; choose another folder for --textgrid")
    return paths


def _report(found: list["TimedAlignment"], form: str, path: str) -> None:
    from wfst_phon.cli.streaming import percentages, report
    from wfst_phon.core.errors import log
    from wfst_phon.timed.summary import summarize_timed

    summary = summarize_timed(found)
    if all(len(one.a) and (one.a.ends - one.a.starts).mean() > 20 for one in found):
        log.warning("the segments are very long; if the times are not seconds, give --unit")
    shares = [name for name in summary._fields if name.startswith("within") and summary.boundaries]
    facts = percentages(summary, *shares)
    report({name: value for name, value in facts.items() if value is not None}, form, path)
