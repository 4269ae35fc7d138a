"""Works out whether times are seconds or milliseconds, and checks that they fit together."""

from typing import Literal

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT, Floats, Integers
from gazedrift.data.runs import first_rows, numbered
from gazedrift.data.shares import SHARES_ONLY
from gazedrift.data.table import Table
from gazedrift.errors import InputError, listed

TimeUnit = Literal["ms", "s"] | None
_SHORTEST = {"rt": 30, "duration": 5, "onset": 30}  # no median in ms is lower
_LONGEST_RT = 600_000
_BRIEFEST_LOOK = 60  # ms; nobody's typical fixation is shorter
_ENOUGH = 5  # trials to judge one person by
_OTHER_UNIT = 250  # nobody's times are so many times someone else's


def to_milliseconds(
    table: Table, rows: pd.DataFrame, owner: Integers, time_unit: str | None
) -> list[str]:
    """Convert the times in `rows` in place, and return notes on what was inferred."""
    columns = [column for column in _SHORTEST if column in rows]
    if time_unit is None:
        seconds = [column for column in columns if in_seconds(_telling(rows, column), column)]
        if SHARES_ONLY in rows:  # the durations are parts of rt, however long
            seconds = columns if "rt" in seconds else []
    else:
        seconds = columns if time_unit == "s" else []
    mixed = "duration" in seconds and "rt" not in seconds
    if mixed and 1000 * _median(_gaze_over_rt(rows, owner)) > 2:
        raise InputError(
            f"{table.source}: the times could be seconds or milliseconds (median rt "
            f"{rows['rt'].median():g}, median duration {rows['duration'].median():g}). "
            "Give time_unit as 's' or 'ms' (--time-unit on the command line)."
        )
    with_duration = ["blank"] if "duration" in seconds and has_blanks(rows) else []
    for column in (*seconds, *with_duration):
        rows[column] = (rows[column] * 1000).round(9)
    if time_unit == "s" and _median(_telling(rows, "rt")) > _LONGEST_RT:
        raise InputError(f"{table.source}: in seconds, most trials would last over ten minutes.")
    share, person = _gaze_over_rt(rows, owner), numbered(rows[["subject"]])
    if time_unit is None:
        _require_milliseconds(table, rows, owner, person)
    require_one_unit(table, rows, owner, person)
    _require_gaze_in_time(table, rows, owner, person, share)

    notes = []
    if seconds and time_unit is None:
        notes.append(f"{table.source}: {listed(seconds)} read as seconds, and converted to ms.")
    if _median_below(share, 0.15):
        unproven = time_unit is None and "onset" not in rows and SHARES_ONLY not in rows
        if unproven and owner.max() >= _ENOUGH and rows["duration"].median() < _BRIEFEST_LOOK:
            raise InputError(
                f"{table.source}: a typical fixation lasts {rows['duration'].median():g} ms, and "
                f"together they cover {_median(share):.0%} of a typical trial. If durations count "
                'samples or frames, convert them, as in mapping={"duration": "duration * 1000 / '
                '60"}. If they are ms, give time_unit="ms" (--time-unit).'
            )
        notes.append(
            f"{table.source}: fixations cover only {_median(share):.0%} of a typical trial. "
            "Check that durations are not counted in samples or frames."
        )
    return notes


def has_blanks(rows: pd.DataFrame) -> bool:
    """Whether a column `blank` places the fixations in time. Onsets come first."""
    return "blank" in rows and "onset" not in rows


def _telling(rows: pd.DataFrame, column: str) -> Floats:
    """A column's times. The rt of a trial with no response may be a code, and shows no unit."""
    times = rows[column].to_numpy()
    if column != "rt" or not (missed := rows["choice"].isna().to_numpy()).any() or missed.all():
        return times
    return np.where(missed, np.nan, times)


def _median(values: Floats) -> float:
    return pd.Series(values).median()


def _median_below(values: Floats, limit: float) -> bool:
    """Counting is much quicker than a median, and nearly always settles it."""
    half_below = np.count_nonzero(values < limit) >= np.count_nonzero(values >= limit)
    return bool(half_below and _median(values) < limit)


def in_seconds(times: Floats, column: str) -> bool:
    if not ((times > 0) & (times < _SHORTEST[column])).any():
        return False
    times = times[times > 0]
    low = _median_below(times, _SHORTEST[column]) and (column != "onset" or times.max() < 1000)
    return bool(low and (times % 1 != 0).any())


