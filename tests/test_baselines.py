"""PCA, factor analysis, PICA and NMF against peers and theory."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn import decomposition

import tsbss
from tsbss._numerics.non_negative import non_negative_weights
from tsbss.simulate import ARMA, mixture

PATTERNS = np.array([[2, 0, 0], [0, 2, 0], [0, 0, 2], [1, 2, 0], [0, 1, 2], [2, 0, 1], [1, 1, 1.0]])


def factor_data(n=3000, seed=0, noise=(0.5, 0.7, 0.9, 1.1, 1.3, 1.5, 1.0)):
    rng = np.random.default_rng(seed)
    return rng.laplace(size=(n, 3)) @ PATTERNS.T / 2**0.5 + rng.standard_normal((n, 7)) * noise


def bursts(n=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, 3)).clip(0) @ PATTERNS.T + 0.05 * rng.random((n, 7))


@pytest.fixture(scope="module")
def fit():
    return tsbss.nmf(bursts(), n_components=3)


class TestPCA:
    def test_agrees_with_scikit_learn(self):
        x = factor_data()
        fit, peer = tsbss.pca(x), decomposition.PCA(whiten=True).fit(x)
        assert_allclose(fit.strengths, peer.explained_variance_)
        assert_allclose(fit.explained_variance, peer.explained_variance_ratio_)
        assert_allclose(np.abs(fit.sources), np.abs(peer.transform(x)), atol=1e-9)

    def test_does_not_separate_an_oblique_mixture(self):
        assert tsbss.pca(factor_data(), n_components=3).md_index(PATTERNS) > 0.3

    def test_standard_errors_are_andersons_times_the_serial_factor(self):
        variances, n, phi = np.array([9.0, 4.0, 1.0]), 100_000, 0.6
        x = mixture([ARMA(ar=[phi])] * 3, n, mixing=np.diag(variances**0.5), rng=0).x
        gaps = variances[:, None] - variances + np.diag(variances) * 2**0.5
        independent = variances / gaps**2 / n
        expected = np.sqrt(independent * (1 + phi**2) / (1 - phi**2))
        assert_allclose(tsbss.pca(x).ascov().se_unmixing, expected, rtol=0.15)

    def test_equal_variances_are_reported_as_a_tie(self):
        x = np.random.default_rng(0).standard_normal((3000, 4)) * [3, 2, 1, 1]
        assert tsbss.pca(x).separability().groups == [["S3", "S4"]]


class TestFactorAnalysis:
    def test_agrees_with_scikit_learn_on_the_rows(self):
        x = factor_data(500)
        peer = decomposition.FactorAnalysis(3, tol=1e-10, svd_method="lapack", max_iter=10**5)
        peer.fit(x)
        fit = tsbss.factor_analysis(x, n_components=3)
        assert_allclose(fit.details["uniquenesses"], peer.noise_variance_ / x.var(0), atol=1e-4)
        loadings = fit.loadings.to_numpy() * np.sqrt(499 / 500)
        assert_allclose(np.abs(loadings), np.abs(peer.components_.T), atol=1e-3)

    def test_finds_the_number_and_the_noises_where_pca_does_not(self):
        noise = np.linspace(0.3, 2.1, 7)
        x = factor_data(50_000, noise=noise)
        fit = tsbss.factor_analysis(x)
        assert len(fit.labels) == 3
        assert_allclose(fit.details["uniquenesses"] * x.var(0), noise**2, atol=0.15)
        common, principal = fit.loadings.to_numpy(), tsbss.pca(x, n_components=3).mixing
        assert np.abs(common @ common.T - PATTERNS @ PATTERNS.T).max() < 0.2
        assert np.abs(principal @ principal.T - PATTERNS @ PATTERNS.T).max() > 1

    def test_varimax_finds_simple_structure_and_keeps_the_fit(self):
        rng = np.random.default_rng(0)
        simple = np.kron(np.eye(2), np.ones((4, 1))) + 0.15
        x = rng.standard_normal((20_000, 2)) @ simple.T + 0.6 * rng.standard_normal((20_000, 8))
        plain, turned = (tsbss.factor_analysis(x, rotation=r) for r in (None, "varimax"))
        assert turned.md_index(simple) < 0.05 < 0.3 < plain.md_index(simple)
        assert_allclose(
            turned.loadings @ turned.loadings.T, plain.loadings @ plain.loadings.T, atol=1e-5
        )

    @given(seed=st.integers(0, 10**6))
    def test_units_change_nothing(self, seed):
        x, units = factor_data(400), 10 ** np.random.default_rng(seed).uniform(-8, 8, 7)
        fit, again = (tsbss.factor_analysis(data, n_components=3) for data in (x, x * units))
        assert_allclose(again.sources, fit.sources, atol=1e-3)

    def test_a_heywood_case_converges_and_is_named(self):
        fit = tsbss.factor_analysis(tsbss.datasets.us_macro(), n_components=2)
        assert fit.converged
        assert "Heywood" in str(fit.summary())
        assert "Heywood" not in str(tsbss.factor_analysis(factor_data()).summary())

    def test_refusals(self):
        with pytest.raises(ValueError, match="at most 3 factors"):
            tsbss.factor_analysis(factor_data(), n_components=4)
        with pytest.raises(ValueError, match="at most 0 factors"):
            tsbss.factor_analysis(factor_data()[:, :2])
        with pytest.raises(ValueError, match="rotation"):
            tsbss.factor_analysis(factor_data(), rotation="promax")


class TestPICA:
    def test_takes_its_order_and_noise_from_model_order(self):
        x = factor_data(noise=0.8)
        fit, order = tsbss.pica(x), tsbss.model_order(x)
        assert len(fit.labels) == order.q == 3
        assert fit.details["noise_variance"] == pytest.approx(order.noise_variance)
        assert "distinct" in str(fit.summary())

    def test_removes_most_of_the_bias_that_noise_gives_fastica(self):
        x = factor_data(200_000, noise=1.5)
        plain = tsbss.fastica(x, pca_components=3).md_index(PATTERNS)
        assert tsbss.pica(x).md_index(PATTERNS) < plain / 2

    def test_is_fastica_where_there_is_no_noise(self):
        x = factor_data(noise=0)[:, 3:6] * [1, 2, 4]
        assert_allclose(tsbss.pica(x).unmixing, tsbss.fastica(x).unmixing, atol=1e-5)

    def test_refusals(self):
        with pytest.raises(ValueError, match="above the noise"):
            tsbss.pica(np.random.default_rng(0).standard_normal((500, 4)))
        with pytest.raises(ValueError, match="n_components, given the rank"):
            tsbss.pica(factor_data(noise=0), n_components=4)


class TestNMF:
    def test_fits_as_well_as_scikit_learn(self, fit):
        x = bursts()
        peer = decomposition.NMF(3, tol=1e-8, max_iter=10**4, random_state=0).fit(x)
        assert np.linalg.norm(x - fit.reconstruct()) == pytest.approx(
            peer.reconstruction_err_, rel=0.01
        )
        assert fit.sources.min() == 0 <= fit.mixing.min()
        assert not fit.mean.any()

    def test_overlapping_sources_are_fitted_better_than_by_plain_descent(self):
        ratios = []
        for rng in map(np.random.default_rng, range(7)):
            x = rng.random((300, 4)) @ rng.random((4, 8))
            fit = tsbss.nmf(x, n_components=4)
            peer = decomposition.NMF(4, max_iter=10**5, random_state=0).fit(x)
            ratios.append(np.linalg.norm(x - fit.reconstruct()) / peer.reconstruction_err_)
        assert np.median(ratios) < 1

    def test_new_rows_get_their_least_squares_sources(self, fit):
        new = bursts(40, seed=1)
        expected = np.array([nnls(fit.mixing, row)[0] for row in new])
        assert_allclose(fit.transform(new), expected, atol=1e-9)
        assert_allclose(fit.reconstruct(new), expected @ fit.mixing.T, atol=1e-9)

    @given(seed=st.integers(0, 10**6), p=st.integers(2, 9), k=st.integers(1, 9))
    def test_weights_agree_with_scipy(self, seed, p, k):
        rng = np.random.default_rng(seed)
        patterns, rows = rng.random((p, min(k, p))), rng.random((20, p))
        expected = [nnls(patterns, row)[0] for row in rows]
        assert_allclose(non_negative_weights(rows, patterns), expected, atol=1e-6)

    def test_exact_data_give_their_rank(self):
        x = np.random.default_rng(0).standard_normal((500, 3)).clip(0) @ PATTERNS.T
        assert tsbss.nmf(x).md_index(PATTERNS) < 0.01

    def test_negative_values_are_located(self, fit):
        frame = pd.DataFrame(bursts(), columns=list("abcdefg"))
        frame.iloc[2, 0], frame.iloc[5, 3] = np.nan, -0.25
        for call in (tsbss.nmf, fit.transform):
            with pytest.raises(ValueError, match="-0.25 at row 5, column 'd'"):
                call(frame, missing="skip")

    def test_what_does_not_apply_is_refused(self, fit):
        for ask in (fit.ascov, fit.separability, fit.order_by_volatility, lambda: fit.forecast(1)):
            with pytest.raises(ValueError, match="no unmixing matrix"):
                ask()
        with pytest.raises(ValueError, match="sobi"):
            fit.ladle()

    def test_plots(self, fit):
        assert fit.plot().axes[0].lines[0].get_ydata().min() == 0
        bars = fit.plot("autocorrelations").axes[0].collections[-1].get_segments()
        assert max(abs(bar[1, 1]) for bar in bars) < 0.2
