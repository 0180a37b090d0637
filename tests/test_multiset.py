"""MISA and its cases, their input and their result, and the grouping of a fit's components."""

import copy
import pickle
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import tsbss
from tsbss._methods import registered
from tsbss._numerics.assignment import assign
from tsbss._numerics.joint_metrics import memberships
from tsbss._numerics.kotz import Kotz, Partition
from tsbss._numerics.likelihood import maximize_likelihood
from tsbss._results.grouping_questions import GroupingQuestions
from tsbss.simulate import GARCH, IID, mixture, multiset_mixture

VECTORS = ((1, 1, 1),) * 3
MIXED = ((1, 1, 1), (2, 1, 0), (0, 2, 2), (1, 0, 0))
SHARED = ((2, 2, 2), (1, 1, 1), (1, 2, 1))
IVA_G = partial(tsbss.iva, density="gaussian")
CASES = {
    "iva": (VECTORS, tsbss.iva),
    "iva-g": (VECTORS, IVA_G),
    "iva-l": (VECTORS, partial(tsbss.iva, density="laplace")),
    "misa": (MIXED, partial(tsbss.misa, subspaces=MIXED)),
    "jisa": (SHARED, partial(tsbss.jisa, subspaces=SHARED)),
    "isa": ((3, 2, 1), lambda x: tsbss.isa(x[0], [3, 2, 1])),
}
structures = st.lists(st.tuples(*[st.integers(0, 2)] * 3).filter(any), max_size=3).map(
    lambda more: [(1, 1, 1), (1, 2, 1), *more]
)


@cache
def drawn(subspaces, n=5000, **options):
    sample = multiset_mixture(subspaces, n, rng=1, **options)
    for x in sample.x:
        x.flags.writeable = False
    return sample


@pytest.fixture
def frames():
    dates = pd.date_range("2001-01-01", periods=5000)
    named = zip(["eeg", "meg", "$fmri"], drawn(VECTORS).x, strict=True)
    return {name: pd.DataFrame(x + 3, dates, list("abc")) for name, x in named}


def distance(unmixings, others):
    inverses = map(np.linalg.inv, others)
    return max(tsbss.md_index(w, a) for w, a in zip(unmixings, inverses, strict=True))


@pytest.mark.parametrize("case", CASES)
def test_recovery_equivariance_and_copies(case):
    subspaces, method = CASES[case]
    sample, rng = drawn(subspaces), np.random.default_rng(2)
    fit = method(sample.x)
    assert fit.converged
    assert fit.joint_isi(sample.mixing) < 0.05
    others = [rng.standard_normal(a.shape) for a in sample.mixing]
    assert fit.joint_isi(others) > 0.2
    units = [a * np.geomspace(1e-6, 1e6, len(a))[:, None] for a in others]
    again = method([s @ a.T for s, a in zip(sample.sources, units, strict=True)])
    for x, own, other in zip(sample.x, fit, again, strict=True):
        assert_allclose(abs(own.sources), abs(other.sources), atol=1e-3)
        assert_allclose(own.sources.var(axis=0, ddof=1), 1)
        assert_allclose(own.transform(x), own.sources, atol=1e-9)
        assert_allclose(own.reconstruct(), x, atol=1e-9)
    for twin in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert str(twin.summary()) == str(fit.summary())


def test_each_statistic_sees_only_its_own_kind_of_dependence():
    by_size, by_correlation = drawn(VECTORS, correlation=0), drawn(VECTORS, shape=1)
    for sample, right, wrong in [(by_size, "higher", "second"), (by_correlation, "second", None)]:
        for statistics in (right, "both"):
            fit = tsbss.misa(sample.x, VECTORS, statistics=statistics)
            assert fit.joint_isi(sample.mixing) < 0.05
            assert "poorly separated" not in repr(fit)
        if wrong:
            blind = tsbss.misa(sample.x, VECTORS, statistics=wrong)
            assert blind.joint_isi(sample.mixing) > 0.2
            assert "poorly separated" in repr(blind)


def test_shapes_are_estimated():
    sample = drawn((2, 2, 2), shape=(0.4, 1, 2.5))
    fit = tsbss.isa(sample.x[0], [2, 2, 2])
    assert_allclose(np.sort(fit.details["shapes"]), [0.4, 1, 2.5], rtol=0.15)
    assert fit.joint_isi(sample.mixing) < 0.05


