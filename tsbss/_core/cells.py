"""Arrays of more than two axes, read as the table of rows and columns that they flatten to."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.layout import Layout
from tsbss._core.options import check_choice
from tsbss._numerics.arrays import Array

Shape = tuple[int, ...]


def as_array(x: Any, name: str) -> Array:
    """The input as an array that keeps its mask; `read_sample` checks what it holds."""
    try:
        array = x if isinstance(x, np.ma.MaskedArray) else np.asarray(x)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, but its parts differ in shape.") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers; got {type(x).__name__}.")
    if array.dtype.kind == "c":
        raise TypeError(
            f"{name} must hold real numbers, but holds complex values. Stack the real and "
            "imaginary parts along the last axis."
        )
    return array


def is_list_of_arrays(x: Any) -> bool:
    """Nested lists of numbers are one array, and do not count."""
    return isinstance(x, list | tuple) and len(x) > 0 and getattr(x[0], "ndim", 0) >= 2


def flattened(array: Array, n_row_axes: int) -> Array:
    rows, columns = array.shape[:n_row_axes], array.shape[n_row_axes:]
    return array.reshape(math.prod(rows), math.prod(columns))


def refuse_missing(
    layout: Layout,
    arrays: Sequence[Array],
    missing: str,
    *,
    name: str,
    remedy: str,
    where: Callable[[Shape], str],
    exempt: Array | bool = False,
) -> None:
    """Unless they are to be skipped, name the first missing value by its place in the array."""
    if check_choice("missing", missing, ("raise", "skip")) == "skip" or layout.complete is None:
        return
    for number, array in enumerate(arrays):
        values = np.ma.getdata(array)
        if values.dtype.kind == "O":
            values = np.where(pd.isna(values), np.nan, values).astype(float)
        absent = np.ma.getmaskarray(array) | np.isnan(values)
        bad = (absent | np.isinf(values)) & np.logical_not(exempt)
        if bad.any():
            index = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
            raise ValueError(
                f"{name} has {'a missing' if absent[index] else 'an infinite'} value at "
                f"{f'segment {number}, ' * layout.is_list}{where(index)}. "
                f'Pass missing="skip" to {remedy}.'
            )


def format_shape(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
