import numpy as np
import pandas as pd
import pytest
from hierarchy_cases import people_who_differ
from scipy import optimize, stats
from two_step_cases import TABLE_1, choice_table, plain_learner

import gazedrift as gd
from gazedrift import two_step
from gazedrift.cli import main

MODEL, OTHERS = gd.ADDM(), {"d": 2e-4, "sigma": 0.02, "lapse": 0.02}


@pytest.fixture
def data():
    return people_who_differ(6, 120, spread=0.3, effect=0.3)


def test_a_value_for_each_condition_is_the_separate_fits(data):
    together = gd.fit(
        MODEL,
        data,
        formulas=[f"{name} ~ half" for name in ("d", "sigma", "theta")],
        fix={"lapse": 0.02},
    )
    apart = gd.fit(MODEL, data, by="half", fix={"lapse": 0.02})
    both = together.table.merge(apart.table, on=["half", "parameter"])
    assert len(both) == 6
    for column in ("estimate", "se", "se_independent", "low"):
        assert list(both[f"{column}_x"]) == pytest.approx(list(both[f"{column}_y"]), rel=2e-3)
    assert gd.loglik(MODEL, data, together.params).sum() == pytest.approx(apart.loglik)


def test_one_persons_contrast_adds_the_conditions_variances(data):
    one = data.select(data.trials["subject"] == 0)
    contrast = gd.fit(MODEL, one, formulas="theta ~ half", fix=OTHERS).contrasts.iloc[0]
    early, late = (
        gd.fit(MODEL, one, by="half", fix=OTHERS).table.query("parameter == 'theta'").itertuples()
    )
    difference, se = late.estimate - early.estimate, np.hypot(early.se, late.se)
    assert contrast["contrast"] == "half: late - early"
    wanted = [difference, se, 2 * stats.norm.sf(abs(difference) / se)]
    assert list(contrast[["estimate", "se", "p"]]) == pytest.approx(wanted, rel=2e-3)


def test_a_covariate_acts_on_the_links_scale(data):
    x, late = data.trials["x"].to_numpy(), (data.trials["half"] == "late").to_numpy()
    fixed = {"sigma": 0.02, "theta": 0.4, "lapse": 0.02}

    def cost(b):
        return -gd.loglik(
            MODEL, data, fixed | {"d": np.exp(b[0] + b[1] * late + b[2] * (x - x.mean()) / 10)}
        ).sum()

    best = optimize.minimize(
        cost,
        [-8.5, 0, 0],
        method="Nelder-Mead",
        tol=1e-7,
        options={"initial_simplex": [-8.5, 0, 0] + 0.1 * np.eye(4, 3)},
    )
    fit = gd.fit(MODEL, data, formulas="d ~ half + x", fix=fixed)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-6)
    assert fit.table["estimate"][0] == pytest.approx(np.exp(best.x[0]), rel=1e-3)
    slope = fit.contrasts.set_index("contrast").loc["per unit of x at half = early", "estimate"]
    assert slope == pytest.approx(np.exp(best.x[0]) * best.x[2] / 10, rel=0.01)
    assert fit.coefficients["estimate"].iloc[2] == pytest.approx(best.x[2] / 10, rel=0.01)


def test_an_interaction_is_a_difference_of_differences(data):
    data.trials["load"] = data.trials["trial"] // 2 % 3
    fit = gd.fit(MODEL, data, formulas="theta ~ half * factor(load)", fix=OTHERS)
    theta = fit.table.set_index(["half", "load"])["estimate"]
    wanted = theta["late", 2] - theta["early", 2] - theta["late", 1] + theta["early", 1]
    contrasts = fit.contrasts.set_index("contrast")["estimate"]
    assert contrasts["(half: late - early) by (load: 2 - 1)"] == pytest.approx(wanted)


def test_a_person_who_lacks_a_condition(data):
    data = data.select((data.trials["subject"] != 0) | (data.trials["half"] == "late"))
    fit = gd.fit(MODEL, data, by="subject", formulas="theta ~ half", fix=OTHERS)
    theta = fit.table.query("parameter == 'theta'").pivot(
        index="subject", columns="half", values="estimate"
    )
    assert list(theta.count()) == [5, 6]
    test = stats.ttest_rel(theta["late"][1:], theta["early"][1:])
    assert list(fit.contrasts_over_people.loc[0, ["people", "p"]]) == pytest.approx(
        [5, test.pvalue]
    )
    assert gd.loglik(MODEL, data, fit.params).sum() == pytest.approx(fit.loglik)


