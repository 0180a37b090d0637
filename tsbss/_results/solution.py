"""What an estimator's body returns, and the record of how to call it again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.small import strongest_first
from tsbss._numerics.whitening import Whitening
from tsbss._results.registry import Method
from tsbss._theory.equations import Theory

RESAMPLING_TOL = 1e-4  # far below the variation between resamples


class Solution(NamedTuple):
    """Filters of the whitened data, in any order and of any sign; they need not be orthogonal."""

    whitening: Whitening
    rotation: Rotation
    theory: Theory | None = None
    details: Mapping[str, Any] = {}
    chosen: Mapping[str, Any] = {}
    """The values that the method chose for its "auto" options; refits keep to them."""
    tie_test: Callable[[Sample], Array] | None = None
    """For a method without a theory, what stands in for `Theory.tie_pvalues`."""

    def ordered(self) -> tuple[Array, Array]:
        """The filters, scaled to give unit variance, and their strengths: strongest first."""
        filters, strengths = self.rotation[:2]  # contiguous, so that one compiled form serves all
        return strongest_first(np.ascontiguousarray(filters), np.array(strengths, dtype=float))


@dataclass(frozen=True, kw_only=True)
class Estimator(Method):
    """A method of one vector series, which can be fitted again to a resample."""

    solve: Callable[..., Solution] = field(repr=False)
    takes_complex: bool = False
    moments_only: bool = False
    """Whether `solve` needs no more of its sample than a `Summed` series has."""

    def refit(self, options: Mapping[str, Any], sample: Sample) -> Array:
        """The unmixing matrix of a resample, strongest row first. Raises instead of warning."""
        options = {name: value for name, value in options.items() if name != "init"}
        if "tol" in options:
            options["tol"] = max(options["tol"], RESAMPLING_TOL)
        solution = self.solve(sample, **options)
        require_full_rank(solution.whitening, sample)
        require_converged(self.title, solution.rotation.converged)
        return solution.ordered()[0] @ solution.whitening.matrix


def require_full_rank(whitening: Whitening, resample: Sample) -> None:
    if len(whitening.matrix) < resample.p:
        raise ValueError("The resample has lower rank than the data.")


def require_converged(title: str, converged: bool) -> None:
    """A refit that ran out of iterations is counted as failed, where a fit would only warn."""
    if not converged:
        raise ValueError(f"{title} did not converge; raise max_iter.")
