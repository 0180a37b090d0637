"""How far a separation is from the truth. In every measure the estimate comes first."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.compiled import compiled


def md_index(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """The minimum distance index: 0 for a perfect separation, and at most 1.

    The squared entries of G = W A are scaled so that each row sums to 1, and each row is matched to
    a different source in the best way. MD² is the sum of the unmatched entries over p - 1, so the
    order, signs and scales of the components do not matter, nor do the phases of complex ones. With
    k < p rows that sum is multiplied by p / k. The mean of T (p - 1) MD² tends to
    `ascov().limiting_md2`.

    Parameters
    ----------
    unmixing : k x m array
        The estimate W.
    mixing : m x p array
        The true mixing matrix A of p sources into m channels.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.md_index([[0, -2], [3, 0]], [[1, 0], [0, 1]])
    0.0
    >>> tsbss.md_index([[1, 1], [1, -1]], [[1, 0], [0, 1]])
    1.0
    """
    shares = _row_shares(_gain(unmixing, mixing, square=False))
    k, p = shares.shape
    return math.sqrt(_unmatched(shares, best_match(shares)) * p / (k * (p - 1)))


def amari_error(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """Amari's error: 0 for a perfect separation, and at most 1.

    Each row and each column of |W A| is divided by its largest entry. The error is the mean of the
    other entries. Unlike `md_index`, it depends on how the rows of W are scaled.

    Parameters
    ----------
    unmixing : p x m array
        The estimate W.
    mixing : m x p array
        The true mixing matrix A of p sources into m channels.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.amari_error([[1, 0.5], [0, 1]], [[1, 0], [0, 1]])
    0.25
    """
    return mean_interference(np.abs(_gain(unmixing, mixing, square=True)), axes=(0, 1))


def mean_interference(gain: Array, axes: tuple[int, ...]) -> float:
    """Along each of these axes the largest entry is scaled to 1; the mean of the others.

    Columns can count only if the matrix is square.
    """
    excess = [(gain.sum(axis) / gain.max(axis) - 1).sum() for axis in axes]
    return float(sum(excess) / (len(axes) * (gain.size - len(gain))))


def comon_gap(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """Comon's gap: 0 for a perfect separation, with no upper bound.

    With the columns of A and of the estimate W⁻¹ scaled to length 1, and D = |A⁻¹ W⁻¹|, it is the
    sum over the rows and the columns of D of (Σ d - 1)² + |Σ d² - 1|.

    Parameters
    ----------
    unmixing : p x m array
        The estimate W.
    mixing : m x p array
        The true mixing matrix A of p sources into m channels.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.comon_gap([[0, -2], [3, 0]], [[1, 0], [0, 1]])
    0.0
    """
    _gain(unmixing, mixing, square=True)
    pair = (as_matrix("mixing", mixing), np.linalg.pinv(as_matrix("unmixing", unmixing)))
    true, estimate = (matrix / np.linalg.norm(matrix, axis=0) for matrix in pair)
    d = np.abs(np.linalg.lstsq(true, estimate)[0])
    gaps = ((d.sum(axis) - 1) ** 2 + np.abs((d**2).sum(axis) - 1) for axis in (0, 1))
    return float(np.sum(list(gaps)))


def sir(estimated_sources: ArrayLike, true_sources: ArrayLike) -> float:
    """The mean signal-to-interference ratio in decibels; above 20 is a good separation.

    Each estimated source is matched to a different true one so that the absolute correlations r
    have the largest sum. Its ratio is -10 log10(2 - 2r): that of the true source's variance to the
    error's, both series standardised.

    Parameters
    ----------
    estimated_sources : T x k array or DataFrame
    true_sources : T x p array or DataFrame
        With the same rows, and k ≤ p.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.5])], n=5000, rng=1)
    >>> tsbss.sir(tsbss.sobi(sample.x).sources, sample.sources) > 20
    True
    """
    estimate = _standardised("estimated_sources", estimated_sources)
    truth = _standardised("true_sources", true_sources)
    if len(estimate) != len(truth) or estimate.shape[1] > truth.shape[1]:
        raise ValueError(
            "estimated_sources must have the rows of true_sources and no more columns; "
            f"got shapes {estimate.shape} and {truth.shape}."
        )
    correlations = estimate.T @ truth.conj()
    matched = best_match(np.abs(correlations))
    signs = np.sign(correlations[np.arange(len(matched)), matched])  # phases, if complex
    signs[signs == 0] = 1
    errors = (abs(estimate - signs * truth[:, matched]) ** 2).sum(axis=0)  # 2 - 2r, precise near 0
    with np.errstate(divide="ignore"):
        return float(-10 * np.log10(errors).mean())


def best_match(similarity: Array) -> Indices:
    """For each row a different column, with the largest total similarity."""
    favourites = similarity.argmax(axis=1)
    if len(set(favourites.tolist())) == len(favourites):
        return favourites
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(similarity, maximize=True)[1]


@compiled
def _row_shares(gain: Array) -> Array:
    shares = np.empty(gain.shape)
    for i in range(len(gain)):
        largest = total = 0.0
        for entry in gain[i]:
            largest = max(largest, abs(entry))
        for j in range(gain.shape[1]):
            shares[i, j] = (abs(gain[i, j]) / largest) ** 2
            total += shares[i, j]
        for j in range(gain.shape[1]):
            shares[i, j] /= total
    return shares


@compiled
def _unmatched(shares: Array, match: Indices) -> float:
    """Summing what remains, rather than subtracting what is matched, keeps precision near 0."""
    total = 0.0
    for i in range(len(shares)):
        for j in range(shares.shape[1]):
            total += shares[i, j] * (j != match[i])
    return total


def as_matrix(name: str, values: ArrayLike) -> Array:
    matrix = np.asarray(values)
    if matrix.dtype.kind not in "fiubc":
        raise TypeError(f"{name} must be a matrix of numbers; got {type(values).__name__}.")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} must be a 2-D matrix of numbers; got shape {matrix.shape}.")
    if np.count_nonzero(np.isfinite(matrix)) < matrix.size:
        raise ValueError(f"{name} must be finite; got {matrix[~np.isfinite(matrix)][0]} in it.")
    return matrix.astype(complex if matrix.dtype.kind == "c" else float, copy=False)


def _standardised(name: str, values: ArrayLike) -> Array:
    centred = as_matrix(name, values)
    centred = centred - centred.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    if not lengths.all():
        raise ValueError(f"{name} must vary, but column {lengths.argmin()} is constant.")
    return centred / lengths


def _gain(unmixing: ArrayLike, mixing: ArrayLike, *, square: bool) -> Array:
    w, a = as_matrix("unmixing", unmixing), as_matrix("mixing", mixing)
    k, p = len(w), a.shape[1]
    if w.shape[1] != len(a) or p < 2 or k > p or (square and k < p):
        raise ValueError(
            "unmixing must be k x m and mixing m x p, with p >= 2 and "
            f"k {'=' if square else '<='} p; got shapes {w.shape} and {a.shape}."
        )
    gain = w.dot(a)
    has_zeros = np.count_nonzero(gain) < gain.size
    if has_zeros and not (gain.any(axis=1).all() and (gain.any(axis=0).all() or not square)):
        raise ValueError("unmixing @ mixing has a row or column of zeros; both need full rank.")
    return gain
