from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gazedrift as gd
from gazedrift.cli import main
from gazedrift.inference.quantiles import race

MODEL = gd.ADDM()
TRUTH = {"d": 0.0039, "sigma": 0.033, "theta": 0.3}
ALL_FIXED = TRUTH | {"t_er": 350}
GAZE = gd.gaze.Stated(duration=stats.lognorm(0.5, scale=300), order="alternating")
LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]


def simulated(trials, options=2, model=MODEL, params=TRUTH):
    values = np.random.default_rng(1).uniform(0, 0.8, (trials, options))
    design = pd.DataFrame(values, columns=[f"value_{name}" for name in "abcd"[:options]])
    return gd.simulate(model, design, params, seed=1, gaze=GAZE, non_decision=350)


def edited(data, **columns):
    return gd.Data(data.trials.assign(**columns), data.fixations)


@pytest.fixture(scope="module")
def study():
    return simulated(3000)


@pytest.fixture(scope="module")
def small():
    return simulated(600)


def slow_cells(data, centres, by_choice):
    """The RTs of each bin, or of each choice in each bin."""
    cells = {}
    for trial in data.trials.to_dict("records"):
        values = {name: trial[f"value_{name}"] for name in data.options}
        if len(values) == 2:
            difficulty, side = values["a"] - values["b"], trial["choice"]
        else:
            *others, best = sorted(values.values())
            difficulty, side = best - sum(others) / len(others), values[trial["choice"]] == best
        centre = min(centres, key=lambda centre: abs(centre - difficulty))
        cells.setdefault((centre, side if by_choice else None), []).append(trial["rt"])
    return {key: np.array(rts) for key, rts in cells.items()}


@pytest.mark.parametrize(
    ("options", "centres", "by_choice", "settings", "gaze"),
    [
        (2, [-0.4, 0, 0.4], False, {}, None),
        (2, [-0.2, 0.2], True, {"motor": 60}, "observed"),
        (3, [0.2, 0.4], True, {"stopping": "best_vs_average"}, None),
    ],
)
def test_chi_squared_is_that_of_a_slow_loop(
    options, centres, by_choice, settings, gaze, monkeypatch
):
    monkeypatch.setattr(race, "REPEATS", 100)
    model = gd.ADDM(**settings)
    data = simulated(1000, options, model)
    wrong = {"d": 0.002, "sigma": 0.04, "theta": 0.6, "lapse": 0.05, "t_er": 300}
    fit = gd.fit_quantiles(
        model, data, fix=wrong, bins=centres, by_choice=by_choice, gaze=gaze, seed=1
    )
    again = gd.simulate(model, data, fit.params, 80, 2, gaze=fit.gaze, non_decision=fit.t_er)
    observed, predicted = (slow_cells(each, centres, by_choice) for each in (data, again))
    total = 0
    for key, rts in observed.items():
        for low, high in pairwise([0, *np.quantile(rts, LEVELS), np.inf]):
            expected = np.sum((low < predicted[key]) & (predicted[key] <= high)) / 80
            total += (np.sum((low < rts) & (rts <= high)) - expected) ** 2 / expected
    assert total > 5 * fit.df
    assert fit.chi_squared == pytest.approx(total, rel=0.06)
    assert fit.df == 6 * len(observed) - len(centres)
    assert "differ from the data's" in fit.verdict
    if not by_choice:
        for column, cells, tolerance in (
            ("observed", observed, 1e-9),
            ("predicted", predicted, 0.03),
        ):
            quantiles = np.ravel([np.quantile(cells[centre, None], LEVELS) for centre in centres])
            np.testing.assert_allclose(fit.quantiles[column], quantiles, rtol=tolerance)


def test_default_ranges_hold_the_truth_and_the_fit_finds_it(study):
    fit = gd.fit_quantiles(MODEL, study, sets=2000, by_choice=True, seed=1)
    assert all(low < ALL_FIXED[name] < high for name, (low, high) in fit.ranges.items())
    # Without the fixations, only the drift averaged over both looks is well determined.
    assert fit.params["d"] * (1 + fit.params["theta"]) == pytest.approx(0.0039 * 1.3, rel=0.2)
    assert fit.params["sigma"] == pytest.approx(TRUTH["sigma"], rel=0.08)
    assert fit.t_er == pytest.approx(350, abs=30)
    assert fit.gaze == gd.gaze.NAMED["alternating"]
    assert len(fit.candidates) == 2000
    assert fit.candidates["chi_squared"].iloc[0] == fit.chi_squared
    assert "say little about theta" in repr(fit)


