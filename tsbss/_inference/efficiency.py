"""Choosing among variants of a method by their estimated efficiency."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tsbss._core.sample import Sample
from tsbss._inference.prewhitening import Autoregressions
from tsbss._inference.ties import tied_groups
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.contrasts import Clustering
from tsbss._numerics.long_run import block_cuts, long_run_draws
from tsbss._numerics.spectra import frequencies
from tsbss._theory import volatility
from tsbss._theory.autocorrelations import autocorrelation_draws
from tsbss._theory.equations import orthogonal_influence
from tsbss._theory.errors import RelativeError, SampledError
from tsbss._theory.second_order import SecondOrder


def _identified_pairs(tie_pvalues: Array) -> Array:
    """Which entries of the relative error to count: those between components that are not tied.

    The variance between tied ones is huge and arbitrary, and would decide every comparison. Where
    all are tied, all count.
    """
    counted = ~np.eye(len(tie_pvalues), dtype=bool)
    groups = tied_groups(tie_pvalues)
    for group in groups:
        if len(group) < len(counted):
            counted[np.ix_(group, group)] = False
    return counted


def compare(
    candidates: pd.Index, errors: Iterable[RelativeError], counted: Array, n: int
) -> pd.DataFrame:
    """Each candidate's `limiting_md2` over the counted pairs, with the first least one chosen."""
    identity = np.eye(len(counted))
    variances = np.array([error.variances(identity) for error in errors])
    # Whitening alone gives each pair some variance; a pair without an equation shows none.
    blind = (variances == 0) | (variances.mT == 0)
    hopeless = blind.all(axis=0)
    limits = n * np.where(blind, np.inf, variances)[:, counted & ~hopeless].sum(axis=1)
    chosen = np.arange(len(limits)) == np.argmax(limits <= limits.min() * (1 + 1e-9))
    return pd.DataFrame({"limiting_md2": limits, "chosen": chosen}, candidates)


def _smoothed(sources: Sample, lags: Indices) -> tuple[Array, Array]:
    """The autocorrelations and the spectra of autoregressions fitted to the sources.

    Sample autocorrelations would not do for a comparison: their noise makes every lag look
    informative, and the choice worse than none in short series.
    """
    reach = int(lags.max())
    spectra = Autoregressions.fit(sources, reach).spectra(2 * reach, 4 * sources.n)
    n_frequencies = spectra.shape[1]
    autocorrelations = np.cos(np.outer(lags, frequencies(n_frequencies))) @ spectra.T
    return (autocorrelations / n_frequencies).round(12), spectra


def compare_second_order(
    candidates: pd.Index, theories: Sequence[SecondOrder], sources: Sample
) -> pd.DataFrame:
    """`compare` by the closed form, at the sources of one pilot fit.

    Between independent sources the variances that count do not depend on the innovations' law.
    """
    lags = np.unique(np.concatenate([theory.lags for theory in theories]))
    rho, spectra = _smoothed(sources, lags)
    errors = (
        theory.gaussian_error(rho[lags.searchsorted(theory.lags)], spectra, sources.n)
        for theory in theories
    )
    # Two sources may differ at the usual lags alone, or only at a distant one.
    ties = np.minimum(theories[0].tie_pvalues(sources), SecondOrder(lags).tie_pvalues(sources))
    return compare(candidates, errors, _identified_pairs(ties), sources.n)


def compare_weights(
    weights: pd.Index, sources: Sample, criterion: Clustering, lags: Indices
) -> pd.DataFrame:
    """`compare` gSOBI's weights by the sandwich, at the sources of one pilot fit."""
    cuts = block_cuts(sources.n, sources.p**2)
    linear = volatility.linear_equations(sources, cuts, lags)
    squares = volatility.clustering_equations(sources, cuts, criterion)
    # Sampling noise in the autocorrelations adds curvature that only seems to pin the sources down.
    noise = (autocorrelation_draws(sources, lags) ** 2).sum(axis=1).mean(axis=0)
    spurious = np.minimum(4 * (noise[:, None] + noise), -(linear[1] + linear[1].T))

    def error(weight: float) -> SampledError:
        sums, slopes = volatility.blended(weight, linear, squares)
        seeming = -(slopes + slopes.T)
        real = seeming - weight * spurious
        draws = long_run_draws(orthogonal_influence(sources, cuts, sums, slopes), cuts)
        return SampledError(draws * seeming / np.where(real > 0, real, np.inf))

    ties = volatility.VolatilityTheory(criterion, lags, 0.5).tie_pvalues(sources)
    return compare(weights, map(error, weights), _identified_pairs(ties), sources.n)
