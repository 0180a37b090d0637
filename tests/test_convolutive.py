"""Frequency-domain ICA, and the simulated rooms that it is tried in."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tsbss
from tsbss._numerics import short_time
from tsbss._numerics.bin_alignment import common_order
from tsbss._numerics.bin_separation import _sweep_bins
from tsbss.simulate import SV, mixture, room_mixture

separate = tsbss.frequency_domain_ica


def played(k=2, n=16_000, rng=1, **options):
    sounds = mixture([SV(0.999, 0.1)] * k, n, rng=rng).sources
    return room_mixture(sounds, reverberation=64, rng=rng, **options)


def improvements(images, transform):
    """Each source's ratio in its best output, less that at its best microphone."""

    def best(parts):
        ratios = [part.var(axis=0) / (parts.sum(axis=0) - part).var(axis=0) for part in parts]
        return 10 * np.log10(np.max(ratios, axis=1))

    return best(np.array([transform(image) for image in images])) - best(images)


@pytest.fixture(scope="module")
def room():
    return played()


@pytest.fixture(scope="module")
def x(room):
    x = room.x + np.array([5.0, -2.0])
    x.flags.writeable = False
    return x


@pytest.fixture(scope="module")
def fit(x):
    return separate(x)


@pytest.fixture
def frame(x):
    return pd.DataFrame(
        x, pd.date_range("2001", periods=len(x), freq="s"), ["$a", "<b>"], copy=True
    )


class TestRecovery:
    @pytest.mark.parametrize("columns", [[0, 1], [0, 2], [1, 2], [0, 1, 2]])
    def test_cocktail_party_gains_10_db_where_instantaneous_ica_does_not(self, recording, columns):
        sounds = recording("cocktail_party").iloc[:, columns]
        rooms = [room_mixture(sounds, rng=rng) for rng in range(5)]
        ours = [improvements(r.images, separate(r.x).transform).mean() for r in rooms]
        control = [improvements(r.images, tsbss.fastica(r.x).transform).mean() for r in rooms]
        assert np.median(ours) > 10 > max(control)

    @pytest.mark.parametrize("k", [2, 3])
    def test_simulated_sounds_gain_10_db_where_instantaneous_ica_does_not(self, k):
        room = played(k, 30_000)
        assert improvements(room.images, separate(room.x).transform).min() > 10
        assert improvements(room.images, tsbss.fastica(room.x).transform).max() < 5

    def test_images_are_the_true_ones_in_scale_and_colour(self, room, fit):
        for image, source in zip(
            fit.images().values(), fit.sir(room.images)["source"], strict=True
        ):
            assert (image - room.images[source]).var() < 0.05 * room.images[source].var()

    def test_filters_carry_over_to_other_sounds_in_the_same_room(self, fit):
        other = room_mixture(played(rng=2).sources, reverberation=64, rng=1)
        assert fit.sir(other.images)["improvement"].min() > 10

    def test_more_microphones_than_sources(self):
        room = played(n_channels=4)
        fit = separate(room.x, n_sources=2)
        assert fit.mixing.shape[1:] == (4, 2)
        assert fit.sir(room.images)["improvement"].min() > 10

    def test_steady_noises_are_marked(self, fit):
        noise = separate(np.random.default_rng(1).standard_normal((8000, 3)))
        assert "S1, S2 and S3 cannot be told apart" in repr(noise)
        assert "told apart" not in fit.summary().as_text()

    def test_pure_tones_leave_empty_bins_but_finite_images(self):
        x = np.sin(np.outer(np.arange(4096), [np.pi / 4, np.pi / 8])) @ [[1, 0.5], [0.3, 1]]
        fit = separate(x)
        assert_allclose(sum(fit.images().values()) + fit.mean, x, atol=1e-6)


