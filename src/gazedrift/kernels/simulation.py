"""Simulates trials for any number of options: gaze moves, and the evidence walks while it rests."""

import math
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import BLANK, Booleans, Floats, Integers
from gazedrift.kernels.compilation import allocating, inlined, kernel
from gazedrift.kernels.gaze_tables import GazeTables, next_blank, next_fixation
from gazedrift.kernels.paths import COLLAPSE, DELAY, INHIBITION, LEAK, SOFTNESS, Process, dynamic
from gazedrift.kernels.simulation_walk import (
    DRIFT,
    EVIDENCE,
    STATE,
    Walk,
    accumulate,
    lead_over_best,
)

LONGEST_TRIAL = 3.6e6  # ms
MOST_FIXATIONS = 20_000
GLANCE = 1e-4  # ms; the fixation of a trial that would have none, which Data cannot hold
_PACE_STEP = 5.0  # ms between looks at the evidence, where that drives gaze


class Rules(NamedTuple):
    against: int  # what a lead is measured against
    once_seen: bool
    motor: float
    lapse_median: float
    lapse_log_sd: float
    traced: bool  # whether to record the evidence every ms


class Block(NamedTuple):
    """Simulated trials. The run ends at one with no fixations: a trial that went on too long."""

    choice: Integers  # -1 for a missed deadline
    fixations: Integers  # how many, with blanks
    gaze: Integers  # regions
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
    allowed: Floats,
) -> Block:
    """Simulate one trial for each of `rows`, which index the arrays before them.

    `allowed` is the longest that each one's decision and motor time may take together.
    """
    width, regions = offered.shape[1], tables.label.shape[1]
    choices, counts = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
    gazes, durations, trace = [0][:0], [0.0][:0], [0.0][:0]
    slots, seen = np.empty(regions, np.int64), np.empty(regions, np.int64)
    state, scratch, known = np.zeros((len(STATE), width)), np.empty(regions), np.empty(width)
    for t, row in enumerate(rows):
        size = _on_offer(offered, row, slots)
        options, targets = slots[:size], slots[: size * (regions // width)]
        seen[:], known[:], state[EVIDENCE] = 0, 1 - rules.once_seen, 0.0
        state[EVIDENCE, 0] = process.bias[row]
        walk, delay = _walk(process, row, size, rules), dynamic(process, row, DELAY)
        guess_at, horizon = np.inf, max(allowed[t] - rules.motor, GLANCE)
        if lapse[row] > 0 and rng.random() < lapse[row]:
            guess_at = rules.lapse_median * math.exp(rules.lapse_log_sd * rng.standard_normal())
            guess_at = min(guess_at, LONGEST_TRIAL / 2)
        elif rules.traced:
            _record(trace, t, 0.0, state, size)

        time, number, before_last, last, winner = 0.0, 0, regions, regions, -1
        begin, blank = len(gazes), next_blank(rng, tables, row, 0)
        while winner < 0 and time < horizon - 1e-9:
            if time >= LONGEST_TRIAL or number == MOST_FIXATIONS:
                return _block(choices, counts, gazes, durations, trace, width)
            if blank > 0:
                gaze, planned, blank = BLANK, blank, 0.0
            else:
                gaze, planned = next_fixation(
                    rng, tables, row, number, before_last, last, targets, seen, scratch
                )
                number += 1
                blank = next_blank(rng, tables, row, number)
            looked = -1  # among the options on offer
            if gaze != BLANK:
                before_last, last, seen[gaze] = last, gaze, 1
                option = gaze if gaze < width else gaze % width
                for i in range(size):
                    looked = i if options[i] == option else looked
                known[looked] = 1.0

            room = min(horizon - time, LONGEST_TRIAL)
            if guess_at < np.inf:
                spent = min(planned, room, guess_at - time)
                winner = int(rng.random() * size) if spent == guess_at - time else -1
            else:
                for i in range(size):
                    state[DRIFT, i] = process.drift[row, gaze, options[i]] * known[i]
                spent, left, driven = 0.0, planned, tables.strength != 0 and looked >= 0
                while winner < 0 and left > 0 and room > 0:
                    moved, pace = time + spent - delay, 1.0
                    most = min(room, 1.0) if rules.traced else room
                    if driven:
                        pace = math.exp(-tables.strength * lead_over_best(state, size, looked))
                        most = min(most, _PACE_STEP)
                    rest = left / pace
                    if moved < -1e-9:
                        piece = min(rest, most, -moved)
                    else:
                        bound = 1 - walk.collapse * moved
                        piece, winner = accumulate(rng, state, walk, bound, min(rest, most))
                    spent, room = spent + piece, room - piece
                    left = 0.0 if piece == rest else left - piece * pace
                    if rules.traced:
                        _record(trace, t, time + spent, state, size)
            gazes.append(gaze)
            durations.append(max(spent, 1e-12))
            time += spent

        if winner < 0:  # the likelihood will take the motor time off this trial too
            durations[-1] += max(allowed[t] - horizon, 0.0)
        else:  # the motor time is spent looking at the choice
            choices[t] = options[winner]
            target = choices[t] + last % regions // width * width
            if gazes[-1] == target:
                durations[-1] += rules.motor
            elif rules.motor > 0:
                gazes.append(target)
                durations.append(rules.motor)
        if len(gazes) == begin + 1 and gazes[-1] == BLANK:
            durations[-1] = max(durations[-1] - GLANCE, 0.0)
            gazes.append(options[max(winner, 0)])
            durations.append(GLANCE)
        counts[t] = len(gazes) - begin
    return _block(choices, counts, gazes, durations, trace, width)


@inlined
def _on_offer(offered: Booleans, row: int, slots: Integers) -> int:
    """List the options on offer, then their regions for further attributes. Returns how many."""
    width, size = offered.shape[1], 0
    for option in range(width):
        slots[size] = option
        size += offered[row, option]
    for i in range(size, size * (len(slots) // width)):
        slots[i] = slots[i - size] + width
    return size


@inlined
def _walk(process: Process, row: int, size: int, rules: Rules) -> Walk:
    return Walk(
        size, rules.against, process.sigma[row], dynamic(process, row, COLLAPSE),
        dynamic(process, row, SOFTNESS), dynamic(process, row, LEAK),
        dynamic(process, row, INHIBITION),
    )  # fmt: skip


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
        trace.append(state[EVIDENCE, i] if i < size else np.nan)
