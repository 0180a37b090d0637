"""Joint diagonalisation of the moments in blocks of time, for vectors and for tensors."""

from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.blocks import Blocks, block_edges, subject_edges
from tsbss._core.errors import require_memory
from tsbss._core.options import check_choice
from tsbss._core.sample import Sample, White
from tsbss._core.tensors import Mode
from tsbss._methods.block_moments import inverse_root, white_moments
from tsbss._methods.standardised import Robust, start_after
from tsbss._methods.steps import white_rows
from tsbss._numerics.arrays import LAG_ZERO, Array, Indices, identity
from tsbss._numerics.diagonalization import Rotation, symmetric
from tsbss._numerics.moments import block_autocovariances, centre_groups
from tsbss._results.solution import Solution
from tsbss._results.tensor_estimator import ModeSolution
from tsbss._theory.changing_ties import BlockTies

Moments = Literal["classical", "robust"]


def blockwise(
    x: Sample,
    blocks: Blocks,
    lags: Indices,
    method: str,
    init: ArrayLike | None,
    tol: float,
    max_iter: int,
) -> Solution:
    """NSS-TD-JD; with lag 0 alone, NSS-JD."""
    check_choice("method", method, get_args(Moments))
    cuts, subjects = block_edges(blocks, x, lags), subject_edges(x)
    count = (len(cuts) - 1) * len(lags)
    require_memory(
        3 * count * x.p**2, f"{count:,} matrices of {x.p:,} channels", "Use fewer blocks or lags."
    )
    details, ties = block_details(cuts, method), BlockTies(cuts, lags, subjects, method == "robust")
    if method == "robust":
        robust = Robust.hettmansperger_randles(x, subjects, tol, max_iter)
        stack = block_autocovariances(robust.signs().values, x.edges, cuts, lags)
        rotation = _diagonalize_blocks(stack, cuts, lags, robust.start_from(init), tol, max_iter)
        return robust.solution(rotation, details, ties)
    if len(subjects) == 2:
        white, stack = white_moments(x, cuts, lags)
        rotation = _diagonalize_blocks(stack, cuts, lags, white.start_from(init), tol, max_iter)
        return Solution(white.whitening, rotation, details=details, tie_test=ties)
    white = x.whiten()
    within, stack = _moments_within(subjects, x, white, cuts, lags)
    rotation = _diagonalize_blocks(
        stack, cuts, lags, start_after(within, white, init), tol, max_iter
    )
    rotation = rotation._replace(filters=rotation.filters @ within)
    return Solution(white.whitening, rotation, details=details, tie_test=ties)


def blockwise_mode(
    x: Mode, blocks: Blocks, lags: Indices, tol: float, max_iter: int
) -> ModeSolution:
    """The same for one mode of a white tensor series."""
    longest = x.tensor.mode(int(np.argmax(x.tensor.shape)))  # so that all modes get the same blocks
    cuts, subjects = block_edges(blocks, longest, lags), subject_edges(longest)
    details = block_details(cuts, "classical")
    if x.n_fibres == 1:
        vector = blockwise(x.tensor.cells, blocks, lags, "classical", None, tol, max_iter)
        filters = vector.rotation.filters @ vector.whitening.matrix
        return ModeSolution(vector.rotation._replace(filters=filters), details)
    count = (len(cuts) - 1) * len(lags)
    require_memory(
        3 * count * x.p**2,
        f"{count:,} matrices of a mode of length {x.p:,}",
        "Use fewer blocks or lags.",
    )
    stack = x.block_autocovariances(cuts, lags)
    within = np.eye(x.p)
    if len(subjects) > 2:  # their baselines are no sources, so whiten again without them
        covariances = x.block_autocovariances(subjects, LAG_ZERO)[:, 0]
        pooled = np.average(covariances, axis=0, weights=np.diff(subjects))
        within = inverse_root(pooled, "every subject")
        stack = within @ stack @ within.T
    rotation = _diagonalize_blocks(stack, cuts, lags, None, tol, max_iter)
    return ModeSolution(rotation._replace(filters=rotation.filters @ within), details)


def _diagonalize_blocks(
    stack: Array, cuts: Indices, lags: Indices, start: Array | None, tol: float, max_iter: int
) -> Rotation:
    """Diagonalise the blocks x K x p x p moments of a white series, which are overwritten."""
    n_blocks, _, p, _ = stack.shape
    if 0 in (listed := lags.tolist()):  # changes no rotation, and gives white noise the strength 0
        stack[:, listed.index(0)] -= identity(p)
    variance = sum([1 / (stop - start) for start, stop in pairwise(cuts.tolist())]) / n_blocks
    filters, strengths, converged, n_iter = symmetric(
        stack.reshape(-1, p, p),
        start=start,
        tol=tol,
        max_iter=max_iter,
        noise_level=4 * (n_blocks * (len(lags) + 1) + p) * variance,
    )
    return Rotation(filters, strengths / n_blocks, converged, n_iter)


def _moments_within(
    subjects: Indices, x: Sample, white: White, cuts: Indices, lags: Indices
) -> tuple[Array, Array]:
    """Centre each subject, whose baseline is no source, and whiten again: the map and moments."""
    rows = centre_groups(white_rows(x, white.whitening), subjects)
    within = inverse_root(rows @ rows.T / (x.n - 1), "every subject")
    return within, within @ block_autocovariances(rows.T, x.edges, cuts, lags) @ within.T


def block_details(cuts: Indices, method: str) -> dict[str, Any]:
    named = {"method": method} if method == "robust" else {}
    return named | {"blocks": len(cuts) - 1, "block_edges": cuts}
