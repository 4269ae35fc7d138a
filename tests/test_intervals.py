import numpy as np
import pandas as pd
import pytest
from people_cases import TYPICAL, study
from scipy import stats
from two_step_cases import LEARNING, choice_table, with_gaze

import gazedrift as gd
from gazedrift import two_step
from gazedrift.cli import main

MODEL, NO_LAPSE = gd.ADDM(), {"lapse": 0}
ONLY_THETA = {name: x for name, x in TYPICAL.items() if name != "theta"}


@pytest.mark.parametrize("name", ["d", "theta", "beta"])
def test_a_profile_ends_where_a_fixed_fit_has_lost_half_a_chi_square(name):
    if name == "beta":
        fit = gd.fit(two_step.Hybrid(), two_step.read(choice_table(1, 400)))
    else:
        fit = gd.fit(MODEL, study(1, 120), fix=NO_LAPSE)
    for end in fit.profile(name).loc[0, ["low", "high"]]:
        lost = fit.loglik - fit.refit(fix=fit.fixed | {name: end}).loglik
        assert lost == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.02)


def test_a_pooled_profile_is_as_wide_as_the_clustered_interval():
    data = study(12, 100, theta_sd=0.5)
    fit = gd.fit(MODEL, data, formulas="theta ~ condition", fix=NO_LAPSE)
    ours, usual = (x[x["parameter"] == "theta"] for x in (fit.profile(), fit.table))
    assert (usual["se"] > 1.5 * usual["se_independent"]).all()
    assert list(ours["high"] - ours["low"]) == pytest.approx(
        list(usual["high"] - usual["low"]), rel=0.15
    )


def test_at_a_limit_the_profile_is_the_fits_own_one_sided_interval():
    fit = gd.fit(MODEL, study(3), by="subject")
    both = fit.profile("lapse").merge(fit.table, on=["subject", "parameter", "status"])
    both = both[both["status"] == "at lower limit"]
    assert len(both)
    assert (both["low_x"] == 0).all()
    assert np.allclose(both["high_x"], both["high_y"])


def test_resampling_people_matches_the_clustered_errors():
    fit = gd.fit(MODEL, study(20, 40, theta_sd=0.7), fix=ONLY_THETA, formulas="theta ~ condition")
    table = fit.bootstrap(60, seed=1)
    assert list(table["se"]) == pytest.approx([*fit.table["se"][:2], *fit.contrasts["se"]], rel=0.3)
    assert table["se"][0] > 1.3 * fit.table["se_independent"][0]
    assert table["contrast"].iloc[-1] == "condition: b - a"
    assert not table["failures"].any()


def test_one_person_is_simulated():
    fit = gd.fit(MODEL, study(1, 200), fix=ONLY_THETA)
    row = fit.bootstrap(60, seed=1).iloc[0]
    assert row["se"] == pytest.approx(fit.table["se"][0], rel=0.3)
    assert row["low"] < row["estimate"] < row["high"]
    assert row["method"] == "simulated from the fit"


@pytest.mark.parametrize("by", [None, "subject"])
def test_learners_have_both_kinds_of_interval(by):
    choices = gd.fit(two_step.Hybrid(), two_step.read(choice_table()), by=by, fix=LEARNING)
    joint = gd.fit(two_step.HybridADDM(), with_gaze(2, 40), by=by, fix=LEARNING, starts=1)
    for fit in (choices, joint):
        assert fit.bootstrap(3, seed=1)["se"].notna().all()
        table = fit.profile()
        assert table["estimate"].between(table["low"], table["high"]).all()


def test_failures_are_counted(caplog):
    data = study(2)
    data.trials["late"] = (data.trials["trial"] > 30) & (data.trials["subject"] == 0)
    table = gd.fit(MODEL, data, fix=ONLY_THETA, formulas="theta ~ late").bootstrap(12, seed=1)
    assert table["failures"].between(1, 11).all()
    assert "of the repeats failed" in caplog.text


def test_an_interrupted_bootstrap_resumes_to_the_same_numbers(tmp_path):
    fit, done = gd.fit(MODEL, study(), fix=ONLY_THETA), []

    def interrupt(count, _):
        if count == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit.bootstrap(6, checkpoint=tmp_path, progress=interrupt)
    table = fit.bootstrap(6, checkpoint=tmp_path, progress=lambda count, _: done.append(count))
    assert done == [3, 4, 5, 6]
    assert table.equals(fit.bootstrap(6, seed=table["seed"][0]))
    with pytest.raises(gd.InputError, match="differs in fixed"):
        fit.refit(fix=NO_LAPSE).bootstrap(6, checkpoint=tmp_path)


@pytest.mark.parametrize("kind", ["profile", "bootstrap"])
def test_the_command_writes_intervals(kind, tmp_path):
    study(2).to_table().to_csv(path := tmp_path / "fixations.csv", index=False)
    options = ["--intervals", kind, "--repeats", "3", "--seed", "1", "--out", str(tmp_path)]
    assert main(["fit", str(path), "--by", "subject", *options]) == 0
    assert len(pd.read_csv(tmp_path / "intervals.csv")) == 8


def test_bad_input():
    fit = gd.fit(MODEL, study(1), fix=NO_LAPSE, formulas="d ~ load")
    assert list(fit.profile()["low"].isna()) == [True, False, False]
    settled = fit.refit(fix=TYPICAL, formulas=None)
    for call, message in [
        (lambda: fit.profile("lapse"), "no estimated parameter 'lapse'"),
        (lambda: fit.profile("d"), "Use the bootstrap"),
        (lambda: fit.bootstrap(1), "repeats"),
        (lambda: fit.bootstrap(5, seed=-1), "seed"),
        (settled.profile, "Every parameter is fixed"),
        (settled.bootstrap, "Every parameter is fixed"),
    ]:
        with pytest.raises(gd.InputError, match=message):
            call()
