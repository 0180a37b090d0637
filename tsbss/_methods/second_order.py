"""Separation by autocorrelation: AMUSE and SOBI."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, Literal, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_choice, check_integer
from tsbss._core.sample import Sample, White
from tsbss._core.summary import format_lags
from tsbss._inference.dimension import estimate_dimension
from tsbss._methods.steps import rough_sobi, white_noise_level
from tsbss._numerics import oblique
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import DIAGONALIZERS, Rotation, eigenbasis, symmetric
from tsbss._numerics.lagged_whitening import lagged_whitening
from tsbss._results.estimator import estimator
from tsbss._results.registry import SECOND_ORDER
from tsbss._results.solution import Solution
from tsbss._theory.second_order import SecondOrder

Method = Literal["symmetric", "deflation", "uwedge", "ffdiag", "acdc", "pham"]
_METHODS = get_args(Method)
_PILOT_TOL = 1e-3


@estimator(
    "AMUSE",
    uses=("autocorrelation",),
    moments_only=True,
    assumes="autocorrelations that all differ at one lag",
    inference=SECOND_ORDER,
)
def amuse(x: Sample, /, *, lag: int = 1, **shared: Unpack[SharedOptions]) -> Solution:
    """Separate sources by their autocorrelation at one lag.

    The model is x_t = mean + A z_t, with uncorrelated stationary sources z whose autocorrelations
    at this lag all differ. After whitening, the sources lie along the eigenvectors of the
    symmetrised autocovariance matrix. A component's strength is its squared eigenvalue.

    Parameters
    ----------
    {x}
    lag : int
    {shared}

    References
    ----------
    Due to Tong et al. (1990). Computed as in equation 5 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.4])], n=5000, rng=1)
    >>> tsbss.amuse(sample.x).md_index(sample.mixing) < 0.05
    True
    """
    lags = x.lags([check_integer("lag", lag)], name="lag")
    white = x.whiten(lags)
    rotation = eigenbasis(white.autocovariances[0])
    return Solution(white.whitening, rotation, SecondOrder(lags), {"lags": lags})


@estimator(
    "SOBI",
    uses=("autocorrelation",),
    moments_only=True,
    assumes="any two sources differ in autocorrelation at some lag",
    inference=SECOND_ORDER,
)
def sobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    method: Method = "symmetric",
    whitening: Literal["covariance", "lagged"] = "covariance",
    n_sources: int | Literal["auto"] = "auto",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by their autocorrelations at several lags.

    The model is x_t = mean + A z_t, with uncorrelated stationary sources z, any two of which differ
    in autocorrelation at one of the lags. After whitening, SOBI finds the rotation that maximises
    the sum over components of their strengths, the sums of their squared autocorrelations.

    Parameters
    ----------
    {x}
    {lags}
    method : {"symmetric", "deflation", "uwedge", "ffdiag", "acdc", "pham"}
        Find all components at once, or the strongest first and each next one in what remains.
        The symmetric form is usually the more efficient.

        The others go on from the symmetric solution with filters that need not be orthogonal; see
        `joint_diagonalize`. The covariance matrix is then only one more matrix to diagonalise, and
        the lagged whitening leaves it out. "pham" needs positive definite matrices, and takes the
        covariances of x_t + x_(t+k) and x_t - x_(t+k). These fits have tests for ties, but no
        dimension tests, and standard errors only by the bootstrap.
    whitening : {"covariance", "lagged"}
        "lagged" is for x_t = mean + A z_t + noise, where the noise is white over time and has any
        covariance. Such noise biases the covariance matrix, and with it A, but not the lagged
        matrices R_k. So the data are whitened by Σ α_k R_k instead, within the leading
        eigenvectors of Σ R_k², and with the α of unit length that make this sum positive definite
        with the largest determinant. The fit has `n_sources` components. They still hold noise,
        so they are correlated; there are no standard errors or dimension tests.
    n_sources : "auto" or int
        For the lagged whitening, the number of autocorrelated sources, at most p. By default, what
        `estimate_dimension(0.001)` gives for plain SOBI.
    {iteration}
    {shared}

    References
    ----------
    Due to Belouchrani et al. (1997). Computed as in equation 6 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods. The lagged whitening
    is due to Belouchrani and Cichocki (2000), who accept any α that gives a definite sum.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sources = [ARMA(ar=[0.6]), ARMA(ar=[0, 0.6]), ARMA(ar=[0, 0, 0.6])]
    >>> sample = mixture(sources, n=5000, rng=1)
    >>> tsbss.sobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    check_choice("method", method, _METHODS)
    check_choice("whitening", whitening, ("covariance", "lagged"))
    lags = x.lags(lags)
    white = x.whiten(lags)
    details = {"method": method, "lags": lags}
    stopping: dict[str, Any] = {"tol": tol, "max_iter": max_iter}
    noise_level = white_noise_level(len(lags), x.p, x.n)

    def rotate(white: White, init: ArrayLike | None = None) -> Rotation:
        diagonalizer, start = DIAGONALIZERS.get(method, symmetric), white.start_from(init)
        return diagonalizer(white.autocovariances, start=start, noise_level=noise_level, **stopping)

    def diagonalize(white: White) -> Rotation:
        if method in DIAGONALIZERS:
            return rotate(white, init)
        shares = None if whitening == "lagged" else x.count_pairs(lags) / (x.n - 1)
        return _oblique(method, white, init, shares, noise_level, stopping)

    if whitening == "covariance":
        if n_sources != "auto":
            raise ValueError(
                f'n_sources belongs to whitening="lagged"; got whitening="{whitening}". Use '
                "n_components to keep the strongest components."
            )
        theory = SecondOrder(lags, deflation=method == "deflation")
        if method in DIAGONALIZERS:
            return Solution(white.whitening, diagonalize(white), theory, details)
        rotation = _with_strengths(diagonalize(white), white.autocovariances)
        return Solution(white.whitening, rotation, None, details, tie_test=theory.tie_pvalues)
    if isinstance(n_sources, str):
        check_choice("n_sources", n_sources, ("auto",))
        n_sources = _count_signals(x, lags, Solution(white.whitening, rotate(white)))
    q = check_integer("n_sources", n_sources, 1, len(white.whitening.matrix))
    rotation = _with_lagged_whitening(white, q, diagonalize)
    chosen = {"n_sources": q}
    return Solution(white.whitening, rotation, None, details | {"whitening": whitening}, chosen)


def _oblique(
    method: str,
    white: White,
    init: ArrayLike | None,
    shares: Array | None,
    noise_level: float,
    stopping: dict[str, Any],
) -> Rotation:
    """Free the rotation. `shares` are each lag's pairs over T - 1, or None to leave lag 0 out."""
    stack, identity = white.autocovariances, np.eye(len(white.whitening.matrix))
    if method == "pham" and shares is None:
        raise ValueError(
            'method="pham" needs the covariance matrix to make its matrices positive definite, '
            'and whitening="lagged" leaves that out. Use method="uwedge" with it.'
        )
    if method == "acdc":
        require_memory(*oblique.acdc_memory(len(identity)))
    start = rough_sobi(stack, _PILOT_TOL, white.start_from(init))
    if shares is not None:
        if method == "pham":
            sums = stack * shares[:, None, None]  # with one divisor, no correlation exceeds 1
            stack = np.concatenate((identity + sums, identity - sums))
            return oblique.pham(stack, np.ones(len(stack)), start=start, **stopping)
        stack, noise_level = np.concatenate(([identity], stack)), 1 + noise_level
    return oblique.LEAST_SQUARES[method](stack, start=start, noise_level=noise_level, **stopping)


