"""Reports and analyses of other models than the papers', and of other data."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from cases import PAPER
from matplotlib.figure import Figure
from pages import Page
from test_analysis import GAZE, simulated
from test_simulate import random_design

import gazedrift as gd
from gazedrift import analysis
from gazedrift.analysis.predictive import outcomes

pytestmark = pytest.mark.usefixtures("undrawn", "one_motor_time")
ADDITIVE = gd.ADDM(attention="additive")


@pytest.fixture
def one_motor_time(monkeypatch):
    """Each further one is another model to compile."""
    monkeypatch.setattr("gazedrift.figures.estimates.MOTOR_TIMES", [0])


@pytest.fixture(scope="module")
def additive():
    design = random_design(450, 2).assign(subject=lambda t: t.index % 3)
    design[["value_a", "value_b"]] -= 5  # on which scale the two forms differ most
    return gd.simulate(ADDITIVE, design, {"d": 3e-4, "sigma": 0.02, "bonus": 4}, seed=1, gaze=GAZE)


@pytest.fixture(scope="module")
def shares():
    """Nine options, of which half of the trials offer five, in GLAM's layout."""
    data = simulated(9, people=3, trials=30)
    values, dwell = data.arrays.values.copy(), data.arrays.dwell() + 1
    values[::2, 5:], dwell[::2, 5:] = np.nan, np.nan
    table = data.trials[["subject", "trial", "rt"]].assign(choice=np.nanargmax(dwell, axis=1))
    table[[f"item_value_{i}" for i in range(9)]] = values
    table[[f"gaze_{i}" for i in range(9)]] = dwell / np.nansum(dwell, axis=1, keepdims=True)
    return gd.read(table)


def test_the_report_finds_that_gaze_is_additive(additive, tmp_path):
    fit = gd.fit(ADDITIVE, additive, by="subject")
    text = Page(gd.report(fit, tmp_path, repeats=1, seed=1)).text
    assert "Additive gaze fits better than multiplicative: by" in text
    assert "Additive is better for 3 of 3 people" in text
    assert "Gaze added a bonus" in text
    assert "with bonus = 0 keeps" in text
    table = pd.read_csv(tmp_path / "tables" / "gaze_forms.csv").set_index("gaze")
    assert table.loc["additive", "loglik_by_person"] == pytest.approx(fit.loglik)
    plain = gd.fit(gd.ADDM(), additive).loglik
    assert table.loc["multiplicative", "loglik_pooled"] == pytest.approx(plain)
    assert table["gain_pooled"].idxmax() == "both"
    assert [file.name for file in tmp_path.glob("tables/*motor*")] == ["bonus_by_motor.csv"]


def test_a_rule_of_gaze_has_no_unbiased_rival(additive, tmp_path):
    def spotlight(value, looked, pull):
        return value + jnp.where(looked, pull, 0)

    model = gd.ADDM(attention=gd.rule(spotlight, pull=(1, -10, 10)))
    fit = gd.fit(model, additive.select(additive.trials["subject"] == 0))
    text = Page(gd.report(fit, tmp_path, repeats=1, seed=1)).text
    assert "our own function, spotlight(value, looked, pull)" in text
    assert "a claim about pull" in text
    assert "no gaze bias" not in text
    gain = pd.read_csv(tmp_path / "tables" / "gaze_forms.csv").set_index("gaze")["gain_pooled"]
    assert gain["rule(spotlight)"] == pytest.approx(gain["additive"], abs=0.01)


def test_gaze_shares_get_glam_and_nothing_that_needs_fixations(shares, tmp_path):
    text = Page(gd.report(shares, tmp_path, repeats=2, seed=1)).text
    for words in ("a GLAM report", "no single fixations", "gamma = 1", "Thomas, A. W."):
        assert words in text
    for words in ("theta", "last seen", "last_seen", "Motor time", "Kaplan"):
        assert words not in text
    assert (tmp_path / "figures" / "set_size.csv").exists()
    tests = (analysis.duration_contrasts, analysis.gaze_preferences, analysis.first_look_and_choice)
    for refuses in (*tests, *(each for each in analysis.CURVES if each.ordered)):
        name = getattr(refuses, "name", None) or refuses.__name__
        with pytest.raises(gd.InputError, match=f"{name} needs the fixations"):
            refuses(shares)


