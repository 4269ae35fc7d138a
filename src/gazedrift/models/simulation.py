"""Simulated studies, on the choice sets of real or planned ones."""

import copy
import secrets
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Floats, Integers, boundaries, ragged_rows
from gazedrift.data.data import Data
from gazedrift.data.design import planned
from gazedrift.data.recording import Recording, given_to
from gazedrift.data.trial_arrays import TrialArrays
from gazedrift.errors import InputError, LimitError, unknown_name
from gazedrift.gaze import NAMED, GazeProcess
from gazedrift.kernels.gaze_tables import GazeTables
from gazedrift.kernels.simulation import Block, Rules, simulate_block
from gazedrift.kernels.threads import in_pieces
from gazedrift.models import simulation_output as output
from gazedrift.models import simulation_timing as timing
from gazedrift.models.addm import ADDM
from gazedrift.models.diffusion import process_on_host, require_drift
from gazedrift.models.parameters import at_rows
from gazedrift.models.protocol import Checked, Model, Params
from gazedrift.models.verbs import require_model

MOST_TRIALS = 20_000_000
MOST_TRACED = 10_000
_BLOCK = 8192  # trials per random stream; fixed, so that threads cannot change the result
_CHUNK = 50_000


def simulate(
    model: Model,
    data: Recording | pd.DataFrame,
    params: Params,
    repeats: int = 1,
    seed: int | None = None,
    *,
    gaze: Any = None,
    non_decision: ArrayLike | None = None,
    paths: bool = False,
) -> Any:
    """Simulate new choices, response times and fixations on the same choice sets.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`. The result is data of its kind.
        data: A study, or a DataFrame of planned trials: with a value_* column per option, or from
            `two_step.task`.
        params: Each a number, or an array with one entry per trial of `data`.
        repeats: How often each trial is simulated.
        seed: Makes the result repeatable. The one used is kept as the result's `seed`.
        gaze: A process from `gazedrift.gaze`, or the name of one in `gazedrift.gaze.NAMED`, by
            default "corrected". In the two-step task, a `two_step.Looking`.
        non_decision: The ms added to each trial's gaze to make its RT. By default it is
            resampled from the data, within the gaze process's groups; for planned trials it is 0.
            With `blanks="noise"` nothing is added, and this is the blank before the first fixation.
        paths: Whether to record the evidence, at least every ms, as the result's `paths`.
    """
    require_model(model)
    shared = model.simulator(data, params, repeats, seed, gaze, non_decision)
    most = MOST_TRACED if paths else MOST_TRIALS
    if repeats * len(shared.data.trials) > most:
        raise LimitError(
            f"At most {most:,} trials can be simulated at once{' with paths' * paths}. "
            "Ask for fewer repeats or trials, or use simulate_in_chunks."
        )
    return shared.run(range(repeats), paths)


def simulate_in_chunks(
    model: Model,
    data: Recording | pd.DataFrame,
    params: Params,
    repeats: int = 1,
    seed: int | None = None,
    *,
    gaze: Any = None,
    non_decision: ArrayLike | None = None,
) -> Iterator[Any]:
    """Like `simulate`, but a few repeats at a time, so that memory does not grow with them."""
    require_model(model)
    shared = model.simulator(data, params, repeats, seed, gaze, non_decision)
    size = max(_CHUNK // len(shared.data.trials), 1)
    return (shared.run(range(at, min(at + size, repeats))) for at in range(0, repeats, size))


def rules_of(model: ADDM, traced: bool = False) -> Rules:
    return Rules(
        model.method.against, model.once_seen, float(model.motor), float(model.lapse_median),
        float(model.lapse_log_sd), bool(traced),
    )  # fmt: skip


def require_repeats(repeats: int) -> None:
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"repeats must be a whole number from 1, not {repeats!r}.")


def chosen_seed(seed: int | None) -> int:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"seed must be a whole number from 0, not {seed!r}.")
    return secrets.randbits(32) if seed is None else int(seed)


