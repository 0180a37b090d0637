"""The search for the likeliest subspaces: climb, rearrange the sources, and climb again.

No small step moves a source from one subspace to another, so a wrong grouping is a local maximum.
`white` is the P x T stack of the whitened sets, and filters are block diagonal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.assignment import assign, correlations
from tsbss._numerics.diagonalization import Rotation, symmetric
from tsbss._numerics.functions import LOG_COSH
from tsbss._numerics.kotz import Kotz, Partition
from tsbss._numerics.likelihood import maximize_likelihood
from tsbss._numerics.non_gaussianity import NonGaussianity, least_gaussian
from tsbss._numerics.oblique import unit_rows

_PILOT_TOL, _PILOT_STEPS, _TRIAL_STEPS = 1e-3, 40, 5
_MOST_MOVES, _SUSPECT_PAIRS, _RESPLITS = 20, 3, 12
_RESTARTS, _LOOSE_STEPS = 2, 20
_GAIN = 1e-4  # in log likelihood per observation; less may be the same maximum, reached closer
_SUSPECT = 2  # times the mean squared correlation of independent sources
_TIE_BREAKING = 0.01  # the weight of fourth moments beside correlations, in choosing a basis


class _Pilot(NamedTuple):
    value: float
    filters: Array


def likeliest_subspaces(
    density: Kotz, white: Array, init: Array | None, *, tol: float, max_iter: int
) -> Rotation:
    """Search roughly, and climb the best maximum to the top. Strengths are by subspace."""
    start = _searched(density, white, _start(density, white) if init is None else init)
    found = _climb(density, white, start, tol, max_iter)
    return found._replace(strengths=density.adapted(found.filters).strengths(found.filters))


def _climb(density: Kotz, white: Array, start: Array, tol: float, max_iter: int) -> Rotation:
    sets = density.partition.sets
    found = maximize_likelihood(density, start, tol=tol, max_iter=max_iter, sets=sets)
    return found._replace(filters=_canonical(density, white, found.filters))


def _pilot(density: Kotz, white: Array, start: Array, steps: int = _PILOT_STEPS) -> _Pilot:
    filters = _climb(density, white, start, _PILOT_TOL, steps).filters
    losses = density.adapted(filters).losses(filters).shares
    return _Pilot(np.linalg.slogdet(filters)[1] - losses.sum(), filters)


def _searched(density: Kotz, white: Array, start: Array) -> Array:
    best = _pilot(density, white, start)
    for _ in range(_MOST_MOVES):
        moves = _rearrangements(density, best.filters, white.shape[1])
        trials = (_pilot(density, white, move) for move in moves)
        if (better := next((t for t in trials if t.value > best.value + _GAIN), None)) is None:
            break
        best = better
    return best.filters


def _start(density: Kotz, white: Array) -> Array:
    """Each set separated alone, by its correlations with the others or by FastICA, and grouped."""
    partition, start = density.partition, np.zeros_like(density.covariance)
    for own in partition.spans:
        if density.white is None:
            stack = _round_trips(density.covariance, partition.sets, partition.sets[own.start])
            start[own, own] = symmetric(stack, start=None, tol=_PILOT_TOL, max_iter=30).filters
        else:
            contrast = NonGaussianity(white[own], LOG_COSH)
            start[own, own] = least_gaussian(contrast, None, tol=1e-2, max_iter=30).filters
    start = _regrouped(density, start)
    if density.white is None or len(partition.spans) == 1 or not density.correlated:
        return start
    gaussian = Kotz(partition, density.covariance)
    rivals = [start, _searched(gaussian, white, _start(gaussian, white))]
    trials = (_pilot(density, white, rival, _TRIAL_STEPS) for rival in rivals)
    return max(trials, key=lambda trial: trial.value).filters


def _round_trips(covariance: Array, sets: Indices, m: int) -> Array:
    """Products of correlations from white set m and back; each is block diagonal in subspaces."""
    across = covariance * (sets[:, None] != sets)
    out = across[sets == m]
    onward = out @ across
    stack = np.array([a * (sets == n) @ out.T for n in np.unique(sets) for a in (out, onward)])
    return stack + stack.mT


def _rearrangements(density: Kotz, filters: Array, n: int) -> Iterator[Array]:
    """Other starts: the grouping that looks best, then new splits of subspaces that correlate.

    Correlations can hold a large subspace together even if it is made of parts of two true ones.
    So last, the subspaces are broken into vectors, which are fitted alone and grouped again.
    """
    if (regrouped := _regrouped(density, filters)) is not filters:
        yield regrouped
    partition = density.partition
    if density.white is not None:
        return
    sets, covariance = partition.sets, filters @ density.covariance @ filters.T
    weights = (np.eye(len(partition.sizes)) / partition.sizes)[partition.subspaces]
    large = partition.table.max(axis=1) > 1
    left = np.triu(n * weights.T @ covariance**2 @ weights * (large | large[:, None]), 1)
    worst = [
        pair for pair in np.argsort(-left, None)[:_SUSPECT_PAIRS] if left.flat[pair] > _SUSPECT
    ]
    rng = np.random.default_rng(0)  # fixed weights of products that turn along with the data
    for pairs in [worst[: 1 + count] for count in range(len(worst))] * _RESPLITS:
        chosen = np.flatnonzero(np.isin(partition.subspaces, np.divmod(pairs, len(left))))
        yield _regrouped(density, _resplit(density, filters, chosen, rng))
    if large.any():
        vectors = Kotz(_vectors(partition), density.covariance)
        yield _regrouped(density, _loosened(vectors, filters))
        for _ in range(_RESTARTS):
            start = _regrouped(vectors, _resplit(density, filters, np.arange(len(sets)), rng))
            yield _regrouped(density, _loosened(vectors, start))


def _resplit(density: Kotz, filters: Array, chosen: Indices, rng: np.random.Generator) -> Array:
    """Separate the chosen sources of each set anew, by a random blend of their round trips."""
    sets, split = density.partition.sets[chosen], _whitened(filters, chosen)
    joint = split[chosen] @ density.covariance @ split[chosen].T
    for m in np.unique(sets):
        stack, own = _round_trips(joint, sets, m), chosen[sets == m]
        blend = np.tensordot(rng.standard_normal(len(stack)), stack, 1)
        split[own] = np.linalg.eigh(blend).eigenvectors.T @ split[own]
    return split


def _vectors(partition: Partition) -> Partition:
    """The finer partition in which the j-th sources of a subspace in each set go together."""
    cells = partition.subspaces * len(partition.spans) + partition.sets
    places = np.tril(cells[:, None] == cells, -1).sum(axis=1)
    labels = partition.subspaces * len(cells) + places
    return Partition(partition.sets, np.unique(labels, return_inverse=True)[1])


def _loosened(vectors: Kotz, start: Array) -> Array:
    sets = vectors.partition.sets
    found = maximize_likelihood(vectors, start, tol=_PILOT_TOL, max_iter=_LOOSE_STEPS, sets=sets)
    return found.filters / np.linalg.norm(found.filters, axis=1, keepdims=True)


def _whitened(filters: Array, chosen: Indices) -> Array:
    """A copy in which the chosen sources of each set are white."""
    result, rows = filters.copy(), filters[chosen]
    result[chosen] = np.linalg.solve(np.linalg.cholesky(rows @ rows.T), rows)
    return result


def _regrouped(density: Kotz, filters: Array) -> Array:
    """The filters, reordered so that dependent sources share a subspace; themselves if they do."""
    sets, subspaces = density.partition.sets, density.partition.subspaces
    affinity = (filters @ density.covariance @ filters.T) ** 2
    if density.white is not None:
        affinity += correlations(np.abs(filters @ density.white)) ** 2
    better = assign(affinity, sets, density.partition.table)
    if np.array_equal(better[:, None] == better, subspaces[:, None] == subspaces):
        return filters
    return filters[np.lexsort((better, sets))]


def _canonical(density: Kotz, white: Array, filters: Array) -> Array:
    """Choose the basis that the model leaves free: that of a subspace's sources in one set.

    They become white, and ordered by their correlation with the subspace's other sources, or else
    by fourth moments. This also isolates a source that has strayed into the subspace.
    """
    sets, subspaces = density.partition.sets, density.partition.subspaces
    filters = unit_rows(filters)
    cells = subspaces * len(sets) + sets
    shared = [cells == cell for cell in np.flatnonzero(np.bincount(cells) > 1)]
    for own in shared:
        filters = _whitened(filters, own)
    for own in shared:
        links = (
            filters[own] @ density.covariance @ filters[(subspaces == subspaces[own][0]) & ~own].T
        )
        span = density.partition.spans[sets[own][0]]
        z = filters[own, span] @ white[span]
        fourth = z * (z * z).mean(axis=0) @ z.T / z.shape[1]
        axes = np.linalg.eigh(links @ links.T + _TIE_BREAKING * fourth).eigenvectors
        filters[own] = axes.T[::-1] @ filters[own]
    return filters
