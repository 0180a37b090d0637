"""Whitening that does not depend on the channels' units and finds the numerical rank."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled_tuple

_EPSILON = np.finfo(float).eps

# Limits on the eigenvalues of the correlation matrix, relative to the largest.
_NUMERICALLY_ZERO = 3e-14
_POSSIBLY_ROUNDING = 1e-5

_HARMLESS_WHEN_SQUARED = 1e4
_WIDEST_BY_LOOPS = 400


class Whitening(NamedTuple):
    """A map to r uncorrelated series of unit variance, and back."""

    matrix: Array
    """r x p: the white series is (x - mean) @ matrix.T."""
    inverse: Array
    """p x r."""
    scales: Array
    """The channels' standard deviations; 0 for a constant channel."""
    relations: Array
    """One row for each linear combination of the standardised channels that is constant."""
    condition: float
    """The condition number of what was inverted; if it is small, only an upper bound."""


def whitening_from(covariance: Array, mean: Array, raw_rows: Callable[[], Array]) -> Whitening:
    """Whiten by Cholesky's factor; near a singularity, by the eigenvectors that do vary.

    A direction counts as constant if it holds no more than the rounding error with which the data
    were stored. `raw_rows` gives some uncentred rows from which to judge that, if the need arises.
    """
    if covariance.dtype.kind == "f" and len(mean) <= _WIDEST_BY_LOOPS:
        matrix, inverse, scales, condition = _cholesky_whitening(covariance, mean)
        if condition < 1 / _POSSIBLY_ROUNDING:
            return Whitening(matrix, inverse, scales, matrix[:0], condition)
    scales = np.sqrt(covariance.diagonal().real)
    if not math.isfinite(sum((covariance.diagonal().real).tolist())):
        raise ValueError("x holds values too large to square; divide it by a constant.")
    varies = scales > 2 * _EPSILON * np.abs(mean)
    scales *= varies
    weights = varies / (scales + ~varies)
    values, vectors = np.linalg.eigh(covariance * weights * weights[:, None])
    relations = vectors[:0]
    if values[0] <= _POSSIBLY_ROUNDING * values[-1]:
        rows, parts = raw_rows(), (np.real, np.imag)[: 1 + np.iscomplexobj(mean)]
        stored = sum(_rounding_variance(part(rows), part(mean)) for part in parts)
        rounding = (stored * weights**2) @ np.abs(vectors) ** 2
        floor = np.clip(3 * rounding, _NUMERICALLY_ZERO * values[-1], _POSSIBLY_ROUNDING)
        real = values > floor
        relations = vectors[:, ~real].conj().T * varies
        values, vectors = values[real], vectors[:, real]
    roots = np.sqrt(values)
    condition = values[-1] / values[0] if len(values) else 1.0
    matrix, inverse = (vectors.conj() / roots).T * weights, vectors * roots * scales[:, None]
    return Whitening(matrix, inverse, scales, relations, condition)


@compiled_tuple
def _cholesky_whitening(covariance: Array, mean: Array) -> tuple[Array, Array, Array, float]:
    """L⁻¹, L, the scales, and a bound on the condition number of the correlation matrix."""
    p, trace = len(mean), 0.0
    matrix, root, scales = np.zeros((p, p)), np.zeros((p, p)), np.zeros(p)
    for i in range(p):
        scales[i], matrix[i, i] = math.sqrt(covariance[i, i]), 1.0
        for j in range(i + 1):
            rest = covariance[i, j]
            for m in range(j):
                rest -= root[i, m] * root[j, m]
            if j == i and not (rest > 0 and scales[i] > 2 * _EPSILON * abs(mean[i])):
                return matrix, root, scales, np.inf
            root[i, j] = rest / root[j, j] if j < i else math.sqrt(rest)
            for m in range(j + 1 if j < i else 0):
                matrix[i, m] -= root[i, j] * matrix[j, m]
        for m in range(i + 1):
            matrix[i, m] /= root[i, i]
            trace += (matrix[i, m] * scales[m]) ** 2
    return matrix, root, scales, p * trace


def right_inverse(rows: Array) -> Array:
    """The pseudo-inverse of a wide matrix; by Cholesky's factor, if that loses few digits."""
    if rows.dtype.kind == "f" and len(rows) <= _WIDEST_BY_LOOPS:
        root, _, _, condition = _cholesky_whitening(rows.dot(rows.T), np.zeros(len(rows)))
        if condition < _HARMLESS_WHEN_SQUARED:
            return root.dot(rows).T.dot(root)
    return np.linalg.pinv(rows)


def principal_part(whitening: Whitening, k: int) -> Whitening:
    """Keep the k principal components of the covariance matrix, inverse @ inverse.T."""
    axes = np.linalg.svd(whitening.inverse, full_matrices=False).Vh[:k]
    matrix, inverse = axes @ whitening.matrix, whitening.inverse @ axes.conj().T
    return whitening._replace(matrix=matrix, inverse=inverse)


def shortest_rows(whitening: Whitening) -> Array:
    """The whitening matrix with no weight, in the channels' own units, on what never varies."""
    if len(whitening.matrix) == len(whitening.inverse):
        return whitening.matrix
    span = np.linalg.qr(whitening.inverse).Q
    return whitening.matrix @ span @ span.T


def refined(whitening: Whitening, covariance: Array) -> tuple[Whitening, Array]:
    """Correct a whitening whose output has this covariance; also return the correction."""
    root = np.linalg.cholesky(covariance)
    correction = np.linalg.inv(root)
    matrix, inverse = correction @ whitening.matrix, whitening.inverse @ root
    return whitening._replace(matrix=matrix, inverse=inverse), correction


def _rounding_variance(rows: Array, mean: Array) -> Array:
    """Per channel, step² / 12 for the coarsest grid on which all these rows lie.

    The grids are double and single precision, and fixed numbers of decimals or of digits.
    """
    size = np.maximum(np.abs(rows), np.finfo(float).tiny)
    binary = 2.0 ** np.floor(np.log2(size))
    decimal = 10.0 ** np.floor(np.log10(size))
    fractions = 10.0 ** -np.arange(10)[:, None, None]
    steps = np.concatenate(
        [
            [binary * _EPSILON, binary * np.finfo(np.float32).eps],
            fractions * np.ones_like(size),
            fractions[2:] * decimal,
        ]
    )
    slack = 16 * _EPSILON * (size + np.abs(mean))
    on_grid = (np.abs(rows - steps * np.round(rows / steps)) <= slack).all(axis=1)
    variances = (steps**2).mean(axis=1) / 12
    # Whole numbers in the thousands may be rounded; whole numbers 0 and 1 are what they are.
    plausible = variances < _POSSIBLY_ROUNDING * rows.var(axis=0)
    return (variances * on_grid * plausible).max(axis=0)
