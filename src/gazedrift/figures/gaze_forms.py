"""The report's section that sets additive beside multiplicative gaze."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from gazedrift.errors import InputError, listed
from gazedrift.figures.estimates import PlainFits
from gazedrift.figures.page import Block, Section
from gazedrift.inference.comparison.comparing import compare
from gazedrift.inference.estimation import FIXED, LEVEL
from gazedrift.inference.monte_carlo import ERROR
from gazedrift.inference.result import Fit
from gazedrift.models.protocol import Model

_TITLE = "Multiplicative or additive gaze?"
_PAIR = ("multiplicative", "additive")
_POOLED, _BY_PERSON = "pooled", "by person"
_MEANING = (
    "Multiplicative gaze scales the other options' values by theta, so it matters more among "
    "better options. Additive gaze adds a bonus to the option being looked at, whatever its value. "
    "The two have equally many parameters, and are fitted by maximum likelihood without formulas. "
    "gain is the log-likelihood over that of multiplicative gaze, whose fit depends on where the "
    "value scale has its zero."
)
_FAVOURED = " favoured_by counts the people whose own fit is the better of those two."


class GazeForms(NamedTuple):
    section: Section
    tables: dict[str, pd.DataFrame]
    finding: str


def gaze_forms(forms: Mapping[str, Model], plain: PlainFits) -> GazeForms:
    people = plain.given.data.trials["subject"].nunique()
    several = people > 1
    levels = {_POOLED: (), _BY_PERSON: ("subject",)} if several else {_POOLED: ()}
    try:
        fits = {
            level: {name: plain.fit(model, by) for name, model in forms.items()}
            for level, by in levels.items()
        }
        found = {
            level: compare({name: each[name] for name in _PAIR}) for level, each in fits.items()
        }
    except InputError as error:
        finding = f"Additive gaze could not be set beside multiplicative. {error}"
        return GazeForms(Section(_TITLE, [finding]), {}, finding)

    table = pd.DataFrame({"gaze": list(forms)})
    table["parameters"] = [int(fit.groups["parameters"].sum()) for fit in fits[_POOLED].values()]
    for level, own in fits.items():
        loglik, suffix = pd.Series([fit.loglik for fit in own.values()]), level.replace(" ", "_")
        table[f"loglik_{suffix}"], table[f"gain_{suffix}"] = loglik, loglik - loglik[0]
    wins = found[_BY_PERSON].table.set_index("model").get("best_for") if several else None
    if wins is not None:
        table["favoured_by"] = table["gaze"].map(wins).astype("Int64")
    finding = _finding({level: each.tests.iloc[0] for level, each in found.items()}, wins, people)
    if failed := [name for name in forms if not all(x[name].converged for x in fits.values())]:
        finding += f" Not every fit converged for {listed(failed)}, so do not rely on this."
    estimates = pd.concat(
        [_estimates(name, level, own[name]) for level, own in fits.items() for name in forms],
        ignore_index=True,
    )
    meaning = _MEANING + _FAVOURED * (wins is not None)
    if ERROR in (groups := fits[_POOLED][_PAIR[0]].groups):
        meaning += f" A log-likelihood has a Monte-Carlo error of about {groups[ERROR].max():.2g}."
    held = listed(fits[_POOLED][_PAIR[0]].fixed)
    blocks: list[Block] = [
        finding,
        table,
        meaning + f" Both hold {held} fixed, which may suit one of them better." * bool(held),
        "The estimates, with 95% intervals. Those by person are medians over everyone, or means "
        "of fewer than six.",
        estimates[estimates["parameter"] != "lapse"],
    ]
    tables = {"gaze_forms": table, "gaze_form_estimates": estimates}
    return GazeForms(Section(_TITLE, blocks), tables, finding)


def _finding(tests: Mapping[str, pd.Series], wins: pd.Series | None, people: int) -> str:
    """From Vuong's test at each level, whose `model` is the better one."""
    clear = {test["model"] for test in tests.values() if test["p"] < 1 - LEVEL}
    better = {test["model"] for test in tests.values()}
    if len(better) > 1:
        verdict = "Pooled and per-person fits disagree on additive or multiplicative gaze"
    else:
        test = tests[_POOLED]
        verdict = f"{test['model'].capitalize()} gaze fits better than {test['against']}"
        verdict += "" if clear else ", but not clearly"
    parts = []
    for level, test in tests.items():
        p = "p < 0.0001" if test["p"] < 1e-4 else f"p = {test['p']:.2g}"
        who = f"{test['model']} gains " if len(better) > 1 else "by "
        where = "pooled" if level == _POOLED else "summed over each person's own fit"
        unit = " log-likelihood units" * (level == _POOLED)
        parts.append(f"{who}{test['difference']:.1f}{unit} {where} (Vuong, {p})")
    line = f"{verdict}: {', and '.join(parts)}."
    if wins is not None:
        line += f" {wins.index[0].capitalize()} is better for {wins.iloc[0]} of {people} people."
    return line


def _estimates(name: str, level: str, fit: Fit) -> pd.DataFrame:
    if level == _POOLED:
        rows = fit.table[fit.table["status"] != FIXED]
    else:
        rows = fit.over_people
        if rows["median_low"].notna().all():
            rows = rows.assign(
                mean=rows["median"], low=rows["median_low"], high=rows["median_high"]
            )
        rows = rows.rename(columns={"mean": "estimate"})
        rows = rows[rows["parameter"].isin(fit.table["parameter"])]
    return rows.assign(fit=level, gaze=name)[
        ["fit", "gaze", "parameter", "estimate", "low", "high"]
    ]
