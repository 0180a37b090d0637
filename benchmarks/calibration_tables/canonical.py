"""The level and power of CCA's tests, and the accuracy of SSA's methods."""

import numpy as np
from numpy.random import Generator
from scipy.linalg import subspace_angles
from scipy.signal import lfilter

import tsbss

from . import Rows, paired, repeat, table

SSA_METHODS = ("analytic", "kl", "auto")
BURN_IN = 200
# For each design: the AR coefficients of the first and last source of a set, and the true q.
DESIGNS = {
    "Independent rows": (0, 0, 0),
    "AR(1), 0.5": (0.5, 0.5, 0),
    "AR(1), 0.95": (0.95, 0.95, 0),
    "AR(1), 0.95 to -0.5": (0.95, -0.5, 0),
    "Shared volatility": (0, 0, 0),
    "Linked at lag 1": (0, 0, 0),
    "AR(1), 0.8; q = 1": (0.8, 0.8, 1),
    "AR(1), -0.5 to 0.95; q = 1": (-0.5, 0.95, 1),
    "Power: independent rows": (0, 0, 0),
}


def pair(design: str, n: int, p: int, rng: Generator) -> list[np.ndarray]:
    first, last, q = DESIGNS[design]
    x, y = shocks = rng.standard_normal((2, p, n + BURN_IN))
    y[:q] += x[:q]
    if design == "Shared volatility":
        shocks *= np.exp(lfilter([0.2], [1, -0.9], rng.standard_normal(n + BURN_IN)))
    elif design == "Linked at lag 1":
        y[:, 1:] += x[:, :-1]
    elif design.startswith("Power"):
        y[0] += x[0] * 5 / np.sqrt(n)
    for j, phi in enumerate(np.linspace(first, last, p)):
        shocks[:, j] = lfilter([1], [1, -phi], shocks[:, j])
    return list(shocks[:, :, BURN_IN:].mT)


def rejections(rng: Generator, design: str, n: int, p: int) -> list[bool]:
    fit, q = tsbss.cca(pair(design, n, p, rng)), DESIGNS[design][2]
    return [fit.dimension_test(q, method=way).pvalue < 0.05 for way in ("robust", "classical")]


@table(runs=500)
def cca_tests(seeds: range) -> Rows:
    one_stream = [np.random.default_rng(1)] * len(seeds)
    sizes = [(100, 3), (500, 3), (2000, 3), (2000, 8)]
    yield "Design", *(f"{n:,} x {p}" for n, p in sizes)
    for design in DESIGNS:
        yield design, *(paired(rejections, one_stream, design, n, p)[0] for n, p in sizes)


def largest_angles(rng: Generator, change: str) -> list[float]:
    z = rng.standard_normal((12, 500, 6))
    if change == "Means":
        z[:, :, 3:] += rng.standard_normal((12, 1, 3))
    elif change == "Variances":
        z[:, :, 3:] *= np.exp(rng.normal(0, 0.5, (12, 1, 3)))
    else:
        z[:, :, 3:] = z @ rng.standard_normal((12, 6, 3))
    z = z.reshape(-1, 6) - z.mean(axis=(0, 1))
    fits = [tsbss.ssa(z, n_stationary=3, method=method) for method in SSA_METHODS]
    return [subspace_angles(fit.sources[:, :3], z[:, :3]).max() for fit in fits]


@table(runs=50)
def ssa_angles(seeds: range) -> Rows:
    one_stream = [np.random.default_rng(1)] * len(seeds)
    yield "What changes", *SSA_METHODS
    for change in ("Means", "Variances", "Covariances with the stationary sources"):
        angles = np.degrees(repeat(largest_angles, one_stream, change))
        yield change, *(f"{np.median(each):.1f} ({each.max():.1f})" for each in angles)
