"""Do the portmanteau tests hold their level, is the order right, and do forecasts cover?"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
    GARCH,
    IID,
    mixture,
)

from . import Rows, paired, percent, table
from .designs import (
    LAWS,
    autoregressions,
    noise,
)

Draw = Callable[[int, Generator], np.ndarray]

METHODS = ("robust", "classical")
INDEPENDENT: dict[str, Draw] = {
    "Gaussian": IID().sample,
    "t5": IID("t5").sample,
    "Cauchy": lambda n, rng: rng.standard_cauchy(n),
    "Lognormal": lambda n, rng: rng.lognormal(size=n),
    "Poisson(0.1)": lambda n, rng: rng.poisson(0.1, n),
}
CLUSTERED: dict[str, Draw] = {
    law: lambda n, rng, law=law: noise(law, n, 1, rng)[:, 0] for law in LAWS[2:]
}


def rejections(rng: Generator, test: Callable, draw: Draw, n: int) -> list[bool]:
    x = 10 + draw(n, rng)
    return [test(x, method=method).pvalue < 0.05 for method in METHODS]


def by_series(seeds: range, test: Callable, draws: dict[str, Draw]) -> Rows:
    lengths = (200, 2000)
    yield f"`{test.__name__}`", *(f"T = {n}" for n in lengths)
    for name, draw in draws.items():
        yield name, *(paired(rejections, seeds, test, draw, n)[0] for n in lengths)


@table(runs=2000)
def autocorrelation_test(seeds: range) -> Rows:
    power = {"AR(0.1), for power": ARMA(ar=[0.1]).sample}
    return by_series(seeds, tsbss.autocorrelation_test, INDEPENDENT | CLUSTERED | power)


@table(runs=2000)
def volatility_test(seeds: range) -> Rows:
    power = {"GARCH(0.1, 0.85), for power": GARCH(0.1, 0.85).sample}
    return by_series(seeds, tsbss.volatility_test, INDEPENDENT | power)


def garch_comes_first(rng: Generator, sources: list) -> list[bool]:
    sample = mixture(sources, 2000, rng=rng)
    fit = tsbss.gsobi(sample.x)
    gains = (fit.order_by_volatility(method).unmixing @ sample.mixing for method in METHODS)
    return [np.abs(gain[:, 0]).argmax() == 0 for gain in gains]


@table(runs=2000)
def volatility_order(seeds: range) -> Rows:
    yield "Sources", "Default", "Classical"
    usual, heavy = GARCH(0.1, 0.85), IID("t4")
    for name, sources in {
        "GARCH(0.1, 0.85); iid t4": [usual, heavy],
        "GARCH(0.05, 0.9); iid t4": [GARCH(0.05, 0.9), heavy],
        "GARCH(0.1, 0.85); AR(0.9) of t4": [usual, ARMA(ar=[0.9], innovations=heavy)],
    }.items():
        yield name, *percent(garch_comes_first, seeds, sources)


def inside(rng: Generator, law: str, n: int) -> list[float]:
    x = autoregressions((0.7, 0.3, -0.4), law, n + 5, rng) @ rng.standard_normal((3, 3)) + 10
    ahead = tsbss.gsobi(x[:n]).forecast(5)
    outcomes = []
    for step, level in [(1, 0.8), (1, 0.95), (1, 0.99), (5, 0.95)]:
        rows, truth = ahead.conf_int(level).loc[n + step - 1], x[n + step - 1]
        outcomes.append(np.mean((rows["lower"] <= truth) & (truth <= rows["upper"])))
    return outcomes


@table(runs=500)
def forecast_coverage(seeds: range) -> Rows:
    yield "Shocks", "80%, 1 step", "95%, 1 step", "99%, 1 step", "95%, 5 steps"
    for law in LAWS:
        yield law, *percent(inside, seeds, law, 1000)
