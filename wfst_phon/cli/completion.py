"""What the shell offers for each argument, going by how `--help` shows it."""

import click

_FILES = ("FILE", "FOLDER", "MODEL", "PATH", "TABLE")


def prepare(command: click.Command) -> None:
    """Readies a tree of commands for completion, after which they cannot run.

    Commands take file names as plain text, for which click would offer nothing.
    """
    for parameter in command.params:
        parameter.callback = None  # some import numba, which is too slow for a key press
        shown = parameter.metavar or ""
        if parameter.type is not click.STRING:
            continue
        if isinstance(parameter, click.Argument) or any(word in shown for word in _FILES):
            parameter.type = click.Path()
        elif "|" in shown:
            parameter.type = click.Choice(shown.split("|"))
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            prepare(inner)
    else:  # a parser of our own would refuse a half-typed line
        command.__class__ = click.Command
