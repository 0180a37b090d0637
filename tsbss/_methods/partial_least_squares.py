"""The scores of two data sets that covary most: partial least squares."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tsbss._core.errors import RankWarning, muting
from tsbss._core.inputs import Data, is_one_series
from tsbss._core.options import Missing, check_choice, check_integer
from tsbss._core.sets import DataSets, named_pair, read_sets
from tsbss._numerics.arrays import Array, triangular_factor
from tsbss._numerics.oblique import unit_rows
from tsbss._numerics.partial_least_squares import pls_filters
from tsbss._numerics.whitening import shortest_rows
from tsbss._results.arguments import check_flag
from tsbss._results.canonical import PLSFit
from tsbss._results.multiset_assembly import assemble_sets
from tsbss._results.registry import REGISTRY, register

_TITLES = {"svd": "SVD", "mode_a": "mode A", "regression": "regression"}


@register(
    "PLS",
    uses=("dependence between sets",),
    answer="multi-set",
    problem="MDU",
    equivariant=False,
    assumes="what two sets share has large variance",
)
def pls(
    x: Data | DataSets,
    y: Data | None = None,
    /,
    *,
    method: Literal["svd", "mode_a", "regression"] = "svd",
    n_components: int | None = None,
    scale: bool = True,
    missing: Missing = "raise",
) -> PLSFit:
    """Partial least squares: the pairs of scores of two data sets that covary most.

    Each pair maximises the covariance of two combinations of channels with weights of length 1.
    That covariance is its strength; the sources are the scores scaled to variance 1. Unlike `cca`
    it favours directions of large variance, so it depends on the mixing. In return the channels
    may be collinear, and outnumber the rows.

    Parameters
    ----------
    x, y
        As for `cca`.
    method : {"svd", "mode_a", "regression"}
        What is removed before the next pair. "svd" removes the weights, which gives the singular
        vectors of the cross-covariance. "mode_a" regresses each set on its own score, so that a
        set's sources are uncorrelated. "regression" regresses both sets on x's score, and its fit
        can `predict`: PLS1 if y has one channel, and otherwise PLS2. There y has a source, its
        weights applied to y itself, only for as long as those are linearly independent.
    n_components : int, optional
        The number of pairs; by default all. A regression needs it: all would be least squares.
    scale : bool
        Whether to give each channel variance 1 first, so that units do not matter.
    missing
        As for `cca`.

    References
    ----------
    Section III-A2 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks. The three forms agree with scikit-learn's `PLSSVD`, `PLSCanonical` and
    `PLSRegression`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> y = rng.standard_normal(60)
    >>> x = np.outer(y, rng.standard_normal(200)) + rng.standard_normal((60, 200))
    >>> fit = tsbss.pls(x[:40], y[:40], method="regression", n_components=1)
    >>> print(np.std(fit.predict(x[40:]) - y[40:]) < 0.2)
    True
    """
    regression = check_choice("method", method, _TITLES) == "regression"
    check_flag("scale", scale)
    if regression and n_components is None:
        raise ValueError(
            'method="regression" needs n_components. To choose it, fit with many and compare '
            "predict(x, n_components=k) on rows that were held out."
        )
    pair = named_pair("pls", x, y)
    sets = read_sets(pair, missing, by_column=True)
    whitenings = [w if scale else w._replace(matrix=shortest_rows(w)) for w in sets.whitenings()]
    cross = sets.correlations(whitenings, 0, 1)
    most = len(cross) if regression else min(cross.shape)
    k = most if n_components is None else check_integer("n_components", n_components, 1, most)
    loadings = [
        w.inverse / np.where(scale & (w.scales > 0), w.scales, 1)[:, None] for w in whitenings
    ]
    first, second = pls_filters(cross, loadings, k, method)
    covariances = np.vecdot(first @ cross, second)
    with muting(RankWarning):  # collinear channels are what PLS is for
        fit = assemble_sets(
            REGISTRY["pls"],
            {"method": method, "scale": scale},
            sets,
            whitenings,
            [first, _independent(second) if regression else second],
            -np.arange(k),  # keeps the order of finding, though a later covariance may be larger
            signs="given",
            details={"method": _TITLES[method]},
            kind=PLSFit,
            _responses=np.empty(0),
            _is_flat=is_one_series([*pair.values()][1]),
        )
    fits = [
        replace(own, _components=own._components._replace(strengths=covariances[: len(own.labels)]))
        for own in fit
    ]
    responses = whitenings[1].inverse @ (fit.unmixing[0] @ whitenings[0].inverse @ cross).T
    return replace(fit, _fits=tuple(fits), _strengths=covariances, _responses=responses)


def _independent(filters: Array) -> Array:
    """The rows up to the first that is nearly a combination of earlier ones."""
    news = triangular_factor(unit_rows(filters).T).diagonal()
    return filters[: np.cumprod(np.abs(news) > 1e-4).sum()]