@pytest.mark.parametrize("patients", [3, 6])
def test_groups_of_people_get_welchs_degrees_of_freedom(patients):
    data = people_who_differ(12, 30)
    data.trials["ill"] = data.trials["subject"] < patients
    fit, apart = (
        gd.fit(MODEL, data, fix=OTHERS, **how)
        for how in ({"formulas": "theta ~ ill"}, {"by": "ill"})
    )
    both = fit.table.astype({"ill": object}).merge(
        apart.table.astype({"ill": object}), on=["ill", "parameter"]
    )
    assert list(both["high_x"]) == pytest.approx(list(both["high_y"]), rel=1e-3)
    sizes, contrast = np.array([12 - patients, patients]), fit.contrasts.iloc[0]
    df = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()
    assert contrast["se"] == pytest.approx(np.hypot(*both["se_y"]), rel=1e-3)
    assert contrast["p"] == pytest.approx(
        2 * stats.t(df).sf(abs(contrast["estimate"]) / contrast["se"])
    )
    test = gd.compare(fit, gd.fit(MODEL, data, fix=OTHERS)).tests.iloc[0]
    assert test["p"] == pytest.approx(stats.f(1, df).sf(test["statistic"]), rel=0.01)


def test_a_group_of_one_person_has_no_clustered_error(data):
    data.trials["ill"] = data.trials["subject"] == 0
    fit = gd.fit(MODEL, data, formulas="theta ~ ill", fix=OTHERS)
    assert (fit.table["status"][1], np.isnan(fit.contrasts["p"][0])) == ("undetermined", True)
    with pytest.raises(gd.InputError, match="does not vary within any subject"):
        gd.fit(MODEL, data, formulas="theta ~ ill", by="subject")


def test_only_formulas_with_an_interaction_report_one(data):
    data.trials["a"] = np.where(data.trials["trial"] // 2 % 2, "x", "x/y")
    data.trials["b"] = np.where(data.trials["half"] == "late", "y/z", "z")
    for terms, count in (("a + b", 4), ("a * b", 5), ("a / b", 5)):
        assert len(gd.fit(MODEL, data, formulas=f"theta ~ {terms}", fix=OTHERS).contrasts) == count


def test_a_new_person_gets_the_median_of_their_condition(data):
    new = data.select(data.trials["subject"] == 0)
    new.trials["subject"] = 99
    by_half = gd.fit(MODEL, data, by=["subject", "half"], fix=OTHERS)
    medians = by_half.table.query("parameter == 'theta'").groupby("half")["estimate"].median()
    for fit in (by_half, gd.fit(MODEL, data, by="subject", formulas="theta ~ half", fix=OTHERS)):
        assert fit.params_for(new)["theta"] == pytest.approx(
            medians[new.trials["half"]].to_numpy(), abs=1e-3
        )


def test_three_people_together_are_three_files(data, tmp_path):
    table = data.to_table().query("subject < 3")
    options = ["--formula", "theta ~ half", "--by", "subject"]
    for name, rows in [("all", table), *table.groupby("subject")]:
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        assert (
            main(
                ["fit", str(tmp_path / f"{name}.csv"), *options, "--out", str(tmp_path / str(name))]
            )
            == 0
        )
    for file in ("parameters.csv", "contrasts.csv"):
        apart = pd.concat(
            [pd.read_csv(tmp_path / str(i) / file) for i in range(3)], ignore_index=True
        )
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "all" / file), apart)


def test_a_learning_rate_that_changes_while_a_person_learns():
    table = choice_table(people=3, trials=150).eval("late = trial > 75")
    fixed = {name: TABLE_1[name] for name in ("beta", "lam", "p", "w")}

    def cost(rates):
        return -plain_learner(table, fixed | {"alpha": rates[table["late"] * 1]})["loglik"].sum()

    best = optimize.minimize(cost, [0.4, 0.4], bounds=[(0, 1)] * 2)
    fit = gd.fit(
        two_step.Hybrid(), two_step.read(table), formulas="alpha ~ late", fix=fixed, starts=2
    )
    assert list(fit.table["estimate"][:2]) == pytest.approx(list(best.x), abs=2e-3)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)


def test_new_trials_get_their_own_conditions_values(data):
    data.trials["my half"] = data.trials["half"]
    fit = gd.fit(MODEL, data, formulas="theta ~ `my half`", fix=OTHERS)
    late = data.select(data.trials["half"] == "late")
    assert fit.params_for(late)["theta"] == pytest.approx(fit.table["estimate"][1])
    late.trials["my half"] = "never"
    with pytest.raises(gd.InputError, match="level 'never'"):
        fit.params_for(late)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("theta", "has a parameter, ~ and terms"),
        ("thetta ~ half", "Did you mean 'theta'"),
        ("theta ~ halve", "Did you mean 'half'"),
        ("theta ~ half +", "cannot be understood"),
        ("theta ~ x^2", "power"),
        ("theta ~ 0 + half", "needs its intercept"),
        ("theta ~ half + (1 | subject)", "Use sample"),
        ("theta ~ half + (1 | trial)", "only by subject"),
        ("theta ~ exit(1)", "no function in formulas 'exit'"),
        ("theta ~ x.__class__", "has a '.'"),
        ("theta ~ log(x - 50)", "gives some trials no number"),
        ("theta ~ repeat", "same in every trial"),
        ("theta ~ factor(x)", "levels"),
        ("lapse ~ half", "both be fixed"),
        (["theta ~ half", "theta ~ x"], "two formulas"),
    ],
)
def test_a_formula_that_cannot_be_used_says_why(data, formula, message):
    with pytest.raises(gd.InputError, match=message):
        gd.fit(MODEL, data, formulas=formula, fix={"lapse": 0})
