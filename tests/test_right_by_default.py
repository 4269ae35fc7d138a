"""Estimates and summaries that must be right with no option given. All data are simulated."""

import pickle
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent_studies import gaze_groups, walked
from people_cases import study
from scipy import stats

import gazedrift as gd
from gazedrift.inference.comparison.ranking import ranked
from gazedrift.inference.over_people import summarised

PAPER = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}


def test_nobody_is_dropped_from_a_summary_for_a_large_estimate():
    # The second group's choices follow gaze and hardly value, so its bonus is large and vague.
    data = gaze_groups(1, people=12, trials=100, d=0.2, theta=-8)
    data.trials["half"] = np.where(data.trials["trial"] % 2, "x", "y")
    fit = gd.fit(gd.ADDM(attention="additive"), data, by="subject")
    own = fit.table.query("parameter == 'bonus'")
    vague = own["status"] == "undetermined"
    assert own["estimate"][vague].mean() > own["estimate"][~vague].mean()
    found = fit.over_people.set_index("parameter").loc["bonus"]
    assert (found["people"], found["undetermined"]) == (12, vague.sum())
    assert found["mean"] == pytest.approx(own["estimate"].mean())
    assert len(gd.figures.forest_plate(fit).table().query("parameter == 'bonus'")) == 12
    assert fit.refit(formulas="bonus ~ half").contrasts_over_people["people"].item() == 12


@given(st.lists(st.floats(-50, 50).filter(lambda x: abs(x) > 1e-3), min_size=6, unique=True))
def test_the_median_has_the_sign_tests_interval(values):
    table = pd.DataFrame({"key": 1, "estimate": values, "undetermined": False, "arbitrary": False})
    found = summarised(table, ["key"], tests=True).iloc[0]
    interval = stats.quantile_test(values).confidence_interval()
    assert (found["median_low"], found["median_high"]) == tuple(interval)
    above = sum(x > 0 for x in values)
    assert found["p_sign"] == pytest.approx(stats.binomtest(above, len(values)).pvalue)
    assert found["p"] == pytest.approx(stats.ttest_1samp(values, 0).pvalue)


def guessing(tempo):
    return walked(PAPER, np.arange(3000) % 20, np.random.default_rng(1), tempo, guesses=0.1)


@pytest.mark.parametrize(("model", "rate"), [(gd.ADDM(), "d"), (gd.GLAM(), "v")])
@pytest.mark.parametrize("tempo", [1 / 4, 16])
def test_a_quick_or_slow_task_gets_the_estimates_of_a_usual_one(model, rate, tempo):
    usual, fit = gd.fit(model, guessing(1)), gd.fit(model, guessing(tempo))
    assert (usual.model, fit.model.lapse_median) == (model, 1500 * tempo)
    assert fit.params[rate] * tempo == pytest.approx(usual.params[rate], rel=1e-3)
    assert fit.params["lapse"] == pytest.approx(usual.params["lapse"], abs=1e-3)
    assert f"median {1500 * tempo:g} ms" in " ".join(str(fit).split())


def test_a_fit_keeps_the_time_of_its_lapses(tmp_path):
    data, model = guessing(1 / 4), gd.ADDM()
    gd.fit(model, data).save(tmp_path / "fit.gazedrift")
    fit = gd.load(tmp_path / "fit.gazedrift")
    params = pickle.loads(pickle.dumps(fit.params))
    assert gd.loglik(model, data, params).sum() == pytest.approx(fit.loglik)
    with jax.enable_x64(True):
        assert jax.jit(gd.jax_loglik(model, data))(params).sum() == pytest.approx(fit.loglik)
    guesses = gd.simulate(model, guessing(1), params | {"lapse": 1}, seed=1)
    assert np.median(guesses.arrays.decision_time) == pytest.approx(375, rel=0.1)
    assert gd.fit(gd.ADDM(lapse_median=1500), data).model.lapse_median == 1500
    assert gd.compare(fit, gd.fit(model, data, fix={"theta": 1})).tests["test"][0] == "Rao-Scott"


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"d": 1, "sigma": 1, "theta": 1, "s": 0.8}, {"d": 1000, "sigma": 1000**0.5}),
        ({"d": 1, "sigma": 1, "alpha": 0.4, "v": 0.7}, {"d": 1000, "sigma": 1000**0.5}),
        ({"d": 1, "sigma": 1, "power": 0.8}, {"d": 1000, "sigma": 1000**0.5}),
        ({"d": 1, "v": 0.7}, {"d": 1000}),
        ({"w": 0.5, "v": 0.7}, {}),
        ({"v": 1, "s": 1, "gamma": 0.3}, {"v": 1000, "s": 1000**0.5}),
        ({"delay": 100, "weight_price": 2, "leak": 1}, {"delay": 0.1, "leak": 1000}),
    ],
)
def test_units_belong_to_the_models_parameter(params, expected):
    assert gd.convert_units(params, target="s") == pytest.approx(params | expected)


