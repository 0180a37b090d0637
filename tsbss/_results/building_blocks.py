"""The results of the building blocks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbss._core.layout import Layout, component_labels
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table
from tsbss._numerics.arrays import Array, read_only
from tsbss._results.wording import with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class JointDiagonalization(Summarised):
    """Filters W that make every W M_k W* nearly diagonal."""

    method: str
    filters: Array
    """p x p. A row is a filter, of unit length; the strongest is first."""
    matrices: Array
    """K x p x p: the matrices W M_k W*."""
    weights: Array
    converged: bool
    n_iter: int

    @property
    def diagonals(self) -> Array:
        """K x p."""
        return self.matrices.diagonal(axis1=1, axis2=2).real

    @property
    def strengths(self) -> Array:
        """Each filter's weighted sum of squared diagonal entries."""
        return self.weights @ self.diagonals**2

    @property
    def off_diagonal(self) -> float:
        """The share of the weighted sum of squares that is left off the diagonals."""
        squares = self._mean_squares()
        return float(2 * np.triu(squares, 1).sum() / max(squares.sum(), np.finfo(float).tiny))

    def _mean_squares(self) -> Array:
        return np.average(np.abs(self.matrices) ** 2, axis=0, weights=self.weights)

    def summary(self) -> Summary:
        """How diagonal the matrices became, and each filter's strength."""
        depth, p, _ = self.matrices.shape
        size = f"{depth:,} {'matrix' if depth == 1 else 'matrices'} of size {p} x {p}"
        facts = [
            *with_convergence(size, self.converged, self.n_iter),
            f"Share of the sum of squares off the diagonals: {self.off_diagonal:.3g}",
        ]
        rows = [["", *component_labels(p)], ["", *(f"{value:.4g}" for value in self.strengths)]]
        return Summary(f"Joint diagonalisation ({self.method})", facts, [Table("Strengths", rows)])

    def plot(self) -> "Figure":
        """The root mean square of each entry; pairs that are not separated stand out."""
        from tsbss._plots.diagonalization import entry_sizes

        return entry_sizes(f"Joint diagonalisation ({self.method})", np.sqrt(self._mean_squares()))


@dataclass(frozen=True, eq=False, repr=False)
class Whitened(Summarised):
    """A series with covariance matrix I: (x - mean) @ matrix.T."""

    matrix: Array
    """r x p, for data of rank r."""
    inverse: Array
    """p x r."""
    mean: Array
    _values: Array
    _layout: Layout

    @property
    def series(self) -> Any:
        """In the container that the data came in; at full rank the columns keep their names."""
        full_rank = len(self.matrix) == self._layout.n_channels
        return self._layout.restore(
            read_only(self._values), self._layout.columns if full_rank else None
        )

    def summary(self) -> Summary:
        """The size and rank of the data."""
        rank, p = self.matrix.shape
        return Summary(
            "Whitened series", [f"{len(self._values):,} observations of {p} channels; rank {rank}"]
        )
