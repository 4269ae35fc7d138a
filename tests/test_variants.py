"""The variants against things that share no code with them, and what they refuse."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import PAPER, Case, as_data, params_of, random_cases, reference
from family import FAMILY, PLAIN, RACE, RISK, Member, risky, simulated
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.stats import invgauss

import gazedrift as gd
from gazedrift import ADDM


def test_collapsing_bounds_match_hssm_at_its_finest():
    cases, expected = reference("collapse")
    found = gd.loglik(ADDM(collapse=True), as_data(cases), params_of(cases) | {"collapse": 3e-4})
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("resolution", "median", "mean"), [(1, 0.06, 0.03), (3, 0.025, 0.015)])
def test_particles_match_the_three_option_references(resolution, median, mean):
    cases, expected = reference("three_options")
    model = ADDM(stopping="msprt", resolution=resolution)
    errors = gd.loglik(model, as_data(cases), params_of(cases) | {"softness": 0}) - expected
    assert np.median(np.abs(errors)) < median
    assert abs(errors.mean()) < mean


def test_a_race_without_gaze_bias_is_a_product_of_inverse_gaussians():
    cases = random_cases(150, 4, seed=3, most_fixations=4)
    cases = [case for case in cases if sum(case.durations) > 300]
    data, params = as_data(cases), RACE | {"d": 5e-5, "theta": 1}
    trials, shape = data.arrays, 2 / params["sigma"] ** 2
    times = invgauss(1 / (params["baseline"] + params["d"] * trials.values) / shape, scale=shape)
    time, chosen = trials.decision_time[:, None], np.arange(4) == trials.choice[:, None]
    expected = np.where(chosen, times.logpdf(time), times.logsf(time)).sum(axis=1)
    errors = gd.loglik(ADDM(stopping="race"), data, params) - expected
    assert abs(errors.mean()) < 0.015
    assert errors.std() < 0.09


@given(st.integers(0, 1000), st.floats(1, 900), st.sampled_from([2, 3]))
def test_a_delay_takes_the_start_off_the_gaze(seed, delay, options):
    (case,) = random_cases(1, options, seed)
    left = np.minimum(np.cumsum(case.durations) - delay, case.durations)
    found = gd.loglik(ADDM(delay=True), as_data([case]), PAPER | {"delay": delay})[0]
    if left[-1] <= 0:
        assert found == -np.inf
    else:
        cut = case._replace(gaze=np.array(case.gaze)[left > 0], durations=left[left > 0])
        assert found == pytest.approx(gd.loglik(ADDM(), as_data([cut]), PAPER)[0], rel=1e-7)


@pytest.mark.parametrize("stopping", ["best_vs_next", "best_vs_average"])
@pytest.mark.parametrize("options", [2, 3, 4])
def test_the_density_falls_to_nothing_as_a_delay_takes_up_the_trial(options, stopping):
    data = as_data([Case((5, 3, 4, 2)[:options], (0, 1), (200, 300), 0)] * 8)
    params = PAPER | {"delay": 500 - np.array([30, 1, 1e-2, 4e-3, 1e-5, 1e-8, 0, -100])}
    model = ADDM(stopping=stopping, delay=True)
    found = gd.loglik(model, data, params)
    assert (np.diff(found[:7]) < 0).all()
    assert (found[6:] == -np.inf).all()
    mixed = params | {"lapse": 0.1}
    assert np.ptp(gd.loglik(model, data, mixed)[1:]) == 0
    assert np.isfinite(gd.score(model, data, mixed)).all(axis=None)


@pytest.mark.parametrize("options", [2, 4])
def test_nothing_outlasts_bounds_that_have_met(options):
    data = as_data([Case((5, 3, 4, 2)[:options], (0,), (time,), 0) for time in (900, 1000, 1100)])
    found = gd.loglik(ADDM(collapse=True), data, PAPER | {"collapse": 1e-3})
    assert np.isfinite(found[0])
    assert (found[1:] == -np.inf).all()


@pytest.mark.parametrize("options", [2, 3])
def test_an_option_not_yet_seen_has_no_value(options):
    data = as_data([Case((5, 9, 7)[:options], (0,), (700,), choice) for choice in (0, 1)])
    found = gd.loglik(ADDM(once_seen=True), data, PAPER)
    assert found == pytest.approx(gd.loglik(ADDM(), data, PAPER | {"theta": 0}))


@pytest.mark.parametrize("params", [PAPER | {"bias": 0.3}, {"d": 1e-3, "sigma": 0.02, "theta": 0}])
def test_a_missed_deadline_is_all_the_density_that_comes_later(params):
    def until(time, choice):
        return Case((6, 4), (0, 1, 0), (400, 250, time - 650), choice)

    missed = as_data([until(1000, 0)])
    missed.trials = missed.trials.assign(choice=np.nan, response_deadline=1300)
    times = 1000 + 40_000 * np.linspace(0, 1, 401) ** 3
    later = as_data([until(time, choice) for choice in (0, 1) for time in times])
    density = np.exp(gd.loglik(ADDM(), later, params)).reshape(2, -1).sum(axis=0)
    expected = np.log(simpson(density, x=times))
    assert gd.loglik(ADDM(), missed, params)[0] == pytest.approx(expected, abs=1e-5)


def test_an_estimate_depends_on_nothing_but_its_trial():
    data = simulated(FAMILY["set sizes vary"], 30, 1)
    whole, keep = gd.loglik(ADDM(), data, PLAIN), np.arange(30) % 4 == 0
    try:
        gd.set_threads(1)
        assert (gd.loglik(ADDM(), data.select(keep), PLAIN) == whole[keep]).all()
    finally:
        gd.set_threads(None)


def test_an_estimate_has_no_jumps():
    data = simulated(FAMILY["six options"], 1, 1)
    data = gd.read([data.to_table().assign(subject=i) for i in range(200)])
    d = np.linspace(2.9e-4, 3e-4, 200)
    found, slope = (verb(ADDM(), data, PLAIN | {"d": d}) for verb in (gd.loglik, gd.score))
    predicted = np.diff(d) * slope["d"].rolling(2).mean()[1:]
    assert np.abs(np.diff(found) - predicted).max() < 1e-4


def test_a_fit_reports_the_true_size_of_its_error():
    data, model = simulated(FAMILY["three options"], 100, 3), ADDM(stopping="msprt")
    fit = gd.fit(model, data, fix={"softness": 0, "lapse": 0})
    params = {name: fit.params[name] for name in PLAIN}
    errors = gd.loglik(model, data, fit.params) - gd.loglik(ADDM(), data, params)
    assert fit.groups["loglik_error"].item() == pytest.approx(np.linalg.norm(errors), rel=0.25)
    assert "Monte-Carlo error" in fit.verdict
    assert "loglik_error" not in gd.fit(ADDM(), data).groups


def test_particles_do_not_pull_the_estimates_one_way():
    """A mean error of 0.02 of the score's SD would move a fit of 2,500 trials by one SE."""
    data = simulated(FAMILY["three options"], 100, 20)
    exact = gd.score(ADDM(), data, PLAIN)
    errors = gd.score(ADDM(stopping="msprt"), data, PLAIN | {"softness": 0})[list(PLAIN)] - exact
    assert (errors.mean().abs() < 0.012 * exact.std()).all()


