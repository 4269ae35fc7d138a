"""Decides which region each fixation or sample is on, and notices regions that are misplaced."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.mapping.settings import ColumnMapping
from gazedrift.data.mapping.shapes import Shape
from gazedrift.data.table import column_key
from gazedrift.data.trackers.description import gaze_range
from gazedrift.data.trackers.export import SEVERAL, Export, Size, changes, hit_labels, written
from gazedrift.errors import InputError, listed

_HARDLY, _FEW, _PLAUSIBLE = 0.02, 0.15, 0.3  # shares of gaze time in the regions
_TELLING = 30  # looks, to say that a region is hardly looked at
_JUDGED = 20_000  # rows of each file, evenly spread


def labelled(
    export: Export, gaze: pd.DataFrame, mapping: ColumnMapping
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give each row the one label that the mapping's codes will turn into an option.

    The second table has enough of the gaze to judge the regions by, with the width and height of
    its screen in the same units.
    """
    given = mapping.entries.get("screen")
    if export.fractions and given:
        gaze = gaze.assign(x=gaze["x"] * given[0], y=gaze["y"] * given[1])
    if regions := mapping.entries.get("regions"):
        x, y = gaze["x"].to_numpy(), gaze["y"].to_numpy()
        hits = [(name, shape.contains(x, y)) for name, shape in regions.items()]
        gaze = gaze.assign(label=hit_labels(hits, len(gaze)))
    else:
        codes = mapping.codes("gaze") or {}
        single = {label: _single(export, label, codes) for label in gaze["label"].unique()}
        gaze = gaze.assign(label=gaze["label"].map(single))
    some = gaze.iloc[:: 1 + len(gaze) // _JUDGED].dropna(subset=["x", "y"])
    usual = given or ((1, 1) if export.fractions else (0, 0))
    sizes = np.array([each or usual for each in (*export.screens, None)], float)
    width, height = sizes[np.minimum(some["recording"].to_numpy(int), len(export.screens))].T
    return gaze, some.assign(width=width, height=height)


def _single(export: Export, label: str, codes: Mapping[str, str]) -> str:
    """Of areas hit at once, only one may stand for an option. The rest may be backgrounds."""
    if column_key(written(label)) in codes:
        return written(label)
    names = _areas(label, export.separator, codes)
    meant = {codes.get(column_key(name), codes.get("other", name)): name for name in names}
    meant.pop("", None)
    if len(meant) > 1:
        raise InputError(
            f"{export.source}: the areas {listed(map(repr, meant.values()))} overlap, and gaze "
            'fell in both. In gaze_codes, give "" to one that is no option, or draw regions.'
        )
    return next(iter(meant.values()), "")


def _areas(label: str, separator: str, codes: Mapping[str, str]) -> list[str]:
    """The areas in a label. Gazepoint's separator may also be in names, which the codes show."""
    parts, names = label.split(separator), []
    if separator == SEVERAL:
        return parts
    while parts:
        joined = (separator.join(parts[:count]) for count in range(len(parts), 0, -1))
        names.append(next((name for name in joined if column_key(name) in codes), parts[0]))
        parts = parts[1 + names[-1].count(separator) :]
    return names if any(column_key(name) in codes for name in names) else [label]


def judged(placed: Sequence[pd.DataFrame], regions: Mapping[str, Shape], source: str) -> list[str]:
    """Refuse regions that hardly any gaze is in, with the likely cause, or give notes on them."""
    gaze = pd.concat(placed, ignore_index=True)
    gaze = gaze[gaze["end"] > gaze["start"]]
    if gaze.empty:
        raise InputError(
            f"{source} has no positions of gaze, which regions need. Export x and y, in pixels or "
            "as shares of the screen, and not for each eye alone."
        )
    notes = []
    screens = gaze.groupby(["width", "height"])
    for _, seen in screens:
        width, height = seen[["width", "height"]].iloc[0]
        screen = (width, height) if width else None
        if screens.ngroups > 1 and screen:
            _require_screen_fits(seen, gaze, screen, source)
        notes += _judged_on(screen, seen, regions, source)
    return notes


def _require_screen_fits(seen: pd.DataFrame, gaze: pd.DataFrame, screen: Size, source: str) -> None:
    """Regions in pixels are drawn for one size of screen. They may or may not suit another."""

    def shares(rows: pd.DataFrame) -> "pd.Series[float]":
        time = (rows["end"] - rows["start"]).groupby(rows["label"]).sum()
        return (time / time.sum()).drop("", errors="ignore")

    own, others = shares(seen), shares(gaze.drop(seen.index))
    telling = changes(seen["label"]).sum() >= _TELLING
    if telling and (own.reindex(others.index, fill_value=0) < others / 3).any():
        raise InputError(
            f"{source}: the screens differ in size, and on that of {screen[0]:g} by {screen[1]:g} "
            f"pixels some regions get little gaze. Most is at {gaze_range(seen)}. Draw regions "
            "that suit every screen, or read each size with its own mapping."
        )


def _judged_on(
    screen: Size | None, gaze: pd.DataFrame, regions: Mapping[str, Shape], source: str
) -> list[str]:
    time = (gaze["end"] - gaze["start"]).to_numpy()
    x, y = gaze["x"].to_numpy(), gaze["y"].to_numpy()

    def share(x: Floats, y: Floats) -> float:
        inside = np.any([shape.contains(x, y) for shape in regions.values()], axis=0)
        return float(time[inside].sum() / time.sum())

    found = share(x, y)
    unseen = [name for name in regions if not (gaze["label"] == name).any()]
    if found >= _FEW and not unseen:
        return []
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
    said = f"{found:.0%} of the gaze is in a region{empty}. Most is at {gaze_range(gaze)}. {advice}"
    if found < _HARDLY or explained or off_screen:
        raise InputError(f"{source}: {said}")
    return [said]


def _slips(x: Floats, y: Floats, screen: Size | None) -> dict[str, tuple[Floats, Floats]]:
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
