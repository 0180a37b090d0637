"""A list of epochs, and the one label or target that belongs to each."""

from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.blocks import without_gaps
from tsbss._core.frames import NUMBERS
from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices


def read_epochs(
    epochs: Data, missing: str, pca_components: int | None
) -> tuple[Sample, Layout, Indices]:
    """As `read_sample`, with the boundaries of the epochs, which unlike `edges` ignore gaps."""
    sample, layout = read_sample(epochs, missing)
    if len(layout.parts) < 2:
        raise ValueError(
            "epochs must be a list of two or more epochs, each time by channels; got one. Cut a "
            "recording into epochs with numpy.split."
        )
    cuts = without_gaps(layout.part_edges, sample)
    check_lengths(np.diff(cuts))
    return sample.reduced_to(pca_components), layout, cuts


def check_lengths(lengths: Indices) -> None:
    if lengths.min() < 2:
        raise ValueError(
            f"Each epoch needs two complete rows to have a variance, but epoch {lengths.argmin()} "
            f"has {lengths.min()}. Drop it."
        )


def read_labels(labels: Any, n_epochs: int) -> tuple[Indices, pd.Index]:
    """Each epoch's position among the sorted classes, and those classes."""
    codes, classes = pd.factorize(_one_each("labels", labels, n_epochs), sort=True)
    if len(classes) < 2:
        raise ValueError(f"labels must name two or more classes; got only {classes.tolist()}.")
    if classes.dtype.kind == "f" and len(classes) > max(2, n_epochs / 2):
        raise ValueError(
            f"labels must name classes, but holds {len(classes)} different numbers for {n_epochs} "
            "epochs. For a continuous target use spoc."
        )
    return codes, pd.Index(classes.tolist(), name="class")


def read_target(target: Any, n_epochs: int) -> Array:
    """With mean 0 and mean square 1."""
    series = _one_each("target", target, n_epochs)
    if (content := pd.api.types.infer_dtype(series)) not in NUMBERS:
        raise TypeError(
            f"target must hold real numbers; got {content} values. For classes use csp."
        )
    values = series.to_numpy(dtype=float)
    if np.isinf(values).any():
        raise ValueError(f"target is infinite for epoch {np.isinf(values).argmax()}. Drop it.")
    if values.min() == values.max():
        raise ValueError(f"target must vary between epochs; got {values[0]:g} for all.")
    values = values - values.mean()
    values /= np.abs(values).max()  # so that any unit can be squared
    return values / values.std()


def _one_each(name: str, values: Any, n_epochs: int) -> pd.Series:
    shape = np.shape(values)
    if shape not in [(n_epochs,), (n_epochs, 1)]:
        raise (ValueError if shape else TypeError)(
            f"{name} must be a sequence with one value for each of the {n_epochs:,} epochs; got "
            f"{f'shape {shape}' if shape else type(values).__name__}."
        )
    series = pd.DataFrame(values).iloc[:, 0]
    if series.hasnans:
        raise ValueError(f"{name} is missing for epoch {series.isna().argmax()}. Drop that epoch.")
    return series
