"""The asymptotics of methods that diagonalise autocovariance matrices.

Write λ_ki for the lag-k autocorrelation of source i, and S_k for the sample autocovariance matrix
of the true sources. Each method solves Σ_k d_kij (Ŝ_k)_ij = 0 for contrasts d of its own, so that

    E_ii = -((S_0)_ii - 1) / 2
    E_ij = Σ_k d_kij ((S_k)_ij - λ_ki (S_0)_ij) / Σ_k d_kij (λ_ki - λ_kj)
"""

from dataclasses import dataclass, replace

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.spectra import frequencies
from tsbss._theory.autocorrelations import (
    autocorrelation_draws,
    autocorrelation_influence,
    variance_inflation,
)
from tsbss._theory.errors import PairwiseError
from tsbss._theory.f_laws import satterthwaite_pvalue

_FLATTEST = 0.01  # of the limiting curvature; rotating noise need not have reached a maximum


@dataclass(frozen=True)
class SecondOrder:
    """The theory of AMUSE and SOBI, and of aSOBI, which maximises Σ |λ|^power."""

    lags: Indices
    deflation: bool = False
    power: float = 2.0

    @property
    def lags_from_zero(self) -> Indices:
        return np.concatenate(([0], self.lags))

    def contrasts(self, autocorrelations: Array) -> Array:
        """d, K x p x p, from the K x p autocorrelations."""
        slopes = np.sign(autocorrelations) * np.abs(autocorrelations) ** (self.power - 1)
        own, other = slopes[:, :, None], slopes[:, None, :]
        if self.deflation:  # the source that is found first settles the pair alone
            return np.triu(own + 0 * other) - np.tril(other + 0 * own)
        return own - other

    def weights(self, autocorrelations: Array) -> Array:
        """w, (K + 1) x p x p, such that E_ij = Σ_k w_kij (S_k)_ij over `lags_from_zero`."""
        own, other = autocorrelations[:, :, None], autocorrelations[:, None, :]
        contrasts = self.contrasts(autocorrelations)
        slopes = (contrasts * (own - other)).sum(axis=0)
        lagged = contrasts / np.where(slopes == 0, np.inf, slopes)
        weights = np.concatenate((-(lagged * own).sum(axis=0, keepdims=True), lagged))
        np.fill_diagonal(weights[0], -0.5)
        return weights

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        influence = self.limiting_influence(sources, cuts)
        passed, slopes, flattening = self.off_diagonal_terms(sources, cuts)
        curvature = np.where(slopes > 0, slopes - flattening, np.inf)
        for some in chunks(len(influence), sources.p**2):
            turns = (influence[some] - influence[some].mT) / 2
            influence[some] += (passed[some] + turns * flattening) / curvature
        return influence

    def off_diagonal_terms(self, sources: Sample, cuts: Indices) -> tuple[Array, Array, Array]:
        """The sample's matrices are not quite diagonal, which matters with few rows per lag.

        Returns what each block adds to the equations through the error of the contrasts, the
        equations' slopes in the angles for diagonal matrices, and how much less these really are.
        """
        stack = sources.autocovariances(self.lags)
        rho = stack.diagonal(axis1=1, axis2=2)
        bends = (self.power - 1) * np.maximum(np.abs(rho), sources.n**-0.5) ** (self.power - 2)
        moves = np.triu(np.ones(stack.shape[1:]), 1) if self.deflation else 1 - np.eye(sources.p)
        pulls = bends[:, :, None] * stack * moves  # [k, i, j]: the equation's derivative in λ_ki
        changes = autocorrelation_influence(sources, self.lags, cuts)
        passed = (changes.transpose(2, 0, 1) @ pulls.swapaxes(0, 1)).swapaxes(0, 1)
        slopes = (self.contrasts(rho) * (rho[:, :, None] - rho[:, None, :])).sum(axis=0)
        flattening = 2 * ((pulls + pulls.mT) * stack).sum(axis=0)
        return passed - passed.mT, slopes, np.minimum(flattening, (1 - _FLATTEST) * slopes)

    def limiting_influence(self, sources: Sample, cuts: Indices) -> Array:
        """`block_influence` where the matrices are diagonal."""
        lags, rows = self.lags_from_zero, moments.by_channel(sources.values)
        weights = self.weights(sources.own_autocovariances(self.lags))
        weights /= moments.divisors(sources.edges, lags)[:, None, None]
        return products.weighted_block_sums(rows, sources.edges, lags, cuts, weights)

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that two sources have the same autocorrelations at these lags.

        Then their 2 x 2 autocovariance matrices are multiples of the identity. The squared distance
        from that is the same for every rotation of the pair, so it does not matter that the fit
        chose the most flattering one. Its null law is a weighted sum of chi-squares, matched in two
        moments from the long-run covariance V_i of each source's sample autocorrelations.
        """
        stack = sources.autocovariances(self.lags_from_zero)
        rho = stack[1:].diagonal(axis1=1, axis2=2)
        distance = _distances_from_ties(stack) / variance_inflation(rho, sources.n)

        draws = autocorrelation_draws(sources, self.lags).T  # source x lag x draw
        covariances = (draws @ draws.mT / draws.shape[2]).reshape(sources.p, -1)
        traces, inner = (draws**2).sum(axis=1).mean(axis=1), covariances @ covariances.T
        # The gap and the cross term each have the covariance (V_i + V_j) / 4, from the same draws.
        trace = (traces[:, None] + traces) / 2
        square = (inner.diagonal()[:, None] + inner.diagonal() + 2 * inner) / 8
        return satterthwaite_pvalue(distance, trace, square, draws.shape[2] / 2)

    def gaussian_error(self, autocorrelations: Array, spectra: Array, n: float) -> PairwiseError:
        """The covariance of E at length n, for Gaussian sources with these p x N spectra.

        With a(ω) = Σ_k w_kij cos kω, n var E_ij is the mean of a² f_i f_j over the frequencies.
        Whitening forces E_ji = -(S_0)_ij - E_ij, whose response is therefore -1 - a.
        """
        weights = self.weights(autocorrelations)
        p, n_frequencies = spectra.shape
        variance, mirrored = np.zeros((p, p)), np.zeros((p, p))
        for band in chunks(n_frequencies, p + len(weights)):
            cosines = np.cos(np.outer(self.lags_from_zero, frequencies(n_frequencies)[band]))
            for i in range(p):
                response = weights[:, i].T @ cosines
                weighted = response * spectra[:, band] * spectra[i, band]
                variance[i] += np.vecdot(weighted, response)
                mirrored[i] -= weighted.sum(axis=1)
        mirrored -= variance
        variance[np.diag_indices(p)] *= 2  # a square has twice the variance of a product
        count = n * n_frequencies
        return PairwiseError(variance / count, mirrored / count, np.zeros((p, p)))

    def dependent_shocks_error(
        self, autocorrelations: Array, impulse_responses: Array, cumulants: Array, n: float
    ) -> PairwiseError:
        """What innovations with dependent squares add to the error of independent sources.

        `cumulants[i, j]` is E e_i² e_j² - 1, with a zero diagonal. The product e_ti e_tj enters
        (S_k)_ij with the weight G_kij, the symmetrised lag-k product of the L x p impulse
        responses, and so it enters E_ij with the weight Σ_k w_kij G_kij.
        """
        whole = np.array([0, len(impulse_responses)])
        overlaps = moments.pair_sums(impulse_responses, whole, self.lags_from_zero)
        gains = (self.weights(autocorrelations) * overlaps).sum(axis=0)
        share = cumulants / n
        return PairwiseError(share * gains**2, share * gains * gains.T, share / 4)

    def linear_error(
        self, autocorrelations: Array, spectra: Array, excess_kurtoses: Array, n: float
    ) -> PairwiseError:
        """As `gaussian_error`, for independent innovations of any law: only the scales feel it."""
        error = self.gaussian_error(autocorrelations, spectra, n)
        return replace(error, variance=error.variance + np.diag(excess_kurtoses) / (4 * n))


def _distances_from_ties(stack: Array) -> Array:
    """Of each pair's lagged matrices from multiples of the identity, once the pair is white.

    Lag 0 comes first. Methods such as WASOBI leave their sources correlated, tied ones most of all.
    """
    variances, lagged = stack[0].diagonal() + 1e-150, stack[1:]
    correlation = stack[0] / np.sqrt(np.outer(variances, variances)) * (1 - np.eye(len(variances)))
    own, room = lagged.diagonal(axis1=1, axis2=2), np.maximum(1 - correlation**2, 1e-12)
    half_gaps = (own[:, :, None] - own[:, None, :]) / 2
    crossed = lagged - correlation * (own[:, :, None] - half_gaps)
    return (half_gaps**2).sum(axis=0) / room + (crossed**2).sum(axis=0) / room**2
