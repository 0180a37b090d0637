"""SOBI with optimal weights, WASOBI, and its two alliances with EFICA."""

from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.layout import component_labels
from tsbss._core.options import MAX_ITER, TOL, SharedOptions, check_integer
from tsbss._core.sample import Sample, White
from tsbss._methods.fastica import solve_efica
from tsbss._methods.steps import n_with_all_lags, require_rows_for_autoregressions, rough_sobi
from tsbss._numerics.arrays import Array
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.least_squares_ar import log_innovation_variances
from tsbss._numerics.likelihood import maximize_likelihood
from tsbss._numerics.oblique import GaussianModel, filtered, unit_rows
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.independent import gaussian_tie_pvalues
from tsbss._theory.weighted import WeightedSecondOrder, interference, window_covariances

_PILOT_TOL = 1e-2
_MEMORY = 50  # lags over which serial dependence is counted against EFICA


@estimator(
    "WASOBI",
    uses=("autocorrelation",),
    assumes="autoregressive sources with different spectra",
    inference=("sandwich",),
)
def wasobi(
    x: Sample,
    /,
    *,
    order: int = 10,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """SOBI with the weights that are asymptotically optimal for autoregressive sources.

    The model is SOBI's. WASOBI fits the covariance matrices at lags 0 to `order` by weighted least
    squares, and does not force the sources to be uncorrelated in the sample. For Gaussian
    autoregressions of at most this order it attains the Cramér-Rao bound. It gains most over SOBI
    where spectra have sharp peaks or deep troughs.

    With the optimal weights, the normal equations say that each source's innovations are
    uncorrelated with every other source after the same filter. They are solved by maximising the
    conditional Gaussian likelihood, from SOBI's solution. A component's strength is
    -log(standard deviation of its innovations). `details["interference"]` estimates the power that
    the source of each column leaves in the estimate of each row, relative to that row's own.
    It is too low for a pair that `summary()` marks as tied.

    Parameters
    ----------
    {x}
    order : int
        Of the autoregressions, which are fitted by least squares.
    {iteration}
    {shared}

    References
    ----------
    After Yeredor (2000) and Tichavský and Yeredor (2009), as equation 13 of Pan, Matilainen,
    Taskinen and Nordhausen (2022), A review of second-order blind identification methods, gives it.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[1.6, -0.9]), ARMA(ar=[0.9]), ARMA(ar=[-0.8])], n=5000, rng=1)
    >>> fit = tsbss.wasobi(sample.x)
    >>> fit.md_index(sample.mixing) < 0.03
    True
    >>> fit.details["interference"].shape
    (3, 3)
    """
    white = x.whiten(x.lags(_checked_order(x, order)))
    found = _by_wasobi(x, white, order, init, tol=tol, max_iter=max_iter)
    labels = component_labels(len(found.interference))
    details = {"order": order, "interference": pd.DataFrame(found.interference, labels, labels)}
    return Solution(white.whitening, found.rotation, WeightedSecondOrder(order), details)


@estimator(
    "COMBI",
    uses=("autocorrelation", "non-Gaussianity"),
    assumes="each source stands out by autocorrelation or by non-Gaussianity",
)
def combi(
    x: Sample,
    /,
    *,
    order: int = 10,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Take each source from whichever of WASOBI and EFICA separates it better.

    The sources are independent, and each stands out from the rest by its autocorrelations or by
    being non-Gaussian. Both methods are run, and each estimates the interference in its components.
    The method with the cleanest component supplies all that are cleaner than the other's best. Its
    remaining components go through the same again, and a single one is simply accepted.

    A component's strength is 1 / (T × its estimated interference), and `details["found_by"]` names
    its method.

    Parameters
    ----------
    {x}
    order : int
        As for `wasobi`.
    {stopping}
    {shared}

    References
    ----------
    After Tichavský, Koldovský et al. (2006); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, IID, mixture
    >>> sources = [ARMA(ar=[0.7]), ARMA(ar=[-0.5]), IID("laplace"), IID("uniform")]
    >>> sample = mixture(sources, n=5000, rng=1)
    >>> tsbss.combi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    alliance = _Alliance(x, order, tol, max_iter)
    while alliance.undecided:
        best, other = sorted([alliance.wasobi(), alliance.efica()], key=lambda f: f.totals.min())
        alliance.accept(best, best.totals <= other.totals.min())
    return alliance.solution()


@estimator(
    "EFWS",
    uses=("autocorrelation", "non-Gaussianity"),
    assumes="each source stands out by autocorrelation or by non-Gaussianity",
)
def efws(
    x: Sample,
    /,
    *,
    order: int = 10,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """EFICA, and then WASOBI for the components that it can separate better.

    The model is that of `combi`, but EFICA runs only once. One of its components is kept if its
    estimated interference is below that of WASOBI's components, averaged by their shares in it.
    WASOBI then separates the others.

    A component's strength is 1 / (T × its estimated interference), and `details["found_by"]` names
    its method.

    Parameters
    ----------
    {x}
    order : int
        As for `wasobi`.
    {stopping}
    {shared}

    References
    ----------
    After Tichavský, Koldovský et al. (2006); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, IID, mixture
    >>> sources = [ARMA(ar=[0.7]), ARMA(ar=[-0.5]), IID("laplace"), IID("uniform")]
    >>> sample = mixture(sources, n=5000, rng=1)
    >>> tsbss.efws(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    alliance = _Alliance(x, order, tol, max_iter)
    if alliance.undecided:
        first, rival = alliance.efica(), alliance.wasobi()
        shares = unit_rows(first.rotation.filters @ np.linalg.inv(rival.rotation.filters)) ** 2
        alliance.accept(first, first.totals < shares @ rival.totals)
    if alliance.undecided:
        second = alliance.wasobi()
        alliance.accept(second, np.ones(len(second.totals), dtype=bool))
    return alliance.solution()


class _Found(NamedTuple):
    """One method's filters of a white series, at unit length, and the interference among them."""

    method: str
    rotation: Rotation
    interference: Array

    @property
    def totals(self) -> Array:
        return self.interference.sum(axis=1)


def _checked_order(x: Sample, order: int) -> int:
    order = check_integer("order", order, 1, x.n)
    require_rows_for_autoregressions(x, order, x.pca_components or x.p)
    return order


def _by_wasobi(
    x: Sample, white: White, order: int, init: ArrayLike | None, **stopping: Any
) -> _Found:
    """WASOBI of the white series, strongest first."""
    start = rough_sobi(white.autocovariances, _PILOT_TOL, white.start_from(init))
    stack = window_covariances(x, order, white.whitening.matrix)
    found = maximize_likelihood(GaussianModel(stack, log_innovation_variances), start, **stopping)
    filters, strengths = Solution(white.whitening, found).ordered()
    leaks = interference(filtered(stack, filters)[1]) / n_with_all_lags(x, order)
    return _Found("WASOBI", found._replace(filters=filters, strengths=strengths), leaks)


class _Alliance:
    """The components that have been accepted, and the mixture that is left."""

    def __init__(self, x: Sample, order: int, tol: float, max_iter: int) -> None:
        self.order = _checked_order(x, order)
        self.stopping: dict[str, Any] = {"tol": tol, "max_iter": max_iter}
        self.whitening = x.whiten().whitening
        self.rest = x.project(self.whitening.matrix)
        self.filters = np.eye(self.rest.p)
        """Of the white series. Those of the rest are the rows without a method."""
        self.methods = np.full(self.rest.p, "", dtype=object)
        self.totals = np.zeros(self.rest.p)
        """The interference from accepted components, and for those also from all others."""
        self.converged, self.n_iter = True, 0

    @property
    def undecided(self) -> bool:
        return list(self.methods).count("") > 1

    def wasobi(self) -> _Found:
        white = self.rest.whiten(np.arange(1, self.order + 1))
        found = _by_wasobi(self.rest, white, self.order, None, **self.stopping)
        filters = found.rotation.filters @ white.whitening.matrix
        return found._replace(rotation=found.rotation._replace(filters=filters))

    def efica(self) -> _Found:
        solution = solve_efica(self.rest, None, **self.stopping)
        filters, precisions = solution.ordered()
        # Source j is kept out of row i by that row's own score, and by j's score through whitening.
        leaks = 1 / (1 + self.rest.n * (precisions[:, None] + precisions / (1 + precisions)))
        np.fill_diagonal(leaks, 0)
        filters = filters @ solution.whitening.matrix
        # That holds for independent observations, and slow sources offer fewer of those.
        lags = np.arange(1, min(self.rest.n // 10, _MEMORY) + 1)
        rho = self.rest.project(filters).own_autocovariances(lags)
        leaks *= np.maximum(1 + 2 * rho.T @ rho, 1)
        rotation = solution.rotation._replace(filters=filters)
        return _Found("EFICA", rotation, leaks)

    def accept(self, found: _Found, kept: Array) -> None:
        """Take these of the components that were found in the rest; a last one goes with them."""
        kept = kept | (np.count_nonzero(~kept) == 1)
        rows, filters = np.flatnonzero(self.methods == ""), found.rotation.filters
        counted = found.interference * (kept[:, None] | kept)
        self.totals[rows] = unit_rows(filters) ** 2 @ self.totals[rows] + counted.sum(axis=1)
        self.filters[rows] = filters @ self.filters[rows]
        self.methods[rows[kept]] = found.method
        self.rest = self.rest.project(filters[~kept])
        self.converged &= found.rotation.converged
        self.n_iter = max(self.n_iter, found.rotation.n_iter)

    def solution(self) -> Solution:
        strengths = 1 / np.maximum(self.rest.n * self.totals, 1e-300)
        methods = self.methods[np.argsort(-strengths, kind="stable")]
        found_by = pd.Series(methods, component_labels(len(methods)), name="found by")
        rotation = Rotation(self.filters, strengths, self.converged, self.n_iter)
        details = {"order": self.order, "found_by": found_by}
        ties = partial(alliance_tie_pvalues, order=self.order)
        return Solution(self.whitening, rotation, None, details, tie_test=ties)


def alliance_tie_pvalues(sources: Sample, order: int) -> Array:
    """A pair is distinct by WASOBI's test or by EFICA's, each at half the level."""
    by_lags = WeightedSecondOrder(order).tie_pvalues(sources)
    return np.minimum(2 * np.minimum(by_lags, gaussian_tie_pvalues(sources)), 1)
