import numpy as np
import pandas as pd
import pytest
from cases import PAPER, as_data, native_table
from scipy import optimize, stats
from slow_methods import walked_cases

import gazedrift as gd
from gazedrift.inference.optimiser import Points, maximise

MODEL = gd.ADDM()


@pytest.fixture(scope="module")
def pairs():
    return walked_cases(900, 2, PAPER, seed=1)


def rows(fit):
    return fit.table.set_index("parameter")


@pytest.mark.parametrize("options", [2, 3])
def test_recovers_the_parameters_of_a_plain_walk(options):
    fit = gd.fit(MODEL, as_data(walked_cases(700, options, PAPER, seed=options)))
    assert fit.converged
    for name, truth in PAPER.items():
        assert abs(fit.params[name] - truth) < 3 * rows(fit).loc[name, "se"]


def test_agrees_with_a_general_optimiser_and_a_numerical_hessian(pairs):
    data = as_data(pairs)
    fit, unit = gd.fit(MODEL, data, fix={"lapse": 0}), np.array(list(PAPER.values()))

    def cost(x):
        return -gd.loglik(MODEL, data, dict(zip(PAPER, x * unit, strict=True))).sum()

    best = optimize.minimize(cost, np.ones(3), method="Nelder-Mead", tol=1e-8)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-6)
    steps = 1e-3 * np.eye(3)
    hessian = [
        [sum(a * b * cost(best.x + a * s + b * t) for a in (1, -1) for b in (1, -1)) for t in steps]
        for s in steps
    ]
    se = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6))) * unit
    assert list(rows(fit).loc[list(PAPER), "se"]) == pytest.approx(list(se), rel=1e-3)


@pytest.mark.parametrize("factor", [1e-3, 0.1, 100, 1e5])
def test_the_scale_of_the_values_does_not_matter(pairs, factor):
    data, scaled = as_data(pairs[:200]), as_data(pairs[:200])
    scaled.trials[["value_a", "value_b"]] *= factor
    plain, fit = gd.fit(MODEL, data), gd.fit(MODEL, scaled)
    assert fit.params == pytest.approx(plain.params | {"d": plain.params["d"] / factor}, rel=1e-6)
    assert rows(fit).loc["d", "se"] == pytest.approx(rows(plain).loc["d", "se"] / factor, rel=1e-6)


def test_values_with_a_large_offset():
    cases = walked_cases(400, 2, PAPER | {"theta": 1}, seed=3)
    data = as_data(cases)
    plain = gd.fit(MODEL, data, fix={"theta": 1})
    data.trials[["value_a", "value_b"]] += 5000
    assert gd.fit(MODEL, data, fix={"theta": 1}).params == pytest.approx(plain.params, rel=1e-3)
    free = gd.fit(MODEL, data)
    assert free.converged
    assert 0 <= free.loglik - plain.loglik < 4


def test_copies_of_a_trial_within_a_person_do_not_shrink_the_clustered_error(pairs):
    table = native_table(pairs[:300], people=20)
    fourfold = pd.concat([table.assign(trial=table["trial"] + 1000 * copy) for copy in range(4)])
    once, four = (rows(gd.fit(MODEL, gd.read(t), fix={"lapse": 0}))[:3] for t in (table, fourfold))
    assert list(four["se"]) == pytest.approx(list(once["se"]), rel=1e-3)
    assert list(four["se_independent"]) == pytest.approx(list(once["se_independent"] / 2), rel=1e-3)
    half = (once["high"] - once["estimate"]) / once["se"]
    assert list(half) == pytest.approx([stats.t(19).ppf(0.975)] * 3)


def test_the_interval_of_lapse_is_symmetric_in_its_square_root():
    design = pd.DataFrame(np.random.default_rng(1).integers(1, 11, (600, 2))).add_prefix("value_")
    data = gd.simulate(MODEL, design, PAPER | {"lapse": 0.1}, seed=1, gaze=gd.gaze.Stated())
    lapse = rows(gd.fit(MODEL, data)).loc["lapse"]
    root = np.sqrt(lapse["estimate"])
    ends = (root + stats.norm.ppf([0.025, 0.975]) * lapse["se"] / (2 * root)) ** 2
    assert [lapse["low"], lapse["high"]] == pytest.approx(list(ends))


