"""The response times and fixations of a two-step table, stage by stage."""

import re

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.data.cleaning import looks
from gazedrift.data.repairs import Repair
from gazedrift.data.runs import numbered
from gazedrift.data.study import require_constant
from gazedrift.data.table import MISSING, Table
from gazedrift.data.time_units import TimeUnit, require_one_unit, to_milliseconds
from gazedrift.errors import InputError, listed
from gazedrift.two_step.readers import codes
from gazedrift.two_step.steps import REGIONS, STAGES

COLUMNS = ("stage", "gaze", "duration", "onset")
_BARS = ("color", "colour", "bar")
_ORDERING = re.compile(
    r"(current_)?fix(ation)?(_?(nr?|no|num|number|index|idx|id))?|(.*_)?(start|onset)(_?time|_ms)?"
)


def interpret(
    table: Table,
    rows: pd.DataFrame,
    owner: Integers,
    codings: list[codes.Coding],
    time_unit: TimeUnit,
) -> tuple[dict[str, Floats], pd.DataFrame, list[str], list[Repair]]:
    """Each row's response times, the fixations with their trial's `row`, notes and repairs."""
    stage: Floats = np.zeros(len(rows))
    if table.has("gaze"):
        if lacking := [column for column in COLUMNS[:3] if not table.has(column)]:
            raise InputError(f"{table.source} has gaze, and so needs {listed(map(repr, lacking))}.")
        stage = table.numbers("stage")
        which, names = codes.labels(table, "gaze")
        known = np.isin(stage, STAGES) | np.isin(names, MISSING)[which]
        table.require(known, "stage", "is not 1 or 2.")
    answered = (rows["reason"] == "").to_numpy()
    times: dict[str, Floats] = {}
    tables, notes, repairs = [], [], []
    for number, coding in zip(STAGES, codings, strict=True):
        name, own = f"rt{number}", stage == number
        timed = rows[["subject", "trial"]].assign(
            choice=rows[f"choice{number}"], rt=np.nan, duration=np.nan
        )
        if table.has(name):
            rt = table.numbers(name)
            timed[name] = timed["rt"] = np.where(answered & (rt > 0), rt, np.nan)
            require_constant(table, timed, owner, name)
        gaze = np.full(len(rows), -1)
        if own.any():
            gaze[own] = _regions(table.take(own), coding)
            for column in filter(table.has, COLUMNS[2:]):
                timed[column] = np.where(own & answered, table.numbers(column), np.nan)
                timeless = (gaze >= 0) & answered & timed[column].isna().to_numpy()
                table.require(~timeless, column, "leaves a fixation without its time.")
            table.require(~(timed["duration"] < 0).to_numpy(), "duration", "is a negative time.")
        if table.has(name) or own.any():
            cells = table.renamed({name: "rt"}, drop=["rt"])
            if time_unit is None:
                person = numbered(rows[["subject"]])
                require_one_unit(cells, timed, owner, person, codes.MixedCodesError)
            notes += to_milliseconds(cells, timed, owner, time_unit)
        if table.has(name):
            times[name] = timed["rt"].to_numpy()

        order = np.flatnonzero(own & answered)
        if len(order) and not table.has("onset"):
            _require_in_order(table.take(own & answered), owner[order])
        order = order[np.lexsort((timed.get("onset", timed["trial"]).iloc[order], owner[order]))]
        found = looks(timed.iloc[order], owner[order], gaze[order])
        repairs += [each._replace(what=f"Stage {number}. {each.what}") for each in found.repairs]
        at = order[found.row]
        region = pd.Categorical.from_codes(gaze[at], pd.Index(REGIONS))
        columns = {"row": owner[at], "stage": number, "gaze": region, "duration": found.duration}
        tables.append(pd.DataFrame(columns | ({"onset": found.begin} if "onset" in timed else {})))
    fixations = pd.concat(tables).sort_values("row", kind="stable")
    return times, fixations, notes, repairs


def _require_in_order(table: Table, owner: Integers) -> None:
    """Without onsets, the rows of one stage's fixations must be in their order."""
    advice = "Keep each stage's fixations together and in order, or add an 'onset' column."
    follows = np.diff(owner, prepend=-1) == 0
    resumed = ~follows & pd.Series(owner).duplicated().to_numpy()
    table.require(~resumed, "trial", f"returns to a stage that had ended. {advice}")
    for column in filter(_ORDERING.fullmatch, map(str, table.cells)):
        falls = follows & (np.diff(table.parse(column)[0], prepend=np.nan) < 0)
        ignoring = f"If it gives no order, give {codes.ignoring(table.headers[column])}."
        table.require(~falls, column, f"contradicts the order of the rows. {advice} {ignoring}")


def _regions(table: Table, coding: codes.Coding) -> Integers:
    """A symbol, in the codes of that stage's choices; a colour bar; or -1 for nothing."""
    which, names = codes.labels(table, "gaze")
    known = dict.fromkeys((*MISSING, "0", "-1"), -1) | {
        name: number % 2 for name, number in coding.numbers.items()
    }
    found = np.array([known.get(name, 2 if name.startswith(_BARS) else -2) for name in names])
    if "0" not in coding.numbers and "0" in names:
        person = table.labels("subject")[0]
        one_sided = (np.bincount(person, found[which] == 1) == 0) & (np.bincount(person) > 20)
        problem = (
            "seems to be a symbol, since the second is never looked at. Code gaze as choices are."
        )
        table.require(~one_sided[person] | (np.array(names)[which] != "0"), "gaze", problem)
    table.require(
        found[which] != -2,
        "gaze",
        f"is not a symbol of its stage, as the choices name them ({listed(coding.numbers)}), "
        "or 'color'. An empty cell means none.",
    )
    return found[which]
