"""Answering input block by block, so that memory does not grow with it."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from wfst_phon.core.files import open_output
from wfst_phon.core.parallel import Executor, Jobs, progress_bar, prompt_map
from wfst_phon.formats.text import promptly

T = TypeVar("T")

Text = bytes | memoryview


def stream(
    answer: Callable[[T], tuple[int, Text, *tuple[Any, ...]]],
    blocks: Iterable[T],
    output: str,
    jobs: Jobs,
) -> list[Any]:
    """Writes the answers in order. `answer` returns the lines that it read, and its text.

    It may run on another machine, so it keeps no tally: whatever more it returns is returned here.
    Where `blocks` draws on `read_blocks`, a line from a pipe is answered as soon as it arrives.
    """

    def sendable(block: T) -> tuple[int, Text, list[Any]]:
        lines, text, *more = answer(block)
        return lines, bytes(text) if remote else text, more

    remote, tallies = isinstance(jobs, Executor), []
    on_screen = output == "-" and sys.stdout.isatty()
    with open_output(output) as out, progress_bar("", "lines", show=not on_screen) as advance:
        for lines, text, more in prompt_map(sendable, promptly(blocks), jobs):
            out.write(text)
            out.flush()
            advance(lines)
            tallies += more
    return tallies


def text_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def percentages(scores: Any, *shares: str) -> dict[str, Any]:
    """A named tuple's fields, with these turned from shares to percentages."""
    return {k: round(100 * v, 2) if k in shares else v for k, v in scores._asdict().items()}


def json_lines(records: Iterable[Mapping[str, Any]]) -> bytes:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return text_lines(map(encode, records))


def report(facts: Mapping[str, Any], form: str, output: str = "-") -> None:
    """Prints `name⇥value` lines, or one JSON record."""
    rows = "".join(f"{name}\t{_plain(value)}\n" for name, value in facts.items())
    with open_output(output) as out:
        out.write(json_lines([facts]) if form == "jsonl" else rows.encode())


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_plain, value))
    return f"{value:.8g}" if isinstance(value, float) else str(value)
