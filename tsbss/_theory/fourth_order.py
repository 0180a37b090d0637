"""The asymptotics of gFOBI, gJADE and PVC.

Each method is built from matrices whose entry [a, b] is a moment of u_a u_b with two factors of v,
where u holds the sources at one time and v at another. Among the true sources only two patterns of
covariances or cumulants differ from 0:

    D[a, c], of u_a² with v_c²,        X[a, b], of u_a u_b with v_a v_b.

That holds for independent sources, and also for sources that share their volatility but whose signs
can be flipped one by one. Each method's pairwise equations T_ab = 0 are linearised around this.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.fourth_moments import cumulant_matrices, energy_matrices, squared_covariances
from tsbss._numerics.fourth_products import cross_block_sums
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.moments import by_channel
from tsbss._theory.equations import orthogonal_influence
from tsbss._theory.isotropy import isotropy_pvalues
from tsbss._theory.lagged_pairs import LaggedPairs, at_each_lag


@dataclass(frozen=True)
class _PairwiseEquations(ABC):
    lags: Indices

    @abstractmethod
    def equations(self, sources: Sample, cuts: Indices) -> tuple[Array, Array]:
        """What each block adds to T, and T's slopes."""

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        return orthogonal_influence(sources, cuts, *self.equations(sources, cuts))


class GeneralizedFOBI(_PairwiseEquations):
    """T_ab = Σ_k (B_aa - B_bb) B_ab, with B the mean of ‖v‖² u u', and v k steps before u."""

    def equations(self, sources: Sample, cuts: Indices) -> tuple[Array, Array]:
        weights, slopes = np.zeros((sources.p, sources.n)), np.zeros((sources.p, sources.p))
        for pairs in at_each_lag(sources, -self.lags, cuts):
            squares, products = pairs.covariances()
            diagonal = squares.sum(axis=1)
            weights[:, pairs.places] += np.outer(diagonal / pairs.n, (pairs.v**2).sum(axis=0))
            weights -= diagonal[:, None] * sources.p / sources.n
            slopes += (diagonal[:, None] - diagonal) * (diagonal + 2 * products)
        half = _weighted_product_sums(sources, weights, cuts)
        rows = by_channel(sources.values)
        return half - half.mT, _observed(slopes, energy_matrices(rows, sources.edges, -self.lags))

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that every B is a multiple of the identity in the plane of the two sources."""
        return isotropy_pvalues(sources, -self.lags, cumulants=False)


class GeneralizedJADE(_PairwiseEquations):
    """T_ab = Σ (C_aa - C_bb) C_ab, over the cumulant matrices C of each lag and each v_i v_j."""

    def equations(self, sources: Sample, cuts: Indices) -> tuple[Array, Array]:
        p = sources.p
        weights, slopes = np.zeros((p, sources.n)), np.zeros((p, p))
        half = np.zeros((len(cuts) - 1, p, p))
        for pairs in at_each_lag(sources, self.lags, cuts):
            u, v = pairs.u, pairs.v
            rho = np.vecdot(u, v) / pairs.n
            squares, products = pairs.covariances()
            squares -= np.diag(2 * rho**2)
            products -= np.outer(rho, rho) - np.diag(rho**2)
            lagged = pairs.block_means(u, v)
            # The matrices for v_c², ...
            weights[:, pairs.places] += squares @ v**2 / pairs.n
            weights -= squares.sum(axis=1, keepdims=True) / sources.n
            half -= 2 * (squares.diagonal() * rho)[:, None] * lagged + 2 * squares * rho * lagged.mT
            # ... and those for v_a v_b.
            half += 2 * products * (_square_with_product(pairs) - 2 * rho[:, None] * lagged.mT)
            slopes += _slopes(squares, products, sign=-1)
        half += _weighted_product_sums(sources, weights, cuts)
        rows = by_channel(sources.values)
        return half - half.mT, _observed(slopes, cumulant_matrices(rows, sources.edges, self.lags))

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that turning two sources leaves their cumulants as they are.

        For independent sources that means that both have the cumulants of a Gaussian process, 0.
        """
        return isotropy_pvalues(sources, self.lags, cumulants=True)


