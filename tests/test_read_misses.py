"""Trials with no response, in the ways that labs code them. All studies are simulated."""

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd

TRUTH = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
DEADLINE = "response_deadline"


def study(deadline, seed=1, people=20, trials=150):
    """The table of a study, with its true deadlines. `deadline` is a function of the design."""
    rng, count = np.random.default_rng(seed), people * trials
    design = pd.DataFrame(
        {
            "subject": np.repeat(np.arange(1, people + 1), trials),
            "pressure": rng.choice(["high", "low"], count),
            "value_left": rng.integers(0, 11, count),
            "value_right": rng.integers(0, 11, count),
        }
    )
    design[DEADLINE] = deadline(design)
    gaze = gd.gaze.Stated(duration=[300, 500, 700, 900])
    data = gd.simulate(gd.ADDM(), design, TRUTH, seed=seed, gaze=gaze, non_decision=300)
    return data.to_table()[[*design, "trial", "rt", "choice", "gaze", "duration"]]


def coded(table, rt):
    """Without the deadlines, and with this as the rt of each missed trial."""
    return table.drop(columns=DEADLINE).assign(rt=table["rt"].where(table["choice"].notna(), rt))


def jitter(table, most):
    trial = table.groupby(["subject", "trial"]).ngroup()
    return np.random.default_rng(0).uniform(0, most, len(table))[trial]


def assert_censored(data, table):
    right = gd.read(table)
    assert data.excluded.empty
    assert gd.loglik(gd.ADDM(), data, TRUTH) == pytest.approx(gd.loglik(gd.ADDM(), right, TRUTH))
    missed = right.trials["choice"].isna()
    assert np.abs(data.trials[DEADLINE] - right.trials[DEADLINE])[missed].max() < 20


@pytest.fixture(scope="module")
def table():
    return study(lambda design: 1900)


def test_d_comes_back_when_a_third_of_trials_are_missed(table):
    data = gd.read(coded(table, 1900 + jitter(table, 17)))
    assert data.trials["choice"].isna().mean() > 0.3
    assert_censored(data, table)
    fit = gd.fit(gd.ADDM(), data, fix={"lapse": 0})
    assert fit.params["d"] == pytest.approx(TRUTH["d"], rel=0.1)


@pytest.mark.parametrize("rt", [np.nan, 0, -1, -999, 999, 9999, 5000, 1])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_code_for_a_miss_is_neither_a_deadline_nor_an_early_end(table, rt, unit):
    given = coded(table.assign(rt=table["rt"] / unit, duration=table["duration"] / unit), rt)
    with pytest.raises(gd.InputError, match=r"no response.*deadline=3000.*none"):
        gd.read(given)
    assert_censored(gd.read(given, deadline=1900), table)
    assert_censored(gd.read(given.assign(Deadline=1900 / unit)), table)


@pytest.mark.parametrize("said", ["none", np.inf, False])
def test_one_can_say_that_there_was_no_deadline(table, said):
    data = gd.read(coded(table, 1900), deadline=said)
    assert DEADLINE not in data.trials
    assert set(data.excluded["reason"]) == {"no response"}


def test_gaze_that_ends_with_the_slowest_responses_shows_the_deadline(table):
    before = table.groupby(["subject", "trial"])["duration"].cumsum() - table["duration"]
    timed = table.assign(onset=300 + before)
    assert_censored(gd.read(coded(timed, np.nan)), timed)
    last = ~table.duplicated(["subject", "trial"], keep="last")
    with pytest.raises(gd.InputError, match="no response"):  # it ran on through the feedback
        gd.read(coded(timed.assign(duration=table["duration"] + 1000 * last), np.nan))


@pytest.mark.parametrize(
    "deadline",
    [
        lambda design: np.where(design["pressure"] == "high", 1500, 4000),
        lambda design: np.where(design["pressure"] == "high", 1500, np.nan),
        lambda design: 1500 + 130 * design["subject"],
        lambda design: (1500 + 130 * design["subject"]) * (1 + (design["pressure"] == "low") / 2),
    ],
)
def test_deadlines_may_differ_by_condition_or_person(deadline):
    table = study(deadline, people=8, trials=100)
    given = coded(table, table[DEADLINE] + jitter(table, 17))
    assert_censored(gd.read(given), table)
    assert_censored(gd.read([own for _, own in given.groupby("subject")]), table)


def test_a_column_deadline_that_numbers_conditions_is_not_taken_for_seconds():
    table = study(lambda d: np.where(d["pressure"] == "high", 900, 1200), people=8)
    for levels in ((1, 2), (0, 1), ("short", "long")):
        condition = np.where(table["pressure"] == "high", *levels)
        assert_censored(gd.read(coded(table, table[DEADLINE]).assign(deadline=condition)), table)


def test_wrong_keys_are_no_deadline():
    table = study(lambda design: np.nan, people=8).drop(columns=DEADLINE)

    def spoilt(which):
        return table.assign(choice=table["choice"].mask(which))

    assert len(gd.read(spoilt(table["trial"] % 30 == 0)).excluded) == 40
    with pytest.raises(gd.InputError, match="120 of 1,200 trials"):
        gd.read(spoilt(table["trial"] % 10 == 0))
    with pytest.raises(gd.InputError, match="50 of subject 3's 150 trials"):
        gd.read(spoilt((table["subject"] == 3) & (table["trial"] % 3 == 0)))


@pytest.mark.parametrize(("columns", "stated"), [({"deadline": 2.0}, None), ({}, 2000)])
def test_in_onset_arrays_a_missed_trial_lasts_until_its_deadline(columns, stated):
    own = {"rt": [1.2, -999], "response": 1, "r1": 3, "r2": 1, "flag": 0, "d": 2}
    data = gd.read(pd.DataFrame(own | columns | {"sacc_array": "[0, 0.5]"}), deadline=stated)
    assert data.fixations["duration"].tolist() == [500, 700, 500, 1500]


@pytest.mark.parametrize("rt", [np.nan, -1, 999, 2.4])
def test_a_missed_trial_keeps_its_gaze_shares(rt):
    own = {"subject": 1, "trial": [1, 2, 3], "rt": [1.2, 1.3, rt], "choice": [0, 1, None]}
    shown = {"item_value_0": 3, "item_value_1": 1, "gaze_0": 0.25, "gaze_1": 0.75}
    data = gd.read(pd.DataFrame(own | shown), deadline=2000)
    assert data.fixations["duration"].tolist()[-2:] == [500, 1500]


def test_choices_that_a_program_filled_in_are_refused(table):
    def filled(rt):
        return coded(table, rt).assign(choice=table["choice"].fillna("left"))

    for rt in (0, np.nan):
        with pytest.raises(gd.InputError, match="choices have no rt"):
            gd.read(filled(rt))
    with pytest.raises(gd.InputError, match=r"filled them in.*deadline=18[789]\d"):
        gd.read(filled(1900))
    assert gd.read(filled(1900), deadline=1899).trials["choice"].isna().mean() > 0.3
    assert gd.read(coded(table, np.nan).dropna(subset="choice")).excluded.empty
