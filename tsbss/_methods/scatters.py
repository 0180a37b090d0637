"""Several scatter matrices of one series, ready for joint diagonalisation."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import Missing
from tsbss._numerics.arrays import Array

Scatter = Callable[[Array], ArrayLike]


def scatter_matrices(
    x: Data, /, scatters: Sequence[Scatter], *, shape: bool = True, missing: Missing = "raise"
) -> Array:
    """Apply several scatter functions to the same data, and stack their matrices, K x p x p.

    Independent symmetric sources have diagonal scatter matrices. So `joint_diagonalize` separates
    them from this stack, if for any two sources the ratio of their scatters differs between the
    matrices.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
    scatters : sequence of functions
        Each takes the complete rows, as a T x p array, and returns a p x p matrix.
    shape : bool
        Whether to scale each matrix to determinant 1, so that none outweighs the others.
    missing : {"raise", "skip"}
        As for `sobi`.

    References
    ----------
    Agrees with `multscatter` in R's JADE.

    Examples
    --------
    >>> import numpy as np
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("laplace")], n=20_000, rng=1)
    >>> scatters = [lambda x: np.cov(x.T), lambda x: tsbss.hettmansperger_randles(x).shape]
    >>> stack = tsbss.scatter_matrices(sample.x, scatters)
    >>> found = tsbss.joint_diagonalize(stack, method="pham")
    >>> tsbss.md_index(found.filters, sample.mixing) < 0.1
    True
    """
    if not (isinstance(scatters, Sequence) and scatters and all(map(callable, scatters))):
        raise TypeError(
            "scatters must be a list of one or more functions, such as [lambda x: np.cov(x.T)]; "
            f"got {scatters!r}."
        )
    sample, _ = read_sample(x, missing)
    stack = np.empty((len(scatters), sample.p, sample.p))
    for number, scatter in enumerate(scatters):
        matrix = np.asarray(scatter(sample.values + sample.mean), dtype=float)
        if matrix.shape != stack.shape[1:] or not np.isfinite(matrix).all():
            raise ValueError(
                f"scatters must return finite {sample.p} x {sample.p} matrices, but function "
                f"{number} did not; its shape is {matrix.shape}. The channels are the columns."
            )
        stack[number] = matrix
    return _unit_determinants(stack) if shape else stack


def _unit_determinants(stack: Array) -> Array:
    variances = stack.diagonal(axis1=1, axis2=2)
    # As correlations, so that units do not look like singularity.
    roots = np.sqrt(np.where(variances > 0, variances, 1))
    values = np.linalg.eigvalsh(stack / roots[:, None] / roots[:, :, None])
    for number, own in enumerate(values.tolist()):
        if own[0] <= 1e-14 * abs(own[-1]):
            raise ValueError(
                f"shape=True needs positive definite matrices, but that of function {number} is "
                "singular or indefinite. Leave out the redundant channels, or pass shape=False."
            )
    return stack / np.exp(np.log(values * variances).sum(axis=1) / stack.shape[1])[:, None, None]
