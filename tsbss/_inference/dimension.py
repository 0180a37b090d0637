"""Tests of the signal dimension q, the number of autocorrelated components, and searches for it.

The sources arrive in decreasing order of strength, so the noise is sought among the last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import pandas as pd

from tsbss._core.options import check_choice, check_integer, check_number
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_lags, format_pvalue
from tsbss._inference.hypothesis import HypothesisTest, chi_square_pvalue
from tsbss._inference.noise_bootstrap import NoiseBootstrap
from tsbss._numerics.arrays import Array, Indices, chunks, tail_sums
from tsbss._numerics.moments import by_channel
from tsbss._numerics.products import studentised_squares

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TestMethod = Literal["robust", "classical", "bootstrap"]
Search = Literal["forward", "backward", "bisection"]

_BEYOND_CHANCE = 1e-6  # a p-value that no unlucky draw of noise explains
_MANY_NOISES = 10  # fewer gain little by being rotated


def _robust_terms(noise: Sample, lags: Indices) -> Array:
    rows, work = by_channel(noise.values), noise.n * noise.p**2
    groups = chunks(len(lags), work, 2**29)  # a kernel cannot see Ctrl-C
    return np.asarray(sum(studentised_squares(rows, noise.edges, lags[some]) for some in groups))


def _classical_terms(noise: Sample, lags: Indices) -> Array:
    lengths = noise.count_pairs(lags) + lags  # T, unless there are breaks
    squares = np.tensordot(lengths, noise.autocovariances(lags) ** 2, axes=1)
    return np.triu(squares) + np.triu(squares, 1)


_TERMS = {"robust": _robust_terms, "classical": _classical_terms}


def _tests_from(
    q: int, sources: Sample, lags: Indices, method: str
) -> tuple[Array, Indices, Array]:
    """The statistics, degrees of freedom and p-values for q, q + 1, ..., p - 1 signals."""
    noise = sources.columns_from(q)
    terms = _TERMS[check_choice("method", method, _TERMS)](noise, lags)  # one for each i <= j
    statistics = tail_sums(terms.sum(axis=1))
    sizes = np.arange(noise.p, 0, -1)
    df = len(lags) * sizes * (sizes + 1) // 2
    return statistics, df, chi_square_pvalue(statistics, df)


def dimension_test(
    sources: Sample, lags: Indices, q: int, method: str | NoiseBootstrap
) -> HypothesisTest:
    q = check_integer("q", q, 0, sources.p - 1)
    r = sources.p - q
    noise = "the weakest component is" if r == 1 else f"the {r} weakest components are"
    words = (
        f"Test of the signal dimension ({method}; {format_lags(lags)})",
        f"q = {q}, so {noise} white noise",
        f"q > {q}",
    )
    if isinstance(method, NoiseBootstrap):
        statistic, pvalue, n_failed = method.test(sources, lags, q)
        return HypothesisTest(*words, statistic, None, pvalue, method.n_resamples, n_failed)
    statistics, df, pvalues = _tests_from(q, sources, lags, method)
    return HypothesisTest(*words, float(statistics[0]), int(df[0]), float(pvalues[0]))


@dataclass(frozen=True, eq=False, repr=False)
class DimensionEstimate(Summarised):
    """The signal dimension, from successive tests."""

    q: int
    alpha: float
    method: str
    search: str
    tested: tuple[int, ...]
    """The values of q that the search tried, in order."""
    _p: int
    _table: pd.DataFrame
    _caveat: str = ""

    @property
    def table(self) -> pd.DataFrame:
        """The statistic, df and pvalue of the test of each q.

        The bootstrap has rows only for the q that were tried, and n_failed in place of df.
        """
        return self._table.copy()

    def conclusion(self) -> str:
        verdict = f"Estimated signal dimension: q = {self.q} of {self._p}"
        search = "" if self.search == "forward" else f", {self.search} search"
        verdict += f" ({self.method} tests at level {self.alpha:g}{search})."
        every = "Every component is autocorrelated." if self.q == self._p else ""
        return " ".join(filter(None, [verdict, self._caveat or every]))

    def summary(self) -> Summary:
        asymptotic = "df" in self._table
        rows = [["q", "statistic", "df" if asymptotic else "failed resamples", "p-value", ""]]
        for q, statistic, count, pvalue in self._table.loc[list(self.tested)].itertuples():
            shown = f"{statistic:.2f}" if asymptotic else f"{statistic:#.4g}"
            verdict = "rejected" if pvalue <= self.alpha else ""
            rows.append([str(q), shown, str(count), format_pvalue(pvalue), verdict])
        return Summary(self.conclusion(), tables=[Table("", rows)])

    def plot(self) -> "Figure":
        """The p-value of each q against the level; those that the search used are filled."""
        from tsbss._plots.dimension import plot_tests

        title = f"Signal dimension by {self.method} tests: q = {self.q} of {self._p}"
        return plot_tests(title, self._table["pvalue"], self.tested, self.alpha, self.q, self._p)


def _may_be_rotated_noise(statistics: Array, df: Indices, pvalues: Array) -> Array:
    """For each q, whether a rejection is no reason to call the next component a signal.

    Setting a signal aside lowers the statistic by more than it lowers the df. Setting aside one of
    many rotated noises does not, so that one chance rejection would lead to all the next.
    """
    no_gain = np.diff(statistics - df, append=0) >= 0
    return no_gain & (pvalues > _BEYOND_CHANCE) & (np.arange(len(df), 0, -1) >= _MANY_NOISES)


def _search(search: str, p: int, rejects: Callable[[int], bool]) -> tuple[int, tuple[int, ...]]:
    """Narrow the range 0..p to a q that is not rejected while q - 1 is; also the q tried."""
    low, high, tested = 0, p, []
    while low < high:
        q = {"forward": low, "backward": high - 1, "bisection": (low + high) // 2}[search]
        tested.append(q)
        low, high = (q + 1, high) if rejects(q) else (low, q)
    return low, tuple(tested)


def estimate_dimension(
    sources: Sample,
    lags: Indices,
    alpha: float,
    method: str | NoiseBootstrap,
    search: str = "forward",
) -> DimensionEstimate:
    alpha = check_number("alpha", alpha, 0, 1)
    check_choice("search", search, get_args(Search))
    if isinstance(method, NoiseBootstrap):
        return _estimate_by_bootstrap(sources, lags, alpha, method, search)
    statistics, df, pvalues = _tests_from(0, sources, lags, method)
    table = pd.DataFrame({"statistic": statistics, "df": df, "pvalue": pvalues}).rename_axis("q")
    rejected = pvalues <= alpha
    if method == "robust":
        rejected &= ~_may_be_rotated_noise(statistics, df, pvalues)
    q, tested = _search(search, sources.p, rejected.item)
    forward = _search("forward", sources.p, rejected.item)[0]
    caveat = ""
    if q > forward:
        caveat = (
            f"The forward search gives q = {forward} and is the one to trust: among many noises "
            "this test rejects a q above the true one far too often."
        )
    elif q < sources.p and pvalues[q] <= alpha:
        caveat = (
            f"The test rejects q = {q} too, but the next component carries none of the evidence: "
            "it is chance, or signal too weak to be told from the noise."
        )
    return DimensionEstimate(q, alpha, method, search, tested, sources.p, table, caveat)


def _estimate_by_bootstrap(
    sources: Sample, lags: Indices, alpha: float, bootstrap: NoiseBootstrap, search: str
) -> DimensionEstimate:
    if alpha * (bootstrap.n_resamples + 1) < 1:
        raise ValueError(
            f"n_resamples must be at least {np.ceil(1 / alpha - 1):.0f} for a test to reject at "
            f"alpha={alpha:g}; got {bootstrap.n_resamples}."
        )
    outcomes = {}

    def rejects(q: int) -> bool:
        outcomes[q] = bootstrap.test(sources, lags, q)
        return outcomes[q].pvalue <= alpha

    q, tested = _search(search, sources.p, rejects)
    table = pd.DataFrame(outcomes.values(), pd.Index(tested, name="q")).sort_index()
    table = table[["statistic", "n_failed", "pvalue"]]
    return DimensionEstimate(q, alpha, str(bootstrap), search, tested, sources.p, table)
