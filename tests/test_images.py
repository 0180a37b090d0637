"""The methods for images and volumes."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from r_reference import r_input

import tsbss
from tsbss._core.grid import Grid
from tsbss.simulate import RandomField, image_mixture

# Alike along the rows, which is all that SOBI sees of the flattened image.
FIELDS = [RandomField([phi, 0.5]) for phi in (0.8, 0.2, -0.6)]
METHODS = [tsbss.md_amuse, tsbss.md_sobi, tsbss.rmd_sobi]


@pytest.fixture(scope="module")
def sample():
    return image_mixture(FIELDS, (80, 100), rng=0)


@pytest.fixture(params=METHODS)
def estimate(request):
    return request.param


class TestAgainstOthers:
    @given(shape=st.lists(st.integers(3, 6), min_size=1, max_size=3), seed=st.integers(0, 99))
    def test_moments_are_their_definition(self, shape, seed):
        rng = np.random.default_rng(seed)
        x, present = rng.standard_normal((*shape, 2)), rng.random(shape) < 0.8
        present.flat[:2] = True
        grid = Grid(tuple(shape), present.ravel())
        lags, pixels = grid.lags(2), set(map(tuple, np.argwhere(present)))
        for lag, ours in zip(lags, grid.autocovariances(x[present], lags), strict=True):
            pairs = [(t, s) for t in pixels if (s := tuple(t + lag)) in pixels]
            mean = np.mean([np.outer(x[t], x[s]) for t, s in pairs], axis=0)
            assert_allclose(ours, (mean + mean.T) / 2, atol=1e-12)

    @pytest.mark.parametrize("share", [1, 0.7])
    @pytest.mark.parametrize("radius", [2, 9])
    def test_no_pair_of_a_large_image_is_lost_or_repeated(self, share, radius):
        rng = np.random.default_rng(0)
        x, present = rng.standard_normal((657, 200, 2)), rng.random((657, 200)) < share
        grid = Grid(present.shape, None if share == 1 else present.ravel())
        lags = grid.lags(radius)
        stack = grid.autocovariances(x[present], lags)
        padded = np.pad(np.dstack([x, present]) * present[..., None], [(0, 9), (0, 9), (0, 0)])
        for lag, ours in zip(lags[::-5], stack[::-5], strict=True):
            sums = np.tensordot(padded, np.roll(padded, lag, (0, 1)), [(0, 1), (0, 1)])
            assert_allclose(ours, (sums + sums.T)[:2, :2] / (2 * sums[2, 2]), atol=1e-12)

    @pytest.mark.parametrize(
        ("image", "vector"),
        list(zip(METHODS, [tsbss.amuse, tsbss.sobi, tsbss.esam_sobi], strict=True)),
    )
    def test_one_axis_is_the_vector_method(self, image, vector):
        x = r_input("arma")
        assert_allclose(image(x).sources, vector(x).sources, atol=1e-5)

    def test_lags_within_rows_are_sobi_of_segments(self, sample):
        fit = tsbss.md_sobi(sample.x, lags=[(0, 1), (0, -3)])
        assert_allclose(fit.sources, tsbss.sobi(list(sample.x), lags=[1, 3]).sources, atol=1e-4)

    @pytest.mark.parametrize("shape", [(80, 100), (20, 20, 20)])
    def test_beats_sobi_on_the_flattened_image(self, estimate, shape):
        fields = [RandomField([phi, *[0.5] * (len(shape) - 1)]) for phi in (0.8, 0.2, -0.6)]
        samples = [image_mixture(fields, shape, rng=seed) for seed in range(5)]
        assert np.mean([estimate(s.x).md_index(s.mixing) for s in samples]) < 0.08
        assert np.mean([tsbss.sobi(s.x.reshape(-1, 3)).md_index(s.mixing) for s in samples]) > 0.35

    def test_only_the_robust_form_survives_outliers(self, sample):
        rng, x = np.random.default_rng(0), sample.x.copy()
        spoilt = rng.random(x.shape[:2]) < 0.05
        x[spoilt] = 50 * rng.standard_normal((spoilt.sum(), 3))
        assert tsbss.rmd_sobi(x).md_index(sample.mixing) < 0.2
        assert tsbss.md_sobi(x).md_index(sample.mixing) > 0.5
        assert tsbss.sobi(x.reshape(-1, 3)).md_index(sample.mixing) > 0.5


class TestPromises:
    def test_conventions(self, estimate, sample):
        x = sample.x.copy()
        fit = estimate(x)
        assert_array_equal(x, sample.x)
        assert_allclose(fit.sources, (x - fit.mean) @ fit.W.T, atol=1e-10)
        assert_allclose(fit.S.std(axis=(0, 1), ddof=1), 1)
        assert not fit.sources.flags.writeable
        assert_allclose(fit.transform(x[:5, :7]), fit.sources[:5, :7], atol=1e-10)
        assert_allclose(fit.inverse_transform(fit.sources), x, atol=1e-10)
        without = fit.inverse_transform(fit.sources * [1, 0, 1])
        assert_allclose(fit.reconstruct(drop="S2"), without, atol=1e-10)
        assert_allclose(fit.reconstruct(x[:9], keep=[0, 2]), without[:9], atol=1e-10)
        assert_allclose(estimate(x, n_components=2).sources, fit.sources[..., :2])
        for clone in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
            assert clone.summary().as_text() == fit.summary().as_text()

    @settings(max_examples=6)
    @given(seed=st.integers(0, 10**6), estimate=st.sampled_from(METHODS))
    def test_remixing_and_turning_change_nothing(self, sample, seed, estimate):
        mixing = np.random.default_rng(seed).standard_normal((3, 3)) * [[1e-13], [1], [1e6]]
        expected = estimate(sample.x).sources
        sources = np.rot90(estimate(np.rot90(sample.x @ mixing.T)).sources, -1)
        assert_allclose(
            sources * np.sign((sources * expected).sum(axis=(0, 1))), expected, atol=1e-4
        )

    def test_questions_about_time_are_not_offered(self, sample):
        fit = tsbss.md_sobi(sample.x)
        for question in ("forecast", "ladle", "dimension_test", "ascov", "order_by_volatility"):
            assert not hasattr(fit, question)

    def test_default_lags(self):
        counts = [
            len(Grid(shape, None).lags("auto")) for shape in [(99,), (9, 9), (9, 9, 9), (1, 99)]
        ]
        assert counts == [12, 14, 16, 12]


class TestInput:
    def test_a_mask_is_a_crop_and_missing_pixels_are_a_mask(self, estimate, sample):
        x, mask = sample.x.copy(), np.zeros((80, 100), dtype=bool)
        mask[10:70, :60] = True
        x[~mask] = np.nan
        with pytest.raises(ValueError, match=r"missing value at pixel \(0, 0\), channel 0"):
            estimate(x)
        cropped = estimate(x[10:70, :60]).sources
        for fit in (
            estimate(x, mask=mask),
            estimate(sample.x, mask=mask),
            estimate(x, missing="skip"),
        ):
            assert_allclose(fit.sources[10:70, :60], cropped, atol=1e-6)
            assert np.isnan(fit.sources[~mask]).all()
            assert_allclose(fit.inverse_transform(fit.sources), x, atol=1e-10)
        x[20, 30, 1] = np.inf
        with pytest.raises(ValueError, match=r"infinite value at pixel \(20, 30\), channel 1"):
            estimate(x, mask=mask)

    def test_bytes_with_an_opaque_alpha_channel(self, estimate, sample):
        x = np.uint8(128 + 120 * sample.x / np.abs(sample.x).max())
        with pytest.warns(tsbss.RankWarning, match="column 3 is constant"):
            fit = estimate(np.insert(x, 3, 255, axis=2))
        assert_allclose(fit.sources, estimate(x.astype(float)).sources, atol=1e-5)

    @pytest.mark.parametrize(
        ("spoil", "error", "message"),
        [
            (lambda x: np.moveaxis(x, -1, 0), ValueError, "moveaxis"),
            (lambda x: list(np.moveaxis(x, -1, 0)), TypeError, "np.stack"),
            (lambda x: x[..., :1], ValueError, "two or more channels"),
            (lambda x: x[:0], ValueError, "more pixels"),
            (lambda x: x + 0j, TypeError, "complex"),
        ],
    )
    def test_bad_data_is_refused(self, sample, spoil, error, message):
        with pytest.raises(error, match=message):
            tsbss.md_sobi(spoil(sample.x))

    @pytest.mark.parametrize(
        "lags",
        [0, 100, 1.5, "all", [], [1, 2], [(0, 0)], [(1, 0.5)], [(80, 0)], [(1, 1), (-1, -1)]],
    )
    def test_bad_lags_are_refused(self, sample, lags):
        with pytest.raises(ValueError, match="lags"):
            tsbss.md_sobi(sample.x, lags=lags)

    def test_bad_masks_are_refused(self, sample):
        checkered = np.indices((80, 100)).sum(axis=0) % 2
        with pytest.raises(ValueError, match="no pairs"):
            tsbss.md_amuse(sample.x, mask=checkered)
        for mask in (checkered.T, 0 * checkered, checkered / 2):
            with pytest.raises(ValueError, match="mask must"):
                tsbss.md_sobi(sample.x, mask=mask)


def test_summary_names_ties(estimate):
    fields = [RandomField([0.8, 0.8]), RandomField([0, 0]), RandomField([0, 0])]
    notes = estimate(image_mixture(fields, (64, 64), rng=0).x).summary().notes
    assert notes[0].startswith("S2 and S3 cannot be told apart")


def test_plots():
    fields = [RandomField([0.8, 0.1, 0.1]), RandomField([0.1, 0.8, -0.5])]
    fit = tsbss.md_sobi(image_mixture(fields, (12, 6, 10), rng=0).x)
    assert_array_equal(fit.plot().axes[1].images[0].get_array(), fit.sources[:, 3, :, 1])
    (axes,) = fit.plot(components="S1", at=(2, None, None)).axes
    assert_array_equal(axes.images[0].get_array(), fit.sources[2, :, :, 0])
    assert fit.plot("loadings").axes[0].images
    with pytest.raises(ValueError, match="at must"):
        fit.plot(at=(2, 2, None))


def test_random_field_has_its_moments_up_to_the_corner():
    field, rng = RandomField([0.8, -0.5], innovations="uniform"), np.random.default_rng(0)
    draws = np.array([field.sample((3, 2), rng).ravel() for _ in range(4000)])
    down, across = np.abs(np.arange(3) - np.arange(3)[:, None]), 1 - np.eye(2)
    assert_allclose(np.cov(draws.T), np.kron(0.8**down, (-0.5) ** across), atol=0.07)
    with pytest.raises(ValueError, match="2 axes"):
        field.sample((3, 3, 3))


def test_a_flat_background_is_pointed_out_and_its_mask_may_come_from_a_file(estimate, sample):
    rows, columns = np.indices((80, 100))
    disc = np.hypot(rows - 40, columns - 50) < 38
    pixels = (255 * (sample.x - sample.x.min()) / np.ptp(sample.x)).astype(np.uint8)
    framed = pixels * disc[..., None]
    fit = estimate(framed)
    for text in (repr(fit), str(fit.summary())):
        assert f"{1 - disc.mean():.0%} of the pixels equal a corner" in text
    masked = estimate(framed, mask=255 * disc.astype(np.uint8))
    assert_array_equal(masked.unmixing, estimate(pixels, mask=disc).unmixing)
    assert masked.md_index(sample.mixing) < 0.15
    assert "corner" not in repr(masked) + repr(estimate(pixels))
