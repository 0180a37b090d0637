"""polars, xarray and MNE objects, turned into pandas frames at the edge, and back again."""

from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from tsbss._core.containers.kinds import Segment, kind_of
from tsbss._core.containers.mne_recordings import from_epochs, from_raw
from tsbss._core.containers.polars_frames import PolarsFrame, from_polars
from tsbss._core.containers.xarray_objects import XarrayObject, from_xarray

Container: TypeAlias = PolarsFrame | XarrayObject
"""Plain data from which a frame gets back the container that it came in."""


def unpacked(x: Any, where: str, columns: pd.Index | None = None) -> list[Segment]:
    """One segment, or one for each epoch. Of a recording it reads `columns`, or all good ones."""
    match kind_of(x):
        case None:
            return [Segment(x)]
        case "raw":
            return [from_raw(x, where, columns)]
        case "epochs":
            return from_epochs(x, where, columns)
        case "polars frame" | "polars series":
            return [from_polars(x, where, columns)]
        case _:
            return [from_xarray(x, where)]


def as_pandas(x: Any) -> Any:
    """An output of this package, as it would have been for pandas input."""
    return unpacked(x, "x")[0].table


def with_channels_of(fitted: Container | None, container: Container | None) -> Container | None:
    """The container of some sources, made ready to hold the fitted channels."""
    if isinstance(fitted, XarrayObject) and isinstance(container, XarrayObject):
        attrs = container.attrs | fitted.attrs
        return replace(fitted, time=container.time, scalars=container.scalars, attrs=attrs)
    return container
