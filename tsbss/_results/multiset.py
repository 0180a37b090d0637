"""The result of a method of several data sets, or of subspaces."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tsbss._core.errors import require_memory
from tsbss._core.options import check_choice, check_positions
from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._numerics.arrays import Array, Indices, read_only
from tsbss._numerics.assignment import correlations
from tsbss._numerics.joint_metrics import Matrices, Structure, joint_isi
from tsbss._results import report
from tsbss._results.fit import Fit
from tsbss._results.registry import Method
from tsbss._results.separation import unchangeable
from tsbss._results.wording import with_convergence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MUCH_LEAKAGE = 0.1
_MEASURES = {"correlation": "sources", "magnitude": "absolute values of the sources"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultiFit(Saveable):
    """A `Fit` for each data set, whose sources group into subspaces within and across the sets.

    `fit[name]` and `fit[position]` give one set's fit, and iterating gives them all. Subspaces that
    reach more sets come first, and among those the strongest. Every set lists its sources in that
    order, and corresponding sources are signed alike.

    Examples
    --------
    >>> import tsbss
    >>> sample = tsbss.simulate.multiset_mixture([(1, 1)] * 3, n=2000, rng=1)
    >>> first, second = tsbss.iva(sample.x)
    >>> second.sources.shape
    (2000, 3)
    """

    converged: bool
    n_iter: int
    names: tuple[Hashable, ...]
    """The keys of the dict of data sets, or their positions in the list."""
    _fits: tuple[Fit, ...]
    _sizes: Indices
    """Subspaces by data sets: how many sources."""
    _given_sizes: Indices
    """The same, for all subspaces, in the order in which the method was given them."""
    _strengths: Array
    _paired: bool
    _method: Method
    _options: dict[str, Any]
    _details: dict[str, Any]

    def __len__(self) -> int:
        return len(self._fits)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self._fits)

    def __getitem__(self, name: Hashable) -> Fit:
        return self._fits[check_positions("A fit of several data sets", [name], self.names)[0]]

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
        """What is particular to the method."""
        return MappingProxyType(
            {name: unchangeable(value) for name, value in self._details.items()}
        )

    @property
    def unmixing(self) -> list[Array]:
        """Each data set's W."""
        return [fit.unmixing for fit in self]

    @property
    def mixing(self) -> list[Array]:
        """Each data set's A."""
        return [fit.mixing for fit in self]

    @property
    def sources(self) -> list[Any]:
        """Each data set's sources, in the container that it came in."""
        return [fit.sources for fit in self]

    @property
    def strengths(self) -> Array:
        """Each subspace's value of the method's criterion."""
        return read_only(self._strengths)

    @property
    def subspaces(self) -> pd.DataFrame:
        """A row for each source: its "subspace" (from 1), "set", "source" label and "strength"."""
        rows = [
            (k + 1, self.names[m], f"S{j + 1}", self._strengths[k]) for k, m, j in self._members()
        ]
        return pd.DataFrame(rows, columns=["subspace", "set", "source", "strength"])

    def dependence(
        self, method: Literal["correlation", "magnitude"] = "correlation"
    ) -> pd.DataFrame:
        """The correlations of all sources, subspace by subspace, labelled by set and source.

        "magnitude" correlates their absolute values, which shows sources that are uncorrelated but
        large at the same times.
        """
        check_choice("method", method, _MEASURES)
        if not self._paired:
            raise ValueError(
                f"{self._method.title} did not pair the rows of these data sets, so the sources "
                "of different sets have no correlation."
            )
        members = self._members()
        require_memory(len(members) ** 2, "The dependence", "Correlate some of the sources.")
        rows = np.array([self._fits[m]._components.sources.values[:, j] for _, m, j in members])
        values = correlations(np.abs(rows) if method == "magnitude" else rows)
        labels = pd.MultiIndex.from_frame(self.subspaces[["set", "source"]])
        return pd.DataFrame(values, labels, labels)

    def joint_isi(self, mixings: Matrices, subspaces: Structure | None = None) -> float:
        """The joint inter-symbol interference against the true mixings; see `tsbss.joint_isi`.

        `subspaces` says how the columns of the mixing matrices group. By default they do as in the
        `subspaces` that the method was given, and otherwise column j of every set goes together.
        """
        if subspaces is None and (self._given_sizes.max() > 1 or "subspaces" in self._options):
            subspaces = self._given_sizes
        elif subspaces is None:
            named = isinstance(mixings, Mapping)
            matrices: Any = map(mixings.get, self.names) if named else mixings  # type: ignore[union-attr]
            widths = np.array([np.shape(a)[-1] if np.ndim(a) == 2 else 1 for a in matrices])
            if len(widths) != len(self):
                raise ValueError(f"mixings must hold {len(self)} matrices; got {len(widths)}.")
            subspaces = (np.arange(widths.max())[:, None] < widths).astype(int)
        unmixings = dict(zip(self.names, self.unmixing, strict=True))
        return joint_isi(unmixings, mixings, subspaces=self._sizes, true_subspaces=subspaces)

    def summary(self) -> Summary:
        """The subspaces, and each data set's unmixing matrix."""
        tables = [self._table(len(self._sizes))]
        for name, fit in zip(self.names, self, strict=True):
            unmixing = report.unmixing_table(fit._estimate, fit.labels, None)
            tables.append(unmixing._replace(title=f"{unmixing.title}, data set {name}"))
        return Summary(self._title(), self._facts(), tables, self._notes())

    def __repr__(self) -> str:
        tables = [self._table(MOST_PRINTED)]
        return Summary(self._title(), self._facts(), tables, self._doubts()).as_text()

    def plot(self) -> "Figure":
        """Heat maps of both kinds of `dependence`. For one set's plots, see `fit[name].plot`."""
        from tsbss._plots.dependence import plot_dependence

        maps = {title: self.dependence(kind).to_numpy() for kind, title in _MEASURES.items()}  # type: ignore[arg-type]
        prefixes = [f"{name}: " * (len(self) > 1) for name in self.names]
        labels = [f"{prefixes[m]}S{j + 1}" for _, m, j in self._members()]
        title = f"{self._method.title}: dependence between sources"
        return plot_dependence(maps, labels, self._sizes.sum(axis=1).tolist(), title)

    def _members(self) -> list[tuple[int, int, int]]:
        """The subspace, the set and the position in that set, of each source in turn."""
        ends = self._sizes.cumsum(axis=0)
        return [
            (k, m, j)
            for (k, m), size in np.ndenumerate(self._sizes)
            for j in range(ends[k, m] - size, ends[k, m])
        ]

    def _title(self) -> str:
        return report.title_of(self)  # type: ignore[arg-type]

    def _facts(self) -> list[str]:
        counts = [fit._components.sources.n for fit in self]
        size = f"{counts[0]:,}" if len(set(counts)) == 1 else f"{min(counts):,} to {max(counts):,}"
        size += " observations"
        if self._paired and (complete := self._fits[0]._layout.complete) is not None:
            size += f" ({len(complete) - counts[0]:,} incomplete left out)"
        widths = [len(fit.channels) for fit in self]
        size += f" of {format_list(widths if len(set(widths)) > 1 else widths[:1])} channels"
        size = f"{len(self)} data sets with {size}" if len(self) > 1 else size
        size += f"; {len(self._sizes)} subspace{'s' * (len(self._sizes) > 1)}"
        return with_convergence(size, self.converged, self.n_iter)

    def _notes(self) -> list[str]:
        notes = []
        if self._sizes.max() > 1:
            notes.append("A set's sources in one subspace are determined only as a space.")
        return notes + self._doubts()

    def _doubts(self) -> list[str]:
        """Of a method that gives the standard error of the leakage between subspaces."""
        weak = np.argwhere(np.triu(self._details.get("leakage", [[0]]), 1) > _MUCH_LEAKAGE) + 1
        if not len(weak):
            return []
        return [
            f"Subspaces {format_list(np.unique(weak))} are poorly separated: the standard error "
            f'of the leakage between some of them is above {_MUCH_LEAKAGE}; see details["leakage"].'
        ]

    def _table(self, most: int) -> Table:
        alike = (self._sizes == self._sizes[:, :1]).all()  # then one column serves for all sets
        heads = [f"set {name}" for name in self.names]
        if alike:
            heads = ["sources" + " of each set" * (len(self) > 1)]
        rows, ends = [["", *heads, "strength"]], self._sizes.cumsum(axis=0)
        for k, strength in enumerate(self._strengths[:most]):
            cells = [_span(ends[k, m], self._sizes[k, m]) for m in range(len(heads))]
            rows.append([str(k + 1), *cells, f"{strength:#.4g}"])
        cut = f", first {most} of {len(ends)}" * (most < len(ends))
        return Table("Subspaces" + cut, rows)


def _span(end: int, size: int) -> str:
    return "-" if not size else f"S{end}" if size == 1 else f"S{end - size + 1}-S{end}"
