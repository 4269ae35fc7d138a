"""Konovalov & Krajbich 2016, whose data are not public: its supplement, run on simulated people."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import gazedrift as gd
from gazedrift import figures, output, two_step
from gazedrift.figures import Section, two_step_files

PEOPLE, TRIALS = 43, 150
TABLE_1 = {  # each condition's means and standard deviations
    1: {
        "alpha": (0.409, 0.247), "beta": (3.827, 2.175), "lam": (0.584, 0.365),
        "p": (0.254, 0.255), "w": (0.393, 0.364),
    },
    2: {
        "alpha": (0.484, 0.273), "beta": (4.775, 2.703), "lam": (0.580, 0.389),
        "p": (0.129, 0.452), "w": (0.161, 0.240), "v": (0.670, 0.403),
    },
}  # fmt: skip
Q_BINS = np.linspace(-1, 1, 11).round(1)  # Supplementary Note 1's, of the difference in Q-values
PUBLISHED = pd.DataFrame(
    [
        (0.0022, 0.038, 0.55, 350),
        (0.0025, 0.038, 0.45, 275),
        (0.0039, 0.033, 0.3, 350),
        (0.0059, 0.033, 0, 275),
    ],
    pd.Index([f"Fig. {number}" for number in (1, 2, 3, 4)], name="set"),
    ["d", "sigma", "theta", "t_er"],
)


def reproduce(
    out: str | os.PathLike[str],
    seed: int = 2016,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Write report.html, the figures and the tables to `out`, and return Table 1 beside ours."""
    names = ["report.html", "simulated.csv", *two_step_files(), "figures/*", "tables/*"]
    with output.run(out, names) as folder:
        return _reproduce(folder, seed, progress)


def _reproduce(folder: Path, seed: int, progress: Callable[[int, int], None]) -> pd.DataFrame:
    people = draw_people(PEOPLE, seed)
    steps = simulate_study(people, seed)
    fit = gd.fit(two_step.Hybrid(), steps, by=["subject", "condition"])
    *parts, methods = two_step.report_sections(fit, folder, 50, seed, lambda n, _: progress(n, 7))
    tables = {"table_1": _table_1(people, fit), "addm_recovery": addm_recovery(fit, seed)}
    progress(5, 7)
    comparing = people.assign(planned=0.0)
    tables["learning_recovery"] = learning_recovery(comparing[comparing["condition"] == 1], seed)
    progress(6, 7)

    found = two_step.groups(fit).merge(people[people["condition"] == 1], on="subject")
    right = ((found["group"] == "model-based") == (found["planned"] > 0.5)).sum()
    opening, split = _SUMMARY.format(seed=seed), _SPLIT.format(right=right)
    summary = Section("Summary", [opening, _PEOPLE, split, _TABLE_1, tables["table_1"]])
    beyond = Section(
        "Beyond the paper",
        [_ADDM_RECOVERY, tables["addm_recovery"], _LEARNING_RECOVERY, tables["learning_recovery"]],
    )
    sections = [summary, *parts, beyond, methods]
    output.write_table(folder / "simulated.csv", steps.to_table())
    title = "Konovalov & Krajbich 2016, on simulated people"
    page = figures.Page(title, sections, True, tables | {"simulated_people": people})
    page.save(folder / "report.html")
    progress(7, 7)
    return tables["table_1"]


def draw_people(count: int, seed: int) -> pd.DataFrame:
    """One row per person and condition, around Table 1 and the four published aDDM fits."""
    rng, tables = np.random.default_rng(seed), []
    for condition, moments in TABLE_1.items():
        drawn = {name: _draw(rng, name, mean, sd, count) for name, (mean, sd) in moments.items()}
        tables.append(
            pd.DataFrame({"subject": range(1, count + 1), "condition": condition} | drawn)
        )
    plans = (tables[0]["w"] > tables[0]["w"].median()).to_numpy()
    # Each lies between the two fits that the supplement gives for their group.
    share, ends = rng.random((count, 1)), PUBLISHED.to_numpy()
    own = pd.DataFrame(
        share * ends[0 + plans] + (1 - share) * ends[2 + plans], columns=PUBLISHED.columns
    )
    own = own.assign(planned=np.where(plans, 0.85, 0.1), no_gaze=rng.beta(0.7, 5, count))
    people = pd.concat([table.join(own) for table in tables], ignore_index=True)
    people["d"] = people["beta"] * people["sigma"] ** 2 / (1 + people["theta"])
    return people


def simulate_study(people: pd.DataFrame, seed: int) -> "two_step.Steps":
    design = two_step.task(people["subject"].max(), TRIALS, people["condition"].unique(), seed)
    own = design[["subject", "condition"]].merge(people, how="left").fillna({"v": 0.0})
    gaze = two_step.Looking(
        planned=own["planned"], no_gaze=own["no_gaze"], bars=0.1 + 0.8 * own["v"]
    )
    params = {name: own[name] for name in ("alpha", "lam", "p", "w", "v", "d", "sigma", "theta")}
    return gd.simulate(
        two_step.HybridADDM(), design, params, seed=seed, gaze=gaze, non_decision=own["t_er"]
    )


