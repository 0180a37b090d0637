"""Which components the data cannot tell apart."""

import numpy as np

from tsbss._numerics.arrays import Array, Indices

LEVEL = 0.05


def level_per_pair(level: float, p: int) -> float:
    """The level is shared among all pairs, so that a claim about any of them can be relied on."""
    return level / max(1, p * (p - 1) // 2)


def tied_pairs(pvalues: Array) -> Array:
    return pvalues >= level_per_pair(LEVEL, len(pvalues))


def tied_groups(pvalues: Array) -> list[Indices]:
    """The groups of two or more components that ties connect."""
    from scipy.sparse.csgraph import connected_components

    n_groups, membership = connected_components(tied_pairs(pvalues), directed=False)
    groups = (np.flatnonzero(membership == group) for group in range(n_groups))
    return [group for group in groups if len(group) > 1]
