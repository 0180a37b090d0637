"""The small steps that several families of methods take."""

import math

import numpy as np

from tsbss._core.errors import require_memory
from tsbss._core.sample import Sample, White
from tsbss._numerics.arrays import Array
from tsbss._numerics.diagonalization import symmetric
from tsbss._numerics.fourth_moments import packed_size
from tsbss._numerics.whitening import Whitening

_WORKING_COPIES = 12  # of the matrix of all fourth moments, with two lags in progress


def white_rows(x: Sample, whitening: Whitening) -> Array:
    """The white series, with a channel in each row."""
    return x.project(whitening.matrix).values.T


def whitened(x: Sample, *, ddof: int = 1) -> tuple[White, Array]:
    """For fourth moments: the whitening, and rows of variance 1 for the divisor T - ddof."""
    white, scale = x.whiten(), math.sqrt((x.n - ddof) / (x.n - 1))
    return white, (scale * white.whitening.matrix).dot(x.values.T)


def rough_sobi(autocovariances: Array, tol: float, start: Array | None = None) -> Array:
    """SOBI's filters, near enough for another search to start from."""
    return symmetric(autocovariances, start=start, tol=tol, max_iter=30).filters


def white_noise_level(n_matrices: int, p: int, n: int) -> float:
    """A strength above what rotating p white noises can collect from so many second moments."""
    return 4 * (n_matrices + p) / n


def n_with_all_lags(x: Sample, order: int) -> int:
    """The number of rows that follow `order` unbroken others."""
    return int(x.count_pairs(np.array([order]))[0])


def require_rows_for_autoregressions(x: Sample, order: int, p: int) -> None:
    """With fewer, some combination of channels and lags is predicted almost without error."""
    usable, needed = n_with_all_lags(x, order), 2 * (p + order)
    if usable < needed:
        raise ValueError(
            f"order={order} with {p} sources needs {needed} rows that have all their lags; x has "
            f"{usable}. Use a lower order, or sobi."
        )


def require_room_for_all_moments(title: str, x: Sample, instead: str = "gfobi or gsobi") -> None:
    p = x.pca_components or x.p
    require_memory(
        _WORKING_COPIES * (p * p if x.is_complex else packed_size(p)) ** 2,
        f"The fourth moments that {title} needs of {p:,} channels",
        f"Reduce the data with pca_components, or use {instead}.",
    )
