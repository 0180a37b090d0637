"""Do SOBI's intervals cover, does its summary find ties, and are simulated limits right?"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
    SV,
    mixture,
)

from . import Rows, paired, percent, repeat, table
from .designs import (
    LAWS,
    MIXING,
    all_distinct,
    autoregressions,
    covered,
    noise,
)

METHODS = ("sandwich", "gaussian", "linear", "bootstrap")
FOR_SEGMENTS = ("sandwich", "bootstrap")
USUAL, PERSISTENT = (0.7, 0.3, -0.4), (0.98, 0.8, -0.4)

Numbers = tuple[float, ...]


def listed(ar: Numbers) -> str:
    return ", ".join(map(str, ar))


def coverages(fit: tsbss.Fit, rng: Generator, methods: tuple[str, ...] = METHODS) -> list[float]:
    return [covered(fit, fit.ascov(method, rng=rng, progress=False)) for method in methods]


def under_law(
    rng: Generator, ar: Numbers, law: str, n: int, methods: tuple[str, ...]
) -> list[float]:
    return coverages(tsbss.sobi(autoregressions(ar, law, n, rng) @ MIXING.T, lags=6), rng, methods)


@table(runs=1000)
def sobi_intervals(seeds: range) -> Rows:
    yield "AR coefficients", *LAWS
    for ar, n in [(USUAL, 4000), (USUAL, 1000), (USUAL, 250), (PERSISTENT, 4000)]:
        cells = (paired(under_law, seeds, ar, law, n, METHODS[:2])[0] for law in LAWS)
        yield f"{listed(ar)}; T = {n}", *cells


def distinct(rng: Generator, ar: Numbers, law: str) -> bool:
    return all_distinct(tsbss.sobi(autoregressions(ar, law, 1000, rng)))


def one_subspace(rng: Generator, law: str) -> bool:
    notes = tsbss.sobi(noise(law, 1000, 12, rng)).summary().notes
    return "(12 in all) cannot be told apart" in " ".join(notes)


@table(runs=500)
def sobi_verdicts(seeds: range) -> Rows:
    yield "Verdict", *LAWS
    for ar in [(0.6, 0.6), (0.95, 0.95), (0, 0), USUAL]:
        cells = (percent(distinct, seeds, ar, law)[0] for law in LAWS)
        yield f"All distinct, for AR {listed(ar)}", *cells
    cells = (percent(one_subspace, seeds, law)[0] for law in LAWS)
    yield "One subspace, for 12 white noises", *cells


def by_law(seeds: range, ar: Numbers, n: int) -> Rows:
    yield "Innovations", *METHODS
    for law in LAWS:
        yield law, *percent(under_law, seeds, ar, law, n, METHODS)


@table(runs=250)
def errors_usual(seeds: range) -> Rows:
    return by_law(seeds, USUAL, 1000)


@table(runs=250)
def errors_persistent(seeds: range) -> Rows:
    return by_law(seeds, PERSISTENT, 4000)


def with_estimator(rng: Generator, estimator: Callable[..., tsbss.Fit]) -> list[float]:
    sources = [ARMA(ar=[phi], innovations="laplace") for phi in PERSISTENT]
    return coverages(estimator(mixture(sources, 4000, mixing=MIXING, rng=rng).x), rng)


@table(runs=250)
def errors_by_estimator(seeds: range) -> Rows:
    yield "Estimator", *METHODS
    deflation = partial(tsbss.sobi, lags=6, method="deflation")
    for name, estimator in {"AMUSE": tsbss.amuse, "Deflation SOBI": deflation}.items():
        yield name, *percent(with_estimator, seeds, estimator)


def skewed_moving_averages(rng: Generator) -> list[float]:
    sources = [ARMA(ma=ma, innovations="exponential") for ma in ([2.0], [-1.5, 2.0], [0, -3.0])]
    fit = tsbss.sobi(mixture(sources, 4000, mixing=MIXING, rng=rng).x, lags=6)
    return coverages(fit, rng)


def independent_segments(rng: Generator, ar: Numbers, length: int) -> list[float]:
    segments = [autoregressions(ar, "Gaussian", length, rng) for _ in range(4000 // length)]
    fit = tsbss.sobi([segment @ MIXING.T for segment in segments], lags=6)
    return coverages(fit, rng, FOR_SEGMENTS)


def with_gaps(rng: Generator, ar: Numbers, length: int) -> list[float]:
    x = autoregressions(ar, "Gaussian", 4000, rng) @ MIXING.T
    x[rng.random(len(x)) < 1 / length] = np.nan
    return coverages(tsbss.sobi(x, lags=6, missing="skip"), rng, FOR_SEGMENTS)


@table(runs=250)
def errors_awkward(seeds: range) -> Rows:
    yield "Design", *METHODS
    yield "Non-invertible MA, exponential innovations", *percent(skewed_moving_averages, seeds)
    for name, experiment, ar, length in [
        ("epochs of 20", independent_segments, USUAL, 20),
        ("epochs of 200", independent_segments, PERSISTENT, 200),
        ("2% missing", with_gaps, PERSISTENT, 50),
    ]:
        sandwich, bootstrap = percent(experiment, seeds, ar, length)
        yield f"AR {listed(ar)}; {name}", sandwich, "", "", bootstrap


def simulated_limit(rng: Generator, ar: Numbers) -> tuple[float, float]:
    disguised = [ARMA(ar=[phi], innovations=SV(0, 0)) for phi in ar]  # a constant volatility
    limit = tsbss.limiting_covariance("sobi", disguised, lags=6, n=200_000, rng=rng)
    return limit.limiting_md2, limit.monte_carlo_error


@table(runs=100)
def simulated_limits(seeds: range) -> Rows:
    yield "AR", "Closed form", "Mean", "Their SD", "Mean reported error"
    for ar in (USUAL, (0.6, 0.4, 0.2), PERSISTENT):
        exact = tsbss.limiting_covariance("sobi", [ARMA(ar=[phi]) for phi in ar], lags=6)
        values, errors = repeat(simulated_limit, seeds, ar)
        figures = (exact.limiting_md2, values.mean(), values.std(ddof=1), errors.mean())
        yield listed(ar), *(f"{figure:.3f}" for figure in figures)
