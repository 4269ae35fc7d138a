"""The error of a fit whose likelihood is estimated, measured by estimating it again."""

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import counted
from gazedrift.models.protocol import Checked, Estimated

ERROR = "loglik_error"  # the column of `Fit.groups`
_FINER = 1.5  # the resolution of the second estimate, whose errors are smaller by as much
_LARGE = 0.5  # standard errors


def monte_carlo_error(
    likelihood: Estimated, params: Checked, free: list[str], groups: list[Integers]
) -> tuple[Floats, str]:
    """The standard error of each group's log-likelihood, and the verdict's words on it."""
    rows = np.concatenate(groups)
    loglik, score = likelihood.loglik_and_score(params)
    other, other_score = likelihood.finer(_FINER).loglik_and_score(params)
    own_share = 1 / np.hypot(1, 1 / _FINER)  # of the difference between the two
    errors = own_share * np.array([np.linalg.norm(other[own] - loglik[own]) for own in groups])
    shifts = [
        np.linalg.norm(other_score[name][own] - score[name][own]) / size
        for name in free
        for own in groups
        if (size := np.linalg.norm(score[name][own])) > 0
    ]
    shift = own_share * np.max(np.mean(shifts) if len(groups) > 1 else shifts, initial=0)
    trials = counted(int(likelihood.estimated[rows].sum()), "trial")
    return errors, (
        f"The likelihood of {trials} is estimated by particles. Its Monte-Carlo error is "
        f"{np.linalg.norm(errors):.2g} in the log-likelihood, which a finer estimate changes by "
        f"{(other[rows] - loglik[rows]).sum():+.2g}, and about {shift:.1g} standard errors in an "
        "estimate." + " Raise resolution before you rely on them." * bool(shift > _LARGE)
    )
