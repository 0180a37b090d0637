"""The least error that any method can have under a model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tsbss._inference.covariance import Covariance
from tsbss._methods.known_models import check_mixing, check_sources, closed_form
from tsbss._theory.information import least_error
from tsbss._theory.limits import as_linear
from tsbss.simulate import IID, Process


def cramer_rao_bound(sources: Sequence[Process], *, mixing: ArrayLike | None = None) -> Covariance:
    """The Cramér-Rao bound on the covariance of √T Ŵ and √T Â, for sources of known laws.

    Let φ_ij be Fisher's information for the location of source i's innovations, times the mean
    over the frequencies of source j's spectrum divided by source i's. The weight of j in the
    estimate of i then has a variance of at least φ_ji / (φ_ij φ_ji - 1), and `limiting_md2` is the
    sum of these. Where a density jumps, as the uniform's does, the information is infinite and the
    bound is its limit, which smooth estimators do not approach.

    The bound on each source's scale also takes its law as known, and so is usually below what
    scaling to unit variance gives. It plays no part in `limiting_md2`.

    Parameters
    ----------
    sources : sequence of processes
        Each `IID`, or `ARMA` with IID innovations, with a density. Two Gaussian sources must
        differ in their spectra.
    mixing : array, optional
        An invertible p x p matrix; the identity by default.

    References
    ----------
    For IID sources it agrees with `CRB` in R's BSSasymp; what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, IID
    >>> round(tsbss.cramer_rao_bound([IID("laplace"), IID("normal")]).limiting_md2, 3)
    3.0
    >>> sources = [ARMA(ar=[0.6]), ARMA(ar=[0.4]), ARMA(ar=[0.2])]
    >>> bound, sobi = tsbss.cramer_rao_bound(sources), tsbss.limiting_covariance("sobi", sources)
    >>> round(bound.limiting_md2, 1), round(sobi.limiting_md2, 1)
    (48.0, 75.2)
    """
    p = check_sources(sources)
    matrix, linear, noises = check_mixing(mixing, p), as_linear(sources), []
    for number, source in enumerate(linear):
        if not isinstance(source.noise, IID):
            raise ValueError(
                f"sources must be IID, or ARMA with IID innovations; source {number} is "
                f"{sources[number]!r}. Compare methods on it with limiting_covariance instead."
            )
        noises.append(source.noise)
    return closed_form("Cramér-Rao bound", least_error(linear, noises), matrix, np.arange(p))
