"""The most correlated sources of two or more data sets: CCA and multiset CCA."""

from itertools import accumulate, combinations, pairwise
from typing import Literal

import numpy as np

from tsbss._core.errors import require_memory
from tsbss._core.inputs import Data
from tsbss._core.options import TOL, Missing, check_choice, check_integer, check_stopping
from tsbss._core.sets import DataSets, PerSet, Sets, named_pair, read_sets
from tsbss._numerics.arrays import Array
from tsbss._numerics.multiset_correlation import multiset_variates
from tsbss._numerics.whitening import Whitening
from tsbss._results.canonical import CanonicalFit
from tsbss._results.multiset import MultiFit
from tsbss._results.multiset_assembly import assemble_sets
from tsbss._results.registry import REGISTRY, register


@register(
    "CCA",
    uses=("dependence between sets",),
    answer="multi-set",
    problem="MDU",
    assumes="two sets whose sources pair up with different correlations",
    inference=("dimension",),
)
def cca(
    x: Data | DataSets,
    y: Data | None = None,
    /,
    *,
    n_components: int | None = None,
    pca_components: PerSet = None,
    missing: Missing = "raise",
) -> CanonicalFit:
    """Canonical correlation analysis: the most correlated pairs of sources of two data sets.

    The model is x_t = mean + A u_t and y_t = mean + B v_t, where u_i is correlated with v_i and
    with no other source. Pairs whose correlations differ are separated by the singular vectors of
    the whitened sets' cross-covariance. There are as many pairs as the narrower set has dimensions.
    `estimate_dimension` and `dimension_test` say how many correlations are not zero.

    Parameters
    ----------
    x, y : array, DataFrame, or a list of them
        Time in the rows, which pair, and any number of channels. A list holds segments. Without y,
        x is a list or a dict of the two data sets.
    n_components : int, optional
        Keep this many of the strongest pairs.
    pca_components : int, or one for each set, optional
        First reduce a set to this many principal components, which depend on the units.
    missing : {"raise", "skip"}
        Whether a missing or infinite value is an error, or takes that row out of every set.

    References
    ----------
    Section III-A2 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks. The correlations and variates agree with statsmodels' `CanCorr`.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> x, y = np.random.default_rng(1).standard_normal((2, 2000, 3))
    >>> fit = tsbss.cca(x, y + x[:, [0]] * [1, 0, 0])
    >>> fit.correlations.round(1), fit.estimate_dimension().q
    (array([0.7, 0. , 0. ]), 1)
    """
    sets = read_sets(named_pair("cca", x, y), missing, pca_components=pca_components)
    whitenings, widths, k = _whitened(sets, n_components)
    left, correlations, right = np.linalg.svd(sets.correlations(whitenings, 0, 1))
    correlations = np.minimum(correlations, 1)
    return assemble_sets(
        REGISTRY["cca"],
        {},
        sets,
        whitenings,
        [left.T, right],
        _padded(correlations, widths),
        n_components=k,
        signs="given",
        kind=CanonicalFit,
        _correlations=correlations,
    )


@register(
    "mCCA",
    uses=("dependence between sets",),
    answer="multi-set",
    problem="MDU",
    assumes="each source correlates only with its counterparts in the other sets",
)
def mcca(
    datasets: DataSets,
    /,
    *,
    criterion: Literal["ssqcor", "genvar"] = "ssqcor",
    tol: float = TOL,
    max_iter: int = 10_000,
    n_components: int | None = None,
    pca_components: PerSet = None,
    missing: Missing = "raise",
) -> MultiFit:
    """Multiset CCA: groups of one source from each data set, as correlated as possible.

    The model is x_m = mean + A_m s_m in each set m, where source i of one set is correlated only
    with source i of the others. Groups are found one at a time, each from the best of several
    starts, and each source is uncorrelated with the earlier ones of its set. There are as many
    groups as the narrowest set has dimensions. For two sets, both criteria give `cca`.

    Parameters
    ----------
    datasets : list or dict of data sets
        Each has time in its rows, which pair, and any number of channels.
    criterion : {"ssqcor", "genvar"}
        With R a group's correlation matrix, its strength is the mean square of R off the diagonal,
        or -log(det R) / 2. The latter is the criterion of `iva` with the Gaussian density.
    tol, max_iter
        The turn in radians at which a group's iteration stops, and its most iterations.
    n_components, pca_components, missing
        As for `cca`.

    References
    ----------
    Equations 4 and 5 of Silva et al. (2016), Blind source separation for unimodal and
    multimodal brain networks.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> shared, mixings = rng.normal(0, [3, 1], (5000, 2)), rng.standard_normal((4, 2, 2))
    >>> fit = tsbss.mcca([(shared + rng.standard_normal((5000, 2))) @ a.T for a in mixings])
    >>> fit.joint_isi(list(mixings)) < 0.05
    True
    """
    genvar = check_choice("criterion", criterion, ("ssqcor", "genvar")) == "genvar"
    options = {"criterion": criterion, **check_stopping(tol, max_iter)}
    sets = read_sets(datasets, missing, pca_components=pca_components)
    whitenings, widths, k = _whitened(sets, n_components)
    joint = _joint(sets, whitenings, widths)
    if genvar and np.linalg.eigvalsh(joint)[0] < 1e-8:
        raise ValueError(
            'criterion="genvar" has no optimum here, because a combination of one set\'s channels '
            "can be computed from the other sets. Drop any channel that they share, reduce them "
            'with pca_components, or use "ssqcor".'
        )
    found = multiset_variates(joint, np.array(widths), genvar=genvar, tol=tol, max_iter=max_iter)
    return assemble_sets(
        REGISTRY["mcca"],
        options,
        sets,
        whitenings,
        found.filters,
        _padded(found.strengths, widths),
        n_components=k,
        converged=found.converged,
        n_iter=found.n_iter,
        details={"criterion": criterion},
    )


def _whitened(sets: Sets, n_components: int | None) -> tuple[list[Whitening], list[int], int]:
    """The whitenings, the sets' ranks, and the number of groups to show."""
    whitenings, n = sets.whitenings(), sets.samples[0].n
    widths = [len(whitening.matrix) for whitening in whitenings]
    if (widest := sum(sorted(widths)[-2:])) >= n:
        raise ValueError(
            f"Two data sets have {widest} dimensions between them but only {n} rows, so some "
            "correlation is 1 whatever the data. Reduce them with pca_components, or use pls."
        )
    most = min(widths)
    k = most if n_components is None else check_integer("n_components", n_components, 1, most)
    return whitenings, widths, k


def _padded(strengths: Array, widths: list[int]) -> Array:
    """With 0 for the sources of a wider set, which have no counterpart in the narrowest."""
    padded = np.zeros(max(widths))
    padded[: len(strengths)] = strengths
    return padded


def _joint(sets: Sets, whitenings: list[Whitening], widths: list[int]) -> Array:
    total, spans = sum(widths), [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
    require_memory(
        8 * total**2, f"The correlations of {total:,} channels", "Pass a smaller pca_components."
    )
    joint = np.eye(total)
    for i, j in combinations(range(len(widths)), 2):
        joint[spans[i], spans[j]] = sets.correlations(whitenings, i, j)
        joint[spans[j], spans[i]] = joint[spans[i], spans[j]].T
    return joint
