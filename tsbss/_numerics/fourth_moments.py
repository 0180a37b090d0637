"""Lagged fourth moments of a white series, given as a C-ordered p x T array.

Throughout, u is the series at time t and v the series at time t + lag, within one segment. The lag
may be 0 or negative. A symmetric p x p matrix is packed into p (p + 1) / 2 numbers, its entries off
the diagonal times √2, so that inner products are kept. Fourth moments then form a square matrix,
with a row for each product u_a u_b and a column for each product v_i v_j.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.diagonalization import eigen
from tsbss._numerics.fourth_products import (
    at_times,
    make_cumulants,
    packed_products,
    squared_lengths,
    subtract_white_energy,
    unpacked,
)
from tsbss._numerics.moments import weighted_covariances
from tsbss._numerics.threads import sum_in_parallel

Moments = Callable[[Array, Indices, int], Array]


def packed_size(p: int) -> int:
    return p * (p + 1) // 2


@cache
def _packing(p: int) -> tuple[Indices, Indices, Array]:
    """The row, the column and the factor of each packed entry."""
    a, b = np.triu_indices(p)
    return a, b, np.where(a == b, 1, np.sqrt(2))


def pack(matrix: Array) -> Array:
    a, b, factors = _packing(len(matrix))
    return matrix[a, b] * factors


def unpack(packed: Array, p: int) -> Array:
    """A stack of symmetric matrices from a stack of packed ones."""
    return unpacked(np.ascontiguousarray(packed), p)


def paired_times(edges: Indices, lag: int) -> Indices:
    """The times t for which t + lag lies in the same segment."""
    if len(edges) == 2:
        start, stop = edges.tolist()
        return np.arange(start + max(-lag, 0), stop - max(lag, 0))
    starts = edges[:-1] + max(-lag, 0)
    lengths = np.maximum(np.diff(edges) - abs(lag), 0)
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def _paired_chunks(
    rows: Array, times: Indices, lag: int, width: int
) -> Iterator[tuple[Array, Array]]:
    """u and v in pieces, so short that `width` series of that length stay in the cache."""
    for some in chunks(len(times), width, max(2**15, 512 * width)):
        u = at_times(rows, times[some], 0)
        yield u, at_times(rows, times[some], lag) if lag else u


def energy_matrices(rows: Array, edges: Indices, lags: Indices) -> Array:
    """The means of ‖v‖² u u', less their values for Gaussian white noise: K x p x p."""
    rows = np.ascontiguousarray(rows)
    means = weighted_covariances(rows, edges, lags, squared_lengths(rows))
    subtract_white_energy(means, lags)
    return means


def _product_sums(
    rows: Array, times: Indices, lag: int, columns: Indices | None = None
) -> tuple[Array, Array]:
    """The sums of u_a u_b v_i v_j, for all the products v_i v_j or for some; and those of u v'."""
    p, m = len(rows), packed_size(len(rows))
    fourth, second = np.zeros((m, m if columns is None else len(columns))), np.zeros((p, p))
    for u, v in _paired_chunks(rows, times, lag, m):
        left = packed_products(u)
        right = packed_products(v) if lag else left
        fourth += left.dot((right if columns is None else right[columns]).T)
        second += u.dot(v.T)
    return fourth, second


def _second_moments(rows: Array, times: Indices) -> Array:
    sums = (u.dot(u.T) for u, _ in _paired_chunks(rows, times, 0, len(rows)))
    return reduce(np.add, sums) / len(times)


def product_covariances(rows: Array, edges: Indices, lag: int) -> Array:
    """The covariances of u_a u_b with v_i v_j."""
    times = paired_times(edges, lag)
    left, right = (pack(_second_moments(rows, side)) for side in (times, times + lag))
    return _product_sums(rows, times, lag)[0] / len(times) - left[:, None] * right


