"""Independent subspaces of one or more data sets: MISA, and its cases IVA, ISA and JISA.

They are one model under three choices: how many data sets, how their sources group, and which
statistics count. Each public function makes those choices and calls `_fit`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.inputs import Data
from tsbss._core.options import (
    MAX_ITER,
    TOL,
    Missing,
    check_choice,
    check_number,
    check_stopping,
)
from tsbss._core.sample import White
from tsbss._core.sets import DataSets, PerSet, Sets, naming, per_set, read_sets
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.joint_metrics import Structure, memberships, subspace_sizes
from tsbss._numerics.kotz import Kotz, Partition
from tsbss._numerics.subspace_search import likeliest_subspaces
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import Whitening
from tsbss._results.multiset import MultiFit
from tsbss._results.multiset_assembly import assemble_sets
from tsbss._results.registry import Statistic, register

Statistics: TypeAlias = Literal["second", "higher", "both"]
Shape: TypeAlias = float | Literal["auto"]

_BOTH: tuple[Statistic, ...] = ("dependence between sets", "non-Gaussianity")
_DENSITIES: dict[str, Statistics] = {"gaussian": "second", "laplace": "higher", "kotz": "both"}
_COLLINEAR = 1e-10


@register(
    "MISA",
    uses=_BOTH,
    answer="multi-set",
    problem="MDM",
    assumes="independent subspaces of known sizes, within and across sets",
)
def misa(
    datasets: DataSets,
    subspaces: Structure,
    *,
    statistics: Statistics = "both",
    shape: Shape = "auto",
    pca_components: PerSet = None,
    missing: Missing = "raise",
    init: Sequence[ArrayLike] | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> MultiFit:
    """Multidataset independent subspace analysis: independent groups of sources, across data sets.

    Each data set mixes its own sources. A subspace z holds sources of one or more sets, is
    independent of the other subspaces, and has the Kotz density ∝ exp(-λ (z' Σ⁻¹ z)^shape). The
    likelihood is maximised from up to two starts, and sources are exchanged between subspaces
    while that raises it. The order of time plays no part.

    The sources that one set gives to one subspace are determined only as a space, and come out
    uncorrelated. A subspace's strength is the entropy of independent standard normal sources less
    its own; for a Gaussian subspace, -½ log det of its correlation matrix.

    Parameters
    ----------
    datasets : list or dict of arrays or DataFrames
        Time in the rows, which must pair across the sets. Their widths may differ.
    subspaces : list
        For each subspace, how many sources it has in each set, or one number for all sets.
        `[(1, 1), (2, 1), (0, 1)]` takes three sources from each of two sets.
    statistics : {"both", "second", "higher"}
        What ties a subspace together. "second" is correlation alone: the shape is 1. "higher" is
        a shared magnitude alone: Σ is a multiple of the identity. With "both", Σ is the covariance.
    shape : "auto" or float
        From 0.25 to 4: 0.5 is Laplace, 1 is Gaussian, and above 1 is flatter. "auto" matches each
        subspace's ratio of mean to root mean square radius. Below 1, 0.01 is added to z' Σ⁻¹ z.
    pca_components : int, or a list or dict with one for each set, optional
        First reduce each set to this many principal components, which depend on the units.
    missing : {"raise", "skip"}
        Whether an incomplete row is an error, or a gap in every set.
    init : list of arrays, optional
        Unmixing matrices to start from. The default starts do not depend on the mixing.
    tol : float
    max_iter : int
        As for `infomax`; they govern the last climb.

    References
    ----------
    After section III-A4 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks; what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> subspaces = [(1, 1, 1), (2, 1, 0), (0, 2, 2)]
    >>> sample = tsbss.simulate.multiset_mixture(subspaces, n=5000, rng=1)
    >>> tsbss.misa(sample.x, subspaces).joint_isi(sample.mixing) < 0.05
    True
    """
    sets = read_sets(datasets, missing, pca_components=pca_components, min_sets=1)
    model = _Model(subspace_sizes(subspaces, len(sets.names)), statistics, shape)
    return _fit(misa, sets, model, init, tol, max_iter, statistics=statistics, shape=shape)


@register(
    "IVA",
    uses=_BOTH,
    answer="multi-set",
    problem="MDU",
    assumes="each source depends only on its counterparts in the other sets",
)
def iva(
    datasets: DataSets,
    *,
    density: Literal["kotz", "gaussian", "laplace"] = "kotz",
    shape: Shape = "auto",
    pca_components: PerSet = None,
    missing: Missing = "raise",
    init: Sequence[ArrayLike] | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> MultiFit:
    """Independent vector analysis: `misa` where each subspace has one source of every data set.

    If the sets differ in rank, the last subspaces lack the narrower sets.

    Parameters
    ----------
    density : {"kotz", "gaussian", "laplace"}
        "gaussian" is IVA-G, the quickest: it uses only correlations between sets, which must differ
        from one subspace to another. On two sets it is canonical correlation analysis. "laplace" is
        IVA-L, which uses only shared magnitudes, and needs peaked sources. "kotz" uses both.
    shape : "auto" or float
        For "kotz", as in `misa`. 0.5 gives the Laplace density with correlation, IVA-L-SOS.
    datasets, pca_components, missing, init, tol, max_iter
        As for `misa`.

    References
    ----------
    Equations (6) to (8) of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks.

    Examples
    --------
    >>> import tsbss
    >>> sample = tsbss.simulate.multiset_mixture([(1, 1, 1)] * 4, n=5000, rng=1)
    >>> tsbss.iva(sample.x).joint_isi(sample.mixing) < 0.05
    True
    """
    statistics = _DENSITIES[check_choice("density", density, _DENSITIES)]
    if density != "kotz" and shape != "auto":
        raise ValueError(f'shape belongs to density="kotz"; got it with density={density!r}.')
    sets = read_sets(datasets, missing, pca_components=pca_components)
    model = _Model(None, statistics, 0.5 if density == "laplace" else shape)
    return _fit(iva, sets, model, init, tol, max_iter, density=density, shape=shape)


@register(
    "ISA",
    uses=("non-Gaussianity",),
    answer="multi-set",
    problem="SDM",
    assumes="independent subspaces of known sizes, at most one Gaussian",
)
def isa(
    x: Data,
    subspaces: Sequence[int],
    *,
    shape: Shape = "auto",
    pca_components: int | None = None,
    missing: Missing = "raise",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> MultiFit:
    """Independent subspace analysis: `misa` of one data set, whose ordinary fit is `fit[0]`.

    At most one subspace may be Gaussian. If their sizes are not known, see `Fit.subspaces`.

    Parameters
    ----------
    x : array, DataFrame, or a list of segments
    subspaces : list of int
        The number of sources in each subspace.
    shape, pca_components, missing, init, tol, max_iter
        As for `misa`.

    References
    ----------
    Section III-A3 of Silva et al. (2016), Blind source separation for unimodal and multimodal brain
    networks.

    Examples
    --------
    >>> import tsbss
    >>> sample = tsbss.simulate.multiset_mixture([3, 2, 1], n=5000, rng=1)
    >>> tsbss.isa(sample.x[0], [3, 2, 1]).joint_isi(sample.mixing) < 0.05
    True
    """
    sets = read_sets([x], missing, pca_components=pca_components, min_sets=1, min_channels=2)
    model = _Model(subspace_sizes(subspaces, 1), "both", shape)
    return _fit(isa, sets, model, None if init is None else [init], tol, max_iter, shape=shape)


@register(
    "JISA",
    uses=("dependence between sets",),
    answer="multi-set",
    problem="MDM",
    assumes="uncorrelated subspaces of known sizes, correlated across sets",
)
def jisa(
    datasets: DataSets,
    subspaces: Structure,
    *,
    pca_components: PerSet = None,
    missing: Missing = "raise",
    init: Sequence[ArrayLike] | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> MultiFit:
    """Joint independent subspace analysis: `misa` by correlations alone.

    Subspaces with several sources in each set need three or more sets. A structure that
    correlations plainly cannot determine is refused. With such subspaces the search can end at a
    local maximum, which shows as correlation between subspaces in `fit.dependence()`.

    Parameters
    ----------
    datasets : list or dict of arrays or DataFrames
        Time in the rows, which must pair across the sets. Their widths may differ.
    subspaces : list
        For each subspace, how many sources it has in each set, or one number for all sets.
    pca_components, missing, init, tol, max_iter
        As for `misa`.

    References
    ----------
    Section III-A4 of Silva et al. (2016), Blind source separation for unimodal and multimodal brain
    networks.

    Examples
    --------
    >>> import tsbss
    >>> sample = tsbss.simulate.multiset_mixture([(2, 2, 2), (1, 1, 1)], n=5000, shape=1, rng=1)
    >>> tsbss.jisa(sample.x, [2, 1]).joint_isi(sample.mixing) < 0.05
    True
    """
    sets = read_sets(datasets, missing, pca_components=pca_components)
    model = _Model(subspace_sizes(subspaces, len(sets.names)), "second", "auto")
    return _fit(jisa, sets, model, init, tol, max_iter)


@dataclass(frozen=True)
class _Model:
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


def _fit(
    function: Callable[..., MultiFit],
    sets: Sets,
    model: _Model,
    init: Sequence[ArrayLike] | None,
    tol: float,
    max_iter: int,
    **own: Any,
) -> MultiFit:
    options = own | ({} if model.sizes is None else {"subspaces": model.sizes.tolist()})
    options |= {
        **check_stopping(tol, max_iter),
    }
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
        curvatures = np.maximum(density.least_curvatures(found.filters) * white.shape[1], 1)
        return assemble_sets(
            vars(function)["estimator"],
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