def test_groups_are_fitted_as_if_alone(pairs):
    data = as_data(pairs, people=3)
    data.trials["half"] = np.where(data.trials["trial"] < 450, "early", "late")
    fit = gd.fit(MODEL, data, by=["subject", "half"], fix={"theta": 0.3})
    own = (data.trials["subject"] == 1) & (data.trials["half"] == "late")
    alone = gd.fit(MODEL, data.select(own), fix={"theta": 0.3})
    part = fit.table.query("subject == 1 and half == 'late'").reset_index(drop=True)
    pd.testing.assert_frame_equal(part[alone.table.columns], alone.table)
    assert gd.loglik(MODEL, data, fit.params).sum() == pytest.approx(fit.loglik)
    assert len(fit.over_people) == 2 * 3


def test_an_estimate_at_a_limit_gets_a_one_sided_profile_interval(pairs):
    data = as_data([case for case in pairs[:200] if 500 < sum(case.durations) < 4000])
    fit = gd.fit(MODEL, data)
    lapse = rows(fit).loc["lapse"]
    assert (lapse["status"], lapse["estimate"], lapse["low"]) == ("at lower limit", 0, 0)
    at_end = gd.fit(MODEL, data, fix={"lapse": lapse["high"]})
    assert 2 * (fit.loglik - at_end.loglik) == pytest.approx(stats.norm.ppf(0.95) ** 2, rel=0.02)
    assert "lapse is at its lower limit" in fit.verdict


@pytest.mark.parametrize("value", [5, 0])
def test_equal_values_leave_d_and_theta_undetermined(value):
    cases = walked_cases(200, 2, PAPER | {"theta": 0}, seed=5)
    fit = gd.fit(MODEL, as_data([case._replace(values=(value, value)) for case in cases]))
    assert list(rows(fit)["status"][:3]) == ["undetermined", "estimated", "undetermined"]
    assert "cannot determine d and theta" in fit.verdict


def test_reversed_coding_is_called_out(pairs):
    fit = gd.fit(MODEL, as_data([case._replace(choice=1 - case.choice) for case in pairs]))
    assert "The coding of choice looks reversed" in fit.verdict


def test_centred_values_are_called_out(pairs):
    data = as_data(pairs[:200])
    data.trials[["value_a", "value_b"]] -= 5
    assert "centred" in gd.fit(MODEL, data).verdict


@pytest.mark.parametrize("options", [2, 3])
@pytest.mark.parametrize("trials", [1, 2, 3, 6])
def test_a_handful_of_trials_ends_with_a_warning_verdict(options, trials):
    fit = gd.fit(MODEL, as_data(walked_cases(trials, options, PAPER, seed=trials)))
    assert np.isfinite(fit.loglik)
    assert "No parameter is at a limit or undetermined" not in str(fit)


def test_a_bias_is_found(pairs):
    """Dropping most of one option's choices favours the other."""
    kept = [case for i, case in enumerate(pairs) if case.choice == 0 or i % 5 == 0]
    assert rows(gd.fit(gd.ADDM(bias=True), as_data(kept))).loc["bias", "low"] > 0
    unbiased = rows(gd.fit(gd.ADDM(bias=True), as_data(pairs))).loc["bias"]
    assert abs(unbiased["estimate"]) < 3 * unbiased["se"]


def test_everything_fixed_is_the_log_likelihood(pairs):
    data, params = as_data(pairs), PAPER | {"lapse": 0.01}
    assert gd.fit(MODEL, data, fix=params).loglik == pytest.approx(
        gd.loglik(MODEL, data, params).sum()
    )


def test_trials_shorter_than_the_motor_time_are_listed(pairs):
    fit = gd.fit(gd.ADDM(motor=400), as_data(pairs))
    short = [i for i, case in enumerate(pairs) if sum(case.durations) <= 400]
    assert list(fit.excluded["trial"]) == short != []


