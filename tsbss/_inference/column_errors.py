"""How precisely the autocovariance matrices determine the direction of each mixing column."""

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics import moments
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.parafac import sensitivity
from tsbss._numerics.products import block_sums
from tsbss._numerics.whitening import Whitening

N_BLOCKS = 128  # gives an error to within about a tenth, which is enough for an angle


def block_contributions(
    sample: Sample, whitening: Whitening, lags: Indices
) -> tuple[Array, Indices]:
    """What each block of time adds to the white autocovariances; and the blocks' boundaries."""
    cuts = block_cuts(sample.n, 1, most=N_BLOCKS)
    sums = block_sums(whitening.matrix @ sample.values.T, sample.edges, lags, cuts)
    sums /= moments.divisors(sample.edges, lags)[:, None, None]
    return sums, cuts


def angular_errors(blocks: Array, cuts: Indices, mixing: Array, whitening: Whitening) -> Array:
    """Each column's root mean squared angle to the truth, in degrees, by the delta method.

    `blocks` and `mixing` are of the white series; the angles are among the standardised channels.
    """
    influence = blocks.reshape(len(blocks), -1) @ sensitivity(blocks.sum(axis=0), mixing).T
    draws = long_run_draws(influence, cuts).reshape(-1, *mixing.T.shape)

    varies = whitening.scales > 0
    standardise = whitening.inverse[varies].T / whitening.scales[varies]
    columns, draws = mixing.T @ standardise, draws @ standardise
    squares = np.vecdot(columns, columns)
    across = draws - (np.vecdot(draws, columns) / squares)[..., None] * columns
    return np.degrees(np.arctan(np.sqrt(np.vecdot(across, across).mean(axis=0) / squares)))
