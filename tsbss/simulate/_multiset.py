"""Several data sets whose sources depend on each other in groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.options import Seed, check_integer, check_number
from tsbss._core.saving import Saveable
from tsbss._core.summary import format_list
from tsbss._numerics.arrays import Array, Indices, nearest_orthogonal
from tsbss._numerics.joint_metrics import Structure, subspace_sizes
from tsbss.simulate._mixtures import mixing_matrices


@dataclass(frozen=True, eq=False, repr=False)
class MultisetMixture(Saveable):
    """Simulated data sets with the truth behind them: x[m] = sources[m] @ mixing[m].T."""

    x: list[Array]
    sources: list[Array]
    mixing: list[Array]
    subspaces: Indices
    """Subspaces by data sets: how many sources. Each set's sources come in this order."""

    def __repr__(self) -> str:
        return (
            f"Mixture of {len(self.subspaces)} subspaces in data sets of "
            f"{format_list(x.shape[1] for x in self.x)} channels, {len(self.x[0]):,} observations "
            "(.x, .sources, .mixing, .subspaces)"
        )


def multiset_mixture(
    subspaces: Structure,
    n: int,
    *,
    shape: float | Sequence[float] = 0.5,
    correlation: float | Sequence[float | ArrayLike] = 0.8,
    mixing: Sequence[ArrayLike] | None = None,
    rng: Seed = None,
) -> MultisetMixture:
    """Draw independent subspaces of sources with variance 1, and mix each data set's own.

    A subspace z with correlation matrix R has the density ∝ exp(-λ (z' R⁻¹ z)^shape), and is
    independent over time.

    Parameters
    ----------
    subspaces : list
        For each subspace, its number of sources in each data set: `[(1, 1, 1)] * 4` is IVA's model
        of three sets, and `[2, 2, 1]` is ISA's of one.
    n : int
        The number of observations.
    shape : float, or one for each subspace
        From 0.1 to 10: 1 is Gaussian, 0.5 is Laplace, and above 1 is flatter than Gaussian.
    correlation : float, or a float or matrix for each subspace
        A matrix is R, with its sources set by set. A number, from 0 to 0.999, is the share of each
        source's variance that comes from factors of its subspace, on which it loads at random. It
        bounds the correlations between sets; sources of one set are uncorrelated.
    mixing : list of arrays, optional
        For each set, channels by sources. By default they are square, with standard normal entries.
    rng : int or numpy.random.Generator, optional

    Examples
    --------
    >>> sample = multiset_mixture([(2, 1), (1, 1), (0, 2)], n=1000, rng=1)
    >>> [x.shape for x in sample.x]
    [(1000, 3), (1000, 4)]
    """
    entries = subspaces if isinstance(subspaces, list | tuple | np.ndarray) else []
    sizes = subspace_sizes(subspaces, max(map(np.size, entries), default=1))
    if not sizes.any(axis=0).all():
        raise ValueError(f"subspaces gives data set {sizes.sum(axis=0).argmin()} no source.")
    n, rng, drawn = check_integer("n", n), np.random.default_rng(rng), []
    shapes, links = _each("shape", shape, len(sizes)), _each("correlation", correlation, len(sizes))
    for own, beta, link in zip(sizes, shapes, links, strict=True):
        beta = check_number("shape", beta, 0.1, 10, closed=True)
        z = _correlation_root(link, own, rng) @ _spherical(own.sum(), n, beta, rng)
        drawn.append(np.split(z, own.cumsum()[:-1]))
    sources = [np.vstack(parts).T for parts in zip(*drawn, strict=True)]
    matrices = mixing_matrices(mixing, sizes.sum(axis=0).tolist(), "data set", rng)
    x = [s @ a.T for s, a in zip(sources, matrices, strict=True)]
    return MultisetMixture(x, sources, matrices, sizes)


def _each(name: str, value: object, count: int) -> list[object]:
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value] * count
    if len(values) != count:
        raise ValueError(
            f"{name} must be a number, or a list with an entry for each of the {count} subspaces; "
            f"got {len(values)} entries."
        )
    return values


def _spherical(d: int, n: int, shape: float, rng: np.random.Generator) -> Array:
    """A uniform direction times a radius r, where r^(2 shape) has a gamma law; of variance 1."""
    directions, a = rng.standard_normal((d, n)), d / (2 * shape)
    squares = rng.gamma(a, size=n) ** (1 / shape) * d * np.exp(lgamma(a) - lgamma(a + 1 / shape))
    return directions * np.sqrt(squares / (directions**2).sum(axis=0))


def _correlation_root(link: object, sizes: Indices, rng: np.random.Generator) -> Array:
    d = sizes.sum()
    if not isinstance(link, list | tuple | np.ndarray):
        share = check_number("correlation", link, 0, 0.999, closed=True)
        # With no more factors than a set has sources, the subspace would fall into smaller ones.
        parts = np.split(rng.standard_normal((d, sizes.max() + 1)), sizes.cumsum()[:-1])
        loadings = np.vstack([nearest_orthogonal(part) for part in parts if len(part)])
        return np.linalg.cholesky(share * loadings @ loadings.T + (1 - share) * np.eye(d))
    matrix = np.array(link, dtype=float)
    is_unit = matrix.shape == (d, d) and np.allclose(matrix.diagonal(), 1)
    if not (is_unit and np.allclose(matrix, matrix.T) and np.linalg.eigvalsh(matrix)[0] > 0):
        raise ValueError(
            f"correlation needs a positive definite {d} x {d} correlation matrix for a subspace of "
            f"{d} sources; got {matrix.tolist()}."
        )
    return np.linalg.cholesky(matrix)
