"""Separation of tensor series, mode by mode.

Each body is given one mode of the whitened series, and finds its rotation as the vector method of
the same name would, from moments that are averaged over the mode's fibres.
"""

from typing import Unpack

from tsbss._core.blocks import Blocks
from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, Lags, check_integer
from tsbss._core.tensors import Mode
from tsbss._methods.blockwise import blockwise_mode
from tsbss._methods.steps import white_noise_level
from tsbss._numerics import fourth_moments, tensor_moments
from tsbss._numerics.arrays import LAG_ZERO
from tsbss._numerics.diagonalization import eigenbasis, symmetric
from tsbss._results.tensor_estimator import ModeSolution, TensorOptions, modewise

_WORKING_COPIES = 8  # of one lag's fourth moments, with two lags in progress


@modewise(
    "Tensor AMUSE",
    uses=("autocorrelation",),
    assumes="as AMUSE, for the slices of each mode; one mixing matrix a mode",
)
def tensor_amuse(x: Mode, /, *, lag: int = 1, **shared: Unpack[TensorOptions]) -> ModeSolution:
    """Separate a tensor series by its autocorrelations at one lag.

    The model is that of `tensor_sobi`. In each mode the slices' average autocorrelations at this
    lag must all differ. The components lie along the eigenvectors of the mode's symmetrised
    autocovariance matrix, and their strengths are the squared eigenvalues.

    Parameters
    ----------
    {x}
    lag : int
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Computed as in section 3.6 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, tensor_mixture
    >>> cells = [[ARMA(ar=[a + b]) for b in (0.3, -0.3)] for a in (0.6, 0.1, -0.4)]
    >>> sample = tensor_mixture(cells, n=5000, rng=1)
    >>> tsbss.tensor_amuse(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags([check_integer("lag", lag)], name="lag")
    return ModeSolution(eigenbasis(x.autocovariances(lags)[0]), {"lags": lags})


@modewise(
    "Tensor SOBI",
    uses=("autocorrelation",),
    assumes="as SOBI, for the slices of each mode; one mixing matrix a mode",
)
def tensor_sobi(
    x: Mode,
    /,
    *,
    lags: Lags = 12,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[TensorOptions],
) -> ModeSolution:
    """Separate a tensor series by its autocorrelations at several lags.

    The model is X_t = mean + A_1 Z_t A_2' for matrices, and in general Z_t multiplied by a matrix
    along each mode. The cells of Z are uncorrelated and stationary. Cells may follow the same law:
    it is enough that any two slices of a mode differ in their average autocorrelation at one of
    the lags. After whitening, each mode's autocovariance matrices are jointly diagonalised. A
    component's strength is the sum of its squared diagonal entries.

    Parameters
    ----------
    {x}
    {lags}
    {stopping}
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Computed as in section 3.6 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods. Agrees with `tSOBI`
    in R's tensorBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, tensor_mixture
    >>> cells = [[ARMA(ar=[a, b]) for b in (0.3, -0.3)] for a in (0.6, 0.1, -0.4)]
    >>> sample = tensor_mixture(cells, n=5000, rng=1)
    >>> tsbss.tensor_sobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags)
    rotation = symmetric(
        x.autocovariances(lags),
        start=None,
        tol=tol,
        max_iter=max_iter,
        noise_level=white_noise_level(len(lags), x.p, x.n * x.n_fibres),
    )
    return ModeSolution(rotation, {"lags": lags})


