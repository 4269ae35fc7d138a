"""The steps of one trial's particles: all that a model decides, as a table with a row per step.

Row 0 is the start. Steps end at the switches of gaze, and halve towards a decision. They are fixed
shares of the trial, which a delay only scales, so that every entry is smooth in the parameters.
Leak and inhibition act on two modes: the options' differences, and their mean. So each linear map
is a multiple of an option's own entry, plus one (named _ALL) of the sum of all.
"""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.kernels.compilation import allocating, compiled
from gazedrift.kernels.paths import COLLAPSE, DELAY, INHIBITION, LEAK, SOFTNESS

# The model: how a deviation from the mean path lasts through the step, and to the trial's end
KEEP, KEEP_ALL, REACH, REACH_ALL, NOISE, NOISE_ALL, VARIANCE, BOUND, SOFT, LOG_FACTOR = range(10)
# The guide, which changes how well the particles do, but not what they estimate
GAIN, SHRINK, AIM_SOFT, PUSH_SOFT, MARGIN, PULL, FADE = range(10, 17)
MEAN = 17  # and onwards: where drift alone leads each option
SIGMA, BIAS = 5, 6  # among the settings, after the dynamics

_LAST_STEP = 8  # times shorter than the longest; more would make the estimate rougher
_FEWEST_STEPS = 5
_LONGEST_STEP = 300.0  # ms
# In the last step, the best rival may change. A soft maximum of this width, in standard deviations,
# allows for that: it leaves the least mean error against the three-option lattice.
_LAST_SOFT = 0.66


class Walls(NamedTuple):
    """Option i's lead is `own` x_i - `others` Σ x or, in a cone, x_i less its best rival's."""

    cone: bool
    own: float
    others: float
    answered: bool  # if not, no wall was reached


@allocating
def step_ends(durations: Floats, answered: bool, resolution: float) -> Floats:
    """The share of the trial that remains at the end of each row."""
    time = durations.sum()
    longest = 1 / (resolution * (_FEWEST_STEPS + max(len(durations), time / _LONGEST_STEP)))
    ends, switch = [0.0], 0.0
    if answered:
        ends.append(longest / (_LAST_STEP * resolution))
    for f in range(len(durations) - 1, -1, -1):
        switch = switch + durations[f] / time if f else 1.0
        while True:
            step, gap = min(longest, ends[-1]) if answered else longest, switch - ends[-1]
            if gap < 0.2 * step:  # a switch so near the end of a step does no harm
                break
            ends.append(ends[-1] + gap / max(math.ceil(gap / step - 0.2), 1))
    ends[-1] = 1.0
    return np.array(ends[::-1])


@compiled
def _response(rate: float, time: float) -> tuple[float, float]:
    """What is left of a unit after this time, and what a unit of drift has added."""
    if rate == 0:
        return 1.0, time
    change = math.expm1(min(-rate * time, 300.0))
    return 1 + change, -change / rate


@compiled
def _rates(settings: Floats, size: int) -> tuple[float, float]:
    """Of decay, for differences and for the mean."""
    leak, inhibition = settings[LEAK], settings[INHIBITION]
    return leak - inhibition, leak + (size - 1) * inhibition


@compiled
def fill(
    table: Floats, remaining: Floats, time: float, settings: Floats, walls: Walls, size: int
) -> None:
    """Write all columns before MEAN. `time` is that for which the evidence moves."""
    noise, soft, share = settings[SIGMA] ** 2 / 2, settings[SOFTNESS], 1 / size
    apart, together = _rates(settings, size)
    for k in range(len(table)):
        row = table[k]
        row[BOUND], row[SOFT] = 1 - settings[COLLAPSE] * time * (1 - remaining[k]), soft
        if k == 0:
            continue
        left, length = time * remaining[k - 1], time * (remaining[k - 1] - remaining[k])
        keep, keep_mean = _response(apart, length)[0], _response(together, length)[0]
        reach, reach_mean = _response(apart, left)[0], _response(together, left)[0]
        added = noise * _response(2 * apart, length)[1]
        added_mean = noise * _response(2 * together, length)[1]
        row[KEEP], row[KEEP_ALL] = keep, (keep_mean - keep) * share
        row[REACH], row[REACH_ALL] = reach, (reach_mean - reach) * share
        row[NOISE] = math.sqrt(added)
        row[NOISE_ALL] = (math.sqrt(added_mean) - row[NOISE]) * share
        # That of a Brownian bridge which crosses as often
        row[VARIANCE] = (1 - share) * added / keep + share * added_mean / max(keep_mean, 1e-3)

        later = left - length
        onward, onward_mean = _response(apart, later)[0], _response(together, later)[0]
        to_come = noise * (1 - share) * _response(2 * apart, left)[1]
        to_come += noise * share * _response(2 * together, left)[1]
        gain = ((1 - share) * added * onward + share * added_mean * onward_mean) / to_come
        settled = (1 - share) * added * onward**2 + share * added_mean * onward_mean**2
        _guide(row, walls, gain, settled / to_come, to_come)
        if walls.answered and k == len(table) - 1:
            row[AIM_SOFT], row[MARGIN] = math.sqrt(soft**2 + _LAST_SOFT**2 * to_come), 0.0
            row[VARIANCE], row[LOG_FACTOR] = to_come, -math.log(length * math.sqrt(2 * math.pi))


