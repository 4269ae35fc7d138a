import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit
from two_step_cases import DECIDING, LEARNING, TABLE_1, choice_table, plain_learner, with_gaze

import gazedrift as gd
from gazedrift import two_step
from gazedrift.two_step import Hybrid, HybridADDM, Looking

SHARE = st.floats(0, 1)
STAGED = {
    "alpha1": 0.2,
    "alpha2": 0.6,
    "beta1": 5,
    "beta2": 2,
    "lam": 0.3,
    "p": -0.1,
    "w": 0.7,
    "v": 0.5,
}
JOINT = LEARNING | DECIDING | {"lapse": 0.03}
CASES = {
    "shared": (Hybrid(), TABLE_1),
    "per stage": (Hybrid(per_stage=True), STAGED),
    "joint": (HybridADDM(), JOINT),
}


@pytest.fixture(scope="module")
def steps():
    return with_gaze(people=3, conditions=(1, 2))


def errors_in_se(fit, truth):
    table = fit.table.set_index("parameter").query("status == 'estimated'")
    return ((table["estimate"] - pd.Series(truth)) / table["se_independent"]).dropna()


@given(
    st.fixed_dictionaries(
        dict.fromkeys(["alpha1", "alpha2", "lam", "w", "v"], SHARE)
        | {"beta1": st.floats(0, 50), "beta2": st.floats(0, 50), "p": st.floats(-5, 5)}
    ),
    st.sampled_from([0.7, 0.8]),
)
def test_the_learner_is_the_plain_loop(steps, params, common):
    found = gd.loglik(Hybrid(per_stage=True, common=common), steps, params)
    assert found == pytest.approx(
        plain_learner(steps.trials, params, common)["loglik"].to_numpy(), abs=1e-8
    )


def test_parameters_may_vary_by_trial(steps):
    params = TABLE_1 | {"alpha": np.random.default_rng(0).random(len(steps.trials))}
    plain = plain_learner(steps.trials, params)["loglik"].to_numpy()
    assert gd.loglik(Hybrid(), steps, params) == pytest.approx(plain)
    with jax.enable_x64(True):
        assert np.asarray(gd.jax_loglik(Hybrid(), steps)(params)) == pytest.approx(plain)


def test_the_joint_likelihood_is_the_addm_on_the_plain_loops_values(steps):
    beta = JOINT["d"] * (1 + JOINT["theta"]) / JOINT["sigma"] ** 2
    plain, total = plain_learner(steps.trials, TABLE_1), 0
    for stage, name in ((1, "sticky"), (2, "q2")):
        trials = steps.trials[steps.keys].assign(
            choice=steps.trials[f"choice{stage}"],
            rt=1e4,
            value_1=plain[f"{name}_1"],
            value_2=plain[f"{name}_2"],
        )
        lead = (trials["value_1"] - trials["value_2"]) * (3 - 2 * trials["choice"])
        trials["loglik"] = np.log(0.97 * expit(beta * lead) + 0.015)
        looks = steps.fixations.query(f"stage == {stage} and gaze != 'color'")
        data = gd.read(
            trials.assign(row=trials.index).merge(looks).rename(columns={"condition": "block"})
        )
        trials.loc[data.trials["row"], "loglik"] = gd.loglik(
            gd.ADDM(), data, DECIDING | {"lapse": 0.03}
        )
        assert 0 < len(data.trials) < len(trials)
        total += trials["loglik"].to_numpy()
    assert gd.loglik(HybridADDM(), steps, JOINT) == pytest.approx(total)


@pytest.mark.parametrize("case", CASES)
def test_gradients_agree_with_differences_and_with_jax(steps, case):
    model, params = CASES[case]
    score = gd.score(model, steps, params)
    for name, value in params.items():
        after, before = (
            gd.loglik(model, steps, params | {name: value * x}) for x in (1 + 1e-6, 1 - 1e-6)
        )
        assert (after - before) / 2e-6 == pytest.approx(value * score[name].to_numpy(), abs=1e-5)
    with jax.enable_x64(True):
        traced = gd.jax_loglik(model, steps)
        value, gradient = jax.value_and_grad(lambda x: traced(x).sum())(
            {k: x * 1.0 for k, x in params.items()}
        )
        assert np.isnan(traced(params | {"lam": 2.0})).all()
    assert float(value) == pytest.approx(gd.loglik(model, steps, params).sum())
    assert {name: float(x) for name, x in gradient.items()} == pytest.approx(score.sum().to_dict())


