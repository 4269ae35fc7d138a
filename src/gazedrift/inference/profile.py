"""Profile-likelihood intervals."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, require_own_names, unknown_name
from gazedrift.inference.conditions import conditions
from gazedrift.inference.estimation import FIXED, profile_intervals
from gazedrift.inference.fit_groups import designs_of, objective_of, rows_by_group
from gazedrift.inference.fitted_params import group_numbers
from gazedrift.inference.priors import Priors
from gazedrift.inference.regressed import cell_name
from gazedrift.inference.result import Fit
from gazedrift.inference.surface import Climbable, Group, Surface
from gazedrift.inference.workers import Progress, run_pieces
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Checked


def profile(
    fit: Fit, parameters: str | Sequence[str] | None, client: Any, progress: Progress | None
) -> pd.DataFrame:
    """Implements `Fit.profile`."""
    table = fit.table[fit.table["status"] != FIXED]
    require_own_names([*fit.by, *fit.conditions], ["method"])
    free = list(table["parameter"].unique())
    if not free:
        raise InputError("Every parameter is fixed, so there is nothing to profile.")
    wanted = [parameters] if isinstance(parameters, str) else list(parameters or free)
    for name in wanted:
        if name not in free:
            raise unknown_name("estimated parameter", name, free)
    linked = set(fit.coefficients.loc[fit.coefficients["link"] != "identity", "parameter"])
    designs = designs_of(fit)
    for name, design in designs.items():
        where = conditions(design, fit.data.trials)
        if design.covariates or len(where.cells) > np.linalg.matrix_rank(where.x):
            linked.add(name)
    if parameters and (refused := [name for name in wanted if name in linked]):
        raise InputError(
            f"A profile of {refused[0]} needs a formula that gives each condition its own value. "
            "Use the bootstrap."
        )
    table = table[table["parameter"].isin(wanted)].reset_index(drop=True)
    names = table["parameter"].to_numpy(object, copy=True)
    for name, design in designs.items():  # as Regressed names each condition's value
        own = (table["parameter"] == name).to_numpy()
        cells = table.loc[own, list(design.levels)].to_numpy()
        names[own] = [cell_name(name, cell) for cell in cells]

    climbed, person = objective_of(fit), pd.factorize(fit.data.trials["subject"])[0]
    work = partial(_one, climbed, at_rows(fit.fixed), fit.priors, fit.starts, person, set(names))
    found = run_pieces(work, rows_by_group(fit), client, progress)
    ends = [
        found[group].get(name, np.full(2, np.nan))
        for group, name in zip(group_numbers(fit, table), names, strict=True)
    ]
    table[["low", "high"]] = np.array(ends)
    return table.drop(columns=["se", "se_independent"]).assign(method="profile")


def _one(
    likelihood: Climbable,
    fixed: Checked,
    priors: Priors,
    starts: int,
    person: Integers,
    wanted: set[str],
    rows: Integers,
) -> dict[str, Floats]:
    surface = Surface(likelihood, [Group.of(likelihood, rows, fixed, priors)], fixed, priors)
    which = np.flatnonzero([name in wanted for name in surface.names])
    ends = profile_intervals(surface, person, starts, which)
    return {surface.names[i]: pair for i, pair in zip(which, ends, strict=True)}
