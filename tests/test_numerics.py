import signal

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from scipy.stats import ttest_1samp

import tsbss
from tsbss._core.replicates import stream
from tsbss._numerics import diagonalization, long_run, minors, moments, products, spectra
from tsbss._numerics.functions import QUARTIC
from tsbss._numerics.jacobi import eigenpairs
from tsbss._numerics.recursions import arma_path
from tsbss._numerics.threads import one_blas_thread
from tsbss._numerics.whitening import right_inverse
from tsbss._theory.f_laws import hotelling_pvalue, satterthwaite_pvalue

seeds = st.integers(0, 10**6)
lengths = st.lists(st.integers(1, 1400), min_size=1, max_size=6)
lag_sets = st.lists(st.integers(0, 700), min_size=1, max_size=7, unique=True).map(np.array)


def segmented(seed, lengths, p):
    x = np.random.default_rng(seed).standard_normal((sum(lengths), p))
    edges = np.cumsum([0, *lengths])
    return x, edges, np.split(x, edges[1:-1])


@given(seeds, lengths, st.integers(1, 40), lag_sets)
def test_every_route_gives_the_naive_lagged_sums(seed, lengths, p, lags):
    x, edges, segments = segmented(seed, lengths, p)
    expected, rows = naive.pair_sums(segments, lags), moments.by_channel(x)
    cuts = np.unique([0, len(x) // 3, len(x) // 2, len(x)])
    assert_allclose(products.block_sums(rows, edges, lags, cuts).sum(axis=0), expected, atol=1e-9)
    own = products.own_block_sums(rows, edges, lags, cuts).sum(axis=0)
    assert_allclose(own, expected.diagonal(axis1=1, axis2=2), atol=1e-9)
    assert_allclose(moments.spectral_sums(rows, edges, lags), expected, atol=1e-9)
    pairs = [sum(max(length - lag, 0) for length in lengths) for lag in lags]
    assert_array_equal(moments.count_pairs(edges, lags), pairs)


@pytest.mark.parametrize("n_lags", [5, 60])
def test_long_series_in_pieces_and_in_another_basis(n_lags):
    x, edges, segments = segmented(1, [30_000, 7, 25_000], 48)
    lags, basis = np.arange(n_lags), np.random.default_rng(2).standard_normal((5, 48))
    expected = naive.autocovariances(segments, lags)
    threaded = moments.autocovariances(x, edges, lags)
    assert_allclose(threaded, expected, atol=1e-12)
    assert_allclose(
        moments.autocovariances(x, edges, lags, basis), basis @ expected @ basis.T, atol=1e-11
    )
    with one_blas_thread():
        assert_allclose(moments.autocovariances(x, edges, lags), threaded, atol=1e-15)


@pytest.mark.parametrize("method", diagonalization.DIAGONALIZERS.values())
@given(seed=seeds, p=st.integers(2, 12), depth=st.integers(1, 9))
def test_a_diagonalisable_stack_is_diagonalised(method, seed, p, depth):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, p))).Q
    stack = axes * rng.standard_normal((depth, 1, p)) @ axes.T
    found = method(stack, start=np.eye(p), tol=1e-10, max_iter=500)
    assert found.converged
    assert tsbss.md_index(found.filters, axes) < 1e-8


def test_a_flat_criterion_does_not_rotate_for_ever():
    isotropic = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]], np.eye(2)])
    for stack in (isotropic, np.zeros((2, 3, 3)), np.array([np.eye(3)])):
        assert diagonalization.symmetric(stack, start=None, tol=1e-12, max_iter=5).converged


@given(seeds, st.integers(1, 9))
def test_leading_minors(seed, p):
    rng = np.random.default_rng(seed)
    rotation, half = np.linalg.qr(rng.standard_normal((p, p))).Q, rng.standard_normal((p, p))
    expected = [abs(np.linalg.det(rotation[:k, :k])) for k in range(p)]
    found = minors.leading_minors_of_rotation(rotation @ (half @ half.T + np.eye(p)))
    assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("phi", [0, 0.6, 0.97, -0.5])
def test_long_run_variance_of_an_autoregression(phi):
    n = 20_000
    series = lfilter([1], [1, -phi], np.random.default_rng(1).standard_normal((n, 100)), axis=0)
    cuts = long_run.block_cuts(n, 100)
    draws = long_run.long_run_draws(np.add.reduceat(series + 7, cuts[:-1]), cuts)
    assert (draws**2).mean() / n == pytest.approx(1 / (1 - phi) ** 2, rel=0.2)


def test_autoregressions_solve_yule_walker_and_give_the_right_spectrum():
    process = tsbss.simulate.ARMA(ar=[0.5, -0.3, 0.4])
    z = process.sample(20_000, rng=1)
    z = (z - z.mean())[:, None]
    rho = naive.pair_sums([z], range(11))[:, 0] / (z**2).sum()
    (polynomial,), (order,) = spectra.autoregressions(rho, len(z))
    assert order >= 3
    expected = solve_toeplitz(rho[:order, 0], rho[1 : order + 1, 0])
    assert_allclose(-polynomial[1 : order + 1], expected, atol=1e-10)
    density = spectra.rational_spectra(process.ar_polynomial[None], np.ones((1, 1)), 512, 512)
    truncated = spectra.truncated_spectra(process.autocorrelations(300)[:, None], 512)
    assert_allclose(density, truncated, atol=1e-10)


