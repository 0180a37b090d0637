"""Separation by lagged fourth moments: gFOBI, gJADE and PVC."""

from typing import Unpack

from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions
from tsbss._core.sample import Sample
from tsbss._methods.steps import require_room_for_all_moments, whitened
from tsbss._numerics import fourth_moments
from tsbss._numerics.diagonalization import Rotation, eigen, symmetric
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.fourth_order import GeneralizedFOBI, GeneralizedJADE, PrincipalVolatility


@estimator(
    "gFOBI",
    uses=("volatility",),
    assumes="independent sources whose lagged fourth moments all differ",
    inference=("sandwich",),
)
def gfobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by how their squares follow the total energy: generalised FOBI.

    The model is x_t = mean + A z_t, with independent stationary sources z that have finite fourth
    moments. Any two must differ in the mean of z_t² z_(t+k)² at one of the lags, so two sources
    that follow the same law cannot be separated. With y the whitened series, gFOBI jointly
    diagonalises the means of ‖y_t‖² y_(t+k) y_(t+k)'. A component's strength is the sum over lags
    of the squared difference between its diagonal entry and that of Gaussian white noise.

    It is much quicker than `gjade` on many channels, and usually less accurate.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. Lag 0 alone gives FOBI.
    {iteration}
    {shared}

    References
    ----------
    Due to Matilainen, Nordhausen and Oja (2015). Agrees with `gFOBI` in R's tsBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, IID, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), IID("normal")], n=20_000, rng=1)
    >>> tsbss.gfobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags, first=0)
    require_memory(2 * len(lags) * x.p**2, f"gFOBI of {x.p:,} channels", "Use fewer lags.")
    white, rows = whitened(x)
    rotation = symmetric(
        fourth_moments.energy_matrices(rows, x.edges, -lags),
        start=white.start_from(init),
        tol=tol,
        max_iter=max_iter,
        noise_level=16 * (len(rows) + 4) * (len(lags) + len(rows)) / x.n,
    )
    return Solution(white.whitening, rotation, GeneralizedFOBI(lags), {"lags": lags})


@estimator(
    "gJADE",
    uses=("volatility",),
    assumes="independent sources; all but one have some fourth cumulant",
    inference=("sandwich",),
)
def gjade(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by their lagged fourth cumulants: generalised JADE.

    The model is x_t = mean + A z_t, with independent stationary sources z that have finite fourth
    moments. At most one may have the cumulant of z_t, z_t, z_(t+k), z_(t+k) equal to 0 at all the
    lags, as a Gaussian process has; sources may follow the same law. With y the whitened series,
    gJADE jointly diagonalises, for all i, j and lags k, the cumulant matrices of y_t y_t' with
    y_(t+k),i y_(t+k),j. A component's strength is the sum of its squared diagonal entries.

    Time grows as T p⁴ and memory as p⁴.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. Lag 0 alone gives JADE.
    {iteration}
    {shared}

    References
    ----------
    Due to Matilainen, Nordhausen and Oja (2015). Agrees with `gJADE` in R's tsBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, mixture
    >>> sample = mixture([GARCH(0.2, 0.7)] * 3, n=20_000, rng=1)
    >>> tsbss.gjade(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags, first=0)
    require_room_for_all_moments("gJADE", x)
    white, rows = whitened(x)
    rotation = symmetric(
        fourth_moments.cumulant_matrices(rows, x.edges, lags),
        start=white.start_from(init),
        tol=tol,
        max_iter=max_iter,
        noise_level=8 * (len(lags) + 3) * (len(rows) + 2) ** 2 / x.n,
    )
    return Solution(white.whitening, rotation, GeneralizedJADE(lags), {"lags": lags})


@estimator(
    "PVC",
    uses=("volatility",),
    assumes="independent sources with different strengths of volatility clustering",
    inference=("sandwich",),
)
def pvc(x: Sample, /, *, lags: Lags = 12, **shared: Unpack[SharedOptions]) -> Solution:
    """Find the principal volatility components, from the most to the least volatile.

    The model is x_t = mean + A z_t, with independent stationary sources z that have finite fourth
    moments. With y the whitened series, let G be the covariance of y_t y_t' with y_(t+k),i
    y_(t+k),j. The sources lie along the eigenvectors of the sum of G² over all i, j and lags k, and
    their strengths are its eigenvalues, which must all differ. For an uncorrelated source that is
    the sum of the squared autocovariances of its square.

    Time grows as T p⁴ and memory as p⁴.

    Parameters
    ----------
    {x}
    {lags}
    {shared}

    References
    ----------
    Due to Hu and Tsay (2014), in the affine equivariant form of Miettinen, Matilainen, Nordhausen
    and Taskinen (2020). Agrees with `PVC` in R's tsBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, IID, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), IID("normal")], n=20_000, rng=1)
    >>> tsbss.pvc(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags)
    require_room_for_all_moments("PVC", x)
    white, rows = whitened(x)
    values, vectors = eigen(fourth_moments.squared_covariances(rows, x.edges, lags))
    rotation = Rotation(vectors, values, converged=True, n_iter=0)
    return Solution(white.whitening, rotation, PrincipalVolatility(lags), {"lags": lags})
