"""Options that mean the same in every command."""

import math
from collections.abc import Callable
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


def _one_symbol(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None:
        # Under the C locale, Python leaves the bytes of an argument undecoded.
        value = value.encode(errors="surrogateescape").decode(errors="replace")
        if value.split() != [value]:
            raise click.BadParameter("it must be one symbol, without spaces")
    return value


def symbol(*names: str, **settings: Any) -> Callable:
    return click.option(*names, metavar="SYMBOL", callback=_one_symbol, **settings)


def split(columns: int = 2) -> Callable:
    def check(context: click.Context, option: click.Parameter, value: str) -> str:
        from wfst_phon.core.splitting import column_modes

        try:
            column_modes(value, columns)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
        return value

    each = " Or one for each column: chars,space." if columns > 1 else ""
    return click.option(
        "--split",
        default="space",
        metavar="space|chars|ipa",
        callback=check,
        help=f"How to cut text into symbols.{each}",
    )


def output_format(*more: str) -> Callable:
    choices = click.Choice(["tsv", "jsonl", *more])
    return click.option("--format", "form", type=choices, default="tsv", help="How to print.")


def top(help: str, default: int | None = None) -> Callable:
    limits = click.IntRange(1, 10_000)
    return click.option("--top", type=limits, default=default, metavar="K", help=help)


def model(help: str, **settings: Any) -> Callable:
    return click.option("-m", "--model", metavar="FILE", help=help, **settings)


source = click.argument("source", metavar="[FILE]", default="-")
sources = click.argument(
    "sources", metavar="[FILE]...", nargs=-1, callback=lambda context, option, paths: paths or ["-"]
)
output = click.option(
    "-o", "--output", default="-", metavar="FILE", help="Write here, not to standard output."
)
model_output = click.option(
    "-o", "--output", required=True, metavar="FILE", help="Where to save the model."
)
jobs = click.option(
    "-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Threads. Default: all cores."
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
