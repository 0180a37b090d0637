"""Expectations under a standardised density by one fixed, double-exponential rule."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array

_STEP, _AGREEMENT = 1 / 32, 1e-8
_GRID = _STEP * np.arange(-112, 113)
_HALF_LINE = np.exp(np.pi / 2 * np.sinh(_GRID))
_LOG_SLOPES = np.pi / 2 * np.cosh(_GRID)
_SHARES = 1 / (1 + _HALF_LINE**-2)
# The second column is the rule with twice the step, whose difference shows the error.
_STEPS = _STEP * np.tile(np.column_stack([_GRID**0, 2 * (np.arange(len(_GRID)) % 2)]), (2, 1))


class Rule(NamedTuple):
    nodes: Array
    """1 x N."""
    weights: Array
    """N x 2."""

    @classmethod
    def for_density(
        cls, density: Callable[[Array], Array], low: float, high: float
    ) -> "Rule | None":
        """None unless it finds the mass and the variance, both 1. The density may bend at 0."""
        nodes, widths = np.concatenate([_from_zero(low), _from_zero(high)], axis=1)
        with np.errstate(all="ignore"):
            rule = cls(nodes[None], (density(nodes) * widths)[:, None] * _STEPS)
            moments = rule.means(np.array([np.ones(len(nodes)), nodes * nodes]))
        return rule if moments and max(abs(m - 1) for m in moments) < _AGREEMENT else None

    def means(self, values: Array) -> list[float] | None:
        """Of each row of values at the nodes; None if any is in doubt, or not finite."""
        sums = (values @ self.weights).tolist()
        settled = all(abs(fine - rough) < _AGREEMENT * (1 + abs(fine)) for fine, rough in sums)
        return [fine for fine, _ in sums] if settled else None


def _from_zero(end: float) -> tuple[Array, Array]:
    """The nodes between 0 and `end`, and the rate at which they move along the grid."""
    if np.isinf(end):
        return np.copysign(_HALF_LINE, end), _HALF_LINE * _LOG_SLOPES
    return end * _SHARES, 2 * abs(end) * _LOG_SLOPES * _SHARES * (1 - _SHARES)
