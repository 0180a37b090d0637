"""What a joint diagonalisation leaves off the diagonal."""

from matplotlib.figure import Figure

from tsbss._core.layout import component_labels
from tsbss._numerics.arrays import Array
from tsbss._plots.style import label_cells, panels


def entry_sizes(title: str, sizes: Array) -> Figure:
    figure, (axes,) = panels(title, size=(5.5, 4.5))
    image = axes.imshow(
        sizes, cmap="Blues", norm="log", vmin=max(sizes.min(), 1e-6 * sizes.max()) or 1
    )
    for axis in (axes.xaxis, axes.yaxis):
        label_cells(axis, component_labels(len(sizes)), 12)
    figure.colorbar(image, label="Root mean square over the matrices")
    return figure
