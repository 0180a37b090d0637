"""Identification of a mixture that has more sources than channels."""

from typing import Literal

import numpy as np

from tsbss._core.errors import RankWarning, require_memory, warn, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import MAX_ITER, Lags, Missing, check_choice, check_integer, check_stopping
from tsbss._inference.column_errors import N_BLOCKS, angular_errors, block_contributions
from tsbss._numerics import parafac
from tsbss._numerics.arrays import Array
from tsbss._numerics.sign_rule import orient
from tsbss._numerics.threads import one_blas_thread
from tsbss._results.assembly import rank_message
from tsbss._results.mixing_only import VAGUE, MixingFit
from tsbss._results.registry import register

_DRIFT = 1e-4  # a share of the misfit, far below its sampling error


@register(
    "SOBIUM",
    uses=("autocorrelation",),
    answer="mixing-only",
    assumes="linearly independent autocorrelations; sources may outnumber channels",
    inference=("column errors",),
)
def sobium(
    x: Data,
    /,
    *,
    n_sources: int,
    lags: Lags = range(1, 13),
    method: Literal["auto", "als", "algebraic"] = "auto",
    tol: float = 1e-10,
    max_iter: int = MAX_ITER,
    missing: Missing = "raise",
) -> MixingFit:
    """Estimate the mixing matrix of autocorrelated sources, which may outnumber the channels.

    The model is x_t = mean + A z_t, with q uncorrelated stationary sources in p channels, so that
    each autocovariance matrix is A diag(d_k) A'. SOBIUM fits this to the symmetrised matrices of
    the whitened data by least squares. The sources' autocorrelations, as vectors over the lags,
    should be far from linearly dependent. For q > p the fit gives A and the autocorrelations, but
    no filter can give the sources themselves.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        Time in the rows and channels in the columns. A list holds segments, such as epochs or
        runs; no lagged pair crosses from one to the next.
    n_sources : int
        q: at most 2, 4, 6, 10, 15, ... for 2, 3, 4, 5, 6, ... channels; from four, p (p - 1) / 2.
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. The default leaves lag 0 out, since white noise
        in the channels biases it. Without such noise, `lags=12` is more precise.
    method : {"auto", "als", "algebraic"}
        "algebraic" solves for A directly, and needs q lags or more. "als" is alternating least
        squares with an enhanced (exact) line search, from the best of ten fixed starts. "auto" is
        the same from the algebraic solution, where there is one.
    tol : float
        Iteration stops when the sum of squares falls by less than this share.
    max_iter : int
        After this many iterations the fit is returned with `converged=False` and a warning.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error, or a gap that no lagged pair
        spans.

    Raises
    ------
    ValueError
        If there are too few channels or lags to identify so many columns.

    References
    ----------
    Due to De Lathauwer and Castaing (2008). The criterion is equation 22 of Pan, Matilainen,
    Taskinen and Nordhausen (2022), A review of second-order blind identification methods, here
    applied after whitening so that the result does not depend on the channels' units.

    Examples
    --------
    >>> import numpy as np
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sources = [ARMA(ar=[phi, -0.8]) for phi in (1.6, 0.9, 0, -0.9, -1.6)]
    >>> sample = mixture(sources, n=10_000, mixing=np.c_[np.eye(4), np.ones(4)], rng=1)
    >>> bool(tsbss.sobium(sample.x, n_sources=5).angles(sample.mixing).max() < 5)
    True
    """
    q = check_integer("n_sources", n_sources, 2)
    check_choice("method", method, ("auto", "als", "algebraic"))
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing)
    lags = sample.lags(lags, first=0)
    whitening = sample.whiten().whitening
    rank = len(whitening.matrix)
    _check_identifiable(len(lags), rank, q, sample.p)
    route = _route(method, len(lags), rank, q)
    if rank < sample.p:
        warn(rank_message(whitening, layout).rpartition(" The fit has")[0], RankWarning)

    with one_blas_thread():
        blocks, cuts = block_contributions(sample, whitening, lags)
        stack = blocks.sum(axis=0)
        factors = _decompose(stack, q, route, tol, max_iter)
        errors = angular_errors(blocks, cuts, factors.mixing, whitening)
    # Columns that the data do not identify may drift for ever, and that is no failure.
    converged = factors.gain <= max(tol, _DRIFT if errors.max() > VAGUE else 0)
    if not converged:
        warn_unconverged("SOBIUM", max_iter)

    autocovariances = parafac.diagonals(stack, factors.mixing)
    # Sampling error can put a fitted variance below the autocovariances, or even below 0.
    variances = parafac.diagonals(np.eye(rank)[None], factors.mixing)[0]
    variances = np.maximum(variances, np.abs(autocovariances).max(axis=0)) + np.finfo(float).tiny
    autocorrelations = autocovariances / variances
    order = (-(autocorrelations[lags > 0] ** 2).sum(axis=0)).argsort(kind="stable")
    white_mixing = (factors.mixing * np.sqrt(variances))[:, order]
    mixing, filters = whitening.inverse @ white_mixing, white_mixing.T @ whitening.matrix
    orient(mixing, filters, whitening.scales)
    return MixingFit(
        method=route,
        converged=bool(converged),
        n_iter=factors.n_iter,
        misfit=factors.misfit / float(np.vdot(stack, stack)),
        _mixing=mixing,
        _filters=filters,
        _lags=lags,
        _autocovariances=autocorrelations[:, order],
        _errors=errors[order],
        _scales=whitening.scales,
        _mean=sample.mean,
        _n=sample.n,
        _rank=rank,
        _layout=layout,
        _missing=missing,
    )


def _decompose(stack: Array, q: int, route: str, tol: float, max_iter: int) -> parafac.Factors:
    if route == "ALS":
        return parafac.alternate(stack, parafac.scouted_start(stack, q), tol, max_iter)
    direct = parafac.algebraic_solution(stack, q)
    if route == "algebraic":
        return direct
    return parafac.alternate(stack, direct.mixing, tol, max_iter)


def _check_identifiable(n_lags: int, rank: int, q: int, p: int) -> None:
    if q > (most := parafac.most_columns(rank)):
        channels = f"{p} channels" + f" of rank {rank}" * (rank < p)
        raise ValueError(
            f"The mixing of n_sources={q} is not identifiable from {channels}: past {most} "
            "sources, different mixing matrices give the same autocovariances. Lower n_sources or "
            "add channels."
        )
    if n_lags < (fewest := parafac.fewest_matrices(rank, q)):
        raise ValueError(
            f"The mixing of {q} sources in {rank} channels is sure to be identifiable only from "
            f"{fewest} autocovariance matrices or more, and lags gives {n_lags}. Use "
            f"lags={fewest - 1} or more."
        )
    require_memory(
        (3 * q * rank + N_BLOCKS) * (n_lags * rank**2 + q * rank),
        f"The standard errors of {q} sources in {rank} channels at {n_lags} lags",
        "Use fewer channels or lags.",
    )


def _route(method: str, n_lags: int, rank: int, q: int) -> str:
    applies = parafac.has_algebraic_solution(n_lags, rank, q)
    if method == "algebraic" and not applies:
        raise ValueError(
            'method="algebraic" needs at least q lags, and 6 q (q - 1) ≤ p² (p² - 1); got '
            f'q = {q} sources, {n_lags} lags and p = {rank} channels. Use method="auto".'
        )
    if method == "als" or not applies:
        return "ALS"
    require_memory(2 * q**4, f"The algebraic solution for {q} sources", 'Use method="als".')
    return "algebraic" if method == "algebraic" else "ALS from the algebraic solution"
