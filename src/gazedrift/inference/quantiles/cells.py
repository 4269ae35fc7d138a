"""The cells of a quantile fit: bins of difficulty, cut at the quantiles of their RTs."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazedrift.arrays import Floats, Integers, boundaries, owners
from gazedrift.data.data import Data
from gazedrift.errors import InputError, counted

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
FEWEST = 50  # trials in a bin, which leaves the customary five in each of its outer cells
MOST_BINS = 50
_FEWEST_FOR_MEDIAN = 10
_BINS = 11


class Cells:
    """Sorts real and simulated trials alike.

    Attributes:
        paired: Whether every trial offers two options.
        difficulty: Of each trial.
        bin: Of each trial.
        centres: Of each bin. Joined bins have the mean over their trials.
        observed: The data's trials in each cell.
        rank: Of each cell among those of its bin and choice, from the fastest.
        df: How many of the counts are free to vary.
    """

    def __init__(self, data: Data, bins: ArrayLike | None, by_choice: bool) -> None:
        trials, self.rt = data.arrays, _response_times(data)
        offered, values = trials.offered, trials.values
        self.paired = bool((offered.sum(axis=1) == 2).all())
        if self.paired:
            self.difficulty = np.subtract(*values[offered].reshape(-1, 2).T)
            other = offered.cumsum(axis=1) > 1
        else:
            best = np.nanmax(values, axis=1)
            self.difficulty = best - (np.nansum(values, axis=1) - best) / (offered.sum(axis=1) - 1)
            other = values < best[:, None]
        self.bin, self.centres = _binned(self.difficulty, _centres(bins, self.difficulty))

        # A group is a bin, or one choice within it. This is each trial's, were it to end in each.
        sides = 2 if by_choice else 1
        self._group = self.bin[:, None] * sides + other * (sides - 1)
        rows = np.arange(len(self.rt))
        chosen = self._group[rows, trials.choice]
        groups = range(len(self.centres) * sides)
        self._edges = np.array([_edges(self.rt[chosen == group]) for group in groups]).T.copy()
        self._first = boundaries(np.isfinite(self._edges).sum(axis=0) + 1)
        self.rank = np.arange(self._first[-1]) - self._first[owners(self._first)]
        cell = self.of(rows, trials.choice, self.rt)
        self.observed = np.bincount(cell, minlength=len(self.rank))
        self.df = len(self.rank) - len(self.centres)

    def of(self, rows: Integers, choice: Integers, rt: Floats) -> Integers:
        """The cell of each outcome, on the choice sets of these rows of the data."""
        group = self._group[rows, choice]
        cell = self._first[group]
        for edge in self._edges:
            cell += rt > edge[group]
        return cell

    def quantiles(self, simulated: Floats) -> pd.DataFrame:
        """The data's RT quantiles beside those of simulated RTs, given as [repeat, trial]."""
        tables = [
            pd.DataFrame(
                {
                    "difficulty": centre,
                    "level": LEVELS,
                    "trials": np.count_nonzero(inside := self.bin == number),
                    "observed": np.quantile(self.rt[inside], LEVELS),
                    "predicted": np.quantile(simulated[:, inside], LEVELS),
                }
            )
            for number, centre in enumerate(self.centres)
        ]
        return pd.concat(tables, ignore_index=True)


def _response_times(data: Data) -> Floats:
    rt = data.trials["rt"].to_numpy(float, na_value=np.nan)
    if len(rt) < FEWEST:
        raise InputError(
            f"RT quantiles need at least {FEWEST} trials, but the data have "
            f"{counted(len(rt), 'trial')}. Pool more trials, or fit by maximum likelihood."
        )
    if not (usable := (rt > 0) & (rt < np.inf)).all():
        trial = data.describe_trial(int(usable.argmin()))
        raise InputError(f"The trial with {trial} has an rt that is not a positive number.")
    return rt


def _centres(bins: ArrayLike | None, difficulty: Floats) -> Floats:
    if bins is None:
        return np.unique(np.linspace(difficulty.min(), difficulty.max(), _BINS))
    try:
        centres = np.asarray(bins, float)
    except (TypeError, ValueError):
        centres = np.zeros(0)
    if centres.ndim != 1 or not 1 <= len(centres) <= MOST_BINS or not np.isfinite(centres).all():
        raise InputError(
            f"bins must list the centres of 1 to {MOST_BINS} bins of difficulty, "
            f"as in [-1, -0.5, 0, 0.5, 1], not {bins!r:.80}."
        )
    return np.unique(centres)


def _binned(difficulty: Floats, centres: Floats) -> tuple[Integers, Floats]:
    """Put each trial with the nearest centre, and join sparse bins to a neighbour."""
    # A trial halfway between two goes towards 0, so that swapping the options mirrors the bins.
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, difficulty * (1 - 1e-9))
    used, number, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
    centres, joined = centres[used], np.arange(len(used))
    while (totals := np.bincount(joined, sizes)).min() < FEWEST:
        sparse = int(totals.argmin())
        before, _, after = np.r_[np.inf, totals, np.inf][sparse : sparse + 3]
        joined[joined >= sparse + (after < before)] -= 1  # with the smaller neighbour
    return joined[number], np.bincount(joined, centres * (sizes / totals[joined])).astype(float)


def _edges(rt: Floats) -> Floats:
    """Where one cell ends and the next begins, filled up with infinity.

    An edge lies halfway between the RTs on either side of a quantile. If RTs were rounded, tied
    ones thus stay together, along with the simulated RTs that would be rounded to them.
    """
    edges = np.full(len(LEVELS), np.inf)
    if len(rt) >= _FEWEST_FOR_MEDIAN:
        distinct = np.unique(rt)
        quantiles = np.quantile(rt, LEVELS if len(rt) >= FEWEST else [0.5])
        above = np.unique(np.searchsorted(distinct, quantiles, side="right"))
        above = above[above < len(distinct)]
        edges[: len(above)] = (distinct[above - 1] + distinct[above]) / 2
    return edges
