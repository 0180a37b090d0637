"""WASOBI against the Cramér-Rao bound on Gaussian autoregressions, and its own error estimates."""

from itertools import product

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import ARMA, mixture

from . import Rows, repeat, table
from .designs import covered

DESIGNS = {
    "AR(1)": [[0.7], [0.3], [-0.4]],
    "close AR(1)": [[0.6], [0.4], [0.2]],
    "resonances": [[1.9 * np.cos(angle), -0.9025] for angle in (0.3, 0.6, 1.0, 2.0)],
    "mixed orders": [[1.6, -0.9], [0.9], [0, 0, 0.6], [-0.5, 0, 0, 0, 0.3], []],
}


def bound(coefficients: list[list[float]]) -> float:
    """The sum over i ≠ j of the bounds on T var E_ij, from Whittle's information."""
    gains = np.array([np.abs(np.fft.fft([1, *np.negative(ar)], 2**14)) ** 2 for ar in coefficients])
    spectra = 1 / gains / (1 / gains).mean(axis=1, keepdims=True)
    ratios = (1 / spectra) @ spectra.T / 2**14
    pairs = ~np.eye(len(gains), dtype=bool)
    return float((ratios[pairs] / (ratios * ratios.T - 1)[pairs]).sum())


def errors(rng: Generator, sources: list[ARMA], n: int) -> list[float]:
    """WASOBI's scaled MD², SOBI's, WASOBI's estimate of its own, and its intervals' coverage."""
    sample = mixture(sources, n, rng=rng)
    fit, scale = tsbss.wasobi(sample.x), n * (len(sources) - 1)
    actual = [scale * each.md_index(sample.mixing) ** 2 for each in (fit, tsbss.sobi(sample.x))]
    estimated = n * fit.details["interference"].sum().sum()
    return [*actual, estimated, covered(fit, fit.ascov(), sample.mixing)]


@table(runs=500)
def wasobi(seeds: range) -> Rows:
    ratios = "WASOBI / bound", "SOBI / bound", "Estimated / bound"
    yield "Design", "T", "Bound", *ratios, "Coverage of 95% intervals"
    for (name, coefficients), n in product(DESIGNS.items(), (1000, 10_000)):
        ours, *others, coverage = repeat(errors, seeds, [ARMA(ar=ar) for ar in coefficients], n)
        limit = bound(coefficients)
        cells = [f"{each.mean() / limit:.2f}" for each in (ours, *others)]
        cells[0] += f" ± {ours.std() / np.sqrt(len(seeds)) / limit:.2f}"
        yield name, f"{n:,}", f"{limit:.3g}", *cells, f"{coverage.mean():.1%}"
