"""Products with a long p x T series, shared between the threads that BLAS was allowed."""

import numpy as np

from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.threads import in_parallel, sum_in_parallel

_WORTH_A_THREAD = 2**23  # multiplications
_BAND = 128


def filtered(filters: Array, rows: Array, out: Array | None = None) -> Array:
    """`filters @ rows`."""
    result = np.empty((len(filters), rows.shape[1])) if out is None else out
    in_parallel(
        lambda times: np.matmul(filters, rows[:, times], out=result[:, times]),
        _stretches(rows.shape[1], filters.size),
    )
    return result


def covariance(rows: Array) -> Array:
    """Of a centred series. A wide one is shared out by bands, so that only one matrix is held."""
    p, n = rows.shape
    if p <= 2 * _BAND:

        def within(times: slice) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):  # callers look at the result
                return rows[:, times] @ rows[:, times].T

        with np.errstate(over="ignore", invalid="ignore"):
            return sum_in_parallel(within, _stretches(n, p * p // 2)) / (n - 1)
    result = np.empty((p, p))

    def fill(band: slice) -> None:
        own, before = rows[band], slice(band.start)
        with np.errstate(over="ignore", invalid="ignore"):
            result[band, band] = own @ own.T / (n - 1)
            result[band, before] = own @ rows[before].T / (n - 1)
        result[before, band] = result[band, before].T

    in_parallel(fill, reversed(list(chunks(p, 1, _BAND))))  # the longest first
    return result


def leading_axes(matrix: Array, k: int) -> tuple[Array, Array]:
    """The k largest eigenvalues of a symmetric matrix, largest first, and their eigenvectors."""
    from scipy.linalg import eigh

    p = len(matrix)
    # Asking for only some pays in a large matrix, and if they are few.
    few = p > max(6 * k, 64)
    values, vectors = (
        eigh(matrix, subset_by_index=(p - k, p - 1)) if few else np.linalg.eigh(matrix)
    )
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def _stretches(n: int, per_time: int) -> list[slice]:
    return list(chunks(n, 1, max(_WORTH_A_THREAD // max(per_time, 1), 2048)))
