"""Lagged second moments of a centred T x p series, by whichever route is cheaper.

`edges` are the boundaries of the series' segments, from 0 to T. No pair crosses one. Series are
fastest in Fortran order, where each channel is contiguous.
"""

from itertools import pairwise

import numpy as np

from tsbss._numerics.arrays import Array, Indices, chunks
from tsbss._numerics.compiled import compiled
from tsbss._numerics.products import block_sums, own_block_sums
from tsbss._numerics.threads import in_parallel, shares, sum_in_parallel

Window = tuple[int, int]

_WINDOWS_AT_ONCE = 24
_WORTH_A_THREAD = 2**25  # products, which take about a millisecond


def by_channel(x: Array) -> Array:
    """The series as the kernels take it; free if `x` is in Fortran order."""
    return np.ascontiguousarray(x.T)


def centre_groups(rows: Array, edges: Indices) -> Array:
    """A copy of a p x T series in which each stretch between `edges` has mean 0."""
    lengths = np.diff(edges)
    means = (np.add.reduceat(rows, edges[:-1], axis=1) / lengths).repeat(lengths, axis=1)
    return np.subtract(rows, means, out=means)


def count_pairs(edges: Indices, lags: Indices) -> Indices:
    """How many pairs (t, t + k) lie within a segment, for each lag k."""
    return _count_pairs(edges, np.ascontiguousarray(lags), 0)


def divisors(edges: Indices, lags: Indices) -> Indices:
    """T - 1 for the covariance, and the number of pairs for a lagged moment."""
    return _count_pairs(edges, np.ascontiguousarray(lags), 1)


@compiled
def _count_pairs(edges: Indices, lags: Indices, less_at_zero: int) -> Indices:
    counts = np.empty(len(lags), np.int64)
    for k, lag in enumerate(lags):
        counts[k] = -less_at_zero * (lag == 0)
        for segment in range(len(edges) - 1):
            counts[k] += max(edges[segment + 1] - edges[segment] - abs(lag), 0)
    return counts


@compiled
def _divide(sums: Array, counts: Indices) -> None:
    """Each matrix of a stack by its count, in place."""
    matrices = sums.reshape((counts.size, -1))
    for k, count in enumerate(counts.ravel()):
        for i in range(matrices.shape[1]):
            matrices[k, i] /= count


@compiled
def _average(sums: Array, edges: Indices, lags: Indices) -> None:
    _divide(sums, _count_pairs(edges, lags, 1))


def autocovariances(x: Array, edges: Indices, lags: Indices, basis: Array | None = None) -> Array:
    """The symmetrised autocovariance matrices, K x p x p, of `x` or of `x @ basis.T`."""
    sums = pair_sums(x, edges, lags) if basis is None else _pair_sums_in(basis, x, edges, lags)
    _average(sums, edges, np.ascontiguousarray(lags))
    return sums


def own_autocovariances(x: Array, edges: Indices, lags: Indices) -> Array:
    """The autocovariances of each column with itself, K x p; 0 at a lag that has no pairs."""
    sums = own_block_sums(by_channel(x), edges, lags, edges[[0, -1]])[0]
    return sums / np.maximum(divisors(edges, lags), 1)[:, None]


@compiled
def count_block_pairs(edges: Indices, cuts: Indices, lags: Indices) -> Indices:
    """How many pairs lie within both a segment and a block: blocks x lags."""
    counts, segment = np.zeros((len(cuts) - 1, len(lags)), np.int64), 0
    for block in range(len(counts)):
        start = cuts[block]
        while start < cuts[block + 1]:
            while edges[segment + 1] <= start:
                segment += 1
            stop = min(edges[segment + 1], cuts[block + 1])
            for k, lag in enumerate(lags):
                counts[block, k] += max(stop - start - lag, 0)
            start = stop
    return counts


