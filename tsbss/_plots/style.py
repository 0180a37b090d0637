"""One look for all figures, without touching matplotlib's global settings."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from tsbss._numerics.arrays import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#666666"

# The same look as `panels` gives, as settings for figures that users draw themselves.
SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, GREY, "#CC79A7", "#56B4E9"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "figure.figsize": (7, 4),
    "legend.frameon": False,
}


class NotebookFigure(Figure):
    """A notebook shows a cell's last value and then all open figures: a plot would appear twice."""

    def _repr_mimebundle_(self, **_: object) -> None:
        if "inline" in plt.get_backend():
            plt.close(self)


def panels(
    title: str,
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (7, 4),
    **shared: bool,
) -> tuple[Figure, list[Axes]]:
    """A titled figure, and its axes row by row."""
    figure, grid = plt.subplots(
        rows,
        columns,
        figsize=size,
        layout="constrained",
        squeeze=False,
        FigureClass=NotebookFigure,
        **shared,  # type: ignore[call-overload]
    )
    figure.suptitle(title)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat)


def plain(labels: Iterable[Hashable]) -> list[str]:
    """Users' names, safe from being read as formulas."""
    return [str(label).replace("$", r"\$") for label in labels]


def wrapped_panels(
    title: str, count: int, columns: int, *, size: tuple[float, float], **shared: bool
) -> tuple[Figure, list[Axes]]:
    """So many `panels` in rows of this length, of which the last may be short."""
    figure, grid = panels(title, -(-count // columns), columns, size=size, **shared)
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]


def label_cells(axis: Axis, labels: Sequence[Hashable], most: int, **text: Any) -> None:
    """Label the places 0, 1, ...; from `most` of them on, only every so many."""
    step = 1 + len(labels) // most
    axis.set_ticks(range(0, len(labels), step), plain(labels[::step]), **text)


def write_values(axes: Axes, values: Array, darkest: float, **text: Any) -> None:
    """Into the cells of a heat map, in white where they are dark."""
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if abs(value) > 0.6 * darkest else "black"
        axes.text(column, row, f"{value:z.2f}", ha="center", va="center", color=colour, **text)
