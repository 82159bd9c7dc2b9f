"""How commands print the links between two tiers."""

from wfst_phon.cli.streaming import json_lines, text_lines
from wfst_phon.formats.tiers import Tier
from wfst_phon.formats.writer import format_cost
from wfst_phon.timed.alignment import TimedAlignment


def timed_text(found: TimedAlignment, form: str = "tsv", name: str | None = None) -> bytes:
    """A recording's `name` goes in a last column."""
    if form == "jsonl":
        named = {} if name is None else {"recording": name}
        return json_lines(
            {"a": a and a._asdict(), "b": b and b._asdict(), "cost": cost, **named}
            for a, b, cost in found
        )
    a, b, last = _cells(found.a), _cells(found.b), "" if name is None else f"\t{name}"
    links = zip(*found.rows.T.tolist(), map(format_cost, found.costs.tolist()), strict=True)
    return text_lines(f"{a[i]}\t{b[j]}\t{cost}{last}" for i, j, cost in links)


def _cells(tier: Tier) -> list[str]:
    """Each segment's three columns, and last those of a missing one."""
    flat = {label: " ".join(label.split()) for label in {*tier.labels}}
    rows = zip(tier.labels, tier.starts.tolist(), tier.ends.tolist(), strict=True)
    return [*(f"{flat[label]}\t{start:.15g}\t{end:.15g}" for label, start, end in rows), "_\t_\t_"]
