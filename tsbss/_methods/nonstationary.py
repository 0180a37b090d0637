"""Separation by changes from one block of time to the next: NSS-SD, NSS-JD and NSS-TD-JD."""

import math
from itertools import pairwise
from typing import Any, Literal, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.blocks import Blocks, block_edges, subject_edges
from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_choice
from tsbss._core.sample import Sample, White
from tsbss._methods.block_moments import (
    LAG_ZERO,
    SINGULAR,
    block_moments,
    inverse_root,
    white_moments,
)
from tsbss._methods.standardised import Robust, start_after, white_rows
from tsbss._numerics.arrays import Array, Indices, identity
from tsbss._numerics.diagonalization import Rotation, eigen, symmetric
from tsbss._numerics.moments import block_autocovariances, centre_groups
from tsbss._numerics.signs import standardise
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.changing_ties import BlockTies

Moments = Literal["classical", "robust"]


@estimator(
    "NSS-SD",
    uses=("non-stationarity",),
    assumes="variances that change between two blocks by different factors",
)
def nss_sd(
    x: Sample,
    /,
    *,
    blocks: Blocks = None,
    method: Moments = "classical",
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by how their variances change between two blocks of time.

    The model is x_t = mean + A z_t, with uncorrelated sources z whose variances change from the
    first block to the second by factors that all differ. The sources lie along the directions that
    diagonalise both blocks' covariance matrices, each taken about its block's mean. A component's
    strength is the squared logarithm of its factor.

    Parameters
    ----------
    {x}
    blocks : 2 or sequence of int, optional
        `[t]` begins the second block at row t. By default the blocks are the two halves of the
        series, or the two subjects of a list.
    method : {"classical", "robust"}
        "robust" puts each block's `hettmansperger_randles` shape in place of its covariance, so the
        factors are relative to their geometric mean. It needs symmetrically distributed sources.
    {shared}

    References
    ----------
    Due to Choi and Cichocki (2000). The classical form agrees with `NSS.SD` in R's JADE.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, block_mixture
    >>> sample = block_mixture([IID(), IID()], n=2000, variances=[[1, 4], [4, 1]], rng=1)
    >>> tsbss.nss_sd(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    check_choice("method", method, get_args(Moments))
    cuts = block_edges(blocks, x, LAG_ZERO, default=np.array([0, (x.n + 1) // 2, x.n]))
    if len(cuts) != 3:
        raise ValueError(
            f"NSS-SD compares two blocks; got {len(cuts) - 1}. Give blocks=2 or one cut point, or "
            "use nss_jd."
        )
    details, ties = _details(cuts, method), BlockTies(cuts, LAG_ZERO, cuts, method == "robust")
    if method == "classical":
        moments = block_moments(x, cuts)
        rotation = _compare(moments.covariances)
        return Solution(moments.whitening, rotation, details=details, tie_test=ties)
    robust = Robust.hettmansperger_randles(x, cuts, TOL, MAX_ITER)
    halves = [
        standardise(rows, np.array([0, rows.shape[1]]), shape=True, tol=TOL, max_iter=MAX_ITER)
        for rows in np.hsplit(robust.fitted.residuals, cuts[1:2])
    ]
    rotation = _compare(np.linalg.inv([half.transform.T @ half.transform for half in halves]))
    rotation = rotation._replace(converged=all(half.converged for half in halves))
    return robust.solution(rotation, details, ties)


@estimator(
    "NSS-JD",
    uses=("non-stationarity",),
    assumes="no two sources have proportional variances over the blocks",
)
def nss_jd(
    x: Sample,
    /,
    *,
    blocks: Blocks = None,
    method: Moments = "classical",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by how their variances change over many blocks of time.

    The model is x_t = mean + A z_t, with uncorrelated sources z, no two of which have proportional
    variances over the blocks. After whitening, NSS-JD jointly diagonalises the blocks' covariance
    matrices. A component's strength is the mean over blocks of (its variance - 1)².

    Parameters
    ----------
    {x}
    blocks : int or sequence of int, optional
        This many blocks of equal length, or the 0-based rows at which new blocks begin. By default
        12 blocks, or one for each subject of a list. Each subject is centred on its own.
    method : {"classical", "robust"}
        "robust" standardises by `hettmansperger_randles` and takes the moments of the spatial
        signs, as `esam_sobi` does. It needs symmetrically distributed sources.
    {iteration}
    {shared}

    References
    ----------
    Due to Choi and Cichocki (2000). The classical form agrees with `NSS.JD` in R's JADE.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, block_mixture
    >>> sample = block_mixture([IID()] * 3, n=6000, rng=1)
    >>> tsbss.nss_jd(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    return _blockwise(x, blocks, LAG_ZERO, method, init, tol, max_iter)


@estimator(
    "NSS-TD-JD",
    uses=("non-stationarity", "autocorrelation"),
    assumes="any two sources differ in autocovariance in some block",
)
def nss_td_jd(
    x: Sample,
    /,
    *,
    blocks: Blocks = None,
    lags: Lags = 11,
    method: Moments = "classical",
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate sources by their variances and autocovariances in many blocks of time.

    The model is x_t = mean + A z_t, with uncorrelated sources z that are stationary within each
    block. Scaled to variance 1 overall, any two must differ in autocovariance at some lag in some
    block. After whitening, NSS-TD-JD jointly diagonalises the symmetrised autocovariance matrices
    of all blocks and lags. A component's strength is the mean over blocks of the summed squares of
    its autocovariances, less 1 at lag 0. One block gives `sobi`, and lag 0 alone `nss_jd`.

    Parameters
    ----------
    {x}
    blocks : int or sequence of int, optional
        This many blocks of equal length, or the 0-based rows at which new blocks begin. By default
        12 blocks, fewer if they are too short for the lags, or one for each subject of a list.
        Each subject is centred on its own.
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. No pair crosses from one block to the next.
    method : {"classical", "robust"}
        "robust" standardises by `hettmansperger_randles` and takes the moments of the spatial
        signs, as `esam_sobi` does. It needs symmetrically distributed sources.
    {iteration}
    {shared}

    References
    ----------
    Due to Choi and Cichocki (2000). Computed as in section 3.5 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods, with the criterion
    taken over the diagonals. The classical form agrees with `NSS.TD.JD` in R's JADE.

    Examples
    --------
    Two subjects share a mixing, and their sources swap dynamics:

    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sources, mixing = [ARMA(ar=[0.6]), ARMA(ar=[-0.6])], [[1, 0.5], [-0.3, 1]]
    >>> first = mixture(sources, n=2000, mixing=mixing, rng=1)
    >>> second = mixture(sources[::-1], n=2000, mixing=mixing, rng=2)
    >>> tsbss.nss_td_jd([first.x, second.x]).md_index(mixing) < 0.1
    True
    """
    lags = x.lags(lags, first=0)
    solution = _blockwise(x, blocks, lags, method, init, tol, max_iter)
    return solution._replace(details={**solution.details, "lags": lags})


def diagonalize_blocks(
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


def _blockwise(
    x: Sample,
    blocks: Blocks,
    lags: Indices,
    method: str,
    init: ArrayLike | None,
    tol: float,
    max_iter: int,
) -> Solution:
    check_choice("method", method, get_args(Moments))
    cuts, subjects = block_edges(blocks, x, lags), subject_edges(x)
    count = (len(cuts) - 1) * len(lags)
    require_memory(
        3 * count * x.p**2, f"{count:,} matrices of {x.p:,} channels", "Use fewer blocks or lags."
    )
    details, ties = _details(cuts, method), BlockTies(cuts, lags, subjects, method == "robust")
    if method == "robust":
        robust = Robust.hettmansperger_randles(x, subjects, tol, max_iter)
        stack = block_autocovariances(robust.signs().values, x.edges, cuts, lags)
        rotation = diagonalize_blocks(stack, cuts, lags, robust.start_from(init), tol, max_iter)
        return robust.solution(rotation, details, ties)
    if len(subjects) == 2:
        white, stack = white_moments(x, cuts, lags)
        rotation = diagonalize_blocks(stack, cuts, lags, white.start_from(init), tol, max_iter)
        return Solution(white.whitening, rotation, details=details, tie_test=ties)
    white = x.whiten()
    within, stack = _moments_within(subjects, x, white, cuts, lags)
    rotation = diagonalize_blocks(
        stack, cuts, lags, start_after(within, white, init), tol, max_iter
    )
    rotation = rotation._replace(filters=rotation.filters @ within)
    return Solution(white.whitening, rotation, details=details, tie_test=ties)


def _moments_within(
    subjects: Indices, x: Sample, white: White, cuts: Indices, lags: Indices
) -> tuple[Array, Array]:
    """Centre each subject, whose baseline is no source, and whiten again: the map and moments."""
    rows = centre_groups(white_rows(x, white.whitening), subjects)
    within = inverse_root(rows @ rows.T / (x.n - 1), "every subject")
    return within, within @ block_autocovariances(rows.T, x.edges, cuts, lags) @ within.T


def _compare(scatters: Array) -> Rotation:
    """Diagonalise two matrices at once. Whitening by their sum lets a source be silent in one."""
    root = inverse_root(scatters[0] + scatters[1], "both blocks")
    shares, vectors = eigen(root.dot(scatters[1]).dot(root.T))
    factors = [max(share, SINGULAR) / max(1 - share, SINGULAR) for share in shares.tolist()]
    return Rotation(vectors.dot(root), np.array([math.log(f) ** 2 for f in factors]), True, 0)


def _details(cuts: Indices, method: str) -> dict[str, Any]:
    named = {"method": method} if method == "robust" else {}
    return named | {"blocks": len(cuts) - 1, "block_edges": cuts}
