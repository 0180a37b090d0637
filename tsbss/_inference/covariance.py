"""The covariance of the unmixing and mixing matrices, and the inference that rests on it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.layout import component_labels
from tsbss._core.options import Selection, check_choice, check_number, check_positions
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference.hypothesis import HypothesisTest, chi_square_pvalue
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._theory.errors import RelativeError
from tsbss._theory.f_laws import hotelling_pvalue

Matrix = Literal["unmixing", "mixing"]

MOST_PRINTED = 12


class Estimate(NamedTuple):
    """The matrices of a fit at full rank, and which components it shows, in what order."""

    unmixing: Array
    mixing: Array
    shown: Indices
    channels: list[Hashable]


@dataclass(frozen=True, eq=False, repr=False)
class Covariance(Summarised):
    """The sampling covariance of a fit's unmixing matrix W and mixing matrix A."""

    method: str
    n: int
    """The length of the series that the covariance refers to; 1 for the limit of √T Ŵ."""
    _error: RelativeError
    _estimate: Estimate
    max_lag: int | None = field(default=None, kw_only=True)
    """For a closed form, the last lag of the sample autocorrelations that it used."""
    block_length: int | None = field(default=None, kw_only=True)
    """For the bootstrap, the length of the resampled blocks."""
    n_failed: int = field(default=0, kw_only=True)
    """For the bootstrap, how many refits failed and were left out."""
    monte_carlo_error: float | None = field(default=None, kw_only=True)
    """For a limit, the standard error of `limiting_md2`: 0 in closed form."""
    _notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def df(self) -> float:
        """The degrees of freedom of the t and F laws behind intervals and tests, or infinity."""
        return self._error.df

    @cached_property
    def se_unmixing(self) -> Array:
        """The standard errors of W, k x p."""
        return self._standard_errors("unmixing")

    @cached_property
    def se_mixing(self) -> Array:
        """The standard errors of A, p x k."""
        return self._standard_errors("mixing").T

    @cached_property
    def cov_unmixing(self) -> Array:
        """The covariance of the stacked columns of W, kp x kp; built when first asked for."""
        return self._stacked("unmixing", (1, 0, 3, 2))

    @cached_property
    def cov_mixing(self) -> Array:
        """The covariance of the stacked columns of A, kp x kp; built when first asked for."""
        return self._stacked("mixing", (0, 1, 2, 3))

    @cached_property
    def limiting_md2(self) -> float:
        """The limit of the mean of T (p - 1) MD²: smaller is a more efficient estimator."""
        return float(self.n * self._leakage.sum(axis=1).mean() * self._leakage.shape[1])

    @property
    def md2_by_component(self) -> pd.Series:
        """Each component's part of `limiting_md2`, for choosing a method by one source alone.

        It is T times the variance that the other sources are expected to leak into the component.
        The parts of all p components sum to `limiting_md2`.
        """
        index = pd.Index(self._labels, name="component")
        return pd.Series(self.n * self._leakage.sum(axis=1), index, name="md2")

    def conf_int(self, level: float = 0.95, *, matrix: Matrix = "unmixing") -> pd.DataFrame:
        """Confidence intervals for the entries of W or A, a row per component and channel."""
        from scipy.special import ndtri, stdtrit

        self._require_data("conf_int")
        upper_tail = (1 + check_number("level", level, 0, 1)) / 2
        quantile = ndtri(upper_tail) if np.isinf(self.df) else stdtrit(self.df, upper_tail)
        estimate = self._by_component(matrix)[1][self._estimate.shown].ravel()
        se = (self.se_unmixing if matrix == "unmixing" else self.se_mixing.T).ravel()
        channels = pd.Index(self._estimate.channels, tupleize_cols=False)
        index = pd.MultiIndex.from_product([self._labels, channels], names=["component", "channel"])
        lower, upper = estimate - quantile * se, estimate + quantile * se
        return pd.DataFrame({"estimate": estimate, "se": se, "lower": lower, "upper": upper}, index)

    def wald_test(
        self,
        component: Hashable,
        channels: Selection,
        *,
        value: ArrayLike = 0.0,
        matrix: Matrix = "unmixing",
    ) -> HypothesisTest:
        """Test that one component's entries in W or A, for these channels, all equal `value`.

        A zero in W says that the channel is not needed to extract the component; a zero in A, that
        the component does not reach the channel. Where the covariance is estimated with finite
        `df`, the p-value comes from Hotelling's T² law, which tends to the chi-square.
        """
        self._require_data("wald_test")
        error, entries = self._by_component(matrix)
        (place,) = check_positions("component", [component], self._labels)
        columns = check_positions("channels", channels, self._estimate.channels)
        if not columns or np.shape(value) not in [(), (len(columns),)]:
            raise ValueError(
                "channels must name at least one channel, and value be one number or one for "
                f"each; got {len(columns)} channels and value of shape {np.shape(value)}."
            )
        row = self._estimate.shown[[place]]
        covariance = error.covariance(entries[:, columns], row)[0, :, 0]
        difference = entries[row[0], columns] - np.asarray(value, dtype=float)
        se = np.sqrt(covariance.diagonal())
        if not se.all():
            name = self._estimate.channels[columns[se.argmin()]]
            raise ValueError(f"channels must vary, but {name!r} is constant. Leave it out.")
        if len(columns) >= self.df:
            raise ValueError(
                f"channels must number fewer than the covariance's {self.df:g} degrees of freedom; "
                f"got {len(columns)}. Test fewer channels."
            )
        # Dependent channels give a singular covariance, and as many degrees of freedom as its rank.
        values, vectors = np.linalg.eigh(covariance / np.outer(se, se))
        real = values > 1e-13 * values[-1]
        statistic = float(((difference / se @ vectors[:, real]) ** 2 / values[real]).sum())
        df = int(real.sum())
        pvalue = chi_square_pvalue(statistic, df)
        if np.isfinite(self.df):
            pvalue = np.maximum(pvalue, hotelling_pvalue(statistic, df, self.df))
        names = format_list(self._estimate.channels[column] for column in columns)
        null = f"the {matrix} weights of {self._labels[place]} for {names} are {np.asarray(value)}"
        title = f"Wald test ({self.method} covariance)"
        return HypothesisTest(title, null, "at least one is not", statistic, df, float(pvalue))

    def summary(self) -> Summary:
        facts = [f"Limit of the mean of T (p - 1) MD^2: {self.limiting_md2:.5g}"]
        if self.monte_carlo_error:
            facts[0] += f" (Monte Carlo standard error {self.monte_carlo_error:.2g})"
        parts = self.md2_by_component[:MOST_PRINTED]
        rows = [["", *parts.index], ["", *(f"{part:.4g}" for part in parts)]]
        tables = [
            Table("Each component's part of it", rows),
            unmixing_table(self._estimate, self._labels, self.se_unmixing),
        ]
        kind = "Limiting covariance" if self.n == 1 else "Covariance"
        return Summary(f"{kind} of the unmixing matrix ({self.method})", facts, tables, self._notes)

    @property
    def _labels(self) -> list[str]:
        return component_labels(len(self._estimate.shown))

    @cached_property
    def _leakage(self) -> Array:
        """k x p: the variance of the weight of each other source in each component shown."""
        identity = np.eye(len(self._estimate.unmixing))
        return (self._error.variances(identity) * (1 - identity))[self._estimate.shown]

    def _require_data(self, question: str) -> None:
        if self.n == 1:
            raise ValueError(
                f"{question} needs an estimate, and a limiting covariance has only the true "
                "matrices. Use fit.ascov(), or divide se_unmixing by the root of a planned length."
            )

    def _by_component(self, matrix: str) -> tuple[RelativeError, Array]:
        """W or A' with the error that multiplies it: either way, a row for each component."""
        if check_choice("matrix", matrix, ("unmixing", "mixing")) == "unmixing":
            return self._error, self._estimate.unmixing
        return self._error.transposed(), self._estimate.mixing.T

    def _standard_errors(self, matrix: Matrix) -> Array:
        error, entries = self._by_component(matrix)
        return read_only(np.sqrt(error.variances(entries)[self._estimate.shown]))

    def _stacked(self, matrix: Matrix, axes: tuple[int, ...]) -> Array:
        error, entries = self._by_component(matrix)
        size = len(self._estimate.shown) * entries.shape[1]
        require_memory(
            2 * size**2,
            f"Building the {size:,} x {size:,} covariance of the {matrix} matrix",
            f"Use se_{matrix}, conf_int or wald_test, which do without it, or fewer n_components.",
        )
        covariance = error.covariance(entries, self._estimate.shown)
        return read_only(covariance.transpose(axes).reshape(size, size))


def unmixing_table(estimate: Estimate, labels: list[str], se: Array | None) -> Table:
    """The first rows of W, with standard errors beneath them if there are any."""
    unmixing = estimate.unmixing[estimate.shown[:MOST_PRINTED]]
    # Each channel has its own units, and so its own number of decimals.
    largest = np.abs(unmixing).max(axis=0)
    decimals = 3 - np.floor(np.log10(np.where(largest > 0, largest, 1))).astype(int)
    formats = [f".{places}f" if 0 <= places <= 7 else ".2e" for places in decimals]
    rows = [["", *map(str, estimate.channels)]]
    for i, weights in enumerate(unmixing):
        cells = map(format, weights + 0.0, formats)
        rows.append([labels[i], *(cell if se is None else f"{cell} " for cell in cells)])
        if se is not None:
            rows.append(["", *(f"({cell})" for cell in map(format, se[i], formats))])
    title = "Unmixing matrix" + ("" if se is None else " (standard errors)")
    if len(labels) > MOST_PRINTED:
        title += f", first {MOST_PRINTED} of {len(labels)} rows"
    return Table(title, rows)
