"""The number of sources under external noise, from the eigenvalues of the covariance matrix."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from tsbss._core.errors import RankWarning, warn
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import Missing, check_choice, check_number
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table
from tsbss._numerics.arrays import Array, read_only, tail_sums
from tsbss._numerics.spectra import autoregressions, rational_spectra, usual_order
from tsbss._numerics.whitening import Whitening, principal_part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Criterion = Literal["aic", "bic", "mdl", "kic", "draper"]

# The price of one parameter, on the scale of -2 log likelihood, for a sample size.
_PRICES: dict[str, Callable[[float], float]] = {
    "aic": lambda n: 2,
    "kic": lambda n: 3,
    "bic": math.log,
    "mdl": math.log,
    "draper": lambda n: math.log(n / (2 * math.pi)),
}
_FEWEST_PER_CHANNEL = 5  # effective observations, below which noise eigenvalues spread too far


@dataclass(frozen=True, eq=False, repr=False)
class ModelOrder(Summarised):
    """The number of sources that an information criterion finds above the noise."""

    q: int
    criterion: str
    eigenvalues: Array
    """Of the covariance matrix, largest first."""
    n: int
    n_effective: float
    """The sample size that the criterion used."""

    @property
    def noise_variance(self) -> float:
        """The mean of the p - q smallest eigenvalues."""
        return float(self.eigenvalues[self.q :].mean())

    @property
    def table(self) -> pd.DataFrame:
        """For each k from 0 to p - 1, eigenvalue k + 1 and all five criteria of k sources."""
        criteria = {name: _criterion(name, self.eigenvalues, self.n_effective) for name in _PRICES}
        return pd.DataFrame({"eigenvalue": self.eigenvalues} | criteria).rename_axis("k")

    def plot(self) -> "Figure":
        """The scree plot with the noise variance, and the criterion beside it."""
        from tsbss._plots.dimension import plot_scree

        values = self.table[self.criterion].to_numpy()
        return plot_scree(self.eigenvalues, self.noise_variance, values, self._name, self.q)

    def summary(self) -> Summary:
        table, p = self.table, len(self.eigenvalues)
        facts = [
            f"noise variance {self.noise_variance:.4g}; {self.n:,} observations, counted as "
            f"{self.n_effective:,.0f} independent ones"
        ]
        rows = [["k", "eigenvalue k + 1", self._name]]
        near = table.loc[max(self.q - 5, 0) : self.q + 3, ["eigenvalue", self.criterion]]
        rows += [[str(k), f"{d:#.4g}", f"{value:.1f}"] for k, d, value in near.itertuples()]
        choices = ", ".join(f"{name} {table[name].argmin()}" for name in _PRICES)
        notes = [f"q by each criterion: {choices}."]
        if self.q == p - 1:
            notes.append(
                "No two eigenvalues are alike, so the data show no noise of equal variance in all "
                "channels and q is only the largest value possible. See estimate_dimension."
            )
        if self.n_effective < _FEWEST_PER_CHANNEL * p:
            notes.append(
                f"There are few independent observations for {p} channels, so q is unreliable. "
                "Difference a series that has trends."
            )
        title = f"Model order by {self._name}: q = {self.q} of {p}"
        return Summary(title, facts, [Table("", rows)], notes)

    @property
    def _name(self) -> str:
        return "Draper's criterion" if self.criterion == "draper" else self.criterion.upper()


def model_order(
    x: Data,
    /,
    *,
    criterion: Criterion = "mdl",
    n_effective: float | Literal["auto"] = "auto",
    missing: Missing = "raise",
) -> ModelOrder:
    """Estimate the number q of sources in x_t = mean + A z_t + noise, with q < p.

    The noise is Gaussian, uncorrelated between channels and of the same variance in each, so the
    channels must share one unit. Then the p - q smallest eigenvalues of the covariance matrix are
    equal. Here q counts the sources that stand above the noise, autocorrelated or not.

    With a and g the arithmetic and geometric means of the p - k smallest eigenvalues, q is the k
    from 0 to p - 1 that minimises N (p - k) log(a / g) + c (1 + k p - k (k - 1) / 2).

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        Time in the rows and channels in the columns. A list holds segments.
    criterion : {"mdl", "bic", "aic", "kic", "draper"}
        c is log N for "mdl" and "bic", which are the same here, 2 for "aic", 3 for "kic" and
        log(N / 2π) for "draper". AIC and KIC find weaker sources, and more often a false one.
    n_effective : "auto" or float
        N. By default T / Σ ρ(u)², over all integers u, since serial dependence multiplies the
        variance of a sample covariance by that sum. ρ belongs to the noise alone: it is the
        autoregression chosen by AIC for the mean autocorrelations of the p - q last principal
        components, and q and N are updated in turn. So N is about T for white noise, however
        persistent the sources. `n_effective=len(x)` gives the criteria for independent rows.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error or a gap.

    References
    ----------
    The criteria are those of Wax and Kailath (1985), for real data. The model is that of section
    3.8.1 of Pan, Matilainen, Taskinen and Nordhausen (2022), A review of second-order blind
    identification methods.

    Examples
    --------
    >>> import numpy as np
    >>> import tsbss
    >>> rng = np.random.default_rng(1)
    >>> signal = rng.standard_normal((2000, 3)) @ rng.standard_normal((3, 8))
    >>> order = tsbss.model_order(signal + 0.5 * rng.standard_normal((2000, 8)))
    >>> order.q, round(order.noise_variance, 2)
    (3, 0.24)
    """
    check_choice("criterion", criterion, _PRICES)
    sample, _ = read_sample(x, missing)
    axes, eigenvalues = principal_axes(sample)
    if len(eigenvalues) < sample.p:
        warn(
            f"x has rank {len(eigenvalues)} but {sample.p} columns: some are constant or linearly "
            "dependent. The eigenvalues of 0 are left out.",
            RankWarning,
        )
    if isinstance(n_effective, str):
        check_choice("n_effective", n_effective, ("auto",))
        size = _settled_size(sample.project_in_place(axes.matrix), eigenvalues, criterion)
    else:
        size = check_number("n_effective", n_effective, 1, sample.n, closed=True)
    q = _best(criterion, eigenvalues, size)
    return ModelOrder(q, criterion, read_only(eigenvalues), sample.n, size)


def principal_axes(sample: Sample) -> tuple[Whitening, Array]:
    """The whitening by principal components, and their variances: largest first, none of them 0."""
    axes = principal_part(sample.whiten().whitening, sample.p)
    return axes, (axes.inverse**2).sum(axis=0)


def count_sources(components: Sample, eigenvalues: Array, criterion: str = "mdl") -> int:
    """`model_order`'s q, from the white principal components; all of them if no noise shows."""
    q = _best(criterion, eigenvalues, _settled_size(components, eigenvalues, criterion))
    return q + (q == len(eigenvalues) - 1)


