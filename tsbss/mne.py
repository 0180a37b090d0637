"""Hand a fit to MNE-Python, for its scalp maps, artefact scores, reports and files."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tsbss._core.containers.mne_recordings import data_channels, find_channels
from tsbss._numerics.arrays import Array
from tsbss._results.separation import Separation

if TYPE_CHECKING:
    from mne import Info
    from mne.preprocessing import ICA

__all__ = ["to_ica"]


def to_ica(fit: Separation, info: "Info") -> "ICA":
    """The fit as a fitted `mne.preprocessing.ICA`, with S1 as ICA000, S2 as ICA001, and so on.

    `get_sources(x)` is `fit.transform(x)`, and `apply(x, exclude=...)` is
    `fit.reconstruct(x, drop=...)`, whatever the rank and `n_components`. `get_components()` is
    `fit.mixing`, except that with several types of channel each type is scaled up to the largest.

    Parameters
    ----------
    fit : Fit
        Of any method with one real unmixing matrix.
    info : mne.Info
        Of the recording. Channels are matched by name; those of a fit to an array are taken to be
        the good data channels, in order.

    Examples
    --------
    >>> import mne, tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> x = mixture([ARMA(ar=[a]) for a in (0.9, 0.5, -0.5)], n=1000, rng=1).x
    >>> raw = mne.io.RawArray(1e-6 * x.T, mne.create_info(3, 100, "eeg"), verbose=False)
    >>> ica = tsbss.mne.to_ica(tsbss.sobi(raw), raw.info)
    >>> ica.get_sources(raw).ch_names
    ['ICA000', 'ICA001', 'ICA002']
    """
    import mne

    if not isinstance(info, mne.Info):
        raise TypeError(f"info must be an mne.Info, such as raw.info; got {type(info).__name__}.")
    is_linear = isinstance(fit, Separation) and hasattr(fit, "unmixing")
    if not is_linear or np.iscomplexobj(fit.unmixing):
        raise TypeError(
            f"fit must have one real unmixing matrix, as sobi gives; got {type(fit).__name__}."
        )
    places = _places(fit, info)
    order, full, k = np.argsort(places), fit._components, len(fit.labels)  # MNE keeps info's order
    ica = mne.preprocessing.ICA(n_components=k if k > 1 else None, verbose=False)
    ica.info = mne.pick_info(info, places[order], verbose=False)
    ica.ch_names = ica.info.ch_names

    units = _units(full.scales[order], ica.info.get_channel_types())
    mixing, unmixing = fit.mixing[order] / units, fit.unmixing[:, order] * units.T
    axes, sizes, turn = np.linalg.svd(mixing)
    rest = axes[:, k:]
    # MNE can only split the data into orthogonal parts, whereas the components and what they leave
    # are oblique. This map fixes the patterns and turns the remainder at right angles to them.
    upright = (mixing @ unmixing + rest @ rest.T) / units.T
    if rest.size or any(projector["active"] for projector in info["projs"]):
        # Only with a noise covariance does MNE take a full matrix, and not project the data again.
        ica.noise_cov = mne.Covariance(units.ravel() ** 2, ica.ch_names, [], [], nfree=1)
        ica.pre_whitener_ = upright
    else:
        ica.pre_whitener_ = units
    rest_turn, rest_sizes, _ = np.linalg.svd(rest.T @ (full.mixing[order] / units))
    variances = np.concatenate((sizes, rest_sizes, np.zeros(len(axes))))[: len(axes)] ** 2

    ica.pca_mean_ = upright @ fit.mean[order]
    ica.pca_components_ = np.hstack((axes[:, :k], rest @ rest_turn)).T
    ica.pca_explained_variance_ = variances
    ica.mixing_matrix_, ica.unmixing_matrix_ = sizes[:, None] * turn, turn.T / sizes
    ica.n_components_, ica.n_samples_, ica.n_iter_ = k, full.sources.n, int(fit.n_iter)
    ica.method = getattr(getattr(fit, "_method", None), "name", "tsbss")
    ica.current_fit = "epochs" if fit._layout.is_list else "raw"
    ica.fit_params, ica.reject_ = {}, None
    ica._update_ica_names()
    return ica


def _places(fit: Separation, info: "Info") -> Array:
    """Where each fitted channel stands in the info."""
    names = fit._layout.columns
    if names is None:
        names = data_channels([info], "info")
        if len(names) != len(fit.channels):
            raise ValueError(
                f"info has {len(names)} good data channels, but the fit has {len(fit.channels)} "
                "without names. Fit the Raw or Epochs itself, or pick the fitted channels."
            )
    return find_channels(info, names, "info")


def _units(scales: Array, types: list[str]) -> Array:
    """As a column, the size of each channel's type (volts, teslas) relative to the largest."""
    sizes = np.sqrt(pd.Series(scales**2).groupby(np.array(types)).transform("mean").to_numpy())
    return np.where(sizes > 0, sizes / sizes.max(), 1)[:, None]
