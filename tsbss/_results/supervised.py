"""The result of supervised dimension reduction, and the choice of lagged predictors from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, check_choice, check_number
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_lags, format_list
from tsbss._inference.covariance import Estimate, unmixing_table
from tsbss._numerics.arrays import Array
from tsbss._numerics.fourth_moments import paired_times
from tsbss._results.separation import Separation
from tsbss._results.wording import count_observations, table_of, with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rule = Literal["rectangle", "all_lags", "all_directions", "largest"]

_MOST_DIRECTIONS, _MOST_LAGS = 9, 24  # in a printout


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SupervisedFit(Separation, Summarised):
    """Directions of the predictors, in decreasing order of what they say about the response."""

    _importance: Array
    _response: str

    @property
    def importance(self) -> pd.DataFrame:
        """The share of the dependence that each direction carries at each lag; the sum is 1."""
        lags = pd.Index(self._details["lags"], name="lag", copy=True)
        return pd.DataFrame(self._importance, lags, self.labels, copy=True)

    def select(self, threshold: float = 0.8, *, method: Rule = "rectangle") -> "LaggedPredictors":
        """Choose few pairs of a direction and a lag whose importance reaches the threshold.

        Parameters
        ----------
        threshold : float
            Above 0 and at most 1.
        method : {"rectangle", "all_lags", "all_directions", "largest"}
            "rectangle" takes the first lags of the first directions, as few pairs as will do; of
            two rectangles of one size it takes the more important. "all_lags" takes every lag of
            the first directions, "all_directions" the first lags of every direction, and
            "largest" the most important pairs wherever they stand.
        """
        check_choice("method", method, get_args(Rule))
        if threshold is True or threshold != 1:
            check_number("threshold, unless it is 1,", threshold, 0, 1)
        return LaggedPredictors(
            method, threshold, self, _chosen(self._importance, threshold, method)
        )

    def plot(self) -> "Figure":
        """A heat map of the importance of each lag and direction."""
        return self._plot(None)

    def _plot(self, chosen: Array | None) -> "Figure":
        from tsbss._plots.supervised import plot_importance

        return plot_importance(self.importance, chosen, self._title)

    @property
    def _title(self) -> str:
        return f"{self._details['method'].upper()} for {self._response}"

    def summary(self) -> Summary:
        """The importance table and the directions. It has `as_html()` and `as_latex()`."""
        details, sources = self._details, self._components.sources
        settings = [format_lags(details["lags"]), f"{format_list(details['slices'])} slices"]
        if "weight" in details:
            settings.append(f"weight {details['weight']:g}")
        size = count_observations(sources, self._layout, f"{len(self.channels)} predictors")
        facts = with_convergence(size, self.converged, self.n_iter)
        estimate = Estimate(self.unmixing, self.mixing, self._shown, self.channels)
        tables = [self._table(None), unmixing_table(estimate, self.labels, None)]
        note = (
            "Importances are shares, not tests: they sum to 1 even if the response depends on no "
            "predictor. select() chooses lags and directions from them."
        )
        return Summary(f"{self._title} ({'; '.join(settings)})", facts, tables, [note])

    def _table(self, chosen: Array | None) -> Table:
        table = self.importance
        cells = table.map("{:.3f}".format)
        if chosen is not None:
            cells += np.where(chosen, "*", " ")
        cells.loc["total"] = table.sum().map("{:.3f}".format) + " " * (chosen is not None)
        shown = cells.iloc[np.r_[: min(len(table), _MOST_LAGS), -1], :_MOST_DIRECTIONS]
        part = ", first lags and directions only" * (shown.shape != cells.shape)
        return table_of(f"Importance{part}", shown, "lag")


@dataclass(frozen=True, eq=False, repr=False)
class LaggedPredictors(Summarised):
    """The chosen pairs of a direction and a lag."""

    method: str
    threshold: float
    _fit: SupervisedFit
    _chosen: Array

    @property
    def pairs(self) -> list[tuple[str, int]]:
        """Each direction's label with a lag, in the order of the predictors' columns."""
        labels, lags = self._fit.labels, self._fit.details["lags"]
        return [(labels[column], int(lags[row])) for column, row in np.argwhere(self._chosen.T)]

    @property
    def directions(self) -> list[str]:
        return list(dict.fromkeys(label for label, _ in self.pairs))

    @property
    def lags(self) -> list[int]:
        return sorted({lag for _, lag in self.pairs})

    @property
    def share(self) -> float:
        """The importance of the chosen pairs together."""
        return float(self._fit._importance[self._chosen].sum())

    @property
    def predictors(self) -> Any:
        """A column for each pair, such as "S1 lag 3", with a row for each row of the fitted x.

        Row t holds the direction at t - lag, ready for a regression of y_t. It is NaN where that
        time lies before the segment or across a gap.
        """
        return self._lagged(self._fit._components.sources, self._fit._layout)

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """`predictors` for a new series, which needs more rows than the fit has directions."""
        sources = self._fit.transform(x, missing=missing)
        return self._lagged(*read_sample(sources, "skip", min_channels=1))

    def _lagged(self, sources: Sample, layout: Layout) -> Any:
        pairs, labels = self.pairs, self._fit.labels
        values = np.full((sources.n, len(pairs)), np.nan, order="F")
        for column, (label, lag) in zip(values.T, pairs, strict=True):
            times, direction = paired_times(sources.edges, lag), labels.index(label)
            column[times + lag] = sources.values[times, direction] + sources.mean[direction]
        return layout.restore(values, [f"{label} lag {lag}" for label, lag in pairs])

    def plot(self) -> "Figure":
        """The heat map of the importances, with the chosen pairs outlined."""
        return self._fit._plot(self._chosen)

    def summary(self) -> Summary:
        count = len(self.pairs)
        facts = [
            f"{count} lagged predictor{'s' * (count > 1)} (*) with importance {self.share:.3f}: "
            f"{format_list(self.directions)}; {format_lags(self.lags)}"
        ]
        title = f"{self._fit._title} (selection: {self.method}; threshold {self.threshold:g})"
        return Summary(title, facts, [self._fit._table(self._chosen)])


def _chosen(importance: Array, threshold: float, method: str) -> Array:
    """Which cells of the lag-by-direction table the rule keeps."""
    needed, chosen = threshold - 1e-12, np.zeros(importance.shape, dtype=bool)
    if method == "largest":
        order = np.argsort(-importance, axis=None, kind="stable")
        chosen.flat[order[: np.searchsorted(importance.flat[order].cumsum(), needed) + 1]] = True
        return chosen
    totals = importance.cumsum(axis=0).cumsum(axis=1)  # of the rectangle that ends in each cell
    enough = totals >= needed
    if method == "all_lags":
        enough[:-1] = False
    elif method == "all_directions":
        enough[:, :-1] = False
    heights, widths = np.argwhere(enough).T + 1
    best = np.lexsort((-totals[enough], heights * widths))[0]
    chosen[: heights[best], : widths[best]] = True
    return chosen
