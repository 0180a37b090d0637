"""Group ICA, tensor ICA, joint ICA and mCCA + jICA."""

import copy
import pickle
import tracemalloc
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import tsbss
from tsbss._numerics.guided import guided_filters

K = 3
guided_ica = partial(tsbss.group_ica, method="guided")
BY_ROWS = {"group": tsbss.group_ica, "guided": guided_ica, "tensor": tsbss.tensor_ica}
BY_COLUMNS = {"joint": tsbss.joint_ica, "mcca": tsbss.mcca_jica}


def over(methods):
    return pytest.mark.parametrize("method", methods.values(), ids=methods)


def peaked(rng, n, k=K):
    return rng.exponential(size=(n, k)) - 1


def subjects_of(rng, maps, mixings, noise=0.5):
    return [maps @ a.T + noise * rng.standard_normal((len(maps), len(a))) for a in mixings]


def linked_mixings(rng, correlations, p=300, n_sets=2):
    """Matrices whose columns have exactly these correlations across the sets, and no others."""
    draws = rng.standard_normal((p, (n_sets + 1) * K))
    basis = np.linalg.qr(draws - draws.mean(axis=0)).Q * np.sqrt(p)
    common, *own = np.hsplit(basis, n_sets + 1)
    return [common * np.sqrt(correlations) + a * np.sqrt(1 - np.array(correlations)) for a in own]


def modalities_of(rng, mixings, draw=peaked):
    maps = [draw(rng, n) for n in (4000, 2500, 3000)[: len(mixings)]]
    return maps, [subjects_of(rng, s, [a])[0] for s, a in zip(maps, mixings, strict=True)]


def crossed(estimate, truth):
    return np.corrcoef(np.asarray(estimate).T, truth.T)[: estimate.shape[1], estimate.shape[1] :]


def worst_match(estimate, truth):
    return np.abs(crossed(estimate, truth)).max(axis=0).min()


def gaussian(rng, n):
    return rng.standard_normal((n, K))


@pytest.fixture(scope="module")
def sets():
    """Three sets that fit all four models."""
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((20, K)) + 0.3 * rng.standard_normal((3, 20, K))
    return subjects_of(rng, peaked(rng, 1500), mixing)


@pytest.mark.parametrize("method", ["back-reconstruction", "guided"])
def test_group_ica_recovers_maps_and_time_courses(method):
    rng = np.random.default_rng(1)
    maps, mixings = peaked(rng, 5000), [rng.standard_normal((t, K)) for t in (30, 40, 25, 35)]
    fit = tsbss.group_ica(subjects_of(rng, maps, mixings), n_components=K, method=method)
    assert crossed(fit.group_sources, maps).max(axis=0).min() > 0.99  # with the right signs
    assert fit.joint_isi(mixings) < 0.05
    assert all(worst_match(a, b) > 0.99 for a, b in zip(fit.mixing, mixings, strict=True))
    assert "Gaussian" not in str(fit.summary())

    control = tsbss.group_ica(subjects_of(rng, gaussian(rng, 5000), mixings), n_components=K)
    assert control.joint_isi(mixings) > 0.1
    assert "not shown to be distinct" in str(control.summary())


def test_subjects_with_unrelated_maps_do_not_agree():
    rng = np.random.default_rng(2)
    alone = [subjects_of(rng, peaked(rng, 3000), [gaussian(rng, 20)])[0] for _ in range(8)]
    assert tsbss.group_ica(alone, n_components=K).table["agreement"].max() < 0.5


def test_guidance_removes_an_artefact_that_resembles_a_group_map():
    """The subject's artefact correlates with a group map, so regression lets it in."""
    rng = np.random.default_rng(3)
    maps = peaked(rng, 10_000)
    subjects = subjects_of(rng, maps, rng.standard_normal((12, 20, K)), noise=0.1)
    moved = rng.random(len(maps)) < 0.4
    own = np.where(moved[:, None], peaked(rng, len(maps)), maps)
    artefact = (maps[:, :1] * moved[:, None] + gaussian(rng, len(maps))[:, :1]) / np.sqrt(1.4)
    subjects[0] = subjects_of(rng, np.hstack([own, artefact]), [rng.standard_normal((20, 4))], 0.1)[
        0
    ]
    plain, guided = (
        worst_match(method(subjects, n_components=K)[0].sources, own)
        for method in (tsbss.group_ica, guided_ica)
    )
    assert plain < 0.93 < 0.95 < guided


