"""Accuracy of the two whitenings of a tensor, and the level of the tests for ties."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

import tsbss
from tsbss.simulate import (
    ARMA,
    GARCH,
    RandomField,
    image_mixture,
    tensor_mixture,
)

from . import Rows, percent, repeat, table


def ar_cells(*effects: np.ndarray, innovations: object = "normal") -> np.ndarray:
    """AR(1) cells whose coefficient is the sum of an effect for each mode."""
    return np.vectorize(lambda phi: ARMA(ar=[phi], innovations=innovations))(sum(np.ix_(*effects)))


def distances(rng: Generator, cells: np.ndarray) -> list[float]:
    sample = tensor_mixture(cells, 500, rng=rng)
    fits = [tsbss.tensor_sobi(sample.x, whitening=way) for way in ("once", "iterated")]
    flat = tsbss.sobi(sample.sources.reshape(500, -1))  # it is affine equivariant
    return [*(fit.md_index(sample.mixing) for fit in fits), flat.md_index(np.eye(cells.size))]


@table(runs=100)
def tensor_accuracy(seeds: range) -> Rows:
    yield "Shape", "`tensor_sobi`", 'with `whitening="iterated"`', "`sobi` on the cells"
    for shape in [(3, 2), (4, 3, 3)]:
        cells = ar_cells(*(np.linspace(-0.85, 0.85, p) / len(shape) for p in shape))
        means = repeat(distances, seeds, cells).mean(axis=1)
        yield " x ".join(map(str, shape)), *(f"{mean:.3f}" for mean in means)


def tensors(first: float, second: float, innovations: object = "normal") -> Callable:
    cells = ar_cells(np.array([first, second]), np.array([0.3, -0.3]), innovations=innovations)
    return partial(tensor_mixture, cells, 1000)


def images(first: float, second: float) -> Callable:
    return partial(image_mixture, [RandomField([first] * 2), RandomField([second] * 2)], (64, 64))


def distinct(rng: Generator, method: Callable, draw: Callable) -> bool:
    return method(draw(rng=rng).x).summary().notes[0].startswith("Every")


@table(runs=300)
def tensor_ties(seeds: range) -> Rows:
    clustered = partial(tensors, innovations=GARCH(0.15, 0.8))
    masked = partial(tsbss.md_sobi, mask=np.hypot(*np.ogrid[-32:32, -32:32]) < 24)
    yield "Method", "Two components", "Called distinct"
    for name, method, draw, first, second in [
        ("`tensor_sobi`", tsbss.tensor_sobi, tensors, 0.5, 0.5),
        ("`tensor_sobi`, GARCH", tsbss.tensor_sobi, clustered, 0.5, 0.5),
        ("`tensor_amuse`", tsbss.tensor_amuse, tensors, 0.5, 0.5),
        ("`md_sobi`", tsbss.md_sobi, images, 0, 0),
        ("`md_sobi`", tsbss.md_sobi, images, 0.9, 0.9),
        ("`md_amuse`", tsbss.md_amuse, images, 0.9, 0.9),
        ("`rmd_sobi`", tsbss.rmd_sobi, images, 0.9, 0.9),
        ("`md_sobi`, masked", masked, images, 0.9, 0.9),
        ("`md_sobi`, masked", masked, images, 0.5, 0.5),
        ("`tensor_sobi`", tsbss.tensor_sobi, tensors, 0.5, 0.2),
        ("`md_sobi`", tsbss.md_sobi, images, 0.9, 0.7),
        ("`md_sobi`", tsbss.md_sobi, images, 0.7, 0.5),
    ]:
        pair = f"Tied at {first}" if first == second else f"{first} and {second}, for power"
        yield name, pair, *percent(distinct, seeds, method, draw(first, second))
