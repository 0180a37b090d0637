"""Tests of each column of a series for autocorrelation, and for volatility clustering."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from tsbss._core.errors import RankWarning, warn
from tsbss._core.inputs import Data, is_one_series, read_sample
from tsbss._core.options import Lags, Missing, check_choice
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_lags, format_list, format_pvalue
from tsbss._inference.hypothesis import chi_square_pvalue
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.moments import own_autocovariances
from tsbss._numerics.ranks import centred_ranks
from tsbss._numerics.threads import threads_for

TestMethod = Literal["robust", "classical"]

_MOST_PRINTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class ColumnTests(Summarised):
    """One chi-square test for each column of a series.

    `statistic` and `pvalue` are numbers for a single series, arrays for a 2-D array, and Series
    for a frame.
    """

    title: str
    null: str
    alternative: str
    lags: tuple[int, ...]
    _statistics: Array
    _columns: pd.Index
    _container: Literal["number", "array", "series"]

    @property
    def df(self) -> int:
        """One degree of freedom for each lag."""
        return len(self.lags)

    @property
    def statistic(self) -> Any:
        return self._labelled(self._statistics, "statistic")

    @property
    def pvalue(self) -> Any:
        return self._labelled(self._pvalues, "pvalue")

    @property
    def table(self) -> pd.DataFrame:
        """A row for each column of the data."""
        columns = {"statistic": self._statistics, "df": self.df, "pvalue": self._pvalues}
        return pd.DataFrame(columns, self._columns.view())

    def summary(self) -> Summary:
        rows = [["", "statistic", "df", "p-value"]]
        for name, statistic, df, pvalue in self.table[:_MOST_PRINTED].itertuples():
            cells = [f"{statistic:.2f}", str(df), format_pvalue(pvalue)]
            rows.append([str(name), *(["constant", "", ""] if np.isnan(statistic) else cells)])
        n_columns = len(self._columns)
        part = f"First {_MOST_PRINTED} of {n_columns:,} columns" * (n_columns > _MOST_PRINTED)
        facts = [f"null hypothesis: {self.null}", f"alternative hypothesis: {self.alternative}"]
        return Summary(self.title, facts, [Table(part, rows)])

    @property
    def _pvalues(self) -> Array:
        return chi_square_pvalue(self._statistics, self.df)

    def _labelled(self, values: Array, name: str) -> Any:
        if self._container == "series":
            return pd.Series(values, self._columns.view(), name=name, copy=True)
        return float(values[0]) if self._container == "number" else read_only(values)


def autocorrelation_test(
    x: Data, /, *, lags: Lags = 12, method: TestMethod = "robust", missing: Missing = "raise"
) -> ColumnTests:
    """Test each column for autocorrelation, allowing for heavy tails and volatility clustering.

    With z the standardised column and m_k(f) the mean of f_t f_(t+k) over its N_k pairs, each
    squared autocorrelation m_k(z)² is divided by its own variance, m_k(z²) / N_k. The sum is
    chi-square with one degree of freedom for each lag, if the column is stationary and its
    products at different times and lags are uncorrelated, as they are for symmetric GARCH.

    Parameters
    ----------
    x : array, Series, DataFrame, or a list of 2-D segments
        Time in the rows. A constant column gets NaN, and a warning.
    lags : int or sequence of int
        All lags from 1 to this, or exactly these.
    method : {"robust", "classical"}
        The robust statistic is Σ N_k m_k(z)² / max(m_k(z²), 1). The floor, which is the value for
        independent data, guards skewed and spiky series: there m_k(z²) is mostly too small.
        The classical one is the modified Ljung-Box statistic T Σ m_k(z)² / m_k(z²), which R's
        `lbtest(type="linear")` gives for centred data.
    missing : {"raise", "skip"}
        Whether a row with a missing value is an error, or a gap in all columns that no pair spans.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA
    >>> tsbss.autocorrelation_test(ARMA(ar=[0.3]).sample(1000, rng=1)).pvalue < 0.001
    True
    >>> tsbss.autocorrelation_test(tsbss.datasets.factor_returns(), lags=3).table.shape
    (3, 3)
    """
    return _test(x, lags, method, missing, autocorrelation_statistic, "autocorrelation")


def volatility_test(
    x: Data, /, *, lags: Lags = 12, method: TestMethod = "robust", missing: Missing = "raise"
) -> ColumnTests:
    """Test each column for volatility clustering: do large deviations follow large deviations?

    The statistic is chi-square with one degree of freedom for each lag, if the column's values are
    independent. Autocorrelation makes the deviations cluster too, so test an autocorrelated series
    on its residuals, as `Fit.order_by_volatility` does.

    Parameters
    ----------
    x : array, Series, DataFrame, or a list of 2-D segments
        Time in the rows. A constant column gets NaN, and a warning.
    lags : int or sequence of int
        All lags from 1 to this, or exactly these.
    method : {"robust", "classical"}
        The robust statistic is Ljung and Box's on the ranks of the absolute deviations from the
        mean, with ties sharing a rank. It needs no moments. The classical one is
        (T / 4) Σ (m_k(z²) - 1)², with m_k(z²) the mean of z_t² z_(t+k)² for the standardised
        column, which R's `lbtest(type="squared")` gives for centred data. It assumes Gaussian
        tails, and takes heavier ones for clustering.
    missing : {"raise", "skip"}
        Whether a row with a missing value is an error, or a gap in all columns that no pair spans.

    Examples
    --------
    >>> import tsbss
    >>> tests = tsbss.volatility_test(tsbss.datasets.factor_returns())
    >>> bool(tests.pvalue["Mkt-RF"] < 0.001)
    True
    """
    return _test(x, lags, method, missing, volatility_statistic, "volatility clustering")


def autocorrelation_statistic(series: Array, edges: Indices, lags: Indices, method: str) -> float:
    z = _standardised(series, edges)
    squares = z.own_autocovariances(lags)[:, 0] ** 2
    variances = own_autocovariances(z.values**2, edges, lags)[:, 0]
    if method == "classical":
        return float(z.n * np.sum(squares / np.where(variances > 0, variances, 1)))
    return float(z.count_pairs(lags) @ (squares / np.maximum(variances, 1)))


def volatility_statistic(series: Array, edges: Indices, lags: Indices, method: str) -> float:
    z = _standardised(series, edges)
    if method == "classical":
        return float(z.n / 4 * np.sum((own_autocovariances(z.values**2, edges, lags) - 1) ** 2))
    # Rounding must not break the tie between equal deviations on either side of the mean.
    ranks = centred_ranks(np.abs(z.values[:, 0]).astype(np.float32))
    if not (energy := ranks @ ranks):
        return 0.0
    correlations = own_autocovariances(ranks[:, None], edges, lags)[:, 0] / energy
    return z.n * (z.n + 2) * float(z.count_pairs(lags) @ correlations**2)


def _standardised(series: Array, edges: Indices) -> Sample:
    z = Sample.centring(series[:, None] / max(series.max(), -series.min()), edges)
    column = z.values[:, 0]
    column *= np.sqrt((z.n - 1) / (column @ column or 1))
    return z


def _test(
    x: Data,
    lags: Lags,
    method: str,
    missing: str,
    statistic: Callable[[Array, Indices, Indices, str], float],
    subject: str,
) -> ColumnTests:
    check_choice("method", method, get_args(TestMethod))
    sample, layout = read_sample(x, missing, min_channels=1, by_column=True)
    try:
        chosen = sample.lags(lags)
    except ValueError as error:
        hint = " If time runs along the columns of x, transpose it." * (sample.n < sample.p)
        raise ValueError(f"{error}{hint}") from None
    varies = sample.values.any(axis=0)
    if not varies.any():
        raise ValueError("Every column of x is constant, so there is nothing to test.")
    if not varies.all():
        names = format_list(map(layout.describe_channel, np.flatnonzero(~varies).tolist()))
        warn(f"x is constant in {names}, where the test gives NaN.", RankWarning)
    statistics = np.full(sample.p, np.nan)
    with threads_for(sample.values.size):
        for j in np.flatnonzero(varies):
            statistics[j] = statistic(sample.values[:, j], sample.edges, chosen, method)
    return ColumnTests(
        f"{method.capitalize()} test of {subject} ({format_lags(chosen)})",
        f"the series has no {subject}",
        "it has some, at one or more of these lags",
        tuple(chosen.tolist()),
        statistics,
        pd.Index(layout.channels) if layout.columns is None else layout.columns,
        "number" if is_one_series(x) else "array" if layout.columns is None else "series",
    )
