"""The keys of a mapping that only an eye tracker's export needs."""

import math
import re
from typing import Any

from gazedrift.data.mapping.shapes import checked_regions, number_pair
from gazedrift.errors import InputError, listed

_PATTERNS = ("start_message", "end_message", "trial_message", "file_name")
_TIMES = ("start_time", "stimulus_delay")
_THRESHOLDS = ("bridge", "min_dwell")
_CHOICES = {
    "eye": ("left", "right"),
    "pair_by": ("number", "order"),
    "unpaired": ("refuse", "exclude"),
    "pairing": ("check", "trust"),
}
TRACKER_KEYS = ("regions", "screen", *_PATTERNS, *_TIMES, *_THRESHOLDS, *_CHOICES)


def checked_tracker_key(key: str, value: Any) -> Any:
    if key == "regions":
        return checked_regions(value)
    if key == "screen":
        size = number_pair(value)
        if size is None or min(size) <= 0:
            raise InputError(f"screen takes its size in pixels, as in [1920, 1080], not {value!r}.")
        return size
    if key in _PATTERNS:
        return _pattern(key, value)
    if key in _CHOICES:
        if str(value).lower() not in _CHOICES[key]:
            raise InputError(
                f"{key} takes {listed(map(repr, _CHOICES[key]), 'or')}, not {value!r}."
            )
        return str(value).lower()
    if key in _TIMES:
        return str(value)
    try:
        if 0 <= float(value) < math.inf:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{key} takes a number of ms, 0 or more, not {value!r}.")


def _pattern(key: str, value: Any) -> re.Pattern[str]:
    if not isinstance(value, str) or not value:
        raise InputError(f"{key} takes text in quotation marks, not {value!r}.")
    try:
        pattern = re.compile(value)
    except (re.error, OverflowError) as error:
        raise InputError(f"{key} = {value!r} is not a regular expression: {error}.") from None
    example = {"trial_message": r"TRIALID (\d+)", "file_name": r"sub-(\d+)"}.get(key)
    if example and not pattern.groups:
        raise InputError(f"{key} needs brackets around the part to take, as in '{example}'.")
    return pattern
