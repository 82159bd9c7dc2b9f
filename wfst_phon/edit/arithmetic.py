"""Costs that multiply, or that are to be made large, as costs that add and are to be made small."""

from typing import NamedTuple

import numpy as np

from wfst_phon.core.errors import Error
from wfst_phon.edit.model import EditModel
from wfst_phon.formats.costs import Edit
from wfst_phon.search.edit_weights import MAX_COST

_SCALE = 100  # logarithms are magnified, since costs are rounded to millionths


class Arithmetic(NamedTuple):
    """PermA's `-op` and `-optim`."""

    product: bool = False
    maximize: bool = False

    def model(self, values: dict[Edit, float], default: float, match: float) -> EditModel:
        given = np.array([default, match, *values.values()], np.float64)
        if self.product and given.min() < 0:
            raise Error(f"costs that are multiplied cannot be negative, as {given.min():g} is")
        default, match, *costs = self.to_costs(given).tolist()
        return EditModel.from_costs(
            dict(zip(values, costs, strict=True)), default=default, match=match
        )

    def to_costs(self, values: np.ndarray) -> np.ndarray:
        if self.product:  # a zero outweighs any other factor
            with np.errstate(divide="ignore"):
                values = np.maximum(_SCALE * np.log(np.maximum(values, 0)), -MAX_COST)
        return -values if self.maximize else values

    def to_values(self, costs: np.ndarray) -> np.ndarray:
        values = -costs if self.maximize else costs
        with np.errstate(over="ignore"):
            return np.exp(values / _SCALE) if self.product else values
