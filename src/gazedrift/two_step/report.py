"""The report on a two-step study: the supplement's tables and figures, on the user's data."""

from functools import partial
from pathlib import Path

import pandas as pd

from gazedrift.errors import InputError, counted, listed
from gazedrift.figures import sections
from gazedrift.figures.checks import checks_section, reliability_sections, write_predictions
from gazedrift.figures.estimates import estimates_section, method_of, posterior_section
from gazedrift.figures.page import Block, Page, Section
from gazedrift.inference.fitting import fit
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.inference.workers import Progress
from gazedrift.models.simulation import simulate_in_chunks
from gazedrift.output import write_table
from gazedrift.two_step import estimates, note_1, plates, regressions
from gazedrift.two_step.hybrid import Hybrid
from gazedrift.two_step.stay import outcomes, stay_pairs, stay_regression
from gazedrift.two_step.steps import STAGES, Steps, each_person

_ENOUGH_SIMULATED = 100_000  # trials; more would not move a mark
_CITATIONS = [
    "Konovalov, A. & Krajbich, I. (2016). Gaze data reveal distinct choice processes underlying "
    "model-based and model-free reinforcement learning. Nature Communications 7, 12438.",
    "Daw, N. D., Gershman, S. J., Seymour, B., Dayan, P. & Dolan, R. J. (2011). Model-based "
    "influences on humans' choices and striatal prediction errors. Neuron 69, 1204-1215.",
]


def write_report(
    source: Result | Steps, path: Path, repeats: int, seed: int, progress: Progress
) -> None:
    given = source if isinstance(source, Result) else fit(Hybrid(), source, by=each_person(source))
    parts = report_sections(given, path.parent, repeats, seed, progress)
    Page("Learning and gaze: a two-step report", parts, given.data.simulated).save(path)
    progress(5, 5)


