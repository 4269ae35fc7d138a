"""Judges whole people, by how well they were tracked and whether they chose above chance."""

from functools import reduce

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.data import Data
from gazedrift.data.recording import Recording
from gazedrift.data.thresholds import Thresholds
from gazedrift.errors import InputError, counted, listed

# Words of the reasons for which a trial counts as lost by the tracker
NO_FIXATION, NO_GAZE = "no fixation on any option", "ms without gaze at the"


def counts(data: Recording) -> pd.DataFrame:
    """Trials kept and excluded, and fixations, indexed by each person's name as text."""
    tables = {"trials": data.trials, "excluded": data.excluded, "fixations": data.fixations}
    names = {column: table["subject"].astype(str) for column, table in tables.items()}
    everyone = pd.Index([*names["trials"].unique(), *names["excluded"].unique()], name="subject")
    return pd.DataFrame(
        {
            column: each.value_counts().reindex(everyone.unique(), fill_value=0)
            for column, each in names.items()
        }
    )


def people(data: Data) -> pd.DataFrame:
    """`counts`, with the measures that the rules for whole people go by."""
    table, arrays = counts(data), data.arrays
    person, rt = data.trials["subject"].astype(str).to_numpy(), data.trials["rt"].astype(float)
    table["median_rt"] = rt.groupby(person).median()
    table["tracked"] = rt.rdiv(arrays.decision_time).groupby(person).mean()
    reason, whose = (data.excluded[column].astype(str) for column in ("reason", "subject"))
    lost, screened = (
        whose[reason.str.contains(words)].value_counts().reindex(table.index, fill_value=0)
        for words in (f"{NO_FIXATION}|{NO_GAZE}", "^person")
    )
    table["lost"] = lost / (lost + screened + table["trials"])

    best = arrays.values == np.nanmax(arrays.values, axis=1, keepdims=True)
    chance = best.sum(axis=1) / arrays.offered.sum(axis=1)
    telling = (chance < 1) & (arrays.choice >= 0)
    hits = best[np.arange(len(best)), arrays.choice]
    tested = pd.DataFrame({"hit": hits, "chance": chance})[telling].groupby(person[telling])
    table["tested"] = tested.size().reindex(table.index, fill_value=0)
    table[["best_chosen", "chance"]] = tested.mean().astype(float).reindex(table.index)
    p = {name: at_least(own["hit"].sum(), own["chance"].to_numpy()) for name, own in tested}
    table["p"] = pd.Series(p, dtype=float)
    table["lowest_p"] = tested["chance"].prod()
    return table


def at_least(hits: int, chances: Floats) -> float:
    """The exact probability of so many hits or more, in trials with these chances of a hit."""
    from scipy.special import bdtr  # plain reading does not need it

    distinct, trials = np.unique(chances, return_counts=True)
    tails = [bdtr(n - np.arange(n + 1), n, 1 - p) for p, n in zip(distinct, trials, strict=True)]
    parts = [tail - np.r_[tail[1:], 0] for tail in tails]
    return min(float(reduce(np.convolve, parts)[hits:].sum()), 1.0)


def screen(data: Data, limits: Thresholds) -> Data:
    """Exclude the remaining trials of the people who fail a rule."""
    if (limits.min_tracked, limits.max_lost, limits.above_chance) == (None, None, None):
        return data
    table, notes = people(data), []
    rules: dict[str, tuple[pd.Series, str]] = {}  # by reason: who fails, and on which measure
    if (share := limits.min_tracked) is not None:
        reason = f"person's gaze covers under {100 * share:g}% of the trial time"
        rules[reason] = table["tracked"] < share - 1e-9, "tracked"
    if (share := limits.max_lost) is not None:
        reason = f"person lost over {100 * share:g}% of trials for lack of gaze"
        rules[reason] = table["lost"] > share, "lost"
    if (level := limits.above_chance) is not None:
        testable = table["lowest_p"] <= level
        reason = f"person's choices are not above chance at p <= {level:g}"
        rules[reason] = testable & (table["p"] > level), "p"
        if len(few := table.index[~testable & (table["trials"] > 0)]):
            notes.append(f"Too few trials to test against chance, so not tested: {listed(few)}.")

    reasons = pd.Series("", table.index)
    for reason, (fails, measure) in rules.items():
        failed = table[measure][fails & (reasons == "") & (table["trials"] > 0)]
        reasons[failed.index] = reason
        if len(failed):
            who = listed(f"{name} ({measure} {value:.2f})" for name, value in failed.items())
            notes.append(f"Excluded {counted(len(failed), 'person', 'people')}, {who}: {reason}.")
    why = reasons[data.trials["subject"].astype(str)].to_numpy()
    if (why != "").all():
        raise InputError(f"Nobody is left: {listed(np.unique(why))}.")
    kept = data.select(why == "")
    gone = data.trials[data.keys].assign(reason=why)[why != ""]
    kept.excluded = pd.concat([data.excluded, gone], ignore_index=True)
    kept.notes = (*data.notes, *notes)
    return kept