def block_autocovariances(x: Array, edges: Indices, cuts: Indices, lags: Indices) -> Array:
    """The symmetrised means of x_t x_(t+k)' between consecutive `cuts`: blocks x K x p x p.

    No pair crosses a cut, and the blocks are not centred again.
    """
    rows, (n, p) = by_channel(x), x.shape
    joints = cuts if len(edges) == 2 else np.union1d(edges, cuts)
    work = n * len(lags) * p * (p + 16)

    def fill(some: slice) -> None:
        sums[some] = block_sums(rows, joints, lags, cuts[some.start : some.stop + 1])

    if work < _WORTH_A_THREAD:
        sums = block_sums(rows, joints, lags, cuts)
    else:
        sums = np.empty((len(cuts) - 1, len(lags), p, p))
        in_parallel(fill, shares(len(sums), work, _WORTH_A_THREAD))
    _average_blocks(sums, edges, cuts, lags)
    return sums


@compiled
def _average_blocks(sums: Array, edges: Indices, cuts: Indices, lags: Indices) -> None:
    _divide(sums, count_block_pairs(edges, cuts, lags))


@compiled
def pooled_covariance(moments: Array, cuts: Indices) -> Array:
    """The whole series' covariance, 1 x p x p, from `block_autocovariances` that start at lag 0."""
    p = moments.shape[2]
    total = np.zeros((1, p, p))
    for block in range(len(moments)):
        share = (cuts[block + 1] - cuts[block]) / (cuts[-1] - 1)
        for i in range(p):
            for j in range(p):
                total[0, i, j] += share * moments[block, 0, i, j]
    return total


@compiled
def centre_moments(moments: Array, rows: Array, cuts: Indices, basis: Array) -> Array:
    """Turn blocks' mean products of `basis @ rows` into covariances in place; return the means."""
    means = np.zeros(moments.shape[:2])
    for block, mean in enumerate(means):
        for j in range(len(rows)):
            values, total = rows[j, cuts[block] : cuts[block + 1]], 0.0
            for t in range(len(values)):
                total += values[t]
            for i in range(len(mean)):
                mean[i] += basis[i, j] * total / len(values)
        for i in range(len(mean)):
            for j in range(len(mean)):
                moments[block, i, j] -= mean[i] * mean[j]
    return means


def pair_sums(x: Array, edges: Indices, lags: Indices) -> Array:
    """The symmetric part of the sum of x_t x_(t+k)' for each lag k."""
    rows = by_channel(x)
    if _spectra_are_cheaper(len(rows), edges, lags):
        return spectral_sums(rows, edges, lags)
    return _direct_sums(rows, edges, lags, None)


def weighted_covariances(rows: Array, edges: Indices, lags: Indices, weights: Array) -> Array:
    """The means of w_(t+k) x_t x_t' of a p x T series, K x p x p. Lags may be negative."""
    sums = _direct_sums(rows, edges, lags, weights)
    _divide(sums, count_pairs(edges, lags))
    return sums


def _direct_sums(rows: Array, edges: Indices, lags: Indices, weights: Array | None) -> Array:
    p, n = rows.shape
    work = n * len(lags) * p * (p + 16)
    if len(edges) == 2 and work < _WORTH_A_THREAD:
        return block_sums(rows, edges, lags, edges, weights)[0]
    return sum_in_parallel(
        lambda some: block_sums(rows, edges, lags, np.array([some.start, some.stop]), weights)[0],
        shares(n, work, _WORTH_A_THREAD, shortest=2048),
        floats=3 * len(lags) * p * p,
    )


