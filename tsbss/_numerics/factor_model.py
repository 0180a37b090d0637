"""The common factors of a correlation matrix: their number, loadings and rotation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.orthogonal import Evaluation, SumOverRows, maximize
from tsbss._numerics.threads import one_blas_thread
from tsbss._numerics.whitening import Whitening

_LEAST_NOISE = 1e-5


class Factors(NamedTuple):
    """A model L L' + diag(uniquenesses) of a correlation matrix."""

    loadings: Array
    uniquenesses: Array
    discrepancy: float
    """Twice the log likelihood of one observation that is lost against a free matrix."""
    converged: bool
    n_iter: int


def independent_channels(whitening: Whitening) -> tuple[Indices, Array]:
    """As many channels as the rank, earlier ones preferred, and a root of their correlations."""
    from scipy.linalg import qr

    root = whitening.inverse / np.where(whitening.scales > 0, whitening.scales, np.inf)[:, None]
    pivots = qr(root.T * np.linspace(1, 0.99, len(root)), mode="r", pivoting=True)[1]
    kept = np.sort(pivots[: root.shape[1]])
    return kept, root[kept]


def most_factors(p: int) -> int:
    """Beyond this, the model has more parameters than the covariance matrix has entries."""
    return int((2 * p + 1 - math.sqrt(8 * p + 1)) / 2)


def common_factors(root: Array, k: int, tol: float, max_iter: int) -> Factors:
    """Maximum likelihood for the correlation matrix R = root @ root.T.

    Given the uniquenesses Ψ, the best loadings come from the k leading eigenvectors of Ψ^-½ R Ψ^-½,
    whose other eigenvalues ought to be 1. So quasi-Newton steps need search only over Ψ.
    """
    from scipy.optimize import fmin_l_bfgs_b

    inverse = np.linalg.inv(root)
    unexplained = 1 / (inverse**2).sum(axis=0)  # by the other channels: the unit of the search
    scaled = inverse * np.sqrt(unexplained)

    def spectrum(logs: Array) -> tuple[Array, Array]:
        _, singular, vectors = np.linalg.svd(scaled * np.exp(logs / 2))
        return singular**-2.0, vectors

    def discrepancy(logs: Array) -> tuple[float, Array]:
        values, vectors = spectrum(logs)
        values[-k:] = np.minimum(values[-k:], 1)
        return (values - 1 - np.log(values)).sum(), (1 - values) @ vectors**2

    with one_blas_thread():
        logs, least, report = fmin_l_bfgs_b(
            discrepancy,
            np.full(len(root), math.log(1 - k / (2 * len(root)))),
            bounds=[(math.log(_LEAST_NOISE), -math.log(share)) for share in unexplained],
            factr=tol / 100 / np.finfo(float).eps,
            pgtol=tol,
            maxiter=max_iter,
        )
    values, vectors = (part[: -k - 1 : -1] for part in spectrum(logs))
    uniquenesses = unexplained * np.exp(logs)
    loadings = vectors.T * np.sqrt(np.outer(uniquenesses, np.maximum(values - 1, 0)))
    return Factors(loadings, uniquenesses, least, report["nit"] < max_iter, report["nit"])


@dataclass(frozen=True)
class Orthomax(SumOverRows):
    """Σ l⁴ - weight (Σ l²)² / p for each factor: varimax at weight 1, and quartimax at 0."""

    loadings: Array
    weight: float

    def rotated(self) -> Array:
        start = np.eye(self.loadings.shape[1])
        return self.loadings @ maximize(self, start, tol=1e-9, max_iter=10_000).filters.T

    def shares(self, filters: Array) -> Array:
        squares = (filters @ self.loadings.T) ** 2
        return np.vecdot(squares, squares - self.weight * squares.mean(axis=1, keepdims=True))

    def evaluate(self, rotation: Array) -> Evaluation:
        rows = rotation @ self.loadings.T
        excess = rows**2 - self.weight * (rows**2).mean(axis=1, keepdims=True)
        return Evaluation(self.shares(rotation), 4 * (rows * excess) @ rows.T)


def count_factors(root: Array, n: int, max_iter: int) -> int:
    """Add factors for as long as BIC falls."""
    p, previous = len(root), math.inf
    for k in range(1, most_factors(p) + 1):
        price = math.log(n) * (p - k + 1)
        if previous < price:  # not even a perfect fit would pay for this factor
            return k - 1
        deviance = n * common_factors(root, k, 0.01 / n, max_iter).discrepancy
        if previous - deviance < price:
            return k - 1
        previous = deviance
    return most_factors(p)
