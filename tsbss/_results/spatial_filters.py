"""The fits of spatial filters whose power in an epoch tells its class or its target."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tsbss._core.epochs import check_lengths
from tsbss._core.inputs import Data
from tsbss._core.options import Missing
from tsbss._core.summary import Summary
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._numerics.arrays import Array
from tsbss._results import report
from tsbss._results.fit import Fit
from tsbss._results.wording import table_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PowerFit(Fit):
    """A `Fit` by `csp` or `spoc`, whose sources are wanted for their variance in each epoch."""

    _power_title: str
    _power: pd.DataFrame
    """A column for every component, shown or not."""

    @property
    def power(self) -> pd.DataFrame:
        """How the power of each component, a column, relates to what was given with the epochs.

        For `csp` a row is the variance within the epochs of one class. For `spoc` the rows are the
        "correlation" of the epochs' variances with the target, and the "slope": their change, as a
        share of their mean, for one standard deviation of the target.
        """
        return self._power.iloc[:, self._shown].set_axis(self.labels, axis=1).copy()

    def features(self, epochs: Data | None = None, *, missing: Missing | None = None) -> Array:
        """The log variance of each source in each epoch, epochs x k: of new epochs, or the fitted.

        The filters were chosen to suit the fitted epochs, so judge a classifier on new ones.
        """
        sources = self.sources if epochs is None else self.transform(epochs, missing=missing)
        parts = [np.asarray(part) for part in (sources if isinstance(sources, list) else [sources])]
        parts = [part[~np.isnan(part[:, 0])] for part in parts]
        check_lengths(np.array([len(part) for part in parts]))
        variances = np.array([part.var(axis=0, ddof=1) for part in parts])
        return np.log(np.maximum(variances, np.finfo(float).tiny))  # a flat epoch stays finite

    def summary(self) -> Summary:
        """The `power` table, the components and the unmixing matrix."""
        note = "The filters were chosen to suit these epochs; expect weaker figures on new ones."
        summary = self._with_power(report.full(self), len(self.labels))
        return replace(summary, notes=[*summary.notes, note])

    def __repr__(self) -> str:
        return self._with_power(report.brief(self), MOST_PRINTED).as_text()

    def _with_power(self, summary: Summary, most: int) -> Summary:
        cells = self.power.iloc[:, :most].map("{:.3f}".format)
        return replace(summary, tables=[table_of(self._power_title, cells), *summary.tables])
