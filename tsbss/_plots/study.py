"""The means of a simulation study."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tsbss._plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    plain,
    wrapped_panels,
)

_COLOURS = [BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "black"]
_MARKERS = "os^Dv<>P"
_WIDEST_LINEAR = 30  # the ratio of a panel's largest mean to its smallest


def plot_means(means: pd.Series, errors: pd.Series, limits: pd.Series | None, label: str) -> Figure:
    """The series are indexed by model, method and n."""
    (label,), models = plain([label]), means.index.unique("model")
    cells = pd.DataFrame({"mean": means, "bar": 2 * errors, "limit": limits}, dtype=float)
    columns = len(models) if len(models) < 4 else min(4, math.ceil(math.sqrt(len(models))))
    rows = math.ceil(len(models) / columns)
    title = f"Mean of {label}, with two standard errors"
    title += "; dashed: limits" * bool(cells["limit"].notna().any())
    size = (max(7, 4.2 * columns), 1.2 + 3.2 * rows)
    figure, grid = wrapped_panels(title, len(models), columns, size=size)
    one_size = len(means.index.unique("n")) == 1
    for axes, model, name in zip(grid, models, plain(models), strict=True):
        (_by_method if one_size else _by_size)(axes, cells.loc[model])
        axes.set(title=name, ylabel=label)
        # On a linear scale, one method that fails would flatten all the others.
        if 0 < _WIDEST_LINEAR * means[model].min() < means[model].max():
            axes.set_yscale("log")
    if not one_size:
        names = plain(means.index.unique("method"))
        figure.legend(
            grid[0].containers,  # type: ignore[call-overload]
            names,
            loc="outside lower center",
            ncols=min(4, len(names)),
            frameon=False,
        )
    return figure


def _by_size(axes: Axes, cells: pd.DataFrame) -> None:
    methods = cells.groupby("method", observed=True)
    for (_, part), colour, marker in zip(methods, cycle(_COLOURS), cycle(_MARKERS)):
        sizes = part.index.get_level_values("n")
        axes.errorbar(sizes, part["mean"], part["bar"], color=colour, marker=marker, markersize=4)
        if np.isfinite(limit := part["limit"].iloc[0]):
            axes.axhline(limit, color=colour, linestyle="--", linewidth=1)
    ticks = sizes[:: 1 + len(sizes) // 7]
    axes.set(xscale="log", xlabel="length of the series, n")
    axes.set_xticks(ticks, [f"{n:,}" for n in ticks])
    axes.set_xticks([], minor=True)


def _by_method(axes: Axes, cells: pd.DataFrame) -> None:
    places, names = np.arange(len(cells)), plain(cells.index.get_level_values("method"))
    axes.errorbar(places, cells["mean"], cells["bar"], fmt="o", color=BLUE)
    axes.hlines(cells["limit"], places - 0.3, places + 0.3, GREY, "--", linewidth=1)
    slanted = sum(map(len, names)) > 36
    axes.set_xticks(places, names, rotation=30 * slanted, ha="right" if slanted else "center")
    axes.set(xlabel=f"method (n = {cells.index[0][1]:,})", xlim=(-0.5, len(cells) - 0.5))