def test_a_name_that_does_not_tell_its_unit_needs_the_model():
    own = gd.ADDM(value=gd.rule(lambda value, v, rho: v * value**rho, v=(1, 0, 2), rho=(1, 0, 2)))
    for params in ({"v": 0.7}, {"d": 0, "rho": 0.8}):
        with pytest.raises(gd.InputError, match="model="):
            gd.convert_units(params, target="s")
        assert gd.convert_units(params, target="s", model=own) == params
    for params in ({"s": 0.8}, {"d": 1, "sigma": 1, "colapse": 1}):
        with pytest.raises(gd.InputError, match="model="):
            gd.convert_units(params, target="s")
    assert gd.convert_units({"v": 0.7}, target="s", model=gd.GLAM()) == {"v": 700}


def test_a_parameter_without_effect_is_not_counted():
    data, fix = study(4, 80), {"theta": 1}
    idle = gd.fit(gd.ADDM(value="referenced"), data, by="subject", fix=fix)
    assert list(idle.groups["parameters"]) == [3] * 4
    assert "Add such trials" not in idle.verdict
    idle.groups["parameters"] = 4  # as 0.4.0 saved it
    found = gd.compare(idle, gd.fit(gd.ADDM(), data, by="subject", fix=fix))
    assert np.ptp(found.table["aic"]) < 1e-3
    assert list(found.table["best_for"]) == [4, 4]
    assert "tie by AIC" in found.verdict


def test_a_rule_that_ignores_the_attributes_sum_is_named():
    data = study(2, 80)
    for name in ("p", "m"):
        data.trials[[f"{name}_x", f"{name}_y"]] = data.trials[["value_x", "value_y"]].to_numpy()
    data.fixations["attribute"] = np.resize(["p", "m"], len(data.fixations))

    def utility(p, m):
        return (p * m) ** 0.5

    fit = gd.fit(gd.ADDM(attributes=["p", "m"], value=gd.rule(utility)), data)
    assert fit.groups["parameters"].item() == 4
    assert "which utility does not take" in fit.verdict
    assert "Add such trials" not in fit.verdict


def test_models_within_the_monte_carlo_error_tie():
    def first(gain, p):
        table = pd.DataFrame({"model": ["small", "large"], "parameters": [4, 5]})
        table = table.assign(aic=[100, 102 - 2 * gain], loglik_error=[0, 2])
        tests = pd.DataFrame({"model": ["large"], "against": ["small"], "p": [p]})
        return ranked(table, "aic", tests)["model"][0]

    assert [first(3, 0.4), first(3, 0.01), first(12, 0.4)] == ["small", "large", "large"]


def test_noise_does_not_put_a_null_collapse_first():
    data = study(6, 100, options=3, seed=0)
    fits = {"plain": gd.fit(gd.ADDM(), data), "collapse": gd.fit(gd.ADDM(collapse=True), data)}
    found = gd.compare(fits)
    assert list(found.table["model"]) == ["plain", "collapse"]
    assert found.table["aic"].argmin() == 1
    assert "tie by AIC" in found.verdict


def test_a_limit_that_a_prior_sets_is_no_sign_of_anything():
    data = gd.simulate(gd.GLAM(), study(), {"v": 1e-3, "s": 0.01, "gamma": 1.5, "tau": 1}, seed=1)
    fit = gd.fit(gd.GLAM(), data, priors={"gamma": stats.uniform(-10, 11)})
    assert "gamma is at its upper limit" in fit.verdict
    assert "Gaze predicts choice" not in fit.verdict


def test_the_lca_converges_on_a_race():
    race = PAPER | {"baseline": 3e-4}
    data = gd.simulate(gd.ADDM(stopping="race"), study(10, 100), race, seed=2)
    data = data.select(data.trials["subject"].isin([2]))
    assert gd.fit(gd.ADDM(stopping="lca"), data, by="subject").converged


def test_a_delay_by_subject_raises_no_warning(data2010):
    with warnings.catch_warnings(action="error"):
        assert gd.fit(gd.ADDM(delay=True), data2010, by="subject").converged


@pytest.fixture(scope="module")
def framed():
    """In the second half of the trials, the fewest dots are to be chosen."""
    data = gaze_groups(1, people=8, trials=100)
    fewest = data.trials["trial"] % 100 >= 50
    data.trials["frame"] = np.where(fewest, "fewest", "most")
    for name in ("value_left", "value_right"):
        data.trials.loc[fewest, name] = 11 - data.trials[name]
    return data


