"""Starting values, scales and limits for fitting the aDDM, all taken from the trials.

Everything scales with the values and the times, so a fit takes the same steps in any units.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted, listed
from gazedrift.models import lapses, rules
from gazedrift.models.diffusion import process_on_host
from gazedrift.models.links import Link
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Checked, Search
from gazedrift.models.starting_values import (
    NO_VALUE_EFFECT,
    REVERSED,
    TOO_FEW,
    choice_slopes,
    gaze_discount,
    typical_size,
)

if TYPE_CHECKING:
    from gazedrift.models.addm import ADDM

UNREACHABLE = (
    "cannot happen: they end within the delay, or after the bounds have met. Check that delay is "
    "in ms and collapse per ms (see convert_units)."
)


def ordinary(model: "ADDM") -> dict[str, float]:
    """Values at which gaze does nothing, and a user's parameters are at their starts."""
    ones = ("d", "sigma", "theta", "phi", *rules.weights_of(model.attributes))
    own = {free.name: free.start for each in model.rules for free in each.own}
    return {name: float(name in ones) for name in model.parameters} | own


def searches(model: "ADDM", trials: TrialArrays, fixed: Checked) -> list[Search]:
    """For each of the model's parameters, and for bias and lapse."""
    _require_possible(trials, fixed)
    weights, own = _weights(model, trials), [free for each in model.rules for free in each.own]
    params = ordinary(model) | {each.name: each.start for each in weights}
    if model.columns or isinstance(model.value, rules.Rule):
        params |= {name: float(x.mean()) for name, x in fixed.items() if name in params}
        params |= {name: 1.0 for name in ("d", "theta", "phi") if name in params}
        params |= {name: 0.0 for name in ("bonus", "baseline") if name in params}
        for free in model.rules[0].own:
            if free.name not in fixed:
                params[free.name] = _most_telling(model, trials, params, free)
        trials = _valued(model, trials, params)
    trials = trials.take(np.flatnonzero(trials.decision_time > 0))
    found = _of_the_papers(trials, fixed)
    found += [*weights, *_of_variants(model, trials, fixed, {each.name: each for each in found})]
    found += [replace(_of_user(free), start=params[free.name]) for free in own]
    by_name = {each.name: each for each in found}
    for name, why in _idle(model, fixed).items():
        by_name[name] = replace(by_name[name], if_undetermined=why)
    return [by_name[name] for name in (*model.parameters, "bias", "lapse")]


def _idle(model: "ADDM", fixed: Checked) -> dict[str, str]:
    """The parameters that no trials could determine in this model, each with the reason."""
    idle = {}
    unbiased = "theta" in fixed and (fixed["theta"] == 1).all()
    if model.value == "referenced" and (unbiased or model.attention == "additive"):
        idle["reference"] = (
            "Unless gaze multiplies values, reference has no effect of its own. It does not count "
            "as a parameter."
        )
    ignoring = [each.name for each in model.rules if "value" not in each.arguments]
    if model.attributes and ignoring:
        names = ["phi", *rules.weights_of(model.attributes)]
        idle |= dict.fromkeys(
            names,
            f"{listed(names)} have no effect, and do not count as parameters: they make up value, "
            f"which {ignoring[0]} does not take. So gaze on single attributes plays no part in "
            f"this model. Leave out attributes, or give {ignoring[0]} the argument value.",
        )
    return idle


def impossible(trials: TrialArrays, fixed: Checked) -> Booleans:
    """The trials that a fixed delay or collapse leaves to the lapses."""
    time = trials.decision_time - fixed.get("delay", 0.0)
    early = (time <= 0) & (trials.choice >= 0) & (trials.decision_time > 0)
    return early | (time * fixed.get("collapse", 0.0) >= 1)


def _require_possible(trials: TrialArrays, fixed: Checked) -> None:
    if count := int((impossible(trials, fixed) & (fixed.get("lapse", 1.0) == 0)).sum()):
        raise InputError(f"With lapse fixed at 0, {counted(count, 'trial')} {UNREACHABLE}")