def _gaze_over_rt(rows: pd.DataFrame, owner: Integers) -> Floats:
    """For each row, its trial's summed durations as a multiple of its response time."""
    total, rt = np.bincount(owner, rows["duration"].fillna(0)), _telling(rows, "rt")
    return np.where(total > 0, total, np.nan)[owner] / np.where(rt > 0, rt, np.nan)


def require_one_unit(
    table: Table,
    rows: pd.DataFrame,
    owner: Integers,
    person: Integers,
    kind: type[InputError] = InputError,
) -> None:
    """A table may be put together from people's files, of which some were in another unit."""
    for column in filter(rows.__contains__, _SHORTEST):
        times = _telling(rows, column)
        telling = times > INSTANT
        if column == "onset":  # that of a first fixation may be anything from 0
            telling[1:] &= np.diff(owner) == 0
        logs = np.log(times, out=np.zeros(len(times)), where=telling)
        if np.ptp(logs[telling] if telling.any() else 0) <= np.log(_OTHER_UNIT):
            continue
        typical = pd.Series(np.bincount(person, logs)) / np.bincount(person, telling)
        slower = (typical - typical.quantile(interpolation="lower")).to_numpy()
        if not (odd := np.abs(slower) > np.log(_OTHER_UNIT)).any():
            continue
        # Seconds have fractions. Someone who holds a key down may well take a few whole ms.
        odd &= (slower > 0) | (np.bincount(person, times % 1 > 0) > 0)
        if odd.any():
            problem = "seems to be in another unit than other people's times. Give all in one."
            table.fail(odd[person] & telling, column, problem, kind)


def _require_milliseconds(
    table: Table, rows: pd.DataFrame, owner: Integers, person: Integers
) -> None:
    """After a unit was inferred, no person's times, nor a session's, may be out of all range."""
    opening = first_rows(owner)
    trials, rt = np.bincount(person[opening]), _telling(rows, "rt")
    judged = (trials >= _ENOUGH)[person]
    for column in ("rt", "duration"):
        times = _telling(rows, column)
        short = np.bincount(person[(times > 0) & (times < _SHORTEST[column])], None, len(trials))
        if not short.any() or (2 * short < np.bincount(person, times > 0)).all():
            continue  # nobody's median can be too short
        typical = pd.Series(times).where(times > 0).groupby(person).transform("median")
        # Fractions as well as shortness give seconds away, in however few trials.
        fractions = (np.bincount(person, (rt < _SHORTEST["rt"]) & (times % 1 > 0)) > 0)[person]
        table.require(
            ~((judged | fractions) & (typical < _SHORTEST[column]).to_numpy()),
            column,
            "is too short for milliseconds, like most of this person's times. "
            "Give everyone's times in one unit, or state it with time_unit (--time-unit).",
        )
    rt, looks = rt[opening], np.bincount(owner, rows["duration"] < _SHORTEST["duration"])
    # A key that is held down also gives very short trials, but hardly several fixations in them.
    for which, length in (
        ((rt > _LONGEST_RT) & _median_below(rt, _LONGEST_RT), "over ten minutes"),
        ((rt < _SHORTEST["rt"]) & (rt % 1 > 0) & (looks > 1), f"under {_SHORTEST['rt']} ms"),
    ):
        several = np.bincount(person[opening], which) >= _ENOUGH
        if (many := which & several[person[opening]]).any():
            table.fail(
                int(opening[many.argmax()]),
                "rt",
                f"would be {length}, as would several of this person's trials. Give all times in "
                "one unit, or state it with time_unit (--time-unit).",
            )


def _require_gaze_in_time(
    table: Table, rows: pd.DataFrame, owner: Integers, person: Integers, share: Floats
) -> None:
    late = share > 1.5
    if "onset" in rows:
        late = (np.bincount(owner, ~(rows["onset"] >= _telling(rows, "rt"))) == 0)[owner]
    if not late.any():
        return
    judged = (np.bincount(person[first_rows(owner)]) >= _ENOUGH)[person]
    mostly = judged & (np.bincount(person, late) > np.bincount(person) / 2)[person]
    table.require(
        ~(late & (mostly | (late.mean() > 0.5 and owner.max() > 0))),
        "rt",
        "ends long before its fixations do, as in most of this person's trials. Check that all "
        "times have one unit, that onsets count from the stimulus, and that no rows are repeated.",
    )
