"""Which components of a fit still depend on each other, and so form a subspace."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsbss._core.sample import Sample
from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_pvalue
from tsbss._inference.ties import level_per_pair
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.assignment import assign, correlations
from tsbss._numerics.ranks import centred_ranks

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Grouping(Summarised):
    """A fit's components in groups, by the rank correlations of their absolute values."""

    _labels: list[str]
    _members: list[Indices]
    _dependence: Array
    _pvalues: Array
    _alpha: float | None
    """None if the sizes were given."""

    @property
    def groups(self) -> list[list[str]]:
        """The labels in each subspace, largest first; any of them can be given to `reconstruct`."""
        return [[self._labels[i] for i in members] for members in self._members]

    @property
    def sizes(self) -> list[int]:
        """The number of components in each subspace, as `tsbss.isa` takes them."""
        return [len(members) for members in self._members]

    @property
    def dependence(self) -> pd.DataFrame:
        """The rank correlation of each pair's absolute values; see `Fit.subspaces`."""
        return pd.DataFrame(self._dependence, self._labels, self._labels, copy=True)

    @property
    def pvalues(self) -> pd.DataFrame:
        """For the claim that the pair is independent, not adjusted for the number of pairs."""
        return pd.DataFrame(self._pvalues, self._labels, self._labels, copy=True)

    def summary(self) -> Summary:
        rows = [["", "components", "mean dependence within", "least p-value with the rest"]]
        for k, (members, names) in enumerate(zip(self._members, self.groups, strict=True)):
            within = self._dependence[np.ix_(members, members)][np.triu_indices(len(members), 1)]
            outward = np.delete(self._pvalues[members], members, axis=1)
            inner = f"{within.mean():.3f}" if within.size else ""
            outer = format_pvalue(outward.min()) if outward.size else ""
            rows.append([str(k + 1), " ".join(names), inner, outer])
        rule = "The sizes were given."
        if self._alpha is not None:
            rule = f"Pairs are joined if dependent at an overall level of {self._alpha:g}."
        note = f"Dependence is the rank correlation of absolute values. {rule}"
        return Summary("Subspaces of the components", [], [Table("", rows)], [note])

    def plot(self) -> "Figure":
        """A heat map of `dependence`, subspace by subspace."""
        from tsbss._plots.dependence import plot_dependence

        order = np.concatenate(self._members)
        maps = {"ranks of the absolute values": self._dependence[np.ix_(order, order)]}
        return plot_dependence(maps, [self._labels[i] for i in order], self.sizes, "Dependence")


def group(sources: Sample, labels: list[str], sizes: Indices | None, alpha: float) -> Grouping:
    """Into subspaces of these sizes (a column), or else those that dependent pairs connect."""
    from scipy.sparse.csgraph import connected_components
    from scipy.special import ndtr

    rows = sources.values.T
    ranks = np.array([centred_ranks(np.abs(source)) for source in rows])
    # Without its linear part, the error of the unmixing has no first-order effect on the test.
    ranks -= (np.vecdot(ranks, rows) / np.vecdot(rows, rows))[:, None] * rows
    dependence, p = correlations(ranks), sources.p
    variances = _inflation(Sample(ranks.T, sources.edges, np.zeros(p))) / sources.n
    pvalues = 2 * ndtr(-np.abs(dependence) / np.sqrt(variances))
    np.fill_diagonal(pvalues, np.nan)
    if sizes is None:
        subspaces = connected_components(pvalues < level_per_pair(alpha, p), directed=False)[1]
    else:
        subspaces = assign(np.abs(dependence), np.zeros(p, dtype=int), sizes)
    members = [np.flatnonzero(subspaces == k) for k in range(subspaces.max() + 1)]
    members.sort(key=lambda own: (-len(own), own[0]))
    return Grouping(labels, members, dependence, pvalues, alpha if sizes is None else None)


def _inflation(series: Sample) -> Array:
    """Bartlett's 1 + 2 Σ ρ_i ρ_j: how memory spreads the correlation of independent series."""
    lags = np.arange(min(2 * int(series.n**0.5), series.longest // 2) + 1)
    covariances = series.own_autocovariances(lags)
    rho = covariances[1:] / np.maximum(covariances[0], np.finfo(float).tiny)
    shares = series.count_pairs(lags)[1:, None] / series.n
    return np.maximum(1 + 2 * (rho * shares).T @ rho, 1)