def test_what_check_knows_leads_a_fit_and_its_report(framed, tmp_path, undrawn, caplog):
    data = framed.select("frame == 'fewest'")
    (sign,) = gd.check(data).signs["message"]
    fit = gd.fit(gd.ADDM(), data)
    assert "less is better" in sign
    assert fit.verdict.splitlines()[0].endswith(sign)
    assert str(fit).startswith("Settle this")
    assert "Add such trials" not in fit.verdict
    assert sign in caplog.text
    assert sign in gd.compare(fit, gd.fit(gd.GLAM(), data)).verdict
    page = gd.report(fit, tmp_path, repeats=2, seed=1).read_text()
    assert page.index("less is better") < page.index("Multiplicative gaze scales")


@pytest.mark.parametrize("how", [{"by": "frame"}, {"formulas": "theta ~ frame"}])
def test_a_reversal_in_one_condition_is_found(framed, how):
    assert "With frame = fewest" in gd.fit(gd.ADDM(), framed, **how).verdict.splitlines()[0]


def test_conditions_that_cancel_and_a_rule_that_keeps_the_order_are_called_out(framed):
    assert "less is better in some" in gd.fit(gd.ADDM(), framed).verdict.splitlines()[0]
    curved = gd.ADDM(value=gd.rule(lambda value, power: value**power, power=(1, 0.2, 2)))
    verdict = gd.fit(curved, framed.select("frame == 'fewest'")).verdict
    assert "less is better" in verdict.splitlines()[0]


def test_a_rule_that_turns_values_round_and_losses_raise_no_alarm(framed):
    turned = gd.ADDM(value=gd.rule(lambda value: 11 - value))
    assert gd.fit(turned, framed.select("frame == 'fewest'")).verdict.startswith("Converged.")
    losses = study(8, 100)
    losses.trials[["value_x", "value_y"]] *= -1
    losses = gd.simulate(gd.ADDM(), losses, PAPER, seed=1)
    assert gd.fit(gd.ADDM(), losses).verdict.startswith("Converged.")


def test_less_is_better_in_a_real_study(data_folder):
    folder = Path(data_folder) / "sepulveda2020"
    trials = pd.read_csv(folder / "DataPerceptualFramingNotebook.csv")
    trials = trials.assign(parcode=trials["Part"], trial=trials["TrialN"] + 39)
    looks = pd.read_csv(folder / "Fixation_PFA_Collapsed_AllConditions.csv")
    mapping = {
        "subject": "parcode", "rt": "ChoiceRT", "choice": "ChosenITM", "gaze": "fix_item",
        "duration": "fix_time", "value_left": "LValue", "value_right": "RValue",
        "choice_codes": {0: "left", 1: "right"}, "gaze_codes": {1: "left", 2: "right", "other": ""},
    }  # fmt: skip
    data = gd.read(looks.drop(columns=["rt", "block"]).merge(trials), mapping=mapping)
    verdict = gd.fit(gd.ADDM(), data, by="BlockCond").verdict.splitlines()
    assert "With BlockCond = LESS" in verdict[0]
    assert "less is better" in verdict[0]
    assert not any("MORE" in line for line in verdict)


@pytest.mark.parametrize("by", [None, "subject"])
def test_a_report_goes_by_the_values_that_were_fitted(by, tmp_path, undrawn):
    def utility(value, p, alpha):
        return p * value**alpha

    data, rng = study(4, 150), np.random.default_rng(1)
    data.trials[["p_x", "p_y"]] = rng.uniform(0.1, 1, (600, 2))
    model = gd.ADDM(value=gd.rule(utility, alpha=(1, 0.05, 2)))
    data = gd.simulate(model, data, PAPER | {"d": 2e-3, "alpha": 0.3}, seed=1)
    fit = gd.fit(model, data, by=by)
    gd.report(fit, tmp_path, repeats=2, seed=1)
    x, y = (
        utility(data.trials[f"value_{i}"], data.trials[f"p_{i}"], fit.params["alpha"]) for i in "xy"
    )
    best = ((x > y) == (data.trials["choice"] == "x")).mean()
    found = pd.read_csv(tmp_path / "tables" / "descriptives.csv", index_col="quantity")
    assert found.loc["best_chosen"].iloc[0] == pytest.approx(100 * best)
    checks = pd.read_csv(tmp_path / "figures" / "predictive_by_condition.csv", index_col="outcome")
    assert checks.loc["P(best chosen)", "observed"].mean() == pytest.approx(best)
    assert checks.loc["P(best chosen)", "predicted"].mean() == pytest.approx(best, abs=0.05)


def test_a_refit_says_why_a_shared_result_lacks_a_column():
    shared = gd.fit(gd.ADDM(), study(2, 40)).for_sharing()
    with pytest.raises(gd.InputError, match="--keep-column"):
        shared.refit(formulas="theta ~ load")
