"""Tensor series whose cells are independent processes, mixed along each mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.cells import Shape, format_shape
from tsbss._core.options import Seed, check_integer
from tsbss._core.saving import Saveable
from tsbss._numerics.arrays import Array
from tsbss._numerics.tensor_moments import multiply_modes
from tsbss.simulate._mixtures import block_deviations, mixing_matrices
from tsbss.simulate._processes import Process


@dataclass(frozen=True, eq=False, repr=False)
class TensorMixture(Saveable):
    """A simulated tensor series with the truth behind it: for matrices, x_t = A_1 z_t A_2'."""

    x: Array
    sources: Array
    mixing: tuple[Array, ...]

    def __repr__(self) -> str:
        return (
            f"Mixture of {format_shape(self.sources.shape[1:])} sources in "
            f"{format_shape(self.x.shape[1:])} cells, {len(self.x):,} observations "
            "(.x, .sources, .mixing)"
        )


def tensor_mixture(
    sources: Any,
    n: int,
    *,
    variances: ArrayLike | None = None,
    mixing: Sequence[ArrayLike] | None = None,
    rng: Seed = None,
) -> TensorMixture:
    """Draw a tensor of independent sources, and mix it along each mode.

    Parameters
    ----------
    sources : nested lists, or an array, of processes
        One for each cell; its shape is that of the tensor.
    n : int
        The number of observations, which lie along axis 0.
    variances : array, optional
        For non-stationary sources, a tensor of variances for each of some blocks of equal length,
        which lie along axis 0. Each source is scaled to average 1.
    mixing : sequence of arrays, optional
        A matrix for each mode, with a column for each of its slices of sources. By default they are
        square, with standard normal entries. The same `rng` gives the same sources whatever the
        mixing.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from tsbss.simulate import ARMA, GARCH, IID
    >>> tensor_mixture([[ARMA(ar=[0.6]), IID("t5")], [GARCH(0.1, 0.8), IID()]], n=1000, rng=1)
    Mixture of 2 x 2 sources in 2 x 2 cells, 1,000 observations (.x, .sources, .mixing)
    """
    cells = np.array(sources, dtype=object)
    if not (cells.ndim and cells.size and all(isinstance(cell, Process) for cell in cells.flat)):
        raise TypeError(
            "sources must be nested lists of equal lengths, with a process such as ARMA or GARCH "
            f"for each cell; got {sources!r}."
        )
    n, rng = check_integer("n", n), np.random.default_rng(rng)
    rows = np.array([process.sample(n, rng) for process in cells.flat])
    if variances is not None:
        rows *= _deviations(variances, cells.shape, n)
    matrices = tuple(mixing_matrices(mixing, cells.shape, "mode", rng))
    x = multiply_modes(rows, matrices).T.reshape(n, *map(len, matrices))
    return TensorMixture(np.ascontiguousarray(x), rows.T.reshape(n, *cells.shape), matrices)


def _deviations(variances: ArrayLike, shape: Shape, n: int) -> Array:
    """Each cell's standard deviation at each time."""
    table = np.array(variances, dtype=float)
    if (
        table.shape[1:] != shape
        or not 0 < len(table) <= n
        or not np.isfinite(table).all()
        or table.min() <= 0
    ):
        raise ValueError(
            f"variances must be positive and finite, with a {format_shape(shape)} tensor for each "
            f"of at most {n} blocks; got shape {table.shape}."
        )
    return block_deviations(table.reshape(len(table), -1), n).T