def _pair_sums_in(basis: Array, x: Array, edges: Indices, lags: Indices) -> Array:
    """`pair_sums` of `x @ basis.T`, which is never held whole."""
    reach = int(lags.max())

    def within(start: int, stop: int) -> Array:
        local_edges = np.unique(np.clip(edges, start, stop)) - start
        return pair_sums((basis @ x[start:stop].T).T, local_edges, lags)

    total = np.zeros((len(lags), len(basis), len(basis)))
    for rows in chunks(len(x), 1, max(len(x) // 8, 8 * reach, 1024)):
        stop = min(rows.stop + reach, len(x))
        total += within(rows.start, stop)
        if stop > rows.stop:  # the next chunk counts these again
            total -= within(rows.stop, stop)
    return total


def _window_length(p: int, edges: Indices, reach: int) -> int:
    """Long enough that overlaps and calls cost little, short enough that the spectra stay small."""
    return min(max(5 * reach, 2**14 // p), int(np.diff(edges).max()))


def _spectra_are_cheaper(p: int, edges: Indices, lags: Indices) -> bool:
    if len(lags) <= 16:
        return False
    n, reach = int(edges[-1]), int(lags.max())
    length = _window_length(p, edges, reach)
    n_windows = len(edges) - 1 + (n - length) // max(length - reach, reach, 1)
    points = (n_windows + _WINDOWS_AT_ONCE / 4) * (length + 3 * reach)
    # Measured nanoseconds; near the crossing point either route will do.
    direct = n * len(lags) * (0.15 * p + 0.008 * p * p)
    spectral = points * (5 * p + 0.03 * p * p) + 2e4 * n_windows + 2e5
    spectral += (length + 3 * reach) * len(lags) * (5 + 0.02 * p * p)
    return spectral < direct


def spectral_sums(rows: Array, edges: Indices, lags: Indices) -> Array:
    """`pair_sums` from cross-spectra, at a cost that hardly depends on the number of lags.

    Windows overlap by the largest lag, so every pair lies in one of them. The pairs within an
    overlap lie in two, and are subtracted once.
    """
    reach = int(lags.max())
    length = _window_length(len(rows), edges, reach)
    windows: list[Window] = []
    overlaps: list[Window] = []
    for start, stop in pairwise(edges.tolist()):
        while start + length < stop:
            windows.append((start, start + length))
            start += length - reach
            overlaps.append((start, start + reach))
        windows.append((start, stop))
    sums = _sums_within(rows, windows, lags, length + reach)
    if overlaps:
        sums -= _sums_within(rows, overlaps, lags, 2 * reach)
    return sums


def _sums_within(rows: Array, windows: list[Window], lags: Indices, padded: int) -> Array:
    """The lagged sums within windows: the cosine transform of their summed co-spectra."""
    p, size = len(rows), _fast_length(padded)
    n_frequencies = size // 2 + 1
    cospectra = np.zeros((n_frequencies, p, p))
    spectra = np.empty((min(len(windows), _WINDOWS_AT_ONCE), p, n_frequencies), dtype=complex)
    window = np.empty((p, size))  # NumPy's own padding would stop it from vectorising
    for batch in chunks(len(windows), 1, _WINDOWS_AT_ONCE):
        filled = spectra[: batch.stop - batch.start]
        for spectrum, (start, stop) in zip(filled, windows[batch], strict=True):
            window[:, : stop - start], window[:, stop - start :] = rows[:, start:stop], 0
            np.fft.rfft(window, out=spectrum)
        for band in chunks(n_frequencies, p * max(p, 2 * len(filled))):
            # With real and imaginary parts side by side, Re(F F*) is one real product.
            parts = filled[:, :, band].T.copy().view(float)
            cospectra[band] += parts @ parts.mT
    cospectra[[0, -1]] /= 2  # every other frequency stands for its mirror image too
    cosines = np.cos(2 * np.pi / size * np.arange(size)) * (2 / size)
    sums = np.empty((len(lags), p * p))
    for some in chunks(len(lags), n_frequencies, 2**18):
        turns = np.outer(lags[some], np.arange(n_frequencies)) % size
        np.matmul(cosines[turns], cospectra.reshape(n_frequencies, -1), out=sums[some])
    return sums.reshape(-1, p, p)


def _fast_length(at_least: int) -> int:
    from scipy.fft import next_fast_len

    return 2 * int(next_fast_len(at_least // 2 + 1, real=True))
