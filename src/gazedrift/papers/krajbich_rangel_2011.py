"""Krajbich & Rangel 2011: do the two-option parameters predict choices among three?"""

import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import gazedrift as gd
from gazedrift import analysis, figures, output
from gazedrift.figures import Section
from gazedrift.papers.krajbich_rangel_2011_numbers import numbers

TWO_OPTION_PARAMS = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
REPEATS = 50
_MODEL, _UNBIASED, _CORRECTED = "aDDM", "theta = 1", "corrected gaze"
_RIVALS = ["best vs. average", "random fixations"]


def reproduce(
    out: str | os.PathLike[str],
    data_folder: str | os.PathLike[str] | None = None,
    seed: int = 2011,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Write report.html, the figures and numbers.csv to `out`, and return those numbers."""
    names = ["report.html", "numbers.csv", "parameters.csv", "figures/*", "tables/*"]
    with output.run(out, names) as folder:
        return _reproduce(folder, data_folder, seed, progress)


def _reproduce(
    folder: Path,
    data_folder: str | os.PathLike[str] | None,
    seed: int,
    progress: Callable[[int, int], None],
) -> pd.DataFrame:
    data, pairs = (gd.datasets.load(name, data_folder) for name in ("krajbich2011", "krajbich2010"))
    model, params = gd.ADDM(), TWO_OPTION_PARAMS
    random = gd.gaze.Empirical(censoring=False, order="random")
    versions = {
        _MODEL: (model, params, gd.gaze.NAMED["paper"]),
        _UNBIASED: (model, params | {"theta": 1.0}, gd.gaze.NAMED["paper"]),
        _RIVALS[0]: (gd.ADDM(stopping="best_vs_average"), params, gd.gaze.NAMED["paper"]),
        _RIVALS[1]: (model, params, random),
        _CORRECTED: (model, params, gd.gaze.NAMED["corrected"]),
    }
    comparison = analysis.Comparison(
        data,
        {
            name: gd.simulate_in_chunks(version, data, values, REPEATS, seed, gaze=gaze)
            for name, (version, values, gaze) in versions.items()
        },
    )
    progress(1, 3)
    tables = figures.statistics(data, comparison, random_slopes=False)
    excess = {name: comparison.excess(analysis.fixations_by_difficulty, name) for name in versions}
    table = numbers(tables, _MODEL, analysis.descriptives(pairs), excess[_MODEL])
    best, predicted = gd.fit(model, data), gd.fit(model, data, fix=params)
    progress(2, 3)

    sections = [
        Section("Summary", _summary(table, best, predicted)),
        Section(
            "The paper's figures",
            [
                _FIGURES,
                _example(seed),
                *figures.curve_plates(comparison, _MODEL, _UNBIASED, tables["gaze_preferences"]),
            ],
        ),
        Section("Rivals", _rivals(comparison, excess)),
        Section("Beyond the paper", _beyond(best, predicted)),
        Section("Numbers", [_NUMBERS, table], unfolded=True),
        *figures.statistics_sections(tables, random_slopes=False),
        figures.methods_section(
            _METHODS.format(data=data, repeats=REPEATS, seed=seed), model.conventions(data)
        ),
    ]
    output.write_table(folder / "numbers.csv", table)
    output.write_table(folder / "parameters.csv", best.table)
    page = figures.Page("Krajbich & Rangel 2011, reproduced", sections, tables=tables)
    page.save(folder / "report.html")
    progress(3, 3)
    return table


def _summary(table: pd.DataFrame, best: "gd.Fit", predicted: "gd.Fit") -> list[str | list[str]]:
    def count(kind: str) -> int:
        return int((table["agreement"] == kind).sum())

    def named(kind: str) -> str:
        rows = table[table["agreement"] == kind].itertuples()
        pairs = (f"{r.quantity} ({r.paper:.3g}; ours {r.ours:.3g})" for r in rows)
        return ", ".join(pairs) or "none"

    estimates = ", ".join(f"{name} = {best.params[name]:.3g}" for name in TWO_OPTION_PARAMS)
    return [
        "The paper claims that parameters fitted to choices between two snacks (d = 0.0002, "
        "sigma = 0.02, theta = 0.3) predict choices among three, with no refit.",
        [
            f"Fitted to the three-option data, the model has {estimates}. The two-option values "
            f"lose {best.loglik - predicted.loglik:.1f} units of log-likelihood against these.",
            f"{count('same')} of the paper's estimates come out the same, to its last digit. "
            f"These differ: {named('differs')}.",
            f"{count('same conclusion')} of its P values fall on the same side of 0.05. "
            f"These do not: {named('other conclusion')}.",
        ],
    ]


def _example(seed: int) -> figures.Plate:
    trial = pd.DataFrame({"value_left": [3], "value_center": [5], "value_right": [7]})
    gaze = gd.gaze.Fixed([("left", 350), ("center", 400), ("right", 400)])
    clear = {"d": 4e-4, "sigma": 0.008, "theta": 0.3}
    simulated = gd.simulate(gd.ADDM(), trial, clear, seed=seed, gaze=gaze, paths=True)
    caption = (
        "One simulated trial with values 3, 5 and 7 (the paper's Fig. 1B). Shading shows the "
        "option looked at. As in the paper, drift is raised and noise lowered for illustration."
    )
    return figures.Plate("example_trial", caption, [figures.paths_panel(simulated)], simulated=True)


def _rivals(comparison: analysis.Comparison, excess: dict[str, float]) -> list[str | figures.Plate]:
    curves = [
        analysis.choice_by_relative_value,
        analysis.rt_by_difficulty,
        analysis.fixations_by_difficulty,
        analysis.last_fixation_chosen,
        analysis.choice_by_time_advantage,
        analysis.corrected_choice_by_last_fixation,
    ]
    panels = [
        figures.curve_panel(comparison, curve, legend=i == 0) for i, curve in enumerate(curves)
    ]
    caption = (
        "The same parameters without gaze bias, with a lead over the average of the others, with "
        "random fixations after the first, and with the gaze process corrected for final fixations."
    )
    return [
        "Non-final fixations are those that no decision interrupted, so they run short. Drawing "
        f"from them, as the paper does, gives {excess[_MODEL]:.2f} fixations a trial too many. "
        f"Counting final fixations as censored leaves {excess[_CORRECTED]:.2f}.",
        figures.Plate("rivals", caption, panels),
    ]


def _beyond(best: "gd.Fit", predicted: "gd.Fit") -> list[str | pd.DataFrame]:
    table = best.with_equivalents.drop(columns="status")
    table.insert(1, "two options", table["parameter"].map(TWO_OPTION_PARAMS))
    outside = table[(table["two options"] < table["low"]) | (table["two options"] > table["high"])]
    loss = best.loglik - predicted.loglik
    return [
        "The paper had no likelihood for three options. This is the maximum-likelihood fit, pooled "
        f"over people, with log-likelihood {best.loglik:.1f}. {best.intervals}",
        table,
        "With d, sigma and theta held at the two-option values, and only lapse fitted "
        f"({predicted.params['lapse']:.3f}), the log-likelihood is {predicted.loglik:.1f}: a loss "
        f"of {loss:.1f}, or {loss / len(best.data.trials):.3f} a trial. People differ, so this is "
        "no χ² statistic. Two-option values outside the clustered intervals: "
        f"{', '.join(outside['parameter']) or 'none'}.",
    ]


_FIGURES = (
    "These follow the paper's Figs 1B, 2, 3 and 4, and add four further checks. Points and bars "
    "are the data, with standard errors over people. Curves are predictions from the two-option "
    "parameters, with the paper's own gaze process and no lapses."
)
_NUMBERS = (
    "The paper's supporting information was not available. The goodness-of-fit tests, their bins "
    "and the forms of the regressions are therefore reconstructions, and P values can differ for "
    "that reason. The slopes of middle fixations come from joint models, whose form the paper "
    "does not state. The slope of Fig. 3B depends on which trials are kept: here, all with two "
    "or more fixations."
)
_METHODS = (
    "The data are Krajbich and Rangel's: {data}. Each trial's configuration of ratings was "
    "simulated {repeats} times (seed {seed}), so configurations weigh as they do in the data. "
    "Simulation was in continuous time. The paper's 1-ms steps overshoot the bound, which makes "
    "decisions about 2% longer."
)
