"""The counterparts of BSSasymp's `alphas` and JADE's `multscatter`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tsbss
from tsbss.simulate import ARMA, IID, mixture

SOURCES = [IID("uniform"), IID("exponential")]
X = pd.read_csv(Path(__file__).parent / "reference" / "iid.csv").to_numpy()


def covariance(x):
    return np.cov(x.T)


def test_alphas_are_those_of_r():
    """BSSasymp 1.2.4: alphas() of the two densities, with tanh, z exp(-z² / 2) and z³."""
    from_r = [[0.6891277076, 3.135246938], [0.7104834584, 3.936228214], [0.4285714286, 5]]
    assert_allclose(tsbss.fastica_alphas(SOURCES).T, from_r, rtol=1e-6)


def test_a_long_sample_estimates_the_alphas():
    x = mixture(SOURCES, 200_000, rng=1).x
    estimated = tsbss.fastica(x, method="deflation", contrast="auto").details["alphas"]
    assert_allclose(estimated, tsbss.fastica_alphas(SOURCES), rtol=0.15)


def test_alpha_is_infinite_for_a_gaussian_source_and_without_the_moments():
    table = tsbss.fastica_alphas([IID(), IID("t5")])
    assert_array_equal(np.isinf(table), [[True, True, True], [False, False, True]])


def test_alpha_of_an_own_contrast():
    """For g(z) = z² and a standard exponential, α = (8 - 2²) / 2²."""
    skewness = (lambda z: z**3 / 3, lambda z: z**2, lambda z: 2 * z)
    table = tsbss.fastica_alphas([IID("exponential")], contrast=skewness)
    assert table.loc["S1", "own"] == pytest.approx(1)


@pytest.mark.parametrize(
    "source",
    [
        IID("t7"),  # barely has the moments
        IID("lognormal", s=0.5),
        IID("laplace"),
        IID("triang", c=0.2),  # bends away from its mean
        IID("beta", a=0.5, b=0.5),  # unbounded
        IID("binom", n=3, p=0.3),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning:scipy")  # in law.moment
def test_alpha_of_the_cube_follows_from_the_moments(source):
    law = source._law
    raw = [law.moment(k) for k in range(7)]
    centring = np.polynomial.Polynomial([-law.mean(), 1]) / law.std()
    third, fourth, sixth = ((centring**k).coef @ raw[: k + 1] for k in (3, 4, 6))
    alpha = tsbss.fastica_alphas([source], contrast="cube").iloc[0, 0]
    assert alpha == pytest.approx((sixth - third**2 - fourth**2) / (fourth - 3) ** 2, rel=1e-6)


def test_alphas_refuse_bad_input():
    with pytest.raises(TypeError, match="sources must be a list of IID"):
        tsbss.fastica_alphas([ARMA(ar=[0.5])])
    with pytest.raises(ValueError, match="contrast"):
        tsbss.fastica_alphas(SOURCES, contrast="tanh")


def test_scatters_are_those_of_r():
    """JADE 2.0.4: the first rows of multscatter(c("cov", "cor"), x)."""
    from_r = [
        [3.458231664, 0.1564622518, -1.373257258, -1.614687882],
        [1.958303569, 0.1204732967, -1.136696026, -1.434633149],
    ]
    stack = tsbss.scatter_matrices(X, [covariance, lambda x: np.corrcoef(x.T)])
    assert_allclose(stack[:, 0], from_r, rtol=1e-8)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(-30, 30), min_size=4, max_size=4))
def test_shapes_have_determinant_one_in_any_units(exponents):
    stack = tsbss.scatter_matrices(X * 10.0 ** np.array(exponents), [covariance])
    assert np.linalg.slogdet(stack[0]).logabsdet == pytest.approx(0, abs=1e-8)


def test_each_function_gets_its_own_copy_of_the_complete_rows():
    def spoiling(x):
        x[:] = 0
        return np.eye(4)

    x = np.vstack([X[:9], np.full(4, np.nan), X[9:]])
    stack = tsbss.scatter_matrices(x, [spoiling, lambda x: x.T @ x], shape=False, missing="skip")
    assert_allclose(stack[1], X.T @ X)


@pytest.mark.parametrize(
    ("x", "scatters", "error", "message"),
    [
        (X, ["cov"], TypeError, "list of one or more functions"),
        (X, [], TypeError, "list of one or more functions"),
        (X[:50], [np.cov], ValueError, "finite 4 x 4 matrices"),
        (X[:, [0, 1, 0]], [covariance], ValueError, "positive definite"),
    ],
)
def test_scatters_refuse_bad_input(x, scatters, error, message):
    with pytest.raises(error, match=message):
        tsbss.scatter_matrices(x, scatters)