def test_variants_nest_and_an_estimates_error_cancels():
    data = simulated(FAMILY["three options"], 100, 3)
    fits = {
        "plain": gd.fit(ADDM(), data),
        "additive": gd.fit(ADDM(attention="additive"), data),
        "both": gd.fit(ADDM(attention="both"), data),
        "collapse": gd.fit(ADDM(collapse=True), data),
    }
    tests = gd.compare(fits).tests.set_index(["model", "against"])
    nested = tests[tests["test"] == "likelihood ratio"]
    assert set(nested.index) == {("both", "plain"), ("both", "additive"), ("collapse", "plain")}
    assert (nested["df"] == 1).all()
    same_draws = gd.loglik(ADDM(collapse=True), data, fits["plain"].params | {"collapse": 0}).sum()
    gain = fits["collapse"].loglik - same_draws
    assert nested.loc[("collapse", "plain"), "difference"] == pytest.approx(gain)
    assert abs(fits["plain"].loglik - same_draws) > 0.01


def test_additive_gaze_fits_the_2010_data_better(data2010):
    plain, additive = (gd.fit(each, data2010) for each in (ADDM(), ADDM(attention="additive")))
    assert additive.loglik - plain.loglik == pytest.approx(90, abs=8)


def test_jax_differentiates_a_variant():
    model, params = ADDM(value=RISK, delay=True), PLAIN | {"rho": 0.8, "delay": 50.0}
    data = simulated(Member(model, params, (4, 2)), 6, 1)
    with jax.enable_x64(True):
        function = gd.jax_loglik(model, data)
        gradient = jax.jit(jax.grad(lambda each: function(each).sum()))(params)
    assert gradient == pytest.approx(gd.score(model, data, params).sum().to_dict())


def test_a_rule_follows_edits_of_its_columns():
    member = FAMILY["own value"]
    data = simulated(member, 10, 1)
    before = gd.loglik(member.model, data, member.params)
    data.trials[["chance_a", "chance_b"]] *= 2
    halved = member.params | {"d": member.params["d"] / 2}
    assert gd.loglik(member.model, data, halved) == pytest.approx(before)


def with_numpy(value, rho):
    return np.log(value) * rho


