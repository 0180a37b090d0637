"""Separation that outliers cannot spoil: SAM-SOBI, eSAM-SOBI, and the estimates beneath them."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.errors import RankWarning, warn, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import (
    MAX_ITER,
    TOL,
    Lags,
    Missing,
    SharedOptions,
    check_stopping,
)
from tsbss._core.sample import Sample
from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary, Table
from tsbss._methods.standardised import Robust, white_rows, whiten_past_outliers
from tsbss._numerics.arrays import Array, Indices, read_only, triangular_factor
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.signs import Standardised, spatial_signs, standardise
from tsbss._results.assembly import rank_message
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.changing_ties import SignTies


@estimator(
    "eSAM-SOBI",
    uses=("autocorrelation",),
    assumes="as SOBI, with symmetric sources; outliers allowed",
)
def esam_sobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by the autocorrelations of their spatial signs, whatever the outliers.

    The model is x_t = location + A z_t, with independent, stationary and symmetrically distributed
    sources z, which need no moments. The series is standardised by `hettmansperger_randles`, each
    observation is scaled to length √p, and the symmetrised autocovariance matrices of these signs
    are diagonalised jointly. A component's strength is the sum of its squared diagonal entries.

    As in every fit, the sources have sample mean 0 and sample variance 1, outliers included.
    `details["robust_location"]` is the channels' robust centre, and `details["robust_scales"]` each
    source's median absolute deviation from it, scaled to be a normal standard deviation.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 1 to this, or exactly these.
    {iteration}
    {shared}

    References
    ----------
    Due to Ilmonen et al. (2015). Computed as in section 3.7 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture, with_outliers
    >>> sources = [ARMA(ar=[0.8]), ARMA(ar=[0.3]), ARMA(ar=[-0.5])]
    >>> sample = with_outliers(mixture(sources, n=5000, rng=1), rng=2)
    >>> tsbss.esam_sobi(sample.x).md_index(sample.mixing) < 0.2
    True
    """
    lags = x.lags(lags)
    robust = Robust.hettmansperger_randles(x, x.edges[[0, -1]], tol, max_iter)
    return _sign_sobi(robust, lags, init, tol, max_iter)


@estimator(
    "SAM-SOBI",
    uses=("autocorrelation",),
    equivariant=False,
    assumes="as eSAM-SOBI, and a nearly orthogonal mixing",
)
def sam_sobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """The forerunner of `esam_sobi`, for comparisons: it is biased unless A is nearly orthogonal.

    It differs only in standardising by the `spatial_median` and the covariance matrix of the
    spatial signs about it. That matrix has the right axes but evens out their lengths, so it does
    not whiten. The answer depends on the channels' units, and more data do not remove the bias.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 1 to this, or exactly these.
    {iteration}
    {shared}

    References
    ----------
    Due to Theis et al. (2010). Computed as in equation 20 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture, with_outliers
    >>> clean = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.5])], 5000, mixing=[[1, 1], [-1, 1]], rng=1)
    >>> tsbss.sam_sobi(with_outliers(clean, rng=2).x).md_index(clean.mixing) < 0.2
    True
    """
    lags, white = x.lags(lags), whiten_past_outliers(x)
    # The data's own lengths and angles, within the subspace that they span.
    _, lengths, axes = np.linalg.svd(white.whitening.inverse, full_matrices=False)
    metric = lengths[:, None] * axes
    rows = metric @ white_rows(x, white.whitening)
    median = standardise(rows, x.edges[[0, -1]], shape=False, tol=tol, max_iter=max_iter)
    signs = spatial_signs(median.residuals)
    root = np.linalg.inv(np.linalg.cholesky(signs @ signs.T / x.n))
    fitted = median._replace(
        locations=median.locations / lengths @ axes,
        transform=root @ metric,
        residuals=root @ median.residuals,
    )
    return _sign_sobi(Robust(x, white, fitted), lags, init, tol, max_iter)


def _sign_sobi(
    robust: Robust, lags: Indices, init: ArrayLike | None, tol: float, max_iter: int
) -> Solution:
    signs = robust.signs()
    rotation = symmetric(
        signs.autocovariances(lags),
        start=robust.start_from(init),
        tol=tol,
        max_iter=max_iter,
        noise_level=4 * (len(lags) + signs.p) / signs.n,
    )
    return robust.solution(rotation, {"lags": lags}, SignTies(lags))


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
    sample, layout = _read(x, missing, tol, max_iter, by_column=True)
    if not sample.values.any():
        return _labelled(sample.mean, layout)
    size = np.abs(sample.values).max()  # so that squares neither overflow nor vanish
    rows, whole = sample.values.T / size, sample.edges[[0, -1]]
    fitted = standardise(rows, whole, shape=False, tol=tol, max_iter=max_iter)
    _warn_unless_converged(fitted, "The spatial median")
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
    sample, layout = _read(x, missing, tol, max_iter, by_column=False)
    _, white, fitted = Robust.hettmansperger_randles(sample, sample.edges[[0, -1]], tol, max_iter)
    _warn_unless_converged(fitted, "The Hettmansperger-Randles estimate")
    inverse = white.whitening.inverse
    if inverse.shape[1] < sample.p:
        warn(rank_message(white.whitening, layout), RankWarning)
    longest_first = np.argsort(-white.whitening.scales)  # which keeps QR accurate in any units
    volume = np.log(np.abs(triangular_factor(inverse[longest_first]).diagonal())).mean()
    root = inverse @ np.linalg.inv(fitted.transform) / np.exp(volume)
    location = sample.mean + inverse @ fitted.locations[0]
    return LocationAndShape(fitted.converged, fitted.n_iter, location, root @ root.T, layout)


@dataclass(frozen=True, eq=False, repr=False)
class LocationAndShape(Saveable):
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
        names = [str(channel) for channel in self._layout.channels]
        shown = np.column_stack([self._location, self._shape])[:12, :13]
        rows = [["", "location", *names[:12]]]
        rows += [
            [name, *map("{:.4g}".format, row)] for name, row in zip(names, shown, strict=False)
        ]
        title = "Location and shape" + (f", first 12 of {len(names)}" if len(names) > 12 else "")
        facts = [] if self.converged else [f"NOT CONVERGED after {self.n_iter} iterations."]
        return Summary("Hettmansperger-Randles estimate", facts, [Table(title, rows)])

    def __repr__(self) -> str:
        return self.summary().as_text()


def _read(
    x: Data, missing: str, tol: float, max_iter: int, *, by_column: bool
) -> tuple[Sample, Layout]:
    check_stopping(tol, max_iter)
    return read_sample(x, missing, min_channels=1, by_column=by_column)


def _labelled(location: Array, layout: Layout) -> Any:
    return location if layout.columns is None else pd.Series(location, layout.columns.view())


def _warn_unless_converged(fitted: Standardised, what: str) -> None:
    if not fitted.converged:
        warn_unconverged(what, fitted.n_iter)