def test_guided_filters_match_a_general_optimiser():
    rng = np.random.default_rng(4)
    sources = peaked(rng, 3000, 5)
    white = np.linalg.qr(sources - sources.mean(axis=0)).Q.T * np.sqrt(2999)
    targets = 0.7 * np.eye(2, 5) + 0.15 * rng.standard_normal((2, 5))
    found = guided_filters(white, targets, tol=1e-9, max_iter=200)

    def negentropy(w):
        return (np.log(np.cosh(w @ white / np.linalg.norm(w))).mean() - 0.3745672075) ** 2

    def loss(w, target):
        c = np.tan(np.pi / 2 * np.linalg.norm(target)) / negentropy(target)
        return -w @ target / np.linalg.norm(w) - 2 / np.pi * np.arctan(c * negentropy(w))

    for target, ours in zip(targets, found.filters, strict=True):
        best = minimize(loss, target, args=(target,), tol=1e-9).x
        assert_allclose(ours, best / np.linalg.norm(best), atol=1e-5)
        assert np.linalg.norm(ours - target / np.linalg.norm(target)) > 0.02


def test_group_and_joint_ica_equal_their_assembly_from_scikit_learn(sets):
    decomposition = pytest.importorskip("sklearn.decomposition")

    def pca(x, k):
        return decomposition.PCA(k, whiten=True, svd_solver="full").fit_transform(x)

    def ica(x):
        return decomposition.FastICA(tol=1e-12, max_iter=1000, random_state=0).fit_transform(x)

    whites = [pca(x, 2 * K) for x in sets]
    maps, fit = ica(pca(np.hstack(whites), K)), tsbss.group_ica(sets, n_components=K)
    assert worst_match(fit.group_sources, maps) > 1 - 1e-6
    for white, ours in zip(whites, fit.sources, strict=True):
        assert worst_match(ours, white @ np.linalg.pinv(maps.T @ white)) > 1 - 1e-6
    centred = [x - x.mean(axis=0) for x in sets]
    maps = ica(pca(np.vstack([x / x.std() for x in centred]), K))
    assert worst_match(tsbss.joint_ica(sets, n_components=K).group_sources, maps) > 1 - 1e-6


@over(BY_ROWS)
def test_one_subject_is_in_memory_at_a_time(method):
    n, p, loads = 4000, 150, []
    maps, mixing = peaked(np.random.default_rng(0), n, 2), np.random.default_rng(1).random((2, p))

    def load(m):
        loads.append(m)
        x = np.random.default_rng(m).random((n, p))
        x += maps @ mixing
        return x

    def peak(subjects):
        tracemalloc.start()
        try:
            method(subjects(), n_components=2)
            return tracemalloc.get_traced_memory()[1] / (8 * n * p)
        finally:
            tracemalloc.stop()

    method([load(0), load(1)], n_components=2)  # compiles and imports
    loads.clear()
    assert peak(lambda: [partial(load, m) for m in range(12)]) < 2.5  # with its working copy
    assert loads == list(range(12))
    assert peak(lambda: [load(m) for m in range(12)]) > 12


def test_many_subjects_group_sources_span_their_leading_components():
    rng = np.random.default_rng(3)
    maps = peaked(rng, 1500)
    sets = [maps @ rng.normal(size=(K, 9)) + rng.normal(size=(1500, 9)) for _ in range(45)]
    white = [np.linalg.svd(x - x.mean(axis=0), full_matrices=False).U[:, : 2 * K] for x in sets]
    leading = np.linalg.svd(np.hstack(white), full_matrices=False).U[:, :K]
    found = tsbss.group_ica(sets, n_components=K).group_sources
    assert_allclose(leading @ (leading.T @ found), found, atol=1e-9)


