"""The analysis object that the tensor methods return."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd

from tsbss._core.cells import Shape, format_shape
from tsbss._core.containers.mne_recordings import written_into
from tsbss._core.inputs import Data
from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Missing, check_choice, check_positions, is_integer
from tsbss._core.sample import Sample
from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary, Table
from tsbss._core.tensors import TensorSample, read_tensor_rows
from tsbss._inference import block_ties
from tsbss._inference.covariance import MOST_PRINTED, Estimate, unmixing_table
from tsbss._inference.ties import tied_groups
from tsbss._numerics.arrays import Array, read_only
from tsbss._numerics.kronecker import kronecker_md_index, mode_md_indices
from tsbss._numerics.tensor_moments import multiply_modes
from tsbss._results.arguments import keep_or_drop
from tsbss._results.registry import Method
from tsbss._results.separation import unchangeable_details
from tsbss._results.wording import count_observations, with_convergence, with_settings
from tsbss._theory.autocorrelations import memory_lags, variance_inflation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = Literal["sources", "loadings", "strengths"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TensorFit(Saveable):
    """A separation of a tensor series, with one unmixing matrix for each mode. It never changes.

    For matrices, the sources are S_t = W_1 (X_t - mean) W_2'. A source is a cell of that tensor:
    the one at (0, 2) has the label "S1.3".

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, tensor_mixture
    >>> cells = [[ARMA(ar=[a + b]) for b in (0.3, -0.3)] for a in (0.6, 0.1, -0.4)]
    >>> fit = tsbss.tensor_sobi(tensor_mixture(cells, n=2000, rng=1).x)
    >>> [matrix.shape for matrix in fit.unmixing], fit.sources.shape
    ([(3, 3), (2, 2)], (2000, 3, 2))
    >>> fit.reconstruct(keep=[(0, 0), "S2.1"]).shape
    (2000, 3, 2)
    """

    converged: bool
    n_iter: int
    """The most that any mode took."""
    _method: Method
    _options: dict[str, Any]
    _unmixing: tuple[Array, ...]
    _mixing: tuple[Array, ...]
    _strengths: tuple[Array, ...]
    _sources: Sample
    """Every cell at full rank, in C order."""
    _mean: Array
    _kept: Shape
    _layout: Layout
    _missing: Missing
    _details: dict[str, Any]

    @property
    def unmixing(self) -> tuple[Array, ...]:
        """For each mode W, k x p. A scale can move between modes: only its product is known."""
        return tuple(read_only(w[:k]) for w, k in zip(self._unmixing, self._kept, strict=True))

    @property
    def mixing(self) -> tuple[Array, ...]:
        """For each mode A, p x k."""
        return tuple(read_only(a[:, :k]) for a, k in zip(self._mixing, self._kept, strict=True))

    @property
    def sources(self) -> Any:
        """T x k_1 x ... x k_r, of mean 0. At full rank their variances are 1 on average."""
        cube = self._sources.values.T.reshape(*self._ranks, -1)[self._corner]
        return _restored(self._layout, read_only(cube.reshape(-1, self._sources.n)), self._kept)

    W, A, S = unmixing, mixing, sources

    @property
    def mean(self) -> Array:
        """The mean tensor."""
        return read_only(self._mean.reshape(self._shape))

    @property
    def strengths(self) -> tuple[Array, ...]:
        """For each mode, its components' values of the method's criterion, in decreasing order."""
        return tuple(read_only(s[:k]) for s, k in zip(self._strengths, self._kept, strict=True))

    @property
    def labels(self) -> list[str]:
        """The sources' labels in C order: S1.1, S1.2, ..."""
        return ["S" + ".".join(str(i + 1) for i in index) for index in np.ndindex(self._kept)]

    @property
    def estimator(self) -> str:
        """The name of the function that made this fit."""
        return self._method.name

    @property
    def options(self) -> Mapping[str, Any]:
        """The method's own options, defaults included."""
        return MappingProxyType(self._options)

    @property
    def details(self) -> Mapping[str, Any]:
        """What is particular to the method, such as the lags that it used."""
        return unchangeable_details(self._details)

    def transform(self, x: Data, *, missing: Missing | None = None) -> Any:
        """The sources of new tensors. `missing` is by default as in the fit."""
        rows, layout = self._read(x, missing)
        return _restored(layout, multiply_modes(rows, self.unmixing), self._kept)

    def inverse_transform(self, s: Data, *, missing: Missing | None = None) -> Any:
        """The tensors that these sources would give."""
        rows, layout = read_tensor_rows(
            s, missing or self._missing, name="s", shape=self._kept, columns=pd.Index(self.labels)
        )
        return self._observed(layout, multiply_modes(rows, self.mixing))

    def reconstruct(
        self,
        x: Data | None = None,
        *,
        keep: Any = None,
        drop: Any = None,
        missing: Missing | None = None,
    ) -> Any:
        """The fitted data, or `x`, rebuilt from some of the sources.

        Give those to `keep` or those to `drop`: a label, a tuple with a position or a slice for
        each mode, such as `np.s_[:2, :]`, a list of these, or a boolean array shaped like one
        tensor of sources. Dropping subtracts them, so what `n_components` left out stays in.
        """
        name, selection = keep_or_drop(keep, drop, np.ones(self._kept, dtype=bool))
        chosen = np.zeros(self._ranks, dtype=bool)
        chosen[self._corner] = self._selected(name, selection)
        weights = chosen.reshape(-1, 1)
        if x is None:
            sources = self._sources.values.T * (weights if drop is None else ~weights)
            return self._observed(self._layout, multiply_modes(sources, self._mixing))
        rows, layout = self._read(x, missing)
        part = multiply_modes(multiply_modes(rows, self._unmixing) * weights, self._mixing)
        return written_into(x, self._observed(layout, part if drop is None else rows - part))

    def md_index(self, mixing: Any, *, by_mode: bool = False) -> Any:
        """The minimum distance index against the true mixing matrices, one for each mode.

        It is that of the Kronecker products, and so comparable with a vector method's on the
        flattened series; or, `by_mode`, an array with each mode's own. Where there are over 1,024
        cells and two rows of a mode favour one source, it is an upper bound.
        """
        order = len(self._kept)
        if order == 1 and np.ndim(mixing) == 2:
            mixing = [mixing]
        if not isinstance(mixing, Iterable) or [np.ndim(a) for a in mixing] != [2] * order:
            raise ValueError(
                f"mixing must be a list of {order} matrices, the true one for each mode; got "
                f"{type(mixing).__name__}."
            )
        return (mode_md_indices if by_mode else kronecker_md_index)(self.unmixing, list(mixing))

    def summary(self) -> Summary:
        """Each mode's strengths and unmixing matrix, and what is identifiable.

        It prints as text and has `as_html()` and `as_latex()`.
        """
        brief, tables = self._brief(), []
        for m, (w, a) in enumerate(zip(self.unmixing, self.mixing, strict=True)):
            slices = self._layout.channels if len(self._kept) == 1 else _slice_names(len(a))
            estimate = Estimate(w, a, np.arange(len(w)), list(slices))
            title, rows = unmixing_table(estimate, component_labels(len(w)), None)
            tables.append(Table(title.replace("matrix", f"matrix of mode {m + 1}"), rows))
        return Summary(brief.title, brief.facts, [*brief.tables, *tables], self._tie_notes())

    def __repr__(self) -> str:
        return self._brief().as_text()

    def plot(self, kind: Kind = "sources", *, components: Any = None) -> "Figure":
        """Plot the "sources", or each mode's "loadings" or "strengths".

        `components` selects sources as in `reconstruct`; by default they are the twelve nearest to
        the strongest corner.
        """
        from tsbss._plots import grids
        from tsbss._plots.components import plot_series

        title = f"{self._method.title} {check_choice('kind', kind, get_args(Kind))}"
        if kind != "sources":
            if components is not None:
                raise ValueError(f"components does not apply to kind={kind!r}; leave it out.")
            if kind == "loadings":
                return grids.plot_mode_loadings(self.mixing, title)
            return grids.plot_mode_strengths(self.strengths, title)
        if components is None:
            distances = reduce(np.add.outer, map(np.arange, self._kept))
            places = np.sort(np.argsort(distances, axis=None, kind="stable")[:MOST_PRINTED])
            title += f", {len(places)} of {distances.size}" * (len(places) < distances.size)
        elif not len(places := np.flatnonzero(self._selected("components", components))):
            raise ValueError("components must name at least one component; got none.")
        columns = np.ravel_multi_index(np.unravel_index(places, self._kept), self._ranks)
        labels = np.array(self.labels)[places].tolist()
        series = self._layout.restore(self._sources.values[:, columns], labels)
        return plot_series(series, labels, title)

    @property
    def _shape(self) -> Shape:
        return tuple(map(len, self._mixing))

    @property
    def _ranks(self) -> Shape:
        return tuple(map(len, self._unmixing))

    @property
    def _corner(self) -> tuple[slice, ...]:
        return tuple(map(slice, self._kept))

    def _read(self, x: Data, missing: Missing | None) -> tuple[Array, Layout]:
        rows, layout = read_tensor_rows(
            x, missing or self._missing, name="x", shape=self._shape, columns=self._layout.columns
        )
        rows -= self._mean[:, None]
        return rows, layout

    def _observed(self, layout: Layout, rows: Array) -> Any:
        rows += self._mean[:, None]
        if len(self._shape) == 1:
            return layout.restore(rows.T, self._layout.channels)
        return _restored(layout, rows, self._shape)

    def _selected(self, name: str, selection: Any) -> Array:
        """Which of the kept sources a selection names."""
        chosen = np.zeros(self._kept, dtype=bool)
        if isinstance(selection, np.ndarray) and selection.dtype == bool:
            if selection.shape == self._kept:
                return selection
        elif chosen.ndim == 1 and not isinstance(selection, slice):
            chosen[check_positions(name, selection, self.labels)] = True
            return chosen
        for item in selection if isinstance(selection, list | set) else [selection]:
            if isinstance(item, str):
                chosen.flat[check_positions(name, item, self.labels)] = True
            elif _is_index(index := np.index_exp[item], self._kept):
                chosen[index] = True
            else:
                raise ValueError(
                    f"{name} takes labels, tuples with a position or a slice for each mode of the "
                    f"{format_shape(self._kept)} sources, or a boolean array of that shape; "
                    f"got {item!r}."
                )
        return chosen

    def _brief(self) -> Summary:
        size = count_observations(self._sources, self._layout, f"{format_shape(self._shape)} cells")
        size += f"; {format_shape(self._kept)} sources"
        facts = with_convergence(size, self.converged, self.n_iter)
        width = min(max(self._kept), MOST_PRINTED)
        rows = [["", *component_labels(width)]]
        for m, strengths in enumerate(self.strengths):
            cells = [f"{value:#.4g}" for value in strengths[:width]]
            rows.append([f"mode {m + 1}", *cells, *[""] * (width - len(cells))])
        table = Table("Strengths" + f", first {width}" * (width < max(self._kept)), rows)
        return Summary(with_settings(self._method.title, self._details), facts, [table])

    def _tie_notes(self) -> list[str]:
        if self._method.uses != ("autocorrelation",):
            return ["Whether the components are identifiable one by one has not been tested."]
        lags, n = np.append(0, self._details["lags"]), self._sources.n
        count = np.clip(n // max(2 * lags.max(), 1), 8, block_ties.N_BLOCKS)  # longer than the lags
        cuts = np.unique(np.linspace(0, n, count + 1).astype(np.int64))
        cells = self._sources.own_autocovariances(np.append(0, memory_lags(n)))
        cells, notes = cells.reshape(-1, *self._ranks), []
        for m, k in enumerate(self._kept):
            sums = TensorSample(self._sources, self._ranks).mode(m).block_sums(cuts, lags)
            own = cells.swapaxes(1, m + 1).reshape(len(cells), self._ranks[m], -1).sum(axis=2)
            inflation = variance_inflation(own[1:] / own[0], n)
            groups = tied_groups(block_ties.tie_pvalues(sums, inflation))
            notes += block_ties.tie_notes(groups, component_labels(k), f"In mode {m + 1}, ")
        return block_ties.verdict(notes)


def _restored(layout: Layout, rows: Array, shape: Shape) -> Any:
    """Cells in rows, as tensors in the container that the series came in."""
    tables = layout.restore(rows.T)
    if len(shape) == 1:
        return tables
    if layout.is_list:
        return [table.reshape(len(table), *shape) for table in tables]
    return tables.reshape(len(tables), *shape)


def _is_index(index: tuple[Any, ...], shape: Shape) -> bool:
    return len(index) == len(shape) and all(
        isinstance(i, slice) or (is_integer(i) and 0 <= i < p)
        for i, p in zip(index, shape, strict=True)
    )


def _slice_names(p: int) -> list[str]:
    return [f"X{j + 1}" for j in range(p)]
