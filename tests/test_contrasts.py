from functools import partial

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from r_reference import distance_to_r, fit_case, r_cases
from scipy.linalg import expm
from scipy.signal import find_peaks

import tsbss
from tsbss._numerics import contrasts, orthogonal
from tsbss._numerics.contrasts import Clustering
from tsbss._numerics.cross_volatility import CrossVolatility
from tsbss._numerics.functions import ABSOLUTE, IDENTITY, LOG_COSH, SQUARE
from tsbss.simulate import ARMA, GARCH, IID, mixture

MIXING = np.array([[1.0, 0.6, -0.3], [-0.4, 1.2, 0.7], [0.8, -0.5, 0.9]])
CLUSTERED = [GARCH(0.15, 0.7), GARCH(0.1, 0.8), GARCH(0.12, 0.75)]
LOGCOSH = {"contrast": "logcosh"}


def log_cosh(z):
    return np.log(np.cosh(z))


def lag_pairs(segments, lag):
    early = np.vstack([z[: max(len(z) - lag, 0)] for z in segments])
    return early, np.vstack([z[lag:] for z in segments])


def moments(segments, lags, function, centred=False):
    ends = [map(function, lag_pairs(segments, lag)) for lag in lags]
    return np.array([(a * b).mean(0) - centred * a.mean(0) * b.mean(0) for a, b in ends])


def naive_doc(segments, lags=range(4)):
    sizes = [np.where(abs(z) < 2.25, z**2, 4.5 * abs(z) - 2.25**2) for z in segments]
    sizes, total = [h - np.vstack(sizes).mean(axis=0) for h in sizes], 0
    for lag in lags:
        early, late = lag_pairs(sizes, lag)
        squares = (early.T @ late / len(early)) ** 2
        total += (4 - lag) / 10 * (squares.sum() - squares.trace()) / (1 + (lag == 0))
    return -total


LAGS = range(1, 13)
CRITERIA = {
    "gsobi": (
        tsbss.gsobi,
        lambda z: (
            0.9 * naive.strengths(z, LAGS)
            + 0.1 * ((moments(z, [1, 2, 3], np.square) - 1) ** 2).sum(0)
        ),
    ),
    "vsobi": (tsbss.vsobi, lambda z: ((moments(z, LAGS, np.square) - 1) ** 2).sum(0)),
    "vsobi logcosh": (
        partial(tsbss.vsobi, **LOGCOSH),
        lambda z: (moments(z, LAGS, log_cosh, True) ** 2).sum(0),
    ),
    "fixna logcosh": (partial(tsbss.fixna, **LOGCOSH), lambda z: moments(z, LAGS, log_cosh).sum(0)),
    "fixna2 logcosh": (
        partial(tsbss.fixna2, **LOGCOSH),
        lambda z: abs(moments(z, LAGS, log_cosh, True)).sum(0),
    ),
    "asobi": (tsbss.asobi, lambda z: (moments(z, LAGS, np.positive) ** 4).sum(0)),
    "doc": (tsbss.doc, naive_doc),
}


@r_cases("separation", "gsobi", "vsobi", "fixna", "fixna2", "asobi")
def test_agrees_with_r(case):
    assert distance_to_r(fit_case(case), case) < 1e-4
    assert distance_to_r(fit_case(case, tol=1e-12), case) < 1e-8


@pytest.mark.parametrize("name", CRITERIA)
def test_reaches_the_global_maximum_of_the_naive_criterion(name):
    estimator, criterion = CRITERIA[name]
    for seed in range(3):
        x = mixture(CLUSTERED[:2], 400, rng=seed).x
        fit = estimator([x[:150], x[150:155], x[155:]])
        turns = (expm([[0, angle], [-angle, 0]]) for angle in np.linspace(0, np.pi / 2, 90))
        best = max(np.sum(criterion([z @ turn for z in fit.sources])) for turn in turns)
        assert np.sum(criterion(fit.sources)) >= best - 1e-12
        if name != "doc":
            assert_allclose(fit.strengths, criterion(fit.sources))


