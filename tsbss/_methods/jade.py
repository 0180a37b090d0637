"""Separation by the fourth moments of one time point: FOBI, JADE and k-JADE."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, SharedOptions, check_integer
from tsbss._core.sample import Sample
from tsbss._methods.steps import require_room_for_all_moments, whitened
from tsbss._numerics.arrays import LAG_ZERO, Array, identity
from tsbss._numerics.complex_jacobi import hermitian
from tsbss._numerics.diagonalization import Rotation, eigenbasis, symmetric
from tsbss._numerics.fourth_moments import (
    banded_cumulant_matrices,
    complex_cumulant_matrices,
    energy_matrices,
)
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.kurtosis import FOBITheory, JADETheory, kurtosis_tie_pvalues


@estimator(
    "FOBI",
    uses=("non-Gaussianity",),
    assumes="independent sources whose kurtoses all differ",
    inference=("sandwich", "iid"),
)
def fobi(x: Sample, /, **shared: Unpack[SharedOptions]) -> Solution:
    """Separate independent sources of unequal kurtosis: fourth-order blind identification.

    The model is x_t = mean + A z_t, with independent sources z whose kurtoses are finite and all
    different; the order of time plays no part. With y the whitened series, the sources lie along
    the eigenvectors of the mean of ‖y‖² y y'. An eigenvalue less p + 2 estimates a source's excess
    kurtosis, and its square is the component's strength.

    It needs no iteration, and is usually much less accurate than `jade`.

    Parameters
    ----------
    {x}
    {shared}

    References
    ----------
    Due to Cardoso (1989). Agrees with `FOBI` in R's JADE.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("exponential"), IID("uniform"), IID("normal")], n=20_000, rng=1)
    >>> tsbss.fobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    white, rows = whitened(x, ddof=0)
    return Solution(white.whitening, _by_kurtosis(rows), FOBITheory())


@estimator(
    "JADE",
    uses=("non-Gaussianity",),
    takes_complex=True,
    assumes="independent sources; all but one have excess kurtosis",
    inference=("sandwich", "iid"),
)
def jade(
    x: Sample,
    /,
    *,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate independent sources by joint approximate diagonalisation of their cumulants.

    The model is x_t = mean + A z_t, with independent sources z that have finite fourth moments. At
    most one may have an excess kurtosis of 0, as a Gaussian has; the order of time plays no part.
    With y the whitened series, JADE jointly diagonalises the cumulant matrices of y y' with each
    y_i y_j, starting from `fobi`. A component's strength is the sum of its squared diagonal
    entries, which estimates its squared excess kurtosis.

    The data may be complex, and the sources circular or not. Each is then found up to a phase, set
    so that its largest standardised loading is real and positive. Such a fit has no standard
    errors, forecasts or volatility.

    Time grows as T p⁴ and memory as p⁴; `kjade` is for many channels.

    Parameters
    ----------
    {x}
    {iteration}
    {shared}

    References
    ----------
    Due to Cardoso and Souloumiac (1993). Agrees with `JADE` in R's JADE.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("uniform"), IID("uniform"), IID("normal")], n=5000, rng=1)
    >>> tsbss.jade(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    require_room_for_all_moments("JADE", x, instead="kjade or fastica")
    white, rows = whitened(x, ddof=0)
    start = white.start_from(init)
    if x.is_complex:
        matrices = complex_cumulant_matrices(rows)
        if start is None:  # the matrices for |y_i|² add up to FOBI's
            start = np.linalg.eigh(matrices[:: len(rows) + 1].sum(axis=0)).eigenvectors.conj().T
        rotation = hermitian(
            matrices, start=start, tol=tol, max_iter=max_iter, noise_level=_noise_level(rows)
        )
        return Solution(white.whitening, rotation, tie_test=kurtosis_tie_pvalues)
    rotation = _diagonalized(rows, len(rows), start, tol, max_iter)
    return Solution(white.whitening, rotation, JADETheory())


@estimator(
    "k-JADE",
    uses=("non-Gaussianity",),
    assumes="as JADE; best if few sources share a kurtosis",
)
def kjade(
    x: Sample,
    /,
    *,
    band: int = 1,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """A quicker `jade`, on the few cumulant matrices that matter once `fobi` has been applied.

    With y the FOBI components in order of kurtosis, k-JADE jointly diagonalises the cumulant
    matrices of y y' with y_i y_j for |i - j| < band. The model and the strengths are those of
    `jade`. If no more than `band` sources share a kurtosis, so is the accuracy on long series.

    Time grows as band T p³ and memory as band p³. For standard errors use `ascov("bootstrap")`.

    Parameters
    ----------
    {x}
    band : int
        The k of the name. The number of channels gives JADE.
    {iteration}
    {shared}

    References
    ----------
    Due to Miettinen, Nordhausen, Oja and Taskinen (2013). Agrees with `k_JADE` in R's JADE.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, mixture
    >>> sample = mixture([IID("exponential"), IID("uniform"), IID("normal")], n=5000, rng=1)
    >>> tsbss.kjade(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    band, p = check_integer("band", band, 1, x.p), x.pca_components or x.p
    require_memory(
        5 * band * p**3,
        f"The cumulant matrices that k-JADE needs of {p:,} channels",
        "Narrow the band, reduce the data with pca_components, or use fastica.",
    )
    white, rows = whitened(x, ddof=0)
    rotation = _diagonalized(rows, band, white.start_from(init), tol, max_iter)
    return Solution(
        white.whitening, rotation, details={"band": band}, tie_test=kurtosis_tie_pvalues
    )


def _noise_level(rows: Array) -> float:
    """A strength that Gaussian components stay below."""
    return 32 * (len(rows) + 2) ** 2 / rows.shape[1]


def _by_kurtosis(rows: Array) -> Rotation:
    """FOBI's filters of a white series, in increasing order of their eigenvalues."""
    return eigenbasis(energy_matrices(rows, np.array([0, rows.shape[1]]), LAG_ZERO)[0])


def _diagonalized(
    rows: Array, band: int, start: Array | None, tol: float, max_iter: int
) -> Rotation:
    """Jointly diagonalise a band of the cumulant matrices of the FOBI components."""
    basis = _by_kurtosis(rows).filters
    rotation = symmetric(
        banded_cumulant_matrices(basis.dot(rows), band),
        start=identity(len(rows)) if start is None else start @ basis.T,
        tol=tol,
        max_iter=max_iter,
        noise_level=_noise_level(rows),
    )
    return rotation._replace(filters=rotation.filters.dot(basis))