def test_memory_maps_and_loaders_give_the_same_fit(sets, tmp_path):
    paths = [tmp_path / f"{m}.npy" for m in range(len(sets))]
    for path, x in zip(paths, sets, strict=True):
        np.save(path, x)
    mixed = [np.load(paths[0], mmap_mode="r"), partial(np.load, paths[1]), sets[2]]
    fit, expected = (tsbss.group_ica(x, n_components=K) for x in (mixed, sets))
    assert_array_equal(fit.sources, expected.sources)


def test_tensor_ica_recovers_the_shared_mixing_and_the_scales():
    rng = np.random.default_rng(5)
    maps, mixing, scales = peaked(rng, 5000), gaussian(rng, 30), rng.uniform(0.5, 2, (6, K))
    scales[1, 0] *= -1
    scales[2, 1] = 0
    fit = tsbss.tensor_ica(subjects_of(rng, maps, mixing * scales[:, None]), n_components=K)
    order = crossed(fit.group_sources, maps).argmax(axis=0)
    sizes = np.sqrt((scales**2).mean(axis=0))
    assert_allclose(fit.details["scales"].to_numpy()[:, order], scales / sizes, atol=0.05)
    assert_allclose(fit.details["mixing"].to_numpy()[:, order], mixing * sizes, atol=0.25)
    assert fit.table["shared"].min() > 0.99
    assert crossed(fit[1].sources, fit.group_sources).diagonal().min() > 0.95
    assert all(worst_match(a, fit.details["mixing"].to_numpy()) > 1 - 1e-12 for a in fit.mixing)

    free = rng.standard_normal((6, 30, K))
    control = tsbss.tensor_ica(subjects_of(rng, maps, free), n_components=K)
    assert control.table["shared"].max() < 0.5
    assert worst_match(control[0].mixing, free[0]) < 0.9


def test_joint_ica_recovers_the_shared_mixing():
    rng = np.random.default_rng(6)
    mixing = gaussian(rng, 40)
    maps, sets = modalities_of(rng, [mixing] * 3)
    fit = tsbss.joint_ica([sets[0], 1e6 * sets[1], sets[2]], n_components=K)
    assert fit.joint_isi([mixing, 1e6 * mixing, mixing]) < 0.05
    assert all(worst_match(a, b) > 0.99 for a, b in zip(fit.sources, maps, strict=True))
    for own, scales in zip(fit.mixing, fit.details["scales"].to_numpy(), strict=True):
        assert_allclose(own, fit.details["mixing"] * scales)
    control = tsbss.joint_ica(modalities_of(rng, [mixing] * 3, gaussian)[1], n_components=K)
    assert control.joint_isi([mixing] * 3) > 0.1


@pytest.mark.parametrize("n_sets", [2, 3])
def test_mcca_jica_recovers_correlated_mixings_even_with_a_tie(n_sets):
    rng = np.random.default_rng(7)
    mixings = linked_mixings(rng, [0.8, 0.3, 0.3], n_sets=n_sets)
    maps, sets = modalities_of(rng, mixings)
    sets = [x + 20 * rng.random((len(x), 1)) for x in sets]  # a mean image
    fit = tsbss.mcca_jica(sets, n_components=K)
    assert fit.joint_isi(mixings) < 0.05
    assert all(worst_match(a, b) > 0.99 for a, b in zip(fit.sources, maps, strict=True))
    assert_allclose(np.sort(fit.table["correlation"]), [0.3, 0.3, 0.8], atol=0.02)
    # Without the second step the tie stays mixed, and without the first the mixing is wrong.
    assert (
        tsbss.mcca_jica(modalities_of(rng, mixings, gaussian)[1], n_components=K).joint_isi(mixings)
        > 0.1
    )
    joint = tsbss.joint_ica(modalities_of(rng, mixings)[1], n_components=K)
    assert (
        worst_match(joint[1].mixing, mixings[1])
        < 0.9
        < 0.99
        < worst_match(fit[1].mixing, mixings[1])
    )


