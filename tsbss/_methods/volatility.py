"""Separation by volatility clustering: gSOBI, vSOBI, FixNA and dynamic orthogonal components."""

from functools import partial
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_choice, check_number
from tsbss._core.sample import Sample
from tsbss._inference.efficiency import compare_weights
from tsbss._numerics import contrasts
from tsbss._numerics.contrasts import Clustering
from tsbss._numerics.cross_volatility import CrossVolatility
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.functions import ABSOLUTE, IDENTITY, LOG_COSH, SQUARE, Function
from tsbss._numerics.orthogonal import maximize, search
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.volatility import VolatilityTheory, volatility_tie_pvalues

ContrastName = Literal["square", "logcosh"]

_INNER = {"square": SQUARE, "logcosh": LOG_COSH}
_WEIGHTS = pd.Index([*np.arange(10) / 10, 0.95, 0.98, 0.99, 1.0], name="weight")


@estimator(
    "gSOBI",
    uses=("autocorrelation", "volatility"),
    assumes="independent sources that differ in autocorrelation or cluster in volatility",
    inference=("sandwich",),
)
def gsobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    squared_lags: Lags = 3,
    weight: float | Literal["auto"] = 0.9,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by their autocorrelation, their volatility clustering, or both.

    The sources are independent and stationary. Any two must differ in autocorrelation, or one of
    them cluster in volatility. With m_k the mean of the lag-k products, a component's strength is
    weight Σ m_k(z)² over `lags` plus (1 - weight) Σ (m_k(z²) - 1)² over `squared_lags`. The
    standard errors need finite eighth moments.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        For the autocorrelations: all lags from 1 to this, or exactly these.
    squared_lags : int or sequence of int
        The same for the squares.
    weight : float or "auto"
        1 gives SOBI and 0 gives vSOBI. "auto" takes the weight with the least estimated
        `limiting_md2` among the components that can be told apart. The curve is in
        `details["candidates"]`, and `plot("candidates")` draws it.
    {iteration}
    {shared}

    References
    ----------
    Due to Miettinen, Matilainen, Nordhausen and Taskinen (2020). Computed as in equation 17 of
    Pan, Matilainen, Taskinen and Nordhausen (2022), A review of second-order blind identification
    methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, GARCH, IID, mixture
    >>> sample = mixture([ARMA(ar=[0.6]), GARCH(0.2, 0.7), IID()], n=5000, rng=1)
    >>> tsbss.gsobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    if automatic := isinstance(weight, str):
        check_choice("weight", weight, ["auto"])
    weight = 0.9 if automatic else check_number("weight", weight, 0, 1, closed=True)
    lags, squared_lags = x.lags(lags), x.lags(squared_lags, name="squared_lags")
    white = x.whiten(lags)
    y = x.project(white.whitening.matrix)
    criterion = Clustering(squared_lags, SQUARE, SQUARE, baseline=1)
    linear = contrasts.Autocorrelations(white.autocovariances)
    squares = contrasts.Volatility(y.values.T, y.edges, criterion)

    start = symmetric(linear.matrices, start=None, tol=0.01, max_iter=10).filters
    rotation = search(
        contrasts.Blend(weight, linear, squares),
        squares.white,
        white.start_from(init),
        start,
        tol=tol,
        max_iter=max_iter,
    )
    details: dict[str, Any] = {"lags": lags, "squared_lags": squared_lags}
    if automatic:
        table = compare_weights(_WEIGHTS, y.project(rotation.filters), criterion, lags)
        weight, details["candidates"] = float(table["chosen"].idxmax()), table
        blend = contrasts.Blend(weight, linear, squares)
        rotation = maximize(blend, rotation.filters, tol=tol, max_iter=max_iter)
    equations, chosen = VolatilityTheory(criterion, lags, weight), {"weight": weight}
    return Solution(white.whitening, rotation, equations, details | chosen, chosen)


@estimator(
    "vSOBI",
    uses=("volatility",),
    assumes="independent sources; all but one cluster in volatility",
    inference=("sandwich",),
)
def vsobi(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    contrast: ContrastName = "square",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by the squared autocovariances of their squares.

    The sources are independent and stationary, and all but one cluster in volatility. A component's
    strength is Σ c_k² over the lags, where c_k is the mean of z²_t z²_(t+k) less 1, or the lag-k
    covariance of log cosh z.

    Parameters
    ----------
    {x}
    {lags}
    contrast : {"square", "logcosh"}
        "logcosh" is the less sensitive to heavy tails.
    {iteration}
    {shared}

    References
    ----------
    Due to Matilainen et al. (2017). Computed as in equation 16 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), GARCH(0.1, 0.85)], n=5000, rng=1)
    >>> tsbss.vsobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    return _by_clustering(x, SQUARE, lags, contrast, init, tol, max_iter)


