"""Fisher's information about the relative error E, for linear processes of known laws."""

from collections.abc import Sequence

import numpy as np

from tsbss._numerics.arrays import Array
from tsbss._theory.errors import PairwiseError
from tsbss._theory.limits import resolved_spectra
from tsbss._theory.refusals import refuse_pairs
from tsbss.simulate import ARMA, IID

_SINGULAR = 1e-7


def least_error(sources: Sequence[ARMA], noises: Sequence[IID]) -> PairwiseError:
    """The inverse of the information per observation.

    E_ij and E_ji have the information matrix [[φ_ij, 1], [1, φ_ji]], where φ_ij is the information
    for the location of source i's innovations times the mean of f_j / f_i over the frequencies.
    """
    location, scale = np.array([fisher_information(noise) for noise in noises]).T
    ar, ma = [s.ar_polynomial for s in sources], [s.ma_polynomial for s in sources]
    spectra = resolved_spectra(ar + ma, ma + ar, 0)[: len(sources)]  # 1 / f must be resolved too
    inverse = spectra.shape[1] / (location[:, None] * ((1 / spectra) @ spectra.T))
    np.fill_diagonal(inverse, 0)
    both = inverse * inverse.T
    what = "Gaussian laws with the same spectrum, so no method can separate them."
    refuse_pairs(both > 1 - _SINGULAR, sources, what)
    return PairwiseError(inverse / (1 - both) + np.diag(1 / scale), both / (both - 1), 0 * both)


def fisher_information(law: IID) -> Array:
    """For location and for scale: E ψ(z)² and E z² ψ(z)² - 1, with ψ = -f' / f; perhaps infinite.

    Each is found on three grids, finer and reaching further into the tails. If it grows between
    them by steps that do not shrink, as where the density jumps, it is infinite.
    """
    if law._is_normal:
        return np.array([1.0, 2.0])
    with np.errstate(all="ignore"):
        rough, middle, fine = (_on_grid(law, level) for level in (1, 2, 3))
        step, ratio = fine - middle, (fine - middle) / (middle - rough)
        limit = np.where(ratio < 0.9, fine + step * ratio / (1 - ratio), np.inf)
        return np.where(np.abs(step) < 1e-6 * fine, fine, limit) - [0, 1]


def _on_grid(law: IID, level: int) -> Array:
    """4 ∫ (√f)'² and 4 ∫ z² (√f)'², from differences, which kinks do not disturb."""
    tails = np.append(0.5 * np.exp(-np.arange(20 * level + 1) / 2), 0)
    quantiles = law._tail_quantiles(tails)
    knots = np.unique(quantiles[np.isfinite(quantiles)])
    places = np.arange(0, len(knots) - 1 + 1e-9, 4.0 ** -(level + 2))
    z = np.unique(np.interp(places, np.arange(len(knots)), knots))
    root = np.sqrt(law._density(z))
    root[[0, -1]] = np.where(np.isfinite(quantiles[:, -1]), 0, root[[0, -1]])  # the support's ends
    terms = 4 * np.diff(root) ** 2 / np.diff(z)
    return np.array([terms.sum(), terms @ ((z[1:] + z[:-1]) / 2) ** 2])
