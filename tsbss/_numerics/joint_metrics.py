"""How far a separation of several data sets into subspaces is from the truth."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.metrics import as_matrix, mean_interference

Matrices: TypeAlias = Sequence[ArrayLike] | Mapping[Any, ArrayLike] | Array
Structure: TypeAlias = Sequence[int | Sequence[int]] | Indices
"""For each subspace, the number of its sources in each data set, or one number for all sets."""


def subspace_sizes(subspaces: Structure, n_sets: int, name: str = "subspaces") -> Indices:
    """The structure as a table, subspaces by data sets."""
    rule = (
        f"{name} must list, for each subspace, how many sources it has in each of the {n_sets} "
        "data sets, or one number for all of them"
        if n_sets > 1
        else f"{name} must list the number of sources in each subspace, such as [2, 2, 1]"
    )
    if not isinstance(subspaces, list | tuple | np.ndarray) or not len(subspaces):
        raise TypeError(f"{rule}; got {subspaces!r}.")
    sizes = np.empty((len(subspaces), n_sets), dtype=int)
    for k, entry in enumerate(subspaces):
        row = np.asarray(entry)
        fits = row.dtype.kind in "iu" and row.shape in ((), (n_sets,))
        if not fits or row.min() < 0 or not row.any():
            raise ValueError(f"{rule}; entry {k} is {entry!r}.")
        sizes[k] = row
    return sizes


def memberships(sizes: Indices) -> list[Indices]:
    """For each data set, the subspace of each source, if they come subspace by subspace."""
    return [np.repeat(np.arange(len(sizes)), column) for column in sizes.T]


def joint_isi(
    unmixings: Matrices,
    mixings: Matrices,
    *,
    subspaces: Structure | None = None,
    true_subspaces: Structure | None = None,
) -> float:
    """The joint inter-symbol interference: 0 for a perfect separation, and at most 1.

    H[i, j] sums |W A| over all data sets, over the rows of estimated subspace i and the columns of
    true subspace j. Each row and each column of H is divided by its largest entry, and the result
    is the mean of the other entries: Amari's error of H. So it is small only if every set is
    separated and all sets put their sources in the same order. It depends on scale, and is meant
    for true and estimated sources of variance 1. If H is not square, only its rows count.

    Parameters
    ----------
    unmixings, mixings : list or dict of arrays
        The estimate W and the true A of each data set.
    subspaces : list, optional
        How the rows of the estimates group, in order, written as for `misa`. By default row j of
        every set makes up subspace j.
    true_subspaces : list, optional
        The same for the columns of the mixing matrices; by default `subspaces`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> same, swapped = np.eye(2), np.eye(2)[::-1]
    >>> tsbss.joint_isi([swapped, swapped], [same, same])
    0.0
    >>> tsbss.joint_isi([same, swapped], [same, same])
    1.0
    """
    if isinstance(unmixings, Mapping) and isinstance(mixings, Mapping):
        if unmixings.keys() != mixings.keys():
            raise ValueError(f"mixings must name the sets {list(unmixings)}; got {list(mixings)}.")
        mixings = {name: mixings[name] for name in unmixings}
    ws, mixers = _matrices("unmixings", unmixings), _matrices("mixings", mixings)
    if [w.shape[1] for w in ws] != [len(a) for a in mixers]:
        raise ValueError(
            "mixings must have a matrix for each data set, with a row for each of its channels "
            f"({[w.shape[1] for w in ws]}); got shapes {[a.shape for a in mixers]}."
        )
    rows = _grouping("subspaces", subspaces, [len(w) for w in ws])
    truth = subspaces if true_subspaces is None else true_subspaces
    columns = _grouping("true_subspaces", truth, [a.shape[1] for a in mixers])
    parts = zip(rows, ws, mixers, columns, strict=True)
    total = np.sum([r.T @ np.abs(w @ a) @ c for r, w, a, c in parts], axis=0)
    axes = (0, 1) if len(total) == total.shape[1] else (1,)
    if total.shape[1] < 2:
        raise ValueError("mixings must hold two or more subspaces; got one.")
    if not all(total.any(axis).all() for axis in axes):
        raise ValueError("unmixings @ mixings is all zeros in a subspace; both need full rank.")
    return mean_interference(total, axes)


def _matrices(name: str, given: Matrices) -> list[Array]:
    if not isinstance(given, Mapping | list | tuple | np.ndarray) or not len(given):
        raise TypeError(f"{name} must be a list of matrices, one for each data set; got {given!r}.")
    items = given.values() if isinstance(given, Mapping) else given
    return [as_matrix(f"Each of {name}", item) for item in items]


def _grouping(name: str, subspaces: Structure | None, widths: list[int]) -> list[Array]:
    """For each set, a matrix of sources by subspaces that marks the members."""
    if subspaces is None:
        return [np.eye(width, max(widths)) for width in widths]
    sizes = subspace_sizes(subspaces, len(widths), name)
    if sizes.sum(axis=0).tolist() != widths:
        raise ValueError(
            f"{name} gives the data sets {sizes.sum(axis=0).tolist()} sources, but the matrices "
            f"have {widths}."
        )
    return [np.eye(len(sizes))[members] for members in memberships(sizes)]