class TestParts:
    def test_bins_solve_the_likelihood_equations(self):
        rng = np.random.default_rng(1)
        z = (rng.standard_normal((4, 3, 500, 2)) @ [1, 1j]) * rng.exponential(size=(4, 3, 500))
        mixing = np.eye(3) + 0.3 * rng.standard_normal((4, 3, 3, 2)) @ [1, 1j]
        y, filters = mixing @ z, np.tile(np.eye(3, dtype=complex), (4, 1, 1))
        _sweep_bins(y, filters, np.full(y.shape, 0.1), 1e-10, 1000)
        assert_allclose(y, filters @ mixing @ z, atol=1e-9)
        equations = (y / (abs(y) ** 2 + 0.1)) @ y.conj().mT / 500
        assert_allclose(equations * (1 - np.eye(3)), 0, atol=1e-8)
        assert max(tsbss.md_index(abs(gain), np.eye(3)) for gain in filters @ mixing) < 0.1

    @given(seed=st.integers(0, 10**6), k=st.integers(1, 5))
    def test_alignment_undoes_any_shuffle(self, seed, k):
        rng = np.random.default_rng(seed)
        shuffle = rng.permuted(np.tile(np.arange(k), (40, 1)), axis=1)
        mixing = (rng.standard_normal((k, k, 2)) @ [1, 1j])[shuffle].mT.copy()
        powers = rng.exponential(size=(k, 60))[shuffle] * rng.exponential(size=(40, k, 60))
        order = common_order(np.linalg.inv(mixing), mixing, powers)
        assert not np.ptp(np.take_along_axis(shuffle, order, axis=1), axis=0).any()

    @given(lengths=st.lists(st.integers(1, 90), min_size=1, max_size=4), hop=st.integers(4, 9))
    def test_frames_are_as_defined_and_invertible(self, lengths, hop):
        edges, window = np.cumsum([0, *lengths]), 4 * hop
        values = np.random.default_rng(1).standard_normal((edges[-1], 2))
        spectra = list(short_time.analyse(values, edges, window))
        assert_allclose(short_time.synthesise(spectra, edges, window), values, atol=1e-12)
        taper = np.hanning(window + 1)[:-1, None]
        starts = [t for a, n in zip(edges, lengths) for t in range(a, a + n - window + 1, hop)]  # noqa: B905
        inner = short_time.inner_frames(spectra, edges, window)
        assert inner.shape[2] == len(starts)
        for j, t in enumerate(starts):
            expected = np.fft.rfft(values[t : t + window] * taper, axis=0)
            assert_allclose(inner[:, :, j], expected, atol=1e-12)


class TestContract:
    def test_conventions(self, fit, x):
        assert fit.converged is True
        assert_allclose(fit.sources.var(axis=0, ddof=1), 1)
        assert_allclose(fit.transform(x), fit.sources, atol=1e-10)
        assert_allclose(fit.unmixing @ fit.mixing - np.eye(2), 0, atol=1e-9)
        assert_allclose(sum(fit.images().values()) + fit.mean, x, atol=1e-9)
        for source, image, name in zip(
            fit.S.T, fit.images(x).values(), fit.references, strict=True
        ):
            heard = image[:, fit.channels.index(name)]
            assert_allclose(heard / heard.std(ddof=1), source, atol=1e-9)

    def test_sir_agrees_with_its_definition(self, fit, room):
        table = fit.sir(room.images).sort_values("source")
        expected = improvements(room.images + fit.mean, fit.transform)
        assert_allclose(table["improvement"], expected, atol=0.05)

    def test_units_and_offsets_do_not_matter(self, fit, x):
        assert_allclose(separate(x * [1e-13, 1e6] + [0, 1e9]).sources, fit.sources, atol=1e-4)

    @settings(max_examples=5)
    @given(seed=st.integers(0, 10**6))
    def test_images_follow_any_remixing(self, fit, x, seed):
        remix = np.random.default_rng(seed).standard_normal((2, 2))
        images = [image @ np.linalg.inv(remix) for image in separate(x @ remix).images().values()]
        assert min(abs(image - fit.images()["S1"]).max() for image in images) < 1e-4

    def test_labels_and_time_order(self, fit, frame):
        labelled = separate(frame[::-1])
        assert labelled.sources.index.equals(frame.index[::-1])
        assert_allclose(labelled.sources[::-1], fit.sources)
        assert_allclose(labelled.transform(frame.iloc[::-1, ::-1]), labelled.sources, atol=1e-9)
        assert list(labelled.images()["S2"].columns) == ["$a", "<b>"]
        assert "<b>" not in labelled.summary().as_html()
        with pytest.raises(ValueError, match="lacks the columns"):
            labelled.transform([frame, frame[["$a"]]])

    def test_segments_and_gaps(self, x, room):
        gappy = x.copy()
        gappy[[7000, 7003]] = np.nan
        parts = separate([x[:7000], x[7001:7003], x[7004:]])
        skipped = separate(gappy, missing="skip").sources
        assert_allclose(np.delete(skipped, [7000, 7003], axis=0), np.concatenate(parts.sources))
        assert np.isnan(skipped[7000]).all()
        assert_allclose(parts.transform(x[7004:]), parts.sources[2], atol=1e-9)
        assert separate(np.split(x, 20)).sir(room.images)["improvement"].min() > 10

    @pytest.mark.parametrize(("extra", "cause"), [([0, 0], "constant"), ([1, 1], "dependent")])
    def test_redundant_channel(self, x, extra, cause):
        wider = np.column_stack([x, x @ extra + 3.7])
        with pytest.warns(tsbss.RankWarning, match=cause):
            fit = separate(wider)
        assert fit.labels == ["S1", "S2"]
        assert_allclose(sum(fit.images().values()) + fit.mean, wider, atol=1e-8)

    def test_running_out_of_iterations(self, x):
        with pytest.warns(tsbss.ConvergenceWarning):
            assert "NOT CONVERGED" in repr(separate(x, max_iter=1))

    def test_is_immutable_and_can_be_copied(self, fit, x):
        for twin in pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit), separate(x):
            assert_array_equal(twin.transform(x), fit.transform(x))
            assert not any(a.flags.writeable for a in (twin.W, twin.A, twin.S, twin.mean))

    @pytest.mark.parametrize("kind", ["sources", "spectrograms"])
    def test_plots(self, fit, kind):
        assert kind in fit.plot(kind).get_suptitle()

    @pytest.mark.parametrize(
        ("options", "match"),
        [
            ({"window": 8}, "at least 16"),
            ({"window": 250}, "multiple of 4"),
            ({"window": 8192}, "4 frames.*shorter window"),
            ({"window": 10**30}, "0 frames"),
            ({"window": "hann"}, "window must be"),
            ({"n_sources": 3}, "from 1 to 2"),
            ({"tol": 0}, "tol"),
        ],
    )
    def test_bad_options(self, x, options, match):
        with pytest.raises(ValueError, match=match):
            separate(x, **options)

    def test_bad_data(self, fit, x):
        for call, match in [
            (lambda: separate(x[:50]), "longer recording"),
            (lambda: separate(x[:500].T), "transpose"),
            (lambda: separate(np.vstack([x, [np.nan, 0]])), "row 16000"),
            (lambda: fit.transform(x[:, :1]), "2 columns"),
            (lambda: fit.sir(x), "sources x time"),
        ]:
            with pytest.raises(ValueError, match=match):
                call()