def cumulants(rows: Array, edges: Indices, lag: int) -> Array:
    """The means of u_a u_b v_i v_j, less δ_ab δ_ij + S_ia S_jb + S_ja S_ib.

    S is the mean of u v'. These estimate the cumulants wherever S is symmetric: at lag 0, and for
    any mixture of uncorrelated sources.
    """
    times = paired_times(edges, lag)
    fourth, second = _product_sums(rows, times, lag)
    make_cumulants(fourth, second, len(times), len(rows))
    return fourth


def _gram(moments: Moments, rows: Array, edges: Indices, lags: Indices) -> Array:
    """Σ pack(M) pack(M)', over the lags and the matrices M that each v_i v_j gives."""

    def at_lag(lag: int) -> Array:
        columns = moments(rows, edges, lag)
        return columns.dot(columns.T)

    work, floats = rows.shape[1] * packed_size(len(rows)) ** 2, 5 * packed_size(len(rows)) ** 2
    groups = (lags[some].tolist() for some in chunks(len(lags), work, 2**23))  # worth a thread
    return sum_in_parallel(lambda group: sum(map(at_lag, group)), groups, floats)


def cumulant_matrices(rows: Array, edges: Indices, lags: Indices) -> Array:
    """p (p + 1) / 2 matrices that stand for the p² cumulant matrices of every lag.

    A sum of squares of linear functions of matrices, such as a joint diagonaliser's criterion,
    depends only on their Gram matrix. Its scaled eigenvectors therefore replace them exactly.
    """
    values, vectors = eigen(_gram(cumulants, rows, edges, lags))
    return unpack(vectors * np.sqrt(np.maximum(values, 0))[:, None], len(rows))


def banded_cumulant_matrices(rows: Array, band: int) -> Array:
    """The cumulant matrices of u u' with each u_i u_j for 0 <= j - i < band, times √2 if i < j.

    The series must be white for divisor T.
    """
    p, n = rows.shape
    columns = _band(p, band) if band < p else None

    def sums(piece: slice) -> Array:
        return _product_sums(rows, np.arange(piece.start, piece.stop), 0, columns)[0]

    m = packed_size(p)
    floats = 3 * m * (m if columns is None else len(columns))
    fourth = sum_in_parallel(sums, chunks(n, m, max(2**20, n * m // 4)), floats)
    make_cumulants(fourth, rows.dot(rows.T), n, band)
    return unpack(fourth.T, p)


@cache
def _band(p: int, band: int) -> Indices:
    a, b, _ = _packing(p)
    return np.flatnonzero(b - a < band)


def complex_cumulant_matrices(rows: Array) -> Array:
    """The cumulants of u u* with u* H u, for an orthonormal basis of the p² Hermitian matrices H.

    The series must be white for divisor T. The coordinates of H are the entries of Re H + Im H.
    """
    p, n = rows.shape

    def hermitian(coordinates: Array) -> Array:
        square = coordinates.reshape(-1, p, p)
        return ((1 + 1j) * square + (1 - 1j) * square.mT) / 2

    moments = np.zeros((p * p, p * p))
    for u, _ in _paired_chunks(rows, np.arange(n), 0, p * p):
        products = u.real[:, None] * (u.real - u.imag) + u.imag[:, None] * (u.real + u.imag)
        flat = products.reshape(p * p, -1)
        moments += flat @ flat.T
    identity, basis, pseudo = np.eye(p).ravel(), np.eye(p * p), rows @ rows.T / n
    circular = hermitian(moments / n - basis - np.outer(identity, identity))
    return circular - pseudo @ hermitian(basis).mT @ pseudo.conj()


def squared_covariances(rows: Array, edges: Indices, lags: Indices) -> Array:
    """Σ G², over the lags and the covariances G of u u' with each v_i v_j: p x p."""
    p, gram = len(rows), _gram(product_covariances, rows, edges, lags)
    a, b, factors = _packing(p)
    gram /= np.outer(factors, factors)
    places = np.empty((p, p), dtype=np.intp)
    places[a, b] = places[b, a] = np.arange(len(a))
    return gram[places[:, :, None], places[:, None, :]].sum(axis=0)
