"""The closed-form limit of a second-order method's error, for given linear processes."""

from collections.abc import Sequence

import numpy as np

from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.spectra import rational_spectra
from tsbss._theory.errors import PairwiseError
from tsbss._theory.refusals import refuse_pairs
from tsbss._theory.second_order import SecondOrder
from tsbss.simulate import ARMA, IID, Process

_EQUAL = 1e-10
_FINEST_GRID = 2**24  # frequencies times sources


def exact_limit(
    theory: SecondOrder, sources: Sequence[Process]
) -> tuple[PairwiseError, Indices] | None:
    """The limit of √T E, and the source at each of its rows; None unless all sources are linear."""
    linear = as_linear(sources)
    reach = int(theory.lags.max())
    rho = np.array([source.autocorrelations(reach)[theory.lags] for source in linear]).T
    strengths = (np.abs(rho) ** theory.power).sum(axis=0)
    # Whatever the innovations, the autocorrelations settle what the method can tell apart.
    refuse_pairs(
        np.abs(rho[:, :, None] - rho[:, None, :]).max(axis=0) < _EQUAL,
        sources,
        "the same autocorrelations at these lags, so the method cannot separate them. Use lags at "
        "which they differ, or a method that looks beyond autocorrelation.",
    )
    if theory.deflation:
        refuse_pairs(
            np.isclose(strengths[:, None], strengths, rtol=_EQUAL, atol=0),
            sources,
            "the same strength, so chance decides which of them deflation finds first, and the "
            'limit is not normal. Use other lags, or method="symmetric".',
        )
    noises = [source.noise for source in linear if isinstance(source.noise, IID)]
    if len(noises) < len(linear):
        return None
    ar, ma = [s.ar_polynomial for s in linear], [s.ma_polynomial for s in linear]
    spectra = resolved_spectra(ar, ma, 2 * reach)
    kurtoses = np.array([noise.excess_kurtosis for noise in noises])
    order = np.argsort(-strengths, kind="stable")
    return theory.linear_error(rho[:, order], spectra[order], kurtoses[order], 1), order


def as_linear(sources: Sequence[Process]) -> list[ARMA]:
    return [s if isinstance(s, ARMA) else ARMA(innovations=s) for s in sources]


def resolved_spectra(ar: list[Array], ma: list[Array], at_least: int) -> Array:
    finest = _FINEST_GRID // len(ar)
    spectra = rational_spectra(_stacked(ar), _stacked(ma), at_least, finest)
    if spectra.shape[1] >= finest:
        raise ValueError(
            f"sources are too persistent for their spectra to be integrated on {finest:,} "
            "frequencies. Use roots further from the unit circle."
        )
    return spectra


def _stacked(polynomials: list[Array]) -> Array:
    rows = np.zeros((len(polynomials), max(map(len, polynomials))))
    for row, polynomial in zip(rows, polynomials, strict=True):
        row[: len(polynomial)] = polynomial
    return rows
