"""What the aDDM predicts for each trial."""

from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.data import DEADLINE, Data
from gazedrift.models.addm import ADDM
from gazedrift.models.protocol import Checked, Likelihood
from gazedrift.models.simulation import simulate_in_chunks


def lapse_probability(likelihood: Likelihood, params: Checked, decisions: int = 1) -> Floats:
    """By Bayes' rule, that any of a trial's decisions was a lapse."""
    attentive = likelihood.loglik(params | {"lapse": np.zeros(())}) - likelihood.loglik(params)
    with np.errstate(divide="ignore"):
        attentive += decisions * np.log1p(-params.get("lapse", np.zeros(())))
    return np.abs(np.expm1(np.minimum(attentive, 0)))


def addm_predictions(
    model: ADDM, data: Data, params: Checked, repeats: int, seed: int, gaze: Any
) -> pd.DataFrame:
    count, options = len(data.trials), data.options
    outcomes = np.eye(len(options) + 1)  # the last is a missed deadline
    chosen, time = np.zeros((count, len(outcomes))), np.zeros(count)
    for chunk in simulate_in_chunks(model, data, params, repeats, seed, gaze=gaze):
        chosen += outcomes[chunk.arrays.choice.reshape(-1, count)].sum(axis=0)
        time += chunk.trials["rt"].to_numpy().reshape(-1, count).sum(axis=0)
    shares = np.where(data.arrays.offered, chosen[:, :-1] / repeats, np.nan)
    return pd.DataFrame(
        {
            "lapse_probability": lapse_probability(model.likelihood(data), params),
            **{f"p_{name}": share for name, share in zip(options, shares.T, strict=True)},
            **({"p_missed": chosen[:, -1] / repeats} if DEADLINE in data.trials else {}),
            "mean_rt": time / repeats,
        }
    )
