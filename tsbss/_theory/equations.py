"""What a method must say about itself to get standard errors."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from tsbss._core.sample import Sample
from tsbss._numerics import moments, products
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices
from tsbss._theory.errors import RelativeError
from tsbss.simulate import IID


class Theory(Protocol):
    """A method's estimating equations, linearised at the fitted sources.

    The sources arrive at full rank, in decreasing order of the method's criterion.
    """

    def block_influence(self, sources: Sample, cuts: Indices) -> Array:
        """What the time points between consecutive `cuts` add to the relative error E.

        Blocks x p x p. To first order E is the sum over all blocks, up to a constant.
        """

    def tie_pvalues(self, sources: Sample) -> Array:
        """For each pair, the p-value for the claim that the method cannot tell the two apart."""


@runtime_checkable
class IIDTheory(Protocol):
    """The closed forms of a theory, for independent sources that are independent over time."""

    def iid_error(self, sources: Sample) -> RelativeError:
        """The covariance of E, from the moments of the fitted sources."""

    def iid_limit(self, sources: Sequence[IID]) -> RelativeError:
        """The limit of the covariance of √T E. Sources that give it none are refused."""


def orthogonal_influence(sources: Sample, cuts: Indices, equations: Array, slopes: Array) -> Array:
    """`block_influence` for any method that whitens and then solves T_ij = 0 for each pair.

    `equations` holds what each block adds to the antisymmetric matrix T, and is overwritten.
    `slopes[i, j]` is the derivative of T_ij when a little of source j is added to source i. For
    independent sources nothing else moves T_ij but adding i to j, and whitening ties the two:

        T_ij + slopes_ij E_ij - slopes_ji E_ji = 0,   E_ij + E_ji = -(S_0)_ij
    """
    rows = moments.by_channel(sources.values)
    covariance = products.block_sums(rows, sources.edges, LAG_ZERO, cuts)[:, 0] / (sources.n - 1)
    curvature = slopes + slopes.T
    equations += slopes.T * covariance
    equations /= -np.where(curvature == 0, np.inf, curvature)
    own = np.arange(sources.p)
    equations[:, own, own] = -covariance[:, own, own] / 2
    return equations
