"""Memory maps and Dask arrays against the same data in memory."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from test_online import SOURCES, N, X, assert_same, gap_sets, lag_sets, with_gaps

import tsbss
from tsbss._core import errors, recording
from tsbss.simulate import mixture


@pytest.fixture(scope="module")
def da():
    return pytest.importorskip("dask.array")


@pytest.fixture
def on_disk(tmp_path):
    def save(x):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, x)
        return np.load(path, mmap_mode="r")

    return save


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(recording, "LOAD_LIMIT", 0)
    monkeypatch.setattr(recording, "_PIECE", 500)


@pytest.fixture(params=["memory map", "dask"])
def large(request, on_disk, all_large):
    if request.param == "memory map":
        return on_disk
    da = request.getfixturevalue("da")
    return lambda x: da.from_array(x, chunks=(max(len(x) // 4, 1), *[2] * (x.ndim - 1)))


@given(st.lists(st.integers(0, 6) | st.integers(0, 200), max_size=20), lag_sets, gap_sets)
def test_any_dask_chunking_gives_the_batch_fit(da, sizes, lags, gaps):
    x = with_gaps(gaps)
    lengths = tuple(np.diff([0, *np.minimum(np.cumsum(sizes, dtype=int), N), N]).tolist())
    fit = tsbss.sobi(da.from_array(x, chunks=(lengths, (2, 1))), lags=lags, missing="skip")
    batch = tsbss.sobi(x, lags=lags, missing="skip")
    assert fit.md_index(batch.mixing) < 1e-8
    assert isinstance(fit.sources, da.Array)
    assert_allclose(fit.sources.compute(), batch.sources, atol=1e-7)


def test_dask_blocks_are_read_once_and_maps_read_none(da):
    reads = []
    x = da.from_array(X, chunks=(100, 3))
    x = x.map_blocks(lambda block: (reads.append(len(block)), block)[1], meta=np.empty((0, 0)))
    fit = tsbss.sobi(x)
    fit.summary(), fit.reconstruct(drop=0), fit.inverse_transform(fit.transform(x))
    assert reads == [100] * 6
    fit.S[:50].compute()
    assert len(reads) == 7


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (tsbss.amuse, {"lag": 2}),
        (tsbss.sobi, {"method": "deflation", "n_components": 2}),
        (tsbss.sobi, {"method": "pham"}),
        (tsbss.sobi, {"pca_components": 2}),
        (tsbss.sobi, {"whitening": "lagged", "n_sources": 2}),
    ],
)
def test_options_and_maps_agree_with_memory(large, method, options):
    x = large(X)
    fit, batch = method(x, **options), method(X, **options)
    assert_same(fit, batch)
    assert "only moments" in str(fit.summary())
    for lazy, expected in [
        (fit.sources, batch.sources),
        (fit.inverse_transform(fit.S), batch.inverse_transform(batch.S)),
        (fit.reconstruct(), batch.reconstruct()),
        (fit.reconstruct(keep=iter(["S2"])), batch.reconstruct(keep=1)),
        (fit.reconstruct(drop=0), batch.reconstruct(drop=0)),
        (fit.reconstruct(x, drop=0), batch.reconstruct(X, drop=0)),
    ]:
        assert not isinstance(lazy, np.ndarray)
        assert_allclose(np.asarray(lazy), expected, atol=1e-7)


def test_a_list_is_segments(large):
    runs = np.split(X, [200])
    fit, batch = tsbss.sobi([large(run) for run in runs]), tsbss.sobi(runs)
    assert_same(fit, batch)
    assert_allclose(np.asarray(fit.sources[1]), batch.sources[1], atol=1e-7)


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: (x * 500).astype(np.int16),
        lambda x: np.asfortranarray(x, ">f4"),
        lambda x: x * [1e-13, 1, 1e6],
        lambda x: x + 1e9,
        lambda x: x @ (1 + 1e-5 * np.eye(3)),  # needs the second pass
    ],
)
def test_storage_units_and_collinearity(large, stored):
    x = stored(mixture(SOURCES, 20_000, rng=3).x)
    fit, batch = tsbss.sobi(large(x)), tsbss.sobi(x)
    assert_same(fit, batch)
    ours, theirs = (f.dimension_test(2, "classical").statistic for f in (fit, batch))
    assert ours == pytest.approx(theirs, rel=1e-8)


def test_rank_deficient_single_precision(large):
    x = np.column_stack([X, -X.sum(axis=1)]).astype(np.float32)
    with pytest.warns(tsbss.RankWarning, match="average reference"):
        assert len(tsbss.sobi(large(x)).labels) == 3


def test_a_small_memory_map_gets_the_full_fit(on_disk):
    assert str(tsbss.sobi(on_disk(X)).summary()) == str(tsbss.sobi(X).summary())


def test_other_methods_load_what_fits_and_refuse_the_rest(large, monkeypatch):
    x = large(X)
    assert_array_equal(tsbss.jade(x).sources, tsbss.jade(X).sources)
    monkeypatch.setattr(errors, "MEMORY_LIMIT", X.nbytes - 1)
    with pytest.raises(ValueError, match="JADE needs all its data in memory.*sobi or amuse"):
        tsbss.jade(x)


def test_what_needs_the_sources_refuses(large):
    fit = tsbss.sobi(large(X))
    for question in [
        fit.estimate_dimension,
        lambda: fit.estimate_dimension(search="bisection"),
        lambda: fit.dimension_test(1),
        lambda: fit.dimension_test(1, "bootstrap"),
        fit.ladle,
    ]:
        with pytest.raises(ValueError, match='method="classical"'):
            question()
    for question in [
        fit.ascov,
        fit.separability,
        fit.stability,
        fit.order_by_volatility,
        fit.conditional_volatility,
        lambda: fit.forecast(1),
        lambda: fit.plot("sources"),
        lambda: tsbss.sobi(large(X), whitening="lagged"),
    ]:
        with pytest.raises(ValueError, match=r"np.asarray\(x\[start:stop\]\)"):
            question()
    assert "q = 3 of 3 (classical tests" in " ".join(str(fit.summary()).split())
    assert fit.plot().axes


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (with_gaps([420, 590]), ValueError, "missing value at row 420, column 1"),
        (X.T, ValueError, "transpose"),
        (X[:, 0], ValueError, "one column"),
        (X.reshape(2, -1, 3), ValueError, "2-D"),
        (X[:10], ValueError, "leaves no pairs"),
        (X * 1j, TypeError, "complex"),
        (X * 1e200, ValueError, "too large to square"),
        (X * 0, ValueError, "constant"),
    ],
)
def test_bad_data_is_refused(large, x, error, message):
    with pytest.raises(error, match=message):
        tsbss.sobi(large(x))


def test_maps_check_their_input(large):
    fit = tsbss.sobi(large(X))
    with pytest.raises(ValueError, match="must have 3 columns"):
        fit.transform(large(X[:, :2]))
    with pytest.raises(ValueError, match="row 420, column 1"):
        np.asarray(fit.transform(large(with_gaps([420]))))
    with pytest.raises(ValueError, match="leaves no pairs"):
        tsbss.sobi(large(with_gaps(slice(None, None, 9))), missing="skip")


def test_dask_chunks_of_unknown_size(da):
    x = da.from_array(X, chunks=(100, 3))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        tsbss.sobi(x[x[:, 0] > 0])


def test_lazy_sources_index_like_an_array(on_disk, all_large):
    lazy, sources = tsbss.sobi(on_disk(X)).sources, tsbss.sobi(X).sources
    s = np.s_
    keys = [5, -1, s[::-1], s[590:5:-7, 1], s[5:5], s[..., 0], s[3, 2], s[:, [2, 0]], s[..., 1:]]
    for key in [*keys, [4, -2, 4], [], X[:, 0] > 5, s[[1, 2], 1:], ...]:
        assert np.shape(lazy[key]) == np.shape(sources[key])
        assert_allclose(lazy[key], sources[key], atol=1e-7)
    for key in [N, s[0, 3], s[0, 0, 0], 1.5, s[[0], [1]], None]:
        with pytest.raises(IndexError):
            lazy[key]


def test_a_pickle_leaves_the_data_behind(large):
    fit = tsbss.sobi(large(X))
    assert_array_equal(copy.deepcopy(fit).sources[:5], fit.sources[:5])
    pickled = pickle.dumps(fit)
    assert len(pickled) < X.nbytes / 2
    assert str(pickle.loads(pickled).summary()) == str(fit.summary())
    with pytest.raises(ValueError, match=r"fit.transform\(x\)"):
        _ = pickle.loads(pickled).sources


def test_allocations_stay_far_below_the_data(on_disk, all_large):
    from threadpoolctl import threadpool_limits

    x = on_disk(np.tile(X, (1000, 1)))
    tsbss.sobi(x[:20_000]).sources[:5]  # compile first
    tracemalloc.start()
    with threadpool_limits(2):
        tsbss.sobi(x).sources[-1000:]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 5
