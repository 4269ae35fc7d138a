"""Simulates trials in continuous time, for any number of options.

Drift is constant within a fixation, so a Gaussian step of any length is exact. The leading option
can win only by taking its lead, a linear function of the evidence, to 1. A Brownian bridge tells
whether and when that happened within a step. If another rival had come nearer by then, nothing is
decided, and the walk goes on from that moment. Steps are short enough that no option but the
leader could win in one, to five standard deviations.
"""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.kernels.compilation import allocating, inlined, kernel
from gazedrift.kernels.gaze_tables import GazeTables, next_fixation
from gazedrift.kernels.paths import Process

LONGEST_TRIAL = 3.6e6  # ms
MOST_FIXATIONS = 20_000
_MARGIN = 5.0


class Rules(NamedTuple):
    against_average: bool  # whether a lead is over the mean of the others, not the next best
    motor: float
    lapse_median: float
    lapse_log_sd: float
    traced: bool  # whether to record the evidence every ms


class Block(NamedTuple):
    """Simulated trials. The run ends at a choice of -1: a trial that went on too long."""

    choice: Integers
    fixations: Integers
    gaze: Integers
    duration: Floats
    trace: Floats  # rows of trial, time and each option's evidence


@kernel("the simulator")
def simulate_block(
    rng: np.random.Generator,
    process: Process,
    lapse: Floats,
    offered: Booleans,
    tables: GazeTables,
    rules: Rules,
    rows: Integers,
) -> Block:
    """Simulate one trial for each of `rows`, which index the other arrays."""
    width = offered.shape[1]
    choices, counts = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
    gazes, durations, trace = [0][:0], [0.0][:0], [0.0][:0]
    slots, seen, scratch = np.empty(width, np.int64), np.empty(width, np.int64), np.empty(width)
    state = np.empty((3, width))
    for t, row in enumerate(rows):
        size = 0
        for option in range(width):
            seen[option], state[0, option], slots[size] = 0, 0.0, option
            size += offered[row, option]
        options = slots[:size]
        state[0, 0] = process.bias[row]
        guess_at = np.inf
        if lapse[row] > 0 and rng.random() < lapse[row]:
            guess_at = rules.lapse_median * math.exp(rules.lapse_log_sd * rng.standard_normal())
            guess_at = min(guess_at, LONGEST_TRIAL / 2)

        time, number, before_last, last, winner = 0.0, 0, width, width, -1
        while winner < 0:
            if time >= LONGEST_TRIAL or number == MOST_FIXATIONS:
                return _block(choices, counts, gazes, durations, trace, width)
            gaze, planned = next_fixation(
                rng, tables, row, number, before_last, last, options, seen, scratch
            )
            if guess_at < np.inf:
                spent = min(planned, guess_at - time)
                winner = int(rng.random() * size) if spent == guess_at - time else -1
            else:
                for i in range(size):
                    state[2, i] = process.drift[row, gaze, options[i]]
                spent, left = 0.0, min(planned, LONGEST_TRIAL)
                while winner < 0 and left > 0:
                    if rules.traced and time + spent == 0:
                        _record(trace, t, 0.0, state, size)
                    piece, winner = _accumulate(
                        rng, state, size, process.sigma[row],
                        min(left, 1.0) if rules.traced else left, rules.against_average,
                    )  # fmt: skip
                    spent, left = spent + piece, left - piece
                    if rules.traced:
                        _record(trace, t, time + spent, state, size)
            gazes.append(gaze)
            durations.append(max(spent, 1e-12))
            time, number, before_last, last, seen[gaze] = time + spent, number + 1, last, gaze, 1

        choices[t] = options[winner]
        if last == choices[t]:  # the motor time is spent looking at the choice
            durations[-1] += rules.motor
        elif rules.motor > 0:
            gazes.append(choices[t])
            durations.append(rules.motor)
            number += 1
        counts[t] = number
    return _block(choices, counts, gazes, durations, trace, width)


