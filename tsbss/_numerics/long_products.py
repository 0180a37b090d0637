"""Products with a long p x T series, shared between the threads that BLAS was allowed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.threads import in_parallel, shares, sum_in_parallel

_WORTH_A_THREAD = 2**23  # multiplications
_BAND = 128


def filtered(filters: Array, rows: Array, out: Array | None = None) -> Array:
    """`filters @ rows`."""
    result = np.empty((len(filters), rows.shape[1])) if out is None else out
    in_parallel(
        lambda times: np.matmul(filters, rows[:, times], out=result[:, times]),
        shares(rows.shape[1], filters.size * rows.shape[1], _WORTH_A_THREAD, shortest=2048),
    )
    return result


def wide_covariance(rows: Array) -> Array:
    """Of a centred series with many channels: shared out by bands, so only one matrix is held."""
    p, n = rows.shape
    sums = np.empty((p, p))

    def fill(band: slice) -> None:
        own, before = rows[band], slice(band.start)
        sums[band, band], sums[band, before] = own @ own.T, own @ rows[before].T
        sums[before, band] = sums[band, before].T

    in_parallel(fill, reversed(chunks(p, 1, _BAND)))  # the longest first
    return np.divide(sums, n - 1, out=sums)


def leading_axes(matrix: Array, k: int) -> tuple[Array, Array]:
    """The k largest eigenvalues of a symmetric matrix, largest first, and their eigenvectors."""
    from scipy.linalg import eigh

    p = len(matrix)
    # Asking for only some pays in a large matrix, and if they are few.
    few = p > max(6 * k, 256)
    values, vectors = (
        eigh(matrix, subset_by_index=(p - k, p - 1)) if few else np.linalg.eigh(matrix)
    )
    return values[::-1][:k], vectors[:, ::-1][:, :k]


def mean_over_time(sums: Callable[[Array], Array], white: Array, width: int) -> Array:
    """Add up the `sums` of stretches so short that `width` series made from them stay in cache."""
    n, stretch = white.shape[1], max(2**15 // width, 256)
    if n <= stretch:
        return sums(white) / n

    def of_piece(piece: slice) -> Any:
        part = white[:, piece]
        return sum(sums(part[:, times]) for times in chunks(part.shape[1], 1, stretch))

    return sum_in_parallel(of_piece, chunks(n, width, 2**19)) / n
