import numpy as np
import pytest
from cases import PAPER, Case, as_data, params_of, random_cases
from scipy.integrate import simpson
from triangle_images import images_log_density

import gazedrift as gd


def on_triangle(data, params):
    """Each trial's log density, and its derivatives."""
    model = gd.ADDM(stopping="best_vs_average")
    return gd.loglik(model, data, params), gd.score(model, data, params)


def loglik(cases, fineness=1.0):
    model = gd.ADDM(stopping="best_vs_average", resolution=fineness)
    return gd.loglik(model, as_data(cases), params_of(cases))


def errors(cases, fineness=1.0, nodes=24):
    return np.abs(loglik(cases, fineness) - [images_log_density(case, nodes) for case in cases])


def test_one_fixation_matches_the_images():
    cases = [
        Case((8, 3, 6), (2,), (duration,), choice, sigma=sigma)
        for duration in (1, 18, 60, 150, 400, 1500, 6000)
        for choice, sigma in enumerate((0.012, 0.02, 0.03))
    ]
    found = errors(cases)
    assert np.median(found) < 0.001
    assert found.max() < 0.005


def test_switches_match_quadrature_over_images():
    cases = [
        Case((8, 3, 6), (0, 1), (400, 700), 1),
        Case((2, 9, 5), (1, 2), (900, 150), 0, d=4e-4),
        Case((7, 7, 1), (2, 0, 1), (300, 500, 250), 0),
        Case((1, 10, 4), (0, 1, 2), (500, 350, 600), 2, sigma=0.015),
    ]
    assert errors(cases).max() < 0.005
    assert errors(cases, fineness=2).max() < 5e-4


def test_very_short_last_fixations():
    cases = [
        Case((8, 3, 6), (0, 1), (700, last), choice)
        for last in (0.1, 0.3, 2, 10, 40)
        for choice in (0, 1)
    ]
    assert errors(cases, nodes=150).max() < 0.01


def test_a_very_long_trial_decays_as_the_lowest_mode():
    """The triangle's lowest eigenvalue is pi² / 3, and drift adds its squared speed."""
    case = Case((8, 3, 6), (0,), (10_000,), 1)
    drift = case.d * np.array([8, 3 * case.theta, 6 * case.theta])
    rate = np.pi**2 / 6 * case.sigma**2 + 3 * drift.var() / case.sigma**2
    expected = images_log_density(case) - 80_000 * rate
    assert loglik([case._replace(durations=(90_000,))])[0] == pytest.approx(expected, abs=0.005)


def test_error_falls_as_the_fourth_power_of_the_spacing():
    cases = [Case((8, 3, 6), (0, 1), (first, 600), 1) for first in (300, 700, 1500)]
    coarse, middle, fine = (errors(cases, fineness, nodes=40).mean() for fineness in (1, 2, 4))
    assert middle < coarse / 10
    assert fine < middle / 10


def test_densities_integrate_to_one_and_match_the_simulator():
    """Gaze goes to each option in turn for 400 ms."""
    values, edges = (6, 4, 7), np.array([0, 400, 800, 1200, 2000, 3200, 12_000])

    def until(time, choice):
        durations = np.diff([*np.arange(0, time, 400), time])
        return Case(values, tuple(np.arange(len(durations)) % 3), tuple(durations), choice)

    # A switch bends the density like a square root, which squaring the time undoes.
    unit = np.linspace(0, 1, 13)
    times = np.maximum(np.arange(0, 12_000, 400)[:, None] + 400 * unit**2, 1)
    density = np.exp(loglik([until(time, choice) for choice in range(3) for time in times.flat]))
    shares = simpson(density.reshape(3, *times.shape) * 800 * unit, x=unit)
    assert shares.sum() == pytest.approx(1, abs=0.002)

    model, data = gd.ADDM(stopping="best_vs_average"), as_data([until(20_000, 0)])
    simulated = gd.simulate(model, data, PAPER, repeats=40_000, seed=1, gaze="observed").arrays
    counts = np.histogram2d(simulated.choice, simulated.decision_time, [range(4), edges])[0]
    expected = 40_000 * np.add.reduceat(shares, edges[:-1] // 400, axis=1)
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize("name", ["d", "sigma"])
def test_gradient_matches_differences(name):
    cases = random_cases(40, 3, seed=1)
    data, params = as_data(cases), params_of(cases)
    up, down = (
        on_triangle(data, params | {name: params[name] * (1 + h)})[0] for h in (1e-7, -1e-7)
    )
    slope = on_triangle(data, params)[1][name] * params[name]
    assert slope.to_numpy() == pytest.approx((up - down) / 2e-7, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("place", range(4))
def test_a_fixation_of_almost_no_length_changes_nothing(place):
    gaze, durations = [0, 1, 0], [300, 500, 400]
    plain = Case((8, 3, 6), tuple(gaze), tuple(durations), 1)
    gaze.insert(place, 2)
    durations.insert(place, 1e-13)
    before, after = loglik([plain, plain._replace(gaze=gaze, durations=durations)])
    assert after == pytest.approx(before, abs=0.003)


@pytest.mark.parametrize("wrong", [{"d": 0.2}, {"sigma": 1e-4}, {"sigma": 500}, {"d": 1e25}])
def test_trials_beyond_the_limits_are_refused(wrong):
    with pytest.raises(gd.LimitError):
        loglik([Case((8, 3, 6), (0, 1), (400, 700), 1, **wrong)])


def test_every_real_trial_is_finite(data2011):
    result, slopes = on_triangle(data2011, PAPER)
    assert np.isfinite([result, *slopes.to_numpy().T]).all()