@pytest.mark.parametrize(("alpha", "inwards"), [(0, 1e-8), (1, -1e-8)])
def test_the_slope_at_a_limit_of_alpha_is_the_one_inside(steps, alpha, inwards):
    at, inside = (
        gd.loglik(Hybrid(), steps, TABLE_1 | {"alpha": alpha + x}).sum() for x in (0, inwards)
    )
    slope = gd.score(Hybrid(), steps, TABLE_1 | {"alpha": alpha})["alpha"].sum()
    assert slope == pytest.approx((inside - at) / inwards, rel=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_fits_recover_what_was_simulated(case):
    model, params = CASES[case]
    design, gaze = two_step.task(40, 150, (2,), seed=2), Looking(no_gaze=0.2, first=0.7)
    fit = gd.fit(model, gd.simulate(model, design, params, seed=2, gaze=gaze), starts=2)
    errors = errors_in_se(fit, params)
    assert fit.converged
    assert len(errors) >= len(params) - 1
    assert errors.abs().max() < 3


@pytest.mark.parametrize("priors", [False, True])
def test_a_fit_is_as_high_as_a_general_optimisers(priors):
    table = choice_table(people=1, trials=150)
    steps, names = two_step.read(table), ["alpha", "beta", "lam", "p", "w"]
    priors = Hybrid().priors() if priors else {}

    def cost(x):
        params = dict(zip(names, x, strict=True))
        prior = sum(priors[name].logpdf(params[name]) for name in names if priors)
        return -gd.loglik(Hybrid(), steps, params).sum() - prior

    bounds = [(1e-6, 1 - 1e-6), (1e-6, 50), (1e-6, 1 - 1e-6), (-5, 5), (1e-6, 1 - 1e-6)]
    best = optimize.minimize(cost, [0.5, 3, 0.5, 0, 0.5], bounds=bounds, tol=1e-12)
    fit = gd.fit(Hybrid(), steps, priors=priors)
    assert cost([fit.params[name] for name in names]) == pytest.approx(best.fun, abs=1e-4)
    assert fit.loglik + np.sum(fit.groups.get("log_prior", 0)) == pytest.approx(-best.fun, abs=1e-4)
    assert fit.loglik == pytest.approx(plain_learner(table, fit.params)["loglik"].sum())
    assert ("beta ~ gamma(1.2, scale=5)" in fit.method) == bool(priors)


def test_a_tight_prior_holds_the_addm_too(steps):
    data = two_step.choices(gd.fit(Hybrid(), steps, fix=TABLE_1))
    fit = gd.fit(gd.ADDM(), data, priors={"theta": stats.norm(0.9, 1e-3)})
    theta = fit.table.set_index("parameter").loc["theta"]
    assert (theta["estimate"], theta["se_independent"]) == pytest.approx((0.9, 1e-3), rel=0.01)


def test_people_are_fitted_as_if_alone_on_any_number_of_threads(steps):
    by = ["subject", "condition"]
    together = gd.fit(Hybrid(), steps, by=by)
    alone = gd.fit(Hybrid(), steps.select(steps.trials["subject"] == 2), by=by)
    pd.testing.assert_frame_equal(
        together.table.query("subject == 2").reset_index(drop=True), alone.table
    )
    assert gd.loglik(Hybrid(), steps, together.params).sum() == pytest.approx(together.loglik)
    assert set(together.table.query("parameter == 'v'")["condition"]) == {2}
    gd.set_threads(1)
    try:
        pd.testing.assert_frame_equal(
            gd.fit(Hybrid(), steps, by=by).table, together.table, check_exact=True
        )
    finally:
        gd.set_threads(None)


def test_trials_that_do_not_count_still_teach():
    steps = two_step.read(choice_table(people=1, trials=150))
    steps.trials["late"] = steps.trials["trial"] > 75
    fit = gd.fit(Hybrid(), steps, trials=steps.trials["late"])
    assert fit.loglik == pytest.approx(plain_learner(steps.trials, fit.params)["loglik"][75:].sum())
    with pytest.raises(gd.InputError, match="late changes while a person learns"):
        gd.fit(Hybrid(), steps, by="late")


def test_edits_after_a_fit_leave_it_as_it_was():
    steps = two_step.read(choice_table())
    steps.trials["trial"] -= 1
    fit = gd.fit(Hybrid(), steps, by="subject")
    steps.trials = steps.trials.sort_values("trial")
    assert list(two_step.groups(fit)["w"]) == pytest.approx(
        list(fit.table.query("parameter == 'w'")["estimate"])
    )
    plain = plain_learner(choice_table(), fit.params)["error2"]
    assert list(two_step.learned_values(fit)["error2"]) == pytest.approx(list(plain))


def test_a_stage_that_the_data_have_no_gaze_in_is_simulated_without(steps):
    steps = steps.snapshot()
    steps.fixations = steps.fixations.query("stage == 1")
    simulated = gd.simulate(HybridADDM(), steps, JOINT, seed=1)
    assert (simulated.has_gaze(1), simulated.has_gaze(2), "rt2" in simulated.trials) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("w", "free"), [(0, ["alpha", "beta", "lam", "p"]), (1, ["alpha", "beta", "p", "v"])]
)
def test_a_pure_learner_has_only_the_parameters_that_matter(steps, w, free):
    fit = gd.fit(Hybrid(), steps, fix={"w": w})
    assert list(fit.table["parameter"]) == [*free, "w"]
    assert fit.loglik == pytest.approx(
        plain_learner(steps.trials, TABLE_1 | fit.params)["loglik"].sum()
    )


