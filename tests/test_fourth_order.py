"""gFOBI, gJADE and PVC: their moments, their answers and their standard errors."""

from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from r_reference import R_VALUES, distance_to_r, fit_case, r_cases, r_input

import tsbss
from tsbss._core.sample import Sample
from tsbss._numerics import fourth_moments
from tsbss._theory.fourth_order import GeneralizedFOBI, GeneralizedJADE, PrincipalVolatility
from tsbss.simulate import ARMA, GARCH, IID, SV, mixture

THEORIES = {"gfobi": GeneralizedFOBI, "gjade": GeneralizedJADE, "pvc": PrincipalVolatility}
each_method = pytest.mark.parametrize("name", THEORIES)


def paired(y, edges, lag):
    segments = [y[start:stop] for start, stop in pairwise(edges) if stop - start > lag]
    return (
        np.concatenate([s[: len(s) - lag] for s in segments]),
        np.concatenate([s[lag:] for s in segments]),
    )


def products(z):
    return (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)


def naive_matrices(name, y, edges, lags):
    """Every matrix of the method, from its definition; y need not be exactly white."""
    p, matrices = y.shape[1], []
    covariance = y.T @ y / (len(y) - 1)
    for lag in lags:
        u, v = paired(y, edges, lag)
        if name == "gfobi":
            matrices += [(v.T * (u**2).sum(axis=1)) @ v / len(u) - covariance.trace() * covariance]
        elif name == "gjade":
            s = u.T @ v / len(u)
            c = (products(v).T @ products(u) / len(u)).reshape(p, p, p, p)
            c -= np.einsum("ia,jb->ijab", s, s) + np.einsum("ja,ib->ijab", s, s)
            matrices += list((c - np.multiply.outer(covariance, covariance)).reshape(-1, p, p))
        else:
            left, right = products(v), products(u)
            matrices += list(((left - left.mean(axis=0)).T @ right / len(u)).reshape(-1, p, p))
    return np.array(matrices)


def naive_equations(name, y, edges, lags):
    matrices = naive_matrices(name, y, edges, lags)
    if name == "pvc":
        total = (matrices @ matrices).sum(axis=0)
        return np.triu(total, 1) - np.tril(total, -1)
    diagonals = matrices.diagonal(axis1=1, axis2=2)
    return ((diagonals[:, :, None] - diagonals[:, None, :]) * matrices).sum(axis=0)


class TestAnswers:
    @r_cases("separation", *THEORIES)
    def test_agrees_with_r(self, case):
        assert distance_to_r(fit_case(case), case) < 1e-6

    @pytest.mark.parametrize("call", ["fobi", "jade"])
    def test_lag_zero_is_the_method_for_independent_observations(self, call):
        (case,) = [case for case in R_VALUES["separation"] if case["call"] == call]
        fit = getattr(tsbss, f"g{call}")(r_input(case["input"]), lags=0)
        # R's JADE standardises with divisor T, which changes the cumulants by about 1 / T.
        assert distance_to_r(fit, case) < (1e-6 if call == "fobi" else 5 / len(fit.sources))

    @each_method
    @given(seed=st.integers(0, 10**6), p=st.integers(2, 4), n_breaks=st.integers(0, 12))
    def test_solves_the_equations_of_the_definition(self, name, seed, p, n_breaks):
        rng = np.random.default_rng(seed)
        x = rng.exponential(size=(1500, p)).cumsum(axis=0) % 7 @ rng.standard_normal((p, p))
        edges = np.unique([0, len(x), *rng.integers(1, 60, n_breaks), *[900][:n_breaks]])
        lags = [1, 2, 9] if name == "pvc" else [0, 2, 9]
        fit = getattr(tsbss, name)(np.split(x, edges[1:-1]), lags=lags)
        sources = np.concatenate(fit.sources)
        matrices = naive_matrices(name, sources, edges, lags)
        assert abs(naive_equations(name, sources, edges, lags)).max() < 1e-6 * (matrices**2).sum()
        if name == "gfobi":
            matrices[0] -= 2 * np.eye(p)
        squares = matrices @ matrices if name == "pvc" else matrices**2
        assert_allclose(fit.strengths, squares.sum(axis=0).diagonal(), rtol=1e-8)

    def test_packing_keeps_inner_products(self):
        first, second = (m + m.T for m in np.random.default_rng(0).standard_normal((2, 5, 5)))
        packed = np.array([fourth_moments.pack(first), fourth_moments.pack(second)])
        assert_allclose(packed[0] @ packed[1], (first * second).sum())
        assert_allclose(fourth_moments.unpack(packed, 5), [first, second])

    def test_only_gjade_separates_sources_of_one_law(self):
        samples = [mixture([IID("uniform")] * 3, 3000, rng=seed) for seed in range(9)]
        errors = {
            name: np.median([getattr(tsbss, name)(s.x).md_index(s.mixing) for s in samples])
            for name in THEORIES
        }
        assert errors["gjade"] < 0.1
        assert min(errors["gfobi"], errors["pvc"]) > 0.3

    @each_method
    def test_much_noise_converges(self, name):
        sample = mixture([GARCH(0.3, 0.6)] * 2 + [IID()] * 18, 2000, rng=1)
        assert getattr(tsbss, name)(sample.x).converged

    @pytest.mark.parametrize("name", ["gjade", "pvc"])
    def test_too_many_channels_are_refused(self, name):
        x = np.random.default_rng(0).standard_normal((600, 500))
        with pytest.raises(ValueError, match="500 channels.*GiB.*pca_components"):
            getattr(tsbss, name)(x)
        assert getattr(tsbss, name)(x, pca_components=4).unmixing.shape == (4, 500)