REFERENCE = {  # estimate, independent and clustered standard error
    "data2010": {
        "d": (1.7201e-4, 4.10e-6, 1.33e-5),
        "sigma": (0.020025, 1.59e-4, 6.67e-4),
        "theta": (0.4819, 0.0185, 0.0549),
        "lapse": (0.0194, 0.0056, 0.0089),
    },
    "data2011": {
        "d": (2.155e-4, 3.84e-6, 2.11e-5),
        "sigma": (0.02186, 2.10e-4, 1.12e-3),
        "theta": (0.327, 0.0157, 0.0513),
        "lapse": (0.057, 0.0073, 0.023),
    },
}


@pytest.mark.parametrize("study", REFERENCE)
def test_pooled_fits_of_the_real_data(study, request):
    table = rows(gd.fit(MODEL, request.getfixturevalue(study)))
    for name, (estimate, independent, clustered) in REFERENCE[study].items():
        assert table.loc[name, "estimate"] == pytest.approx(estimate, abs=independent / 4)
        assert table.loc[name, "se_independent"] == pytest.approx(independent, rel=0.1)
        assert table.loc[name, "se"] == pytest.approx(clustered, rel=0.1)


@pytest.mark.parametrize(("study", "people"), [("data2010", 39), ("data2011", 30)])
def test_every_real_person_converges(study, people, request):
    fit = gd.fit(MODEL, request.getfixturevalue(study), by="subject")
    assert fit.groups["verdict"].str.startswith("Converged").sum() == people


def test_2010_data_without_lapses(data2010):
    assert gd.fit(MODEL, data2010, fix={"lapse": 0}).loglik == pytest.approx(-33104.00787, abs=1e-4)
    each = gd.fit(MODEL, data2010, by="subject", fix={"lapse": 0})
    assert -32331.40 <= each.loglik < -32331.2  # an independent search ended 0.1 short of ours


@pytest.mark.parametrize(("motor", "theta"), [(0, 0.47), (100, 0.59), (200, 0.70), (300, 0.78)])
def test_theta_rises_with_the_motor_time(data2010, motor, theta):
    assert gd.fit(gd.ADDM(motor=motor), data2010).params["theta"] == pytest.approx(theta, abs=0.02)


def test_one_person_with_most_trials_does_not_shrink_the_interval(pairs):
    table = native_table(pairs[:160])
    table["subject"] = np.maximum(table["trial"] - 150, 0)
    fit = gd.fit(MODEL, gd.read(table), fix={"lapse": 0})
    found = rows(fit)[:3]
    assert (found["high"] - found["estimate"] > 1.96 * found["se_independent"]).all()
    assert "Few people give most of the trials" in fit.verdict


def test_a_fixed_parameter_in_other_units_is_called_out(pairs, caplog):
    fit = gd.fit(MODEL, as_data(pairs[:100]), fix={"sigma": 0.632})
    assert "sigma is fixed far from" in fit.verdict
    assert "per millisecond" in caplog.text


def test_a_persons_fit_is_the_same_alone_and_in_a_batch(data2010):
    together = gd.fit(gd.ADDM(), data2010, by="subject").table
    for name in together["subject"].unique()[:3]:
        alone = gd.fit(gd.ADDM(), data2010.select(f"subject == {name}"), by="subject").table
        own = together[together["subject"] == name].reset_index(drop=True)
        pd.testing.assert_frame_equal(alone, own, check_exact=True)


def test_a_climb_does_not_step_onto_a_lapse_of_zero_that_it_must_leave():
    """Of 100 trials, one is e^-200 as likely without lapses as with them."""
    calls = []

    def evaluate(group, position):
        calls.extend(group)
        x, lapse = position.T
        guess = lapse + np.exp(-200)
        height = -500 * (x - 1) ** 2 - 99 * lapse + np.log(guess)
        gradient = np.column_stack([-1000 * (x - 1), 1 / guess - 99])
        outer = np.eye(2) * np.column_stack([x * 0 + 1000, guess**-2 + 99])[:, None]
        return Points(position, height, gradient, outer)

    group, low, high = np.zeros(1, int), np.zeros((1, 2)), np.full((1, 2), 2.0)
    start = evaluate(group, np.array([[0.0, 0.05]]))
    top = maximise(evaluate, group, start, low - [1, 0], high, 0, 1e-8)
    assert top.position[0] == pytest.approx([1, 1 / 99], rel=1e-3)
    assert len(calls) < 25
