"""Partial least squares from second moments alone, at a cost that does not depend on T.

Each set is given as its white series z and a p x r matrix L, with channels L z. `cross` is the
correlation of the two white series. The results are filters of those series, first found first,
scaled so that the weights on the (deflated) channels have length 1.
"""

import numpy as np

from tsbss._numerics.arrays import Array, triangular_factor
from tsbss._numerics.diagonalization import complement_of


def pls_filters(cross: Array, loadings: list[Array], k: int, method: str) -> list[Array]:
    """Of each set, by the method "svd", "mode_a" or "regression"."""
    # Rotating a set's channels changes no score, and this leaves no more of them than its rank.
    left, right = (m if len(m) == m.shape[1] else triangular_factor(m) for m in loadings)
    if method == "svd":
        found = np.linalg.svd(left.dot(cross).dot(right.T), full_matrices=False)
        return [found.U.T[:k].dot(left), found.Vh[:k].dot(right)]
    return _deflated(cross, [left, right], k, n_deflated=2 if method == "mode_a" else 1)


def _deflated(cross: Array, loadings: list[Array], k: int, n_deflated: int) -> list[Array]:
    """Regress the first set, or both, on each score in turn.

    scikit-learn's regression only iterates toward these singular vectors, and its mode A divides by
    zero once no covariance is left. Here each step stays within what remains of a set.
    """
    rests = [np.eye(r) for r in cross.shape]  # the white series that remain
    filters = [np.empty((k, r)) for r in cross.shape]
    for i in range(k):
        left, right = (matrix @ rest for matrix, rest in zip(loadings, rests, strict=True))
        found = np.linalg.svd(left @ cross @ right.T, full_matrices=False)
        for m, weights in enumerate([found.U[:, 0], found.Vh[0]]):
            direction = weights @ loadings[m]
            filters[m][i] = direction @ rests[m]
            if m < n_deflated:
                complement = complement_of(direction / np.linalg.norm(direction))
                loadings[m] = triangular_factor(loadings[m] @ complement.T)
                rests[m] = complement @ rests[m]
    return filters
