"""The curves of Krajbich & Rangel 2011, and others that the field uses, for two or more options."""

import numpy as np

from gazedrift.analysis.curve import Curve, curve
from gazedrift.analysis.totals import Observed
from gazedrift.arrays import Floats, Integers
from gazedrift.data.measures import Measures, Widths

FIXATIONS_SHOWN = 6
_CHOSE_LEFT = "P(choose {left})"
_BEYOND_VALUES = "Corrected P(choose {left})"
_EASE = "Best value - mean of others"
_ADVANTAGE = "Time advantage of {left} (ms)"
_FROM_START, _FROM_END = "Fixation number", "Fixation number (0 is the last)"


@curve("Value of {left} - mean of others", _CHOSE_LEFT, "choice")
def choice_by_relative_value(m: Measures, widths: Widths) -> Observed:
    """Choice by an option's value relative to the others' mean (Fig. 2A)."""
    return Observed(m.relative[:, 0], m.left_chosen, m.person, widths.value)


@curve("Value of {left} - worst of others", _CHOSE_LEFT, "choice")
def choice_by_value_over_worst(m: Measures, widths: Widths) -> Observed:
    """Choice by an option's value relative to the worst other one (Fig. 2B)."""
    lead = m.values[:, 0] - np.nanmin(m.values[:, 1:], axis=1)
    return Observed(lead, m.left_chosen, m.person, widths.value)


@curve(_EASE, "Response time (ms)", "continuous")
def rt_by_difficulty(m: Measures, widths: Widths) -> Observed:
    """Response time by how far the best option stands out (Fig. 2C)."""
    return Observed(m.ease, m.rt, m.person, widths.value)


@curve(_EASE, "Fixations per trial", "continuous", ordered=True)
def fixations_by_difficulty(m: Measures, widths: Widths) -> Observed:
    """Number of fixations by how far the best option stands out (Fig. 2D)."""
    return Observed(m.ease, m.count * 1.0, m.person, widths.value)


@curve("Last-seen value - mean of others", "P(choose the last seen)", "choice", ordered=True)
def last_fixation_chosen(m: Measures, widths: Widths) -> Observed:
    """How often the option seen last is chosen, by its relative value (Fig. 3A)."""
    last = m.gaze[m.last]
    return Observed(m.of(m.relative, last), (last == m.choice) * 1.0, m.person, widths.value)


@curve(
    "Last fixation's duration (ms)", "Earlier advantage of choice (ms)", "continuous", ordered=True
)
def time_advantage_by_last_duration(m: Measures, widths: Widths) -> Observed:
    """The choice's gaze-time advantage before the last fixation, by that one's length (Fig. 3B)."""
    return Observed(m.duration[m.last], m.advantage_before_last, m.person, widths.time)


@curve(_ADVANTAGE, _CHOSE_LEFT, "choice")
def choice_by_time_advantage(m: Measures, widths: Widths) -> Observed:
    """Choice by an option's gaze time minus the sum of the others' (Figs 3C and 3D)."""
    return Observed(m.time_advantage[:, 0], m.left_chosen, m.person, 2 * widths.time)


@curve("First fixation's duration (ms)", "P(choose the first seen)", "choice", ordered=True)
def choice_by_first_duration(m: Measures, widths: Widths) -> Observed:
    """How often the option seen first is chosen, by that look's length (Fig. 3E)."""
    return Observed(m.duration[m.first], m.first_chosen, m.person, 200.0)


@curve(
    "Fixation", "Duration (ms)", "categories", ("first", "second", "middle", "last"), ordered=True
)
def duration_by_kind(m: Measures, widths: Widths) -> Observed:
    """Mean duration of first, second, middle and last fixations (Fig. 3F)."""
    return Observed(np.argmax(list(m.kinds.values()), axis=0), m.duration, m.person[m.owner])


def _by_rank(m: Measures, number: Integers) -> Observed:
    at, trial = _shown(m, number)
    shares, ranks = m.rank_shares[:, at], ("best", "middle", "worst")
    return Observed(number[at], shares, m.person[trial], 1, ranks, lambda _: 1 / m.size[trial])


def _by_position(m: Measures, number: Integers) -> Observed:
    at, trial = _shown(m, number)
    seen = m.gaze[at] == np.arange(len(m.options))[:, None]
    return Observed(
        number[at], seen, m.person[trial], 1, m.options, lambda option: m.chance(option)[trial]
    )


def _shown(m: Measures, number: Integers) -> tuple[Integers, Integers]:
    """The fixations nearest to one end of their trials, and those trials."""
    at = np.flatnonzero((number <= FIXATIONS_SHOWN) & (number > -FIXATIONS_SHOWN))
    return at, m.owner[at]


@curve(_FROM_START, "Share of fixations", "shares", ordered=True)
def gaze_by_rank_from_start(m: Measures, widths: Widths) -> Observed:
    """Looks by the rank of the option's value, from the start of the trial (Fig. 4A)."""
    return _by_rank(m, m.number)


