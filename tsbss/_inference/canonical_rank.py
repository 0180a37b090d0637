"""Tests of q, the number of canonical correlations that are not zero.

If there are q, then the variates after the first q of one set are uncorrelated with those of the
other. Both sets arrive with all their variates, strongest first.
"""

import numpy as np
import pandas as pd

from tsbss._core.options import check_choice
from tsbss._numerics.arrays import Array, tail_sums
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.threads import threads_for

FEWEST_ROWS = 20


def rank_tests(u: Array, v: Array, correlations: Array, method: str) -> pd.DataFrame:
    """The F statistic, its degrees of freedom and the p-value, for q = 0, 1, ..."""
    from scipy.special import fdtrc

    test = _TESTS[check_choice("method", method, _TESTS)]
    with threads_for(u.size + v.size):
        statistics, df, df_error = test(u, v, correlations)
    pvalues = np.maximum(fdtrc(df, df_error, statistics), np.finfo(float).tiny)
    table = {"statistic": statistics, "df": df, "df_error": df_error, "pvalue": pvalues}
    return pd.DataFrame(table).rename_axis("q")


def _classical(u: Array, v: Array, correlations: Array) -> tuple[Array, Array, Array]:
    """Wilks's Λ with Rao's F approximation, for independent Gaussian rows."""
    a, b = np.array([[u.shape[1]], [v.shape[1]]]) - np.arange(len(correlations))
    log_wilks = tail_sums(np.log(np.maximum(1 - correlations**2, 1e-16)))
    df, spread = a * b, a**2 + b**2 - 5
    power = np.sqrt(np.where(spread > 0, (df**2 - 4) / np.maximum(spread, 1), 1))
    df_error = power * (len(u) - 1 - (u.shape[1] + v.shape[1] + 1) / 2) - df / 2 + 1
    return np.expm1(-log_wilks / power) * df_error / df, df, df_error


def _robust(u: Array, v: Array, correlations: Array) -> tuple[Array, Array, Array]:
    """The remaining squared correlations, against the long-run covariance Ω of the u_i v_j.

    Their sum tends to a mixture of chi-squares with mean tr Ω and variance 2 tr Ω². Satterthwaite's
    approximation needs only those two traces, so there may be far more products than draws.
    """
    (n, a), b, k = u.shape, v.shape[1], len(correlations)
    if n < FEWEST_ROWS:
        raise ValueError(
            f"The robust test needs {FEWEST_ROWS} rows or more; got {n}. If they are independent, "
            'pass method="classical".'
        )
    cuts = block_cuts(n, a * b)
    sums = np.array(
        [x.T @ y for x, y in zip(*(np.split(z, cuts[1:-1]) for z in (u, v)), strict=True)]
    )
    draws = long_run_draws(sums, cuts) / (n - 1)
    m, mean, df = len(draws), np.empty(k), np.empty(k)
    gram = np.zeros((m, m))
    for q in reversed(range(k)):
        added = np.hstack([draws[:, q, q:], draws[:, q + 1 :, q]])
        gram += added @ added.T
        # Products of different draws estimate (tr Ω)² and tr Ω² without bias.
        own = gram.diagonal() @ gram.diagonal()
        ratio = (gram.trace() ** 2 - own) / max(np.vdot(gram, gram) - own, 1e-300)
        mean[q], df[q] = gram.trace() / m, np.clip(ratio, 1, (a - q) * (b - q))
    return tail_sums(correlations**2) / np.maximum(mean, 1e-24), df, df * m


_TESTS = {"robust": _robust, "classical": _classical}
