"""The report's sections on estimates: per person, pooled, and at each motor time."""

from dataclasses import replace

import pandas as pd

from gazedrift.errors import listed
from gazedrift.figures.forest import forest_plate
from gazedrift.figures.page import Block, Section
from gazedrift.inference.posterior import Posterior
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.inference.verdict import POOLED
from gazedrift.models.addm import ADDM

MOTOR_TIMES = (0, 100, 200, 300)


def companions(given: Fit) -> list[Fit]:
    """The given fit, with one per person before it and a pooled one last, unless it is those."""
    fits = [given]
    if given.data.trials["subject"].nunique() > 1 and "subject" not in given.by:
        fits.insert(0, given.refit(by=["subject", *given.by]))
    if len(given.groups) > 1:
        fits.append(given.refit(by=None))
    return fits


def estimates_section(fits: list[Fit]) -> Section:
    blocks: list[Block] = []
    for each in fits:
        how = f"Fitted by {listed(each.by)}" if each.by else "All trials pooled"
        how += f", with {listed(each.formulas)}" * bool(each.formulas)
        blocks.append(f"{how}: log-likelihood {each.loglik:.2f}. {each.intervals}")
        contrasts = each.contrasts
        if "subject" in each.by and len(each.groups) > 1 and len(each.over_people):
            blocks += ["Over people:", each.over_people, forest_plate(each)]
            contrasts = each.contrasts_over_people
        blocks.append(each.with_equivalents)
        if len(contrasts):
            blocks += ["Contrasts:", contrasts]
        verdict = [line for line in each.verdict.splitlines() if line != POOLED]  # it is above
        blocks += ["Verdict:", verdict]
    return Section("Estimates", blocks)


def posterior_section(posterior: Posterior) -> Section:
    table = posterior.table
    group, people = (
        table[table["subject"].isna()].drop(columns="subject"),
        table[table["subject"].notna()],
    )
    blocks: list[Block] = [
        f"A hierarchical model, with these formulas. {posterior.intervals}",
        list(posterior.formulas),
        group,
    ]
    if len(posterior.contrasts):
        blocks += [
            "Contrasts. p_positive is the posterior probability of being above 0.",
            posterior.contrasts,
        ]
    if len(people):
        blocks += [forest_plate(posterior), people]
    blocks += [
        "Verdict:",
        posterior.verdict.splitlines(),
        "Priors, with their medians and central 95%:",
        posterior.prior_table,
    ]
    return Section("Estimates", blocks)


def method_of(result: Result) -> str:
    """Completes "We fitted the model by"."""
    if isinstance(result, Fit):
        return result.method + f", with {listed(result.formulas)}" * bool(result.formulas)
    return (
        f"hierarchical Bayes ({listed(result.formulas)}), sampled by NUTS in {result.shape[0]} "
        f"chains of {result.shape[1]} draws (seed {result.seed})"
    )


def theta_by_motor(model: ADDM, pooled: Fit) -> pd.DataFrame:
    fixed = {name: value for name, value in pooled.fixed.items() if name != "theta"}
    rows = []
    for motor in MOTOR_TIMES:
        row: dict[str, object] = {"motor": motor}
        if trials := int((pooled.data.arrays.without_last(motor).decision_time > 0).sum()):
            same = motor == model.motor and "theta" not in pooled.fixed
            refit = pooled if same else pooled.refit(model=replace(model, motor=motor), fix=fixed)
            theta = refit.table.set_index("parameter").loc["theta"]
            row["theta"] = theta["estimate"]
            row |= {name: theta[name] for name in ("se", "low", "high")}
            row["status"] = theta["status"] if refit.converged else "not converged"
        rows.append(row | {"trials": trials})
    return pd.DataFrame(rows)


def motor_section(table: pd.DataFrame) -> Section:
    text = (
        "People look at what they have just chosen, and that imitates a gaze bias. Each row is a "
        "pooled fit that leaves out the last so many ms of gaze. The likelihood cannot choose "
        "among them, so a claim about theta should hold in all."
    )
    return Section("Motor time", [text, table])
