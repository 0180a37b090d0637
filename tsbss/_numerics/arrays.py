"""Array types and small helpers shared by every floor."""

from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""An array of floats."""

Indices: TypeAlias = NDArray[Any]
"""An array of integers: lags, positions, or the edges of segments."""

CACHE_ELEMENTS = 2**16  # half a megabyte of doubles
LAG_ZERO = np.zeros(1, dtype=np.int64)


def chunks(n_rows: int, row_size: int, elements: int = CACHE_ELEMENTS) -> list[slice]:
    """Consecutive row ranges that each hold about `elements` numbers."""
    if n_rows and n_rows * row_size <= elements:
        return [slice(0, n_rows)]
    step = max(1, elements // max(1, row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def read_only(array: Array) -> Array:
    """A view that cannot be written to."""
    view = array.view()
    view.setflags(write=False)
    return view


@lru_cache(maxsize=16)
def identity(p: int) -> Array:
    """`np.eye(p)`, which takes as long to make as a small matrix does to diagonalise."""
    return read_only(np.eye(p))


def nearest_orthogonal(matrix: Array) -> Array:
    """The orthogonal factor of the polar decomposition, of one matrix or of a stack."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def triangular_factor(matrix: Array) -> Array:
    """The R of the QR decomposition, without the cost of Q."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def tail_sums(values: Array) -> Array:
    """The sum of each value and all that follow it."""
    return values[::-1].cumsum()[::-1]


@cache
def triangle(p: int) -> tuple[Indices, Indices, Indices]:
    """The rows and columns of the entries a ≤ b, and for all p x p the place in that list."""
    a, b = np.triu_indices(p)
    places = np.empty((p, p), dtype=np.intp)
    places[a, b] = places[b, a] = np.arange(len(a))
    return a, b, places
