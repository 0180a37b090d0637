"""Do the intervals of FOBI, JADE and FastICA cover, and do their summaries find Gaussian pairs?"""

from itertools import product

from numpy.random import Generator

import tsbss
from tsbss.simulate import ARMA, IID, Process, mixture

from . import Rows, percent, table
from .designs import MIXING, all_distinct, covered

METHODS = {"FOBI": tsbss.fobi, "JADE": tsbss.jade, "FastICA": tsbss.fastica}
ERRORS = ("sandwich", "iid")

TRIO = [IID("exponential"), IID("uniform"), IID()]
UNLIKE: dict[str, list[Process]] = {
    "Exponential, uniform, normal": TRIO,
    "Laplace, uniform, t10": [IID("laplace"), IID("uniform"), IID("t10")],
    "The first, as AR(0.5) innovations": [ARMA(ar=[0.5], innovations=law) for law in TRIO],
}


def intervals(rng: Generator, sources: list[Process], n: int) -> list[float]:
    x = mixture(sources, n, mixing=MIXING, rng=rng).x
    fits = [method(x) for method in METHODS.values()]
    return [covered(fit, fit.ascov(errors)) for fit in fits for errors in ERRORS]


@table(runs=250)
def ica_coverage(seeds: range) -> Rows:
    yield "Sources", *(f"{name} {way}" for name in METHODS for way in ERRORS)
    for (name, sources), n in product(UNLIKE.items(), (2000, 8000)):
        yield f"{name}; T = {n}", *percent(intervals, seeds, sources, n)


def distinct(rng: Generator, sources: list[Process]) -> list[bool]:
    real, imaginary = (mixture(sources, 2000, rng=rng).sources for _ in range(2))
    fits = [*(method(real) for method in METHODS.values()), tsbss.jade(real + 1j * imaginary)]
    return [all_distinct(fit) for fit in fits]


@table(runs=250)
def ica_ties(seeds: range) -> Rows:
    yield "Sources", *METHODS, "Complex JADE"
    designs: dict[str, list[Process]] = {
        "Two normal": [IID()] * 2,
        "Two normal AR(0.8)": [ARMA(ar=[0.8])] * 2,
        "Uniform, three normal": [IID("uniform"), *[IID()] * 3],
        "Exponential, uniform, normal": TRIO,
    }
    for name, sources in designs.items():
        yield name, *percent(distinct, seeds, sources)
