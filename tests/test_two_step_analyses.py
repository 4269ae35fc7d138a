from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from two_step_cases import NATIVE, TABLE_1, choice_table, plain_learner, with_gaze

import gazedrift as gd
from gazedrift import two_step
from gazedrift.cli import main
from gazedrift.papers import konovalov_krajbich_2016 as paper
from gazedrift.two_step import Hybrid

TERMS = ["Intercept", "reward", "transition", "reward:transition"]


def known(steps):
    """A fit that holds the true parameters of `with_gaze`."""
    return gd.fit(Hybrid(), steps, by="subject", fix=TABLE_1 | {"w": steps.trials["subject"] % 2})


@pytest.fixture(scope="module")
def fit():
    return known(with_gaze(people=10, trials=120))


@pytest.mark.parametrize("w", [0, 1])
def test_pure_learners_show_their_own_signature(w):
    steps = gd.simulate(Hybrid(), two_step.task(200, seed=w), TABLE_1 | {"w": w, "lam": 1}, seed=w)
    z = two_step.stay_regression(steps).long().set_index("term").eval("estimate / se")
    stay = two_step.stay_probabilities(steps).set_index(["reward", "transition"])["mean"]
    after_rare, after_common = (stay[1, kind] - stay[0, kind] for kind in (0, 1))
    if w == 0:
        assert z["reward"] > 8
        assert after_rare == pytest.approx(after_common, abs=0.04)
    else:
        assert z["reward:transition"] > 8
        assert after_rare < -0.03 < 0.03 < after_common


def test_one_persons_stay_regression_is_a_plain_logit_on_adjacent_trials():
    table = choice_table(people=1, trials=600, conditions=(2,)).query("trial % 11 != 0")
    before = table.assign(trial=table["trial"] + 1)[["trial", "choice1", "reward", "common"]]
    pairs = before.merge(table[["trial", "choice1", "color_1", "color_2"]], on="trial")
    pairs = pairs.assign(
        stay=(pairs["choice1_x"] == pairs["choice1_y"]) * 1, transition=pairs["common"]
    )
    plain = smf.logit(
        "stay ~ reward * transition * color", pairs.eval("color = color_1 + color_2")
    ).fit(disp=0)
    found = two_step.stay_regression(two_step.read(table)).long().set_index("term")
    assert list(found.index[3:6]) == ["color", "reward:transition", "reward:color"]
    assert found["estimate"].to_dict() == pytest.approx(plain.params.to_dict(), abs=1e-5)


def test_the_stay_regression_of_the_public_example_is_lme4s(two_step_folder):
    steps = two_step.read(two_step_folder / "hbayesdm/ts_exampleData.txt")
    model = two_step.stay_regression(steps).models["all"]
    assert (model.observations, model.loglik) == (2163, pytest.approx(-1068.11122, abs=1e-3))
    lme4 = [[1.476821, -0.201845, -1.096414, 1.860236], [0.219909, 0.367947, 0.186617, 0.465654]]
    assert pytest.approx(np.array(lme4), abs=1e-3) == model.table[["estimate", "se"]].to_numpy().T


@pytest.mark.parametrize(
    ("w", "planners"),
    [([0.1, 0.9, 0.5], [2]), ([0, 0, 0.2], [3]), ([1, 1, 0.2], [1, 2]), ([0.3, 0.3, 0.3], [])],
)
def test_groups_split_at_the_median(w, planners):
    steps = two_step.read(choice_table(conditions=(1, 2)))
    own = np.take(w, steps.trials["subject"] - 1)
    fix = TABLE_1 | {"w": np.where(steps.trials["condition"] == 1, own, 1 - own)}
    groups = two_step.groups(gd.fit(Hybrid(), steps, fix=fix))
    assert list(groups.query("group == 'model-based'")["subject"]) == planners


@pytest.fixture(scope="module")
def own_fit():
    """Children and adults, of whom half each are model-based."""
    design = two_step.task(8, 200, seed=3)
    design = design.assign(agegroup=np.where(design["subject"] > 4, "adult", "child"))
    params = TABLE_1 | {"w": design["subject"] % 2, "beta": 8}
    steps = gd.simulate(Hybrid(), design.assign(age=design["subject"] + 8), params, seed=3)
    return gd.fit(Hybrid(), steps, by="subject", fix={"alpha": 0.4, "lam": 0.6, "beta": 8})


@pytest.mark.parametrize(
    "pooling", [{"by": "agegroup"}, {"by": None}, {"by": None, "formulas": "w ~ age"}]
)
def test_groups_of_a_fit_that_pools_people_are_those_of_their_own_fits(own_fit, pooling):
    pooled = own_fit.refit(**pooling)
    groups = two_step.groups(pooled)
    assert list(groups.query("group == 'model-based'")["subject"]) == [1, 3, 5, 7]
    assert list(groups["w"]) == pytest.approx(list(two_step.groups(own_fit)["w"]), abs=1e-4)
    pd.testing.assert_frame_equal(*map(two_step.stay_probabilities, (pooled, own_fit)))


