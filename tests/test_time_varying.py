"""TV-SOBI."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tsbss
from tsbss._numerics.diagonalization import symmetric
from tsbss.simulate import ARMA, IID, drifting_mixture, mixture

N = 6000
TIMES = np.arange(N)
SOURCES = [ARMA(ar=[0.8]), ARMA(ar=[0.3, -0.4]), ARMA(ar=[-0.6])]
LINEAR = drifting_mixture(SOURCES, N, rng=1)
PERIODIC = drifting_mixture(SOURCES, N, frequency=0.00313, rng=1)
FRAME = pd.DataFrame(LINEAR.x + 5, pd.date_range("2001-01-01", periods=N), ["a", "b", "$c$"])


def worst_correlation(sources, sample):
    rows = ~np.isnan(sources[:, 0])
    return np.abs(np.corrcoef(sources[rows].T, sample.sources[rows].T)[:3, 3:]).max(axis=0).min()


@pytest.mark.parametrize(
    ("sample", "options"),
    [
        (LINEAR, {}),
        (LINEAR, {"method": "first-order"}),
        (LINEAR, {"method": "second-order"}),
        (PERIODIC, {"drift": "periodic"}),
        (PERIODIC, {"drift": "periodic", "frequency": 0.00313}),
    ],
)
def test_follows_a_mixing_that_sobi_cannot(sample, options):
    fit, truth = tsbss.tv_sobi(sample.x, **options), sample.mixing_at(TIMES)
    fixed = tsbss.sobi(sample.x)
    control = np.sqrt(np.mean([fixed.md_index(mixing) ** 2 for mixing in truth[::61]]))
    assert fit.md_index(truth) < min(0.08, control / 2)
    assert worst_correlation(fit.sources, sample) > 0.99


@pytest.mark.parametrize(("method", "degree"), [("first-order", 1), ("second-order", 2)])
def test_published_variants_match_explicit_regressions(method, degree):
    x, intercepts, slopes = LINEAR.x - LINEAR.x.mean(axis=0), [], []
    for k in range(4):
        now, later = TIMES[: N - k] - (N - 1) / 2, TIMES[k:] - (N - 1) / 2
        design = np.column_stack([now**0, (now + later) / 2, now * later][: degree + 1])
        products = (x[: N - k, :, None] * x[k:, None, :]).reshape(-1, 9)
        r0, r1 = np.linalg.lstsq(design, products)[0][:2].reshape(2, 3, 3)
        intercepts.append((r0 + r0.T) / 2)
        slopes.append((r1 + r1.T) / 2)
    root = np.linalg.inv(np.linalg.cholesky(intercepts[0]))
    stack = root @ np.array(intercepts[1:]) @ root.T
    w = symmetric(stack, start=None, tol=1e-12, max_iter=100).filters @ root
    own = [np.diag((w @ r0 @ w.T).diagonal()) for r0 in intercepts]
    design = [np.ravel([f @ d + d @ f.T for d in own]) for f in np.eye(9).reshape(9, 3, 3)]
    relative = np.linalg.lstsq(np.transpose(design), np.ravel(w @ slopes @ w.T))[0].reshape(3, 3)
    fit = tsbss.tv_sobi(LINEAR.x, lags=3, method=method)
    assert tsbss.md_index(w, fit.mixing) < 1e-6
    assert_allclose(N * w @ fit.rates @ np.linalg.inv(w), N * relative, atol=2e-3)


def test_iterating_removes_the_bias_of_a_large_drift():
    """Yeredor's (2003) design, at its longest."""
    sample = drifting_mixture(
        [ARMA(ma=[2, -0.5, -1, 1]), ARMA(ma=[-1, 3, 2])],
        20_001,
        rates=1e-4 * np.array([[-1, 0.5], [-2, 1]]),
        mixing=[[3, 1], [-2, 4]],
        rng=1,
    )
    truth = sample.mixing_at(np.arange(20_001))
    assert tsbss.tv_sobi(sample.x, lags=4).md_index(truth) < 0.1
    assert tsbss.tv_sobi(sample.x, lags=4, method="first-order").md_index(truth) > 0.2


@pytest.mark.parametrize("frequency", [0.0005, 0.0123, 0.1, 0.25, 0.4])
def test_finds_the_frequency_among_persistent_sources(frequency):
    """At 0.1 and 0.25 some lag is half a period, and says nothing of the drift."""
    sample = drifting_mixture([ARMA(ar=[0.95]), *SOURCES[1:]], N, frequency=frequency, rng=2)
    fit = tsbss.tv_sobi(sample.x, drift="periodic")
    assert abs(fit.frequency - frequency) * N < 0.1
    assert fit.md_index(sample.mixing_at(TIMES)) < 0.15


def test_finds_a_turning_that_leaves_the_covariance_alone():
    rates = [[[0, 0.2], [-0.2, 0]], np.zeros((2, 2))]
    sample = drifting_mixture(SOURCES[::2], N, rates=rates, frequency=0.02, mixing=np.eye(2), rng=1)
    assert abs(tsbss.tv_sobi(sample.x, drift="periodic").frequency - 0.02) * N < 0.1


@pytest.mark.parametrize(("sample", "drift"), [(LINEAR, "linear"), (PERIODIC, "periodic")])
def test_time_counts_across_gaps(sample, drift):
    x = sample.x.copy()
    x[:100] = x[1000:3050] = np.nan
    fit = tsbss.tv_sobi(x, drift=drift, missing="skip")
    assert fit.md_index(sample.mixing_at(TIMES)) < 0.08
    assert_allclose(fit.reconstruct(), x, atol=1e-9)
    closed = tsbss.tv_sobi([x[100:1000], x[3050:]], drift=drift)
    assert [len(part) for part in closed.sources] == [900, 2950]
    seen = sample.mixing_at(TIMES[~np.isnan(x[:, 0])])
    assert closed.md_index(seen) > fit.md_index(sample.mixing_at(TIMES))


