"""NSS-SD, NSS-JD and NSS-TD-JD."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from r_reference import distance_to_r, fit_case, r_cases

import tsbss
from tsbss._numerics.moments import block_autocovariances
from tsbss.simulate import ARMA, IID, block_mixture, mixture, with_outliers

METHODS = [tsbss.nss_sd, tsbss.nss_jd, tsbss.nss_td_jd]
MIXING = np.array([[1.0, 0.6, -0.3], [-0.4, 1.2, 0.7], [0.8, -0.5, 0.9]])
VARIANCES = [[1, 1, 5], [5, 1, 1]]
SAMPLE = block_mixture([IID()] * 3, 6000, variances=VARIANCES, mixing=MIXING, rng=1)


@r_cases("separation", "nss_sd", "nss_jd", "nss_td_jd")
def test_agrees_with_r(case):
    tight = {} if case["call"] == "nss_sd" else {"tol": 1e-12}
    assert distance_to_r(fit_case(case), case) < 1e-5
    assert distance_to_r(fit_case(case, **tight), case) < 1e-8


@given(
    gaps=st.sets(st.integers(1, 119), max_size=4),
    cuts=st.sets(st.sampled_from([30, 60, 90])),
    lags=st.sets(st.integers(0, 4), min_size=1),
)
def test_block_moments_match_a_loop_over_pairs(gaps, cuts, lags):
    x = np.random.default_rng(0).standard_normal((120, 3))
    edges, cuts, lags = (np.array(sorted(s)) for s in (gaps | {0, 120}, cuts | {0, 120}, lags))
    segment = edges.searchsorted(np.arange(120), side="right")
    for means, (start, stop) in zip(
        block_autocovariances(x, edges, cuts, lags), pairwise(cuts), strict=True
    ):
        for mean, k in zip(means, lags, strict=True):
            times = np.array([t for t in range(start, stop - k) if segment[t] == segment[t + k]])
            naive = x[times].T @ x[times + k] / len(times)
            assert_allclose(mean, (naive + naive.T) / 2, atol=1e-12)


@pytest.mark.parametrize("nss", METHODS)
def test_separates_white_noises_that_sobi_cannot(nss):
    samples = [
        block_mixture([IID()] * 3, 6000, variances=VARIANCES, rng=seed) for seed in range(15)
    ]
    assert max(nss(s.x).md_index(s.mixing) for s in samples) < 0.1
    assert np.median([tsbss.sobi(s.x).md_index(s.mixing) for s in samples]) > 0.3
    assert "Every component is distinct" in str(nss(SAMPLE.x).summary())


@pytest.mark.parametrize("nss", METHODS)
def test_the_robust_form_survives_outliers(nss):
    x = with_outliers(SAMPLE, 0.05, rng=2).x
    fit = nss(x, method="robust")
    assert fit.md_index(MIXING) < 0.15
    assert nss(x).md_index(MIXING) > 0.3
    remixed = nss(x @ [[1, 2, 0], [0, 1e-3, 5], [3, 0, 1]] + 7, method="robust")
    assert_allclose(np.abs(remixed.sources), np.abs(fit.sources), atol=1e-4)


@pytest.mark.parametrize("method", ["classical", "robust"])
def test_subjects_are_blocks_with_their_own_baselines(method):
    sources = [ARMA(ar=[0.6]), ARMA(ar=[-0.6]), IID()]
    subjects = [
        mixture(sources[i:] + sources[:i], 2000 + 100 * i, mixing=MIXING, rng=i).x for i in range(3)
    ]
    fit = tsbss.nss_td_jd(subjects, method=method)
    assert fit.details["block_edges"].tolist() == [0, 2000, 4100, 6300]
    assert fit.md_index(MIXING) < 0.1
    assert tsbss.sobi(subjects).md_index(MIXING) > 0.3  # pooled, the sources are alike
    shifted = [x + 20 * np.eye(3)[i] for i, x in enumerate(subjects)]
    assert tsbss.nss_td_jd(shifted, method=method).md_index(fit.mixing) < 1e-5


def test_special_cases():
    x = mixture([ARMA(ar=[0.6]), ARMA(ar=[-0.3]), IID()], 1000, rng=1).x
    assert tsbss.nss_td_jd(x, blocks=1, lags=12).md_index(tsbss.sobi(x).mixing) < 1e-6
    assert_allclose(tsbss.nss_td_jd(SAMPLE.x, lags=0).W, tsbss.nss_jd(SAMPLE.x).W)


def test_cut_points_with_or_without_the_ends():
    fit = tsbss.nss_sd(SAMPLE.x, blocks=[2500])
    assert_allclose(tsbss.nss_sd(SAMPLE.x, blocks=np.array([0, 2500, 6000])).W, fit.W)
    first, second = (np.cov(part.T, ddof=0) for part in np.split(fit.sources, [2500]))
    assert_allclose([np.triu(first, 1), np.triu(second, 1)], 0, atol=1e-12)
    assert_allclose(fit.strengths, np.log(second.diagonal() / first.diagonal()) ** 2)


@pytest.mark.parametrize("nss", METHODS)
def test_a_source_may_be_silent_in_a_block(nss):
    sample = block_mixture([IID()] * 3, 4000, variances=[[0, 1, 1], [1, 1, 0]], rng=1)
    assert nss(sample.x).md_index(sample.mixing) < 0.1


@pytest.mark.parametrize("nss", METHODS)
def test_sources_that_change_together_are_reported_as_tied(nss):
    sample = block_mixture([IID()] * 3, 4000, variances=[[1, 1, 4], [2, 2, 1]], rng=1)
    assert "S2 and S3 cannot be told apart" in str(nss(sample.x).summary())


@pytest.mark.parametrize(
    ("blocks", "error", "message"),
    [
        (1000, ValueError, "too short for the lags: block 0 of 1,000 has 6 rows"),
        ([5, 3000], ValueError, "too short for the lags"),
        (0, ValueError, "blocks"),
        (10**12, ValueError, "blocks"),
        (2.5, ValueError, "blocks"),
        ("12", TypeError, "blocks"),
        ([300, 200], ValueError, "must increase"),
        ([7000], ValueError, "cut point"),
        ([0.5], ValueError, "cut point"),
    ],
)
def test_bad_blocks_are_refused(blocks, error, message):
    with pytest.raises(error, match=message):
        tsbss.nss_td_jd(SAMPLE.x, blocks=blocks)


def test_other_refusals():
    with pytest.raises(ValueError, match="two blocks; got 3"):
        tsbss.nss_sd(SAMPLE.x, blocks=3)
    with pytest.raises(ValueError, match="one block"):
        tsbss.nss_jd(SAMPLE.x, blocks=1)
    with pytest.raises(ValueError, match="method must be"):
        tsbss.nss_jd(SAMPLE.x, method="signs")
    labelled = np.column_stack([SAMPLE.x, np.arange(6000) // 3000])
    with pytest.raises(ValueError, match="constant within every subject"):
        tsbss.nss_jd(np.split(labelled, 2))
    with pytest.raises(ValueError, match="variances must have"):
        block_mixture([IID()] * 2, 100, variances=[1, 2])


@pytest.mark.parametrize("nss", METHODS)
def test_the_bootstrap_is_refused(nss):
    with pytest.raises(ValueError, match="resampling blocks would destroy"):
        nss(SAMPLE.x).ascov(method="bootstrap")


def test_gaps_are_not_subjects_and_count_in_cut_points():
    x = SAMPLE.x.copy()
    x[2000:2100] = np.nan

    def edges(x, **options):
        return tsbss.nss_td_jd(x, missing="skip", **options).details["block_edges"].tolist()

    assert len(edges(x)) == 13
    assert edges(x, blocks=[3000]) == edges([x[:3000], x[3000:]]) == [0, 2900, 5900]
    with pytest.raises(ValueError, match="too short for the lags"):
        edges([x[:5], x[5:]])


@pytest.mark.parametrize(("n", "count"), [(40, 2), (100, 4), (156, 6), (157, 12)])
def test_a_short_series_gets_fewer_blocks(n, count):
    sample = mixture([ARMA(ar=[0.8]), ARMA(ar=[-0.8])], n, rng=1)
    fit = tsbss.nss_td_jd(sample.x)
    assert fit.details["blocks"] == count
    assert fit.md_index(sample.mixing) < 0.3
    tensors = np.random.default_rng(1).standard_normal((n, 2, 3))
    assert tsbss.tensor_nss_td_jd(tensors).details["blocks"] == count
