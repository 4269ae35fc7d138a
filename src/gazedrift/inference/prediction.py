"""A result's predictions, trial by trial."""

from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data.recording import Recording
from gazedrift.errors import InputError
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.result import Fit
from gazedrift.models.simulation import chosen_seed, require_repeats
from gazedrift.models.verbs import likelihood_of, loglik


def predict(
    result: Fit | Posterior,
    data: Recording | None = None,
    *,
    repeats: int = 200,
    seed: int | None = None,
    gaze: Any = None,
) -> pd.DataFrame:
    """Each trial's log-likelihood, its chance of having been a lapse, and the expected outcome.

    The parameters are `result.params_for(data)`. The seed used is kept in the table's `attrs`.

    Args:
        result: From `fit` or `sample`.
        data: Other trials to predict, with any number of options that the model can fit.
        repeats: How often the aDDM simulates each trial. Learners need no simulation.
        seed: Makes that simulation repeatable.
        gaze: Its gaze process, as in `simulate`. "observed" replays each trial's own fixations.
    """
    if not isinstance(result, Fit | Posterior):
        raise InputError(f"predict takes what fit or sample returns, not {type(result).__name__}.")
    require_repeats(repeats)
    model, seed, data = result.model, chosen_seed(seed), result.data if data is None else data
    likelihood = likelihood_of(model, data)
    params = likelihood.check(result.params_for(data))
    table = data.trials[data.keys].assign(loglik=loglik(model, data, params))
    table = table.join(model.predictions(data, params, repeats, seed, gaze).set_axis(table.index))
    unusable = np.isin(np.arange(len(table)), likelihood.unusable.index)
    table.loc[unusable, table.columns.intersection(["loglik", "lapse_probability"])] = np.nan
    table.attrs["seed"] = seed
    return table