def some_contrasts(seed):
    y = naive.whiten(mixture(CLUSTERED, 300, rng=seed).x)[0]
    rows, edges, lags = y.T.copy(), np.array([0, 100, 102, 300]), np.array([1, 4])
    linear = contrasts.Autocorrelations(naive.autocovariances([y], lags), 2.5)
    for criterion in [(SQUARE, SQUARE, 1), (LOG_COSH, ABSOLUTE, None), (LOG_COSH, IDENTITY, 0)]:
        squares = contrasts.Volatility(rows, edges, Clustering(lags, *criterion))
        yield squares
        yield contrasts.Blend(0.3, linear, squares)
    yield CrossVolatility(rows, edges, np.array([0, 3]), np.array([0.7, 0.3]), 1.5)


@given(st.integers(0, 10**6))
def test_slopes_are_those_of_the_criterion(seed):
    direction = np.random.default_rng(seed).standard_normal((3, 3))
    for contrast in some_contrasts(seed):
        up, down = (contrast.evaluate(np.eye(3) + h * direction)[0].sum() for h in (1e-7, -1e-7))
        slope = (contrast.evaluate(np.eye(3))[1] * direction).sum()
        assert slope == pytest.approx((up - down) / 2e-7, rel=1e-4, abs=1e-7)


def test_no_step_lowers_the_criterion():
    for contrast in some_contrasts(1):
        climbs = [orthogonal.maximize(contrast, np.eye(3), tol=1e-9, max_iter=n) for n in range(25)]
        assert np.diff([climb.strengths.sum() for climb in climbs]).min() > -1e-12
        assert climbs[-1].converged


def test_restarts_find_maxima_that_one_start_misses():
    rises = []
    for seed in range(40):
        x = mixture(CLUSTERED * 2, 150, rng=seed).x
        rises.append(
            tsbss.gsobi(x).strengths.sum() - tsbss.gsobi(x, init=tsbss.sobi(x).W).strengths.sum()
        )
    assert max(rises) > 1e-3
    assert min(rises) > -1e-9


@pytest.mark.parametrize("estimator", [tsbss.gsobi, tsbss.vsobi])
def test_the_answer_does_not_depend_on_the_mixing_in_short_series(estimator):
    for seed in range(15):
        sample = mixture(CLUSTERED * 2, 500, rng=seed)
        assert estimator(sample.x).md_index(sample.mixing @ estimator(sample.sources).mixing) < 1e-3


@pytest.mark.parametrize("estimator", [tsbss.gsobi, tsbss.vsobi, tsbss.fixna, tsbss.fixna2])
def test_separates_volatile_white_noises_where_sobi_cannot(estimator):
    sample = mixture(CLUSTERED, 20_000, rng=1)
    assert estimator(sample.x).md_index(sample.mixing) < 0.1
    assert tsbss.sobi(sample.x).md_index(sample.mixing) > 0.2


def test_gsobi_runs_from_sobi_to_vsobi():
    x = mixture([ARMA(0.5, innovations=CLUSTERED[0]), ARMA(-0.3), CLUSTERED[1]], 3000, rng=1).x
    assert_allclose(tsbss.gsobi(x, weight=1).W, tsbss.sobi(x).W, atol=1e-5)
    assert_allclose(tsbss.gsobi(x, weight=0).W, tsbss.vsobi(x, lags=3).W, atol=1e-5)
    assert_allclose(
        tsbss.gsobi(x, weight=1).ascov().se_unmixing, tsbss.sobi(x).ascov().se_unmixing, rtol=1e-4
    )


@pytest.mark.parametrize(
    "estimator",
    [partial(tsbss.gsobi, weight=0.5), partial(tsbss.vsobi, **LOGCOSH), tsbss.fixna, tsbss.fixna2],
)
def test_standard_errors_agree_with_monte_carlo(estimator):
    skewed = GARCH(0.3, 0.4, innovations=IID("beta", a=1, b=2))
    sources = [ARMA(0.7, innovations=skewed), GARCH(0.4, 0.3, innovations="uniform"), ARMA(-0.3)]
    fits = [estimator(mixture(sources, 6000, mixing=MIXING, rng=s).x, lags=3) for s in range(300)]
    spread = np.std([naive.aligned_unmixing(fit, MIXING) for fit in fits], axis=0)
    errors = [fit.ascov().se_unmixing[naive.aligned(fit, MIXING)[0]] for fit in fits[:60]]
    assert_allclose(np.sqrt(np.mean(np.square(errors), axis=0)), spread, rtol=0.2)