def test_many_positions_go_along_the_x_axis():
    data = simulated(9, people=2, trials=20)
    curve = analysis.gaze_by_position_from_start
    panel = gd.figures.curve_panel(analysis.Comparison(data, {"model": data}, [curve]), curve)
    panel.draw(axes := Figure().add_subplot())
    assert [label.get_text() for label in axes.get_xticklabels()] == data.options
    assert list(axes.lines[0].get_ydata()) == list(curve(data).query("x == 1")["mean"])


def test_curves_that_take_shares_do_not_depend_on_the_order(additive):
    backwards = gd.Data(additive.trials, additive.fixations[::-1])
    for curve in (*analysis.CURVES, *analysis.ANY_OPTION):
        if not curve.ordered:
            pd.testing.assert_frame_equal(curve(backwards), curve(additive))


def test_curves_of_any_option_agree_with_a_loop(shares):
    one, rows = shares.select(shares.trials["subject"] == 0), []
    for values, choice in zip(one.arrays.values, one.arrays.choice, strict=True):
        for i in np.flatnonzero(~np.isnan(values)):
            rows.append((values[i] - np.nanmax(np.delete(values, i)), i == choice))
    expected = pd.DataFrame(rows).groupby(0)[1].mean()
    found = analysis.choice_by_value_over_best(one).set_index("x")["mean"]
    assert found.to_dict() == pytest.approx(expected.to_dict())


@pytest.fixture(scope="module")
def hurried(additive):
    table = additive.to_table()
    table["choice"] = table["choice"].where(table["rt"] < 2500)
    return gd.read(table.assign(rt=table["rt"].clip(upper=2500)), deadline=2500)


def test_analyses_leave_out_missed_deadlines(hurried):
    missed, answered = hurried.trials["choice"].isna(), hurried.answered()
    assert missed.sum() > 20
    tests = (analysis.duration_contrasts, analysis.gaze_preferences, analysis.first_look_and_choice)
    for function in (*analysis.CURVES, *analysis.ANY_OPTION, *tests):
        pd.testing.assert_frame_equal(function(hurried), function(answered))
    found = analysis.descriptives(hurried).set_index("quantity")["value"]
    assert found["deadline_missed"] == pytest.approx(100 * missed.mean())
    assert found["mean_rt"] == pytest.approx(answered.trials["rt"].mean())
    table = outcomes(hurried)
    assert list(table.pop("P(deadline missed)")) == list(missed)
    assert table[missed].isna().all(axis=None)
    with pytest.raises(gd.InputError, match="Every trial missed"):
        analysis.rt_distribution(hurried.select(missed))


def test_a_report_on_many_options_with_missed_deadlines(tmp_path):
    design = random_design(60, 4).assign(subject=1, response_deadline=3000.0)
    design.loc[::2, "value_d"] = np.nan
    data = gd.simulate(gd.ADDM(), design, PAPER, seed=1, gaze=GAZE)
    missed = data.trials["choice"].isna()
    fit = gd.fit(gd.ADDM(), data, fix={"d": 2e-4, "sigma": 0.02, "lapse": 0.01})
    text = Page(gd.report(fit, tmp_path, repeats=5, seed=1)).text
    assert f"We took {missed.sum()} missed deadlines as censored" in text
    assert "Both hold d, sigma and lapse fixed" in text
    assert "P(deadline missed)" in text
    forms = pd.read_csv(tmp_path / "tables" / "gaze_forms.csv")
    assert list(forms["gaze"]) == ["multiplicative", "additive"]
    assert {"any_option.csv", "set_size.csv"} < {file.name for file in tmp_path.glob("figures/*")}
    predicted = pd.read_csv(tmp_path / "predictions.csv")
    assert list(predicted.filter(regex="^p_").sum(axis=1)) == pytest.approx([1] * 60)
