"""SOBIUM's worst angle over random mixings, and whether its printout marks the bad fits."""

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import ARMA, mixture

from . import Rows, repeat, table


def peaks(*frequencies: float) -> list[ARMA]:
    return [ARMA(ar=[1.8 * np.cos(frequency), -0.81]) for frequency in frequencies]


DESIGNS = {
    "4 AR(2), 3 channels": (3, peaks(*np.linspace(0.3, 2.8, 4))),
    "5 AR(2), 4 channels": (4, peaks(*np.linspace(0.3, 2.8, 5))),
    "9 AR(2), 5 channels": (5, peaks(*np.linspace(0.3, 2.8, 9))),
    "5 AR(1), 4 channels": (4, [ARMA(ar=[phi]) for phi in (0.9, 0.6, 0.3, -0.4, -0.8)]),
    "5 AR(2), two alike, 4 channels": (4, peaks(0.3, 0.3, 1, 2, 2.8)),
}


def largest_angle(rng: Generator, p: int, sources: list[ARMA]) -> tuple[float, float]:
    """With the largest standard error."""
    mixing = rng.standard_normal((p, len(sources)))
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    fit = tsbss.sobium(mixture(sources, 10_000, mixing=mixing, rng=rng).x, n_sources=len(sources))
    return fit.angles(mixing).max(), fit.se_angles.max()


@table(runs=100, first_seed=1000)
def sobium(seeds: range) -> Rows:
    yield "Sources", "Median", "Within 5°", "Marked", "Above 15° and not marked"
    for name, design in DESIGNS.items():
        worst, errors = repeat(largest_angle, seeds, *design)
        counts = (worst < 5).sum(), (errors > 5).sum(), ((worst > 15) & (errors <= 5)).sum()
        yield name, f"{np.median(worst):.1f}°", *counts