class Simulator:
    """Everything that the aDDM's repeats share. Implements `Repeatable`."""

    def __init__(
        self,
        model: ADDM,
        data: Data | pd.DataFrame,
        params: Params,
        repeats: int,
        seed: int | None,
        gaze: str | GazeProcess,
        non_decision: float | None,
    ) -> None:
        require_repeats(repeats)
        timing.require_non_decision(non_decision)
        if not isinstance(data, Data | pd.DataFrame):
            raise InputError("Simulate on Data, or on a DataFrame with a value column per option.")
        if isinstance(gaze, type):
            raise InputError(f"gaze needs a process, not a class: write {gaze.__name__}().")
        if not hasattr(gaze, "tables") and gaze not in list(NAMED):
            raise unknown_name("gaze process", gaze, NAMED)
        self.model, self.seed = model, chosen_seed(seed)
        self.data, self.trials = (data, data.arrays) if isinstance(data, Data) else planned(data)
        if len(self.trials.choice) == 0:
            raise InputError("The data have no trials.")
        self.trials, self.deadline = model.view(self.data, self.trials), timing.deadlines(self.data)
        self.params = model.check(params, self.trials, complete=True)
        self.lapse = np.zeros(len(self.trials.choice)) + self.params.get("lapse", 0.0)
        self.gaze = NAMED[gaze] if isinstance(gaze, str) else gaze
        self.tables = timing.gaze_tables(model, self.gaze, self.data, self.trials, non_decision)
        self.rest, self.rest_first = timing.non_decision_times(
            model, self.data, self.trials, self.tables.group, non_decision
        )

    def run(self, repeats: range, paths: bool = False) -> Data:
        offered, rules = self.trials.offered, rules_of(self.model, paths)
        process = require_drift(self.model, self.data, self.trials, self.params)
        rows = np.tile(np.arange(len(offered)), len(repeats))
        size = _BLOCK // 64 if paths else _BLOCK
        blocks: dict[int, Block] = {}
        rest = np.empty(len(rows))

        def work(number: int, _: int) -> bool:
            rng = np.random.default_rng(
                np.random.SeedSequence(self.seed, spawn_key=(repeats.start, number))
            )
            part = slice(number * size, (number + 1) * size)
            group = self.tables.group[rows[part]]
            low, high = self.rest_first[group], self.rest_first[group + 1]
            rest[part] = self.rest[low + (rng.random(len(low)) * (high - low)).astype(int)]
            allowed = self.deadline[rows[part]] - rest[part]
            block = simulate_block(
                rng, process, self.lapse, offered, self.tables, rules, rows[part], allowed
            )
            self._require_decided(block, rows[part])
            block.trace[:, 0] += part.start
            blocks[number] = block
            return True

        in_pieces(work, -(-len(rows) // size), smallest=1, largest=1)
        whole = Block(*map(np.concatenate, zip(*map(blocks.get, sorted(blocks)), strict=True)))
        first = boundaries(whole.fixations)
        rt = np.add.reduceat(whole.duration, first[:-1]) + rest
        rt[whole.choice < 0] = self.deadline[rows[whole.choice < 0]]
        trials = output.repeated_trials(self.data, repeats, rt, whole.choice)
        values = self.trials.values[rows]
        view = TrialArrays(values, whole.choice, first, whole.gaze, whole.duration)
        data = output.as_data(self.model, trials, view, self.seed)
        if paths:
            data.paths = output.paths_table(self.model, whole.trace, data, process, rows)
        return data

    def outcomes(
        self, rng: np.random.Generator, rows: Integers, params: dict[str, Floats]
    ) -> tuple[Integers, Floats]:
        """The choice and gaze time of one trial for each of `rows`, at its own entry of `params`.

        Those take the place of the simulator's own, and must have been checked. No deadline
        applies, since the time is not yet a response time.
        """
        size = -(-len(rows) // _BLOCK) * _BLOCK  # few shapes, since JAX compiles anew for each
        padded = np.minimum(np.arange(size), len(rows) - 1)
        inputs = {name: x[rows[padded]] for name, x in self.trials.inputs.items()}
        own = {name: x[padded] for name, x in params.items()}
        shared = {name: x[rows[padded]] if x.ndim else x for name, x in self.params.items()}
        process = process_on_host(self.model, shared | own, inputs)
        offered, tables = ~np.isnan(self.trials.values[rows]), self._tables_of(rows)
        block = simulate_block(
            rng, process, own.get("lapse", self.lapse[rows]), offered, tables,
            rules_of(self.model), np.arange(len(rows)), np.full(len(rows), np.inf),
        )  # fmt: skip
        self._require_decided(block, rows)
        return block.choice, np.add.reduceat(block.duration, boundaries(block.fixations)[:-1])

    def pick(self, rows: Integers, count: int, rng: np.random.Generator) -> Integers:
        """At random, and none again before all have had their turn."""
        return np.sort(np.resize(rng.permutation(rows), count))

    def of_trials(self, rows: Integers, person: Integers) -> "Simulator":
        other = copy.copy(self)
        other.data = Data(given_to(self.data.trials, rows, person), self.data.fixations[:0])
        other.trials, other.tables = self.trials.take(rows), self._tables_of(rows)
        other.deadline = self.deadline[rows]
        return other.at(at_rows(self.params, rows), self.seed)

    def at(self, params: Checked, seed: int) -> "Simulator":
        other = copy.copy(self)
        other.params, other.seed = params, seed
        other.lapse = np.zeros(len(self.trials.choice)) + params.get("lapse", 0.0)
        return other

    def _tables_of(self, rows: Integers) -> GazeTables:
        first, script = ragged_rows(self.tables.script_first, rows)
        return self.tables._replace(
            group=self.tables.group[rows],
            value_bin=self.tables.value_bin[rows],
            label=self.tables.label[rows],
            script_first=first,
            script_gaze=self.tables.script_gaze[script],
            script_duration=self.tables.script_duration[script],
        )

    def _require_decided(self, block: Block, rows: Integers) -> None:
        if block.fixations[-1] == 0:
            trial = self.data.describe_trial(int(rows[block.fixations.argmin()]))
            raise LimitError(
                f"The trial with {trial} was undecided after an hour, or 20,000 fixations. "
                "Check that d, sigma and the durations are per millisecond."
            )
