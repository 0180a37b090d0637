"""A DataArray or Dataset as a pandas frame, and back with its coordinates and attributes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbss._core.containers.kinds import TIME_NAMES, Segment, kind_of, library


@dataclass(frozen=True)
class Axis:
    """A dimension of an xarray object; with no name, it holds the scalar coordinates."""

    name: Hashable
    coordinates: dict[Hashable, pd.Index]


@dataclass(frozen=True)
class XarrayObject:
    """All of a DataArray or Dataset but its values."""

    time: Axis
    channel: Axis
    scalars: Axis
    channels: pd.Index
    name: Hashable
    attrs: dict[Hashable, dict[Hashable, Any]]
    """Of each coordinate and variable, and under None of the whole."""
    is_dataset: bool
    time_first: bool

    def filled(self, frame: pd.DataFrame) -> Any:
        if (xr := library("xarray")) is None:
            return frame
        values, across = frame.to_numpy(copy=True), self._across(frame.columns)
        attrs = self.attrs.get(None) if across.name == self.channel.name else None
        if self.is_dataset:
            variables = {
                label: (self.time.name, column, self.attrs.get(label))
                for label, column in zip(frame.columns, values.T, strict=True)
            }
            return self._with(xr, xr.Dataset(variables, attrs=attrs), [self.scalars, self.time])
        name = self.name if across.name == self.channel.name else None
        array = xr.DataArray(values, dims=(self.time.name, across.name), name=name, attrs=attrs)
        array = self._with(xr, array, [self.scalars, self.time, across])
        return array if self.time_first else array.T

    def _across(self, labels: pd.Index) -> Axis:
        """The channels' own axis if these are some of them, and otherwise a new one."""
        if labels.equals(self.channels):
            return self.channel
        if self.channels.is_unique and all(label in self.channels for label in labels):
            places, known = self.channels.get_indexer(labels), self.channel.coordinates
            return Axis(self.channel.name, {name: known[name][places] for name in known})
        name = "channel" if self.channel.name == "component" else "component"
        return Axis(name, {name: labels})

    def _with(self, xr: Any, x: Any, axes: list[Axis]) -> Any:
        coordinates = {}
        for axis in axes:
            for name, index in axis.coordinates.items():
                if isinstance(index, pd.MultiIndex):
                    x = x.assign_coords(xr.Coordinates.from_pandas_multiindex(index, name))
                    continue
                values = index if getattr(index, "tz", None) else index.to_numpy(copy=True)
                variable = xr.Variable("_" if axis.name is None else axis.name, values)
                variable.attrs = self.attrs.get(name, {})
                coordinates[name] = variable[0] if axis.name is None else variable
        return x.assign_coords(coordinates)


def from_xarray(x: Any, where: str) -> Segment:
    is_dataset = kind_of(x) == "dataset"
    array = x.to_dataarray("channel") if is_dataset and x.data_vars else x
    if len(array.dims) not in (1, 2) or (is_dataset and {v.ndim for v in x.values()} != {1}):
        raise ValueError(
            f"{where} must hold channels over time; got the dimensions {dict(x.sizes)}. Join those "
            "of the channels with stack, or pass a list with an item for each epoch."
        )
    clock = _clock(x)
    time = next(iter(x.dims)) if clock is None else x[clock].dims[0]
    array = array.expand_dims("channel") if array.ndim == 1 else array
    (channel,) = set(array.dims) - {time}
    index = array.get_index(time) if clock is None else array[clock].to_index()
    channels = array.get_index(channel)
    if len(x.dims) == 1 and not is_dataset and x.name is not None:
        channels = pd.Index([x.name])
    owners = {None: x, **(x.variables if is_dataset else x.coords)}
    container = XarrayObject(
        time=_axis(array, time),
        channel=_axis(array, channel),
        scalars=_axis(array, None),
        channels=channels,
        name=None if is_dataset else x.name,
        attrs={name: _plain(owner.attrs) for name, owner in owners.items()},
        is_dataset=is_dataset,
        time_first=next(iter(x.dims)) == time,
    )
    frame = pd.DataFrame(array.transpose(time, channel).to_numpy(), index, channels, copy=False)
    return Segment(frame, container, has_index=(clock or time) in x.coords)


def _clock(x: Any) -> Hashable:
    """The dimension or coordinate that tells the time, by its name or else by its type."""
    names = [*x.dims, *(name for name in x.coords if x[name].ndim == 1)]
    named = [name for name in names if str(name).lower() in TIME_NAMES]
    return next(iter(named + [name for name in names if x[name].dtype.kind in "mM"]), None)


def _axis(array: Any, name: Hashable) -> Axis:
    dims = () if name is None else (name,)
    levels = set(array.get_index(name).names) - {name} if dims else ()  # of a stacked dimension
    coordinates = {
        label: array.get_index(name) if label == name else pd.Index(np.ravel(c.to_numpy()).copy())
        for label, c in array.coords.items()
        if c.dims == dims and label not in levels
    }
    return Axis(name, coordinates)


def _plain(attrs: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """The attributes that can be saved: text, numbers, and flat sequences of them."""
    kept = {}
    for name, value in attrs.items():
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        items = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(item, str | int | float) for item in items):
            kept[name] = list(value) if isinstance(value, list) else value
    return kept
