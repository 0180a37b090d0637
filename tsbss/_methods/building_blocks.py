"""The steps of SOBI, for assembling other methods: whitening, lagged moments, diagonalisation."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import (
    MAX_ITER,
    TOL,
    Lags,
    Missing,
    check_choice,
    check_stopping,
    is_integer,
)
from tsbss._numerics import oblique
from tsbss._numerics.arrays import Array, nearest_orthogonal, read_only
from tsbss._numerics.complex_jacobi import hermitian
from tsbss._numerics.diagonalization import Rotation, deflation, flury_gautschi, symmetric
from tsbss._numerics.small import congruent, strongest_first
from tsbss._numerics.stacks import make_peaks_positive, scan, weighted_strengths, with_unit_traces
from tsbss._numerics.threads import one_blas_thread
from tsbss._results.assembly import warn_of_rank
from tsbss._results.building_blocks import JointDiagonalization, Whitened

Method = Literal["jacobi", "deflation", "flury-gautschi", "uwedge", "ffdiag", "acdc", "pham"]

_METHODS = get_args(Method)
_ORTHOGONAL = ("jacobi", "deflation", "flury-gautschi")
_LIKELIHOODS: dict[str, Callable[..., Rotation]] = {
    "flury-gautschi": flury_gautschi,
    "pham": oblique.pham,
}
_LEAST_SQUARES = {"jacobi": symmetric, "deflation": deflation, **oblique.LEAST_SQUARES}
_SMALL = 2**11  # numbers, below which BLAS starts no threads anyway
_ASYMMETRY = 1e-5  # allows for matrices that were computed in single precision


def whiten(x: Data, /, *, missing: Missing = "raise") -> Whitened:
    """Centre a series and give it the covariance matrix I, with the divisor T - 1.

    The whitening matrix is the symmetric inverse root of the covariance matrix. Data of rank r < p
    give r series, and a warning. The result has `series`, `matrix`, `inverse` and `mean`.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
    missing : {"raise", "skip"}
        As for `sobi`.

    Examples
    --------
    >>> import numpy as np
    >>> import tsbss
    >>> white = tsbss.whiten(tsbss.datasets.us_macro())
    >>> np.allclose(white.series.cov(), np.eye(7))
    True
    """
    sample, layout = read_sample(x, missing, min_channels=1)
    whitening = sample.whiten().whitening
    matrix, inverse = whitening.matrix, whitening.inverse
    warn_of_rank(whitening, layout)
    if len(matrix) == sample.p:
        rotation = nearest_orthogonal(inverse)
        matrix, inverse = rotation @ matrix, inverse @ rotation.T
    values = sample.project_in_place(matrix).values
    return Whitened(read_only(matrix), read_only(inverse), read_only(sample.mean), values, layout)


def autocovariances(x: Data, /, lags: Lags = 12, *, missing: Missing = "raise") -> Array:
    """The symmetrised autocovariance matrices of a series, K x p x p.

    Each is the symmetric part of the mean of (x_t - mean) (x_(t+k) - mean)' over the pairs that lie
    within a segment. Lag 0 gives the covariance matrix, with the divisor T - 1.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
    lags : int or sequence of int
        All lags from 1 to this, or exactly these, which may include 0.
    missing : {"raise", "skip"}
        As for `sobi`.

    Examples
    --------
    >>> import tsbss
    >>> tsbss.autocovariances(tsbss.datasets.us_macro(), [0, 1, 4]).shape
    (3, 7, 7)
    """
    sample, _ = read_sample(x, missing, min_channels=1)
    stack = sample.autocovariances(sample.lags(lags, first=int(is_integer(lags))))
    if not np.isfinite(stack).all():
        raise ValueError("x holds values too large to square; divide it by a constant.")
    return stack


def joint_diagonalize(
    matrices: ArrayLike,
    /,
    *,
    method: Method = "jacobi",
    weights: ArrayLike | None = None,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
) -> JointDiagonalization:
    """Find filters, the rows of W, that make all the matrices D_k = W M_k W* nearly diagonal.

    For every method the rows have unit length and a positive largest entry. They come in decreasing
    order of Σ_k w_k d_ki², where d_ki are the diagonal entries. The result has `filters`,
    `matrices`, `diagonals`, `strengths`, `off_diagonal`, `converged` and `n_iter`.

    Parameters
    ----------
    matrices : array, K x p x p
        Real and symmetric; for "jacobi" they may also be complex and Hermitian.
    method : str
        With an orthogonal or unitary W:

        - "jacobi" maximises Σ w_k d_ki² over all rows at once, by plane rotations.
        - "deflation" maximises it for one row, then for the next in what remains.
        - "flury-gautschi" minimises Σ w_k log d_ki, for positive definite matrices.

        With any invertible W:

        - "uwedge" and "ffdiag" solve Σ_k w_k d_ki (D_k)_ij = 0 for all i ≠ j. Both estimate the
          leakage E between rows by least squares; one applies (I + E)⁻¹ and the other I - E.
        - "acdc" minimises Σ w_k ‖M_k - A Λ_k A'‖² over A = W⁻¹ and diagonal Λ_k. It takes
          Gauss-Newton steps rather than alternating, at a cost that grows as p⁶.
        - "pham" minimises Σ w_k (log det diag D_k - log det D_k), for positive definite matrices.
    weights : sequence of K numbers, optional
        The w_k, which are not negative; 1 by default.
    init : array, p x p, optional
        Filters to start from. The orthogonal methods take the nearest orthogonal matrix.
    tol : float
        Iteration stops when no filter takes in more than this much of another.
    max_iter : int
        After this many iterations the result has `converged=False`, with a warning.

    References
    ----------
    After Cardoso and Souloumiac (1996), Flury and Gautschi (1986), Tichavský and Yeredor (2009),
    Ziehe et al. (2004), Yeredor (2002) and Pham (2001); what is computed is stated above.

    Examples
    --------
    SOBI from its parts:

    >>> import tsbss
    >>> x = tsbss.datasets.us_macro()
    >>> white = tsbss.whiten(x)
    >>> found = tsbss.joint_diagonalize(tsbss.autocovariances(white.series, 4))
    >>> tsbss.md_index(found.filters @ white.matrix, tsbss.sobi(x, lags=4).mixing) < 1e-5
    True
    """
    check_choice("method", method, _METHODS)
    check_stopping(tol, max_iter)
    given, stack = _read_stack(matrices, method)
    shares = _equal_weights(len(stack)) if weights is None else _read_weights(weights, len(stack))
    start = None if init is None else _read_start(init, stack, method)
    with one_blas_thread() if stack.size > _SMALL else nullcontext():
        found = _solve(stack, None if weights is None else shares, method, start, tol, max_iter)
        strengths = found.strengths
        if method in _LIKELIHOODS:
            strengths = weighted_strengths(congruent(found.filters, stack), shares)
        filters = strongest_first(np.ascontiguousarray(found.filters), strengths)[0]
        make_peaks_positive(filters)
        nearly_diagonal = congruent(filters, given)
    if not found.converged:
        warn_unconverged(method, found.n_iter)
    for array in filters, nearly_diagonal, shares:
        array.setflags(write=False)
    return JointDiagonalization(
        method, filters, nearly_diagonal, shares, found.converged, found.n_iter
    )


def _solve(
    stack: Array, weights: Array | None, method: str, start: Array | None, tol: float, max_iter: int
) -> Rotation:
    if method in _LIKELIHOODS:
        stack = _definite(stack, method)
    if weights is not None:
        stack, weights = stack[weights > 0], weights[weights > 0] / weights.max()
        if method not in _LIKELIHOODS:
            stack *= np.sqrt(weights)[:, None, None]
    if method == "acdc":
        require_memory(*oblique.acdc_memory(stack.shape[1]))
    if start is None and method not in _ORTHOGONAL:
        start = oblique.oblique_start(stack)
        if start is None:
            raise ValueError(
                f'method="{method}" needs matrices that are not all singular in the same '
                "direction, and these are. Leave out the redundant channels first, as whiten does."
            )
    if method in _LIKELIHOODS:
        weights = _equal_weights(len(stack)) if weights is None else weights
        return _LIKELIHOODS[method](stack, weights, start=start, tol=tol, max_iter=max_iter)
    diagonalizer = hermitian if stack.dtype.kind == "c" else _LEAST_SQUARES[method]
    return diagonalizer(stack, start=start, tol=tol, max_iter=max_iter)


def _equal_weights(depth: int) -> Array:
    return np.array([1.0] * depth)  # quicker than np.ones, which shows in a problem this small


def _numbers(name: str, value: ArrayLike, complex_too: bool) -> Array:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, but its parts differ in size.") from error
    if array.dtype.kind not in "fiu" + "c" * complex_too:
        remedy = ' Only method="jacobi" takes complex matrices.' * (array.dtype.kind == "c")
        raise TypeError(f"{name} must hold real numbers; got {array.dtype}.{remedy}")
    array = np.array(array, complex if array.dtype.kind == "c" else float, order="C")
    if isinstance(value, np.ma.MaskedArray):
        array[np.ma.getmaskarray(value)] = np.nan
    return array


def _read_stack(matrices: ArrayLike, method: str) -> tuple[Array, Array]:
    """A symmetric copy, and the same with a largest entry of 1, whose powers cannot overflow."""
    stack = _numbers("matrices", matrices, method == "jacobi")
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2] or not stack.size:
        raise ValueError(
            f"matrices must have the shape K x p x p; got {stack.shape}. Pass [matrix] for just "
            "one, and np.moveaxis(matrices, -1, 0) for R's p x p x K."
        )
    largest, bad = scan(stack, _ASYMMETRY)
    if bad >= 0 and not np.isfinite(largest):
        raise ValueError(
            f"matrices must be finite, but matrix {bad} has a missing or infinite value."
        )
    if bad >= 0:
        raise ValueError(
            f"matrices must be symmetric or Hermitian, but matrix {bad} is not. Pass (M + M*) / 2, "
            "and for a complex M also (M - M*) / 2j."
        )
    return stack, stack / (largest or 1)


def _definite(stack: Array, method: str) -> Array:
    """The stack with each matrix at one size, which a likelihood does not see."""
    scaled, definite = with_unit_traces(stack)
    if definite:
        return scaled
    values = np.linalg.eigvalsh(stack)
    worst = (values[:, 0] / np.maximum(np.abs(values[:, -1]), 1e-300)).argmin()
    other = "jacobi" if method in _ORTHOGONAL else "uwedge"
    raise ValueError(
        f'method="{method}" needs positive definite matrices, but matrix {worst} is singular or '
        f'indefinite. Use method="{other}".'
    )


def _read_weights(weights: ArrayLike, depth: int) -> Array:
    shares = _numbers("weights", weights, False)
    if shares.shape != (depth,) or not (shares.min() >= 0 and 0 < shares.max() < np.inf):
        raise ValueError(
            f"weights must be {depth} finite numbers, one for each matrix, none negative and not "
            f"all 0; got {np.array2string(shares, threshold=8)}."
        )
    return shares


def _read_start(init: ArrayLike, stack: Array, method: str) -> Array:
    start, p = _numbers("init", init, stack.dtype.kind == "c"), stack.shape[1]
    usable = start.shape == (p, p) and np.isfinite(start).all() and start.any(axis=1).all()
    if not usable or np.linalg.matrix_rank(start := oblique.unit_rows(start)) < p:
        raise ValueError(
            f"init must be a finite, invertible {p} x {p} matrix with a filter in each row, such "
            f"as an earlier result's; got one of shape {start.shape} that is not."
        )
    return nearest_orthogonal(start) if method in _ORTHOGONAL else start
