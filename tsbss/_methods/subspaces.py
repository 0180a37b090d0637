"""Independent subspaces of one or more data sets: MISA, and its cases IVA, ISA and JISA.

They are one model under three choices: how many data sets, how their sources group, and which
statistics count. Each public function makes those choices and calls `fit_subspaces`.
"""

from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from tsbss._core.inputs import Data
from tsbss._core.options import MAX_ITER, TOL, Missing, check_choice
from tsbss._core.sets import DataSets, PerSet, read_sets
from tsbss._methods.subspace_model import Model, Shape, Statistics, fit_subspaces
from tsbss._numerics.joint_metrics import Structure, subspace_sizes
from tsbss._results.multiset import MultiFit
from tsbss._results.registry import REGISTRY, Statistic, register

_BOTH: tuple[Statistic, ...] = ("dependence between sets", "non-Gaussianity")
_DENSITIES: dict[str, Statistics] = {"gaussian": "second", "laplace": "higher", "kotz": "both"}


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
    model = Model(subspace_sizes(subspaces, len(sets.names)), statistics, shape)
    return fit_subspaces(
        REGISTRY["misa"], sets, model, init, tol, max_iter, statistics=statistics, shape=shape
    )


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
    model = Model(None, statistics, 0.5 if density == "laplace" else shape)
    return fit_subspaces(
        REGISTRY["iva"], sets, model, init, tol, max_iter, density=density, shape=shape
    )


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
    model = Model(subspace_sizes(subspaces, 1), "both", shape)
    starts = None if init is None else [init]
    return fit_subspaces(REGISTRY["isa"], sets, model, starts, tol, max_iter, shape=shape)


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
    local maximum; a gross one shows as correlation between subspaces in `fit.dependence()`.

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
    model = Model(subspace_sizes(subspaces, len(sets.names)), "second", "auto")
    return fit_subspaces(REGISTRY["jisa"], sets, model, init, tol, max_iter)
