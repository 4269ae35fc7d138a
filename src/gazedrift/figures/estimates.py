"""The report's sections on estimates: per person, pooled, and at each motor time."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from gazedrift.errors import listed
from gazedrift.figures.forest import forest_plate
from gazedrift.figures.page import Block, Section
from gazedrift.inference import over_people
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.fitting import fit
from gazedrift.inference.replicas import Result
from gazedrift.inference.result import Fit
from gazedrift.inference.shared_terms import within_people
from gazedrift.inference.verdict import POOLED

MOTOR_TIMES = (0, 100, 200, 300)


def companions(given: Fit) -> list[Fit]:
    """The given fit, with one per person before it and a pooled one last, unless it is those."""
    fits = [given]
    if given.data.trials["subject"].nunique() > 1 and "subject" not in given.by:
        formulas = within_people(given.formulas, given.data.trials)
        fits.insert(0, given.refit(by=["subject", *given.by], formulas=formulas, check=False))
    if len(given.groups) > 1:
        fits.append(given.refit(by=None, check=False))
    return fits


def estimates_section(fits: list[Fit]) -> Section:
    blocks: list[Block] = []
    for each in fits:
        how = f"Fitted by {listed(each.by)}" if each.by else "All trials pooled"
        how += f", with {listed(each.formulas)}" * bool(each.formulas)
        blocks.append(f"{how}: log-likelihood {each.loglik:.2f}. {each.intervals}")
        contrasts = each.contrasts
        if "subject" in each.by and len(each.groups) > 1 and len(each.over_people):
            blocks += [f"Over people. {over_people.MEANING}", each.over_people, forest_plate(each)]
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


class PlainFits:
    """Maximum-likelihood fits of a result's trials, without formulas and with gaze left free.

    What else the result holds fixed stays so. No fit is made that the report already has.
    """

    def __init__(self, given: Result, known: Sequence[Fit], gaze: Sequence[str]) -> None:
        self.given = given
        self._fixed = {name: x for name, x in given.fixed.items() if name not in gaze}
        self._fits = {
            (each.model, each.by): each
            for each in known
            if not (each.formulas or each.priors or set(gaze) & set(each.fixed))
        }

    def fit(self, model: Any, by: tuple[str, ...] = ()) -> Fit:
        if (model, by) not in self._fits:
            own = getattr(self.given.model, "parameters", ())
            dropped = set(own) - set(getattr(model, "parameters", ()))
            fix = {name: x for name, x in self._fixed.items() if name not in dropped}
            if isinstance(self.given, Fit):
                found = self.given.refit(
                    model=model, by=by, fix=fix, formulas=None, priors=None, check=False
                )
            else:
                found = fit(model, self.given.data, by=by, fix=fix, check=False)
            self._fits[model, by] = found
        return self._fits[model, by]


def by_motor(plain: PlainFits, names: Sequence[str]) -> dict[str, pd.DataFrame]:
    """For each of these parameters, its pooled estimate at each motor time."""
    model: Any = plain.given.model
    rows: dict[str, list[dict[str, object]]] = {name: [] for name in names}
    for motor in MOTOR_TIMES:
        trials = int((plain.given.data.arrays.without_last(motor).decision_time > 0).sum())
        for name in names:
            row: dict[str, object] = {"motor": motor}
            if trials:
                refit = plain.fit(model.with_motor(motor))
                trials = int(refit.counted.sum())
                found = refit.table.set_index("parameter").loc[name]
                row[name] = found["estimate"]
                row |= {column: found[column] for column in ("se", "low", "high")}
                row["status"] = found["status"] if refit.converged else "not converged"
            rows[name].append(row | {"trials": trials})
    return {name: pd.DataFrame(own) for name, own in rows.items()}


def motor_section(tables: dict[str, pd.DataFrame]) -> Section:
    text = (
        "People look at what they have just chosen, and that imitates a gaze bias. Each row is a "
        "pooled fit that leaves out the last so many ms of gaze. The likelihood cannot choose "
        f"among them, so a claim about {listed(tables, 'or')} should hold in all."
    )
    return Section("Motor time", [text, *tables.values()])