@pytest.mark.parametrize("estimator", [tsbss.gsobi, tsbss.vsobi, tsbss.fixna, tsbss.doc])
def test_noise_is_reported_as_not_identifiable(estimator):
    fit = estimator(mixture([GARCH(0.3, 0.6)] * 2 + [IID()] * 3, 8000, rng=1).x)
    assert fit.converged
    assert "* S3, S4 and S5 cannot be told apart" in str(fit.summary())
    assert "dimension" not in str(fit.summary())
    with pytest.raises(ValueError, match="sobi instead"):
        fit.dimension_test(1)


def test_the_automatic_weight_follows_the_sources():
    gaussian = tsbss.gsobi(
        mixture([ARMA(0.6), ARMA(0.3), IID(), IID()], 8000, rng=1).x, weight="auto"
    )
    volatile = tsbss.gsobi(mixture(CLUSTERED, 8000, rng=1).x, weight="auto")
    assert volatile.details["weight"] < 0.9 < gaussian.details["weight"]
    table = volatile.details["candidates"]
    assert table["limiting_md2"].idxmin() == volatile.details["weight"]
    assert table["limiting_md2"].min() == pytest.approx(volatile.ascov().limiting_md2, rel=0.1)


@pytest.mark.parametrize("estimator", [tsbss.esobi, partial(tsbss.asobi, power="auto")])
@pytest.mark.parametrize("n", [300, 10_000])
def test_automatic_choices_beat_plain_sobi_on_similar_sources(estimator, n):
    samples = [mixture([ARMA(0.6), ARMA(0.4), ARMA(0.2)], n, rng=seed) for seed in range(60)]
    chosen, plain = (
        np.mean([m(s.x).md_index(s.mixing) for s in samples]) for m in (estimator, tsbss.sobi)
    )
    assert chosen < 0.93 * plain


def test_esobi_finds_a_distant_lag_and_is_sobi_there():
    sample = mixture(
        [ARMA([0] * 17 + [0.6]), ARMA([0] * 17 + [-0.4]), ARMA(0.5), IID(), IID()], 8000, rng=1
    )
    fit = tsbss.esobi(sample.x, n_components=3)
    assert 18 in fit.details["lags"]
    assert (
        fit.md_index(sample.mixing)
        < 0.1
        < tsbss.sobi(sample.x, n_components=3).md_index(sample.mixing)
    )
    assert_allclose(fit.W, tsbss.sobi(sample.x, lags=fit.details["lags"]).W[:3])
    assert len(fit.details["candidates"]) == 12
    assert fit.ladle(20, rng=1, block_length=200).q == 3


@pytest.mark.parametrize(
    ("estimator", "option"),
    [
        (tsbss.gsobi, {"weight": 1.1}),
        (tsbss.gsobi, {"weight": "best"}),
        (tsbss.gsobi, {"squared_lags": 0}),
        (tsbss.vsobi, {"contrast": "pow"}),
        (tsbss.doc, {"threshold": 0}),
        (tsbss.asobi, {"power": 1}),
        (tsbss.esobi, {"lag_sets": []}),
        (tsbss.esobi, {"lag_sets": [[1, 1]]}),
    ],
)
def test_bad_options_are_named(estimator, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        estimator(mixture(CLUSTERED, 100, rng=1).x, **option)


def test_gsobi_finds_both_heartbeats(recording):
    sources = tsbss.gsobi(recording("foetal_ecg")).sources.to_numpy()
    regular = set()
    for z in sources.T:
        beats = find_peaks(z * np.sign(np.mean(z**3)), height=2.5, distance=60)[0]
        if len(beats) > 5 and np.diff(beats).std() < 0.08 * np.diff(beats).mean():
            regular.add(len(beats))  # in ten seconds
    assert regular & {13, 14}
    assert regular & {21, 22, 23}
