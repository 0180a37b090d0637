"""An autoregression for each source, to take its persistence out and to put it back."""

from typing import NamedTuple

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.spectra import autoregressions, rational_spectra, usual_order


class Autoregressions(NamedTuple):
    polynomials: Array
    """A row of (1, -φ_1, -φ_2, ...) for each source."""
    orders: Indices

    @classmethod
    def fit(cls, sources: Sample, reach: int = 0) -> "Autoregressions":
        """By Yule-Walker and AIC, among the orders up to 10 log10 T, or up to `reach` if more."""
        longest = min(max(reach, usual_order(sources.n)), sources.longest // 4)
        rho = sources.own_autocovariances(np.arange(longest + 1))
        return cls(*autoregressions(rho, sources.n))

    @property
    def order(self) -> int:
        return int(self.orders.max())

    def spectra(self, at_least: int, at_most: int) -> Array:
        return rational_spectra(self.polynomials, self.polynomials[:, :1], at_least, at_most)

    def residuals(self, sources: Sample) -> Sample:
        """Centred, without the first `order` points of each segment, whose past is unknown."""
        rows = np.empty((sources.p, sources.n))
        for row, source, polynomial in zip(rows, sources.values.T, self._trimmed(), strict=True):
            row[:] = np.convolve(source, polynomial)[: sources.n]
        age = np.arange(sources.n) - sources.edges[:-1].repeat(np.diff(sources.edges))
        return Sample.centring(rows.compress(age >= self.order, axis=1).T)

    def driven_by(self, shocks: Array) -> Array:
        """The series that T x p shocks produce, starting from rest."""
        from scipy.signal import lfilter

        pairs = zip(self._trimmed(), shocks.T, strict=True)
        return np.array([lfilter([1.0], polynomial, row) for polynomial, row in pairs]).T

    def impulse_responses(self, length: int) -> Array:
        """`length` x p moving-average weights, whose squares sum to 1."""
        responses = self.driven_by(np.eye(length, 1).repeat(len(self.orders), axis=1))
        return responses / np.linalg.norm(responses, axis=0)

    def _trimmed(self) -> list[Array]:
        # SciPy takes a slower path for a polynomial of one term, hence at least two.
        pairs = zip(self.polynomials, self.orders, strict=True)
        return [polynomial[: max(order, 1) + 1] for polynomial, order in pairs]
