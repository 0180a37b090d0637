"""How well each component recurs when the method is run again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsbss._core.summarised import Summarised
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference.bootstrap import matched
from tsbss._numerics.arrays import Array, Indices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THRESHOLD = 0.95
_SHARE = 0.95  # of the refits, in which a stable component must recur


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Summarised):
    """Each component's correlation with its counterpart in each refit, on the fitted data."""

    title: str
    method: str
    threshold: float
    block_length: int | None
    n_failed: int
    _labels: tuple[str, ...]
    """Of the components, and then of any that the fit does not show."""
    _correlations: Array
    """Refits x components."""
    _partners: Indices

    @property
    def correlations(self) -> pd.DataFrame:
        """A row for each refit and a column for each component."""
        labels = self._labels[: self._correlations.shape[1]]
        return pd.DataFrame(self._correlations, columns=labels, copy=True).rename_axis("refit")

    @property
    def table(self) -> pd.DataFrame:
        """For each component, the median and the 5% quantile of its correlations, and the verdict.

        Its `recurrence` is the share of the refits in which the correlation reaches the threshold,
        and it is `stable` if that is at least 95%. It `mixes_with` one other component most.
        """
        correlations = self.correlations
        recurrence = (correlations >= self.threshold).mean()
        return pd.DataFrame(
            {
                "median": correlations.median(),
                "lower": correlations.quantile(1 - _SHARE),
                "recurrence": recurrence,
                "stable": recurrence >= _SHARE,
                "mixes_with": [self._labels[partner] for partner in self._partners],
            }
        )

    @property
    def stable(self) -> list[str]:
        """The labels of the stable components, ready for `reconstruct(keep=...)`."""
        table = self.table
        return list(table.index[table["stable"]])

    def summary(self) -> Summary:
        """The table and what it means. It has `as_html()` and `as_latex()`."""
        table, count = self.table, len(self._correlations) + self.n_failed
        fact = f"{count} random starts on the same data"
        if self.method == "bootstrap":
            fact = f"{count} resamples in blocks of {self.block_length}"
        if self.n_failed:
            fact += f", of which {self.n_failed} failed and were left out"
        rows = [["", "median", "5% quantile", "recurrence", "stable", "mixes with"]]
        for label, median, lower, recurrence, stable, partner in table.itertuples():
            verdict = ["yes", ""] if stable else ["no", partner]
            rows.append([label, f"{median:.4f}", f"{lower:.4f}", f"{recurrence:.0%}", *verdict])
        unstable = table.index[~table["stable"]]
        notes = [
            f"Not stable: {format_list(unstable)}." if len(unstable) else "All are stable.",
            f"A component recurs if a refit finds it with a correlation of at least "
            f"{self.threshold:g}, and is stable if it does so in {_SHARE:.0%} of the refits.",
        ]
        if self.method == "restarts":
            notes.append(
                "Restarts show only whether the optimum is unique, as it can be for noise too. "
                'method="bootstrap" shows whether other data would give the same components.'
            )
        title = f"Stability of {self.title}: {len(table) - len(unstable)} of {len(table)} stable"
        return Summary(title, [fact], [Table("Correlation with the refits", rows)], notes)

    def plot(self) -> "Figure":
        """Each component's correlations, against the threshold."""
        from tsbss._plots.stability import plot_stability

        title = f"Stability of {self.title} ({self.method})"
        return plot_stability(self.correlations, self.table, self.threshold, title)


def agreement(sources: Array) -> Callable[[Array], Array]:
    """For these T x p sources, a map from a refit's W A to its correlations with them.

    Row i belongs to the refit's counterpart of source i.
    """
    covariance = np.atleast_2d(np.cov(sources.T))

    def correlations(gain: Array) -> Array:
        covariances = gain @ covariance
        spreads = np.sqrt(np.vecdot(covariances, gain))
        return np.minimum(matched(covariances / spreads[:, None])[0], 1)

    return correlations
