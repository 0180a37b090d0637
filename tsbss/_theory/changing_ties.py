"""Tests of a tie for sources that change from block to block, or that hold outliers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.moments import by_channel, centre_groups
from tsbss._numerics.products import block_sums
from tsbss._numerics.signs import spatial_signs, standardise
from tsbss._theory.autocorrelations import long_autocorrelations, product_covariances
from tsbss._theory.f_laws import satterthwaite_pvalue
from tsbss._theory.second_order import SecondOrder


@dataclass(frozen=True, eq=False)
class SignTies:
    """SOBI's test, on the sources' spatial signs."""

    lags: Indices

    def __call__(self, sources: Sample) -> Array:
        signs = _signs(sources, sources.edges[[0, -1]])
        return SecondOrder(self.lags).tie_pvalues(Sample.centring(signs.T, sources.edges))


@dataclass(frozen=True, eq=False)
class BlockTies:
    """Test that a pair's 2 x 2 moments are multiples of the identity in every block, at every lag.

    The squared distance from that is the same for every rotation of the pair. Each block is cut
    into a few pieces, whose spread gives the block's own variance once the sources' memory is
    allowed for. The null law is matched to an F in two moments, which errs toward a tie.
    """

    cuts: Indices
    lags: Indices
    subjects: Indices
    robust: bool

    def __call__(self, sources: Sample) -> Array:
        if self.robust:
            rows = _signs(sources, self.subjects)
        else:
            rows = centre_groups(by_channel(sources.values), self.subjects)
            rows /= rows.std(axis=1, keepdims=True)
        joints, m = np.union1d(sources.edges, self.cuts), max(4, 24 // (len(self.cuts) - 1))
        distance, trace, square = np.zeros((3, sources.p, sources.p))
        rho = long_autocorrelations(rows, np.diff(self.cuts).max())
        for start, stop in pairwise(self.cuts):
            sums = block_sums(
                rows, joints, self.lags, start + np.arange(m + 1) * (stop - start) // m
            )
            own = sums.diagonal(axis1=2, axis2=3)
            pieces = np.concatenate([(own[..., None] - own[..., None, :]) / 2, sums], axis=1).T
            pieces = pieces / (stop - start)
            distance += (pieces.sum(axis=3) ** 2).sum(axis=2)
            pieces -= pieces.mean(axis=3, keepdims=True)
            inner = pieces.mT @ pieces * (m / (m - 1))
            inner *= _understatement(rho[:, : stop - start], m)[:, :, None, None]
            trace += np.trace(inner, axis1=2, axis2=3)
            square += (inner**2).sum(axis=(2, 3))
        pvalues = satterthwaite_pvalue(distance, trace, square, m - 1)
        np.fill_diagonal(pvalues, 1)
        return pvalues


def _understatement(rho: Array, m: int) -> Array:
    """For each pair, the variance of a block's sum of products over what its m pieces suggest.

    The pieces of a persistent series are alike, so their spread is too small. `rho` is as long as
    the block.
    """
    whole, piece = (product_covariances(rho, rho.shape[1] / parts) for parts in (1, m))
    return np.maximum((m - 1) * whole / np.maximum(m * m * piece - whole, 1e-150), 1)


def _signs(sources: Sample, subjects: Indices) -> Array:
    """The robust shape of separated sources is diagonal, so standardising only rescales them."""
    rows = by_channel(sources.values)
    centred = np.hstack(
        [r - np.median(r, axis=1)[:, None] for r in np.hsplit(rows, subjects[1:-1])]
    )
    scales = np.median(np.abs(centred), axis=1, keepdims=True)
    centred /= np.where(scales > 0, scales, 1)
    try:
        fitted = standardise(centred, subjects, shape=True, tol=1e-4, max_iter=50)
    except ValueError:  # counts and binary channels may have no shape, and the scales then serve
        fitted = standardise(centred, subjects, shape=False, tol=1e-4, max_iter=50)
    return spatial_signs(fitted.residuals)
