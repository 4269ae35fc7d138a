"""Each group's estimate as the rows of a fit's tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.inference import verdict
from gazedrift.inference.estimation import COLUMNS, FIXED, Estimate
from gazedrift.inference.formulas import Design, factors_of
from gazedrift.inference.regressed import Regressed, Row
from gazedrift.inference.surface import Group

_TEST = ["estimate", "se", "low", "high", "p"]


class FittedGroup(NamedTuple):
    estimate: Estimate
    trials: int
    rows: list[tuple[str, Row]]  # each with the name of its table

    @classmethod
    def of(cls, group: Group, estimate: Estimate) -> "FittedGroup":
        return cls(estimate, len(group.rows), _rows(group, estimate))


def tables(
    fitted: list[FittedGroup], labels: pd.DataFrame, designs: Mapping[str, Design], priors: bool
) -> dict[str, pd.DataFrame]:
    """By their names in `Fit`. `labels` has a row for each group."""
    found = [each.estimate for each in fitted]
    contrasts = _table(fitted, labels, "contrasts", [], ["parameter", "contrast", *_TEST])
    if labels.columns.empty:  # those that were asked for come first
        place = contrasts["parameter"].map(list(designs).index)
        contrasts = contrasts.iloc[np.argsort(place, kind="stable")].reset_index(drop=True)
    return {
        "table": _table(fitted, labels, "table", factors_of(designs.values()), COLUMNS),
        "contrasts": contrasts,
        "coefficients": _table(
            fitted, labels, "coefficients", [], ["parameter", "term", "link", *_TEST]
        ),
        "groups": labels.assign(
            trials=[each.trials for each in fitted],
            people=[each.people for each in found],
            parameters=[each.parameters for each in found],
            loglik=[each.loglik for each in found],
            **({"log_prior": [each.log_prior for each in found]} if priors else {}),
            converged=[each.converged for each in found],
            verdict=[" ".join(verdict.of_one(each)) for each in found],
        ),
    }


def _rows(group: Group, estimate: Estimate) -> list[tuple[str, Row]]:
    rows = [
        ("table", dict(zip(COLUMNS, (search.name, *numbers, status), strict=True)))
        for search, numbers, status in zip(
            estimate.searches, estimate.numbers, estimate.status, strict=True
        )
        if "[" not in search.name
    ]
    if isinstance(group.likelihood, Regressed):
        order = list(dict.fromkeys(name.partition("[")[0] for name in group.names))
        rows += group.likelihood.results(estimate)
        rows.sort(key=lambda row: order.index(row[1]["parameter"]))
    for name, value in group.fixed.items():  # one that varies over trials has no single value
        single: Floats | float = value.min() if np.ptp(value) == 0 else np.nan
        rows.append(("table", {"parameter": name, "estimate": single, "status": FIXED}))
    return rows


def _table(
    fitted: list[FittedGroup],
    labels: pd.DataFrame,
    which: str,
    factors: list[str],
    columns: list[str],
) -> pd.DataFrame:
    found = [(i, row) for i, each in enumerate(fitted) for name, row in each.rows if name == which]
    rows = [row for _, row in found]
    levels = pd.DataFrame(rows, columns=factors, index=range(len(rows)), dtype=object)
    own = labels.iloc[[i for i, _ in found]].reset_index(drop=True)
    return pd.concat([own, levels, pd.DataFrame(rows, columns=columns)], axis=1)
