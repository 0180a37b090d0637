"""WASOBI, COMBI and EFWS; TDSEP and TFS."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import ShortTimeFFT, lfilter

import tsbss
from tsbss._core.sample import Sample
from tsbss._numerics.windows import spectrograms
from tsbss._theory.weighted import window_covariances
from tsbss.simulate import ARMA, IID, mixture

COEFFICIENTS = [[1.2, -0.7], [0.6], [0.3], [-0.5]]
AUTOREGRESSIONS = [ARMA(ar=ar) for ar in COEFFICIENTS]


def autocorrelations(ar, n):
    response = lfilter([1], [1, *np.negative(ar)], np.eye(1, 2 * n)[0])
    return np.correlate(response, response, "full")[2 * n - 1 :][:n] / (response @ response)


def cramer_rao(n=400):
    """The bounds on T var E_ij, from the exact information in n Gaussian observations."""
    covariances = [toeplitz(autocorrelations(ar, n)) for ar in COEFFICIENTS]
    precisions, bounds = np.linalg.inv(covariances), np.zeros((4, 4))
    for i, j in zip(*np.nonzero(1 - np.eye(4)), strict=True):
        own, other = np.vdot(precisions[i], covariances[j]), np.vdot(precisions[j], covariances[i])
        bounds[i, j] = n * np.linalg.inv([[own, n], [n, other]])[0, 0]
    return bounds


def mean_errors(methods, draw, runs):
    """The root mean square MD index of each method on mixtures of `draw(rng)`."""
    errors = []
    for rng in map(np.random.default_rng, range(runs)):
        sources = draw(rng)
        mixing = rng.standard_normal((sources.shape[1],) * 2)
        x = sources / sources.std(axis=0) @ mixing.T
        errors.append([method(x).md_index(mixing) for method in methods])
    return np.sqrt(np.mean(np.square(errors), axis=0))


def paths(sources, n):
    return lambda rng: np.column_stack([source.sample(n, rng) for source in sources])


class TestWasobi:
    def test_comes_within_15_percent_of_the_bound_and_sobi_does_not(self):
        errors = mean_errors([tsbss.wasobi, tsbss.sobi], paths(AUTOREGRESSIONS, 5000), 400)
        ours, plain = 5000 * 3 * errors**2 / cramer_rao().sum()
        assert 0.85 < ours < 1.15
        assert plain > 1.5

    def test_interference_and_standard_errors_estimate_the_bound(self):
        n = 200_000
        fit = tsbss.wasobi(mixture(AUTOREGRESSIONS, n, mixing=np.eye(4), rng=1).x)
        order = np.abs(fit.unmixing).argmax(axis=1)
        bounds = cramer_rao()[order][:, order]
        assert_allclose(n * fit.details["interference"], bounds, rtol=0.08)
        sandwich = n * fit.ascov().se_unmixing[:, order] ** 2
        assert_allclose(sandwich[bounds > 0], bounds[bounds > 0], rtol=0.3)

    def test_solves_the_optimally_weighted_least_squares_problem(self):
        """One Gauss step with Bartlett's covariance matrix inverted outright goes nowhere."""
        x, lags = mixture(AUTOREGRESSIONS, 50_000, rng=2).x, np.arange(3)

        def largest_step(fit):
            stack = tsbss.autocovariances(fit.sources, lags)
            rho = stack.diagonal(axis1=1, axis2=2).T
            fitted = [autocorrelations(np.linalg.solve(toeplitz(r[:2]), r[1:]), 200) for r in rho]
            two_sided, steps = [np.r_[r[:0:-1], r] for r in fitted], []
            for i, j in zip(*np.triu_indices(4, 1), strict=True):
                c = np.convolve(two_sided[i], two_sided[j])[398:]
                weights = np.linalg.inv(c[abs(lags - lags[:, None])] + c[lags + lags[:, None]])
                design = rho[[j, i]]
                steps += [
                    np.linalg.solve(design @ weights @ design.T, design @ weights @ stack[:, i, j])
                ]
            return np.abs(steps).max()

        assert largest_step(tsbss.wasobi(x, order=2)) < 5e-4
        assert largest_step(tsbss.sobi(x)) > 5e-3

    def test_separates_sinusoids_exactly(self):
        def draw(rng):
            return np.sin(np.outer(np.arange(1000), [0.05, 0.07, 0.5]) + rng.normal(size=3))

        ours, plain = mean_errors([tsbss.wasobi, tsbss.sobi], draw, 3)
        assert ours < 1e-4 < 1e-2 < plain

    @given(lengths=st.lists(st.integers(1, 12), max_size=4), order=st.integers(1, 6))
    def test_window_covariances_use_the_whole_windows(self, lengths, order):
        rng, edges = np.random.default_rng(order), np.cumsum([0, *lengths, 20])
        x, basis = Sample.centring(rng.standard_normal((edges[-1], 3)), edges), rng.random((2, 3))
        parts = [y for y in np.split(x.values @ basis.T, edges[1:-1]) if len(y) > order]
        windows = np.concatenate([sliding_window_view(y, order + 1, axis=0) for y in parts])
        a, b = np.triu_indices(order + 1)
        products = np.einsum("tia,tjb->abij", windows, windows)[a, b] / len(windows)
        assert_allclose(
            window_covariances(x, order, basis), (products + products.mT) / 2, atol=1e-12
        )