def report_sections(
    given: Result, folder: Path, repeats: int, seed: int, progress: Progress
) -> list[Section]:
    """The page's sections. Their main tables are written to `folder` on the way."""
    steps, own = given.data, given
    given.write_tables(folder)
    if isinstance(given, Fit):
        own = personal = estimates.by_person(given)
        section = estimates_section([given] if personal is given else [personal, given])
        summary = {"parameter_summary": estimates.parameter_summary(personal)}
    else:
        section, summary = posterior_section(given), {}
    groups, stay = estimates.groups(own), stay_regression(own)
    tables = summary | {
        "stay": stay.long().rename(columns={"model": "group"}),
        "groups": groups,
        "values": estimates.learned_values(own),
    }
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table, steps.simulated)
    write_predictions(own, folder, repeats, seed)
    progress(1, 5)

    repeats = min(repeats, -(-_ENOUGH_SIMULATED // len(steps.trials)))
    staying: list[Block] = ["No two answered trials have adjacent numbers."]
    if len(stay_pairs(steps)):
        simulations = simulate_in_chunks(own.model, steps, own.params, repeats, seed)
        staying = [_STAYING, plates.stay_figure(own, simulations), stay]
    parts = [
        sections.data_section(steps, given.remarks, given.excluded, _descriptives(steps)),
        Section(
            "Learners", [*[_TABLE_1] * len(summary), *summary.values(), _split(groups), groups]
        ),
        section,
        *reliability_sections(own),
        Section("Staying", staying),
        checks_section(
            own, partial(outcomes, gaze=not isinstance(own.model, Hybrid)), repeats, seed
        ),
    ]
    progress(2, 5)
    if steps.has_gaze():
        parts += _gaze_sections(own)
        progress(3, 5)
        parts.append(_quantile_section(own, seed))
    progress(4, 5)
    conventions, citations = own.model.conventions(steps), _CITATIONS + sections.CITATIONS[:1]
    return [*parts, sections.methods_section(_methods(own, repeats, seed), conventions, citations)]


def _descriptives(steps: Steps) -> pd.DataFrame:
    trials = steps.trials
    rows = [
        ("common_transitions", 100 * trials["common"].mean(), "%"),
        ("rewarded", 100 * trials["reward"].mean(), "%"),
    ]
    for stage in STAGES:
        if f"rt{stage}" in trials:
            rows.append((f"median_rt{stage}", trials[f"rt{stage}"].median(), "ms"))
        if steps.has_gaze(stage):
            unwatched = ~steps.watched(stage)[steps.tracked(stage)]
            rows.append((f"no_gaze_stage_{stage}", 100 * unwatched.mean(), "%"))
    return pd.DataFrame(rows, columns=["quantity", "value", "unit"])


def _split(groups: pd.DataFrame) -> str:
    if groups["group"].isna().all():
        return "w does not differ between people here, so there are no groups."
    sizes = listed(
        f"{count} {name}" for name, count in groups["group"].value_counts(sort=False).items()
    )
    return (
        f"Split at the median w, {groups['w'].median():.3g}, there are {sizes} people. The split "
        "is a reconstruction. Groups are made from the same choices that they then describe, so "
        "they differ in staying even if people do not."
    )


def _gaze_sections(own: Result) -> list[Section]:
    stages = [stage for stage in STAGES if own.data.has_gaze(stage)]
    looking: list[Block] = [plates.gaze_figure(own, stage) for stage in stages]
    looking.insert(1, plates.gaze_figure(own, stages[0], everyone=False))
    looking[:0] = [text for stage in stages for text in _coverage(own.data, stage)]
    if 1 in stages:
        looking.append(regressions.first_gaze_regression(own))
    choosing: list[Block] = [_SINGULAR, *regressions.choice_tables(own).values()]
    return [Section("Gaze", looking), Section("Gaze and choice", choosing)]


def _coverage(steps: Steps, stage: int) -> list[str]:
    """Which trials the analyses of gaze leave out."""
    used, subject = estimates.main_trials(steps, stage), steps.trials["subject"]
    absent, lines = subject[~subject.isin(subject[used])].unique(), []
    if (steps.tracked(stage) & ~used).any() and stage == 1:
        lines.append("As in the paper, gaze is analysed in the trials without colours.")
    if len(absent):
        lines.append(
            f"Left out of stage {stage}, with no gaze recorded in such trials: subject "
            f"{listed(absent)}."
        )
    return lines


def _quantile_section(own: Result, seed: int) -> Section:
    title, stage = "The aDDM on Q-values", 1 if own.data.has_gaze(1) else 2
    try:
        fits = note_1.quantile_fits(own, stage, seed=seed)
    except InputError as error:
        return Section(title, [f"Supplementary Note 1 does not apply to these data. {error}"])
    table = pd.DataFrame(
        {"fit": name, **each.params, "t_er": each.t_er, "chi_squared": each.chi_squared}
        | {"df": each.df, "sets": len(each.candidates), "trials": len(each.data.trials)}
        for name, each in fits.items()
    )
    blocks: list[Block] = [_NOTE_1.format(stage=stage), table]
    for number, (name, each) in enumerate(fits.items(), start=1):
        heading = f"{name.capitalize()}."
        blocks += [
            note_1.quantile_figure(each, f"quantile_fit_{number}", heading),
            each.verdict.splitlines(),
        ]
    return Section(title, blocks)


def _methods(own: Result, repeats: int, seed: int) -> str:
    joint = "" if isinstance(own.model, Hybrid) else ", jointly with an aDDM on its values,"
    by = f", separately by {listed(own.by)} and from several starts" if isinstance(own, Fit) else ""
    fixed = f"We fixed {listed(own.fixed)}. " if own.fixed else ""
    return (
        f"We fitted a hybrid of model-free and model-based learning{joint} to "
        f"{counted(len(own.data.trials), 'trial')} by {method_of(own)}{by}. {fixed}"
        "Mixed logits used Laplace's approximation with correlated random effects, and Wald "
        f"tests. For the figure of staying we simulated each person {counted(repeats, 'time')} "
        f"(seed {seed})."
    )


_TABLE_1 = (
    "Estimates over people, after Supplementary Table 1. Everyone counts here, also where an "
    "estimate is undetermined. Such estimates can lie far out, so compare the mean with the median."
)
_STAYING = (
    "Model-free learners repeat what was rewarded, which shows as an effect of reward. Model-based "
    "learners do so only after a common transition, which shows as an interaction."
)
_SINGULAR = (
    "In a singular model, people's variation in some term is estimated as 0, or as perfectly "
    "correlated with others. That is usual with so many random effects, and its estimates stand. A "
    "model that did not converge, or is not estimable, has none. The random effects and the unit "
    "of dwell time are reconstructed from the supplement's tables."
)
_NOTE_1 = (
    "As in Supplementary Note 1, the aDDM takes the Q-values of stage {stage} as values, with "
    "alternating gaze and a fixed non-decision time t_er. χ² is over five quantiles of response "
    "time in up to 11 bins of the difference in Q-values. Trials with no gaze are left out. The "
    "parameters' ranges, the grid and the two panels on gaze are reconstructions."
)
