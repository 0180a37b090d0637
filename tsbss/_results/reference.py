"""The fit of the components that are nearest to reference signals."""

from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

from tsbss._core.sample import Sample
from tsbss._core.summary import Summary
from tsbss._numerics.arrays import Array
from tsbss._numerics.nearest_components import nearest_components
from tsbss._results import report
from tsbss._results.fit import Fit
from tsbss._results.solution import RESAMPLING_TOL, require_converged, require_full_rank
from tsbss._results.wording import table_of
from tsbss._theory.independent import FastICATheory


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReferenceFit(Fit):
    """One component for each reference."""

    _references: pd.Index
    _correlations: Array
    """Of each reference with every component, shown or not."""

    @property
    def correlations(self) -> pd.DataFrame:
        """A row for each reference and a column for each component; the pairs are the diagonal."""
        names = self._references.rename("reference")
        return pd.DataFrame(self._correlations[:, self._shown], names, self.labels, copy=True)

    def summary(self) -> Summary:
        """The correlations, and the estimates with their standard errors."""
        return self._with_correlations(report.full(self))

    def __repr__(self) -> str:
        return self._with_correlations(report.brief(self)).as_text()

    def _with_correlations(self, summary: Summary) -> Summary:
        table = table_of("Correlations with the references", self.correlations.map("{:.3f}".format))
        return replace(summary, tables=[table, *summary.tables])

    def _refit(self, sample: Sample) -> Array:
        """Each reference is replaced by its regression on the sources, which is resampled too."""
        whitening = sample.whiten().whitening
        require_full_rank(whitening, sample)
        found, _ = nearest_components(
            sample.project(whitening.matrix).values.T,
            self._correlations @ whitening.inverse,
            cast(FastICATheory, self._theory).functions[0],
            tol=max(self._options["tol"], RESAMPLING_TOL),
            max_iter=self._options["max_iter"],
        )
        require_converged(self._method.title, found.converged)
        return found.filters @ whitening.matrix
