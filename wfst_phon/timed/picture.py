"""A picture of two tiers and the links between them."""

from pathlib import Path
from typing import Any

from wfst_phon.core.errors import Error, log
from wfst_phon.core.figures import new_figure
from wfst_phon.timed.alignment import TimedAlignment

MAX_LINKS = 100  # more would not be legible
_COLOURS = {"match": "#bfe3c6", "substitution": "#ffdf9e", "no partner": "#f3b1b1"}


def draw_timed(found: TimedAlignment, window: tuple[float, float] | None = None) -> Any:
    """A matplotlib figure of the links between two times, or of the first hundred."""
    low, high = window or (-float("inf"), float("inf"))
    links = [
        (sides, "no partner" if None in sides else "match" if same else "substitution")
        for (*sides, _), same in zip(found, found.same, strict=True)
        if any(s and s.end >= low and s.start <= high for s in sides)
    ]
    if not links:
        raise Error("there are no segments to draw in that stretch of time")
    if len(links) > MAX_LINKS:
        log.warning(
            f"drawing the first {MAX_LINKS} of {len(links):,} links; --window chooses others"
        )
    links = links[:MAX_LINKS]
    figure = new_figure(max(7, 1.5 + 0.3 * len(links)), 2.8)
    axes, keys = figure.subplots(), {}
    times = [time for sides, _ in links for segment in sides if segment for time in segment[1:]]
    letter = (max(times) - min(times)) / (8 * figure.get_figwidth())  # its width, in seconds
    for sides, kind in links:
        for segment, bottom in zip(sides, (2, 0), strict=True):
            if segment:
                label, start, end = segment
                box = [start, end], bottom, bottom + 1
                keys[kind] = axes.fill_between(*box, fc=_COLOURS[kind], ec="0.3", lw=0.6)
                text = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
                angle = 90 * (len(label) > 2 and len(label) * letter > end - start)
                axes.text((start + end) / 2, bottom + 0.5, label[:12], rotation=angle, **text)
        a, b = sides
        if a and b:
            corners = [a.start, a.end, b.end, b.start], [2, 2, 1, 1]
            axes.fill(*corners, fc=_COLOURS[kind], ec="0.3", lw=0.6, alpha=0.5)
    names = [Path(found.a.source).name or "A", Path(found.b.source).name or "B"]
    axes.set_yticks([2.5, 0.5], names, fontsize=8, parse_math=False)
    axes.set(xlabel="seconds", xmargin=0.005)
    axes.spines[["left", "right", "top"]].set_visible(False)
    kinds = [kind for kind in _COLOURS if kind in keys]
    figure.legend(
        [keys[k] for k in kinds], kinds, loc="outside upper right", ncols=3, frameon=False
    )
    return figure
