"""Makes one eye's fixations, or dwells where there are only samples, from an export's gaze."""

from collections import Counter

import numpy as np
import pandas as pd

from gazedrift.arrays import INSTANT
from gazedrift.data.trackers.export import changes

BRIDGE = 75.0  # ms: shorter than a blink
MIN_DWELL = 50.0
Repairs = Counter[tuple[str, str]]  # what was done, and to what kind of thing


def one_eye(gaze: pd.DataFrame, wanted: str | None, repairs: Repairs) -> pd.DataFrame:
    """Where both eyes were recorded, keep the one wanted, or else the one tracked for longer."""
    if "eye" not in gaze or gaze["eye"].nunique() < 2:
        return gaze
    seen = (gaze["end"] - gaze["start"]).where(gaze["x"].notna() | (gaze["label"] != ""), 0)
    tracked = seen.groupby([gaze["part"], gaze["eye"]]).sum().unstack()
    chosen: pd.Series = tracked.idxmax(axis="columns")
    if wanted and wanted in tracked:
        chosen = pd.Series(np.where(tracked[wanted] > 0, wanted, chosen), tracked.index)
    for eye in chosen[tracked.count(axis="columns") > 1]:
        repairs[f"Both eyes were recorded, and the {eye} is used", "recording"] += 1
    return gaze[gaze["eye"].to_numpy() == chosen[gaze["part"]].to_numpy()]


def dwells(
    samples: pd.DataFrame, bridge: float, min_dwell: float, repairs: Repairs
) -> pd.DataFrame:
    """Runs of samples on one region. Those in order of time, and none on no region."""
    samples = samples[samples["x"].notna() & samples["y"].notna() | (samples["label"] != "")]
    start, end = samples["start"].to_numpy(), samples["end"].to_numpy()
    lost = start - np.roll(end, 1)
    opens = changes(samples["recording"], samples["label"]) | (lost > bridge + INSTANT)
    looking = (samples["label"] != "").to_numpy()
    bridged = int((~opens & looking & (lost > INSTANT)).sum())
    found = samples[opens].assign(end=end[np.roll(opens, -1)])[looking[opens]]
    short = found["end"] - found["start"] < min_dwell - INSTANT
    repairs["Made from samples", "dwell"] += int((~short).sum())
    repairs[f"Lost for up to {bridge:g} ms within a dwell, so bridged", "gap"] += bridged
    repairs[f"Shorter than {min_dwell:g} ms, so dropped", "dwell"] += int(short.sum())
    return found[~short]
