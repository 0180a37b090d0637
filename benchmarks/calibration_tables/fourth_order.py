"""Do the intervals of gFOBI, gJADE and PVC cover, and do their summaries find ties?"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
    GARCH,
    IID,
    SV,
    Process,
)

from . import Rows, percent, table
from .designs import (
    LAWS,
    MIXING,
    all_distinct,
    autoregressions,
    covered,
    noise,
)

METHODS = {"gFOBI": tsbss.gfobi, "gJADE": tsbss.gjade, "PVC": tsbss.pvc}

Design = Callable[[Generator], np.ndarray]

# Each has finite eighth moments, which the sandwich needs.
STRONG, WEAK = GARCH(0.3, 0.6, innovations="uniform"), GARCH(0.15, 0.7, innovations="uniform")
UNLIKE: dict[str, list[Process]] = {
    "GARCH, uniform innovations": [STRONG, WEAK, IID("uniform")],
    "GARCH, Gaussian innovations": [GARCH(0.1, 0.85), GARCH(0.1, 0.6), IID()],
    "ARMA-GARCH": [ARMA(ar=[0.6], innovations=STRONG), ARMA(ma=[-0.5], innovations=WEAK), IID()],
    "Skewed, autocorrelated": [
        ARMA(ar=[0.8], innovations="exponential"),
        ARMA(ar=[0.4], innovations="exponential"),
        IID("uniform"),
    ],
    "Stochastic volatility": [SV(0.9, 0.3), SV(0.8, 0.3), IID()],
}


def independent(processes: list[Process], n: int) -> Design:
    return lambda rng: np.column_stack([process.sample(n, rng) for process in processes])


def intervals(rng: Generator, design: Design) -> list[float]:
    x = design(rng) @ MIXING.T
    return [covered(fit, fit.ascov()) for fit in (method(x) for method in METHODS.values())]


@table(runs=400)
def gjade_coverage(seeds: range) -> Rows:
    yield "Sources", *METHODS
    for (name, processes), n in product(UNLIKE.items(), (2000, 8000)):
        yield f"{name}; T = {n}", *percent(intervals, seeds, independent(processes, n))


def distinct(rng: Generator, design: Design) -> list[bool]:
    x = design(rng)
    return [all_distinct(method(x)) for method in METHODS.values()]


@table(runs=400)
def gjade_ties(seeds: range) -> Rows:
    designs: dict[str, Design] = {law: partial(noise, law, 2000, 2) for law in LAWS}
    designs["Gaussian AR(0.8)"] = partial(autoregressions, (0.8, 0.8), "Gaussian", 2000)
    designs["Exponential"] = independent([IID("exponential")] * 2, 2000)
    designs["Uniform"] = independent([IID("uniform")] * 2, 2000)
    designs["Gaussian, beside a GARCH source"] = independent([STRONG, IID(), IID()], 2000)
    yield "Sources", *METHODS
    for name, design in designs.items():
        yield name, *percent(distinct, seeds, design)


@table(runs=200)
def gjade_power(seeds: range) -> Rows:
    yield "Sources", *METHODS
    for name, processes in UNLIKE.items():
        yield name, *percent(distinct, seeds, independent(processes, 8000))