class PrincipalVolatility(_PairwiseEquations):
    """T_ab = ±(Σ G²)_ab, over the covariances G of u u' with each v_i v_j; + above the diagonal."""

    def equations(self, sources: Sample, cuts: Indices) -> tuple[Array, Array]:
        p = sources.p
        weights, slopes = np.zeros((p, sources.n)), np.zeros((p, p))
        half = np.zeros((len(cuts) - 1, p, p))
        for pairs in at_each_lag(sources, self.lags, cuts):
            u, v = pairs.u, pairs.v
            squares, products = pairs.covariances()
            weights[:, pairs.places] += squares @ _centred(v**2) / pairs.n
            # The matrices for v_a v_c enter through their entries [c, b]; c = b has its own form.
            through_others = pairs.block_means(v * (products @ (u * v)), u)
            through_others -= products * pairs.block_means(v, u**2 * v)
            half += 2 * (through_others + products * _square_with_product(pairs).mT)
            inner = products @ products
            slopes += _slopes(squares, products, sign=1)
            slopes += 2 * (inner + inner.diagonal() - products**2)
        half += _weighted_product_sums(sources, weights, cuts)
        signs = np.sign(np.arange(p) - np.arange(p)[:, None])
        return signs * (half + half.mT), signs * slopes

    def tie_pvalues(self, sources: Sample) -> Array:
        """Test that two eigenvalues of Σ G² are equal, which no choice of axes can change.

        Their square roots are compared, whose errors do not grow with their size. Within the plane
        the matrix can leave a tie in two directions, hence the two degrees of freedom.
        """
        from scipy.special import fdtrc

        rows, cuts = by_channel(sources.values), block_cuts(sources.n, sources.p**2)
        # The part of each eigenvalue that D and X make up, and what each time point adds to it.
        # Where sampling noise in the other patterns makes up the rest, its error is no larger.
        parts, errors = np.full(sources.p, 1e-150), np.zeros_like(rows)
        for pairs in at_each_lag(sources, self.lags, cuts):
            u, v = pairs.u, pairs.v
            squares, products = pairs.covariances()
            change = _centred(u**2) * (squares @ _centred(v**2)) + 2 * u * v * (products @ (u * v))
            errors[:, pairs.places] += 2 * _centred(change) / pairs.n
            terms = squares**2 + 2 * products**2  # each grows with two variances
            errors -= 2 * (terms + np.diag(terms.sum(axis=1))) @ (rows**2 - 1) / sources.n
            parts += terms.sum(axis=1)
        values, vectors = np.linalg.eigh(squared_covariances(rows, sources.edges, self.lags))
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        sizes = root.diagonal()
        block_sums = np.add.reduceat(errors, cuts[:-1], axis=1).T / (2 * np.sqrt(parts))
        draws = long_run_draws(block_sums, cuts)
        covariance = draws.T @ draws / len(draws)
        variances = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
        gaps = (sizes[:, None] - sizes) ** 2 + 4 * root**2
        return fdtrc(2, len(draws), gaps / (2 * np.maximum(variances, 1e-150)))


def _centred(series: Array) -> Array:
    return series - series.mean(axis=1, keepdims=True)


def _weighted_product_sums(sources: Sample, weights: Array, cuts: Indices) -> Array:
    """Block sums of z_a z_b weights_a, with what estimating the means of z_a and z_b adds."""
    rows = by_channel(sources.values)
    sums = cross_block_sums(_centred(rows * weights), rows, cuts)
    totals = np.add.reduceat(rows, cuts[:-1], axis=1).T
    return sums - totals[:, :, None] * (weights @ rows.T / sources.n)


def _square_with_product(pairs: LaggedPairs) -> Array:
    """What each block adds to the covariance of u_a² with v_a v_b."""
    return pairs.block_means(_centred(_centred(pairs.u**2) * pairs.v), pairs.v)


def _observed(slopes: Array, matrices: Array) -> Array:
    """The slopes, shifted so that each pair's sum is the exact derivative along a rotation.

    Sampling noise in D is squared, and so makes the slopes too steep and the intervals too short.
    In the exact derivative the noise off the diagonal cancels it.
    """
    diagonals = matrices.diagonal(axis1=1, axis2=2)
    inner = diagonals.T @ diagonals
    spread = inner.diagonal()[:, None] + inner.diagonal() - 2 * inner
    exact = 4 * np.einsum("kab,kab->ab", matrices, matrices) - spread
    return slopes + (exact - slopes - slopes.T) / 2


def _slopes(squares: Array, products: Array, sign: int) -> Array:
    """The derivative of Σ (M_aa + sign M_bb) M_ab when source b is added to source a.

    The sum is over one lag's matrices M, for all v_i v_j; `squares` is D and `products` is X.
    """
    inner, own = squares @ squares.T, squares.diagonal()
    mixed = own[:, None] + squares + 2 * products + sign * (own + squares.T)
    return inner + sign * inner.diagonal() + 2 * products * mixed
