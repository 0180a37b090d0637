"""The part of a fit that is plain linear algebra: matrices, sources and maps of new data."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tsbss._core.containers.mne_recordings import written_into
from tsbss._core.inputs import Data, read_rows
from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Missing, Selection, check_positions
from tsbss._core.sample import Sample
from tsbss._core.saving import Saveable
from tsbss._numerics import metrics
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._results.arguments import keep_or_drop


class Components(NamedTuple):
    """A separation at full rank, in decreasing order of the method's criterion."""

    unmixing: Array
    mixing: Array
    strengths: Array
    sources: Sample
    mean: Array
    scales: Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Separation(Saveable):
    """k sources s = W (x - mean) of p channels, with x = mean + A s if none is left out."""

    converged: bool
    n_iter: int
    _components: Components
    _shown: Indices
    """The components that the user sees, in the order of their labels."""
    _layout: Layout
    _missing: Missing
    _details: dict[str, Any]

    @property
    def unmixing(self) -> Array:
        """W, k x p: a row is the filter that extracts one source."""
        return read_only(self._components.unmixing.take(self._shown, 0))

    @property
    def mixing(self) -> Array:
        """A, p x k: a column is the pattern that one source leaves in the channels."""
        return read_only(self._components.mixing[:, self._shown])

    @property
    def sources(self) -> Any:
        """The T x k sources, of mean 0 and variance 1, in the container that the data came in.

        For MNE's Raw that is a frame indexed by seconds, and for Epochs a list of them.
        """
        layout = self._layout
        is_whole_frame = layout.columns is not None and layout.complete is None
        # A new frame costs no more than a guarded copy, and a fit keeps no other library's object.
        if layout.containers or (is_whole_frame and not layout.is_list):
            return layout.restore(read_only(self._shown_sources.values))
        return unchangeable(self._restored_sources)

    W, A, S = unmixing, mixing, sources

    @property
    def mean(self) -> Array:
        """The channels' means."""
        return read_only(self._components.mean)

    @property
    def strengths(self) -> Array:
        """Each component's value of the method's criterion."""
        return read_only(self._components.strengths[self._shown])

    @property
    def explained_variance(self) -> Array:
        """Each component's share of the channels' total variance, which depends on their units."""
        # The parts of correlated sources can add up to more than the whole.
        parts = (abs(self._components.mixing) ** 2).sum(axis=0)
        return read_only(parts[self._shown] / max((self._components.scales**2).sum(), parts.sum()))

    @property
    def loadings(self) -> pd.DataFrame:
        """The mixing matrix with the labels of the channels and components."""
        return pd.DataFrame(self.mixing, self._columns, self.labels, copy=True)

    @property
    def labels(self) -> list[str]:
        """S1, S2, ..."""
        return component_labels(len(self._shown))

    @property
    def channels(self) -> list[Hashable]:
        """The data's column names, or X1, X2, ... for an array."""
        return self._layout.channels

    @property
    def details(self) -> Mapping[str, Any]:
        """What is particular to the method, such as the lags that it used."""
        return unchangeable_details(self._details)

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources of new data. A frame's columns are matched to the fitted ones by name.

        `missing` is as for the estimators, and by default as in the fit.
        """
        values, layout = self._read_channels(x, missing)
        return layout.restore(values @ self.unmixing.T)

    def inverse_transform(self, s: Data, *, missing: Missing | None = None) -> Any:
        """The channels that these sources would give: mean + A s."""
        columns = pd.Index(self.labels)
        values, layout = self._read(s, missing, "s", columns, len(columns))
        layout = layout.with_channels_of(self._layout)
        return layout.restore(values @ self.mixing.T + self.mean, self._columns)

    def reconstruct(
        self,
        x: Data | None = None,
        *,
        keep: Selection | None = None,
        drop: Selection | None = None,
        missing: Missing | None = None,
    ) -> Any:
        """The fitted data, or `x`, rebuilt from some of the components.

        Give the components to `keep` or those to `drop`, by position or label. Dropping subtracts
        them from the data, so whatever `n_components` or `pca_components` left out stays in; for
        the fitted data, that is everything within the principal components.

        If `x` is MNE's Raw or Epochs, the result is a copy of it in which only the fitted channels
        differ. A fit keeps no recording, so without `x` those channels come as frames.
        """
        name, selection = keep_or_drop(keep, drop, self.labels)
        full, chosen = self._components, self._shown[check_positions(name, selection, self.labels)]
        if x is None:
            kept = np.isin(range(full.sources.p), chosen, invert=name == "drop")
            rebuilt = full.sources.values @ (full.mixing * kept).T
            rebuilt += self.mean
            return self._layout.restore(rebuilt, self._columns)
        values, layout = self._read_channels(x, missing)
        if name == "keep":
            values = values @ full.unmixing[chosen].T @ full.mixing[:, chosen].T
        else:
            values -= values @ full.unmixing[chosen].T @ full.mixing[:, chosen].T
        values += self.mean
        columns = self._columns if layout.columns is None else layout.columns
        return written_into(x, layout.restore(values, columns))

    def md_index(self, mixing: ArrayLike) -> float:
        """The minimum distance index against the true mixing matrix; see `tsbss.md_index`."""
        return metrics.md_index(self.unmixing, mixing)

    @property
    def _columns(self) -> pd.Index:
        columns = self._layout.columns
        return pd.Index(self.channels) if columns is None else columns.view()

    @cached_property
    def _shown_sources(self) -> Sample:
        sources, k = self._components.sources, len(self._shown)
        if self._shown.tolist() == list(range(k)):  # no copy is needed
            return Sample(sources.values[:, :k], sources.edges, sources.mean[:k])
        return self._sources_at(self._shown)

    def _sources_at(self, positions: Indices) -> Sample:
        sources = self._components.sources
        return Sample(sources.values.T[positions].T, sources.edges, sources.mean[positions])

    @cached_property
    def _restored_sources(self) -> Any:
        return self._layout.restore(read_only(self._shown_sources.values))

    def _read_channels(self, x: Data, missing: Missing | None) -> tuple[Array, Layout]:
        """New data, less the fitted mean."""
        values, layout = self._read(x, missing, "x", self._layout.columns, len(self.mean))
        values -= self.mean
        return values, layout

    def _read(
        self, x: Data, missing: Missing | None, name: str, columns: pd.Index | None, width: int
    ) -> tuple[Array, Layout]:
        rule, as_complex = missing or self._missing, self._components.sources.is_complex
        return read_rows(x, rule, name=name, columns=columns, width=width, as_complex=as_complex)


def unchangeable(value: Any) -> Any:
    """The same data, in a wrapper through which the fit cannot be changed."""
    if isinstance(value, list):
        return [unchangeable(item) for item in value]
    if isinstance(value, pd.DataFrame | pd.Series):
        twin = value.copy(deep=False)  # pandas copies on write, or else refuses read-only data
        twin.index = value.index.view()  # before pandas 3 the two would share the index's name
        return twin
    return read_only(value) if isinstance(value, np.ndarray) else value


def unchangeable_details(details: Mapping[str, Any]) -> Mapping[str, Any]:
    return MappingProxyType({name: unchangeable(value) for name, value in details.items()})
