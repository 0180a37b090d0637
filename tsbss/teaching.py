"""Plots that explain source separation, and the package's style for your own figures.

Each plot returns its figure. `plot_whitening` and `plot_criterion` are for two channels, where what
whitening leaves unknown is a single angle.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import component_labels
from tsbss._core.options import Lags, check_choice
from tsbss._core.sample import Sample
from tsbss._methods.baselines import pca
from tsbss._numerics.arrays import Array
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.metrics import md_index
from tsbss._numerics.oblique import unit_rows
from tsbss._plots.style import (
    BLUE,
    GREY,
    ORANGE,
    SETTINGS,
    label_cells,
    panels,
    plain,
    write_values,
)

__all__ = ["plot_criterion", "plot_gain", "plot_whitening", "use_style"]

Criterion = str | Callable[[Array], float]

_DEGREES = np.arange(181)
_MOST_POINTS = 3000
_SOURCE_LINES: list[dict[str, Any]] = [
    {"color": ORANGE, "linestyle": "--"},
    {"color": "black", "linestyle": ":"},
]


def use_style() -> None:
    """Give all later matplotlib figures the package's look, with slightly larger type.

    The colours are Okabe and Ito's, which colour-blind readers can tell apart. This changes
    `matplotlib.rcParams`, as nothing else in the package does.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> with plt.rc_context():  # puts the settings back afterwards
    ...     use_style()
    ...     figure, axes = plt.subplots()
    """
    plt.style.use(SETTINGS | {"font.size": 11})


def plot_whitening(
    x: Data, /, *, mixing: ArrayLike | None = None, unmixing: ArrayLike | None = None
) -> Figure:
    """Scatter plots of two centred channels, before and after whitening.

    The whitened series are the principal components, scaled to unit variance. Of a long series,
    3000 evenly spaced points are drawn.

    Parameters
    ----------
    x : array or DataFrame with two columns, or a list of them
    mixing : 2 x 2 array, optional
        The true A. Each panel then has a line along which each source moves the data. Whitening
        makes the lines of uncorrelated sources perpendicular.
    unmixing : 2 x 2 array, optional
        An estimate W, such as `fit.unmixing`. A third panel then shows its components.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("uniform")], n=1000, rng=1)
    >>> fit = tsbss.fastica(sample.x)
    >>> figure = plot_whitening(sample.x, mixing=sample.mixing, unmixing=fit.unmixing)
    """
    sample, channels, whitening = _two_channels(x)
    views = [
        ("observed", np.eye(2), channels),
        ("whitened", whitening, ["first principal component", "second principal component"]),
    ]
    if unmixing is not None:
        views.append(("unmixed", _two_by_two("unmixing", unmixing), component_labels(2)))
    directions = np.empty((0, 2)) if mixing is None else _two_by_two("mixing", mixing).T
    points = sample.values[np.linspace(0, sample.n - 1, min(sample.n, _MOST_POINTS), dtype=int)]
    size, alpha = (60, 1) if len(points) < 50 else (6, 0.35)

    figure, row = panels("Before and after whitening", 1, len(views), size=(3.5 * len(views), 4.2))
    for axes, (title, matrix, labels) in zip(row, views, strict=True):
        shown = points @ matrix.T
        axes.scatter(shown[:, 0], shown[:, 1], s=size, color=BLUE, alpha=alpha, linewidth=0)
        for j, direction in enumerate(directions):
            axes.axline((0, 0), matrix @ direction, label=f"source {j + 1}", **_SOURCE_LINES[j])
        reach = 1.15 * np.abs(shown).max()
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
        axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    _name_the_sources(figure, row[0])
    return figure


def plot_criterion(
    x: Data,
    /,
    criteria: Criterion | Sequence[Criterion] = ("variance", "logcosh", "autocorrelation"),
    *,
    lags: Lags = 12,
    mixing: ArrayLike | None = None,
) -> Figure:
    """Criteria of the series y₁ cos θ + y₂ sin θ against θ, where y is the whitened series.

    y₁ and y₂ are the principal components of two channels, scaled to unit variance. A criterion can
    separate the sources if it has its extremes at their angles.

    Parameters
    ----------
    x : array or DataFrame with two columns, or a list of them
    criteria : a name, a function, or a list of them
        Each gets a panel. A function takes the series, and returns a number. The names are:

        - "variance", which is 1 at every angle;
        - "kurtosis", the excess kurtosis;
        - "logcosh", FastICA's strength |mean log cosh z - E log cosh(normal)|;
        - "autocorrelation", SOBI's strength, the sum of the squared autocorrelations at `lags`.
    lags : int or sequence of int
        All lags from 1 to this, or exactly these.
    mixing : 2 x 2 array, optional
        The true A. Lines then mark the angle at which the series holds one source alone.

    Examples
    --------
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.5])], n=1000, rng=1)
    >>> figure = plot_criterion(sample.x, ["kurtosis", "autocorrelation"], mixing=sample.mixing)
    """
    sample, _, whitening = _two_channels(x)
    chosen = (
        [criteria] if isinstance(criteria, str) or not isinstance(criteria, Sequence) else criteria
    )
    if not chosen:
        raise ValueError("criteria is empty; give at least one name or function.")
    curves = [_curve(criterion, sample.project(whitening), lags) for criterion in chosen]
    angles = [] if mixing is None else _source_angles(whitening @ _two_by_two("mixing", mixing))

    size = (max(6, 3.5 * len(curves)), 4)
    figure, row = panels("Turning the whitened data", 1, len(curves), size=size)
    for axes, (label, values) in zip(row, curves, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.6)  # so that a flat curve looks flat
        axes.plot(_DEGREES, values, color=BLUE, linewidth=2)
        for j, angle in enumerate(angles):
            axes.axvline(angle, label=f"source {j + 1}", **_SOURCE_LINES[j])
        axes.set(xlabel="angle (degrees)", ylabel=label, xticks=_DEGREES[::45])
    _name_the_sources(figure, row[0])
    return figure


def plot_gain(unmixing: ArrayLike | Mapping[str, ArrayLike], mixing: ArrayLike) -> Figure:
    """A heat map of the gain matrix W A: how much of each source is in each component.

    Each row is scaled to length 1, as in `md_index`, whose value is in the title. A perfect
    separation has one entry of 1 or -1 in each row and column.

    Parameters
    ----------
    unmixing : array, or a dict of named arrays
        The estimate W, such as `fit.unmixing`. Several are drawn side by side.
    mixing : array
        The true A.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.5])], n=1000, rng=1)
    >>> figure = plot_gain(tsbss.sobi(sample.x).unmixing, sample.mixing)
    """
    estimates = unmixing if isinstance(unmixing, Mapping) else {"": unmixing}
    if not estimates:
        raise ValueError("unmixing is empty; give at least one matrix.")
    distances = [md_index(matrix, mixing) for matrix in estimates.values()]  # checks them too
    gains = [np.asarray(matrix) @ np.asarray(mixing) for matrix in estimates.values()]
    if any(map(np.iscomplexobj, gains)):
        raise TypeError("unmixing and mixing must be real; got complex. Use md_index for those.")

    side = float(np.clip(1.5 + 0.55 * gains[0].shape[1], 3, 6))
    size = (1.3 + side * len(gains), side + 0.6)
    figure, row = panels("Gain matrix W A", 1, len(gains), size=size)
    for axes, name, gain, distance in zip(row, plain(estimates), gains, distances, strict=True):
        _draw_gain(axes, unit_rows(gain))
        axes.set_title(f"{name}: " * bool(name) + f"MD = {distance:.3f}", fontsize="medium")
    figure.colorbar(row[0].images[0], ax=row, label="weight", ticks=[-1, 0, 1])
    return figure


def _two_channels(x: Data) -> tuple[Sample, list[str], Array]:
    """The centred series, its channels' names, and the whitening along its principal axes."""
    sample, layout = read_sample(x, "raise")
    if sample.p != 2:
        raise ValueError(f"x must have two columns for this plot; got {sample.p}. Choose two.")
    if len(sample.whiten().whitening.matrix) < 2:
        raise ValueError("x must have rank 2, but a column is constant or repeats the other.")
    return sample, plain(layout.channels), pca(x).unmixing


