"""Separation of mixtures with delays and echoes."""

from typing import Literal

import numpy as np

from tsbss._core.errors import RankWarning, require_memory, warn, warn_unconverged
from tsbss._core.inputs import Data, read_sample
from tsbss._core.options import MAX_ITER, Missing, check_choice, check_integer, check_stopping
from tsbss._core.sample import Sample
from tsbss._numerics import short_time
from tsbss._numerics.arrays import Array, Indices
from tsbss._numerics.bin_separation import Bins, separate_bins
from tsbss._numerics.short_time import OVERLAP
from tsbss._results.assembly import rank_message
from tsbss._results.convolutive import TITLE, ConvolutiveFit
from tsbss._results.registry import register

_SHORTEST_WINDOW, _LONGEST_AUTO_WINDOW = 16, 8192
_FRAMES_PER_SOURCE = 2 * OVERLAP
_RESTLESS_BINS = 0.05  # a bin with nothing to separate may turn for ever
_SILENT = 1e-6  # a share of the mean power: 60 dB down
_BLOCK = 64  # samples over which silence is judged, before there is a window
_COPIES = 10  # floats per channel and bin of a frame, at the peak


@register(
    TITLE,
    uses=("non-stationarity",),
    answer="convolutive",
    equivariant=False,
    assumes="sounds of changing loudness, with echoes shorter than the window",
)
def frequency_domain_ica(
    x: Data,
    /,
    *,
    window: int | Literal["auto"] = "auto",
    n_sources: int | None = None,
    tol: float = 1e-3,
    max_iter: int = MAX_ITER,
    missing: Missing = "raise",
) -> ConvolutiveFit:
    """Separate sounds that reach the microphones with delays and echoes.

    The model is x_t = mean + Σ_l A_l z_(t-l), with fixed responses A_l and independent sources
    whose loudness changes over time, as in speech and music. In a short-time Fourier transform
    whose window is much longer than the responses, each frequency bin is an instantaneous complex
    mixture. Its sources y, of unit variance, solve Σ_t y_i conj(y_j) / (|y_i|² + b_i) = 0 for
    i ≠ j, first with b = 0.1. The bins are put in one order by when their sources are loud and by
    how they reach the microphones. Then both steps are repeated, with b_i the source's mean power
    in the nine nearest bins, plus 0.01.

    A source can be found only up to a filter. Each is therefore projected back to the microphone
    at which it is most prominent, and so keeps that microphone's echoes.

    Parameters
    ----------
    x : array, DataFrame, or a list of them
        Time in the rows and microphones in the columns. A list holds segments that were recorded
        with the same positions; no frame crosses from one to the next.
    window : "auto" or int
        The length of the Hann window in samples, a multiple of 4. Frames overlap by three quarters.
        It should be several times the echoes' length, yet leave about a hundred frames. The default
        is the power of two nearest to 8 √T, at most 8192, and less if the segments are short.
        Silence, 60 dB below the mean power, does not count in T, and its frames are not fitted.
    n_sources : int, optional
        If there are fewer sources than microphones, their number. Each bin of the standardised
        channels is reduced to so many principal components.
    tol : float
        A bin is done when no source takes more than this multiple of another in a sweep.
    max_iter : int
        If more than 5% of the bins need more sweeps, the fit has `converged=False` and warns.
    missing : {"raise", "skip"}
        Whether a row with a missing or infinite value is an error, or a gap between segments
        where the sources are NaN.

    References
    ----------
    Separation bin by bin is due to Smaragdis (1998). What is computed is as stated above.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import SV, mixture, room_mixture
    >>> sounds = mixture([SV(0.999, 0.1)] * 2, n=30_000, rng=1).sources
    >>> room = room_mixture(sounds, reverberation=64, rng=1)
    >>> fit = tsbss.frequency_domain_ica(room.x)
    >>> bool(fit.sir(room.images)["improvement"].min() > 10)
    True
    """
    check_stopping(tol, max_iter)
    sample, layout = read_sample(x, missing)
    whitening = sample.whiten().whitening
    rank, edges = len(whitening.matrix), sample.edges
    k = rank if n_sources is None else check_integer("n_sources", n_sources, 1, rank)
    scales = whitening.scales
    weights = np.divide(1, scales, out=np.zeros(sample.p), where=scales > 0)
    standardised = sample.values * weights
    window = _window_length(window, sample, k, _sounding_share(standardised))
    if n_sources is None and rank < sample.p:
        warn(rank_message(whitening, layout), RankWarning)

    spectra = list(short_time.analyse(standardised, edges, window))
    del standardised
    frames = _sounding_frames(short_time.inner_frames(spectra, edges, window), k)
    bins = separate_bins(frames, k, float(tol), max_iter)
    unmixing, mixing, references, shares = _projected_back(bins)
    sources = short_time.synthesise((unmixing @ part for part in spectra), edges, window)

    converged = bool((bins.sweeps > max_iter).mean() <= _RESTLESS_BINS)
    if not converged:
        warn_unconverged(TITLE, max_iter)
    order, spreads = (-shares).argsort(kind="stable"), sources.std(axis=0, ddof=1)
    kurtosis = np.vecdot(bins.powers, bins.powers) / bins.powers.shape[2] - 2
    return ConvolutiveFit(
        window=window,
        n_frames=bins.powers.shape[2],
        converged=converged,
        n_iter=int(min(bins.sweeps.max(), max_iter)),
        _unmixing=(unmixing / spreads[:, None] * weights)[:, order],
        _mixing=(mixing * spreads * scales[:, None])[:, :, order],
        _references=references[order],
        _shares=shares[order],
        _kurtosis=np.median(kurtosis, axis=0)[order],
        _sources=(sources / spreads)[:, order],
        _sample=sample,
        _layout=layout,
        _missing=missing,
    )


