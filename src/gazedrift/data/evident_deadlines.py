"""Finds a deadline that was not stated, where the trials with no response make it evident.

Missed trials are the slowest, so leaving them out would make everyone seem quicker to decide.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.data.data import DEADLINE, VALUE
from gazedrift.data.deadlines import SHORTEST, ran_out
from gazedrift.data.runs import first_rows, numbered
from gazedrift.data.shares import SHARES_ONLY
from gazedrift.data.study import Study
from gazedrift.data.table import column_key
from gazedrift.data.time_units import has_blanks
from gazedrift.errors import InputError, listed

_JITTER = 50  # ms, or three frames, by which trials that end at one deadline may differ
_SHORTFALLS = 8  # times the expected one, which chance gives in under 1 of 1,000 studies
_LEVELS = 20  # at most, of a condition that may set the deadline
_FEW = 10  # missed trials, which are never refused
_MANY, _MANY_OF_ONE = 0.05, 0.2  # shares of a study's trials, and of a person's


def with_evident_deadline(study: Study) -> Study:
    """The study with a column of deadlines, if it shows them. Many other misses are an error."""
    rows = study.rows
    if DEADLINE in rows:
        return study
    opening = first_rows(study.owner)
    rt, answered = rows["rt"].to_numpy()[opening], rows["choice"].notna().to_numpy()[opening]
    _require_real_choices(study, rt[answered])
    if answered.all():
        return study
    trials, gaze_end = rows.iloc[opening], _gaze_ends(study)
    # A row with neither a response nor gaze may be a trial that was never run.
    missed = ~answered & ((gaze_end > 0) | (SHARES_ONLY in rows))
    end = np.where(answered | ~np.isnan(rt), rt, gaze_end)
    found = _in_a_column(trials, end, answered, missed) or _shared(trials, end, answered, missed)
    if found is None:
        _require_few(study, trials["subject"], missed)
        return study
    deadline, how = found
    _require_few(study, trials["subject"], missed & ~ran_out(rt, deadline, ~answered))
    note = f'The deadline is taken {how}. If there was none, give deadline="none".'
    rows = rows.assign(**{DEADLINE: deadline[study.owner]})
    return replace(study, rows=rows, notes=[*study.notes, note])


def _require_real_choices(study: Study, rt: Floats) -> None:
    """Some programs fill in a choice when the time runs out. `rt` is that of every choice."""
    many, timed = max(_FEW, _MANY * len(rt)), rt[rt > 0]
    if (untimed := len(rt) - len(timed)) > many:
        raise InputError(
            f"{study.source}: {untimed:,} of {len(rt):,} choices have no rt, or one of 0. If they "
            'missed a deadline, leave their choice empty. If not, give deadline="none" '
            "(--deadline) to exclude them."
        )
    last = timed[timed >= timed.max(initial=0) - _JITTER / 2]
    if len(last) <= many or len(np.unique(timed[timed < last.min()])) <= 2 * _FEW:
        return
    if len(last) > np.count_nonzero((timed < last.min()) & (timed >= last.min() - 4 * _JITTER)):
        raise InputError(
            f"{study.source}: {len(last):,} of {len(rt):,} choices come at {last.min():.0f} ms, "
            "and none later. If your program filled them in when the time ran out, give "
            f'deadline={np.ceil(last.min()) - 1:.0f} (--deadline). If not, give deadline="none".'
        )


def _gaze_ends(study: Study) -> Floats:
    """When each trial's record of gaze ends, or 0 if it has no look at an option."""
    rows, owner = study.rows, study.owner
    duration = rows["duration"].fillna(0).to_numpy()
    if "onset" in rows:
        ends = np.zeros(owner[-1] + 1)
        np.fmax.at(ends, owner, rows["onset"].to_numpy() + duration)
    else:
        ends = np.bincount(owner, duration + (rows["blank"].fillna(0) if has_blanks(rows) else 0))
    return np.where(np.bincount(owner, rows["gaze"].notna()) > 0, ends, 0)


def _in_a_column(
    trials: pd.DataFrame, end: Floats, answered: Booleans, missed: Booleans
) -> tuple[Floats, str] | None:
    """A column named deadline may also be a condition's label or number, which the times show."""
    names = [name for name in map(str, trials) if column_key(name) == "deadline"]
    if not names or not missed.any():
        return None
    name = "deadline" if "deadline" in names else names[0]
    deadline = pd.to_numeric(trials[name], errors="coerce").to_numpy(float, na_value=np.nan)
    deadline = np.where((deadline > 0) & (deadline < np.inf), deadline, np.nan)
    if np.isnan(deadline[missed]).mean() > 0.5:
        return None
    if np.nanmax(deadline) < SHORTEST:
        deadline = (deadline * 1000).round(9)
        level, limits = pd.factorize(deadline, use_na_sentinel=False)
        if (limits % 1000 == 0).all() and not _reached(limits, level, end, answered, missed).all():
            return None
    limited = answered & ~np.isnan(deadline)
    if np.count_nonzero(end[limited] > deadline[limited] + _JITTER) > 0.05 * limited.sum():
        return None
    return deadline, f"from the column {name!r}"