def not_a_number(value):
    return jnp.sqrt(-value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: ADDM(stopping="race", collapse=True), "collapse cannot go with race"),
        (lambda data: ADDM(attention="aditive"), "Did you mean 'additive'"),
        (lambda data: ADDM(value=risky), "gazedrift.rule"),
        (lambda data: ADDM(delay=200), "as a parameter"),
        (lambda data: ADDM(attributes="taste"), "two or more"),
        (lambda data: gd.rule(risky, rho=1), r"\(start, low, high\)"),
        (lambda data: gd.rule(risky, row=(1, 0, 2)), "no argument row"),
        (lambda data: gd.fit(ADDM(value=gd.rule(risky)), data), "rho is a parameter"),
        (lambda data: gd.fit(ADDM(value=gd.rule(with_numpy, rho=(1, 0, 2))), data), "jax.numpy"),
        (lambda data: gd.fit(ADDM(value=gd.rule(not_a_number)), data), "no number for subject"),
        (lambda data: gd.fit(ADDM(value=gd.rule(lambda value, taste=1: value)), data), "default"),
        (lambda data: ADDM(value=RISK, attention=gd.rule(risky, rho=(1, 0, 2))), "Both rules"),
        (lambda data: gd.fit(ADDM(delay=True), data, fix={"delay": 9e3, "lapse": 0}), "within"),
        (lambda data: gd.fit(ADDM(blanks="noise"), data), "onset"),
        (lambda data: gd.fit(ADDM(attributes=["taste", "price"]), data), "column 'attribute'"),
        (lambda data: gd.fit(ADDM(), data, fix={"delay": 100}), "delay=True"),
        (lambda data: gd.loglik(ADDM(stopping="race"), data, PAPER), "lack baseline"),
        (lambda data: gd.fit_quantiles(ADDM(collapse=True), data), "collapse=True"),
        (lambda data: gd.two_step.HybridADDM(addm=ADDM(delay=True)), "delay=True"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(gd.InputError, match=message):
        call(simulated(Member(ADDM(), PLAIN), 5, 1))


def test_sampling_does_not_mind_the_units_of_a_bonus():
    member = FAMILY["additive"]
    data = simulated(member, 60, 5)
    data.trials[["value_a", "value_b"]] *= 1e-4
    fix = {"sigma": member.params["sigma"], "lapse": 0}
    posterior = gd.sample(member.model, data, fix=fix, draws=150, tune=100, chains=2, seed=1)
    fit = gd.fit(member.model, data, fix=fix).table.set_index("parameter").loc["bonus"]
    assert posterior.params["bonus"] == pytest.approx(fit["estimate"], abs=0.6 * fit["se"])


def test_a_held_out_trial_that_is_impossible_is_named():
    member = FAMILY["delay"]
    data = simulated(member, 40, 1)
    data = gd.read(data.to_table(), as_data([Case((5, 3), (0,), (20,), 0)]).to_table())
    fits = {"plain": gd.fit(ADDM(), data), "delay": gd.fit(member.model, data)}
    found = gd.compare(fits, cv="trials", folds=2, seed=1)
    assert found.table.set_index("model")["held_out"]["delay"] == -np.inf
    assert "impossible, since lapse came out as 0" in " ".join(found.notes)


def power(value, rho):
    return value**rho


POWER = ADDM(value=gd.rule(power, rho=(1, 0.1, 3)))


def test_a_rule_that_fails_beside_its_start_is_refused():
    data = simulated(Member(ADDM(), PLAIN), 20, 1)
    data.trials["value_a"] -= 4
    for verb in (gd.loglik, gd.simulate):
        with pytest.raises(gd.InputError, match="negative number"):
            verb(POWER, data, PLAIN | {"rho": 0.7})
    with pytest.raises(gd.InputError, match="negative number"):
        gd.fit(POWER, data)


@pytest.mark.parametrize("options", [2, 3, 4])
def test_no_kernel_is_given_what_is_not_a_number(options):
    data = simulated(Member(ADDM(), PLAIN, (options,)), 5, 1)
    model = ADDM(value=gd.rule(lambda value, k: jnp.sqrt(k * value), k=(1, -2, 2)))
    for verb in (gd.loglik, gd.score, gd.simulate):
        with pytest.raises(gd.InputError, match="negative number"):
            verb(model, data, PLAIN | {"k": -1})


def test_a_new_rule_sees_a_changed_global():
    data, factor = simulated(Member(ADDM(), PLAIN), 10, 1), [1.0]

    def scaled(value):
        return value * factor[0]

    for factor[0] in (1.0, 2.0):
        expected = gd.loglik(ADDM(), data, PLAIN | {"d": PLAIN["d"] * factor[0]})
        assert gd.loglik(ADDM(value=gd.rule(scaled)), data, PLAIN) == pytest.approx(expected)


def test_a_power_of_money_is_found():
    design = simulated(Member(ADDM(), PLAIN), 60, 1)
    design.trials[["value_a", "value_b"]] *= 10_000
    truth = PLAIN | {"d": 1e-5, "rho": 0.5}
    data = gd.simulate(POWER, design, truth, 15, seed=1)
    fit = gd.fit(POWER, data)
    assert fit.converged
    assert fit.loglik > gd.loglik(POWER, data, truth).sum()


def test_a_collapse_in_other_units_is_named():
    data = simulated(Member(ADDM(), PLAIN), 20, 1)
    assert "bounds have met" in gd.fit(ADDM(collapse=True), data, fix={"collapse": 0.2}).verdict
