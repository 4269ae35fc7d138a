"""Works out which transitions were common, since labs counterbalance that over people."""

import numpy as np
from scipy.special import bdtr

from gazedrift.arrays import Booleans, Integers
from gazedrift.errors import InputError, counted

_DECISIVE = 9  # more trials one way than the other: odds of 2,000 to 1 at a chance of 0.7


def common_transitions(alike: Booleans, run: Integers) -> tuple[Booleans, list[str]]:
    """`alike` says whether the state had the number of the first choice, as it commonly does."""
    excess = np.bincount(run, 2 * alike - 1)
    if (excess <= -_DECISIVE).any() and (excess >= _DECISIVE).any():
        crossed = excess < 0
    else:
        crossed = np.full(len(excess), excess.sum() <= -_DECISIVE)
    note = (
        f"First choice 1 commonly leads to state 2 in {counted(int(crossed.sum()), 'run')} "
        f"of {len(crossed)}, and is taken so."
    )
    return alike != crossed[run], [note] * bool(crossed.any())


def require_structure(source: str, common: Booleans) -> None:
    if common.mean() < 0.58 and bdtr(int(common.sum()), len(common), 0.7) < 1e-4:
        raise InputError(
            f"{source}: only {common.mean():.0%} of the transitions are common ones. choice1 must "
            "say which symbol was chosen, and not on which side it stood."
        )
