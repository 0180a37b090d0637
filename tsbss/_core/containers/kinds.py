"""Telling the other libraries' objects apart without importing them: their holder already has."""

import importlib
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tsbss._numerics.arrays import Array

if TYPE_CHECKING:
    from tsbss._core.containers import Container

_CLASSES = {
    "raw": ("mne.io.base", "BaseRaw"),
    "epochs": ("mne.epochs", "BaseEpochs"),
    "polars frame": ("polars", "DataFrame"),
    "polars series": ("polars", "Series"),
    "data array": ("xarray", "DataArray"),
    "dataset": ("xarray", "Dataset"),
}
_NATIVE = (np.ndarray, list, tuple, pd.DataFrame)
TIME_NAMES = {"time", "times", "timestamp", "date"}


class Segment(NamedTuple):
    """An array or pandas object, and what else its container said about it."""

    table: Any
    container: "Container | None" = None
    bad: Array | None = None
    """Which rows are marked as unfit for estimation."""
    breaks: tuple[int, ...] = ()
    """Rows that do not follow on from the one before."""
    has_index: bool = True
    """False if the table's index only counts the rows of a container that had none."""


def kind_of(x: Any) -> str | None:
    """Which of the other libraries' containers this is, if any."""
    if isinstance(x, _NATIVE):
        return None
    for kind, (module, name) in _CLASSES.items():
        if isinstance(x, getattr(sys.modules.get(module), name, ())):
            return kind
    return None


def is_mne(x: Any) -> bool:
    """Whether this is MNE's Raw or Epochs, or a list of them."""
    return kind_of(x[0] if isinstance(x, list | tuple) and x else x) in ("raw", "epochs")


def n_axes(x: Any) -> int:
    """As `np.ndim`, without reading a table in order to find out."""
    return 2 if kind_of(x) in ("raw", "epochs", "polars frame", "dataset") else np.ndim(x)


def library(name: str) -> Any:
    """None if a saved fit was opened where its library is not installed."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None
