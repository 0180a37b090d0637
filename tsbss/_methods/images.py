"""Separation of images and volumes by their autocorrelations at lag vectors."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.grid import Grid, LagVectors, read_image
from tsbss._core.options import MAX_ITER, TOL, Missing, check_integer, check_stopping
from tsbss._core.sample import ILL_CONDITIONED, Sample, White
from tsbss._methods.standardised import Robust
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation, eigenbasis, symmetric
from tsbss._numerics.small import congruent
from tsbss._numerics.threads import threads_for
from tsbss._results.assembly import assemble
from tsbss._results.estimated import Estimated
from tsbss._results.image import ImageFit
from tsbss._results.public import frozen
from tsbss._results.registry import REGISTRY, register
from tsbss._results.solution import Solution


@register(
    "mdAMUSE",
    uses=("autocorrelation",),
    answer="image",
    assumes="fields whose autocorrelations all differ at one lag vector",
)
def md_amuse(
    x: ArrayLike,
    /,
    *,
    lag: int | Sequence[int] = 1,
    mask: ArrayLike | None = None,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> ImageFit:
    """Separate the channels of an image or volume by their autocorrelation at one lag.

    The model is that of `md_sobi`, and the sources' autocorrelations at this lag must all differ.
    After whitening, they lie along the eigenvectors of the symmetrised autocovariance matrix. A
    component's strength is its squared eigenvalue.

    Parameters
    ----------
    x : array
        The pixels along the first axes, and the channels along the last.
    lag : int or sequence of int
        A lag vector, with a step for each axis of the image. An integer averages the matrices of
        that many steps along each single axis, and so favours no direction.
    mask, n_components, pca_components, missing
        As for `md_sobi`.

    References
    ----------
    Due to Theis et al. (2004). Computed as in section 3.6 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import RandomField, image_mixture
    >>> sample = image_mixture([RandomField([0.8, 0.5]), RandomField([-0.4, 0.5])], (64, 64), rng=1)
    >>> tsbss.md_amuse(sample.x, lag=(1, 0)).md_index(sample.mixing) < 0.1
    True
    """

    def solve(sample: Sample, grid: Grid) -> Solution:
        if np.ndim(lag) == 0:
            step = check_integer("lag", lag, 1, max(grid.shape) - 1)
            lags = grid.having_pairs(step * np.eye(len(grid.shape), dtype=np.int64), "lag")
        else:
            lags = grid.given([lag], "lag")
        whitening, stack = _whiten(sample, grid, lags)
        return Solution(whitening, eigenbasis(stack.mean(axis=0)), details={"lags": lags})

    options = {"lag": frozen(lag)}
    return _fit("md_amuse", solve, x, options, mask, n_components, pca_components, missing)


@register(
    "mdSOBI",
    uses=("autocorrelation",),
    answer="image",
    assumes="any two fields differ in autocorrelation at some lag vector",
)
def md_sobi(
    x: ArrayLike,
    /,
    *,
    lags: LagVectors = "auto",
    mask: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> ImageFit:
    """Separate the channels of an image or volume by their autocorrelations in all directions.

    The model is x_t = mean + A z_t, where t is a pixel's position. The sources z are uncorrelated
    stationary fields, any two of which differ in autocorrelation at one of the lag vectors h. After
    whitening, mdSOBI jointly diagonalises the symmetrised means of x_t x_(t+h)' over the pairs
    that lie within the image. A component's strength is the sum of its squared autocorrelations.

    Parameters
    ----------
    x : array
        The pixels along the first axes, and the channels along the last: height x width x p for
        images, with one more axis for volumes.
    lags : "auto", int or sequence of lag vectors
        All vectors up to this Euclidean length, or exactly these: `[(1, 0), (0, 1), (1, -1)]`.
        h and -h are one lag. "auto" is the least length that gives 12 or more: 3 for images (14
        vectors) and 2 for volumes (16).
    mask : array of bool, optional
        True for the pixels to analyse. The others may hold anything; their sources are NaN.
    tol : float
        Iteration stops when no direction turns by more than this many radians.
    max_iter : int
        After this many iterations the fit is returned with `converged=False` and a warning.
    n_components : int, optional
        Fit at full rank, and keep this many of the strongest components.
    pca_components : int, optional
        First reduce the channels to this many principal components, which depend on the units.
    missing : {"raise", "skip"}
        Whether a pixel with a missing or infinite value is an error, or left out as by `mask`.

    References
    ----------
    Due to Theis et al. (2004). Computed as in section 3.6 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    These sources look alike along the rows, and differ down the columns:

    >>> import tsbss
    >>> from tsbss.simulate import RandomField, image_mixture
    >>> sample = image_mixture([RandomField([0.8, 0.5]), RandomField([-0.4, 0.5])], (64, 64), rng=1)
    >>> tsbss.md_sobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """

    def solve(sample: Sample, grid: Grid) -> Solution:
        vectors = grid.lags(options["lags"])
        whitening, stack = _whiten(sample, grid, vectors)
        rotation = _diagonalize(stack, sample.n, tol, max_iter)
        return Solution(whitening, rotation, details={"lags": vectors})

    options = {"lags": frozen(lags), **check_stopping(tol, max_iter)}
    return _fit("md_sobi", solve, x, options, mask, n_components, pca_components, missing)


@register(
    "RmdSOBI",
    uses=("autocorrelation",),
    answer="image",
    assumes="as mdSOBI, with symmetric sources; outliers allowed",
)
def rmd_sobi(
    x: ArrayLike,
    /,
    *,
    lags: LagVectors = "auto",
    mask: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> ImageFit:
    """Separate the channels of an image or volume that has outlying pixels: robust mdSOBI.

    The model is that of `md_sobi`, with symmetrically distributed sources. The pixels are
    standardised by the `hettmansperger_randles` location and shape, and scaled to one length. The
    autocovariance matrices of these spatial signs are jointly diagonalised, and a component's
    strength is the sum of its squared diagonal entries.

    As for every method, the sources are scaled to variance 1, outliers included. `details` holds
    their `robust_scales`, and the channels' `robust_location`.

    Parameters
    ----------
    x, lags, mask, tol, max_iter, n_components, pca_components, missing
        As for `md_sobi`.

    References
    ----------
    Due to Lietzén et al. (2017). Computed as in section 3.7 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import RandomField, image_mixture
    >>> sample = image_mixture([RandomField([0.8, 0.5]), RandomField([-0.4, 0.5])], (64, 64), rng=1)
    >>> sample.x[::9, ::7] = [100, -50]  # stuck pixels
    >>> tsbss.rmd_sobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """

    def solve(sample: Sample, grid: Grid) -> Solution:
        vectors = grid.lags(options["lags"])
        robust = Robust.hettmansperger_randles(sample, sample.edges, tol, max_iter)
        stack = grid.autocovariances(robust.signs().values, vectors)
        rotation = _diagonalize(stack, sample.n, tol, max_iter)
        return robust.solution(rotation, {"lags": vectors}, None)

    options = {"lags": frozen(lags), **check_stopping(tol, max_iter)}
    return _fit("rmd_sobi", solve, x, options, mask, n_components, pca_components, missing)


def _whiten(sample: Sample, grid: Grid, lags: Indices) -> White:
    """The few moments are whitened rather than the pixels, unless that would lose digits."""
    whitening = sample.whiten().whitening
    if whitening.condition > ILL_CONDITIONED:
        return White(whitening, grid.autocovariances(sample.project(whitening.matrix).values, lags))
    return White(whitening, congruent(whitening.matrix, grid.autocovariances(sample.values, lags)))


def _diagonalize(stack: Array, n: int, tol: float, max_iter: int) -> Rotation:
    noise_level = 4 * sum(stack.shape[:2]) / n
    return symmetric(stack, start=None, tol=tol, max_iter=max_iter, noise_level=noise_level)


def _fit(
    name: str,
    solve: Callable[[Sample, Grid], Solution],
    x: ArrayLike,
    options: dict[str, Any],
    mask: ArrayLike | None,
    n_components: int | None,
    pca_components: int | None,
    missing: Missing,
) -> ImageFit:
    sample, grid, layout = read_image(x, mask, missing)
    if n_components is not None:
        check_integer("n_components", n_components, 1, sample.p)
    sample = sample.reduced_to(pca_components)
    missing = missing if mask is None else "skip"  # the fit must accept its own sources
    with threads_for(sample.values.size):
        solution = solve(sample, grid)
        fit = assemble(REGISTRY[name], options, sample, layout, solution, missing, n_components)
    return ImageFit(**{f.name: getattr(fit, f.name) for f in fields(Estimated)}, _shape=grid.shape)
