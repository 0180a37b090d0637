"""CCA, mCCA, PLS, CSP, SPoC and SSA, beside statsmodels, scikit-learn and MNE."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import Workload, installed, time_all
from sklearn.cross_decomposition import PLSSVD, PLSCanonical, PLSRegression
from statsmodels.multivariate.cancorr import CanCorr

import tsbss


def packed(x: Any) -> SimpleNamespace:
    return SimpleNamespace(x=x, mixing=np.empty((0, 0)))


def linked(n: int, p: int, count: int = 2) -> SimpleNamespace:
    rng = np.random.default_rng(n + p)
    shared = rng.normal(0, np.linspace(2, 0, p), (n, p))
    sources = shared + rng.standard_normal((count, n, p))
    return packed(list(sources @ rng.standard_normal((count, p, p))))


def epochs(count: int, length: int, p: int, n_classes: int) -> SimpleNamespace:
    """The epochs as a list and as MNE's array, and their labels, which serve as a target too."""
    rng, labels = np.random.default_rng(p), np.arange(count) % n_classes
    sources = rng.standard_normal((count, length, p)) * rng.uniform(1, 2, (n_classes, 1, p))[labels]
    x = sources @ rng.standard_normal((p, p))
    return packed((list(x), x.mT.copy(), labels))


def changing(n: int, p: int) -> SimpleNamespace:
    rng = np.random.default_rng(n + p)
    z = rng.standard_normal((20, n // 20, p))
    z[:, :, p // 2 :] = z @ rng.standard_normal((20, p, p - p // 2))
    return packed(z.reshape(n, p) @ rng.standard_normal((p, p)))


def scores(model: Any) -> dict[str, Callable]:
    return {"scikit-learn": lambda sets: model.fit_transform(*sets)}


def mne_peer(name: str) -> dict[str, Callable]:
    if not installed("mne"):
        return {}
    import mne.decoding

    mne.set_log_level("ERROR")
    return {"MNE": lambda data: getattr(mne.decoding, name)().fit(*data[1:])}


def workloads() -> list[Workload]:
    rows = []
    for n, p in [(1_000, 5), (100_000, 20)]:
        size, pair, pls = f"{n:,} x {p}", partial(linked, n, p), partial(tsbss.pls, n_components=4)
        for name, ours, target, peers in [
            ("CCA", tsbss.cca, 2, {"statsmodels": lambda sets: CanCorr(*sets)}),
            (
                "CCA and classical tests",
                lambda sets: tsbss.cca(sets).estimate_dimension(method="classical"),
                2,
                {"statsmodels": lambda sets: CanCorr(*sets).corr_test()},
            ),
            ("CCA and robust tests", lambda sets: tsbss.cca(sets).estimate_dimension(), 2, {}),
            ("PLS-SVD", pls, 2, scores(PLSSVD(4))),
            ("PLS mode A", partial(pls, method="mode_a"), 2, scores(PLSCanonical(4))),
            ("PLS2", partial(pls, method="regression"), 2, scores(PLSRegression(4))),
        ]:
            rows.append(Workload(f"{name}, 2 sets of {size}", pair, ours, target, peers=peers))
        for criterion in ("ssqcor", "genvar"):
            ours = partial(tsbss.mcca, criterion=criterion)
            rows.append(Workload(f"mCCA {criterion}, 5 sets of {size}", partial(pair, 5), ours))
        for method in ("analytic", "kl"):
            ours = partial(tsbss.ssa, n_stationary=p // 2, blocks=20, method=method)
            rows.append(Workload(f"SSA {method}, {size}", partial(changing, n, p), ours))
    for count, length, p in [(40, 100, 8), (200, 500, 32)]:
        for name, estimate, n_classes in [
            ("CSP", tsbss.csp, 2),
            ("CSP", tsbss.csp, 4),
            ("SPoC", tsbss.spoc, 10),
        ]:
            rows.append(
                Workload(
                    f"{name}, {n_classes} levels, {count} epochs of {length} x {p}",
                    partial(epochs, count, length, p, n_classes),
                    lambda data, estimate=estimate: estimate(data[0], data[2], n_components=4),
                    peers=mne_peer(name),
                )
            )
    return rows


if __name__ == "__main__":
    time_all(workloads())
