"""The heat map of the leakage between components."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from tsbss._numerics.arrays import Array
from tsbss._plots.style import label_cells, panels

_NEGLIGIBLE, _TOTAL = 0.003, 1.0  # one scale for all fits, so that their plots can be compared


def plot_separability(leakage: Array, tied: Array, labels: list[str]) -> Figure:
    k = len(labels)
    side = float(np.clip(2 + 0.5 * k, 4.5, 11))
    title = "Separability" + " (hatched: cannot be told apart)" * bool(tied.any())
    figure, (axes,) = panels(title, size=(side + 1.3, side))
    scale = LogNorm(_NEGLIGIBLE, _TOTAL)
    image = axes.imshow(np.maximum(leakage, _NEGLIGIBLE), cmap="YlOrRd", norm=scale)
    corners = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    cells = list(np.argwhere(tied.T)[:, None] + corners)
    hatching = PolyCollection(cells, hatch="//", facecolor="none", edgecolor="black", linewidth=0)
    axes.add_collection(hatching, autolim=False)
    if k <= 12:
        backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        for row, column in np.argwhere(~np.eye(k, dtype=bool)):
            text = f"{leakage[row, column]:.2g}"
            axes.text(column, row, text, ha="center", va="center", size="small", bbox=backing)
    label_cells(axes.xaxis, labels, 32, rotation=90 * (k > 16))
    label_cells(axes.yaxis, labels, 32)
    axes.set(xlabel="source that leaks", ylabel="component that it leaks into")
    figure.colorbar(
        image, label="standard error of the leakage", extend="both", format="%g", shrink=0.8
    )
    return figure
