"""Options that mean the same in every command."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce, wraps
from typing import Any

import click


class Number(click.FloatRange):
    """A finite number, with a decimal point or comma."""

    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        text: Any = str(value).replace(",", ".")
        number = super().convert(text, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None else super()._describe_range()


def _one_symbol(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and value.split() != [value]:
        raise click.BadParameter("it must be one symbol, without spaces")
    return value


def _model_name(context: click.Context, option: click.Parameter, value: str) -> str:
    if value.endswith(".fst") and context.parent and context.parent.info_name == "train":
        raise click.BadParameter("name a model .wfst; `wfst-phon export` then writes a .fst")
    return value


def symbol(*names: str, **settings: Any) -> Callable:
    return click.option(*names, metavar="SYMBOL", callback=_one_symbol, **settings)


@contextmanager
def reported_as(kind: type[click.UsageError]) -> Iterator[None]:
    """Makes what a check in the library finds a fault in the command line."""
    try:
        yield
    except ValueError as error:
        raise kind(str(error)) from None


def split(columns: int = 2, each: str = "each column") -> Callable:
    def check(context: click.Context, option: click.Parameter, value: str) -> str:
        from wfst_phon.core.splitting import column_modes

        with reported_as(click.BadParameter):
            column_modes(value, columns)
        return value

    more = f" Or one for {each}: chars,space." if columns > 1 else ""
    return click.option(
        "--split",
        default="space",
        metavar="space|chars|ipa",
        callback=check,
        help=f"How to cut text into symbols.{more}",
    )


def output_format(*more: str) -> Callable:
    choices = click.Choice(["tsv", "jsonl", *more])
    return click.option("--format", "form", type=choices, default="tsv", help="How to print.")


def top(help: str) -> Callable:
    limits = click.IntRange(1, 10_000)
    return click.option("--top", type=limits, metavar="K", help=help)


def model(help: str, **settings: Any) -> Callable:
    return click.option("-m", "--model", metavar="FILE", help=help, **settings)


def iterations(help: str, least: int = 1, **settings: Any) -> Callable:
    limits = click.IntRange(least)
    return click.option("--iterations", type=limits, metavar="N", help=help, **settings)


def picture(what: str) -> Callable:
    return click.option("--picture", metavar="FILE", help=f"Draw {what}, as .png, .svg or .pdf.")


def together(*decorators: Callable) -> Callable:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def lexicon(help: str, **settings: Any) -> Callable:
    return together(
        click.option("--lexicon", metavar="FILE", help=help, **settings), lexicon_format
    )


def jobs(command: Callable) -> Callable:
    """Adds --jobs and --scheduler. The command's `jobs` is then a number, None or a cluster."""

    @wraps(command)
    def run(*arguments: Any, jobs: int | None, scheduler: str | None, **settings: Any) -> Any:
        if scheduler is None:
            return command(*arguments, jobs=jobs, **settings)
        if jobs is not None:
            raise click.UsageError("--jobs is for this machine; with --scheduler, leave it out")
        from wfst_phon.core.cluster import Cluster

        for name in ("distributed", "distributed.client"):  # our failures take one line
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        with Cluster(scheduler) as cluster:
            return command(*arguments, jobs=cluster, **settings)

    limits = click.IntRange(1, 1024)
    return together(
        click.option("-j", "--jobs", type=limits, metavar="N", help="Threads. Default: all cores."),
        click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    )(run)


lexicon_format = click.option(
    "--lexicon-format",
    type=click.Choice(["auto", "entries", "dictionary", "lexiconp"]),
    default="auto",
    help="Whether a line is symbols alone, begins with a word, or has a probability after that.",
)
source = click.argument("source", metavar="[FILE]", default="-")
sources = click.argument(
    "sources", metavar="[FILE]...", nargs=-1, callback=lambda context, option, paths: paths or ["-"]
)
output = click.option(
    "-o", "--output", default="-", metavar="FILE", help="Write here, not to standard output."
)
model_output = click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    callback=_model_name,
    help="Where to save the model.",
)
engine = click.option(
    "--engine",
    type=click.Choice(["native", "openfst"]),
    default="native",
    help="openfst gets the same answers from pynini, slowly.",
)
gap = symbol("--gap", default="_", show_default=True, help="What stands for no symbol.")
cost = click.option(
    "--cost",
    type=Number(0, 100_000),
    metavar="C",
    help="Use no model: every edit costs C, and matches are free.",
)
total = click.option("--sum", is_flag=True, help="The cost of all paths, not of the best.")
normalize = click.option(
    "--normalize", is_flag=True, help="Divide costs by the length of the model's input."
)
edit_training = together(
    click.option("--tied", is_flag=True, help="One cost for each kind of edit."),
    click.option("--mixture", default=1, metavar="K", help="Mix K components."),
    click.option("--tied-components", default=0, metavar="N", help="Tie only N of the components."),
    click.option("--history", default=0, metavar="M", help="Remember the last M edits."),
    click.option("--viterbi", is_flag=True, help="Use the best path in place of all paths."),
    click.option("--no-smoothing", is_flag=True, help="Plain maximum likelihood, as in the paper."),
    iterations("At most N in each stage of EM.", default=50),
    click.option(
        "--seed", type=click.IntRange(0), default=0, metavar="N", help="Starts a mixture."
    ),
)