@pytest.mark.parametrize("model", [Hybrid(), HybridADDM()], ids=["choices", "joint"])
@pytest.mark.parametrize("trials", [1, 3])
def test_a_handful_of_trials_ends_with_a_warning_verdict(model, trials):
    steps = with_gaze(people=3, trials=trials)
    steps.fixations = steps.fixations.query("subject != 2")
    fit = gd.fit(model, steps, by="subject")
    assert np.isfinite(fit.loglik)
    assert "cannot determine" in str(fit)


def test_the_task_is_as_described():
    design = two_step.task(300, 150, (1, 2), seed=0)
    chances = design.filter(like="p_reward")
    assert (chances.min().min(), chances.max().max()) == pytest.approx((0.25, 0.75), abs=1e-3)
    steps = chances.diff()[
        (design["trial"] > 1) & chances.shift()["p_reward_11"].between(0.35, 0.65)
    ]
    assert steps["p_reward_11"].std() == pytest.approx(0.025, rel=0.02)
    trials = gd.simulate(Hybrid(), design, TABLE_1, seed=0).trials
    assert trials.query("condition == 1")["common"].mean() == pytest.approx(0.7, abs=0.01)
    colored = trials.query("condition == 2")
    chosen = np.where(colored["choice1"] == 1, colored["color_1"], colored["color_2"])
    assert np.polyfit(chosen, colored["common"], 1) == pytest.approx([1, 0.7], abs=0.04)
    odds = chances.to_numpy()[trials.index, 2 * trials["state"] + trials["choice2"] - 3]
    assert np.polyfit(odds, trials["reward"], 1) == pytest.approx([1, 0], abs=0.04)


def test_people_who_chose_beforehand_only_search():
    gaze = Looking(aim=0.8, again=0.25, no_gaze=0.1, duration=200)
    steps = gd.simulate(
        Hybrid(), two_step.task(60, seed=3), TABLE_1, seed=3, gaze=gaze, non_decision=300
    )
    rows = two_step.gaze_measures(gd.fit(Hybrid(), steps, fix=TABLE_1))
    seen = rows[rows["gazes"] > 0]
    found = [
        len(seen) / len(rows),
        *((seen[name] == seen["chose_b"]).mean() for name in ("first_b", "last_b")),
    ]
    assert found == pytest.approx([0.9, 0.8, 1 / 1.25], abs=0.015)
    assert (steps.trials["rt1"] == 300 + 200 * rows["gazes"].clip(1)).all()