def _valued(model: "ADDM", trials: TrialArrays, params: dict[str, float]) -> TrialArrays:
    """With what each option is worth while it is looked at."""
    worth = process_on_host(model, at_rows(params), trials.inputs).drift.diagonal(0, 1, 2)
    return replace(trials, values=np.where(trials.offered, worth, np.nan))


def _most_telling(
    model: "ADDM", trials: TrialArrays, params: dict[str, float], free: rules.Free
) -> float:
    """Where a value rule's parameter best explains the choices, whatever d is.

    A power of money changes the values' scale a hundredfold, and d's search must be set by that.
    """
    time, chosen = trials.decision_time[:, None], np.arange(len(trials.choice))

    def explained(value: float) -> float:
        worth = _valued(model, trials, params | {free.name: value}).values
        with np.errstate(all="ignore"):
            lead = np.nan_to_num(worth - np.nanmean(worth, axis=1, keepdims=True))
            found = lead[chosen, trials.choice] @ (trials.choice >= 0)
            return float(np.nan_to_num(found / np.sqrt((lead**2 * time).sum()), nan=-np.inf))

    tried = [free.start, *np.linspace(free.low, free.high, 33)[1:-1]]
    return float(max(tried, key=explained))


def _by_gaze(trials: TrialArrays) -> tuple[Floats, Floats]:
    """Each option's value times how long it was looked at, and times how long it was not."""
    values, dwell = np.nan_to_num(trials.values), trials.dwell()
    return values * dwell, values * (trials.decision_time[:, None] - dwell)


