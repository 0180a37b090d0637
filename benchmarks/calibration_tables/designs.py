"""The five laws of noise, the designs built on them, and the verdicts that tables share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from tsbss.simulate import ARMA, GARCH, IID, SV

_INDEPENDENT = {
    "Gaussian": IID(),
    "t5": IID("t5"),
    "GARCH": GARCH(0.1, 0.85),
    "Asymmetric GARCH": GARCH(0.02, 0.85, gamma=0.16),
}
LAWS = [*_INDEPENDENT, "Common volatility"]

MIXING = np.random.default_rng(0).standard_normal((3, 3))
SIGNALS = [ARMA(ar=[0.5]), ARMA(ma=[0.6, 0.3]), ARMA(ar=[-0.4])]
WEAK_SIGNALS = [ARMA(ar=0.3 * signal.ar, ma=0.3 * signal.ma) for signal in SIGNALS]


def noise(law: str, n: int, p: int, rng: np.random.Generator) -> np.ndarray:
    """n x p white noise of unit variance."""
    if law in _INDEPENDENT:
        return np.column_stack([_INDEPENDENT[law].sample(n, rng) for _ in range(p)])
    return SV(0.95, 0.25).volatility(n, rng)[:, None] * rng.standard_normal((n, p))


def signals_and_noise(
    signals: Sequence[ARMA], law: str, n: int, n_noise: int, rng: np.random.Generator
) -> np.ndarray:
    """Gaussian signals beside noise of the law, randomly mixed."""
    sources = np.column_stack([*(s.sample(n, rng) for s in signals), noise(law, n, n_noise, rng)])
    return sources @ rng.standard_normal((sources.shape[1],) * 2)


def autoregressions(
    coefficients: Sequence[float], law: str, n: int, rng: np.random.Generator
) -> np.ndarray:
    """AR(1) sources of unit variance, whose innovations follow the law."""
    burn_in = 1000
    shocks = noise(law, burn_in + n, len(coefficients), rng).T
    paths = [
        lfilter([np.sqrt(1 - phi**2)], [1, -phi], e)
        for phi, e in zip(coefficients, shocks, strict=True)
    ]
    return np.column_stack(paths)[burn_in:]


def covered(fit: Any, errors: Any, mixing: np.ndarray = MIXING) -> float:
    """The share of the true entries of W that lie in their 95% intervals."""
    gain = fit.unmixing @ mixing
    rows, matched = linear_sum_assignment(np.abs(gain), maximize=True)
    truth = (np.sign(gain[rows, matched])[:, None] * np.linalg.inv(mixing)[matched]).ravel()
    intervals = errors.conf_int()
    return float(np.mean((intervals["lower"] <= truth) & (truth <= intervals["upper"])))


def all_distinct(fit: Any) -> bool:
    """Whether the summary says that it can tell every component from the others."""
    return "cannot be told apart" not in " ".join(fit.summary().notes)