@curve(_FROM_END, "Share of fixations", "shares", ordered=True)
def gaze_by_rank_from_end(m: Measures, widths: Widths) -> Observed:
    """Looks by the rank of the option's value, up to the end of the trial (Fig. 4B)."""
    return _by_rank(m, m.number_from_end)


@curve(_FROM_START, "Share of fixations", "shares", ordered=True)
def gaze_by_position_from_start(m: Measures, widths: Widths) -> Observed:
    """Looks at each position, from the start of the trial (Fig. 4C)."""
    return _by_position(m, m.number)


@curve(_FROM_END, "Share of fixations", "shares", ordered=True)
def gaze_by_position_from_end(m: Measures, widths: Widths) -> Observed:
    """Looks at each position, up to the end of the trial (Fig. 4D)."""
    return _by_position(m, m.number_from_end)


@curve("Fixations per trial", "Share of trials", "histogram", ordered=True)
def fixation_counts(m: Measures, widths: Widths) -> Observed:
    """The distribution of the number of fixations (Fig. 4E)."""
    return Observed(m.count, np.ones(len(m.count)), m.person)


@curve("Last fixation on {left}", _BEYOND_VALUES, "categories", ("no", "yes"), ordered=True)
def corrected_choice_by_last_fixation(m: Measures, widths: Widths) -> Observed:
    """Choice beyond what values predict, by where the last fixation was."""
    return Observed((m.gaze[m.last] == 0) * 1, m.left_beyond_values, m.person)


@curve(_ADVANTAGE, _BEYOND_VALUES, "continuous")
def corrected_choice_by_time_advantage(m: Measures, widths: Widths) -> Observed:
    """Choice beyond what values predict, by gaze-time advantage."""
    return Observed(m.time_advantage[:, 0], m.left_beyond_values, m.person, 2 * widths.time)


@curve("Response time (ms)", "Share of trials", "histogram")
def rt_distribution(m: Measures, widths: Widths) -> Observed:
    """The distribution of response times."""
    return Observed(m.rt, np.ones(len(m.rt)), m.person, 2 * widths.time)


@curve("Sum of the values", "Response time (ms)", "continuous")
def rt_by_total_value(m: Measures, widths: Widths) -> Observed:
    """Response time by the sum of the values, not adjusted for difficulty."""
    return Observed(m.total, m.rt, m.person, widths.value)


def _of_any_option(m: Measures, x: Floats, width: float) -> Observed:
    person = np.repeat(m.person, len(m.options))
    return Observed(x.ravel(), m.is_chosen.ravel(), person, width)


@curve("Value - best of the others", "P(choose the option)", "choice")
def choice_by_value_over_best(m: Measures, widths: Widths) -> Observed:
    """Choice of any option, by its value minus the best of the others'."""
    best, second = m.descending[:, :1], m.descending[:, 1:2]
    return _of_any_option(m, m.values - np.where(m.values == best, second, best), widths.value)


@curve("Share of the gaze", "P(choose the option)", "choice")
def choice_by_gaze_share(m: Measures, widths: Widths) -> Observed:
    """Choice of any option, by its share of the trial's gaze."""
    return _of_any_option(m, m.dwell / m.decision_time[:, None], 0.1)


@curve("Options on offer", "P(choose the best)", "choice")
def best_chosen_by_set_size(m: Measures, widths: Widths) -> Observed:
    """How often the best option is chosen, by the number on offer."""
    return Observed(m.size, (m.of(m.values, m.choice) == m.descending[:, 0]) * 1.0, m.person)


@curve("Options on offer", "Response time (ms)", "continuous")
def rt_by_set_size(m: Measures, widths: Widths) -> Observed:
    """Response time by the number of options on offer."""
    return Observed(m.size, m.rt, m.person)


PSYCHOMETRICS = (
    choice_by_relative_value,
    choice_by_value_over_worst,
    rt_by_difficulty,
    fixations_by_difficulty,
)
GAZE_AND_CHOICE = (
    last_fixation_chosen,
    time_advantage_by_last_duration,
    choice_by_time_advantage,
    choice_by_first_duration,
    duration_by_kind,
)
GAZE_SHARES = (
    gaze_by_rank_from_start,
    gaze_by_rank_from_end,
    gaze_by_position_from_start,
    gaze_by_position_from_end,
)
FURTHER = (
    corrected_choice_by_last_fixation,
    corrected_choice_by_time_advantage,
    rt_distribution,
    rt_by_total_value,
)
ANY_OPTION = (choice_by_value_over_best, choice_by_gaze_share)
SET_SIZE = (best_chosen_by_set_size, rt_by_set_size)
CURVES = (*PSYCHOMETRICS, *GAZE_AND_CHOICE, *GAZE_SHARES, fixation_counts, *FURTHER)


def curves_for(m: Measures) -> list[Curve]:
    """One option among many has too few choices to go by, so those data get further curves."""
    every = [*CURVES, *ANY_OPTION * (len(m.options) > 3 or not m.ordered)]
    every += SET_SIZE * bool(np.ptp(m.size))
    return [each for each in every if m.ordered or not each.ordered]