def _of_the_papers(trials: TrialArrays, fixed: Checked) -> list[Search]:
    time = trials.decision_time
    # The d at which a typical value alone would reach the bound in a typical time
    typical = float(np.median(time))
    unit = 1 / (typical * typical_size(trials.values))

    # The same for a typical difference, which is far larger if all values share a large offset
    spread = float(np.mean(np.nanstd(trials.values, axis=1)))
    contrast = 1 / (typical * spread) if spread * unit * typical > 1e-9 else 0.0
    # A few trials can be fitted ever better with ever more drift over noise, on ever finer
    # lattices, so the limits open up with the number of trials.
    room = min(len(time) / 8, 100)
    fastest, widest = 3 * unit * (1 + room) + contrast * room, min(2 + 2 * room, 10)

    attended, ignored = _by_gaze(trials)
    theta = gaze_discount(*choice_slopes(trials, [attended, ignored], time))
    summed = attended + float(np.mean(fixed.get("theta", theta))) * ignored
    d = float(choice_slopes(trials, [summed], time, None)[0])
    d = float(np.clip(d, 0.05 * unit, min(3 * max(unit, contrast), fastest)))
    sigma = max(0.8 / math.sqrt(typical), 0.002)
    quietest = sigma / min(1 + room, 10)

    no_value_effect = NO_VALUE_EFFECT.format("theta")
    strong_bias = "Nearly all choices are one option's. Check the coding of choice."
    return [
        Search(
            "d", d, max(d, unit), 0.0, fastest, REVERSED, TOO_FEW,
            link=Link("log", max(d, unit), 1.5),
        ),
        Search(
            "sigma", sigma, sigma, quietest, sigma * 10, TOO_FEW, TOO_FEW,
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
        lapses.SEARCH,
    ]  # fmt: skip


def _of_variants(
    model: "ADDM", trials: TrialArrays, fixed: Checked, plain: dict[str, Search]
) -> list[Search]:
    time, size, theta = trials.decision_time, typical_size(trials.values), plain["theta"]
    typical, mean = float(np.median(time)), float(np.nanmean(trials.values))
    rate, d = 1 / typical, float(np.mean(fixed.get("d", plain["d"].start)))
    far = theta.high * size + abs(mean)
    bonus = 0.0 if "theta" in model.parameters else (1 - theta.start) * mean
    reference, theta_start = 0.0, theta.start
    if {"theta", "reference"} <= set(model.parameters) - set(fixed):
        # The reference is infinite where theta is 1, so the search must start on the right side.
        attended, ignored, looking = choice_slopes(
            trials, [*_by_gaze(trials), trials.dwell()], time
        )
        if attended > 0 and attended != ignored:
            reference = float(np.clip(looking / (ignored - attended), -far, far))
            theta_start = gaze_discount(attended, ignored)
    crowd = float(trials.offered.sum(axis=1).mean())
    sinking = "All evidence sinks, which imitates a relative rule. Compare with best_vs_average."
    late = "That is the median decision time. Check for very short trials, or fix delay."
    return [
        replace(theta, start=theta_start),
        replace(
            theta, name="bonus", start=bonus, scale=2 * size, low=-far, high=far,
            at_low=NO_VALUE_EFFECT.format("bonus"), at_high=NO_VALUE_EFFECT.format("bonus"),
            link=Link("identity", 0.0, size),
        ),
        Search(
            "reference", reference, 4 * size, -2 * far, 2 * far, TOO_FEW, TOO_FEW,
            needs="with multiplicative gaze and a theta other than 1",
            link=Link("identity", 0.0, size),
        ),
        replace(theta, name="phi", start=0.8, at_low=TOO_FEW, at_high=TOO_FEW),
        Search(
            "softness", 0.3, 2.0, 0.02, 2.0, needs="with three or more options",
            at_high="So soft a rule is nearly best_vs_average. Fit that.",
            link=Link("log", 0.3, 1.0),
        ),
        Search(
            "baseline", 0.6 * rate - d * mean * (1 + theta.start) / 2, 2 * rate + d * size,
            -3 * (rate + d * size), 20 * (rate + d * size), sinking, TOO_FEW,
            link=Link("identity", 0.0, rate + d * size),
        ),
        Search(
            "leak", 0.2 * rate, 2 * rate, 0.0, 6 * rate, needs="of varied length",
            link=Link("log", 0.5 * rate, 1.0),
        ),
        Search(
            "inhibition", 0.2 * rate / crowd, 4 * rate / crowd, 0.0, 12 * rate / crowd,
            needs="of varied length", link=Link("log", rate / crowd, 1.0),
        ),
        Search(
            "collapse", 0.1 / time.max(), rate / 2, 0.0, rate, at_high=TOO_FEW,
            needs="of varied length", link=Link("log", 0.05 * rate, 1.0), spread=(0, rate / 4),
        ),
        Search(
            "delay", min(0.1 * typical, 0.5 * time.min()), typical / 2, 0.0, typical, at_high=late,
            needs="of varied length", link=Link("log", 0.1 * typical, 1.0), spread=(0, typical / 2),
        ),
    ]  # fmt: skip


def _weights(model: "ADDM", trials: TrialArrays) -> list[Search]:
    if not model.attributes:
        return []
    columns = [trials.columns[name] for name in model.attributes]
    sizes = np.array([typical_size(each) for each in columns])
    time = trials.decision_time
    summed = [
        np.nan_to_num(x) / size * time[:, None] for x, size in zip(columns, sizes, strict=True)
    ]
    slopes = choice_slopes(trials, summed, time)
    starts = np.clip(slopes / slopes[0], -5, 5) if slopes[0] > 0 else np.ones(len(sizes))
    first = f"{model.attributes[0]} hardly counts. List first an attribute of which more is better."
    return [
        Search(
            name, start * unit, 3 * unit, -30 * unit, 30 * unit, first, first,
            needs="with attributes that vary apart", link=Link("identity", 0.0, 2 * unit),
        )
        for name, start, unit in zip(
            rules.weights_of(model.attributes), starts[1:], sizes[0] / sizes[1:], strict=True
        )
    ]  # fmt: skip


def _of_user(free: rules.Free) -> Search:
    name, start, low, high = free
    widen = "Widen the limits that you gave it, if values beyond them make sense."
    link = Link("logit", start, 1.5, low, high)
    return Search(name, start, (high - low) / 2, low, high, widen, widen, "in which it matters",
                  link=link)  # fmt: skip
