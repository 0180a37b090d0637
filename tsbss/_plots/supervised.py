"""The plot of what each lagged direction says about a response."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tsbss._numerics.arrays import Array
from tsbss._plots.style import ORANGE, label_cells, panels, plain, write_values


def plot_importance(importance: pd.DataFrame, chosen: Array | None, title: str) -> Figure:
    """A heat map of the lag-by-direction table, with the chosen cells outlined."""
    values, (n_lags, k) = importance.to_numpy(), importance.shape
    size = (float(np.clip(2.5 + 0.55 * k, 5, 14)), float(np.clip(1.5 + 0.3 * n_lags, 3.5, 10)))
    figure, (axes,) = panels(
        plain([title])[0] + " (outlined: chosen)" * (chosen is not None), size=size
    )
    image = axes.imshow(values, cmap="Blues", vmin=0, aspect="auto")
    label_cells(axes.xaxis, list(importance.columns), 32, rotation=90 * (k > 16))
    label_cells(axes.yaxis, list(importance.index), 40)
    axes.set(xlabel="direction", ylabel="lag")
    if k <= 16 and n_lags <= 28:
        write_values(axes, values, values.max(), size="small")
    for row, column in [] if chosen is None else np.argwhere(chosen):
        corner = (column - 0.5, row - 0.5)
        axes.add_patch(
            Rectangle(corner, 1, 1, fill=False, ec=ORANGE, lw=2, clip_on=False, zorder=3)
        )
    figure.colorbar(image, label="importance")
    return figure
