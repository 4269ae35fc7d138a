"""Starting values, scales and limits for fitting the aDDM, all taken from the trials.

Everything scales with the values and the times, so a fit takes the same steps in any units.
"""

import math

import numpy as np

from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked, Search

MOST_LAPSES = 0.25
_TOO_FEW = "There are probably too few trials. Fit more trials together, or fix a parameter."


def searches(trials: TrialArrays, fixed: Checked) -> list[Search]:
    time = trials.decision_time
    trials, time = trials.take(np.flatnonzero(time > 0)), time[time > 0]
    offered, values = trials.offered, np.nan_to_num(trials.values)
    # The d at which a typical value alone would reach the bound in a typical time
    typical = float(np.median(time))
    unit = 1 / (typical * (math.sqrt(np.mean(values[offered] ** 2)) or 1.0))

    # The same for a typical difference, which is far larger if all values share a large offset
    spread = float(np.mean(np.nanstd(trials.values, axis=1)))
    contrast = 1 / (typical * spread) if spread * unit * typical > 1e-9 else 0.0
    # A few trials can be fitted ever better with ever more drift over noise, on ever finer
    # lattices, so the limits open up with the number of trials.
    room = min(len(time) / 8, 100)
    fastest, widest = 3 * unit * (1 + room) + contrast * room, min(2 + 2 * room, 10)

    # Regress where each trial ended, with the choice 1 ahead, on what its drift had added up to.
    def centred(evidence: np.ndarray) -> np.ndarray:
        mean = evidence.sum(axis=1, keepdims=True) / offered.sum(axis=1, keepdims=True)
        return np.asarray(((evidence - mean) / np.sqrt(time)[:, None])[offered])

    dwell = trials.dwell()
    attended, ignored = centred(values * dwell), centred(values * (time[:, None] - dwell))
    ended = centred(np.eye(values.shape[1])[trials.choice])
    both = np.linalg.lstsq(np.column_stack([attended, ignored]), ended, rcond=1e-6)[0]
    theta = float(np.clip(both[1] / both[0], -0.5, 1.5)) if both[0] > 0 else 0.5
    summed = attended + float(np.mean(fixed.get("theta", theta))) * ignored
    d = float(np.linalg.lstsq(summed[:, None], ended, rcond=None)[0][0])
    d = float(np.clip(d, 0.05 * unit, min(3 * max(unit, contrast), fastest)))
    sigma = max(0.8 / math.sqrt(typical), 0.002)
    quietest = sigma / min(1 + room, 10)

    reversed_coding = (
        "Choices do not favour higher values. Check that choice, gaze and the value columns "
        "name the same options, and that higher values are better."
    )
    no_value_effect = (
        "Gaze predicts choice but value hardly does, or there are too few trials. "
        "Check the values, fit more trials together, or fix theta."
    )
    many_lapses = (
        "At least a quarter of the trials look like guesses. Check for very short or long "
        "trials and for lost tracking, and consider fitting people separately."
    )
    strong_bias = "Nearly all choices are one option's. Check the coding of choice."
    return [
        Search(
            "d", d, max(d, unit), 0.0, fastest, reversed_coding, _TOO_FEW,
            link=Link("log", max(d, unit), 1.5),
        ),
        Search(
            "sigma", sigma, sigma, quietest, sigma * 10, _TOO_FEW, _TOO_FEW,
            link=Link("log", sigma, 0.75),
        ),
        Search(
            "theta", theta, 2.0, -widest, widest, no_value_effect, no_value_effect,
            link=Link("identity", 0.5, 0.75),
        ),
        Search(
            "bias", 0.0, 1.0, -0.95, 0.95, strong_bias, strong_bias,
            link=Link("logit", 0.0, 0.75, -0.95, 0.95),
        ),
        Search(
            "lapse", 0.02, MOST_LAPSES, 0.0, MOST_LAPSES, at_high=many_lapses,
            link=Link("logit", 0.02, 1.2, 0.0, MOST_LAPSES), personal=False, rate=True,
        ),
    ]  # fmt: skip


def out_of_scale(trials: TrialArrays, fixed: Checked) -> list[str]:
    """A warning for each fixed parameter that is ten times off what these trials suggest."""
    if not {"d", "sigma", "sigma_option"} & set(fixed):
        return []
    suggested = {search.name: search for search in searches(trials, {})}
    sigma = suggested["sigma"].start
    usual = {"d": (0, 10 * suggested["d"].scale), "sigma": (sigma / 10, 10 * sigma)}
    return [
        f"{name} is fixed far from what these trials suggest, about {suggested[key].start:.1g}. "
        "Check that it is per millisecond (see convert_units)."
        for name, value in fixed.items()
        if (key := name.removesuffix("_option")) in usual
        and not usual[key][0] <= np.abs(value).max() <= usual[key][1]
    ]