def _best(name: str, eigenvalues: Array, n: float) -> int:
    return int(_criterion(name, eigenvalues, n).argmin())


def _criterion(name: str, eigenvalues: Array, n: float) -> Array:
    p = len(eigenvalues)
    k = np.arange(p)
    sums, logs = tail_sums(eigenvalues), tail_sums(np.log(eigenvalues))
    deviance = n * ((p - k) * np.log(sums / (p - k)) - logs)
    return deviance + _PRICES[name](n) * (1 + k * p - k * (k - 1) / 2)


def _settled_size(components: Sample, eigenvalues: Array, criterion: str) -> float:
    """The effective size of the noise that is left by the q to which this size leads."""
    reach = min(usual_order(components.n), components.longest // 2)
    autocorrelations = components.own_autocovariances(np.arange(reach + 1))
    q, sizes = components.p - 1, {}
    while q not in sizes:
        sizes[q] = size = components.n / _variance_inflation(autocorrelations[:, q:], components.n)
        q = _best(criterion, eigenvalues, size)
    return size


def _variance_inflation(autocorrelations: Array, n: int) -> float:
    """Σ ρ(u)² for the columns' mean ρ, which is the mean square of its spectral density."""
    pooled = autocorrelations.mean(axis=1, keepdims=True)
    polynomial = autoregressions(pooled, n * autocorrelations.shape[1])[0]
    return float((rational_spectra(polynomial, np.ones((1, 1)), 64, n) ** 2).mean())
