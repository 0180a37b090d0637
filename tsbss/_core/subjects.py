"""The input of group analyses: sets that share their rows, or sets that share their columns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from tsbss._core.errors import require_memory
from tsbss._core.frames import matched
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, check_choice, check_integer
from tsbss._core.sample import Sample
from tsbss._core.sets import (
    DataSets,
    PerSet,
    Sets,
    check_pairing,
    cut_to,
    named_sets,
    naming,
    per_set,
    read_sets,
)
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices
from tsbss._numerics.long_products import filtered, leading_axes
from tsbss._numerics.whitening import Whitening

Subject: TypeAlias = Data | Callable[[], Data]
Subjects: TypeAlias = Sequence[Subject] | Mapping[Any, Subject]
"""Each an array, a memory map, a frame, or a function without arguments that loads one."""

_SPATIAL = "Rows are the samples: in spatial ICA a row is a voxel, and a column is a time point."
_FUSION = "Rows are the samples, such as voxels, and a column is a subject."
_CLEARLY_VARYING = 1e-5  # a share of the largest variance that rounding does not reach
_UNCHANGING = 0.99  # a squared cosine with the constant column of a mixing matrix
_SPARE_COLUMNS = 10  # with fewer, some mixture of the sources may be that constant by chance


class Origin(NamedTuple):
    """What a fit must remember of a data set once its values are gone."""

    layout: Layout
    edges: Indices
    mean: Array
    scales: Array


class Reduced(NamedTuple):
    """Each subject's white principal components, and the maps to them."""

    names: tuple[Hashable, ...]
    origins: list[Origin]
    whitenings: list[Whitening]
    white: Array
    """The subjects one above another: a row is a component, and a column is a sample."""

    def split(self, stacked: Array) -> list[Array]:
        """Each subject's rows of an array that is laid out as `white` is."""
        edges = accumulate((len(w.matrix) for w in self.whitenings), initial=0)
        return [stacked[start:stop] for start, stop in pairwise(edges)]


def reduce_subjects(
    subjects: Any, k: int, pca_components: PerSet, missing: Missing, *, same_columns: bool = False
) -> Reduced:
    """Read and reduce one subject at a time, to at least k and by default 2k components."""
    check_choice("missing", missing, ("raise", "skip"))
    named = named_sets(subjects)
    counts = [
        2 * k if count is None else check_integer("pca_components", count, k)
        for count in per_set("pca_components", pca_components, tuple(named))
    ]
    reduced = _one_pass(named, counts, k, missing, same_columns, None)
    if isinstance(reduced, Reduced):
        return reduced
    again = _one_pass(named, counts, k, missing, same_columns, reduced)
    if not isinstance(again, Reduced):
        raise ValueError("A subject had other missing rows when it was loaded a second time.")
    return again


def _one_pass(
    named: dict[Hashable, Any],
    counts: list[int],
    k: int,
    missing: Missing,
    same_columns: bool,
    complete: Array | None,
) -> Reduced | Array:
    """The reduced subjects if they lack the same rows; otherwise the rows that none lacks."""
    names, white, end = tuple(named), np.empty(0), 0
    origins: list[Origin] = []
    whitenings, alike, shared = [], True, np.ones(1, dtype=bool)
    for name, count in zip(names, counts, strict=True):
        sample, layout = _read_subject(name, named[name], missing, complete)
        if origins:
            check_pairing((names[0], name), (origins[0].layout, layout))
            if same_columns and sample.p != origins[0].layout.n_channels:
                raise ValueError(
                    f"Data set {name!r} has {sample.p} columns, but data set {names[0]!r} has "
                    f"{origins[0].layout.n_channels}. A shared mixing matrix needs the same time "
                    "points in every subject; group_ica does not."
                )
            alike &= np.array_equal(layout.complete, origins[0].layout.complete)  # type: ignore[arg-type]
        else:
            total = sum(counts)
            what = f"{total:,} principal components of {sample.n:,} rows"
            require_memory(total * (sample.n + total), what, "Lower pca_components.")
            white = np.empty((total, sample.n))
        shared = shared if layout.complete is None else shared & layout.complete
        if alike:
            with naming(name):
                whitening = _subject_whitening(sample, count, k)
            start, end = end, end + len(whitening.matrix)
            filtered(whitening.matrix, sample.values.T, white[start:end])
            origins.append(Origin(layout, sample.edges, sample.mean, whitening.scales))
            whitenings.append(whitening)
        del sample  # or it would still be held while the next is loaded
    return Reduced(names, origins, whitenings, white[:end]) if alike else shared


