"""The one rule for the signs of components, which does not depend on the channels' units."""

from tsbss._numerics.arrays import Array
from tsbss._numerics.compiled import compiled
from tsbss._numerics.whitening import Whitening, right_inverse


def signed_matrices(filters: Array, whitening: Whitening) -> tuple[Array, Array]:
    """W and A from filters of the white series, with the signs of `orient`."""
    adjoint = filters.conj().T
    patterns = adjoint if _is_identity(filters.dot(adjoint)) else right_inverse(filters)
    unmixing, mixing = filters.dot(whitening.matrix), whitening.inverse.dot(patterns)
    orient(mixing, unmixing, whitening.scales)
    return unmixing, mixing


@compiled
def orient(mixing: Array, filters: Array, scales: Array) -> None:
    """Make each source positively related to the channel that it explains best, in place."""
    for j in range(mixing.shape[1]):
        best = 0 * mixing[0, j]
        for i in range(len(scales)):
            loading = mixing[i, j] / scales[i] if scales[i] > 0 else 0 * best
            # A tie, as of a channel beside its own negative, goes to the first of them.
            if abs(loading) > abs(best) * (1 + 1e-9):
                best = loading
        sign = best / abs(best) if best != 0 else best + 1
        for i in range(len(scales)):
            mixing[i, j] /= sign
            filters[j, i] *= sign


@compiled
def _is_identity(matrix: Array) -> bool:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            if not abs(matrix[i, j] - (i == j)) < 1e-14:
                return False
    return True
