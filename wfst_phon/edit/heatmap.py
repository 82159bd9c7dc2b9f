"""A picture of edit costs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from wfst_phon.core.errors import log
from wfst_phon.core.figures import new_figure
from wfst_phon.edit.alphabets import Alphabets
from wfst_phon.search.edit_weights import unpack_keys
from wfst_phon.search.pair import IndexedWeights

_MAX_SIDE = 80  # symbols; more would not be legible
_CELL_INCHES = 0.19


def best_attested(alphabets: Alphabets, model: IndexedWeights, side: int) -> list[str]:
    """The inputs (side 0) or outputs in the most listed edits; of a channel, the likeliest."""
    symbols = (alphabets.inputs, alphabets.outputs)[side]
    if len(symbols) > _MAX_SIDE:
        log.warning(f"drawing the {_MAX_SIDE} best attested of {len(symbols):,} symbols")
    uses = Counter(unpack_keys(model.weights.keys)[1 + side].tolist())
    if model.computed:
        ids = np.array([0, *symbols.values()])
        insertions = model.tables(model.weights.start, ids[:1], ids)[0].ravel()
        uses = Counter(dict(zip(ids.tolist(), (-insertions).tolist(), strict=True)))
    return sorted(sorted(symbols, key=lambda symbol: -uses[symbols[symbol]])[:_MAX_SIDE])


def draw_costs(table: np.ndarray, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """One panel for each component of `table[component, a, b]`, where index 0 is the gap."""
    panels, rows, columns = table.shape
    figure = new_figure(max(4, 2 + columns * _CELL_INCHES), panels * (1.5 + rows * _CELL_INCHES))
    # The many improbable edits would otherwise take up the whole colour scale.
    low, high = np.nanmin(table), min(np.nanmax(table), np.nanmin(table) + 10)
    grid = figure.subplots(panels, squeeze=False)[:, 0]
    for number, axes in enumerate(grid):
        image = axes.imshow(table[number], cmap="viridis_r", vmin=low, vmax=high, aspect="auto")
        text = {"fontsize": 8, "parse_math": False}  # `$` is a symbol like any other
        axes.set_xticks(range(columns), ["(deleted)", *outputs], rotation=90, **text)
        axes.set_yticks(range(rows), ["(inserted)", *inputs], **text)
        axes.set(xlabel="output", ylabel="input")
        if panels > 1:
            axes.set_title(f"component {number + 1}")
    figure.colorbar(image, ax=grid, label="cost", extend="max", aspect=30 * panels)
    return figure
