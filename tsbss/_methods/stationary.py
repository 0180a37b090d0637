"""Stationary subspace analysis: the combinations of channels that do not change over time."""

from typing import Literal, Unpack

import numpy as np

from tsbss._core.blocks import DEFAULT_COUNT, Blocks, block_edges, equal_blocks
from tsbss._core.options import MAX_ITER, TOL, SharedOptions, check_choice, check_integer
from tsbss._core.sample import Sample
from tsbss._methods.block_moments import block_moments, first_singular, inverse_root
from tsbss._numerics.arrays import LAG_ZERO, Array
from tsbss._numerics.diagonalization import Rotation
from tsbss._numerics.orthogonal import maximize, scattered_starts
from tsbss._numerics.stationarity import Stationarity, nested_divergences
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution


@estimator(
    "SSA",
    uses=("non-stationarity",),
    problem="SDM",
    assumes="a subspace whose mean and covariance stay the same",
)
def ssa(
    x: Sample,
    /,
    *,
    n_stationary: int | None = None,
    blocks: Blocks = None,
    method: Literal["auto", "analytic", "kl"] = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Stationary subspace analysis: the sources whose mean and covariance are alike in all blocks.

    The model is x_t = mean + A z_t, where the first d sources have the same mean and covariance in
    every block and the others do not. Only the span of the first d filters is determined.

    The most stationary sources come first, so `n_components=d` keeps them, and
    `reconstruct(keep=range(d))` removes the changes from the data. The strength of source j is
    exp(-D), where D is the blocks' mean divergence from the whole series in sources 1 to j
    together. It stays near 1 up to j = d and then falls.

    Parameters
    ----------
    {x}
    n_stationary : int, optional
        The dimension d, which the analytic method does not need.
    blocks : int or sequence of int, optional
        This many blocks of equal length, or the 0-based rows at which new blocks begin. They weigh
        by their lengths. By default one for each segment of a list; otherwise 12, or two for each
        of the p - d changing sources if that is more and leaves them 2p rows.
    method : {"auto", "analytic", "kl"}
        "analytic" makes the mean of the blocks' covariances C white, and takes the eigenvectors of
        the mean of m m' + (C - I)² / 2, where m is a block's mean. Half the sum of the eigenvalues
        stands in for D. It needs the covariances between stationary and changing sources to be
        constant too. "kl" minimises the Kullback-Leibler divergence D of Gaussian blocks. It does
        without that assumption, but is less precise where it holds, and needs more blocks than
        changing sources. "auto" is "analytic", unless `n_stationary` is given and "kl" halves D.
    tol : float
        The search of "kl" stops when no direction turns by more than this many radians.
    max_iter : int
        After this many iterations its fit is returned with `converged=False` and a warning.
    {shared}

    References
    ----------
    Section III-A3 of Silva et al. (2016), Blind source separation for unimodal and multimodal
    brain networks, describes KL-SSA and analytic SSA; what is computed is stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, block_mixture
    >>> variances = [[1, 1, 9], [1, 4, 1], [1, 9, 4]]
    >>> sample = block_mixture([IID()] * 3, n=6000, variances=variances, rng=1)
    >>> fit = tsbss.ssa(sample.x, n_stationary=1)
    >>> tsbss.sir(fit.sources[:, :1], sample.sources[:, :1]) > 20
    True
    """
    check_choice("method", method, ("auto", "analytic", "kl"))
    if method == "kl" and n_stationary is None:
        raise ValueError('method="kl" needs n_stationary. The analytic strengths suggest it.')
    d = 0 if n_stationary is None else check_integer("n_stationary", n_stationary, 1, x.p - 1)
    count = max(DEFAULT_COUNT, min(2 * (x.p - d), x.n // (2 * x.p)))
    cuts = block_edges(blocks, x, LAG_ZERO, default=equal_blocks(count, x.n))
    whitening, lengths, means, covariances = block_moments(x, cuts)
    check_integer("n_stationary", d, 0, len(whitening.matrix) - 1)
    shares, scale = lengths / x.n, x.n / (x.n - 1)  # so that the blocks average exactly to white
    means, covariances = means * scale**0.5, covariances * scale

    rotation, used = _analytic(means, covariances, shares), "analytic"
    if d and method != "analytic":
        if (singular := first_singular(covariances)) is None:
            contrast = Stationarity(covariances, shares, d)
            found = _least_divergent(x, whitening.matrix, rotation.filters, contrast, tol, max_iter)
            before = nested_divergences(covariances, shares, rotation.filters[:d])[-1]
            if method == "kl" or 2 * found.strengths[d - 1] < before:
                rotation, used = found, "kl"
        elif method == "kl":
            raise ValueError(
                f"Block {singular} has too few rows ({lengths[singular]}), or a constant channel, "
                'for a covariance of full rank. Use fewer blocks, or method="analytic".'
            )
    details = {"method": used, "blocks": len(lengths), "block_edges": cuts}
    details |= {"stationary_sources": d} if d else {}
    rotation = rotation._replace(strengths=np.exp(-rotation.strengths))
    return Solution(whitening, rotation, details=details, chosen={"method": used})


def _analytic(means: Array, covariances: Array, shares: Array) -> Rotation:
    """The most stationary filters first, with the approximate divergence of the first j."""
    root = inverse_root(np.tensordot(shares, covariances, 1), "every block")
    means, changes = means @ root.T, root @ covariances @ root.T - np.eye(len(root))
    scatter = means.T * shares @ means + np.tensordot(shares, changes @ changes, 1) / 2
    values, vectors = np.linalg.eigh(scatter)
    return Rotation(vectors.T @ root, np.maximum(values, 0).cumsum() / 2, True, 0)


def _least_divergent(
    x: Sample, whitening: Array, analytic: Array, contrast: Stationarity, tol: float, max_iter: int
) -> Rotation:
    """As `_analytic`, with the exact divergence, which the first d filters minimise."""
    covariances, shares, d = contrast.covariances, contrast.shares, contrast.d
    start = np.linalg.qr(analytic.T).Q.T
    # With too few blocks some mixtures of changing sources look stationary, and a restart would
    # only find one of those.
    some_rows = whitening @ x.values[:: 1 + x.n // 1000].T
    restarts = scattered_starts(start, some_rows) if len(shares) > len(start) - d else ()
    found = maximize(contrast, start, tol=tol, max_iter=max_iter, restarts=restarts)
    ranks = start.T * np.arange(len(start)) @ start  # orders each group as the analytic filters
    groups = np.split(found.filters, [d])
    filters = np.vstack([np.linalg.eigh(g @ ranks @ g.T).eigenvectors.T @ g for g in groups])
    return found._replace(
        filters=filters, strengths=nested_divergences(covariances, shares, filters)
    )
