"""Predictive checks: simple outcomes of each person or condition, beside a model's replicas."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gazedrift.data.data import DEADLINE, Data
from gazedrift.data.shares import has_sequence


def outcomes(data: Data, motor: float = 0) -> pd.DataFrame:
    """One row per trial. Gaze leaves out the last `motor` ms. A missed deadline has no others."""
    trials = data.arrays.without_last(motor)
    time, rows = trials.decision_time, np.arange(len(trials.choice))
    last = np.r_[trials.gaze, -1][trials.first[1:] - 1]
    chosen = np.where(trials.choice >= 0, trials.values[rows, trials.choice.clip(0)], np.nan)
    table = {
        "P(best chosen)": chosen == np.nanmax(trials.values, axis=1),
        **({"P(last seen chosen)": last == trials.choice} if has_sequence(data) else {}),
        "P(longest seen chosen)": trials.dwell().argmax(axis=1) == trials.choice,
        "Decision time (ms)": time,
    }
    found = pd.DataFrame(table).astype(float).where(pd.Series(trials.choice >= 0), axis=0)
    if DEADLINE in data.trials:
        found["P(deadline missed)"] = (trials.choice < 0) * 1.0
    return found.where(pd.Series(time > 0), axis=0)


def predictive_tables(
    observed: pd.DataFrame, replicas: Iterable[pd.DataFrame], groups: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """For each grouping of the trials: the mean outcomes, and where 95% of the replicas' fall.

    Each of `replicas` holds the trials once or several times over. Times get geometric means.
    """
    timed = observed.columns.str.endswith("(ms)")
    numbers = {
        name: labels.groupby(list(labels), dropna=False).ngroup().to_numpy()
        for name, labels in groups.items()
    }

    def means(table: pd.DataFrame, number: np.ndarray) -> np.ndarray:
        """As [replica, group, outcome]."""
        values, count = table.to_numpy(float, copy=True), len(table) // len(number)
        values[:, timed] = np.log(values[:, timed])
        cells = [np.repeat(np.arange(count), len(number)), np.tile(number, count)]
        return pd.DataFrame(values).groupby(cells).mean().to_numpy().reshape(count, -1, len(timed))

    found = [{name: means(each, number) for name, number in numbers.items()} for each in replicas]
    tables = {}
    for name, number in numbers.items():
        simulated = np.concatenate([each[name] for each in found])
        flat = pd.DataFrame(simulated.reshape(len(simulated), -1))
        mean, half = (
            flat.mean().to_numpy(),
            1.96 * flat.std().to_numpy() * np.sqrt(1 + 1 / len(flat)),
        )
        columns = {
            "observed": means(observed, number).ravel(),
            "predicted": mean,
            "low": mean - half,
            "high": mean + half,
        }
        first = np.unique(number, return_index=True)[1]
        labels = groups[name].iloc[first.repeat(len(timed))].reset_index(drop=True)
        in_ms = np.tile(timed, len(first))
        columns = {
            key: np.where(in_ms, np.exp(x * in_ms), x.clip(0, 1)) for key, x in columns.items()
        }
        tables[name] = labels.assign(outcome=np.tile(observed.columns, len(first)), **columns)
    return tables
