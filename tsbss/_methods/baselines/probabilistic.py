"""Probabilistic ICA: a few independent sources in noise of one variance."""

import copy
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.inputs import Data
from tsbss._core.options import MAX_ITER, TOL, Missing, check_choice, check_integer
from tsbss._core.sample import Sample, White
from tsbss._inference.model_order import Criterion, count_sources, principal_axes
from tsbss._numerics.arrays import Array
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.non_gaussianity import NonGaussianity
from tsbss._numerics.orthogonal import search
from tsbss._results.fit import Fit
from tsbss._results.noisy import fit_noisy, noisy_estimator, with_rest
from tsbss._results.solution import Solution
from tsbss._theory.independent import gaussian_tie_pvalues

_LEAST_SIGNAL = 0.25  # dividing by less would swamp every source with a direction of mere noise


def _noisy_components(
    x: Sample,
    *,
    n_components: int | None,
    criterion: str,
    init: ArrayLike | None = None,
    tol: float,
    max_iter: int,
) -> Solution:
    axes, variances = principal_axes(x)
    rank = len(variances)
    components = x.project(axes.matrix[:n_components])
    q = n_components or count_sources(components, variances, criterion)
    if not q:
        raise ValueError(
            "No source of x stands above the noise: its variance is alike in all directions. Give "
            "n_components, or use fastica if there is no noise."
        )
    check_integer("n_components, given the rank of x,", q, 1, rank)
    noise = float(variances[q:].mean()) if q < rank else 0.0
    leading = axes._replace(matrix=axes.matrix[:q], inverse=axes.inverse[:, :q])
    y, start = components.values.T[:q], White(leading, np.empty(0)).start_from(init)
    found = search(NonGaussianity(y, LOG_COSH), y, start, tol=tol, max_iter=max_iter)
    signal_shares = np.maximum(1 - noise / variances[:q], _LEAST_SIGNAL)
    found = found._replace(filters=found.filters / np.sqrt(signal_shares) @ np.eye(q, rank))
    details = {"order": f"by {criterion.upper()}" if n_components is None else "given"}
    return Solution(
        axes,
        with_rest(found),
        details=details | {"noise_variance": noise},
        chosen={"n_components": q},
        tie_test=LeadingGaussianTies(q),
    )


@noisy_estimator(
    "PICA",
    uses=("non-Gaussianity",),
    solve=_noisy_components,
    assumes="a few non-Gaussian sources, and noise of one variance",
)
def pica(
    x: Data,
    /,
    *,
    n_components: int | None = None,
    criterion: Criterion = "mdl",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    missing: Missing = "raise",
) -> Fit:
    """Probabilistic ICA: x_t = mean + A z_t + noise, with few independent, non-Gaussian sources.

    The noise is Gaussian with one variance σ² in every channel, so the channels must share a unit.
    With U and Λ the q leading eigenvectors and eigenvalues of the covariance matrix, σ² is the mean
    of the other eigenvalues, and A = U (Λ - σ²)^½ Q'. The rotation Q is that of symmetric FastICA
    on the q white principal components, whose strengths are reported. The sources are least-squares
    estimates given A, scaled to variance 1; their noise leaves them slightly correlated. So that
    too large a q does little harm, Λ - σ² is taken to be at least Λ / 4.

    Parameters
    ----------
    {x}
    n_components : int, optional
        q; by default that of `model_order`. If that leaves one eigenvalue, which is no evidence of
        noise, every component is kept and the fit is FastICA's.
    criterion : {"mdl", "bic", "aic", "kic", "draper"}
        As for `model_order`.
    init : array, optional
        A q x p unmixing matrix to start from.
    {stopping}
    {missing}

    References
    ----------
    After Beckmann and Smith (2004); what is computed is stated above. The rows of x are not
    standardised first, as they are for brain images.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> mixing = rng.standard_normal((8, 3))
    >>> x = rng.laplace(size=(5000, 3)) @ mixing.T + 0.5 * rng.standard_normal((5000, 8))
    >>> fit = tsbss.pica(x)
    >>> len(fit.labels), round(fit.details["noise_variance"], 2), fit.md_index(mixing) < 0.1
    (3, 0.25, True)
    """
    check_choice("criterion", criterion, get_args(Criterion))
    options = {"n_components": n_components, "criterion": criterion, "init": copy.deepcopy(init)}
    return fit_noisy("pica", x, missing, options | {"tol": tol, "max_iter": max_iter})


@dataclass(frozen=True)
class LeadingGaussianTies:
    """Only the q sources can be tied: their variance sets them apart from the noise."""

    q: int

    def __call__(self, sources: Sample) -> Array:
        pvalues = np.eye(sources.p)
        pvalues[: self.q, : self.q] = gaussian_tie_pvalues(sources.project(pvalues[: self.q]))
        return pvalues
