"""Do gSOBI's intervals cover, does the mixing matter, and do automatic choices pay?"""

import sys
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import ARMA, GARCH, IID, Process, mixture

from . import Rows, percent, repeat, table
from .designs import MIXING, all_distinct, covered

# All have finite eighth moments.
CLUSTERED = [GARCH(0.15, 0.7), GARCH(0.1, 0.8), GARCH(0.05, 0.9)]
ARMA_GARCH = [
    ARMA(ar, ma, innovations)
    for (ar, ma), innovations in zip([(0.5, -0.1), (0.2, 0.8), (0.1, 0.1)], CLUSTERED, strict=True)
]
METHODS = {
    "gSOBI": tsbss.gsobi,
    "gSOBI, automatic": partial(tsbss.gsobi, weight="auto"),
    "vSOBI": tsbss.vsobi,
    "vSOBI, logcosh": partial(tsbss.vsobi, contrast="logcosh"),
    "FixNA": tsbss.fixna,
    "FixNA2": tsbss.fixna2,
}


def intervals(rng: Generator, method: Any, sources: list[Any]) -> float:
    fit = method(mixture(sources, 8000, mixing=MIXING, rng=rng).x)
    return covered(fit, fit.ascov())


@table(runs=500)
def gsobi_coverage(seeds: range) -> Rows:
    yield "Sources", *METHODS
    for name, sources in {"ARMA-GARCH": ARMA_GARCH, "GARCH": CLUSTERED}.items():
        yield name, *(percent(intervals, seeds, method, sources)[0] for method in METHODS.values())


def same_answer(rng: Generator, method: Any) -> bool:
    z = mixture([GARCH(a, 0.9 - a) for a in np.linspace(0.05, 0.3, 6)], 500, rng=rng).sources
    one, other = (method(z @ a.T).unmixing @ a for a in rng.standard_normal((2, 6, 6)))
    return tsbss.md_index(one, np.linalg.inv(other)) < 1e-3


@table(runs=100)
def gsobi_equivariance(seeds: range) -> Rows:
    yield list(METHODS)
    yield [percent(same_answer, seeds, method)[0] for method in METHODS.values()]


def distinct(rng: Generator, sources: list[Process]) -> list[bool]:
    x = mixture(sources, 4000, rng=rng).x
    return [all_distinct(method(x)) for method in (tsbss.gsobi, tsbss.vsobi)]


@table(runs=500)
def gsobi_ties(seeds: range) -> Rows:
    yield "Sources", "gSOBI", "vSOBI"
    designs = {
        "Two Gaussian noises": [IID()] * 2,
        "Two t5 noises": [IID("t5")] * 2,
        "Two Gaussian AR(0.8)": [ARMA(0.8)] * 2,
        "GARCH(0.1, 0.85) and a noise": [GARCH(0.1, 0.85), IID()],
        "Three GARCH(0.2, 0.7)": [GARCH(0.2, 0.7)] * 3,
    }
    for name, sources in designs.items():
        yield name, *percent(distinct, seeds, sources)


def distances(rng: Generator, sources: list[Process], n: int) -> list[float]:
    sample = mixture(sources, n, rng=rng)
    methods = [tsbss.sobi, tsbss.esobi, partial(tsbss.asobi, power="auto")]
    return [method(sample.x).md_index(sample.mixing) for method in methods]


@table(runs=500)
def automatic_choices(seeds: range) -> Rows:
    sys.path.append(str(Path(__file__).parents[2] / "paper_replications"))
    from miettinen2016 import AS_PRINTED, MODELS

    yield "Model", "T", "SOBI's MD", "eSOBI", "aSOBI, automatic"
    for n, (name, sources) in product((300, 10_000), (MODELS | AS_PRINTED).items()):
        plain, *others = repeat(distances, seeds, sources, n).mean(axis=1)
        yield name, n, f"{plain:.3f}", *(f"{md / plain:.0%}" for md in others)
