"""Separation by changes from one block of time to the next: NSS-SD, NSS-JD and NSS-TD-JD."""

import math
from typing import Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.blocks import Blocks, block_edges
from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_choice
from tsbss._core.sample import Sample
from tsbss._methods.block_moments import SINGULAR, block_moments, inverse_root
from tsbss._methods.blockwise import Moments, block_details, blockwise
from tsbss._methods.standardised import Robust
from tsbss._numerics.arrays import LAG_ZERO, Array
from tsbss._numerics.diagonalization import Rotation, eigen
from tsbss._numerics.signs import standardise
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.changing_ties import BlockTies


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
    details, ties = block_details(cuts, method), BlockTies(cuts, LAG_ZERO, cuts, method == "robust")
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
    return blockwise(x, blocks, LAG_ZERO, method, init, tol, max_iter)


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
    solution = blockwise(x, blocks, lags, method, init, tol, max_iter)
    return solution._replace(details={**solution.details, "lags": lags})


def _compare(scatters: Array) -> Rotation:
    """Diagonalise two matrices at once. Whitening by their sum lets a source be silent in one."""
    root = inverse_root(scatters[0] + scatters[1], "both blocks")
    shares, vectors = eigen(root.dot(scatters[1]).dot(root.T))
    factors = [max(share, SINGULAR) / max(1 - share, SINGULAR) for share in shares.tolist()]
    return Rotation(vectors.dot(root), np.array([math.log(f) ** 2 for f in factors]), True, 0)
