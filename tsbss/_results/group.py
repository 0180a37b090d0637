"""The result of a group analysis: a fit for each data set, and what the sets have in common."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from tsbss._core.errors import warn_unconverged
from tsbss._core.layout import Layout, component_labels
from tsbss._core.options import Missing, Selection, check_positions
from tsbss._core.sample import Sample
from tsbss._core.subjects import Origin
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._inference.ties import tied_groups
from tsbss._numerics.arrays import Array, read_only
from tsbss._numerics.threads import threads_for
from tsbss._results.fit import Fit
from tsbss._results.multiset import MultiFit
from tsbss._results.registry import Method
from tsbss._results.separation import Components
from tsbss._theory.independent import gaussian_tie_pvalues

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupFit(MultiFit):
    """A `MultiFit` with the sources of the whole group, of which every set has its own version.

    Sources come in decreasing order of the group's non-Gaussianity, and the group's are signed to
    be skewed to the right. `details` holds what the model says of the mixing matrices.
    """

    _group: Sample
    _group_layout: Layout | None
    """None where the sets' rows are stacked."""
    _checks: dict[str, Array]
    """For each source, the measures by which to judge the model."""

    @property
    def group_sources(self) -> Any:
        """Rows by sources, of mean 0 and variance 1: in spatial ICA, a column is a group map.

        They come in the first set's container. Where the sets share their columns instead of their
        rows, they are an array of the complete rows of one set after another.
        """
        values = read_only(self._group.values)
        return values if self._group_layout is None else self._group_layout.restore(values)

    @property
    def table(self) -> pd.DataFrame:
        """For each source, its strength and the method's checks of its model."""
        return pd.DataFrame({"strength": self._strengths, **self._checks}, self._labels, copy=True)

    def summary(self) -> Summary:
        """The table of sources, and which of them cannot be told apart."""
        return Summary(self._title(), self._facts(), [self._table(len(self._sizes))], self._notes())

    def plot(self, *, components: Selection | None = None) -> "Figure":
        """The group's sources along the rows: the first twelve, unless given `components`."""
        from tsbss._plots.components import plot_series

        shown = self._labels[:MOST_PRINTED] if components is None else components
        if not (chosen := check_positions("components", shown, self._labels)):
            raise ValueError("components must name at least one component; got none.")
        values = np.asarray(self.group_sources)[:, chosen]
        title = f"{self._method.title}: the group's sources"
        figure = plot_series(values, [self._labels[j] for j in chosen], title)
        figure.axes[-1].set_xlabel("row" if self._paired else "row, one data set after another")
        if not self._paired:
            for end in np.cumsum([fit._components.sources.n for fit in self])[:-1]:
                for axes in figure.axes:
                    axes.axvline(end - 0.5, color="black", linewidth=0.8)
        return figure

    @property
    def _labels(self) -> list[str]:
        return component_labels(len(self._sizes))

    def _facts(self) -> list[str]:
        return [fact.replace(" subspace", " source") for fact in super()._facts()]

    def _notes(self) -> list[str]:
        with threads_for(self._group.values.size):
            groups = tied_groups(gaussian_tie_pvalues(self._group))
        return self._doubts() + [
            f"{format_list([self._labels[j] for j in group])} were not shown to be distinct. They "
            "may be nearly Gaussian, as when n_components is too large, or active in too few rows."
            for group in groups
        ]

    def _doubts(self) -> list[str]:
        """A fit that removed a baseline is known by mixing columns that all have mean 0."""
        count = sum((abs(a.mean(axis=0)) < 1e-9 * a.std(axis=0)).all() for a in self.mixing)
        note = (
            f"In {count} of {len(self)} data sets, what all columns have alike, such as a baseline "
            "image, is left out: the mixing columns have mean 0, and reconstruct() lacks it."
        )
        return [note] if count else []

    def _table(self, most: int) -> Table:
        table = self.table
        rows = [[label, *(f"{v:#.3g}" for v in row)] for label, *row in table[:most].itertuples()]
        cut = f", first {most} of {len(table)}" * (most < len(table))
        return Table("Sources" + cut, [["", *table.columns], *rows])


class Group(NamedTuple):
    """The independent components of a white series, ordered and signed."""

    filters: Array
    sources: Array
    """k x T."""
    strengths: Array
    converged: bool
    n_iter: int


class Member(NamedTuple):
    """One set's separation, whose k x T sources have variance 1."""

    origin: Origin
    unmixing: Array
    mixing: Array
    sources: Array


def assemble_group(
    method: Method,
    options: dict[str, Any],
    names: Sequence[Hashable],
    group: Group,
    members: Sequence[Member],
    missing: Missing,
    *,
    paired: bool,
    checks: dict[str, Array],
    shared: tuple[Array, Array] | None = None,
) -> GroupFit:
    """Warn, and make the fit. Order and signs are kept.

    `shared` is a mixing matrix of all sets, and a row of scales for each.
    """
    if not group.converged:
        warn_unconverged(method.title, group.n_iter)
    k, n = group.sources.shape
    common: dict[str, Any] = {"converged": group.converged, "n_iter": group.n_iter}
    common |= {"_method": method, "_options": options}
    fits = []
    for name, (origin, unmixing, mixing, rows) in zip(names, members, strict=True):
        sources = Sample(rows.T, origin.edges, np.zeros(k))
        fit = Fit(
            _components=Components(
                unmixing, mixing, group.strengths, sources, origin.mean, origin.scales
            ),
            _shown=np.arange(k),
            _layout=origin.layout,
            _missing=missing,
            _reduced=k < len(mixing),
            _chosen={},
            _theory=None,
            _tie_test=None,
            _details={"data_set": str(name)},
            **common,
        )
        fits.append(fit)
    details = {"method": options["method"]} if "method" in options else {}
    if shared is not None:
        labels = pd.Index(fits[0].labels)
        details["mixing"] = pd.DataFrame(shared[0], fits[0].channels, labels)
        details["scales"] = pd.DataFrame(shared[1], list(names), labels.view())
    sizes = np.ones((k, len(fits)), dtype=int)
    return GroupFit(
        names=tuple(names),
        _fits=tuple(fits),
        _sizes=sizes,
        _given_sizes=sizes,
        _strengths=group.strengths,
        _paired=paired,
        _details=details,
        _group=Sample(group.sources.T, np.array([0, n]), np.zeros(k)),
        _group_layout=members[0].origin.layout if paired else None,
        _checks=checks,
        **common,
    )
