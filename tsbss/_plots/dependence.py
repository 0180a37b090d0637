"""The heat map of the dependence between sources, with their subspaces outlined."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from tsbss._numerics.arrays import Array
from tsbss._plots.style import label_cells, panels


def plot_dependence(
    maps: dict[str, Array], labels: Sequence[str], sizes: Sequence[int], title: str
) -> Figure:
    """A panel for each matrix of correlations, whose sources come subspace by subspace."""
    k = len(labels)
    side = float(np.clip(2.5 + 0.16 * k, 4, 7))
    size = (side * len(maps) + 1, side + 0.6)
    figure, grid = panels(f"{title} (outlined: subspaces)", 1, len(maps), size=size)
    for axes, (name, values) in zip(grid, maps.items(), strict=True):
        image = axes.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1)
        for corner, width in zip(np.cumsum(sizes) - sizes - 0.5, sizes, strict=True):
            axes.add_patch(Rectangle((corner, corner), width, width, fill=False, clip_on=False))
        label_cells(axes.xaxis, labels, 37, rotation=90, size=8)
        label_cells(axes.yaxis, labels, 37, size=8)
        axes.set_title(name, fontsize="medium")
    figure.colorbar(image, ax=grid, label="correlation", shrink=0.7)
    return figure
