import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from r_reference import R_VALUES

import tsbss

MEASURES = ["md_index", "amari_error", "comon_gap"]


@pytest.mark.parametrize("name", MEASURES)
def test_agrees_with_r(name):
    case = R_VALUES["metrics"]
    assert getattr(tsbss, name)(case["unmixing"], case["mixing"]) == pytest.approx(case[name], 1e-5)


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 5))
def test_md_index_is_the_best_of_all_matches(seed, p, k):
    unmixing, mixing = np.random.default_rng(seed).standard_normal((2, p, p))
    found = tsbss.md_index(unmixing[:k], mixing)
    assert found == pytest.approx(naive.md_index(unmixing[:k], mixing))
    assert 0 <= found <= 1


@pytest.mark.parametrize("name", MEASURES)
@given(seed=st.integers(0, 10**6), p=st.integers(2, 6))
def test_order_sign_and_scale_are_free(name, seed, p):
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((p, p))
    unmixing = rng.permutation(np.linalg.inv(mixing)) * rng.choice([-3, 0.5, 2], (p, 1))
    assert getattr(tsbss, name)(unmixing, mixing) < 1e-9


def test_md_index_is_precise_near_zero():
    assert tsbss.md_index([[1, 1e-12], [0, 1]], np.eye(2)) == pytest.approx(1e-12, abs=0)


def test_sir_is_the_power_ratio_in_decibels():
    truth, error = np.random.default_rng(1).standard_normal((2, 50_000, 3))
    assert tsbss.sir(-5 * (truth + 0.1 * error)[:, ::-1] + 2, truth) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("unmixing", "message"),
    [
        (np.eye(3), "k x m.*shapes"),
        (np.zeros((2, 2)), "zeros"),
        ([[np.nan, 1], [0, 1]], "finite; got nan"),
    ],
)
@pytest.mark.parametrize("name", MEASURES)
def test_bad_matrices_are_refused(name, unmixing, message):
    with pytest.raises(ValueError, match=message):
        getattr(tsbss, name)(unmixing, np.eye(2))
