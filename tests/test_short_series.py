"""The sandwich and the tests of ties, where a series is short for its lags or its memory."""

from functools import partial

import numpy as np
import pytest

import tsbss
from tsbss.simulate import ARMA, mixture

SOURCES = [ARMA(ar=[0.8]), ARMA(ar=[0.5]), ARMA(ar=[-0.3])]


@pytest.mark.parametrize(
    "estimate",
    [tsbss.sobi, partial(tsbss.sobi, method="deflation"), partial(tsbss.asobi, power=1.5)],
    ids=["symmetric", "deflation", "power"],
)
def test_the_influence_of_a_segment_is_what_one_more_copy_of_it_does(estimate):
    segments = np.split(mixture(SOURCES, 600, rng=3).x, 20)
    fit = estimate(100 * segments)
    actual = np.array([estimate([*100 * segments, s]).unmixing @ fit.mixing for s in segments])
    actual -= actual.mean(axis=0)

    def misfit(influence):
        predicted = influence(fit._components.sources, fit._components.sources.edges)[:20]
        return np.linalg.norm(predicted - predicted.mean(axis=0) - actual) / np.linalg.norm(actual)

    assert misfit(fit._theory.block_influence) < misfit(fit._theory.limiting_influence) / 2


def test_tied_sources_that_a_method_leaves_correlated_are_not_called_distinct():
    def share_distinct(*poles):
        draws = (mixture([ARMA(ar=[a]) for a in poles], 1000, rng=i).x for i in range(100))
        return np.mean([tsbss.wasobi(x)._tie_pvalues[0, 1] < 0.05 for x in draws])

    assert share_distinct(0.95, 0.95) < 0.1
    assert share_distinct(0.95, 0.6) > 0.9


PERSISTENT, RHYTHM = ARMA(ar=[0.9]), ARMA(ar=[1.75, -0.96])


@pytest.mark.parametrize(
    ("estimate", "source", "n", "runs"),
    [
        (tsbss.sobi, PERSISTENT, 200, 600),
        (tsbss.pca, PERSISTENT, 200, 600),
        (tsbss.nss_sd, PERSISTENT, 250, 100),
        (tsbss.nss_jd, PERSISTENT, 250, 100),
        (tsbss.nss_td_jd, PERSISTENT, 250, 100),
        (partial(tsbss.nss_td_jd, method="robust"), ARMA(ar=[0.95]), 1000, 100),
        (tsbss.tfs, RHYTHM, 1000, 100),
    ],
)
def test_tied_persistent_sources_are_seldom_called_distinct(estimate, source, n, runs):
    draws = (mixture([source] * 2, n, mixing=np.eye(2), rng=i).x for i in range(runs))
    share = np.mean([estimate(x)._tie_pvalues[0, 1] < 0.05 for x in draws])
    assert share < 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)


def test_nor_are_the_tied_rows_of_a_persistent_matrix():
    def share_distinct(first, second):
        draws = (mixture([first] * 2 + [second] * 2, 200, rng=i).sources for i in range(150))
        summaries = (tsbss.tensor_sobi(z.reshape(-1, 2, 2)).summary() for z in draws)
        return np.mean(["In mode 1" not in str(summary) for summary in summaries])

    assert share_distinct(PERSISTENT, PERSISTENT) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 150)
    assert share_distinct(PERSISTENT, ARMA(ar=[0.2])) > 0.9
