"""A separation that knows how it was made, which is what inference needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from tsbss._core.sample import Sample
from tsbss._inference.covariance import Estimate
from tsbss._numerics.arrays import Array
from tsbss._numerics.threads import threads_for
from tsbss._results.registry import Method
from tsbss._results.separation import Separation
from tsbss._results.solution import Estimator
from tsbss._theory.equations import Theory
from tsbss._theory.second_order import SecondOrder


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimated(Separation):
    """A separation with its method, options and theory."""

    _method: Method
    _options: dict[str, Any]
    _chosen: dict[str, Any]
    """What the method chose for the options that were left to it."""
    _theory: Theory | None
    _tie_test: Callable[[Sample], Array] | None
    _reduced: bool
    """Whether the data were first cut down to their principal components."""

    @property
    def estimator(self) -> str:
        """The name of the function that made this fit."""
        return self._method.name

    @property
    def options(self) -> Mapping[str, Any]:
        """The method's own options, defaults included."""
        return MappingProxyType(self._options)

    @property
    def _tie_pvalues(self) -> Array | None:
        if self._tie_test is None:
            return None
        with threads_for(self._components.sources.values.size):
            return self._tie_test(self._components.sources)

    def _refit(self, sample: Sample) -> Array:
        """The unmixing matrix of a resample of the sources, strongest row first."""
        if not isinstance(self._method, Estimator):
            raise ValueError(
                f"{self._method.title} needs more than this one series, so it cannot be fitted "
                "again to a resample of it."
            )
        return self._method.refit(self._options | self._chosen, sample)

    def _refit_as_mixed(self, sources: Sample) -> Array:
        """`_refit` for any method: the mixing is put back if the answer depends on it."""
        if self._method.equivariant:
            return self._refit(sources)
        return self._refit(sources.project(self._square_mixing)) @ self._square_mixing

    @property
    def _prewhitens(self) -> bool:
        """Whether to resample residuals, which makes a sine or a square wave nearly Gaussian."""
        uses = self._method.uses
        return "autocorrelation" in uses or "non-Gaussianity" not in uses

    @property
    def _square_mixing(self) -> Array:
        """A; if it is tall, in an orthonormal basis of the space that its columns span."""
        mixing = self._components.mixing
        return mixing if len(mixing) == mixing.shape[1] else np.linalg.qr(mixing).R

    @property
    def _estimate(self) -> Estimate:
        full = self._components
        return Estimate(full.unmixing, full.mixing, self._shown, self.channels)

    def _second_order(self, question: str) -> SecondOrder:
        if not isinstance(self._theory, SecondOrder):
            raise ValueError(
                f"{question} belongs to AMUSE and to SOBI with orthogonal filters, and this "
                f"{self._method.title} fit is neither. Fit sobi instead, with its default "
                "method, or see volatility_test."
            )
        return self._theory
