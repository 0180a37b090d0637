"""Group and tensor ICA: subjects that share their sources."""

from typing import Any, Literal

import numpy as np

from tsbss._core.options import MAX_ITER, TOL, Missing, check_choice, check_integer, check_stopping
from tsbss._core.sets import PerSet
from tsbss._core.subjects import Reduced, Subjects, reduce_subjects
from tsbss._numerics.arrays import Array
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.guided import guided_filters
from tsbss._numerics.long_products import filtered, leading_axes, wide_covariance
from tsbss._numerics.non_gaussianity import NonGaussianity, least_gaussian
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import right_inverse
from tsbss._results.group import Group, GroupFit, Member, assemble_group
from tsbss._results.registry import REGISTRY, Statistic, register

_ICA: tuple[Statistic, ...] = ("non-Gaussianity",)


@register(
    "Group ICA",
    uses=_ICA,
    answer="multi-set",
    problem="SDU",
    equivariant=False,
    assumes="subjects with about the same sources, each with its own mixing",
)
@own_threads()
def group_ica(
    subjects: Subjects,
    *,
    n_components: int,
    method: Literal["back-reconstruction", "guided"] = "back-reconstruction",
    pca_components: PerSet = None,
    missing: Missing = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> GroupFit:
    """Group ICA: all subjects have about the same independent sources, and each its own mixing.

    **Rows are the samples.** In spatial ICA of fMRI a subject is voxels by time points: the sources
    are maps, and the columns of a subject's mixing matrix are their time courses.

    Each subject in turn is reduced to white principal components, and only those are kept. If an
    image that never changes would displace a source, each row first loses its mean. The leading
    principal components of all subjects go to FastICA, which gives `group_sources`. At most one
    source may be Gaussian. In the `table`, "agreement" is the subjects' mean correlation with the
    group's source.

    Parameters
    ----------
    subjects : list or dict
        Each an array, a memory map, a DataFrame, or a function without arguments that loads one.
        All have the same rows, and more rows than columns. Their numbers of columns may differ.
    n_components : int
        The number of sources.
    method : {"back-reconstruction", "guided"}
        How a subject gets its own sources. The first regresses its white components on the group's
        sources, and applies the pseudo-inverse of the coefficients. "guided" is GIG-ICA: each
        source maximises ρ + (2 / π) arctan(c J), where ρ is its correlation with the group's and J
        is (mean log cosh z - its normal value)²; c makes the terms equal where ρ is largest.
    pca_components : int, or a list or dict with one for each subject, optional
        The most components to keep of a subject: at least `n_components`, and by default twice it.
    missing : {"raise", "skip"}
        Whether an incomplete row is an error, or left out of every subject. If subjects lack
        different rows, each is loaded twice.
    tol : float
    max_iter : int
        As for `fastica`.

    References
    ----------
    After GICA and GIG-ICA in sections III-A1 and III-A2 of Silva et al. (2016), Blind source
    separation for unimodal and multimodal brain networks; what is computed is stated above.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> maps = rng.exponential(size=(5000, 3))  # 5,000 voxels
    >>> subjects = [maps @ rng.normal(size=(3, 40)) + rng.normal(size=(5000, 40)) for _ in range(4)]
    >>> fit = tsbss.group_ica(subjects, n_components=3)
    >>> fit.group_sources.shape, fit[0].sources.shape, fit[0].mixing.shape
    ((5000, 3), (5000, 3), (40, 3))
    """
    check_choice("method", method, ("back-reconstruction", "guided"))
    options = group_options(n_components, tol, max_iter) | {"method": method}
    reduced = reduce_subjects(subjects, n_components, pca_components, missing)
    group, loadings = _group_sources(reduced, n_components, tol, max_iter)
    if method == "guided":
        pairs = zip(reduced.split(reduced.white), loadings, strict=True)
        found = [guided_filters(y, own.T, tol=tol, max_iter=max_iter) for y, own in pairs]
        filters = [each.filters for each in found]
        patterns = [np.linalg.pinv(own) for own in filters]
        group = group._replace(
            converged=group.converged and all(each.converged for each in found),
            n_iter=max(group.n_iter, *(each.n_iter for each in found)),
        )
    else:
        filters, patterns = [right_inverse(own.T).T for own in loadings], loadings
    mixings = [w.inverse @ own for w, own in zip(reduced.whitenings, patterns, strict=True)]
    members, agreement = _members(reduced, filters, mixings, loadings)
    return assemble_group(
        REGISTRY["group_ica"], options, reduced.names, group, members, missing,
        paired=True, checks={"agreement": agreement},
    )  # fmt: skip


@register(
    "Tensor ICA",
    uses=_ICA,
    answer="multi-set",
    problem="SDU",
    equivariant=False,
    assumes="subjects with the same sources and, up to scales, the same mixing",
)
@own_threads()
def tensor_ica(
    subjects: Subjects,
    *,
    n_components: int,
    pca_components: PerSet = None,
    missing: Missing = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> GroupFit:
    """Tensor ICA: `group_ica` where subject m has the mixing matrix A D_m, with D_m diagonal.

    **Rows are the samples**: a subject is voxels by time points. All subjects have the same time
    courses A up to a scale for each source, as when they do one task with the same timing.

    Each subject's principal components are regressed on the group's sources. A source's time
    courses, one for each subject, are then replaced by their best approximation of rank one, and
    each subject is back-reconstructed with the result. In the `table`, "shared" is the share of the
    time courses' sum of squares that this keeps: if it is far below 1, use `group_ica`.

    `details["mixing"]` is A, and `details["scales"]` has the diagonal of D_m in row m. A source's
    scales have a mean square of 1 and a positive sum. The group's sources hold some of each
    subject's noise, so with very few subjects a scale near the noise level comes out too large.

    Parameters
    ----------
    subjects : list or dict
        As for `group_ica`, but with the same number of columns, which pair by position.
    n_components, pca_components, missing, tol, max_iter
        As for `group_ica`.

    References
    ----------
    After TICA in section III-A1 of Silva et al. (2016), Blind source separation for unimodal and
    multimodal brain networks; what is computed is stated above.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> maps, courses = rng.exponential(size=(5000, 2)), rng.normal(size=(2, 40))
    >>> subjects = [d * maps @ courses + rng.normal(size=(5000, 40)) for d in (1, 2, 3)]
    >>> tsbss.tensor_ica(subjects, n_components=2).details["scales"].round(1)
        S1   S2
    0  0.5  0.5
    1  0.9  0.9
    2  1.4  1.4
    """
    options = group_options(n_components, tol, max_iter)
    reduced = reduce_subjects(subjects, n_components, pca_components, missing, same_columns=True)
    group, loadings = _group_sources(reduced, n_components, tol, max_iter)
    courses = [w.inverse @ own for w, own in zip(reduced.whitenings, loadings, strict=True)]
    mixing, scales, shared = _rank_one(np.array(courses))
    # The scales' sizes would cancel, since every subject's sources get variance 1.
    mixings = mixing * np.copysign(1, scales)[:, None]
    pairs = zip(reduced.whitenings, mixings, strict=True)
    filters = [right_inverse(own.T @ w.matrix.T).T for w, own in pairs]
    members, agreement = _members(reduced, filters, list(mixings), loadings)
    return assemble_group(
        REGISTRY["tensor_ica"], options, reduced.names, group, members, missing,
        paired=True, checks={"agreement": agreement, "shared": shared}, shared=(mixing, scales),
    )  # fmt: skip


def _group_sources(
    reduced: Reduced, k: int, tol: float, max_iter: int
) -> tuple[Group, list[Array]]:
    """The second reduction and the ICA; and each subject's components' loadings on the sources."""
    variances, axes = leading_axes(wide_covariance(reduced.white), k)
    roots = np.sqrt(variances)
    group = independent_group(filtered((axes / roots).T, reduced.white), tol, max_iter)
    return group, reduced.split(axes * roots @ group.filters.T)


def _members(
    reduced: Reduced, filters: list[Array], mixings: list[Array], loadings: list[Array]
) -> tuple[list[Member], Array]:
    """Each subject's sources, and their mean correlations with the group's.

    The components are white, so a filter's length is its source's spread, and their loadings are
    their correlations with the group's sources.
    """
    members, correlations = [], []
    for m, white in enumerate(reduced.split(reduced.white)):
        spreads = np.sqrt(np.vecdot(filters[m], filters[m]))
        units = filters[m] / spreads[:, None]
        matrices = units @ reduced.whitenings[m].matrix, mixings[m] * spreads
        members.append(Member(reduced.origins[m], *matrices, filtered(units, white)))
        correlations.append(np.vecdot(units, loadings[m].T))
    return members, np.mean(correlations, axis=0)


def _rank_one(courses: Array) -> tuple[Array, Array, Array]:
    """From subjects x columns x sources: A, the scales, and the share that they keep."""
    left, values, right = np.linalg.svd(courses.transpose(2, 0, 1), full_matrices=False)
    stretch = np.copysign(np.sqrt(len(courses)), left[:, :, 0].sum(axis=1))
    shared = values[:, 0] ** 2 / (values**2).sum(axis=1)
    return right[:, 0].T * values[:, 0] / stretch, left[:, :, 0].T * stretch, shared


def group_options(n_components: int, tol: float, max_iter: int) -> dict[str, Any]:
    """Checked before any data are loaded."""
    return {
        "n_components": check_integer("n_components", n_components),
        **check_stopping(tol, max_iter),
    }


def independent_group(white: Array, tol: float, max_iter: int) -> Group:
    """FastICA of a k x T white series: strongest first, and skewed to the right as a map is."""
    found = least_gaussian(NonGaussianity(white, LOG_COSH), None, tol=tol, max_iter=max_iter)
    order = np.argsort(-found.strengths, kind="stable")
    sources = found.filters[order] @ white
    signs = np.copysign(1, np.vecdot(sources * sources, sources))[:, None]
    sources *= signs
    filters, strengths = signs * found.filters[order], found.strengths[order]
    return Group(filters, sources, strengths, found.converged, found.n_iter)