@pytest.mark.parametrize("method", [tsbss.wasobi, tsbss.combi, tsbss.efws])
def test_the_order_must_suit_the_segments(method):
    x = mixture(AUTOREGRESSIONS, 1000, rng=1).x
    with pytest.raises(ValueError, match=r"order=10 with \d sources needs .* has 0"):
        method(np.split(x, 100))
    with pytest.raises(ValueError, match="order"):
        method(x, order=0)
    assert method(np.split(x, 100), order=2).converged
    assert method(x, pca_components=1).unmixing.shape == (1, 4)


@pytest.mark.parametrize("method", [tsbss.combi, tsbss.efws])
class TestAlliances:
    SOURCES = (ARMA(ar=[0.8]), ARMA(ar=[0.3]), ARMA(ar=[-0.6]), IID("laplace"), IID("uniform"))

    def test_separates_what_neither_ally_can(self, method):
        rivals = [tsbss.sobi, tsbss.wasobi, tsbss.efica]
        ours, *others = mean_errors([method, *rivals], paths(self.SOURCES, 3000), 6)
        assert ours < 0.07
        assert ours < min(others) / 3

    def test_says_which_method_found_each_source(self, method):
        fit = method(mixture(self.SOURCES, 5000, mixing=np.eye(5), rng=1).x)
        found_by = fit.details["found_by"].to_numpy()[np.abs(fit.unmixing).argmax(axis=0)]
        assert list(found_by[[0, 2, 4]]) == ["WASOBI", "WASOBI", "EFICA"]

    def test_loses_little_where_one_ally_suffices(self, method):
        slow = [ARMA(ar=[phi]) for phi in (0.95, 0.8, 0.5, -0.3)]
        for ally, sources in [(tsbss.wasobi, slow), (tsbss.efica, [IID("laplace")] * 4)]:
            ours, alone = mean_errors([method, ally], paths(sources, 1500), 8)
            assert ours < 1.1 * alone


