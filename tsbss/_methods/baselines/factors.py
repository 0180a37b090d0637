"""Factor analysis by maximum likelihood."""

from typing import Literal

import numpy as np

from tsbss._core.inputs import Data
from tsbss._core.options import MAX_ITER, Missing, check_choice
from tsbss._core.sample import Sample
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.factor_model import (
    Orthomax,
    common_factors,
    count_factors,
    independent_channels,
    most_factors,
)
from tsbss._results.fit import Fit
from tsbss._results.noisy import FactorFit, fit_noisy, noisy_estimator, with_rest
from tsbss._results.solution import Solution

_ORTHOMAX = {"varimax": 1.0, "quartimax": 0.0}


def _factors(
    x: Sample, *, n_components: int | None, rotation: str | None, tol: float, max_iter: int
) -> Solution:
    whitening = x.whiten().whitening
    kept, root = independent_channels(whitening)
    most = most_factors(len(kept))
    if (n_components or 1) > most:
        raise ValueError(
            f"{len(kept)} linearly independent channels determine at most {most} factors, so "
            f"n_components cannot be {n_components or 1}. Use more channels, or pca."
        )
    k = n_components or count_factors(root, x.n, max_iter)
    model = common_factors(root, k, tol, max_iter)
    if np.linalg.matrix_rank(model.loadings) < k:
        raise ValueError(f"x holds fewer than {k} common factors; lower n_components.")
    loadings = (
        Orthomax(model.loadings, _ORTHOMAX[rotation]).rotated() if rotation else model.loadings
    )
    weighted = loadings.T / model.uniquenesses
    information = weighted @ loadings
    scores = np.linalg.solve(information, weighted @ root)
    found = Rotation(scores, information.diagonal(), model.converged, model.n_iter)
    uniquenesses = np.full(x.p, np.nan)
    uniquenesses[kept] = model.uniquenesses
    order = "given" if n_components else "by BIC"
    details = {"order": order, "rotation": rotation or "none", "uniquenesses": uniquenesses}
    return Solution(whitening, with_rest(found), None, details, {"n_components": k})


@noisy_estimator(
    "Factor analysis",
    uses=("variance",),
    solve=_factors,
    assumes="Gaussian factors, and independent noise in each channel",
)
def factor_analysis(
    x: Data,
    /,
    *,
    n_components: int | None = None,
    rotation: Literal["varimax", "quartimax"] | None = None,
    tol: float = 1e-8,
    max_iter: int = MAX_ITER,
    missing: Missing = "raise",
) -> Fit:
    """Fit x_t = mean + L z_t + noise by maximum likelihood, with a noise variance for each channel.

    Factors and noises are Gaussian and uncorrelated; the order of time and the channels' units play
    no part. Any rotation of the factors fits as well, so they are the sources only by luck.

    `loadings` is L. The sources are Bartlett's scores, scaled to variance 1; they hold some noise,
    so a column of `mixing` is a little longer than that of L. With Ψ the noise variances, the
    strengths are the diagonal of L' Ψ⁻¹ L. `details["uniquenesses"]` is each channel's share of
    noise, or NaN for a channel that is a linear function of the others.

    Parameters
    ----------
    {x}
    n_components : int, optional
        The number of factors. By default they are added, from one, for as long as BIC falls.
    rotation : {"varimax", "quartimax"}, optional
        Applied to the loadings of the standardised channels, without Kaiser's normalisation. By
        default L' Ψ⁻¹ L is diagonal.
    tol : float
        Iteration stops when the log likelihood per observation gains less than this.
    {max_iter}
    {missing}

    References
    ----------
    Computed by a quasi-Newton search over the noise variances. Agrees with R's `factanal` and with
    scikit-learn's `FactorAnalysis`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> common = rng.standard_normal((2000, 2)) @ rng.standard_normal((2, 8))
    >>> tsbss.factor_analysis(common + rng.standard_normal((2000, 8))).loadings.shape
    (8, 2)
    """
    if rotation is not None:
        check_choice("rotation", rotation, _ORTHOMAX)
    options = {"n_components": n_components, "rotation": rotation, "tol": tol, "max_iter": max_iter}
    fit = fit_noisy("factor_analysis", x, missing, options)
    return FactorFit(**vars(fit))