def _projected_back(bins: Bins) -> tuple[Array, Array, Indices, Array]:
    """Scale each bin's source to its image at the microphone where that source is the loudest.

    Also gives those microphones, and each source's share of the power.
    """
    loudness = (np.abs(bins.mixing) ** 2 * bins.powers.mean(axis=2)[:, None]).sum(axis=0)
    # The margin settles a tie, as between duplicated channels, the same way every time.
    references = (loudness >= loudness.max(axis=0) * (1 - 1e-6)).argmax(axis=0)
    gains = bins.mixing[:, references, np.arange(len(references))]
    gains[gains == 0] = np.finfo(float).eps
    unmixing, mixing = bins.unmixing * gains[:, :, None], bins.mixing / gains[:, None]
    return unmixing, mixing, references, loudness.sum(axis=0) / loudness.sum()


def _sounding_share(values: Array) -> float:
    """The share of a series that is not silence."""
    if len(values) < _BLOCK:
        return 1.0
    blocks = values.T[:, : len(values) // _BLOCK * _BLOCK].reshape(values.shape[1], -1, _BLOCK)
    powers = blocks.var(axis=2).sum(axis=0)
    return float(np.mean(powers >= _SILENT * powers.mean()))


def _sounding_frames(frames: Array, k: int) -> Array:
    """Without silence, in which all sources would seem to fall quiet together."""
    varying = frames[2:]  # a constant reaches the first two bins
    powers = np.add(*(np.einsum("fpt,fpt->t", x, x) for x in (varying.real, varying.imag)))
    sounding = powers >= _SILENT * powers.mean()
    if sounding.sum() < (needed := _FRAMES_PER_SOURCE * k):
        raise ValueError(
            f"x is silent in all but {sounding.sum()} of its {len(powers):,} frames, but {k} "
            f"sources need at least {needed}. Use a shorter window or a longer recording."
        )
    return frames if sounding.all() else frames.compress(sounding, axis=2)


def _window_length(option: int | str, sample: Sample, k: int, sounding: float) -> int:
    def n_frames(window: int) -> int:
        return int(short_time.count_inner_frames(sample.edges, window).sum())

    needed = _FRAMES_PER_SOURCE * k
    if isinstance(option, str):
        check_choice("window", option, ("auto",))
        window = min(2 ** round(np.log2(8 * np.sqrt(sounding * sample.n))), _LONGEST_AUTO_WINDOW)
        # Frames should be many, and short segments should not put most of the data out of use.
        while window > _SHORTEST_WINDOW and n_frames(window) < max(
            2 * needed / sounding, OVERLAP * sample.n / window / 2
        ):
            window //= 2
    else:
        window = check_integer("window", option, _SHORTEST_WINDOW)
        if window % OVERLAP:
            raise ValueError(f"window must be a multiple of {OVERLAP}; got {window}.")
    if window > sample.longest or n_frames(window) < needed:
        raise ValueError(
            f"A window of {window:,} samples fits {n_frames(min(window, sample.n + 4))} frames "
            f"into x, whose longest unbroken stretch has {sample.longest:,} rows, but {k} sources "
            f"need at least {needed} frames. Use "
            f"{'a shorter window or ' * (window > _SHORTEST_WINDOW)}a longer recording."
        )
    padded = sample.n + 2 * window * (len(sample.edges) - 1)
    require_memory(
        _COPIES * sample.p * (padded * OVERLAP / 2 + window * sample.p),
        f"The spectra of {sample.n:,} observations of {sample.p:,} channels",
        "Fit a part of the recording, and pass the other parts to transform.",
    )
    return window
