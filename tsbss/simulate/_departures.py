"""Mixtures that depart from the stationary model: outliers, changing variances, drifting mixing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import Seed, check_choice, check_integer, check_number
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.drift import Drift
from tsbss.simulate._mixtures import Mixture, block_deviations, mixture
from tsbss.simulate._processes import Process


@dataclass(frozen=True, eq=False, repr=False)
class ContaminatedMixture(Mixture):
    """A mixture in whose x the rows `outliers` are spoiled; the sources are the clean ones."""

    outliers: Indices

    def __repr__(self) -> str:
        return f"{super().__repr__()}, with {len(self.outliers):,} .outliers"


@dataclass(frozen=True, eq=False, repr=False)
class DriftingMixture(Mixture):
    """A mixture with x_t = mixing_at(t) @ sources_t; `mixing` is the mean over time or a cycle."""

    rates: Array
    frequency: float | None

    def mixing_at(self, t: ArrayLike) -> Array:
        """The mixing matrix at row t, or a stack for a sequence of rows."""
        weights = _weights(len(self.x), self.frequency, np.ravel(t))
        changes = self.rates.reshape(len(weights), *self.rates.shape[-2:]) @ self.mixing
        stack = self.mixing + np.tensordot(weights.T, changes, 1)
        return stack.reshape(np.shape(t) + self.mixing.shape)

    def __repr__(self) -> str:
        return f"{super().__repr__()}, drifting as .mixing_at(t)"


def with_outliers(
    sample: Mixture,
    fraction: float = 0.05,
    *,
    size: float = 50.0,
    pattern: str = "scattered",
    rng: Seed = None,
) -> ContaminatedMixture:
    """Add gross errors to some rows of a mixture, chosen at random.

    Parameters
    ----------
    sample : Mixture
    fraction : float
        The share of the rows that are spoiled.
    size : float
        The standard deviation of an error, in standard deviations of its channel.
    pattern : {"scattered", "shifted"}
        Independent normal errors in every channel; or the same error each time, of exactly that
        size and with a random sign for each channel, which puts the outliers in one cluster.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from tsbss.simulate import IID, mixture
    >>> len(with_outliers(mixture([IID(), IID()], n=1000, rng=1), 0.05, rng=2).outliers)
    50
    """
    if not isinstance(sample, Mixture):
        raise TypeError(f"sample must be a result of mixture(); got {type(sample).__name__}.")
    check_number("fraction", fraction, 0, 1, closed=True)
    check_number("size", size, 0, np.inf)
    check_choice("pattern", pattern, ("scattered", "shifted"))
    rng, x, (n, p) = np.random.default_rng(rng), sample.x.copy(), sample.x.shape
    rows = np.sort(rng.choice(n, round(fraction * n), replace=False))
    errors = (
        rng.standard_normal((len(rows), p)) if pattern == "scattered" else rng.choice([-1, 1], p)
    )
    x[rows] += size * x.std(axis=0) * errors
    return ContaminatedMixture(x, sample.sources, sample.mixing, rows)


def block_mixture(
    sources: Sequence[Process],
    n: int,
    *,
    variances: ArrayLike | None = None,
    mixing: ArrayLike | None = None,
    rng: Seed = None,
) -> Mixture:
    """As `mixture`, with sources whose variances change between blocks of equal length.

    Parameters
    ----------
    sources : sequence of processes
    n : int
    variances : array, optional
        A row for each block and a column for each source. By default 12 blocks, with independent
        variances whose logarithms are standard normal. Each source is scaled to average 1.
    mixing : array, optional
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from tsbss.simulate import IID
    >>> z = block_mixture([IID(), IID()], n=20_000, variances=[[1, 1], [3, 1]], rng=1).sources
    >>> z[:10_000].var(axis=0).round(1)
    array([0.5, 1. ])
    """
    rng = np.random.default_rng(rng)
    plain = mixture(sources, n, mixing=mixing, rng=rng)
    k = len(sources)
    levels = (
        rng.lognormal(size=(min(12, n), k)) if variances is None else np.array(variances, float)
    )
    is_table = levels.ndim == 2 and levels.shape[1] == k and 0 < len(levels) <= n
    if not (is_table and np.isfinite(levels).all() and levels.min() >= 0 and levels.any(0).all()):
        raise ValueError(
            f"variances must have a row for each block and a column for each of the {k} sources, "
            f"finite, not negative, and for no source all 0; got {variances!r}."
        )
    z = plain.sources * block_deviations(levels, n)
    return Mixture(z @ plain.mixing.T, z, plain.mixing)


def drifting_mixture(
    sources: Sequence[Process],
    n: int,
    *,
    rates: ArrayLike | None = None,
    frequency: float | None = None,
    mixing: ArrayLike | None = None,
    rng: Seed = None,
) -> DriftingMixture:
    """As `mixture`, with a mixing matrix that changes over the rows t = 0, ..., n - 1.

    It is (I + (t - middle) E) A, or with a frequency f, (I + cos(2π f t) E_c + sin(2π f t) E_s) A.

    Parameters
    ----------
    sources : sequence of processes
    n : int
    rates : array, optional
        E, p x p; or E_c and E_s, 2 x p x p. By default they are random, and such that in the
        sources' coordinates each term reaches the spectral norm 0.5.
    frequency : float, optional
        In cycles per row, below 0.5.
    mixing : array, optional
        A.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> from tsbss.simulate import IID
    >>> rates, mixing = [[0, 0.01], [0, 0]], [[1, 0], [0, 1]]
    >>> drifting_mixture([IID(), IID()], n=101, rates=rates, mixing=mixing).mixing_at(100)
    array([[1. , 0.5],
           [0. , 1. ]])
    """
    if frequency is not None:
        check_number("frequency, in cycles per row,", frequency, 0, 0.5)
    rng = np.random.default_rng(rng)
    plain = mixture(sources, check_integer("n", n, 2), mixing=mixing, rng=rng)
    weights, (p, k) = _weights(n, frequency, np.arange(n)), plain.mixing.shape
    shape = (p, p) if frequency is None else (2, p, p)
    if rates is None:
        turns = rng.standard_normal((len(weights), k, k))
        turns *= 0.5 / np.linalg.norm(turns, ord=2, axis=(1, 2), keepdims=True)
        rates = (plain.mixing @ turns @ np.linalg.pinv(plain.mixing)).reshape(shape)
        rates = rates / (weights.max() if frequency is None else 1)
    rates = np.array(rates, dtype=float)
    if rates.shape != shape or not np.isfinite(rates).all():
        raise ValueError(f"rates must be finite and of shape {shape}; got shape {rates.shape}.")
    changes = weights[:, :, None] * (plain.x @ rates.reshape(-1, p, p).mT)
    return DriftingMixture(plain.x + changes.sum(0), plain.sources, plain.mixing, rates, frequency)


def _weights(n: int, frequency: float | None, times: Array) -> Array:
    """What multiplies each matrix of rates."""
    drift = Drift(n, frequency)
    return drift.basis(times)[1:] * (drift.middle if frequency is None else 1)
