"""Turns checked rows into Data: clips and merges fixations, and lists what it leaves out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT, Booleans, Floats, Integers
from gazedrift.data.absorbed import ABSORBED, Absorbed, absorbed_in
from gazedrift.data.data import VALUE, Data, value_columns
from gazedrift.data.deadlines import censor
from gazedrift.data.namesakes import namesakes
from gazedrift.data.recording import pop_seed
from gazedrift.data.repairs import Repair, repaired, tally
from gazedrift.data.runs import differs
from gazedrift.data.screening import NO_FIXATION, NO_GAZE, screen
from gazedrift.data.shares import SHARES_ONLY
from gazedrift.data.study import Study
from gazedrift.data.thresholds import Thresholds
from gazedrift.data.time_units import has_blanks
from gazedrift.errors import InputError, listed

_DEFAULTS = Thresholds()


class Looks(NamedTuple):
    """Fixations in order, within their trials, with no overlap and no repeat."""

    row: Integers  # of the first of the fixations that each is made of
    begin: Floats
    end: Floats
    duration: Floats
    absorbed: Absorbed
    repairs: list[Repair]


def clean(study: Study, limits: Thresholds) -> Data:
    if limits.min_fixation and SHARES_ONLY in study.rows:
        raise InputError(f"{study.source} has gaze shares, so min_fixation cannot apply.")
    owner = study.owner
    opening = np.flatnonzero(np.diff(owner, prepend=-1))
    rows, censored, repairs = censor(study.rows, owner)
    own_opening = opening[owner]
    per_fixation = [column for column in rows if _varies(rows, str(column), own_opening)]
    trials = rows.drop(columns=per_fixation).iloc[opening].reset_index(drop=True)
    offered = trials[value_columns(trials)].notna().to_numpy()

    gaze = rows["gaze"].cat.codes.to_numpy()
    absent = (gaze >= 0) & ~offered[owner, gaze]
    what = "On an option that was not offered, so counted as time on none"
    repairs += _counted(what, owner[absent])
    found = looks(rows, owner, _regions(rows, np.where(absent, -1, gaze)), limits)
    fixations = rows.iloc[found.row][[*study.keys, *per_fixation]].assign(duration=found.duration)
    if "onset" in rows:
        fixations["onset"] = found.begin
    elif "blank" in rows or limits.min_fixation or ((gaze < 0) & (rows["duration"] > 0)).any():
        follows = np.diff(owner[found.row], prepend=-1) == 0
        blank = found.begin - np.where(follows, np.roll(found.end, 1), 0)
        fixations["blank"] = np.where(blank > INSTANT, blank.round(6), 0.0)
    if len(found.absorbed.fixation) or ABSORBED in rows:
        fixations[ABSORBED] = found.absorbed.as_column(len(fixations))

    gaps = limits if "onset" in rows else replace(limits, max_gap=np.inf)
    reason = _reasons(trials, offered, censored, owner[found.row], found, gaps)
    kept = reason == ""
    seen = np.bincount(owner[found.row], found.duration, len(trials))
    repairs += repaired(
        "Censored with gaze for under half of the time allowed, so known to be undecided only for "
        "that long",
        "trial",
        np.flatnonzero(kept & censored & (seen < trials["rt"].to_numpy() / 2)),
    )
    repairs += found.repairs
    if not kept.any():
        said = f"{study.source} has no usable trial: {listed(np.unique(reason))}."
        if any(f"{NO_GAZE} start" in each for each in set(reason)):
            said += " Do onsets count from the stimulus? For an export, give stimulus_delay."
        raise InputError(said)
    leading = [*study.keys, "gaze", "duration"]
    fixations = fixations[[*leading, *(name for name in fixations if name not in leading)]]
    seed = pop_seed(trials)
    data = Data(
        _tidy(trials[kept]),
        _tidy(fixations[kept[owner[found.row]]]),
        _tidy(trials.loc[~kept, study.keys].assign(reason=reason[~kept])),
        (*study.notes, *namesakes(study.source, trials, study.keys), *(r.note for r in repairs)),
        seed,
    )
    screened = screen(data, limits)
    gone = np.flatnonzero(~trials["subject"].isin(screened.trials["subject"]))
    added = (note for note in screened.notes[len(data.notes) :] if note.startswith("Excluded"))
    repairs += [Repair(note, "", gone) for note in added]
    screened.repairs = tally(trials[study.keys], repairs)
    return screened


def looks(
    rows: pd.DataFrame, owner: Integers, gaze: Integers, limits: Thresholds = _DEFAULTS
) -> Looks:
    """Clip and merge rows with rt, duration and perhaps onset. A `gaze` of -1 is on nothing."""
    given = rows["duration"].fillna(0).to_numpy()
    repairs = _counted("Of zero length, so dropped", owner[(gaze >= 0) & (given <= INSTANT)])
    at = np.flatnonzero((gaze >= 0) & (given > INSTANT))
    onsets = _onsets(rows, owner, given)
    onset = onsets[at]
    begin, end = _clip(onset, onset + given[at], owner[at], gaze[at], rows["rt"].to_numpy()[at])
    changed, inside = end - begin < given[at] - INSTANT, end - begin > INSTANT
    for what, which in (
        ("Clipped to the stimulus, the response or the next fixation", changed & inside),
        ("Outside the trial or inside another fixation, so dropped", ~inside),
    ):
        repairs += _counted(what, owner[at[which]])
    duration = np.where(changed, end - begin, given[at])[inside]  # the difference would round
    at, begin, end = at[inside], begin[inside], end[inside]
    if shortest := limits.min_fixation:
        # Pieces that touch, as from two eyes, are one fixation.
        whole = np.cumsum(_merged(owner[at], gaze[at], begin, end, 0)) - 1
        long = np.bincount(whole, duration)[whole] >= shortest - INSTANT
        what = f"Shorter than {shortest:g} ms, so counted as time on no option"
        repairs += _counted(what, owner[at[~long]])
        at, begin, end, duration = at[long], begin[long], end[long], duration[long]

    first = _merged(owner[at], gaze[at], begin, end, limits.merged_blank)
    repairs += _counted("Merged with the previous one, on the same option", owner[at[~first]])
    look, later = np.cumsum(first) - 1, np.flatnonzero(~first)
    blanks = [(look[later], end[later - 1], begin[later])]
    if ABSORBED in rows:  # these are fixations that an earlier reading merged
        earlier = absorbed_in(rows[ABSORBED].iloc[at])
        began = onsets[at[earlier.fixation]]
        blanks.append((look[earlier.fixation], began + earlier.begin, began + earlier.end))
    if len(later):
        blank = np.where(first, 0, begin - np.roll(end, 1))
        duration = np.bincount(look, duration + blank.round(9))
        at, begin, end = at[first], begin[first], end[np.roll(first, -1)]
    look, since, until = map(np.concatenate, zip(*blanks, strict=True))
    absorbed = Absorbed(look, since - begin[look], until - begin[look]).within(duration)
    return Looks(at, begin, end, duration.astype(float, copy=False), absorbed, repairs)


def _regions(rows: pd.DataFrame, gaze: Integers) -> Integers:
    """A number for each pair of option and attribute, and -1 for time on no option."""
    if "attribute" not in rows:
        return gaze
    attribute, names = pd.factorize(rows["attribute"], use_na_sentinel=False)
    return np.where(gaze < 0, -1, gaze.astype(np.int64) * len(names) + attribute)


def _counted(what: str, owner: Integers) -> list[Repair]:
    """`owner` has the trial of each fixation that this was done to."""
    return repaired(what, "fixation", owner)


def _varies(rows: pd.DataFrame, column: str, opening: Integers) -> bool:
    if column in ("gaze", "duration", "onset", "attribute", ABSORBED) or (
        column == "blank" and has_blanks(rows)
    ):
        return True
    checked = column in ("subject", "trial", "rt", "choice") or column.startswith(VALUE)
    return not checked and bool(differs(rows[column], opening).any())


def _onsets(rows: pd.DataFrame, owner: Integers, duration: Floats) -> Floats:
    """Without a column of onsets, each row follows the one before."""
    if "onset" in rows:
        return rows["onset"].to_numpy(float)
    blank = rows["blank"].fillna(0).to_numpy(float) if has_blanks(rows) else 0
    return pd.Series(duration + blank).groupby(owner).cumsum().to_numpy() - duration


def _clip(
    begin: Floats, end: Floats, owner: Integers, gaze: Integers, rt: Floats
) -> tuple[Floats, Floats]:
    """Keep fixations within their trial, and count no moment twice."""
    begin, end = np.maximum(begin, 0), np.fmin(end, rt)
    continues = owner[1:] == owner[:-1]
    if not (continues & (np.fmax(begin[:-1], end[:-1]) > begin[1:])).any():
        return begin, end  # nothing overlaps
    opens = np.r_[True, ~continues | (gaze[1:] != gaze[:-1])]
    following = np.r_[np.flatnonzero(opens), 0][np.cumsum(opens)]  # the next run's first, or 0
    interrupted = (following > 0) & (owner[following] == owner)
    end = np.where(interrupted, np.minimum(end, begin[following]), end)
    # Overlapping looks at one option, as from two eyes, make one look that covers both.
    nested = (continues & (end[1:] < end[:-1])).any()
    covered = pd.Series(end).groupby(owner).cummax().to_numpy() if nested else end
    begin[1:] = np.where(continues, np.maximum(begin[1:], covered[:-1]), begin[1:])
    return begin, end


def _merged(owner: Integers, gaze: Integers, begin: Floats, end: Floats, blank: float) -> Booleans:
    """Which fixations begin a new look, and do not continue the last one."""
    first = np.ones(len(owner), bool)
    first[1:] = (np.diff(owner) != 0) | (np.diff(gaze) != 0)
    first[1:] |= begin[1:] - end[:-1] >= max(blank - INSTANT, INSTANT)
    return first


def _reasons(
    trials: pd.DataFrame,
    offered: Booleans,
    censored: Booleans,
    owner: Integers,
    found: Looks,
    limits: Thresholds,
) -> np.ndarray:
    """Why each trial is excluded, or "" if it is not."""
    earliest, latest = np.full(len(trials), np.inf), np.zeros(len(trials))
    np.minimum.at(earliest, owner, found.begin)
    np.maximum.at(latest, owner, found.end)
    rt, limit = trials["rt"].to_numpy(), limits.max_gap
    fastest, slowest = limits.min_rt or 0, limits.max_rt or np.inf
    rules = {
        "no response": (trials["choice"].isna().to_numpy() | np.isnan(rt)) & ~censored,
        "fewer than two options offered": offered.sum(axis=1) < 2,
        NO_FIXATION: np.isinf(earliest),
        f"over {limit:g} {NO_GAZE} start": earliest > limit,
        f"over {limit:g} {NO_GAZE} end": rt - latest > limit,
        f"rt under {fastest:g} ms": rt < fastest,
        f"rt over {slowest:g} ms": rt > slowest,
    }
    which = np.select(list(rules.values()), list(range(len(rules))), len(rules))
    return np.array([*rules, ""], object)[which]


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(drop=True)