@estimator(
    "FixNA",
    uses=("volatility",),
    assumes="independent sources; all but one cluster in volatility",
    inference=("sandwich",),
)
def fixna(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    contrast: ContrastName = "square",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by their nonlinear autocorrelation.

    The sources are independent and stationary, and all but one cluster in volatility. A component's
    strength is the sum over the lags of the mean of G(z_t) G(z_(t+k)). With "logcosh" that also
    rewards light tails, so it can prefer a mixture where the clustering is weak; `fixna2` does not.

    Parameters
    ----------
    {x}
    {lags}
    contrast : {"square", "logcosh"}
        The function G.
    {iteration}
    {shared}

    References
    ----------
    Due to Shi et al. (2009); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), GARCH(0.1, 0.85)], n=5000, rng=1)
    >>> tsbss.fixna(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    return _by_clustering(x, IDENTITY, lags, contrast, init, tol, max_iter)


@estimator(
    "FixNA2",
    uses=("volatility",),
    assumes="independent sources; all but one cluster in volatility",
    inference=("sandwich",),
)
def fixna2(
    x: Sample,
    /,
    *,
    lags: Lags = 12,
    contrast: ContrastName = "square",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by the absolute autocovariances of their squares.

    As `vsobi`, with Σ |c_k| for the strength in place of Σ c_k².

    Parameters
    ----------
    {x}
    {lags}
    contrast : {"square", "logcosh"}
        As for `vsobi`.
    {iteration}
    {shared}

    References
    ----------
    After Hyvärinen (2001); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), GARCH(0.1, 0.85)], n=5000, rng=1)
    >>> tsbss.fixna2(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    return _by_clustering(x, ABSOLUTE, lags, contrast, init, tol, max_iter)


def _by_clustering(
    x: Sample, outer: Function, lags: Lags, contrast: str, init: Any, tol: float, max_iter: int
) -> Solution:
    inner, lags = _INNER[check_choice("contrast", contrast, _INNER)], x.lags(lags)
    baseline = 0 if outer is IDENTITY else 1 if inner is SQUARE else None
    criterion = Clustering(lags, inner, outer, baseline)
    white = x.whiten()
    y = x.project(white.whitening.matrix)
    objective = contrasts.Volatility(y.values.T, y.edges, criterion)
    rotation = search(
        objective, objective.white, white.start_from(init), tol=tol, max_iter=max_iter
    )
    details = {"contrast": contrast, "lags": lags}
    return Solution(white.whitening, rotation, VolatilityTheory(criterion), details)


@estimator(
    "DOC",
    uses=("volatility",),
    assumes="sources whose volatilities are uncorrelated with each other",
)
def doc(
    x: Sample,
    /,
    *,
    lags: Lags = 3,
    threshold: float = 2.25,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Dynamic orthogonal components: make the components' volatilities uncorrelated at all lags.

    Let h be Huber's function: z² up to the threshold, and continued linearly in |z|. The rotation
    minimises the sum, over the lags k and all pairs of different components, of the squared lag-k
    covariances of their h, with weights in proportion to 1 - k / (largest lag + 1). A component's
    strength is the same sum for its own h, from lag 1.

    The sources need not be independent. For independent symmetric ones the criterion is very flat
    at its optimum, so `vsobi` is more accurate there, and only the bootstrap gives errors.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these.
    threshold : float
        In standard deviations; `math.inf` gives plain squares.
    {iteration}
    {shared}

    References
    ----------
    After Matteson and Tsay (2011); what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, mixture
    >>> sample = mixture([GARCH(0.2, 0.7), GARCH(0.1, 0.85)], n=20_000, rng=1)
    >>> tsbss.doc(sample.x).md_index(sample.mixing) < 0.25
    True
    """
    threshold = check_number("threshold", threshold, 0.1, np.inf, closed=True)
    lags = x.lags(lags, first=0)
    white = x.whiten()
    y = x.project(white.whitening.matrix)
    weights = lags.max() + 1 - lags
    cross = CrossVolatility(y.values.T, y.edges, lags, weights / weights.sum(), threshold)
    # So flat an optimum often splits in two, however long the series.
    rotation = search(
        cross, cross.white, white.start_from(init), tol=tol, max_iter=max_iter, rugged=True
    )
    rotation = rotation._replace(strengths=cross.own_squares(rotation.filters))
    ties = partial(volatility_tie_pvalues, lags=lags[lags > 0]) if lags.max() else None
    details = {"lags": lags, "threshold": threshold}
    return Solution(white.whitening, rotation, None, details, tie_test=ties)
