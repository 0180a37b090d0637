"""Mode products and mode-wise fourth moments of a tensor series.

`rows` is the C-ordered array of all cells, one in each row, and `shape` is one tensor's. Along one
mode a tensor is a p x f matrix, whose f columns are the fibres. U is that matrix at time t, and V
at time t + lag, within one segment.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from tsbss._numerics import fourth_moments
from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.compiled import compiled
from tsbss._numerics.fourth_products import at_times
from tsbss._numerics.threads import in_parallel, sum_in_parallel

Shape = tuple[int, ...]

_WORTH_A_BLAS_CALL = 1500  # multiplications in the product of two matrices


def multiply_modes(rows: Array, matrices: Sequence[Array], *, overwrite: bool = False) -> Array:
    """Multiply each mode by its matrix, as their Kronecker product would the rows.

    With `overwrite` the result, which must have no more cells, takes the memory of `rows`.
    """
    size = math.prod(map(len, matrices))
    result = rows[:size] if overwrite else np.empty((size, rows.shape[1]))
    width = max(size, len(rows))

    def multiply_piece(piece: slice) -> None:
        source, target = rows[:, piece], result[:, piece]
        for times in chunks(source.shape[1], width, max(2**16, 16 * width)):
            part, before = source[:, times], 1
            for matrix in matrices:
                part = matrix @ part.reshape(before, matrix.shape[1], -1)
                before *= len(matrix)
            target[:, times] = part.reshape(size, -1)

    in_parallel(multiply_piece, chunks(rows.shape[1], width, max(2**20, 16 * width)))
    return result.copy() if overwrite and 2 * size <= len(rows) else result  # let the rest go


def around(rows: Array, shape: Shape, mode: int) -> Array:
    """A view with four axes: the earlier modes, this one, the later ones, and time."""
    return rows.reshape(math.prod(shape[:mode]), shape[mode], -1, rows.shape[1])


def matrix_series(rows: Array, shape: Shape, mode: int) -> Array:
    """T x p x f. Small matrices are in Fortran order, so that their products vectorise in time."""
    view = around(rows, shape, mode)
    n, p = rows.shape[1], shape[mode]
    if p * len(rows) >= _WORTH_A_BLAS_CALL:
        return np.ascontiguousarray(view.transpose(3, 1, 0, 2)).reshape(n, p, -1)
    return np.ascontiguousarray(view.swapaxes(1, 2)).reshape(-1, p, n).T


@compiled
def _products_over_time(left: Array, right: Array) -> Array:
    """Σ_f left[f, a, t] right[f, b, t], at [b, a, t]."""
    n_fibres, p, n = left.shape
    products = np.zeros((p, p, n))
    for b in range(p):
        for a in range(p):
            target = products[b, a]
            for f in range(1, n_fibres, 2):
                u0, v0, u1, v1 = left[f - 1, a], right[f - 1, b], left[f, a], right[f, b]
                for t in range(n):
                    target[t] += u0[t] * v0[t] + u1[t] * v1[t]
            if n_fibres % 2:
                u0, v0 = left[-1, a], right[-1, b]
                for t in range(n):
                    target[t] += u0[t] * v0[t]
    return products


def _products(u: Array, v: Array) -> Array:
    """U V' at each time, in their memory order."""
    return u @ v.mT if u.flags.c_contiguous else _products_over_time(u.T, v.T).T


def _pairs(series: Array, times: Indices, lag: int) -> Iterator[tuple[Array, Array]]:
    """U and V in pieces that stay in the cache."""
    _, p, n_fibres = series.shape

    def at(times: Indices) -> Array:
        if not series.flags.c_contiguous:
            rows = at_times(series.T.reshape(p * n_fibres, -1), times, 0)
            return rows.reshape(n_fibres, p, -1).T
        unbroken = times[-1] - times[0] == len(times) - 1
        return series[times[0] : times[-1] + 1] if unbroken else series[times]

    for some in chunks(len(times), p * max(p, n_fibres), 2**15):
        yield at(times[some]), at(times[some] + lag)


def energy_matrices(series: Array, edges: Indices, lags: Indices) -> Array:
    """The means of U V' V U' / f, less their values for Gaussian white noise: K x p x p."""
    _, p, n_fibres = series.shape
    matrices = -(p + (n_fibres + 1.0) * (lags == 0))[:, None, None] * np.eye(p)

    def add_lag(k: int) -> None:
        times, total = fourth_moments.paired_times(edges, lags[k]), np.zeros((p, p))
        for u, v in _pairs(series, times, lags[k]):
            if p > 4 * n_fibres:  # V'V is the smaller product
                total += np.tensordot(u @ (v.mT @ v), u, axes=((0, 2), (0, 2)))
            else:
                stacked = _products(v, u).reshape(-1, p, order="A")
                total += stacked.T @ stacked
        matrices[k] += total / (n_fibres * len(times))

    in_parallel(lambda some: list(map(add_lag, some)), _shared_out(series, lags))
    return matrices


def cumulant_matrices(series: Array, edges: Indices, lags: Indices, covariance: Array) -> Array:
    """p (p + 1) / 2 matrices that stand for the p² matrices of every lag, as in the vector form.

    With G = U V' and Σ the mode's covariance, those are the means of
    (G_ij (G + G') - (V V')_ij U U') / f, less Σ (E_ij + E_ji + f δ_ij I) Σ.
    """
    _, p, n_fibres = series.shape
    a, b = np.triu_indices(p)
    first, second = covariance[a, :, None], covariance[b, None, :]
    gaussian = first * second + (first * second).mT
    gaussian += n_fibres * (first * second.mT).sum(axis=1, keepdims=True) * np.eye(p)
    factors = fourth_moments.pack(np.ones((p, p)))[:, None]

    def gram(k: int) -> Array:
        times, total = fourth_moments.paired_times(edges, lags[k]), np.zeros((len(a), p * p))
        for u, v in _pairs(series, times, lags[k]):
            lagged, now, later = _products(u, v), _products(u, u), _products(v, v)
            total += (lagged[:, a, b] + lagged[:, b, a]).T @ lagged.reshape(-1, p * p, order="A")
            total -= now[:, a, b].T @ later.reshape(-1, p * p, order="A")
        columns = factors * (total / (n_fibres * len(times)) - gaussian.reshape(len(a), -1))
        return columns @ columns.T

    groups, floats = _shared_out(series, lags), 4 * gaussian.size
    grams = sum_in_parallel(lambda some: sum(map(gram, some)), groups, floats)
    values, vectors = np.linalg.eigh(grams)
    return fourth_moments.unpack((vectors * np.sqrt(np.maximum(values, 0))).T, p)


def _shared_out(series: Array, lags: Indices) -> list[range]:
    """The lags' positions, in groups that are each worth a thread."""
    return [range(some.start, some.stop) for some in chunks(len(lags), series.size, 2**20)]
