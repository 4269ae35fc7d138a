"""Works out which transitions were common, since labs counterbalance that over people."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gazedrift.arrays import Booleans, Integers
from gazedrift.errors import InputError, counted, listed


def common_transitions(alike: Booleans, run: Integers) -> tuple[Booleans, list[str]]:
    """`alike` says whether the state had the number of the first choice, as it commonly does.

    A run that is too short or too even to tell follows the others.
    """
    excess, length = np.bincount(run, 2 * alike - 1), np.bincount(run)
    # Chance alone goes so far the wrong way in at most about one run of 100.
    decisive = np.abs(excess) >= np.where(length < 30, 5, 2)
    crossed = np.where(decisive, excess < 0, excess.sum() <= -5)
    note = (
        f"First choice 1 commonly leads to state 2 in {counted(int(crossed.sum()), 'run')} "
        f"of {len(crossed)}, and is taken so."
    )
    return alike != crossed[run], [note] * bool(crossed.any())


def require_structure(source: str, common: Booleans, subject: pd.Series) -> None:
    own = pd.Series(common).groupby(subject.to_numpy()).agg(["sum", "size"])
    if (reversed := bdtr(own["sum"], own["size"], 0.5) < 1e-3).any():
        raise InputError(
            f"{source}: most transitions of subject {listed(own.index[reversed])} are marked as "
            "rare. 'common' must be 1 for the usual one. Without that column, it is worked out."
        )
    if common.mean() < 0.58 and bdtr(int(common.sum()), len(common), 0.7) < 1e-4:
        raise InputError(
            f"{source}: only {common.mean():.0%} of the transitions are common ones. choice1 must "
            "say which symbol was chosen, and not on which side it stood."
        )