class TestRooms:
    @given(seed=st.integers(0, 10**6), k=st.integers(1, 3), length=st.integers(1, 80))
    def test_is_the_stated_convolution(self, seed, k, length):
        sounds = np.random.default_rng(seed).standard_normal((60, k))
        room = room_mixture(sounds, n_channels=2, reverberation=length, direct_to_echo=6, rng=seed)
        for j, i in np.ndindex(k, 2):
            response = room.responses[:, i, j]
            expected = np.convolve(room.sources[:, j], response)[:60]
            assert_allclose(room.images[j, :, i], expected, atol=1e-10)
            direct = response[np.flatnonzero(response)[0]] ** 2
            assert_allclose([response @ response, direct / (1 - direct)], [1, 10**0.6])
        assert_allclose(room.x, room.images.sum(axis=0))

    def test_bad_input(self, x):
        for sources, match in [(x * [1, 0], "column 1 is constant"), ([x, x], "one recording")]:
            with pytest.raises(ValueError, match=match):
                room_mixture(sources)


class TestSilence:
    def test_it_costs_no_separation(self, room):
        plain, padded = separate(room.x), separate(np.pad(room.x, [(100_000, 50_000), (0, 0)]))
        assert padded.window == plain.window
        assert_allclose(padded.sir(room.images)["after"], plain.sir(room.images)["after"], atol=2)
        assert len(padded.sources) == len(room.x) + 150_000

    def test_it_does_not_pass_for_a_change_of_loudness(self):
        noises = np.random.default_rng(0).standard_normal((30_000, 2))
        x = np.pad(room_mixture(noises, reverberation=64, rng=1).x, [(10_000, 0), (0, 0)])
        assert "S1 and S2 cannot be told apart" in repr(separate(x))

    def test_too_little_sound_is_refused(self, room):
        with pytest.raises(ValueError, match="silent in all but"):
            separate(np.pad(room.x[:1000], [(20_000, 20_000), (0, 0)]), window=1024)
