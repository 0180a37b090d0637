"""The tests for ties, where the sources' memory is long for the series."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

import tsbss
from calibration_tables import Rows, percent, table
from calibration_tables.designs import all_distinct
from tsbss.simulate import ARMA, mixture

METHODS: dict[str, Callable[..., Any]] = {
    "SOBI": tsbss.sobi,
    "PCA": tsbss.pca,
    "NSS-SD": tsbss.nss_sd,
    "NSS-JD": tsbss.nss_jd,
    "NSS-TD-JD": tsbss.nss_td_jd,
    "Robust NSS-TD-JD": partial(tsbss.nss_td_jd, method="robust"),
    "TFS": tsbss.tfs,
}


def distinct(rng: Generator, first: list[float], second: list[float], n: int) -> list[bool]:
    x = mixture([ARMA(ar=first), ARMA(ar=second)], n, mixing=np.eye(2), rng=rng).x
    return [all_distinct(method(x)) for method in METHODS.values()]


@table(runs=500, first_seed=100_000)  # not those with which the allowances for memory were set
def persistent_ties(seeds: range) -> Rows:
    yield "AR coefficients", "T", *METHODS
    for ar, n in [([0.9], 200), ([0.95], 1000), ([0.99], 1000), ([1.75, -0.96], 1000)]:
        yield f"{', '.join(map(str, ar))}, twice", n, *percent(distinct, seeds, ar, ar, n)
    yield "0.9 and 0.5", 1000, *percent(distinct, seeds, [0.9], [0.5], 1000)