def _shared(
    trials: pd.DataFrame, end: Floats, answered: Booleans, missed: Booleans
) -> tuple[Floats, str] | None:
    """The time at which missed trials end, under the simplest grouping that explains most."""
    best, found = 0, None
    for columns in _groupings(trials) if missed.sum() > 1 else ():
        group = numbered(trials[columns]) if columns else np.zeros(len(trials), np.int64)
        deadline, timed_out = _ceilings(group, end, answered, missed)
        # Any group's slowest trial could pass for a deadline, so that one is no evidence.
        evidence = timed_out.sum() - np.count_nonzero(~np.isnan(deadline))
        if evidence > best and 2 * timed_out.sum() >= missed.sum():
            low, high = (f"{limit(deadline):,.0f}" for limit in (np.nanmin, np.nanmax))
            times = f"{low} to {high} ms by {listed(columns)}" if columns else f"{low} ms"
            best, found = evidence, (deadline[group], f"to be {times}, when missed trials end")
        if best >= missed.sum() - 1:
            break
    return found


def _groupings(trials: pd.DataFrame) -> Iterator[list[str]]:
    yield []
    own = ("subject", "trial", "rt", "choice", "gaze", "duration", "onset", "attribute", "blank")
    others = [name for name in map(str, trials) if name not in own and not name.startswith(VALUE)]
    conditions = [[name] for name in others if 1 < trials[name].nunique(dropna=False) <= _LEVELS]
    yield from conditions
    yield from (["subject", *condition] for condition in ([], *conditions))


def _ceilings(
    group: Integers, end: Floats, answered: Booleans, missed: Booleans
) -> tuple[Floats, Booleans]:
    """Each group's deadline, or NaN; and which trials ended at it."""
    count = group.max() + 1
    usual = pd.Series(end[missed]).groupby(group[missed]).median().reindex(range(count)).to_numpy()
    timed_out = missed & (np.abs(end - usual[group]) <= _JITTER)
    late = answered & (end > usual[group] + _JITTER)
    evident = np.bincount(group, late) <= 0.01 * np.bincount(group, timed_out)
    evident &= usual >= SHORTEST
    evident &= _reached(np.where(evident, usual, np.nan), group, end, answered, missed)
    deadline = usual.copy()  # raised, so that no response within the jitter is lost
    np.fmax.at(deadline, group[answered & ~late], end[answered & ~late])
    return np.where(evident, deadline.round(6), np.nan), timed_out & evident[group]


def _reached(
    limit: Floats, group: Integers, end: Floats, answered: Booleans, missed: Booleans
) -> Booleans:
    """Whether each group's responses come as near to its limit as they would to a deadline.

    If n trials outlast it, the slowest response falls short by about 1 / n of it, or less. This
    tells a deadline from a code such as 5000, and from the end of a screen that says "too slow".
    """
    slowest = np.zeros(len(limit))
    np.fmax.at(slowest, group[answered], end[answered])
    fewer = np.minimum(np.bincount(group, missed), np.bincount(group, answered))
    shortfall, limited = (limit - slowest - _JITTER) / limit, ~np.isnan(limit)
    # Groups that are each too small to tell must still do so together.
    together = shortfall[limited].min(initial=1) * fewer[limited].sum() <= _SHORTFALLS
    return np.asarray(~(shortfall * fewer > _SHORTFALLS) & together)


def _require_few(study: Study, subject: pd.Series, dropped: Booleans) -> None:
    person = numbered(subject.to_frame())
    lost, trials = np.bincount(person, dropped).astype(int), np.bincount(person)
    if lost.sum() > max(_FEW, _MANY * trials.sum()):
        whose = f"{lost.sum():,} of {trials.sum():,} trials"
    elif (many := lost > np.maximum(_FEW, _MANY_OF_ONE * trials)).any():
        at = int(many.argmax())
        whose = f"{lost[at]:,} of subject {subject[person == at].iloc[0]}'s {trials[at]:,} trials"
    else:
        return
    raise InputError(
        f"{study.source}: {whose} have no response, and the data do not show a deadline for them. "
        "If they missed one, leaving them out would bias every estimate: give it in ms, as in "
        "deadline=3000, or name its column (--deadline). If there was none, give "
        'deadline="none" to exclude them.'
    )
