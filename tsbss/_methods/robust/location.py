"""Robust estimates of the location and shape of a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.errors import warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import MAX_ITER, Missing, check_stopping
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._methods.standardised import Robust
from tsbss._numerics.arrays import Array, read_only, triangular_factor
from tsbss._numerics.signs import standardise
from tsbss._numerics.threads import threads_for
from tsbss._results.assembly import warn_of_rank
from tsbss._results.wording import table_of, with_convergence


def spatial_median(
    x: Data, /, *, missing: Missing = "raise", tol: float = 1e-10, max_iter: int = MAX_ITER
) -> Any:
    """The point with the least sum of Euclidean distances to the rows of x.

    It follows shifts and rotations of the data, but not a change in one channel's units. The answer
    is an array, or for a DataFrame a Series.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        An observation in each row.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error, or is left out.
    tol : float
        Iteration stops at a step this small, relative to the harmonic mean of the distances.
    max_iter : int

    References
    ----------
    Agrees with `spatial.median` in R's ICSNP.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.spatial_median([[0, 1], [2, 1], [1, 0], [1, 900]]).round(6)
    array([1., 1.])
    """
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing, min_channels=1, by_column=True)
    if not sample.values.any():
        return _labelled(sample.mean, layout)
    size = np.abs(sample.values).max()  # so that squares neither overflow nor vanish
    rows, whole = sample.values.T / size, sample.edges[[0, -1]]
    with threads_for(rows.size):
        fitted = standardise(rows, whole, shape=False, tol=tol, max_iter=max_iter)
    if not fitted.converged:
        warn_unconverged("The spatial median", fitted.n_iter)
    return _labelled(sample.mean + size * fitted.locations[0], layout)


def hettmansperger_randles(
    x: Data, /, *, missing: Missing = "raise", tol: float = 1e-10, max_iter: int = MAX_ITER
) -> "LocationAndShape":
    """A robust location and shape that follow any linear map of the data.

    They make the directions u_t of shape^(-1/2) (x_t - location) have mean 0 and covariance I / p.
    For elliptical data, with or without moments, the shape is proportional to the scatter matrix.
    It has determinant 1; for data of lower rank, the product of its positive eigenvalues is 1.
    Outliers that lie together break it down if they exceed about 1 / (p + 1) of the rows.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        An observation in each row.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error, or is left out.
    tol : float
        Iteration stops when the two equations hold to about this precision.
    max_iter : int

    References
    ----------
    Due to Hettmansperger and Randles (2002). Agrees with `HR.Mest` in R's ICSNP.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> x = np.random.default_rng(1).standard_normal((5000, 2)) * [2, 0.5]
    >>> x[0] = 1000
    >>> tsbss.hettmansperger_randles(x).shape.diagonal().round()
    array([4., 0.])
    """
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing, min_channels=1, by_column=False)
    with threads_for(sample.values.size):
        _, white, fitted = Robust.hettmansperger_randles(
            sample, sample.edges[[0, -1]], tol, max_iter
        )
    if not fitted.converged:
        warn_unconverged("The Hettmansperger-Randles estimate", fitted.n_iter)
    warn_of_rank(white.whitening, layout)
    inverse = white.whitening.inverse
    longest_first = np.argsort(-white.whitening.scales)  # which keeps QR accurate in any units
    volume = np.log(np.abs(triangular_factor(inverse[longest_first]).diagonal())).mean()
    root = inverse @ np.linalg.inv(fitted.transform) / np.exp(volume)
    location = sample.mean + inverse @ fitted.locations[0]
    return LocationAndShape(fitted.converged, fitted.n_iter, location, root @ root.T, layout)


@dataclass(frozen=True, eq=False, repr=False)
class LocationAndShape(Summarised):
    """The Hettmansperger-Randles estimate."""

    converged: bool
    n_iter: int
    _location: Array
    _shape: Array
    _layout: Layout

    @property
    def location(self) -> Any:
        """An array, or for a DataFrame a Series."""
        return _labelled(read_only(self._location), self._layout)

    @property
    def shape(self) -> Array:
        """p x p, with determinant 1."""
        return read_only(self._shape)

    def summary(self) -> Summary:
        """The location, and beside it the shape."""
        p, names = len(self._location), self._layout.channels[:MOST_PRINTED]
        values = np.column_stack([self._location, self._shape])[: len(names), : len(names) + 1]
        cells = pd.DataFrame(values, names, ["location", *names]).map("{:.4g}".format)
        title = "Location and shape" + f", first {len(names)} of {p}" * (len(names) < p)
        facts = with_convergence(f"{p} channel{'s' * (p > 1)}", self.converged, self.n_iter)
        return Summary("Hettmansperger-Randles estimate", facts, [table_of(title, cells)])


def _labelled(location: Array, layout: Layout) -> Any:
    return location if layout.columns is None else pd.Series(location, layout.columns.view())