@cache
def awkward_sources(n, seed, shared):
    """Autocorrelated and unlike one another: skewed, or else with a volatility in common."""
    rng = np.random.default_rng(seed)
    if shared:
        stormy = SV(0.8, 0.3).volatility(n + 1, rng)[:, None] > 1.1
        shocks = rng.uniform(-1, 1, (n + 1, 3)) ** 5 * np.where(stormy, [6, 2.2, 1.4], 1)
    else:
        shocks = rng.uniform(size=(n + 1, 3)) < [0.06, 0.14, 0.5]
    z = shocks[1:] + [0.9, 0.7, -0.4] * shocks[:-1]
    return (z - z.mean(axis=0)) / z.std(axis=0)


class TestErrors:
    @each_method
    @pytest.mark.parametrize("shared", [False, True], ids=["independent", "common volatility"])
    def test_slopes_match_finite_differences(self, name, shared):
        z, lags = awkward_sources(100_000, 0, shared), np.arange(name == "pvc", 3)
        edges = np.array([0, len(z)])
        slopes = THEORIES[name](lags).equations(Sample.centring(z.copy()), edges)[1]
        for a, b in permutations(range(3), 2):
            step = 1e-4 * np.outer(z[:, b], np.arange(3) == a)
            up, down = (naive_equations(name, z + s, edges, lags)[a, b] for s in (step, -step))
            assert_allclose(slopes[a, b], (up - down) / 2e-4, atol=0.02 * abs(slopes).max())

    @each_method
    @pytest.mark.parametrize("shared", [False, True], ids=["independent", "common volatility"])
    @pytest.mark.parametrize("length", [None, 8], ids=["unbroken", "epochs"])
    def test_influence_predicts_the_effect_of_dropping_a_block(self, name, shared, length):
        n, record = 400_000, getattr(tsbss, name).estimator  # what is left is of order n^(-1/2)
        z, cuts = awkward_sources(n, 1, shared), np.arange(0, n + 1, n // 4)

        def sample(x):
            return Sample.centring(x.copy(), np.arange(0, len(x) + 1, length or len(x)))

        unmixing = record.refit({"lags": 2}, sample(z))
        assert tsbss.md_index(unmixing, np.eye(3)) < 0.1  # the theory holds around the truth
        theory = THEORIES[name](np.arange(name == "pvc", 3))
        influence = theory.block_influence(sample(z @ unmixing.T), cuts)
        predicted = -(influence - influence.mean(axis=0)) * 4 / 3
        actual = []
        for start, stop in pairwise(cuts):
            without = record.refit({"lags": 2}, sample(np.delete(z, np.s_[start:stop], axis=0)))
            gain = without @ np.linalg.inv(unmixing)
            actual.append(gain * np.sign(gain.diagonal())[:, None] - np.eye(3))
        assert np.linalg.norm(actual - predicted) < 0.1 * np.linalg.norm(actual)

    @each_method
    def test_standard_errors_match_monte_carlo(self, name):
        estimates, errors = [], []
        for seed in range(150):
            fit = getattr(tsbss, name)(awkward_sources(4000, seed, shared=False), lags=2)
            order = abs(fit.unmixing).argmax(axis=0)
            estimates.append(fit.unmixing[order])
            errors.append(fit.ascov().se_unmixing[order])
        apart = ~np.eye(3, dtype=bool)
        ratios = np.sqrt(np.mean(np.square(errors), axis=0)) / np.std(estimates, axis=0)
        assert_allclose(ratios[apart], 1, atol=0.2)  # 3.5 Monte Carlo standard errors


class TestTies:
    @pytest.mark.parametrize("name", ["gfobi", "gjade"])
    def test_pvalues_ignore_how_the_pair_is_turned(self, name):
        sample = mixture([GARCH(0.2, 0.5), ARMA(ar=[0.3], innovations="exponential")], 2000, rng=0)
        fit = getattr(tsbss, name)(sample.x, lags=3)
        turn = np.array([[0.8, 0.6], [-0.6, 0.8]])
        sources = fit._components.sources
        before, after = (fit._theory.tie_pvalues(s)[0, 1] for s in (sources, sources.project(turn)))
        assert_allclose(after, before, rtol=1e-6)

    @each_method
    def test_summary_marks_noise_and_only_noise(self, name):
        estimate, signal = getattr(tsbss, name), GARCH(0.45, 0.45, innovations="uniform")
        noise = estimate(mixture([IID()] * 4, 2000, rng=0).x)
        assert "S1, S2, S3 and S4 cannot be told apart" in str(noise.summary())
        beside = estimate(mixture([signal, IID(), IID()], 20_000, rng=0).x)
        assert "* S2 and S3 cannot be told apart" in str(beside.summary())
        alone = estimate(mixture([signal, IID()], 20_000, rng=0).x)
        assert "Every component is distinct" in str(alone.summary())

    def test_sources_of_one_law_are_tied_for_all_but_gjade(self):
        x = mixture([GARCH(0.45, 0.45, innovations="uniform")] * 2, 20_000, rng=0).x
        tied = {name: "told apart" in str(getattr(tsbss, name)(x).summary()) for name in THEORIES}
        assert tied == {"gfobi": True, "gjade": False, "pvc": True}


@pytest.mark.parametrize("estimate", [tsbss.gfobi, tsbss.fobi])
def test_a_burst_of_volatility_does_not_pass_for_a_difference(estimate):
    draws = (mixture([GARCH(0.02, 0.85, gamma=0.16)] * 2, 2000, rng=i).x for i in range(300))
    share = np.mean([estimate(x)._tie_pvalues[0, 1] < 0.05 for x in draws])
    assert share < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 300)