def addm_recovery(fit: "gd.Fit", seed: int, trials: int = 20_000) -> pd.DataFrame:
    """Simulate each published set on the learned Q-values, and fit it in both ways."""
    values = two_step.choices(fit).trials[["value_A", "value_B"]]
    design = values.sample(trials, replace=True, random_state=seed % 2**32, ignore_index=True)
    gaze = gd.gaze.Stated(duration=two_step.Looking().duration, order="alternating")
    tables = []
    for number, (name, truth) in enumerate(PUBLISHED.iterrows()):
        params = {str(key): value for key, value in truth.drop("t_er").items()}
        data = gd.simulate(
            gd.ADDM(), design, params, seed=seed + number, gaze=gaze, non_decision=truth["t_er"]
        )
        exact = gd.fit(gd.ADDM(), data, fix={"lapse": 0}).table.set_index("parameter")
        quantiles = gd.fit_quantiles(gd.ADDM(), data, bins=Q_BINS, seed=seed)
        rough = quantiles.table.set_index("parameter")
        table = pd.DataFrame({"set": name, "truth": truth.rename_axis("parameter")})
        table = table.assign(likelihood=exact["estimate"], se=exact["se"])
        errors = (table["likelihood"] - table["truth"]) / table["se"]
        tables.append(table.assign(error_in_se=errors, quantiles=rough["estimate"]))
    return pd.concat(tables).reset_index().set_index("set").reset_index()


def learning_recovery(people: pd.DataFrame, seed: int) -> pd.DataFrame:
    """How near each person's estimates come, from choices alone and jointly with gaze."""
    steps = simulate_study(people, seed)
    names = list(TABLE_1[people["condition"].iloc[0]])
    learner, joint = two_step.Hybrid(), two_step.HybridADDM()
    fits = {
        "choices": gd.fit(learner, steps, by="subject"),
        "choices, priors": gd.fit(learner, steps, by="subject", priors=learner.priors()),
        "with gaze": gd.fit(joint, steps, by="subject", fix={"lapse": 0}),
    }
    truth, rows = people.set_index("subject"), []
    for method, fit in fits.items():
        found = fit.table.pivot(index="subject", columns="parameter", values="estimate")
        if "theta" in found:
            found["beta"] = found["d"] * (1 + found["theta"]) / found["sigma"] ** 2
        for name in [*names, *(["theta"] if "theta" in found else [])]:
            error = (found[name] - truth[name]).abs().median()
            rows.append((name, method, found[name].corr(truth[name], method="spearman"), error))
    table = pd.DataFrame(
        rows, columns=["parameter", "fitted_to", "rank_correlation", "median_error"]
    )
    return table.iloc[np.argsort(pd.factorize(table["parameter"])[0], kind="stable")]


def _draw(rng: np.random.Generator, name: str, mean: float, sd: float, count: int) -> np.ndarray:
    if name == "p":
        return rng.normal(mean, sd, count)
    if name == "beta":
        return rng.gamma((mean / sd) ** 2, sd**2 / mean, count)
    weight = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * weight, (1 - mean) * weight, count)


def _table_1(people: pd.DataFrame, fit: "gd.Fit") -> pd.DataFrame:
    drawn = {condition: people[people["condition"] == condition] for condition in TABLE_1}
    rows = [
        (condition, name, *paper, *drawn[condition][name].agg(["mean", "std"]))
        for condition, moments in TABLE_1.items()
        for name, paper in moments.items()
    ]
    columns = ["condition", "parameter", "paper_mean", "paper_sd", "simulated_mean", "simulated_sd"]
    fitted = two_step.parameter_summary(fit)[["condition", "parameter", "mean", "sd", "median"]]
    names = {name: f"fitted_{name}" for name in ("mean", "sd", "median")}
    return pd.DataFrame(rows, columns=columns).merge(fitted.rename(columns=names))


_SUMMARY = (
    "The paper's data are not public, so this page runs every analysis of its supplement on 43 "
    "simulated people (seed {seed}). It shows that the analyses work, and what they find when the "
    "paper's account is true. It is no evidence that the account is true. The main text was not "
    "available, so the task, the learner and the figures of gaze are reconstructions."
)
_PEOPLE = [
    "Each person's learning parameters are drawn independently in each condition, with the means "
    "and standard deviations of Supplementary Table 1.",
    "The 22 with the lower w compare the symbols by the aDDM in 90% of trials. The other 21 "
    "choose beforehand in 85%, and only search for their symbol, unless a rare transition upsets "
    "the plan.",
    "sigma, theta and t_er lie between the two published fits of the person's group. d then "
    "follows from their beta.",
    "The shares above, the dwell times, each person's share of choices without gaze (12% on "
    "average) and their looks at the colour bars (more with higher v) are our own assumptions.",
]
_SPLIT = (
    "As in the paper, the analyses know only the fitted w. Its median split puts {right} of the 43 "
    "in their true group, which blurs every difference between the groups below."
)
_TABLE_1 = "Table 1 beside the simulated people's true parameters, and their estimates."
_ADDM_RECOVERY = (
    "Each published aDDM parameter set was simulated for 20,000 trials on the learned Q-values. "
    "The likelihood uses each trial's fixations, so it has no t_er. The quantile fit of "
    "Supplementary Note 1 uses the response times alone."
)
_LEARNING_RECOVERY = (
    "How well one person's parameters come back from 150 trials. Here all 43 compare by the aDDM, "
    "and are fitted from their choices alone, with weak priors too, and by one likelihood for "
    "learning and gaze. There, beta is d (1 + theta) / sigma²."
)
