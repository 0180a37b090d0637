"""Plots of images, and of the modes of a tensor fit."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from tsbss._numerics.arrays import Array
from tsbss._plots.style import BLUE, panels, wrapped_panels

_ABSENT = "#CFE3F0"


def plot_images(images: Array, labels: list[str], title: str) -> Figure:
    """A panel for each layer of a height x width x k array, in greys that outliers do not set."""
    height, width, k = images.shape
    columns = k if k <= 3 else 2 if k == 4 else 3 if k in (5, 6, 9) else 4
    rows, ratio = -(-k // columns), float(np.clip(height / width, 0.25, 2))
    size = (max(3.3 * columns, 5), 0.5 + rows * (0.6 + 2.4 * ratio))
    figure, grid = wrapped_panels(title, k, columns, size=size)
    greys = colormaps["gray"].with_extremes(bad=_ABSENT)
    for axes, image, label in zip(grid, np.moveaxis(images, -1, 0), labels, strict=True):
        low, high = _range_of_the_bulk(image[np.isfinite(image)])
        aspect = ratio * width / height  # 1, unless the image is a thin strip
        drawn = axes.imshow(image, cmap=greys, vmin=low, vmax=high, aspect=aspect)
        axes.set_title(label, fontsize="medium")
        axes.tick_params(labelsize="small")
        bar = figure.colorbar(drawn, axes.inset_axes((1.04, 0, 0.05, 1)))
        bar.ax.tick_params(labelsize="small")
    return figure


def _range_of_the_bulk(values: Array) -> tuple[float, float]:
    if not len(values):
        return -1, 1
    least, low, high, most = np.quantile(values, [0, 0.1, 0.9, 1])
    margin = 0.75 * (high - low) or np.inf  # for normal values, 3.2 standard deviations in all
    return max(least, low - margin), min(most, high + margin)


def plot_mode_loadings(mixing: Sequence[Array], title: str) -> Figure:
    """A heat map of each mode's mixing matrix, with its rows scaled to length 1."""
    figure, grid = panels(title, 1, len(mixing), size=(1.5 + 3.2 * len(mixing), 4))
    for m, (axes, matrix) in enumerate(zip(grid, mixing, strict=True)):
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
        scaled = matrix / np.where(lengths > 0, lengths, 1)
        image = axes.imshow(scaled, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        axes.set_xticks(*_ticks("S", matrix.shape[1], 7))
        axes.set_yticks(*_ticks("X", len(matrix), 16))
        axes.set_title(f"mode {m + 1}", fontsize="medium")
    figure.colorbar(image, label="loading / length of the slice's row")
    return figure


def plot_mode_strengths(strengths: Sequence[Array], title: str) -> Figure:
    figure, grid = panels(title, 1, len(strengths), size=(1.5 + 3.2 * len(strengths), 3.5))
    for m, (axes, values) in enumerate(zip(grid, strengths, strict=True)):
        axes.bar(range(len(values)), values, color=BLUE)
        axes.set_xticks(*_ticks("S", len(values), 7))
        axes.set_title(f"mode {m + 1}", fontsize="medium")
    grid[0].set_ylabel("strength")
    return figure


def _ticks(letter: str, n: int, most: int) -> tuple[range, list[str]]:
    places = range(0, n, 1 + (n - 1) // most)
    return places, [f"{letter}{j + 1}" for j in places]
