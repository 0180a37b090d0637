"""The mean and the covariance of a white series in each block or epoch."""

from typing import NamedTuple

import numpy as np

from tsbss._core.errors import require_memory
from tsbss._core.sample import ILL_CONDITIONED, Sample, White
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices
from tsbss._numerics.diagonalization import eigen
from tsbss._numerics.moments import (
    block_autocovariances,
    by_channel,
    centre_moments,
    pooled_covariance,
)
from tsbss._numerics.small import congruent
from tsbss._numerics.whitening import Whitening

SINGULAR = 1e-12  # the ratio of a covariance matrix's extreme eigenvalues


class BlockMoments(NamedTuple):
    whitening: Whitening
    lengths: Indices
    means: Array
    covariances: Array
    """About each block's own mean, and divided by its length."""


def block_moments(x: Sample, cuts: Indices) -> BlockMoments:
    count = len(cuts) - 1
    require_memory(
        3 * count * x.p**2,
        f"{count:,} covariance matrices of {x.p:,} channels",
        "Use fewer channels, or fewer and longer blocks or epochs.",
    )
    (whitening, _), stack = white_moments(x, cuts, LAG_ZERO)
    covariances = stack.reshape(count, *stack.shape[2:])
    basis = np.ascontiguousarray(whitening.matrix)
    means = centre_moments(covariances, by_channel(x.values), cuts, basis)
    return BlockMoments(whitening, cuts[1:] - cuts[:-1], means, covariances)


def white_moments(x: Sample, cuts: Indices, lags: Indices) -> tuple[White, Array]:
    """The whitening, and the white series' moments: blocks x lags x p x p."""
    stack = block_autocovariances(x.values, x.edges, cuts, lags)
    white = x.whiten_by(pooled_covariance(stack, cuts), LAG_ZERO) if lags[0] == 0 else x.whiten()
    matrix = white.whitening.matrix
    if white.whitening.condition > ILL_CONDITIONED:
        return white, block_autocovariances(x.project(matrix).values, x.edges, cuts, lags)
    moments = congruent(matrix, stack.reshape(-1, x.p, x.p))
    return white, moments.reshape(stack.shape[:2] + moments.shape[1:])


def inverse_root(covariance: Array, where: str) -> Array:
    """Filters that whiten this matrix; `where` says what it is pooled over, for the error."""
    values, vectors = eigen(covariance)
    if values[0] <= SINGULAR * max(values[-1], 1):
        raise ValueError(
            f"Some channel of x, or a combination of them, is constant within {where}, as a group "
            "label is. Drop that column, or subtract each one's mean first."
        )
    return vectors / np.sqrt(values)[:, None]


def first_singular(covariances: Array) -> int | None:
    """The position of the first matrix in which some direction of a white series is constant."""
    values = np.linalg.eigvalsh(covariances)
    singular = values[:, 0] <= SINGULAR * np.maximum(values[:, -1], 1)
    return int(singular.argmax()) if singular.any() else None
