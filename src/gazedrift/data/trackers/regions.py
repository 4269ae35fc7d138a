"""Decides which region each fixation or sample is on, and notices regions that are misplaced."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.shapes import Shape
from gazedrift.data.table import column_key
from gazedrift.data.trackers.description import gaze_range
from gazedrift.data.trackers.export import SEVERAL, Export, hit_labels
from gazedrift.errors import InputError, listed

_HARDLY, _FEW, _PLAUSIBLE = 0.02, 0.15, 0.3  # shares of gaze time in the regions
_JUDGED = 20_000  # rows of each file, evenly spread


class Placed(NamedTuple):
    """Enough of a file's gaze to judge the regions by."""

    gaze: pd.DataFrame
    screen: tuple[float, float] | None  # in the units of the gaze


def labelled(
    export: Export, gaze: pd.DataFrame, mapping: ColumnMapping
) -> tuple[pd.DataFrame, Placed]:
    """Give each row the one label that the mapping's codes will turn into an option."""
    screen = mapping.entries.get("screen", export.screen)
    if export.fractions and screen:
        gaze = gaze.assign(x=gaze["x"] * screen[0], y=gaze["y"] * screen[1])
    if regions := mapping.entries.get("regions"):
        x, y = gaze["x"].to_numpy(), gaze["y"].to_numpy()
        hits = [(name, shape.contains(x, y)) for name, shape in regions.items()]
        gaze = gaze.assign(label=hit_labels(hits, len(gaze)))
    else:
        codes = mapping.codes("gaze") or {}
        single = {label: _single(export, label, codes) for label in gaze["label"].unique()}
        gaze = gaze.assign(label=gaze["label"].map(single))
    some = gaze.iloc[:: 1 + len(gaze) // _JUDGED].dropna(subset=["x", "y"]).copy()
    return gaze, Placed(some, screen or ((1, 1) if export.fractions else None))


def _single(export: Export, label: str, codes: Mapping[str, str]) -> str:
    """Of areas hit at once, only one may stand for an option. The rest may be backgrounds."""
    names = [label] if column_key(label) in codes else label.split(SEVERAL)
    meant = {codes.get(column_key(name), codes.get("other", name)): name for name in names}
    meant.pop("", None)
    if len(meant) > 1:
        raise InputError(
            f"{export.source}: the areas {listed(map(repr, meant.values()))} overlap, and gaze "
            'fell in both. In gaze_codes, give "" to one that is no option, or draw regions.'
        )
    return next(iter(meant.values()), "")


def judged(placed: Sequence[Placed], regions: Mapping[str, Shape], source: str) -> list[str]:
    """Refuse regions that hardly any gaze is in, with the likely cause, or give notes on them."""
    gaze = pd.concat([each.gaze for each in placed])
    time = (gaze["end"] - gaze["start"]).to_numpy()
    if not time.sum() > 0:
        raise InputError(f"{source} has no positions of gaze, which regions need.")
    x, y = gaze["x"].to_numpy(), gaze["y"].to_numpy()

    def share(x: Floats, y: Floats) -> float:
        inside = np.any([shape.contains(x, y) for shape in regions.values()], axis=0)
        return float(time[inside].sum() / time.sum())

    found = share(x, y)
    unseen = [name for name in regions if not (gaze["label"] == name).any()]
    if found >= _FEW and not unseen:
        return []
    screen = Counter(each.screen for each in placed).most_common(1)[0][0]
    slips = {advice: share(*moved) for advice, moved in _slips(x, y, screen).items()}
    best = max(slips, key=lambda advice: slips[advice], default="")
    explained = bool(best) and slips[best] > max(_PLAUSIBLE, (1.4 if unseen else 4) * found)
    # A region left of or above the screen was drawn around the middle, and others may hit by luck.
    off_screen = any(min(regions[n].x[1], regions[n].y[1]) + regions[n].radius <= 0 for n in unseen)
    small = max(shape.extent for shape in regions.values()) <= 2
    if small != (np.median(np.abs(x)) <= 2):
        advice = (
            "The regions seem to be shares of the screen, but the gaze is in pixels. Give pixels."
            if small
            else "The regions seem to be in pixels, but the gaze is in shares of the screen. "
            "Give the screen's size, as in screen = [1920, 1080]."
        )
    elif explained:
        advice = f"{slips[best]:.0%} would be if {best}"
    else:
        advice = "Check that they count from the top left of the screen, with y downwards."
    empty = f", and none in {listed(map(repr, unseen), 'or')}" if unseen else ""
    said = (
        f"{source}: {found:.0%} of the gaze is in a region{empty}. Most is at {gaze_range(gaze)}. "
        f"{advice}"
    )
    if found < _HARDLY or explained or off_screen:
        raise InputError(said)
    return [said]


def _slips(
    x: Floats, y: Floats, screen: tuple[float, float] | None
) -> dict[str, tuple[Floats, Floats]]:
    """The gaze in the coordinates that the regions may have been drawn in."""
    if screen is None:
        return {}
    width, height = screen
    right = "The tracker counts from the top left, with y downwards"
    return {
        f"the y axis were flipped. {right}: replace each y by {height:g} - y.": (x, height - y),
        f"they counted from the middle, with y upwards. {right}: replace each x by "
        f"{width / 2:g} + x, and each y by {height / 2:g} - y.": (x - width / 2, height / 2 - y),
    }