@pytest.mark.parametrize(("options", "stopping"), [(3, "best_vs_next"), (4, "best_vs_average")])
def test_more_options(options, stopping):
    model = gd.ADDM(stopping=stopping, motor=100)
    data = simulated(1500, options, model)
    fit = gd.fit_quantiles(model, data, fix={"theta": 0.3}, sets=500, by_choice=True, seed=1)
    assert fit.params == pytest.approx(TRUTH, rel=0.2)
    assert fit.t_er == pytest.approx(350, abs=40)
    assert fit.gaze == gd.gaze.NAMED["corrected"]
    assert (fit.quantiles["difficulty"] > 0).all()


def test_a_grid_finds_the_truth_and_says_when_it_ends_too_soon(study):
    grid = {"d": [0.002, 0.0039, 0.006], "sigma": [0.028, 0.033, 0.038], "t_er": [250, 300, 350]}
    fit = gd.fit_quantiles(MODEL, study, grid=grid, fix={"theta": 0.3}, seed=1)
    assert (fit.params, fit.t_er, len(fit.candidates)) == (TRUTH, 350, 27)
    assert list(fit.table["status"]) == ["estimated", "estimated", "fixed", "at upper limit"]
    assert "agree with the data's" in fit.verdict
    assert "t_er is at the upper edge" in fit.verdict


@pytest.mark.parametrize("by_choice", [False, True])
def test_racing_finds_what_simulating_every_set_in_full_finds(small, by_choice, monkeypatch):
    raced = gd.fit_quantiles(MODEL, small, sets=300, by_choice=by_choice, seed=1)
    monkeypatch.setattr(race, "MARGIN", 1e9)
    monkeypatch.setattr(race, "_FIRST_ROUND", 6000)
    full = gd.fit_quantiles(MODEL, small, sets=300, by_choice=by_choice, seed=1)
    assert (full.candidates["simulated"] == 6000).all()
    both = full.candidates.merge(raced.candidates, on="d", suffixes=("", "_raced"))
    assert both["simulated_raced"].sum() < both["simulated"].sum() / 5
    # The two draw different trials, so sets nearer than that noise may swap places.
    noise = 2 * np.sqrt(2 * full.chi_squared / race.REPEATS)
    near = both[both["chi_squared"] < full.chi_squared + noise]
    assert (near["simulated_raced"] == 6000).all()
    assert raced.params["d"] in set(near["d"])


def test_a_seed_gives_one_result_on_any_number_of_threads(small):
    fits, calls = [], []
    try:
        for threads in (1, 3):
            gd.set_threads(threads)
            seed = fits[0].seed if fits else None
            fits.append(
                gd.fit_quantiles(
                    MODEL, small, sets=600, seed=seed, progress=lambda *x: calls.append(x)
                )
            )
    finally:
        gd.set_threads(None)
    pd.testing.assert_frame_equal(fits[0].candidates, fits[1].candidates, check_exact=True)
    pd.testing.assert_frame_equal(fits[0].quantiles, fits[1].quantiles, check_exact=True)
    assert calls[-1][0] == calls[-1][1]


def test_rounded_rts_do_not_look_like_a_misfit(study):
    coarse = edited(study, rt=(study.trials["rt"] / 250).round() * 250)
    fit, exact = (gd.fit_quantiles(MODEL, each, fix=ALL_FIXED, seed=1) for each in (coarse, study))
    assert fit.df < exact.df
    assert fit.chi_squared < 1.6 * fit.df


def test_sparse_bins_join_and_no_trial_is_lost(small):
    fit = gd.fit_quantiles(MODEL, small, fix=ALL_FIXED, bins=np.linspace(-1, 1, 11), seed=1)
    bins = fit.quantiles[fit.quantiles["level"] == 0.5]
    assert list(fit.quantiles) == ["difficulty", "level", "trials", "observed", "predicted"]
    assert bins["trials"].sum() == 600
    assert bins["trials"].min() >= 50
    np.testing.assert_allclose(bins["difficulty"].iloc[1:-1], [-0.2, 0, 0.2], atol=1e-9)