@allocating
def _block(
    choices: Integers,
    counts: Integers,
    gazes: list[int],
    durations: list[float],
    trace: list[float],
    width: int,
) -> Block:
    recorded = np.array(trace).reshape(len(trace) // (width + 2), width + 2)
    return Block(choices, counts, np.array(gazes), np.array(durations), recorded)


@allocating
def _record(trace: list[float], trial: int, time: float, state: Floats, size: int) -> None:
    trace.append(trial)
    trace.append(time)
    for i in range(state.shape[1]):
        trace.append(state[0, i] if i < size else np.nan)


@inlined
def _accumulate(
    rng: np.random.Generator,
    state: Floats,
    size: int,
    sigma: float,
    planned: float,
    average: bool,
) -> tuple[float, int]:
    """Run for up to `planned` ms at one drift. Returns the time spent, and the winner or -1.

    The rows of `state` are the evidence, scratch space, and the drift.
    """
    noise = sigma / math.sqrt(2)
    rival_weight = 1 / (size - 1) if average else 1.0
    variance = noise**2 * (1 + rival_weight)  # of a lead
    fastest, slowest = -np.inf, np.inf
    for i in range(size):
        fastest, slowest = max(fastest, state[2, i]), min(slowest, state[2, i])
    spread, time = _MARGIN * math.sqrt(variance), 0.0
    while True:
        leader, second = _top_two(state, size)
        gap = 1 - _lead(state, size, leader, second, average)
        if gap < 1e-12:
            return time, leader
        if time >= planned:
            return planned, -1

        safe = max(1 - _lead(state, size, second, leader, average), 1e-6)
        root = 2 * safe / (spread + math.sqrt(spread**2 + 4 * (fastest - slowest) * safe))
        step = min(root * root, planned - time)
        deviation = noise * math.sqrt(step)
        for i in range(size):
            state[1, i] = state[0, i]
            state[0, i] += state[2, i] * step + deviation * rng.standard_normal()
        gap_after = 1 - _lead(state, size, leader, second, average)
        barrier = 2 * gap * gap_after / (variance * step)
        if barrier > 30 or (barrier > 0 and barrier > rng.standard_exponential()):
            time = planned if step == planned - time else time + step
            continue

        odds = _inverse_gaussian(rng, gap / max(abs(gap_after), 1e-12), gap**2 / (variance * step))
        share = odds / (1 + odds)
        deviation *= math.sqrt(share * (1 - share))
        for i in range(size):
            state[0, i] += (1 - share) * (state[1, i] - state[0, i])
            state[0, i] += deviation * rng.standard_normal()
        # Everything but the lead follows a free bridge. The lead is exactly 1.
        shift = (1 - _lead(state, size, leader, second, average)) / (1 + rival_weight)
        for i in range(size):
            if i == leader:
                state[0, i] += shift
            elif average or i == second:
                state[0, i] -= shift * rival_weight
        time += share * step


@inlined
def _inverse_gaussian(rng: np.random.Generator, mean: float, shape: float) -> float:
    """Michael, Schucany & Haas's method, in a form that does not cancel when `mean` is huge."""
    half = mean * rng.standard_normal() ** 2 / (2 * shape)
    ratio = 1 + half + math.sqrt(half * (2 + half))
    return mean / ratio if rng.random() * (1 + ratio) < ratio else mean * ratio


@inlined
def _top_two(state: Floats, size: int) -> tuple[int, int]:
    leader = int(state[0, 1] > state[0, 0])
    second = 1 - leader
    for i in range(2, size):
        if state[0, i] > state[0, leader]:
            leader, second = i, leader
        elif state[0, i] > state[0, second]:
            second = i
    return leader, second


@inlined
def _lead(state: Floats, size: int, option: int, rival: int, average: bool) -> float:
    if not average:
        return state[0, option] - state[0, rival]
    total = 0.0
    for i in range(size):
        total += state[0, i]
    return (size * state[0, option] - total) / (size - 1)
