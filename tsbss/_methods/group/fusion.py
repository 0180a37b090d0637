"""ICA of several modalities of the same subjects, whose mixing matrices are equal or correlated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsbss._core.errors import ConvergenceWarning, muting
from tsbss._core.options import MAX_ITER, TOL, Missing
from tsbss._core.sample import Sample
from tsbss._core.sets import DataSets, Sets, naming
from tsbss._core.subjects import (
    Origin,
    has_baseline,
    principal_whitening,
    read_modalities,
    remove_mean_column,
)
from tsbss._methods.canonical import cca, mcca
from tsbss._methods.group.shared_sources import group_options, independent_group
from tsbss._numerics.arrays import Array
from tsbss._numerics.long_products import filtered
from tsbss._numerics.threads import own_threads
from tsbss._numerics.whitening import Whitening
from tsbss._results.group import Group, GroupFit, Member, assemble_group
from tsbss._results.multiset import MultiFit
from tsbss._results.registry import REGISTRY, register


@register(
    "Joint ICA",
    uses=("non-Gaussianity",),
    answer="multi-set",
    problem="MDU",
    equivariant=False,
    assumes="sets with their own sources and one mixing",
)
@own_threads()
def joint_ica(
    datasets: DataSets,
    *,
    n_components: int,
    missing: Missing = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> GroupFit:
    """Joint ICA: every data set has its own independent sources, and all have one mixing matrix.

    **Rows are the samples.** In data fusion a set is one modality, voxels (or other features) by
    subjects, and a column of the mixing matrix says how much of a source each subject has.

    Each set is centred and divided by its root mean square. The sets are put one above another,
    reduced to their leading principal components, and given to FastICA. A set with more rows
    therefore has more say. At most one source may be Gaussian. If an image that all subjects have
    alike would displace a source, each set first loses its mean subject.

    `details["mixing"]` is the shared matrix. Set m's own is that with its columns multiplied by
    row m of `details["scales"]`, the standard deviations of its part of the joint sources.

    Parameters
    ----------
    datasets : list or dict of arrays or DataFrames
        They have the same columns, which in frames are matched by name, and any numbers of rows.
    n_components : int
        The number of sources.
    missing : {"raise", "skip"}
        Whether an incomplete row is an error, or left out of its own set.
    tol : float
    max_iter : int
        As for `fastica`.

    References
    ----------
    After jICA in section III-A2 of Silva et al. (2016), Blind source separation for unimodal and
    multimodal brain networks; what is computed is stated above.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> mixing = rng.normal(size=(30, 3))  # 30 subjects
    >>> fmri, eeg = (rng.laplace(size=(n, 3)) @ mixing.T for n in (5000, 800))
    >>> fit = tsbss.joint_ica({"fmri": fmri, "eeg": eeg}, n_components=3)
    >>> fit["eeg"].sources.shape, fit["eeg"].md_index(mixing) < 0.1
    ((800, 3), True)
    """
    options = group_options(n_components, tol, max_iter)
    sets = read_modalities(datasets, missing)
    origins = _origins(sets)
    parts = [sample.values.T for sample in sets.samples]
    stack = _stacked(parts, n_components)
    if has_baseline(stack.whitening, n_components, stack.sample.n):
        for sample in sets.samples:
            remove_mean_column(sample)
        del stack  # or two would be held at once
        stack = _stacked(parts, n_components)
    sizes = stack.sizes
    group, unmixing, mixing, sources = _joint(stack, n_components, tol, max_iter)
    scales = sizes[:, None] * [_spreads(rows) for rows in sources]
    members = [
        _member(origin, unmixing / size, mixing * size, rows)
        for origin, size, rows in zip(origins, sizes, sources, strict=True)
    ]
    return assemble_group(
        REGISTRY["joint_ica"], options, sets.names, group, members, missing,
        paired=False, checks={}, shared=(mixing, scales),
    )  # fmt: skip


@register(
    "mCCA + jICA",
    uses=("non-Gaussianity", "dependence between sets"),
    answer="multi-set",
    problem="MDU",
    equivariant=False,
    assumes="sets with their own sources and correlated mixing columns",
)
@own_threads()
def mcca_jica(
    datasets: DataSets,
    *,
    n_components: int,
    missing: Missing = "raise",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> GroupFit:
    """`joint_ica` for sets whose mixing matrices are only correlated, column by column.

    **Rows are the samples**: a set is voxels (or other features) by subjects. Over the subjects,
    column j of one set's mixing matrix may correlate only with column j of the others'.

    Each set, less its mean subject, is reduced to principal components. `mcca` of their loadings,
    where the subjects are the samples, lines the sets up. It cannot separate sources whose
    correlations are alike, but it mixes those in the same way in every set, and `joint_ica` of the
    matching maps then separates them. A set's mixing matrix is its regression on its sources. In
    the `table`, "correlation" is that of a source's mixing columns, averaged over pairs of sets.

    Parameters
    ----------
    datasets : list or dict of arrays or DataFrames
        They have the same columns, which in frames are matched by name, and any numbers of rows.
    n_components : int
        The number of sources. The subjects must number more than twice this, and many times that
        for a good separation.
    missing, tol, max_iter
        As for `joint_ica`; `mcca` gets ten times `max_iter`.

    References
    ----------
    After section IV-C of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks; what is computed is stated above.

    Examples
    --------
    >>> import numpy as np, tsbss
    >>> rng = np.random.default_rng(1)
    >>> first, other = rng.normal(size=(2, 200, 2))  # 200 subjects
    >>> mixings = first, first + other * [0.3, 1]
    >>> sets = [rng.laplace(size=(3000, 2)) @ mixing.T for mixing in mixings]
    >>> tsbss.mcca_jica(sets, n_components=2).joint_isi(mixings) < 0.1
    True
    """
    options, k = group_options(n_components, tol, max_iter), n_components
    sets = read_modalities(datasets, missing)
    if (p := sets.samples[0].p) <= 2 * k:
        raise ValueError(
            f"n_components must be less than half the number of subjects (columns), {p}, or they "
            f"would correlate perfectly whatever the data; got {k}."
        )
    origins, whitenings, averages = _origins(sets), [], []
    for name, sample in zip(sets.names, sets.samples, strict=True):
        averages.append(remove_mean_column(sample))
        with naming(name):
            whitenings.append(principal_whitening(sample, k, k))
    linked = _linked([w.inverse for w in whitenings], tol, 10 * max_iter)
    filters = [a.T @ w.matrix for a, w in zip(linked.mixing, whitenings, strict=True)]
    maps = [filtered(own, s.values.T) for own, s in zip(filters, sets.samples, strict=True)]
    stack = _stacked(maps, k)
    sizes = stack.sizes
    group, unmixing, mixing, sources = _joint(stack, k, tol, max_iter)
    group = group._replace(converged=group.converged and linked.converged)
    members = []
    for m, rows in enumerate(sources):
        own = unmixing @ filters[m] / sizes[m]
        level = np.linalg.solve(rows @ rows.T, rows @ averages[m])
        own -= own.mean(axis=1, keepdims=True)  # so that it removes the mean subject itself
        members.append(
            _member(origins[m], own, linked.sources[m] @ mixing * sizes[m] + level, rows)
        )
    checks = {"correlation": _mean_correlations([member.mixing for member in members])}
    return assemble_group(
        REGISTRY["mcca_jica"], options, sets.names, group, members, missing,
        paired=False, checks=checks,
    )  # fmt: skip


def _linked(loadings: list[Array], tol: float, max_iter: int) -> MultiFit:
    """mCCA, which for two sets has a closed form. The caller reports a failure to converge."""
    with muting(ConvergenceWarning):
        return cca(loadings) if len(loadings) == 2 else mcca(loadings, tol=tol, max_iter=max_iter)


def _origins(sets: Sets) -> list[Origin]:
    origins = []
    for name, sample, layout in zip(sets.names, sets.samples, sets.layouts, strict=True):
        with np.errstate(over="ignore"):
            squares = np.vecdot(sample.values.T, sample.values.T)
        if not 0 < squares.sum() < np.inf:
            raise ValueError(
                f"Data set {name!r} is constant, or too large to square; drop it or rescale it."
            )
        origins.append(Origin(layout, sample.edges, sample.mean, np.sqrt(squares / (sample.n - 1))))
    return origins


class _Stack(NamedTuple):
    """Centred p x T series end to end, each divided by its size."""

    sample: Sample
    sizes: Array
    whitening: Whitening
    """To one component more than there are sources, which leaves room for a baseline."""


def _stacked(parts: Sequence[Array], k: int) -> _Stack:
    sizes = np.array([np.sqrt(np.mean(_spreads(part) ** 2)) for part in parts])
    edges = np.cumsum([0, *(part.shape[1] for part in parts)])
    rows = np.empty((len(parts[0]), edges[-1]))
    for part, size, block in zip(parts, sizes, np.hsplit(rows, edges[1:-1]), strict=True):
        np.multiply(part, 1 / size, out=block)
    sample = Sample(rows.T, edges, np.zeros(len(rows)))
    return _Stack(sample, sizes, principal_whitening(sample, k + 1, k))


def _joint(
    stack: _Stack, k: int, tol: float, max_iter: int
) -> tuple[Group, Array, Array, list[Array]]:
    """ICA of the k leading components: the group, W, A, and each series' sources."""
    matrix, inverse = stack.whitening.matrix[:k], stack.whitening.inverse[:, :k]
    group = independent_group(filtered(matrix, stack.sample.values.T), tol, max_iter)
    sources = np.hsplit(group.sources, stack.sample.edges[1:-1])
    return group, group.filters @ matrix, inverse @ group.filters.T, sources


def _spreads(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows) / (rows.shape[1] - 1))


def _member(origin: Origin, unmixing: Array, mixing: Array, rows: Array) -> Member:
    """With a copy of the sources, scaled to variance 1."""
    spreads = _spreads(rows)[:, None]
    return Member(origin, unmixing / spreads, mixing * spreads.T, rows / spreads)


def _mean_correlations(mixings: list[Array]) -> Array:
    """Of each column, over the pairs of matrices: the cross terms of |Σ unit columns|²."""
    m, columns = len(mixings), np.array([own - own.mean(axis=0) for own in mixings])
    total = (columns / np.linalg.norm(columns, axis=1, keepdims=True)).sum(axis=0)
    return ((total**2).sum(axis=0) - m) / (m * (m - 1))
