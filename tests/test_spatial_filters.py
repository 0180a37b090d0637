"""CSP, SPoC and stationary subspace analysis."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh, null_space, subspace_angles
from scipy.optimize import minimize

import tsbss

MIXING = np.random.default_rng(0).standard_normal((4, 4))
SCALES = np.array([[3, 1, 1.5, 1], [1, 2, 1, 1], [1, 1, 2, 3]])


def centred_epochs(scales, length=100):
    noise = np.random.default_rng(1).standard_normal((len(scales), length, 4))
    return list((noise - noise.mean(axis=1, keepdims=True)) * scales[:, None] @ MIXING.T)


def with_labels(n_classes=2, count=90):
    labels = np.arange(count) % n_classes
    return centred_epochs(SCALES[labels]), labels


def with_target(count=200):
    target = np.random.default_rng(2).uniform(-1, 1, count)
    return centred_epochs(np.sqrt(1 + np.outer(target, [0.9, -0.6, 0.3, 0]))), target


CASES = {
    "two classes": (tsbss.csp, *with_labels()),
    "three classes": (tsbss.csp, *with_labels(3)),
    "target": (tsbss.spoc, *with_target()),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def test_a_row_that_decides_the_filters_is_reported(case):
    method, epochs, given = case
    assert "One row" not in str(method(epochs, given).summary())
    wild = np.array(epochs)
    wild[3, 7] += 1000
    assert "One row holds" in str(method(list(wild), given).summary())


def assert_same_rows(unmixing, expected, atol=1e-7):
    a, b = (w / np.linalg.norm(w, axis=1, keepdims=True) for w in (unmixing, expected))
    assert_allclose(a * np.sign(np.vecdot(a, b))[:, None], b, atol=atol)


class TestEpochs:
    @pytest.mark.parametrize("regularization", [0, 0.2])
    def test_agrees_with_mne(self, case, regularization):
        decoding = pytest.importorskip("mne.decoding")
        estimate, epochs, y = case
        peer = (decoding.CSP if estimate is tsbss.csp else decoding.SPoC)(
            reg=regularization or None
        )
        array = np.array(epochs).mT
        fit, filters = (
            estimate(epochs, y, regularization=regularization),
            peer.fit(array, y).filters_,
        )
        if len(set(y)) == 3:  # MNE orders by an approximate mutual information, and stops sooner
            assert tsbss.md_index(fit.unmixing, np.linalg.inv(filters)) < 1e-3
        else:
            assert_same_rows(fit.unmixing, filters)
            assert_allclose(np.ptp(fit.features() - peer.transform(array), axis=0), 0, atol=1e-7)

    @pytest.mark.parametrize("name", ["two classes", "target"])
    def test_regularised_filters_agree_with_mne_after_an_average_reference(self, name):
        decoding = pytest.importorskip("mne.decoding")
        estimate, epochs, y = CASES[name]
        epochs = [x - x.mean(axis=1, keepdims=True) for x in epochs]
        with pytest.warns(tsbss.RankWarning):
            fit = estimate(epochs, y, regularization=0.2)
        if estimate is tsbss.csp:
            filters = decoding.CSP(reg=0.2, rank={"mag": 3}).fit(np.array(epochs).mT, y).filters_
        else:  # MNE's SPoC needs full rank
            basis = null_space(np.ones((1, 4))).T
            filters = decoding.SPoC(reg=0.2).fit(basis @ np.array(epochs).mT, y).filters_ @ basis
        assert_same_rows(fit.unmixing, filters)
        assert_allclose(fit.features([x + x[:, :1] for x in epochs]), fit.features())

    def test_recovers_the_sources_unless_shuffled(self, case):
        estimate, epochs, y = case
        fit = estimate(epochs, y)
        assert fit.md_index(MIXING) < 0.1
        assert (np.diff(fit.strengths) < 0).all()
        assert (
            estimate(epochs, np.random.default_rng(3).permutation(y)).strengths[0]
            < fit.strengths[0] / 4
        )
        assert estimate(centred_epochs(np.ones((len(y), 4))), y).md_index(MIXING) > 0.3

    @settings(max_examples=10)
    @given(seed=st.integers(0, 10**6), name=st.sampled_from(list(CASES)))
    def test_remixing_and_baselines_change_nothing(self, seed, name):
        (estimate, epochs, y), rng = CASES[name], np.random.default_rng(seed)
        remix = rng.standard_normal((4, 4)) * [1e-9, 1, 1, 1e5]
        fit = estimate([(x + rng.standard_normal(4)) @ remix for x in epochs], y)
        assert_same_rows(fit.unmixing @ remix.T, estimate(epochs, y).unmixing, 1e-4)

    def test_features_of_new_epochs_classify(self):
        epochs, labels = with_labels()
        fit = tsbss.csp(epochs[:40], labels[:40], n_components=2)
        features = fit.features(epochs[40:])
        assert_allclose(features[0], np.log(fit.transform(epochs[40]).var(axis=0, ddof=1)))
        assert_array_equal(features[:, 0] < features[:, 1], labels[40:])
        assert_allclose(fit.features(epochs[40]), features[:1])

    def test_power_tables(self):
        epochs, labels = with_labels()
        fit = tsbss.csp(epochs, np.array(["rest", "move"])[labels], n_components=3)
        assert_allclose(fit.power.loc["move"], np.exp(fit.features()[labels == 1]).mean(axis=0))
        epochs, target = with_target()
        fit = tsbss.spoc(epochs, target)
        expected = np.corrcoef(target, np.exp(fit.features()).T)[0, 1:]
        assert_allclose(fit.power.loc["correlation"], expected)
        assert_allclose(fit.power.loc["slope"].abs(), fit.strengths)

    def test_regularization_rescues_few_rows(self):
        epochs, labels = with_labels()
        epochs, labels = [epochs[0][:3], *epochs[1::2]], [0, *labels[1::2]]
        with pytest.raises(ValueError, match="class 0.*regularization"):
            tsbss.csp(epochs, labels)
        assert np.isfinite(tsbss.csp(epochs, labels, regularization=0.1).strengths).all()

    @pytest.mark.parametrize("regularization", [0, 0.2])
    def test_an_average_reference_costs_one_component(self, case, regularization):
        estimate, epochs, y = case
        basis = np.linalg.svd(np.eye(4) - 0.25).Vh[:3]
        with pytest.warns(tsbss.RankWarning, match="average reference"):
            fit = estimate([x @ basis.T @ basis for x in epochs], y, regularization=regularization)
        reduced = estimate([x @ basis.T for x in epochs], y, regularization=regularization)
        assert_allclose(fit.features(), reduced.features(), atol=1e-5)

    def test_labels_gaps_copies_and_untouched_input(self, case):
        estimate, epochs, y = case
        frames = [pd.DataFrame(x, columns=list("abcd"), copy=True) for x in epochs]
        frames[2].iloc[5, 1] = np.nan
        before = copy.deepcopy(frames)
        with pytest.raises(ValueError, match="segment 2, row 5"):
            estimate(frames, y)
        fit = estimate(frames, pd.Series(y), missing="skip")
        assert all(a.equals(b) for a, b in zip(frames, before, strict=True))
        assert fit.channels == list("abcd")
        expected = estimate([frame.dropna().to_numpy() for frame in frames], y).features()
        assert_allclose(fit.features([frame[list("dcba")] for frame in frames]), expected)
        for twin in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
            assert_allclose(twin.features(), expected)
            assert str(twin.summary()) == str(fit.summary())
        assert fit.plot("loadings").axes
        assert estimate.estimator.problem == "MDU"

    def test_bad_input(self, case):
        estimate, epochs, y = case
        for arguments, options, message in [
            ((np.array(epochs), y), {}, r"list\(x\)"),
            (([x.T for x in epochs], y), {}, "transpose"),
            ((epochs[0], y), {}, "two or more epochs"),
            ((epochs, y[1:]), {}, "one value for each"),
            ((epochs, y * 0), {}, "two or more classes|must vary"),
            ((epochs, [None, *y[1:]]), {}, "missing for epoch 0"),
            (([epochs[0][:1], *epochs[1:]], y), {}, "epoch 0 has 1"),
            ((epochs, y), {"regularization": 2}, "regularization must"),
            ((epochs, y), {"n_components": 0}, "n_components must"),
        ]:
            with pytest.raises(ValueError, match=message):
                estimate(*arguments, **options)

    def test_the_other_method_is_suggested(self):
        epochs, target = with_target()
        with pytest.raises(ValueError, match="spoc"):
            tsbss.csp(epochs, target)
        with pytest.raises(TypeError, match="csp"):
            tsbss.spoc(epochs, ["a", "b"] * 100)


def changing(change, seed=0, d=2, p=5, n_blocks=20, length=1000):
    """A series whose first d sources are stationary, and their filters."""
    rng = np.random.default_rng(seed)
    z, mixing = rng.standard_normal((n_blocks, length, p)), rng.standard_normal((p, p))
    if change == "mean":
        z[:, :, d:] += rng.standard_normal((n_blocks, 1, p - d))
    elif change == "variance":
        z[:, :, d:] *= np.exp(rng.normal(0, 0.5, (n_blocks, 1, p - d)))
    elif change == "coupling":  # the changing sources take in varying amounts of the others
        z[:, :, d:] = z @ rng.standard_normal((n_blocks, p, p - d))
    return z.reshape(-1, p) @ mixing.T, np.linalg.inv(mixing)[:d]


def angle(fit, x, filters):
    return subspace_angles(fit.sources[:, : len(filters)], (x - x.mean(axis=0)) @ filters.T).max()


def divergence(sources, n_blocks=20):
    """The mean Kullback-Leibler divergence of Gaussian blocks from the whole."""
    whole, terms = np.atleast_2d(np.cov(sources.T, ddof=0)), []
    for block in np.split(sources - sources.mean(axis=0), n_blocks):
        ratio, mean = np.linalg.solve(whole, np.atleast_2d(np.cov(block.T, ddof=0))), block.mean(0)
        shift = mean @ np.linalg.solve(whole, mean)
        terms.append(ratio.trace() + shift - len(whole) - np.linalg.slogdet(ratio)[1])
    return np.mean(terms) / 2


CUTS = range(0, 20_000, 1000)


class TestSSA:
    @pytest.mark.parametrize("change", ["mean", "variance", "coupling"])
    def test_recovers_the_subspace_unless_time_is_shuffled(self, change):
        x, filters = changing(change)
        fit = tsbss.ssa(x, n_stationary=2, blocks=CUTS)
        assert angle(fit, x, filters) < 0.1
        assert fit.strengths[1] > 0.99 > 0.95 > fit.strengths[2]
        shuffled = np.random.default_rng(0).permutation(x)
        assert angle(tsbss.ssa(shuffled, n_stationary=2, blocks=CUTS), shuffled, filters) > 0.5

    def test_only_kl_allows_changing_covariances_with_the_stationary_sources(self):
        errors = []
        for seed in range(5):
            x, filters = changing("coupling", seed)
            fits = [tsbss.ssa(x, n_stationary=2, blocks=CUTS, method=m) for m in ("kl", "analytic")]
            errors.append([angle(fit, x, filters) for fit in fits])
        kl, analytic = np.transpose(errors)
        assert kl.max() < 0.05
        assert analytic.mean() > 0.1

    def test_analytic_is_the_generalised_eigenproblem(self):
        x, _ = changing("coupling")
        x[:7000] += 1
        blocks = np.split(x - x.mean(axis=0), 20)
        means = np.array([block.mean(axis=0) for block in blocks])
        covariances = np.array([np.cov(block.T, ddof=0) for block in blocks])
        average = covariances.mean(axis=0)
        squares = (covariances @ np.linalg.inv(average) @ covariances).mean(axis=0)
        values, vectors = eigh(means.T @ means / 20 + (squares - average) / 2, average)
        fit = tsbss.ssa(x, blocks=CUTS)
        assert_same_rows(fit.unmixing, vectors.T)
        assert_allclose(fit.strengths, np.exp(-values.cumsum() / 2))

    def test_kl_reaches_the_minimum_that_a_general_optimiser_finds(self):
        x, filters = changing("coupling", p=4, n_blocks=10, length=100)
        fit = tsbss.ssa(x, n_stationary=2, blocks=range(0, 1000, 100), method="kl")
        nested = [divergence(fit.sources[:, : j + 1], 10) for j in range(4)]
        assert_allclose(-np.log(fit.strengths), nested)
        best = minimize(lambda w: divergence(x @ w.reshape(4, 2), 10), filters.T.ravel()).fun
        assert nested[1] == pytest.approx(best, rel=1e-5)

    @settings(max_examples=5)
    @given(seed=st.integers(0, 10**6))
    def test_remixing_does_not_change_kl(self, seed):
        x, _ = changing("coupling", length=200)
        remix = np.random.default_rng(seed).standard_normal((5, 5))
        fit, other = (tsbss.ssa(z, n_stationary=2, method="kl", blocks=20) for z in (x, x @ remix))
        assert_same_rows(other.unmixing @ remix.T, fit.unmixing, 1e-4)

    def test_running_out_of_iterations_warns(self):
        with pytest.warns(tsbss.ConvergenceWarning, match="max_iter"):
            fit = tsbss.ssa(changing("coupling")[0], n_stationary=2, method="kl", max_iter=1)
        assert not fit.converged

    def test_bad_options(self):
        x, _ = changing("mean", length=10)
        for options, message in [
            ({"method": "kl"}, "needs n_stationary"),
            ({"n_stationary": 5}, "from 1 to 4"),
            ({"n_stationary": 2, "method": "kl", "blocks": 50}, "too few rows"),
            ({"blocks": 1}, "one block"),
        ]:
            with pytest.raises(ValueError, match=message):
                tsbss.ssa(x, **options)
        assert tsbss.ssa(x, n_stationary=2, blocks=50).details["method"] == "analytic"
