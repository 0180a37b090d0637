"""Plots of a fit's components."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tsbss._core.containers import as_pandas
from tsbss._core.frames import as_dates
from tsbss._numerics.arrays import Array
from tsbss._plots.style import (
    BLUE,
    GREY,
    RED,
    label_cells,
    panels,
    plain,
    wrapped_panels,
    write_values,
)


def plot_series(series: Any, labels: list[str], title: str, behind: Any = None) -> Figure:
    """A panel for each column of an array or frame, or of a list of them laid end to end.

    A second series of the same shape can be drawn faintly `behind` it.
    """
    figure, stack = panels(title, len(labels), size=(9, 1 + 0.85 * len(labels)), sharex=True)
    if behind is not None:
        times, values = _end_to_end(behind)
        for axes, column in zip(stack, values.T, strict=True):
            axes.plot(times, column, color=GREY, alpha=0.35, linewidth=0.5)
    times, values = _end_to_end(series)
    for axes, column, label in zip(stack, values.T, labels, strict=True):
        axes.plot(times, column, color=BLUE, linewidth=0.7 if behind is None else 1.2)
        axes.set_ylabel(label, rotation=0, ha="right", va="center")
        axes.margins(x=0)
    _label_time(stack[-1], times)
    figure.align_ylabels()
    return figure


def plot_forecast(
    index: pd.Index, past: Array, mean: Array, margin: Array, names: list[Hashable], title: str
) -> Figure:
    """A panel for each channel. The index runs through the past and then the forecasts."""
    figure, stack = panels(title, len(names), size=(9, 1.2 + 1.1 * len(names)), sharex=True)
    times = _plottable(index)
    before, after = times[: len(past)], times[len(past) :]
    for j, (axes, name) in enumerate(zip(stack, plain(names), strict=True)):
        lower, upper = mean[:, j] - margin[:, j], mean[:, j] + margin[:, j]
        axes.plot(before, past[:, j], color="black", linewidth=0.8)
        axes.plot(after, mean[:, j], color=BLUE, marker="." if len(after) < 13 else "")
        if len(after) == 1:
            axes.vlines(after, lower, upper, color=BLUE, alpha=0.3, linewidth=5)
        else:
            axes.fill_between(after, lower, upper, color=BLUE, alpha=0.2, linewidth=0)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        axes.margins(x=0.01)
    _label_time(stack[-1], times)
    figure.align_ylabels()
    return figure


def _end_to_end(series: Any) -> tuple[pd.Index, Array]:
    parts = [as_pandas(part) for part in (series if isinstance(series, list) else [series])]
    values = np.concatenate(list(_with_breaks(parts)))
    if len(parts) > 1:
        return pd.RangeIndex(len(values)), values
    is_frame = isinstance(parts[0], pd.DataFrame)
    return _plottable(parts[0].index) if is_frame else pd.RangeIndex(len(parts[0])), values[:-1]


def _with_breaks(parts: list[Any]) -> Iterator[Array]:
    for part in parts:
        yield np.asarray(part)
        yield np.full((1, part.shape[1]), np.nan)


def _plottable(index: pd.Index) -> pd.Index:
    dates = as_dates(index)
    if isinstance(dates, pd.PeriodIndex):
        return dates.to_timestamp()
    if isinstance(dates, pd.TimedeltaIndex):
        return dates.total_seconds().rename("seconds")
    if dates is not None:
        return dates
    ordered_numbers = index.dtype.kind in "fiu" and index.is_monotonic_increasing
    return index if ordered_numbers else pd.RangeIndex(len(index))


def _label_time(axes: Axes, times: pd.Index) -> None:
    if isinstance(times, pd.DatetimeIndex):
        locator = AutoDateLocator(tz=times.tz)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=times.tz))
    axes.set_xlabel(plain([times.name or "time"])[0])


def plot_autocorrelations(
    lags: Array, autocorrelations: Array, bands: Array, labels: list[str], title: str
) -> Figure:
    columns = min(len(labels), 3 if len(labels) != 4 else 2)
    size = (9, 1.2 + 1.7 * -(-len(labels) // columns))
    title += " (shaded: 95% band for white noise)"
    figure, grid = wrapped_panels(title, len(labels), columns, size=size, sharey=True)
    for axes, values, band, label in zip(grid, autocorrelations.T, bands.T, labels, strict=True):
        axes.fill_between(lags, -band, band, color=GREY, alpha=0.2, linewidth=0)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.vlines(lags, 0, values, color=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.set_title(label, fontsize="medium")
    figure.supxlabel("lag", fontsize="medium")
    figure.supylabel("autocorrelation", fontsize="medium")
    return figure


def plot_loadings(
    loadings: Array, channels: list[Hashable], labels: list[str], title: str
) -> Figure:
    """A heat map of the mixing matrix of the standardised channels."""
    p, k = loadings.shape
    size = (float(np.clip(2.5 + 0.55 * k, 5, 14)), float(np.clip(1.5 + 0.35 * p, 3.5, 14)))
    figure, (axes,) = panels(title, size=size)
    limit = max(1.0, np.abs(loadings).max())
    image = axes.imshow(loadings, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    label_cells(axes.xaxis, labels, 32, rotation=90 * (k > 16))
    label_cells(axes.yaxis, channels, 65)
    axes.set(xlabel="component", ylabel="channel")
    if k <= 12 and p <= 20:
        write_values(axes, loadings, limit, size="small")
    figure.colorbar(image, label="loading / SD of the channel")
    return figure


def plot_strengths(strengths: Array, labels: list[str], title: str) -> Figure:
    figure, (axes,) = panels(title)
    axes.bar(range(len(labels)), strengths, color=BLUE)
    label_cells(axes.xaxis, labels, 17)
    axes.set(xlabel="component", ylabel="strength")
    return figure


def plot_candidates(candidates: pd.DataFrame, title: str) -> Figure:
    """The estimated error for each candidate value of an option, with the chosen one marked."""
    (option,) = plain([candidates.index.name or "candidate"])
    is_curve = candidates.index.dtype.kind in "fiu"
    candidates = candidates.sort_index() if is_curve else candidates
    errors, chosen = candidates["limiting_md2"].to_numpy(float), candidates["chosen"].to_numpy(bool)
    errors = np.where(np.isfinite(errors), errors, np.nan)
    known = errors[~np.isnan(errors)]
    scale = "log" if len(known) and 0 < 10 * known.min() < known.max() else "linear"
    measure = "limiting_md2 (smaller is better)"
    size = (7, 4 if is_curve else max(3, 1.3 + 0.28 * len(errors)))
    figure, (axes,) = panels(title, size=size)
    if is_curve:
        across, up = candidates.index.to_numpy(), errors
        axes.set(xlabel=option, ylabel=measure, yscale=scale)
    else:
        across, up = errors, np.arange(len(errors))
        axes.set_yticks(up, plain(candidates.index))
        axes.set(xlabel=measure, ylabel=option, xscale=scale, ylim=(len(errors) - 0.5, -0.5))
        axes.grid(axis="y", color=GREY, alpha=0.2)
    axes.plot(across, up, "o-" if is_curve else "o", color=BLUE, markersize=5)
    axes.plot(across[chosen], up[chosen], "D", color=RED, markersize=8, label="chosen")
    figure.legend(loc="outside upper right")  # inside, its marker would pass for a candidate
    return figure