def test_groups_of_a_posterior_without_personal_w_are_those_of_own_fits(own_fit):
    settings = {"fix": own_fit.fixed, "prior_only": True, "draws": 20, "seed": 1}
    pooled = gd.sample(Hybrid(), own_fit.data, formulas="w ~ 1", **settings)
    pd.testing.assert_frame_equal(two_step.groups(pooled), two_step.groups(own_fit))


def test_everyone_who_was_fitted_counts_whatever_their_status(own_fit):
    fit = own_fit.refit(fix={}, trials="subject != 2 and trial < 40")
    assert {"undetermined", "at upper limit"} <= set(fit.table["status"])
    assert list(two_step.groups(fit)["subject"]) == [1, 3, 4, 5, 6, 7, 8]
    summary = two_step.parameter_summary(fit).set_index("parameter")["mean"].drop("loglik")
    means = fit.table.groupby("parameter")["estimate"].mean()
    assert summary.to_dict() == pytest.approx(means.to_dict())


@pytest.mark.parametrize("stage", [1, 2])
def test_gaze_measures_are_those_of_a_plain_loop(fit, stage):
    steps, found = fit.data, two_step.gaze_measures(fit, stage)
    values, earned = plain_learner(steps.trials, fit.params), np.zeros((2, 2))
    for row, trial in enumerate(steps.trials[:120].itertuples()):
        looks = steps.fixations.query(
            f"subject == 1 and trial == {trial.trial} and stage == {stage}"
        )
        b, own = (looks["gaze"] == "2").to_numpy(), found.iloc[row]
        assert own["gazes"] == len(b)
        if len(b):
            duration = looks["duration"].to_numpy()
            wanted = [b[0], b[-1], duration[-1], duration[b].sum() - duration[~b].sum()]
            assert list(own[["first_b", "last_b", "last_dwell", "advantage"]]) == pytest.approx(
                np.array(wanted)
            )
        chances = steps.trials.filter(like="p_reward").iloc[row].to_numpy().reshape(2, 2)
        for name, each in (("expected", chances), ("accumulated", earned)):
            lead = 0.4 * np.diff(each.max(axis=1)) if stage == 1 else np.diff(each[trial.state - 1])
            assert own[name] == pytest.approx(lead[0])
        earned[trial.state - 1, trial.choice2 - 1] += trial.reward
    assert list(found["q"]) == pytest.approx(list(values[f"q{stage}_2"] - values[f"q{stage}_1"]))


def test_first_gazes_are_statsmodels_clustered_logit_with_and_without_an_outlier():
    steps = with_gaze(people=12, trials=100, planned=1)
    rows = two_step.gaze_measures(known(steps))
    third = (rows["subject"] == 3) & (rows["q"].abs() > 0)
    aimed = np.where((rows["q"] > 0) == (rows["q"].abs() > 0.02), "2", "1")
    looks = rows[steps.keys].assign(stage=1, gaze=aimed, duration=300.0)[third]
    steps.fixations = pd.concat([steps.fixations.query("subject != 3"), looks])
    table = two_step.first_gaze_regression(known(steps))
    assert "The outlier is subject 3" in table.heading

    rows = two_step.gaze_measures(known(steps)).query("gazes > 0 and abs(q) > 1e-12")
    rows = rows.assign(better=(rows["first_b"] == (rows["q"] > 0)) * 1, gap=rows["q"].abs())
    for name, part in (("all data", rows), ("without outlier", rows.query("subject != 3"))):
        plain = smf.logit("better ~ gap * w", part).fit(
            disp=0, cov_type="cluster", cov_kwds={"groups": part["subject"]}
        )
        found = table.models[f"By w, {name}"].table[["estimate", "se"]].to_numpy()
        assert found == pytest.approx(np.column_stack([plain.params, plain.bse]), rel=1e-4)


def test_choice_tables_have_the_supplements_terms_and_random_effects(fit):
    tables = two_step.choice_tables(fit)

    def parameters(model):
        return len(model.table), round(model.aic / 2 + model.loglik)

    # These counts follow from the supplement's own AICs and log-likelihoods.
    table_4 = [parameters(model) for model in tables["first_choice_expected_value"].models.values()]
    assert table_4 == [(11, 39), (10, 31)] * 2
    assert [parameters(m) for m in tables["second_choice"].models.values()] == [
        (10, 31),
        (6, 27),
        (6, 27),
    ]
    assert [parameters(m) for m in tables["first_choice_usual_lookers"].models.values()] == [
        (11, 39),
        (7, 35),
        (7, 35),
    ]
    whole, common, rare = (
        tables[f"second_choice{kind}"].models["All data"].observations
        for kind in ("", "_common", "_rare")
    )
    assert whole == common + rare == (two_step.gaze_measures(fit, 2)["gazes"] > 1).sum()


