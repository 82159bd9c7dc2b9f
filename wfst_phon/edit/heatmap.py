"""A picture of edit costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wfst_phon.core.figures import new_figure

MAX_SIDE = 80  # symbols; more would not be legible
_CELL_INCHES = 0.19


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
