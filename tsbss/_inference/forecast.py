"""Forecasts of the channels, from a model of each component."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tsbss._core.calendar import as_times, following
from tsbss._core.errors import require_memory
from tsbss._core.layout import Layout
from tsbss._core.options import Selection, check_number, check_positions
from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table
from tsbss._inference.dynamics import Dynamics, tabulate
from tsbss._numerics.arrays import Array, read_only

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SHOWN = 12  # channels, and steps in a printout


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Summarised):
    """The means and covariances of the channels' next values, nearest first."""

    _mean: Array
    _mixing: Array
    _variances: Array
    """Of the components' forecast errors, horizon x k."""
    _remainder: Array
    """Each channel's variance outside the components."""
    _models: pd.DataFrame
    _past: Array
    _times: pd.Index
    """The labels of the past rows and then of the forecasts."""
    _columns: pd.Index
    _is_frame: bool

    @property
    def horizon(self) -> int:
        return len(self._mean)

    @property
    def index(self) -> pd.Index:
        """The data's index continued, or 1, 2, ... steps ahead if it keeps to no step."""
        return self._times[len(self._past) :]

    @property
    def mean(self) -> Any:
        """The horizon x p point forecasts: a frame if the data were one."""
        return self._labelled(self._mean)

    @property
    def se(self) -> Any:
        """The horizon x p standard deviations of the forecast errors."""
        return self._labelled(self._se)

    @property
    def covariance(self) -> Array:
        """The horizon x p x p covariances of the forecast errors; built when first asked for."""
        return read_only(self._covariance)

    @property
    def models(self) -> pd.DataFrame:
        """The tests and the model of each component, as in `Fit.volatility`."""
        return self._models.copy()

    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        """Gaussian prediction intervals, a row per time and channel.

        They take the fitted models as true, and so are a little short for a short series.
        """
        mean, margin = self._mean.ravel(), self._margin(level).ravel()
        channels = pd.Index(list(self._columns), tupleize_cols=False)
        names = [self.index.name or "time", "channel"]
        return pd.DataFrame(
            {"mean": mean, "se": self._se.ravel(), "lower": mean - margin, "upper": mean + margin},
            pd.MultiIndex.from_product([self.index, channels], names=names),
        )

    def plot(self, level: float = 0.95, *, channels: Selection | None = None) -> "Figure":
        """The recent past and the forecasts with intervals, for these or the first 12 channels."""
        from tsbss._plots.components import plot_forecast

        margin, names = self._margin(level), list(self._columns)
        title = f"Forecasts with {100 * level:g}% intervals"
        if channels is None:
            chosen = list(range(len(names)))[:_MOST_SHOWN]
            title += f", first {_MOST_SHOWN} of {len(names)} channels" * (len(names) > _MOST_SHOWN)
        elif not (chosen := check_positions("channels", channels, names)):
            raise ValueError("channels must name at least one channel; got none.")
        past, mean, margin = (values[:, chosen] for values in (self._past, self._mean, margin))
        return plot_forecast(self._times, past, mean, margin, [names[j] for j in chosen], title)

    def summary(self) -> Summary:
        (horizon, p), models = self._mean.shape, self._models
        title = f"Forecast of {p} channels, {horizon:,} step{'s' * (horizon > 1)} ahead"
        n_arma = (models["ar_order"] + models["ma_order"] > 0).sum()
        facts = [
            f"Components: {len(models)}, of which {n_arma} with an ARMA model and "
            f"{models['beta'].count()} with GARCH(1,1)."
        ]
        notes = ["The standard errors take the fitted models as true."]
        if self._remainder.any():
            notes.append(
                "What pca_components left out counts as independent noise in each channel."
            )
        return Summary(title, facts, [self._table()], notes)

    def _table(self) -> Table:
        shown = np.s_[:_MOST_SHOWN, :_MOST_SHOWN]
        mean, se = self._mean[shown], self._se[shown]
        # Each channel gets the decimals that show three digits of its first standard error.
        decimals = 2 - np.floor(np.log10(np.where(se[0] > 0, se[0], 1))).astype(int)
        formats = [f"z.{max(places, 0)}f" if -7 <= places <= 7 else ".3e" for places in decimals]
        rows = [["", *map(str, self._columns[:_MOST_SHOWN])]]
        for time, values, errors in zip(
            self.index[:_MOST_SHOWN].astype(str), mean, se, strict=True
        ):
            rows.append([time, *(f"{cell} " for cell in map(format, values, formats))])
            rows.append(["", *(f"({cell})" for cell in map(format, errors, formats))])
        title = "Means (standard errors)"
        for whole, what in zip(self._mean.shape, ("steps", "channels"), strict=True):
            title += f", first {_MOST_SHOWN} {what}" * (whole > _MOST_SHOWN)
        return Table(title, rows)

    @cached_property
    def _se(self) -> Array:
        return np.sqrt(self._variances @ self._mixing.T**2 + self._remainder)

    @cached_property
    def _covariance(self) -> Array:
        horizon, p = self._mean.shape
        require_memory(
            2 * horizon * p**2,
            f"Building {horizon:,} covariance matrices of {p:,} channels",
            "Use se or conf_int, which do without them, or a shorter horizon.",
        )
        roots = self._mixing * np.sqrt(self._variances)[:, None]
        covariance = roots @ roots.mT
        covariance += np.diag(self._remainder)
        return covariance

    def _margin(self, level: float) -> Array:
        from scipy.special import ndtri

        return ndtri((1 + check_number("level", level, 0, 1)) / 2) * self._se

    def _labelled(self, values: Array) -> Any:
        if not self._is_frame:
            return read_only(values)
        return pd.DataFrame(values, self.index, self._columns.view(), copy=True)