@over(BY_ROWS | BY_COLUMNS)
def test_each_set_has_an_ordinary_labelled_fit(method, sets):
    index, columns = [f"v{i}" for i in range(1500)], [f"$t{j}" for j in range(20)]
    frames = {name: pd.DataFrame(x, index, columns) for name, x in zip("abc", sets, strict=True)}
    before = copy.deepcopy(frames)
    fit = method(frames, n_components=K)
    assert fit.names == tuple("abc")
    for name, frame in frames.items():
        own = fit[name]
        assert frame.equals(before[name])
        assert own.channels == columns
        assert list(own.sources.index) == index
        assert_allclose(own.transform(frame), own.sources, atol=1e-10)
        assert_allclose(own.sources.std(), 1)
        assert_allclose(own.unmixing @ own.mixing, np.eye(K), atol=1e-10)
        assert "data set " + name in str(own.summary())
    assert_allclose(np.cov(np.asarray(fit.group_sources).T), np.eye(K), atol=1e-10)
    assert (np.diff(fit.strengths) < 0).all()
    for twin in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert repr(twin) == repr(fit)
        assert_array_equal(twin.group_sources, fit.group_sources)
    figure = fit.plot(components=["S1", 2])
    assert [axes.get_ylabel() for axes in figure.axes] == ["S1", "S3"]
    plt.close(figure)


@over(BY_ROWS | BY_COLUMNS)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_units_offsets_and_orders_do_not_matter(method, sets, seed):
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-8, 8, 1 if method is tsbss.tensor_ica else 3) * np.ones(3)
    columns = rng.permutation(20)
    changed = [u * (x[:, columns] + 100 * rng.random(20)) for u, x in zip(units, sets, strict=True)]
    fit, expected = method(changed[::-1], n_components=K), method(sets, n_components=K)
    assert_allclose(fit.sources[::-1], expected.sources, atol=1e-4)


def test_without_reduction_group_ica_does_not_depend_on_the_mixing(sets):
    rng = np.random.default_rng(8)
    mixed = [x @ rng.standard_normal((20, 20)) for x in sets]
    fit, expected = (tsbss.group_ica(x, n_components=K, pca_components=20) for x in (mixed, sets))
    assert_allclose(fit.sources, expected.sources, atol=1e-5)


@over(BY_ROWS | BY_COLUMNS)
def test_incomplete_rows_are_skipped(method, sets):
    holed = [x.copy() for x in sets]
    holed[0][5, 1] = holed[2][9, 0] = np.nan
    with pytest.raises(ValueError, match="data set 0.*row 5"):
        method(holed, n_components=K)
    lost = [[5, 9]] * 3 if method in BY_ROWS.values() else [[5], [], [9]]
    fit = method(holed, n_components=K, missing="skip")
    expected = method([np.delete(x, r, 0) for x, r in zip(sets, lost, strict=True)], n_components=K)
    for ours, theirs, rows in zip(fit.sources, expected.sources, lost, strict=True):
        assert np.isnan(ours[rows]).all()
        assert_allclose(np.delete(ours, rows, 0), theirs, atol=1e-6)


def test_subjects_are_matched_by_name_in_fusion(sets):
    first, second = (pd.DataFrame(x).add_prefix("s") for x in sets[:2])
    fit, expected = (
        tsbss.joint_ica([first, x], n_components=K) for x in (second.iloc[:, ::-1], second)
    )
    assert_allclose(fit.mixing, expected.mixing)
    with pytest.raises(ValueError, match="Data set 1 lacks the columns 's0'"):
        tsbss.joint_ica([first, second.rename(columns={"s0": "new"})], n_components=K)


