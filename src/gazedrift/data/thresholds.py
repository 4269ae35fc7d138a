"""The thresholds of cleaning: arguments of `read`, keys of a mapping and command-line options."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from gazedrift.errors import InputError, unknown_name

_SHARES = ("min_tracked", "max_lost", "above_chance")


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    max_gap: float = 500.0
    """Exclude trials that begin or end with more ms than this without gaze. `inf` keeps them."""
    merged_blank: float = 500.0
    """Merge two fixations on one option if the blank between them is under this many ms."""
    min_fixation: float | None = None
    """Count a fixation shorter than this many ms as time on no option."""
    min_rt: float | None = None
    """Exclude trials faster than this many ms."""
    max_rt: float | None = None
    """Exclude trials slower than this many ms."""
    min_tracked: float | None = None
    """Exclude people whose gaze on options covers less than this share of the trial time."""
    max_lost: float | None = None
    """Exclude people who lose more than this share of their trials for lack of gaze."""
    above_chance: float | None = None
    """Exclude people who do not choose the best option above chance at this level, as in 0.05."""


THRESHOLDS = tuple(field.name for field in fields(Thresholds))


def thresholds(mapping: Mapping[str, Any], arguments: Mapping[str, Any]) -> Thresholds:
    """The arguments override the mapping's entries."""
    given = {name: mapping[name] for name in THRESHOLDS if name in mapping} | dict(arguments)
    checked: dict[str, Any] = {name: threshold(name, value) for name, value in given.items()}
    found = Thresholds(**checked)
    if found.max_rt is not None and found.max_rt <= (found.min_rt or 0):
        raise InputError(f"max_rt must be above {found.min_rt or 0:g} ms, not {found.max_rt:g}.")
    return found


def threshold(name: str, value: Any) -> float | None:
    """One threshold as a number. None lifts a rule."""
    if name not in THRESHOLDS:
        raise unknown_name("argument", name, ("mapping", "time_unit", "deadline", *THRESHOLDS))
    if value is None:
        return {"max_gap": math.inf, "merged_blank": 0.0}.get(name)
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if name == "above_chance" and not 0 < number <= 0.5:
        raise InputError(f"{name} takes a test's level up to 0.5, such as 0.05, not {value!r}.")
    if name in _SHARES and not 0 <= number <= 1:
        raise InputError(f"{name} takes a share from 0 to 1, such as 0.5, not {value!r}.")
    if not number >= 0:
        raise InputError(
            f"{name} takes a number of ms, or inf, and must be 0 or more, not {value!r}."
        )
    if name not in _SHARES and 0 < number < 1:
        raise InputError(f"{name} is in ms, whatever the file's unit, so {value} is too short.")
    return number