def test_the_search_escapes_a_wrong_grouping_that_climbing_keeps():
    sample = drawn(VECTORS, correlation=0)
    white = np.hstack(sample.sources).T
    partition = Partition(np.repeat(range(3), 3), np.tile(range(3), 3))
    start = np.eye(9)[[1, 0, *range(2, 9)]]
    density = Kotz(partition, np.cov(white), white, shapes=0.5)
    stuck = maximize_likelihood(density, start, tol=1e-6, max_iter=200, sets=partition.sets)
    assert stuck.converged
    assert tsbss.joint_isi([stuck.filters[s, s] for s in partition.spans], [np.eye(3)] * 3) > 0.1
    fit = tsbss.iva(sample.sources, shape=0.5, init=[start[s, s] for s in partition.spans])
    assert fit.joint_isi([np.eye(3)] * 3) < 0.05


@pytest.mark.parametrize(("shape", "law", "offset"), [(0.5, "laplace", 0.01), (2, "uniform", 0)])
def test_one_set_of_singletons_is_ica_with_the_same_density(shape, law, offset):
    from scipy.optimize import minimize

    sample = mixture([IID(law)] * 3, 1000, rng=3)
    x = sample.x - sample.x.mean(axis=0)

    def loss(flat):
        w = flat.reshape(3, 3) @ np.linalg.inv(sample.mixing)
        w /= (x @ w.T).std(axis=0, ddof=1)[:, None]
        powers = (((x @ w.T) ** 2 + offset) ** shape).mean(axis=0)
        return np.log(powers).sum() / (2 * shape) - np.linalg.slogdet(w)[1]

    ica = minimize(loss, np.eye(3).ravel(), tol=1e-9).x.reshape(3, 3) @ np.linalg.inv(sample.mixing)
    fit = tsbss.misa([sample.x], [1, 1, 1], shape=shape)
    assert distance(fit.unmixing, [ica]) < 1e-5 < 1e-2 < fit[0].md_index(sample.mixing)


def test_iva_g_of_two_sets_is_cca():
    a, b = drawn(((1, 1), (1, 1), (1, 1), (0, 1)), shape=1).x
    (qa, _), (qb, _) = (np.linalg.qr(x - x.mean(axis=0)) for x in (a, b))
    left, rho, right = np.linalg.svd(qa.T @ qb)
    fit = IVA_G([a, b])
    assert_allclose(fit.strengths, [*(-np.log(1 - rho**2) / 2), 0], atol=1e-9)
    assert_allclose(
        fit[0].sources.T @ fit[1].sources / 4999, np.eye(3, 4) * rho[:, None], atol=1e-6
    )
    for own, variates in zip(fit, (qa @ left, qb @ right.T), strict=True):
        assert_allclose(abs(own.sources), abs(variates) * 4999**0.5, atol=1e-5)


def test_orthogonal_iva_g_has_the_criterion_of_genvar():
    rng = np.random.default_rng(4)
    white = np.hstack([np.linalg.qr(x - x.mean(axis=0)).Q for x in drawn(VECTORS).x]).T
    partition, filters = Partition(np.repeat(range(3), 3), np.tile(range(3), 3)), np.eye(9)
    for span in partition.spans:
        filters[span, span] = np.linalg.qr(rng.standard_normal((3, 3))).Q
    genvar = [np.linalg.det(np.corrcoef((filters @ white)[k::3])) for k in range(3)]
    assert_allclose(np.exp(2 * Kotz(partition, white @ white.T).losses(filters).shares), genvar)


def test_the_named_methods_are_cases_of_misa():
    x, single = drawn(VECTORS).x, drawn((3, 2, 1)).x
    pairs = [
        (IVA_G(x), tsbss.misa(x, [1] * 3, statistics="second")),
        (tsbss.jisa(x, [1] * 3), IVA_G(x)),
        (CASES["iva-l"][1](x), tsbss.misa(x, [1] * 3, statistics="higher", shape=0.5)),
        (tsbss.isa(single[0], [3, 2, 1]), tsbss.misa(single, [3, 2, 1])),
    ]
    for case, general in pairs:
        assert_array_equal(case.unmixing, general.unmixing)
    problems = [registered()[name].problem for name in ("iva", "isa", "jisa", "misa")]
    assert problems == ["MDU", "SDM", "MDM", "MDM"]


