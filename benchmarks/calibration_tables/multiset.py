"""How often do IVA, MISA, JISA and ISA find the subspaces, and does the grouping keep its level?"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
    GARCH,
    IID,
    Process,
    mixture,
    multiset_mixture,
)

from . import Rows, percent, repeat, table

VECTORS = [(1,) * 5] * 10
MIXED = [(1, 1, 1), (2, 2, 2), (3, 2, 1), (1, 2, 0), (0, 1, 3), (1, 0, 0)]
SHARED = [(1, 1, 1), (2, 2, 2), (3, 2, 2), (1, 2, 1), (2, 2, 2)]
SINGLE = [4, 3, 2, 2, 1, 1]


def joint_isi(rng: Generator, subspaces: list, law: dict, method: Callable) -> float:
    sample = multiset_mixture(subspaces, 10_000, rng=rng, **law)
    return method(sample.x).joint_isi(sample.mixing)


@table(runs=50)
def subspaces_found(seeds: range) -> Rows:
    iva_g, iva_l = (partial(tsbss.iva, density=name) for name in ("gaussian", "laplace"))
    misa, jisa = partial(tsbss.misa, subspaces=MIXED), partial(tsbss.jisa, subspaces=SHARED)
    gaussian, uncorrelated = {"shape": 1}, {"correlation": 0}
    designs = {
        "`iva`, 5 sets of 10; correlated Laplace": (VECTORS, {}, tsbss.iva),
        "IVA-G, the same; correlated Gaussian": (VECTORS, gaussian, iva_g),
        "IVA-L, the same; uncorrelated Laplace": (VECTORS, uncorrelated, iva_l),
        "`misa`, 3 sets, mixed sizes; correlated Laplace": (MIXED, {}, misa),
        "`misa`, the same; uncorrelated Laplace": (MIXED, uncorrelated, misa),
        "`jisa`, 3 sets, mixed sizes; Gaussian": (SHARED, gaussian, jisa),
        "`isa`, mixed sizes; Laplace": (SINGLE, {}, lambda x: tsbss.isa(x[0], SINGLE)),
    }
    yield "Method and sources", "Joint ISI below 0.05", "Median", "Largest"
    for name, design in designs.items():
        (isi,) = repeat(joint_isi, seeds, *design)
        yield name, (isi < 0.05).sum(), f"{np.median(isi):.3f}", f"{isi.max():.3f}"


def joined(rng: Generator, sources: list[Process], method: Callable) -> bool:
    return max(method(mixture(sources, 2000, rng=rng).x).subspaces().sizes) > 1


@table(runs=400)
def subspaces_joined(seeds: range) -> Rows:
    designs = {
        "Symmetric, FastICA": ([IID("laplace"), IID("uniform")] * 2, tsbss.fastica),
        "Skewed, FastICA": ([IID("exponential")] * 4, tsbss.fastica),
        "GARCH, FastICA": ([GARCH(0.15, 0.8, innovations="laplace")] * 4, tsbss.fastica),
        "AR(1), SOBI": ([ARMA(ar=[phi]) for phi in (0.95, 0.8, 0.4, -0.9)], tsbss.sobi),
    }
    yield list(designs)
    yield [percent(joined, seeds, *design)[0] for design in designs.values()]
