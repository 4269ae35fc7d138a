"""Terms that other parameters share, on studies from a simulator that is not gazedrift's."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from independent_studies import gaze_conditions, gaze_groups, learning_groups
from scipy import stats

import gazedrift as gd
from gazedrift.figures.estimates import companions
from gazedrift.inference.shared_terms import completed

FREE = ["d", "sigma", "theta"]


@cache
def study():
    data = gaze_groups(1, d=2)
    trials, odd = data.trials, data.trials["trial"] % 2
    trials["half"], trials["dose mg"] = np.where(odd, "x", "y"), trials["subject"] % 3
    trials["age_at_visit"] = trials["age"] + odd
    return data


def texts(formulas):
    return [each.text for each in completed(formulas, FREE, (), study().trials).values()]


@pytest.mark.parametrize(
    ("terms", "shared"),
    [
        ("group", "group"),
        ("group + half + value_left", "group"),
        ("half * group", "half + group + half:group"),
        ("scale(age) + I(age**2)", "scale(age) + I(age ** 2)"),
        ("factor(`dose mg`)", "factor(`dose mg`)"),
        ("age_at_visit", "age_at_visit"),
    ],
)
def test_terms_that_compare_people_reach_every_parameter(terms, shared):
    own = f"theta ~ {terms}"
    assert texts(own) == [own, f"d ~ {shared}", f"sigma ~ {shared}"]


def test_other_formulas_gain_them_unless_they_say_otherwise():
    assert texts("theta ~ half + value_left") == ["theta ~ half + value_left"]
    assert texts(["theta ~ group", "d ~ 1", "sigma ~ half"])[1:] == [
        "d ~ 1",
        "sigma ~ group + half",
    ]
    fit = gd.fit(gd.ADDM(), study(), formulas=["theta ~ age", "d ~ half - age"], fix={"lapse": 0})
    assert list(fit.coefficients.query("parameter == 'd'")["term"]) == ["Intercept", "half[y]"]


@given(st.dictionaries(st.sampled_from(FREE), st.sampled_from(["1", "age", "half", "half*group"])))
def test_completing_twice_adds_nothing(terms):
    once = texts([f"{name} ~ {text}" for name, text in terms.items()])
    assert texts(once) == once


@pytest.mark.parametrize("term", ["group", "age"])
def test_a_difference_in_d_does_not_pass_for_one_in_theta(term):
    data = gaze_groups(2, people=30, d=2.5, spread=0.3)
    fit = gd.fit(gd.ADDM(), data, formulas=f"theta ~ {term}")
    p = fit.contrasts.set_index("parameter")["p"]
    assert p.index[0] == "theta"
    assert p["theta"] > 0.05 > 1e-6 > p["d"]
    assert "'d ~ 1'" in fit.verdict
    narrow = fit.refit(formulas=[f"theta ~ {term}", "d ~ 1", "sigma ~ 1", "lapse ~ 1"])
    assert narrow.contrasts["p"].item() < 0.01
    assert narrow.refit().loglik == pytest.approx(narrow.loglik)


def test_groups_get_the_estimates_of_their_own_fits():
    data, model = learning_groups(1, people=12, trials=100, beta=2.5), gd.two_step.Hybrid()
    together, apart = gd.fit(model, data, formulas="w ~ group"), gd.fit(model, data, by="group")
    both = together.table.merge(apart.table, on=["group", "parameter"])
    assert len(both) == 10
    np.testing.assert_allclose(both["estimate_x"], both["estimate_y"], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(both["se_x"], both["se_y"], rtol=0.02)


def test_a_learners_fit_with_a_covariate_is_at_its_maximum():
    data, model = learning_groups(3, people=12, trials=100, beta=2.5), gd.two_step.Hybrid()
    fit = gd.fit(model, data, formulas="w ~ age")
    assert gd.loglik(model, data, fit.params).sum() == pytest.approx(fit.loglik)
    age = (data.trials["age"] - data.trials["age"].mean()).to_numpy()
    for step in (-1e-3, 1e-3):
        moved = fit.params | {"beta": fit.params["beta"] * np.exp(step * age)}
        assert gd.loglik(model, data, moved).sum() < fit.loglik


def test_a_refit_may_fix_or_free_a_parameter_that_gained_a_term():
    fixed = gd.fit(gd.ADDM(), study(), formulas="theta ~ group").refit(fix={"lapse": 0.02})
    assert fixed.formulas == ("theta ~ group", "d ~ group", "sigma ~ group")
    assert "lapse ~ group" in fixed.refit(fix={}).formulas


def test_a_report_fits_each_person_without_those_terms():
    fit = gd.fit(gd.ADDM(), study(), formulas="theta ~ group + half")
    assert companions(fit)[0].formulas == ("theta ~ half",)


def test_a_hierarchy_gains_them_too_and_its_people_still_vary():
    formula = "theta ~ group + (1 | subject)"
    prior = gd.sample(gd.ADDM(), study(), formulas=formula, prior_only=True, draws=10, seed=1)
    varying = [f"{name} ~ group + (1 | subject)" for name in FREE]
    assert prior.formulas == (*varying, "lapse ~ group")


@pytest.mark.parametrize("by", [None, "subject"])
def test_a_condition_that_moves_d_does_not_pass_for_one_that_moves_theta(by):
    def p(fit):
        contrasts = fit.contrasts_over_people if by else fit.contrasts
        return contrasts.set_index("parameter")["p"]["theta"]

    fit = gd.fit(gd.ADDM(), gaze_conditions(1, d=1.8), by=by, formulas="theta ~ condition")
    assert fit.formulas == ("theta ~ condition", "d ~ condition", "sigma ~ condition")
    assert p(fit) > 0.05 > 0.001 > p(fit.refit(formulas=["theta ~ condition", "d ~ 1"]))
    assert "This tests d ~ condition and" in gd.compare(fit, fit.refit(formulas=None)).verdict


def test_a_condition_that_moves_theta_alone_keeps_its_formula():
    fit = gd.fit(gd.ADDM(), gaze_conditions(1, theta=2), formulas="theta ~ condition")
    assert fit.formulas == ("theta ~ condition",)
    assert fit.contrasts["p"].item() < 0.001


def test_a_hierarchy_gains_a_condition_that_moves_d():
    data, fix = gaze_conditions(1, people=3, trials=200, d=2), {"lapse": 0.02, "sigma": 0.02}
    posterior = gd.sample(
        gd.ADDM(), data, formulas="theta ~ condition", fix=fix, exact=True, draws=10, tune=20,
        chains=2, seed=1,
    )  # fmt: skip
    assert posterior.formulas == ("d ~ condition + (1 | subject)", "theta ~ condition")


def test_a_bootstrap_of_few_people_is_as_wide_as_their_t_interval():
    fit = gd.fit(gd.ADDM(), gaze_groups(1, people=5, trials=100, spread=2), fix={"lapse": 0.02})
    found, own = (x.set_index("parameter").loc["theta"] for x in (fit.bootstrap(100, 1), fit.table))
    assert found["high"] - found["low"] == pytest.approx(own["high"] - own["low"], rel=0.25)


def test_each_parameter_keeps_its_own_form_of_a_column():
    given = ["theta ~ age", "d ~ scale(age)"]
    assert texts(given) == [*given, "sigma ~ age"]


def test_people_vary_in_the_parameter_by_which_a_hierarchy_compares_them():
    prior = gd.sample(gd.ADDM(), study(), formulas="theta ~ group", prior_only=True, draws=10)
    assert "theta ~ group + (1 | subject)" in prior.formulas


def test_a_prior_holds_for_the_value_at_the_covariates_mean():
    priors = {"d": stats.norm(1.5e-4, 5e-7), "lapse": stats.beta(2, 50)}
    fit = gd.fit(gd.ADDM(), study(), formulas="theta ~ age", priors=priors)
    assert fit.converged
    assert np.exp(np.log(fit.params["d"]).mean()) == pytest.approx(1.5e-4, rel=0.03)
    assert fit.contrasts.set_index("parameter")["p"]["d"] < 0.01
