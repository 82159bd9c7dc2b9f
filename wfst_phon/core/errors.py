"""The package's one exception, and its channel for notices."""

import logging

log = logging.getLogger("wfst_phon")


class Error(ValueError):
    """Bad data or an impossible request. The message is one line: place, cause and remedy."""


def line_error(source: str, line: int, message: str) -> Error:
    return Error(f"{source}, line {line}: {message}")


def excerpt(text: str) -> str:
    """Quotes a user's text briefly enough for a one-line message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
