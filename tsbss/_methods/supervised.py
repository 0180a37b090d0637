"""Supervised dimension reduction for time series: TSIR, TSAVE and their hybrid."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tsbss._core.errors import require_memory, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import (
    MAX_ITER,
    TOL,
    Lags,
    Missing,
    check_choice,
    check_integer,
    check_number,
    check_stopping,
)
from tsbss._core.response import Response, read_response
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.sign_rule import signed_matrices
from tsbss._numerics.slices import (
    slice_numbers,
    slice_weights,
    slices_at,
    spread_of_covariances,
    spread_of_means,
)
from tsbss._numerics.threads import own_threads
from tsbss._results.arguments import check_belongs
from tsbss._results.assembly import warn_of_rank
from tsbss._results.registry import register
from tsbss._results.separation import Components
from tsbss._results.supervised import SupervisedFit

_PARTS = {"tsir": ["tsir"], "tsave": ["tsave"], "tssh": ["tsir", "tsave"]}
_DEFAULT_SLICES = {"tsir": [10], "tsave": [5], "tssh": [10, 2]}


@register(
    "TSSDR",
    uses=("a response",),
    answer="supervised",
    assumes="a response that depends on the past of a few directions",
)
@own_threads()
def tssdr(
    y: Any,
    x: Data,
    /,
    *,
    method: Literal["tsir", "tsave", "tssh"] = "tsir",
    lags: Lags = 12,
    slices: int | Sequence[int] | None = None,
    weight: float | None = None,
    missing: Missing = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> SupervisedFit:
    """Find the few directions and lags of the predictors on which a response depends.

    The model is x_t = mean + A z_t, where the stationary series z splits into a few components on
    whose past y depends, in any way, and others that are independent of those and of y. The
    response is cut into slices. For each lag k, a matrix measures how the whitened x_t differs
    between the slices of y_(t+k), and these matrices are diagonalised jointly. Their diagonals,
    scaled to sum to 1, are the importance of each direction at each lag.

    Parameters
    ----------
    y : array or Series, or a list of them
        The response, at the same times as x and in the same segments. If both have an index they
        are matched by it. Text, booleans and categoricals are sliced by category.
    x : array, DataFrame, or a list of them
        Time in the rows and predictors in the columns. A list holds segments; no lagged pair
        crosses from one to the next.
    method : {"tsir", "tsave", "tssh"}
        Sliced inverse regression takes the covariance of the slices' means, and misses symmetric
        effects such as a square. Sliced average variance estimation takes the mean of
        (I - covariance in the slice)², which sees them but needs more data. "tssh" adds the two.
    {lags}
    slices : int, or two of them for "tssh", optional
        How many slices of equal size: by default 10 for "tsir", 5 for "tsave", and 10 and 2 for
        the parts of "tssh". Equal values share a slice, so ties can leave fewer and unequal
        slices, which are weighted by their size.
    weight : float, optional
        For "tssh", the share of its TSAVE part, from 0 to 1; by default 0.5.
    missing : {"raise", "skip"}
        Whether a missing or infinite value is an error. If not, one in x is a gap that no lagged
        pair spans, and one in y leaves that row of x to serve as a predictor only.
    {stopping}

    References
    ----------
    Due to Matilainen, Croux, Nordhausen and Oja (2017, 2019). Agrees with `tssdr` in R's tsBSS.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> x = np.random.default_rng(1).standard_normal((2000, 4))
    >>> y = np.exp(np.roll(x[:, 0] - x[:, 1], 3))
    >>> chosen = tsbss.tssdr(y, x, lags=5).select(0.8, method="largest")
    >>> chosen.pairs, chosen.predictors.shape
    ([('S1', 3)], (2000, 1))
    """
    parts = _PARTS[check_choice("method", method, _PARTS)]
    counts, weights = _slice_counts(slices, method), _weights(weight, method)
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing)
    response = read_response(y, layout, missing)
    lags = np.sort(sample.lags(lags))
    require_memory(2 * len(lags) * sample.p**2, f"{len(lags):,} lags of x", "Use fewer lags.")
    slicings = [_sliced(response, count) for count in counts]

    whitening = sample.whiten().whitening
    white = sample.values @ whitening.matrix.T
    matrices = np.zeros((len(lags), white.shape[1], white.shape[1]))
    for share, part, numbers in zip(weights, parts, slicings, strict=True):
        matrices += share * _matrices(part, white, numbers, sample.edges, lags)
    rotation = symmetric(matrices, start=None, tol=tol, max_iter=max_iter)
    diagonals = np.maximum(np.vecdot(rotation.filters @ matrices, rotation.filters), 1e-300)
    order = np.argsort(-diagonals.sum(axis=0), kind="stable")
    importance = diagonals[:, order] / diagonals.sum()
    unmixing, mixing = signed_matrices(rotation.filters[order], whitening)

    warn_of_rank(whitening, layout)
    if not rotation.converged:
        warn_unconverged(method.upper(), rotation.n_iter)
    used = tuple(int(numbers.max()) + 1 for numbers in slicings)
    details = {"method": method, "lags": lags, "slices": used}
    sources, strengths = sample.project_in_place(unmixing), importance.sum(axis=0)
    return SupervisedFit(
        converged=rotation.converged,
        n_iter=rotation.n_iter,
        _components=Components(unmixing, mixing, strengths, sources, sample.mean, whitening.scales),
        _shown=np.arange(len(unmixing)),
        _layout=layout,
        _missing=missing,
        _details=details | ({"weight": weights[1]} if method == "tssh" else {}),
        _importance=importance,
        _response=response.name,
    )


def _slice_counts(slices: Any, method: str) -> list[int]:
    """The number of slices for each part of the method."""
    default = _DEFAULT_SLICES[method]
    if slices is None:
        return default
    counts = list(slices) if np.ndim(slices) else [slices] * len(default)
    if len(counts) != len(default):
        raise ValueError(f'slices takes one integer, or two for method="tssh"; got {slices!r}.')
    return [check_integer("slices", count, 2) for count in counts]


def _weights(weight: float | None, method: str) -> list[float]:
    """The share of each part of the method."""
    check_belongs("weight", weight, method, "tssh")
    if method != "tssh":
        return [1.0]
    share = 0.5 if weight is None else check_number("weight", weight, 0, 1, closed=True)
    return [1 - share, share]


def _sliced(response: Response, count: int) -> Indices:
    """The slice of each time point."""
    known = response.values[np.isfinite(response.values)]
    if not len(known) or known.min() == known.max():
        raise ValueError("y is constant or wholly missing, so there is nothing to predict.")
    numbers = slice_numbers(response.values, len(known) if response.is_categorical else count)
    if 2 * (found := numbers.max() + 1) > len(known):
        remedy = "Merge categories, or convert y to numbers"
        raise ValueError(
            f"y falls into {found:,} slices, but its {len(known):,} values must give each at least "
            f"two. {remedy if response.is_categorical else 'Ask for fewer slices'}."
        )
    return numbers


def _matrices(part: str, white: Array, numbers: Indices, edges: Indices, lags: Indices) -> Array:
    """TSIR's or TSAVE's matrix for each lag."""
    weights, matrices = slice_weights(numbers), []
    if part == "tsave":
        size = 4 * len(weights) * white.shape[1] ** 2
        require_memory(size, f"The covariances of {len(weights):,} slices", "Use fewer slices.")
    for lag in lags.tolist():
        slices = slices_at(white, numbers, weights, edges, lag, second=part == "tsave")
        if len(slices.shares) < 2:
            raise ValueError(
                f"At lag {lag}, fewer than two slices of y hold two or more observations. Use "
                "smaller lags or fewer slices."
            )
        matrices.append(
            spread_of_means(slices) if part == "tsir" else spread_of_covariances(slices)
        )
    return np.array(matrices)
