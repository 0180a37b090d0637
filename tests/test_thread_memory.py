"""More threads must not take a job past the memory that its limit counted."""

import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tsbss._numerics import fourth_moments, moments, threads

ROWS = np.random.default_rng(1).standard_normal((24, 400))
WIDE = np.random.default_rng(2).standard_normal((150, 20_000)).T


def peak_and_value(job, n_threads):
    with threadpool_limits(n_threads, "blas"):
        tracemalloc.start()
        try:
            value = job()
            return tracemalloc.get_traced_memory()[1], value
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    "job",
    [
        lambda: fourth_moments.squared_covariances(ROWS, np.array([0, 400]), np.arange(1, 13)),
        lambda: moments.pair_sums(WIDE, np.array([0, 20_000]), np.arange(4)),
    ],
    ids=["fourth moments", "autocovariances"],
)
def test_large_tasks_get_fewer_threads(job, monkeypatch):
    job()
    alone, expected = peak_and_value(job, 1)
    assert peak_and_value(job, 8)[0] > 1.2 * alone  # the control: threads do cost memory
    monkeypatch.setattr(threads, "_FLOATS_IN_PROGRESS", 100_000)
    peak, value = peak_and_value(job, 8)
    assert peak < 1.1 * alone
    np.testing.assert_array_equal(value, expected)