def forecast(
    models: Sequence[Dynamics],
    sources: Sample,
    layout: Layout,
    horizon: int,
    *,
    mixing: Array,
    mean: Array,
    remainder: Array,
) -> Forecast:
    """Continue the last segment. `mixing` has a column for each model, and `sources` too."""
    n_rows, index, newest_first = layout.parts[-1]
    n_past = min(n_rows, max(60, 4 * horizon))
    complete = np.ones(n_rows, bool) if layout.complete is None else layout.complete
    complete = complete[len(complete) - n_rows :]
    if not complete.any():
        raise ValueError("The last segment of x has no complete row to forecast from; drop it.")
    skipped = int(complete[::-1].argmax())  # incomplete last rows are forecast too, and dropped
    steps, n_seen = skipped + horizon, int(sources.edges[-1] - sources.edges[-2])

    means = [model.arma.forecasts(steps) for model in models]
    variances = [
        model.arma.forecast_variances(model.variance_model.forecasts(steps), n_seen)
        for model in models
    ]
    past, seen = np.full((n_past, len(mean)), np.nan), complete[-n_past:]
    past[seen] = sources.values[sources.n - seen.sum() :] @ mixing.T + mean
    labels = pd.RangeIndex(n_rows) if index is None else index[:: -1 if newest_first else 1]
    return Forecast(
        _mean=np.transpose(means)[skipped:] @ mixing.T + mean,
        _mixing=mixing,
        _variances=np.transpose(variances)[skipped:],
        _remainder=remainder,
        _models=tabulate(models, garch=True),
        _past=past,
        _times=_times(as_times(labels), n_past, horizon),
        _columns=pd.Index(layout.channels) if layout.columns is None else layout.columns,
        _is_frame=index is not None,
    )


def _times(labels: pd.Index, n_past: int, horizon: int) -> pd.Index:
    future = following(labels, horizon)
    if future is None:
        return pd.RangeIndex(1 - n_past, 1 + horizon, name="steps ahead")
    return labels[-n_past:].append(future)
