"""A gaze process as tables, and the drawing of one fixation from them."""

from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.kernels.compilation import inlined

ORDINALS = 3  # first, second and later fixations have durations of their own
FIRST, SECOND, THIRD, SEARCHING, COMPARING = STAGES = tuple(range(5))


class GazeTables(NamedTuple):
    """Each trial follows its script while that lasts, and then the tables of its group.

    For a model with attributes, the options here are its regions. A script may hold blanks.
    """

    group: Integers  # [trial]
    value_bin: Integers  # [trial, option]
    label: Integers  # [trial, option]: what stands for an option once all are seen, such as rank
    durations: Floats  # [group, ordinal, value bin, equally likely quantile]
    transitions: Floats  # [group, stage, one before last, last, next]; the last index means none
    novelty: Floats  # [options seen]: how much more an unseen option weighs
    script_first: Integers
    script_gaze: Integers
    script_duration: Floats
    blanks: Floats = np.zeros((0, 2, 0))  # [group, before a first or later fixation, quantile]
    strength: float = 0.0  # a fixation's time runs at exp(-strength * its option's lead)


@inlined
def next_blank(rng: np.random.Generator, tables: GazeTables, trial: int, number: int) -> float:
    """Draw the time on no option before fixation `number`."""
    if len(tables.blanks) == 0:
        return 0.0
    quantile = int(rng.random() * tables.blanks.shape[2])
    return float(tables.blanks[tables.group[trial], min(number, 1), quantile])


@inlined
def next_fixation(
    rng: np.random.Generator,
    tables: GazeTables,
    trial: int,
    number: int,
    before_last: int,
    last: int,
    options: Integers,
    seen: Integers,
    weights: Floats,
) -> tuple[int, float]:
    """Draw the option and duration of fixation `number`, from 0. `weights` is scratch space."""
    scripted = tables.script_first[trial] + number
    if scripted < tables.script_first[trial + 1]:
        return tables.script_gaze[scripted], tables.script_duration[scripted]

    group, known = tables.group[trial], 0
    for option in options:
        known += seen[option]
    stage = number if number < SEARCHING else SEARCHING if known < len(options) else COMPARING
    row, column, total = before_last, last, 0.0
    if stage == COMPARING:
        row, column = tables.label[trial, before_last], tables.label[trial, last]
    for i, option in enumerate(options):
        if option != last:
            target = tables.label[trial, option] if stage == COMPARING else option
            weight = tables.transitions[group, stage, row, column, target]
            total += weight if seen[option] else weight * tables.novelty[known]
        weights[i] = total
    threshold, i = rng.random() * total, 0
    while i < len(options) - 1 and weights[i] <= threshold:
        i += 1
    quantile = int(rng.random() * tables.durations.shape[3])
    ordinal, value_bin = min(number, ORDINALS - 1), tables.value_bin[trial, options[i]]
    return options[i], tables.durations[group, ordinal, value_bin, quantile]