@compiled
def _guide(row: Floats, walls: Walls, gain: float, settled: float, to_come: float) -> None:
    """A bridge to the wall. The constants gave the least variance and roughness on real trials."""
    row[GAIN] = gain * walls.answered
    row[SHRINK] = max(1 - settled, 1e-6) ** 0.65 if walls.answered else 1.0
    row[LOG_FACTOR] = math.log(row[SHRINK])
    row[AIM_SOFT] = math.sqrt(row[SOFT] ** 2 + 0.7 * to_come)
    row[PUSH_SOFT] = math.sqrt(row[SOFT] ** 2 + 0.8 * row[VARIANCE])
    row[MARGIN] = (0.88 if walls.cone else 0.55 * math.sqrt(walls.own)) * math.sqrt(to_come)
    row[PULL] = 0.78 * gain / walls.own
    row[FADE] = (1.0 if walls.cone and walls.answered else 0.1 / walls.own) / to_come


@compiled
def cut(
    durations: Floats, remaining: Floats, time: float, pieces: Integers, lengths: Floats
) -> int:
    """Cut the trial at both steps and fixations, from its end backwards.

    Writes each piece's row and fixation, and its length. Returns how many there are.
    """
    count, f, begins, at = 0, len(durations) - 1, durations[-1], 0.0
    for k in range(len(remaining) - 1, 0, -1):
        limit = time * remaining[k - 1]
        while True:
            reached = limit if f == 0 else min(limit, begins)
            pieces[count, 0], pieces[count, 1], lengths[count] = k, f, reached - at
            count, at = count + 1, reached
            if reached == limit:
                break
            f -= 1
            begins += durations[f]
    return count


@compiled
def fill_means(
    table: Floats, drift: Floats, pieces: Integers, lengths: Floats, settings: Floats, first: int
) -> None:
    """Write the mean path. `first` is the option that has the head start."""
    size = drift.shape[1]
    apart, together = _rates(settings, size)
    table[0, MEAN + first], earlier = settings[BIAS], 0
    for p in range(len(lengths) - 1, -1, -1):
        k, f = pieces[p, 0], pieces[p, 1]
        keep, gain = _response(apart, lengths[p])
        keep_mean, gain_mean = _response(together, lengths[p])
        shared = 0.0
        for j in range(size):
            shared += (keep_mean - keep) * table[earlier, MEAN + j]
            shared += (gain_mean - gain) * drift[f, j]
        for j in range(size):
            table[k, MEAN + j] = (
                keep * table[earlier, MEAN + j] + gain * drift[f, j] + shared / size
            )
        earlier = k


@compiled
def pull_back_means(
    by_table: Floats, by_drift: Floats, pieces: Integers, lengths: Floats, settings: Floats
) -> None:
    """The transpose of `fill_means`. It leaves the derivative in the start in row 0."""
    size = by_drift.shape[1]
    apart, together = _rates(settings, size)
    for p in range(len(lengths)):
        k, f = pieces[p, 0], pieces[p, 1]
        earlier = pieces[p + 1, 0] if p + 1 < len(lengths) else 0
        keep, gain = _response(apart, lengths[p])
        keep_mean, gain_mean = _response(together, lengths[p])
        mean = 0.0
        for j in range(size):
            mean += by_table[k, MEAN + j] / size
        for j in range(size):
            slope, by_table[k, MEAN + j] = by_table[k, MEAN + j], 0.0
            by_drift[f, j] += gain * slope + (gain_mean - gain) * mean
            by_table[earlier, MEAN + j] += keep * slope + (keep_mean - keep) * mean


@allocating
def schedule(
    durations: Floats, drift: Floats, remaining: Floats, settings: Floats, walls: Walls, first: int
) -> tuple[Floats, Integers, Floats]:
    """The table, and the pieces and lengths that its means were summed over."""
    time, size = durations.sum() - settings[DELAY], drift.shape[1]
    table = np.zeros((len(remaining), MEAN + size))
    most = len(remaining) + len(durations)
    pieces, lengths = np.empty((most, 2), np.int64), np.empty(most)
    count = cut(durations, remaining, time, pieces, lengths)
    fill(table, remaining, time, settings, walls, size)
    fill_means(table, drift, pieces[:count], lengths[:count], settings, first)
    return table, pieces[:count], lengths[:count]
