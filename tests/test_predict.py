import numpy as np
import pytest
from people_cases import TYPICAL, study
from scipy import stats
from two_step_cases import DECIDING, LEARNING, TABLE_1, choice_table, plain_learner, with_gaze

import gazedrift as gd
from gazedrift import two_step

MODEL = gd.ADDM()


def guess_density(time):
    return stats.lognorm(1.5, scale=1500).pdf(time) / 2


def test_lapses_follow_bayes_rule_and_logliks_add_up():
    fit = gd.fit(MODEL, study(lapse=0.1))
    table = gd.predict(fit, repeats=5, seed=1)
    assert table["loglik"].sum() == pytest.approx(fit.loglik)
    guess = fit.params["lapse"] * guess_density(fit.data.arrays.decision_time)
    assert np.allclose(table["lapse_probability"], guess / np.exp(table["loglik"]))
    # At the likelihood's peak, the mixture's weight is the mean responsibility.
    assert table["lapse_probability"].mean() == pytest.approx(fit.params["lapse"], rel=1e-3)


def test_choices_and_times_match_the_closed_form_without_gaze_bias():
    data = study(1, 40, theta=1)
    fit = gd.fit(MODEL, data, fix=TYPICAL | {"theta": 1})
    table = gd.predict(fit, repeats=2000, seed=1)
    drift = TYPICAL["d"] * (data.trials["value_x"] - data.trials["value_y"]) + 1e-12
    lead = drift / TYPICAL["sigma"] ** 2
    assert np.allclose(table["p_x"], 1 / (1 + np.exp(-2 * lead)), atol=0.04)
    assert np.allclose(table["mean_rt"], 300 + np.tanh(lead) / drift, rtol=0.06)


def test_two_options_predict_three_and_a_seed_repeats():
    fit, three = gd.fit(MODEL, study(), by="subject"), study(7, 10, options=3)
    table = gd.predict(fit, three, repeats=20)
    assert np.allclose(table[["p_x", "p_y", "p_z"]].sum(axis=1), 1)
    assert np.allclose(table["loglik"], gd.loglik(MODEL, three, fit.params_for(three)))
    assert table.equals(gd.predict(fit, three, repeats=20, seed=table.attrs["seed"]))


def test_trials_that_the_model_cannot_use_have_no_loglik():
    fit = gd.fit(gd.ADDM(motor=400), study(), fix=TYPICAL)
    assert not fit.counted.all()
    assert np.array_equal(gd.predict(fit, repeats=2)["lapse_probability"].notna(), fit.counted)


def test_a_learners_probabilities_match_a_plain_loop():
    steps = two_step.read(choice_table())
    table = gd.predict(gd.fit(two_step.Hybrid(), steps, fix=TABLE_1))
    chosen = [
        np.where(steps.trials[f"choice{n}"] == 1, table[f"p_choice{n}_1"], table[f"p_choice{n}_2"])
        for n in (1, 2)
    ]
    assert np.allclose(np.log(chosen).sum(axis=0), plain_learner(steps.trials, TABLE_1)["loglik"])
    assert "lapse_probability" not in table


def test_either_stage_of_the_joint_model_may_be_the_lapse():
    steps = with_gaze(2, 60, no_gaze=0.5)
    fit = gd.fit(two_step.HybridADDM(), steps, fix=LEARNING | DECIDING | {"lapse": 0.2})
    table, neither = gd.predict(fit), 1
    for n in (1, 2):
        first = table[f"p_choice{n}_1"]
        neither *= 1 - 0.1 / np.where(steps.trials[f"choice{n}"] == 1, first, 1 - first)
    unseen = steps.looks(1).decision_time + steps.looks(2).decision_time == 0
    assert unseen.sum() > 10
    assert np.allclose(table["lapse_probability"][unseen], 1 - neither[unseen])


def test_a_posterior_predicts_at_its_means():
    post = gd.sample(MODEL, study(), prior_only=True, draws=50, seed=1)
    table = gd.predict(post, repeats=2)
    assert np.allclose(table["loglik"], gd.loglik(MODEL, post.data, post.params))


def test_reliability_is_the_corrected_correlation_of_the_halves():
    data = study(12, 100, theta_sd=0.5)
    fit = gd.fit(MODEL, data, by="subject", fix={"lapse": 0})
    table = gd.reliability(fit).set_index("parameter")
    halves = [fit.refit(data.select(data.trials["trial"] % 2 == half)).table for half in (0, 1)]
    found = stats.pearsonr(*(x.loc[x["parameter"] == "theta", "estimate"] for x in halves))
    expected = [2 * r / (1 + r) for r in (found.statistic, *found.confidence_interval())]
    assert list(table.loc["theta", ["reliability", "low", "high"]]) == pytest.approx(expected)
    assert table.loc["theta", "low"] > 0.5 > table.loc["sigma", "low"]
    assert list(table["people"]) == [12] * 3


def test_reliability_splits_within_alternating_conditions_and_serves_learners():
    fit = gd.fit(MODEL, study(), by="subject", formulas="theta ~ condition", fix={"lapse": 0})
    table = gd.reliability(fit)
    assert list(table["condition"].dropna()) == ["a", "b"]
    assert (table["people"] == 6).all()
    fit = gd.fit(two_step.Hybrid(), two_step.read(choice_table(5)), by="subject")
    assert list(gd.reliability(fit)["parameter"]) == ["alpha", "beta", "lam", "p", "w"]


def test_bad_input():
    fit = gd.fit(MODEL, study(3), fix=TYPICAL)
    for call, message in [
        (lambda: gd.predict(fit.data), "what fit or sample returns"),
        (lambda: gd.predict(fit, fit.data.trials), "must be Data"),
        (lambda: gd.predict(fit, repeats=0), "repeats"),
        (lambda: gd.reliability(fit), "by='subject'"),
        (lambda: gd.reliability(fit.refit(by="subject")), "at least 4 people"),
    ]:
        with pytest.raises(gd.InputError, match=message):
            call()
