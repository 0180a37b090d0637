"""Separation under a mixing that drifts or oscillates: TV-SOBI."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from tsbss._core.errors import ConvergenceWarning, RankWarning, require_memory, warn
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import (
    MAX_ITER,
    TOL,
    Lags,
    Missing,
    check_choice,
    check_integer,
    check_number,
    check_stopping,
)
from tsbss._core.sample import Sample, White
from tsbss._methods.steps import white_noise_level, white_rows
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.diagonalization import Rotation, symmetric
from tsbss._numerics.drift import (
    Drift,
    kept_invertible,
    normal_equations,
    rates_from,
    solve_each,
    strongest_frequency,
)
from tsbss._numerics.sign_rule import signed_matrices
from tsbss._results.assembly import warn_of_rank
from tsbss._results.registry import register
from tsbss._results.time_varying import TimeVaryingFit

Variant = Literal["iterated", "first-order", "second-order"]


@register(
    "TV-SOBI",
    uses=("autocorrelation",),
    answer="time-varying",
    assumes="as SOBI, with a mixing that drifts linearly or oscillates",
)
def tv_sobi(
    x: Data,
    /,
    *,
    drift: Literal["linear", "periodic"] = "linear",
    frequency: float | Literal["auto"] = "auto",
    lags: Lags = 12,
    method: Variant = "iterated",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_components: int | None = None,
    pca_components: int | None = None,
    missing: Missing = "raise",
) -> TimeVaryingFit:
    """Separate sources by their autocorrelations, while the mixing drifts or oscillates.

    The model is x_t = mean + A_t z_t, with sources z as for `sobi`, and one of

        linear:    A_t = (I + (t - middle) E) A
        periodic:  A_t = (I + cos(2π f t) E_c + sin(2π f t) E_s) A

    Time t counts the rows of x from 0, oldest first, gaps included. The symmetrised products
    x_t x_(t+k)' are regressed on these functions of time, for lag 0 and each of the lags. SOBI of
    the intercepts R_k gives A. Each E then solves slope_k = E R_k + R_k E' by least squares,
    taken in the sources' coordinates, so that the answer does not depend on the mixing.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        Time in the rows and channels in the columns. The segments of a list follow each other
        without a pause; rows of NaN with `missing="skip"` stand for the time that passes.
    drift : {"linear", "periodic"}
    frequency : "auto" or float
        For periodic drift, f in cycles per row, below 0.5. By default it is the sharpest peak in
        the periodograms of the products of SOBI's sources. A source that is itself a sinusoid has
        such peaks too; give the frequency then.
    {lags}
    method : {"iterated", "first-order", "second-order"}
        What is done about the terms E R_k E' of the products. "first-order" ignores them, and is
        biased unless the drift is small. "second-order", for linear drift, regresses on t² too,
        which adds variance. "iterated" subtracts the terms that the last estimate implies, and
        estimates again until nothing changes.
    {stopping}
    n_components : int, optional
        Fit at full rank, and keep this many of the strongest components.
    pca_components : int, optional
        First reduce the data to this many principal components, within which the mixing drifts.
    {missing}

    References
    ----------
    "first-order" and "second-order" are after Yeredor (2003), TV-SOBI: an expansion of SOBI for
    linearly time-varying mixtures. The periodic model is that of Weisman and Yeredor (2006), as in
    equation 19 of Pan, Matilainen, Taskinen and Nordhausen (2022). What is computed is as above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, drifting_mixture
    >>> sample = drifting_mixture([ARMA(ar=[0.7]), ARMA(ar=[-0.5])], n=10_000, rng=1)
    >>> fit = tsbss.tv_sobi(sample.x)
    >>> tsbss.md_index(fit.unmixing_at(0), sample.mixing_at(0)) < 0.1
    True
    """
    _check_variant(drift, frequency, method)
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing)
    sample, lags = sample.reduced_to(pca_components), sample.lags(lags)
    require_memory(
        40 * (len(lags) + 1) * sample.p**2, f"TV-SOBI of {sample.p:,} channels", "Use fewer lags."
    )
    times = np.arange(sample.n) if layout.complete is None else np.flatnonzero(layout.complete)
    is_sought = drift == "periodic" and frequency == "auto"
    white = sample.whiten(lags) if is_sought else sample.whiten()
    rows = white_rows(sample, white.whitening)
    kept = len(rows) if n_components is None else n_components
    check_integer("n_components", kept, 1, len(rows))
    if is_sought:
        frequency = _find_frequency(white, rows, times, lags)
    model = Drift(layout.n_rows, None if isinstance(frequency, str) else float(frequency))

    basis, with_zero = model.basis(times), np.append(0, lags)
    products = _Products(*normal_equations(rows, basis, sample.edges, with_zero))
    rotation, rates = _estimate(products, method, sample.n, tol, max_iter)

    order = (-rotation.strengths).argsort(kind="stable")
    unmixing, mixing = signed_matrices(rotation.filters[order], white.whitening)
    filters = unmixing @ white.whitening.inverse
    relative = filters @ _with_identity(rates) @ np.linalg.inv(filters)
    sources = solve_each(relative, basis, filters @ rows)
    scales = sources.std(axis=1, ddof=1, keepdims=True)
    warn_of_rank(white.whitening, layout, pca_components)
    fit = TimeVaryingFit(
        converged=rotation.converged,
        n_iter=rotation.n_iter,
        _terms=mixing @ relative * scales.T,
        _unmixing=unmixing / scales,
        _strengths=rotation.strengths[order],
        _sources=Sample((sources / scales).T, sample.edges, np.zeros(len(rows))),
        _mean=sample.mean,
        _k=kept,
        _drift=model,
        _layout=layout,
        _details={"drift": drift, "method": method, "lags": lags},
    )
    if not fit.converged:
        warn(
            f"TV-SOBI did not converge in {fit.n_iter} iterations. If the drift is large, fit a "
            "shorter stretch; otherwise raise max_iter, or use sobi.",
            ConvergenceWarning,
        )
    elif fit._singularity:
        warn(fit._singularity, RankWarning)
    return fit


def _check_variant(drift: str, frequency: float | str, method: str) -> None:
    check_choice("drift", drift, ("linear", "periodic"))
    check_choice("method", method, get_args(Variant))
    if isinstance(frequency, str):
        check_choice("frequency, unless it is a number,", frequency, ("auto",))
    elif drift == "linear":
        raise ValueError(
            f'frequency belongs to drift="periodic"; got drift="{drift}". Leave frequency out, or '
            "change the drift."
        )
    else:
        check_number("frequency, in cycles per row,", frequency, 0, 0.5)
    if drift == "periodic" and method == "second-order":
        raise ValueError('method="second-order" belongs to linear drift; use "iterated".')


def _find_frequency(white: White, rows: Array, times: Indices, lags: Indices) -> float:
    if len(times) < 32:
        raise ValueError(
            f'frequency="auto" needs at least 32 rows; x has {len(times)}. Give the frequency.'
        )
    filters = symmetric(white.autocovariances, start=None, tol=1e-6, max_iter=100).filters
    autocorrelations = np.vecdot(filters @ white.autocovariances, filters)
    return strongest_frequency(filters @ rows, times - times[0], lags, autocorrelations)


class _Products(NamedTuple):
    """The regression of the lagged products on f_a(t) f_b(t + k), which is number a m + b."""

    gram: Array
    sums: Array

    def projection(self, terms: Array) -> Array:
        """The matrices that turn the sums of these terms into their coefficients."""
        gram = self.gram[:, terms][:, :, terms]
        if np.linalg.cond(gram[0]) > 1e8 or gram[:, 0, 0].min() < 4 * len(terms):
            raise ValueError(
                "The lagged pairs of x do not cover enough of the drift to estimate it. Use "
                "smaller lags, or a frequency of at least one cycle in all and away from 0.5."
            )
        return np.linalg.inv(gram + 1e-11 * gram[:, :1, :1] * np.eye(len(terms)))

    def weights(self, m: int) -> Array:
        """Each lag's precision. Half a period apart, the two times' changes cancel."""
        power = self.gram.diagonal(axis1=1, axis2=2)[:, 1:m].sum(axis=1).clip(0)
        return power / power[0]


def _estimate(
    products: _Products, method: str, n: int, tol: float, max_iter: int
) -> tuple[Rotation, Array]:
    """The filters of the white series at the mean mixing, and the rates E in its coordinates."""
    depth, m2, p, _ = products.sums.shape
    m = round(m2**0.5)
    terms = np.array([0, 1, 3]) if method == "second-order" else np.arange(m)
    projection, weights = products.projection(terms), products.weights(m)
    observed = np.einsum("kab,kbij->kaij", projection, products.sums[:, terms])[:, :m]
    # What the term f_a(t) f_b(t + k) E_a R_k E_b' adds to each coefficient, for a and b from 1.
    aliases = (projection @ products.gram[:, terms])[:, :m].reshape(depth, m, m, m)[:, :, 1:, 1:]
    aliases = aliases.reshape(depth, m, -1)
    noise = white_noise_level(depth, p, n)
    # Between tied sources any turning fits; left to chance it would keep the iteration going.
    ridge = noise if method == "iterated" else 1e-12
    excess, start = np.zeros_like(observed), None
    n_iter, settled = 0, False
    while not settled and n_iter < max_iter:
        n_iter += 1
        coefficients = observed - excess
        values, vectors = np.linalg.eigh(coefficients[0, 0])
        if values[0] <= 0:
            raise ValueError(
                "x does not follow this drift: the covariance matrix that it implies for the mean "
                'mixing is not positive definite. Try method="first-order", a shorter stretch, or '
                "nss_td_jd if it is the sources that change."
            )
        root = (vectors / np.sqrt(values)) @ vectors.T
        stack = root @ coefficients[1:, 0] @ root
        rotation = symmetric(stack, start=start, tol=tol, max_iter=max_iter, noise_level=noise)
        start, filters = rotation.filters, rotation.filters @ root
        mixing, turned = np.linalg.inv(filters), filters @ coefficients @ filters.T
        own = turned[:, 0].diagonal(axis1=1, axis2=2)
        rates = rates_from(turned[:, 1:], own, weights, ridge)
        if method != "iterated":
            return rotation._replace(filters=filters), mixing @ rates @ filters
        rates = mixing @ kept_invertible(rates) @ filters
        squares = (rates @ coefficients[:, :1])[:, :, None] @ rates.mT
        implied = (aliases @ squares.reshape(depth, -1, p * p)).reshape(observed.shape)
        settled, excess = bool(np.abs(implied - excess).max() <= tol), implied
    return Rotation(filters, rotation.strengths, settled and rotation.converged, n_iter), rates


def _with_identity(rates: Array) -> Array:
    return np.concatenate([np.eye(rates.shape[1])[None], rates])