@over(BY_ROWS | BY_COLUMNS)
def test_bad_input_is_refused(method, sets):
    for transposed in ([x.T for x in sets], [sets[0], sets[1].T], [sets[0].T, sets[1][:900].T]):
        with pytest.raises(ValueError, match="Rows are the samples"):
            method(transposed, n_components=K)
    for data, options, message in [
        (sets[:1], {}, "2 or more"),
        ([sets[0], sets[1] * 0], {}, "set 1.* constant"),
        (sets, {"n_components": 21}, "n_components must be"),
        (sets, {"n_components": 0}, "n_components must be"),
        (sets, {"tol": -1}, "tol"),
        (sets, {"missing": "drop"}, "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(data, **{"n_components": K} | options)
    with pytest.raises(TypeError, match=r"list\(x\)"):
        method(np.array(sets), n_components=K)
    with pytest.warns(tsbss.ConvergenceWarning) as caught:
        assert not method(sets, n_components=K, max_iter=1).converged
    assert len(caught) == 1


def test_subjects_that_do_not_fit_together_are_named(sets):
    for method, data, options, message in [
        (tsbss.group_ica, [sets[0], sets[1][1:]], {}, "Data set 1 has 1499 rows"),
        (tsbss.group_ica, [sets[0], sets[1:]], {}, "data set 1.*hstack"),
        (tsbss.group_ica, sets, {"pca_components": 2}, "at least 3"),
        (tsbss.group_ica, sets, {"pca_components": 10**5}, "GiB"),
        (tsbss.group_ica, sets, {"method": "gig"}, "guided"),
        (tsbss.tensor_ica, [sets[0], sets[1][:, 1:]], {}, "Data set 1 has 19 columns"),
        (tsbss.mcca_jica, [x[:, :6] for x in sets], {}, "less than half"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(data, n_components=K, **options)


def test_problem_classes():
    methods = tsbss.group_ica, tsbss.tensor_ica, tsbss.joint_ica, tsbss.mcca_jica
    assert [method.estimator.problem for method in methods] == ["SDU", "SDU", "MDU", "MDU"]


class TestBaseline:
    """Raw images share an anatomy that is far larger than any source."""

    @over(BY_ROWS)
    @pytest.mark.parametrize(("size", "kept"), [(2, None), (1000, None), (1000, K)])
    def test_it_displaces_no_map_of_a_group(self, method, size, kept):
        rng = np.random.default_rng(0)
        maps, mixing = peaked(rng, 3000), rng.standard_normal((40, K))
        subjects = subjects_of(rng, maps, [mixing] * 4)
        anatomy = size * rng.gamma(4, size=(3000, 1))
        fit = method([x + anatomy for x in subjects], n_components=K, pca_components=kept)
        assert np.abs(np.corrcoef(maps.T, fit.group_sources.T)[:K, K:]).max(axis=1).min() > 0.99
        assert fit[0].md_index(mixing) < 0.1
        assert_allclose(fit[0].transform(subjects[0] + anatomy), fit[0].sources, atol=1e-6)
        assert "In 4 of 4 data sets" in repr(fit)
        assert "baseline" not in str(method(subjects, n_components=K).summary())

    @pytest.mark.parametrize("sizes", [(2, 2), (1000, 0)])
    def test_it_displaces_no_joint_source(self, sizes):
        rng = np.random.default_rng(0)
        mixing = rng.standard_normal((60, K))
        pairs = zip(modalities_of(rng, [mixing] * 2)[1], sizes, strict=True)
        sets = [x + size * rng.gamma(4, size=(len(x), 1)) for x, size in pairs]
        for own, x in zip(tsbss.joint_ica(sets, n_components=K), sets, strict=True):
            assert own.md_index(mixing) < 0.1
            assert_allclose(own.transform(x), own.sources, atol=1e-6)

    @over({"group": tsbss.group_ica, "joint": tsbss.joint_ica})
    def test_it_stays_if_it_is_one_of_the_sources_asked_for(self, method):
        rng = np.random.default_rng(0)
        maps, mixing = peaked(rng, 3000), rng.standard_normal((40, K))
        mixing[:, 0] = 1
        assert (
            method(subjects_of(rng, maps, [mixing] * 3), n_components=K)[0].md_index(mixing) < 0.1
        )

    def test_time_courses_keep_their_means_without_one(self):
        rng = np.random.default_rng(0)
        mixing = 1 + rng.standard_normal((40, K))
        fit = tsbss.group_ica(subjects_of(rng, peaked(rng, 3000), [mixing] * 4), n_components=K)
        assert_allclose(
            np.sort(fit[0].mixing.mean(axis=0)), np.sort(mixing.mean(axis=0)), atol=0.15
        )
