"""Hotelling's test for every pair of sources."""

from collections.abc import Callable

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, chunks
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.moments import by_channel
from tsbss._theory.f_laws import hotelling_pvalue


def pairwise_pvalues(
    sources: Sample,
    series_of: Callable[[Array, Array], list[Array]],
    inflation: Array | float = 1.0,
) -> Array:
    """Test that some series made from a pair all have mean 0, allowing for serial dependence.

    `series_of` maps the first and second members of some pairs, each pairs x T, to those series.
    `inflation`, which may be p x p, multiplies their estimated covariance.
    """
    z, cuts = by_channel(sources.values), block_cuts(sources.n, 4)
    first, second = np.triu_indices(sources.p, 1)
    pvalues = np.ones((sources.p, sources.p))
    inflation = np.broadcast_to(inflation, pvalues.shape)
    for some in chunks(len(first), sources.n):
        series = series_of(z[first[some]], z[second[some]])
        sums = np.add.reduceat(series, cuts[:-1], axis=2).T  # blocks x pairs x series
        draws, totals = long_run_draws(sums, cuts).transpose(1, 2, 0), sums.sum(axis=0)
        _, k, df = draws.shape
        if df >= k:
            precision = np.linalg.pinv(draws @ draws.mT / df, hermitian=True)
            statistics = np.einsum("pa,pab,pb->p", totals, precision, totals)
            pairs = first[some], second[some]
            pvalues[pairs] = hotelling_pvalue(statistics / inflation[pairs], k, df)
    return np.minimum(pvalues, pvalues.T)
