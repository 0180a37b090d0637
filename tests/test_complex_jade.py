"""JADE on complex data, and the Hermitian joint diagonaliser beneath it."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from test_jade import SEEDS, cumulant_tensor, gram, white

import tsbss
from tsbss._numerics.complex_jacobi import hermitian
from tsbss._numerics.fourth_moments import complex_cumulant_matrices


def normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


N, RNG = 4000, np.random.default_rng(1)
# Circular with constant modulus, wholly non-circular, and heavy-tailed.
SOURCES = np.column_stack(
    [1j ** RNG.integers(4, size=N), RNG.choice([-1, 1], N), normal(RNG, N) * RNG.random(N)]
)
MIXING = normal(RNG, 3, 3)
X = SOURCES @ MIXING.T + [2 + 1j, -3j, 0]
X.flags.writeable = False


@pytest.fixture(scope="module")
def fit():
    return tsbss.jade(X)


@given(seed=SEEDS)
def test_hermitian_finds_common_eigenvectors(seed):
    rng = np.random.default_rng(seed)
    vectors, values = np.linalg.qr(normal(rng, 5, 5)).Q, rng.standard_normal((4, 1, 5))
    matrices = (vectors * values) @ vectors.conj().T
    for start in (None, np.eye(5)):
        found = hermitian(matrices, start=start, tol=1e-10, max_iter=50)
        assert found.converged
        assert tsbss.md_index(found.filters, vectors) < 1e-8
        assert_allclose(np.sort(found.strengths), np.sort((values**2).sum(axis=(0, 1))))


@given(seed=SEEDS)
def test_matrices_are_the_cumulants(seed):
    rng = np.random.default_rng(seed)
    y = white(rng.exponential(size=(50, 3)) @ normal(rng, 3, 3) + 0.3 * normal(rng, 50, 3))
    assert_allclose(gram(complex_cumulant_matrices(y)), gram(cumulant_tensor(y)), atol=1e-9)


def test_recovers_the_sources_at_a_maximum_of_the_criterion(fit):
    from scipy.linalg import expm

    def criterion(y):
        return (abs(np.einsum("ijaa->ija", cumulant_tensor(y))) ** 2).sum()

    assert fit.md_index(MIXING) < 0.05
    assert tsbss.md_index(np.linalg.eigh(np.cov(X.T))[1].conj().T, MIXING) > 0.3
    assert tsbss.sir(fit.sources, SOURCES) > 25
    assert max(f(fit.unmixing, MIXING) for f in (tsbss.amari_error, tsbss.comon_gap)) < 0.2
    y = white(fit.sources)
    assert_allclose(fit.strengths.sum(), criterion(y))
    for turn in normal(np.random.default_rng(2), 10, 3, 3):
        assert criterion(expm(1e-4 * (turn - turn.conj().T)) @ y) < criterion(y)


def test_conventions_and_maps(fit):
    assert_allclose(fit.sources, (X - fit.mean) @ fit.unmixing.T, atol=1e-10)
    assert_allclose(np.cov(fit.sources.T), np.eye(3), atol=1e-10)
    assert_allclose(fit.unmixing @ fit.mixing, np.eye(3), atol=1e-10)
    assert_allclose(fit.explained_variance.sum(), 1)
    standardised = fit.mixing / X.std(axis=0)[:, None]
    assert_allclose(standardised.real.max(axis=0), abs(standardised).max(axis=0))
    assert_allclose(fit.transform(X[:5]), fit.sources[:5])
    assert_allclose(fit.transform(X[:5].real), (X[:5].real - fit.mean) @ fit.unmixing.T)
    assert_allclose(fit.inverse_transform(fit.sources), X)
    first = fit.mean + np.outer(fit.sources[:, 0], fit.mixing[:, 0])
    for rebuilt in (fit.reconstruct(keep=0), fit.reconstruct(X, drop=[1, 2])):
        assert_allclose(rebuilt, first)
    assert tsbss.jade(X, init=1j * fit.unmixing).n_iter <= 2
    for twin in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert str(twin.summary()) == str(fit.summary())


@given(seed=SEEDS)
def test_remixing_changes_only_the_phases(fit, seed):
    again = tsbss.jade(X @ normal(np.random.default_rng(seed), 3, 3))
    assert_allclose(abs(again.sources), abs(fit.sources), atol=1e-5)


def test_awkward_input(fit):
    assert_allclose(tsbss.jade(X * [1e-13, 1, 1e6]).sources, fit.sources, atol=1e-6)
    assert_allclose(tsbss.jade([X[:99], X[99:]]).unmixing, fit.unmixing)
    collinear = tsbss.jade(X @ np.array([[1, 1, 1j], [0, 1e-3, 1e-3], [0, 0, 5e-6]]))
    assert_allclose(abs(collinear.sources), abs(fit.sources), atol=1e-5)
    wide = np.column_stack([X, 0.3j * X[:, 0], np.full(N, 1 + 2j)]).astype(np.complex64)
    with pytest.warns(tsbss.RankWarning, match="4 is constant; columns 0 and 3 are duplicates"):
        assert_allclose(tsbss.jade(wide).reconstruct(), wide, atol=1e-4)
    axes = np.linalg.eigh(np.cov(X.T))[1][:, 1:]
    reduced = tsbss.jade(X, pca_components=2).reconstruct() - fit.mean
    assert_allclose(reduced, (X - fit.mean) @ axes.conj() @ axes.T, atol=1e-9)
    with pytest.raises(ValueError, match="too large"):
        tsbss.jade(X * 1e200)
    with pytest.warns(tsbss.ConvergenceWarning):
        assert not tsbss.jade(X, max_iter=1).converged


def test_frames_with_gaps_and_a_real_column():
    frame = pd.DataFrame(X, columns=list("abc"), copy=True).assign(c=X[:, 2].real)
    frame.loc[7, "a"] = complex(0, np.nan)
    with pytest.raises(ValueError, match="a missing value at row 7, column 'a'"):
        tsbss.jade(frame)
    endless = frame.fillna(complex(np.inf, 0)).to_numpy()
    assert np.isnan(tsbss.jade(endless, missing="skip").sources[7]).all()
    frame = frame.astype({"c": "Float64"})
    frame.loc[9, "c"] = pd.NA
    gappy = tsbss.jade(frame, missing="skip")
    assert gappy.sources.index[gappy.sources["S1"].isna()].tolist() == [7, 9]
    assert_allclose(gappy.reconstruct()[10:], frame[10:].to_numpy(complex))


def test_summary_and_plots(fit):
    assert "3 complex channels" in repr(fit)
    assert "Every component is distinct" in str(fit.summary())
    assert fit.summary().tables[1].rows[1][1] in fit.summary().as_html()
    noisy = np.column_stack([SOURCES, normal(np.random.default_rng(2), N, 2)])
    assert "S4 and S5 cannot be told apart" in " ".join(tsbss.jade(noisy).summary().notes)
    panels = fit.plot(components=["S2"]).axes
    assert [axes.get_ylabel() for axes in panels] == ["Re S2", "Im S2"]
    assert_allclose(panels[1].lines[0].get_ydata(), fit.sources[:, 1].imag)
    assert len(fit.plot("autocorrelations").axes) == 6
    shown = fit.plot("loadings").axes[0].images[0].get_array()
    assert_allclose(shown, abs(fit.mixing) / X.std(axis=0, ddof=1)[:, None])


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.ascov("bootstrap"),
        lambda fit: fit.separability(),
        lambda fit: fit.forecast(2),
        lambda fit: fit.order_by_volatility(),
        lambda fit: fit.conditional_volatility(),
        lambda fit: fit.plot("volatility"),
    ],
)
def test_questions_for_real_data_are_refused(fit, ask):
    with pytest.raises(TypeError, match="needs a fit of real data"):
        ask(fit)


def test_only_jade_takes_complex_data():
    for call in (tsbss.fobi, tsbss.kjade, tsbss.sobi, tsbss.jade(X.real).transform):
        with pytest.raises(TypeError, match="holds complex values"):
            call(X)