def _two_by_two(name: str, values: ArrayLike) -> Array:
    matrix = np.asarray(values)
    if matrix.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be a matrix of real numbers; got {type(values).__name__}.")
    if matrix.shape != (2, 2) or not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        got = np.array2string(matrix, threshold=8)
        raise ValueError(f"{name} must be a finite, invertible 2 x 2 matrix; got {got}.")
    return matrix


def _curve(criterion: Criterion, white: Sample, lags: Lags) -> tuple[str, Array]:
    """An axis label, and the criterion at each angle."""
    directions = np.column_stack([np.cos(np.radians(_DEGREES)), np.sin(np.radians(_DEGREES))])
    if criterion == "autocorrelation":
        diagonals = np.vecdot(directions @ white.autocovariances(white.lags(lags)), directions)
        return "sum of squared autocorrelations", (diagonals**2).sum(axis=0)
    gaussian = LOG_COSH.gaussian_mean(1 - 1 / white.n)
    named: dict[str, tuple[str, Callable[[Array], float]]] = {
        "variance": ("variance", lambda z: z.var(ddof=1)),
        "kurtosis": ("excess kurtosis", lambda z: np.mean((z * z) ** 2) / z.var() ** 2 - 3),
        "logcosh": ("log cosh, from Gaussian", lambda z: abs(LOG_COSH.value(z).mean() - gaussian)),
    }
    if callable(criterion):
        name = getattr(criterion, "__name__", "")
        label, measure = name.replace("_", " ") if name.isidentifier() else "criterion", criterion
    else:
        label, measure = named[check_choice("criteria", criterion, [*named, "autocorrelation"])]
    values = np.array([measure(white.values @ direction) for direction in directions])
    if values.ndim != 1 or values.dtype.kind not in "fiu":
        raise TypeError(f"A function in criteria must return one number; got {values[0]!r}.")
    return label, values


def _source_angles(whitened_mixing: Array) -> list[float]:
    filters = np.linalg.inv(whitened_mixing)
    return list(np.degrees(np.arctan2(filters[:, 1], filters[:, 0])) % 180)


def _name_the_sources(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)


def _draw_gain(axes: Axes, gain: Array) -> None:
    k, p = gain.shape
    axes.imshow(gain, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    label_cells(axes.xaxis, range(1, p + 1), 16)
    label_cells(axes.yaxis, component_labels(k), 16)
    axes.set(xlabel="true source", ylabel="component")
    if p <= 8:
        write_values(axes, gain, darkest=1)
