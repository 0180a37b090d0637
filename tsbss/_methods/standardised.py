"""What the non-stationary and robust methods share: a second standardisation of white data."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.sample import Sample, White
from tsbss._methods.steps import white_rows
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.outliers import whitening_despite_outliers
from tsbss._numerics.signs import Standardised, spatial_signs, standardise
from tsbss._numerics.whitening import principal_part
from tsbss._results.solution import Solution

_NORMAL_MAD = 0.6744897501960817


def start_after(transform: Array, white: White, init: ArrayLike | None) -> Array | None:
    """`White.start_from` for a rotation that follows a further transform of the white series."""
    if init is None:
        return None
    inverse = white.whitening.inverse @ np.linalg.inv(transform)
    return white._replace(whitening=white.whitening._replace(inverse=inverse)).start_from(init)


def whiten_past_outliers(x: Sample) -> White:
    """As `x.whiten()`, where a few huge rows cannot make the channels seem dependent."""
    plain = replace(x, pca_components=None).whiten()
    whitening = whitening_despite_outliers(x.values, x.mean, plain.whitening)
    if x.pca_components is not None:
        whitening = principal_part(whitening, x.pca_components)
    return plain._replace(whitening=whitening)


class Robust(NamedTuple):
    """A sample with a robust standardisation of its white series."""

    x: Sample
    white: White
    fitted: Standardised

    @classmethod
    def hettmansperger_randles(
        cls, x: Sample, subjects: Indices, tol: float, max_iter: int
    ) -> "Robust":
        """Whitening first finds the rank, and gives a start that does not depend on the mixing."""
        white = whiten_past_outliers(x)
        rows = white_rows(x, white.whitening)
        return cls(x, white, standardise(rows, subjects, shape=True, tol=tol, max_iter=max_iter))

    def signs(self) -> Sample:
        rows = spatial_signs(self.fitted.residuals)
        return Sample(rows.T, self.x.edges, np.zeros(len(rows)))

    def start_from(self, init: ArrayLike | None) -> Array | None:
        return start_after(self.fitted.transform, self.white, init)

    def solution(
        self, rotation: Rotation, details: Mapping[str, Any], ties: Callable[[Sample], Array] | None
    ) -> Solution:
        """From filters of the standardised series; adds the robust location and scales."""
        fitted, whitening = self.fitted, self.white.whitening
        filters = rotation.filters @ fitted.transform
        units = rotation.filters / np.linalg.norm(filters, axis=1, keepdims=True)
        sizes = np.abs(units[(-rotation.strengths).argsort(kind="stable")] @ fitted.residuals)
        locations = self.x.mean + fitted.locations @ whitening.inverse.T
        robust = {
            "robust_location": locations[0] if len(locations) == 1 else locations,
            "robust_scales": np.median(sizes, axis=1, overwrite_input=True) / _NORMAL_MAD,
        }
        converged = rotation.converged and fitted.converged
        both = Rotation(filters, rotation.strengths, converged, max(rotation.n_iter, fitted.n_iter))
        return Solution(whitening, both, details={**details, **robust}, tie_test=ties)
