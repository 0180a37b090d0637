"""The one model behind MISA, IVA, ISA and JISA: what it can determine, and its fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.options import check_choice, check_number, check_stopping
from tsbss._core.sample import White
from tsbss._core.sets import Sets, naming, per_set
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.joint_metrics import memberships
from tsbss._numerics.kotz import Kotz, Partition
from tsbss._numerics.oblique import unit_rows
from tsbss._numerics.subspace_search import likeliest_subspaces
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import Whitening
from tsbss._results.multiset import MultiFit
from tsbss._results.multiset_assembly import assemble_sets
from tsbss._results.registry import Method

Statistics: TypeAlias = Literal["second", "higher", "both"]
Shape: TypeAlias = float | Literal["auto"]

_COLLINEAR = 1e-10


@dataclass(frozen=True)
class Model:
    """How the sources group, and what ties a group together."""

    sizes: Indices | None
    """Subspaces by data sets; None for one source of each set."""
    statistics: Statistics
    shape: Shape

    def __post_init__(self) -> None:
        check_choice("statistics", self.statistics, ("second", "higher", "both"))
        if self.shape != "auto":
            check_number('shape, unless "auto",', self.shape, 0.25, 4, closed=True)
            if self.statistics == "second":
                raise ValueError('shape does not apply to statistics="second"; leave it out.')

    def structure(self, sets: Sets, ranks: list[int]) -> Indices:
        if self.sizes is None:
            return (np.arange(max(ranks))[:, None] < ranks).astype(int)
        for name, rank, count in zip(sets.names, ranks, self.sizes.sum(axis=0), strict=True):
            if count != rank:
                more = " Or reduce it with pca_components, or add a subspace for the rest."
                raise ValueError(
                    f"subspaces gives data set {name!r} {count} sources, but it has rank {rank}. "
                    f"Make its sizes add up to {rank}.{more * int(0 < count < rank)}"
                )
        by_correlation = self.statistics == "second" or self.shape == 1
        if by_correlation and (reason := _undetermined(self.sizes)):
            raise ValueError(
                f"Correlations alone cannot determine these subspaces: {reason}. Use misa with "
                'statistics="both", and a shape other than 1.'
            )
        return self.sizes

    def density(self, partition: Partition, covariance: Array, white: Array) -> Kotz:
        if self.statistics == "second":
            return Kotz(partition, covariance)
        correlated = self.statistics == "both"
        if self.shape == "auto":
            return Kotz(partition, covariance, white, correlated).adaptive()
        return Kotz(partition, covariance, white, correlated, self.shape)


def fit_subspaces(
    method: Method,
    sets: Sets,
    model: Model,
    init: Sequence[ArrayLike] | None,
    tol: float,
    max_iter: int,
    **own: Any,
) -> MultiFit:
    """The likeliest subspaces. `own` holds the method's other options, for the record."""
    options = own | ({} if model.sizes is None else {"subspaces": model.sizes.tolist()})
    options |= check_stopping(tol, max_iter)
    with own_threads():
        whitenings = sets.whitenings()
        ranks = [len(whitening.matrix) for whitening in whitenings]
        require_memory(40 * sum(ranks) ** 2, f"{sum(ranks):,} sources", "Lower pca_components.")
        assignment = memberships(model.structure(sets, ranks))
        partition = Partition(np.repeat(range(len(ranks)), ranks), np.concatenate(assignment))
        white = sets.stacked([whitening.matrix for whitening in whitenings])
        covariance = white @ white.T / (white.shape[1] - 1)
        if model.statistics != "higher":
            _refuse_shared_series(sets, partition, covariance)
        density = model.density(partition, covariance, white)
        start = None if init is None else _start(init, sets, whitenings, partition)
        found = likeliest_subspaces(density, white, start, tol=tol, max_iter=max_iter)
        density = density.adapted(found.filters)
        n_effective = _effective_rows(found.filters, white, partition)
        curvatures = np.maximum(density.least_curvatures(found.filters) * n_effective, 1)
        return assemble_sets(
            method,
            options,
            sets,
            whitenings,
            [found.filters[span, span] for span in partition.spans],
            found.strengths,
            assignment=assignment,
            converged=found.converged,
            n_iter=found.n_iter,
            details={name: value for name, value in own.items() if value != "auto"},
            by_subspace={"shapes": density.shape_by_subspace, "leakage": curvatures**-0.5},
        )


def _effective_rows(filters: Array, white: Array, partition: Partition) -> Array:
    """For each pair of subspaces, by Bartlett's formula for the correlation of two AR(1) series."""
    n, own = white.shape[1], np.empty(len(white))
    for span in partition.spans:
        rows, unit = white[span], unit_rows(filters[span, span])
        own[span] = np.vecdot(unit @ (rows[:, 1:] @ rows[:, :-1].T), unit) / (n - 1)
    persistence = np.bincount(partition.subspaces, own) / partition.sizes
    products = np.maximum(np.outer(persistence, persistence), 0)
    return n * (1 - products) / (1 + products)


def _undetermined(sizes: Indices) -> str:
    """Why Gaussian subspaces of these sizes could be mixed at no cost, if their sizes show it."""
    reach = np.count_nonzero(sizes, axis=1)
    if sizes.shape[1] == 1 < len(sizes):
        return "within one data set, any rotation leaves the sources uncorrelated"
    spare = 2 * sizes > sizes.sum(axis=1, keepdims=True)  # more sources than they have partners
    if ((spare.sum(axis=0) > 1) & spare[reach > 1].any(axis=0)).any():
        return "two of them have sources in one set that correlate with no other set"
    for own in sizes[(reach == 2) & ((sizes > 1).sum(axis=1) == 2)]:
        if ((sizes > 0) == (own > 0)).all(axis=1).sum() > 1:
            return "between two data sets, sources fall into pairs that can be grouped in any way"
    return ""


def _refuse_shared_series(sets: Sets, partition: Partition, covariance: Array) -> None:
    """A series that other sets determine exactly would make the likelihood infinite."""
    n, p = sets.samples[0].n, len(covariance)
    if n <= p:
        raise ValueError(
            f"The data sets have {p} sources in all but {n} rows, so some would correlate "
            "perfectly by chance. Reduce the sets with pca_components."
        )
    values, vectors = np.linalg.eigh(covariance)
    if values[0] < _COLLINEAR:
        involved = np.unique(partition.sets[np.abs(vectors[:, 0]) > 1e-3])
        raise ValueError(
            f"Data sets {[sets.names[m] for m in involved]} are exactly linearly related, as when "
            "they share a channel, so the likelihood has no maximum. Drop the repeated channel or "
            'set, or use statistics="higher" (in iva, density="laplace").'
        )


def _start(init: Any, sets: Sets, whitenings: list[Whitening], partition: Partition) -> Array:
    start, given = np.eye(len(partition.sets)), per_set("init", init, sets.names)
    for m, span in enumerate(partition.spans):
        with naming(sets.names[m]):
            if (rotation := White(whitenings[m], np.empty(0)).start_from(given[m])) is None:
                raise ValueError("init must have an unmixing matrix for every data set.")
        start[span, span] = rotation
    return start