def test_agreement_with_independent_vector_analysis():
    peer = pytest.importorskip("independent_vector_analysis")
    sample = drawn(VECTORS)
    stacked = np.stack([(x - x.mean(axis=0)).T for x in sample.x], axis=2)
    mixing = np.stack(sample.mixing, axis=2)
    start = np.stack([np.linalg.inv(a) for a in sample.mixing], axis=2)
    theirs = peer.iva_g(stacked, W_init=start, W_diff_stop=1e-14)[0]
    fit = IVA_G(sample.x)
    assert distance(fit.unmixing, np.moveaxis(theirs, 2, 0)) < 1e-5
    isi = peer.helpers_iva._bss_isi(np.stack(fit.unmixing, axis=2), mixing)[1]
    assert fit.joint_isi(sample.mixing) == pytest.approx(isi)


@settings(max_examples=10)
@given(structures, st.booleans(), st.floats(0.3, 3), st.integers(0, 99))
def test_slopes_are_the_derivative_of_the_loss(subspaces, correlated, shape, seed):
    rng, sizes = np.random.default_rng(seed), np.array(subspaces)
    white = np.hstack(multiset_mixture(subspaces, 200, rng=rng).sources).T
    sets = np.repeat(range(3), sizes.sum(axis=0))
    partition = Partition(sets, np.concatenate(memberships(sizes)))
    density = Kotz(partition, np.cov(white), white, correlated, shape)
    near, step = rng.standard_normal((2, len(sets), len(sets))) * (sets[:, None] == sets)
    filters = np.eye(len(sets)) + near / 10
    up, down = (density.losses(filters + h * step @ filters).shares.sum() for h in (1e-6, -1e-6))
    assert (up - down) / 2e-6 == pytest.approx(np.vdot(density.losses(filters).slopes, step), 1e-5)


@given(structures, st.integers(0, 99))
def test_assignment_finds_planted_groups_and_always_keeps_the_sizes(subspaces, seed):
    rng, sizes = np.random.default_rng(seed), np.array(subspaces)
    truth = np.concatenate([rng.permutation(own) for own in memberships(sizes)])
    sets, noise = np.repeat(range(3), sizes.sum(axis=0)), rng.random((len(truth),) * 2) / 20
    for planted in (0, truth[:, None] == truth):
        found = assign(planted + noise + noise.T, sets, sizes)
        assert_array_equal(Partition(sets, found).table, sizes)
    assert_array_equal(found[:, None] == found, planted)


def test_labels_order_and_signs(frames):
    fit = IVA_G(frames)
    assert fit.names == ("eeg", "meg", "$fmri")
    assert fit["meg"] is fit[1] is list(fit)[1]
    assert fit["meg"].sources.index.equals(frames["meg"].index)
    assert (np.diff(fit.strengths) < 0).all()
    assert fit.subspaces.query("subspace == 2")["source"].tolist() == ["S2"] * 3
    expected = fit["eeg"].sources["S1"].abs().corr(fit["meg"].sources["S2"].abs())
    assert fit.dependence("magnitude").loc[("eeg", "S1"), ("meg", "S2")] == pytest.approx(expected)
    alike = [0.2 + 0.8 * np.eye(3), 0.5 + 0.5 * np.eye(3), 0.8 + 0.2 * np.eye(3)]
    signed = IVA_G(multiset_mixture(VECTORS, 2000, correlation=alike, rng=1).x)
    assert signed.dependence().to_numpy().min() > -0.1
    fit.plot().canvas.draw()


def test_a_gap_in_one_set_is_a_gap_in_all(frames):
    frames["eeg"].iloc[3, 0] = frames["meg"].iloc[10, 2] = np.nan
    with pytest.raises(ValueError, match="data set 'eeg'.* row 3"):
        IVA_G(frames)
    clean = IVA_G([frame.drop(frame.index[[3, 10]]) for frame in frames.values()])
    fit = IVA_G(frames | {"meg": frames["meg"][::-1]}, missing="skip")
    for own, expected in zip(fit, clean, strict=True):
        assert own.sources.isna().sum().tolist() == [2, 2, 2]
        assert_allclose(own.sources.sort_index().dropna(), expected.sources, atol=1e-6)
        assert_allclose(own.mean, expected.mean)


