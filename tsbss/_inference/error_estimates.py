"""Ways to estimate the distribution of a fit's relative error from its sources."""

import numpy as np

from tsbss._core.options import check_integer
from tsbss._core.sample import Sample
from tsbss._inference.prewhitening import Autoregressions
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.spectra import truncated_spectra
from tsbss._theory.equations import Theory
from tsbss._theory.errors import PairwiseError, SampledError
from tsbss._theory.second_order import SecondOrder


def sandwich_error(theory: Theory, sources: Sample, *, limiting: bool = False) -> SampledError:
    """E is a sum over time, so its covariance is the long-run covariance of the summands.

    The `limiting` form leaves out any terms that a theory adds for a sample's finite length.
    """
    cuts, influence = block_cuts(sources.n, sources.p**2), theory.block_influence
    if limiting:
        influence = getattr(theory, "limiting_influence", influence)
    return SampledError(long_run_draws(influence(sources, cuts), cuts))


def gaussian_error(
    theory: SecondOrder, sources: Sample, max_lag: int | None
) -> tuple[PairwiseError, int]:
    """The closed form for Gaussian sources, and the last lag at which it consulted the data."""
    reach, n = int(theory.lags.max()), _effective_length(theory, sources)
    if max_lag is None:
        models = Autoregressions.fit(sources, 2 * reach)
        spectra, max_lag = models.spectra(2 * reach, 4 * sources.n), models.order
    else:
        max_lag = check_integer("max_lag", max_lag, reach, sources.longest - 1)
        rho = sources.own_autocovariances(np.arange(max_lag + 1))
        spectra = truncated_spectra(rho, max_lag + reach + 1)
    error = theory.gaussian_error(sources.own_autocovariances(theory.lags), spectra, n)
    if (error.variance < 0).any():
        raise ValueError(
            f"Cutting the autocorrelations off at max_lag={max_lag} gives negative variances, "
            "because they have not died out there. Leave max_lag to be chosen from the data."
        )
    return error, max_lag


def linear_error(theory: SecondOrder, sources: Sample) -> tuple[PairwiseError, int]:
    """As `gaussian_error`, with the fourth moments of the residuals of autoregressions."""
    reach, n = int(theory.lags.max()), _effective_length(theory, sources)
    models = Autoregressions.fit(sources, 2 * reach)
    spectra = models.spectra(2 * reach, 4 * sources.n)
    residuals = models.residuals(sources).values
    squares = Sample.centring(residuals**2 / residuals.var(axis=0))
    cumulants = squares.values.T @ squares.values / squares.n
    np.fill_diagonal(cumulants, 0)
    # If a source is not invertible, each residual blends several innovations. The long-run
    # variance of the squares is still that of the innovations' squares, 2 + the excess kurtosis.
    lags = np.arange(models.order + 1)
    own = squares.own_autocovariances(lags) * (lags[:, None] <= models.orders)
    excess_kurtoses = np.maximum(2 * own.sum(axis=0) - own[0], 0) - 2
    rho = sources.own_autocovariances(theory.lags)
    responses = models.impulse_responses(spectra.shape[1])
    error = theory.linear_error(rho, spectra, excess_kurtoses, n)
    return error + theory.dependent_shocks_error(rho, responses, cumulants, n), models.order


def _effective_length(theory: SecondOrder, sources: Sample) -> float:
    lengths = sources.count_pairs(theory.lags) + theory.lags  # T, unless there are breaks
    if lengths.min() < 0.75 * sources.n:
        raise ValueError(
            f"The closed form assumes long unbroken stretches, but at lag {theory.lags.max()} "
            f'breaks cost {1 - lengths.min() / sources.n:.0%} of the pairs. Use method="sandwich".'
        )
    return float(lengths.mean())