@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), drift=st.sampled_from(["linear", "periodic"]))
def test_remixing_and_units_change_nothing(seed, drift):
    x = (LINEAR if drift == "linear" else PERIODIC).x
    remix = np.random.default_rng(seed).standard_normal((3, 3)) * [1e-13, 1, 1e6]
    first, second = (tsbss.tv_sobi(y, drift=drift).sources for y in (x, x @ remix))
    assert_allclose(np.abs(second), np.abs(first), atol=1e-3)


def test_conventions_labels_and_copies():
    before = FRAME.copy()
    fit = tsbss.tv_sobi(FRAME)
    pd.testing.assert_frame_equal(FRAME, before)
    pd.testing.assert_frame_equal(fit.reconstruct(), FRAME)
    centred = (FRAME - fit.mean).to_numpy()
    assert_allclose(fit.sources, np.vecdot(fit.unmixing_at(TIMES), centred[:, None]), atol=1e-9)
    assert_allclose(fit.sources.var(), 1)
    assert (np.diff(fit.strengths) < 0).all()
    assert_allclose(fit.mixing_at(0), (np.eye(3) - (N - 1) / 2 * fit.rates) @ fit.A)
    assert_allclose(fit.W @ fit.A, np.eye(3), atol=1e-12)
    first = fit.mean + fit.mixing_at(TIMES)[:, :, 0] * fit.sources[["S1"]].to_numpy()
    assert_allclose(fit.reconstruct(keep="S1"), first)
    assert_allclose(fit.reconstruct(drop=[1, 2]), first)
    pd.testing.assert_frame_equal(tsbss.tv_sobi(FRAME[::-1]).sources, fit.sources[::-1])
    assert_array_equal(tsbss.tv_sobi(FRAME, n_components=2).unmixing_at(7), fit.unmixing_at(7)[:2])
    assert tsbss.tv_sobi(FRAME, pca_components=2).mixing_at([1, 2]).shape == (2, 3, 2)
    twin = copy.deepcopy(pickle.loads(pickle.dumps(fit)))
    assert repr(twin) == repr(fit)
    with pytest.raises(ValueError, match="read-only"):
        fit.mixing[0] = 0
    with pytest.raises(TypeError, match="row number"):
        fit.mixing_at("2001-01-05")


def test_plots():
    import matplotlib.pyplot as plt

    fit = tsbss.tv_sobi(FRAME)
    assert len(fit.plot().axes) == 3
    line = fit.plot("mixing", components="S2").axes[0].lines[-1]
    assert_allclose(line.get_ydata(), fit.mixing_at(line.get_xdata())[:, 2, 1])
    plt.close("all")


def test_rank_noise_and_convergence():
    with pytest.warns(tsbss.RankWarning, match="duplicates"):
        wider = tsbss.tv_sobi(FRAME.assign(again=FRAME["a"]))
    assert_allclose(wider.sources, tsbss.tv_sobi(FRAME).sources, atol=1e-5)
    x = drifting_mixture([SOURCES[0], IID(), IID()], N, rng=1).x
    assert "S2 and S3 cannot be told apart" in repr(tsbss.tv_sobi(x))
    assert "S2 and 1 not kept cannot be told apart" in repr(tsbss.tv_sobi(x, n_components=2))
    with pytest.warns(tsbss.ConvergenceWarning, match="max_iter"):
        assert "NOT CONVERGED" in repr(tsbss.tv_sobi(FRAME, max_iter=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drift": "quadratic"}, "drift must be"),
        ({"frequency": 0.1}, 'belongs to drift="periodic"'),
        ({"drift": "periodic", "frequency": 50}, "cycles per row"),
        ({"drift": "periodic", "frequency": 1e-9}, "at least one cycle"),
        ({"drift": "periodic", "method": "second-order"}, "linear drift"),
        ({"lags": 0}, "lags"),
        ({"lags": [N - 1]}, "smaller lags"),
        ({"n_components": 4}, "n_components"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tsbss.tv_sobi(FRAME, **options)


def test_the_simulator_follows_its_formula():
    cos, sin = np.cos(2 * np.pi * 0.00313 * 77), np.sin(2 * np.pi * 0.00313 * 77)
    expected = (np.eye(3) + cos * PERIODIC.rates[0] + sin * PERIODIC.rates[1]) @ PERIODIC.mixing
    assert_allclose(PERIODIC.mixing_at(77), expected)
    for sample in (LINEAR, PERIODIC):
        mixed = np.vecdot(sample.mixing_at(TIMES), sample.sources[:, None])
        assert_allclose(sample.x, mixed, atol=1e-12)
    with pytest.raises(ValueError, match="rates must be"):
        drifting_mixture(SOURCES, 100, rates=np.eye(2))


def test_a_burst_of_volatility_leaves_the_mixing_invertible():
    sample = mixture(SOURCES, N, rng=1)
    x = (sample.sources * np.where(TIMES[:, None] > 0.9 * N, [6, 1, 1], 1)) @ sample.mixing.T
    with pytest.warns(tsbss.RankWarning, match="Bursts of volatility"):
        fit = tsbss.tv_sobi(x)
    assert fit.converged
    assert np.linalg.eigvals(fit.W @ fit.mixing_at(0)).real.min() == pytest.approx(0.05)
    assert tsbss.md_index(fit.W, sample.mixing) < 0.1
    assert_allclose(fit.reconstruct(), x, atol=1e-9)