def test_pairs_from_three_positions_have_signed_differences():
    values = np.random.default_rng(1).uniform(0, 0.8, (900, 3))
    values[np.arange(900), np.arange(900) % 3] = np.nan
    design = pd.DataFrame(values, columns=["value_a", "value_b", "value_c"])
    data = gd.simulate(MODEL, design, TRUTH, seed=1, gaze=GAZE, non_decision=350)
    fit = gd.fit_quantiles(MODEL, data, fix=ALL_FIXED, by_choice=True, seed=1)
    assert fit.quantiles["difficulty"].min() < -0.3
    assert fit.chi_squared < 1.6 * fit.df


def test_fixed_parameters_reach_the_model(small):
    fix = {"d": 0.0039, "sigma_option": 0.033 / np.sqrt(2), "theta": 0.3, "t_er": 350}
    fair, biased = (
        gd.fit_quantiles(MODEL, small, fix=fix | {"bias": bias}, by_choice=True, seed=1)
        for bias in (0, 0.5)
    )
    assert fair.chi_squared < 1.6 * fair.df < biased.chi_squared / 3
    assert set(fair.params) == {"d", "sigma_option", "theta", "bias"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fix": {"thet": 1}}, "Did you mean 'theta'"),
        ({"fix": {"ter": 300}}, "called t_er"),
        ({"fix": {"t_er": -1}}, "0 or more milliseconds"),
        ({"fix": {"theta": np.ones(600)}}, "one number"),
        ({"fix": [1]}, "must be a dict"),
        ({"ranges": {"d": (2, 1)}}, "low below high"),
        ({"ranges": {"d": 1}}, "must list numbers"),
        ({"ranges": {"d": (0, np.nan)}}, "finite"),
        ({"ranges": {"sigma": (0, 1)}}, "sigma must be from"),
        ({"ranges": {"lapse": (0, 1)}}, "The choices are d, sigma, theta and t_er"),
        ({"ranges": {"sigma": (0.01, 1)}, "fix": {"sigma_option": 0.02}}, "both fix and ranges"),
        ({"ranges": {}, "grid": {}}, "not both"),
        ({"grid": {"d": [0.001], "theta": [1]}}, "sigma and t_er in grid or in fix"),
        ({"grid": {"d": []}}, "must list numbers"),
        ({"sets": 0}, "whole number"),
        ({"bins": 11}, "must list the centres"),
        ({"bins": [0, np.nan]}, "must list the centres"),
        ({"gaze": "alternate"}, "Did you mean 'alternating'"),
        ({"seed": -1}, "seed must be"),
        ({"model": gd.ADDM}, "must be an aDDM"),
        ({"model": gd.ADDM(bias=True)}, "does not estimate bias"),
        ({"model": gd.ADDM(motor=1e5)}, "Lower motor"),
        ({"data": "fixations.csv"}, "must be Data"),
    ],
)
def test_bad_arguments(small, arguments, message):
    with pytest.raises(gd.InputError, match=message):
        gd.fit_quantiles(**{"model": MODEL, "data": small} | arguments)


def test_unusable_data(small):
    for data, message in (
        (small.select(np.arange(600) < 49), "at least 50 trials"),
        (edited(small, rt=1000.0), "so tied"),
        (edited(small, rt=np.nan), "not a positive number"),
    ):
        with pytest.raises(gd.InputError, match=message):
            gd.fit_quantiles(MODEL, data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sets": 10**12}, "At most 100,000 sets"),
        ({"grid": dict.fromkeys(ALL_FIXED, np.linspace(0.01, 1, 1000))}, "coarser grid"),
        ({"fix": {"d": 0, "sigma": 1e-4}}, "undecided after an hour"),
    ],
)
def test_limits(small, arguments, message):
    with pytest.raises(gd.LimitError, match=message):
        gd.fit_quantiles(MODEL, small, seed=1, **arguments)


def test_the_command_writes_the_tables_that_python_gives(small, tmp_path, capsys):
    path = str(tmp_path / "study.csv")
    small.to_table().to_csv(path, index=False)
    options = ["--fix", "theta=0.3", "--sets", "100", "--by-choice", "--seed", "1"]
    assert main(["fit-quantiles", path, *options, "--out", str(tmp_path)]) == 0
    fit = gd.fit_quantiles(
        MODEL, gd.read(path), fix={"theta": 0.3}, sets=100, by_choice=True, seed=1
    )
    tables = {"parameters": fit.table, "candidates": fit.candidates, "quantiles": fit.quantiles}
    for name, table in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), table)
    assert (tmp_path / "summary.txt").read_text(encoding="utf-8") in capsys.readouterr().out
    assert main(["fit-quantiles", path, "--sets", "0"]) == 1
