"""Tests that the fourth moments of two sources look the same in every direction of their plane.

Write the pair as one complex series, u at one time and v at another. Turning the pair by θ turns a
moment of u² |v|² by 2θ and one of u² v² by 4θ, so these moments are 0 if turning changes nothing.
Their moduli are the same for every turn: it does not matter that the fit chose the most flattering.
"""

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.fourth_products import cross_block_sums, plane_block_sums
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.moments import by_channel
from tsbss._theory.f_laws import satterthwaite_pvalue
from tsbss._theory.lagged_pairs import at_each_lag

_ELEMENTS = 2**24


def isotropy_pvalues(sources: Sample, lags: Indices, *, cumulants: bool) -> Array:
    """For each pair, the p-value of the claim that these moments are 0 at all the lags.

    They are the cumulants of u² with |v|² and with v², or else the covariances of u² with the
    squared norm of all the sources.
    """
    p, rows = sources.p, by_channel(sources.values)
    cuts = block_cuts(sources.n, 4 * len(lags) * p * p)
    totals = np.add.reduceat(rows, cuts[:-1], axis=1).T / sources.n
    second = cross_block_sums(rows, rows, cuts) / sources.n
    variances = second.diagonal(axis1=1, axis2=2)
    pvalues = np.zeros((p, p))
    for some in chunks(p - 1, 4 * len(lags) * p * len(cuts), _ELEMENTS):
        found: dict[int, list[tuple[Array, Array]]] = {a: [] for a in range(p)[some]}
        for pairs in at_each_lag(sources, lags, cuts):
            energy = pairs.v**2 - 1
            if not cumulants:
                energy[:] = energy.sum(axis=0) / 2
            for a, moments in found.items():
                sums = plane_block_sums(pairs.u, pairs.v, energy, a, pairs.cuts) / pairs.n
                mean = totals[:, [a]] + 1j * totals[:, a + 1 :]
                square = variances[:, [a]] - variances[:, a + 1 :] + 2j * second[:, a, a + 1 :]
                norm = variances[:, [a]] + variances[:, a + 1 :]
                moments += _linearised(sums, mean, square, norm, cumulants)
        for a, moments in found.items():
            values, errors = (np.stack(parts, axis=-1) for parts in zip(*moments, strict=True))
            pvalues[a, a + 1 :] = _pvalues(values, errors, cuts)
    return pvalues + pvalues.T + np.eye(p)


def _linearised(
    sums: Array, mean: Array, square: Array, norm: Array, cumulants: bool
) -> list[tuple[Array, Array]]:
    """One lag's moments, each with what the blocks add to its error if the claim is true.

    `mean`, `square` and `norm` are the blocks' parts of the means of u, u² and |u|², which centring
    and whitening fix. In the names, w is the centred energy of v and c is the conjugate of v.
    """
    uuw, uuvv, uv, uc, norms, uucc, uw, uuv, uuc, uvv = sums.sum(axis=1)
    twofold = sums[0] - mean * (2 * uw + uuc) - mean.conj() * uuv
    if cumulants:
        uuw, uuvv = uuw - 2 * uv * uc, uuvv - 2 * uv**2
        norms, uucc = norms - abs(uv) ** 2 - abs(uc) ** 2, uucc - 2 * uc**2
        twofold -= 2 * (uv * sums[3] + uc * sums[2])
    twofold -= square * (norms / 2 + uucc / 4) + square.conj() * uuvv / 4
    if not cumulants:
        # The term in `norm` is 0 under the claim. Its estimate would cancel much of a burst's part
        # in the error, and one burst would then pass for a difference between the sources.
        return [(uuw, twofold)]
    twofold -= norm * uuw
    fourfold = sums[1] - 4 * uv * sums[2] - 2 * mean * (uvv + uuv) - norm * uuvv - square * uuw
    return [(uuw, twofold), (uuvv, fourfold)]


def _pvalues(values: Array, errors: Array, cuts: Indices) -> Array:
    """Test each plane's studentised squared moduli, against F laws matched in two moments.

    Their mean finds what is spread over the lags, as volatility is, and their largest finds what
    lies at one lag, as kurtosis does. Each gets half the level. `values` is planes x moments, and
    `errors` has the blocks in front.
    """
    # One spectrum is fitted to each real series, so they are taken in axes that turn with the pair.
    errors = errors * np.exp(-1j * np.angle(values))
    draws = long_run_draws(np.stack([errors.real, errors.imag], axis=-1), cuts)
    df, (n_planes, count) = len(draws), values.shape
    variances = (draws**2).sum(axis=-1).mean(axis=0) + 1e-150
    scaled = (draws / np.sqrt(df * variances)[..., None]).reshape(df, n_planes, -1)
    covariances = scaled.transpose(1, 2, 0) @ scaled.transpose(1, 0, 2)
    overlaps = (covariances**2).reshape(n_planes, count, 2, count, 2).sum(axis=(2, 4)) + 1e-150
    statistics = abs(values) ** 2 / variances
    together = satterthwaite_pvalue(statistics.sum(axis=1), count, overlaps.sum(axis=(1, 2)), df)
    own = overlaps.diagonal(axis1=1, axis2=2)
    singly = count * satterthwaite_pvalue(statistics, 1, own, df).min(axis=1)
    return np.minimum(2 * np.minimum(together, singly), 1)