class TestTdsep:
    def test_is_amuse_for_one_lag_and_diagonalises_the_mean_of_several(self):
        x = mixture(AUTOREGRESSIONS, 3000, rng=1).x
        single, amuse = tsbss.tdsep(x, lags=[2]), tsbss.amuse(x, lag=2)
        assert_allclose(single.unmixing, amuse.unmixing)
        assert_allclose(single.ascov().se_unmixing, amuse.ascov().se_unmixing)
        z = tsbss.tdsep(x, lags=[1, 2, 5]).sources
        mean = np.mean([z[:-k].T @ z[k:] / (3000 - k) for k in (1, 2, 5)], axis=0)
        assert_allclose(np.triu(mean + mean.T, 1), 0, atol=1e-12)

    def test_beats_sobi_on_a_faint_slow_signal(self):
        def draw(rng):
            slow = 0.1 * ARMA(ar=[0.995]).sample(10_000, rng)
            return rng.standard_normal((10_000, 2)) + np.outer(slow, [0, 1])

        methods = [partial(tsbss.tdsep, lags=200), tsbss.sobi, partial(tsbss.sobi, lags=200)]
        ours, *plain = mean_errors(methods, draw, 60)
        assert ours < 0.75 * min(plain)

    def test_standard_errors_match_the_spread(self):
        draw = paths([ARMA(ar=[0.8]), ARMA(ar=[0.3])], 4000)
        fits = [tsbss.tdsep(draw(np.random.default_rng(seed)), lags=4) for seed in range(200)]
        errors = np.mean([fit.ascov().se_unmixing for fit in fits], axis=0)
        assert_allclose(errors, np.std([fit.unmixing for fit in fits], axis=0), rtol=0.15)

    def test_equal_means_are_a_tie_though_sobi_sees_a_difference(self):
        sources = [ARMA(ma=[0.5]), ARMA(ma=[0, 0.5]), ARMA(ar=[-0.9, -0.6])]
        data = [mixture(sources, 2000, rng=seed).x for seed in range(40)]
        groups = [tsbss.tdsep(x, lags=2).separability().groups for x in data]
        assert groups.count([["S2", "S3"]]) >= 36
        assert not tsbss.sobi(data[0], lags=2).separability().groups


class TestTfs:
    def test_beats_sobi_on_chirps_with_one_spectrum(self):
        t = np.arange(3000)
        phases = np.column_stack([t, t[::-1], (t + 1500) % 3000]) ** 2 * np.pi / 6000

        def draw(rng):
            return np.sin(phases + rng.normal(size=3)) + 0.5 * rng.standard_normal((3000, 3))

        methods = [tsbss.tfs, partial(tsbss.tfs, n_points=100), tsbss.sobi]
        every, strongest, plain = mean_errors(methods, draw, 5)
        assert max(every, strongest) < 0.05 < 0.4 < plain

    def test_distribution_is_scipys_spectrogram(self):
        x = np.random.default_rng(1).standard_normal((88, 2))
        taper = np.sin(np.pi * (np.arange(16) + 0.5) / 16)
        z = ShortTimeFFT(taper, 8, 1).stft(x.T).T  # times x frequencies x channels
        each = (z[..., None] * z[..., None, :].conj()).real
        ours = spectrograms(x, np.array([0, 88]), np.eye(2), 16, 4)
        assert_allclose(ours, each.reshape(4, 3, 9, 2, 2).sum(axis=1) * 4 / 88, atol=1e-12)

    def test_ties_are_reported(self):
        sources = [ARMA(ar=[-0.8]), ARMA(ar=[0.5]), ARMA(ar=[0.5])]
        notes = [str(tsbss.tfs(mixture(sources, 3000, rng=s).x).summary()) for s in range(40)]
        assert sum("* S2 and S3 cannot be told apart" in note for note in notes) >= 36

    def test_no_window_crosses_a_boundary(self):
        x = mixture(AUTOREGRESSIONS, 900, rng=1).x
        runs = [x[:300], x[300:305], x[305:]]
        forward, backward = (tsbss.tfs(r, n_times=1).unmixing for r in (runs, runs[::-1]))
        assert_allclose(forward, backward, atol=1e-6)

    @pytest.mark.parametrize(
        "option", [{"window": 7}, {"window": 10**6}, {"n_times": 0}, {"n_points": 10**6}]
    )
    def test_bad_options_are_refused(self, option):
        with pytest.raises(ValueError, match=next(iter(option))):
            tsbss.tfs(mixture(AUTOREGRESSIONS, 900, rng=1).x, **option)


@pytest.mark.parametrize("estimate", [tsbss.combi, tsbss.efws])
def test_the_alliances_mark_what_neither_partner_separates(estimate):
    sources = [ARMA(ar=[0.7]), IID("uniform"), IID("laplace"), IID(), IID()]
    text = str(estimate(mixture(sources, 5000, rng=1).x).summary())
    assert "* S4 and S5 cannot be told apart" in text