def test_repeats_are_sessions_on_the_datas_own_schedule(steps):
    steps = two_step.read(steps.to_table().eval("state = 3 - state").drop(columns="common"))
    first, second = (gd.simulate(HybridADDM(), steps, JOINT, repeats=3, seed=5) for _ in range(2))
    pd.testing.assert_frame_equal(first.to_table(), second.to_table())
    last = first.trials.query("repeat == 3")
    assert list(last["p_reward_21"]) == list(steps.trials["p_reward_21"])
    assert ((last["state"] != last["choice1"]) == last["common"]).all()
    own = gd.loglik(HybridADDM(), first.select(first.trials["repeat"] == 3), JOINT)
    assert gd.loglik(HybridADDM(), two_step.read(first.to_table()), JOINT)[
        last.index
    ] == pytest.approx(own)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: gd.loglik(Hybrid(), s, LEARNING), "lack beta"),
        (lambda s: gd.loglik(Hybrid(), s, TABLE_1 | {"lambda": 1}), "Did you mean 'lam'"),
        (lambda s: gd.loglik(Hybrid(), s, TABLE_1 | {"alpha": 1.5}), "alpha must be from 0 to 1"),
        (lambda s: gd.loglik(HybridADDM(), s, TABLE_1 | DECIDING), "no parameter 'beta'"),
        (lambda s: gd.fit(gd.ADDM(), s), "must be Data"),
        (lambda s: gd.fit(Hybrid(), s.trials), "two_step.read"),
        (lambda s: gd.fit(Hybrid(), s, starts=0), "starts must be"),
        (lambda s: gd.fit(Hybrid(), s, priors={"alfa": stats.beta(2, 2)}), "no parameter 'alfa'"),
        (lambda s: gd.fit(Hybrid(), s, priors={"alpha": stats.beta}), "with its parameters"),
        (lambda s: gd.fit(Hybrid(), s, priors={"alpha": stats.uniform(2, 3)}), "no weight"),
        (lambda s: gd.fit(HybridADDM(), two_step.read(choice_table())), "no gaze"),
        (lambda s: gd.simulate(Hybrid(), s, TABLE_1, gaze="paper"), "Looking"),
        (lambda s: two_step.task(conditions=(3,)), "conditions must be"),
    ],
)
def test_mistakes_are_named(steps, call, message):
    with pytest.raises(gd.InputError, match=message):
        call(steps)


def test_another_chance_of_transitions_is_taken_from_the_trials():
    steps = gd.simulate(Hybrid(common=0.8), two_step.task(10, seed=1), TABLE_1, seed=1)
    fit = gd.fit(Hybrid(), steps)
    assert fit.params == gd.fit(Hybrid(common=0.8), steps).params
    assert gd.loglik(Hybrid(), steps, fit.params).sum() == pytest.approx(fit.loglik)
    assert "the model assumes 70%" in gd.fit(Hybrid(common=0.7), steps).verdict
    assert "assumes" not in gd.fit(Hybrid(common=0.8), steps).verdict


def test_further_starts_do_not_improve_kools_people(two_step_folder):
    steps = two_step.read(two_step_folder / "kool2016/groupdata.mat")
    fit, thorough = (gd.fit(Hybrid(), steps, by="subject", starts=n) for n in (None, 74))
    assert (thorough.groups["loglik"] - fit.groups["loglik"] > 0.01).sum() <= 2


def test_a_changing_fixed_rate_needs_whole_runs():
    model, steps = gd.two_step.Hybrid(), with_gaze(2, 20)
    late = (steps.trials["trial"] > 10).to_numpy()
    fix = {"alpha": np.where(late, 0.9, 0.1), "lam": 0.5}
    fit = gd.fit(model, steps, by="subject", fix=fix)
    assert fit.loglik == pytest.approx(gd.loglik(model, steps, fit.params).sum())
    with pytest.raises(gd.InputError, match="must be fitted together"):
        fit.refit(trials=late)
