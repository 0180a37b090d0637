"""Methods whose model has noise in every channel, so that `n_components` is part of the model.

Their fits keep the noise as components that are not shown, so that a resample has all the data.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from tsbss._core.inputs import Data, read_sample
from tsbss._core.layout import Layout
from tsbss._core.options import Missing, check_stopping
from tsbss._core.sample import Sample
from tsbss._core.summary import Summary, Table, format_list
from tsbss._inference.covariance import MOST_PRINTED
from tsbss._numerics.arrays import Array, read_only
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.threads import threads_for
from tsbss._results import report
from tsbss._results.arguments import check_n_components
from tsbss._results.assembly import assemble
from tsbss._results.fit import Fit
from tsbss._results.registry import REGISTRY, Function, Statistic, enter
from tsbss._results.solution import Estimator, Solution

_NO_NOISE = 1e-4


def noisy_estimator(
    title: str, *, uses: tuple[Statistic, ...], assumes: str, solve: Callable[..., Solution]
) -> Callable[[Function], Function]:
    """Register a public function that calls `fit_noisy`. `solve` reports its `n_components`."""

    def decorate(function: Function) -> Function:
        enter(
            Estimator(
                name=function.__name__,
                title=title,
                uses=uses,
                assumes=assumes,
                equivariant=False,
                function=function,
                noisy=True,
                solve=solve,
            )
        )
        return function

    return decorate


def read_noisy(x: Data, missing: Missing, options: dict[str, Any]) -> tuple[Sample, Layout]:
    check_stopping(options["tol"], options["max_iter"])
    sample, layout = read_sample(x, missing)
    check_n_components(options["n_components"], sample.p)
    return sample, layout


def fit_noisy(name: str, x: Data, missing: Missing, options: dict[str, Any]) -> Fit:
    method = cast(Estimator, REGISTRY[name])
    sample, layout = read_noisy(x, missing, options)
    with threads_for(sample.values.size):
        solution = method.solve(sample, **options)
        k = solution.chosen["n_components"]
        return assemble(method, options, sample, layout, solution, missing, k)


def with_rest(found: Rotation) -> Rotation:
    """Complete k filters with noise components of strength 0, which are uncorrelated with them."""
    rest = np.linalg.svd(found.filters).Vh[len(found.filters) :]
    return found._replace(
        filters=np.concatenate([found.filters, rest]),
        strengths=np.append(found.strengths, np.zeros(len(rest))),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FactorFit(Fit):
    """A fit whose loadings are those of the factors, rather than of their noisy scores."""

    @property
    def loadings(self) -> pd.DataFrame:
        """L: each channel's covariance with each factor."""
        return pd.DataFrame(self._factor_loadings, self._columns, self.labels)

    @property
    def explained_variance(self) -> Array:
        """Each factor's share of the channels' total variance, which depends on their units."""
        total = (self._components.scales**2).sum()
        return read_only((self._factor_loadings**2).sum(axis=0) / total)

    def summary(self) -> Summary:
        """The loadings and uniquenesses, and the filters of the scores."""
        return self._with_loadings(report.full(self))

    def __repr__(self) -> str:
        brief = report.brief(self)
        is_small = len(self.channels) <= MOST_PRINTED
        return (self._with_loadings(brief, 1) if is_small else brief).as_text()

    def _with_loadings(self, summary: Summary, n_tables: int = 2) -> Summary:
        scales, shares = self._components.scales, self._details["uniquenesses"]
        standardised = self._factor_loadings / np.where(scales > 0, scales, 1)[:, None]
        rows = [["", *self.labels, "uniqueness"]]
        for channel, *values in zip(self.channels, *standardised.T, shares, strict=True):
            rows.append([str(channel), *(f"{value:.3f}" for value in values)])
        notes = list(summary.notes)
        if pure := [self.channels[j] for j in np.flatnonzero(shares < _NO_NOISE)]:
            notes.append(
                f"Almost no noise is left in {format_list(pure)}. If that is not plausible it is a "
                "Heywood case: too many factors, or too few observations."
            )
        first, *others = summary.tables[:n_tables]
        tables = [first, Table("Loadings of the standardised channels", rows), *others]
        return replace(summary, tables=tables, notes=notes)

    @property
    def _factor_loadings(self) -> Array:
        # A score is its factor plus noise, and the share of that noise is w' Ψ w.
        noise = np.nan_to_num(self._details["uniquenesses"]) * self._components.scales**2
        return self.mixing * np.sqrt(np.maximum(1 - self.unmixing**2 @ noise, 0))
