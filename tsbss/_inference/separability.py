"""How well the data tell each pair of components apart."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_list, format_pvalue
from tsbss._inference.covariance import Covariance
from tsbss._inference.ties import LEVEL, tied_groups, tied_pairs
from tsbss._numerics.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PRINTED = 15


@dataclass(frozen=True, eq=False, repr=False)
class Separability(Summarised):
    """For each pair of components, the test of a tie and the standard error of their leakage.

    The leakage of source j into component i is the weight of j in the estimate of i. Sources have
    variance 1, so a standard error of 0.1 means that about 1% of i's variance is really j's.
    """

    _errors: Covariance
    _pvalues: Array | None
    """At full rank, in the order of the criterion; None if the method has no test."""

    @property
    def leakage(self) -> pd.DataFrame:
        """The standard error of the leakage of each column's source into each row's component."""
        return self._square(np.sqrt(self._errors._leakage[:, self._errors._estimate.shown]))

    @property
    def pvalues(self) -> pd.DataFrame:
        """For the claim that the method cannot tell the two apart; NaN if it has no theory."""
        return self._square(self._among_shown(self._pvalues, np.nan))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each pair. `distinct` is the verdict at a level of 5% over all pairs."""
        leakage = self.leakage.to_numpy()
        first, second = np.triu_indices(len(leakage), 1)
        labels = np.array(self._errors._labels, dtype=object)
        columns = {
            "pvalue": self.pvalues.to_numpy()[first, second],
            "distinct": pd.NA if self._pvalues is None else ~self._tied[first, second],
            "se_into_first": leakage[first, second],
            "se_into_second": leakage[second, first],
        }
        index = pd.MultiIndex.from_arrays(
            [labels[first], labels[second]], names=["first", "second"]
        )
        return pd.DataFrame(columns, index)

    @property
    def groups(self) -> list[list[str]]:
        """The components that are determined only as a subspace, group by group.

        A group of one is tied to a component that the fit did not keep.
        """
        shown, labels = self._errors._estimate.shown, self._errors._labels
        groups = [] if self._pvalues is None else tied_groups(self._pvalues)
        named = ([labels[i] for i in np.flatnonzero(np.isin(shown, group))] for group in groups)
        return [names for names in named if names]

    def plot(self) -> "Figure":
        """A heat map of `leakage`, with the tied pairs hatched."""
        from tsbss._plots.separability import plot_separability

        return plot_separability(self.leakage.to_numpy(), self._tied, self._errors._labels)

    def summary(self) -> Summary:
        table = self.table
        largest = table[["se_into_first", "se_into_second"]].max(axis=1).to_numpy()
        worst = table.iloc[np.argsort(-largest, kind="stable")[:_MOST_PRINTED]]
        rows = [["pair", "tie p-value", "distinct", "leakage into first", "into second"]]
        for pair, pvalue, distinct, *errors in worst.itertuples():
            test = ["", ""]
            if self._pvalues is not None:
                test = [format_pvalue(pvalue), "yes" if distinct else "NO"]
            rows.append([", ".join(pair), *test, *(f"{se:#.3g}" for se in errors)])
        title = "Pairs, the least separated first"
        if len(table) > len(worst):
            title += f", {len(worst)} of {len(table):,}"
        notes = [
            "Leakage is the standard error of one source's weight in the other's estimate.",
            *self._verdicts(),
        ]
        heading = f"Separability of the components ({self._errors.method} covariance)"
        return Summary(heading, tables=[Table(title, rows)] if len(table) else [], notes=notes)

    def _verdicts(self) -> list[str]:
        if self._pvalues is None:
            return ["The method has no theory, and so no test of a tie."]
        verdicts = [
            f"{format_list(names if len(names) > 1 else [*names, 'a component not kept'])} cannot "
            "be told apart, so the leakage between them may be far above its standard error."
            for names in self.groups
        ]
        test = f"The pairwise tests share an overall level of {LEVEL}."
        return [*(verdicts or ["Every component is distinct from the others."]), test]

    @property
    def _tied(self) -> Array:
        tied = None if self._pvalues is None else tied_pairs(self._pvalues)
        among = self._among_shown(tied, False)
        return among & ~np.eye(len(among), dtype=bool)

    def _among_shown(self, matrix: Array | None, otherwise: float) -> Array:
        shown = self._errors._estimate.shown
        if matrix is None:
            return np.full((len(shown), len(shown)), otherwise)
        return matrix[np.ix_(shown, shown)]

    def _square(self, values: Array) -> pd.DataFrame:
        labels = self._errors._labels
        return pd.DataFrame(np.where(np.eye(len(labels)), np.nan, values), labels, labels)
