"""What each number of a fit should be, and what it was."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.inference.conditions import conditions
from gazedrift.inference.estimation import ESTIMATED, UNDETERMINED
from gazedrift.inference.fitted_params import group_numbers
from gazedrift.inference.formulas import Design
from gazedrift.inference.recovery.world import World, on_link
from gazedrift.inference.result import Fit
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked

PERSON, MEAN, POOLED = "person", "mean over people", "pooled"
UNCONVERGED, FAILED = "not converged", "not fitted"


class Target(NamedTuple):
    """Parts that do not apply are empty."""

    subject: str
    parameter: str
    condition: str
    contrast: str


class Found(NamedTuple):
    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    status: str = FAILED


def true_values(
    world: World,
    trials: pd.DataFrame,
    values: Checked,
    by: Sequence[str],
    free: Callable[[Any], list[str]] | None = None,
) -> dict[Target, float]:
    """Of all that a fit of these trials reports. One that varies over trials gives its mean.

    `free` tells which parameters the group with some rows has, if that may not be all.
    """
    groups = trials.groupby(list(by), observed=True).indices.values() if by else [trials.index]
    columns = {name: trials[name].to_numpy(object) for name in by}
    truths = {}
    for rows in groups:
        labels = {name: column[rows[0]] for name, column in columns.items()}
        for name in (name for name in (free(rows) if free else world.free) if name in values):
            own = np.broadcast_to(values[name], len(trials))[rows]
            if name not in world.designs:
                truths[_target(labels, name)] = _mean(own)
                continue
            parts = _by_formula(world.designs[name], world.links[name], trials.iloc[rows], own)
            for cell, contrast, value in parts:
                if not (contrast and name in world.incidental):
                    truths[_target(labels | cell, name, contrast)] = value
    return truths


def over_people(truths: Mapping[Target, float]) -> dict[Target, float]:
    gathered: dict[Target, list[float]] = {}
    for target, value in truths.items():
        gathered.setdefault(target._replace(subject=""), []).append(value)
    return {target: _mean(np.array(values)) for target, values in gathered.items()}


def found_in(fit: Fit) -> dict[Target, Found]:
    """Each group's numbers and, after a fit by subject, their means over people."""
    converged, found = fit.groups["converged"].to_numpy(), {}
    tables = [fit.table, *[fit.contrasts] * bool(len(fit.contrasts))]
    for table in tables:
        sound = (
            np.ones(len(table), bool) if converged.all() else converged[group_numbers(fit, table)]
        )
        for (target, row), peaked in zip(_rows(fit, table), sound, strict=True):
            found[target] = _found(row, "estimate", peaked)
    if "subject" in fit.by and len(fit.groups) > 1:
        for table in [fit.over_people, *([fit.contrasts_over_people] if tables[1:] else [])]:
            found |= {target: _found(row, "mean", True) for target, row in _rows(fit, table)}
    return found


def _rows(fit: Fit, table: pd.DataFrame) -> Iterator[tuple[Target, dict[str, Any]]]:
    columns = table.columns.tolist()
    names = [name for name in (*fit.by, *fit.conditions) if name in columns]
    for cells in table.to_numpy(object):
        row = dict(zip(columns, cells, strict=True))
        labels = {name: row[name] for name in names if not pd.isna(row[name])}
        yield _target(labels, row["parameter"], row.get("contrast", "")), row


def _found(row: dict[str, Any], estimate: str, converged: bool) -> Found:
    status = row.get("status", UNDETERMINED if np.isnan(row["low"]) else ESTIMATED)
    return Found(row[estimate], row["low"], row["high"], status if converged else UNCONVERGED)


def _target(labels: Mapping[Any, Any], parameter: str, contrast: str = "") -> Target:
    others = sorted(name for name in labels if name != "subject")
    condition = ", ".join(f"{name} = {labels[name]}" for name in others)
    return Target(str(labels.get("subject", "")), parameter, condition, contrast)


def _by_formula(
    design: Design, link: Link, trials: pd.DataFrame, values: Floats
) -> Iterator[tuple[dict[Any, Any], str, float]]:
    where = conditions(design, trials)
    cells = where.cells.to_dict("records") or [{}]
    if np.ptp(values) == 0:
        natural = np.full(len(where.x), values[0])
    elif design.covariates:  # the formula that comes closest to the truth, on the link's scale
        linked = on_link(link, values)
        natural = link.natural(where.x @ np.linalg.lstsq(design.columns(trials)[0], linked)[0])
    else:
        levels = trials[where.cells.columns].to_numpy(object)
        within = [(levels == cell).all(axis=1) for cell in where.cells.to_numpy(object)]
        natural = np.array([_mean(values[rows]) for rows in within])
    for cell, value in zip(cells, natural, strict=False):  # further rows serve the slopes
        yield cell, "", float(value)
    for label, weights in zip(where.contrasts, where.weights, strict=True):
        value = float(weights @ (natural - natural[0]))
        yield {}, label, value if abs(value) > 1e-12 * np.abs(natural).max() else 0.0


def _mean(values: Floats) -> float:
    """Exact if all are equal, so that a truth at a limit stays on it."""
    return float(values[0] + np.mean(values - values[0]))
