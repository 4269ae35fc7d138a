"""The chi-squared fit to RT quantiles of Konovalov & Krajbich 2016, Supplementary Note 1."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.data.data import Data
from gazedrift.errors import InputError, counted
from gazedrift.gaze import GazeProcess
from gazedrift.inference.cautions import cautions
from gazedrift.inference.estimation import AT_HIGH, AT_LOW, ESTIMATED, FIXED
from gazedrift.inference.quantiles import sets as quantile_sets
from gazedrift.inference.quantiles.cells import Cells
from gazedrift.inference.quantiles.race import Race
from gazedrift.inference.quantiles.result import QuantileFit
from gazedrift.models.addm import ADDM
from gazedrift.models.addm_simulation import Simulator
from gazedrift.models.protocol import Params
from gazedrift.models.simulation import chosen_seed

_EDGE = 0.03  # of a range


def fit_quantiles(
    model: ADDM,
    data: Data,
    *,
    fix: Params | None = None,
    ranges: Mapping[str, ArrayLike] | None = None,
    grid: Mapping[str, ArrayLike] | None = None,
    sets: int = 5000,
    bins: ArrayLike | None = None,
    by_choice: bool = False,
    gaze: str | GazeProcess | None = None,
    seed: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> QuantileFit:
    """Find the d, sigma, theta and t_er whose simulated RT quantiles come nearest the data's.

    Args:
        model: For example `ADDM()`.
        data: What `read` returns.
        fix: Parameters to hold at given values, such as {"theta": 0.3}.
        ranges: Where sets are drawn, as in {"t_er": (200, 400)}. By default it suits the data.
        grid: Values whose every combination is tried instead, as in {"theta": [0, 0.5, 1], ...}.
        sets: How many sets are drawn.
        bins: The centres of the bins of difficulty. By default 11 cover the data.
        by_choice: Whether each choice has its own quantiles, so that choices are fitted too.
        gaze: As in `simulate`. By default "alternating" for two options, and else "corrected".
        seed: Makes the result repeatable. The one used is kept as the result's `seed`.
        progress: Called with the number of rounds done, and of all rounds.
    """
    if not isinstance(model, ADDM):
        raise InputError("The first argument must be an aDDM, such as gazedrift.ADDM().")
    if model.variants:
        raise InputError(f"A quantile fit cannot take {model.variants[0]}. Use fit.")
    if isinstance(data, Data) and data.answered() is not data:
        raise InputError("A quantile fit cannot take missed deadlines. Use fit.")
    if not isinstance(data, Data):
        raise InputError("The second argument must be Data. Get it from gazedrift.read(...).")
    if grid is not None and ranges is not None:
        raise InputError("Give ranges to draw sets from, or a grid, but not both.")
    seed, cells = chosen_seed(seed), Cells(data, bins, bool(by_choice))
    fixed = quantile_sets.fixed_values(model, data, fix)
    if grid is None:
        tried = quantile_sets.drawn(model, data, fixed, ranges, sets, np.random.default_rng(seed))
    else:
        tried = quantile_sets.on_grid(model, data, fixed, grid)
    if cells.df <= len(tried.ranges):
        raise InputError(
            f"The RTs are so tied that they fill only {counted(len(cells.observed), 'cell')}, "
            "which is too few to fit. Check the rt column, or fix some parameters."
        )
    grave, others = cautions(model, data, fixed)

    if gaze is None:
        gaze = "alternating" if cells.paired else "corrected"
    first = {name: values[0] for name, values in tried.values.items()} | fixed
    del first["t_er"]
    simulator = Simulator(model, data, first, 1, seed, gaze, non_decision=0)
    race = Race(simulator, cells, tried, (tried.values | fixed)["t_er"])
    race.run(progress)

    chi_squared = race.chi_squared(np.arange(tried.size))
    order = np.lexsort((chi_squared, race.simulated < race.full))
    columns = tried.values | {name: np.full(tried.size, value) for name, value in fixed.items()}
    names = [*(name for name in quantile_sets.SEARCHED if name in columns), *fixed]
    best = {name: float(columns[name][order[0]]) for name in names}
    candidates = pd.DataFrame({name: columns[name] for name in best}).assign(
        chi_squared=chi_squared, simulated=race.simulated
    )
    return QuantileFit(
        model=model,
        data=data.snapshot(),
        params={name: value for name, value in best.items() if name != "t_er"},
        t_er=best["t_er"],
        gaze=simulator.gaze,
        by_choice=bool(by_choice),
        chi_squared=float(chi_squared[order[0]]),
        df=cells.df - len(tried.ranges),
        seed=seed,
        ranges=tried.ranges,
        table=pd.DataFrame(
            [(name, x, _status(x, tried.ranges.get(name))) for name, x in best.items()],
            columns=["parameter", "estimate", "status"],
        ),
        candidates=candidates.take(order).reset_index(drop=True),
        quantiles=cells.quantiles(race.response_times(int(order[0]))),
        cautions=(*grave, *others),
    )


def _status(value: float, limits: tuple[float, float] | None) -> str:
    if limits is None:
        return FIXED
    position = (value - limits[0]) / (limits[1] - limits[0])
    return AT_LOW if position < _EDGE else AT_HIGH if position > 1 - _EDGE else ESTIMATED
