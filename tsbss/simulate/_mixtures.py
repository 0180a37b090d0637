"""Linear mixtures of simulated sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import Seed, check_integer
from tsbss._core.saving import Saveable
from tsbss._core.summary import format_list
from tsbss._numerics.arrays import Array
from tsbss.simulate._processes import Process


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Saveable):
    """A simulated series with the truth behind it: x = sources @ mixing.T."""

    x: Array
    sources: Array
    mixing: Array

    def __repr__(self) -> str:
        (n, p), k = self.x.shape, self.sources.shape[1]
        return f"Mixture of {k} sources in {p} channels, {n:,} observations (.x, .sources, .mixing)"


def mixture(
    sources: Sequence[Process], n: int, *, mixing: ArrayLike | None = None, rng: Seed = None
) -> Mixture:
    """Draw independent sources, and mix them.

    Parameters
    ----------
    sources : sequence of processes
    n : int
        The number of observations.
    mixing : array, optional
        A row for each channel and a column for each source. By default it is square, with standard
        normal entries. The same `rng` gives the same sources whatever the mixing.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from tsbss.simulate import ARMA, IID
    >>> mixture([ARMA(ar=[0.6]), IID("t5")], n=1000, rng=1)
    Mixture of 2 sources in 2 channels, 1,000 observations (.x, .sources, .mixing)
    """
    if not (isinstance(sources, Sequence) and all(isinstance(s, Process) for s in sources)):
        raise TypeError(f"sources must be a list of ARMA, GARCH, SV or IID; got {sources!r}.")
    n, k = check_integer("n", n), check_integer("The number of sources", len(sources))
    rng = np.random.default_rng(rng)
    rows = np.empty((k, n))
    for j, process in enumerate(sources):
        rows[j] = process._draw(n, rng)
    matrix = rng.standard_normal((k, k)) if mixing is None else _checked(mixing, k)
    return Mixture(rows.T.dot(matrix.T), rows.T, matrix)


def _checked(mixing: ArrayLike, k: int) -> Array:
    matrix = np.array(mixing, dtype=float)
    if matrix.ndim != 2 or matrix.shape[1] != k or not np.isfinite(matrix).all():
        raise ValueError(
            f"mixing must be a finite matrix with a column for each of the {k} sources; "
            f"got shape {matrix.shape}."
        )
    return matrix


def mixing_matrices(
    mixing: Sequence[ArrayLike] | None, widths: Sequence[int], each: str, rng: np.random.Generator
) -> list[Array]:
    """A matrix for `each` mode or data set, of these numbers of sources: checked, or else drawn."""
    if mixing is None:
        return [rng.standard_normal((k, k)) for k in widths]
    matrices = [np.array(matrix, dtype=float) for matrix in mixing]
    fits = [matrix.shape[1:] for matrix in matrices] == [(k,) for k in widths]
    if not (fits and all(matrix.size and np.isfinite(matrix).all() for matrix in matrices)):
        raise ValueError(
            f"mixing must hold a finite matrix for each {each}, with {format_list(widths)} "
            f"columns; got shapes {[matrix.shape for matrix in matrices]}."
        )
    return matrices


def block_deviations(variances: Array, n: int) -> Array:
    """T x k standard deviations, from k variances for each block; their squares average 1."""
    path = variances[np.arange(n) * len(variances) // n]
    return np.sqrt(path / path.mean(axis=0))
