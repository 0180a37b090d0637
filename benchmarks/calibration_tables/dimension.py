"""Do the tests of q hold their level, and which route finds the true signal dimension?"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
)

from . import Rows, paired, percent, repeat, table
from .designs import (
    LAWS,
    SIGNALS,
    WEAK_SIGNALS,
    autoregressions,
    signals_and_noise,
)

ASYMPTOTIC = ["robust", "classical"]
PUBLISHED = ["gaussian", "pooled", "columns", "rows"]
STRONG_SIGNALS = [ARMA(ar=[phi]) for phi in (0.9, -0.8, 0.7)]
FEW_RESAMPLES = 39  # the level 5% is attained exactly, at a fifth of the default's cost

ROUTES: dict[str, Callable[[tsbss.Fit, Generator], Any]] = {
    "Robust": lambda fit, rng: fit.estimate_dimension(),
    "Classical": lambda fit, rng: fit.estimate_dimension(method="classical"),
    "Bootstrap": lambda fit, rng: fit.estimate_dimension(
        method="bootstrap", n_resamples=FEW_RESAMPLES, rng=rng
    ),
    "Bootstrap, bisection": lambda fit, rng: fit.estimate_dimension(
        search="bisection", n_resamples=FEW_RESAMPLES, rng=rng
    ),
    "Ladle": lambda fit, rng: fit.ladle(FEW_RESAMPLES, rng=rng),
}


def rejections(rng: Generator, signals: list[ARMA], law: str, n: int, n_noise: int) -> list[bool]:
    fit = tsbss.sobi(signals_and_noise(signals, law, n, n_noise, rng))
    return [fit.dimension_test(len(signals), method).pvalue < 0.05 for method in ASYMPTOTIC]


@table(runs=2000)
def q_test_size(seeds: range) -> Rows:
    yield "Design", *LAWS
    short = ([ARMA(ar=[0.8]), ARMA(ar=[-0.6])], 200, 8)
    for signals, n, n_noise in [*product([SIGNALS], (1000, 4000), (2, 7)), short]:
        cells = (paired(rejections, seeds, signals, law, n, n_noise)[0] for law in LAWS)
        yield f"T = {n}, q = {len(signals)}, p = {len(signals) + n_noise}", *cells


def bootstrap_rejects(fit: tsbss.Fit, q: int, scheme: Any, rng: Generator) -> bool:
    """The verdict at 5% of 200 resamples; ten exceedances among the first few settle it."""
    seed = int(rng.integers(2**63))
    for n in (20, 60, 200):
        pvalue = fit.dimension_test(q, "bootstrap", scheme=scheme, n_resamples=n, rng=seed).pvalue
        if pvalue * (n + 1) > 0.05 * 201:
            return False
    return True


def rejects_the_truth(rng: Generator, scheme: str, law: str, p: int) -> bool:
    fit = tsbss.sobi(signals_and_noise(SIGNALS, law, 1000, p - 3, rng))
    return bootstrap_rejects(fit, 3, scheme, rng)


def by_scheme(seeds: range, schemes: list[str], widths: list[int]) -> Rows:
    yield "Scheme", "p", *LAWS
    for scheme, p in product(schemes, widths):
        yield scheme, p, *(percent(rejects_the_truth, seeds, scheme, law, p)[0] for law in LAWS)


@table(runs=800)
def q_sign_flip_size(seeds: range) -> Rows:
    return by_scheme(seeds, ["sign-flip"], [5, 10])


@table(runs=200)
def q_published_size(seeds: range) -> Rows:
    return by_scheme(seeds, PUBLISHED, [5])


def rejects_too_few(rng: Generator, schemes: list[str]) -> list[bool]:
    fit = tsbss.sobi(signals_and_noise(WEAK_SIGNALS, "Gaussian", 1000, 2, rng), lags=6)
    asymptotic = [fit.dimension_test(2, method).pvalue <= 0.05 for method in ASYMPTOTIC]
    return asymptotic + [bootstrap_rejects(fit, 2, scheme, rng) for scheme in schemes]


@table(runs=500)
def q_power(seeds: range) -> Rows:
    schemes = ["sign-flip", *PUBLISHED]
    yield ASYMPTOTIC + schemes
    yield percent(rejects_too_few, seeds, schemes)


def right_or_above(estimates: list[int], bound: int = 3) -> list[bool]:
    return [verdict for q in estimates for verdict in (q == 3, q > bound)]


def by_route(rng: Generator, signals: list[ARMA], law: str, p: int) -> list[bool]:
    fit = tsbss.sobi(signals_and_noise(signals, law, 1000, p - 3, rng))
    return right_or_above([route(fit, rng).q for route in ROUTES.values()])


@table(runs=300)
def q_found_by_law(seeds: range) -> Rows:
    yield "Design", *ROUTES
    for law in LAWS:
        yield law, *paired(by_route, seeds, SIGNALS, law, 5)


@table(runs=200)
def q_found_when_hard(seeds: range) -> Rows:
    yield "Design", *ROUTES
    yield "Weak signals, p = 5", *paired(by_route, seeds, WEAK_SIGNALS, "Gaussian", 5)
    yield "p = 15", *paired(by_route, seeds, SIGNALS, "Gaussian", 15)


def wide_fit(rng: Generator, p: int) -> tsbss.Fit:
    return tsbss.sobi(signals_and_noise(STRONG_SIGNALS, "Gaussian", 2000, p - 3, rng))


def rejects_too_many(rng: Generator, tried: list[int]) -> list[bool]:
    fit = wide_fit(rng, 20)
    return [
        fit.dimension_test(q, method, n_resamples=19, rng=rng).pvalue <= 0.05
        for q, method in product(tried, ("robust", "bootstrap"))
    ]


@table(runs=400)
def q_above_the_truth(seeds: range) -> Rows:
    tried = [3, 4, 10, 19]
    yield [f"q = {q}" for q in tried]
    yield paired(rejects_too_many, seeds, tried)


def by_search(rng: Generator, p: int) -> list[bool]:
    search = partial(wide_fit(rng, p).estimate_dimension, method="robust")
    forward = search()
    unguarded = np.append(forward.table["pvalue"] > 0.05, True).argmax()
    others = [search(search=name).q for name in ("bisection", "backward")]
    return right_or_above([forward.q, unguarded, *others], bound=8)


@table(runs=1000)
def q_overshoot(seeds: range) -> Rows:
    yield "p", "Forward", "Forward, unguarded", "Bisection", "Backward"
    for p in (10, 20, 40):
        yield p, *paired(by_search, seeds, p)


def by_criterion(rng: Generator, law: str, phi: float = 0, size: float = 1) -> list[bool]:
    sources = autoregressions([0.95, 0.8, 0], "Gaussian", 2000, rng)
    x = size * sources @ rng.standard_normal((3, 10))
    x += autoregressions([phi] * 10, law, 2000, rng)
    found = [tsbss.model_order(x, criterion=name).q for name in ("mdl", "draper", "kic", "aic")]
    found += [tsbss.model_order(x, n_effective=2000).q, tsbss.sobi(x).estimate_dimension().q]
    return right_or_above(found)


@table(runs=200)
def model_order(seeds: range) -> Rows:
    yield "Noise", "MDL, BIC", "Draper", "KIC", "AIC", "MDL with N = T", "Robust tests"
    for law in LAWS:
        yield law, *paired(by_criterion, seeds, law)
    for phi in (0.5, 0.9):
        yield f"Gaussian AR({phi})", *paired(by_criterion, seeds, "Gaussian", phi)
    yield "Gaussian; sources times 0.25", *paired(by_criterion, seeds, "Gaussian", 0, 0.25)


def by_whitening(rng: Generator, n: int, p: int) -> list[float]:
    mixing = rng.standard_normal((p, 3))
    x = autoregressions([0.9, 0.5, -0.7], "Gaussian", n, rng) @ mixing.T
    x += rng.uniform(0.25, 0.75, p) * rng.standard_normal((n, p))
    plain = tsbss.sobi(x, n_components=3).md_index(mixing)
    try:
        return [plain, tsbss.sobi(x, whitening="lagged", n_sources=3).md_index(mixing)]
    except ValueError:  # no definite combination
        return [plain, 1.0]


@table(runs=200)
def lagged_whitening(seeds: range) -> Rows:
    yield "Channels", "T", "Covariance", "Lagged"
    for p, n in product((3, 6), (500, 2000, 20_000)):
        yield p, f"{n:,}", *(f"{np.median(md):.3f}" for md in repeat(by_whitening, seeds, n, p))