def test_wide_sets_are_reduced():
    rng, sample = np.random.default_rng(5), drawn(VECTORS)
    mixing = [rng.standard_normal((p, 3)) for p in (3, 6, 8)]
    exact = [s @ a.T for s, a in zip(sample.sources, mixing, strict=True)]
    noisy = [x + rng.standard_normal(x.shape) / 100 for x in exact]
    assert IVA_G(noisy, pca_components={1: 3, 2: 3}).joint_isi(mixing) < 0.05
    with pytest.warns(tsbss.RankWarning, match="In data set 1: x has rank 3") as caught:
        assert IVA_G([*exact[:2], noisy[2]], pca_components=[3, None, 3]).joint_isi(mixing) < 0.05
    assert len(caught) == 1


def test_running_out_of_iterations_warns_once():
    with pytest.warns(tsbss.ConvergenceWarning) as caught:
        fit = tsbss.iva(drawn(VECTORS).x, max_iter=1)
    assert len(caught) == 1
    assert "NOT CONVERGED" in repr(fit)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a, b: tsbss.iva({"a": a, "b": b[1:]}), "'b' has 4999 rows"),
        (lambda a, b: tsbss.iva([a, b.shift(1, "D")]), "index of data set 1 has 2001-01-02"),
        (lambda a, b: tsbss.iva([a[::-1], b.to_numpy()]), "newest first"),
        (lambda a, b: tsbss.iva([a, b.assign(c="text")]), "data set 1.*column 'c'"),
        (lambda a, b: tsbss.iva([a, b * 0]), "data set 1.*constant"),
        (lambda a, b: tsbss.iva([a, b.assign(c=a["a"])]), "exactly linearly related"),
        (lambda a, b: tsbss.iva([a[:5], b[:5]]), "6 sources in all but 5 rows"),
        (lambda a, b: tsbss.iva(np.array([a, b])), r"list\(x\)"),
        (lambda a, b: tsbss.iva([a]), "2 or more"),
        (lambda a, b: tsbss.iva([a, b], density="normal"), "density must be"),
        (lambda a, b: tsbss.iva([a, b], shape=9), "shape"),
        (lambda a, b: tsbss.iva([a, b], pca_components=[2, 4]), "data set 1: pca_components"),
        (lambda a, b: tsbss.iva([a, b], init=[np.eye(3), np.eye(2)]), "data set 1: init"),
        (lambda a, b: tsbss.misa({"a": a, "b": b}, [(2, 1), (1, 1)]), "'b' 2 sources.*rank 3"),
        (lambda a, b: tsbss.misa([a, b], [(1, 1, 1), 2]), "entry 0"),
        (lambda a, b: tsbss.misa([a, b], [1.5, 1.5]), "entry 0"),
        (lambda a, b: tsbss.misa([a], [2, 1], statistics="second"), "one data set"),
        (lambda a, b: tsbss.jisa([a, b], [2, 1]), "two data sets"),
        (lambda a, b: tsbss.jisa([a, b], [(2, 1), (1, 0), (0, 2)]), "no other set"),
        (lambda a, b: IVA_G([a, b]).joint_isi([np.eye(3)]), "mixings"),
        (lambda a, b: IVA_G([a, b])["c"], "positions from 0 to 1|labels"),
        (lambda a, b: multiset_mixture([(1, 0)], 10), "no source"),
        (
            lambda a, b: multiset_mixture([2], 10, correlation=[np.ones((2, 2))]),
            "positive definite",
        ),
    ],
)
def test_bad_input(frames, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(frames["eeg"], frames["meg"])


def test_joint_isi_ignores_only_what_the_model_leaves_free():
    within = np.array([[0, 0, 2], [1, 1, 0], [1, -1, 0]])
    options = {"subspaces": [1, 2], "true_subspaces": [2, 1]}
    assert tsbss.joint_isi([within, -within], [np.eye(3)] * 2, **options) == 0
    assert tsbss.joint_isi([within], [np.eye(3)]) > 0.2
    gain = np.random.default_rng(6).standard_normal((4, 4))
    assert tsbss.joint_isi([gain], [np.eye(4)]) == pytest.approx(tsbss.amari_error(gain, np.eye(4)))


def test_the_simulator_has_the_stated_moments():
    wanted = [[1, 0.6], [0.6, 1]]
    sample = multiset_mixture([(1, 1), (0, 1)], 200_000, correlation=[wanted, 0], rng=1)
    sources = np.hstack(sample.sources)
    assert_allclose(np.cov(sources.T), [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], atol=0.02)
    assert (sources[:, 2] ** 4).mean() == pytest.approx(6, abs=0.4)  # Laplace's kurtosis


def test_monte_carlo_runs_on_several_sets():
    study = tsbss.monte_carlo(
        models={"vectors": partial(multiset_mixture, VECTORS)},
        methods={"IVA-G": IVA_G},
        metrics={"isi": lambda fit, truth: fit.joint_isi(truth.mixing)},
        n=5000,
        repetitions=3,
        rng=1,
        progress=False,
    )
    assert study.table["isi"].median() < 0.05


def test_components_are_grouped_after_ica():
    sample, subspaces = drawn((3, 2, 1)), GroupingQuestions.subspaces
    fit = tsbss.fastica(sample.x[0])
    found = subspaces(fit)
    assert found.sizes == [3, 2, 1]
    assert subspaces(fit, [1, 2, 3]).groups == found.groups
    rows = [fit.labels.index(label) for names in found.groups for label in names]
    assert tsbss.joint_isi([fit.unmixing[rows]], sample.mixing, subspaces=[3, 2, 1]) < 0.05
    ranks = pd.DataFrame(abs(fit.sources)).rank().to_numpy().T
    left = [r - np.polyfit(s, r, 1)[0] * s for r, s in zip(ranks, fit.sources.T, strict=True)]
    assert_allclose(found.dependence, np.corrcoef(left), atol=1e-10)
    found.plot().canvas.draw()
    with pytest.raises(ValueError, match="add up to the 6"):
        subspaces(fit, [2, 2])


def test_the_grouping_test_allows_for_volatility_clustering():
    from scipy.stats import spearmanr

    fit = tsbss.fastica(mixture([GARCH(0.3, 0.68, innovations="uniform")] * 16, 4000, rng=1).x)
    pairs = np.triu_indices(16, 1)
    ours = GroupingQuestions.subspaces(fit).pvalues.to_numpy()[pairs]
    assert (ours < 0.05).mean() < 0.12 < (spearmanr(abs(fit.sources)).pvalue[pairs] < 0.05).mean()


@pytest.mark.parametrize("phi", [0, 0.9])
def test_the_leakage_is_the_spread_of_the_errors_in_persistent_series_too(phi):
    rng, shares = np.random.default_rng(0), np.array([0.9, 0.4])
    reported, errors = [], []
    for _ in range(150):
        common, *own = lfilter([1], [1, -phi], rng.standard_normal((3, 4000, 2)), axis=1)
        fit = IVA_G([common * shares**0.5 + noise * (1 - shares) ** 0.5 for noise in own])
        reported.append(fit.details["leakage"][0, 1])
        errors.append([(w / w.diagonal()[:, None])[[0, 1], [1, 0]] for w in fit.unmixing])
    least_determined = np.linalg.norm(np.reshape(errors, (150, -1)), 2) / np.sqrt(150)
    assert_allclose(np.mean(reported), least_determined, rtol=0.2)


def test_jisa_escapes_most_of_the_local_maxima_that_regrouping_alone_ends_at():
    def log_likelihood(fit):
        return 10_000 * (fit.strengths.sum() + sum(np.linalg.slogdet(w)[1] for w in fit.unmixing))

    sizes, reached = [(1, 1, 1), (2, 2, 2), (3, 2, 2), (1, 2, 1), (2, 2, 2)], 0
    for seed in (31, 32, 33, 42, 73, 89):  # all the hard cases among the first hundred
        sample = multiset_mixture(sizes, 10_000, shape=1, rng=seed)
        told = tsbss.jisa(sample.x, sizes, init=list(map(np.linalg.inv, sample.mixing)))
        reached += log_likelihood(tsbss.jisa(sample.x, sizes)) > log_likelihood(told) - 2.5
    assert reached >= 5
