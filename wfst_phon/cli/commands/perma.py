"""The front end that takes the flags of PermA's `perma.pl`."""

from collections.abc import Callable
from typing import Any

import click

from wfst_phon.cli import options

_COUNT, _SWITCH, _NUMBER = click.IntRange(0), click.IntRange(0, 1), options.Number(-1e5, 1e5)


def _flag(name: str, kind: Any, help: str, **settings: Any) -> Callable:
    kind = click.Choice(kind) if isinstance(kind, list) else kind
    return click.option(f"-{name}", type=kind, help=help, show_default=True, **settings)


def _cost_or_file(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    from wfst_phon.formats.numbers import is_number

    return str(_NUMBER.convert(value, option, context)) if value and is_number(value) else value


def _cost_or_star(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return None if value in (None, "*") else _NUMBER.convert(value, option, context)


@click.command()
@_flag("task", ["train", "apply", "tapply", "find"], "What to do.", required=True)
@_flag("i", str, "Pairs; for find, queries; for tapply, A+B.", required=True, metavar="FILE")
@_flag(
    "cost",
    str,
    "A cost file, or one cost for all edits.",
    metavar="FILE|NUMBER",
    callback=_cost_or_file,
)
@_flag("vl", click.IntRange(0, 4), "Neighbours a side that a cost depends on.", default=0)
@_flag("ij", click.IntRange(0, 100), "Positions a side that share a count.", default=2)
@_flag("ml", _COUNT, "Learn from no longer pairs.")
@_flag("md", _COUNT, "The greatest difference in length, to learn from or to find.", default=4)
@_flag("perm", _SWITCH, "Count every padding, or only that on the right.", default=1)
@_flag("max_s", _COUNT, "The most gaps in a row, in a padding or a match.")
@_flag("ct", ["lev", "prod"], "Costs are 1 - P, or P.", default="lev")
@_flag("default", _NUMBER, "An unlisted edit's cost. Default: the file's; else 1, or 0 for prod.")
@_flag("nrm", _SWITCH, "Divide costs by the length of v.", default=0)
@_flag("op", ["sum", "prod"], "How costs combine. Default: sum, or prod for -ct prod.")
@_flag("optim", ["min", "max"], "Which path is best. Default: min, or max for -ct prod.")
@_flag("zs", str, "The cost of a match.", metavar="NUMBER", callback=_cost_or_star)
@_flag("al", ["w", "v", "vw"], "The side that shows the alignment.", default="w")
@_flag("displc", _SWITCH, "Print each alignment's cost.", default=0)
@options.symbol("-bnd", help="A boundary, which pairs only with itself.")
@options.symbol("-joker", help="A symbol that pairs with any other for free.")
@_flag("infind", str, "The sequences that find searches.", metavar="FILE")
@_flag("mc", options.Number(), "The most that a match may cost; with -optim max, the least.")
def perma(task: str, **flags: Any) -> None:
    """Run PermA's tasks with its own flags, files and output.

    Without -cost, train and apply learn costs from the input and write them to FILE.cst.

    \b
    Example:
      wfst-phon perma -task apply -i data/spelling.tsv -max_s 2 -ij 1 -displc 1
    """
    from wfst_phon.cli.perma_tasks import Tasks
    from wfst_phon.edit.arithmetic import Arithmetic
    from wfst_phon.edit.perma import Counting

    probabilities = flags["ct"] == "prod"
    arithmetic = Arithmetic(
        flags["op"] == "prod" if flags["op"] else probabilities,
        flags["optim"] == "max" if flags["optim"] else probabilities,
    )
    for wrong, message in (
        (task == "find" and not flags["infind"], "-task find needs -infind FILE"),
        (task == "tapply" and "+" not in flags["i"], "-task tapply needs -i FILE1+FILE2"),
        (task == "tapply" and any(arithmetic), "-task tapply needs -op sum and -optim min"),
        (flags["bnd"] and any(arithmetic), "-bnd needs -op sum and -optim min"),
        (flags["bnd"] and flags["bnd"] == flags["joker"], "-bnd and -joker must differ"),
    ):
        if wrong:
            raise click.UsageError(message)
    limits = (flags[name] for name in ("vl", "ij", "ml", "md", "max_s", "perm", "zs"))
    tasks = Tasks(
        source=flags["i"],
        cost=flags["cost"],
        counting=Counting(*limits),
        probabilities=probabilities,
        arithmetic=arithmetic,
        default=flags["default"],
        normalize=bool(flags["nrm"]),
        sides=flags["al"],
        show_costs=bool(flags["displc"]),
        boundary=flags["bnd"],
        joker=flags["joker"],
        entries=flags["infind"],
        bound=flags["mc"],
    )
    getattr(tasks, task)()
