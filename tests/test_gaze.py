import numpy as np
import pandas as pd
import pytest
from cases import PAPER, Case, as_data
from scipy import stats
from test_simulate import random_design

import gazedrift as gd
from gazedrift.gaze.durations import LEVELS, quantiles

MODEL = gd.ADDM()


def test_kaplan_meier_agrees_with_scipy():
    rng = np.random.default_rng(1)
    duration, completed = rng.gamma(3, 150, 300).round(-1) + 10, rng.random(300) < 0.7
    completed[duration == duration.max()] = True
    censored = stats.CensoredData.right_censored(duration, ~completed)
    curve, table = stats.ecdf(censored).cdf, quantiles(duration, completed)
    assert (curve.evaluate(table) >= LEVELS).all()
    assert (curve.evaluate(table - 1) < LEVELS).all()


def test_a_curve_that_ends_above_zero_gets_a_tail():
    duration = np.random.default_rng(2).exponential(500, 20_000)
    table = quantiles(np.minimum(duration, 600), duration < 600)
    assert table == pytest.approx(stats.expon(scale=500).ppf(LEVELS), rel=0.05, abs=3)


def test_the_correction_recovers_the_true_number_of_fixations():
    truth = gd.gaze.Stated(duration=stats.lognorm(0.9, scale=450))
    data = gd.simulate(MODEL, random_design(8000, 3), PAPER, seed=3, gaze=truth)
    counts = {
        name: len(gd.simulate(MODEL, data, PAPER, 5, seed=3, gaze=name).fixations) / 5
        for name in ("corrected", "paper")
    }
    assert counts["corrected"] == pytest.approx(len(data.fixations), rel=0.02)
    assert counts["paper"] > 1.1 * len(data.fixations)


def test_the_correction_at_least_halves_the_excess_on_the_2011_data(data2011):
    def excess(gaze):
        return len(gd.simulate(MODEL, data2011, PAPER, 20, 1, gaze=gaze).fixations) / 20 - 12757

    assert 0 < excess("corrected") < excess("paper") / 2


def test_the_papers_process_has_its_stated_transitions(data2011):
    simulated = gd.simulate(MODEL, data2011, PAPER, 30, seed=1, gaze="paper").fixations
    looks = simulated.assign(n=simulated.groupby(["subject", "trial"]).cumcount()).query("n < 3")
    first, second, third = (
        looks.pivot(index=["subject", "trial"], columns="n", values="gaze").to_numpy().T
    )
    assert [np.mean(first == side) for side in ("left", "center")] == pytest.approx(
        [0.37, 0.46], abs=0.01
    )
    assert np.mean(second[(first == "left") & pd.notna(second)] == "center") == pytest.approx(
        0.29, abs=0.015
    )
    assert 0.81 < np.mean((third != first)[pd.notna(third)]) < 0.90


def habits(values, order, durations, count=200):
    """Everyone looks in the given order of ranks, after one look at each option."""
    rng, cases = np.random.default_rng(4), []
    for _ in range(count):
        shuffled = rng.permutation(values)
        opening = list(np.argsort(shuffled))
        gaze = opening + [opening[::-1][rank] for rank in order]
        cases.append(Case(tuple(shuffled), gaze, [durations(shuffled[g]) for g in gaze], 0))
    return as_data(cases, people=2)


def test_late_gaze_follows_rank_and_durations_follow_value():
    data = habits([1, 5, 9], [1, 0, 1, 0, 1, 0], lambda value: 100 + 20 * value)
    simulated = gd.simulate(MODEL, data, PAPER | {"d": 0, "sigma": 0.01}, 5, seed=4).arrays
    owner = np.repeat(np.arange(1000), np.diff(simulated.first))
    number, value = (
        np.arange(len(owner)) - simulated.first[owner],
        simulated.values[owner, simulated.gaze],
    )
    assert np.mean(value[number > 6] == 1) < 0.02
    complete = (number > 2) & (value > 1) & (number + 1 < np.diff(simulated.first)[owner])
    assert np.array_equal(simulated.duration[complete], 100 + 20 * value[complete])


def test_with_many_options_unseen_ones_keep_their_pull():
    data = habits(range(8), [1, 0], lambda value: 200)
    trials = gd.simulate(MODEL, data, PAPER | {"d": 0, "sigma": 0.005}, 3, seed=5).arrays
    assert np.mean([len(set(trials.gaze[at : at + 8])) for at in trials.first[:-1]]) > 7.8


def test_people_get_their_own_durations_unless_they_have_too_few():
    cases = [
        Case((1, 2), (0, 1, 0, 1), (length,) * 4, 0) for length in [200] * 40 + [600] * 40 + [900]
    ]
    data = as_data(cases)
    for table in (data.trials, data.fixations):
        table["subject"] = table["trial"] // 40
    looks = gd.simulate(
        MODEL, data, PAPER, 30, seed=6, gaze=gd.gaze.Empirical(by="subject")
    ).fixations
    complete = looks[looks.duplicated(["subject", "trial"], keep="last")]
    first, second, third = complete.groupby("subject")["duration"].agg(set)
    assert (first, second) == ({200}, {600})
    assert {200, 600} <= third


def test_stated_processes():
    trials = random_design(3000, 4).assign(value_c=np.nan)
    gaze = gd.gaze.Stated(duration=[100, 300], first={"a": 0.8, "b": 0.2}, order="alternating")
    simulated = gd.simulate(MODEL, trials, PAPER, seed=7, gaze=gaze).arrays
    assert np.mean(simulated.gaze[simulated.first[:-1]] == 0) == pytest.approx(0.8, abs=0.03)
    within = np.delete(np.arange(len(simulated.gaze)), simulated.first[1:] - 1)
    assert set(zip(simulated.gaze[within], simulated.gaze[within + 1], strict=True)) == {
        (0, 1),
        (1, 3),
        (3, 0),
    }
    assert simulated.duration[within].mean() == pytest.approx(200, rel=0.05)


def test_observed_gaze_is_replayed_and_then_held():
    data = as_data([Case((1, 2), (1, 0), (30, 40), 0)])
    looks = gd.simulate(MODEL, data, PAPER, 50, seed=8, gaze="observed").fixations
    assert list(looks["gaze"]) == ["b", "a"] * 50
    assert set(looks["duration"][::2]) == {30}


@pytest.mark.parametrize("gaze", ["corrected", "random"])
def test_options_that_are_seldom_offered_are_not_looked_at_less(gaze):
    trials = random_design(8000, 4).astype(float)
    trials.loc[::2, ["value_c", "value_d"]] = np.nan
    data = gd.simulate(MODEL, trials, PAPER, seed=9, gaze=gd.gaze.Stated())
    again = gd.simulate(MODEL, data, PAPER, 5, seed=9, gaze=gaze)
    four = again.select(again.trials["value_d"].notna()).arrays
    for looks in (four.gaze[four.first[:-1]], four.gaze):
        assert np.bincount(looks) / len(looks) == pytest.approx(0.25, abs=0.02)
