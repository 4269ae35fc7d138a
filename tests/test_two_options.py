import numpy as np
import pytest
from cases import PAPER, Case, hard_cases, loglik, reference
from hypothesis import given
from hypothesis import strategies as st
from slow_methods import two_option_log_density

import gazedrift as gd


def test_reference_cases():
    cases, expected = reference("two_options")
    assert np.abs(loglik(cases) - expected).max() < 1e-8


def test_random_hard_cases():
    cases = hard_cases(40, seed=1)
    expected = [two_option_log_density(case) for case in cases]
    assert np.abs(loglik(cases) - expected).max() < 1e-7


def test_a_near_bound_gives_the_inverse_gaussian():
    case = Case((8, 2), (0,), (40,), 0, bias=0.7)
    drift, gap, variance = 2e-4 * (8 - 0.3 * 2), 0.3, 0.02**2 * 40
    density = gap / 40 / np.sqrt(2 * np.pi * variance)
    assert loglik([case])[0] == pytest.approx(
        np.log(density) - (gap - drift * 40) ** 2 / (2 * variance), abs=1e-9
    )


@pytest.mark.parametrize("tiny", [1e-5, 1e-3, 0.1, 2])
@pytest.mark.parametrize("where", [0, 1, 2])
def test_a_tiny_fixation_without_gaze_bias_only_adds_time(tiny, where):
    durations = [400, 700]
    durations.insert(where, tiny)
    split = Case((7, 3), (0, 1, 0), tuple(durations), 1, theta=1)
    first, second = loglik([split, split._replace(gaze=(0,), durations=(1100 + tiny,))])
    assert first == pytest.approx(second, abs=1e-7)


def test_hundreds_of_fixations():
    case = Case((9, 8), (0, 1) * 150, (300,) * 300, 0, d=4e-4)
    assert loglik([case])[0] == pytest.approx(two_option_log_density(case, nodes=80), abs=1e-6)


def log_uniform(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


@given(
    durations=st.lists(log_uniform(0.01, 1e5), min_size=1, max_size=6),
    d=log_uniform(1e-7, 0.02),
    sigma=log_uniform(0.002, 2),
    theta=st.floats(-3, 3),
    bias=st.floats(-0.999, 0.999),
)
def test_extreme_input_is_finite_and_symmetric(durations, d, sigma, theta, bias):
    gaze = np.arange(len(durations)) % 2
    case = Case((9, 4), tuple(gaze), tuple(durations), 0, d, sigma, theta, bias)
    mirrored = case._replace(values=(4, 9), gaze=tuple(1 - gaze), choice=1, bias=-bias)
    first, second = loglik([case, mirrored])
    assert np.isfinite(first)
    assert first == pytest.approx(second, rel=1e-12)


def test_2010_data_at_the_papers_values(data2010):
    assert gd.loglik(gd.ADDM(), data2010, PAPER).sum() == pytest.approx(-33292.79612, abs=1e-5)
