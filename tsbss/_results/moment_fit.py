"""A fit made from lagged moments alone, whose sources are computed on demand."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from tsbss._core.inputs import Data
from tsbss._core.options import Missing, Selection, check_positions
from tsbss._core.recording import is_recording, mapped
from tsbss._core.summed import refuse_without_sources
from tsbss._results import figures
from tsbss._results.arguments import keep_or_drop
from tsbss._results.fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _needs_sources(question: str, instead: str = "") -> Any:
    def refuse(fit: Fit, *arguments: Any, **options: Any) -> NoReturn:
        """Not available without the sources in memory."""
        refuse_without_sources(question, instead)

    return refuse


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MomentFit(Fit):
    """The fit of a large memory map, a Dask array or a stream.

    It has the matrices, the maps of data and the classical dimension test. Maps of a Dask array are
    Dask arrays, and those of a large memory map are computed when they are indexed.
    """

    # The link to the data is not a field, so that saving or pickling a fit does not copy them.
    _recording = None

    def _linked_to(self, x: Data) -> "MomentFit":
        vars(self)["_recording"] = list(x) if isinstance(x, list | tuple) else x
        return self

    def __copy__(self) -> "MomentFit":
        return self  # it never changes, and the copy should keep the link

    def __deepcopy__(self, memo: Any) -> "MomentFit":
        return self

    @property
    def sources(self) -> Any:
        """The T x k sources, of mean 0 and variance 1, computed from the data on demand."""
        return self.transform(self._data("sources", "fit.transform(x)"))

    S = sources

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources of new data, as for any fit; lazy for a Dask array or large memory map."""
        return self._map(partial(Fit.transform, self), x, missing)

    def inverse_transform(self, s: Data, *, missing: Missing | None = None) -> Any:
        """The channels that these sources would give, mean + A s; lazy as `transform` is."""
        return self._map(partial(Fit.inverse_transform, self), s, missing, "s")

    def reconstruct(
        self,
        x: Data | None = None,
        *,
        keep: Selection | None = None,
        drop: Selection | None = None,
        missing: Missing | None = None,
    ) -> Any:
        """The fitted data, or `x`, rebuilt from some components; lazy as `transform` is."""
        how, chosen = keep_or_drop(keep, drop, self.labels)
        positions = check_positions(how, chosen, self.labels)
        every, components = np.arange(len(self._components.strengths)), self._shown[positions]
        if x is None:
            x = self._data("reconstruct()", "fit.reconstruct(x)")
            if how == "drop":  # as in memory, what lies outside the principal components goes too
                how, components = "keep", np.setdiff1d(every, components)
        selection: dict[str, Any] = {how: components}
        rebuild = partial(Fit.reconstruct, replace(self, _shown=every), **selection)
        return self._map(rebuild, x, missing)

    def plot(
        self, kind: figures.Kind = "loadings", *, components: Selection | None = None
    ) -> "Figure":
        """Plot the "loadings" or the "strengths"."""
        if kind in ("sources", "autocorrelations", "volatility"):
            refuse_without_sources(f'plot("{kind}")', 'Plot the "loadings" or the "strengths".')
        return super().plot(kind, components=components)

    ascov = _needs_sources("ascov")
    separability = _needs_sources("separability")
    subspaces = _needs_sources("subspaces")
    stability = _needs_sources("stability")
    ladle = _needs_sources("ladle", 'Use estimate_dimension(method="classical").')
    forecast = _needs_sources("forecast")
    order_by_volatility = _needs_sources("order_by_volatility")
    conditional_volatility = _needs_sources("conditional_volatility")

    def _map(self, function: Any, x: Data, missing: Missing | None, name: str = "x") -> Any:
        if is_recording(x):
            return mapped(x, function, missing or self._missing, name)
        return function(x, missing=missing)

    def _data(self, question: str, instead: str) -> Data:
        if self._recording is None:
            raise ValueError(
                f"{question} needs the fitted data, which an online fit does not keep, nor a saved "
                f"or pickled fit of a large recording. Pass them: {instead}."
            )
        return self._recording
