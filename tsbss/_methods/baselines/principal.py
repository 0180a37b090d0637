"""Principal component analysis."""

from typing import Unpack

import numpy as np

from tsbss._core.options import (
    SharedOptions,
)
from tsbss._core.sample import Sample
from tsbss._inference.model_order import principal_axes
from tsbss._numerics.diagonalization import Rotation
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.variance import PrincipalAxes


@estimator(
    "PCA",
    uses=("variance",),
    equivariant=False,
    assumes="perpendicular mixing columns of different lengths",
    inference=("sandwich",),
)
def pca(x: Sample, /, **shared: Unpack[SharedOptions]) -> Solution:
    """Principal components: uncorrelated series along perpendicular axes, the largest first.

    They are the sources only if the columns of the mixing matrix are perpendicular and of different
    lengths, and they depend on the channels' units. The strengths are the eigenvalues of the
    covariance matrix, and a column of `mixing` is an eigenvector times the root of its eigenvalue.
    The standard errors allow for serial dependence.

    Parameters
    ----------
    {x}
    {shared}

    References
    ----------
    Pearson (1901) and Hotelling (1933). Agrees with scikit-learn's `PCA(whiten=True)`.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.pca([[2, 0], [0, 1], [-2, 0], [0, -1]]).explained_variance.round(3)
    array([0.8, 0.2])
    """
    axes, variances = principal_axes(x)
    rotation = Rotation(np.eye(len(variances)), variances, True, 0)
    return Solution(axes, rotation, PrincipalAxes(variances))
