"""Separation by averages of second moments: over lags (TDSEP), or over time and frequency (TFS)."""

from functools import partial
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from tsbss._core.errors import require_memory
from tsbss._core.options import MAX_ITER, TOL, Lags, SharedOptions, check_integer
from tsbss._core.sample import Sample
from tsbss._methods.steps import white_noise_level
from tsbss._numerics.diagonalization import eigenbasis, symmetric
from tsbss._numerics.windows import spectrograms
from tsbss._results.estimator import estimator
from tsbss._results.solution import Solution
from tsbss._theory.averaged import Averaged, spectrogram_tie_pvalues


@estimator(
    "TDSEP",
    uses=("autocorrelation",),
    assumes="mean autocorrelations that all differ",
    inference=("sandwich",),
)
def tdsep(x: Sample, /, *, lags: Lags = 12, **shared: Unpack[SharedOptions]) -> Solution:
    """Separate sources by their mean autocorrelation over some lags.

    This is AMUSE with the mean of several autocovariance matrices in place of one, so the sources'
    mean autocorrelations must all differ. It suits faint, slowly fading autocorrelations, which no
    single lag shows clearly. Those that alternate in sign cancel, and call for `sobi`. A
    component's strength is the square of its mean autocorrelation.

    Parameters
    ----------
    {x}
    {lags}
    {shared}

    References
    ----------
    Due to Ziehe and Müller (1998). Computed as in equation 8 of Pan, Matilainen, Taskinen and
    Nordhausen (2022), A review of second-order blind identification methods.

    Examples
    --------
    >>> import tsbss
    >>> from tsbss.simulate import ARMA, mixture
    >>> sample = mixture([ARMA(ar=[0.9]), ARMA(ar=[0.4])], n=5000, rng=1)
    >>> tsbss.tdsep(sample.x).md_index(sample.mixing) < 0.1
    True
    """
    lags = x.lags(lags)
    white = x.whiten(lags)
    rotation = eigenbasis(white.autocovariances.mean(axis=0))
    return Solution(white.whitening, rotation, Averaged(lags), {"lags": lags})


@estimator(
    "TFS",
    uses=("autocorrelation", "non-stationarity"),
    assumes="sources whose power lies at different times or frequencies",
)
def tfs(
    x: Sample,
    /,
    *,
    window: int = 32,
    n_times: int = 32,
    n_points: int | None = None,
    init: ArrayLike | None = None,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    **shared: Unpack[SharedOptions],
) -> Solution:
    """Separate uncorrelated sources by where their power lies in time and frequency.

    Sources may have the same spectrum over the whole series, as a rising and a falling chirp do.
    After whitening, TFS jointly diagonalises the spatial time-frequency distribution at many points
    (t, f). The distribution is the real part of the cross-spectrogram, averaged over neighbouring
    windows. A component's strength is the mean squared distance of its own distribution from 1,
    which is that of white noise.

    Parameters
    ----------
    {x}
    window : int
        The even length of the sine-tapered windows, which overlap by half and never cross a gap.
        There are window / 2 + 1 frequencies.
    n_times : int
        The windows are pooled into at most this many consecutive times.
    n_points : int, optional
        Use only this many points, those with the most power. By default all are used.
    {iteration}
    {shared}

    References
    ----------
    After Belouchrani and Amin (1998), as equation 9 of Pan, Matilainen, Taskinen and Nordhausen
    (2022), A review of second-order blind identification methods, gives it. The kernel is that of
    the smoothed spectrogram.

    Examples
    --------
    >>> import numpy as np
    >>> import tsbss
    >>> rising = np.sin(np.arange(4000) ** 2 / 3000)
    >>> mixing = np.array([[1, 0.6], [-0.3, 1]])
    >>> x = np.column_stack([rising, rising[::-1]]) @ mixing.T
    >>> tsbss.tfs(x).md_index(mixing) < 0.05
    True
    """
    window, n_times = check_integer("window", window, 2, x.n), check_integer("n_times", n_times)
    if window % 2:
        raise ValueError(f"window must be even, so that windows overlap by half; got {window}.")
    size = min(n_times, 2 * x.n // window + 2 * len(x.edges)) * (window // 2 + 1)
    what = f"{size:,} time-frequency matrices of {x.p:,} channels"
    require_memory(2 * size * x.p**2, what, "Use a shorter window or a smaller n_times.")
    white = x.whiten()
    p = len(white.whitening.matrix)
    points = spectrograms(x.values, x.edges, white.whitening.matrix, window, n_times)
    points = points.reshape(-1, p, p)
    if n_points is not None:
        n_points = check_integer("n_points", n_points, 1, len(points))
        points = points[np.argsort(-points.trace(axis1=1, axis2=2))[:n_points]]
    points -= np.eye(p)
    points /= np.sqrt(len(points))
    noise_level = white_noise_level(size, p, x.n)
    start = white.start_from(init)
    rotation = symmetric(points, start=start, tol=tol, max_iter=max_iter, noise_level=noise_level)
    details = {"window": window, "points": len(points)}
    ties = partial(spectrogram_tie_pvalues, window=window, n_times=n_times)
    return Solution(white.whitening, rotation, None, details, tie_test=ties)