def _read_subject(
    name: Hashable, subject: Any, missing: Missing, complete: Array | None
) -> tuple[Sample, Layout]:
    data = subject() if callable(subject) else subject
    with naming(name):
        sample, layout = read_sample(data, missing, min_channels=1, by_column=True)
        if layout.is_list:
            raise ValueError(
                f"A subject must be one array or frame; got a list. {_SPATIAL} So join a "
                "subject's runs side by side, with numpy.hstack."
            )
        if sample.n <= sample.p:
            raise ValueError(
                f"x has {sample.n:,} complete rows and {sample.p:,} columns, but needs more rows "
                f"than columns. {_SPATIAL} If voxels run along its columns, pass x.T."
            )
        return (sample, layout) if complete is None else cut_to(complete, sample, layout, False)


def principal_whitening(sample: Sample, most: int, k: int) -> Whitening:
    """To at most so many principal components, which must have room for k sources."""
    whitening = _leading_components(sample, most)
    if whitening is None:
        whitening = replace(sample, pca_components=most).whiten().whitening
    if (rank := len(whitening.matrix)) < k:
        raise ValueError(
            f"n_components must be at most {rank}, the rank of these {sample.p} columns; got {k}."
        )
    return whitening._replace(relations=whitening.relations.copy())  # a view would keep p x p alive


def _subject_whitening(sample: Sample, most: int, k: int) -> Whitening:
    """The `principal_whitening` of a subject, which first loses any baseline, in place."""
    whitening = principal_whitening(sample, max(most, k + 1), k)
    if has_baseline(whitening, k, sample.n):
        remove_mean_column(sample)
        whitening = principal_whitening(sample, most, k)
    return whitening._replace(matrix=whitening.matrix[:most], inverse=whitening.inverse[:, :most])


def has_baseline(whitening: Whitening, k: int, n: int) -> bool:
    """Whether an image that all columns have alike, such as an anatomy, would displace a source.

    It must lie among the principal components, and more than k of those must stand above the noise.
    """
    p, rank = whitening.inverse.shape
    if rank <= k or p < k + _SPARE_COLUMNS:
        return False
    axes = whitening.inverse.T[: p - _SPARE_COLUMNS + 1]
    variances = np.vecdot(axes, axes)
    if np.sum(axes.sum(axis=1) ** 2 / variances) < _UNCHANGING * p:
        return False
    noise = (np.sum(whitening.scales**2) - variances[: k + 1].sum()) / (p - k - 1)
    # White noise has no eigenvalue far beyond the edge of Marchenko and Pastur's law.
    return bool(variances[k] > 1.1 * noise * (1 + np.sqrt(p / n)) ** 2)


def remove_mean_column(sample: Sample) -> Array:
    """Subtract it from every column in place, and return it."""
    mean = sample.values.mean(axis=1)
    np.subtract(sample.values, mean[:, None], out=sample.values)
    return mean


def _leading_components(sample: Sample, most: int) -> Whitening | None:
    """Where these clearly vary, the rank of the other components need not be found."""
    matrix = sample.autocovariances(LAG_ZERO)[0]
    scales = np.sqrt(matrix.diagonal())
    if not (np.isfinite(matrix.trace()) and (scales > 1e-12 * np.abs(sample.mean)).all()):
        return None
    variances, axes = leading_axes(matrix, most)
    if variances[-1] <= _CLEARLY_VARYING * variances[0]:
        return None
    roots = np.sqrt(variances)
    return Whitening(
        (axes / roots).T, axes * roots, scales, axes.T[:0], variances[0] / variances[-1]
    )


def read_modalities(datasets: DataSets, missing: Missing) -> Sets:
    """Sets with the same columns, matched by name in frames, and with any numbers of rows."""
    named: dict[Hashable, Any] = named_sets(datasets)
    frames = {name: x for name, x in named.items() if isinstance(x, pd.DataFrame)}
    shapes = {name: x.shape for name, x in named.items() if getattr(x, "ndim", 0) == 2}
    _require_same_width(shapes)  # before a name is missed in what is only transposed
    for name, frame in frames.items():
        named[name] = matched(frame, next(iter(frames.values())).columns, f"Data set {name!r}")
    sets = read_sets(named, missing, paired=False, by_column=True)
    _require_same_width({n: s.values.shape for n, s in zip(sets.names, sets.samples, strict=True)})
    n, p = sum(sample.n for sample in sets.samples), sets.samples[0].p
    if n <= p:
        raise ValueError(
            f"The data sets have {n:,} rows in all and {p:,} columns, but need more rows than "
            f"columns. {_FUSION} If subjects run along the rows, transpose each set."
        )
    return sets


def _require_same_width(shapes: dict[Hashable, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        first, expected = next(iter(shapes.items()))
        if shape[1] != expected[1]:
            raise ValueError(
                f"Data set {name!r} has shape {shape} and data set {first!r} has {expected}, but "
                f"all need the same columns. {_FUSION} If subjects run along the rows, transpose."
            )