@given(entropy=st.integers(0, 2**128 - 1), key=st.lists(st.integers(0, 2**64 - 1), max_size=4))
def test_streams_are_numpys_spawned_ones(entropy, key):
    expected = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=key))
    assert stream(entropy, *key).random() == expected.random()


@given(seeds, lengths, st.integers(1, 9), lag_sets, st.sampled_from([-1, 1]))
def test_weighted_sums_stay_within_segments(seed, lengths, p, lags, direction):
    x, edges, _ = segmented(seed, lengths, p)
    weights, lags = np.random.default_rng(seed).random(len(x)), direction * lags
    segment = np.repeat(np.arange(len(lengths)), lengths)
    expected = np.zeros((len(lags), p, p))
    for total, lag in zip(expected, lags, strict=True):
        t = np.arange(max(-lag, 0), len(x) - max(lag, 0))
        t = t[segment[t] == segment[t + lag]]
        total += x[t].T * weights[t + lag] @ x[t]
    cuts = np.unique([0, len(x) // 3, len(x)])
    found = products.block_sums(moments.by_channel(x), edges, lags, cuts, weights)
    assert_allclose(found.sum(axis=0), expected, atol=1e-9)


@given(seeds, st.integers(1, 10), st.integers(0, 12), st.integers(-150, 150))
def test_eigenpairs_are_lapacks(seed, p, decades, exponent):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, p))).Q
    wanted = rng.choice([-1, 1], p) * 10.0 ** rng.integers(-decades, 1, p)  # with ties
    matrix = axes * wanted @ axes.T
    matrix, size = (matrix + matrix.T) / 2, 10.0**exponent
    values, vectors = diagonalization.eigen(size * matrix)
    assert_allclose(values / size, np.linalg.eigvalsh(matrix), rtol=0, atol=1e-14)
    assert_allclose(vectors @ matrix @ vectors.T, np.diag(values / size), rtol=0, atol=1e-13)
    assert_allclose(vectors @ vectors.T, np.eye(p), rtol=0, atol=1e-14)


@given(seeds, st.integers(1, 6), st.integers(0, 3), st.floats(0, 8))
def test_the_right_inverse_is_the_pseudo_inverse(seed, k, extra, decades):
    rng = np.random.default_rng(seed)
    left, _, right = np.linalg.svd(rng.standard_normal((k, k + extra)), full_matrices=False)
    rows = left * np.logspace(0, -decades, k) @ right
    expected = np.linalg.pinv(rows)
    assert_allclose(right_inverse(rows), expected, rtol=0, atol=1e-11 * np.abs(expected).max())


@given(seeds, st.integers(1, 40), st.integers(0, 4), st.integers(0, 4))
def test_the_arma_recursion_is_scipys_filter(seed, n, n_ar, n_ma):
    rng = np.random.default_rng(seed)
    shocks, ma = rng.standard_normal(n), rng.standard_normal(n_ma + 1)
    ar = np.append(1, rng.uniform(-0.24, 0.24, n_ar))
    assert_allclose(arma_path(shocks, ar, ma), lfilter(ma, ar, shocks), atol=1e-12)


def test_the_f_laws_agree_with_students_test_and_with_each_other_for_one_mean():
    z = np.random.default_rng(1).standard_normal(12) + 0.5
    square, variance, expected = z.mean() ** 2, z.var(ddof=1) / 12, ttest_1samp(z, 0).pvalue
    assert_allclose(hotelling_pvalue(square / variance, 1, 11), expected)
    assert_allclose(satterthwaite_pvalue(square, variance, variance**2, 11), expected)


def test_the_gaussian_spread_of_the_fourth_power_is_that_of_hermites_polynomial():
    assert_allclose(QUARTIC.gaussian_spread(), np.sqrt(24) / 4)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_ctrl_c_in_a_kernel_that_returns_several_arrays_stays_a_keyboard_interrupt():
    def interrupt(*_):
        raise KeyboardInterrupt

    def work():
        for _ in range(10_000):
            eigenpairs(matrix)

    matrix = np.cov(np.random.default_rng(1).standard_normal((120, 200)))
    eigenpairs(matrix)
    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        for _ in range(5):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            with pytest.raises(KeyboardInterrupt):
                work()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@given(seeds, st.integers(1, 12), st.floats(0, 6), st.floats(-3, 3))
def test_the_minors_are_those_of_the_nearest_rotation(seed, p, decades, size):
    rng = np.random.default_rng(seed)
    left, _, right = np.linalg.svd(rng.standard_normal((p, p)))
    found = minors.leading_minors_of_rotation(left * np.logspace(size, size - decades, p) @ right)
    assert_allclose(
        found, [abs(np.linalg.det((left @ right)[:k, :k])) for k in range(p)], atol=1e-8
    )