def test_one_persons_choice_regression_is_a_plain_logit(fit):
    rows = two_step.gaze_measures(fit).assign(subject=1)
    formula = "chose_b ~ q + previous_b + first_b + last_b * I(last_dwell / 100)"
    plain = smf.logit(formula, rows.query("gazes > 1")).fit(disp=0)
    found = two_step.choice_regression(rows, by=None).table["estimate"]
    assert list(found) == pytest.approx(list(plain.params), abs=1e-5)


def test_the_figure_of_gaze_shows_means_over_people(fit):
    rows = two_step.gaze_measures(fit)
    rate = (rows["gazes"] == 0).groupby(rows["subject"]).mean()
    usual = rate[(rate <= rate.mean()) & (rate.index % 2 == 0)]
    table = two_step.gaze_figure(fit, everyone=False).table()
    point = table.query("curve == 'gaze_counts' and group == 'model-free' and x == 0").iloc[0]
    assert list(point[["mean", "se", "people"]]) == pytest.approx(
        [usual.mean(), usual.sem(), len(usual)]
    )


def test_gaze_is_analysed_where_it_was_recorded():
    steps = with_gaze(conditions=(1, 2))
    steps.fixations = steps.fixations.query("condition == 2 and subject != 2")
    fit = known(steps)
    rows = two_step.gaze_measures(fit).query("condition == 2 and subject in (4, 6)")
    table = two_step.gaze_figure(fit).table()
    point = table.query("curve == 'gaze_counts' and group == 'model-free' and x == 0")
    assert point["mean"].item() == pytest.approx((rows["gazes"] == 0).mean())


def test_the_command_on_choices_alone(tmp_path, capsys):
    table = choice_table(people=6)[NATIVE].rename(columns={"reward": "won"})
    table["subject"] = table["subject"].astype(str).replace({"1": "<b>x</b>", "2": "=1+1"})
    table.loc[5, "choice1"] = -1
    table.to_csv(tmp_path / "task.csv", index=False)
    command = ["two-step", str(tmp_path / "task.csv"), "--out", str(tmp_path / "out")]
    assert main(command) == 1
    assert "--column reward=NAME" in capsys.readouterr().err
    assert main([*command, "--column", "reward=won", "--missed", "-1"]) == 0
    assert "1 trial with no response" in capsys.readouterr().out
    stay = pd.read_csv(tmp_path / "out/stay.csv")
    assert list(stay.columns[:5]) == ["group", "term", "estimate", "se", "p"]
    assert list(stay["group"].unique()) == ["all", "model-free", "model-based"]
    assert list(stay["term"][:4]) == TERMS
    parameters = pd.read_csv(tmp_path / "out/parameters.csv")
    assert (len(parameters), "'=1+1" in set(parameters["subject"])) == (30, True)
    assert len(pd.read_csv(tmp_path / "out/values.csv")) == len(table)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<b>x</b>" not in page
    assert "simulated." not in page
    assert (tmp_path / "out/figures/stay.png").exists()


def test_a_report_on_one_person_with_little_gaze(tmp_path):
    steps = with_gaze(people=1, trials=25, conditions=(2,))
    page = gd.report(gd.fit(two_step.HybridADDM(), steps), tmp_path).read_text(encoding="utf-8")
    assert "there are no groups" in page
    assert "Supplementary Note 1 does not apply" in page


def test_the_people_of_the_reproduction_have_the_papers_moments():
    people = paper.draw_people(20_000, seed=0).groupby("condition")
    for condition, moments in paper.TABLE_1.items():
        for name, wanted in moments.items():
            drawn = people.get_group(condition)[name]
            assert (drawn.mean(), drawn.std()) == pytest.approx(wanted, abs=0.03 * wanted[1])


def test_the_reproduction(tmp_path, monkeypatch):
    # test_quantiles.py tests those fits, which take most of the time.
    monkeypatch.setattr(gd, "fit_quantiles", partial(gd.fit_quantiles, sets=200))
    assert main(["reproduce", "2016", "--out", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "All data on this page are simulated" in page
    assert all(f"Supplementary Table {number}" in page for number in range(1, 9))
    assert len(list(tmp_path.glob("figures/quantile_fit_?.pdf"))) == 4
    for path in [*tmp_path.glob("tables/*.html"), *tmp_path.glob("tables/*.tex")]:
        assert "Simulated data" in path.read_text(encoding="utf-8")
    for path in [*tmp_path.glob("*/*.csv"), tmp_path / "stay.csv"]:
        assert "simulated" in path.read_text(encoding="utf-8").partition("\n")[0]
    recovery = pd.read_csv(tmp_path / "tables/addm_recovery.csv").dropna()
    assert len(recovery) == 12
    assert ((recovery["likelihood"] - recovery["truth"]).abs() < 3 * recovery["se"]).all()
    assert two_step.read(tmp_path / "simulated.csv").simulated
