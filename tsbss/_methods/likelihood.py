"""Separation by maximum likelihood: Infomax and entropy-rate ICA."""

from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import MAX_ITER, TOL, SharedOptions, check_integer
from tsbss._core.sample import Sample
from tsbss._methods.steps import require_rows_for_autoregressions, rough_sobi, white_rows
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.densities import Autoregressive, Infomax, autoregressive_noise, has_all_lags
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.likelihood import maximize_likelihood
from tsbss._numerics.moments import by_channel
from tsbss._numerics.non_gaussianity import NonGaussianity, least_gaussian
from tsbss._results.arguments import check_flag
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.independent import gaussian_tie_pvalues
from tsbss._theory.second_order import SecondOrder

_PILOT_TOL = 1e-2


@estimator(
    "Infomax",
    uses=("non-Gaussianity",),
    assumes="independent sources, at most one Gaussian",
)
def infomax(
    x: Sample,
    /,
    *,
    extended: bool = True,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate independent sources by maximum likelihood under a fixed family of densities.

    At most one source may be Gaussian; the order of time plays no part. The sources need not come
    out exactly uncorrelated. A component's strength is FastICA's, |mean log cosh z - its normal
    value|, and the search starts from FastICA's solution.

    Parameters
    ----------
    {x}
    extended : bool
        Each source has the log density -z² / 2 ∓ log cosh z, with the sign chosen by whether it is
        more or less peaked than the normal law. Otherwise all have -log cosh z, which cannot
        separate flat sources such as a sine and a square wave.
    {iteration}
    {shared}

    References
    ----------
    After Bell and Sejnowski (1995) and Lee, Girolami and Sejnowski (1999); what is computed is
    stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("laplace"), IID("normal")], n=5000, rng=1)
    >>> tsbss.infomax(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    extended = check_flag("extended", extended)
    white = x.whiten()
    y, start = white_rows(x, white.whitening), white.start_from(init)
    start = _rough_fastica(y) if start is None else start
    rotation = maximize_likelihood(Infomax(y, extended), start, tol=tol, max_iter=max_iter)
    details = {"method": "extended" if extended else "plain"}
    return Solution(white.whitening, rotation, None, details, tie_test=gaussian_tie_pvalues)


@estimator(
    "Entropy-rate ICA",
    uses=("non-Gaussianity", "autocorrelation"),
    assumes="independent autoregressions; no two Gaussian ones share a spectrum",
)
def entropy_rate_ica(
    x: Sample,
    /,
    *,
    order: int = 10,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate independent sources by their autocorrelation and their non-Gaussianity together.

    Each source is modelled as an autoregression, fitted by Yule-Walker and AIC, whose noise has a
    density exp(-|e|^β) of its own, put at the median if it is peaked. Gaussian sources with equal
    autocorrelations cannot be told apart. The likelihood is maximised from both SOBI's and
    FastICA's solutions. A component's strength is the entropy rate of Gaussian white noise less its
    own.

    Parameters
    ----------
    {x}
    order : int
        The largest order of the autoregressions.
    {stopping}
    {shared}

    References
    ----------
    After the method called ERM-ARG in section III-A1 of Silva et al. (2016), Blind source
    separation for unimodal and multimodal brain networks; what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, IID, mixture
    >>> sources = [ARMA(ar=[0.7]), ARMA(ar=[-0.5]), IID("laplace"), IID("laplace")]
    >>> sample = mixture(sources, n=5000, rng=1)
    >>> tsbss.entropy_rate_ica(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(check_integer("order", order), name="order")
    white = x.whiten(lags)
    require_rows_for_autoregressions(x, order, len(white.whitening.matrix))
    y = white_rows(x, white.whitening)
    density = Autoregressive(y, x.edges, order)
    pilots = [
        maximize_likelihood(density, start, tol=_PILOT_TOL, max_iter=50)
        for start in (rough_sobi(white.autocovariances, _PILOT_TOL), _rough_fastica(y))
    ]
    best = max(pilots, key=_log_likelihood).filters
    rotation = maximize_likelihood(density, best, tol=tol, max_iter=max_iter)
    ties = partial(entropy_rate_tie_pvalues, lags=lags)
    return Solution(white.whitening, rotation, None, {"order": int(order)}, tie_test=ties)


def entropy_rate_tie_pvalues(sources: Sample, lags: Indices) -> Array:
    """A pair is distinct by its autocorrelations or by its noise, each at half the level."""
    noise = autoregressive_noise(by_channel(sources.values), sources.edges, len(lags))
    noise = noise[:, has_all_lags(sources.edges, len(lags))]
    by_noise = gaussian_tie_pvalues(Sample.centring(noise.T / noise.std(axis=1)))
    return np.minimum(2 * np.minimum(SecondOrder(lags).tie_pvalues(sources), by_noise), 1)


def _rough_fastica(white: Array) -> Array:
    contrast = NonGaussianity(white, LOG_COSH)
    return least_gaussian(contrast, None, tol=_PILOT_TOL, max_iter=100).filters


def _log_likelihood(found: Rotation) -> float:
    """Up to a constant, where the strengths are entropy deficits of sources of variance 1."""
    lengths = np.linalg.norm(found.filters, axis=1, keepdims=True)
    return float(found.strengths.sum() + np.linalg.slogdet(found.filters / lengths)[1])
