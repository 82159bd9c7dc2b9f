"""Praat TextGrids in long and short text form, through praatio."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from praatio.utilities import errors, textgrid_io  # type: ignore[import-untyped]

from wfst_phon.core.errors import Error
from wfst_phon.core.files import FilePath, open_bytes, open_output
from wfst_phon.formats.tiers import Segment, Tier, checked_tier, choose_tier

_VALUE = re.compile(r'\s("[^"]*(?:""[^"]*)*"|[-+.\d][^\s"]*|<exists>)')


def read_textgrid(path: FilePath, tier: str | int | None) -> Tier:
    """A point becomes a segment of no length."""
    with open_bytes(path) as stream:
        data = stream.read()
    try:
        text = data.decode(json.detect_encoding(data))  # Praat writes UTF-8 or UTF-16
    except UnicodeError:
        raise Error(f"{path}: not UTF-8 or UTF-16 text; have Praat save it as UTF-8") from None
    # praatio's reader of the long form loses minus signs and refuses exponents, so it is given the
    # values alone, which are the short form. That reader stops quietly where a file is cut off.
    values = _VALUE.findall(" " + text.lstrip("\ufeff"))
    try:
        short = "\n".join(["ooTextFile short", "", "", *map(_plain, values[2:]), ""])
        tiers = textgrid_io.parseTextgridStr(short, includeEmptyIntervals=True)["tiers"]
        at = 6
        for found in tiers:
            if int(values[at + 4]) != len(found["entries"]):
                raise ValueError
            at += 5 + sum(map(len, found["entries"]))
        if int(values[5]) != len(tiers):
            raise ValueError
        chosen = tiers[choose_tier([found["name"] for found in tiers], tier, str(path))]
        times = np.array([(float(e[0]), float(e[-2])) for e in chosen["entries"]]).reshape(-1, 2)
    except Error:
        raise
    except (errors.PraatioException, LookupError, ValueError):
        raise Error(f"{path}: not a whole TextGrid; have Praat save it as a text file") from None
    labels = [entry[-1] for entry in chosen["entries"]]
    name = chosen["name"]
    return checked_tier(labels, times, str(path), lambda n: f"interval {n + 1} of {name!r}")


def _plain(value: str) -> str:
    return f"{float(value):.12f}" if "e" in value and value[0] not in '"<' else value


def write_textgrid(tiers: Mapping[str, Sequence[Segment]], path: FilePath) -> None:
    """Praat has no interval of zero length, so those go on a point tier below their own."""
    times = [time for tier in tiers.values() for segment in tier for time in segment[1:]]
    span = {"xmin": min([0.0, *times]), "xmax": max(times, default=0.0) or 1.0}
    written: list[dict[str, Any]] = []
    for name, segments in tiers.items():
        intervals: list[tuple[float, float, str]] = []
        points: dict[float, str] = {}
        for label, start, end in segments:
            start = max(start, intervals[-1][1]) if intervals else start
            if start < end:
                intervals.append((start, end, label))
            else:
                points[end] = f"{points[end]} {label}" if end in points else label
        written.append({"class": "IntervalTier", "name": name, **span, "entries": intervals})
        if points:
            entries = [*points.items()]
            written.append(
                {"class": "TextTier", "name": f"{name} points", **span, "entries": entries}
            )
    text = textgrid_io.getTextgridAsStr(
        {**span, "tiers": written}, "long_textgrid", True, minimumIntervalLength=0
    )
    with open_output(path) as stream:
        stream.write(text.encode())
