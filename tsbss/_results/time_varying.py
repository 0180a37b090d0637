"""The result of a separation whose mixing changes over time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Selection, check_choice, check_positions
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_lags
from tsbss._inference.block_ties import tie_notes
from tsbss._inference.covariance import Estimate, unmixing_table
from tsbss._inference.ties import tied_groups
from tsbss._numerics import metrics
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.drift import LEAST_SCALE, Drift
from tsbss._results.arguments import keep_or_drop, panels
from tsbss._results.separation import unchangeable_details
from tsbss._results.wording import count_components, count_observations, with_convergence
from tsbss._theory.second_order import SecondOrder

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimeVaryingFit(Summarised):
    """k sources s_t = W_t (x_t - mean), where t counts the rows from 0, oldest first.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, drifting_mixture
    >>> sample = drifting_mixture([ARMA(ar=[0.7]), ARMA(ar=[-0.5])], n=2000, rng=1)
    >>> fit = tsbss.tv_sobi(sample.x)
    >>> fit.mixing_at(0).shape, fit.unmixing_at([0, 1000, 1999]).shape
    ((2, 2), (3, 2, 2))
    """

    converged: bool
    n_iter: int
    _terms: Array
    """The matrices that the functions of time multiply, at full rank; the first is A."""
    _unmixing: Array
    _strengths: Array
    _sources: Sample
    _mean: Array
    _k: int
    _drift: Drift
    _layout: Layout
    _details: dict[str, Any]

    @property
    def mixing(self) -> Array:
        """A, p x k: the mixing in the middle of the recording, or its mean over a cycle."""
        return read_only(self._terms[0, :, : self._k])

    @property
    def unmixing(self) -> Array:
        """W, k x p, which inverts `mixing`."""
        return read_only(self._unmixing[: self._k])

    @property
    def sources(self) -> Any:
        """The T x k sources, of variance 1, in the container that the data came in."""
        return self._layout.restore(read_only(self._sources.values[:, : self._k]))

    W, A, S = unmixing, mixing, sources

    @property
    def rates(self) -> Array:
        """The p x p relative change E per row; for periodic drift, E_c and E_s stacked."""
        rates = self._terms[1:] @ self._unmixing
        return rates[0] / self._drift.middle if self.frequency is None else rates

    @property
    def frequency(self) -> float | None:
        """In cycles per row; None for linear drift."""
        return self._drift.frequency

    @property
    def mean(self) -> Array:
        """The channels' means."""
        return read_only(self._mean)

    @property
    def strengths(self) -> Array:
        """Each component's sum of squared autocorrelations."""
        return read_only(self._strengths[: self._k])

    @property
    def labels(self) -> list[str]:
        """S1, S2, ..."""
        return component_labels(self._k)

    @property
    def channels(self) -> list[Hashable]:
        """The data's column names, or X1, X2, ... for an array."""
        return self._layout.channels

    @property
    def details(self) -> Mapping[str, Any]:
        """The drift, the method and the lags."""
        return unchangeable_details(self._details)

    def mixing_at(self, t: ArrayLike) -> Array:
        """A_t, p x k, or a stack for a sequence of times. Beyond the data it extrapolates."""
        return self._full_mixing(t)[..., : self._k]

    def unmixing_at(self, t: ArrayLike) -> Array:
        """W_t, k x p, or a stack for a sequence of times."""
        relative = self._unmixing @ self._full_mixing(t)
        return np.linalg.inv(relative)[..., : self._k, :] @ self._unmixing

    def reconstruct(self, *, keep: Selection | None = None, drop: Selection | None = None) -> Any:
        """The data rebuilt from the components to `keep`, or from all but those to `drop`."""
        name, selection = keep_or_drop(keep, drop, self.labels)
        chosen, sources = check_positions(name, selection, self.labels), self._sources
        kept = sources.values * np.isin(range(sources.p), chosen, invert=name == "drop")
        complete, rebuilt = self._layout.complete, self._mean
        times = np.arange(len(kept)) if complete is None else np.flatnonzero(complete)
        for function, term in zip(self._drift.basis(times), self._terms, strict=True):
            rebuilt = rebuilt + function[:, None] * (kept @ term.T)
        return self._layout.restore(rebuilt, self.channels)

    def md_index(self, mixing: ArrayLike) -> float:
        """The root mean square of `tsbss.md_index` over the recording, at up to 500 times.

        `mixing` is the truth: a matrix for each row of the data, or one for them all.
        """
        truth, n = np.asarray(mixing, dtype=float), self._drift.n_rows
        if truth.ndim != 2 and truth.shape[:-2] != (n,):
            raise ValueError(
                f"mixing must be one matrix, or one for each of the {n:,} rows; got shape "
                f"{truth.shape}."
            )
        times = self._spread_times(500)
        truth = np.broadcast_to(truth, (n, *truth.shape[-2:]))[times]
        indices = list(map(metrics.md_index, self.unmixing_at(times), truth))
        return float(np.sqrt(np.mean(np.square(indices))))

    def summary(self) -> Summary:
        """The components, how far each one's pattern moves, and the unmixing matrix."""
        details, sources = self._details, self._sources
        title = (
            f"TV-SOBI ({details['drift']} drift; {details['method']}; "
            f"{format_lags(details['lags'])})"
        )
        size = count_observations(sources, self._layout, f"{len(self.channels)} channels")
        size += f"; {count_components(self._k, sources.p)}"
        facts = with_convergence(size, self.converged, self.n_iter)
        if self.frequency is not None:
            facts.append(
                f"Frequency {self.frequency:.6g} cycles per row, a period of "
                f"{1 / self.frequency:,.6g} rows"
            )
        # For each column, the largest length of Σ f_j(t) F_j over the recording.
        relative = (self._unmixing @ self._terms[1:]).T[: self._k]
        changes = np.linalg.norm(relative, ord=2, axis=(1, 2))
        rows = [["", "strength", "largest change"]]
        for label, strength, change in zip(self.labels, self.strengths, changes, strict=True):
            rows.append([label, f"{strength:#.4g}", f"{change:.1%}"])
        estimate = Estimate(self.unmixing, self.mixing, np.arange(self._k), self.channels)
        table = unmixing_table(estimate, self.labels, None)
        when = "in the middle" if self.frequency is None else "at the mean mixing"
        tables = [Table("Components", rows), table._replace(title=f"{table.title}, {when}")]
        note = (
            f"The largest change is how far a source's pattern moves from its value {when}, in the "
            "sources' coordinates. It includes sampling error; if it is small, prefer sobi."
        )
        notes = [note, *self._tie_notes(), *filter(None, [self._singularity])]
        return Summary(title, facts, tables, notes)

    def _tie_notes(self) -> list[str]:
        # Each function of time gives the fit another turn by which to make a pair look unlike.
        pvalues = len(self._terms) * SecondOrder(self._details["lags"]).tie_pvalues(self._sources)
        return tie_notes(tied_groups(pvalues), self.labels)

    def plot(
        self, kind: Literal["sources", "mixing"] = "sources", *, components: Selection | None = None
    ) -> "Figure":
        """Plot the "sources", or the "mixing": each source's weight in each channel over time.

        The first twelve components are shown, unless given `components`.
        """
        from tsbss._plots.components import plot_series
        from tsbss._plots.time_varying import plot_paths

        check_choice("kind", kind, ("sources", "mixing"))
        chosen, part = panels(components, self.labels)
        labels, title = [self.labels[place] for place in chosen], f"TV-SOBI {kind}{part}"
        if kind == "sources":
            return plot_series(
                self._layout.restore(self._sources.values[:, chosen], labels), labels, title
            )
        last = self._drift.n_rows - 1.0
        if self.frequency is not None and 5 / self.frequency < last:
            last, title = 5 / self.frequency, f"{title}, first five cycles"
        times = np.linspace(0, last, 300)
        return plot_paths(times, self.mixing_at(times)[:, :, chosen], self.channels, labels, title)

    def _full_mixing(self, t: ArrayLike) -> Array:
        times = np.asarray(t)
        if times.dtype.kind not in "fiu" or not np.isfinite(times).all():
            raise (ValueError if times.dtype.kind == "f" else TypeError)(
                f"t must be a row number, counted from 0 at the oldest row, or a sequence of them; "
                f"got {t!r}. For a date, pass x.sort_index().index.get_loc(date)."
            )
        stack = np.tensordot(self._drift.basis(times.ravel()).T, self._terms, 1)
        return stack.reshape(times.shape + self._terms.shape[1:])

    def _spread_times(self, most: int) -> Indices:
        """Rows all over the recording, at golden-ratio steps, which no period keeps pace with."""
        n = self._drift.n_rows
        if n <= most:
            return np.arange(n)
        return np.append(np.arange(most - 1) * (5**0.5 - 1) / 2 % 1 * n, n - 1).astype(int)

    @property
    def _singularity(self) -> str:
        """A warning if the mixing all but loses rank at some time."""
        relative = self._unmixing @ self._full_mixing(self._spread_times(64))
        if np.linalg.eigvals(relative).real.min() > 2 * LEAST_SCALE:
            return ""
        return (
            "The estimated mixing is singular or nearly so at some time, near which the sources "
            "are too large. Bursts of volatility do that, and then sobi or nss_td_jd suits x "
            "better. If it is the mixing that changes so much, fit a shorter stretch."
        )
