"""The `wfst-phon` command: its tree of subcommands, and how failures become one line."""

import logging
from importlib import import_module
from pkgutil import iter_modules

import click

from wfst_phon import __version__
from wfst_phon.cli import commands
from wfst_phon.core.errors import Error, log


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="%(prog)s %(version)s")
def main() -> None:
    """Learned weighted finite-state transducers for speech and language.

    Symbols are separated by spaces, and columns by tabs. Input is a UTF-8 file, a .gz, or standard
    input.

    \b
    Example:
      wfst-phon align data/spelling.tsv
    """


@main.group()
def train() -> None:
    """Learn a model and save it.

    \b
    Example:
      wfst-phon train edit data/spelling.tsv -o spelling.wfst
    """


@main.group()
def evaluate() -> None:
    """Score a system's output against a reference.

    \b
    Example:
      wfst-phon align data/spelling.tsv | wfst-phon evaluate alignment data/spelling.gold.tsv
    """


# A function `train_edit` there is the command `train edit`. One in a group of its own, as under
# `srilm`, has a name that begins with an underscore.
for module in iter_modules(commands.__path__):
    for name, command in vars(import_module(f"{commands.__name__}.{module.name}")).items():
        if isinstance(command, click.Command) and not name.startswith("_"):
            group = {"train": train, "evaluate": evaluate}.get(name.split("_")[0], main)
            group.add_command(command)


class _Notices(logging.Handler):
    """Prints each distinct notice once, however many blocks of input give rise to it."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self.seen:
            self.seen.add(message)
            _say(message)


def _say(message: str) -> None:
    line = f"wfst-phon: {' '.join(message.splitlines())}\n"
    click.echo(line.encode(errors="backslashreplace"), err=True, nl=False)


def call(arguments: list[str]) -> int:
    """Runs one command line. Returns 0, 1 for bad data, or 2 for a wrong call."""
    notices = _Notices()
    log.addHandler(notices)
    try:
        # Not `main()`, which would print several lines for a wrong call and for Ctrl-C.
        with main.make_context("wfst-phon", arguments) as context:
            main.invoke(context)
        return 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "wfst-phon"
        _say(f"{' '.join(error.format_message().split()).rstrip('.')} (see `{path} --help`)")
        return 2
    except BrokenPipeError:
        return 141
    except KeyboardInterrupt:
        return 130
    except Error as error:
        _say(str(error))
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror))
    except MemoryError:
        _say("out of memory; use fewer --jobs, or cut the input into pieces")
    finally:
        log.removeHandler(notices)
    return 1
