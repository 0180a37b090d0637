"""Separation that outliers cannot spoil: eSAM-SOBI and SAM-SOBI."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions
from tsbss._core.sample import Sample
from tsbss._methods.standardised import Robust, whiten_past_outliers
from tsbss._methods.steps import white_noise_level, white_rows
from tsbss._numerics.arrays import Indices
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.signs import spatial_signs, standardise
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
    {lags}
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
    {lags}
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
        noise_level=white_noise_level(len(lags), signs.p, signs.n),
    )
    return robust.solution(rotation, {"lags": lags}, SignTies(lags))
