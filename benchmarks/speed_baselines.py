"""The baselines, ICA with references and the stability of components, beside scikit-learn and R."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Workload, time_all
from sklearn import decomposition

import tsbss
from tsbss.simulate import Mixture


def noisy(n: int, p: int, k: int) -> Mixture:
    rng = np.random.default_rng(n)
    sources, mixing = rng.laplace(size=(n, k)), rng.standard_normal((p, k))
    return Mixture(sources @ mixing.T + rng.standard_normal((n, p)), sources, mixing)


def bursts(n: int, p: int, k: int) -> Mixture:
    rng = np.random.default_rng(n)
    sources, mixing = rng.standard_normal((n, k)).clip(0), rng.standard_normal((p, k)).clip(0)
    return Mixture(sources @ mixing.T + 0.1 * rng.random((n, p)), sources, mixing)


def peer(model: Callable[..., object], *args: object, **options: object) -> Callable[..., object]:
    """Fit and find the sources, as a fit here does; give the unmixing matrix if there is one."""

    def run(x: np.ndarray) -> object:
        fitted = model(*args, **options)
        fitted.fit_transform(x)
        is_nmf = model is decomposition.NMF
        return np.linalg.pinv(fitted.components_.T) if is_nmf else fitted.components_

    return run


def workloads(n: int, p: int, k: int) -> Iterator[Workload]:
    size, data = f"{n:,} x {p}", partial(noisy, n, p, k)
    fastica = partial(peer, decomposition.FastICA, whiten_solver="eigh", tol=1e-8, random_state=0)
    yield Workload(
        f"PCA {size}", data, tsbss.pca, peers={"sklearn": peer(decomposition.PCA, whiten=True)}
    )
    yield Workload(
        f"Factor analysis {size}, {k} factors",
        data,
        partial(tsbss.factor_analysis, n_components=k),
        r_call=f'factanal(x, {k}, scores = "Bartlett", rotation = "none")',
        r_packages=("stats",),
        peers={"sklearn": peer(decomposition.FactorAnalysis, k, svd_method="lapack")},
    )
    yield Workload(
        f"PICA {size}, {k} sources",
        data,
        partial(tsbss.pica, n_components=k),
        peers={"sklearn FastICA": fastica(k)},
    )
    references = np.sign(data().sources[:, :2])
    yield Workload(
        f"ICA-R {size}, 2 references",
        data,
        lambda x: tsbss.reference_ica(x, references),
        peers={"sklearn FastICA, told the order": fastica(k)},
    )
    yield Workload(
        f"NMF {n // 4:,} x {p}, {k} sources",
        partial(bursts, n // 4, p, k),
        partial(tsbss.nmf, n_components=k),
        peers={"sklearn": peer(decomposition.NMF, k, max_iter=5000, random_state=0)},
    )
    yield Workload(
        f"Stability of PICA {n // 4:,} x {p}, 20 resamples",
        partial(noisy, n // 4, p, k),
        lambda x: tsbss.pica(x, n_components=k).stability(n_resamples=20, rng=1, progress=False),
    )


if __name__ == "__main__":
    time_all([*workloads(4_000, 8, 3), *workloads(60_000, 32, 8)])