@modewise(
    "Tensor gFOBI",
    uses=("volatility",),
    assumes="as gFOBI, for the slices of each mode; one mixing matrix a mode",
)
def tensor_gfobi(
    x: Mode,
    /,
    *,
    lags: Lags = 12,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[TensorOptions],
) -> ModeSolution:
    """Separate a tensor series by its lagged fourth moments: generalised FOBI for tensors.

    The model is that of `tensor_sobi`, with independent cells that have finite fourth moments. Any
    two slices of a mode must differ in their average of z_t² z_(t+k)² at one of the lags. With Y
    the whitened tensor as a matrix whose columns are the mode's fibres, the means of
    Y_t Y_(t+k)' Y_(t+k) Y_t' are jointly diagonalised. Strengths are measured as by `gfobi`.

    The vector method was published with t and t + k exchanged, and a mode that has only one fibre
    follows it.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. Lag 0 alone gives tensor FOBI.
    {stopping}
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Agrees with `tgFOBI` in R's tensorBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, IID, tensor_mixture
    >>> cells = [[GARCH(0.2, 0.7), IID("normal")], [IID("normal"), IID("normal")]]
    >>> sample = tensor_mixture(cells, n=20_000, rng=1)
    >>> tsbss.tensor_gfobi(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags, first=0)
    require_memory(2 * len(lags) * x.p**2, f"gFOBI of a mode of length {x.p:,}", "Use fewer lags.")
    if x.n_fibres == 1:
        matrices = fourth_moments.energy_matrices(x.values.T, x.edges, -lags)
    else:
        matrices = tensor_moments.energy_matrices(x.matrices(), x.edges, lags)
    noise_level = 16 * (x.p + x.n_fibres + 3) * (len(lags) + x.p) / (x.n * x.n_fibres)
    rotation = symmetric(matrices, start=None, tol=tol, max_iter=max_iter, noise_level=noise_level)
    return ModeSolution(rotation, {"lags": lags})


@modewise(
    "Tensor gJADE",
    uses=("volatility",),
    assumes="as gJADE, for the slices of each mode; one mixing matrix a mode",
)
def tensor_gjade(
    x: Mode,
    /,
    *,
    lags: Lags = 12,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[TensorOptions],
) -> ModeSolution:
    """Separate a tensor series by its lagged fourth cumulants: generalised JADE for tensors.

    The model is that of `tensor_sobi`, with independent cells that have finite fourth moments. All
    cells may follow one law, provided that it has volatility clustering or excess kurtosis. Let U
    and V be the whitened tensor at times t and t + k, as matrices whose columns are the mode's f
    fibres, G = U V', and Σ the mean of U U' / f. For all i, j and lags k, the matrices

        mean(G_ij (G + G') - (V V')_ij U U') / f - Σ (E_ij + E_ji + f δ_ij I) Σ

    are jointly diagonalised. A component's strength is the sum of its squared diagonal entries. A
    mode that has only one fibre uses the cumulant matrices of `gjade` instead.

    For a mode of length p, time grows as T p⁴ and memory as p⁴.

    Parameters
    ----------
    {x}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. Lag 0 alone gives tensor JADE.
    {stopping}
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Agrees with `tgJADE` in R's tensorBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import GARCH, tensor_mixture
    >>> sample = tensor_mixture([[GARCH(0.2, 0.7)] * 2] * 3, n=20_000, rng=1)
    >>> tsbss.tensor_gjade(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags, longest = x.lags(lags, first=0), max(x.tensor.shape)
    require_memory(
        _WORKING_COPIES * fourth_moments.packed_size(longest) * longest**2,
        f"The fourth moments that gJADE needs of a mode of length {longest:,}",
        "Reduce the modes with pca_components, or use tensor_gfobi.",
    )
    if x.n_fibres == 1:
        matrices = fourth_moments.cumulant_matrices(x.values.T, x.edges, lags)
    else:
        covariance = x.covariance() * (1 - 1 / x.n)  # a mean, like the fourth moments beside it
        matrices = tensor_moments.cumulant_matrices(x.matrices(), x.edges, lags, covariance)
    noise_level = 8 * (len(lags) + 3) * (x.p + 2) ** 2 / x.n
    rotation = symmetric(matrices, start=None, tol=tol, max_iter=max_iter, noise_level=noise_level)
    return ModeSolution(rotation, {"lags": lags})


@modewise(
    "Tensor NSS-JD",
    uses=("non-stationarity",),
    assumes="as NSS-JD, for the slices of each mode; one mixing matrix a mode",
)
def tensor_nss_jd(
    x: Mode,
    /,
    *,
    blocks: Blocks = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[TensorOptions],
) -> ModeSolution:
    """Separate a tensor series by how its variances change over blocks of time.

    The model is that of `tensor_sobi`, with uncorrelated cells whose variances change. No two
    slices of a mode may have proportional average variances over the blocks. It is
    `tensor_nss_td_jd` with lag 0 alone.

    Parameters
    ----------
    {x}
    {blocks}
    {stopping}
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Agrees with `tNSS.JD` in R's tensorBSS.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import IID, tensor_mixture
    >>> variances = [[[9, 1], [1, 1]], [[1, 1], [1, 9]]]  # in the first and the second half
    >>> sample = tensor_mixture([[IID()] * 2] * 2, n=6000, variances=variances, rng=1)
    >>> tsbss.tensor_nss_jd(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    return blockwise_mode(x, blocks, LAG_ZERO, tol, max_iter)


@modewise(
    "Tensor NSS-TD-JD",
    uses=("non-stationarity", "autocorrelation"),
    assumes="as NSS-TD-JD, for the slices of each mode; one mixing matrix a mode",
)
def tensor_nss_td_jd(
    x: Mode,
    /,
    *,
    blocks: Blocks = None,
    lags: Lags = 11,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[TensorOptions],
) -> ModeSolution:
    """Separate a tensor series by its variances and autocovariances in blocks of time.

    The model is that of `tensor_sobi`, with uncorrelated cells that are stationary within each
    block. Any two slices of a mode must differ in average autocovariance at some lag in some block.
    Each mode's matrices of all blocks and lags are jointly diagonalised, and strengths are measured
    as by `nss_td_jd`. Each block is centred on its own, except in a mode that has only one fibre,
    which follows the vector method.

    Parameters
    ----------
    {x}
    {blocks}
    lags : int or sequence of int
        All lags from 0 to this, or exactly these. No pair crosses from one block to the next.
    {stopping}
    {shared}

    References
    ----------
    Due to Virta and Nordhausen (2017). Agrees with `tNSS.TD.JD` in R's tensorBSS, whose default is
    `lags=12`.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, tensor_mixture
    >>> cells = [[ARMA(ar=[0.7])] * 2, [ARMA(ar=[-0.5])] * 2]  # rows differ in autocorrelation,
    >>> variances = [[[4, 1], [4, 1]], [[1, 4], [1, 4]]]  # and columns in variance
    >>> sample = tensor_mixture(cells, n=6000, variances=variances, rng=1)
    >>> tsbss.tensor_nss_td_jd(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags, first=0)
    rotation, details = blockwise_mode(x, blocks, lags, tol, max_iter)
    return ModeSolution(rotation, {**details, "lags": lags})