def _with_strengths(rotation: Rotation, autocovariances: Array) -> Rotation:
    """For filters of the white series that need not be orthogonal, or of unit length."""
    autocorrelations = oblique.filtered(autocovariances, oblique.unit_rows(rotation.filters))[1]
    return rotation._replace(strengths=np.vecdot(autocorrelations, autocorrelations))


def _count_signals(x: Sample, lags: Indices, plain: Solution) -> int:
    sources = x.project(plain.ordered()[0] @ plain.whitening.matrix)
    # A strict level, since one noise among the sources spoils the whitening of them all.
    if q := estimate_dimension(sources, lags, 0.001, "robust").q:
        return q
    raise ValueError(
        'whitening="lagged" needs autocorrelated sources, and the robust test finds none in x at '
        f"{format_lags(lags)}. Try other lags, or give n_sources."
    )


def _with_lagged_whitening(
    white: White, q: int, diagonalize: Callable[[White], Rotation]
) -> Rotation:
    """q filters of the white series, which are not orthogonal.

    They span the subspace in which the sources' patterns lie, so their pseudo-inverse gives A.
    """
    whitening, stack = white
    transform = lagged_whitening(stack, q)
    if transform is None:
        most = bisect_left(range(1, q), True, key=lambda k: lagged_whitening(stack, k) is None)
        raise ValueError(
            f'whitening="lagged" found no positive definite combination of the autocovariance '
            f"matrices of {q} sources. Lower n_sources to {most} or less if some are nearly white "
            "noise; or use more lags, with an even one if their autocorrelations differ in sign."
        )
    both = whitening._replace(
        matrix=transform @ whitening.matrix, inverse=whitening.inverse @ np.linalg.pinv(transform)
    )
    rotation = diagonalize(White(both, transform @ stack @ transform.T))
    return _with_strengths(rotation._replace(filters=rotation.filters @ transform), stack)
