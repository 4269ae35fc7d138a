"""The data of the two-step task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Booleans, Floats, Integers, boundaries
from gazedrift.data.recording import Recording
from gazedrift.data.runs import numbered
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, counted

COLORS = ["color_1", "color_2"]
REWARD_CHANCES = ["p_reward_11", "p_reward_12", "p_reward_21", "p_reward_22"]  # state, then symbol
REGIONS = ["1", "2", "color"]
STAGES = (1, 2)
INPUT_ROW = "input_row"  # ties a trial to what was read, whatever is edited later
BLOCK_NUMBER = "block_number"  # the order of blocks that have names
_WITHIN_RUN = ("block", "trial")


class Steps(Recording):
    """A study's two-step trials, as `gazedrift.two_step.read` returns them.

    Attributes:
        trials: One row per answered trial: subject, trial, choice1, state, choice2 (each 1 or 2),
            reward, common, and any of session, condition, block, rt1, rt2, color_*, p_reward_*
            and covariates.
        fixations: One row per look, in order: subject, trial, stage, gaze, duration.
        excluded: One row per missed or practice trial, with its reason.
        notes: What was converted or inferred in reading.
        seed: What simulated these data, or None if they are real.
        input_rows: The trial of each row that was read, with the index that the row had.
    """

    KEYS = ("subject", "session", "condition", *_WITHIN_RUN)
    READER = "gazedrift.two_step.read(...)"
    input_rows: pd.DataFrame | None = None

    @property
    def colored(self) -> Booleans:
        """Which trials have colour deviations, as in the paper's condition 2."""
        run = runs(self.trials, self.keys)
        given = self.trials.reindex(columns=COLORS).notna().any(axis=1).to_numpy()
        return given & (np.bincount(run, colors(self.trials).any(axis=1)) > 0)[run]

    def tracked(self, stage: int) -> Booleans:
        """Which trials belong to a run in which that stage's gaze was recorded at all."""
        run = runs(self.trials, self.keys)
        return (np.bincount(run, self.watched(stage)) > 0)[run]

    def has_gaze(self, stage: int | None = None) -> bool:
        on_symbols = self.fixations["gaze"].isin(REGIONS[:2])
        return bool((on_symbols & self.fixations["stage"].isin([stage] if stage else STAGES)).any())

    def require_gaze(self, stage: int) -> None:
        if not self.has_gaze(stage):
            raise InputError(f"These data have no gaze on the symbols of stage {stage}.")

    def watched(self, stage: int) -> Booleans:
        """Which trials have gaze on a symbol of that stage."""
        return np.diff(self.looks(stage).first) > 0

    def response_times(self, stage: int) -> Floats:
        """In ms, with NaN where there is none."""
        return self.trials.reindex(columns=[f"rt{stage}"]).to_numpy(float, na_value=np.nan)[:, 0]

    def binary(self, column: str, lowest: int) -> Integers:
        """A column of two codes, as 0 and 1. It is checked again, since it may have been edited."""
        if column not in self.trials:
            raise InputError(f"The trials have lost their column {column!r}.")
        allowed = self.trials[column].isin([lowest, lowest + 1]).to_numpy()
        self._require(allowed, f"has a {column} that is not {lowest} or {lowest + 1}")
        return self.trials[column].to_numpy(np.int64) - lowest

    def looks(self, stage: int) -> TrialArrays:
        """Each trial's gazes at the symbols of one stage. Neighbours on one symbol are joined."""
        if stage not in STAGES:
            raise InputError(f"stage must be 1 or 2, not {stage!r}.")
        owner = self.owners()
        gaze = pd.Index(REGIONS[:2]).get_indexer(pd.Index(self.fixations["gaze"]))
        at = np.flatnonzero((self.fixations["stage"] == stage) & (gaze >= 0) & (owner >= 0))
        at = at[np.argsort(owner[at], kind="stable")]
        owner, gaze, duration = owner[at], gaze[at], self.fixations["duration"].to_numpy(float)[at]
        positive = (duration > 0) & (duration < np.inf)
        self._require(positive, "has a duration that is not a positive number", owner)
        new = np.diff(2 * owner + gaze, prepend=-1) != 0
        return TrialArrays(
            np.zeros((len(self.trials), 2)),
            self.trials[f"choice{stage}"].to_numpy(np.int64) - 1,
            boundaries(np.bincount(owner[new], minlength=len(self.trials))),
            gaze[new].astype(np.int64),
            np.bincount(np.cumsum(new) - 1, duration).astype(float),
        )

    def reporter(self) -> Callable[..., Any]:
        """Implements `HasOwnReport`."""
        from gazedrift.two_step.report import write_report  # which needs this class

        return write_report

    def _extent(self) -> str:
        return counted(len(self.fixations), "fixation") if len(self.fixations) else "no gaze"


def colors(trials: pd.DataFrame) -> Floats:
    """Each symbol's deviation from the usual chance of its common transition."""
    given = trials.reindex(columns=COLORS).to_numpy(float, na_value=np.nan)
    return np.ascontiguousarray(np.nan_to_num(given))


def crossed(trials: pd.DataFrame) -> Booleans:
    """Where first choice 1 commonly leads to state 2."""
    return ((trials["state"] == trials["choice1"]) != (trials["common"] == 1)).to_numpy()


def each_person(steps: Steps) -> list[str]:
    """What to fit by: each person, and each of their conditions."""
    return [key for key in ("subject", "condition") if key in steps.keys]


def runs(trials: pd.DataFrame, keys: list[str]) -> Integers:
    """Number the stretches of trials between which values start afresh."""
    return numbered(trials[[key for key in keys if key not in _WITHIN_RUN]])


def in_order_of_play(trials: pd.DataFrame, keys: list[str]) -> tuple[Integers, Integers]:
    """The rows run by run, and where each run begins among them."""
    run, block = runs(trials, keys), np.zeros(len(trials))
    if "block" in keys:
        block = trials.get(BLOCK_NUMBER, trials["block"]).to_numpy(float)
    return np.lexsort((trials["trial"], block, run)), boundaries(np.bincount(run))


def previous_trials(steps: Steps, adjacent: bool) -> Integers:
    """Each trial's row before it in its run, or -1. `adjacent` asks for the very next number."""
    order, first = in_order_of_play(steps.trials, steps.keys)
    follows = np.ones(len(order), bool)
    follows[first[:-1]] = False
    if adjacent:
        block = numbered(steps.trials[steps.keys[:-1]])[order]
        number = steps.trials["trial"].to_numpy()[order]
        follows[1:] &= (np.diff(number) == 1) & (np.diff(block) == 0)
    previous = np.empty(len(order), np.int64)
    previous[order] = np.where(follows, np.roll(order, 1), -1)
    return previous
