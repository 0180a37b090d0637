"""How often `stability` calls a clear source stable, and a component of tied noise stable."""

from itertools import product

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import ARMA, IID, mixture

from . import Rows, percent, table

# Each method, with two sources that it sets apart. Two Gaussian white noises are added.
DESIGNS = {
    "sobi": [ARMA(ar=[0.7]), ARMA(ar=[-0.5])],
    "fastica": [IID("uniform"), IID("exponential")],
}


def called_stable(rng: Generator, name: str, n: int) -> np.ndarray:
    """The shares of the two sources, and of the two noises."""
    seed = rng.bit_generator.seed_seq.entropy  # the data and the resamples have a stream each
    sample = mixture([*DESIGNS[name], IID(), IID()], n, rng=1000 + seed)
    fit = getattr(tsbss, name)(sample.x)
    signal = ((fit.unmixing @ sample.mixing)[:, :2] ** 2).sum(axis=1)
    stable = fit.stability(rng=rng, progress=False).table["stable"].to_numpy()
    return stable[np.argsort(-signal)].reshape(2, 2).mean(axis=1)


@table(runs=50)
def stability(seeds: range) -> Rows:
    yield "Method", "T", "Sources called stable", "Noises called stable"
    for name, n in product(DESIGNS, (1000, 4000)):
        yield f"`{name}`", f"{n:,}", *percent(called_stable, seeds, name, n)
