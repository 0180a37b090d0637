"""FastICA, EFICA, Infomax and entropy-rate ICA, beside scikit-learn, picard and R."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import Workload, installed, time_all

import tsbss
from tsbss.simulate import ARMA, IID, Mixture, mixture

LAWS = ["laplace", "uniform", "exponential", "t5"]


def independent(n: int, p: int, memory: float = 0) -> Callable[[], Mixture]:
    """Peaked, flat, skewed and heavy-tailed sources in turn, perhaps as the noise of AR(1)s."""
    laws = [IID(LAWS[j % len(LAWS)]) for j in range(p)]
    coefficients = np.linspace(memory, -memory, p)
    coloured = [ARMA(ar=[phi], innovations=e) for phi, e in zip(coefficients, laws, strict=True)]
    return partial(mixture, coloured if memory else laws, n, rng=n + p)


def scikit_learn(x: np.ndarray, **options: Any) -> np.ndarray:
    from sklearn.decomposition import FastICA

    model = FastICA(whiten_solver="eigh", tol=1e-8, max_iter=1000, random_state=0, **options)
    model.fit_transform(x)
    return model.components_


def picard(x: np.ndarray) -> np.ndarray:
    from picard import picard

    whitening, unmixing, _ = picard(x.T, ortho=False, extended=True, random_state=0)
    return unmixing @ whitening


def fastica_row(n: int, p: int, contrast: str = "logcosh", method: str = "symmetric") -> Workload:
    algorithm = "parallel" if method == "symmetric" else method
    peer = partial(scikit_learn, fun=contrast, algorithm=algorithm)
    return Workload(
        f"FastICA {n:,} x {p}, {contrast}, {method}",
        independent(n, p),
        partial(tsbss.fastica, contrast=contrast, method=method),
        peers={"scikit-learn": peer} if installed("sklearn") else {},
    )


def infomax_row(n: int, p: int) -> Workload:
    peers = {"picard": picard} if installed("picard") else {}
    return Workload(f"Infomax {n:,} x {p}", independent(n, p), tsbss.infomax, 3, peers=peers)


# R is given the standardised densities, their supports, and the three contrasts' G' and G''.
ALPHAS = """alphas(
  c(function(x) exp(-sqrt(2) * abs(x)) / sqrt(2), function(x) dunif(x, -sqrt(3), sqrt(3)),
    function(x) exp(-x - 1), function(x) dt(x * sqrt(9 / 7), 9) * sqrt(9 / 7)),
  c(tanh, function(x) x * exp(-x^2 / 2), function(x) x^3),
  c(function(x) 1 - tanh(x)^2, function(x) (1 - x^2) * exp(-x^2 / 2), function(x) 3 * x^2),
  supp = matrix(c(-Inf, -sqrt(3), -1, -Inf, Inf, sqrt(3), Inf, Inf), 4))"""
ALPHA_SOURCES = [IID(law) for law in ("laplace", "uniform", "exponential", "t9")]


def scatters_row(n: int, p: int) -> Workload:
    return Workload(
        f"Scatter matrices {n:,} x {p}, covariance and correlation",
        independent(n, p),
        partial(
            tsbss.scatter_matrices, scatters=[lambda x: np.cov(x.T), lambda x: np.corrcoef(x.T)]
        ),
        r_call='multscatter(c("cov", "cor"), x)',
    )


SIZES = [(1_000, 4), (20_000, 20), (100_000, 64)]
WORKLOADS = [
    *(fastica_row(*size) for size in SIZES),
    fastica_row(20_000, 20, contrast="exp"),
    fastica_row(20_000, 20, contrast="cube"),
    fastica_row(20_000, 20, method="deflation"),
    Workload(
        "FastICA 5,000 x 8, squared",
        independent(5_000, 8),
        partial(tsbss.fastica, method="squared"),
        r_call='fICA(x, "tanh", method = "sym2")',
        r_packages=["fICA"],
    ),
    Workload(
        "FastICA 5,000 x 8, adaptive",
        independent(5_000, 8),
        partial(tsbss.fastica, contrast="auto", method="deflation"),
        r_call="adapt_fICA(x, gs = gf[1:3], dgs = dgf[1:3], name = gnames[1:3])",
        r_packages=["fICA"],
    ),
    *(Workload(f"EFICA {n:,} x {p}", independent(n, p), tsbss.efica) for n, p in SIZES[:2]),
    *(
        Workload(f"Entropy-rate ICA {n:,} x {p}", independent(n, p, 0.8), tsbss.entropy_rate_ica)
        for n, p in SIZES[:2]
    ),
    Workload(
        "FastICA's alphas, 4 sources and 3 contrasts",
        independent(100, 4),
        lambda _: tsbss.fastica_alphas(ALPHA_SOURCES),
        r_call=ALPHAS,
    ),
    *(scatters_row(*size) for size in SIZES[:2]),
    *(infomax_row(*size) for size in SIZES),
]

if __name__ == "__main__":
    time_all(WORKLOADS)
