"""Time-stamped label files: plain rows, HTK, ESPS, TIMIT, CTM, BAS Partitur and TextGrid."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from wfst_phon.core.errors import Error, excerpt, line_error, log
from wfst_phon.core.files import FilePath, display_name
from wfst_phon.formats.fields import field_lines
from wfst_phon.formats.numbers import ambiguity, is_number, number, numbers
from wfst_phon.formats.tiers import NOISE, Tier, checked_tier, choose_tier

UNITS = {"s": 1.0, "ms": 1e3, "100ns": 1e7}  # in a second
_WHOLE_TIMES = {".lab": 1e7, ".rec": 1e7, ".phn": 16e3, ".wrd": 16e3}
SUFFIXES = {*_WHOLE_TIMES, ".textgrid", ".par", ".ctm", ".txt", ".tsv", ".csv", ".phones", ".words"}

_FULL_CONTEXT = re.compile(r"^[^^]+\^[^-]+-([^+]+)\+[^=]+=\S*/A:\S+")
_CELL = re.compile(r"\S[^\t]*")
_PARTITUR_ROW = re.compile(r"(\w{3}):\s+(\d+)\s+(\d+)\s+(.*)")
_PARTITUR_TIERS = {"MAU", "SAP", "PHO", "WOR", "MAS", "TRN", "USP"}  # with a link to the words
_PARTITUR_UNLINKED = {"IPA", "GES", "USH", "USM", "OCC", "SPD", "VAD"}

_Row = tuple[int, str, str, str]  # a line's number, its label and its two times


def suffix_of(path: FilePath) -> str:
    return Path(str(path).removesuffix(".gz")).suffix.lower()


def name_of(path: FilePath) -> str:
    """The recording that a file is named for."""
    return Path(str(path).removesuffix(".gz")).stem


def per_second(unit: str | float) -> float:
    rate = UNITS.get(str(unit)) or number(str(unit))
    if not 1e-3 <= rate <= 1e12:
        raise Error(f"a unit is s, ms, 100ns or a sample rate in Hz, not {unit!r}")
    return rate


def read_tier(
    path: FilePath, *, tier: str | int | None = None, unit: str | float | None = None
) -> Tier:
    """Reads one recording's annotation, with its times in seconds.

    Args:
        tier: for a TextGrid or a Partitur file, a tier's name or its number from 1.
        unit: "s", "ms", "100ns" or a sample rate, for a file that does not state its own.
    """
    tiers = read_recordings(path, tier, unit)
    if len(tiers) != 1:
        raise Error(f"{path} holds {len(tiers):,} recordings; `paired_tiers` reads such files")
    return tiers.popitem()[1]


def read_recordings(
    path: FilePath, tier: str | int | None, unit: str | float | None
) -> dict[str, Tier]:
    """Each recording in a file, by name. Only a CTM file can hold several."""
    suffix = suffix_of(path)
    if suffix == ".textgrid":
        from wfst_phon.formats.textgrid import read_textgrid  # spares other formats the import

        return {name_of(path): read_textgrid(path, tier)}
    file = _File(display_name(path), suffix, field_lines(path, range(3, 7)), unit)
    start = [line.strip() for line in file.lines[:50]]
    if suffix == ".ctm":
        return file.ctm()
    if any(line.startswith("LHD:") for line in start):
        return {name_of(path): file.partitur(tier)}
    if "#" in start and suffix not in (".txt", ".tsv", ".csv"):
        return {name_of(path): file.esps(start.index("#") + 1)}
    return {name_of(path): file.rows()}


def _as_times(cells: list[tuple[int, list[str]]], start: int, end: int) -> tuple[int, ...]:
    """How much these columns look like times: numbers, which meet, and which have decimals.

    Labels may be numbers too, as for tones.
    """
    times = [(row[start], row[end]) for _, row in cells[:200] if len(row) > 1]
    return (
        sum(is_number(a) and is_number(b) for a, b in times),
        sum(one[1] == other[0] for one, other in pairwise(times)),
        sum(not time.isdecimal() for both in times for time in both),
    )


@dataclass
class _File:
    source: str
    suffix: str
    lines: list[str]
    unit: str | float | None

    def rows(self) -> Tier:
        """`label start end`, `start label end`, or `start end label` as HTK and Audacity write."""
        cells = [(n, line.split()) for n, line in self._body()]
        timed = self.suffix in _WHOLE_TIMES
        layouts = [(0, 1), (-2, -1)] if timed else [(-2, -1), (0, 1), (0, -1)]
        columns = max(layouts, key=lambda own: _as_times(cells, *own)[: 1 if timed else None])
        times_first = columns == (0, 1)
        if columns == (0, -1):  # as in Praat's tables
            cells = [(n, [*row[1:-1], *row[:1], *row[1:][-1:]]) for n, row in cells]
        rows = []
        for n, row in cells:
            if len(row) < 2:
                raise self._unexpected(n, "a label and two times")
            if len(row) > 3 and not timed and len(_CELL.findall(self.lines[n - 1])) > 3:
                raise self._unexpected(n, "only three columns (choose them with `cut -f`)")
            if not times_first:
                rows.append((n, " ".join(row[:-2]), row[-2], row[-1]))
            elif self.suffix in (".lab", ".rec") and len(row) > 3 and is_number(row[3]):
                rows.append((n, row[2], row[0], row[1]))  # HTK's score and higher levels follow
            else:
                rows.append((n, " ".join(row[2:]), row[0], row[1]))
        if rows and _FULL_CONTEXT.fullmatch(rows[0][1]):
            rows = [(n, _FULL_CONTEXT.sub(r"\1", label), a, b) for n, label, a, b in rows]
        times = self._times(rows, "a label and two times")
        rate = 1.0
        if timed and times_first and all(row[3].isdigit() for row in rows):
            rate = _WHOLE_TIMES[self.suffix]
        # TIMIT gives a phone that two words share to both.
        return self._tier(rows, times, rate, np.inf if self.suffix == ".wrd" else NOISE)

    def esps(self, header: int) -> Tier:
        """`end colour label`. A segment starts where the last one ended."""
        rows: list[_Row] = []
        for n, line in self._body(header):
            end, colour, *label = [*line.split(None, 2), ""]
            if not is_number(colour):
                raise self._unexpected(n, "a time, a colour number and a label")
            rows.append((n, "".join(label).strip(), rows[-1][3] if rows else "0", end))
        return self._tier(rows, self._times(rows, "a time, a colour number and a label"))

    def ctm(self) -> dict[str, Tier]:
        """`recording channel start duration label`, and perhaps more."""
        layout = "a recording, a channel, a start, a duration and a label"
        found: dict[str, dict[str, list[_Row]]] = {}
        for n, line in self._body():
            fields = line.split()
            if len(fields) < 5:
                raise self._unexpected(n, layout)
            name, channel, start, length, label = fields[:5]
            found.setdefault(name, {}).setdefault(channel, []).append((n, label, start, length))
        tiers = {}
        for name, channels in found.items():
            for channel, rows in channels.items():
                # A start and a duration that were each rounded to 10 ms can overlap by that much.
                tier = self._tier(rows, self._times(rows, layout).cumsum(axis=1), noise=0.0101)
                tiers[f"{name}-{channel}" if len(channels) > 1 else name] = tier
        return tiers

    def partitur(self, tier: str | int | None) -> Tier:
        """`KEY: start duration words label`, in samples. A duration leaves out the last sample."""
        found: dict[str, list[_Row]] = {}
        rate = np.nan
        for n, line in enumerate(map(str.strip, self.lines), 1):
            key = line[:3]
            if line.startswith("SAM:"):
                rate = number(line[4:].strip())
            elif key in _PARTITUR_TIERS or key in _PARTITUR_UNLINKED:
                if not (row := _PARTITUR_ROW.fullmatch(line)):
                    raise self._unexpected(n, "a start and a duration in samples, and a label")
                label = "".join(row[4].split(None, 1)[1:]) if key in _PARTITUR_TIERS else row[4]
                found.setdefault(key, []).append((n, label, row[2], row[3]))
        if not rate > 0:
            raise Error(f"{self.source}: no sample rate; add a line such as `SAM: 16000`")
        rows = found[[*found][choose_tier([*found], tier, self.source)]]
        times = self._times(rows, "a start and a duration").cumsum(axis=1) + np.array([0, 1])
        self.unit = rate
        return self._tier(rows, times)

    def _body(self, skip: int = 0) -> Iterable[tuple[int, str]]:
        """The numbered lines that hold data."""
        lines = [
            (n, line)
            for n, line in enumerate(self.lines[skip:], skip + 1)
            if line.strip() and not line.startswith(";;")
        ]
        for count, (_, line) in enumerate(lines[:5]):
            if any(map(is_number, line.split())):
                for n, _ in lines[:count]:
                    log.warning(f"{self.source}, line {n}: skipping a title or header")
                return lines[count:]
        return lines

    def _unexpected(self, line: int, layout: str) -> Error:
        found = excerpt(self.lines[line - 1].strip())
        return line_error(self.source, line, f"expected {layout}, not {found}")

    def _times(self, rows: list[_Row], layout: str) -> np.ndarray:
        texts = [text for row in rows for text in row[2:]]
        if not all(ambiguity(text) for text in texts if "," in text):  # so `1,250` is a decimal
            texts = [text.replace(",", ".") for text in texts]
        times = np.array(numbers(texts))
        for at in np.flatnonzero(np.isnan(times))[:1]:
            line, doubt = rows[at // 2][0], ambiguity(texts[at])
            raise line_error(self.source, line, doubt) if doubt else self._unexpected(line, layout)
        return times.reshape(-1, 2)

    def _tier(
        self, rows: list[_Row], times: np.ndarray, rate: float = 1, noise: float = NOISE
    ) -> Tier:
        seconds = times / (rate if self.unit is None else per_second(self.unit))
        labels = [row[1] for row in rows]
        return checked_tier(labels, seconds, self.source, lambda n: f"line {rows[n][0]}", noise)
